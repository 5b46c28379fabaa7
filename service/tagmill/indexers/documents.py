"""The document that stands for an event, the same in every index.

Only tags that the configuration names get fields of their own. All tags are also values of three
fixed fields, so no event can add a field or clash with a field's type.
"""

import contextlib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from tagmill.events.metadata import Datapage, Document, Group, Metadata, encode
from tagmill.model.values import TEXT, Kind

# Of the fields, the documents and the files' records. An index of another format is not touched.
FORMAT = 1

# Lucene refuses a term above 32,766 bytes, and a character takes up to four.
TERM_CHARS = 8000
NAME_CHARS = 1000

Node = Metadata | Group | Document | Datapage
FieldType = Literal["keyword", "words", "stored", "long", "double", "boolean", "instant"]


class Field(NamedTuple):
    type: FieldType
    many: bool = False


FIXED_FIELDS = {
    "id": Field("keyword"),
    "pipeline": Field("keyword"),
    "time_ms": Field("long"),
    "file.id": Field("keyword"),
    "file.path": Field("keyword"),
    "file.name": Field("keyword"),
    "file.source": Field("keyword"),
    "file.version": Field("keyword"),
    "file.size": Field("long"),
    "file.modified": Field("instant"),
    "sequence.index": Field("long"),
    "sequence.count": Field("long"),
    "tag_names": Field("keyword", many=True),
    "tag_pairs": Field("keyword", many=True),
    "text": Field("words"),
    "event": Field("stored"),
}

_UNSAFE_IN_FIELD = re.compile(r"\W|_(?=x[0-9a-f]+)")
_UNSAFE_IN_PAIR = re.compile(r"[=\\]")


def field_name(tag: str) -> str:
    """A tag's field. No two tags share one, and a query needs no escapes to name it."""
    return "tags." + _UNSAFE_IN_FIELD.sub(lambda found: f"_x{ord(found[0]):x}_", tag)


def _pair_prefix(name: str) -> str:
    name = name[:NAME_CHARS]
    if "=" in name or "\\" in name:
        name = _UNSAFE_IN_PAIR.sub(r"\\\g<0>", name)
    return name + "="


def value_text(value: object) -> str:
    """A text as it is, and any other value as JSON spells it."""
    return str(value) if type(value) is str or type(value) is int else encode(value).decode()


def nodes(event: Metadata) -> Iterator[Node]:
    """The job, and the selected nodes below it."""
    yield event
    for group in event.groups:
        if group.selected:
            yield group
            for document in group.documents:
                if document.selected:
                    yield document
                    yield from (page for page in document.datapages if page.selected)


def tag_values(event: Metadata) -> Iterator[tuple[str, object]]:
    """Each value of each tag, on the job and on the selected nodes."""
    for node in nodes(event):
        for name, value in node.tags.items():
            if type(value) is list:
                for item in value:
                    yield name, item
            else:
                yield name, value


# Each of these gives None for a value that its field cannot hold.
_Convert = Callable[[object], object]


def _keyword(value: object) -> str | None:
    return None if value is None or type(value) is list else value_text(value)


def _long(value: object) -> int | None:
    return value if type(value) is int and -(1 << 63) <= value < 1 << 63 else None


def _double(value: object) -> float | None:
    if type(value) is not int and type(value) is not Decimal:
        return None
    number = float(Decimal(value))
    return number if math.isfinite(number) else None


def _boolean(value: object) -> bool | None:
    return value if type(value) is bool else None


def _instant(value: object) -> datetime | None:
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(value) if type(value) is str else value
        if isinstance(moment, datetime):
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _each(convert: _Convert, value: object) -> list[object]:
    values = map(convert, value if type(value) is list else [value])
    return [item for item in values if item is not None]


_BY_TAG_TYPE: dict[str, tuple[FieldType, _Convert]] = {
    "text": ("keyword", _keyword),
    "integer": ("long", _long),
    "number": ("double", _double),
    "boolean": ("boolean", _boolean),
    "date": ("instant", _instant),
    "datetime": ("instant", _instant),
}


class _Tag(Struct, gc=False):
    prefix: str  # of its pairs
    field: str = ""
    convert: _Convert | None = None
    is_text: bool = False  # and one value, so that a text needs no conversion


class Layout:
    """The fields that a configuration's tags call for, and how an event fills them."""

    def __init__(self, declared: Mapping[str, Kind]) -> None:
        self.fields = dict(FIXED_FIELDS)
        self._declared: dict[str, _Tag] = {}
        for tag, kind in declared.items():
            field_type, convert = _BY_TAG_TYPE[kind.type]
            self.fields[field_name(tag)] = Field(field_type, kind.many)
            convert = partial(_each, convert) if kind.many else convert
            self._declared[tag] = _Tag(_pair_prefix(tag), field_name(tag), convert, kind == TEXT)

    def document(self, event: Metadata, original: bytes) -> bytes:
        """The event's document, as JSON. `original` is the event as it was published."""
        file, sequence = event.file, event.sequence
        fields: dict[str, Any] = {
            "id": event.id,
            "pipeline": event.pipeline,
            "file.id": file.id,
            "file.path": file.path,
            "file.name": file.name,
            "sequence.index": sequence.index,
            "sequence.count": sequence.count,
            "event": original.decode(),
        }
        if (time_ms := _long(event.time_ms)) is not None:
            fields["time_ms"] = time_ms
        if file.size is not None and _long(file.size) is not None:
            fields["file.size"] = file.size
        if file.modified and (modified := _instant(file.modified)):
            fields["file.modified"] = modified
        if file.source:
            fields["file.source"] = file.source
        if file.version:
            fields["file.version"] = file.version
        pairs: list[str] = []
        names, words = [*event.tags], [file.path]
        self._add(event, fields, pairs, words)
        if event.groups:
            for node in islice(nodes(event), 1, None):
                names += node.tags
                self._add(node, fields, pairs, words)
            names, pairs, words = map(_distinct, (names, pairs, words))
        fields["tag_names"], fields["tag_pairs"], fields["text"] = names, pairs, "\n".join(words)
        if len(original) > NAME_CHARS:  # nothing in a shorter event can be too long
            self._shorten(fields)
        return encode(fields)

    def _add(self, node: Node, fields: dict[str, Any], pairs: list[str], words: list[str]) -> None:
        is_job = type(node) is Metadata  # only its tags have fields of their own
        for name, value in node.tags.items():
            tag = self._declared.get(name) or _Tag(_pair_prefix(name))
            if type(value) is str:
                pairs.append(tag.prefix + value)
                words.append(value)
                if is_job and tag.is_text:
                    fields[tag.field] = value
                    continue
            else:
                for item in value if type(value) is list else (value,):
                    words.append(text := value_text(item))
                    pairs.append(tag.prefix + text)
            # A pipeline that does not declare a tag passes it on as it came, so it may not fit.
            if is_job and tag.convert and (typed := tag.convert(value)) is not None:
                fields[tag.field] = typed
        if node.attributes:
            words += map(value_text, node.attributes.values())

    def _shorten(self, fields: dict[str, Any]) -> None:
        for field, value in fields.items():
            if self.fields[field].type == "keyword":
                most = NAME_CHARS if field == "tag_names" else TERM_CHARS
                if type(value) is str:
                    fields[field] = value[:most]
                elif max(map(len, value), default=0) > most:
                    fields[field] = _distinct(text[:most] for text in value)


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
