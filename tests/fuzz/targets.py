"""Each target takes any bytes, and raises only where tagmill is at fault."""

import json
from collections.abc import Callable
from copy import deepcopy
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from tagmill.config.load import parse_config
from tagmill.events.arrival import Arrival
from tagmill.events.decoding import Decoder
from tagmill.events.message import PlainMessage
from tagmill.events.metadata import encode
from tagmill.events.settings import EventSettings
from tagmill.model.errors import ConfigError, EventError
from tagmill.model.paths import file_id
from tagmill.model.settings import Limits
from tagmill.processor.outcome import Outcome
from tagmill.processor.processor import Processor
from tests.fuzz import seeds
from tests.support.notifications import encoded

TABLES = {"t.csv": b"Batch,Site\nE1,North\n"}
ARRIVALS = list(map(encoded, seeds.ARRIVALS))


def load(text):
    try:
        return Processor(parse_config(text, Path("/fuzz/tagmill.yaml"), dict(TABLES)))
    except ConfigError as refusal:
        assert str(refusal).encode()
        return None


def load_pipeline(events=None, **pipeline):
    config = {
        "events": events or {},
        "limits": {"pattern_seconds": 0.1},
        "pipelines": [{"name": "p", "template": seeds.TEMPLATE, **pipeline}],
    }
    return load(encoded(config).decode())  # JSON is YAML


def run(processor, values):
    """Return the events."""
    events = []
    for value in values if processor else ():
        outcome = processor.finish(PlainMessage(value), {})
        if isinstance(outcome, Outcome):
            for failure in outcome.failures:
                assert failure.code != "internal", failure
                assert failure.message.encode()
            events += [json.loads(event[1]) for event in outcome.events]
    return events


def parts(data, count):
    return [*data.decode(errors="ignore").split("\n", count - 1), *[""] * count][:count]


PLAIN = load_pipeline()
MAPPED = load_pipeline(
    {
        "format": "path",
        "map": {"path": "data.files.0.name", "kind": "data.op"},
        "kinds": {"put": "created"},
        "tags": {"N": "data.user.id", "Whole": "Event"},
    }
)
QUICK = Decoder(EventSettings(), Limits())
# With tags to look for, it never takes a quick way.
GENERAL = Decoder(EventSettings(tags={"Unused": "no.message.has.this.field"}), Limits())


def paths(data):
    source, path, root, glob = parts(data, 4)
    tags = {"A": {"folder": 1, "optional": True}, "B": {"parent": 0, "optional": True}}
    stages = [
        {"type": "extract", "tags": tags},
        {"type": "extract", "pairs": "=", "unescape": True},
    ]
    for processor in (PLAIN, load_pipeline(template={}, root=root, include=glob, stages=stages)):
        for event in run(processor, [encoded({"source": source, "path": path})]):
            assert event["file"]["path"] == path
            assert event["file"]["id"] == file_id(source, path)


def notifications(data):
    items = QUICK.decode(data, ())
    assert items
    for item, general in zip(items, GENERAL.decode(data, ()), strict=False):
        if isinstance(item, Arrival):
            assert item.kind != "renamed"
            assert all(time.tzinfo is UTC for time in (item.time, item.modified) if time)
            # As `tagmill receive` passes it on.
            (again,) = QUICK.decode(encode(item), ())
            assert again == item
            # The quick way does not look into fields that it ignores.
            assert isinstance(general, EventError) or (general.path, general.kind) == (
                item.path,
                item.kind,
            )
    run(PLAIN, [data])
    run(MAPPED, [data])


def fields(data):
    """A notification with odd values in its fields, which changing its bytes seldom leads to."""
    message = [deepcopy(seeds.NOTIFICATIONS[sum(data[:1]) % len(seeds.NOTIFICATIONS)])]
    for place, value in zip(data[1:9:2], data[2:9:2], strict=False):
        places = list(_places(message))
        parent, key = places[place % len(places)]
        parent[key] = deepcopy(seeds.ODD_VALUES[value % len(seeds.ODD_VALUES)])
    notifications(encoded(message[0]))


def _places(parent):
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(value, dict | list):
            yield from _places(value)


def values(data):
    """A text as the value of a tag of each type."""
    (text,) = parts(data, 1)
    run(PLAIN, [encoded({"path": "a", "tags": {name: text}}) for name in seeds.TEMPLATE])


def layouts(data):
    layout, path = parts(data, 2)
    run(load_pipeline(stages=[{"type": "extract", "layout": layout}]), [encoded({"path": path})])


def expressions(data):
    (text,) = parts(data, 1)
    for stage in (
        {"type": "rules", "rules": [{"set": {"Out": f"{{{text}}}"}}, {"set": {"Text": "{Out}."}}]},
        {"type": "rules", "level": "datapage", "rules": [{"when": text, "set": {"N": "1"}}]},
        {"type": "sort", "datapage": [text]},
    ):
        run(load_pipeline(stages=[stage]), ARRIVALS)


def replacements(data):
    pattern, replacement, text = parts(data, 3)
    cleaners = [{"regex": pattern, "replace": replacement}]
    processor = load_pipeline(
        template={}, clean={"names": cleaners, "values": cleaners, "max_bytes": 20}
    )
    run(processor, [encoded({"path": "a", "tags": {text: text, "Many": [text, "a"]}})])


def configurations(data):
    run(load(data.decode(errors="ignore")), ARRIVALS)


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]


def _utf8(texts):
    return [text.encode() for text in texts]


TARGETS = {
    check.__name__: Target(check, its_seeds)
    for check, its_seeds in [
        (paths, _utf8(seeds.PATHS)),
        (notifications, list(map(encoded, seeds.NOTIFICATIONS))),
        (fields, [bytes([n, n, n]) for n in range(len(seeds.NOTIFICATIONS))]),
        (values, _utf8(["-1.234,50", "1e5", "3 March 2026", "2026-03-29T02:30:00+01:00", "yes"])),
        (layouts, _utf8(seeds.LAYOUTS)),
        (expressions, _utf8(seeds.EXPRESSIONS)),
        (replacements, _utf8(seeds.REPLACEMENTS)),
        (configurations, _utf8(seeds.CONFIGURATIONS)),
    ]
}
