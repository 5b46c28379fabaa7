"""A subscriber's aiokafka consumer: how it is set up, which partitions it holds, and its end."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from tagmill.kafka.connection import client_options
from tagmill.kafka.internals import abandon, is_member
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.settings import MIB

_HANDOVER_SECONDS = 20  # that a rebalance waits for the batch in hand to be committed
_BATCH_BYTES = 16 * MIB  # unpacked, which a fetch's own limit does not bound
_STEP_RECORDS = 32
_NEVER_MS = (1 << 31) - 1


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """The partitions that one consumer holds. They stay paused until they are `placed`."""

    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer = consumer
        self.places: list[TopicPartition] = []
        self.placed = False
        self.assigned = asyncio.Event()
        self.may_hand_over = asyncio.Event()
        self.may_hand_over.set()

    @property
    def reading(self) -> list[int]:
        return [place.partition for place in self.places] if self.placed else []

    def still_holds(self, places: list[TopicPartition]) -> bool:
        """Whether no rebalance has come since these were our `places`."""
        return self.places is places and self._consumer.assignment() == set(places)

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> bool:
        """Return whether the group took them from us as its member."""
        if not is_member(self._consumer):
            return False
        try:
            await self._consumer.commit(offsets)
        except (errors.CommitFailedError, errors.IllegalStateError):
            return False
        return is_member(self._consumer)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HANDOVER_SECONDS):
                await self.may_hand_over.wait()
        self.places, self.placed = [], False
        self.assigned.clear()

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self.places = list(assigned)
        self._consumer.pause(*assigned)
        self.assigned.set()


def new_consumer(settings: KafkaSettings, group: str | None = None) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        client_id="tagmill",
        group_id=group,
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="none",  # it would pass over deleted messages without a word
        fetch_max_bytes=8 << 20,
        fetch_max_wait_ms=250,  # other requests queue behind a fetch that waits
        metadata_max_age_ms=30_000,
        heartbeat_interval_ms=1000,
        rebalance_timeout_ms=(_HANDOVER_SECONDS + 10) * 1000,
        max_poll_interval_ms=_NEVER_MS,  # a slow caller keeps its partitions
        **client_options(settings),
    )


async def next_records(consumer: AIOKafkaConsumer, seconds: float, most: int) -> list[Any]:
    """Wait for the first, and add those that are at hand. Once it has any, it never suspends."""
    records: list[Any] = []
    size = 0
    while size < _BATCH_BYTES and (step := min(_STEP_RECORDS, most - len(records))):
        try:
            found = await consumer.getmany(timeout_ms=seconds * 1000, max_records=step)
        except errors.NoOffsetForPartitionError:
            break  # a rebalance has brought partitions that are still to be placed
        except errors.OffsetOutOfRangeError:
            if records:
                break  # the partition is fetched again, and refused again
            raise
        more = [record for batch in found.values() for record in batch]
        records += more
        if len(more) < step:
            break
        size += sum([record.serialized_value_size for record in more])
        seconds = 0
    return records


async def stop_consumer(consumer: AIOKafkaConsumer) -> None:
    stopping = asyncio.create_task(consumer.stop())
    await asyncio.wait([stopping], timeout=2)
    stopping.cancel()
    await abandon(consumer)
    await asyncio.gather(stopping, return_exceptions=True)
