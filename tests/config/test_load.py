from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagmill.config.load import load_config, load_settings, parse_config
from tagmill.model.errors import ConfigError

EXAMPLES = files("tagmill.authoring") / "examples"
MINIMAL = "pipelines: [{name: p}]\n"


def parse(text):
    return parse_config(text, Path("t.yaml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_configuration(tmp_path, encoding):
    text = (EXAMPLES / "partitions.yaml").read_text("utf-8")
    (tmp_path / "t.yaml").write_text(text, encoding, newline="\r\n")
    assert load_config(tmp_path / "t.yaml").settings == parse(text).settings


def test_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "t.yaml").write_text("pipelines:\n  - name: Müller\n", "cp1252")
    with pytest.raises(ConfigError, match=r"t\.yaml:2: is not UTF-8"):
        load_config(tmp_path / "t.yaml")


def test_texts_stay_as_they_are_written():
    written = ["007", "no", "1.10", "1e3", "2026-03-01", "null", "0x10", "12:30"]
    config = parse(
        f"pipelines: [{{name: 007, template: {{A: {{allowed: [{', '.join(written)}]}}}}}}]"
    )
    (pipeline,) = config.settings.pipelines
    assert (pipeline.name, pipeline.template["A"].allowed) == ("007", written)


@pytest.mark.parametrize(
    "keys",
    [
        "root: '/lab/a*b/~old/100%'",
        r"root: '\\nas\c$\lab'",
        "include: ['*.{pdf,csv}', 'Smith, J*']",
        """include: ["‘a’", 'a:\xa0b', !!str 7]""",
        "template: {'dc:title': {}}",
        "root: /第1\u3000課/a\u200cb",
        "include: 'Run 1.2 *.pdf'",
        "root: /lab/$old, mount: /mnt/$old",
        "<<: {root: /a}, <<: {depth: 1}",
    ],
)
def test_what_only_looks_like_a_slip_loads(keys):
    assert parse(f"pipelines: [{{name: p, {keys}}}]").pipelines


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = """x-a: &a {root: /a, depth: 1}
x-b: &b {root: /b, source: pc}
pipelines: [{depth: 2, <<: [*a, *b], name: p}]"""
    (pipeline,) = parse(text).settings.pipelines
    assert (pipeline.root, pipeline.depth, pipeline.source) == ("/a", 2, "pc")


def test_aliases_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr("tagmill.config.document._MOST_NODES", 1000)
    levels = "".join(f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    for use in ("ignore: *a59", "pipelines: [{name: p, stages: *a59}]"):
        for seed in ("[a]", "[]"):
            with pytest.raises(ConfigError, match="more than 1,000 values"):
                parse(f"x-0: &a0 {seed}\n{levels}{use}")
    merges = "".join(f"x-{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60))
    with pytest.raises(ConfigError, match="more than 1,000 values"):
        parse(f"x-0: &a0 {{name: p}}\n{merges}pipelines: [*a59]")


def test_the_environment_wins_and_is_named_when_it_is_wrong(monkeypatch):
    monkeypatch.setenv("TAGMILL_KAFKA_BROKERS", "env:1")
    monkeypatch.setenv("TAGMILL_KAFKA_GROUP", "")
    monkeypatch.setenv("TAGMILL_LIMITS_FILE_BYTES", "3 MiB")
    found = parse(f"{MINIMAL}kafka: {{brokers: 'file:1', group: mine}}").settings
    assert (found.kafka.brokers, found.kafka.group) == ("env:1", "mine")
    assert found.limits.file_bytes == 3 * 2**20
    monkeypatch.setenv("TAGMILL_LIMITS_TAGS", "many")
    with pytest.raises(ConfigError, match=r"^the environment's TAGMILL_LIMITS_TAGS: limits\.tags"):
        parse(MINIMAL)


def test_settings_need_a_file_only_if_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings().kafka.brokers == "localhost:9092"
    with pytest.raises(ConfigError, match="no such file"):
        load_settings("other.yaml")


def test_relative_places_start_from_the_file(tmp_path):
    text = r"pipelines: [{name: p, root: '.\in', mount: share}]"
    (pipeline,) = parse_config(text, tmp_path / "t.yaml").settings.pipelines
    assert (Path(pipeline.root), Path(pipeline.mount)) == (tmp_path / "in", tmp_path / "share")


def test_the_digest_follows_only_what_decides_the_output():
    digest = parse(MINIMAL).digest
    assert parse(f"# a note\n{MINIMAL}kafka: {{brokers: 'other:1'}}").digest == digest
    assert parse(f"{MINIMAL}unmatched: skip").digest != digest


@settings(max_examples=150)
@given(st.sampled_from(["lab", "sequencing", "partitions", "statements", "invoices"]), st.data())
def test_a_mangled_example_loads_or_is_refused_but_never_crashes(name, data):
    text = (EXAMPLES / f"{name}.yaml").read_text("utf-8").partition("\ntests:")[0]
    lines = [line for line in text.splitlines() if ":" in line and not line.strip().startswith("#")]
    values = st.sampled_from(["", "[]", "{}", "x", "0", "null", "[[x]]", "{x: [y]}", "'{'", "''"])
    for _ in range(2):
        index = data.draw(st.integers(0, len(lines) - 1))
        key = lines[index].partition(":")[0]
        edits = [f"{key}: {data.draw(values)}", lines[index].replace(":", "x:", 1), ""]
        lines[index] = data.draw(st.sampled_from(edits))
    with suppress(ConfigError):
        assert parse_config("\n".join(lines), Path(str(EXAMPLES / "t.yaml"))).pipelines


def test_the_known_tags_are_those_that_templates_and_stages_name():
    config = parse("""
events: {tags: {Year: y, Uploader: u}}
pipelines:
  - name: lab
    template: {Year: {type: integer}, Flags: {many: true}}
    stages:
      - {type: extract, layout: '{Batch}-{Year}.*'}
      - {type: rules, rules: [{set: {next.year: '{Year + 1}'}}]}
  - name: other
    template: {Flags: {}}
""")
    assert {name: str(kind) for name, kind in config.known_tags().items()} == {
        "Year": "an integer",
        "Flags": "a list of text values",
        "Batch": "text",
        "next_year": "an integer",
    }


def test_nested_lists_of_stages_rules_and_cleaners_are_spliced():
    text = """x-cleaners: &cleaners [{regex: a, replace: ''}, [{regex: b, replace: ''}]]
x-rules: &rules [{name: a, stop: true}, {name: b, stop: true}]
x-stages: &stages [{type: rules, rules: [*rules, {name: c, stop: true}]}]
pipelines: [{name: p, stages: [*stages, *stages], clean: {names: [*cleaners], values: [*cleaners]}}]
"""
    (pipeline,) = parse(text).settings.pipelines
    assert [[rule.name for rule in stage.rules] for stage in pipeline.stages] == [list("abc")] * 2
    assert [c.regex for c in pipeline.clean.names + pipeline.clean.values] == list("abab")


def test_any_kind_of_scalar_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("TAGMILL_HTTP_LISTEN", "localhost:1")
    monkeypatch.setenv("TAGMILL_KAFKA_CREATE_TOPICS", "false")
    monkeypatch.setenv("TAGMILL_KAFKA_DELIVERY", "at_least_once")
    monkeypatch.setenv("TAGMILL_LIMITS_PATTERN_SECONDS", "0.5")
    found = parse(MINIMAL).settings
    assert (found.http.listen, found.limits.pattern_seconds) == ("localhost:1", 0.5)
    assert (found.kafka.create_topics, found.kafka.delivery) == (False, "at_least_once")


def test_a_password_may_hold_what_looks_like_a_variable():
    kafka = "kafka: {sasl: PLAIN, username: u, password: 'a${b}c'}"
    assert parse(MINIMAL + kafka).settings.kafka.password == "a${b}c"


def test_the_file_itself_is_not_expanded(monkeypatch):
    monkeypatch.setenv("SITE", "york")
    assert parse("pipelines: [{name: 'lab-${SITE}'}]").pipelines[0].name == "lab-${SITE}"
