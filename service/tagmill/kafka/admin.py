"""Single requests to the cluster, for what aiokafka's clients do not ask or do not check."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import chain
from typing import Any, TypeVar

from aiokafka import TopicPartition, errors

from tagmill.kafka.connection import check_connection, client_options, explain
from tagmill.kafka.internals import (
    AIOKafkaClient,
    CoordinationType,
    FetchRequest,
    Record,
)
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.unpacking import unpack

ANSWER_SECONDS = 12

T = TypeVar("T")


@contextlib.asynccontextmanager
async def connect(settings: KafkaSettings, doing: str) -> AsyncIterator[AIOKafkaClient]:
    """A client for a few requests, all within one deadline. Any failure becomes Unavailable."""
    client = AIOKafkaClient(client_id="tagmill", **client_options(settings))
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await check_connection(settings)
            await client.bootstrap()
            yield client
    except (errors.KafkaError, TimeoutError) as error:
        raise await explain(settings, error, doing) from None
    finally:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(client.close(), 1)  # TLS waits for the peer's goodbye


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat while the error is one that passes by itself. The caller sets the deadline."""
    while True:
        try:
            return await attempt()
        except errors.KafkaError as error:
            if not error.retriable:
                raise
        await asyncio.sleep(0.05)


async def ask_any_broker(client: AIOKafkaClient, request: object) -> Any:
    return await retrying(lambda: client.send(client.get_random_node(), request))


async def ask_coordinator(
    client: AIOKafkaClient, kind: CoordinationType, key: str, request: object
) -> Any:
    """The answer of a group's or transaction's coordinator. Its `error_code` is raised."""

    async def attempt() -> Any:
        answer = await client.send(await client.coordinator_lookup(kind, key), request)
        raise_for(answer.error_code)
        return answer

    return await retrying(attempt)


async def record_at(client: AIOKafkaClient, place: TopicPartition, offset: int) -> Record | None:
    """One record, or None if retention or compaction has taken it."""
    # However little is asked for, a broker sends the whole batch that holds the offset.
    request = FetchRequest(0, 1, 1, 0, [(place.topic, [(place.partition, offset, 1)])])

    async def attempt() -> bytes:
        await client.force_metadata_update()
        answer = await client.send(client.cluster.leader_for_partition(place), request)
        [(_, [(_, code, *_, batch)])] = answer.topics
        if code != errors.OffsetOutOfRangeError.errno:
            raise_for(code)
        return batch or b""

    batch = await retrying(attempt)
    records = chain.from_iterable(run for run, _ in unpack(batch)) if batch else ()
    return next((record for record in records if record.offset == offset), None)


def raise_for(code: int) -> None:
    if code:
        raise errors.for_code(code)()
