"""The two ways to publish records together with the input offsets that they came from."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Callable
from typing import Any

from tagmill.kafka import internals
from tagmill.kafka.batches import Rows
from tagmill.kafka.brokers import (
    REQUEST_SECONDS,
    Brokers,
    Place,
    Role,
    by_place,
    by_topic,
    together,
)
from tagmill.kafka.faults import Error, Fault, check
from tagmill.kafka.group import Group
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.writer import Producer, Writer
from tagmill.model.errors import Unavailable

LONGEST_TRANSACTION_SECONDS = 900  # what brokers allow by default
# The coordinator has done nothing, so the same request is safe to send again.
_NOT_YET = (Error.CONCURRENT_TRANSACTIONS, Error.COORDINATOR_LOAD_IN_PROGRESS)
_TIMED_OUT = (Error.INVALID_PRODUCER_EPOCH, Error.INVALID_TXN_STATE, Error.PRODUCER_FENCED)


def new_transactional_id(settings: KafkaSettings) -> str:
    """One for each process. ACLs can allow them all by their prefix."""
    return f"{settings.group}-{uuid.uuid4().hex}"


class AtLeastOnce:
    """Writes, then commits. A failure between the two repeats events, and loses none."""

    transactional_id = None

    def __init__(self, group: Group, writer: Writer) -> None:
        self._group = group
        self._writer = writer

    async def reset(self) -> None:
        """There is no state to settle."""

    close = reset

    async def commit(self, output: dict[Place, Rows], offsets: dict[Place, int]) -> None:
        await self._writer.write(output, None)
        group = self._group
        topics = by_topic((place, (place.partition, at, "")) for place, at in offsets.items())
        request = internals.OffsetCommitRequest(
            group.name, group.generation, group.member_id, -1, topics
        )
        group.check(_worst(await group.send("commit", request)), "commit offsets for")


class ExactlyOnce:
    """Writes and commits in one transaction, which only a member of this generation can end well.

    After any failure the epoch is given up: nothing is sent again under it, so a request that
    arrives late cannot act on a later transaction.
    """

    def __init__(
        self, brokers: Brokers, group: Group, writer: Writer, settings: KafkaSettings
    ) -> None:
        self._brokers = brokers
        self._group = group
        self._writer = writer
        self.transactional_id = new_transactional_id(settings)
        self._usual_seconds = self._seconds = settings.transaction_seconds
        self._producer: Producer | None = None

    async def reset(self) -> None:
        """Take a new epoch if the last one failed. The coordinator ends what that left open."""
        if self._producer is None:
            await self._require_kip_447()
            given = await self._new_epoch()
            self._producer = Producer(
                self.transactional_id, given.producer_id, given.producer_epoch, Counter()
            )

    async def _new_epoch(self) -> Any:
        while True:
            timeout_ms = int(self._seconds * 1000)
            request = internals.InitProducerIdRequest(self.transactional_id, timeout_ms)
            try:
                return await self._ask(request, "start a transactional producer")
            except Unavailable:
                if self._seconds <= self._usual_seconds:
                    raise
                # The timeout that we lengthened may be above the broker's own limit.
                self._seconds = max(self._usual_seconds, 0.75 * self._seconds)

    async def close(self) -> None:
        """Return once readers can see the last commit, and no transaction of ours holds them up."""
        self._producer = None
        await self.reset()

    async def commit(self, output: dict[Place, Rows], offsets: dict[Place, int]) -> None:
        await self.reset()
        producer, self._producer = self._producer, None
        assert producer
        began = time.monotonic()
        try:
            await self._transact(producer, output, offsets)
        except Fault as fault:
            # A huge file or a slow broker must not meet the same timeout for ever.
            if fault.code in _TIMED_OUT and time.monotonic() - began > self._seconds:
                longest = max(self._usual_seconds, LONGEST_TRANSACTION_SECONDS)
                self._seconds = min(4 * self._seconds, longest)
            raise
        if self._seconds > self._usual_seconds > 4 * (time.monotonic() - began):
            self._seconds = self._usual_seconds
        else:
            self._producer = producer

    async def _transact(
        self, producer: Producer, output: dict[Place, Rows], offsets: dict[Place, int]
    ) -> None:
        who = producer[:3]
        if output:
            topics = by_topic((place, place.partition) for place in output)
            request = internals.AddPartitionsToTxnRequest(*who, topics)
            await self._ask(request, f"write to {' and '.join(dict(topics))}", _worst)
        group = self._group.name
        request = internals.AddOffsetsToTxnRequest(*who, group)
        adding = self._ask(request, f"add the group {group} to a transaction")
        await together(self._writer.write(output, producer), adding)
        # Not beside the write: a broker verifies one request of a transaction at a time, and
        # refuses the other.
        await self._send_offsets(producer, offsets)
        await self._ask(internals.EndTxnRequest(*who, True), "commit a transaction")

    async def _send_offsets(self, producer: Producer, offsets: dict[Place, int]) -> None:
        group = self._group
        name, number, epoch, _ = producer
        entries: list[tuple[Place, Any]] = [
            (place, (place.partition, at, -1, "", {})) for place, at in offsets.items()
        ]
        request = internals.FencedOffsetCommitRequest(
            transactional_id=name,
            group_id=group.name,
            producer_id=number,
            producer_epoch=epoch,
            generation_id=group.generation,
            member_id=group.member_id,
            topics=[(*topic, {}) for topic in by_topic(entries)],
            tags={},
        )
        group.check(_worst(await group.send("commit", request)), "commit offsets for")

    async def _ask(
        self,
        request: Any,
        action: str,
        code_of: Callable[[Any], int] = lambda response: response.error_code,
    ) -> Any:
        coordinator = await self._brokers.coordinator(Role.TRANSACTION, self.transactional_id)
        began = time.monotonic()
        while True:
            response = await self._brokers.send(coordinator, "commit", request)
            code, waited = code_of(response), time.monotonic() - began
            if code not in _NOT_YET or waited > REQUEST_SECONDS:
                check(code, action)
                return response
            # Most often the last transaction's markers are being written, for a millisecond or two.
            await asyncio.sleep(min(0.001 + waited / 4, 0.1))

    async def _require_kip_447(self) -> None:
        coordinator = await self._brokers.coordinator(Role.GROUP, self._group.name)
        for needed in internals.FencedOffsetCommitRequest, internals.StableOffsetFetchRequest:
            if not await self._brokers.speaks(coordinator, needed):
                raise Unavailable(
                    "transactions",
                    "this broker lacks the transactions that exactly_once needs. "
                    "Use Apache Kafka 2.5 or later, or set kafka.delivery: at_least_once",
                )


def _worst(response: Any) -> int:
    """The code that explains a response with one for each partition."""
    topics = response.errors if hasattr(response, "errors") else response.topics
    codes = {entry[1] for _, entry in by_place(topics)} or {Error.UNKNOWN_SERVER_ERROR}
    return int(
        max(codes, key=lambda code: (code != 0, code != Error.OPERATION_NOT_ATTEMPTED, code))
    )
