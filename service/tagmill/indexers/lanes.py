"""Parses a batch, and deals its events to lanes by file.

Files do not depend on each other, so lanes are written side by side, each a piece at a time.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from tagmill.events.dead_letter import Failure
from tagmill.events.metadata import FILE_ID_LENGTH, Metadata
from tagmill.indexers.rules import document_id
from tagmill.indexers.subscription import parse_event
from tagmill.model.errors import Code

LANES = 4
PIECE_EVENTS = 1000
_LANE_EVENTS = 500  # a smaller batch gains nothing from being cut
# Bounds the deletes that one forged event can cause.
MOST_SEQUENCES = 10_000_000

_is_file_id = re.compile(f"[0-9a-f]{{{FILE_ID_LENGTH}}}").fullmatch


class Piece(Struct):
    """The next events of one lane."""

    lane: int
    events: list[Metadata] = []
    values: list[bytes] = []  # as they were published
    positions: list[int] = []  # in the batch


def deal(values: Sequence[bytes], failures: list[Failure]) -> Iterator[Piece]:
    """Values that are not events are added to the failures."""
    lanes = min(LANES, len(values) // _LANE_EVENTS + 1)
    filling = list(map(Piece, range(lanes)))
    for position, value in enumerate(values):
        try:
            event = _checked(parse_event(value))
        except ValueError as error:
            failures.append(Failure(position, "decode", Code.BAD_EVENT, str(error)))
            continue
        piece = filling[hash(event.file.id) % lanes]
        piece.events.append(event)
        piece.values.append(value)
        piece.positions.append(position)
        if len(piece.events) == PIECE_EVENTS:
            filling[piece.lane] = Piece(piece.lane)
            yield piece
    for piece in filling:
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
