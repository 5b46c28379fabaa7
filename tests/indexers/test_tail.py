import json
import re
import subprocess
import sys

import pytest
from confluent_kafka import Producer

from tagmill.cli.main import main
from tagmill.indexers.subscription import Subscription, parse_event
from tagmill.indexers.view import readable
from tagmill.kafka.settings import KafkaSettings
from tests.indexers.events import created, event, removed
from tests.support.kafka import unique
from tests.support.tools import PROJECT, TAGMILL

PAGES = [{"index": 0, "number": 1, "tags": {"Customer": "1007"}}]
EVENTS = [
    event("/a", 1, tags={"Year": 2022, "Lot": ["x", "y=z"], "Mass": 0.5}),
    event("/b", 2, tags={"Year": 2023}, pipeline="print"),
    event("/c", 3, groups=[{"index": 0, "documents": [{"index": 0, "datapages": PAGES}]}]),
    *removed("/d", 4),
]


@pytest.fixture(scope="module")
def topic(kafka):
    name = kafka.topic()
    producer = Producer(kafka.options | {"transactional.id": unique()})
    producer.list_topics(name, timeout=60)
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(name, event("/aborted", 1))
    producer.flush(60)
    producer.abort_transaction(60)
    kafka.produce(name, [b"not an event", (b"tombstone", None), *EVENTS])
    kafka.wait_for(name, len(EVENTS) + 2)
    return name


@pytest.fixture
def settings(kafka, topic, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAGMILL_KAFKA_BROKERS", kafka.brokers)
    monkeypatch.setenv("TAGMILL_KAFKA_OUTPUT", topic)
    return KafkaSettings(brokers=kafka.brokers, output=topic)


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ("", [0, 1, 2, 3]),
        ("--pipeline print --pipeline other", [1]),
        ("--tag Year", [0, 1]),
        ("--tag Year=2022 --tag Lot=y=z", [0]),
        ("--tag Year=2023 --tag Lot", []),
        ("--tag Customer=1007", [2]),
    ],
)
def test_prints_committed_events(settings, capsys, monkeypatch, options, shown):
    monkeypatch.setattr("tagmill.monitoring.logs.configure_logging", lambda: None)
    monkeypatch.setattr(Subscription, "_warn", lambda *_, **__: None)
    assert main(["tail", "--drain", *options.split()]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert list(map(json.loads, lines)) == [json.loads(EVENTS[number]) for number in shown]


@pytest.mark.kafka
def test_prints_a_readable_view(settings):
    command = [TAGMILL, "tail", "--drain", "--format", "text", "--pipeline", "print"]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines == ["1970-01-01T00:00:00Z created print /b", "    Year: 2023"]


@pytest.mark.kafka
def test_follows_from_now_on(kafka, settings, monkeypatch):
    topic = kafka.topic()
    monkeypatch.setenv("TAGMILL_KAFKA_OUTPUT", topic)
    kafka.produce(topic, created("/before", 1))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([TAGMILL, "tail", "--format", "text"], **pipes) as tail:
        try:
            assert "Waiting" in tail.stderr.readline()
            kafka.produce(topic, [b"junk", *created("/after", 0)])
            assert tail.stdout.readline() == "1970-01-01T00:00:00Z created lab /after\n"
            assert "not a metadata event" in tail.stderr.readline()
        finally:
            tail.kill()


@pytest.mark.kafka
async def test_a_group_repeats_what_was_not_handled_and_nothing_else(settings):
    group = unique()

    async def paths(fail_at=None):
        found = []
        async with Subscription(settings, group=group, to_end=True) as events:
            async for one in events:
                if one.file.path == fail_at:
                    raise ZeroDivisionError
                found.append(one.file.path)
        return found

    with pytest.raises(ZeroDivisionError):
        await paths(fail_at="/d")
    assert (await paths())[-1] == "/d"
    assert await paths() == []


@pytest.mark.kafka
def test_the_manuals_example_runs(settings):
    manual = (PROJECT / "docs/subscribing.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", example], text=True)
    assert printed.splitlines()[-3:] == ["/a 2022", "/c None", "/d is gone"]


def test_the_readable_view_obeys_nothing_in_an_event():
    tags = {"[bold]Note": "a\nb\x1b[2J", "Lot": [1, "x"], "Text": "y" * 300}
    errors = [{"stage": "lookup", "code": "bad_value", "message": "no row"}]
    value = event("/a\x1b]0;x\x07", 1772357400250, index=1, count=40, tags=tags, errors=errors)
    assert readable(parse_event(value)).plain.splitlines() == [
        r"2026-03-01T09:30:00Z created lab /a\x1b]0;x\x07 (2 of 40)",
        r"    [bold]Note: a\nb\x1b[2J",
        '    Lot: [1,"x"]',
        f"    Text: {'y' * 200}…",
        "    ! lookup: no row",
    ]
