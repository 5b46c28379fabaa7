import json
import os
import socket
import subprocess
from decimal import Decimal

import pytest

from tagmill.emitters.emitter import Emitter
from tagmill.events.arrival import Arrival
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import ConfigError
from tagmill.model.paths import file_id
from tests.emitters.refusals import assert_refused
from tests.support.tools import TAGMILL


class Emit:
    """Runs the command in a folder with no configuration, and reads what it sent."""

    def __init__(self, kafka, folder):
        self.kafka, self.folder, self.topic = kafka, folder, kafka.topic()
        settings = {"TAGMILL_KAFKA_BROKERS": kafka.brokers, "TAGMILL_KAFKA_INPUT": self.topic}
        self.options = {"cwd": folder, "env": os.environ | settings}
        (folder / "sub").mkdir()
        for name in ["a b.pdf", "sub/é.pdf", "sub/x.part"]:
            (folder / name).write_bytes(b"abc")

    def run(self, *arguments, piped=b""):
        command = [TAGMILL, "emit", *arguments]
        return subprocess.run(command, input=piped, capture_output=True, **self.options)

    def arrivals(self):
        return [json.loads(record.value) for record in self.kafka.read(self.topic)]

    def paths(self):
        return [os.path.relpath(arrival["path"], self.folder) for arrival in self.arrivals()]


@pytest.fixture
def emit(kafka, tmp_path):
    return Emit(kafka, tmp_path)


@pytest.mark.kafka
async def test_the_api_keys_by_file_and_sends_a_rename_as_two_halves(kafka):
    topic = kafka.topic()
    renamed = Arrival("/new", "renamed", "pc", old_path="/old", tags={"Mass": Decimal("1.10")})
    async with Emitter(KafkaSettings(brokers=kafka.brokers, input=[topic, "other"])) as emitter:
        await emitter.send([renamed])
        with pytest.raises(ValueError, match="old_path"):
            await emitter.send([Arrival("/fine"), Arrival("/new", "renamed")])
    assert [(record.key.decode(), record.value) for record in kafka.read(topic)] == [
        (file_id("pc", "/old"), b'{"path":"/old","kind":"removed","source":"pc"}'),
        (file_id("pc", "/new"), b'{"path":"/new","source":"pc","tags":{"Mass":1.10}}'),
    ]


def test_the_api_refuses_settings_that_cannot_work():
    with pytest.raises(ConfigError, match=r"kafka\.ca_file"):
        Emitter(KafkaSettings(ca_file="ca.pem"))


@pytest.mark.kafka
def test_files_and_folders_with_tags_and_one_that_is_missing(emit):
    tags = ["--tag", "Lot=007", "--tag", "By=a=b", "--tag", "By=c"]
    result = emit.run("a b.pdf", "typo.pdf", "sub", *tags)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b'typo.pdf": No such file' in result.stderr
    assert emit.paths() == ["a b.pdf", "sub/é.pdf"]
    first = emit.arrivals()[0]
    assert (first["source"], first["size"]) == (socket.gethostname(), 3)
    assert first["tags"] == {"Lot": "007", "By": ["a=b", "c"]}


@pytest.mark.kafka
def test_a_folder_holds_back_only_what_the_worker_would_ignore(emit):
    (emit.folder / "sub/old").mkdir()
    (emit.folder / "sub/old/x.pdf").touch()
    (emit.folder / "tagmill.yaml").write_text("ignore: [old/, /sub/, '*.yaml', '*.part']")
    assert emit.run(".").returncode == 0
    assert sorted(emit.paths()) == ["a b.pdf", "sub/é.pdf"]


@pytest.mark.kafka
def test_removed(emit):
    assert emit.run("--removed", "--source", "pc", "/gone.pdf").returncode == 0
    assert emit.arrivals() == [{"path": "/gone.pdf", "kind": "removed", "source": "pc"}]


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("arguments", "piped"),
    [
        ([], ".\n./a b.pdf\n./sub\n./sub/é.pdf\n".encode()),
        (["-"], "a b.pdf\r\n\r\nsub/é.pdf".encode("utf-16")),
        (["-0"], "a b.pdf\0sub/é.pdf\0".encode()),
    ],
    ids=["find", "powershell", "null"],
)
def test_standard_input(emit, arguments, piped):
    assert emit.run(*arguments, piped=piped).returncode == 0
    assert emit.paths() == ["a b.pdf", "sub/é.pdf"]


@pytest.mark.kafka
def test_a_path_does_not_wait_for_the_pipe_to_close(emit):
    with subprocess.Popen([TAGMILL, "emit"], stdin=subprocess.PIPE, **emit.options) as process:
        process.stdin.write(b"a b.pdf\n")
        process.stdin.flush()
        emit.kafka.wait_for(emit.topic, 1)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "piped", "status", "message"),
    [
        (["--tag", "Lot", "x"], "", 2, "is not NAME=VALUE"),
        (["--removed", ""], "", 2, "a PATH is empty"),
        ([], "x" * 9000, 2, "a line of over 8192 characters"),
        (["--removed", "x"], "", 1, "127.0.0.1"),
    ],
    ids=["tag", "empty", "long", "no broker"],
)
def test_failures_name_their_cause(tmp_path, arguments, piped, status, message):
    assert_refused(["emit", *arguments], status, message, tmp_path, piped)
