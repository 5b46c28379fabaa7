import asyncio
import contextlib
from collections import Counter

import confluent_kafka
import pytest
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import GroupLoadInProgressError
from aiokafka.protocol.commit import OffsetFetchRequest, OffsetFetchResponse_v3
from structlog.testing import capture_logs

from tagmill.kafka.brokers import Brokers
from tagmill.kafka.internals import LeaveGroupRequest, MemoryRecords, calc_crc32c
from tagmill.kafka.lease import LeasedSubscriber, LeaseLost
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.subscriber import Subscriber
from tests.support.kafka import unique

pytestmark = pytest.mark.kafka


def subscriber_of(kafka, topic, **options):
    return Subscriber(KafkaSettings(brokers=kafka.brokers), topic, **options)


def numbered(first, last):
    return [(b"%d" % n, b"%d" % n) for n in range(first, last)]


async def read_to_end(subscriber):
    return sorted([int(record.value) async for records in subscriber for record in records])


async def take(subscriber, count):
    values = []
    async with asyncio.timeout(60):
        while len(values) < count:
            values += [int(record.value) for record in await subscriber.poll(0.1)]
    return sorted(values)


async def test_stops_at_the_end_that_it_saw_at_its_start(kafka):
    topic, group = kafka.topic(3), unique()
    kafka.produce(topic, numbered(0, 100))
    for expected in (range(100), range(100, 150)):
        async with subscriber_of(kafka, topic, group=group, to_end=True) as subscriber:
            kafka.produce(topic, numbered(expected.stop, expected.stop + 50))
            assert await read_to_end(subscriber) == list(expected)
            await subscriber.commit()


async def test_an_empty_topic_is_finished_at_once(kafka):
    async with subscriber_of(kafka, kafka.topic(2), to_end=True) as subscriber:
        assert await read_to_end(subscriber) == []


async def test_skips_aborted_messages_and_gets_past_the_markers(kafka):
    topic, group = kafka.topic(), unique()
    producer = confluent_kafka.Producer({**kafka.options, "transactional.id": unique()})
    producer.init_transactions()
    producer.list_topics(topic)
    for value, end in ((b"1", producer.commit_transaction), (b"2", producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(topic, value)
        producer.flush()
        end()
    kafka.produce(topic, [b"3"])
    kafka.wait_for(topic, 2)
    async with subscriber_of(kafka, topic, group=group, to_end=True) as subscriber:
        assert await read_to_end(subscriber) == [1, 3]
        await subscriber.commit()
        assert subscriber.lag == {0: 0}


async def test_from_the_end_sees_all_that_comes_after_entering(kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, numbered(0, 10))
    async with subscriber_of(kafka, topic, start="latest") as subscriber:
        kafka.produce(topic, numbered(10, 20))
        assert await take(subscriber, 10) == list(range(10, 20))


async def test_the_lag_follows_the_topic_while_records_keep_coming(kafka):
    topic = kafka.topic()
    async with subscriber_of(kafka, topic, max_records=4) as subscriber:
        kafka.produce(topic, numbered(0, 1))
        await take(subscriber, 1)
        kafka.produce(topic, numbered(1, 11))
        await take(subscriber, 4)
        assert subscriber.lag[0] > 0


async def test_what_was_not_committed_comes_again(kafka):
    topic, group = kafka.topic(), unique()
    kafka.produce(topic, numbered(0, 10))
    async with subscriber_of(kafka, topic, group=group, max_records=4) as subscriber:
        await take(subscriber, 4)
        await subscriber.commit()
        await take(subscriber, 4)
        assert subscriber.lag == {0: 2}
    assert kafka.committed(group, topic) == {0: 4}
    async with subscriber_of(kafka, topic, group=group, to_end=True) as subscriber:
        assert await read_to_end(subscriber) == list(range(4, 10))


async def test_a_newcomer_waits_for_a_slow_members_batch_and_repeats_nothing(kafka):
    topic, group = kafka.topic(2), unique()
    kafka.produce(topic, numbered(0, 40))
    async with (
        subscriber_of(kafka, topic, group=group) as slow,
        asyncio.timeout(120),
    ):
        seen = await take(slow, 40)
        async with subscriber_of(kafka, topic, group=group) as newcomer:
            assert await newcomer.poll(1.5) == []
            await slow.commit()
            kafka.produce(topic, numbered(40, 80))
            while len(seen) < 80 or not (len(slow.lag) == len(newcomer.lag) == 1):
                for member in (slow, newcomer):
                    seen += [int(record.value) for record in await member.poll(0.1)]
                    await member.commit()
    assert sorted(seen) == list(range(80))


async def test_a_coordinator_that_is_loading_is_not_taken_for_no_offsets(kafka, monkeypatch):
    topic, group = kafka.topic(), unique()
    kafka.produce(topic, numbered(0, 10))
    async with subscriber_of(kafka, topic, group=group, max_records=6) as subscriber:
        await take(subscriber, 6)
        await subscriber.commit()
    send, asked = AIOKafkaConnection.send, Counter()

    async def loading_at_first(connection, request, **options):
        if isinstance(request, OffsetFetchRequest):
            asked[connection] += 1
            if asked[connection] == 1:
                return OffsetFetchResponse_v3(0, [], GroupLoadInProgressError.errno)
        return await send(connection, request, **options)

    monkeypatch.setattr(AIOKafkaConnection, "send", loading_at_first)
    async with subscriber_of(kafka, topic, group=group, to_end=True) as subscriber:
        assert await read_to_end(subscriber) == list(range(6, 10))
    assert asked


async def test_goes_on_from_the_oldest_message_that_retention_left(kafka):
    topic, group = kafka.topic(), unique()
    kafka.produce(topic, numbered(0, 10))
    async with subscriber_of(kafka, topic, group=group, max_records=2) as subscriber:
        await take(subscriber, 2)
        await subscriber.commit()
    kafka.trim(topic, 7)
    with capture_logs() as logs:
        async with subscriber_of(kafka, topic, group=group, to_end=True) as subscriber:
            assert await read_to_end(subscriber) == [7, 8, 9]
    assert [entry["count"] for entry in logs] == [5]


async def test_says_so_when_retention_overtakes_it(kafka):
    topic = kafka.topic()
    # Each is a fetch of its own, so the subscriber cannot have read far ahead.
    kafka.produce(topic, [b"%d" % n + b" " * 600_000 for n in range(10)])
    with capture_logs() as logs:
        async with subscriber_of(kafka, topic, group=unique(), max_records=1) as subscriber:
            seen = await take(subscriber, 1)
            kafka.trim(topic, 9)
            while 9 not in seen:
                seen += await take(subscriber, 1)
    assert [entry["count"] for entry in logs] == [10 - len(seen)]


async def test_a_place_past_the_end_is_read_from_the_start(kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 3))
    async with subscriber_of(kafka, topic, offsets={0: 50}) as subscriber:
        assert await take(subscriber, 3) == [0, 1, 2]


async def test_a_marker_that_compaction_has_emptied_is_passed(kafka, monkeypatch):
    topic = kafka.topic()
    for number in range(2):
        kafka.produce(topic, numbered(number, number + 1))

    def first_as_empty_marker(data):
        if not data.startswith(bytes(8)):
            return MemoryRecords(data)
        header = bytearray(data[:57] + bytes(4))
        header[8:12], header[21:23] = (49).to_bytes(4), (0x30).to_bytes(2)
        header[17:21] = calc_crc32c(header[21:]).to_bytes(4)
        return MemoryRecords(bytes(header) + data[12 + int.from_bytes(data[8:12]) :])

    monkeypatch.setattr("aiokafka.consumer.fetcher.MemoryRecords", first_as_empty_marker)
    async with subscriber_of(kafka, topic, to_end=True) as subscriber:
        assert await read_to_end(subscriber) == [1]


async def test_an_evicted_member_has_no_lease_even_while_its_group_is_empty(kafka):
    topic, group = kafka.topic(), unique()
    kafka.produce(topic, numbered(0, 1))
    settings = KafkaSettings(brokers=kafka.brokers)
    async with LeasedSubscriber(settings, topic, group=group) as member:
        await take(member, 1)
        [described] = kafka.admin.describe_consumer_groups([group])[group].result().members
        with contextlib.closing(Brokers(settings)) as brokers:
            await brokers.ask_any(LeaveGroupRequest(group, described.member_id))
        for _ in range(2):  # from the first refusal on, aiokafka commits as no member at all
            with pytest.raises(LeaseLost):
                await member.confirm()
    assert kafka.committed(group, topic) == {}


async def test_a_batch_is_bounded_in_bytes_however_well_it_was_packed(kafka):
    topic = kafka.topic()
    producer = confluent_kafka.Producer(kafka.options | {"compression.type": "zstd"})
    for n in range(600):
        producer.produce(topic, b"%d" % n + b" " * 100_000)
    producer.flush()
    async with subscriber_of(kafka, topic, to_end=True) as subscriber:
        batches = [[record.offset for record in records] async for records in subscriber]
    assert [offset for batch in batches for offset in batch] == list(range(600))
    assert max(map(len, batches)) < 200
