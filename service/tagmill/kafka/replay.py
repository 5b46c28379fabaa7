"""Sends dead letters back to the topics that they came from, each one once.

Messages and the bookmarks that cover them are written in one transaction. All replays of a topic
share one transactional id, so a new one first fences any other and settles what it left open, and
only then reads the ledger.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition, errors

from tagmill.events.dead_letter import PREFIX, REPLAY_MARKS
from tagmill.kafka import admin
from tagmill.kafka.batches import batch_size
from tagmill.kafka.connection import client_options, explain
from tagmill.kafka.coordinators import check_transactions
from tagmill.kafka.dead_letters import Choice, Ledger, Letter, Summary, ledger_topic, reader
from tagmill.kafka.internals import Record, abandon
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.topics import Topic, ensure_topics
from tagmill.model.errors import Unavailable, quote

# Also how long a replay that is killed can hold up the workers, who wait for its transaction.
TRANSACTION_SECONDS = 20
_BATCH_BYTES = 64 * 1024
_ANY_SIZE = (1 << 31) - 1


class _Return(NamedTuple):
    """A letter, as the message that goes back."""

    letter: Letter
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


async def replay(
    settings: KafkaSettings,
    choice: Choice,
    sent: Summary,
    on_unsent: Callable[[Letter, str], None],
    *,
    dry_run: bool = False,
) -> None:
    """Replay the chosen letters that are there now, and add each to `sent` once it is committed.

    `on_unsent` hears of each one that cannot go back, and why.
    """
    async with (
        reader(settings, settings.dead_letters) as subscriber,
        contextlib.aclosing(_Sender(settings, sent, on_unsent)) as sender,
    ):
        await (sender.read_ledger() if dry_run else sender.open())
        inputs = settings.input_topics
        async for records in subscriber:
            for letter in map(Letter, records):
                if not sent.is_due(letter, choice, sender.ledger):
                    continue
                if letter.lane.topic not in inputs:
                    on_unsent(letter, "its topic is not in kafka.input")
                elif dry_run:
                    sent.add(letter)
                else:
                    await sender.add(letter)
            await sender.flush()


class _Sender:
    def __init__(
        self, settings: KafkaSettings, sent: Summary, on_unsent: Callable[[Letter, str], None]
    ) -> None:
        self._settings = settings
        self._sent = sent
        self._on_unsent = on_unsent
        self._name = ledger_topic(settings)
        self._transactional = settings.delivery == "exactly_once"
        self._producer: AIOKafkaProducer = None
        self._topics: dict[str, Topic] = {}
        self._batch_bytes = _BATCH_BYTES
        self._waiting: list[_Return] = []
        self.ledger = Ledger()

    async def read_ledger(self) -> None:
        self.ledger = await Ledger.read(self._settings)

    async def open(self) -> None:
        await self._check_topics()
        if self._transactional:
            await check_transactions(self._settings, self._name)
        self._producer = AIOKafkaProducer(
            client_id="tagmill",
            enable_idempotence=True,
            transactional_id=self._name if self._transactional else None,
            transaction_timeout_ms=TRANSACTION_SECONDS * 1000,
            compression_type=self._settings.compression_type,
            max_batch_size=self._batch_bytes,
            max_request_size=_ANY_SIZE,
            **client_options(self._settings),
        )
        async with self._in_time():
            await self._producer.start()
        await self.read_ledger()

    async def _check_topics(self) -> None:
        settings = self._settings
        self._topics = await ensure_topics(settings, settings.input_topics, need="Write")
        self._topics |= await ensure_topics(settings, [self._name], need="Write", compacted=True)
        for topic in self._topics.values():
            self._batch_bytes = min(self._batch_bytes, topic.max_message_bytes // 2)
        if self._topics[self._name].limit_is_known and not self._topics[self._name].compacted:
            raise Unavailable(
                "topic",
                f"the topic {quote(self._name)} would forget what was replayed. "
                "Set its cleanup.policy to compact",
            )

    async def aclose(self) -> None:
        if self._producer:
            await abandon(self._producer)

    async def add(self, letter: Letter) -> None:
        source = letter.record if letter.record.value is not None else await self._original(letter)
        if source is None:
            await self.flush()
            await self._commit([], [letter])
            self._on_unsent(letter, "it kept only its headers, and the original is gone")
            return
        headers = [header for header in source.headers if not header[0].startswith(PREFIX)]
        headers += [header for header in letter.record.headers if header[0] in REPLAY_MARKS]
        message = _Return(letter, source.key, source.value, headers)
        if batch_size(*message[1:]) <= self._batch_bytes:
            self._waiting.append(message)
        else:
            await self.flush()
            await self._send_alone(message)

    async def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if waiting:
            await self._commit(waiting, [message.letter for message in waiting])

    async def _send_alone(self, message: _Return) -> None:
        """One that may be refused, so that it holds up no other."""
        letter = message.letter
        try:
            await self._commit([message], [letter])
        except _TooLarge:
            await self.aclose()  # its sequence numbers now have a hole
            await self.open()
            if not self.ledger.covers(letter):
                await self._commit([], [letter], leave=True)
                self._on_unsent(letter, "raise its topic's max.message.bytes, and replay again")

    async def _commit(
        self, messages: list[_Return], letters: list[Letter], *, leave: bool = False
    ) -> None:
        """Write the messages, and move the bookmarks past the letters."""
        moved = Ledger({letter.lane: self.ledger[letter.lane] for letter in letters})
        for letter in letters:
            moved[letter.lane] = moved[letter.lane].after(letter, leave=leave)
        send, encode = self._producer.send, msgspec.json.encode
        async with self._in_time(), self._transaction():
            # aiokafka would commit even if a delivery had failed, so each one is awaited.
            await _delivered([await self._send(message) for message in messages])
            await _delivered(
                [await send(self._name, encode(moved[lane]), encode(lane), 0) for lane in moved]
            )
        self.ledger.update(moved)
        for message in messages:
            self._sent.add(message.letter)

    async def _send(self, message: _Return) -> asyncio.Future[object]:
        letter, key, value, headers = message
        topic = self._topics[letter.lane.topic]
        partition = (letter.number("partition") or 0) % topic.partitions
        # The record's own time is now: retention might take an old one before a worker does.
        delivery: asyncio.Future[object] = await self._producer.send(
            topic.name, value, key, partition, headers=headers
        )
        return delivery

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        if not self._transactional:
            yield
            return
        await self._producer.begin_transaction()
        try:
            yield
        except BaseException:
            with contextlib.suppress(Exception):  # the broker aborts it in the end
                await asyncio.wait_for(self._producer.abort_transaction(), 1)
            raise
        await self._producer.commit_transaction()

    @contextlib.asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(TRANSACTION_SECONDS):
                yield
        except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
            raise _TooLarge("topic", "raise the input topic's max.message.bytes") from None
        # Being fenced also shows as a failed assertion, or a transaction that has ended.
        except (errors.ProducerFenced, errors.IllegalOperation, AssertionError):
            raise Unavailable(
                "transactions",
                "another replay has taken over, or this one stalled. Nothing was sent twice; "
                "replay again to send whatever is left",
            ) from None
        except (errors.KafkaError, TimeoutError) as error:
            raise await explain(self._settings, error, "replay dead letters") from None

    async def _original(self, letter: Letter) -> Record | None:
        """The message that a letter without a value stands for, if its topic still has it."""
        topic = self._topics[letter.lane.topic]
        partition, offset = letter.number("partition"), letter.number("offset")
        if partition is None or offset is None or partition >= topic.partitions:
            return None
        topic.require("Read")
        async with self._in_time():
            await self._producer.partitions_for(topic.name)
            place = TopicPartition(topic.name, partition)
            record = await admin.record_at(self._producer.client, place, offset)
        return record if record and record.value is not None else None


class _TooLarge(Unavailable):
    pass


async def _delivered(deliveries: list[asyncio.Future[object]]) -> None:
    for outcome in await asyncio.gather(*deliveries, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
