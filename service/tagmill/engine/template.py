"""A template's declaration of one tag, and the conversion of values to it."""

from collections.abc import Callable, Sequence
from datetime import date, tzinfo
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Meta

from tagmill.model import dates
from tagmill.model.errors import Code, EventError, SettingError, quote, suggest
from tagmill.model.numbers import (
    check_digits,
    dot_is_decimal,
    integer_parser,
    number_parser,
    plain_numbers,
    whole_number,
)
from tagmill.model.padded import Padded
from tagmill.model.settings import Section, listed
from tagmill.model.tree import Scalar, Value
from tagmill.model.values import NUMERIC, Kind, Type, to_text

# Gives None for a value that means "absent", and raises EventError for a wrong one.
Converter = Callable[[Any], Value | None]
ColumnConverter = Callable[[Sequence[Any]], list[Any]]

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
Texts = str | list[str]


class Tag(Section, kw_only=True):
    """Declares one tag."""

    type: Annotated[Type, Meta(description="What its values are converted to.")] = "text"
    many: Annotated[bool, Meta(description="The value is always a list.")] = False
    absent: Annotated[Texts, Meta(description="Texts that mean no value, such as n/a.")] = []
    format: Annotated[Texts, Meta(description="strptime formats of a date or datetime.")] = []
    timezone: Annotated[str | None, Meta(description="For times without an offset.")] = None
    decimal: Annotated[Literal[".", ","] | None, Meta(description="The decimal mark.")] = None
    aliases: Annotated[
        Texts, Meta(description="Its other names in events, columns and pairs.")
    ] = []
    required: Annotated[bool, Meta(description="An event without it is a dead letter.")] = False
    default: Annotated[Texts | None, Meta(description="The value when it has none.")] = None
    allowed: Annotated[Texts | None, Meta(description="The only values that it may have.")] = None

    @property
    def kind(self) -> Kind:
        return Kind(self.type, self.many)

    def check(self) -> None:
        """Refuse keys that would have no effect, and formats and zones that do not exist."""
        for key, types in (("format", _TIMES), ("timezone", _TIMES), ("decimal", NUMERIC)):
            if getattr(self, key) and self.type not in types:
                raise SettingError(f"needs `type: {types[0]}` or `type: {types[1]}`", key)
        for format in listed(self.format):
            try:
                dates.check_format(format)
            except ValueError as error:
                raise SettingError(f"{quote(format)} {error}", "format") from None
        self.zone()

    def zone(self) -> tzinfo | None:
        try:
            return ZoneInfo(self.timezone) if self.timezone else None
        except (KeyError, ValueError, OSError):
            fix = suggest(self.timezone or "", available_timezones(), "Use a name like Asia/Tokyo")
            raise SettingError(f"unknown zone {quote(self.timezone)}. {fix}", "timezone") from None


Template = dict[str, Tag]
_TIMES = ("date", "datetime")


def converter(name: str, tag: Tag, digits: int, semicolons: bool = False) -> Converter:
    """Convert values for one tag. In a table with `semicolons`, 1.234 is ambiguous."""
    from_text, from_other = _readers(tag, digits, semicolons)
    absent = frozenset(text.strip().lower() for text in listed(tag.absent))

    def one(value: Any) -> Scalar | None:
        try:
            if type(value) is str:
                if not value or value.isspace() or (absent and value.strip().lower() in absent):
                    return None
                return from_text(value)
            if type(value) is list:
                return only(value)
            if type(value) in (int, Decimal):
                check_digits(value, digits)
            if value is None or (absent and to_text(value) in absent):
                return None
            return from_other(value)
        except (ValueError, OverflowError) as error:
            reason = error if isinstance(error, ValueError) else "is out of range"
            message = f"tag {quote(name)} is {quote(to_text(value))}, which {reason}"
            raise EventError(Code.BAD_VALUE, message) from None
        except EventError as error:
            raise error if error.code is Code.BAD_VALUE else error.prefix(f"tag {quote(name)}")  # noqa: B904

    def several(value: Any) -> list[Scalar] | None:
        values = map(one, value if type(value) is list else [value])
        return [item for item in values if item is not None] or None

    def only(value: list[Any]) -> Scalar | None:
        values = several(value)
        if values and len(values) > 1:
            raise ValueError("are several values. Send one, or give the tag `many: true`")
        return values[0] if values else None

    return several if tag.many else one


def column_converter(name: str, tag: Tag, digits: int, semicolons: bool) -> ColumnConverter:
    """As `converter`, for many values. Numbers that are all written plainly go in one sweep."""
    convert = converter(name, tag, digits, semicolons)
    numeric = tag.type in NUMERIC and not (tag.many or tag.absent)
    fractions = tag.type == "number" and dot_is_decimal(tag.decimal, semicolons)

    def convert_all(values: Sequence[Any]) -> list[Any]:
        return (numeric and plain_numbers(values, digits, fractions)) or list(map(convert, values))

    return convert_all


def _readers(
    tag: Tag, digits: int, semicolons: bool
) -> tuple[Callable[[str], Scalar], Callable[[Any], Scalar]]:
    """How to read text, and how to read a value that has a type already."""
    decimal = tag.decimal
    if tag.type == "text":
        return partial(normalize, "NFC"), to_text
    if tag.type == "boolean":
        return _boolean, lambda value: _boolean(to_text(value))
    if tag.type == "integer":
        return integer_parser(digits, decimal), lambda value: whole_number(_number(value))
    if tag.type == "number":
        return number_parser(digits, decimal, semicolons), _number
    parse, zone = dates.moment_parser(listed(tag.format)), tag.zone()
    finish: Callable[[date, tzinfo | None], date] = (
        dates.to_date if tag.type == "date" else dates.to_utc
    )
    return (
        lambda text: finish(parse(text), zone),
        lambda value: finish(value if isinstance(value, date) else parse(to_text(value)), zone),
    )


def _boolean(text: str) -> bool:
    value = _BOOLEANS.get(text.strip().lower())
    if value is None:
        raise ValueError("is not a boolean. Use true or false, yes or no, 1 or 0")
    return value


def _number(value: Any) -> int | Decimal:
    if type(value) is int or type(value) is Decimal:
        return value
    if type(value) is Padded:
        return value.number
    raise ValueError("is not a number")
