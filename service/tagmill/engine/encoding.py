"""Encodes a finished job as metadata events, within the size limits."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, json
from msgspec.structs import replace

from tagmill.engine.scope import Step
from tagmill.events.metadata import Datapage, Document, Event, Group, Metadata, encode
from tagmill.model.errors import Code, EventError
from tagmill.model.settings import Limits
from tagmill.model.tree import WHOLE, File, Job, Node, Sequence

_LEAST_DATAPAGE = len(encode(Datapage(0, 1)))
_NO_SEQUENCE = Sequence(0, 0)
_NO_TAGS: dict[str, Any] = {}
_CHILDREN: dict[type, str] = {Metadata: "groups", Group: "documents", Document: "datapages"}


class Encoder:
    """For one pipeline. With `may_cut`, a tree that is too large becomes several events."""

    def __init__(self, pipeline: str, limits: Limits, may_cut: bool) -> None:
        self._pipeline = pipeline
        self._event_bytes = limits.event_bytes
        self._output_bytes = limits.output_bytes
        self._may_cut = may_cut

    def created(self, job: Job, time_ms: int | None) -> list[Event]:
        file, pipeline = job.file, self._pipeline
        event = Metadata(file.id, "created", pipeline, file, WHOLE, job.tags, time_ms, job.errors)
        if job.attributes:
            event.attributes = job.attributes
        if job.sequence:
            _number(event, job.sequence)
        if job.children:
            event.groups = list(map(_group, job.children))
            if self._may_cut and _least_size(event) > self._event_bytes:
                return self._cut(event)
        value = encode(event)
        if len(value) <= self._event_bytes:
            return [(event.id.encode(), value, pipeline)]
        if not (self._may_cut and event.groups):
            raise self._too_large(f"sequence {job.sequence.index}" if job.sequence else "the event")
        return self._cut(event)

    def sequences(self, job: Job, finish: Step, time_ms: int | None) -> list[Event]:
        """Finish and encode each of the job's sequences in turn."""
        values, size = [], 0
        for sequence in job.sequences or ():
            finish(sequence)
            [(_, value, _)] = self.created(sequence, time_ms)
            values.append(value)
            size += len(value)
            check_output_size(size, self._output_bytes)
        # Keys come last: small objects among the nodes' remains would keep their memory in use.
        return [
            (_event_id(job.file, index).encode(), value, self._pipeline)
            for index, value in enumerate(values)
        ]

    def removed(self, file: File, time_ms: int | None, one_version: bool = False) -> list[Event]:
        event = Metadata(file.id, "removed", self._pipeline, file, _NO_SEQUENCE, _NO_TAGS, time_ms)
        if one_version:
            event.id, event.kind = f"{file.id}-v", "version_removed"
        value = encode(event)
        if len(value) > self._event_bytes:
            raise self._too_large("the event")
        return [(event.id.encode(), value, self._pipeline)]

    def _cut(self, event: Metadata) -> list[Event]:
        # Leaves room for any index and count that the pieces may get.
        _number(event, Sequence(10**9, 10**9))
        runs: deque[bytes] = deque()
        shell, size = len(_holding(event, b"")), 0
        for run in self._runs(event, self._event_bytes):
            runs.append(run)
            size += shell + len(run)
            check_output_size(size, self._output_bytes)
        events, count = [], len(runs)
        for index in range(count):
            _number(event, Sequence(index, count))
            events.append((event.id.encode(), _holding(event, runs.popleft()), self._pipeline))
        return events

    def _runs(self, parent: Any, room: int) -> Iterator[bytes]:
        """The children as runs of JSON, each of which fits the room in a copy of the parent."""
        room -= len(_holding(parent, b""))
        children = getattr(parent, _CHILDREN[type(parent)])
        pieces: Iterator[bytes] = map(encode, children)
        if not isinstance(parent, Document):
            pieces = (piece for child in children for piece in self._pieces(child, room))
        run: list[bytes] = []
        size = -1  # each piece but the first has a comma before it
        for piece in pieces:
            size += len(piece) + 1
            if size > room:
                if (size := len(piece)) > room:
                    number = json.decode(piece).get("number")
                    what = f"datapage {number}" if number else "a document or group"
                    raise self._too_large(f"{what}, with what is above it,")
                yield b",".join(run)
                run.clear()
            run.append(piece)
        yield b",".join(run)

    def _pieces(self, node: Group | Document, room: int) -> Iterator[bytes]:
        """The node as JSON, in several copies only if it cannot fit whole."""
        if getattr(node, _CHILDREN[type(node)]):
            return (_holding(node, run) for run in self._runs(node, room))
        return iter([encode(node)])

    def _too_large(self, what: str) -> EventError:
        return EventError(
            Code.TOO_LARGE,
            f"{what} is larger than {self._event_bytes:,} bytes (limits.event_bytes). Make smaller "
            "sequences, cut long texts with clean.max_bytes, or raise that limit and the topic's",
            "publish",
        )


def check_output_size(size: int, most: int) -> None:
    if size > most:
        message = f"the message's events are larger than {most:,} bytes (limits.output_bytes)"
        raise EventError(Code.TOO_LARGE, f"{message}. Send less, or raise the limit", "publish")


def _holding(parent: Any, children: bytes) -> bytes:
    """The parent as JSON, with these children, which are JSON already."""
    return encode(replace(parent, **{_CHILDREN[type(parent)]: [Raw(children)]}))


def _least_size(event: Metadata) -> int:
    return _LEAST_DATAPAGE * sum(
        len(d.datapages) for group in event.groups for d in group.documents
    )


def _number(event: Metadata, sequence: Sequence) -> None:
    event.sequence = sequence
    event.id = _event_id(event.file, sequence.index)


def _event_id(file: File, index: int) -> str:
    return f"{file.id}-{index}" if index else file.id


def _group(node: Node) -> Group:
    documents = list(map(_document, node.children))
    return Group(node.index, node.tags, node.attributes or _NO_TAGS, node.selected, documents)


def _document(node: Node) -> Document:
    datapages = [
        Datapage(
            page.index, page.number or 0, page.tags, page.attributes or _NO_TAGS, page.selected
        )
        for page in node.children
    ]
    return Document(node.index, node.tags, node.attributes or _NO_TAGS, node.selected, datapages)
