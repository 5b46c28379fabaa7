"""A workbook's cells as tags' values. They keep their types, so that none is misread on the way."""

from collections.abc import Iterable, Iterator
from datetime import time, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any

from python_calamine import CellError

from tagmill.reading.unpacking import with_line_feeds

_EXACT = float(2**53)
_SHOWN = "%.15g"  # a spreadsheet shows 15 digits; the rest is the noise of binary fractions


def row_values(rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """The usual numbers and texts take no call, which would double their cost."""
    for row in rows:
        yield [
            (int(cell) if cell.is_integer() else Decimal(_SHOWN % cell))
            if (kind := type(cell)) is float and abs(cell) < _EXACT
            else cell.strip()
            if kind is str and "\r" not in cell
            else _other_value(cell)
            for cell in row
        ]


def duration_text(span: timedelta) -> str:
    hours, rest = divmod(abs(span), timedelta(hours=1))
    return f"{'-' if span.days < 0 else ''}{hours}{str(rest).removeprefix('0')}"


def _other_value(cell: Any) -> Any:
    kind = type(cell)
    if kind is str:
        return with_line_feeds(cell.strip())
    if kind is float:
        return Decimal(_SHOWN % cell) if isfinite(cell) else str(cell)
    if kind is time:
        return cell.isoformat()
    if kind is timedelta:
        return duration_text(cell)
    return cell.value if kind is CellError else cell
