"""The fetcher and its link to the brokers, mostly on answers that a lone broker never gives."""

import asyncio
import contextlib
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from confluent_kafka import Producer

from tagmill.kafka import internals
from tagmill.kafka.batches import Rows, pack
from tagmill.kafka.brokers import Brokers, Place, by_place
from tagmill.kafka.faults import Error, Fault
from tagmill.kafka.fetcher import Fetcher
from tagmill.kafka.settings import KafkaSettings

BATCH = pack(Rows([None], [b"value"], []), 0, 1000, "none", None).data
NODES = [(1, "one", 9092), (2, "two", 9092)]
PLACES = [Place(topic, number) for topic in "ab" for number in range(2)]


class Cluster(Brokers):
    """`leaders` is whom each host takes for the leader. `give` answers a fetch's partitions."""

    def __init__(self, give=None, leaders=None):
        super().__init__(KafkaSettings(brokers="one:9092", input=["a", "b"]))
        self.give, self.leaders, self.listed = give, leaders or {"one": 1, "two": 1}, NODES
        self.fetches = 0

    async def send(self, address, _lane, request, *_):
        await asyncio.sleep(0)
        if isinstance(request, internals.MetadataRequest):
            partitions = [(0, number, self.leaders[address[0]]) for number in range(2)]
            code = 0 if self.listed else Error.UNKNOWN_TOPIC_OR_PARTITION
            topics = [(code, topic, False, partitions) for topic in "ab"]
            return SimpleNamespace(brokers=self.listed, topics=topics)
        if isinstance(request, internals.OffsetRequest):
            return SimpleNamespace(topics=[("a", [(0, 0, -1, 0)])])
        self.fetches += 1
        answers = self.give([(place, entry[1]) for place, entry in by_place(request.topics)])
        entries = [(p.topic, [(p.partition, code, 0, 0, 0, [], data)]) for p, code, data in answers]
        return SimpleNamespace(error_code=0, topics=entries)


@contextlib.asynccontextmanager
async def fetching(cluster, on_jump=None):
    await cluster.refresh()
    fetcher = Fetcher(cluster, on_jump)
    running = asyncio.create_task(fetcher.run())
    try:
        yield fetcher
    finally:
        running.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await running


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.001)


@pytest.mark.parametrize("rest", [b"", BATCH[:30]], ids=["nothing", "a part of a batch"])
async def test_a_backlog_starves_no_partition_of_any_topic(rest):
    idle, *behind = PLACES

    def room_for_one_batch(asked):
        (first, offset), *others = [entry for entry in asked if entry[0] != idle]
        return [(first, 0, offset.to_bytes(8) + BATCH[8:]), *((p, 0, rest) for p, _ in others)]

    cluster = Cluster(room_for_one_batch)
    async with fetching(cluster) as fetcher:
        cursors = {place: fetcher.open(place, 0) for place in PLACES}
        await until(lambda: cluster.fetches > 30)
    assert min(cursors[place].fetch_offset for place in behind) >= 10


async def test_a_deposed_leader_cannot_have_a_partition_read_again():
    def out_of_range(asked):
        return [(place, Error.OFFSET_OUT_OF_RANGE if at else 0, b"") for place, at in asked]

    cluster, jumps = Cluster(out_of_range, {"one": 1, "two": 2}), []
    async with fetching(cluster, lambda *jump: jumps.append(jump)) as fetcher:
        cursor = fetcher.open(PLACES[0], 500)
        await until(lambda: cursor.problem or jumps)
        assert (cursor.fetch_offset, jumps) == (500, [])
        cluster.leaders["one"] = 2
        await until(lambda: jumps)
    assert (cursor.fetch_offset, jumps) == (0, [(PLACES[0], 500, 0)])


async def test_a_broker_that_is_starting_does_not_make_topics_look_deleted():
    cluster = Cluster()
    await cluster.refresh()
    cluster.listed = []
    with pytest.raises(Fault):
        await cluster.refresh()
    assert not cluster.missing_topics
    assert cluster.leader(PLACES[0]) == ("one", 9092)


async def test_the_time_that_a_quota_mutes_a_connection_is_no_outage(monkeypatch):
    delays = iter([0, 0.05, 0.05])
    throttles = iter([60_000, 0])

    async def send(_request):
        if delay := next(delays):
            await asyncio.sleep(delay)
        return SimpleNamespace(throttle_time_ms=next(throttles))

    connection = SimpleNamespace(
        connect=AsyncMock(), send=send, connected=lambda: True, abort=Mock(), throttled_until=0
    )
    monkeypatch.setattr(internals, "Connection", Mock(return_value=connection))
    brokers = Brokers(KafkaSettings())
    for _ in range(2):
        await brokers.send(("one", 9092), "produce", None, 0.001)
    with pytest.raises(Fault, match="too long"):
        await brokers.send(("one", 9092), "produce", None, 0.001)


@pytest.mark.kafka
async def test_a_broker_serves_topics_in_turn_and_in_any_codec(kafka):
    topics, jumps = [kafka.topic(2), kafka.topic(2)], []
    places = [Place(topic, number) for number in range(2) for topic in topics]
    for (topic, number), codec in zip(places, ["gzip", "snappy", "lz4", "zstd"], strict=True):
        producer = Producer(kafka.options | {"compression.type": codec})
        producer.list_topics(topic)
        producer.produce(topic, b"value" * 99, partition=number)
        producer.flush()
    with contextlib.closing(Brokers(KafkaSettings(brokers=kafka.brokers, input=topics))) as brokers:
        async with fetching(brokers, lambda *jump: jumps.append(jump)) as fetcher:
            # The first is past its partition's end.
            cursors = [fetcher.open(*start) for start in zip(places, [7, 0, 0, 0], strict=True)]
            await until(lambda: all(cursor.fetch_offset == 1 for cursor in cursors))
    assert jumps == [(places[0], 7, 0)]
    for cursor in cursors:
        [([record], end)] = cursor.take()
        assert (record.value, end) == (b"value" * 99, 1)
