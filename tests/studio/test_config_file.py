import codecs
import os

import pytest

from tagmill.studio.config_file import ConfigFile
from tagmill.studio.refusal import Refusal


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tagmill.yaml"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a: 1\nb: 2", b"a: 1\nn: 0\nb: 2"),
        (codecs.BOM_UTF8 + b"a: 1\r\nb: 2\r\n", codecs.BOM_UTF8 + b"a: 1\r\nn: 0\r\nb: 2\r\n"),
        (b"a: 1\r\nb: 2\nc: 3\r\n", b"a: 1\r\nn: 0\r\nb: 2\nc: 3\r\n"),
        ("a: ä\r\nb: 2\r\n".encode("utf-16"), "a: ä\r\nn: 0\r\nb: 2\r\n".encode("utf-16")),
    ],
)
def test_a_save_keeps_the_line_ends_and_the_encoding(path, before, after):
    path.write_bytes(before)
    file = ConfigFile(path)
    text, revision = file.read()
    assert "\r" not in text
    assert file.save(text.replace("b: 2", "n: 0\nb: 2"), revision) == file.revision()
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "meanwhile"), [("a", "b"), (None, "b"), ("a", None), (None, "")]
)
def test_a_change_on_disk_is_never_overwritten(path, before, meanwhile):
    if before:
        path.write_text(before)
    _, revision = ConfigFile(path).read()
    path.unlink() if meanwhile is None else path.write_text(meanwhile)
    with pytest.raises(Refusal, match="changed outside Studio"):
        ConfigFile(path).save("mine", revision)
    assert [file.read_text() for file in path.parent.iterdir()] == [meanwhile] * path.exists()


def test_a_change_while_the_draft_is_written_is_not_overwritten_either(path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: path.write_text("theirs"))
    with pytest.raises(Refusal, match="changed outside Studio"):
        ConfigFile(path).save("mine", "")
    assert path.read_text() == "theirs"


def test_a_full_disk_leaves_the_old_file_and_no_draft(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refusal, match="No space left"):
        ConfigFile(path).save("new", ConfigFile(path).revision())
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_read_only_volume_is_named(path, monkeypatch):
    def read_only(*_, **__):
        raise OSError(30, "Read-only file system")

    for action in ("touch", "unlink"):  # There, even removing what does not exist fails so.
        monkeypatch.setattr(type(path), action, read_only)
    with pytest.raises(Refusal, match="Read-only file system"):
        ConfigFile(path).save("new", "")


def test_a_link_and_the_permissions_are_kept(path):
    real = path.with_name("real.yaml")
    real.write_text("old")
    real.chmod(0o640)
    path.symlink_to(real)
    ConfigFile(path).save("new", ConfigFile(path).revision())
    assert path.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o640)
