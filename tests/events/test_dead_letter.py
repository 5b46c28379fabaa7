"""A dead letter's headers, and what a replay makes of them."""

import json

import pytest

from tagmill.events.dead_letter import REPLAY_MARKS, Failure, dead_letter_headers, replay_marks
from tagmill.events.message import PlainMessage
from tests.support.engine import Mill
from tests.support.notifications import encoded


def headers_of(failure, original=()):
    return dead_letter_headers(failure, original, "in", 2, 30)


def test_the_senders_headers_stay_and_those_of_an_earlier_failure_go():
    own = [("trace", b"1"), ("empty", None), ("trace", b"2")]
    earlier = [("tagmill.code", b"timeout"), ("tagmill.items", b"1")]
    failure = Failure(0, "check", "bad_value", "ü" * 5000, "lab", time_ms=0)
    assert headers_of(failure, earlier + own) == [
        *own,
        ("tagmill.stage", b"check"),
        ("tagmill.code", b"bad_value"),
        ("tagmill.message", "ü".encode() * 1000),
        ("tagmill.pipeline", b"lab"),
        ("tagmill.topic", b"in"),
        ("tagmill.partition", b"2"),
        ("tagmill.offset", b"30"),
        ("tagmill.time_ms", b"0"),
    ]


@pytest.mark.parametrize(
    ("pipeline", "arrival", "stage", "code"),
    [
        ("", {"size": "big"}, "decode", "bad_event"),
        ("root: /elsewhere", {}, "route", "no_pipeline"),
        ("stages: [{type: extract, layout: '{A}-{B}'}]", {}, "extract", "path_mismatch"),
        ("stages: [{type: rules, name: mine, rules: [{fail: x}]}]", {}, "mine", "bad_value"),
        ("template: {A: {allowed: [a]}}", {"tags": {"A": "b"}}, "template", "bad_value"),
        ("template: {A: {required: true}}", {}, "template", "missing_tag"),
        ("", {"tags": {"A": "a" * 1_000_000}}, "publish", "too_large"),
    ],
)
def test_each_step_has_its_stage_and_code(pipeline, arrival, stage, code):
    failure = Mill(pipeline).failure(**arrival)
    assert (failure.stage, failure.code) == (stage, code)
    assert failure.pipeline == ("" if stage in ("decode", "route") else "p")


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ({}, (5, None)),
        ({"time_ms": b"0", "items": b"0,2", "item_count": b"3"}, (0, {0, 2})),
        ({"items": b"0,2"}, (5, {0, 2})),
        ({"time_ms": b"-7", "items": b"0,2", "item_count": b"4"}, (-7, None)),
        ({"time_ms": b"9" * 30, "items": b"-1"}, (5, None)),
        ({"time_ms": None, "items": b"0,"}, (5, None)),
    ],
)
def test_the_marks_of_a_message_with_three_events(marks, expected):
    headers = [(f"tagmill.{name}", value) for name, value in marks.items()]
    assert replay_marks(PlainMessage(b"", 5, headers), 3) == expected


def test_a_replay_that_fails_as_a_whole_keeps_its_marks():
    marks = [("tagmill.items", b"1,2"), ("tagmill.item_count", b"3")]
    assert headers_of(Failure(0, "read", "timeout", "", items=[1, 2]), marks)[-2:] == marks


def test_a_replay_loses_nothing_when_a_mended_map_finds_more_events():
    def mill(kinds):
        return Mill(top=f"events: {{map: {{path: f, kind: op, old_path: was}}, kinds: {kinds}}}")

    body = encoded([{"op": "mv", "was": "a", "f": "b"}, {"op": "mv", "was": "c", "f": "d"}])
    [failure] = mill("{}").processor.finish(PlainMessage(body), {}).failures
    marks = [header for header in headers_of(failure) if header[0] in REPLAY_MARKS]
    again = mill("{mv: renamed}").processor.finish(PlainMessage(body, None, marks), {})
    assert [json.loads(value)["file"]["path"] for _, value, _ in again.events] == list("abcd")
