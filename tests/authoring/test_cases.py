from pathlib import Path

import pytest

from tagmill.authoring.cases import run_cases
from tagmill.config.load import parse_config

PIPELINES = """
pipelines:
  - name: p
    include: '*.pdf'
    template: {Code: {}, Year: {type: integer}, Price: {type: number}, Paid: {type: boolean}}
    stages:
      - {type: rules, rules: [{when: file.stem == 'drop', drop: true}]}
      - {type: sequence, level: datapage, every: 1}
"""
TYPED = (
    "event: {path: a.pdf, tags: {Code: 007, Year: 2022, Price: 1.50, Paid: yes, List: [a, b], "
    "Text: '1.10', One: 1}}"
)
SPLIT = "event: {path: a.pdf, datapages: [{tags: {Code: a}}, {tags: {Code: b}}]}"


async def differences(case):
    (result,) = await run_cases(parse_config(f"{PIPELINES}tests: [{{{case}}}]", Path("t.yaml")))
    return result.differences


@pytest.mark.parametrize(
    "case",
    [
        f"{TYPED}, tags: {{Code: 007, Year: 2022, Price: 1.5, Paid: true, Text: 1.10}}",
        f"{TYPED}, tags: {{Year: '2022', Price: '1.500', Paid: yes, List: [a, b], Other: null}}",
        f"{SPLIT}, events: [{{tags: {{Code: a}}}}, {{sequence: {{index: 1}}, errors: null}}]",
        "path: a.txt, dead_letter: no_pipeline",
        "path: a.tmp, events: []",
        "path: a.pdf, source: pc, events: [{file: {source: pc}}]",
        "path: 's3://lab/in/a.pdf', events: [{file: {source: 's3://lab', path: in/a.pdf}}]",
        "event: [{path: a.pdf}, {path: a.txt}], events: [{}], dead_letter: no_pipeline",
        """event: '{"path": "a.pdf"}', events: [{kind: created}]""",
    ],
)
async def test_passes(case):
    assert await differences(case) == []


@pytest.mark.parametrize(
    ("case", "difference"),
    [
        (f"{TYPED}, tags: {{Code: 7}}", 'tags.Code: expected 7, but it is "007"'),
        (f"{TYPED}, tags: {{Text: 1.1}}", 'tags.Text: expected 1.1, but it is "1.10"'),
        (f"{TYPED}, tags: {{Year: new}}", 'tags.Year: expected "new", but it is 2022'),
        (f"{TYPED}, tags: {{One: true}}", "tags.One: expected true, but it is 1"),
        (f"{TYPED}, tags: {{Paid: no}}", 'tags.Paid: expected "no", but it is true'),
        (f"{TYPED}, tags: {{Year: null}}", "tags.Year: expected absent, but it is 2022"),
        (f"{TYPED}, tags: {{List: [a]}}", 'tags.List: expected ["a"], but it is ["a", "b"]'),
        (f"{TYPED}, tags: {{List: [a, c]}}", 'tags.List[1]: expected "c", but it is "b"'),
        (f"{TYPED}, tags: {{year: 1}}", 'tags.year: expected 1, but it is absent. There is "Year"'),
        (f"{SPLIT}, tags: {{Code: a}}", 'events[1].tags.Code: expected "a", but it is "b"'),
        (f"{SPLIT}, events: [{{}}]", "expected 1 event, but it gave 2 events"),
        ("path: a.pdf, events: []", "expected 0 events, but it gave 1 event"),
        ("path: a.tmp, tags: {A: null}", "but it gave no event, since it was skipped (ignored)"),
        ("path: drop.pdf, tags: {A: null}", "the file was published as removed"),
        ("path: a.pdf, dead_letter: timeout", "expected the dead letter timeout, but it gave 1"),
        ("path: a.txt, dead_letter: timeout", "no_pipeline at stage route, not timeout"),
        ("path: a.txt, events: []", "failed with no_pipeline"),
    ],
)
async def test_fails(case, difference):
    (found,) = await differences(case)
    assert difference in found
