"""Typical slips. Each gives one message, with its line, its key and its fix."""

from pathlib import Path

import pytest

from tagmill.config.load import parse_config
from tagmill.model.errors import ConfigError

GOOD = r"""kafka:
  brokers: localhost:9092
templates:
  lab:
    Year: {type: integer}
    Amount: {type: number}
    Flags: {many: true}
pipelines:
  - name: lab
    root: 'D:\Lab'
    include: ['*.csv', '*.xlsx']
    template: lab
    read: {format: table, columns: [Customer]}
    stages:
      - type: extract
        sample: E1-2022.csv
        delimiters: '-'
        tags:
          Site: {folder: 1}
          Batch: {like: E1}
          Year: {part: 1}
      - type: extract
        pattern: '(?<Kind>\w+)$'
      - type: lookup
        table: sites.csv
        key: Site
      - type: rules
        level: datapage
        rules:
          - when: Year > 2000 and Amount > 0
            set: {Label: '{Batch} {Kind} {City} {Customer} {datapage.number}'}
          - add: {Flags: '{Label}'}
tests:
  - path: a.csv
    dead_letter: no_pipeline
"""
TABLES = {"sites.csv": b"Site,City\nY,York\n"}


def problems(text):
    with pytest.raises(ConfigError) as refusal:
        parse_config(text, Path("t.yaml"), TABLES)
    return str(refusal.value).splitlines()


def edited(*edits):
    text = GOOD
    for old, new in edits:
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def test_the_unedited_file_loads():
    assert parse_config(GOOD, Path("t.yaml"), TABLES).pipelines[0].name == "lab"


SLIPS = [
    ("brokers:", "bootstrap.servers:", 2, 'Did you mean "brokers"?'),
    ("localhost:9092", "${BROKERS}", 2, "set TAGMILL_KAFKA_BROKERS"),
    ("brokers: localhost:9092", "group: tagmill-${STAGE}", 2, "set TAGMILL_KAFKA_GROUP"),
    ("kafka:", "http: {listen: 'http://localhost:80'}\nkafka:", 1, "is not HOST:PORT"),
    ("kafka:", "x-a: 1\nx-a: 2\nkafka:", 2, "repeated, after line 1"),
    ("brokers: localhost:9092", "<<: {group: a}\n  <<: {group: b}", 3, "<<: [*first, *second]"),
    ("brokers: ", "brokers:\xa0", 2, "no-break space"),
    ("  brokers", "\xa0\xa0brokers", 2, "no-break space"),
    ("  brokers", "\tbrokers", 2, "spaces, not tabs"),
    ("localhost:9092", "!env BROKERS", 2, "kafka.brokers: starts with !"),
    ("brokers: localhost:9092", "output: file-arrivals", 2, "already named in `input`"),
    ("kafka:", "```yaml\nkafka:", 1, "Remove the ``` lines"),
    ("templates:", "---\ntemplates:", 3, "Remove this ---"),
    ("templates:", "template:", 3, 'Did you mean "templates"?'),
    ("{type: integer}", "{type: int}", 5, 'Did you mean "integer"?'),
    ("{type: integer}", "{type:integer}", 5, "space after the colon"),
    ("{type: integer}", "integer", 5, "templates.lab.Year: must be a mapping"),
    ("{many: true}", "{many: ja}", 7, "is not true or false"),
    ("pipelines:", "Pipelines:", 8, 'Did you mean "pipelines"?'),
    ("pipelines:", "flows:", 8, 'unknown key "flows"'),
    ("  - name: lab", "    name: lab", 8, 'Start each entry with "- "'),
    ("- name: lab\n    root", "- root", 9, "needs the key `name`"),
    ("- name:", "- nme:", 9, 'Did you mean "name"?'),
    ("root:", "folder:", 10, 'unknown key "folder"'),
    (r"'D:\Lab'", r'"D:\Data"', 10, "single quotes"),
    (r"'D:\Lab'", r'"D:\new"', 10, "single quotes"),
    (r"'D:\Lab'", r"‘D:\Lab’", 10, "curly quotes"),
    (r"'D:\Lab'", "[/a, /b]", 10, "one text, not a list"),
    (r"'D:\Lab'", "/lab/*/out", 10, "globs go in `include`"),
    (r"'D:\Lab'", "~/lab", 10, "Write the folder in full"),
    (r"'D:\Lab'", "${DATA}/lab", 10, "Write the folder in full"),
    (r"'D:\Lab'", "s3://lab/in", 10, "`source: s3://lab` and `root: /in`"),
    (r"'D:\Lab'", "'\u202aD:\\Lab'", 10, "invisible character U+202A"),
    (r"'D:\Lab'", "$HOME/lab", 10, "Write the folder in full"),
    (r"'D:\Lab'", r"""'"D:\Lab"'""", 10, "quotes inside its quotes"),
    ("include: ['*.csv', '*.xlsx']", "mount: ~/lab", 11, "Write the folder in full"),
    ("include: ['*.csv', '*.xlsx']", "mount: ${SHARE}/lab", 11, "Write the folder in full"),
    ("include: ['*.csv', '*.xlsx']", r'mount: "Z:\new"', 11, "single quotes"),
    ("include: ['*.csv', '*.xlsx']", "mount: smb://nas/lab", 11, "mount: is a URL"),
    ("['*.csv', '*.xlsx']", "'*.csv|*.xlsx'", 11, "Write a list"),
    ("['*.csv', '*.xlsx']", "'*.csv *.xlsx'", 11, "Write a list"),
    ("['*.csv', '*.xlsx']", "[*.csv]", 11, "starts with * in single quotes"),
    ("['*.csv', '*.xlsx']", "'*.csv; *.xlsx'", 11, "Write a list"),
    ("template: lab", "template: Lab", 12, 'Did you mean "lab"?'),
    ("template: lab", "template: lab\n    template: lab", 13, "repeated, after line 12"),
    ("format: table", "format: csv", 13, 'Did you mean "table"?'),
    ("format: table", "format: pdf", 13, "goes only with `format: table`"),
    ("type: extract\n        sample", "type: parse\n        sample", 15, "Use one of: extract"),
    ("type: extract\n        sample", "sample", 15, "needs a `type`"),
    ("delimiters: '-'", "delimiters: -", 17, "starts with - in single quotes"),
    ("delimiters: '-'", "delimiters: ['-']", 17, "one text, not a list"),
    ("{folder: 1}", "1", 19, "stages[0].tags.Site: must be a mapping"),
    ("{part: 1}", "{part: 2}", 21, '0 "E1", 1 "2022"'),
    (r"\w+)$", r"\w+$", 23, "is not a pattern"),
    ("type: lookup", "type: look-up", 24, 'Did you mean "lookup"?'),
    ("sites.csv", "site.csv", 25, "is not a file"),
    ("key: Site", "key: Sit", 26, 'Did you mean "Site"?'),
    ("level: datapage", "level: row", 28, 'Did you mean "datapage"?'),
    ("when: Year", "if: Year", 30, 'Did you mean "when"?'),
    ("Year > 2000", "Kind == csv", 30, "Put text in quotes"),
    ("Year > 2000", "Year != null", 30, "exists()"),
    ("Year > 2000", "Year = 2000", 30, "Compare with =="),
    ("Year > 2000", "Year > '2000'", 30, "mixes an integer with text"),
    ("Year > 2000", "'a' in Batch", 30, "starts with a quote"),
    ("Year > 2000", "! exists(Year)", 30, "Write `not`"),
    ("set: {Label", "then: {Label", 31, 'Did you mean "set"?'),
    ("set: {Label", "put: {Label", 31, 'unknown key "put"'),
    ("{Flags: '{Label}'}", "{Flags: {Label}}", 32, "single quotes"),
    ("{Flags: '{Label}'}", "{Flags:new}", 32, "space after the colon"),
    ("{Flags: '{Label}'}", "\n              Flags: #fff", 33, "starts with # in single quotes"),
    ("    dead_letter: no_pipeline\n", "", 34, "tests[0]: expects nothing"),
    ("dead_letter: no_pipeline", "tags: {}", 34, "tests[0]: expects nothing"),
    ("path: a.csv", "name: a", 34, "needs a `path` or an `event`"),
    ("path: a.csv", "path: a\n    event: {path: a}", 35, "cannot go with `path`"),
    ("path: a.csv", "event: {path: a}\n    source: pc", 35, "Put it into the event"),
    ("dead_letter:", "expect:", 35, 'unknown key "expect"'),
]


@pytest.mark.parametrize(("old", "new", "line", "says"), SLIPS, ids=[slip[1] for slip in SLIPS])
def test_one_slip_gives_one_message(old, new, line, says):
    (problem,) = problems(edited((old, new)))
    assert problem.startswith(f"t.yaml:{line}: ")
    assert says in problem


def test_unrelated_slips_come_at_once_each_at_its_own_place():
    text = edited(
        ("{many: true}", "{many: ja}"),
        ("        rules:", "        rule:"),
        ("type: extract\n        pattern", "type: parse\n        pattern"),
        ("Year > 2000", "Yeer > 2000"),
        ("{Label}'}", "{Lable}'}"),
        ("    dead_letter: no_pipeline\n", ""),
    )
    assert [problem.split(": ")[:2] for problem in problems(text)] == [
        ["t.yaml:7", "templates.lab.Flags.many"],
        ["t.yaml:22", "pipelines[0].stages[1].type"],
        ["t.yaml:29", "pipelines[0].stages[3].rule"],
        ["t.yaml:30", "pipelines[0].stages[3].rule[0].when"],
        ["t.yaml:32", "pipelines[0].stages[3].rule[1].add.Flags"],
        ["t.yaml:34", "tests[0]"],
    ]


def test_forgotten_delimiters_are_named():
    found = problems(edited(("        delimiters: '-'\n", "")))
    assert ["needs `delimiters`" in problem for problem in found] == [True, True]


def test_a_pipeline_that_cannot_be_read_hides_nothing_in_the_next():
    text = "pipelines:\n  - root: /a\n  - name: b\n    stages: [{type: filter, datapage: Foo}]"
    assert [problem.split(": ")[1] for problem in problems(text)] == [
        "pipelines[0]",
        "pipelines[1].stages[0].datapage",
    ]


def test_a_slip_in_a_shared_part_is_told_once_where_it_is_written():
    text = """x-shared: &shared
      - {type: filter, datapage: Foo}
pipelines: [{name: a, stages: *shared}, {name: b, stages: [*shared]}]"""
    (problem,) = problems(text)
    assert problem.startswith("t.yaml:2: ")


@pytest.mark.parametrize(
    ("pipelines", "says"),
    [
        ("[]", "needs at least one pipeline"),
        ("[{name: a}, {name: a}]", 'an earlier pipeline is called "a" too'),
        ("[{name: a, template: {N: {type: date}}}, {name: b, template: {N: }}]", "one type"),
        (
            "[{name: a, template: {N: {type: date}}}, "
            "{name: b, stages: [{type: extract, layout: '{N}'}]}]",
            "one type",
        ),
        ("[{name: a, template: {a.b: , a_b: }}]", 'both cleaned to "a_b"'),
        ("[{name: a, template: [{N: }, {N: {many: true}}]}]", "declared differently"),
        ("[{name: a, depth: 1}]", "`mount` and `depth` need it"),
        ("&loop [*loop]", "an alias holds itself"),
    ],
)
def test_what_is_wrong_only_as_a_whole(pipelines, says):
    (problem,) = problems(f"pipelines: {pipelines}")
    assert says in problem


@pytest.mark.parametrize("text", ["", "---\n", "# to do\n", "null", "pipelines:"])
def test_an_empty_file_says_how_to_begin(text):
    (problem,) = problems(text)
    assert "`- name: files`" in problem


def test_a_flood_of_problems_is_cut_short():
    found = problems("pipelines:\n" + "  - {}\n" * 150)
    assert (len(found), found[-1]) == (101, "t.yaml: has 50 more problems")


@pytest.mark.parametrize("password", ["hunter2: x", "*hunter2", "!hunter2!x y", "{hunter2"])
def test_a_syntax_error_does_not_quote_a_password(password):
    assert "hunter2" not in "".join(problems(f"kafka:\n  password: {password}\n"))
