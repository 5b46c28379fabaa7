import pytest

from tests.support.engine import Mill, datapages, pages, refusal

TEMPLATE = "template: {A: {}, No: {}, N: {type: integer}, L: {many: true}}"


def rules(text, level="job"):
    return f"{TEMPLATE}\nstages: [{{type: rules, level: {level}, rules: [{text}]}}]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{set: {B: '{A}{A}', C: '{B}!'}}", {"A": "a", "B": "aa", "C": "aa!"}),
        ("{set: {A: '{No}'}}, {set: {A: 'x{No}'}}", {"A": "a"}),
        ("{set: {A: ''}}", {}),
        ("{set: {A: '{A[5:]}'}}", {}),
        ("{set: {B: '{{{A}}}', N: '012'}}", {"A": "a", "B": "{a}", "N": 12}),
        ("{set: {B: '{1 + 1}'}}, {set: {B: '{B + 1}', A: '{B}'}}", {"A": "3", "B": 3}),
        ("{set: {L: [x, '{A}', '{No}']}, add: {L: z}}", {"A": "a", "L": ["x", "a", "z"]}),
        ("{rename: {L: M}, add: {L: '{A}'}, set: {L: x}}", {"A": "a", "M": ["x", "a"]}),
        ("{remove: B, rename: {A: B}, set: {A: z}}", {}),
        (
            "{rename: {A: B, Gone: C}}, {when: \"B == 'a' and not exists(A)\", set: {N: 1}}",
            {"B": "a", "N": 1},
        ),
        ("{set: {A: 007, B: no, C: 1.10}}", {"A": "007", "B": "no", "C": "1.10"}),
        ("{rename: {A: B, B: C}}", {"C": "a"}),
        ("{stop: true, set: {N: 1}}, {set: {N: 2}}", {"A": "a", "N": 1}),
    ],
)
def test_actions(text, expected):
    assert Mill(rules(text)).tags(tags={"A": "a"}) == expected


def test_add_does_not_leak_between_events():
    mill = Mill(rules("{set: {L: x}, add: {L: '{A}'}}"))
    assert [mill.tags(tags={"A": a})["L"] for a in "ab"] == [["x", "a"], ["x", "b"]]


def test_stop_ends_only_its_nodes_rules_and_removing_uncovers_the_jobs_tag():
    mill = Mill(rules("{when: N == 1, stop: true}, {remove: A}, {set: {B: '{A}'}}", "datapage"))
    event = mill.event(tags={"A": "job"}, datapages=pages(N=[1, 2], A="xy"))
    assert [p["tags"] for p in datapages(event)] == [{"N": 1, "A": "x"}, {"N": 2, "B": "job"}]


def test_fail_says_its_message_and_the_datapage():
    mill = Mill(rules("{when: N > 1, fail: '{N} of {No} is too many'}", "datapage"))
    failure = mill.failure(datapages=pages(N=[1, 2]))
    assert (failure.code, failure.message) == ("bad_value", "datapage 2: 2 of (absent) is too many")


def test_drop_on_any_node_removes_the_whole_file():
    event = Mill(rules("{when: N > 1, drop: true}", "datapage")).event(datapages=pages(N=[1, 2]))
    assert (event["kind"], event["sequence"], event["tags"]) == (
        "removed",
        {"index": 0, "count": 0},
        {},
    )


def test_matches_are_counted_by_rule():
    mill = Mill(rules("{name: big, when: N > 1, set: {A: b}}, {set: {B: c}}", "datapage"))
    for _ in range(2):
        matches = mill.outcome(datapages=pages(N=[1, 2, 3])).rule_matches
        assert matches == {("p", "rules", "big"): 2, ("p", "rules", "rules[1]"): 3}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{when: 'true'}", "does nothing"),
        ("{add: {A: x}}", "many: true"),
        ("{set: {N: x}}", "not an integer"),
        ("{set: {N: '{true}'}}", "is an integer, and this is a boolean"),
        ("{set: {B: '{A'}}", "lone {"),
        ("{when: \"B == 'x'\", set: {B: x}}", 'unknown tag "B"'),
    ],
)
def test_wrong_rules_are_refused(text, says):
    assert says in refusal(rules(text))


def test_fail_drop_and_stop_come_last_in_that_order():
    failing = Mill(rules("{stop: true, drop: true, fail: '{A} {N}', remove: A, set: {N: 1}}"))
    assert failing.failure(tags={"A": "a"}).message == "(absent) 1"
    assert Mill(rules("{stop: true, drop: true}")).event()["kind"] == "removed"


def test_actions_change_only_the_own_tags_of_selected_nodes():
    text = rules("{add: {L: x}, rename: {A: B}, remove: N}", "group")
    own = {"A": "a", "N": 1, "L": ["l"]}
    groups = [{"documents": [{"tags": own}]}, {"tags": own, "selected": False}]
    event = Mill(f"{text}\nkeep_unselected: true").event(tags=own, groups=groups)
    first, second = event["groups"]
    assert first["tags"] == {"L": ["x"]}
    assert [event["tags"], first["documents"][0]["tags"], second["tags"]] == [own] * 3
