"""Reads the committed messages of one topic, alone or as a member of a group."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from typing import Literal, Protocol, Self

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from tagmill.events.message import Message
from tagmill.kafka.brokers import Place
from tagmill.kafka.connection import explain
from tagmill.kafka.coordinators import check_group
from tagmill.kafka.internals import abandon
from tagmill.kafka.membership import Membership, new_consumer, next_records, stop_consumer
from tagmill.kafka.offsets import look_up_committed
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.topics import ensure_topics
from tagmill.model.errors import Unavailable

_CHECK_SECONDS = 3  # between looks at the end offsets, which an outage cannot answer
_BUSY_CHECK_SECONDS = 30  # while records come, since a look queues behind any fetch that waits

log = structlog.get_logger()


class Record(Message, Protocol):
    topic: str
    partition: int
    offset: int
    key: bytes | None


class Subscriber:
    """`async for records in subscriber`, or `poll`; in a group, `commit` after handling each batch.

    A subscriber hands out each record once, in its partition's order, however long the caller
    takes. After Unavailable, call `poll` again: it reconnects, and goes on where it was.
    Entering connects; without `async with`, the first `poll` does.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        topic: str,
        *,
        group: str | None = None,
        start: Literal["earliest", "latest"] = "earliest",
        to_end: bool = False,
        offsets: Mapping[int, int] | None = None,
        rewinds: bool = False,
        max_records: int = 2000,
        seconds: float = 10,
    ) -> None:
        """`start` is for partitions that neither the group nor `offsets` has a place in.

        With `to_end`, it is `finished` at the end offsets that it saw when it first connected.
        With `rewinds`, it goes back to the group's offsets after each rebalance or reconnection.
        `seconds` is how long to wait for any one answer.
        """
        self._settings, self._topic, self._group = settings, topic, group
        self._start, self._to_end, self._rewinds = start, to_end, rewinds
        self._max_records, self._seconds = max_records, seconds
        self._consumer: AIOKafkaConsumer | None = None
        self._membership = Membership(None)
        self._positions = dict(offsets or {})  # past what was handed out
        self._committed: dict[int, int] = {}
        self._first_ends: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._checked = 0.0
        self._check_seconds = _CHECK_SECONDS

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def connect(self) -> None:
        if not self._consumer:
            async with self._failing_clearly():
                await self._connect()

    async def close(self) -> None:
        """Leave the group. This commits nothing."""
        consumer, self._consumer = self._consumer, None
        self._membership.may_hand_over.set()
        self._membership = Membership(None)
        if consumer:
            await stop_consumer(consumer)

    async def __aiter__(self) -> AsyncIterator[list[Record]]:
        while not self.finished:
            if records := await self.poll():
                yield records

    @property
    def partitions(self) -> list[int]:
        """Those that are ours. After a rebalance there are none until the next `poll`."""
        return self._membership.reading

    @property
    def lag(self) -> dict[int, int]:
        """How many offsets are still to be handed out, in each partition that is ours."""
        return {
            number: max(0, self._ends.get(number, 0) - self._positions[number])
            for number in self.partitions
        }

    @property
    def finished(self) -> bool:
        ours = self._membership
        return self._to_end and ours.placed and all(map(self._is_at_end, ours.reading))

    async def poll(self, seconds: float = 1) -> list[Record]:
        """The next records, or none if none came in about that time. Safe to cancel."""
        self._membership.may_hand_over.set()
        async with self._failing_clearly():
            if self._consumer and time.monotonic() - self._checked > self._check_seconds:
                await self._check(self._consumer)
            consumer = self._consumer or await self._connect()
            if not self._membership.placed:
                await self._place(consumer, seconds)
            if self.finished or not self._membership.placed:
                return []
            return await self._fetch(consumer, seconds)

    async def commit(self) -> None:
        """Tell the group that all that was handed out has been handled."""
        ours = self._membership
        news = {
            number: self._positions[number]
            for number in ours.reading
            if self._positions[number] != self._committed.get(number)
        }
        if self._group and news:
            await self.commit_at(news)  # if the group has moved on, a new owner repeats the batch
        ours.may_hand_over.set()

    async def commit_at(self, offsets: Mapping[int, int]) -> bool:
        """Commit these, and keep the batch in hand. Return whether the group still has us."""
        if not self._consumer or not offsets.keys() <= set(self.partitions):
            return False
        places = {self._place_of(number): at for number, at in offsets.items()}
        async with self._failing_clearly(), asyncio.timeout(self._seconds):
            if taken := await self._membership.commit(places):
                self._committed |= offsets
        return taken

    @contextlib.asynccontextmanager
    async def _failing_clearly(self) -> AsyncIterator[None]:
        """Whatever went wrong, the consumer is replaced: its positions may have run ahead."""
        try:
            yield
        except (errors.KafkaError, TimeoutError, UnicodeError, Unavailable) as error:
            await self.close()
            raise await explain(self._settings, error, f"read {self._topic}") from None

    async def _connect(self) -> AIOKafkaConsumer:
        topic = (await ensure_topics(self._settings, [self._topic], need="Read"))[self._topic]
        if self._group:
            await check_group(self._settings, self._group)
        consumer = new_consumer(self._settings, self._group)
        places = [self._place_of(number) for number in range(topic.partitions)]
        try:
            async with asyncio.timeout(self._seconds):
                await consumer.start()
                await self._look_at_ends(consumer, places)
        except BaseException:
            await abandon(consumer)
            raise
        self._first_ends = self._first_ends or self._ends.copy()
        self._consumer, self._membership = consumer, Membership(consumer)
        if self._group:
            consumer.subscribe([self._topic], listener=self._membership)
        else:
            consumer.assign(places)
            self._membership.on_partitions_assigned(places)
        return consumer

    async def _check(self, consumer: AIOKafkaConsumer) -> None:
        """To aiokafka, an outage is a topic with nothing new. This raises in one."""
        numbers = consumer.partitions_for_topic(self._topic) or self._ends
        if len(numbers) != len(self._ends) and not self._group:
            await self.close()  # partitions were added; a group rebalances by itself
            return
        async with asyncio.timeout(self._seconds):
            await self._look_at_ends(consumer, list(map(self._place_of, numbers)))
        if self._group and not self._membership.assigned.is_set():
            await check_group(self._settings, self._group)
            with contextlib.suppress(TimeoutError, errors.NoOffsetForPartitionError):
                await asyncio.wait_for(consumer.getmany(), 0.01)  # raises what kept us out

    async def _look_at_ends(self, consumer: AIOKafkaConsumer, places: list[TopicPartition]) -> None:
        self._ends = {at.partition: end for at, end in (await consumer.end_offsets(places)).items()}
        self._checked = time.monotonic()

    async def _place(self, consumer: AIOKafkaConsumer, seconds: float) -> None:
        """Seek in each partition that has just become ours, and only then let it be read."""
        ours = self._membership
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(ours.assigned.wait(), seconds)
        if not ours.assigned.is_set():
            return
        places = ours.places
        async with asyncio.timeout(self._seconds):
            if self._group and places:
                asked = [Place(*place) for place in places]
                found = await look_up_committed(self._settings, self._group, asked)
                self._committed = {p.partition: at for p, at in found.items() if at is not None}
            beginnings = await consumer.beginning_offsets(places)
        if not ours.still_holds(places):
            return
        if self._rewinds:
            self._positions.clear()
        for place, beginning in beginnings.items():
            self._positions[place.partition] = self._starting_offset(place.partition, beginning)
            consumer.seek(place, self._positions[place.partition])
        consumer.resume(*places)
        ours.placed = True

    def _starting_offset(self, number: int, beginning: int) -> int:
        known = [past[number] for past in (self._committed, self._positions) if number in past]
        if not known:
            is_skipping = self._start == "latest"
            return max(beginning, self._first_ends.get(number, 0) if is_skipping else 0)
        self._warn_of_loss(number, beginning - max(known))
        return max(beginning, *known)

    def _warn_of_loss(self, number: int, lost: int) -> None:
        if self._group and lost > 0:
            log.warning(
                "retention removed unread messages", topic=self._topic, partition=number, count=lost
            )

    async def _fetch(self, consumer: AIOKafkaConsumer, seconds: float) -> list[Record]:
        ours = self._membership
        places = ours.places
        # A fetch of nothing but transaction markers moves the position, and wakes nobody.
        wait = min(seconds, 0.05) if self._to_end else seconds
        records: list[Record] = []
        try:
            async with asyncio.timeout(wait + 1):  # getmany would wait through a whole rebalance
                records = await next_records(consumer, wait, self._max_records)
        except TimeoutError:
            pass
        except errors.OffsetOutOfRangeError as error:
            await self._go_to_beginning(consumer, error.args[0])
        if self._to_end:
            records = [r for r in records if r.offset < self._first_ends.get(r.partition, 0)]
        if ours.still_holds(places):
            for place in places:
                await self._note_position(consumer, place)
        if records:
            ours.may_hand_over.clear()
        self._check_seconds = _BUSY_CHECK_SECONDS if records else _CHECK_SECONDS
        return records

    async def _go_to_beginning(
        self, consumer: AIOKafkaConsumer, gone: Mapping[TopicPartition, int]
    ) -> None:
        places = self._membership.places
        async with asyncio.timeout(self._seconds):
            beginnings = await consumer.beginning_offsets(list(gone))
        if self._membership.still_holds(places):
            for place, beginning in beginnings.items():
                self._warn_of_loss(place.partition, beginning - gone[place])
                consumer.seek(place, beginning)

    async def _note_position(self, consumer: AIOKafkaConsumer, place: TopicPartition) -> None:
        number = place.partition
        self._ends[number] = max(self._ends.get(number, 0), consumer.last_stable_offset(place) or 0)
        if self._to_end and self._is_at_end(number):
            consumer.pause(place)
            return
        self._positions[number] = await consumer.position(place)  # known, so this never suspends
        if self._to_end:
            self._positions[number] = min(self._positions[number], self._first_ends[number])

    def _is_at_end(self, number: int) -> bool:
        return self._positions[number] >= self._first_ends.get(number, 0)

    def _place_of(self, number: int) -> TopicPartition:
        return TopicPartition(self._topic, number)
