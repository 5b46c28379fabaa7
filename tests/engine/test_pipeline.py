"""`when`, `on_error`, and the events that come out."""

import json

import pytest

from tests.support.engine import Mill, datapages, documents, pages

HALF_DONE = """
template: {N: {type: integer}}
stages:
  - type: rules
    name: halves
    level: datapage
    on_error: %s
    rules: [{set: {Seen: 'yes', Half: '{10 / N}'}}]
"""


def test_continue_undoes_the_whole_stage_and_lists_the_failure():
    event = Mill(HALF_DONE % "continue").event(datapages=pages(N=[5, 0]))
    assert [page["tags"] for page in datapages(event)] == [{"N": 5}, {"N": 0}]
    [error] = event["errors"]
    assert (error["stage"], error["code"]) == ("halves", "bad_value")
    assert "datapage 2" in error["message"]


def test_drop_publishes_a_removal_and_the_default_is_a_dead_letter():
    assert Mill(HALF_DONE % "drop").event(datapages=pages(N=[0]))["kind"] == "removed"
    failure = Mill(HALF_DONE % "dead_letter").failure(datapages=pages(N=[0]))
    assert (failure.pipeline, failure.stage) == ("p", "halves")


def test_when_decides_whether_a_stage_runs():
    mill = Mill("stages: [{type: extract, when: file.size > 1, tags: {A: {file: stem}}}]")
    assert [mill.tags(size=size) for size in (None, 1, 2)] == [{}, {}, {"A": "x"}]


def test_an_event_has_its_fixed_keys_and_leaves_out_empty_ones():
    event = Mill().event("/a/b.txt")
    file = {"id": event["id"], "path": "/a/b.txt", "name": "b.txt"}
    assert event == {
        "schema": "tagmill.metadata/1",
        "id": event["id"],
        "kind": "created",
        "pipeline": "p",
        "file": file,
        "sequence": {"index": 0, "count": 1},
        "tags": {},
    }


def test_no_stage_runs_for_removals():
    mill = Mill("stages: [{type: rules, rules: [{fail: ran}]}]")
    removed = mill.event(kind="removed", tags={"a": "b"})
    assert (removed["id"], removed["tags"]) == (removed["file"]["id"], {})
    version = mill.event(kind="version_removed", version="3")
    assert (version["id"], version["file"]["version"]) == (f"{removed['id']}-v", "3")


def test_a_large_tree_is_cut_between_documents_where_it_can_be():
    sizes = [3, 3, 3, 40, 3]
    tree = [
        {"tags": {"D": n}, "datapages": pages(T=["t" * 20] * size)} for n, size in enumerate(sizes)
    ]
    outcome = Mill(top="limits: {event_bytes: 900}").outcome(tags={"J": "j"}, documents=tree)
    events = [json.loads(value) for _, value, _ in outcome.events]
    assert max(len(value) for _, value, _ in outcome.events) <= 900
    assert [page["number"] for e in events for page in datapages(e)] == list(range(1, 53))
    assert [e["sequence"] for e in events] == [
        {"index": i, "count": len(events)} for i in range(len(events))
    ]
    assert [key.decode() for key, _, _ in outcome.events] == [event["id"] for event in events]
    assert all(event["tags"] == {"J": "j"} for event in events)
    pieces = [d["tags"]["D"] for event in events for d in documents(event)]
    assert [pieces.count(n) > 1 for n in range(5)] == [False, False, False, True, False]


def test_what_cannot_be_cut_is_too_large():
    limits = "limits: {event_bytes: 900, output_bytes: 5000}"
    whole, split = (
        Mill(top=limits),
        Mill("stages: [{type: sequence, level: datapage, every: 20}]", limits),
    )
    assert "datapage 2" in whole.failure(datapages=pages(T=["t", "t" * 900])).message
    assert "limits.event_bytes" in whole.failure(tags={"T": "t" * 900}).message
    assert "sequence 0" in split.failure(datapages=pages(T=["t" * 20] * 20)).message
    for mill in (whole, split):
        failure = mill.failure(datapages=[{}] * 200)
        assert (failure.stage, failure.code) == ("publish", "too_large")
        assert "limits.output_bytes" in failure.message


@pytest.mark.parametrize(
    "stage",
    [
        "type: extract, tags: {A: {file: stem}, N: {file: name}}",
        "type: lookup, table: t.csv, key: N, level: datapage",
        "type: filter, reset: true, datapage: 10 / N > 5",
        "type: sort, datapage: N, document: 1 / N",
        "type: levels, document: {begins: 'true'}, group: {begins: 1 / N > 0}",
        "type: sequence, level: datapage, begins: 1 / N > 0",
        "type: rules, when: 1 / min(N) > 0, rules: [{set: {A: a}}]",
    ],
)
def test_continue_leaves_no_trace_of_any_kind_of_stage(stage):
    template = "template: {N: {type: integer}}\n"
    rows = [{"selected": False, "tags": {"N": 1}}, *pages(N=[5, 0])]
    stages = f"stages: [{{{stage}, on_error: continue}}]"
    event = Mill(template + stages, tables={"t.csv": b"N,A\n5,a\n"}).event(datapages=rows)
    assert len(event.pop("errors")) == 1
    assert event == Mill(template).event(datapages=rows)
