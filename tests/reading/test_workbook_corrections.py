"""Cells that people see otherwise than calamine gives them."""

from decimal import Decimal

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tagmill.engine.scope import WantedTable
from tagmill.model.settings import Limits
from tagmill.reading.lookup_table import read_lookup_table
from tagmill.reading.tables import xlsx_parts
from tests.reading.pipelines import refusal, rows
from tests.reading.workbooks import formatted, rewritten, workbook

PLAIN = "read: {format: table}"

SHOWN = [
    (7, "000", "007"),
    (0, "000", "000"),
    (-7, "000", "-007"),
    (1234, "000", "1234"),
    (1067, "[$-407][Red]00000_)", "01067"),
    (123456, "000-0000", "012-3456"),
    (21345678, r"00000\-0000", "02134-5678"),
    (2134, r"[<=99999]00000;00000\-0000", "02134"),
    (21345678, r"[<=99999]00000;00000\-0000", "02134-5678"),
    (1234567890, r"000\.000\.000\-00", "012.345.678-90"),
    (123456789, '0#" "##" "##" "##" "##', "01 23 45 67 89"),
    (301234, r"\0#", "0301234"),
    (42, '"No; "0000', "No; 0042"),
    (123456, '"A"00-00', "A1234-56"),
    (-7, "000;(000)", "(007)"),
    (8.4, "000.00", "008.40"),
    ("7", "000", "7"),
    (True, "000", "true"),
]
EXACT = [
    (7.5, "000", "7.5"),
    (8.456, "000.00", "8.456"),
    (0, "000;-000;;@", "0"),
    (1234.567, "#,##0.00", "1234.567"),
    (1234, r"#\ ##0", "1234"),
    (7, "0.00", "7"),
    (7, '0" kg"', "7"),
    (7, '"$"00.00', "7"),
    (7, "[$€-407] 00.00", "7"),
    (0.07, "00.00%", "0.07"),
    (7, "00.0E+00", "7"),
    (7, "# 00/00", "7"),
    (-7.25, "0.0", "-7.25"),
]


def column(data, pipeline=PLAIN):
    return [row.get("a") for row in rows(data, pipeline)]


@pytest.mark.parametrize("cases", [SHOWN, EXACT], ids=["shown", "exact"])
def test_codes_are_as_shown_and_quantities_exact(cases):
    data = formatted(*(case[:2] for case in cases))
    assert column(data) == [text for *_, text in cases]


def test_a_padded_cell_in_a_lookup_table():
    data = formatted((7, "000"), (7, "0"))
    table = read_lookup_table(WantedTable("customers.xlsx", ["a"]), data, Limits())
    assert table.rows == [[1, "007"], [1, 7]]


def test_a_numeric_tag_takes_the_number():
    data = formatted((7, "000"), (123456, "000-0000"), (1.234, "00.000"))
    pipeline = "template: {a: {type: number, decimal: ','}}\n" + PLAIN
    assert column(data, pipeline) == [7, 123456, Decimal("1.234")]
    pipeline = "template: {a: {type: integer}}\n" + PLAIN
    assert column(formatted((123456, "000-0000")), pipeline) == [123456]


def test_a_date_that_was_typed_as_digits():
    pipeline = "template: {a: {type: date, format: '%d%m%Y'}}\n" + PLAIN
    assert column(formatted((1112026, "00000000")), pipeline) == ["2026-11-01"]


@pytest.mark.parametrize(
    "replacements",
    [
        [(r' r="\w+"', "")],
        [(r'<c r="B\d+"', "<c")],
        [(r'<c (r="\w+") ([^>]*?)( ?/?>)', r"<c \2 \1\3")],
        [('"', "'")],
        [("<(/?)", r"<\1x:"), ("xmlns=", "xmlns:x=")],
        [("><", ">\n  <")],
        [(r'(<row r="\d+")', r'\1 s="1" customFormat="1"')],
    ],
    ids=["no references", "some", "last", "quotes", "prefix", "indented", "rows with styles"],
)
def test_however_the_sheet_is_spelled(replacements, monkeypatch):
    monkeypatch.setattr(xlsx_parts, "_PIECE_BYTES", 700)  # so that it is read in many pieces
    data = formatted(*[(7, "000"), (7, "0"), ("=1+1", "0")] * 20)
    assert column(rewritten(data, "sheet1", *replacements)) == ["007", "7", "#UNCALCULATED"] * 20


def test_margins_and_other_sheets_do_not_shift_the_formats():
    def change(book):
        book["S"]["D4"].number_format = book["S"]["A9"].number_format = "00"
        book["Other"]["C4"].number_format = "000"

    lines = [[], [], [None, None, "a", "b"], [None, None, 1, 2]]
    data = workbook(change, Other=lines, S=lines)
    assert rows(data, "read: {format: table, sheet: S}") == [{"a": "1", "b": "02"}]


def test_the_default_style_may_pad():
    data = rewritten(formatted((7, "000")), "styles", ('<xf numFmtId="0"', '<xf numFmtId="164"'))
    assert rows(data, PLAIN) == [{"n": "001", "a": "007"}]


def test_negative_times_early_dates_and_the_1904_calendar():
    cells = [(-0.0625, "h:mm"), (-1.5, "[h]:mm"), (-365, "mm-dd-yy"), (-0.5, "d/m/y h:mm")]
    cells.append((44623, "yyyy-mm-dd"))
    in_1904 = formatted(*cells, change=lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    times = ["-1:30:00", "-36:00:00"]
    assert column(formatted(*cells)) == [*times, "1898-12-30", "1899-12-29T12:00:00", "2022-03-03"]
    assert column(in_1904) == [*times, "1903-01-01", "1903-12-31T12:00:00", "2026-03-04"]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("><f>A2</f><v/>", "><f>A3</f>", ["#UNCALCULATED"] * 2),
        ("><f>A2</f><v>0</v>", '><f t="shared" si="0"/><v>0</v>', ["#UNCALCULATED"] * 2),
        ("><f>A2</f><v>0</v>", '><f t="shared" si="0"/><v>5</v>', ["0", "5"]),
        (' t="str"><f>A2</f><v></v>', ' t="str"><f>A3</f>', [None, "#UNCALCULATED"]),
        (' t="e"><f>A2</f><v>#N/A</v>', ' s="1"><f>A3</f><v>7</v>', ["#N/A", "007"]),
    ],
)
def test_a_formula_gives_its_saved_result_or_says_that_it_has_none(first, second, expected):
    cells = [
        (f'<c r="B{n}".*?</c>', f'<c r="B{n}"{xml}</c>') for n, xml in [(2, first), (3, second)]
    ]
    assert column(rewritten(formatted((1, "000"), (1, "000")), "sheet1", *cells)) == expected


def test_zeros_are_results_unless_the_workbook_asks_to_be_calculated():
    data = rewritten(formatted(("=A2-1", "0")), "sheet1", ("<v ?/>|<v></v>", "<v>0</v>"))
    assert column(rewritten(data, "workbook", ('fullCalcOnLoad="1"', ""))) == ["0"]


def test_an_uncalculated_amount_is_not_left_out_of_a_sum():
    pipeline = "template: {a: {type: number}}\nread: {format: table, until: ^Total}"
    lines = [["n", "a"], [1, 0.5], [None, "=A3"], ["Total", "=SUM(B2:B3)"]]
    assert column(workbook(S=lines), pipeline) == [Decimal("0.5")]
    lines[2][0] = 2
    assert 'datapage 2: tag "a" is "#UNCALCULATED"' in refusal(workbook(S=lines), pipeline)
