"""Excel's number formats, as far as they change what a number means.

Most only dress a quantity, whose exact value is what counts. One that pads with zeros makes a code
of it: the postcode 01067 is stored as 1067, with the format `00000`.
"""

import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from tagmill.model.padded import Padded

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|general|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
# Of thousands, percentages, fractions, exponents, texts, dates and times.
_NOT_OF_A_CODE = frozenset(",%/?@eEdDmMyYhHsS")
_MOST_CHARACTERS = 255  # Excel's own limit

# Those that a workbook names only by their numbers. None of these pads.
BUILT_IN_TIMES = dict.fromkeys(("14", "15", "16", "17", "22"), "d") | dict.fromkeys(
    ("18", "19", "20", "21", "45", "47"), "s"
)


def time_kind(code: str) -> Literal["date", "time"] | None:
    tokens = set(_TOKEN.findall(code[:_MOST_CHARACTERS].lower()))
    return "date" if tokens & {"y", "d"} else "time" if tokens & {"h", "s"} else None


def padder(code: str) -> Callable[[Any], Any] | None:
    """What gives a cell as it is shown, if this format pads with zeros."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_MOST_CHARACTERS]):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    sections = [_Section(tokens) for tokens in parts[:3] if "@" not in tokens]
    if not any(section.pads for section in sections):
        return None
    # Without conditions, the sections are for positive numbers, negative ones and zero.
    if len(sections) > 1 and not sections[0].condition:
        sections[0].condition = (operator.gt if len(sections) == 3 else operator.ge, Decimal(0))
        sections[1].condition = sections[1].condition or (operator.lt, Decimal(0))

    def show(cell: Any) -> Any:
        if type(cell) is int or type(cell) is Decimal:
            for section in sections:
                if not section.condition or section.condition[0](cell, section.condition[1]):
                    return section.show(cell) if section.pads else cell
        return cell

    return show


class _Section:
    """What lies between semicolons: places for digits, with literal texts around them."""

    def __init__(self, tokens: list[str]) -> None:
        self.condition: tuple[Callable[[Any, Any], bool], Decimal] | None = None
        self._places: list[str] = []  # of the whole part: what each shows when it gets no digit
        self._literals = [""]  # before each of those, and after the last
        self._decimals: str | None = None
        is_quantity = False
        for token in tokens:
            if condition := _CONDITION.fullmatch(token):
                self.condition = (_COMPARISONS[condition[1]], Decimal(condition[2]))
            elif token.startswith("["):  # a colour, a locale, or a currency as in [$€-407]
                is_quantity |= token.startswith("[$") and not token.startswith("[$-")
            elif token == "." and self._decimals is None:
                self._decimals = ""
            elif token == "." or token in _NOT_OF_A_CODE:
                is_quantity = True
            elif token.lower() not in ("0", "#", "general"):
                self._literals[-1] += _literal(token)
            elif self._decimals is not None:
                self._decimals += token
            else:
                self._places.append("" if token == "#" else "0")
                self._literals.append("")
        is_quantity |= "Sc" in map(unicodedata.category, "".join(self._literals))
        has_zeros = "0" in self._places[:-1] or self._literals[0].startswith("0")
        self.pads = bool(self._places) and has_zeros and not is_quantity
        self._is_all_zeros = set(tokens) == {"0"}

    def show(self, number: int | Decimal) -> Any:
        """The number itself, where the format would round it."""
        if self._is_all_zeros and type(number) is int and number >= 0:
            return str(number).zfill(len(self._places))
        whole, _, fraction = f"{Decimal(number).copy_abs():f}".partition(".")
        if len(fraction) > len(self._decimals or ""):
            return number
        # Places fill from the right, and the first takes all the digits that are left.
        digits = whole.lstrip("0")
        if (spare := len(self._places) - len(digits)) >= 0:
            filled = [*self._places[:spare], *digits]
        else:
            filled = [digits[: 1 - spare], *digits[1 - spare :]]
        if self._decimals is not None:
            filled[-1] += "." + fraction.ljust(len(self._decimals.rstrip("#")), "0")
        text = "".join(map(operator.add, self._literals, [*filled, ""])).strip()
        return Padded("-" + text if number < 0 and not self._has_own_sign() else text, number)

    def _has_own_sign(self) -> bool:
        """A section that is only for negative numbers spells out how they look."""
        compare, bound = self.condition or (None, 0)
        return compare in (operator.lt, operator.le) and bound <= 0


def _literal(token: str) -> str:
    if token[0] in "_*":  # a space as wide as the next character, and a filler
        return " " if token[0] == "_" else ""
    return token[1] if token[0] == "\\" and len(token) == 2 else token.strip('"')
