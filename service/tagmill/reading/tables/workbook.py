"""Workbooks: which sheet has the table, and its cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tagmill.engine.vocabulary import fold
from tagmill.model.errors import quote
from tagmill.model.settings import Limits
from tagmill.model.values import to_text
from tagmill.reading.content import unreadable
from tagmill.reading.tables.cells import row_values
from tagmill.reading.tables.corrections import Corrections
from tagmill.reading.tables.header import Columns
from tagmill.reading.tables.sheet_size import check_sheet_size
from tagmill.reading.tables.xlsx_parts import Parts

_DAMAGE = (CalamineError, OSError, ValueError, OverflowError)


class Sheet:
    separator = ","
    typed = True

    def __init__(self, sheet: CalamineSheet, corrections: Corrections | None) -> None:
        self._sheet = sheet
        self._corrections = corrections
        self.name = sheet.name

    def rows(self) -> Iterator[list[Any]]:
        if start := self._sheet.start:
            rows = row_values(self._sheet.iter_rows(preserve_errors=True))
            with _explained():
                yield from self._corrections.apply(rows, start[1]) if self._corrections else rows

    def text_rows(self) -> Iterator[list[str]]:
        return ([to_text(cell) for cell in row] for row in self.rows())

    spaced_rows = text_rows


def open_sheet(data: bytes, name: str | None, columns: Columns, limits: Limits) -> Sheet:
    parts = Parts(data, limits)
    with _explained():
        book = CalamineWorkbook.from_filelike(BytesIO(data))

    def load(name: str) -> Sheet:
        if is_xlsx := name in parts.sheets:
            check_sheet_size(parts, name)
        with _explained():
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return Sheet(sheet, Corrections(parts, name) if is_xlsx else None)

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name:
        for sheet in sheets:
            if fold(sheet.name) == fold(name):
                return load(sheet.name)
        raise unreadable(f"`sheet` is {quote(name)}, but the workbook has {_listed(sheets)}")
    visible = (load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in visible if any(map(any, sheet.text_rows()))]
    if not filled:
        raise unreadable("the workbook is empty")
    if len(filled) == 1:
        return filled[0]
    if not columns.names:
        raise unreadable(f"the sheets {_listed(filled)} are all filled; set `sheet` or `columns`")
    fitting = [sheet for sheet in filled if columns.find(sheet.text_rows()) is not None]
    if len(fitting) > 1:
        raise unreadable(f"the sheets {_listed(fitting)} all have the `columns`; set `sheet`")
    if not fitting:
        raise unreadable(f"none of the sheets {_listed(filled)} has a row with all of `columns`")
    return fitting[0]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise unreadable("the workbook is encrypted; save it without a password") from None
    except BaseException as error:
        # Rust's panic is no `Exception`, and its class cannot be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise unreadable(f"the file is no workbook, or a damaged one: {quote(error)}") from None


def _listed(sheets: list[Any]) -> str:
    return ", ".join(quote(sheet.name) for sheet in sheets[:20])
