"""The cells of an xlsx sheet whose values, as calamine gives them, are not what people see.

- A number with a format such as `00000` has lost its zeros.
- A negative time, or a date before the workbook's calendar starts, has become a time of day.
- A formula that a program wrote, and that nothing has calculated, is blank or 0.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, time, timedelta
from functools import cache, lru_cache, partial
from typing import Any

from tagmill.reading.tables.cells import duration_text
from tagmill.reading.tables.number_formats import padder, time_kind
from tagmill.reading.tables.xlsx_parts import Parts

UNCALCULATED = "#UNCALCULATED"

_STYLE = re.compile(rb"""\ss=["'](\d{1,9})""")
_HOLDS_TEXT = re.compile(rb"""\st=["']str""")
# These start with a rare character and look behind it, which is several times as quick.
_NEGATIVE = rb"-(?<=<v>-)([^<]+)"
_FORMULA = rb"f(?<=<f)\b[^<>]*+(?:(?<=/)>|>[^<]*+</f>)\s*+"
_NO_RESULT = _FORMULA + rb"(<v ?/>|<v></v>|)\s*</c>"
_NO_RESULT_OR_ZERO = _FORMULA + rb"(<v ?/>|<v>0?</v>|)\s*</c>"
_OTHER_THAN_ZERO = re.compile(_FORMULA + rb"<v>(?!0?<)")
_NOTHING = rb"\0()"  # which XML cannot hold


class Corrections:
    """Finds those cells in the sheet's XML, and then mends them in its rows."""

    def __init__(self, parts: Parts, sheet: str) -> None:
        padders, times = _by_style(parts.formats, padder), _by_style(parts.formats, time_kind)
        padded, negative, formulas = parts.find(
            sheet,
            _with_style(padders),
            _NEGATIVE if times else _NOTHING,
            _NO_RESULT_OR_ZERO if parts.asks_to_calculate else _NO_RESULT,
        )
        self._changes: dict[int, list[tuple[int, Callable[[Any], Any]]]] = defaultdict(list)
        for row, column, attributes, _ in padded:
            if pad := padders.get(_style(attributes)):
                self._changes[row].append((column, pad))

        start = datetime(1904, 1, 1) if parts.is_1904 else datetime(1899, 12, 30)
        for row, column, attributes, days in negative:
            if (kind := times.get(_style(attributes))) and not _HOLDS_TEXT.search(attributes):
                change = partial(_negative, b"-" + days, start if kind == "date" else None)
                self._changes[row].append((column, change))

        # Some programs write 0 for every formula. Others calculate, and then a 0 is a result.
        is_calculated = cache(lambda: any(map(_OTHER_THAN_ZERO.search, parts.xml(sheet))))
        self._uncalculated: dict[int, list[int]] = defaultdict(list)
        for row, column, attributes, value in formulas:
            is_empty_text = value and _HOLDS_TEXT.search(attributes)
            if not (is_calculated() if b"0" in value else is_empty_text):
                self._uncalculated[row].append(column)

    def apply(self, rows: Iterator[list[Any]], first_column: int) -> Iterator[list[Any]]:
        """`rows` start at the top of the sheet, but leave out its blank margins."""
        return self._applied(rows, first_column) if self._changes or self._uncalculated else rows

    def _applied(self, rows: Iterator[list[Any]], first: int) -> Iterator[list[Any]]:
        for index, row in enumerate(rows):
            for column, change in self._changes.get(index, ()):
                if 0 <= (place := column - first) < len(row):
                    row[place] = change(row[place])
            if columns := self._uncalculated.get(index):
                _mark(row, {column - first for column in columns})
            yield row


def _by_style(formats: list[str], judge: Callable[[str], Any]) -> dict[int, Any]:
    """The verdicts that are not None."""
    verdicts = enumerate(map(cache(judge), formats))
    return {style: verdict for style, verdict in verdicts if verdict}


def _with_style(styles: Collection[int]) -> bytes:
    if 0 in styles:
        return rb"<c[\s>]()"  # any cell, since one that names no style has the first
    numbers = "|".join(map(str, styles)).encode()
    return rb"""s=["'](%b)["']""" % numbers if styles else _NOTHING


@lru_cache(maxsize=1024)
def _style(attributes: bytes) -> int:
    return int(named[1]) if (named := _STYLE.search(attributes)) else 0


def _negative(days: bytes, start: datetime | None, cell: Any) -> Any:
    """A date, counted back from `start`, or else a duration."""
    if type(cell) is not str:  # calamine took the format for a number's
        return cell
    try:
        span = timedelta(milliseconds=round(float(days) * 86_400_000))
        if start is None:
            return duration_text(span)
        moment = start + span
    except (OverflowError, ValueError):
        return days.decode(errors="replace")
    return moment.date() if moment.time() == time() else moment


def _mark(row: list[Any], places: set[int]) -> None:
    """A row of nothing but formulas is blank: it is a form's, and waits to be filled in."""
    is_filled = any(cell != "" for place, cell in enumerate(row) if place not in places)
    for place in places.intersection(range(len(row))):
        row[place] = UNCALCULATED if is_filled else ""
