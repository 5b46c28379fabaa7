import io
import json
import os
import subprocess
import sys

import pytest

from tagmill.cli import progress
from tagmill.emitters.files import default_source
from tests.support.commands import tagmill

CONFIG = """
limits: {message_bytes: 1000}
pipelines:
  - name: inbox
    root: ./inbox
    stages: [{type: rules, rules: [{set: {Relative: '{file.relative}'}}]}]
  - name: years
    include: '*.pdf'
    template: {Year: {type: integer}}
    stages: [{type: extract, tags: {Year: {file: stem}}}]
"""


@pytest.fixture(autouse=True)
def configured(folder):
    (folder / "tagmill.yaml").write_text(CONFIG)
    (folder / "inbox").mkdir()


def paths(done):
    return [event["file"]["path"] for event in done.events]


def letters(folder):
    return [json.loads(line) for line in (folder / "dead.jsonl").read_bytes().splitlines()]


def test_files_and_standard_input_are_read_in_order(folder):
    (folder / "a.jsonl").write_text('{"path": "1.pdf"}\n\n{"path": "2.pdf"}')
    (folder / "b.JSON").write_text('[\n {"path": "4.pdf"},\n {"path": "5.pdf"}\n]', "utf-16")
    done = tagmill("enrich", "a.jsonl", "-", "b.JSON", stdin='\ufeff{"path": "3.pdf"}\r\n')
    assert [event["tags"]["Year"] for event in done.events] == [1, 2, 3, 4, 5]
    assert (done.status, done.err) == (0, "4 messages: 5 events.\n")


def test_failures_cost_only_their_own_lines(folder):
    lines = [
        b"oops",
        b'{"path": "\xff.pdf"}',
        b'{"path": "x.pdf"}',
        b"x" * 5000,
        b'{"path": "1.pdf"}',
    ]
    done = tagmill("enrich", "--dead-letters", "dead.jsonl", stdin=b"\n".join(lines))
    assert (done.status, paths(done)) == (1, ["1.pdf"])
    found = letters(folder)
    assert [letter["code"] for letter in found] == ["bad_event"] * 2 + ["bad_value", "too_large"]
    assert found[2] == {
        "stage": "extract",
        "code": "bad_value",
        "message": 'tag "Year" is "x", which is not an integer',
        "input": '{"path": "x.pdf"}',
    }


def test_a_line_longer_than_any_chunk_is_refused_and_the_next_is_read(folder):
    stdin = b"x" * 1_000_000 + b'\n{"path": "1.pdf"}'
    done = tagmill("enrich", "--dead-letters", "dead.jsonl", stdin=stdin)
    (letter,) = letters(folder)
    assert (paths(done), letter["code"], letter["input"]) == (["1.pdf"], "too_large", "x" * 200)


def test_what_is_shown_of_such_a_line_has_no_cookie(folder):
    stdin = b'{"Event":{"HTTPRequest":{"Header":{"Cookie":["c00k1e%s"]}}}}' % (b"x" * 500_000)
    done = tagmill("enrich", "--dead-letters", "dead.jsonl", stdin=stdin)
    assert (done.status, "c00k1e" in done.err + repr(letters(folder))) == (1, False)


def test_it_has_no_time_of_its_own_and_waits_for_no_share(folder):
    (folder / "share.yaml").write_text("pipelines: [{name: p, root: ./away, read: {format: text}}]")
    assert "time_ms" not in tagmill("enrich", "--paths", stdin="1.pdf").events[0]
    done = tagmill("enrich", "-c", "share.yaml", "--paths", stdin=str(folder / "away" / "a.txt"))
    assert (done.status, "unreadable_file at stage read" in done.err) == (1, True)


def test_the_summary_has_the_commonest_cause_first_with_a_few_examples():
    names = ["a.txt", *(f"\x1b[2J{n}.pdf" for n in range(5)), "1.pdf", "1.tmp"]
    lines = tagmill("enrich", "--paths", stdin="\n".join(names)).err.splitlines()
    assert lines[0] == "8 paths: 1 event, 1 skipped (1 ignored), 6 failed."
    assert lines[1].split() == "5 bad_value at stage extract of pipeline years".split()  # noqa: SIM905
    assert lines[3].strip() == r"\x1b[2J0.pdf"
    assert lines[8].strip() == "1  no_pipeline at stage route"
    assert "\x1b" not in "".join(lines)


def test_paths_as_they_are_pasted_and_listed(folder):
    (folder / "inbox" / "here.txt").touch()
    listed = '"C:\\a b\\1.pdf"\r\n  /x/2.pdf \t\r\n" /3.pdf"\r\n./inbox/here.txt\r\nelse/4.pdf'
    done = tagmill("enrich", "--paths", stdin=listed.encode("utf-16"))
    here = str(folder / "inbox" / "here.txt")
    assert paths(done) == ["C:\\a b\\1.pdf", "/x/2.pdf", " /3.pdf", here, "else/4.pdf"]


def test_a_path_stays_text_and_takes_the_source_and_tags():
    path = 'a", "kind": "removed/1.pdf'
    (event,) = tagmill("enrich", "--paths", "--source", "pc", "--tag", "A=b", stdin=path).events
    assert (event["kind"], event["file"]["path"], event["file"]["source"]) == (
        "created",
        path,
        "pc",
    )
    assert event["tags"] == {"A": "b", "Year": 1}


def test_a_path_in_another_encoding_names_the_cause(folder):
    stdin = "1.pdf\nMüller/2.pdf\n3.pdf".encode("cp1252")
    done = tagmill("enrich", "--paths", "--dead-letters", "dead.jsonl", stdin=stdin)
    assert paths(done) == ["1.pdf", "3.pdf"]
    (letter,) = letters(folder)
    assert (letter["input"], "not UTF-8" in letter["message"]) == (r"M\xfcller/2.pdf", True)


def test_each_failure_keeps_its_own_path_through_a_long_list(folder):
    names = [f"{n}.pdf" if n % 1000 else f"x{n}.pdf" for n in range(30_000)]
    done = tagmill("enrich", "--paths", "--dead-letters", "dead.jsonl", stdin="\n".join(names))
    assert done.out.count("\n") == 29_970
    assert [letter["input"] for letter in letters(folder)] == names[::1000]


def test_scan_takes_every_file_with_its_size(folder):
    (folder / "inbox" / "sub").mkdir()
    for name in ("b.txt", "sub/a.txt", "c.part"):
        (folder / "inbox" / name).write_text("12345")
    done = tagmill("enrich", "--scan", "inbox")
    assert [event["tags"]["Relative"] for event in done.events] == ["b.txt", "sub/a.txt"]
    assert {(e["file"]["size"], e["file"]["source"]) for e in done.events} == {
        (5, default_source())
    }
    assert done.err == "3 files: 2 events, 1 skipped (1 ignored).\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_scan_reports_a_name_that_is_not_unicode(folder):
    (folder / "inbox" / os.fsdecode(b"\xff.txt")).touch()
    done = tagmill("enrich", "--scan", "inbox", "--dead-letters", "dead.jsonl")
    assert (done.status, [letter["code"] for letter in letters(folder)]) == (1, ["bad_event"])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["missing.jsonl"], "missing.jsonl: no such file"),
        (["inbox"], "use --scan"),
        (["--scan", "missing"], "no such folder"),
        (["--scan", "inbox", "in.jsonl"], "no FILE"),
        (["--source", "pc"], "are for --paths"),
        (["in.jsonl", "--dead-letters", "./in.jsonl"], "would overwrite"),
        (["in.jsonl", "--dead-letters", "tagmill.yaml"], "would overwrite"),
        (["in.jsonl", "--dead-letters", "no/dead.jsonl"], "cannot be written"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(folder, arguments, says):
    (folder / "in.jsonl").write_text('{"path": "1.pdf"}')
    done = tagmill("enrich", *arguments)
    assert (done.status, done.out, says in done.err) == (2, "", True)
    assert (folder / "in.jsonl").read_text() == '{"path": "1.pdf"}'
    assert (folder / "tagmill.yaml").read_text() == CONFIG


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_a_failure_with_its_cause():
    done = tagmill("enrich", "--dead-letters", "/dev/full", stdin="oops")
    assert (done.status, "the output is incomplete: No space" in done.err) == (1, True)


def test_a_slow_pipe_gets_each_result_at_once_and_nothing_heavy_is_imported(folder):
    command = [sys.executable, "-X", "importtime", "-m", "tagmill", "enrich", "--paths"]
    pipe = subprocess.PIPE
    with (
        open(folder / "imports", "wb") as imports,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=imports) as process,
    ):
        for year in (1, 2):
            process.stdin.write(b"%d.pdf\n" % year)
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["tags"] == {"Year": year}
    assert process.returncode == 0
    imported = {line.split()[-1] for line in (folder / "imports").read_text().splitlines()}
    assert imported & {"msgspec", "aiokafka", "aiohttp", "rich", "pypdfium2"} == {"msgspec"}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("out", "err", "shown"),
    [(io.StringIO, Terminal, True), (Terminal, Terminal, False), (io.StringIO, io.StringIO, False)],
)
def test_the_bar_shows_only_on_a_terminal_of_its_own(monkeypatch, out, err, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdout", out())
    monkeypatch.setattr(sys, "stderr", err())
    bar = progress.ProgressBar(200)
    bar.update(100, "7 paths")
    bar.close()
    assert ("7 paths" in sys.stderr.getvalue() and "50%" in sys.stderr.getvalue()) == shown
