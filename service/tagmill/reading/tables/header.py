"""Which row is the header, and what its columns are called."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import count, islice

from msgspec import Struct

from tagmill.engine.vocabulary import fold
from tagmill.model.errors import quote

SAMPLE_ROWS = 1000  # from which a table's shape is judged
HEADER_ROWS = 10_000  # in which `columns` are looked for, so that a wrong file fails quickly

TextRow = Sequence[str]


class Columns(Struct):
    """The columns that a header must have. `key` gives a name and its aliases one spelling."""

    names: list[str]
    key: Callable[[str], str] = fold

    def find(self, rows: Iterable[TextRow]) -> int | None:
        """The index of the first row that has them all."""
        keys = set(map(self.key, self.names))
        for index, row in enumerate(islice(rows, HEADER_ROWS)):
            if len(row) >= len(keys) and keys.issubset(map(self.key, row)):
                return index
        return None

    def complaint(self, rows: Iterable[TextRow]) -> str:
        """Say what the nearest row lacks."""
        keys = set(map(self.key, self.names))
        filled = (row for row in rows if _filled(row))
        nearest = max(
            filled, key=lambda row: len(keys.intersection(map(self.key, row))), default=()
        )
        present = set(map(self.key, nearest))
        lacking = ", ".join(quote(name) for name in self.names if self.key(name) not in present)
        return (
            f"none of the first {HEADER_ROWS:,} rows has all of `columns`: "
            f"the nearest, {quote(', '.join(nearest))}, lacks "
            f"{lacking}; fix the header, or give the tag `aliases`"
        )


def guess_header(sample: list[TextRow]) -> int | None:
    """The index of the first row that is as wide as the data and more than half filled."""
    rows = [(index, row, filled) for index, row in enumerate(sample) if (filled := _filled(row))]
    if not rows:
        return None
    index = _first_that_fits(rows)
    return index - 1 if index and _names_only_the_last(sample[index - 1], sample[index]) else index


def is_one_name_short(sample: list[TextRow], index: int) -> bool:
    """Whether the row above the guessed header is the real one, less a name, as R writes it."""
    above, row = sample[index - 1], sample[index]
    return (
        index > 0
        and 1 < len(above) == _filled(above) == len(row) - 1
        and _is_words(above)
        and not _is_words(row[1:])
    )


def may_be_a_wider_header(above: TextRow, header: TextRow) -> bool:
    """Whether a title could as well name the columns, if every row leaves the last ones out.

    `above` has the spaces after its separators, by which a sentence gives itself away.
    """
    is_sentence = any(cell.startswith(" ") for cell in above[1:])
    return _filled(above) > len(header) > 1 and _is_words(above) and not is_sentence


def _first_that_fits(rows: list[tuple[int, TextRow, int]]) -> int:
    """Each row comes with its index, and its number of filled cells."""
    width = _data_width([row for _, row, filled in rows if filled > 1])
    if width is None:
        return next((index for index, _, filled in rows if filled > 1), rows[0][0])
    # Trailing separators and a sheet's margins make a row longer, but not its data wider.
    data = max(filled for _, row, filled in rows if len(row) == width)
    fits = [entry for entry in rows if len(entry[1]) >= data and 2 * entry[2] > data]
    # A spreadsheet pads "Exported,Monday" to the table's width, and a title's own commas can make
    # it wider than the table. Such a line gives way to a full row of words, if values follow that.
    full = next(place for place, (_, _, filled) in enumerate(fits) if filled == data)
    is_title = (
        0 < full < len(fits) - 1
        and all(filled > data or not row[data - 1].strip() for _, row, filled in fits[:full])
        and all(_is_words(row[:1]) for _, row, _ in fits[:full])
        and _is_words(fits[full][1])
        and not any(_is_words(row) for _, row, _ in fits[full + 1 :])
    )
    return fits[full if is_title else 0][0]


def _names_only_the_last(above: TextRow, row: TextRow) -> bool:
    """A data frame leaves its index columns unnamed, so its header can be ",count"."""
    return (
        len(above) == len(row) == _filled(row)
        and not above[0].strip()
        and bool(above[-1].strip())
        and not _is_words(row)
    )


def _data_width(rows: list[TextRow]) -> int | None:
    """The row length that has the most cells, if two rows share one."""
    lengths = Counter(map(len, rows))
    # An instrument's "setting,value" lines may outnumber the rows of the table below them.
    for place, row in enumerate(rows):
        if len(row) > 2:
            below = (other for other in rows[place:] if len(other) == len(row))
            if _is_words(row) and not all(map(_is_words, below)):
                lengths[2] -= place
            break
    shared = (length for length, rows_with_it in lengths.items() if rows_with_it > 1)
    return max(shared, key=lambda length: length * lengths[length], default=None)


def _filled(row: TextRow) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _is_words(row: TextRow) -> bool:
    return not any(cell.lstrip(" +-.")[:1].isdigit() for cell in row)


class Names:
    """Gives each column a name of its own, so that repeated and unnamed ones lose no cell."""

    def __init__(self, header: TextRow, key: Callable[[str], str]) -> None:
        self._key = key
        self._reserved = {key(cell.strip()) for cell in header}
        self._used: set[str] = set()
        self._repeats: Counter[str] = Counter()
        self.names: list[str] = []
        self.repeated: dict[str, str] = {}  # each made-up name's original
        for cell in header:
            self._add(cell.strip())

    def widen(self, width: int) -> None:
        while len(self.names) < width:
            self._add("")

    def _add(self, given: str) -> None:
        name = base = given or f"Column {len(self.names) + 1}"
        key = base_key = self._key(name)
        if key in (self._used if given else self._reserved):
            for number in count(self._repeats[base_key] + 2):
                self._repeats[base_key] += 1
                if (key := self._key(name := f"{base} {number}")) not in self._reserved:
                    break
            self.repeated[name] = base
        self._reserved.add(key)
        self._used.add(key)
        self.names.append(name)
