"""The AsyncAPI 3 description of tagmill's topics, keys and headers."""

from importlib.metadata import version
from typing import Any

from tagmill.events.dead_letter import MESSAGE_CHARS, PREFIX
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import Code

_Json = dict[str, Any]

_DIGITS = "^-?[0-9]+$"
_TIME = {"pattern": _DIGITS, "description": "The event's first time, in milliseconds since 1970."}
_ITEMS = {
    "pattern": "^[0-9]+(,[0-9]+)*$",
    "description": "Which of the message's events failed, from 0. A replay repeats only these.",
}
_ITEM_COUNT = {
    "pattern": _DIGITS,
    "description": "How many events it had. A replay that finds another number repeats them all.",
}
_FAILURE: dict[str, _Json] = {
    "message": {"maxLength": MESSAGE_CHARS, "description": "The cause and the fix."},
    "pipeline": {"description": "The pipeline's name. Empty before routing."},
    "topic": {"description": "The topic that the message was read from."},
    "partition": {"pattern": _DIGITS, "description": "Its partition there."},
    "offset": {"pattern": _DIGITS, "description": "Its offset there."},
    "time_ms": _TIME,
}


def document() -> _Json:
    """With the default topic names. The payloads are the JSON Schemas that lie beside it."""
    kafka = KafkaSettings()
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "tagmill",
            "version": version("tagmill"),
            "description": "Turns file arrivals into clean, searchable metadata. The topics' "
            "names are the defaults. Read every topic with `isolation.level=read_committed`.",
        },
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": kafka.broker_list[0], "protocol": "kafka"}},
        "channels": {
            "arrivals": _channel(
                kafka.input_topics[0],
                "Files that were created, removed or renamed (`kafka.input`). The notifications "
                "of object stores and upload servers are also read here, as they come.",
                _arrival(),
            ),
            "metadata": _channel(
                kafka.output,
                "A log of changes (`kafka.output`), not to be compacted. The partition is Kafka's "
                "murmur2 hash of `file.id`, so all of a file's events are in order.",
                _metadata(),
            ),
            "deadLetters": _channel(
                kafka.dead_letters,
                "Arrivals that failed (`kafka.dead_letters`).",
                _dead_letter(
                    "A stage's name, or decode, route, read, template, clean or publish.",
                    [code.value for code in Code],
                    items=_ITEMS,
                    item_count=_ITEM_COUNT,
                ),
            ),
            "indexDeadLetters": _channel(
                kafka.output + ".{engine}.dead",
                "Metadata events that `tagmill index` could not read, or that the index refused.",
                _dead_letter("decode or index.", [Code.BAD_EVENT.value, "refused"]),
            )
            | {"parameters": {"engine": {"enum": ["opensearch", "solr"]}}},
        },
        "operations": {
            "emitArrival": _operation("send", "arrivals", "emit, watch, receive and replay"),
            "receiveArrival": _operation("receive", "arrivals", "run"),
            "publishMetadata": _operation("send", "metadata", "run"),
            "publishDeadLetter": _operation("send", "deadLetters", "run"),
            "receiveDeadLetter": _operation("receive", "deadLetters", "dead-letters"),
            "receiveMetadata": _operation("receive", "metadata", "tail and index"),
            "publishIndexDeadLetter": _operation("send", "indexDeadLetters", "index"),
        },
    }


def _channel(address: str, description: str, message: _Json) -> _Json:
    return {"address": address, "description": description, "messages": {message["name"]: message}}


def _operation(action: str, channel: str, commands: str) -> _Json:
    return {
        "action": action,
        "channel": {"$ref": f"#/channels/{channel}"},
        "summary": f"By {commands}.",
    }


def _headers(headers: dict[str, _Json], required: tuple[str, ...] = ()) -> _Json:
    return {
        "type": "object",
        "properties": {PREFIX + name: {"type": "string", **rest} for name, rest in headers.items()},
        "required": [PREFIX + name for name in required],
    }


def _key(description: str, **rest: str) -> _Json:
    key = {"type": "string", "description": description, **rest}
    return {"kafka": {"key": key, "bindingVersion": "0.5.0"}}


def _arrival() -> _Json:
    return {
        "name": "arrival",
        "summary": "One arrival, or a JSON array of them. Only a replay has headers.",
        "payload": {"$ref": "arrival.schema.json"},
        "headers": _headers({"time_ms": _TIME, "items": _ITEMS, "item_count": _ITEM_COUNT}),
        "bindings": _key("Anything that is the same for one file. tagmill sends `file.id`."),
    }


def _metadata() -> _Json:
    return {
        "name": "metadata",
        "summary": "One sequence of one file, or its removal.",
        "payload": {"$ref": "metadata.schema.json"},
        "bindings": _key(
            "The event's `id`: `file.id`, then `-N` for a sequence N above 0, or `-v` for "
            "`version_removed`.",
            pattern="^[0-9a-f]{32}(-[1-9][0-9]*|-v)?$",
        ),
    }


def _dead_letter(stages: str, codes: list[str], **more: _Json) -> _Json:
    headers: dict[str, _Json] = {
        "stage": {"description": stages},
        "code": {"enum": codes},
        **_FAILURE,
        **more,
    }
    return {
        "name": "deadLetter",
        "summary": "The failed message's key, value and headers, with headers that say why. "
        "One that does not fit the topic keeps only these.",
        "contentType": "application/octet-stream",
        "payload": {"type": ["string", "null"], "format": "binary"},
        "headers": _headers(headers, ("stage", "code", "message", "topic", "partition", "offset")),
        "bindings": _key("The failed message's key."),
    }
