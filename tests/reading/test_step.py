"""What holds for every format."""

import gzip
import json
import os
import time
from hashlib import sha256

import pytest

from tagmill.config.load import parse_config
from tagmill.demo.sample_files import text_pdf
from tagmill.model.errors import ConfigError
from tagmill.model.settings import MIB
from tagmill.processor.processor import Processor
from tagmill.processor.runner import Runner
from tests.reading.pdfs import printed
from tests.reading.pipelines import arrival, configure, events_of, read, refusal, rows, run_all
from tests.reading.workbooks import workbook

# Each gives two datapages, with these tags.
PAGES = [{"A": "é"}, {"A": "b"}]
TEXTS = {
    "table": "A\né\nb\n",
    "text, text: A": "é\fb",
    "jsonl": '{"A": "é"}\n{"A": "b"}\n',
    "sidecar": json.dumps({"datapages": [{"tags": tags} for tags in PAGES]}, ensure_ascii=False),
}
FILES = [
    *((format, text.encode()) for format, text in TEXTS.items()),
    ("table", workbook(S=[["A"], ["é"], ["b"]])),
    ("pdf, text: A", text_pdf([["é"], ["b"]])),
]
every_file = pytest.mark.parametrize(("format", "data"), FILES, ids=[*TEXTS, "xlsx", "pdf"])


@every_file
def test_one_group_and_one_document_replace_the_tree_that_was_sent(format, data):
    sent = {"groups": [{"tags": {"Old": "x"}, "documents": [{"datapages": [{}] * 3}] * 2}] * 2}
    [event] = read(data, f"read: {{format: {format}}}", event=sent)
    pages = [{"index": n, "number": n + 1, "tags": tags} for n, tags in enumerate(PAGES)]
    assert event["groups"] == [{"index": 0, "documents": [{"index": 0, "datapages": pages}]}]


@every_file
@pytest.mark.parametrize("name", ["a.gz", "sent with a Content-Encoding"])
def test_gzip_is_unpacked(format, data, name):
    assert rows(gzip.compress(data), f"read: {{format: {format}}}", name) == PAGES


@pytest.mark.parametrize("format", TEXTS)
def test_text_is_decoded_by_its_mark_and_else_by_the_setting(format):
    stated, text = f"read: {{format: {format}, encoding: windows-1252}}", TEXTS[format]
    for encoding in ("windows-1252", "utf-8-sig", "utf-16"):
        assert rows(text.encode(encoding), stated) == PAGES
    refused = refusal(text.encode("windows-1252"), f"read: {{format: {format}}}")
    assert refused.startswith("unreadable_file") and "`encoding`" in refused


def test_reading_needs_a_root(tmp_path):
    with pytest.raises(ConfigError, match="`root`"):
        parse_config("pipelines: [{name: p, read: {format: pdf}}]", tmp_path / "tagmill.yaml")


async def test_the_event_tells_of_the_file_as_it_was_read_and_the_file_is_left_alone(tmp_path):
    (file := tmp_path / "a").write_bytes(b"text")
    os.utime(file, (0, 86_400))
    before = file.stat()
    message = arrival(file, size=1, modified="2026-03-01T09:30:00Z")
    async with Runner(configure(tmp_path, "read: {format: text, checksum: Sum}")) as runner:
        [event] = events_of(await runner.process([message]))
    assert (event["file"]["size"], event["file"]["modified"]) == (4, "1970-01-02T00:00:00Z")
    assert event["tags"] == {"Sum": sha256(b"text").hexdigest()}
    assert (os.listdir(tmp_path), file.stat().st_ctime_ns) == (["a"], before.st_ctime_ns)


async def test_each_bad_file_says_what_it_is_and_the_next_is_read(tmp_path):
    (root := tmp_path / "root").mkdir()
    for file in (root / "good", tmp_path / "outside"):
        file.write_bytes(printed())
    (root / "1").write_bytes(printed()[:-100])
    (root / "2").write_bytes(printed(encrypt="secret"))
    (root / "3").touch()
    (root / "4").mkdir()
    os.mkfifo(root / "5")
    (root / "6").symlink_to("../outside")
    (root / "7").write_bytes(bytes(MIB + 1))
    (root / "8").write_bytes(text_pdf([[], []]))
    says = {
        "1": "truncated",
        "2": "encrypted",
        "3": "empty",
        "4": "a folder",
        "5": "a pipe",
        "6": "out of the pipeline's root",
        "7": "limits.file_bytes",
        "8": "limits.datapages",
        "4/../../outside": "no_pipeline",
    }
    limits = {"read_memory": 300 * MIB, "read_seconds": 60, "file_bytes": MIB, "datapages": 1}
    messages = [arrival(root / name) for bad in says for name in (bad, "good")]
    async with Runner(configure(root, "read: {format: pdf}", **limits)) as runner:
        outcome = await run_all(runner, messages)
    assert len(outcome.events) == len(says)
    for failure, words in zip(outcome.failures, says.values(), strict=True):
        assert words in f"{failure.code}: {failure.message}"


async def test_a_sidecar_is_waited_for_five_seconds(tmp_path):
    message = arrival(tmp_path / "a", time=(arrived := time.time() - 4.7))
    config = configure(tmp_path, "read: {format: sidecar}")
    async with Runner(config) as runner:
        [failure] = (await runner.process([message])).failures
    assert "a.meta.json" in failure.message
    assert time.time() - arrived > 4.99
    assert config.pipelines[0].settings.read.wait_seconds() == 5


def test_files_with_the_ending_of_a_sidecar_are_skipped(tmp_path):
    config = configure(tmp_path, "read: {format: sidecar, name: '{file.stem}.info'}")
    [skipped] = Processor(config).process([arrival(tmp_path / "a.info")])
    [wanted] = Processor(config).process([arrival(tmp_path / "a.meta.json")])
    assert (skipped.skipped_messages, len(wanted.wanted)) == (1, 1)
