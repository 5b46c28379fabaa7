"""filter, sort, levels and sequence, by example."""

import pytest

from tests.support.engine import Mill, datapages, documents, pages, refusal

TEMPLATE = "template: {C: {}, N: {type: integer}}"
FIVE = pages(C=["x", "x", None, "y", "x"], N=[3, 1, 2, None, 1])
TWO_GROUPS = [
    {"tags": {"G": "1"}, "documents": [{"tags": {"D": "1"}, "datapages": pages(N=[1, 2, 3])}]},
    {
        "tags": {"G": "2"},
        "documents": [{"datapages": pages(N=[4])}, {"datapages": pages(N=[5, 6])}],
    },
]


def mill(stages, more=""):
    return Mill(f"{TEMPLATE}\n{more}\nstages: [{stages}]")


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("{type: filter, datapage: N < 3}", [[[[2, 3, 5]]]]),
        ("{type: filter, document: N > 3}", [[]]),
        ("{type: filter, datapage: 'false'}, {type: filter, reset: true}", [[[[1, 2, 3, 4, 5]]]]),
        # The document is judged by its first datapage, before that is filtered out.
        ("{type: filter, datapage: N < 3, document: N == 3}", [[[[2, 3, 5]]]]),
        ("{type: filter, datapage: 'N < 3 if exists(C) else N < 0'}", [[[[2, 5]]]]),
        (
            "{type: filter, datapage: N == 3}, {type: filter, reset: true, datapage: N == 1}",
            [[[[2, 5]]]],
        ),
        ("{type: sequence, level: datapage, into: 4}", [[[[1, 2]]], [[[3]]], [[[4]]], [[[5]]]]),
        (
            "{type: sort, datapage: C}, {type: levels, document: {begins: changed(C)}}",
            [[[[1, 2, 5], [4, 3]]]],
        ),
        ("{type: sort, datapage: N}", [[[[2, 5, 3, 1, 4]]]]),
        ("{type: sort, datapage: [N desc]}", [[[[1, 3, 2, 5, 4]]]]),
        ("{type: sort, datapage: [C desc, -N]}", [[[[4, 1, 2, 5, 3]]]]),
        ("{type: levels, document: {begins: changed(C)}}", [[[[1, 2, 3], [4], [5]]]]),
        ("{type: levels, document: {begins: N == 1}}", [[[[1], [2, 3, 4], [5]]]]),
        ("{type: levels, document: {ends: N == 1}}", [[[[1, 2], [3, 4, 5]]]]),
        ("{type: sequence, level: datapage, begins: N == 1}", [[[[1]]], [[[2, 3, 4]]], [[[5]]]]),
        ("{type: sequence, level: datapage, ends: N == 2}", [[[[1, 2, 3]]], [[[4, 5]]]]),
        ("{type: sequence, level: datapage, ends: N == 9}", [[[[1, 2, 3, 4, 5]]]]),
        ("{type: sequence, level: datapage, into: 3}", [[[[1, 2]]], [[[3, 4]]], [[[5]]]]),
        ("{type: sequence, level: document, into: 3}", [[[[1, 2, 3, 4, 5]]]]),
        ("{type: sequence, level: datapage, every: 1, when: 'false'}", [[[[1, 2, 3, 4, 5]]]]),
    ],
)
def test_one_document(stages, expected):
    assert mill(stages).numbers(datapages=FIVE) == expected


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ("{type: filter, group: group.index == 1, datapage: N != 4}", [[[[5, 6]]]]),
        (
            "{type: sort, group: N desc, document: N desc, datapage: N desc}",
            [[[[6, 5], [4]], [[3, 2, 1]]]],
        ),
        ("{type: levels, document: {begins: N % 2 == 1}}", [[[[1, 2], [3]], [[4], [5, 6]]]]),
        ("{type: levels, document: {begins: N == 9}}", [[[[1, 2, 3]], [[4], [5, 6]]]]),
        ("{type: levels, group: {ends: N == 9}}", [[[[1, 2, 3]], [[4], [5, 6]]]]),
        (
            "{type: filter, datapage: N > 2}, {type: sequence, level: document, max_datapages: 2}",
            [[[[3]], [[4]]], [[[5, 6]]]],
        ),
        # The group is judged by its first document, before that is filtered out.
        ("{type: filter, document: N == 5, group: N == 4}", [[[[5, 6]]]]),
        ("{type: levels, document: {begins: N == 2}}", [[[[1], [2, 3]], [[4, 5, 6]]]]),
        (
            "{type: levels, group: {begins: N == 2}, document: {begins: N == 2}}",
            [[[[1]], [[2, 3], [4, 5, 6]]]],
        ),
        (
            "{type: sequence, level: datapage, begins: datapage.selected_index_in_group % 2 == 0}",
            [[[[1, 2]]], [[[3]]], [[[4], [5]]], [[[6]]]],
        ),
        ("{type: levels, group: {begins: N == 5}}", [[[[1, 2, 3], [4]], [[5, 6]]]]),
        ("{type: sequence, level: datapage, every: 4}", [[[[1, 2, 3]], [[4]]], [[[5, 6]]]]),
        (
            "{type: sequence, level: document, max_datapages: 2}",
            [[[[1, 2, 3]]], [[[4]]], [[[5, 6]]]],
        ),
        ("{type: sequence, level: group, max_datapages: 6}", [[[[1, 2, 3]], [[4], [5, 6]]]]),
    ],
)
def test_two_groups(stages, expected):
    assert mill(stages).numbers(groups=TWO_GROUPS) == expected


def test_without_a_tree_they_do_nothing():
    stages = (
        "{type: filter, datapage: 'false'}, {type: sort, group: N}, "
        "{type: levels, group: {begins: 'true'}}, {type: sequence, level: group, every: 1}, "
        "{type: rules, rules: [{set: {Of: '{sequence.count}'}}]}"
    )
    event = mill(stages).event()
    assert (event["sequence"], event["tags"]) == ({"index": 0, "count": 1}, {"Of": 1})
    assert "groups" not in event


def test_an_absent_condition_unselects():
    keeps = Mill("template: {B: {type: boolean}}\nstages: [{type: filter, datapage: B}]")
    assert keeps.numbers(datapages=pages(B=[None, True, False])) == [[[[2]]]]


def test_documents_are_sorted_by_what_their_sorted_datapages_put_first():
    tree = [{"datapages": pages(N=[2, 3])}, {"datapages": pages(N=[4, 1])}]
    numbers = mill("{type: sort, document: N, datapage: N}").numbers(documents=tree)
    assert numbers == [[[[4, 3], [1, 2]]]]


def test_new_documents_are_bare_and_leave_their_groups_bare():
    own = {"tags": {"T": "t"}, "attributes": {"A": "a"}}
    groups = [{**own, "documents": [{**own, "datapages": [own]}]}]
    event = mill("{type: levels, document: {begins: 'true'}}").event(groups=groups, **own)
    document = {"index": 0, "datapages": [{"index": 0, "number": 1, **own}]}
    assert event["groups"] == [{"index": 0, "documents": [document]}]
    assert own.items() <= event.items()


def test_new_groups_have_no_tags_and_their_documents_keep_theirs():
    event = mill("{type: levels, group: {ends: N == 4}}").event(groups=TWO_GROUPS)
    assert [group.get("tags") for group in event["groups"]] == [None, None]
    assert documents(event)[0]["tags"] == {"D": "1"}


def test_datapages_of_an_unselected_document_stay_unselected_when_they_move():
    tree = [{"selected": False, "datapages": [{}]}, {"datapages": [{}, {}]}]
    stages = "{type: levels, document: {begins: 'true'}}"
    event = mill(stages, "keep_unselected: true").event(documents=tree)
    assert [len(d["datapages"]) for d in documents(event)] == [2, 1]
    assert [page.get("selected", True) for page in datapages(event)] == [False, True, True]


def test_sequences_have_their_own_ids_and_every_one_flattens_the_nearest_tags():
    groups = [{"tags": {"C": "g", "G": "g"}, "documents": [{"datapages": pages(C=["p", None])}]}]
    events = mill("{type: sequence, level: datapage, every: 1}").events(
        tags={"C": "j"}, groups=groups
    )
    assert [event["tags"] for event in events] == [{"C": "p", "G": "g"}, {"C": "g", "G": "g"}]
    file_id = events[0]["file"]["id"]
    assert [event["id"] for event in events] == [file_id, f"{file_id}-1"]


@pytest.mark.parametrize("keep", ["true", "false"])
def test_sequences_do_not_see_each_others_rules_or_cleaning(keep):
    stages = (
        "{type: sequence, level: datapage, every: 2}, {type: rules, level: document, rules: "
        "[{set: {C: '{C}+', Sum: '{sum(N)}', "
        "All: '{document.count}', Here: '{document.selected_count}'}}]}"
    )
    more = f"keep_unselected: {keep}\nclean: {{values: [{{regex: x, replace: xx}}]}}"
    document = {"tags": {"C": "x"}, "attributes": {"A": "x"}, "datapages": pages(N=[1, 2, 3])}
    events = mill(stages, more).events(documents=[document])
    assert [documents(event)[0]["tags"] for event in events] == [
        {"C": "xx+", "Sum": 3, "All": 3, "Here": 2},
        {"C": "xx+", "Sum": 3, "All": 3, "Here": 1},
    ]
    assert [documents(event)[0]["attributes"] for event in events] == [{"A": "xx"}] * 2


def test_a_failure_in_a_late_sequence_publishes_none():
    stages = "{type: sequence, level: datapage, every: 1}, "
    stages += "{type: rules, rules: [{when: N == 2, fail: bad}]}"
    assert mill(stages).failure(datapages=FIVE).message == "bad"


@pytest.mark.parametrize(
    ("stages", "says"),
    [
        ("{type: filter}", "does nothing"),
        ("{type: filter, datapage: document.selected_index == 0}", "the filter changes it"),
        ("{type: filter, datapage: datapage.selected_index_in_job < 2}", "the filter changes it"),
        ("{type: sequence, level: datapage, ends: changed(C)}", "Use `begins`"),
        ("{type: sequence, level: group, every: 1, into: 2}", "cannot go with"),
        ("{type: levels, document: {ends: changed(C)}}", "Use `begins`"),
        ("{type: levels, group: {begins: datapage.index == 0}}", "level"),
        ("{type: sequence, level: group}", "needs one of"),
        ("{type: sequence, level: group, every: 1}, {type: sort, group: N}", "may follow"),
        (
            "{type: sequence, level: group, every: 1}, {type: sequence, level: group, into: 2}",
            "Keep one",
        ),
    ],
)
def test_wrong_settings_are_refused(stages, says):
    assert says in refusal(f"{TEMPLATE}\nstages: [{stages}]")


@pytest.mark.parametrize(
    ("key", "ascending"),
    [
        ("{}", ["10", "9", "Z", "a", "é", "\uff5e", "\U0001f600"]),
        ("{type: number}", ["-2", "9,5", "10"]),
        ("{type: date}", ["9 May 2024", "1 April 2025"]),
        (
            "{type: datetime}",
            ["2025-01-01T12:00+05:00", "2025-01-01T08:00Z", "2025-01-01T08:00:00.5Z"],
        ),
    ],
)
def test_sort_goes_by_type_and_text_by_code_point(key, ascending):
    sorting = Mill(f"template: {{K: {key}}}\nstages: [{{type: sort, datapage: K}}]")
    [[[numbers]]] = sorting.numbers(datapages=pages(K=ascending[::-1]))
    assert numbers == list(range(len(ascending), 0, -1))


def test_groups_are_sorted_by_what_their_sorted_documents_put_first():
    groups = [{"documents": [{"datapages": pages(N=[n])} for n in ns]} for ns in ([2, 3], [4, 1])]
    numbers = mill("{type: sort, group: N, document: N}").numbers(groups=groups)
    assert numbers == [[[[4], [3]], [[1], [2]]]]


@pytest.mark.parametrize("boundary", ["begins", "ends"])
def test_unselected_nodes_are_not_tested_and_move_with_the_selected_one_before(boundary):
    stages = (
        f"{{type: filter, datapage: N > 0}}, {{type: levels, document: {{{boundary}: 1 / N > 0}}}}"
    )
    numbers = mill(stages, "keep_unselected: true").numbers(datapages=pages(N=[0, 1, 0, 1, 0]))
    assert numbers == [[[[1, 2, 3], [4, 5]]]]


def test_a_condition_that_is_true_nowhere_leaves_even_the_tags():
    stages = "{type: levels, document: {begins: N == 9}, group: {begins: N == 9}}"
    assert mill(stages).event(groups=TWO_GROUPS) == mill("").event(groups=TWO_GROUPS)


def test_only_every_1_flattens_tags():
    for split in ("every: 2", "into: 5"):
        events = mill(f"{{type: sequence, level: datapage, {split}}}").events(datapages=FIVE)
        assert not any(event["tags"] for event in events)


def test_after_a_sequence_plain_places_are_the_jobs_and_selected_ones_the_sequences():
    stages = (
        "{type: sequence, level: datapage, every: 3}, {type: rules, level: datapage, rules: [{set: "
        "{At: '{sequence.index}/{sequence.count} {datapage.index_in_job}/{job.datapage_count} "
        "{datapage.selected_index_in_job}/{job.selected_datapage_count}'}}]}"
    )
    last = mill(stages).events(datapages=FIVE)[-1]
    assert [page["tags"]["At"] for page in datapages(last)] == ["1/2 3/5 0/2", "1/2 4/5 1/2"]
