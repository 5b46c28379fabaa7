"""Files that would take a worker down, under caps on memory and time."""

import asyncio
import gzip
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import psutil
import pytest

from tagmill.demo.sample_files import text_pdf
from tagmill.events.message import PlainMessage
from tagmill.model.errors import Unavailable
from tagmill.model.settings import MIB
from tagmill.processor import children
from tagmill.processor.runner import Runner
from tests.reading.pipelines import arrival, config_text, configure, events_of, run_all
from tests.reading.workbooks import with_a_far_cell
from tests.support.tools import TAGMILL, wait_until

# The pattern never ends on ENDLESS, and its own deadline is out of the way.
PATTERN = "read: {format: text, capture: {A: '^(a|aa)+$'}}"
ENDLESS = "a" * 200 + "!"
NO_PATTERN_DEADLINE = {"pattern_seconds": 1000}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "endless").write_text(ENDLESS)
    (tmp_path / "good").write_text("a,b\n1,2\n")
    return tmp_path


def readers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] if "tagmill.processor.child" in child.cmdline() else []
    return found


def busy_reader(parent=None, other_than=None):
    """One that has got as far as the pattern."""
    busy = (r for r in readers(parent) if r != other_than and r.cpu_times().user > 0.7)
    with suppress(psutil.Error):
        return next(busy, None)


async def until(condition):
    return await asyncio.to_thread(wait_until, condition)


def with_a_false_dimension(data):
    with zipfile.ZipFile(BytesIO(data)) as old, zipfile.ZipFile(file := BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"A1:CV900000", b"A1:B2"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "says"),
    [
        ("far.xlsx", with_a_far_cell, "CV900000"),
        ("lying.xlsx", lambda: with_a_false_dimension(with_a_far_cell()), "limits.read_memory"),
        ("bomb.gz", lambda: gzip.compress(bytes(MIB)) * 1000, "limits.file_bytes"),
        ("huge.gz", lambda: gzip.compress(b"a,b\n" * (MIB // 4)) * 40, "limits.read_memory"),
    ],
)
async def test_a_file_that_wants_too_much_memory(root, name, data, says):
    (root / name).write_bytes(data())
    config = configure(root, "read: {format: table}", read_memory=200 * MIB, file_bytes=250 * MIB)
    async with Runner(config) as runner:
        outcome = await run_all(runner, [arrival(root / n) for n in ("good", name, "good")])
    [failure] = outcome.failures
    assert (failure.position, failure.code, failure.stage) == (1, "too_large", "read")
    assert says in failure.message
    assert len(outcome.events) == 2


async def test_a_child_that_is_stuck_at_its_memory_cap_is_not_left_to_its_deadline(root):
    async with Runner(configure(root, PATTERN, read_seconds=30, **NO_PATTERN_DEADLINE)) as runner:
        running = asyncio.create_task(run_all(runner, [arrival(root / "endless")]))
        stopped = None
        while not running.done():
            if stuck := busy_reader(other_than=stopped):
                (stopped := stuck).suspend()
                stuck.rlimit(psutil.RLIMIT_DATA, (stuck.memory_info().data,) * 2)
            await asyncio.sleep(0.05)
    [failure] = running.result().failures
    assert (failure.code, "limits.read_memory" in failure.message) == ("too_large", True)


async def test_of_a_message_with_several_files_only_the_slow_one_times_out(root):
    items = [{"path": str(root / name)} for name in ("good", "endless", "good")]
    async with Runner(configure(root, PATTERN, read_seconds=2, **NO_PATTERN_DEADLINE)) as runner:
        outcome = await runner.process([PlainMessage(json.dumps(items).encode())])
    [failure] = outcome.failures
    assert (failure.code, failure.items, len(outcome.events)) == ("timeout", [1], 2)
    assert "limits.read_seconds" in failure.message


async def test_a_file_that_kills_two_children_has_failed_and_on_error_holds(root):
    pipeline = PATTERN[:-1] + ", on_error: continue}"
    async with Runner(configure(root, pipeline, **NO_PATTERN_DEADLINE)) as runner:
        running = asyncio.create_task(runner.process([arrival(root / "endless")]))
        (first := await until(busy_reader)).send_signal(signal.SIGSEGV)
        (await until(lambda: busy_reader(other_than=first))).send_signal(signal.SIGSEGV)
        [event] = events_of(await running)
    assert event["errors"][0]["code"] == "unreadable_file"
    assert "died twice (SIGSEGV)" in event["errors"][0]["message"]


async def test_one_death_is_no_fault_of_the_file(root):
    async with Runner(configure(root, PATTERN)) as runner:
        await runner.process([arrival(root / "good")])
        [reader] = readers()
        reader.kill()
        assert events_of(await runner.process([arrival(root / "good")]))
    assert not readers()


async def test_a_child_that_cannot_start_is_an_outage(root, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    async with Runner(configure(root, PATTERN)) as runner:
        with pytest.raises(Unavailable, match="cannot start a reading process"):
            await runner.process([arrival(root / "good")])


async def test_a_slow_file_holds_up_no_other_partition_and_can_be_cancelled(root, monkeypatch):
    monkeypatch.setattr(children, "_QUICK_CHILDREN", 1)
    async with Runner(configure(root, PATTERN, **NO_PATTERN_DEADLINE)) as runner:
        slow = asyncio.create_task(runner.process([arrival(root / "endless")]))
        reader = await until(busy_reader)
        assert events_of(await runner.process([arrival(root / "good")]))
        assert not slow.done()
        slow.cancel()
        await until(lambda: not reader.is_running())


def enrich(root, pipeline, name, **limits):
    (root / "tagmill.yaml").write_text(config_text(root, pipeline, **limits))
    (root / "paths").write_text(f"{root / name}\n")
    (root / "temporary").mkdir()
    return psutil.Popen(
        [TAGMILL, "enrich", "--paths", "paths"],
        cwd=root,
        env={"TMPDIR": str(root / "temporary")},
        stdout=subprocess.PIPE,
    )


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_parent_leaves_no_child_and_no_file(root):
    (root / "large").write_text(ENDLESS + "\f" + "x" * MIB)
    with enrich(root, PATTERN, "large", **NO_PATTERN_DEADLINE) as parent:
        try:
            reader = wait_until(lambda: busy_reader(parent.pid))
            assert any(str(root / "temporary") in file for file in open_paths(parent.pid))
        finally:
            parent.kill()
    wait_until(lambda: has_ended(reader))
    assert not list((root / "temporary").iterdir())


def open_paths(pid):
    return [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]


def test_the_parent_holds_little_of_a_large_file(root):
    with open(root / "large", "wb") as file:
        file.write(text_pdf([["page"]]))
        file.truncate(300 * MIB)
    most = 0
    with enrich(root, "read: {format: pdf}", "large") as parent:
        while parent.poll() is None:
            most = max(most, parent.memory_info().rss)
            time.sleep(0.01)
        assert json.load(parent.stdout)["file"]["size"] == 300 * MIB
    assert most < 100 * MIB
