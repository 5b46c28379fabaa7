"""From a message's bytes to the arrivals in it.

There are two quick ways, each one typed decode: a native arrival in its normal form, and a plain
notification from S3 or MinIO. Whatever they do not take is parsed, unwrapped and offered to each
format. A quick way only ever gives what that general way would.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from decimal import Decimal
from itertools import islice

import msgspec

from tagmill.events.arrival import Arrival, Item, Skip
from tagmill.events.fields import bad_event, instant, show, too_large, wrong
from tagmill.events.formats import FORMATS, s3
from tagmill.events.formats.base import Envelope, Event, Notification, attributes_of
from tagmill.events.mapping import add_tags, is_mapped, read_mapped
from tagmill.events.message import Headers
from tagmill.events.parsing import as_text, drop_secrets, parse
from tagmill.events.settings import EventSettings
from tagmill.events.wire import read_native
from tagmill.model.errors import EventError, quote
from tagmill.model.settings import Limits

__all__ = ["Decoder", "Item"]

MOST_EVENTS = 100_000  # in one message; each costs memory, however few its bytes
MOST_ENVELOPES = 8

_Found = tuple[Notification | None, Event] | EventError
_NOT_QUICK = (ValueError, ArithmeticError, RecursionError, msgspec.MsgspecError, EventError)
_TOMBSTONE = (Skip("tombstone"),)
_decode_native = msgspec.json.Decoder(Arrival, float_hook=Decimal).decode
_looks_like_json = re.compile(r'\s*(\[\s*)?\{\s*"').match


class Decoder:
    def __init__(self, settings: EventSettings, limits: Limits) -> None:
        self._settings = settings
        self._message_bytes = limits.message_bytes
        self._path_chars = limits.path_chars
        # Dotted paths need the parsed message.
        self._quick_bytes = -1 if settings.map or settings.tags else limits.message_bytes

    def decode(self, value: bytes | None, headers: Headers) -> Sequence[Item]:
        """Return one item for each event, always in the same order. Never raises.

        Times are in UTC, and a rename comes as its two halves.
        """
        if value is None:
            return _TOMBSTONE
        if 2 < len(value) <= self._quick_bytes:
            try:
                if value[2] in s3.INITIALS:
                    return [self._checked(item) for item in s3.read_quickly(value)]
                if (
                    ((it := _decode_native(value)).kind == "created" or it.kind == "removed")
                    and len(it.path) <= self._path_chars
                    and (it.modified is None or it.modified.tzinfo is UTC)
                    and (it.time is None or it.time.tzinfo is UTC)
                    and not (it.documents and it.datapages)
                    and not (it.groups and (it.documents or it.datapages))
                    and it.old_path is None
                    # SFTPGo's notifications have a `path` too, but no `source`.
                    and (it.source or value.find(b'"virtual_path"') < 0)
                    and (not headers or it.time or "time" not in attributes_of(headers))
                ):
                    return (it,)
            except _NOT_QUICK:
                pass
        try:
            return self._decode_any(value, headers)
        except EventError as error:
            return (error.with_traceback(None),)
        except RecursionError:
            return (too_large("The message is nested far deeper than limits.nesting."),)

    def _decode_any(self, value: bytes, headers: Headers) -> list[Item]:
        if len(value) > self._message_bytes:
            raise too_large(
                f"The message has {len(value):,} bytes, and limits.message_bytes is "
                f"{self._message_bytes:,}. Split it, or raise the limit."
            )
        text = as_text(value)
        if self._settings.format == "path" and not _looks_like_json(text):
            return [self._checked(_plain_path(text))]
        whole = Event(parse(text), attributes_of(headers), self._settings)
        found = list(islice(self._unwrap(whole, 0), MOST_EVENTS + 1))
        if len(found) > MOST_EVENTS:
            raise too_large(f"The message has over {MOST_EVENTS:,} events. Split it.")
        items = [self._checked(item) for event in found for item in self._read(event)]
        return items or [Skip("empty")]

    def _unwrap(self, event: Event, depth: int) -> Iterator[_Found]:
        """Each single event inside, with the format that knows it, if any."""
        if depth > MOST_ENVELOPES:
            yield too_large(f"The event is inside over {MOST_ENVELOPES} lists and envelopes.")
        elif isinstance(event.body, list):
            for body in event.body:
                yield from self._unwrap(event.enclosed(body), depth + 1)
        elif not isinstance(event.body, dict):
            yield bad_event(
                f'The event is {show(event.body)}. Send a JSON object with a "path".'
                if not isinstance(event.body, str)
                else 'The event is a JSON text. Send a JSON object with a "path", encoded once.'
            )
        elif isinstance(known := _format_of(event), Envelope):
            inside = self._open(known, event, depth)
            if is_mapped(event.body, self._settings):
                inside = list(islice(inside, MOST_EVENTS + 1))
                if not any(isinstance(found, tuple) and found[0] for found in inside):
                    inside = [(None, event)]
            yield from inside
        else:
            yield known, event

    def _open(self, envelope: Envelope, event: Event, depth: int) -> Iterable[_Found]:
        try:
            return self._unwrap(envelope.open(event), depth + 1)
        except EventError as error:
            return [error.prefix(envelope.name)]

    def _read(self, found: _Found) -> Sequence[Item]:
        if isinstance(found, EventError):
            return [found]
        known, event = found
        if self._settings.map or self._settings.tags:
            drop_secrets(event.body)
        try:
            items = known.read(event) if known else self._read_own(event)
        except EventError as error:
            # A new one, since a raised error keeps its frames alive.
            return [error.prefix(known.name) if known else EventError(*error.args)]
        for item in items:
            if isinstance(item, Arrival) and item.kind == "created":
                add_tags(item, event.body, self._settings)
        return items

    def _read_own(self, event: Event) -> Sequence[Arrival | Skip]:
        items: Sequence[Arrival | Skip]
        if is_mapped(event.body, self._settings):
            items = read_mapped(event.body, self._settings)
        elif "path" in event.body:
            items = read_native(event.body)
        else:
            keys = ", ".join(quote(key, 30) for key in list(event.body)[:8]) or "none"
            raise bad_event(
                f"The event has no {quote(self._settings.map.get('path', 'path'))} and is no known "
                f"notification; its keys: {keys}. Send a path, or say where it is in events.map."
            )
        for item in items:
            if isinstance(item, Arrival) and item.time is None:
                item.time = instant("The envelope's time", event.attributes.get("time"))
        return items

    def _checked(self, item: Item) -> Item:
        if isinstance(item, Arrival) and len(item.path) > self._path_chars:
            return too_large(
                f"path {quote(item.path, 60)} has {len(item.path):,} characters, and "
                f"limits.path_chars is {self._path_chars:,}. Shorten it, or raise the limit."
            )
        return item


def _format_of(event: Event) -> Notification | Envelope | None:
    if "path" in event.body and ("virtual_path" not in event.body or event.body.get("source")):
        return None
    return next((known for known in FORMATS if known.recognises(event)), None)


def _plain_path(text: str) -> Arrival:
    path = text.rstrip("\r\n")
    if not path.strip() or "\n" in path or path[0] == path[-1] == '"':
        raise wrong("The message", path[:60], "one path, without quotes")
    return Arrival(path)
