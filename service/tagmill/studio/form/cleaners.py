"""Cleaners, said in words where they are of a usual kind, with texts before and after."""

import re
from collections.abc import Iterable
from time import perf_counter
from typing import Any, Literal

import regex
from msgspec import Struct

from tagmill.engine.clean import Clean, Cleaner, NameCleaner, ValueCleaner
from tagmill.engine.scope import Scope
from tagmill.model.errors import EventError
from tagmill.model.settings import listed
from tagmill.studio.form.draft import Draft, Edit
from tagmill.studio.refusal import Refusal

Part = Literal["values", "names"]
PARTS: tuple[Part, ...] = ("values", "names")

_READY_MADE = {
    "spaces": (r"\s+", " "),
    "trim": (r"^\s+|\s+$", ""),
    "zeros": (r"^0+(?=\d)", ""),
    "dot": (r"^\.", ""),
}
_EXAMPLES = 3
_MOST_SECONDS = 0.2


class Cleaning(Struct):
    """`text` finds and puts text as it is; `pattern` takes both as the configuration does."""

    kind: Literal["text", "pattern", "spaces", "trim", "zeros", "dot"]
    part: Part = "values"
    find: str = ""
    put: str = ""
    tags: list[str] = []

    def settings(self) -> ValueCleaner:
        find, put = _READY_MADE.get(self.kind, (self.find, self.put))
        if not find:
            raise Refusal("Say what to look for first.")
        if self.kind == "text":
            find, put = regex.escape(find, literal_spaces=True), re.sub(r"([$\\])", r"\\\1", put)
        return ValueCleaner(
            regex=find, replace=put, tags=self.tags if self.part == "values" else []
        )


def in_words(part: Part, cleaner: NameCleaner) -> Cleaning:
    tags, written = listed(getattr(cleaner, "tags", None)), (cleaner.regex, cleaner.replace)
    find, put = (re.sub(r"\\(.)", r"\1", text) for text in written)
    kinds: list[Any] = [*_READY_MADE, "text"]
    for kind in kinds:
        said = Cleaning(kind, part, *((find, put) if kind == "text" else ("", "")), tags)
        if (said.settings().regex, said.settings().replace) == written:
            return said
    return Cleaning("pattern", part, *written, tags)


def examples(
    scope: Scope, part: Part, chain: list[Any], texts: Iterable[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Texts that the last of a chain of cleaners changes, as it gets them and as it leaves them."""
    scratch = Scope(scope.limits, scope.patterns, scope.load_table)
    before, after = (
        Cleaner(Clean(builtin=False, **{str(part): cleaners}), scratch)  # type: ignore[arg-type]
        for cleaners in (chain[:-1], chain)
    )
    if scratch.problems:
        raise Refusal(scratch.problems[0].message)

    def clean(cleaner: Cleaner, name: str, text: str) -> str:
        return cleaner.name(name) if part == "names" else cleaner.tags({name: text}).get(name, "")

    found: dict[str, str] = {}
    until = perf_counter() + _MOST_SECONDS
    try:
        for name, text in texts:
            if (old := clean(before, name, text)) != (new := clean(after, name, text)):
                found[old] = new
            if len(found) == _EXAMPLES or perf_counter() > until:
                break
    except EventError as error:
        raise Refusal(error.message) from None
    return [(old[:200], new[:200]) for old, new in found.items()]


def rename_tag(draft: Draft, old: str, new: str) -> None:
    """Follow a tag's new name in the cleaners that are limited to it."""
    for index, cleaner in enumerate(draft.settings.clean.values):
        if old in (tags := listed(cleaner.tags)):
            renamed = [new if tag == old else tag for tag in tags]
            draft.editor.put((*draft.here, "clean", "values", index, "tags"), renamed)


class SetCleaner(Edit):
    """With no `index`, a new cleaner, which runs last."""

    cleaning: Cleaning
    index: int | None = None

    def apply(self, draft: Draft) -> None:
        path, cleaner = (*draft.here, "clean", self.cleaning.part), self.cleaning.settings()
        written = {"regex": cleaner.regex, "replace": cleaner.replace, "tags": cleaner.tags or None}
        if self.index is None:
            draft.editor.insert(path, written)
        else:
            draft.editor.put((*path, self.index), written)


class RemoveCleaner(Edit):
    part: Part
    index: int

    def apply(self, draft: Draft) -> None:
        clean = (*draft.here, "clean")
        draft.editor.remove((*clean, self.part, self.index))
        draft.editor.remove_if_empty(*clean, self.part)
        draft.editor.remove_if_empty(*clean)


class SwapCleaners(Edit):
    part: Part
    index: int

    def apply(self, draft: Draft) -> None:
        draft.editor.swap((*draft.here, "clean", self.part), self.index)
