import asyncio
import multiprocessing
from contextlib import closing

import pytest

from tagmill.events.message import PlainMessage
from tagmill.studio.folders import Folders
from tagmill.studio.inspector import Inspector
from tagmill.studio.refusal import Refusal

pytestmark = pytest.mark.full

QUICK = "pipelines: [{name: p}]"
# A second for each test, which is far more than a newer question waits for.
ENDLESS = f"""
pipelines: [{{name: p, stages: [{{type: extract, pattern: '^(?<A>(a|aa|a)+)$'}}]}}]
tests: [&slow {{path: {"a" * 60}b, tags: {{A: a}}}}{", *slow" * 100}]
"""
MESSAGE = PlainMessage(b'{"path": "a.pdf"}')


@pytest.fixture
def inspector(tmp_path):
    inspector = Inspector(Folders(tmp_path / "tagmill.yaml", "", []))
    yield inspector
    inspector.close()


async def test_a_newer_question_ends_a_slow_one(inspector):
    slow = asyncio.create_task(inspector.inspect(ENDLESS, MESSAGE))
    await asyncio.sleep(0)
    assert (await inspector.inspect(QUICK, MESSAGE)).file.pipeline == "p"
    with pytest.raises(Refusal):
        await slow


async def test_a_lookup_table_that_has_gone_meanwhile_is_named(tmp_path):
    inspector = Inspector(Folders(tmp_path / "tagmill.yaml", "", [tmp_path]))
    text = (
        "pipelines: [{name: p, template: {A: {}}, stages: [{type: lookup, table: t.csv, key: A}]}]"
    )
    with closing(inspector), pytest.raises(Refusal, match=r"t\.csv"):
        await inspector.inspect(text, MESSAGE)


async def test_a_process_that_died_is_reported_and_replaced(inspector):
    others = set(multiprocessing.active_children())
    inspector.start()
    [process] = set(multiprocessing.active_children()) - others
    process.kill()
    with pytest.raises(Refusal, match="too long or too much memory"):
        await inspector.inspect(QUICK, MESSAGE)
    assert (await inspector.inspect(QUICK, MESSAGE)).events
