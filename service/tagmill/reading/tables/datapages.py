"""A table's rows as datapages. They are made a block at a time, and column by column."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import count, islice, repeat, zip_longest
from typing import Any

from tagmill.engine.clean import safe_text
from tagmill.engine.template import ColumnConverter
from tagmill.engine.vocabulary import Vocabulary
from tagmill.model.errors import EventError
from tagmill.model.padded import Padded
from tagmill.model.settings import Limits
from tagmill.model.tree import Node, Tags
from tagmill.model.values import to_text
from tagmill.reading.content import check_datapages
from tagmill.reading.tables.header import Names
from tagmill.reading.tables.table import Table

# A heading's tag, and its converter if it has one.
Column = Callable[[str], tuple[str, ColumnConverter | None]]

_BLOCK_ROWS = 512
_VARIED_CELLS = 450  # with this many different ones in a block, a column is not worth sharing
_MOST_SHARED_KEYS = 30  # CPython's


class Datapages:
    def __init__(self, table: Table, vocabulary: Vocabulary, column: Column) -> None:
        self._table = table
        self._vocabulary = vocabulary
        self._column = column
        vocabulary.check_count(len(table.header))
        self._headings = Names(table.header, lambda heading: column(heading)[0])
        self._converters: dict[str, ColumnConverter] = {}
        self._lists: list[tuple[str, str]] = []  # repeated columns of a `many` tag
        self._varied: set[str] = set()
        self.names: list[str] = []
        self.are_safe = True  # whether the built-in cleaning would change no cell

    def read(self, limits: Limits) -> list[Node]:
        pages: list[Node] = []
        rows = filter(None, self._table.rows())
        while block := list(islice(rows, _BLOCK_ROWS)):
            self._add(pages, block)
            check_datapages(len(pages), limits)
        return pages

    def _add(self, pages: list[Node], rows: list[list[Any]]) -> None:
        """Add the rows together, unless one is far wider than the rest or has to be blamed."""
        widths = list(map(len, rows))
        if max(widths) * len(rows) <= 4 * sum(widths):
            try:
                tags = self._tags(rows, max(widths))
            except EventError as error:
                if len(rows) == 1:
                    raise error.prefix(f"datapage {len(pages) + 1}") from None
            else:
                pages += map(Node, tags, repeat(()), count(len(pages) + 1))
                return
        for row in rows:
            self._add(pages, [row])

    def _tags(self, rows: list[list[Any]], width: int) -> list[dict[str, Any]]:
        """The tags of each row that is not blank."""
        self._widen(width)
        tags = list(map(dict.copy, repeat(unfilled_row(*self.names[:width]), len(rows))))
        values_of = self._typed_values if self._table.typed else self._text_values
        for name, cells in zip(self.names, zip_longest(*rows, fillvalue=""), strict=False):
            for of_row, value in zip(tags, values_of(name, cells), strict=True):
                if value is None:
                    del of_row[name]
                else:
                    of_row[name] = value
        if not all(tags):
            pairs = zip(tags, rows, strict=True)
            tags = [of_row for of_row, row in pairs if of_row or any(map(_is_filled, row))]
        if self._lists:
            for of_row in tags:
                self._join_lists(of_row)
        return tags

    def _text_values(self, name: str, cells: Sequence[str]) -> Sequence[Any]:
        """Most columns repeat themselves. Equal cells are looked at once, and share memory."""
        if name in self._varied:
            return self._from_texts(name, cells)
        distinct: dict[str, Any] = {}
        shared = list(map(distinct.setdefault, cells, cells))
        if len(distinct) > _VARIED_CELLS:
            self._varied.add(name)
        written = list(distinct)
        if (values := self._from_texts(name, written)) == written:
            return shared
        distinct.update(zip(written, values, strict=True))
        return list(map(distinct.__getitem__, shared))

    def _from_texts(self, name: str, cells: Sequence[str]) -> list[Any]:
        texts = list(map(str.strip, cells))
        self._check_safety(texts)
        if convert := self._converters.get(name):
            return convert(texts)
        return texts if all(texts) else [text or None for text in texts]

    def _typed_values(self, name: str, cells: Sequence[Any]) -> Sequence[Any]:
        kinds = set(map(type, cells))
        if kinds == {str}:
            return self._text_values(name, cells)
        if str in kinds or Padded in kinds:
            self._check_safety(map(str, cells))
        if convert := self._converters.get(name):
            return convert(cells)
        # A workbook's undeclared cells become the texts that a CSV file would have.
        return list(map(str, cells)) if kinds == {int} else [to_text(c) or None for c in cells]

    def _check_safety(self, texts: Iterable[str]) -> None:
        self.are_safe = self.are_safe and safe_text(text := " ".join(texts)) == text

    def _widen(self, width: int) -> None:
        self._vocabulary.check_count(width)
        self._headings.widen(width)
        for heading in self._headings.names[len(self.names) :]:
            name, convert = self._column(heading)
            if original := self._headings.repeated.get(heading):
                first, convert_first = self._column(original)
                if convert_first and self._vocabulary.kinds[first].many:
                    convert = convert_first
                    self._lists.append((first, name))
            self.names.append(name)
            if convert:
                self._converters[name] = convert

    def _join_lists(self, tags: Tags) -> None:
        for first, again in self._lists:
            if again in tags:
                tags[first] = [*tags.get(first, []), *tags.pop(again)]  # type: ignore[misc]


def _is_filled(cell: object) -> bool:
    return bool(to_text(cell).strip())


def unfilled_row(*names: str) -> dict[str, Any]:
    return _sharing_keys(names) if len(names) < _MOST_SHARED_KEYS else dict.fromkeys(names)


@lru_cache(maxsize=16)
def _sharing_keys(names: tuple[str, ...]) -> dict[str, Any]:
    """A dict whose copies share one table of keys (PEP 412), which halves a row's memory."""

    class Row:
        pass

    unfilled = vars(Row())
    for name in names:
        unfilled[name] = None
    for _ in range(_MOST_SHARED_KEYS):
        Row()  # with each instance, CPython keeps less room for further keys
    return unfilled
