from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from openpyxl.styles import Font

from tagmill.engine.scope import WantedTable
from tagmill.model.settings import Limits
from tagmill.reading.lookup_table import read_lookup_table
from tests.reading.pipelines import read, refusal, rows
from tests.reading.workbooks import formatted, rewritten, with_a_far_cell, workbook

PLAIN = "read: {format: table}"
DATA = [["a", "b"], [1, 2]]
ROWS = [{"a": "1", "b": "2"}]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (7, "7"),
        (0, "0"),
        ("007", "007"),
        (0.1 + 0.2, "0.3"),
        (0.0000001, "0.0000001"),
        (123456789012345, "123456789012345"),
        (False, "false"),
        (date(2026, 3, 4), "2026-03-04"),
        (datetime(2026, 3, 4, 9, 30), "2026-03-04T09:30:00"),
        (time(9, 30), "09:30:00"),
        (timedelta(hours=26, seconds=5), "26:00:05"),
        (timedelta(seconds=61.25), "0:01:01.250000"),
        ("two_x000D_\nlines ", "two\nlines"),
        ("#DIV/0!", "#DIV/0!"),
    ],
)
def test_an_undeclared_cell_is_its_text(cell, text):
    assert rows(workbook(S=[["a"], [cell]]), PLAIN) == [{"a": text}]


def test_declared_cells_are_not_misread_by_settings_meant_for_text():
    pipeline = """
    template:
      Day: {type: date, format: '%d.%m.%Y'}
      At: {type: datetime, timezone: Europe/Berlin}
      Mass: {type: number, decimal: ','}
      Id: {}
    read: {format: table}
    """
    cells = [date(2026, 3, 4), datetime(2026, 3, 4), 1.234, 7]
    data = workbook(S=[["Day", "At", "Mass", "Id"], cells, ["4.3.2026", cells[1], "1,234", "7"]])
    row = {"Day": "2026-03-04", "At": "2026-03-03T23:00:00Z", "Mass": Decimal("1.234"), "Id": "7"}
    assert rows(data, pipeline) == [row, row]


@pytest.mark.parametrize("number", ["nan", "inf"])
def test_what_no_spreadsheet_calls_a_number_is_a_text(number):
    data = rewritten(formatted((7, "000;-000")), "sheet1", ("<v>7<", f"<v>{number}<"))
    assert rows(data, PLAIN) == [{"n": "1", "a": number}]
    assert "is not a number" in refusal(data, "template: {a: {type: number}}\n" + PLAIN)


def test_cells_that_python_calls_equal_stay_apart():
    data = formatted((1, "0"), (True, "General"), (1, "00"), (1, "0-0\\x"), (1, "0"))
    assert [row["a"] for row in rows(data, PLAIN)] == ["1", "true", "01", "0-1x", "1"]


def test_margins_titles_and_a_footer():
    lines = [[], [None, "Run 12"], [], [None, "a", "b"], [None, 1, 2], [], [None, "Total", 2]]
    pipeline = r"read: {format: table, until: ^Total, capture: {Run: 'Run (\d+)'}}"
    assert rows(workbook(S=lines), pipeline) == ROWS
    assert read(workbook(S=lines), pipeline)[0]["tags"] == {"Run": "12"}


def test_which_sheet_is_read():
    def hide(book):
        book["Old"].sheet_state = "hidden"

    two = workbook(Notes=[["read me"]], Data=DATA)
    assert rows(workbook(hide, Empty=[], Data=DATA, Old=[["x"]]), PLAIN) == ROWS
    assert rows(two, "read: {format: table, sheet: data}") == ROWS
    assert rows(two, "read: {format: table, columns: [a]}") == ROWS
    assert "set `sheet` or `columns`" in refusal(two, PLAIN)
    assert 'has "Notes", "Data"' in refusal(two, "read: {format: table, sheet: Other}")
    assert "set `sheet`" in refusal(workbook(A=DATA, B=DATA), "read: {format: table, columns: a}")


def test_merged_and_hidden_cells_read_as_in_an_export():
    def change(book):
        book["S"].merge_cells("A2:A3")
        book["S"].row_dimensions[3].hidden = book["S"].column_dimensions["B"].hidden = True

    assert rows(workbook(change, S=[*DATA, [None, 3]]), PLAIN) == [*ROWS, {"b": "3"}]


def test_a_far_cell_is_named_but_a_far_style_is_harmless():
    def style(book):
        book["S"].cell(900_000, 100).font = Font(bold=True)

    assert refusal(with_a_far_cell(), PLAIN).startswith("too_large")
    assert "CV900000" in refusal(with_a_far_cell(), PLAIN)
    assert rows(workbook(style, S=DATA), PLAIN) == ROWS


@pytest.mark.parametrize("cell", ["CV900000", "Z900000", "XFD100"])
def test_a_far_cell_is_found_where_the_sheet_does_not_state_its_size(cell):
    data = workbook(lambda book: book["S"].__setitem__(cell, "x"), S=DATA)
    assert cell in refusal(rewritten(data, "sheet1", ("<dimension[^>]*>", "")), PLAIN)


def test_damaged_and_empty_workbooks():
    assert "truncated or damaged" in refusal(workbook(S=DATA)[:-200], PLAIN)
    assert "no workbook, or a damaged one" in refusal(b"\xd0\xcf\x11\xe0" + bytes(600), PLAIN)
    assert "damaged" in refusal(formatted((1e12, "[h]:mm")), PLAIN)
    assert "damaged" in refusal(formatted((-1e300, "[h]:mm")), PLAIN)  # on which calamine panics
    assert "the workbook is empty" in refusal(workbook(S=[]), PLAIN)


def test_a_lookup_table_keeps_types_and_drops_blank_rows():
    data = workbook(S=[["Title"], ["Id", "Rate"], [0, 1.5], [], ["x", None]])
    table = read_lookup_table(WantedTable("rates.xlsx", ["id"]), data, Limits())
    assert (table.header, table.rows) == (["Id", "Rate"], [[0, Decimal("1.5")], ["x", ""]])
