import asyncio
import contextlib
import errno
import json
import os
import socket
import threading
import time
from hashlib import sha256

import pytest

from tagmill.events.message import PlainMessage
from tagmill.model.errors import EventError, Unavailable
from tagmill.processor.processor import Processor
from tagmill.processor.runner import Runner, check_storage
from tagmill.reading.storage import fetcher, folder, interface
from tests.reading.pipelines import arrival, configure, events_of

TEXT = "read: {format: text}"
LARGE = bytes(range(256)) * 10_000


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "a").write_text("inside")
    (tmp_path / "secret").write_text("outside")
    return root


async def fetched(config, message):
    """The content or the error, with no child process."""
    [deferred] = Processor(config).process([message])
    async with Runner(config) as runner:
        return (await runner.fetch(deferred))[0]


async def test_size_and_time_are_those_of_what_was_read(root):
    (root / "a").write_bytes(LARGE)
    os.utime(root / "a", (0, 86_400))
    content = await fetched(configure(root, TEXT), arrival(root / "a", size=1))
    assert (content.data, content.size) == (LARGE, len(LARGE))
    assert content.modified.isoformat() == "1970-01-02T00:00:00+00:00"


async def test_a_checksum_alone_keeps_no_data(root):
    (root / "a").write_bytes(LARGE)
    content = await fetched(configure(root, "read: {checksum: Sum}"), arrival(root / "a"))
    assert (content.data, content.sha256) == (b"", sha256(LARGE).hexdigest())


async def test_a_mount_and_a_name_that_is_not_in_nfc(root):
    (root / "e\u0301").write_text("as sent")
    config = configure(r"P:\Spool", f"mount: {root}\n{TEXT}")
    assert (await fetched(config, arrival("p:\\SPOOL\\x\\..\\e\u0301"))).data == b"as sent"


async def test_links_within_the_root_are_followed_and_the_root_may_be_one(root):
    (root / "here").symlink_to(root)
    (root / "b").symlink_to("a")
    (link := root.with_name("link")).symlink_to(root)
    assert (await fetched(configure(link, TEXT), arrival(link / "here/b"))).data == b"inside"


def bind_socket(path):
    with socket.socket(socket.AF_UNIX) as listener, contextlib.chdir(path.parent):
        listener.bind(path.name)


@pytest.mark.parametrize(
    ("name", "make", "says"),
    [
        ("x", None, "is missing"),
        ("a/x", None, "is missing"),
        ("x" * 300, None, "too long"),
        ("x\0y", None, "no file can have"),
        ("x", os.mkdir, "a folder"),
        ("x", os.mkfifo, "a pipe"),
        ("x", bind_socket, "a socket"),
        ("x", lambda path: path.symlink_to("."), "a folder"),
        ("x", lambda path: path.symlink_to("../secret"), "out of the pipeline's root"),
        ("x", lambda path: path.symlink_to("../root2/gone"), "out of the pipeline's root"),
        ("x/secret", lambda path: path.parent.symlink_to(".."), "out of the pipeline's root"),
        ("x", lambda path: path.symlink_to("x"), "symbolic links"),
    ],
    ids=range(12),
)
async def test_only_regular_files_under_the_root_are_opened(root, name, make, says):
    if make:
        make(root / name)
    error = await fetched(configure(root, TEXT), arrival(root / name))
    assert (error.code, says in error.message) == ("unreadable_file", True), error.message


async def test_an_object_key_opens_only_what_a_mount_allows(root):
    mounted = configure("/", f"source: gs://b\nmount: {root}\n{TEXT}")
    assert (await fetched(mounted, arrival("a", source="gs://b"))).data == b"inside"
    assert isinstance(await fetched(mounted, arrival("../secret", source="gs://b")), EventError)
    error = await fetched(configure(root, TEXT), arrival(str(root / "a")[1:], source="s3://b"))
    assert "reads a local folder" in error.message


async def test_a_file_past_the_limit_is_not_read(root):
    os.truncate(root / "a", 1 << 40)
    error = await fetched(configure(root, TEXT), arrival(root / "a"))
    assert (error.code, "limits.file_bytes" in error.message) == ("too_large", True)


@pytest.mark.parametrize(("writes", "result"), [(2, b"inside++"), (99, None)])
async def test_a_file_that_changes_is_read_again(root, monkeypatch, writes, result):
    changed, left = folder._changed, iter(range(writes))

    def write_meanwhile(*arguments):
        if next(left, None) is not None:
            with open(root / "a", "a") as file:
                file.write("+")
        return changed(*arguments)

    monkeypatch.setattr(folder, "_changed", write_meanwhile)
    monkeypatch.setattr(fetcher, "_PAUSES_WHILE_CHANGING", (0, 0, 0))
    content = await fetched(configure(root, TEXT), arrival(root / "a"))
    if result:
        assert (content.data, content.size) == (result, len(result))
    else:
        assert "changed each time" in content.message


async def test_a_small_file_that_is_overwritten_at_the_same_size_is_read_again(root, monkeypatch):
    changed = folder._changed

    def overwrite_meanwhile(*arguments):
        monkeypatch.setattr(folder, "_changed", changed)
        (root / "a").write_text("INSIDE")
        return changed(*arguments)

    os.utime(root / "a", (0, 0))
    monkeypatch.setattr(folder, "_changed", overwrite_meanwhile)
    async with Runner(configure(root, "read: {checksum: Sum}")) as runner:
        outcome = await runner.process([arrival(root / "a")] * 2)
    assert events_of(outcome)[0]["tags"] == {"Sum": sha256(b"INSIDE").hexdigest()}


async def test_a_missing_root_is_an_outage(root):
    config = configure(root / "gone", TEXT)
    with pytest.raises(Unavailable, match="gone"):
        await fetched(config, arrival(root / "gone/a"))
    with pytest.raises(Unavailable, match="gone"):
        await check_storage(config)
    with pytest.raises(Unavailable, match="set the pipeline's mount"):
        await check_storage(configure(r"P:\Spool", TEXT))
    await check_storage(configure(root, TEXT))


async def test_an_emptied_folder_is_there_but_a_bare_mount_point_is_not(root):
    config, message = configure(root, TEXT), arrival(root / "a")
    [deferred] = Processor(config).process([message])
    async with Runner(config) as runner:
        await runner.fetch(deferred)
        (root / "a").unlink()
        assert "is missing" in (await runner.fetch(deferred))[0].message
        root.rename(root.with_name("share"))
        root.mkdir()
        with pytest.raises(Unavailable, match="not mounted"):
            await runner.fetch(deferred)
    assert "is missing" in (await fetched(config, message)).message
    with pytest.raises(Unavailable, match="not mounted"):
        await check_storage(configure("/elsewhere", f"mount: {root}\n{TEXT}"))


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE, errno.EHOSTDOWN, errno.EMFILE])
async def test_an_io_error_is_an_outage(root, monkeypatch, number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(folder, "open_beneath", fail)
    with pytest.raises(Unavailable, match=os.strerror(number)):
        await fetched(configure(root, TEXT), arrival(root / "a"))


async def test_a_hung_share_is_an_outage_and_leaves_the_default_executor_free(root, monkeypatch):
    back = threading.Event()
    monkeypatch.setattr(folder, "open_beneath", lambda *_: back.wait())
    monkeypatch.setattr(interface, "STALL_SECONDS", 0.2)
    try:
        async with Runner(configure(root, TEXT, read_seconds=0.01)) as runner:
            calls = [runner.process([arrival(root / "a")]) for _ in range(40)]
            errors = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(error) for error in errors} == {Unavailable}
        assert await asyncio.get_running_loop().getaddrinfo("127.0.0.1", 1)
    finally:
        back.set()


async def test_a_sidecar_is_waited_for_until_it_is_whole(root):
    config = configure(root, "read: {format: sidecar, name: '{file.stem}.json', wait: 100}")
    waiting = asyncio.create_task(fetched(config, arrival(root / "b.bin")))
    for text in ("", '{"a":', '{"a": 1}'):
        await asyncio.sleep(0.15)
        assert not waiting.done()
        (root / "b.json").write_text(text)
    assert (await waiting).data == b'{"a": 1}'


async def test_the_wait_counts_from_the_arrival(root):
    config = configure(root, "read: {format: sidecar, wait: 1000}")
    value = json.dumps({"path": str(root / "a")}).encode()
    error = await fetched(config, PlainMessage(value, int(time.time() - 1000) * 1000))
    assert 'a.meta.json" is missing' in error.message
    config = configure(root, "read: {format: sidecar, wait: 0.1}")
    assert (
        "`wait`" in (await fetched(config, arrival(root / "a", time="2999-01-01T00:00Z"))).message
    )


def test_sidecars_are_skipped_whatever_is_included(root):
    config = configure(root, "include: '*.bin'\nread: {format: sidecar}")
    [outcome] = Processor(config).process([arrival(root / "a.bin.meta.json")])
    assert (outcome.skipped_messages, outcome.failures) == (1, [])
