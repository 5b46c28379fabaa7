from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.engine.template import Tag, column_converter, converter
from tagmill.model.errors import EventError
from tests.support.engine import Mill, pages, refusal


def converted(declaration, value):
    return Mill(f"template: {{T: {{{declaration}}}}}").tags(tags={"T": value}).get("T")


def failure(declaration, value):
    return Mill(f"template: {{T: {{{declaration}}}}}").failure(tags={"T": value})


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("", 7, "7"),
        ("", True, "true"),
        ("", "007", "007"),
        ("", " \t", None),
        ("", ["only"], "only"),
        ("many: true", "one", ["one"]),
        ("type: integer, many: true", ["1", 2, " ", None], [1, 2]),
        ("type: number, absent: [n/a, -999]", " N/A ", None),
        ("type: number, absent: [n/a, -999]", -999, None),
        ("type: integer", " -012 ", -12),
        ("type: integer", "1 234 567", 1234567),
        ("type: integer", "12.0", 12),
        ("type: integer, decimal: ','", "1.000", 1000),
        ("type: number", "1,5", Decimal("1.5")),
        ("type: number", "1.234", Decimal("1.234")),
        ("type: number", "0,234", Decimal("0.234")),
        ("type: number", "1234,567", Decimal("1234.567")),
        ("type: number", "1,234.50", Decimal("1234.5")),
        ("type: number", "1.234,50", Decimal("1234.5")),
        ("type: number", "1.234.567", 1234567),
        ("type: number", "1'234.50", Decimal("1234.5")),
        ("type: number", "12,34,567.5", Decimal("1234567.5")),
        ("type: number", "−1\xa0234,5", Decimal("-1234.5")),
        ("type: number", "1,500E-3", Decimal("0.0015")),
        ("type: number", ".5", Decimal("0.5")),
        ("type: number, decimal: '.'", "1,234", 1234),
        ("type: number, decimal: ','", "1,234", Decimal("1.234")),
        (
            "type: number",
            "0.1234567890123456789012345678901",
            Decimal("0.1234567890123456789012345678901"),
        ),
        ("type: boolean", "YES", True),
        ("type: boolean", "no", False),
        ("type: boolean", "true", True),
        ("type: boolean", "False", False),
        ("type: boolean", "1", True),
        ("type: integer, allowed: [7]", "007", 7),
        ("type: boolean", 0, False),
        ("type: date", "2025/4/3", "2025-04-03"),
        ("type: date", "2025_04_03", "2025-04-03"),
        ("type: date", 20250403, "2025-04-03"),
        ("type: date", "3rd April 2025", "2025-04-03"),
        ("type: date", "Apr 3, 2025", "2025-04-03"),
        ("type: date", "03APR2025", "2025-04-03"),
        ("type: date", "2025-04-03 00:00:00", "2025-04-03"),
        ("type: date, timezone: Asia/Tokyo", "2025-04-03T20:00:00Z", "2025-04-04"),
        ("type: date, format: ['%d.%m.%Y', '%m/%d/%y']", "4/3/25", "2025-04-03"),
        ("type: date, format: '%d.%m.%Y'", "2025-04-03", "2025-04-03"),
        ("type: datetime", "2025-04-03T10:00:00.5+02:00", "2025-04-03T08:00:00.500000Z"),
        ("type: datetime", "20250403T100000Z", "2025-04-03T10:00:00Z"),
        ("type: datetime", "Thu, 03 Apr 2025 10:00:00 GMT", "2025-04-03T10:00:00Z"),
        ("type: datetime, timezone: UTC", "20250403101530", "2025-04-03T10:15:30Z"),
        ("type: datetime, timezone: UTC", "2025-04-03_10-15-30", "2025-04-03T10:15:30Z"),
        ("type: datetime, timezone: UTC", "Apr 3, 2025 12:05 AM", "2025-04-03T00:05:00Z"),
        ("type: datetime, timezone: America/New_York", "2025-01-03", "2025-01-03T05:00:00Z"),
    ],
)
def test_values_are_converted(declaration, value, expected):
    result = converted(declaration, value)
    assert result == expected
    assert isinstance(result, bool) == isinstance(expected, bool)


@pytest.mark.parametrize(
    ("declaration", "value", "says"),
    [
        ("", ["a", "b"], "many: true"),
        ("type: integer", "1.5", "type: number"),
        ("type: integer", "1.000", "decimal"),
        ("type: integer", "1.23E+15", "not an integer"),
        ("type: integer", "1_000", "not an integer"),
        ("type: integer", "١٢", "not an integer"),
        ("type: integer", True, "not a number"),
        ("type: number", "1,234", "decimal"),
        ("type: number", "NaN", "not a number"),
        ("type: number", "1,23,4", "not a number"),
        ("type: number", "1.2.3", "not a number"),
        ("type: number, decimal: '.'", "1,5", "decimal: '.'"),
        ("type: number, decimal: ','", "1.5", "decimal: ','"),
        ("type: boolean", "maybe", "yes or no"),
        ("type: date", "03/04/2025", "format"),
        ("type: date", "03-04-2025", "format"),
        ("type: date", "03042025", "format"),
        ("type: date", "25-04-03", "format"),
        ("type: date", "2025-02-30", "not a real date"),
        ("type: date, format: '%d%m%Y'", "1112025", "%d%m%Y"),
        ("type: datetime", "2025-04-03 10:00", "timezone"),
        ("type: datetime", "0001-01-01T00:00+02:00", "out of range"),
        ("type: datetime, timezone: Europe/Berlin", "2025-10-26 02:30", "clocks change"),
        ("type: datetime, timezone: Europe/Berlin", "2025-03-30 02:30", "clocks change"),
        ("allowed: [a, b]", "c", '"a, b"'),
        ("many: true, allowed: [a, b]", ["a", "c"], 'is "c"'),
    ],
)
def test_a_wrong_value_names_the_tag_and_the_fix(declaration, value, says):
    failed = failure(declaration, value)
    assert (failed.stage, failed.code) == ("template", "bad_value")
    assert 'tag "T"' in failed.message
    assert says in failed.message


@pytest.mark.parametrize("timezone", ["", ", timezone: Asia/Tokyo"])
@pytest.mark.parametrize(
    ("format", "value"),
    [
        ("%H:%M %Z", "10:00 UTC"),
        ("%H:%M %Z", "10:00 GMT"),
        ("%H:%MZ", "10:00Z"),
        ("%H:%M (UTC)", "10:00 (UTC)"),
        ("%H:%M GMT%z", "12:00 GMT+0200"),
    ],
)
def test_a_zone_that_the_format_spells_out_is_used(format, value, timezone):
    declaration = f"type: datetime, format: '%d.%m.%Y {format}'{timezone}"
    assert converted(declaration, f"03.04.2025 {value}") == "2025-04-03T10:00:00Z"


@pytest.mark.parametrize("value", ["1e400", "1e-400", "9" * 401, 10**400])
def test_a_number_past_the_digit_limit_is_too_large(value):
    assert failure("type: number", value).code == "too_large"


def test_a_failure_names_its_datapage():
    mill = Mill("template: {N: {type: integer, allowed: [1, 2]}}")
    assert "datapage 2" in mill.failure(datapages=pages(N=[1, "x"])).message
    assert "datapage 3" in mill.failure(datapages=pages(N=[1, 2, 3])).message


def test_allowed_ignores_unselected_nodes():
    mill = Mill("template: {C: {allowed: [a]}}\nstages: [{type: filter, datapage: C == 'a'}]")
    assert mill.numbers(datapages=pages(C="ab")) == [[[[1]]]]


def test_required_and_default_look_below_the_job_first():
    mill = Mill(
        "template: {C: {required: true}, D: {default: none}, E: {type: integer, default: 0}}"
    )
    assert mill.tags(datapages=pages(C=[None, "c"], D=["d", None])) == {"C": "c", "D": "d", "E": 0}
    assert mill.failure().code == "missing_tag"


def test_zero_and_false_are_values_that_a_default_does_not_replace():
    mill = Mill("template: {N: {type: integer, default: 1}, B: {type: boolean, default: true}}")
    assert mill.tags(datapages=pages(N=[0], B=[False])) == {"N": 0, "B": False}


def test_a_required_tag_that_cleaning_blanks_is_missing():
    mill = Mill("template: {C: {required: true}}\nclean: {values: [{regex: '-', replace: ''}]}")
    failed = mill.failure(tags={"C": "--"})
    assert (failed.stage, failed.code) == ("clean", "missing_tag")


def test_a_tag_under_two_names_loses_neither():
    mill = Mill("template: {Lot: {aliases: Batch}, Notes: {many: true, aliases: Note}}")
    given = {"LOT": "1", "batch": "1", "note": "a", "notes": ["b"], "x": {"y": 1}, "x.y": 2}
    assert mill.tags(tags=given) == {"Lot": "1", "Notes": ["a", "b"], "x_y": [1, 2]}
    assert "several values" in mill.failure(tags={"Lot": "1", "Batch": "2"}).message


def test_undeclared_tags_pass_as_they_are_unless_an_expression_relies_on_their_type():
    mill = Mill(
        """
        stages:
          - type: rules
            rules:
              - {when: 'false', set: {Read: x, Unread: x}}
              - {when: "startswith(Read, '1')", set: {Seen: 'yes'}}
        """
    )
    given = {"Read": 12, "Unread": 12, "Other": [1.5, "x", True]}
    assert mill.tags(tags=given) == given | {"Read": "12", "Seen": "yes"}


@pytest.mark.parametrize(
    ("template", "says"),
    [
        ("{T: {format: '%Y'}}", "type: date"),
        ("{T: {type: date, format: '%d.%m'}}", "no year"),
        ("{T: {type: date, format: 'DD.MM.%Q'}}", "strptime"),
        ("{T: {type: datetime, timezone: Europe/Berln}}", "Europe/Berlin"),
        ("{T: {type: integer, default: x}}", "not an integer"),
        ("{T: {allowed: [a], default: b}}", "not allowed"),
        ("{A: {}, B: {aliases: a}}", 'already means the tag "A"'),
        ("{a.b: {}, a_b: {}}", "both cleaned to"),
    ],
)
def test_a_wrong_template_is_refused(template, says):
    assert says in refusal(f"template: {template}")


def test_names_from_events_match_ignoring_case_and_outer_spaces():
    mill = Mill("template: {Lot: {aliases: Batch no}, N: {type: integer}}")
    assert mill.tags(tags={" batch NO ": "a", "n ": "1"}) == {"Lot": "a", "N": 1}


def test_a_value_is_converted_by_the_stage_that_sets_it():
    mill = Mill("template: {N: {type: integer}}\nstages: [{type: extract, pattern: '(?<N>x)'}]")
    failed = mill.failure()
    assert (failed.stage, failed.code) == ("extract", "bad_value")


def test_blank_text_is_absent_also_in_an_undeclared_tag():
    assert Mill().tags(tags={"A": "", "B": " ", "C": " c "}) == {"C": " c "}


def test_allowed_required_and_default_wait_for_the_last_stage():
    mill = Mill(
        """
        template: {A: {allowed: [new]}, R: {required: true}, D: {default: d}}
        stages: [{type: rules, rules: [{when: not exists(D), set: {A: new, R: r}}]}]
        """
    )
    assert mill.tags(tags={"A": "old"}) == {"A": "new", "R": "r", "D": "d"}


def test_each_sequence_finds_its_own_required_and_default_tags():
    mill = Mill(
        """
        template: {R: {required: true}, D: {default: none}}
        stages: [{type: sequence, level: datapage, every: 2}]
        """
    )
    events = mill.events(datapages=pages(R="abc", D=[None, "d", None]))
    assert [event["tags"] for event in events] == [{"R": "a", "D": "d"}, {"R": "c", "D": "none"}]
    assert mill.failure(datapages=pages(R=["a", "b", None])).code == "missing_tag"


def test_an_expression_may_name_a_tag_that_the_event_mapping_brings():
    stages = "stages: [{type: rules, rules: [{set: {B: '{upper(Owner)}'}}]}]"
    assert 'unknown tag "Owner"' in refusal(stages)
    mill = Mill(stages, "events: {tags: {Owner: user}}")
    assert mill.tags(tags={"Owner": "ann"})["B"] == "ANN"


def _outcome(convert):
    try:
        return list(map(repr, convert()))
    except EventError as error:
        return error.message


@given(
    st.lists(
        st.sampled_from(["1.234", "-0.50", "007", "-0", "1", "1.5\n2.5", "", "٣", "12345678.1", 2]),
        max_size=3,
    ),
    st.sampled_from(["integer", "number"]),
    st.sampled_from([{}, {"decimal": ","}, {"decimal": "."}, {"absent": "1"}, {"many": True}]),
    st.booleans(),
)
def test_a_column_is_converted_as_its_cells_are(cells, type, keys, semicolons):
    settings = "N", Tag(type=type, **keys), 8, semicolons
    together = _outcome(lambda: column_converter(*settings)(cells))
    assert together == _outcome(lambda: map(converter(*settings), cells))
