"""Cuts a batch into pieces that share no file, and so can be written side by side."""

import re
from collections.abc import Iterator, Sequence

from msgspec import DecodeError, Struct, json

from tagmill.events.dead_letter import Failure
from tagmill.events.metadata import FILE_ID_LENGTH, Metadata
from tagmill.indexers.rules import document_id
from tagmill.indexers.subscription import parse_event
from tagmill.model.errors import Code

_USUAL_EVENTS = 1500
_LEAST_EVENTS = 500  # a smaller piece saves less than its requests cost
# Bounds the deletes that one forged event can cause.
MOST_SEQUENCES = 10_000_000

_is_file_id = re.compile(f"[0-9a-f]{{{FILE_ID_LENGTH}}}").fullmatch


class Piece(Struct):
    """All of a batch's events for some files, in their order."""

    events: list[Metadata] = []
    values: list[bytes] = []  # as they were published
    positions: list[int] = []  # in the batch


class _File(Struct, gc=False):
    id: str


class _Glance(Struct, gc=False):
    file: _File


_glance = json.Decoder(_Glance).decode


def cut(values: Sequence[bytes], at_once: int, failures: list[Failure]) -> Iterator[Piece]:
    """Values that are not events are added to the failures.

    A piece is parsed only when it is asked for, so that the server is at work meanwhile.
    """
    count = max(len(values) // _USUAL_EVENTS, min(len(values) // _LEAST_EVENTS, at_once), 1)
    shares: list[list[int]] = [[] for _ in range(count)]
    for position, value in enumerate(values):
        try:
            shares[hash(_glance(value).file.id) % count].append(position)
        except (DecodeError, ValueError, RecursionError):
            shares[0].append(position)  # parsing it will say what is wrong
    for share in shares:
        piece = Piece()
        for position in share:
            try:
                piece.events.append(_checked(parse_event(value := values[position])))
            except ValueError as error:
                failures.append(Failure(position, "decode", Code.BAD_EVENT, str(error)))
            else:
                piece.values.append(value)
                piece.positions.append(position)
        if piece.events:
            yield piece


def _checked(event: Metadata) -> Metadata:
    """Anyone who may write to the topic chooses these, and requests are built from them."""
    if not _is_file_id(event.file.id):
        raise ValueError(f"file.id is not {FILE_ID_LENGTH} hex digits")
    if (event.time_ms or 0) >= 1 << 62:
        raise ValueError("time_ms is out of range")
    if event.kind == "created":
        if not 0 <= event.sequence.index < event.sequence.count <= MOST_SEQUENCES:
            raise ValueError(f"sequence needs 0 <= index < count <= {MOST_SEQUENCES}")
        if event.id != document_id(event.file.id, event.sequence.index):
            raise ValueError("id does not follow from file.id and sequence.index")
    return event
