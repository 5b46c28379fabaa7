"""CSV, TSV and their kin: the separator, and the rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from tagmill.model.errors import quote
from tagmill.reading.content import unreadable
from tagmill.reading.tables.header import HEADER_ROWS, SAMPLE_ROWS, Columns
from tagmill.reading.unpacking import split_lines, with_line_feeds

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = "\t;|,"

_PIECE_CHARS = 32_768
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[^\S\n]*$', re.IGNORECASE | re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"\s*[-+]?[\d.]+,\d+\s*")
# A comma that is neither a decimal one nor a sentence's.
_SEPARATING_COMMA = re.compile(r"(?<!\d),(?! )|,(?![\d ])")

csv.field_size_limit(2**31 - 1)  # the limits on files and memory bound a cell


class Lines:
    """A text's lines, split a piece at a time: a list of all would take twice the text's memory."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(map(split_lines, self._pieces()))

    def _pieces(self) -> Iterator[str]:
        text, start = self._text, 0
        while start < len(text):
            end = text.find("\n", start + _PIECE_CHARS) + 1 or len(text)
            yield text[start:end]
            start = end


class Delimited:
    """The lines of a text, and the separator that makes a table of them."""

    typed = False

    def __init__(self, text: str, separator: str | None, columns: Columns) -> None:
        text = with_line_feeds(text)
        if hint := _EXCEL_HINT.match(text):
            text, separator = text[hint.end() :], separator or hint[1]
        self._lines = lines = Lines(text)
        self.separator = (
            separator or _by_header(lines, columns) or _by_shape(list(islice(lines, SAMPLE_ROWS)))
        )

    def text_rows(self) -> Iterator[list[str]]:
        """The same rows as `rows`, for a look at a file that may be damaged further on."""
        return _split(self._lines, self.separator)

    def rows(self) -> Iterator[list[str]]:
        """Refuses a quote that is never closed, which would swallow the rows after it."""
        reader = _split(self._lines, self.separator, strict=True)
        done, numbered = 0, enumerate(self._lines)
        while True:
            try:
                for row in reader:
                    done = reader.line_num
                    yield row
                return
            except csv.Error as error:
                if reader.line_num > done + 1 or "end of data" in str(error):
                    raise unreadable(
                        f"the quote that opens in the row at line {done + 1} is not closed "
                        "properly, so the file is cut short or damaged"
                    ) from None
            # Text after a closing quote, as in `"A" grade`, harms no other line.
            line = next(line for number, line in numbered if number == done)
            yield from _split([line], self.separator)
            done += 1

    def spaced_rows(self) -> Iterator[list[str]]:
        """With the spaces after separators, which belong to a title such as "Sales, March"."""
        for row, spaced in zip(
            self.text_rows(), csv.reader(self._lines, delimiter=self.separator), strict=False
        ):
            yield spaced if len(spaced) == len(row) else row


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _by_header(lines: Lines, columns: Columns) -> str | None:
    """The separator that gives a row with all the columns."""
    if not columns.names:
        return None
    for most in (SAMPLE_ROWS, HEADER_ROWS):
        for separator in SEPARATORS:
            rows = _split((line for line in islice(lines, most) if separator in line), separator)
            if columns.find(row for row in rows if len(row) > 1) is not None:
                return separator
        # Quoted line breaks in the header, or a table of one column.
        for separator in SEPARATORS:
            if columns.find(islice(_split(lines, separator), most)) is not None:
                return separator
    return None


class _Run(NamedTuple):
    """The longest run of rows that a separator splits."""

    rows: int
    first_line: int
    last_split_line: int
    separator: str


def _by_shape(lines: list[str]) -> str:
    """The separator that splits the most rows in a row."""
    text = "".join(lines)
    present = [separator for separator in SEPARATORS if separator in text]
    if present == [","] and _is_one_column_of_numbers(lines):
        return "\t"
    if len(present) < 2:
        return present[0] if present else ","
    best, *rivals = sorted((_longest_run(lines, s) for s in present), key=lambda run: -run.rows)
    if best.rows < 2:
        commas = sum(len(row) > 1 for row in _split(lines, ","))
        return "," if commas > 1 or not best.rows else best.separator
    for rival in rivals:
        if rival.rows == best.rows or (rival.rows > 1 and rival.first_line > best.last_split_line):
            raise unreadable(
                f"both {quote(best.separator)} and {quote(rival.separator)} make a table of this "
                "file; set `separator` or `columns`"
            )
    return best.separator


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    first = next(line for line in lines if line.strip())
    return "," not in first and all(_DECIMAL_COMMA.fullmatch(x) for x in lines if "," in x)


def _longest_run(lines: list[str], separator: str) -> _Run:
    reader = _split(lines, separator)
    most = rows = first_line = start = last_split_line = done = 0
    for row in reader:
        line, done = lines[done], reader.line_num
        if len(row) > 1:
            last_split_line = done
            if not rows:
                if separator == "," and not _SEPARATING_COMMA.search(line):
                    continue
                start = done
            rows += 1
            if rows > most:
                most, first_line = rows, start
        elif line.strip(SEPARATORS + " \n"):
            rows = 0
    return _Run(most, first_line, last_split_line, separator)
