"""Reads a fetched batch a part at a time. A topic's limit is on its packed size alone."""

import gzip
import struct
import sys
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any

import lz4.frame

from tagmill.kafka import internals
from tagmill.kafka.batches import CODEC_AT, RECORDS_AT, set_length
from tagmill.kafka.internals import Record
from tagmill.model.settings import MIB

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PART_BYTES = MIB  # the usual clients' batches are one part

_FORMAT_AT, _COUNT_AT = 16, 57
_CODEC_BITS = 0b111
_LONGEST_VARINT = 5  # and no record is shorter
_STREAMS: dict[int, Callable[[BytesIO], Any]] = {
    1: gzip.open,
    # Snappy cannot be streamed, but it packs to a twenty-second at best.
    2: lambda packed: BytesIO(internals.snappy_decode(packed.read())),
    3: lz4.frame.open,
    4: zstd.open,
}


def unpack(batch: bytes) -> Iterator[tuple[list[Record], int]]:
    """Runs of the batch's records, each with its unpacked size: about a part, or one record."""
    if batch[_FORMAT_AT] < 2 or not (codec := batch[CODEC_AT] & _CODEC_BITS):
        yield internals.read_records(batch), len(batch)
        return
    (left,) = struct.unpack_from(">i", batch, _COUNT_AT)
    plain = bytearray()
    with _STREAMS[codec](BytesIO(batch[RECORDS_AT:])) as stream:
        while len(part := stream.read(PART_BYTES)) == PART_BYTES:
            plain += part
            count, size = _whole_records(plain, left)
            if count:
                records = _read(batch, plain[:size], count)
                del plain[:size]
                left -= count
                yield records, size
    plain += part
    yield _read(batch, plain, left), len(plain)


def _whole_records(plain: bytearray, most: int) -> tuple[int, int]:
    """How many there are, and where they end. Each starts with its length."""
    count = end = 0
    while count < most and end + _LONGEST_VARINT <= len(plain):
        length, start = internals.decode_varint(plain, end)
        if not start <= start + length <= len(plain):
            break
        count, end = count + 1, start + length
    return count, end


def _read(batch: bytes, plain: bytearray, count: int) -> list[Record]:
    """Offsets and times count from the batch's header, so any run of its records can follow it."""
    header = bytearray(batch[:RECORDS_AT])
    header[CODEC_AT] &= ~_CODEC_BITS
    struct.pack_into(">i", header, _COUNT_AT, count)
    set_length(header, RECORDS_AT + len(plain))
    return internals.read_records(b"".join((header, plain)))
