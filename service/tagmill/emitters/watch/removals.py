"""Decides which vanished files were removed, and which may only be out of reach.

A share that is not mounted looks just like a folder whose files were deleted, and believing it
would empty an index. So a vanished file is first only *missed*. Once files have stopped vanishing,
the missed ones are checked against fresh listings and judged together: they are *released* for
announcing, or *held* until they return or the operator confirms.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from tagmill.emitters.files import Selection, Stamp, full_path, list_folder
from tagmill.emitters.watch.state import Key, State

# A folder in which files vanish all the time never goes quiet.
LONGEST_WAIT_SECONDS = 60


class Removals:
    def __init__(
        self,
        root: str,
        selection: Selection,
        state: State,
        settle: float,
        clock: Callable[[], float],
    ) -> None:
        self.missed: dict[Key, Stamp] = {}
        self.released: dict[Key, None] = {}  # a set that keeps its order
        self.held = state.held()
        self.unselected = 0  # files in the state that today's globs and depth leave out
        self._root = root
        self._selection = selection
        self._state = state
        self._settle = settle
        self._clock = clock
        self._files_before = 0
        self._announced_meanwhile: Counter[Stamp] = Counter()
        self._quiet_at = self._overdue_at = 0.0

    @property
    def is_quiet(self) -> bool:
        """Whether there are missed files, and it is time to judge them."""
        return bool(self.missed) and self._clock() >= min(self._quiet_at, self._overdue_at)

    def miss(self, key: Key, stamp: Stamp) -> None:
        if key in self.missed or key in self.released or key in self.held:
            return
        if not self.missed:
            self._overdue_at = self._clock() + self._settle + LONGEST_WAIT_SECONDS
            self._files_before = self._state.count() - len(self.held | self.released.keys())
            self._announced_meanwhile.clear()
        self.missed[key] = stamp
        self._quiet_at = self._clock() + self._settle

    def found(self, folder: str, names: Iterable[str]) -> None:
        if self.missed or self.released or self.held:
            keys = [(folder, name) for name in names]
            self._state.unhold(self.held.intersection(keys))
            self.forget(keys)

    def forget(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.missed.pop(key, None)
            self.released.pop(key, None)
            self.held.discard(key)

    def announced(self, stamps: Iterable[Stamp]) -> None:
        if self.missed:
            self._announced_meanwhile.update(stamps)

    def judge(self, unannounced: Iterable[Stamp]) -> None:
        """Release or hold the missed files, if it is time. `unannounced` are the new files."""
        if self.held and not self.released:
            self.released = dict.fromkeys(self._state.confirmed())
        if not self.is_quiet:
            return
        gone, self.missed = self._surely_gone(), {}
        lost = _without_moved(gone, self._announced_meanwhile + Counter(unannounced))
        most = len(lost) > max(1, (self._files_before - self.unselected) / 2)
        held = lost if most or _is_gone_or_empty(self._root) else set()
        self._state.hold(held)
        self.held |= held
        self.released |= {key: None for key in gone if key not in held}

    def _surely_gone(self) -> dict[Key, Stamp]:
        """The missed files that a listing with no error leaves out."""

        @cache
        def content(folder: str) -> set[str] | None:
            """The relative paths that a folder may hold, or None where it cannot be listed."""
            listing = list_folder(self._root, folder, self._selection, stamps=False)
            failed = {problem.path for problem in listing.problems}
            if full_path(self._root, folder) not in failed:
                # An entry that cannot be examined is there, as a file or as a folder.
                unknown = [os.path.basename(path) + end for path in failed for end in ("", "/")]
                return {folder + name for name in (*listing.files, *unknown)}.union(listing.folders)
            if not folder:
                return set() if _is_gone_or_empty(self._root) else None
            return set() if is_gone(folder[: folder.rfind("/", 0, -1) + 1], folder) else None

        def is_gone(folder: str, path: str) -> bool:
            paths = content(folder)
            return paths is not None and path not in paths

        return {key: stamp for key, stamp in self.missed.items() if is_gone(key[0], "".join(key))}


def _without_moved(gone: dict[Key, Stamp], new: Counter[Stamp]) -> set[Key]:
    """A rename keeps size and time, and renaming the one big folder is no cause for alarm."""
    lost = set()
    for key, stamp in gone.items():
        if new[stamp]:
            new[stamp] -= 1
        else:
            lost.add(key)
    return lost


def _is_gone_or_empty(root: str) -> bool:
    try:
        with os.scandir(root) as entries:
            return next(entries, None) is None
    except OSError as error:
        return isinstance(error, FileNotFoundError)
