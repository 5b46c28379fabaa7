"""Runs a configuration's `tests`."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec import Struct, json

from tagmill.authoring.words import counted, spelled
from tagmill.config.document import Document
from tagmill.config.load import Config
from tagmill.config.pipelines import from_folder
from tagmill.config.settings import Case
from tagmill.engine.template import Tag, converter
from tagmill.events.message import PlainMessage
from tagmill.events.metadata import encode
from tagmill.model.errors import EventError, nearest, plain, quote
from tagmill.model.paths import is_object_store, nfc, split_address
from tagmill.model.values import to_text
from tagmill.processor.outcome import Outcome
from tagmill.processor.runner import Runner

MOST_DIFFERENCES = 10

_decode = json.Decoder(float_hook=Decimal).decode
_READ_AS = {
    int: converter("", Tag(type="number"), digits=4000),
    Decimal: converter("", Tag(type="number"), digits=4000),
    bool: converter("", Tag(type="boolean"), digits=4000),
}


class Result(Struct):
    """A test has passed if it has no `differences`."""

    name: str
    line: int
    differences: list[str]


async def run_cases(config: Config) -> list[Result]:
    document = Document(config.text)
    results = []
    async with Runner(config, wait=False) as runner:
        for index, case in enumerate(config.settings.tests):
            outcome = await runner.process([message_of(config, case)])
            found = list(_differences(case, outcome))
            if len(found) > MOST_DIFFERENCES:
                found[MOST_DIFFERENCES:] = [f"and {len(found) - MOST_DIFFERENCES:,} more"]
            name = plain(case.name or case.path or f"tests[{index}]")
            results.append(Result(name, document.line(("tests", index)), found))
    return results


def message_of(config: Config, case: Case) -> PlainMessage:
    """A path that starts with ./ is relative to the configuration file, as a root is.

    With no `source`, an address such as s3://bucket/key is that object, as it is for `explain`.
    """
    event = case.event if case.path is None else {"path": case.path, "source": case.source}
    if case.path and not case.source and (address := split_address(case.path)):
        event = {"source": address[0], "path": address[1]}
    if isinstance(event, str):
        return PlainMessage(event.encode())
    if isinstance(event, dict) and isinstance(path := event.get("path"), str):
        local = not is_object_store(str(event.get("source")))
        event = event | {"path": from_folder(config.path.parent, path) if local else path}
    return PlainMessage(encode(event))


def _differences(case: Case, outcome: Outcome) -> Iterator[str]:
    failure = next(iter(outcome.failures), None)
    if failure and failure.code != case.dead_letter:
        instead = f", not {case.dead_letter}" if case.dead_letter else ""
        message = plain(failure.message, 1000)
        yield f"failed with {failure.code} at stage {plain(failure.stage)}{instead}: {message}"
        return
    events = [_decode(value) for _, value, _ in outcome.events]
    gave = counted(len(events), "event")
    if outcome.skips and not events:
        gave = f"no event, since it was skipped ({outcome.skips[0]})"
    if case.dead_letter and not failure:
        yield f"expected the dead letter {case.dead_letter}, but it gave {gave}"
    if case.tags and not events:
        yield f"expected tags, but it gave {gave}"
    elif case.tags:
        for index, event in enumerate(events):
            where = f"events[{index}].tags" if len(events) > 1 else "tags"
            if event["kind"] == "created":
                yield from _compare(case.tags, event["tags"], where)
            else:
                yield f"expected tags, but the file was published as {event['kind']}"
    if case.events is not None and len(case.events) != len(events):
        yield f"expected {counted(len(case.events), 'event')}, but it gave {gave}"
    elif case.events:
        yield from _compare(case.events, events, "events")


def _compare(expected: Any, actual: Any, where: str) -> Iterator[str]:
    """A mapping needs only the keys that are expected. Null stands for an absent one."""
    if isinstance(expected, dict) and isinstance(actual, dict | None):
        actual = actual or {}
        for key, value in expected.items():
            at = f"{where}.{plain(key)}"
            if value is not None and key not in actual:
                close = nearest(key, actual.keys() - expected.keys())
                hint = f". There is {quote(close)}" if close else ""
                yield f"{at}: expected {_shown(value)}, but it is absent{hint}"
            else:
                yield from _compare(value, actual.get(key), at)
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _compare(*pair, f"{where}[{index}]")
    elif not _same(expected, actual):
        yield f"{where}: expected {_shown(expected)}, but it is {_shown(actual)}"


def _same(expected: Any, actual: Any) -> bool:
    """What was written is read as the type of what was published."""
    if any(isinstance(value, dict | list | None) for value in (expected, actual)):
        return expected is actual
    if isinstance(actual, str):
        return nfc(to_text(expected)) == nfc(actual)
    try:
        return bool(_READ_AS[type(actual)](expected) == actual)
    except EventError:
        return False


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return f"a list of {len(value):,}"
    return "absent" if value is None else spelled(value)
