"""A partition on its own, with a real processor and messages that are put in by hand."""

import asyncio
import contextlib
import tracemalloc
from collections import defaultdict
from pathlib import Path

import pytest

from tagmill.config.load import parse_config
from tagmill.kafka.batches import Rows, pack
from tagmill.kafka.brokers import Place
from tagmill.kafka.fetcher import Fetcher
from tagmill.processor.runner import Runner
from tagmill.worker.outbox import OUTBOX_BYTES, Outbox
from tagmill.worker.partition import Partition, Workshop
from tagmill.worker.pieces import Packer
from tagmill.worker.reporter import Reporter

PLACE = Place("file-arrivals", 0)
CONFIG = parse_config("pipelines: [{name: all}]", Path("tagmill.yaml"))


def batch_of(first, count, compression="none", padding=0):
    rows = Rows([None] * count, [b'{"path": "/a"}' + b" " * padding] * count, [])
    return first.to_bytes(8) + pack(rows, 0, 10**9, compression, None).data[8:], first + count


@contextlib.asynccontextmanager
async def opened(offset=0, *, is_new=False):
    """A partition, and a function that feeds it batches and lets it work."""
    async with Runner(CONFIG) as runner, asyncio.TaskGroup() as tasks:
        fetcher, packer = Fetcher(None, None), Packer(CONFIG, defaultdict(lambda: 10**6))
        shop = Workshop(tasks, fetcher, runner, packer, Outbox(), Reporter(CONFIG))
        partition = Partition(PLACE, offset, shop, is_new=is_new)

        async def feed(*batches):
            await asyncio.sleep(0)
            for batch in batches:
                fetcher.cursors[PLACE].add(*batch)
            for _ in range(200):
                await asyncio.sleep(0)

        try:
            yield partition, feed
        finally:
            partition.close()


async def test_a_start_inside_a_batch_leaves_out_what_came_before():
    async with opened(offset=3) as (partition, feed):
        await feed(batch_of(0, 5))
        assert sum(piece.outcome.messages for piece in partition.pieces) == 2
        assert partition.pieces[-1].end == 5


async def test_a_commit_that_did_not_happen_keeps_its_work():
    async with opened() as (partition, feed):
        await feed(batch_of(0, 2))
        sent = partition.send()
        await feed(batch_of(2, 2))
        assert partition.confirm(0)
        assert partition.unconfirmed() == sent
        assert partition.pieces[-1].end == 4


async def test_a_commit_whose_answer_was_lost_is_not_sent_again():
    async with opened() as (partition, feed):
        await feed(batch_of(0, 2))
        partition.send()
        await feed(batch_of(2, 2))
        assert partition.confirm(2)
        assert partition.unconfirmed() == []
        assert sum(piece.outcome.messages for piece in partition.send()) == 2


async def test_work_that_another_owner_has_overtaken_is_not_continued():
    async with opened() as (partition, feed):
        await feed(batch_of(0, 2))
        assert not partition.confirm(2)
        partition.send()
        assert not any(partition.confirm(offset) for offset in (7, None))


async def test_a_new_partition_commits_its_start_first():
    async with opened(offset=9, is_new=True) as (partition, _):
        assert partition.confirm(None)
        assert [piece.end for piece in partition.send()] == [9]


async def test_work_stops_while_the_outbox_is_full():
    async with opened() as (partition, feed):
        for first in range(0, 50_000, 2000):
            await feed(batch_of(first, 2000))
        held = partition.send()
        assert OUTBOX_BYTES <= sum(piece.weight for piece in held) < 1.5 * OUTBOX_BYTES
        await feed(batch_of(50_000, 1))
        assert partition.pieces[-1].end > held[-1].end


@pytest.mark.parametrize(
    ("compression", "per_batch"), [("zstd", 1), ("zstd", 300), ("gzip", 300), ("lz4", 300)]
)
async def test_messages_that_unpack_to_much_are_not_all_held_at_once(compression, per_batch):
    batches = [batch_of(at, per_batch, compression, 100_000) for at in range(0, 300, per_batch)]
    async with opened(offset=25) as (partition, feed):
        tracemalloc.start()
        try:
            await feed(*batches[25 // per_batch :])
            while not partition.pieces or partition.pieces[-1].end < 300:
                await feed()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        handled = 25
        for piece in partition.pieces:
            handled += piece.outcome.messages
            assert piece.end == handled
    assert peak < 15_000_000  # of 30 MB


async def test_what_precedes_a_batch_that_cannot_be_unpacked_is_handled():
    packed, end = batch_of(2, 9, "zstd", 1000)
    async with opened() as (partition, feed):
        await feed(batch_of(0, 2), (packed[:61] + bytes(len(packed) - 61), end))
        assert [(piece.outcome.messages, piece.end) for piece in partition.pieces] == [(2, 2)]
