"""JSON objects in data files, with numbers kept exact."""

import re
from decimal import Decimal
from typing import Any

import msgspec

from tagmill.model.errors import quote
from tagmill.model.settings import Limits
from tagmill.reading.content import past_limit, unreadable

_MALFORMED = re.compile(r"JSON is malformed: (.+) \(byte (\d+)\)")
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def parse_object(text: str, limits: Limits) -> dict[str, Any]:
    try:
        value = _decode(text)
    except RecursionError:
        raise past_limit("it is nested deeper", "nesting", limits) from None
    except (msgspec.ValidationError, ArithmeticError):
        raise past_limit("a number has more digits", "digits", limits) from None
    except msgspec.DecodeError as error:
        raise unreadable(f"not JSON: {_mistake(text, error)}") from None
    if not isinstance(value, dict):
        raise unreadable('not a JSON object, such as {"Tag": "value"}')
    return value


def _mistake(text: str, error: msgspec.DecodeError) -> str:
    """Nobody can find a byte's number in an editor, so show what is there."""
    if not (found := _MALFORMED.match(str(error))):
        return "it ends before its object does"
    place = int(found[2])
    around = text.encode()[max(0, place - 20) : place + 20].decode(errors="ignore")
    return f"{found[1]} in {quote(around.strip())}"
