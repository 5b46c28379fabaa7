"""The `lookup` stage."""

from contextlib import suppress
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from tagmill.engine.expressions.program import Program
from tagmill.engine.scope import LookupTable, Scope, Step, WantedTable
from tagmill.engine.stages.base import Stage
from tagmill.engine.vocabulary import Vocabulary, fold
from tagmill.model.errors import Code, EventError, SettingError, quote, suggest
from tagmill.model.settings import Text
from tagmill.model.tree import Level, Tags
from tagmill.model.values import to_text

Key = tuple[Any, ...]


class Lookup(Stage, kw_only=True):
    """Finds a row of a table by a tag's value, and makes its other cells tags."""

    may_follow_sequence: ClassVar[bool] = True

    table: Annotated[Text, Meta(description="A CSV or xlsx file beside the configuration.")]
    key: Annotated[Text | dict[Text, Text], Meta(description="A tag, or {Tag: Column}.")]
    level: Annotated[Level, Meta(description="The nodes that are looked up.")] = "job"
    optional: Annotated[bool, Meta(description="No key or no row is no failure.")] = False
    sheet: Annotated[Text | None, Meta(description="The workbook's sheet, by name.")] = None
    encoding: Annotated[Text | None, Meta(description="Of a CSV file that is not UTF-8.")] = None

    def leaves_datapage_tags(self) -> bool:
        return self.level != "datapage"

    def compile(self, scope: Scope) -> Step:
        keys = {self.key: self.key} if isinstance(self.key, str) else self.key
        program = Program(scope, self.level)
        values = []
        with scope.at("key"):
            if not keys:
                raise SettingError("is empty. Name a tag")
            values = [program.tag(tag) for tag in keys]
            if any(value.kind.many for value in values):
                raise SettingError("is a list. Look up a tag that has one value")
        rows: dict[Key, Tags] = {}
        with scope.at("table"):
            if values:
                rows = _index(self._load(scope, keys), keys, scope.tags)

        def find(*key: Any) -> Tags:
            if (row := rows.get(key)) is not None:
                return row
            if self.optional:
                return {}
            raise self._missing(dict(zip(keys, key, strict=True)))

        return program.step([f"tags.update({program.call(find, *(v.source for v in values))})"])

    def _load(self, scope: Scope, keys: dict[str, str]) -> LookupTable:
        """The header is first looked for by its shape, so that aliases can match it."""
        wanted = WantedTable(self.table, [], self.sheet, self.encoding)
        by_shape = None
        with suppress(EventError):
            by_shape = scope.load_table(wanted)
            if len(_key_columns(by_shape, keys, scope.tags)) == len(keys):
                return by_shape
        wanted.columns = list(keys.values())
        try:
            return scope.load_table(wanted)
        except EventError:
            if by_shape is None:
                raise
            return by_shape  # from which the missing column is named

    def _missing(self, key: dict[str, Any]) -> EventError:
        if absent := [tag for tag, value in key.items() if value is None]:
            cause = f"tag {quote(absent[0])} has no value to look up in {self.table}. Set it"
        else:
            wanted = " and ".join(f"{tag} {quote(to_text(value))}" for tag, value in key.items())
            cause = f"{self.table} has no row for {wanted}. Add one"
        return EventError(Code.BAD_VALUE, f"{cause}, or make the lookup `optional: true`")


def _key_columns(
    table: LookupTable, keys: dict[str, str], vocabulary: Vocabulary
) -> dict[str, int]:
    names = [fold(vocabulary.own_name(name)) for name in table.header]
    wanted = {tag: fold(vocabulary.own_name(column)) for tag, column in keys.items()}
    return {tag: names.index(name) for tag, name in wanted.items() if name in names}


def _index(table: LookupTable, keys: dict[str, str], vocabulary: Vocabulary) -> dict[Key, Tags]:
    key_columns = _key_columns(table, keys, vocabulary)
    for tag in keys.keys() - key_columns.keys():
        raise SettingError(f"has no column {quote(keys[tag])}. {suggest(keys[tag], table.header)}")
    key_cells = [(i, vocabulary.converter(tag, table.semicolons)) for tag, i in key_columns.items()]
    other_cells = []
    for index, heading in enumerate(table.header):
        if index not in key_columns.values():
            name = vocabulary.own_name(heading)
            vocabulary.name(name)
            other_cells.append((index, name, vocabulary.converter(name, table.semicolons)))

    rows: dict[Key, Tags] = {}
    for number, row in enumerate(table.rows, 1):
        cells = [*row, *[None] * (len(table.header) - len(row))]
        try:
            key = tuple(convert(cells[index]) for index, convert in key_cells)
            values = [(name, convert(cells[index])) for index, name, convert in other_cells]
        except EventError as error:
            raise error.prefix(f"row {number}") from None
        if key in rows:
            raise SettingError(f"row {number} repeats the key {quote(to_text([*key]))}. Keep one")
        if None not in key:
            rows[key] = {name: value for name, value in values if value is not None}
    return rows
