"""From bytes to JSON values, and back without the secrets that some senders include."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
import webencodings

from tagmill.events.fields import bad_event, too_large
from tagmill.model.errors import EventError, quote

# tusd repeats the uploader's request under this key, with its cookies and authorization.
_REQUEST = "HTTPRequest"
_REQUEST_AS_KEY = re.compile(_REQUEST + r'\\*"\s*:')  # in JSON, or in JSON inside a text
_BASE64_FIELDS = ("data_base64", "data")
_BASE64_KEY = '"data'  # how both start in JSON

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


def as_text(value: bytes, errors: str = "strict") -> str:
    try:
        text: str = webencodings.decode(value, "utf-8", errors)[0]
    except UnicodeDecodeError as error:
        raise bad_event(
            f"The message is not {error.encoding.upper()} at byte {error.start}. Send UTF-8."
        ) from None
    return text


def parse(text: str) -> Any:
    try:
        return _decode(text)
    except RecursionError:
        raise too_large("The message is nested far deeper than limits.nesting.") from None
    except (msgspec.ValidationError, ArithmeticError):
        raise too_large("The message has a number far longer than limits.digits.") from None
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
    if not text.strip():
        raise bad_event('The message is empty. Send a JSON object with a "path".')
    start = text[:200].partition(_REQUEST)[0]
    raise bad_event(f"The message {quote(start, 60)} is not JSON: {cause}. {_fix(text, cause)}")


def _fix(text: str, cause: str) -> str:
    place = re.search(r"byte (\d+)", cause)
    there = text.encode()[int(place[1]) :][:9] if place and "invalid character" in cause else b""
    opening = text.lstrip()[0]
    if "surrogate" in cause:
        return "A \\uD800 to \\uDFFF escape needs its other half: send valid Unicode."
    if "escape" in cause:
        return "In JSON a backslash is written twice."
    if there.startswith((b"NaN", b"Infinity")):
        return "JSON has no NaN or Infinity: send null, or a text."
    if there.startswith((b"// ", b"/*", b"#", b"```")):
        return "Leave out comments and code fences."
    if "trailing characters" in cause and opening in "{[":
        return "Send one event a message, or a JSON array of them."
    if opening in '{["]}':
        return "Send valid JSON, and all of it in one message or on one line."
    return "For plain paths, set events.format to path."


def without_secrets(value: bytes) -> bytes:
    """The same bytes, unless they hold tusd's request headers, in whatever envelope."""
    text = as_text(value, "replace")
    if _REQUEST not in text and _BASE64_KEY not in text:
        return value
    try:
        message = [parse(text)]  # the message itself may be a text to replace
        return _encode(message[0]) if drop_secrets(message) else value
    except (EventError, RecursionError):
        # Where the headers end cannot be told, so all that follows their start goes.
        found = _REQUEST_AS_KEY.search(text)
        return text[: found.end()].encode() if found else value


def drop_secrets(message: Any) -> bool:
    """Take the headers out of a parsed message. Return whether it had any."""
    if not isinstance(message, dict | list):
        return False
    found = False
    for key, value in message.items() if isinstance(message, dict) else enumerate(message):
        if key == _REQUEST and isinstance(value, dict):
            found |= value.pop("Header", None) is not None
        if not isinstance(value, str):
            found |= drop_secrets(value)
        elif (kept := _text_without_secrets(key, value)) != value:
            message[key], found = kept, True
    return found


def _text_without_secrets(key: str | int, text: str) -> str:
    if _REQUEST_AS_KEY.search(text) or _BASE64_KEY in text:
        return without_secrets(text.encode()).decode()
    if key in _BASE64_FIELDS:
        with suppress(ValueError):
            inner = b64decode(text)
            if (kept := without_secrets(inner)) != inner:
                return b64encode(kept).decode()
    return text
