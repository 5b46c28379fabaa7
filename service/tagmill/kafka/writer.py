"""Writes records to their partitions, in order, and learns what each topic takes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tagmill.kafka import internals
from tagmill.kafka.batches import Batch, Rows, pack
from tagmill.kafka.brokers import Address, Brokers, Place, by_place, by_topic, together
from tagmill.kafka.faults import Error, Fault, check
from tagmill.kafka.topics import Topic
from tagmill.model.settings import MIB

PRODUCE_SECONDS = 30
BATCH_BYTES = 1_000_000
REQUEST_BYTES = 8 * MIB
_UNKNOWN_LIMIT = 64 * MIB
_ALL_REPLICAS = -1


class Producer(NamedTuple):
    """Who writes, in a transaction. The sequence numbers start again with each epoch."""

    transactional_id: str
    id: int
    epoch: int
    sequences: Counter[Place]


class TooLarge(Fault):
    """A batch was refused for its size, and the writer has lowered its limits."""


class Writer:
    def __init__(self, brokers: Brokers, compression: str) -> None:
        self._brokers = brokers
        self._compression = compression
        self._batch_bytes: dict[str, int] = defaultdict(lambda: BATCH_BYTES)
        self._refused_above: dict[str, int] = {}
        # A record whose `batch_size` is above this must not be written.
        self.record_bytes: dict[str, int] = defaultdict(lambda: _UNKNOWN_LIMIT)

    def set_limits(self, topics: Iterable[Topic]) -> None:
        """Take the limits that the broker has told. Refusals teach the others, and lower ones."""
        for topic in topics:
            if topic.limit_is_known:
                learnt = self._refused_above.get(topic.name, topic.max_message_bytes)
                self.record_bytes[topic.name] = min(learnt, topic.max_message_bytes)

    def forget_refusals(self) -> None:
        """A topic's limit may have been raised since."""
        self._batch_bytes.clear()
        self._refused_above.clear()
        self.record_bytes.clear()

    async def write(self, output: dict[Place, Rows], producer: Producer | None) -> None:
        """Return once every record is acknowledged. A partition has one batch under way at most."""
        written = dict.fromkeys(output, 0)
        while written:
            led: dict[Address, dict[Place, Batch]] = defaultdict(dict)
            size = 0
            for place in list(written):
                batch = self._pack(place, output[place], written[place], producer)
                led[self._brokers.leader(place)][place] = batch
                written[place] += batch.records
                if written[place] == len(output[place].keys):
                    del written[place]
                if (size := size + batch.plain_bytes) > REQUEST_BYTES:
                    break
            await together(*(self._send(leader, led[leader], producer) for leader in led))

    def _pack(self, place: Place, rows: Rows, start: int, producer: Producer | None) -> Batch:
        most = min(self._batch_bytes[place.topic], self.record_bytes[place.topic])
        if producer is None:
            return pack(rows, start, most, self._compression, None)
        stamp = producer.id, producer.epoch, producer.sequences[place] % 2**31
        batch = pack(rows, start, most, self._compression, stamp)
        producer.sequences[place] += batch.records
        return batch

    async def _send(
        self, leader: Address, batches: dict[Place, Batch], producer: Producer | None
    ) -> None:
        request = internals.ProduceRequest(
            producer and producer.transactional_id,
            _ALL_REPLICAS,
            PRODUCE_SECONDS * 1000,
            by_topic((place, (place.partition, batch.data)) for place, batch in batches.items()),
        )
        response = await self._brokers.send(leader, "produce", request, PRODUCE_SECONDS)
        for place, (_, code, *_) in by_place(response.topics):
            if code in (Error.MESSAGE_TOO_LARGE, Error.RECORD_LIST_TOO_LARGE):
                raise self._too_large(place.topic, batches[place])
            if code:
                check(code, f"write to {place.topic}")

    def _too_large(self, topic: str, batch: Batch) -> TooLarge:
        size = batch.plain_bytes
        if batch.records == 1:
            most = min(self.record_bytes[topic], size - 1)
            self.record_bytes[topic] = self._refused_above[topic] = most
        else:
            self._batch_bytes[topic] = min(self._batch_bytes[topic], size // 2)
        return TooLarge(f"{topic} does not take {size} bytes at once. Raise its max.message.bytes.")
