import json
from decimal import Decimal

import pytest

from tests.support.engine import Mill, datapages, documents, pages, refusal

TEMPLATE = """
template:
  S: {}
  No: {}
  µg: {}
  Odd name: {}
  N: {type: integer}
  NoN: {type: integer}
  X: {type: number}
  B: {type: boolean}
  NoB: {type: boolean}
  D: {type: date}
  L: {many: true}
"""
TAGS = {"S": " Ab ", "µg": "m", "Odd name": "o", "N": -7, "X": "2.50", "B": True, "D": "2025-04-03"}
TAGS |= {"L": ["p", "q"]}


def pipeline(expression, level="job", before=""):
    rule = {"type": "rules", "level": level, "rules": [{"set": {"R": f"{{{expression}}}"}}]}
    return f"{TEMPLATE}stages: [{before}{json.dumps(rule, ensure_ascii=False)}]"


def value(expression, **arrival):
    arrival = {"path": "/in/Sub/Run.1.PDF", "size": 10, "tags": TAGS} | arrival
    return Mill(pipeline(expression)).tags(**arrival).get("R")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("N // 2", -4),
        ("N % 2", 1),
        ("-X // 2", -2),
        ("-X % 2", Decimal("1.5")),
        ("0.1 + 0.2", Decimal("0.3")),
        ("N / 2", Decimal("-3.5")),
        ("text(100 / 0.1)", "1000"),
        (
            "X * 1000000000000000000000000000000 + 0.01",
            Decimal("2500000000000000000000000000000.01"),
        ),
        ("trim(S) + lower(S)[1:-1] + upper(S)[2]", "AbabB"),
        ("S[9]", None),
        (r"'C:\new\' + µg", "C:\\new\\m"),
        ("""'{' + "'" + tag('Odd name')""", "{'o"),
        ("-8 < N <= -7", True),
        ("N in [1, -7.0]", True),
        ("'p' in L and 'z' not in L and 'Ab' in S", True),
        ("µg in [No, S, µg]", True),
        ("len(L) + len(S)", 6),
        ("D >= '2025-04-03' and D in ['2025-04-03'] and '2026-01-01' > D", True),
        ("text(D)[0:4] + text(X) + text(B) + text(L)", "20252.50truep, q"),
        ("'y' if B else 'n'", "y"),
        ("number('1,5') + 1", Decimal("2.5")),
        ("is_number('1e3') and not is_number(S)", True),
        ("startswith(S, ' A') and endswith(S, 'b ') and matches(S, '\\p{Lu}')", True),
        ("replace(S, '(?<c>[A-Z])', '<${c}$1>')", " <AA>b "),
        ("file.stem + file.extension + file.folder", "Run.1.pdf/in/Sub"),
        ("file.relative == file.path and file.size == 10", True),
        ("exists(file.source) or exists(file.version)", False),
        ("N - 1 if false else N * 2 - 1", -15),
        ("'3' < '20' or 3 > 20 or D != '2025-04-03'", False),
        ("N\n  +\n  1", -6),
    ],
)
def test_values(expression, expected):
    result = value(expression)
    assert (result, type(result)) == (expected, type(expected)) or (
        not isinstance(result, bool) and result == expected
    )


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *[
            (e, True)
            for e in ("No != 'a'", "No != No", "No not in ['a']", "'a' not in No", "not NoB")
        ],
        *[(e, False) for e in ("No == No", "NoN < 1", "NoN >= 1", "No in [No]", "'a' in No")],
        *[
            (e, False)
            for e in ("startswith(No, '')", "matches(No, '')", "is_number(No)", "exists(No)")
        ],
        *[(e, False) for e in ("NoB and B", "NoB or NoB", "NoB == false")],
        *[(e, None) for e in ("NoN + 1", "-NoN", "No + 'a'", "len(No)", "No[0:1]", "S[NoN:]")],
        *[(e, None) for e in ("text(NoN)", "number(No)", "upper(No)", "sum(N)", "attribute('a')")],
        *[(e, False) for e in ("NoN <= 1", "NoN > 1", "endswith(No, '')", "startswith(S, No)")],
        *[(e, None) for e in ("1 - NoN", "NoN * 0", "NoN / 0", "1 // NoN", "NoN % 2")],
        *[(e, None) for e in ("lower(No)", "trim(No)", "replace(No, '^', 'a')", "first(No)")],
        ("'y' if NoB else 'n'", "n"),
    ],
)
def test_absent_values(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize("expression", ["N / 0", "N // 0", "X % 0", "0 / 0.0", "number(S)"])
def test_undefined_results_are_bad_values(expression):
    failure = Mill(pipeline(expression)).failure(tags=TAGS)
    assert (failure.stage, failure.code) == ("rules", "bad_value")


@pytest.mark.parametrize(
    "text", ["{N}", "$1", r"\1", r"\g<0>", "${0}", "' + 1 + '", "__import__('os')"]
)
def test_an_events_text_stays_text(text):
    mill = Mill(pipeline("replace('x', '(x)', S) + S") + "\nclean: {builtin: false}")
    assert mill.tags(tags={"S": text})["R"] == text * 2


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("s", 'Did you mean "S"'),
        ("S == 1", "mixes text with an integer"),
        ("L == 'p'", "'value' in Tag"),
        ("N in S", "looks for"),
        ("B < true", "no order"),
        ("D > 'soon'", "2026-03-01"),
        ("S and B", "exists()"),
        ("S * 2", "number()"),
        ("S = 'a'", "=="),
        ("B && B", "and, or"),
        ("N == 007", "leading zeros"),
        ("N ** 2", "not part of"),
        ("S.upper()", "not part of"),
        ("[c for c in S]", "not part of"),
        ("f'a'", "not an expression"),
        ("N # note", "not an expression"),
        ("eval(S)", "unknown function"),
        ("lenn(S)", '"len"'),
        ("replace(S, 'a')", "replace(text, 'pattern', replacement)"),
        ("matches(S, S)", "in quotes"),
        ("matches(S, '(')", "not a pattern"),
        ("sum(S)", "type: number"),
        ("file.nmae", '"name"'),
        ("file.extension == 'pdf'", "'.pdf'"),
        ("file.extension not in ['.csv', '.TXT']", "'.txt'"),
        ("lot.no", "tag('lot.no')"),
        ("document.index", "level"),
        ("sequence.index", "after a `sequence`"),
        ("-" * 50 + "N", "too deeply"),
    ],
)
def test_wrong_expressions_are_refused_at_load(expression, says):
    assert says in refusal(pipeline(expression))


def test_a_name_is_found_on_the_node_then_below_then_above():
    tree = [
        {"tags": {"S": "own"}, "datapages": pages(S=["below"])},
        {
            "datapages": [
                {"tags": {"S": "unselected"}, "selected": False},
                *pages(S=[None, "below"]),
            ]
        },
        {"datapages": [{}]},
    ]
    groups = [{"tags": {"S": "group"}, "documents": tree}, {"documents": [{"datapages": [{}]}]}]
    event = Mill(pipeline("S", "document")).event(tags={"S": "job"}, groups=groups)
    assert [d["tags"]["R"] for d in documents(event)] == ["own", "below", "group", "job"]


def test_attributes_are_found_the_same_way():
    tree = [{"attributes": {"A": "own"}}, {"datapages": [{"attributes": {"A": "below"}}]}, {}]
    event = Mill(pipeline("attribute('A')", "document")).event(
        attributes={"A": "job"}, documents=tree
    )
    assert [d["tags"]["R"] for d in documents(event)] == ["own", "below", "job"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("sum(N)", 8),
        ("sum(X)", 100),  # the document has it, so the datapages' are not counted again
        ("min(N)", 2),
        ("max(N)", 3),
        ("first(S)", "b"),
        ("last(tag('S'))", "a"),
        ("distinct(N)", [3, 2]),
        ("distinct(L)", ["x", "y"]),
    ],
)
def test_aggregates(expression, expected):
    rows = pages(N=[3, 2, 3], X=[1, 1, 1], S=["b", "a", None], L=[["x"], ["y", "x"], None])
    unselected = {"tags": {"N": 50, "S": "z"}, "selected": False}
    tree = [{"tags": {"X": 100}, "datapages": [*rows, unselected]}]
    assert value(expression, documents=tree) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("datapage.number", [1, 3, 5, 6]),
        ("datapage.index", [0, 2, 0, 0]),
        ("datapage.index_in_document", [0, 2, 0, 0]),
        ("datapage.index_in_group", [0, 2, 4, 0]),
        ("datapage.index_in_job", [0, 2, 4, 5]),
        ("datapage.selected_index", [0, 1, 0, 0]),
        ("datapage.selected_index_in_group", [0, 1, 2, 0]),
        ("datapage.selected_index_in_job", [0, 1, 2, 3]),
        ("datapage.selected_index_in_document", [0, 1, 0, 0]),
        ("document.index_in_group", [0, 0, 2, 0]),
        ("document.selected_index_in_job", [0, 0, 1, 2]),
        ("document.datapage_count * 10 + document.selected_datapage_count", [32, 32, 11, 11]),
        ("group.count * 10 + group.selected_count", [32, 32, 32, 11]),
        ("job.document_count * 10 + job.selected_datapage_count", [44] * 4),
        ("document.index", [0, 0, 2, 0]),
        ("document.selected_index_in_group", [0, 0, 1, 0]),
        ("document.index_in_job", [0, 0, 2, 3]),
        ("document.count * 10 + document.selected_count", [32, 32, 11, 11]),
        ("group.index_in_job", [0, 0, 0, 1]),
        ("group.document_count * 10 + group.selected_datapage_count", [33, 33, 33, 11]),
        ("job.count * 100 + job.selected_document_count * 10 + job.datapage_count", [236] * 4),
    ],
)
def test_places(expression, expected):
    off = {"selected": False}
    first = [{"datapages": [{}, off, {}]}, {"datapages": [off]}, {"datapages": [{}]}]
    groups = [{"documents": first}, {"documents": [{"datapages": [{}]}]}]
    event = Mill(pipeline(expression, "datapage")).event(groups=groups)
    assert [page["tags"]["R"] for page in datapages(event)] == expected


def test_changed_skips_absent_values_and_is_not_short_circuited():
    rows = pages(S=[None, "a", None, "a", "b", "b", "a"], B=[1, 1, 1, 1, 0, 1, 1])
    event = Mill(pipeline("B and changed(S)", "datapage")).event(datapages=rows)
    assert [int(page["tags"]["R"]) for page in datapages(event)] == [0, 1, 0, 0, 0, 0, 1]


def test_changed_sees_the_nodes_as_the_stage_found_them():
    mill = Mill(
        """
        template: {S: {}}
        stages: [{type: rules, level: datapage, rules: [{when: changed(S), set: {S: new}}]}]
        """
    )
    event = mill.event(datapages=pages(S="aab"))
    assert [page["tags"]["S"] for page in datapages(event)] == ["new", "a", "new"]


def test_what_the_arrival_says_of_its_file_can_be_read():
    expression = "file.name + ' ' + file.source + ' ' + file.version + ' ' + text(file.modified)"
    found = value(expression, source="pc", version="v2", modified="2026-03-01T10:30:00+01:00")
    assert found == "Run.1.PDF pc v2 2026-03-01T09:30:00Z"


def test_error_is_the_latest_failure_that_was_let_through():
    expression = "error.stage + ' ' + error.code + ' ' + error.message"
    before = (
        "{type: extract, layout: '{S}.csv', on_error: continue}, "
        "{type: rules, name: second, on_error: continue, rules: [{when: B, fail: late}]}, "
    )
    mill = Mill(pipeline(expression, before=before))
    assert mill.tags(tags={"B": True})["R"] == "second bad_value late"
    assert mill.tags()["R"].startswith("extract path_mismatch ")
    assert "R" not in mill.tags("a.csv")


def test_an_aggregate_looks_only_below_its_own_node():
    tree = [{"tags": {"N": 50}, "datapages": pages(N=[1, 2])}, {"datapages": pages(N=[4])}]
    event = Mill(pipeline("sum(N)", "document")).event(documents=tree)
    assert [d["tags"]["R"] for d in documents(event)] == [3, 4]


def test_changed_looks_across_parents_and_past_unselected_nodes():
    unselected = {"tags": {"S": "b"}, "selected": False}
    tree = [{"datapages": [*pages(S="a"), unselected]}, {"datapages": pages(S="ab")}]
    event = Mill(pipeline("changed(S)", "datapage")).event(documents=tree)
    assert [page["tags"]["R"] for page in datapages(event)] == [True, False, True]
