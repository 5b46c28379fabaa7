"""The one owner of the commit order.

Partitions compute on their own, outside any transaction, and leave pieces. This loop alone joins
the group, starts and ends partitions, and commits, so none of those can overlap. Two rules make it
exactly once:

1. A transaction holds some pieces' records and their end offsets. The broker takes the offsets
   only from a member of the current generation, so an evicted worker can commit nothing.
2. After anything uncertain (a rebalance, an error, a lost answer) a partition is *unsettled*, and
   commits nothing until the broker has told its stable offset: one that no open transaction, ours
   or a former owner's, can still move. If our pieces go on from there, they are kept. Otherwise
   the partition starts again from there.

So there is one way to recover from everything, and it keeps a file that took minutes to read.
"""

import asyncio
import contextlib
import time

import structlog

from tagmill.kafka.brokers import Place
from tagmill.kafka.faults import Fault
from tagmill.kafka.group import REJOIN
from tagmill.kafka.offsets import Edge, edge_offsets
from tagmill.kafka.session import Session
from tagmill.kafka.writer import TooLarge
from tagmill.model.settings import MIB
from tagmill.monitoring import metrics
from tagmill.worker.partition import Partition, Workshop

# From one commit's start to the next. Closer ones would cost the broker more than they gain.
COMMIT_SECONDS = 0.005
SETTLE_SECONDS = 0.1
HANGING_SECONDS = 30
FIRST_RETRY_SECONDS = 0.05
LONGEST_RETRY_SECONDS = 2
# Above the sum of the deadlines in one round. A commit gets a second more for each MiB.
STUCK_SECONDS = 300

log = structlog.get_logger()


class Committer:
    def __init__(self, session: Session, shop: Workshop) -> None:
        self._session = session
        self._shop = shop
        self._reporter = shop.reporter
        self._unsettled: set[Place] = set()
        self._settle_at = self._unsettled_since = 0.0
        self._first_places: set[Place] = set()
        self.assigned: set[Place] = set()
        self.partitions: dict[Place, Partition] = {}
        self.failing = False

    @property
    def has_pieces(self) -> bool:
        return any(partition.pieces for partition in self.partitions.values())

    async def run(self) -> None:
        try:
            await self._rounds()
        finally:
            self._assign(set())

    async def _rounds(self) -> None:
        retry = FIRST_RETRY_SECONDS
        while True:
            self._reporter.health.beat(STUCK_SECONDS)
            try:
                await self._round()
                retry = FIRST_RETRY_SECONDS
            except Fault as fault:
                self._unsettle()
                if fault.code not in REJOIN:
                    self.failing = True
                    self._reporter.trouble("commit", str(fault), kind="kafka")
                    await asyncio.sleep(retry)
                    retry = min(2 * retry, LONGEST_RETRY_SECONDS)

    async def _round(self) -> None:
        session, news = self._session, self._shop.outbox.news
        if self.failing or not self._first_places:
            session.brokers.forget_coordinators()
            await session.refresh()
            inputs = session.brokers.places(session.settings.input_topics)
            self._first_places = self._first_places or set(inputs)
        await session.delivery.reset()
        if session.group.must_join:
            await self._join()
        if self._unsettled and time.monotonic() >= self._settle_at:
            await self._settle()
        news.clear()
        committed = await self._commit()
        self.failing = False
        self._reporter.recovered("commit")
        if not committed and not session.group.must_join:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(SETTLE_SECONDS if self._unsettled else 10):
                    await news.wait()

    async def _join(self) -> None:
        group = self._session.group
        places = set(await group.join())
        self._assign(places)
        metrics.REBALANCES.inc()
        log.info("joined the group", generation=group.generation, partitions=len(places))

    def _assign(self, places: set[Place]) -> None:
        for place in self.assigned - places:
            self._drop(place)
        metrics.ASSIGNED_PARTITIONS.set(len(places))
        self.assigned = places
        self._unsettle()

    def _unsettle(self) -> None:
        self._unsettled = set(self.assigned)
        self._settle_at = self._unsettled_since = time.monotonic()
        self._reporter.recovered("settle")

    def _drop(self, place: Place) -> None:
        if partition := self.partitions.pop(place, None):
            partition.close()

    async def _settle(self) -> None:
        offsets = await self._session.committed(self._unsettled)
        for place, offset in offsets.items():
            if place in self.partitions and not self.partitions[place].confirm(offset):
                self._drop(place)
        to_start = {place: at for place, at in offsets.items() if place not in self.partitions}
        firsts = await self._first_offsets({p for p, at in to_start.items() if at is None})
        for place, offset in to_start.items():
            start = firsts[place] if offset is None else offset
            self.partitions[place] = Partition(place, start, self._shop, is_new=offset is None)
        self._unsettled -= offsets.keys()
        self._settle_at = time.monotonic() + SETTLE_SECONDS
        if not self._unsettled:
            self._reporter.recovered("settle")
        elif time.monotonic() - self._unsettled_since > HANGING_SECONDS:
            problem = "a transaction that is still open holds the group's offsets"
            self._reporter.trouble("settle", problem)

    async def _first_offsets(self, places: set[Place]) -> dict[Place, int]:
        brokers = self._session.brokers
        if places:
            await brokers.refresh()
        # All that is in a partition that was added while we ran came after the group's start.
        late = places & self._first_places if self._session.settings.start == "latest" else set()
        offsets = await edge_offsets(brokers, places - late, Edge.EARLIEST)
        return offsets | await edge_offsets(brokers, late, Edge.LATEST)

    async def _commit(self) -> bool:
        """Commit whatever the settled partitions have ready. Return whether there was any."""
        session = self._session
        ready = [p for p in self.partitions.values() if p.pieces and p.place not in self._unsettled]
        # What failed goes again by itself, or memory would grow with every attempt.
        pieces = [piece for partition in ready for piece in partition.unconfirmed()]
        pieces = pieces or [piece for partition in ready for piece in partition.send()]
        if not pieces:
            return False
        began = time.monotonic()
        self._reporter.health.beat(STUCK_SECONDS + sum(piece.weight for piece in pieces) / MIB)
        offsets = {piece.place: piece.end for piece in pieces}
        try:
            await session.delivery.commit(
                self._shop.packer.rows(pieces, session.brokers.partition_counts), offsets
            )
        except Fault as fault:
            metrics.TRANSACTION_ABORTS.inc()
            if isinstance(fault, TooLarge):
                await self._fit_again(list(offsets))
            raise
        for place, offset in offsets.items():
            self.partitions[place].confirm(offset)
        took = time.monotonic() - began
        metrics.COMMIT_SECONDS.observe(took)
        if took < COMMIT_SECONDS:
            await asyncio.sleep(COMMIT_SECONDS - took)
        return True

    async def _fit_again(self, places: list[Place]) -> None:
        """These partitions' pieces were made for a higher limit than a topic now has."""
        with contextlib.suppress(Fault):
            self._session.writer.set_limits(await self._session.look_up_outputs())
        for place in places:
            self._drop(place)
