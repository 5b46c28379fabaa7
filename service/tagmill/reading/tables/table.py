"""A table in a file of either kind: its header, its rows, and the lines around it."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Protocol

from msgspec import Struct

from tagmill.model.errors import quote
from tagmill.model.settings import Limits
from tagmill.model.values import to_text
from tagmill.reading.content import unreadable
from tagmill.reading.tables.delimited import Delimited
from tagmill.reading.tables.header import (
    SAMPLE_ROWS,
    Columns,
    TextRow,
    guess_header,
    is_one_name_short,
    may_be_a_wider_header,
)
from tagmill.reading.unpacking import decode_text

# A zip file, and the container of xls files and of encrypted workbooks.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Grid(Protocol):
    """Three views of the same rows."""

    separator: str
    typed: bool  # whether `rows` has other cells than texts

    def rows(self) -> Iterator[list[Any]]: ...
    def text_rows(self) -> Iterator[list[str]]: ...
    def spaced_rows(self) -> Iterator[list[str]]: ...


class Layout(Struct):
    """What the configuration says of a table."""

    columns: Columns
    until: Callable[[str], object] | None = None
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None


class Table:
    def __init__(self, data: bytes, layout: Layout, limits: Limits) -> None:
        self._grid = _open_grid(data, layout, limits)
        self._until = layout.until
        self.typed = self._grid.typed
        self.semicolons = self._grid.separator == ";"
        self._start = self._find_header(layout.columns)
        self._end: int | None = None
        self._rows = self._grid.rows()
        self.header = [to_text(cell) for cell in next(islice(self._rows, self._start, None))]

    def rows(self) -> Iterator[list[Any]]:
        """Once only. Blank rows are among them, and rows may be of any length."""
        return self._rows_until_the_end() if self._until else self._rows

    def outside(self) -> tuple[str, str]:
        """The lines above and below the table, once its rows are read, in both spellings."""
        rows = list(islice(self._grid.spaced_rows(), self._start))
        if self._end is not None:
            rows += islice(self._grid.spaced_rows(), self._end, None)
        spellings = [self._spellings(row) for row in rows]
        return "\n".join(s[0] for s in spellings), "\n".join(s[1] for s in spellings)

    def _spellings(self, row: TextRow) -> tuple[str, str]:
        """A row as it was written, less its quotes, and with tabs, which no file's form changes."""
        separator = self._grid.separator
        return separator.join(row).rstrip(separator + " "), "\t".join(row).strip()

    def _ends(self, row: TextRow) -> bool:
        return bool(self._until and any(map(self._until, self._spellings(row))))

    def _rows_until_the_end(self) -> Iterator[list[Any]]:
        has_data = False
        for index, row in enumerate(self._rows, self._start + 1):
            texts = [to_text(cell) for cell in row] if self.typed else row
            has_data = has_data or any(texts)
            if has_data and self._ends(texts):
                self._end = index
                return
            yield row

    def _find_header(self, columns: Columns) -> int:
        if columns.names and (index := columns.find(self._grid.text_rows())) is not None:
            return index
        places, sample = [], list[TextRow]()
        for place, row in enumerate(self._grid.text_rows()):
            # What follows the table says nothing of its width. But a blank row below rows of two
            # cells more likely ends an instrument's settings.
            if self._until and _are_filled(sample[-2:], 2 if any(row) else 3) and self._ends(row):
                break
            if any(row):
                places.append(place)
                sample.append(row)
                if len(sample) == SAMPLE_ROWS:
                    break
        if (index := guess_header(sample)) is None:
            raise unreadable("the file is empty, but for blanks")
        if columns.names:
            raise unreadable(columns.complaint(sample))
        if is_one_name_short(sample, index):
            raise unreadable(
                f"the row {quote(', '.join(sample[index - 1]))} has one cell fewer than those "
                "below it. If it is the header, name every column (in R, `col.names = NA`); "
                "if it is a title, set `columns`"
            )
        if index:
            above = next(islice(self._grid.spaced_rows(), places[index - 1], None))
            if may_be_a_wider_header(above, sample[index]):
                raise unreadable(
                    f"both {quote(', '.join(above))} and {quote(', '.join(sample[index]))} could "
                    "be the header; set `columns`"
                )
        return places[index]


def _are_filled(two_rows: list[TextRow], cells: int) -> bool:
    return len(two_rows) == 2 and all(sum(map(bool, row)) >= cells for row in two_rows)


def _open_grid(data: bytes, layout: Layout, limits: Limits) -> Grid:
    if data.startswith(_WORKBOOK_STARTS):
        from tagmill.reading.tables.workbook import open_sheet

        return open_sheet(data, layout.sheet, layout.columns, limits)
    return Delimited(decode_text(data, layout.encoding), layout.separator, layout.columns)
