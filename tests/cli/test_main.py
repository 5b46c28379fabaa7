"""What all commands have in common."""

import re

import pytest

from tagmill.cli.main import COMMANDS
from tests.support.commands import tagmill
from tests.support.tools import free_port

NOWHERE = f"127.0.0.1:{free_port()}"
NEEDED = {"explain": ["a.pdf"], "emit": ["a.pdf"], "watch": ["."], "dead-letters": ["list"]}
NEEDED["index"] = ["--opensearch", f"http://{NOWHERE}"]
# `init` writes the file, `studio` opens one to mend it, and `demo` has its own.
LOADING = sorted(COMMANDS.keys() - {"init", "studio", "demo"})


@pytest.fixture(autouse=True)
def no_broker(monkeypatch):
    monkeypatch.setenv("TAGMILL_KAFKA_BROKERS", NOWHERE)


def test_help_lists_every_command_and_no_command_is_a_wrong_call():
    done = tagmill("--help")
    listed = re.findall(r"^    ([a-z-]+)", done.out, re.M)
    assert (done.status, done.err) == (0, "")
    assert set(listed) == {
        *("run", "demo", "init", "check", "enrich", "explain", "test", "studio"),
        *("emit", "watch", "receive", "tail", "index", "dead-letters"),
    }
    assert tagmill() == (2, "", done.out)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_has_help_and_refuses_an_unknown_flag(folder, command):
    done = tagmill(command, "--help")
    assert (done.status, "-c FILE" in done.out, done.err) == (0, True, "")
    done = tagmill(command, *NEEDED.get(command, ()), "--nonsense")
    assert (done.status, done.out, "--nonsense" in done.err) == (2, "", True)


@pytest.mark.parametrize("command", LOADING)
def test_each_reads_the_default_file_or_the_named_one_and_refuses_a_wrong_one(folder, command):
    for name in ("tagmill.yaml", "other.yaml"):
        (folder / name).write_text("pipelines: [{name: p}]\nkafak: {}\n")
    call, option = [command, *NEEDED.get(command, ())], ["-c", "other.yaml"]
    for arguments, name in (call, "tagmill"), (call + option, "other"), (option + call, "other"):
        done = tagmill(*arguments)
        assert (done.status, done.out) == (2, "")
        assert done.err.startswith(f"{name}.yaml:2: kafak: unknown key")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["demo", "-c", "a.yaml"], "its own configuration"),
        (["dead-letters", "replay", "--all"], "--all is for `list`"),
        (["dead-letters", "list", "--code", "bad"], "bad_event"),
    ],
)
def test_flags_that_do_not_apply_are_refused(folder, arguments, says):
    done = tagmill(*arguments)
    assert (done.status, done.out, says in done.err) == (2, "", True)


@pytest.mark.parametrize("command", ["emit", "enrich"])
def test_damaged_utf_16_on_standard_input_is_named(folder, command):
    (folder / "tagmill.yaml").write_text("pipelines: [{name: p}]")
    done = tagmill(command, "-", stdin="a.pdf".encode("utf-16")[:-1])
    assert done == (2, "", "standard input: is damaged UTF-16. Save it as UTF-8\n")
