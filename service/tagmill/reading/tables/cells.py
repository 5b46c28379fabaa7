"""A workbook's cells as tags' values. They keep their types, so that none is misread on the way."""

from collections.abc import Iterable, Iterator
from datetime import time, timedelta
from decimal import Decimal
from typing import Any

from python_calamine import CellError

from tagmill.reading.unpacking import with_line_feeds

_EXACT = float(2**53)


def row_values(rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """The usual cells take no call, which would double their cost."""
    for row in rows:
        yield [
            # A spreadsheet shows 15 digits; the rest is the noise of binary fractions.
            (int(cell) if cell.is_integer() and abs(cell) < _EXACT else Decimal("%.15g" % cell))  # noqa: UP031
            if (kind := type(cell)) is float
            else cell.strip()
            if kind is str and "\r" not in cell
            else cell_value(cell)
            for cell in row
        ]


def cell_value(cell: Any) -> Any:
    """Of a cell that is no number."""
    kind = type(cell)
    if kind is str:
        return with_line_feeds(cell.strip())
    if kind is time:
        return cell.isoformat()
    if kind is timedelta:
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours}{str(rest).removeprefix('0')}"
    return cell.value if kind is CellError else cell
