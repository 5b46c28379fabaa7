"""Reads a stream as it comes, in bounded memory, whatever its byte-order mark and line ends."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple

import webencodings

from tagmill.model.errors import ConfigError

_CHUNK_BYTES = 1 << 17
_SHOWN_BYTES = 200


class TooLong(NamedTuple):
    """Stands for a line that was not kept."""

    start: bytes


def chunks_of(name: str) -> Iterator[bytes]:
    """A file, or standard input for `-`. Each chunk is what has come so far."""
    stream: Any
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as stream:
            while chunk := stream.read1(_CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise ConfigError(f"{name}: cannot be read: {error.strerror}") from None


def as_utf8(chunks: Iterable[bytes], name: str = "-") -> Iterator[bytes]:
    """Bytes that are not UTF-8 pass through, so that only their own line is refused."""
    try:
        texts, _ = webencodings.iter_decode(chunks, "utf-8", errors="surrogateescape")
        yield from (text.encode(errors="surrogateescape") for text in texts)
    except UnicodeError:
        what = "standard input" if name == "-" else name
        raise ConfigError(f"{what}: is damaged UTF-16. Save it as UTF-8") from None


def line_batches(
    chunks: Iterable[bytes], longest: int, end: bytes = b"\n"
) -> Iterator[list[bytes] | TooLong]:
    """The lines that are not blank. A batch is what has come so far, so nothing waits for more."""
    begun = bytearray()
    passing_over = False
    for chunk in chain(chunks, [end]):
        *lines, unfinished = (chunk.replace(b"\r", end) if end == b"\n" else chunk).split(end)
        if lines:
            lines[0] = b"" if passing_over else bytes(begun) + lines[0]
            begun, passing_over = bytearray(), False
            if filled := [line for line in lines if line and not line.isspace()]:
                yield filled
        if not passing_over:
            begun += unfinished
        if len(begun) > longest:
            yield TooLong(bytes(begun[:_SHOWN_BYTES]))
            begun, passing_over = bytearray(), True


def whole(chunks: Iterable[bytes], longest: int) -> Iterator[list[bytes] | TooLong]:
    """All of the stream as one line."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        if len(held) > longest:
            yield TooLong(bytes(held[:_SHOWN_BYTES]))
            return
    yield [bytes(held)]
