"""Applies a batch of events to an index, and returns only when the index has acknowledged it.

Most files are one document all their life. That document is then also the file's record, and one
write changes both. A file gets a record of its own once it is split, removed or refused.
"""

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from msgspec import to_builtins

from tagmill.events.dead_letter import Failure
from tagmill.events.metadata import encode
from tagmill.indexers.documents import Layout
from tagmill.indexers.index import BadRequest, Index, Rejection, Store, Write
from tagmill.indexers.patience import Patience
from tagmill.indexers.pieces import Piece, cut
from tagmill.indexers.rules import UNKNOWN, FileChange, FileRecord, plan
from tagmill.model.errors import Unavailable
from tagmill.monitoring import metrics

REQUEST_WRITES = 2000
REQUEST_BYTES = 5 << 20
REFUSED = "refused"


class Writer:
    """`before_write` is awaited before each request that changes the index, and may raise."""

    def __init__(
        self,
        index: Index,
        layout: Layout,
        patience: Patience,
        before_write: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._index = index
        self._layout = layout
        self._patience = patience
        self._before_write = before_write

    async def apply(self, values: Sequence[bytes]) -> list[Failure]:
        """Return the values that are not events, and those whose document was refused."""
        failures: list[Failure] = []
        pieces = cut(values, self._index.requests_at_once, failures)

        async def work() -> None:
            for piece in pieces:
                failures.extend(await self._run(piece))

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(self._index.requests_at_once):
                    group.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return sorted(failures, key=lambda failure: failure.position)

    async def _run(self, piece: Piece) -> list[Failure]:
        file_ids = list({event.file.id: None for event in piece.events})
        records = await self._read("records", file_ids)
        held = records | await self._read("documents", [i for i in file_ids if i not in records])
        changes, ignored = plan(held, piece.events)

        # What was held must outlast a crash amid the documents, so it first moves out of them.
        moving = {
            change.file_id: held.get(change.file_id, UNKNOWN)
            for change in changes
            if change.file_id not in records and not _is_one_write(change, piece)
        }
        await self._write("records", itertools.starmap(_record, moving.items()))
        records |= moving

        refused = await self._write("documents", self._documents(changes, piece))
        outdated = {item.write.id: Write(item.write.id, item.write.time_ms) for item in refused}
        await self._write(
            "records",
            (
                _record(change.file_id, change.record)
                for change in changes
                if change.file_id in outdated
                or records.get(change.file_id, change.record) != change.record
            ),
        )
        # A refused document must not leave its older version to be found in its place.
        await self._write("documents", outdated.values())

        metrics.INDEX_EVENTS.labels("ignored").inc(ignored)
        metrics.INDEX_EVENTS.labels("applied").inc(len(piece.events) - ignored - len(refused))
        return _failures(refused, changes, piece) if refused else []

    async def _read(self, store: Store, file_ids: list[str]) -> dict[str, FileRecord]:
        async def attempt() -> dict[str, FileRecord]:
            try:
                return await self._index.read(store, file_ids)
            except BadRequest as error:
                raise Unavailable("index", f"the index cannot be read: {error}") from None

        return await self._patience.insist(attempt) if file_ids else {}

    def _documents(self, changes: list[FileChange], piece: Piece) -> Iterator[Write]:
        for change in changes:
            time_ms = change.record.time_ms
            for place in change.puts.values():
                event, original = piece.events[place], piece.values[place]
                yield Write(event.id, time_ms, self._layout.document(event, original))
            if change.reach > change.record.count:
                yield from (Write(stale, time_ms) for stale in change.stale_ids())

    async def _write(self, store: Store, writes: Iterable[Write]) -> list[Rejection]:
        refused = []
        for request in _requests(writes):
            refused += await self._deliver(store, request)
        return refused

    async def _deliver(self, store: Store, pending: list[Write]) -> list[Rejection]:
        """Send until each write is made or refused. Only a document can be refused."""
        refused: list[Rejection] = []

        async def attempt() -> None:
            rejections = await self._send(store, pending)
            pending.clear()
            for item in rejections:
                if item.final and item.write.body and store == "documents":
                    refused.append(item)
                else:
                    pending.append(item.write)
                    reason = item.reason
            if pending:
                raise Unavailable("index", f"the index put off {len(pending)} writes: {reason}")

        await self._patience.insist(attempt)
        return refused

    async def _send(self, store: Store, writes: list[Write]) -> list[Rejection]:
        """Halve a request that is turned down as a whole, until the writes to blame are alone."""
        if self._before_write:
            await self._before_write()
        try:
            return await _to_its_end(self._index.write(store, writes))
        except BadRequest as error:
            if len(writes) == 1:
                return [Rejection(writes[0], str(error), final=True)]
        half = len(writes) // 2
        return await self._send(store, writes[:half]) + await self._send(store, writes[half:])


async def _to_its_end(request: Awaitable[list[Rejection]]) -> list[Rejection]:
    """The server goes on with a request that is given up, and a later batch could overtake it."""
    answer = asyncio.ensure_future(request)
    try:
        return await asyncio.shield(answer)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await answer
        raise


def _is_one_write(change: FileChange, piece: Piece) -> bool:
    """Whether one document is all that changes, and says all that the new record does."""
    record = change.record
    return record.count == change.reach == 1 and (
        piece.events[change.puts[0]].time_ms == record.time_ms
    )


def _record(file_id: str, record: FileRecord) -> Write:
    return Write(file_id, record.time_ms, encode({"id": file_id, **to_builtins(record)}))


def _requests(writes: Iterable[Write]) -> Iterator[list[Write]]:
    remaining = iter(writes)
    while True:
        request, size = [], 0
        for write in itertools.islice(remaining, REQUEST_WRITES):
            request.append(write)
            size += len(write.body or b"")
            if size >= REQUEST_BYTES:
                break
        if not request:
            return
        yield request


def _failures(refused: list[Rejection], changes: list[FileChange], piece: Piece) -> list[Failure]:
    places = {piece.events[place].id: place for change in changes for place in change.puts.values()}
    failures = []
    for item in refused:
        place = places[item.write.id]
        event = piece.events[place]
        position = piece.positions[place]
        failures.append(
            Failure(position, "index", REFUSED, item.reason, event.pipeline[:200], event.time_ms)
        )
    return failures
