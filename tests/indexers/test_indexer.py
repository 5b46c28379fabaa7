"""The indexer's loop on a real broker, with an index in memory."""

import asyncio
import contextlib
import copy
import time

import pytest

from tagmill.indexers import indexer
from tagmill.indexers.documents import Layout
from tagmill.indexers.index import IndexGone
from tagmill.indexers.indexer import Indexer, Job
from tagmill.kafka import membership
from tagmill.kafka.lease import LeasedSubscriber, LeaseLost
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import Unavailable
from tagmill.monitoring.http import Health
from tests.indexers.events import created, file_id, removed
from tests.indexers.memory import MemoryIndex, refuse_poison
from tests.support.kafka import unique
from tests.support.tools import wait_until

pytestmark = pytest.mark.kafka


def job_on(kafka, partitions=1, group=None, **dead_letter_config):
    settings = KafkaSettings(brokers=kafka.brokers, output=kafka.topic(partitions), group=unique())
    dead_letters = kafka.topic(**dead_letter_config)
    return Job(kafka=settings, name="files", dead_letters=dead_letters, group=group)


async def drain(job, index):
    job = copy.copy(job)
    job.drain = True
    await Indexer(job, index, Layout({}), Health()).run(asyncio.Event())


@contextlib.asynccontextmanager
async def running(job, index):
    health = Health()
    task = asyncio.create_task(Indexer(job, index, Layout({}), health).run(asyncio.Event()))
    try:
        yield health
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def until(condition):
    await asyncio.to_thread(wait_until, condition)


def away(store, write):
    raise Unavailable("index", "the index is away")


async def test_nothing_is_committed_before_the_index_has_acknowledged(kafka):
    job, index = job_on(kafka, group=unique()), MemoryIndex()
    topic = job.kafka.output
    kafka.produce(topic, created("/a", 1, 3))
    index.before = lambda store, write: len(index.documents) == 3 and away(store, write)

    async with running(job, index) as health:
        await until(lambda: "the index is away" in health.problems.values())
        assert len(index.documents) == 3
    assert not any(kafka.committed(job.group, topic).values())

    index.before = refuse_poison
    kafka.produce(topic, created("/a", 2, 1, v="new"))
    await drain(job, index)
    assert index.pairs() == {file_id("/a"): ["v=new"]}
    assert kafka.committed(job.group, topic) == {0: 4}


async def test_failures_become_dead_letters_and_the_rest_goes_on(kafka):
    job, index = job_on(kafka, max_message_bytes=2000), MemoryIndex()
    index.before = refuse_poison
    (poison,) = created("/a", 7, v="poison")
    large = "".join(unique() for _ in range(1000)).encode()
    messages = [(b"a", poison), (b"tombstone", None), (b"large", large), *created("/b", 1)]
    kafka.produce(job.kafka.output, messages)

    await drain(job, index)

    assert list(index.documents) == [file_id("/b")]
    letters = {letter.headers["tagmill.offset"]: letter for letter in kafka.read(job.dead_letters)}
    assert set(letters) == {b"0", b"2"}
    assert letters[b"0"][:3] == (
        b"a",
        poison,
        {
            "tagmill.stage": b"index",
            "tagmill.code": b"refused",
            "tagmill.message": b"no poison here",
            "tagmill.pipeline": b"lab",
            "tagmill.topic": job.kafka.output.encode(),
            "tagmill.partition": b"0",
            "tagmill.offset": b"0",
            "tagmill.time_ms": b"7",
        },
    )
    assert (letters[b"2"].value, letters[b"2"].headers["tagmill.code"]) == (b"", b"bad_event")


async def test_each_index_has_offsets_of_its_own(kafka):
    job = job_on(kafka)
    kafka.produce(job.kafka.output, created("/a", 1))
    for identity, expected in [("first", 1), ("first", 0), ("second", 1)]:
        index = MemoryIndex(identity)
        await drain(job, index)
        assert len(index.documents) == expected


async def test_a_deleted_index_is_filled_again(kafka):
    job, index = job_on(kafka), MemoryIndex()

    def deleted(store, write):
        index.__init__("second")
        raise IndexGone

    async with running(job, index):
        kafka.produce(job.kafka.output, created("/a", 1))
        await until(lambda: index.documents)
        index.before = deleted
        kafka.produce(job.kafka.output, created("/b", 1))
        await until(lambda: len(index.documents) == 2)
    assert index.identity == "second"


async def test_an_index_that_is_replaced_between_events_is_filled_again(kafka, monkeypatch):
    monkeypatch.setattr(indexer, "_CHECK_SECONDS", 0)
    job, index = job_on(kafka), MemoryIndex()
    kafka.produce(job.kafka.output, created("/a", 1))
    async with running(job, index):
        await until(lambda: index.documents)
        index.__init__("second")
        await until(lambda: index.documents)


@pytest.mark.full
async def test_a_stalled_indexer_does_not_undo_the_work_of_the_next_owner(kafka, monkeypatch):
    monkeypatch.setattr(membership, "_HANDOVER_SECONDS", 1)
    job, index = job_on(kafka, partitions=2, group=unique()), MemoryIndex()
    stalled = copy.copy(index)  # the same index, by a way that is blocked
    stalled.before = away
    topic, paths = job.kafka.output, ["/a", "/b"]
    for partition, path in enumerate(paths):
        kafka.produce(topic, created(path, 1, 2), partition=partition)

    async with running(job, stalled) as health:
        await until(lambda: "the index is away" in health.problems.values())
        for partition, path in enumerate(paths):
            kafka.produce(topic, removed(path, 2), partition=partition)
        async with running(job, index):
            await until(lambda: 3 in kafka.committed(job.group, topic).values())
            stalled.before = refuse_poison
            await until(lambda: kafka.committed(job.group, topic) == {0: 3, 1: 3})
    assert index.documents == {}


@pytest.mark.full
async def test_a_process_that_was_frozen_past_its_session_has_no_lease(kafka):
    job = job_on(kafka)
    kafka.produce(job.kafka.output, [b"x"])
    async with LeasedSubscriber(job.kafka, job.kafka.output, group=unique()) as member:
        while not await member.poll():
            pass
        await member.confirm()
        time.sleep(13)  # heartbeats share the loop
        with pytest.raises(LeaseLost):
            await member.confirm()
        await member.close()
        while not (again := await member.poll()):
            pass
    assert [record.value for record in again] == [b"x"]
