import pytest

from tests.support.engine import Mill, datapages, documents, refusal


@pytest.mark.parametrize(
    ("clean", "tags", "expected"),
    [
        ("{}", {"a": "x\x00\x7f\x85\ufffe\ty\r\n"}, {"a": "x\ty\r\n"}),
        (
            "{}",
            {"a": "\x7fx", "b": "e\u0301", "c": "$5 ${x}"},
            {"a": "x", "b": "é", "c": "$5 _{x}"},
        ),
        (
            "{}",
            {"a": "\x01", "b": ["\x01", "x", 0], "c": ["\x01"], "d": 0},
            {"b": ["x", 0], "d": 0},
        ),
        ("{}", {"a": "x\x7f"}, {"a": "x"}),
        ("{}", {"a": "e\x00\u0301", "b": "$\x00{x}"}, {"a": "é", "b": "_{x}"}),
        ("{}", {" a.b ": 1, "..": 2, "\x01": 3}, {"a_b": 1, "__": 2, "_": 3}),
        ("{}", {"a.b": 1, "a_b": [2.5], "a_b ": 1}, {"a_b": [1, 2.5, 1]}),
        ("{}", {"a_b": "x", "a.b": True, " a_b": 1}, {"a_b": ["x", "true", "1"]}),
        ("{builtin: false}", {"a.b": "${\x01"}, {"a.b": "${\x01"}),
        ("{names: [{regex: '^', replace: a}]}", {"b": 1, "ab": 2}, {"ab": 1, "aab": 2}),
        ("{values: [{regex: '1', replace: x}]}", {"a": 1, "b": ["1", 1]}, {"a": 1, "b": ["x", 1]}),
        (
            "{values: [{regex: x, replace: y, tags: a.b}]}",
            {"c": "x", "a.b": "x"},
            {"c": "x", "a_b": "y"},
        ),
        (r"{values: [{regex: '(a)(b)?', replace: '$12$2\\\$$0'}]}", {"t": "a"}, {"t": "a2\\$a"}),
        (r"{values: [{regex: x, replace: '\${'}]}", {"t": "x"}, {"t": "_{"}),
        ("{}", {"e\u0301${\uffff": "\uffff" + "x" * 40_000}, {"é_{": "x" * 40_000}),
        ("{names: [{regex: a, replace: b}, {regex: b, replace: c}]}", {"aba": "a"}, {"ccc": "a"}),
        ("{values: [{regex: a, replace: b}, {regex: b, replace: c}]}", {"a": "aba"}, {"a": "ccc"}),
        (r"{values: [{regex: '(?<n>\p{Lu})', replace: '${n}${n}'}]}", {"t": "aÉ"}, {"t": "aÉÉ"}),
        ("{values: [{regex: a, replace: xy}], max_bytes: 3}", {"t": "\x00aa"}, {"t": "xyx"}),
        ("{max_bytes: 3}", {"long name": "aéé", "l": ["abcd"]}, {"long name": "aé", "l": ["abc"]}),
    ],
)
def test_cleaning(clean, tags, expected):
    mill = Mill(f"clean: {clean}")
    # The second time, results come from memory.
    assert [mill.tags(tags=tags) for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize(
    ("replace", "says"),
    [(r"\1", "$1"), ("$2", "no group"), ("${x}", "${n}"), ("5$", r"\$"), (r"\n", "means nothing")],
)
def test_wrong_replacements_are_refused(replace, says):
    assert says in refusal(f"clean: {{names: [{{regex: '(?<n>a)', replace: '{replace}'}}]}}")


def test_tags_and_attributes_are_cleaned_on_every_node_selected_or_not():
    dirty = {"tags": {"a.b": "${"}, "attributes": {"c.d": "${"}}
    document = {**dirty, "datapages": [dirty, {**dirty, "selected": False}]}
    event = Mill("keep_unselected: true").event(
        **dirty, groups=[{**dirty, "documents": [document]}]
    )
    nodes = [event, *event["groups"], *documents(event), *datapages(event)]
    assert [(n["tags"], n["attributes"]) for n in nodes] == [({"a_b": "_{"}, {"c_d": "_{"})] * 5


def test_a_value_cleaner_leaves_dates_and_booleans_alone():
    mill = Mill("template: {D: {type: date}}\nclean: {values: [{regex: '[0t]', replace: x}]}")
    assert mill.tags(tags={"D": "2025-04-03", "B": True}) == {"D": "2025-04-03", "B": True}
