import json
import shutil
import subprocess

import pytest

from tagmill.authoring.asyncapi import document
from tagmill.events.dead_letter import Failure, dead_letter_headers
from tests.support.tools import CACHE, PROJECT, require

PARSER = "@asyncapi/parser@3.6.6"
PROBLEMS = """
const {Parser, fromFile} = require("@asyncapi/parser");
fromFile(new Parser(), process.argv[1]).validate().then((found) =>
  console.log(JSON.stringify(found.filter((one) => one.severity == 0).map((one) => one.message))));
"""


def test_it_names_the_headers_that_dead_letters_have():
    failure = Failure(0, "read", "timeout", "slow", "lab", time_ms=5, items=[1], item_count=2)
    sent = dict(dead_letter_headers(failure, [], "topic", 0, 0))
    message = document()["channels"]["deadLetters"]["messages"]["deadLetter"]
    assert set(message["headers"]["properties"]) == set(sent)


@pytest.mark.full
def test_the_official_parser_accepts_it_and_not_a_broken_one(tmp_path):
    home = CACHE / PARSER.replace("/", "-").replace("@", "")
    if not (home / "package-lock.json").exists():
        install = [require("npm"), "install", "--prefix", home, "--ignore-scripts", "--no-audit"]
        subprocess.run([*install, PARSER], check=True, capture_output=True)
    path = shutil.copytree(PROJECT / "schemas", tmp_path / "schemas") / "asyncapi.json"

    def problems(content):
        path.write_text(json.dumps(content))
        command = [require("node"), "-e", PROBLEMS, path]
        return json.loads(subprocess.check_output(command, cwd=home))

    assert problems(document()) == []
    broken = document()
    broken["operations"]["emitArrival"]["action"] = "publish"
    assert problems(broken)
    (path.parent / "metadata.schema.json").unlink()
    assert problems(document())
