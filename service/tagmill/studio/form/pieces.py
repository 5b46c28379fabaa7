"""The pieces of a path, and the tags that an `extract` stage takes from them."""

from itertools import accumulate
from typing import Any

from tagmill.config.settings import PipelineSettings
from tagmill.engine.stages.extract.parts import Piece, split_parts
from tagmill.engine.stages.extract.stage import Extract
from tagmill.events.arrival import Arrival
from tagmill.model.errors import KeyPath, quote
from tagmill.model.paths import nfc, split_name, tidy
from tagmill.model.values import Type
from tagmill.studio.form import cleaners, rules
from tagmill.studio.form.draft import Draft, Edit, required
from tagmill.studio.proposal import DELIMITERS, guess_type
from tagmill.studio.refusal import Refusal
from tagmill.studio.samples import names_of

_ALWAYS_OFFERED = "-_ ."


def find_stage(settings: PipelineSettings) -> tuple[int | None, Extract]:
    """The first stage that takes the name apart by its pieces, or an empty one with no place."""
    for place, stage in enumerate(settings.stages):
        if isinstance(stage, Extract) and stage.tags is not None and _takes_name(stage):
            return place, stage
    return None, Extract(tags={})


def part_setting(first: int, last: int) -> int | str:
    return first if first == last else f"{first}:{last + 1}"


def show(settings: PipelineSettings, arrival: Arrival | None, others: list[str]) -> dict[str, Any]:
    """The pieces of the file's path, or of the stage's sample if the file does not fit that."""
    _, stage = find_stage(settings)
    root = tidy("", settings.root).names if settings.root else []
    *folders, name = names_of(arrival) if arrival else [*root, _sample_name(stage)]
    misfit = None
    if stage.sample and len(_parts(stage, name)) != len(_parts(stage, _sample_name(stage))):
        misfit, name = {"name": name, "parts": len(_parts(stage, name))}, _sample_name(stage)
    parts, text = _parts(stage, name), _text(stage, name)
    alike = [row for other in others if len(row := _parts(stage, other)) == len(parts)] or [parts]

    shown: list[dict[str, Any]] = []
    for place, folder in enumerate(folders):
        parent, below = len(folders) - 1 - place, place + 1 - len(root)
        where = {"parent": parent} if settings.root is None else {"folder": below}
        tags = [n for n, p in _tags(stage) if p.parent == parent or p.folder == below]
        shown.append(_shown("folder", folder, "/", where, tags, guess_type([folder])))
    for place, (part, (_, end)) in enumerate(
        zip(parts, _spans(parts), strict=True) if name else ()
    ):
        tags = [n for n, p in _tags(stage) if place in _covered(stage, p, len(parts))]
        type = guess_type([row[place] for row in alike])
        shown.append(_shown("part", part, text[end : end + 1], {"part": place}, tags, type))
    if extension := split_name(name)[1]:
        tags = [n for n, p in _tags(stage) if p.file == "extension"]
        shown.append(_shown("extension", extension, "", {"file": "extension"}, tags, "text"))

    ticked = nfc(stage.delimiters or "")
    signs = dict.fromkeys(_ALWAYS_OFFERED + ticked + "".join(s for s in text if _is_sign(s)))
    return {
        "name": name,
        "misfit": misfit,
        "pieces": shown,
        "delimiters": [{"sign": sign, "ticked": sign in ticked} for sign in signs],
        "taken": [
            {"name": n, "optional": p.optional, "parts": list(_covered(stage, p, len(parts)))}
            for n, p in _tags(stage)
        ],
    }


class SetTag(Edit):
    """Takes a tag from a piece. With no `piece`, the tag that `was` there keeps its own."""

    name: str
    sample: str
    piece: dict[str, int | str] | None = None
    was: str = ""
    template: str = ""
    type: Type = "text"
    format: str = ""
    timezone: str = ""
    optional: bool = False

    def apply(self, draft: Draft) -> None:
        editor, name = draft.editor, nfc(required(self.name, "a name for the tag"))
        tags = (*stage_path(draft, self.sample), "tags")
        if self.template:
            draft.use_template(self.template)
        if self.was and self.was != name:
            if editor.get(*tags, name) is not None:
                raise Refusal(f"Another piece is already called {quote(name)}.")
            editor.rename((*tags, self.was), name)
            old = draft.declaration(self.was)
            if old and old[0] == "pipelines" and not draft.declaration(name):
                editor.rename(old, name)
            draft.undeclare(self.was)
            rules.rename_tag(draft, self.was, name)
            cleaners.rename_tag(draft, self.was, name)
        if self.piece:
            editor.put((*tags, name), self.piece)
        was = dict(_tags(find_stage(draft.settings)[1])).get(self.was, Piece())
        if self.optional != was.optional or (self.optional and self.piece):
            editor.put((*tags, name, "optional"), self.optional or None)
        draft.declare(name, self.type, self.format, self.timezone)


class RemoveTag(Edit):
    name: str

    def apply(self, draft: Draft) -> None:
        draft.editor.remove((*stage_path(draft, ""), "tags", self.name))
        draft.undeclare(self.name)


class SetDelimiters(Edit):
    """Each tag stays on the same characters of the sample, as far as the new parts allow."""

    delimiters: str
    sample: str

    def apply(self, draft: Draft) -> None:
        path, stage = stage_path(draft, self.sample), find_stage(draft.settings)[1]
        name = _sample_name(stage) or self.sample
        old = _spans(_parts(stage, name))
        parts = split_parts(_text(stage, name), self.delimiters)
        draft.editor.put((*path, "delimiters"), self.delimiters or None)
        for tag, piece in _tags(stage):
            if covered := _covered(stage, piece, len(old)):
                start, end = old[covered[0]][0], old[covered[-1]][1]
                now = [i for i, (a, b) in enumerate(_spans(parts)) if a <= end and b >= start]
                same = parts.count(piece.like) == 1 if piece.like else False
                if not same and (piece.like or now != list(_covered(stage, piece, len(parts)))):
                    _move(draft, (*path, "tags", tag), part_setting(now[0], now[-1]))


class SetSample(Edit):
    name: str

    def apply(self, draft: Draft) -> None:
        path, stage = stage_path(draft, self.name), find_stage(draft.settings)[1]
        for tag, piece in _tags(stage):
            if piece.like:
                _move(draft, (*path, "tags", tag), _covered(stage, piece, 0)[0])
        draft.editor.put((*path, "sample"), self.name)


def stage_path(draft: Draft, sample: str) -> KeyPath:
    """Where the form's stage is. It is added if the pipeline has none."""
    place, _ = find_stage(draft.settings)
    if place is None:
        stage: dict[str, Any] = {"type": "extract", "sample": sample or None, "tags": {}}
        draft.editor.insert((*draft.here, "stages"), stage, 0)
    return *draft.here, "stages", place or 0


def _move(draft: Draft, tag: KeyPath, part: int | str) -> None:
    draft.editor.put((*tag, "part"), part)
    draft.editor.put((*tag, "like"), None)


def _shown(
    kind: str, text: str, after: str, where: object, tags: list[str], type: Type
) -> dict[str, Any]:
    return {"kind": kind, "text": text, "after": after, "where": where, "tags": tags, "type": type}


def _takes_name(stage: Extract) -> bool:
    return stage.text_of in ("file.stem", "file.name")


def _is_sign(character: str) -> bool:
    return character in DELIMITERS or (character.isascii() and not character.isalnum())


def _tags(stage: Extract) -> list[tuple[str, Piece]]:
    return list((stage.tags or {}).items())


def _sample_name(stage: Extract) -> str:
    return names_of(Arrival(stage.sample))[-1] if stage.sample else ""


def _text(stage: Extract, name: str) -> str:
    return name if stage.text_of == "file.name" else split_name(name)[0]


def _parts(stage: Extract, name: str) -> list[str]:
    return split_parts(_text(stage, name), nfc(stage.delimiters or ""))


def _spans(parts: list[str]) -> list[tuple[int, int]]:
    starts = accumulate((len(part) + 1 for part in parts), initial=0)
    return [(start, start + len(part)) for start, part in zip(starts, parts, strict=False)]


def _covered(stage: Extract, piece: Piece, count: int) -> range:
    """The places, among so many parts, that a piece stands for."""
    if piece.like:
        place = _parts(stage, _sample_name(stage)).index(nfc(piece.like))
        return range(place, place + 1)
    if isinstance(piece.part, int):
        return (
            range(count)[piece.part : piece.part + 1 or None] if piece.part >= -count else range(0)
        )
    if piece.part is None:
        return range(0)
    return range(count)[slice(*(int(e) if e.strip() else None for e in piece.part.split(":")))]
