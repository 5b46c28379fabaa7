"""Keeps what a file gives now as one of the configuration's tests."""

from pathlib import Path
from typing import Any

import msgspec

from tagmill.events.arrival import Arrival
from tagmill.events.metadata import encode
from tagmill.studio.form.draft import Draft, Edit
from tagmill.studio.refusal import Refusal
from tagmill.studio.survey import Row

_MOST_EVENTS = 200


class KeepTest(Edit):
    """A test of the same file is brought up to date instead, unless it checks more."""

    file: int

    def apply(self, draft: Draft) -> None:
        arrival = draft.samples.at(self.file)
        if not (arrival and draft.survey and draft.confined):
            raise Refusal("Choose a file first.")
        given = _given(arrival, draft)
        case = given | _expected(draft.survey.rows[self.file])
        for index, old in enumerate(draft.editor.get("tests") or ()):
            address = f"{arrival.source}/{arrival.path}"
            same_path = "path" in given and old.get("path") in (
                given["path"],
                arrival.path,
                address,
            )
            same_source = old.get("source", arrival.source) == arrival.source
            if same_path and same_source and _could_be_kept(old):
                kept = {key: old[key] for key in ("name", "path") if key in old}
                if old["path"] == address:
                    kept["source"] = None
                draft.editor.put(("tests", index), case | kept)
                return
        draft.editor.insert(("tests",), case)


class RemoveTest(Edit):
    index: int

    def apply(self, draft: Draft) -> None:
        draft.editor.remove(("tests", self.index))
        draft.editor.remove_if_empty("tests")


def _could_be_kept(case: dict[str, Any]) -> bool:
    first, *later = case.get("events") or [{}]
    return set(first) <= {"pipeline", "tags", "kind"} and all(set(e) <= {"kind"} for e in later)


def _given(arrival: Arrival, draft: Draft) -> dict[str, Any]:
    assert draft.confined
    config = draft.confined.config
    pipelines = msgspec.json.encode(config.settings.pipelines)
    # A scanned file has this machine's name, a size and a time, which matter only if asked for.
    asks_source = any(p.source for p in config.settings.pipelines) or b"file.source" in pipelines
    source = arrival.source if asks_source or "://" in arrival.source else ""
    asks_more = any(f"file.{key}".encode() in pipelines for key in ("size", "modified", "version"))
    carries = (
        arrival.tags,
        arrival.attributes,
        arrival.groups,
        arrival.documents,
        arrival.datapages,
    )
    if asks_more or any(carries):
        return {"event": encode(arrival).decode()}
    path, folder = Path(arrival.path), config.path.parent
    relative_roots = (str(p.get("root", "")) for p in draft.editor.get("pipelines"))
    if path.is_relative_to(folder) and any(root.startswith(".") for root in relative_roots):
        return {"path": f"./{path.relative_to(folder).as_posix()}", "source": source or None}
    return {"path": arrival.path, "source": source or None}


def _expected(row: Row) -> dict[str, Any]:
    match row.status:
        case "failed":
            return {"dead_letter": row.code}
        case "skipped":
            return {"events": []}
        case "dropped":
            return {"events": [{"kind": "removed"}]}
        case "ok" if row.events == 1 and row.tags:
            return {"tags": row.tags}
        case "ok" if row.events > _MOST_EVENTS:
            raise Refusal(
                f"A test lists every event, and this file gives {row.events:,}. "
                f"Keep one that gives at most {_MOST_EVENTS}."
            )
        case "ok":
            first = {"pipeline": row.pipeline, "tags": row.tags or None}
            return {"events": [first, *[{"kind": "created"}] * (row.events - 1)]}
    raise Refusal(row.message or "This file has not been tried yet.")
