"""Record batches: splitting a fetch into them, and packing records into them."""

import struct
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice, repeat
from typing import Any, NamedTuple

import cramjam

from tagmill.kafka import internals
from tagmill.kafka.faults import Error, Fault

Header = tuple[str, bytes | None]

_FRAME = struct.Struct(">qi")  # the first offset, and the length of what follows
_LENGTH_AT, _CRC_AT, _ATTRIBUTES_AT, CODEC_AT, RECORDS_AT = 8, 17, 21, 22, 61
_SHORTEST_LENGTH = 14
# Below this, setting up a compressor costs more than the bytes that it saves.
_WORTH_COMPRESSING = 4096


def _lz4(data: memoryview) -> Any:
    # Brokers cannot read linked blocks.
    compressor = cramjam.lz4.Compressor(level=1, content_checksum=False, block_linked=False)
    compressor.compress(bytes(data))
    return compressor.finish()


_CODECS: dict[str, tuple[int, Callable[[memoryview], Any]]] = {
    "gzip": (1, lambda data: cramjam.gzip.compress(data, level=3)),
    "snappy": (2, cramjam.snappy.compress_raw),
    "lz4": (3, _lz4),
    "zstd": (4, lambda data: cramjam.zstd.compress(data, level=1)),
}


def split(data: bytes, aborted: Sequence[tuple[int, int]]) -> Iterator[tuple[bytes, int]]:
    """Each whole batch in a fetch, and the offset after it.

    Markers and aborted batches come as empty bytes. `aborted` has the producer and first offset of
    each aborted transaction in the fetch.
    """
    upcoming = sorted(aborted, key=lambda transaction: transaction[1], reverse=True)
    aborting: set[int] = set()
    start = 0
    while start + _FRAME.size <= len(data):
        offset, length = _FRAME.unpack_from(data, start)
        end = start + _FRAME.size + length
        if end > len(data):
            return  # brokers cut a fetch off at its size limit
        raw, start = data[start:end], end
        batch = internals.MemoryRecords(raw).next_batch() if length >= _SHORTEST_LENGTH else None
        if batch is None or not batch.validate_crc():
            raise Fault(f"the batch at offset {offset} is damaged", Error.CORRUPT_MESSAGE)
        while upcoming and upcoming[-1][1] < batch.next_offset:
            aborting.add(upcoming.pop()[0])
        if batch.is_control_batch:
            if internals.is_abort_marker(batch):
                aborting.discard(batch.producer_id)
            raw = b""
        elif batch.is_transactional and batch.producer_id in aborting:
            raw = b""
        yield raw, batch.next_offset


class Rows(NamedTuple):
    """Records for one partition, as columns. `headers` is empty where none has any."""

    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[list[Header]]


class Batch(NamedTuple):
    data: bytes
    records: int
    plain_bytes: int


def batch_size(key: bytes | None, value: bytes | None, headers: list[Header]) -> int:
    """The most that this record takes in a batch of its own."""
    size: int = internals.DefaultRecordBatchBuilder.estimate_size_in_bytes(key, value, headers)
    return size


def pack(
    rows: Rows, start: int, most_bytes: int, compression: str, stamp: tuple[int, int, int] | None
) -> Batch:
    """One batch of the rows from `start` on: as many as fit, and at least one.

    `stamp` is a transaction's producer id, epoch and first sequence number.
    """
    builder = internals.DefaultRecordBatchBuilder(
        2, 0, stamp is not None, *(stamp or (-1, -1, -1)), most_bytes
    )
    keys, values, headers = (islice(column, start, None) for column in rows)
    now = repeat(int(time.time() * 1000))
    offsets = count()
    # The loop runs in C, and stops at the first record that the builder has no room for.
    all(map(builder.append, offsets, now, keys, values, headers if rows.headers else repeat([])))
    plain = builder.build()
    return Batch(_compress(plain, compression), next(offsets) - 1, len(plain))


def set_length(header: bytearray, batch_bytes: int) -> None:
    struct.pack_into(">i", header, _LENGTH_AT, batch_bytes - _FRAME.size)


def _compress(plain: bytearray, compression: str) -> bytes:
    """The builder could do this, but only at levels that cost several times as much."""
    if compression == "none" or len(plain) < _WORTH_COMPRESSING:
        return bytes(plain)
    codec, compress = _CODECS[compression]
    batch = plain[:RECORDS_AT]
    batch += compress(memoryview(plain)[RECORDS_AT:])
    if len(batch) >= len(plain):
        return bytes(plain)
    batch[CODEC_AT] |= codec
    set_length(batch, len(batch))
    struct.pack_into(">I", batch, _CRC_AT, internals.calc_crc32c(batch[_ATTRIBUTES_AT:]))
    return bytes(batch)
