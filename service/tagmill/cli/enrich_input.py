"""What `enrich` is given, as batches of messages: JSON lines, a list of paths, or a folder."""

import os
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

from msgspec import json

from tagmill.cli.lines import TooLong, as_utf8, chunks_of, line_batches, whole
from tagmill.cli.typed_paths import TypedPaths
from tagmill.config.load import Config
from tagmill.events.arrival import Arrival
from tagmill.events.parsing import without_secrets
from tagmill.model.errors import Code, ConfigError, EventError

SCAN_BATCH = 500


class Batch(NamedTuple):
    """`paths` has the path of each message, if it was given as one."""

    values: list[bytes]
    paths: list[str] | None = None


class Refused(NamedTuple):
    """Input that could not be made into a message."""

    given: str
    error: EventError


class Input:
    """`done` of `total` bytes have been read. A pipe or a folder has no total."""

    def __init__(self, config: Config, files: list[str]) -> None:
        self._config = config
        self._files = files
        self.done = 0
        for name in files:
            if os.path.isdir(name):
                raise ConfigError(f"{name}: is a folder. For the files in it, use --scan")
            if name != "-" and not os.path.exists(name):
                raise ConfigError(f"{name}: no such file. To try one path, use `tagmill explain`")
        sized = files and all(map(os.path.isfile, files))
        self.total = sum(map(os.path.getsize, files)) if sized else None

    def messages(self, *, whole_files: bool = False) -> Iterator[Batch | Refused]:
        """One from each line, but one from all of a .json file."""
        for lines in self._lines(lambda name: whole_files or name.lower().endswith(".json")):
            yield lines if isinstance(lines, Refused) else Batch(lines)

    def paths(self, source: str, tags: dict[str, Any]) -> Iterator[Batch | Refused]:
        typed = TypedPaths(self._config, source)
        for lines in self._lines(lambda name: False):
            if isinstance(lines, Refused):
                yield lines
                continue
            for readable, run in groupby(lines, _is_utf8):
                if readable:
                    paths = list(map(bytes.decode, run))
                    arrivals = [typed.arrival(path, tags or None) for path in paths]
                    yield Batch(list(map(json.encode, arrivals)), paths)
                else:
                    message = "the path is not UTF-8. Save the list as UTF-8"
                    error = EventError(Code.BAD_EVENT, message, "decode")
                    yield from (Refused(as_shown(line), error) for line in run)

    def _lines(self, is_whole: Callable[[str], bool]) -> Iterator[list[bytes] | Refused]:
        longest = self._config.settings.limits.message_bytes
        message = (
            f"the message has more than {longest:,} bytes (limits.message_bytes). "
            "Give one on each line, or raise the limit"
        )
        too_large = EventError(Code.TOO_LARGE, message, "decode")
        for name in self._files:
            split = whole if is_whole(name) else line_batches
            for lines in split(as_utf8(self._chunks(name), name), longest):
                if isinstance(lines, TooLong):
                    yield Refused(as_shown(without_secrets(lines.start)), too_large)
                else:
                    yield lines

    def _chunks(self, name: str) -> Iterator[bytes]:
        for chunk in chunks_of(name):
            self.done += len(chunk)
            yield chunk


def scanned(folder: str, source: str | None, tags: dict[str, Any]) -> Iterator[Batch | Refused]:
    from tagmill.emitters.files import PathProblem, scan

    found = scan(folder, source=source, tags=tags)
    while items := list(islice(found, SCAN_BATCH)):
        arrivals = [item for item in items if isinstance(item, Arrival)]
        yield Batch(list(map(json.encode, arrivals)), [arrival.path for arrival in arrivals])
        for item in items:
            if isinstance(item, PathProblem):
                code = Code.BAD_EVENT if item.reason == "bad_name" else Code.UNREADABLE_FILE
                yield Refused(as_shown(os.fsencode(item.path)), EventError(code, str(item), "read"))


def as_shown(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _is_utf8(line: bytes) -> bool:
    return line.isascii() or line.decode(errors="ignore").encode() == line
