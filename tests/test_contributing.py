"""Each example in CONTRIBUTING.md is added to a copy of the package, as the page says, and used."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.commands import Done
from tests.test_docs import ROOT, blocks

SAMPLES = blocks(ROOT / "CONTRIBUTING.md")


def apply(diff, folder):
    heading, _, hunks = diff.partition("\n")
    file = folder / heading.removeprefix("--- ")
    text = file.read_text("utf-8")
    for hunk in hunks.split("@@\n"):
        old, new = ("".join(re.findall(rf"^[ {sign}](.*\n)", hunk, re.M)) for sign in "-+")
        assert text.count(old) == 1, f"{heading} has changed, and the page has not"
        text = text.replace(old, new)
    file.write_text(text, "utf-8")


@pytest.fixture
def extended(tmp_path):
    """Adds the example that has this file, and gives a function that calls that tagmill."""

    def call(*arguments, stdin=""):
        done = subprocess.run(
            [sys.executable, "-m", "tagmill", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "service")},
            input=stdin,
            capture_output=True,
            text=True,
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def extend(path, pipeline):
        shutil.copytree(ROOT / "service", tmp_path / "service")
        (place,) = (n for n, block in enumerate(SAMPLES) if block.text.startswith(f"# {path}\n"))
        (tmp_path / path).write_text(SAMPLES[place].text, "utf-8")
        apply(SAMPLES[place + 1].text, tmp_path)
        (tmp_path / "tagmill.yaml").write_text(f"pipelines: [{pipeline}]")
        return call

    return extend


def test_a_stage(extended):
    tagmill = extended(
        "service/tagmill/engine/stages/stamp.py",
        """{name: p, stages: [
            {type: stamp, tag: Loud, when: file.stem != 'quiet'},
            {type: rules, rules: [{set: {Echo: '{Loud}!'}}]}]}""",
    )
    done = tagmill("enrich", "--paths", stdin="/in/a.pdf\n/in/quiet.pdf\n")
    tags = [event["tags"] for event in done.events]
    assert tags == [{"Loud": "A.PDF", "Echo": "A.PDF!"}, {}], done.err
    assert '  stamp\n    Loud = "A.PDF"\n' in tagmill("explain", "/in/a.pdf").out


def test_a_notification_format(extended):
    tagmill = extended("service/tagmill/events/formats/scanner.py", "{name: p}")
    messages = [{"scanned_file": "/in/a.tif", "scanner": scanner} for scanner in ("hall", 7)]
    done = tagmill("enrich", stdin="\n".join(map(json.dumps, messages)))
    files = [(event["file"]["source"], event["file"]["path"]) for event in done.events]
    assert files == [("hall", "/in/a.tif")], done.err
    assert "bad_event" in done.err and "scanner is 7" in done.err


def test_a_reader(extended, tmp_path):
    tagmill = extended(
        "service/tagmill/reading/formats/paragraphs.py",
        """{name: p, root: ./in, read: {format: paragraphs, encoding: cp1252}, stages: [
            {type: filter, datapage: Text != 'Draft'},
            {type: sequence, level: datapage, every: 1}]}""",
    )
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_bytes(b"Caf\xe9\r\nopen\r\n\r\nDraft\r\n\r\nEnd\r\n")
    done = tagmill("enrich", "--scan", "in")
    tags = [event["tags"] for event in done.events]
    assert tags == [{"Text": "Café\nopen"}, {"Text": "End"}], done.err
