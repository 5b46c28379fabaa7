"""All that we use of aiokafka's private API: its connection, wire formats and record codecs.

The worker is built on these, and not on aiokafka's consumer and producer, because those cannot tie
a transaction to a generation of the group (KIP-447), and spend more on a record than a whole
pipeline does. The two request versions that KIP-447 needs are added here.
"""

import asyncio
import contextlib
from typing import Any, Protocol

from aiokafka.client import AIOKafkaClient, CoordinationType
from aiokafka.codec import snappy_decode
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn, get_ip_port_afi
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.coordinator.protocol import ConsumerProtocol
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetCommitRequest, OffsetFetchRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import (
    HeartbeatRequest,
    JoinGroupRequest,
    LeaveGroupRequest,
    SyncGroupRequest,
)
from aiokafka.protocol.metadata import MetadataRequest, MetadataRequest_v4
from aiokafka.protocol.offset import OffsetRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import (
    AddOffsetsToTxnRequest,
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
)
from aiokafka.protocol.types import (
    Array,
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    String,
    TaggedFields,
)
from aiokafka.record.default_records import DefaultRecordBatchBuilder, _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import calc_crc32c, decode_varint

from tagmill.events.message import Message

__all__ = [
    "AIOKafkaClient",
    "AddOffsetsToTxnRequest",
    "AddPartitionsToTxnRequest",
    "Connection",
    "ConsumerProtocol",
    "CoordinationType",
    "CreateTopicsRequest",
    "DefaultRecordBatchBuilder",
    "DescribeConfigsRequest",
    "EndTxnRequest",
    "FencedOffsetCommitRequest",
    "FetchRequest",
    "FindCoordinatorRequest",
    "HeartbeatRequest",
    "InitProducerIdRequest",
    "JoinGroupRequest",
    "LeaveGroupRequest",
    "MemoryRecords",
    "MetadataRequest",
    "OffsetCommitRequest",
    "OffsetFetchRequest",
    "OffsetRequest",
    "ProduceRequest",
    "Record",
    "StableOffsetFetchRequest",
    "SyncGroupRequest",
    "TopicsRequest",
    "abandon",
    "calc_crc32c",
    "collect_hosts",
    "create_conn",
    "decode_varint",
    "get_ip_port_afi",
    "is_abort_marker",
    "is_member",
    "read_records",
    "snappy_decode",
]


class Record(Message, Protocol):
    """A fetched message."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def offset(self) -> int: ...


class Connection(AIOKafkaConnection):  # type: ignore[misc]
    throttled_until = 0.0  # by `time.monotonic`

    def speaks(self, request: Any) -> bool:
        lowest, highest = self._versions.get(request.API_KEY, (0, -1))
        return bool(lowest <= request.API_VERSION <= highest)

    def abort(self) -> None:
        """Close at once. `close` alone would go on sending what is buffered."""
        if self._writer is not None:
            self._writer.transport.abort()
        self.close()


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def read_records(batch: bytes) -> list[Record]:
    """The records of one batch."""
    try:
        return list(MemoryRecords(batch).next_batch())
    except UnicodeDecodeError:
        # Brokers accept header names that are not UTF-8. One must not block its partition.
        reader: Any = iter(_DefaultRecordBatchPy(batch))
        reader._buffer = _LenientBytes(reader._buffer)
        return list(reader)


def is_abort_marker(control_batch: Any) -> bool:
    """A marker's key is a version and a type. Compaction may leave its batch with no record."""
    return any(marker.key[2:4] == b"\0\0" for marker in control_batch)


# Its own raises for an emptied batch, and a compacted topic could then never be read past that.
PartitionRecords._contains_abort_marker = staticmethod(is_abort_marker)


_TEXT = CompactString("utf-8")
_TAGS = ("tags", TaggedFields)


def _topics(*partition_fields: tuple[str, Any]) -> tuple[str, Any]:
    partitions = CompactArray(("partition", Int32), *partition_fields, _TAGS)
    return "topics", CompactArray(("topic", _TEXT), ("partitions", partitions), _TAGS)


class _OneVersion:
    FLEXIBLE_VERSION = True

    def prepare(self, _versions: object) -> Any:
        return self


class _FencedOffsetCommitResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 28, 3
    SCHEMA = Schema(("throttle_time_ms", Int32), _topics(("error_code", Int16)), _TAGS)


class FencedOffsetCommitRequest(_OneVersion, RequestStruct):  # type: ignore[misc]
    """TxnOffsetCommit v3, which is refused unless it comes from the group's current generation."""

    API_KEY, API_VERSION = 28, 3
    RESPONSE_TYPE = _FencedOffsetCommitResponse
    SCHEMA = Schema(
        ("transactional_id", _TEXT),
        ("group_id", _TEXT),
        ("producer_id", Int64),
        ("producer_epoch", Int16),
        ("generation_id", Int32),
        ("member_id", _TEXT),
        ("group_instance_id", _TEXT),
        _topics(("offset", Int64), ("leader_epoch", Int32), ("metadata", _TEXT)),
        _TAGS,
    )


class _StableOffsetFetchResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 9, 7
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        _topics(
            ("offset", Int64), ("leader_epoch", Int32), ("metadata", _TEXT), ("error_code", Int16)
        ),
        ("error_code", Int16),
        _TAGS,
    )


class StableOffsetFetchRequest(_OneVersion, RequestStruct):  # type: ignore[misc]
    """OffsetFetch v7, which gives no offset that an open transaction may still change."""

    API_KEY, API_VERSION = 9, 7
    RESPONSE_TYPE = _StableOffsetFetchResponse
    SCHEMA = Schema(
        ("group_id", _TEXT),
        ("topics", CompactArray(("topic", _TEXT), ("partitions", CompactArray(Int32)), _TAGS)),
        ("require_stable", Boolean),
        _TAGS,
    )


_NAME, _NODES = String("utf-8"), Array(Int32)


class _MetadataResponse8(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    _PARTITIONS = Array(
        *(("error_code", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32)),
        *(("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES)),
    )
    _TOPICS = Array(
        *(("error_code", Int16), ("topic", _NAME), ("is_internal", Boolean)),
        *(("partitions", _PARTITIONS), ("rights", Int32)),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _NAME), ("port", Int32), ("rack", _NAME))),
        ("cluster_id", _NAME),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("cluster_rights", Int32),
    )


class _MetadataRequest8(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponse8
    SCHEMA = Schema(
        ("topics", Array(_NAME)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_rights", Boolean),
        ("include_topic_rights", Boolean),
    )


class TopicsRequest(Request[MetadataRequest_v4 | _MetadataRequest8]):  # type: ignore[misc]
    """Metadata with our rights on each topic, which come from v8. aiokafka stops at v5."""

    API_KEY = 3

    def __init__(self, names: list[str], auto_create: bool) -> None:
        self._fields = (names, auto_create, False, True)

    def build(self, version: Any) -> Any:
        return version(*self._fields[: len(version.SCHEMA.fields)])


def is_member(consumer: Any) -> bool:
    """Once evicted, a consumer commits as an outsider, which a group that is empty allows."""
    return bool(consumer._coordinator.generation >= 0)


async def abandon(owner: Any) -> None:
    """Cancel a producer's or consumer's tasks, so that it sends nothing more, and hang up.

    Its own `stop` waits for ever while the brokers are away.
    """
    client = getattr(owner, "client", None) or owner._client
    parts = [client, *(getattr(owner, n, None) for n in ("_sender", "_fetcher", "_coordinator"))]
    owner._closed = True
    # The tasks are held in local variables, and some of them outlive one cancellation.
    while tasks := [task for task in asyncio.all_tasks() if _is_method_of(task, parts)]:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.01)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(client.close(), 1)


def _is_method_of(task: asyncio.Task[Any], parts: list[object]) -> bool:
    frame = getattr(task.get_coro(), "cr_frame", None)
    owner = frame.f_locals.get("self") if frame else None
    return owner is not None and any(owner is part for part in parts)
