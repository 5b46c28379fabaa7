"""The configuration on disk. The page sees line feeds; the file keeps its own ends and encoding."""

import codecs
import os
import re
import shutil
from contextlib import suppress
from difflib import SequenceMatcher
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

import webencodings

from tagmill.config.load import read_text
from tagmill.studio.refusal import Refusal

_LINE_END = re.compile(r"\r\n?|\n")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def revision(self) -> str:
        """Changes whenever the content does. A file that is not there has the revision ""."""
        return _revision(self._bytes(self.path))

    def read(self) -> tuple[str, str]:
        """The text and its revision, taken first so that a change in between blocks the save."""
        revision = self.revision()
        return _LINE_END.sub("\n", read_text(self.path)) if revision else "", revision

    def save(self, text: str, revision: str) -> str:
        """Replace the file in one step, if it is still that revision. Returns the new one."""
        target = Path(os.path.realpath(self.path))
        draft = target.with_name(f".{target.name}.{token_hex(4)}.tmp")
        try:
            old = self._unchanged(target, revision)
            if old is not None and not os.access(target, os.W_OK):
                raise Refusal(f"{self.path} is read-only.")
            new = _in_style_of(old or b"", text)
            # The file may hold a password, so the draft is never more open than it is.
            draft.touch(0o666 if old is None else 0o600, exist_ok=False)
            with draft.open("wb") as file:
                file.write(new)
                file.flush()
                os.fsync(file.fileno())
            if old is not None:
                _copy_access(target, draft)
            self._unchanged(target, revision)
            draft.replace(target)
        except OSError as error:
            raise Refusal(f"{self.path} cannot be written: {error.strerror}.") from None
        finally:
            with suppress(OSError):
                draft.unlink()
        return _revision(new)

    def _unchanged(self, target: Path, revision: str) -> bytes | None:
        content = self._bytes(target)
        if _revision(content) != revision:
            message = f"{self.path.name} was changed outside Studio, so it was not overwritten."
            raise Refusal(message, "reload")
        return content

    def _bytes(self, path: Path) -> bytes | None:
        try:
            return path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Refusal(f"{self.path} cannot be read: {error.strerror}.") from None


def _revision(content: bytes | None) -> str:
    return "" if content is None else sha256(content).hexdigest()


def _copy_access(original: Path, copy: Path) -> None:
    was, now = original.stat(), copy.stat()
    if (was.st_uid, was.st_gid) != (now.st_uid, now.st_gid):
        # Only root can give a file away, but anyone can keep it in a group of theirs.
        shutil.chown(copy, was.st_uid if now.st_uid == 0 else now.st_uid, was.st_gid)
    shutil.copymode(original, copy)


def _in_style_of(old: bytes, text: str) -> bytes:
    """Lines that stayed keep their ends, and new ones get the commonest."""
    old_text, encoding = webencodings.decode(old, "utf-8")
    old_ends = _LINE_END.findall(old_text)
    lines = _LINE_END.split(text)
    ends = [max(("\n", "\r\n", "\r"), key=old_ends.count)] * (len(lines) - 1)
    if len(set(old_ends)) > 1:
        matcher = SequenceMatcher(None, _LINE_END.split(old_text)[:-1], lines[:-1])
        for was, now, count in matcher.get_matching_blocks():
            ends[now : now + count] = old_ends[was : was + count]
    joined = "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
    mark = next((mark for mark in _MARKS if old.startswith(mark)), b"")
    return mark + joined.encode(encoding.name)
