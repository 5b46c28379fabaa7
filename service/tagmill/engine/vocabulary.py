"""The tags that one pipeline knows, and how tags from outside become its own."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tagmill.engine.template import (
    ColumnConverter,
    Converter,
    Tag,
    Template,
    column_converter,
    converter,
)
from tagmill.model.errors import Code, EventError, SettingError, quote, suggest
from tagmill.model.numbers import check_digits
from tagmill.model.paths import nfc
from tagmill.model.settings import Limits, listed
from tagmill.model.tree import Tags, Value
from tagmill.model.values import TEXT, Kind

_REMEMBERED_NAMES = 4096


def fold(name: str) -> str:
    """How a name from outside is compared: without case and outer spaces."""
    return nfc(name).strip().casefold()


class Vocabulary:
    """Grows while the pipeline is compiled, so that an expression sees only earlier names."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.declared: Template = {}
        self.kinds: dict[str, Kind] = {}
        self.used: set[str] = set()  # by an expression, which relies on the type
        self._spellings: dict[str, str] = {}
        self._columns: dict[str, tuple[str, Converter | None]] = {}

    def declare(self, name: str, tag: Tag) -> None:
        self.kinds[name] = tag.kind
        tag.check()
        self.declared[name] = tag
        for spelling in (name, *listed(tag.aliases)):
            other = self._spellings.setdefault(fold(spelling), name)
            if other != name:
                raise SettingError(
                    f"{quote(spelling)} already means the tag {quote(other)}, since names from "
                    "outside match ignoring case. Rename one of them"
                )

    def name(self, name: str, kind: Kind = TEXT) -> Kind:
        """Make a tag known to later expressions. Returns its kind, which the first naming sets."""
        return self.kinds.setdefault(name, kind)

    def expect(self, name: str) -> None:
        """Name a tag that comes from outside, such as a column, in any case and spacing."""
        self.name(self._spellings.setdefault(fold(name), name))

    def use(self, name: str) -> Kind:
        if name not in self.kinds:
            declare = "Declare it in the pipeline's template, or set it in an earlier stage"
            nothing = name.lower() in ("null", "none")
            declare = (
                "Test for a value with exists()" if nothing else f"{declare}. Put text in quotes"
            )
            raise SettingError(f"unknown tag {quote(name)}. {suggest(name, self.kinds, declare)}")
        self.used.add(name)
        return self.kinds[name]

    def converter(self, name: str, semicolons: bool = False) -> Converter:
        """Convert values for a tag that has been declared or named."""
        return converter(name, self._tag(name), self._limits.digits, semicolons)

    def own_name(self, outside_name: str) -> str:
        return self._spellings.get(fold(outside_name), outside_name)

    def is_typed(self, name: str) -> bool:
        """Whether its values from outside are converted. Others pass as they are."""
        return name in self.declared or name in self.used

    def column(self, heading: str, semicolons: bool = False) -> tuple[str, ColumnConverter | None]:
        """The tag for a table's heading, and the converter of its cells, if it needs one."""
        name = self.own_name(heading)
        if not self.is_typed(name):
            return name, None
        return name, column_converter(name, self._tag(name), self._limits.digits, semicolons)

    def admit(self, outside: dict[str, Any]) -> Tags:
        """Flatten, rename and convert tags from outside. Absent ones are left out."""
        tags: Tags = {}
        repeated: dict[str, list[Value]] = {}
        if len(outside) > self._limits.tags:
            self.check_count(len(outside))
        nested = dict in map(type, outside.values())
        for outside_name, value in self._flatten(outside) if nested else outside.items():
            name, convert = self._columns.get(outside_name) or self._remember(outside_name)
            if type(value) is not str:
                value = self._checked(outside_name, value)
            elif not value or value.isspace():
                continue
            if convert:
                value = convert(value)
            if value is None:
                continue
            if name in tags:
                repeated.setdefault(name, [tags[name]]).append(value)
            tags[name] = value
        if repeated:
            tags.update((name, self.join(name, values)) for name, values in repeated.items())
        if nested:
            self.check_count(len(tags))
        return tags

    def join(self, name: str, values: list[Value]) -> Value:
        """One value for a tag that came under several names. Nothing is lost."""
        if all(value == values[0] for value in values):
            return values[0]
        joined = [item for v in values for item in (v if isinstance(v, list) else [v])]
        convert = self._from_outside(name)[1]
        return (convert and convert(joined)) or joined

    def check_count(self, count: int) -> None:
        if count > self._limits.tags:
            message = f"a node has more than {self._limits.tags:,} tags (limits.tags)"
            raise EventError(Code.TOO_LARGE, message)

    def _tag(self, name: str) -> Tag:
        kind = self.kinds[name]
        return self.declared.get(name) or Tag(type=kind.type, many=kind.many)

    def _from_outside(self, outside_name: str) -> tuple[str, Converter | None]:
        name = self.own_name(outside_name)
        return name, self.converter(name) if self.is_typed(name) else None

    def _remember(self, outside_name: str) -> tuple[str, Converter | None]:
        column = self._from_outside(outside_name)
        if len(self._columns) >= _REMEMBERED_NAMES:
            self._columns.clear()
        if len(outside_name) <= 256:
            self._columns[outside_name] = column
        return column

    def _flatten(self, tags: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        # Each name repeats those above it, so a small message could fill the memory.
        room = self._limits.message_bytes

        def below(tags: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
            nonlocal room
            if depth > self._limits.nesting:
                message = f"tag {quote(prefix)} is nested more than {depth - 1} deep"
                raise EventError(Code.TOO_LARGE, f"{message} (limits.nesting)")
            self.check_count(len(tags))
            room -= len(prefix) * len(tags)
            if room < 0:
                message = f"the names under {quote(prefix)} are past limits.message_bytes"
                raise EventError(Code.TOO_LARGE, f"{message}, flattened")
            for name, value in tags.items():
                if type(value) is dict:
                    yield from below(value, f"{prefix}{name}.", depth + 1)
                else:
                    yield prefix + name, value

        return below(tags, "", 1)

    def _checked(self, name: str, value: Any) -> Any:
        if type(value) is list:
            if not {dict, list}.isdisjoint(map(type, value)):
                raise EventError(
                    Code.BAD_EVENT,
                    f"tag {quote(name)} has a list or an object inside its list. "
                    "Send a list of texts, numbers or booleans",
                )
            items = (self._checked(name, item) for item in value)
            return [item for item in items if item is not None] or None
        if type(value) is str:
            return value if value.strip() else None
        if type(value) in (int, Decimal):
            try:
                check_digits(value, self._limits.digits)
            except EventError as error:
                raise error.prefix(f"tag {quote(name)}") from None
        return value
