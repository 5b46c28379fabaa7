"""The loop of `tagmill index`: poll, write, dead letters, and only then commit."""

import asyncio
import contextlib
import hashlib
import time

import structlog
from msgspec import Struct

from tagmill.events.dead_letter import Failure, dead_letter_headers
from tagmill.events.message import Headers
from tagmill.indexers.documents import Layout
from tagmill.indexers.index import BadRequest, Index, IndexGone
from tagmill.indexers.patience import Patience
from tagmill.indexers.writer import Writer
from tagmill.kafka.lease import LeasedSubscriber, LeaseLost
from tagmill.kafka.publisher import Publisher
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.subscriber import Record
from tagmill.model.errors import ConfigError, EventError, Unavailable
from tagmill.monitoring import metrics
from tagmill.monitoring.http import Health
from tagmill.monitoring.logs import Throttle

BATCH_EVENTS = 30_000  # the server idles between two batches
_STOP_SECONDS = 10  # for the batch in hand; requests that are under way are still waited for
_CHECK_SECONDS = 10  # between looks at whether the index is still the same one

log = structlog.get_logger()


class Job(Struct, kw_only=True):
    kafka: KafkaSettings
    name: str  # of the index
    dead_letters: str
    group: str | None = None
    drain: bool = False


class Indexer:
    def __init__(self, job: Job, index: Index, layout: Layout, health: Health) -> None:
        self._job, self._index, self._layout, self._health = job, index, layout, health
        self._patience = Patience(health)
        self._dead_letters = Publisher(job.kafka, job.dead_letters)
        self._throttle = Throttle()
        self._idle = asyncio.Event()
        self._stopping = False
        health.report(self, "starting")

    async def run(self, stop: asyncio.Event) -> None:
        """Return when stopped or drained. Outages are waited out, except at a drain's start."""
        self._idle.set()
        working = asyncio.create_task(self._work())
        stopper = asyncio.create_task(self._stop_when(stop, working))
        try:
            await asyncio.wait([working])
            if not working.cancelled():
                working.result()
        finally:
            working.cancel()
            stopper.cancel()
            await asyncio.gather(working, stopper, return_exceptions=True)
            await self._dead_letters.close()

    async def _stop_when(self, stop: asyncio.Event, working: asyncio.Task[None]) -> None:
        await stop.wait()
        self._stopping = True
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), _STOP_SECONDS)
        working.cancel()

    async def _work(self) -> None:
        first = self._prepare_first
        identity = await (first() if self._job.drain else self._patience.insist(first))
        while True:
            try:
                return await self._follow(identity)
            except IndexGone as gone:
                self._patience.note(self, Unavailable("index", f"the index is gone: {gone}"))
            await asyncio.sleep(1)
            before, identity = identity, await self._patience.insist(self._prepare_again)
            if identity != before and self._job.group:
                raise Unavailable("index", "the index is a new one. To fill it, use a new --group")

    async def _prepare_first(self) -> str:
        try:
            identity = await self._index.prepare(self._layout.fields)
        except (BadRequest, IndexGone) as error:
            raise ConfigError(
                f'Could not set up the index "{self._job.name}": {error}. '
                "The URL is the server's, and the index's name goes in --name."
            ) from None
        # Missing rights on this topic should show now, and not with the first refusal.
        await self._dead_letters.publish([])
        return identity

    async def _prepare_again(self) -> str:
        """The URL has worked, so a 404 is now a server or a proxy that is restarting."""
        try:
            return await self._index.prepare(self._layout.fields)
        except (BadRequest, IndexGone) as error:
            raise Unavailable("index", f"could not set up the index again: {error}") from None

    def _group_of(self, identity: str) -> str:
        """Offsets belong to one index. A new one starts at the start, and two never share."""
        digest = hashlib.sha256(identity.encode()).hexdigest()[:10]
        return f"{self._job.kafka.group}.index.{self._job.name}.{digest}"

    async def _follow(self, identity: str) -> None:
        kafka, group = self._job.kafka, self._job.group or self._group_of(identity)
        log.info("indexing", topic=kafka.output, group=group, index=self._job.name)
        subscriber = LeasedSubscriber(
            kafka, kafka.output, group=group, to_end=self._job.drain, max_records=BATCH_EVENTS
        )
        writer = Writer(self._index, self._layout, self._patience, subscriber.confirm)
        checked = time.monotonic()

        async def step() -> None:
            nonlocal checked
            # No request fails where the index is deleted and made again between two batches.
            if time.monotonic() - checked > _CHECK_SECONDS:
                if await self._prepare_again() != identity:
                    raise IndexGone("another has taken its place")
                checked = time.monotonic()
            records = await subscriber.poll()
            self._health.clear(self)
            self._idle.clear()
            try:
                metrics.INDEX_LAG.set(sum(subscriber.lag.values()) + len(records))
                await self._handle(writer, [record for record in records if record.value])
                await subscriber.commit()
                metrics.INDEX_LAG.set(sum(subscriber.lag.values()))
            except LeaseLost:
                log.warning("dropped a batch whose partitions may have moved; it is read again")
                await subscriber.close()
            finally:
                self._idle.set()

        try:
            if self._job.drain:
                await subscriber.connect()
            while not subscriber.finished and not self._stopping:
                await self._patience.insist(step)
        finally:
            await subscriber.close()

    async def _handle(self, writer: Writer, records: list[Record]) -> None:
        if not records:
            return
        with metrics.INDEX_BATCH_SECONDS.time():
            failures = await writer.apply([record.value or b"" for record in records])
        if failures:
            await self._patience.insist(lambda: self._bury(failures, records))
        for failure in failures:
            metrics.INDEX_EVENTS.labels(failure.code).inc()
            if times := self._throttle.admit(failure.code):
                log.warning("dead letter", code=failure.code, cause=failure.message, times=times)

    async def _bury(self, failures: list[Failure], records: list[Record]) -> None:
        letters = [_letter(failure, records[failure.position]) for failure in failures]
        try:
            await self._dead_letters.publish(letters)
        except EventError:
            for failure, letter in zip(failures, letters, strict=True):
                try:
                    await self._dead_letters.publish([letter])
                except EventError:  # too large, but its headers say where it can be read
                    bare = _letter(failure, records[failure.position], whole=False)
                    await self._dead_letters.publish([bare])


def _letter(failure: Failure, record: Record, whole: bool = True) -> tuple[bytes, bytes, Headers]:
    key, value, headers = (record.key, record.value, record.headers) if whole else (b"", b"", ())
    place = record.topic, record.partition, record.offset
    return key or b"", value or b"", dead_letter_headers(failure, headers, *place)
