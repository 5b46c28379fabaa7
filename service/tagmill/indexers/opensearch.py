"""OpenSearch.

Writes go through aliases and require them, since a write to a deleted index would otherwise create
one with guessed mappings. They carry the event's time as their version, so that a request which
was long on its way cannot undo a newer one.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, field

from tagmill.indexers.documents import FORMAT, Field, FieldType
from tagmill.indexers.index import (
    IndexGone,
    Rejection,
    Store,
    Write,
    records_name,
    require_format,
    type_clash,
)
from tagmill.indexers.rules import RECORD_FIELDS, FileRecord
from tagmill.indexers.server import Server
from tagmill.model.errors import ConfigError

_MAPPINGS: dict[FieldType, dict[str, Any]] = {
    "keyword": {"type": "keyword"},
    "words": {"type": "text"},
    "stored": {"type": "keyword", "index": False, "doc_values": False},
    "long": {"type": "long"},
    "double": {"type": "double"},
    "boolean": {"type": "boolean"},
    "instant": {"type": "date"},
}
_SETTINGS = {
    "auto_expand_replicas": "0-1",  # green on one node, and safe on several
    "mapping.total_fields.limit": 100_000,  # only the configuration adds fields
}
_GET_OPTIONS = "preference=_primary&_source_includes=" + ",".join(RECORD_FIELDS)
_GONE = "index_not_found_exception"
# These come with status 400 like a bad document, but any other document would get them too.
_ABOUT_THE_INDEX = (
    "index_closed_exception",
    "cluster_block_exception",
    "illegal_argument_exception: pipeline with id",
    "illegal_argument_exception: no write index",
    "illegal_argument_exception: number of documents in the index",
)
# An ingest pipeline's own refusal comes with status 500.
_FAILED = "fail_processor_exception"

_PUT = b'{"index":{"_id":"%b","version":%d,"version_type":"external_gte"}}\n%b\n'
_DELETE = b'{"delete":{"_id":"%b","version":%d,"version_type":"external_gte"}}\n'
# Deletes ignore `require_alias`, and with a version they create a missing index. One other action
# in the request prevents that. This one changes nothing, since no document has its id.
_GUARD = b'{"update":{"_id":"-"}}\n{"doc":{}}\n'


class _Error(Struct):
    type: str
    reason: str | None = None
    caused_by: "_Error | None" = None

    def __str__(self) -> str:
        return f"{self.type}: {self.reason}" + (f"; {self.caused_by}" if self.caused_by else "")


class _Result(Struct, gc=False):
    status: int
    error: _Error | None = None

    def blames_the_document(self) -> bool:
        cause = str(self.error)
        return not cause.startswith(_ABOUT_THE_INDEX) and (
            self.status == 400 or cause.startswith(_FAILED)
        )


class _BulkSummary(Struct):
    errors: bool


class _BulkReply(Struct):
    items: list[dict[str, _Result]]


class _Found(Struct, gc=False):
    record: FileRecord | None = field(name="_source", default=None)
    error: _Error | None = None


class _GetReply(Struct):
    docs: list[_Found]


class _Definition(Struct):
    mappings: dict[str, Any]
    settings: dict[str, Any]


class OpenSearch:
    requests_at_once = 4

    def __init__(self, server: Server, name: str) -> None:
        self._server = server
        self._aliases: dict[Store, str] = {"documents": name, "records": records_name(name)}

    async def prepare(self, fields: Mapping[str, Field]) -> str:
        name = self._aliases["documents"]
        settings = _SETTINGS | {"query.default_field": "text"}
        documents = await self._ensure(name, settings)
        records = await self._ensure(self._aliases["records"], _SETTINGS)
        present = _flatten(documents.mappings)
        missing = {}
        for path, wanted in fields.items():
            mapping = _MAPPINGS[wanted.type]
            if path not in present:
                missing[path] = mapping
            elif present[path] != mapping["type"]:
                raise type_clash(name, path, present[path], mapping["type"])
        if missing:
            added = await self._server.request("PUT", f"/{name}/_mapping", {"properties": missing})
            self._server.parse(added)
        return "".join(index.settings["index"]["uuid"] for index in (documents, records))

    async def _ensure(self, alias: str, settings: dict[str, Any]) -> _Definition:
        reply = await self._server.request("GET", f"/{alias}")
        if reply.status == 404:
            definition = {
                "aliases": {alias: {}},
                "settings": settings,
                "mappings": {"dynamic": False, "_meta": {"tagmill_format": FORMAT}},
            }
            created = await self._server.request("PUT", f"/{alias}-v{FORMAT}", definition)
            reply = await self._server.request("GET", f"/{alias}")
            if reply.status == 404:  # otherwise it is there, even if another indexer was quicker
                self._server.parse(created)
        indexes = self._server.parse(reply, dict[str, _Definition])
        if not indexes:
            raise self._server.unexpected(reply)
        if len(indexes) > 1:  # as while an operator moves the alias
            raise self._server.outage(f'the alias "{alias}" has {len(indexes)} indexes')
        index: _Definition = indexes.popitem()[1]
        require_format(alias, index.mappings.get("_meta", {}).get("tagmill_format"))
        if index.mappings.get("_source", {}).get("enabled") is False:
            raise ConfigError(
                f'"{alias}" keeps no _source, where the indexer looks up what it holds of a file. '
                "Enable it in the index template, and choose another --name."
            )
        return index

    async def read(self, store: Store, file_ids: list[str]) -> dict[str, FileRecord]:
        path = f"/{self._aliases[store]}/_mget?{_GET_OPTIONS}"
        reply = await self._server.request("POST", path, {"ids": file_ids})
        found: list[_Found] = self._server.parse(reply, _GetReply).docs
        if len(found) != len(file_ids):
            raise self._server.unexpected(reply)
        records = {}
        for file_id, item in zip(file_ids, found, strict=True):
            if item.error:
                raise self._server.outage(self._reason(item.error))
            if item.record:
                records[file_id] = item.record
        return records

    async def write(self, store: Store, writes: list[Write]) -> list[Rejection]:
        body = b"".join(
            _PUT % (write.id.encode(), write.time_ms, write.body)
            if write.body
            else _DELETE % (write.id.encode(), write.time_ms)
            for write in writes
        )
        if not any(write.body for write in writes):
            body += _GUARD
        path = f"/{self._aliases[store]}/_bulk?require_alias=true"
        reply = await self._server.request("POST", path, body, "application/x-ndjson")
        if reply.status == 400:  # a document is only ever blamed in its own item
            raise self._server.outage(self._server.explain(reply))
        if not self._server.parse(reply, _BulkSummary).errors:
            return []
        rejections = []
        items = self._server.parse(reply, _BulkReply).items
        if len(items) < len(writes):
            raise self._server.unexpected(reply)
        for write, item in zip(writes, items, strict=False):  # the guard's is left over
            (result,) = item.values()
            if result.error and result.status != 409:  # 409: something newer is there
                reason = self._reason(result.error)
                rejections.append(Rejection(write, reason, result.blames_the_document()))
        return rejections

    def _reason(self, error: _Error) -> str:
        if error.type == _GONE:
            raise IndexGone(str(error))
        return self._server.show(str(error))


def _flatten(mapping: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Each field's dotted path and its type."""
    types = {}
    for name, child in mapping.get("properties", {}).items():
        types[prefix + name] = child.get("type", "object")
        types |= _flatten(child, f"{prefix}{name}.")
    return types
