"""Solr, in SolrCloud or standalone mode.

Events' text travels only in JSON documents, never in a parameter, where Solr would expand `${`.
The fields bring their own types, so any managed schema with an update log will do.

Writes carry no version. `_version_` is the same for an id that was deleted as for one that never
was, and DocBasedVersionConstraints keeps deleted documents where searches find them.
"""

import re
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, field, json, to_builtins

from tagmill.indexers.documents import FIXED_FIELDS, FORMAT, Field, FieldType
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
from tagmill.indexers.server import Reply, Server
from tagmill.model.errors import ConfigError

_SORTABLE = {"docValues": True, "sortMissingLast": True}
_TYPES: dict[FieldType, dict[str, Any]] = {
    "keyword": {"class": "solr.StrField", **_SORTABLE},
    "words": {
        "class": "solr.TextField",
        "analyzer": {"tokenizer": {"name": "standard"}, "filters": [{"name": "lowercase"}]},
    },
    "stored": {"class": "solr.StrField", "indexed": False, "docValues": False},
    "long": {"class": "solr.LongPointField", **_SORTABLE},
    "double": {"class": "solr.DoublePointField", **_SORTABLE},
    "boolean": {"class": "solr.BoolField", **_SORTABLE},
    "instant": {"class": "solr.DatePointField", **_SORTABLE},
}
_RECORD_FIELDS = {name: FIXED_FIELDS[name] for name in RECORD_FIELDS}
# A document among the records whose count is the format, and whose version names this index.
_MARKER = "tagmill"
# The first match is Solr's own text. A document's values may follow it.
_DOCUMENT_ERROR = re.compile(rb"\[doc=[^\]]*\] (?P<lost_field>unknown field)?")


class _Record(FileRecord, frozen=True, gc=False):
    id: str = ""


class _Records(Struct):
    docs: list[_Record]


class _GetReply(Struct):
    response: _Records


class _Header(Struct):
    status: int
    errors: list[object] = []  # those that a TolerantUpdateProcessor passed over


class _UpdateReply(Struct):
    header: _Header = field(name="responseHeader")


class _Schema(Struct):
    fields: list[dict[str, Any]]
    types: list[dict[str, Any]] = field(name="fieldTypes")


class _SchemaReply(Struct):
    schema: _Schema


class Solr:
    requests_at_once = 2  # more cost a shard more CPU for each document, and gain nothing

    def __init__(self, server: Server, name: str) -> None:
        self._server = server
        self._root = "" if urlsplit(server.url).path else "/solr"
        self._names: dict[Store, str] = {"documents": name, "records": records_name(name)}

    def _path(self, store: Store, handler: str) -> str:
        return f"{self._root}/{self._names[store]}/{handler}"

    async def prepare(self, fields: Mapping[str, Field]) -> str:
        records_schema = await self._schema("records")
        marker = (await self.read("records", [_MARKER])).get(_MARKER)
        schema = await self._schema("documents")
        if marker:
            require_format(self._names["documents"], marker.count)
            if all(present["name"] != "tag_pairs" for present in schema.fields):
                await self.write("records", [Write(_MARKER, 0)])  # it named a deleted collection
                marker = None
        await self._add_fields("records", records_schema, _RECORD_FIELDS)
        # Read again, since the two may share a configset.
        await self._add_fields("documents", await self._schema("documents"), fields)
        return (marker or await self._mark()).version or ""

    async def _mark(self) -> FileRecord:
        marker = to_builtins(_Record(0, FORMAT, uuid.uuid4().hex, _MARKER)) | {"_version_": -1}
        reply = await self._server.request(
            "POST", self._path("records", "update"), json.encode([marker])
        )
        if reply.status != 409:  # another indexer was quicker
            self._server.parse(reply)
        if found := (await self.read("records", [_MARKER])).get(_MARKER):
            return found
        raise ConfigError(f'"{self._names["records"]}" needs an <updateLog/> in solrconfig.xml.')

    async def _schema(self, store: Store) -> _Schema:
        """Creates the collection where it is missing."""
        reply = await self._server.request("GET", self._path(store, "schema"))
        if reply.status == 404:
            create = f"action=CREATE&name={self._names[store]}&numShards=1"
            created = await self._server.request("POST", f"{self._root}/admin/collections?{create}")
            if b"already exists" in created.body:
                raise self._server.outage(f'"{self._names[store]}" is not served yet')
            if created.status != 200:
                commands = " and ".join(f"`solr create -c {name}`" for name in self._names.values())
                why = self._server.explain(created)
                raise IndexGone(f"{why}. Outside SolrCloud, first run {commands}")
            reply = await self._server.request("GET", self._path(store, "schema"))
        schema: _Schema = self._server.parse(reply, _SchemaReply).schema
        return schema

    async def _add_fields(self, store: Store, schema: _Schema, fields: Mapping[str, Field]) -> None:
        present = {item["name"]: item for item in schema.fields}
        missing = []
        for name, wanted in fields.items():
            item = {"name": name, "type": f"tagmill_{wanted.type}", "multiValued": wanted.many}
            if name not in present:
                missing.append(item)
            elif name != "id" and _describe(present[name]) != _describe(item):
                raise type_clash(self._names[store], name, *map(_describe, (present[name], item)))
        if not missing:
            return
        # The default configset's field guessing renames fields that have letters beyond ASCII.
        no_guessing = {"set-user-property": {"update.autoCreateFields": "false"}}
        self._server.parse(
            await self._server.request("POST", self._path(store, "config"), no_guessing)
        )
        known = {item["name"] for item in schema.types}
        types = [{"name": f"tagmill_{name}", **rest} for name, rest in _TYPES.items()]
        commands = {
            "add-field-type": [item for item in types if item["name"] not in known],
            "add-field": missing,
        }
        reply = await self._server.request("POST", self._path(store, "schema"), commands)
        if reply.status != 200 and b"already exists" in reply.body:
            raise self._server.outage("another indexer is adding the same fields")
        self._server.parse(reply)

    async def read(self, store: Store, file_ids: list[str]) -> dict[str, FileRecord]:
        form = f"fl=id,{','.join(RECORD_FIELDS)}&indent=false&ids={','.join(file_ids)}"
        reply = await self._server.request(
            "POST", self._path(store, "get"), form.encode(), "application/x-www-form-urlencoded"
        )
        found: list[_Record] = self._server.parse(reply, _GetReply).response.docs
        return {item.id: FileRecord(item.time_ms, item.count, item.version) for item in found}

    async def write(self, store: Store, writes: list[Write]) -> list[Rejection]:
        """Solr stops at the first document that it refuses, so that is always a BadRequest."""
        commands = (
            b'"add":{"doc":%b}' % write.body if write.body else b'"delete":"%b"' % write.id.encode()
            for write in writes
        )
        # Records are read by id, which needs no commit, but only a commit frees their log's memory.
        within = 1000 if store == "documents" else 15_000
        path = self._path(store, f"update?maxErrors=0&commitWithin={within}")
        reply = await self._server.request("POST", path, b"{%b}" % b",".join(commands))
        if reply.status == 400:
            await self._rule_out_the_collection(path, reply)
        if self._server.parse(reply, _UpdateReply).header.errors:
            raise self._server.unexpected(reply)
        return []

    async def _rule_out_the_collection(self, path: str, refusal: Reply) -> None:
        """Raise where a 400 is not the fault of a document, and any other would get it too."""
        if about := _DOCUMENT_ERROR.search(refusal.body):
            if about["lost_field"]:
                raise IndexGone(self._server.explain(refusal))
        elif (await self._server.request("POST", path, b"{}")).status != 200:
            raise self._server.outage(self._server.explain(refusal))


def _describe(solr_field: Mapping[str, Any]) -> str:
    return f"{'a list of ' if solr_field.get('multiValued') else ''}{solr_field['type']}"
