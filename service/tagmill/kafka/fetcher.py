"""Reads committed messages ahead of the partitions that will process them, within a budget."""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from tagmill.kafka import internals
from tagmill.kafka.batches import split
from tagmill.kafka.brokers import Address, Brokers, Place, by_place
from tagmill.kafka.faults import Error, Fault, check
from tagmill.kafka.internals import Record
from tagmill.kafka.offsets import Edge, edge_offsets
from tagmill.kafka.unpacking import PART_BYTES, unpack
from tagmill.model.errors import Unavailable
from tagmill.model.settings import MIB

# Sizes are as fetched: batches stay compressed until they are taken.
BUDGET_BYTES = 4 * MIB
RESPONSE_BYTES = 2 * MIB
PARTITION_BYTES = MIB
TAKE_BYTES = MIB // 4
TAKE_RECORDS = 2000
LONGEST_WAIT_SECONDS = 0.5
FETCH_SECONDS = 30
RETRY_SECONDS = 0.25
_READ_COMMITTED = 1


class Cursor:
    """One partition's fetched batches, from one offset on."""

    def __init__(self, place: Place, offset: int, wake_fetcher: Callable[[], None]) -> None:
        self.place = place
        self.fetch_offset = offset
        self.buffered = 0
        self.fed_at = 0.0
        self.retry_at = 0.0
        self.problem = ""  # why the last fetch failed
        # What a busy partition holds is outside the budget, or a slow file would starve the rest.
        self.busy = False
        self.filled = asyncio.Event()
        self._batches: deque[tuple[bytes, int]] = deque()
        self._taken_to = offset
        self._wake_fetcher = wake_fetcher

    def add(self, batch: bytes, next_offset: int) -> None:
        self._batches.append((batch, next_offset))
        self.buffered += len(batch)
        self.fetch_offset = next_offset
        self.fed_at = time.monotonic()
        self.filled.set()

    def take(self) -> Iterator[tuple[list[Record], int]]:
        """The next records, which may be none, and the offset that follows them.

        They come in several runs where they unpack to more than should be held at once.
        """
        records: list[Record] = []
        size, floor = 0, self.buffered - TAKE_BYTES
        while self._batches and self.buffered > floor:
            batch, next_offset = self._batches.popleft()
            self.buffered -= len(batch)
            try:
                for found, found_bytes in self._unread(batch):
                    if size >= PART_BYTES:
                        yield records, self._taken_to
                        records, size = [], 0
                    records += found
                    size += found_bytes
                    self._taken_to = found[-1].offset + 1
            except Unavailable:
                if records:
                    yield records, self._taken_to
                raise
            self._taken_to = next_offset
            if len(records) >= TAKE_RECORDS or size >= PART_BYTES:
                break
        if not self._batches:
            self.filled.clear()
        self._wake_fetcher()
        yield records, self._taken_to

    def _unread(self, batch: bytes) -> Iterator[tuple[list[Record], int]]:
        try:
            for found, size in unpack(batch) if batch else ():
                if found and found[0].offset < self._taken_to:  # we began inside this batch
                    found = [record for record in found if record.offset >= self._taken_to]
                if found:
                    yield found, size
        except Exception as error:  # each codec has its own
            topic, partition = self.place
            raise Unavailable(
                "broker",
                f"the batch at offset {self._taken_to} in partition {partition} of {topic} cannot "
                f"be unpacked ({error}). Move the group's offset past it",
            ) from None


class Fetcher:
    """Keeps one request open to each broker that leads a partition in need of data."""

    def __init__(self, brokers: Brokers, on_jump: Callable[[Place, int, int], None]) -> None:
        self._brokers = brokers
        self._on_jump = on_jump
        self._asked: set[Address] = set()
        self._wake = asyncio.Event()
        self.cursors: dict[Place, Cursor] = {}

    def open(self, place: Place, offset: int) -> Cursor:
        cursor = self.cursors[place] = Cursor(place, offset, self._wake.set)
        self._wake.set()
        return cursor

    def close(self, place: Place) -> None:
        self.cursors.pop(place, None)
        self._wake.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as requests:
            while True:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(RETRY_SECONDS):
                        await self._wake.wait()
                self._wake.clear()
                if sum(c.buffered for c in self.cursors.values() if not c.busy) < BUDGET_BYTES:
                    for leader, cursors in self._by_idle_leader().items():
                        if plan := self._plan(cursors):
                            self._asked.add(leader)
                            requests.create_task(self._fetch(leader, *plan))

    def _by_idle_leader(self) -> dict[Address, list[Cursor]]:
        led = defaultdict(list)
        for place, cursor in self.cursors.items():
            try:
                if (leader := self._brokers.leader(place)) not in self._asked:
                    led[leader].append(cursor)
            except Fault as fault:
                cursor.problem = str(fault)
        return led

    def _plan(self, cursors: list[Cursor]) -> tuple[list[Cursor], float] | None:
        """Which partitions to ask for, and how long the broker may wait for their data."""
        now = time.monotonic()
        hungry = [c for c in cursors if c.buffered < TAKE_BYTES and c.retry_at <= now]
        if not hungry:
            return None
        hungry.sort(key=lambda cursor: cursor.fed_at)  # brokers fill a response in this order
        if len(hungry) == len(cursors):
            return hungry, LONGEST_WAIT_SECONDS
        # One that is left out cannot be asked for until this request ends. The longer it has been
        # at its data, the less that matters.
        fed_at = max(c.fed_at for c in set(cursors).difference(hungry))
        return hungry, min(LONGEST_WAIT_SECONDS, 0.005 + (now - fed_at) / 8)

    async def _fetch(self, leader: Address, cursors: list[Cursor], wait_seconds: float) -> None:
        asked = {cursor.place: cursor for cursor in cursors}
        # A topic is named as often as it takes to keep the order, or one could starve another.
        topics = [
            (topic, [(c.place.partition, c.fetch_offset, PARTITION_BYTES) for c in run])
            for topic, run in groupby(cursors, lambda cursor: cursor.place.topic)
        ]
        request = internals.FetchRequest(
            int(wait_seconds * 1000), 1, RESPONSE_BYTES, _READ_COMMITTED, topics
        )
        failed: dict[Cursor, str] = {}
        try:
            response = await self._brokers.send(leader, "fetch", request, FETCH_SECONDS)
            check(getattr(response, "error_code", 0), "give messages")
        except Fault as fault:
            failed = dict.fromkeys(cursors, str(fault))
        else:
            for place, entry in by_place(response.topics):
                try:
                    await self._receive(leader, asked[place], entry)
                except Fault as fault:
                    failed[asked[place]] = str(fault)
        for cursor, cause in failed.items():
            cursor.problem, cursor.retry_at = cause, time.monotonic() + RETRY_SECONDS
        if failed:
            with contextlib.suppress(Fault):
                await self._brokers.refresh()
        self._asked.remove(leader)
        self._wake.set()

    async def _receive(self, leader: Address, cursor: Cursor, entry: Any) -> None:
        code, aborted, data = entry[1], entry[5], entry[-1]
        if code == Error.OFFSET_OUT_OF_RANGE:
            await self._jump(leader, cursor)
        elif code:
            check(code, f"give messages of {cursor.place.topic}")
        elif data:
            for batch, next_offset in split(data, aborted or ()):
                if next_offset > cursor.fetch_offset:
                    cursor.add(batch, next_offset)
        cursor.problem = ""

    async def _jump(self, leader: Address, cursor: Cursor) -> None:
        place = cursor.place
        earliest = (await edge_offsets(self._brokers, [place], Edge.EARLIEST))[place]
        if earliest <= cursor.fetch_offset:
            # Going back repeats events, and a deposed leader's log also ends before our offset.
            await self._brokers.confirm_leader(place, leader)
        self._on_jump(place, cursor.fetch_offset, earliest)
        cursor.add(b"", earliest)
