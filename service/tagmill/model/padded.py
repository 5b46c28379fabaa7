"""A spreadsheet's number that is shown with leading zeros."""

from decimal import Decimal

from msgspec import Struct


class Padded(Struct, frozen=True, gc=False):
    """A numeric tag takes the number, and any other the text, such as `012-3456`."""

    text: str
    number: int | Decimal

    def __str__(self) -> str:
        return self.text
