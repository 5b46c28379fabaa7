"""Starts a pipeline, says which files it takes, and fills it in from a proposal."""

import re
from itertools import count

from tagmill.config.load import Config
from tagmill.events.arrival import Arrival
from tagmill.model.errors import EventError, KeyPath
from tagmill.model.paths import split_name
from tagmill.model.settings import listed
from tagmill.studio.form import pieces
from tagmill.studio.form.draft import Draft, Edit, required
from tagmill.studio.proposal import Proposal, propose
from tagmill.studio.refusal import Refusal
from tagmill.studio.samples import names_of


def pipeline_of(config: Config, arrival: Arrival) -> int | None:
    """The place of the pipeline that takes the file."""
    try:
        routed = config.router.route(arrival)
    except EventError:
        return None
    return config.pipelines.index(routed[0]) if isinstance(routed, tuple) else None


class Start(Edit):
    """The first pipeline. With several files, it has the tags that fit most of them."""

    def apply(self, draft: Draft) -> None:
        samples = draft.samples
        names = [names_of(arrival)[-1] for arrival in samples.arrivals]
        if not names:
            raise Refusal("Add a file name first.")
        scanned = samples.scanned and all(
            a.path.startswith(samples.scanned) for a in samples.arrivals
        )
        proposal = propose(names)
        _add_pipeline(draft, "files", samples.scanned if scanned else None, None, proposal)
        if len(names) > 1:
            _take_proposed_tags(draft, (*draft.here, "stages", 0), proposal)


class Propose(Edit):
    """Replaces what is taken from the name's parts. Tags from folders and the extension stay."""

    def apply(self, draft: Draft) -> None:
        settings = draft.settings
        assert draft.confined
        names = [
            names_of(arrival)[-1]
            for arrival in draft.samples.arrivals
            if pipeline_of(draft.confined.config, arrival) == draft.index
        ]
        if not names:
            raise Refusal("None of the files goes to this pipeline.")
        proposal = propose(names)
        stage = pieces.stage_path(draft, proposal.sample)
        for tag, piece in (pieces.find_stage(settings)[1].tags or {}).items():
            if piece.like or piece.part is not None:
                draft.editor.remove((*stage, "tags", tag))
                draft.undeclare(tag)
        draft.editor.put((*stage, "of"), None)
        draft.editor.put((*stage, "sample"), proposal.sample)
        draft.editor.put((*stage, "delimiters"), proposal.delimiters or None)
        _take_proposed_tags(draft, stage, proposal)


class AddPipeline(Edit):
    """For names like this file's. It goes just before the one that takes the file now."""

    file: int

    def apply(self, draft: Draft) -> None:
        arrival = draft.samples.at(self.file)
        if arrival is None:
            raise Refusal("Choose a file first.")
        assert draft.confined
        name = names_of(arrival)[-1]
        pipelines = draft.confined.config.pipelines
        label = _free_name("files-", {pipeline.name for pipeline in pipelines})
        taken_by = pipeline_of(draft.confined.config, arrival)
        draft.index = len(pipelines) if taken_by is None else taken_by
        sample = "" if taken_by is None else pieces.find_stage(draft.settings)[1].sample
        root = draft.editor.get(*draft.here, "root")
        _add_pipeline(draft, label, root, _names_like(name, sample or ""), propose([name]))


class SetPipeline(Edit):
    name: str
    root: str
    include: list[str]

    def apply(self, draft: Draft) -> None:
        editor, here = draft.editor, draft.here
        editor.put((*here, "name"), required(self.name, "a name for the pipeline"))
        editor.put((*here, "root"), self.root.strip().strip('"') or None)
        if self.include != listed(draft.settings.include):
            editor.put((*here, "include"), self.include or None)


class RemovePipeline(Edit):
    def apply(self, draft: Draft) -> None:
        draft.editor.remove(draft.here)


def _add_pipeline(
    draft: Draft, name: str, root: str | None, include: str | None, proposal: Proposal
) -> None:
    delimiters = proposal.delimiters or None
    stage: dict[str, object] = {"type": "extract", "sample": proposal.sample}
    stage |= {"delimiters": delimiters, "tags": {}}
    pipeline = {"name": name, "root": root, "include": include, "stages": [stage]}
    draft.editor.insert(("pipelines",), pipeline, draft.index)


def _take_proposed_tags(draft: Draft, stage: KeyPath, proposal: Proposal) -> None:
    # A tag has one type in all pipelines, so a name that has another elsewhere is not free.
    types = {
        name: kind.type
        for place, pipeline in enumerate(draft.confined.config.pipelines if draft.confined else ())
        for name, kind in pipeline.scope.tags.kinds.items()
        if place != draft.index
    }
    for name, first, last, type in proposal.fields:
        if types.get(name, type) != type or draft.editor.get(*stage, "tags", name):
            name = _free_name(f"{name}_", {*types, *draft.editor.get(*stage, "tags")})
        draft.editor.put((*stage, "tags", name), {"part": pieces.part_setting(first, last)})
        if not draft.declaration(name):
            draft.declare(name, type)


def _free_name(start: str, taken: set[str]) -> str:
    return next(name for number in count(2) if (name := f"{start}{number}") not in taken)


def _as_glob(text: str) -> str:
    """A pipeline's globs have no escapes, since a backslash there separates folders."""
    return re.sub(r"[*\[\]{}\\]", "?", text)


def _names_like(name: str, other: str) -> str:
    """A glob that takes the name and, if it can, not the other pipeline's sample."""
    (stem, extension), (other_stem, other_extension) = split_name(name), split_name(other)
    if extension and extension != other_extension:
        return f"*{_as_glob(extension)}"
    signs, other_signs = (re.findall(r"[-_ ]", text) for text in (stem, other_stem))
    if len(signs) > len(other_signs):
        return "*".join(["", *signs, _as_glob(extension)])
    start = re.match(r"\D*", stem)
    return f"{_as_glob(start[0] if start else '')}*{_as_glob(extension)}"
