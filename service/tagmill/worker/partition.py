"""One input partition: takes its messages in order, and turns them into pieces."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from tagmill.kafka.brokers import Place
from tagmill.kafka.fetcher import Cursor, Fetcher
from tagmill.kafka.internals import Record
from tagmill.model.errors import Unavailable
from tagmill.monitoring import metrics
from tagmill.processor.outcome import Outcome
from tagmill.processor.runner import Runner
from tagmill.worker.outbox import Outbox
from tagmill.worker.pieces import Packer, Piece
from tagmill.worker.reporter import Reporter

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 10


@dataclass
class Workshop:
    """What all partitions share."""

    tasks: asyncio.TaskGroup
    fetcher: Fetcher
    runner: Runner
    packer: Packer
    outbox: Outbox
    reporter: Reporter


class Partition:
    """Its pieces run without a gap from `committed` to the message that it is working on."""

    def __init__(self, place: Place, offset: int, shop: Workshop, *, is_new: bool) -> None:
        self.place = place
        self.committed = offset
        self.is_new = is_new  # the group has no offset for it yet
        self.end = offset  # as the broker last told it
        self.pieces: deque[Piece] = deque()
        self._position = offset
        self._shop = shop
        self._pause = FIRST_PAUSE_SECONDS
        if is_new:
            # Pin the start, or the next owner would pick a later "latest".
            self._add(Piece(place, offset, Outcome()))
        shop.reporter.follow(place, self._lag)
        self._task = shop.tasks.create_task(self._run())

    def close(self) -> None:
        self._task.cancel()
        self._shop.fetcher.close(self.place)
        self._shop.reporter.forget(self.place)
        self._shop.outbox.add(-sum(piece.weight for piece in self.pieces if not piece.sent))

    def unconfirmed(self) -> list[Piece]:
        """The pieces of a commit that failed."""
        return [piece for piece in self.pieces if piece.sent]

    def send(self) -> list[Piece]:
        """The pieces for the next commit. They stay here until it is known to have succeeded."""
        for piece in self.pieces:
            piece.sent = True
            self._shop.outbox.add(-piece.weight)
        return list(self.pieces)

    def confirm(self, offset: int | None) -> bool:
        """Take the group's committed offset. Return whether our work goes on from there."""
        if offset is None:
            return self.is_new
        ours = [n for n, piece in enumerate(self.pieces) if piece.end == offset and piece.sent]
        if not ours:
            return offset == self.committed
        for _ in range(ours[-1] + 1):
            self._shop.reporter.count(self.pieces.popleft())
        self.committed, self.is_new = offset, False
        return True

    def _lag(self) -> int:
        cursor = self._shop.fetcher.cursors.get(self.place)
        fetched = cursor.fetch_offset if cursor else self._position
        return max(0, max(self.end, fetched) - self.committed)

    def _add(self, piece: Piece) -> None:
        self.pieces.append(piece)
        self._position = piece.end
        self._pause = FIRST_PAUSE_SECONDS
        self._shop.outbox.add(piece.weight)
        self._shop.reporter.resume(self.place)

    async def _run(self) -> None:
        shop = self._shop
        while True:
            cursor = shop.fetcher.open(self.place, self._position)
            try:
                while True:
                    await cursor.filled.wait()
                    async with shop.outbox.turn():
                        cursor.busy = True
                        await self._work(cursor)
                        cursor.busy = False
            except Unavailable as away:
                shop.reporter.pause(self.place, away.reason, away.message)
            # Hold no messages through an outage: fetch them again after each pause.
            shop.fetcher.close(self.place)
            del cursor
            await asyncio.sleep(self._pause)
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    async def _work(self, cursor: Cursor) -> None:
        for run, (records, end) in enumerate(cursor.take()):
            if run:
                await self._shop.outbox.slice()
            await self._process(records, end)

    async def _process(self, records: list[Record], end: int) -> None:
        shop = self._shop
        if not records:
            self._add(Piece(self.place, end, Outcome()))
            return
        began = time.perf_counter()
        singly = 0
        while records:
            outcome = await shop.runner.process(records[:1] if singly else records)
            done = outcome.messages
            piece_end = records[done].offset if done < len(records) else end
            if piece := shop.packer.piece(self.place, records, outcome, piece_end):
                self._add(piece)
                records = records[done:]
                singly = max(0, singly - 1)
            else:
                singly = done
            if records:
                await shop.outbox.slice()
        metrics.BATCH_SECONDS.observe(time.perf_counter() - began)
