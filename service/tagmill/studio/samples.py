"""The files that Studio tries a configuration on."""

import os
import re
from collections.abc import Iterable, Iterator

from tagmill.authoring.cases import message_of
from tagmill.config.load import Config
from tagmill.events.arrival import Arrival
from tagmill.events.decoding import Decoder
from tagmill.events.message import PlainMessage
from tagmill.events.metadata import encode
from tagmill.events.settings import EventSettings
from tagmill.model.errors import EventError, quote
from tagmill.model.paths import file_id, nfc, split_address, tidy
from tagmill.model.settings import Limits
from tagmill.studio.refusal import Refusal

MOST_FILES = 100_000

_EVENT = re.compile(r'\[?\s*\{\s*"')


class Samples:
    """In the order in which they came, each file once. `version` changes with the list."""

    def __init__(self, scanned: str | None = None) -> None:
        self.version = 0
        self.clear()
        self.scanned = scanned and os.path.abspath(scanned)

    def clear(self) -> None:
        self.scanned = None
        self.arrivals: list[Arrival] = []
        self.messages: list[PlainMessage] = []
        self.places: dict[str, int] = {}  # by the file's id
        self.version += 1

    def add(self, arrivals: Iterable[Arrival]) -> list[int]:
        """Returns their places. A file that is there already is replaced."""
        by_id = {file_id(arrival.source, arrival.path): arrival for arrival in arrivals}
        if len(by_id.keys() | self.places.keys()) > MOST_FILES:
            raise Refusal(f"Studio takes at most {MOST_FILES:,} files. Give it some of them.")
        for key, arrival in by_id.items():
            place = self.places.setdefault(key, len(self.places))
            self.arrivals[place : place + 1] = [arrival]
            self.messages[place : place + 1] = [PlainMessage(encode(arrival))]
        self.version += 1
        return [self.places[key] for key in by_id]

    def at(self, place: int | None) -> Arrival | None:
        return self.arrivals[place] if place is not None and place < len(self.arrivals) else None


def names_of(arrival: Arrival) -> list[str]:
    """Its folders, and last its name, as the engine sees them."""
    return list(map(nfc, tidy(arrival.source, arrival.path).names)) or [""]


def pasted(text: str, source: str) -> Iterator[Arrival]:
    """A path, a URL or an arrival event on each line."""
    decoder = Decoder(EventSettings(), Limits())
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        line = line.strip()
        if _EVENT.match(line):
            for item in decoder.decode(line.encode(), ()):
                if isinstance(item, EventError):
                    raise Refusal(f"Line {number} is not an arrival event: {item.message}")
                if isinstance(item, Arrival) and item.kind == "created":
                    yield item
            continue
        # Explorer's "Copy as path", spreadsheets and shells put quotes around a path.
        if len(line) > 1 and line[0] == line[-1] and line[0] in "\"'":
            line = line[1:-1]
        if len(line) > Limits().path_chars:
            raise Refusal(f"Line {number}, {quote(line, 40)}, is too long for a path.")
        if address := split_address(line):
            if not line.endswith("/"):  # a bucket's listing has its folders too
                yield Arrival(address[1], source=address[0])
        elif tidy(source, line).names:
            yield Arrival(line, source=source)


def in_tests(config: Config) -> Iterator[Arrival]:
    """The files that the configuration's own tests name."""
    decoder = Decoder(config.settings.events, config.settings.limits)
    for case in config.settings.tests:
        for item in decoder.decode(message_of(config, case).value, ()):
            if isinstance(item, Arrival) and item.kind == "created":
                yield item
