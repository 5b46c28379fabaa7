"""Reads numbers as people write them. A ValueError's text completes "… which"."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from tagmill.model.errors import Code, EventError

_PLAIN = re.compile(r"-?[0-9]+\.[0-9]+").fullmatch
_ALL_PLAIN = re.compile(r"(?:-?+[0-9]++\.[0-9]++\n)*").fullmatch
_ALL_DIGITS = re.compile(r"(?:[0-9]++\n)*").fullmatch
_WRITTEN = re.compile(r"([-+−]?) ?([0-9.,'’ \xa0\u202f]+?)([eE][-+]?[0-9]{1,9})?").fullmatch
# Groups of two are the Indian way: 12,34,567.
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'’ \xa0\u202f])(?:[0-9]{2,3}\1)*[0-9]{3}").fullmatch


def check_digits(number: int | Decimal, most: int) -> int | Decimal:
    """Refuse a number that is too long written out, as 1e999999 is."""
    if isinstance(number, int):
        fits = number.bit_length() <= 3 * most or abs(number) < 10**most
    elif not number.is_finite():
        raise EventError(Code.BAD_VALUE, f"{number} is not a number that JSON can hold")
    elif len(text := str(number)) <= most and "E" not in text:
        fits = True
    else:
        fits = max(number.adjusted(), 0) + 1 + max(-int(number.as_tuple().exponent), 0) <= most
    if not fits:
        raise EventError(Code.TOO_LARGE, f"a number has more than {most} digits (limits.digits)")
    return number


def number_parser(
    most_digits: int, decimal: str | None = None, dot_may_group: bool = False
) -> Callable[[str], int | Decimal]:
    """With `dot_may_group`, 1.234 is as ambiguous as 1,234 always is."""
    fractions = dot_is_decimal(decimal, dot_may_group)

    def parse(text: str) -> int | Decimal:
        if len(text) <= most_digits:
            if fractions and _PLAIN(text):
                return Decimal(text)
            if text.isdigit() and text.isascii():
                return int(text)
        return _parse_written(text, most_digits, decimal, dot_may_group)

    return parse


def dot_is_decimal(decimal: str | None, dot_may_group: bool) -> bool:
    return decimal == "." or not (decimal or dot_may_group)


def plain_numbers(values: Sequence[Any], most_digits: int, fractions: bool) -> list[Any] | None:
    """What the parsers give, if all are texts like 12 or, with `fractions`, all like -1.5."""
    if set(map(type, values)) != {str} or max(map(len, values)) > most_digits:
        return None
    lines = "\n".join(values) + "\n"
    if lines.count("\n") != len(values):
        return None
    if _ALL_DIGITS(lines):
        return list(map(int, values))
    return list(map(Decimal, values)) if fractions and _ALL_PLAIN(lines) else None


def _parse_written(
    text: str, most_digits: int, decimal: str | None, dot_may_group: bool
) -> int | Decimal:
    written = _WRITTEN(text.strip())
    if not written:
        raise ValueError("is not a number")
    sign, body, exponent = written.groups("")
    mark = decimal or _decimal_mark(body, dot_may_group and not exponent, bool(exponent))
    whole, _, fraction = body.partition(mark)
    if grouped := _GROUPED(whole):
        whole = whole.replace(grouped[1], "")
    if not (whole + fraction).isdigit():
        raise ValueError("is not a number" + (f" with `decimal: '{decimal}'`" if decimal else ""))
    sign = "-" if sign in ("-", "−") else ""
    number = check_digits(Decimal(f"{sign}{whole}.{fraction}{exponent}"), most_digits)
    return number if fraction or exponent else int(number)


def _decimal_mark(body: str, dot_may_group: bool, scientific: bool) -> str:
    marks = [character for character in body if character in ".,"]
    if not marks:
        return "."
    last = marks[-1]
    if marks.count(last) > 1:
        return "," if last == "." else "."
    if len(marks) == 1 and (last == "," or dot_may_group) and not scientific and _GROUPED(body):
        raise ValueError(
            f'could have "{last}" for decimals or for thousands. '
            "Say which in the tag's template, with `decimal: '.'` or `decimal: ','`"
        )
    return last


def integer_parser(most_digits: int, decimal: str | None = None) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdigit() and text.isascii() and len(text) <= most_digits:
            return int(text)
        # A spreadsheet saves a long id as 1.23E+15, and its digits are lost.
        if "e" in text or "E" in text:
            raise ValueError("is not an integer")
        try:
            number = _parse_written(text, most_digits, decimal, dot_may_group=True)
        except ValueError as error:
            raise ValueError(str(error).replace("a number", "an integer")) from None
        return whole_number(number)

    return parse


def whole_number(number: int | Decimal) -> int:
    if number != int(number):
        raise ValueError("is not an integer. For fractions, give the tag `type: number`")
    return int(number)
