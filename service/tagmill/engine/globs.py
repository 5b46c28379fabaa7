"""Globs on a file's name or relative path, ignoring case."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from tagmill.engine.patterns import Patterns
from tagmill.model.errors import SettingError
from tagmill.model.paths import nfc

GlobTest = Callable[[str, str], bool]
# How every name that a glob matches begins, and what follows its last dot. "" where that varies.
Clue = tuple[str, str]

_WILDCARD = re.compile(r"[*?\[{]")


def _tidy(glob: str) -> str:
    """A backslash is a Windows user's separator, and `folder/` means all that is in it."""
    glob = nfc(glob).lower().replace("\\", "/").removeprefix("./")
    return glob + "**" if glob.endswith("/") else glob


def rootless(glob: str) -> str:
    """For a glob with no root to start from: its folders are at any depth, unless "/" leads it."""
    glob = _tidy(glob)
    return f"**/{glob}" if glob.find("/") > 0 else glob


def _ending(glob: str) -> str | None:
    """The literal rest of a glob such as `*.pdf`."""
    return (
        glob[1:] if glob[:1] == "*" and "/" not in glob and not _WILDCARD.search(glob, 1) else None
    )


def name_clues(globs: list[str]) -> list[Clue]:
    clues = []
    for glob in map(_tidy, globs):
        literals = _WILDCARD.split(glob)
        _, dot, suffix = literals[-1].rpartition(".")
        known = dot and suffix.isalnum() and not re.search(r"[\]}]", literals[-1])
        clues.append(("" if "/" in glob else literals[0], suffix if known else ""))
    return clues


def compile_globs(globs: Iterable[str], patterns: Patterns | None = None) -> GlobTest:
    """Return `matches(name, relative)`. A glob with a "/" is tried on the relative path."""
    tidied = [_tidy(glob) for glob in globs]
    endings = tuple(ending for glob in tidied if (ending := _ending(glob)) is not None)
    on_paths = tuple(glob.lstrip("/") for glob in tidied if "/" in glob)
    on_names = tuple(glob for glob in tidied if "/" not in glob and _ending(glob) is None)
    # Most names start like none of the globs, and are spared a pattern.
    beginnings = tuple(_WILDCARD.split(glob)[0] for glob in on_names)

    @cache
    def translated(some: tuple[str, ...]) -> Callable[[str], Any]:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
        try:
            source = "|".join(glob.translate(some, flags=flags)[0])
            compiled = patterns.compile(source, " ".join(some)) if patterns else re.compile(source)
        except Exception as error:
            raise SettingError(f"these are not globs: {error}") from None
        return compiled.fullmatch

    # Only brackets and braces can be wrong; the rest wait until needed, for a quick start.
    for some in (on_paths, on_names):
        if any("[" in glob or "{" in glob for glob in some):
            translated(some)

    def matches(name: str, relative: str) -> bool:
        name = name.lower()
        if name.endswith(endings) or (name.startswith(beginnings) and translated(on_names)(name)):
            return True
        return bool(translated(on_paths)(relative.lower().lstrip("/"))) if on_paths else False

    return matches
