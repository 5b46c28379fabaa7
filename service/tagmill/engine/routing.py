"""Finds the pipeline that takes a file.

All that depends only on a file's folder is worked out once and remembered, since files come many
to a folder.
"""

from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters

from msgspec import Struct

from tagmill.engine.globs import GlobTest
from tagmill.engine.pipeline import Pipeline
from tagmill.engine.shortlist import Route, Shortlist, Shortlists
from tagmill.events.arrival import Arrival, Skip
from tagmill.model.errors import Code, EventError, quote
from tagmill.model.paths import TidyPath, hash_identity, identity, nfc, tidy, with_slashes
from tagmill.model.tree import File, Folder, Job

_REMEMBERED_FOLDERS = 4096
_REMEMBERED_CHARS = 400
_NAMED_PIPELINES = 3
_NOT_NAMES = frozenset({"", ".", "..", *(f"{drive}:" for drive in ascii_letters)})
IGNORED, EXCLUDED = Skip("ignored"), Skip("excluded")
UNMATCHED, UNMATCHED_REMOVAL = Skip("unmatched"), Skip("unmatched_removal")

# One object for a name that many folders have, which is quicker to compare and to keep in cache.
_shared_nfc = lru_cache(512)(nfc)


class _Location(Struct, gc=False):
    """A folder of one source."""

    path: TidyPath
    windows: bool
    prefix: str  # the tidied path up to a name
    identity: str  # and the same for a file's id
    shortlist: Shortlist
    routes: list[Route] | None  # where the shortlist is the same for every name
    root: TidyPath | None = None  # of the last route tried
    folder: Folder | None = None  # and this folder, seen from there

    def seen_from(self, route: Route) -> Folder:
        names, depth = self.path.names, route.root_depth
        if route.root is None:
            folder = Folder(names, 0, str(self.path), self.prefix)
        else:
            relative = "/".join(names[depth:])
            folder = Folder(names, depth, relative, relative + "/" if len(names) > depth else "")
        self.root, self.folder = route.root, folder
        return folder


class Router:
    def __init__(self, routes: list[Route], ignore: GlobTest, skip_unmatched: bool) -> None:
        self._routes = routes
        self._ignore = ignore
        self._skip_unmatched = skip_unmatched
        self._shortlists = Shortlists(routes)
        self._relative_roots = [
            (route, str(root))
            for route in routes
            if (root := route.root) and not (root.anchor or root.windows)
        ]
        self._locations: dict[tuple[str, str, str], _Location] = {}

    def route(self, arrival: Arrival) -> tuple[Pipeline, Job] | Skip:
        """The pipeline, and a job with no tags yet. Raises `no_pipeline`."""
        source, path, ignore = arrival.source, arrival.path, self._ignore
        head, slash, raw_name = with_slashes(source, path).rpartition("/")
        if raw_name in _NOT_NAMES:
            head, slash, raw_name = _split_tidied(arrival)
        location = self._locations.get((source, head, slash)) or self._locate(source, head, slash)
        name = raw_name if raw_name.isascii() else nfc(raw_name)
        if ignore(name, location.prefix + name):
            return IGNORED
        for route in location.routes or location.shortlist.for_name(name):
            folder = location.folder
            if folder is None or location.root != route.root:
                folder = location.seen_from(route)
            if route.depth is not None and len(folder.names) - folder.root_depth > route.depth:
                continue
            if route.include and not route.include(name, folder.prefix + name):
                continue
            if route.exclude and route.exclude(name, folder.prefix + name):
                return EXCLUDED
            own = raw_name.lower() if location.windows else raw_name
            id = hash_identity(location.identity + own)
            file = File(id, path, name, source, arrival.size, arrival.modified, arrival.version)
            return route.pipeline, Job({}, file, folder)
        if arrival.kind != "created":
            return UNMATCHED_REMOVAL
        if self._skip_unmatched:
            return UNMATCHED
        origin = f" from {quote(source)}" if source else ""
        why = self._why_unmatched(source, location)
        message = f"no pipeline takes {quote(path, 300)}{origin}: {why}"
        raise EventError(Code.NO_PIPELINE, message, "route")

    def _why_unmatched(self, source: str, location: _Location) -> str:
        """The cause and the fix."""
        if location.path.anchor or location.windows:
            folder = f"/{location.prefix}".lower()
            for route, root in self._relative_roots:
                if f"/{root}/".lower() in folder and route.takes_source(source):
                    return (
                        f"the `root` of {quote(route.pipeline.name)} fits only relative paths and "
                        f"object keys. Write {quote(f'./{root}')} for a folder beside the "
                        "configuration, or else the folder's full path"
                    )
        if near := location.shortlist.routes:
            unfit = [
                f"the `{'include' if _within_depth(route, location) else 'depth'}` of "
                + quote(route.pipeline.name)
                for route in near[:_NAMED_PIPELINES]
            ]
            if len(near) > _NAMED_PIPELINES:
                unfit.append(f"{len(near) - _NAMED_PIPELINES:,} more")
            cause = f"it does not fit {' or '.join(unfit)}"
        else:
            by_source = any(route.source for route in self._routes)
            cause = f"it fits no pipeline's {'`source` and ' * by_source}`root`"
        return f"{cause}. Add a pipeline for it, or set `unmatched: skip`"

    def reasons(self, arrival: Arrival) -> Iterator[tuple[Pipeline, str | None]]:
        """Each pipeline up to the one that takes the file, with the setting that does not fit."""
        head, slash, name = with_slashes(arrival.source, arrival.path).rpartition("/")
        if name in _NOT_NAMES:
            head, slash, name = _split_tidied(arrival)
        location, name = self._locate(arrival.source, head, slash), nfc(name)
        for route in self._routes:
            folder = location.seen_from(route)
            fits = {
                "source": route.takes_source(arrival.source),
                "root": self._shortlists.is_under_root(route, arrival.source, location.path),
                "depth": _within_depth(route, location),
                "include": not route.include or route.include(name, folder.prefix + name),
                "exclude": not route.exclude or not route.exclude(name, folder.prefix + name),
            }
            unfit = next((key for key, fit in fits.items() if not fit), None)
            yield route.pipeline, unfit
            if unfit in (None, "exclude"):
                return

    def _locate(self, source: str, head: str, slash: str) -> _Location:
        # Tidied with a name in it, so that the folder ends just where a name starts.
        path = tidy(source, f"{head}{slash}x")
        identity_start, prefix = identity(source, path)[:-1], nfc(str(path)[:-1])
        path = TidyPath(path.anchor, list(map(_shared_nfc, path.names[:-1])), path.windows)
        shortlist = self._shortlists.for_folder(source, path)
        routes = None if shortlist.narrows else shortlist.routes
        location = _Location(path, path.windows, prefix, identity_start, shortlist, routes)
        if len(source) + len(head) <= _REMEMBERED_CHARS:
            if len(self._locations) >= _REMEMBERED_FOLDERS:
                self._locations.clear()
            self._locations[source, head, slash] = location
        return location


def _within_depth(route: Route, location: _Location) -> bool:
    return route.depth is None or len(location.path.names) - route.root_depth <= route.depth


def _split_tidied(arrival: Arrival) -> tuple[str, str, str]:
    path = tidy(arrival.source, arrival.path)
    if not path.names or not path.names[-1] or (path.windows and len(path.names) == 1):
        message = f"the path {quote(arrival.path)} names no file. Send a file's path"
        raise EventError(Code.BAD_EVENT, message, "route")
    return str(path).rpartition("/")
