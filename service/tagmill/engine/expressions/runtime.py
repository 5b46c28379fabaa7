"""What compiled expressions call. None is the absent value; callers test for it first."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Context, Decimal, DecimalException
from functools import reduce
from typing import Any

from tagmill.model.errors import Code, EventError, quote
from tagmill.model.numbers import check_digits, number_parser
from tagmill.model.tree import Job, Node, descendants
from tagmill.model.values import to_text

Number = int | Decimal

_QUOTIENTS = Context(prec=28)


class Arithmetic:
    """Exact within `limits.digits`. Only a quotient is rounded, to 28 digits."""

    def __init__(self, digits: int) -> None:
        self._digits = digits
        self._parse = number_parser(digits)
        self._exact = exact = Context(prec=2 * digits + 10)
        self._on_decimals: dict[str, Callable[[Number, Number], Decimal]] = {
            "+": exact.add,
            "-": exact.subtract,
            "*": exact.multiply,
            "/": _QUOTIENTS.divide,
            "//": self._floor,
            "%": lambda a, b: exact.subtract(a, exact.multiply(b, self._floor(a, b))),
        }

    def operation(self, sign: str, on_integers: Any) -> Callable[[Number, Number], Number]:
        on_decimals, digits = self._on_decimals[sign], self._digits

        def operate(a: Number, b: Number) -> Number:
            try:
                if on_integers and type(a) is int and type(b) is int:
                    return check_digits(on_integers(a, b), digits)
                return check_digits(_without_exponent(on_decimals(a, b)), digits)
            except (ZeroDivisionError, DecimalException):
                message = f"{to_text(a)} {sign} {to_text(b)} divides by zero"
                raise EventError(Code.BAD_VALUE, f"{message}. Test the divisor first") from None

        return operate

    def _floor(self, a: Number, b: Number) -> Decimal:
        return self._exact.divide(a, b).to_integral_value(ROUND_FLOOR)

    def total(self, numbers: list[Number]) -> Number:
        if Decimal not in map(type, numbers):
            return check_digits(sum(numbers), self._digits)
        return check_digits(reduce(self._exact.add, numbers), self._digits)

    def number(self, text: str) -> Number:
        try:
            return self._parse(text)
        except ValueError as error:
            message = f"number() was given {quote(text)}, which {error}"
            raise EventError(Code.BAD_VALUE, f"{message}. Test it with is_number()") from None

    def is_number(self, text: str) -> bool:
        try:
            self._parse(text)
        except (ValueError, EventError):
            return False
        return True


def _without_exponent(number: Decimal) -> Decimal:
    """100 / 0.1 is 1.00E+3 to Python, and 1000 to everyone else."""
    return Decimal(int(number)) if number.adjusted() >= 0 and "E" in str(number) else number


def negate(number: Number) -> Number:
    return -number if isinstance(number, int) or not number else number.copy_negate()


def present(*values: Any) -> list[Any] | None:
    return [value for value in values if value is not None] or None


def character(text: str, index: int) -> str | None:
    return text[index] if -len(text) <= index < len(text) else None


def values_below(node: Job | Node, name: str, many: bool) -> list[Any] | None:
    """The tag's values on the selected nodes below, at the nearest level that has it."""
    layer = node.children
    while layer:
        values: list[Any] = [n.tags[name] for n in layer if n.selected and name in n.tags]
        if values:
            return [item for value in values for item in value] if many else values
        layer = [child for parent in layer if parent.selected for child in parent.children]
    return None


def distinct(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def find_attribute(name: str, node: Job | Node, *ancestors: Job | Node) -> str | None:
    for places in ([node], (below for below in descendants(node) if below.selected), ancestors):
        for place in places:
            if place.attributes and name in place.attributes:
                return place.attributes[name]
    return None
