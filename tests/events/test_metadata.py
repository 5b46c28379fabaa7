"""The metadata event, as a subscriber reads it."""

from hashlib import sha256

import pytest

from tests.support.engine import Mill

ID = sha256(b"pc\n/in/a.pdf").hexdigest()[:32]
FILE = {"path": "/in//./a.pdf", "source": "pc", "size": 0, "version": "7"}
ARRIVAL = FILE | {"modified": "2026-03-01T10:30:00+01:00", "time": 1.25, "tags": {"A": "a"}}
HEAD = {
    "schema": "tagmill.metadata/1",
    "pipeline": "p",
    "time_ms": 1250,
    "file": FILE | {"id": ID, "name": "a.pdf", "modified": "2026-03-01T09:30:00Z"},
}
DOCUMENTS = [
    {"selected": False, "datapages": [{}]},
    {"attributes": {"T": "t"}, "datapages": [{"selected": False}, {"tags": {"N": 1}}]},
    {"datapages": [{"number": 9}]},
]


def test_a_whole_event_has_the_path_as_it_came_and_only_the_selected_nodes():
    assert Mill().event(**ARRIVAL, attributes={"J": "j"}, documents=DOCUMENTS) == HEAD | {
        "id": ID,
        "kind": "created",
        "sequence": {"index": 0, "count": 1},
        "tags": {"A": "a"},
        "attributes": {"J": "j"},
        "groups": [
            {
                "index": 0,
                "documents": [
                    {
                        "index": 1,
                        "attributes": {"T": "t"},
                        "datapages": [{"index": 1, "number": 3, "tags": {"N": 1}}],
                    },
                    {"index": 2, "datapages": [{"index": 0, "number": 9}]},
                ],
            }
        ],
    }


def test_keep_unselected_puts_the_whole_tree_into_every_sequence():
    mill = Mill("keep_unselected: true\nstages: [{type: sequence, level: document, every: 1}]")
    marks = [
        [document.get("selected") for document in event["groups"][0]["documents"]]
        for event in mill.events(documents=DOCUMENTS)
    ]
    assert marks == [[False, None, False], [False, False, None]]


@pytest.mark.parametrize("stages", ["[]", "[{type: sequence, level: datapage, every: 1}]"])
def test_a_file_with_nothing_selected_gives_one_event(stages):
    mill = Mill(f"stages: {stages}")
    assert mill.event(selected=False, datapages=[{"selected": False}]) == mill.event()


@pytest.mark.parametrize(
    ("sent", "published", "suffix"),
    [
        ("removed", "removed", ""),
        ("created", "removed", ""),
        ("version_removed", "version_removed", "-v"),
    ],
)
def test_removed_and_dropped_files_are_sequence_0_of_0(sent, published, suffix):
    mill = Mill("stages: [{type: rules, rules: [{drop: true}]}]")
    assert mill.event(**ARRIVAL, kind=sent, documents=DOCUMENTS) == HEAD | {
        "id": ID + suffix,
        "kind": published,
        "sequence": {"index": 0, "count": 0},
        "tags": {},
    }


def test_a_removal_wants_no_file_and_no_required_tag():
    mill = Mill("root: /in\nread: {format: text}\ntemplate: {A: {required: true}}")
    assert mill.event("/in/a.txt", kind="removed")["kind"] == "removed"


def test_the_halves_of_a_rename_are_routed_each_on_its_own():
    events = Mill("root: /in").events("/in/a.pdf", kind="renamed", old_path="/in/a.pdf.part")
    assert [event["kind"] for event in events] == ["created"]
    outcome = Mill("root: /in").outcome("/out/a.pdf", kind="renamed", old_path="/in/a.pdf")
    assert (len(outcome.events), [f.code for f in outcome.failures]) == (1, ["no_pipeline"])


def test_the_values_that_a_tag_may_have():
    given = {"gone": None, "a": {"b": {"c": 1}, "gone": None}, "list": [1, None, "x", True]}
    assert Mill().tags(tags=given) == {"a_b_c": 1, "list": [1, "x", True]}
    for nested in ([[1]], [{"a": 1}]):
        assert Mill().failure(tags={"list": nested}).code == "bad_event"
