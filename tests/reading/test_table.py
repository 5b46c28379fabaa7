import csv
import gzip
import io
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.reading.tables.datapages import unfilled_row
from tests.reading.pipelines import INVOICES, datapages, read, refusal, rows

TYPED = "template: {Invoice: {}, Amount: {type: number}}\n"
GUESSED = TYPED + "read: {format: table}"
NAMED = TYPED + "read: {format: table, columns: [Invoice, Amount]}"
PLAIN = "read: {format: table}"

CLEAN = "Invoice,Name,Amount\n007,Zoë,0.10\n008,Li,1234.5\n"
SEMICOLONS = "Invoice;Name;Amount\n007;Zoë;0,10\n008;Li;1.234,50\n"
EXPECTED = [
    {"Invoice": "007", "Name": "Zoë", "Amount": Decimal("0.1")},
    {"Invoice": "008", "Name": "Li", "Amount": Decimal("1234.5")},
]
AS_SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "DOS end mark": CLEAN + "\x1a",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "title": "March export\n\n" + CLEAN,
    "padded title": "March export,,\n,,\n" + CLEAN,
    "padded title of two cells": "Exported,Monday,\n" + CLEAN,
    "title with quotes": '"March" export\n' + CLEAN,
    "title with a semicolon": "Sales; March\n" + CLEAN,
    "title wider than the table": "Sales, north, March 3, 2025\n" + CLEAN,
    "titles with commas": "Sales, March\nMill, north\nFinal, checked\nBy A, B\n" + SEMICOLONS,
    "long preamble": "".join(f"Setting{n},on\n" for n in range(30)) + CLEAN,
    "header case and spaces": CLEAN.replace("Invoice", " INVOICE ").replace("Amount", "amount "),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + '", "'.join(line.split(",")) + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",,,,\n"),
    "trailing separators in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing separators in the rows": SEMICOLONS.replace("0\n", "0;\n"),
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
}


@pytest.mark.parametrize("pipeline", [GUESSED, NAMED], ids=["guessed", "named"])
@pytest.mark.parametrize("form", AS_SAVED)
def test_how_a_table_was_saved_does_not_change_it(form, pipeline):
    assert rows(AS_SAVED[form], pipeline) == EXPECTED


def test_a_header_that_lacks_a_name_is_not_taken_for_a_title():
    written_by_r = '"Name","Amount"\n"1","Li",5\n"2","Zoë",7\n'
    assert "one cell fewer" in refusal(written_by_r, PLAIN)


@given(
    st.lists(
        st.lists(st.text('ab1 ,;\t|"\né', max_size=6).map("x{}x".format), min_size=3, max_size=3),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_cells_come_back_under_a_named_header(cells, separator, line_end):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([["A", "B", "C"], *cells])
    got = rows(text.getvalue().replace("\n", line_end), "read: {format: table, columns: [B]}")
    assert got == [dict(zip("ABC", row, strict=True)) for row in cells]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n", []),
        ("a,b\n1,2\n", [{"a": "1", "b": "2"}]),
        ("Name\nAnn\nBo\n", [{"Name": "Ann"}, {"Name": "Bo"}]),
        ("Mass\n1,5\n2,5\n", [{"Mass": "1,5"}, {"Mass": "2,5"}]),
        ("a;b\n1;2\n3,5\n", [{"a": "1", "b": "2"}, {"a": "3,5"}]),
        ("Id;Mass, kg\n1;0,5\n", [{"Id": "1", "Mass, kg": "0,5"}]),
        ("id,tags\n1,a;b\n2,c;d\n", [{"id": "1", "tags": "a;b"}, {"id": "2", "tags": "c;d"}]),
        ('a,b\n"x\r\ny",2\n', [{"a": "x\ny", "b": "2"}]),
        ('a,b\n5" pipe,"A" grade\n', [{"a": '5" pipe', "b": "A grade"}]),
        ("a,b,c\n1\n1,2\n3,4\n", [{"a": "1"}, {"a": "1", "b": "2"}, {"a": "3", "b": "4"}]),
        ("a,b\n1,2,3\n", [{"a": "1", "b": "2", "Column 3": "3"}]),
        (",a,b\n0,x,y\n", [{"Column 1": "0", "a": "x", "b": "y"}]),
        (",n\n0,x\n1,y\n", [{"Column 1": "0", "n": "x"}, {"Column 1": "1", "n": "y"}]),
        (",,n\nx,y,1\n", [{"Column 1": "x", "Column 2": "y", "n": "1"}]),
        (",Draft\na,b\n1,2\n", [{"a": "1", "b": "2"}]),
        ("a,a,a 2\n1,2,3\n", [{"a": "1", "a 3": "2", "a 2": "3"}]),
        ("Land,2025,2026\nChad,1,2\n", [{"Land": "Chad", "2025": "1", "2026": "2"}]),
        ("a,b\n1," + "x" * 200_000, [{"a": "1", "b": "x" * 200_000}]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_shapes(text, expected):
    assert rows(text, PLAIN) == expected


def test_rows_with_a_stray_cell_do_not_become_the_header():
    got = rows("a,b\n" + "x,y\n" * 20 + "p,q,r\n" * 2, PLAIN)
    assert got == [{"a": "x", "b": "y"}] * 20 + [{"a": "p", "b": "q", "Column 3": "r"}] * 2


def test_a_named_header_is_found_below_a_long_preamble():
    assert rows("note, more\n" * 1500 + SEMICOLONS, NAMED) == EXPECTED


def test_repeated_columns_of_a_list_are_its_values():
    pipeline = "template: {Size: {many: true, type: integer, aliases: [Mass]}}\n" + PLAIN
    assert rows("Size,size,Mass\n1,2,3\n,,4\n", pipeline) == [{"Size": [1, 2, 3]}, {"Size": [4]}]


def test_absent_texts_leave_the_tag_out_but_keep_the_row():
    pipeline = "template: {a: {type: integer, absent: [n/a]}}\n" + PLAIN
    assert rows("a,b\nn/a,\n1,x\n", pipeline) == [{}, {"a": 1, "b": "x"}]


@pytest.mark.parametrize("separator", ",;\t")
def test_until_and_capture(separator):
    text = 'Oven, east\n"Operator:"|Ann|\nTime|Heat|Door\n1|200|shut\n2|210|open\nTotal|410\nBy "x'
    pipeline = r"""
    template: {Sum: {type: integer}}
    read:
      format: table
      columns: Time
      until: ^Total
      capture: {Oven: 'Oven, (.+)', Operator: 'Operator:\s+(.+)', Sum: 'Total.(\d+)', No: shut}
    """
    [event] = read(text.replace("|", separator), pipeline)
    assert event["tags"] == {"Oven": "east", "Operator": "Ann", "Sum": 410}
    assert [page["tags"]["Heat"] for page in datapages(event)] == ["200", "210"]


@pytest.mark.parametrize("until", ["^$", "^Summary"])
def test_a_wider_table_after_the_end_is_left_alone(until):
    text = "By,Ann\nRun,4\n\na,b,c\n1,2,\n3,4,5\n6,7,8\n\nSummary\nw,x,y,z\n" + "1,2,3,4\n" * 9
    got = rows(text, f"read: {{format: table, until: '{until}'}}")
    assert [row["a"] for row in got] == ["1", "3", "6"]


def test_settings_settle_what_cannot_be_found():
    pipeline = "read: {format: table, separator: ':', encoding: windows-1252}"
    assert rows("a:b\né,1:€\n".encode("cp1252"), pipeline) == [{"a": "é,1", "b": "€"}]


@pytest.mark.parametrize("name", ["a.CSV.GZ", "a.csv"])
def test_a_gzip_file_is_unpacked(name):
    assert rows(gzip.compress(CLEAN.encode()), NAMED, name=name) == EXPECTED


@pytest.mark.parametrize(
    ("data", "pipeline", "says"),
    [
        (b"", PLAIN, "unreadable_file: the file is empty"),
        ("\ufeff\n ,\n", PLAIN, "unreadable_file: the file is empty"),
        (CLEAN.encode("cp1252"), PLAIN, "line 2 is not utf-8 text; set `encoding`"),
        ("a,b\n".encode("utf-16-le"), PLAIN, "set `encoding`"),
        ("a,b;c\nd,e;f\n", PLAIN, "set `separator`"),
        ("k\tv\nk\tv\nk\tv\na,b\n1,2\n", PLAIN, "set `separator` or `columns`"),
        ("Name,Room,Note\nAnn,Lab\nBo,12\nCy,14\n", PLAIN, "could be the header; set `columns`"),
        ('a,b\n1,"cut\n2,3\n', PLAIN, "the row at line 2 is not closed"),
        ('a,b\n1,"open\n2,"x"\n', PLAIN, "the row at line 2 is not closed"),
        ("Invoice,Sum\n1,2\n", NAMED, '"Invoice, Sum", lacks "Amount"'),
        ("Invoice;Amount\n1;2\n1;1.234\n", NAMED, 'bad_value: datapage 2: tag "Amount" is "1.234"'),
        ("Invoice;Amount\n1;1,234\n", NAMED, "`decimal"),
    ],
)
def test_refusals_name_the_cause(data, pipeline, says):
    assert says in refusal(data, pipeline)


def test_one_event_for_each_invoice_with_its_total():
    events = read("Invoice no,Amount\n007,0.10\n007,0.20\n008,5\n", INVOICES)
    assert [event["tags"] for event in events] == [
        {"Invoice": "007", "Total": Decimal("0.3")},
        {"Invoice": "008", "Total": 5},
    ]


def test_rows_with_equal_cells_do_not_share_their_changes():
    pipeline = """
    template: {Kind: {many: true}}
    read: {format: table}
    stages: [{type: rules, level: datapage, rules: [{add: {Kind: '{datapage.number}'}}]}]
    """
    assert rows("Kind\nx\nx\n", pipeline) == [{"Kind": ["x", "1"]}, {"Kind": ["x", "2"]}]


def test_a_long_ragged_table_is_numbered_and_blamed_rightly():
    text = "Invoice,Amount\n" + "1,2\n,\n" * 700 + "1,2" + "," * 50 + "x\n"
    got = rows(text, NAMED)
    assert (len(got), got[-1]["Column 52"]) == (701, "x")
    assert "datapage 702:" in refusal(text + "1,two\n1,three\n", NAMED)


def test_a_stray_quote_is_read_alike_anywhere_in_a_long_table():
    got = rows("a,b\n" + ("1,plain\n" * 5000 + '2,"A" grade\n') * 3, PLAIN)
    assert got == ([{"a": "1", "b": "plain"}] * 5000 + [{"a": "2", "b": "A grade"}]) * 3


def test_a_column_that_never_repeats_is_read_like_any_other():
    text = "Invoice,Name,Amount\n" + "".join(f"{n},n{n},{n}.5\n" for n in range(600))
    assert rows(text + ' 7 , ,"1,5"\n', NAMED)[-2:] == [
        {"Invoice": "599", "Name": "n599", "Amount": Decimal("599.5")},
        {"Invoice": "7", "Amount": Decimal("1.5")},
    ]


@pytest.mark.parametrize(
    ("cell", "cleaned"),
    [("${x}", "_{x}"), ("x\x07y", "xy"), ("x\x85y", "xy"), ("e\u0301", "é"), ('"$"{', "_{")],
)
def test_one_unsafe_cell_among_many_is_cleaned(cell, cleaned):
    got = rows("a,b\n" + "1,x\n" * 600 + f"2,{cell}\n" + "3,x\n" * 600, PLAIN)
    assert got[600] == {"a": "2", "b": cleaned}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", {"No_": "1", "b": "$"}),
        ("clean: {names: [{regex: '.+', replace: x}]}", {"x": ["1", "$"]}),
        ("clean: {values: [{regex: '1', replace: one}]}", {"No_": "one", "b": "$"}),
        (
            "stages: [{type: rules, level: datapage, rules: [{set: {b: '{b}{{x'}}]}]",
            {"No_": "1", "b": "_{x"},
        ),
    ],
)
def test_safe_cells_are_still_cleaned_where_the_pipeline_asks_or_changes_them(more, expected):
    assert rows("No.,b\n1,$\n", f"read: {{format: table, columns: [b]}}\n{more}") == [expected]


def test_a_lookup_s_cells_are_cleaned_on_safe_rows(tmp_path):
    (table := tmp_path / "notes.csv").write_text("b,Note\nx,${y}\n")
    stages = f"stages: [{{type: lookup, level: datapage, table: '{table}', key: b}}]"
    got = rows("a,b\n1,x\n", f"read: {{format: table, columns: [b]}}\n{stages}")
    assert got == [{"a": "1", "b": "x", "Note": "_{y}"}]


def test_names_that_mean_something_to_python_are_only_names():
    got = rows("__class__,__dict__,a b\n1,2,3\n", PLAIN)
    assert got == [{"__class__": "1", "__dict__": "2", "a b": "3"}]


def test_rows_share_their_names_memory():
    tags = unfilled_row(*"abcdefghij").copy()
    assert list(tags) == [*"abcdefghij"]
    assert sys.getsizeof(tags) < 0.7 * sys.getsizeof(dict.fromkeys(tags))
