"""The headers that say why a message failed, and how a replay is marked."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tagmill.events.message import Headers, Message

PREFIX = "tagmill."
ITEMS = "tagmill.items"
ITEM_COUNT = "tagmill.item_count"
TIME_MS = "tagmill.time_ms"
REPLAY_MARKS = (TIME_MS, ITEMS, ITEM_COUNT)
MESSAGE = "tagmill.message"
MESSAGE_CHARS = 1000
SHORT_MESSAGE_CHARS = 100

_is_number = re.compile(rb"-?[0-9]{1,18}").fullmatch
_are_numbers = re.compile(rb"[0-9]{1,18}(?:,[0-9]{1,18})*+").fullmatch


class Failure(Struct, gc=False):
    """A message's first failure."""

    position: int  # of the message in its batch
    stage: str
    code: str
    message: str
    pipeline: str = ""
    time_ms: int | None = None
    items: list[int] | None = None  # the failed events, where the message held several
    value: bytes | None = None  # the message's bytes, without any secrets that its format carries
    item_count: int | None = None  # how many events `items` were numbered among


def dead_letter_headers(
    failure: Failure, original: Headers, topic: str, partition: int, offset: int
) -> list[tuple[str, bytes | None]]:
    """The original headers, less those of an earlier failure, and then this failure's."""
    ours = {
        "stage": failure.stage,
        "code": failure.code,
        "message": failure.message[:MESSAGE_CHARS],
        "pipeline": failure.pipeline,
        "topic": topic,
        "partition": partition,
        "offset": offset,
        "time_ms": failure.time_ms,
    }
    if failure.items:
        ours["items"] = ",".join(map(str, failure.items))
        # A replay that failed as a whole passes its marks on.
        ours["item_count"] = failure.item_count or _number(dict(original), ITEM_COUNT)
    return [header for header in original if not header[0].startswith(PREFIX)] + [
        (PREFIX + name, str(value).encode(errors="replace"))
        for name, value in ours.items()
        if value is not None
    ]


def replay_marks(
    message: Message, item_count: int | None = None
) -> tuple[int | None, set[int] | None]:
    """The message's time, and which of its `item_count` events to repeat, or None for all.

    Only a replayed one has marks, and one that cannot be read does not count.
    """
    marks = dict(message.headers)
    time_ms, items = _number(marks, TIME_MS), marks.get(ITEMS)
    only = set(map(int, items.split(b","))) if items and _are_numbers(items) else None
    # A mended `events` block can turn one bad event into a rename's two, and shift the numbers.
    if only and item_count and _number(marks, ITEM_COUNT) not in (None, item_count):
        only = None
    return message.timestamp if time_ms is None else time_ms, only


def _number(marks: dict[str, bytes | None], name: str) -> int | None:
    text = marks.get(name)
    return int(text) if text and _is_number(text) else None


class DeadLetter(Struct, gc=False):
    """A null `value` means that the message is to be fetched from its offset."""

    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


def shorter_forms(letter: DeadLetter) -> Iterator[DeadLetter]:
    """What to publish when the letter does not fit its topic, from most to least complete."""
    yield DeadLetter(letter.key, None, letter.headers)
    ours = [
        (name, text.decode()[:SHORT_MESSAGE_CHARS].encode() if text and name == MESSAGE else text)
        for name, text in letter.headers
        if name.startswith(PREFIX)
    ]
    yield DeadLetter(None, None, ours)
    # A replay of this one repeats all of the message's events, which is better than none.
    yield DeadLetter(None, None, [header for header in ours if header[0] != ITEMS])
