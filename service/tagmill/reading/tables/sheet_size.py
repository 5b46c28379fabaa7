"""Refuses an xlsx sheet that is small on disk but huge in memory, before it is loaded.

Calamine allocates the whole rectangle around a sheet's cells: one stray cell at CV900000 takes
2.9 GB. This check only makes the refusal quick and clear. What slips past it meets the memory cap.
"""

import re
from collections.abc import Iterator

from tagmill.model.errors import Code, EventError, quote
from tagmill.reading.tables.xlsx_parts import Parts, column_number

_HARMLESS_CELLS = 1_000_000
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,10})"')
_COLUMN_AFTER_Z = re.compile(rb'r="([A-Z]{2,3})')
_ROW = re.compile(rb' r="[A-Z]{0,3}(\d{1,10})"')
# Not a cell that has only a style.
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>/]{0,200}><(?!/)')


def check_sheet_size(parts: Parts, sheet: str) -> None:
    # A filled cell takes twenty bytes of XML or more, so a sheet past this is nearly all blank.
    most = max(_HARMLESS_CELLS, 2 * parts.sheets[sheet].file_size)
    stated = _DIMENSION.search(next(parts.xml(sheet), b""))
    if stated and column_number(stated[1]) * int(stated[2]) <= most:
        return
    if _cells_at_most(parts.xml(sheet)) <= most:
        return
    column, row = b"", 0
    for piece in parts.xml(sheet):
        if cells := _FILLED_CELL.findall(piece):
            column = max({column, *(cell[0] for cell in cells)}, key=column_number)
            row = max(row, int(cells[-1][1]))
    if column_number(column) * row > most:
        raise EventError(
            Code.TOO_LARGE,
            f"the sheet {quote(sheet)} is nearly blank, but reaches as far as "
            f"{column.decode()}{row}; delete the stray cell far from the table",
        )


def _cells_at_most(xml: Iterator[bytes]) -> int:
    """A quick bound, for the many programs that write a sheet before they know its size."""
    column, row = b"Z", 0
    for piece in xml:
        column = max({column, *_COLUMN_AFTER_Z.findall(piece)}, key=column_number)
        if last := _ROW.match(piece, max(0, piece.rfind(b' r="'))):
            row = max(row, int(last[1]))
    return column_number(column) * row
