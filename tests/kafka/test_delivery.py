"""The promises that the worker's commit loop rests on, each shown on a real broker."""

import asyncio
import contextlib
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tagmill.kafka import delivery, internals
from tagmill.kafka.batches import Rows
from tagmill.kafka.brokers import Place
from tagmill.kafka.faults import Error, Fault
from tagmill.kafka.session import Session
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.topics import Topic
from tagmill.kafka.writer import TooLarge
from tests.support.kafka import unique

pytestmark = pytest.mark.kafka


@pytest.fixture
def settings(kafka):
    topics = {"input": kafka.topic(), "output": kafka.topic(max_message_bytes=5000)}
    return KafkaSettings(
        brokers=kafka.brokers,
        group=unique(),
        dead_letters=kafka.topic(),
        compression="none",
        session_seconds=120,
        transaction_seconds=120,
        **topics,
    )


@contextlib.asynccontextmanager
async def member(settings):
    session = Session(settings, 1000)
    async with session.opened():
        await session.brokers.refresh()
        await session.group.join()
        yield session


def commit(session, value, offset):
    settings = session.settings
    output = {Place(settings.output, 0): Rows([b"key"], [value], [])}
    return session.delivery.commit(output, {Place(settings.input, 0): offset})


async def stable_offset(session):
    place = Place(session.settings.input, 0)
    while not (offsets := await session.committed([place])):
        await asyncio.sleep(0.02)
    return offsets[place]


def values(kafka, settings, isolation="read_committed"):
    return [record.value for record in kafka.read(settings.output, isolation)]


def lose(session, request_type, *, after_effect):
    """Make the next request of this type, or only its answer, go missing."""
    send = session.brokers.send

    async def lossy(address, lane, request, *rest):
        if not isinstance(request, request_type):
            return await send(address, lane, request, *rest)
        session.brokers.send = send
        if after_effect:
            await send(address, lane, request, *rest)
        raise Fault("lost")

    session.brokers.send = lossy


async def test_an_evicted_member_commits_nothing(kafka, settings):
    async with member(settings) as zombie:
        await zombie.group.leave()
        async with member(settings) as owner:
            with pytest.raises(Fault) as refused:
                await commit(zombie, b"zombie", 1)
            assert refused.value.code in (Error.UNKNOWN_MEMBER_ID, Error.ILLEGAL_GENERATION)
            assert zombie.group.must_join
            await zombie.delivery.reset()
            await commit(owner, b"owner", 1)
            assert await stable_offset(owner) == 1
    kafka.wait_for(settings.output, 1)
    assert values(kafka, settings) == [b"owner"]
    assert values(kafka, settings, "read_uncommitted") == [b"zombie", b"owner"]


async def test_a_new_owner_gets_no_offset_while_a_transaction_may_move_it(settings):
    async with member(settings) as former:
        await commit(former, b"first", 1)
        lose(former, internals.EndTxnRequest, after_effect=False)
        with pytest.raises(Fault):
            await commit(former, b"second", 2)
        await former.group.leave()
        async with member(settings) as owner:
            place = Place(settings.input, 0)
            assert await owner.committed([place]) == {}
            await former.delivery.reset()
            assert await stable_offset(owner) == 1


@pytest.mark.parametrize("after_effect", [False, True])
@pytest.mark.parametrize(
    "step",
    [
        internals.AddPartitionsToTxnRequest,
        internals.AddOffsetsToTxnRequest,
        internals.ProduceRequest,
        internals.FencedOffsetCommitRequest,
        internals.EndTxnRequest,
    ],
)
async def test_whatever_is_lost_the_stable_offset_tells_what_was_published(
    kafka, settings, step, after_effect
):
    async with member(settings) as session:
        await commit(session, b"before", 1)
        lose(session, step, after_effect=after_effect)
        with pytest.raises(Fault):
            await commit(session, b"in doubt", 2)
        await session.delivery.reset()
        done = step is internals.EndTxnRequest and after_effect
        assert await stable_offset(session) == (2 if done else 1)
        await commit(session, b"after", 3)
    kafka.wait_for(settings.output, 2 + done)
    assert values(kafka, settings) == [b"before", *[b"in doubt"] * done, b"after"]


@pytest.mark.parametrize("promise", ["exactly_once", "at_least_once"])
async def test_no_offset_is_committed_when_its_output_is_refused(settings, promise):
    async with member(replace(settings, delivery=promise)) as session:
        with pytest.raises(TooLarge):
            await commit(session, bytes(6000), 1)
        await session.delivery.reset()
        assert await stable_offset(session) is None


async def test_refusals_teach_a_limit_that_the_broker_does_not_tell(kafka, settings):
    async with member(settings) as session:
        session.writer.forget_refusals()
        output = {Place(settings.output, 0): Rows([b"key"] * 6, [bytes(1000)] * 6, [])}
        offsets = {Place(settings.input, 0): 1}
        with pytest.raises(TooLarge):
            await session.delivery.commit(output, offsets)
        await session.delivery.commit(output, offsets)
    assert len(kafka.wait_for(settings.output, 6)) == 6


async def test_a_refusal_outweighs_the_limit_that_the_broker_tells(settings):
    """A segment may be smaller than that, and a broker that packs a batch anew may enlarge it."""
    async with member(settings) as session:
        with pytest.raises(TooLarge):
            await commit(session, bytes(6000), 1)
        told = Topic(name=settings.output, partitions=1, limit_is_known=True)
        session.writer.set_limits([told])
        assert session.writer.record_bytes[settings.output] < 6100


@pytest.mark.parametrize("codes", [(0, -1), (0, Error.OPERATION_NOT_ATTEMPTED), ()])
async def test_a_transaction_ends_well_only_if_every_offset_was_taken(settings, codes):
    async with member(settings) as session:
        send = session.group.send

        async def in_part(lane, request, *rest):
            response = await send(lane, request, *rest)
            if isinstance(request, internals.FencedOffsetCommitRequest):
                response.topics = [(settings.input, list(enumerate(codes)))]
            return response

        session.group.send = in_part
        with pytest.raises(Fault):
            await commit(session, b"value", 1)


async def test_a_longer_timeout_that_the_broker_refuses_is_shortened_again(
    kafka, settings, monkeypatch
):
    monkeypatch.setattr(delivery, "LONGEST_TRANSACTION_SECONDS", 10_000)  # it allows 900
    async with member(replace(settings, transaction_seconds=400)) as session:
        write = session.writer.write

        async def timed_out(*_):
            later = SimpleNamespace(monotonic=lambda: time.monotonic() + 401)
            monkeypatch.setattr(delivery, "time", later)
            raise Fault("too late", Error.INVALID_PRODUCER_EPOCH)

        session.writer.write = timed_out
        with pytest.raises(Fault):
            await commit(session, b"slow", 1)
        session.writer.write = write
        await commit(session, b"again", 1)
    assert [record.value for record in kafka.wait_for(settings.output, 1)] == [b"again"]
