"""The operating system's hints that a path has changed. They may be lost, and prove nothing."""

import os
import threading
from functools import cache
from typing import Self

import structlog
from watchfiles import Change, watch
from watchfiles._rust_notify import WatchfilesRustInternalError

from tagmill.emitters.files import is_unicode

MOST_HINTS = 10_000  # In a larger burst the kernel's queue may overflow, so all is scanned.
RETRY_SECONDS = 60

log = structlog.get_logger()


class Notifications:
    """Collects hints on a thread of its own. While it is not `working`, the watcher polls."""

    def __init__(self, root: str, *, recursive: bool) -> None:
        self.working = False
        self.started = threading.Event()  # set when it works, or has failed to
        self._root = root
        self._recursive = recursive
        self._hints: dict[str, bool] = {}
        self._gap = False
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="notifications", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(5)

    def take(self) -> dict[str, bool] | None:
        """Relative paths, each with whether it was only modified. None if hints were lost."""
        with self._lock:
            hints, gap, self._hints, self._gap = self._hints, self._gap, {}, False
        return None if gap else hints

    def _run(self) -> None:
        reported = False
        while not self._stop.is_set():
            pause = 1
            try:
                self._listen()
            except (OSError, WatchfilesRustInternalError) as error:
                # A name that is not Unicode ends a watch, and a missing root cannot have one.
                # Scans report both. Only a watch that cannot begin is news.
                if not self.working and os.path.isdir(self._root):
                    pause = RETRY_SECONDS
                    if not reported:
                        log.warning("no notifications here, so polling", cause=str(error))
                        reported = True
            self.working = False
            self.started.set()
            self._stop.wait(pause)

    def _listen(self) -> None:
        """Return when the watch has to begin again."""
        # macOS reports paths with their links resolved.
        real_root, identity = os.path.realpath(self._root), self._identity()
        if not is_unicode(real_root):
            raise OSError("the folder's real path is not valid Unicode")
        prefix = os.path.join(real_root, "")
        # watchfiles follows links to folders, and gives a folder one watch under any one of its
        # names. So its changes may come under a link's name, and stop when that link goes.
        links = _links_to_folders(real_root) if self._recursive else []
        endings = {(Change.deleted, path) for path in (real_root, *links)}
        for changes in watch(
            real_root,
            watch_filter=None,  # The default hides names like `x~`.
            debounce=200,
            step=20,
            rust_timeout=200,
            yield_on_timeout=True,
            stop_event=self._stop,
            force_polling=False,
            recursive=self._recursive,
            ignore_permission_denied=False,
        ):
            if not changes.isdisjoint(endings) or self._identity() != identity:
                return
            if links:
                real = cache(os.path.realpath)
                changes = {
                    (change, os.path.join(real(os.path.dirname(path)), os.path.basename(path)))
                    for change, path in changes
                }
            with self._lock:
                for change, path in changes:
                    if path.startswith(prefix):
                        relative = path.removeprefix(prefix).replace(os.sep, "/")
                        only_modified = self._hints.get(relative, True)
                        self._hints[relative] = only_modified and change is Change.modified
                if not self.working or len(self._hints) > MOST_HINTS:
                    self._hints, self._gap = {}, True
            self.working = True
            self.started.set()

    def _identity(self) -> tuple[int, int]:
        status = os.stat(self._root)
        return status.st_dev, status.st_ino


def _links_to_folders(root: str) -> list[str]:
    paths = (os.path.join(folder, name) for folder, names, _ in os.walk(root) for name in names)
    return list(filter(os.path.islink, paths))
