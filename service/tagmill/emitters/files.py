"""From files on disk to arrivals: the one folder scan of `watch`, `emit` and `enrich --scan`."""

import errno
import os
import socket
import stat
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from tagmill.engine.globs import compile_globs
from tagmill.events.arrival import Arrival
from tagmill.model.errors import ConfigError, SettingError, quote
from tagmill.model.paths import is_object_store, nfc

Stamp = tuple[int, float]  # a file's size, and its time in seconds since 1970
Reason = Literal["bad_name", "missing", "unreadable"]

# Removed a moment ago, or a link that leads nowhere.
NO_SUCH_FILE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)

_EPOCH = datetime.fromtimestamp(0, UTC)
_NOT_UNICODE = "the name is not valid Unicode, so no event can hold it. Rename it."


class PathProblem(Exception):
    """A file or folder that has to be passed over."""

    def __init__(self, reason: Reason, path: str, cause: str) -> None:
        super().__init__(reason, path, cause)
        self.reason = reason
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{quote(self.path, 1000)}: {self.cause}"


class Selection:
    """Which files below a folder count. The globs are those of a pipeline."""

    def __init__(
        self, include: Sequence[str] = (), exclude: Sequence[str] = (), depth: int | None = None
    ) -> None:
        whole_folders = [glob for glob in exclude if glob.replace("\\", "/").endswith(("/", "/**"))]
        try:
            self._included = compile_globs(include) if include else None
            self._excluded = compile_globs(exclude)
            self._pruned = compile_globs(whole_folders)
        except SettingError as error:
            raise ConfigError(error.message) from None
        self._depth = depth

    def takes(self, folder: str, name: str) -> bool:
        name, relative = nfc(name), nfc(folder + name)
        if self._excluded(name, relative):
            return False
        return not self._included or self._included(name, relative)

    def enters(self, folder: str) -> bool:
        if self._depth is not None and folder.count("/") > self._depth:
            return False
        return not self._pruned("any", nfc(folder) + "any")


class Listing(NamedTuple):
    """One folder's selected content. Folders are relative to the root: "", "a/" or "a/b/"."""

    folder: str
    files: dict[str, Stamp]
    folders: list[str]
    problems: list[PathProblem]


def default_source() -> str:
    return socket.gethostname()


def full_path(root: str, relative: str) -> str:
    return os.path.join(root, relative.replace("/", os.sep))


def is_unicode(name: str) -> bool:
    """Python keeps the bytes of a name that it cannot decode as lone surrogates."""
    return name.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in name)


def unreadable(path: str, error: OSError) -> PathProblem:
    reason: Reason = "missing" if isinstance(error, FileNotFoundError) else "unreadable"
    return PathProblem(reason, path, error.strerror or str(error))


def stamped_arrival(
    path: str, stamp: Stamp, source: str, tags: dict[str, Any] | None = None
) -> Arrival:
    try:
        modified = _EPOCH + timedelta(seconds=stamp[1])
    except OverflowError:
        modified = None  # A file system can hold years that ISO 8601 cannot.
    return Arrival(path, source=source, size=stamp[0], modified=modified, tags=tags or None)


def arrival_for(
    path: str | os.PathLike[str],
    *,
    source: str | None = None,
    tags: dict[str, Any] | None = None,
    removed: bool = False,
) -> Arrival:
    """Describe one file, with its absolute path, size and time. Raises PathProblem.

    A removed file need not exist, and neither need the key of a source such as `s3://bucket`.
    """
    source = source or default_source()
    path = os.fspath(path) if is_object_store(source) else os.path.abspath(path)
    if not is_unicode(path):
        raise PathProblem("bad_name", path, _NOT_UNICODE)
    if "\0" in path:
        raise PathProblem("bad_name", path, "a name cannot hold a NUL character.")
    if removed:
        return Arrival(path, "removed", source)
    if is_object_store(source):
        return Arrival(path, source=source, tags=tags or None)
    try:
        status = os.stat(path)
    except OSError as error:
        raise unreadable(path, error) from error
    if not stat.S_ISREG(status.st_mode):
        raise PathProblem("unreadable", path, "this is not a regular file.")
    return stamped_arrival(path, (status.st_size, status.st_mtime), source, tags)


def list_folder(root: str, folder: str, selection: Selection, *, stamps: bool = True) -> Listing:
    """Links to files count as files. Links to folders are not followed, since they can loop.

    Without `stamps`, only names are read, which saves a system call for each file.
    """
    listing = Listing(folder, {}, [], [])
    path = full_path(root, folder)
    try:
        with os.scandir(path) as entries:
            for entry in entries:
                try:
                    _add(entry, listing, selection, stamps)
                except OSError as error:
                    if error.errno not in NO_SUCH_FILE:
                        listing.problems.append(unreadable(entry.path, error))
    except OSError as error:
        listing.problems.append(unreadable(path, error))
    return listing


def _add(entry: os.DirEntry[str], listing: Listing, selection: Selection, stamps: bool) -> None:
    name = entry.name
    is_folder = entry.is_dir(follow_symlinks=False)
    if is_folder:
        wanted = selection.enters(f"{listing.folder}{name}/")
    else:
        wanted = selection.takes(listing.folder, name) and entry.is_file()
    if not wanted:
        return
    if not is_unicode(name):
        listing.problems.append(PathProblem("bad_name", entry.path, _NOT_UNICODE))
    elif is_folder:
        listing.folders.append(f"{listing.folder}{name}/")
    elif stamps:
        status = entry.stat()
        listing.files[name] = (status.st_size, status.st_mtime)
    else:
        listing.files[name] = (0, 0.0)


def walk(root: str, selection: Selection, top: str = "") -> Iterator[Listing]:
    """List `top` and the folders below it, parents first and in the order of their names."""
    folders = [top]
    while folders:
        listing = list_folder(root, folders.pop(), selection)
        folders += sorted(listing.folders, reverse=True)
        vanished = any(problem.reason == "missing" for problem in listing.problems)
        if listing.folder == top or not vanished:
            yield listing


def scan(
    folder: str | os.PathLike[str],
    *,
    source: str | None = None,
    tags: dict[str, Any] | None = None,
    selection: Selection | None = None,
) -> Iterator[Arrival | PathProblem]:
    """Yield an arrival for each file below the folder, in order, and whatever was passed over."""
    root, source = os.path.abspath(folder), source or default_source()
    if not is_unicode(root):
        yield PathProblem("bad_name", root, _NOT_UNICODE)
        return
    for listing in walk(root, selection or Selection()):
        yield from listing.problems
        prefix = full_path(root, listing.folder)
        for name, stamp in sorted(listing.files.items()):
            yield stamped_arrival(prefix + name, stamp, source, tags)
