"""Cleans the names and values of every node's tags and attributes."""

import re
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any

from msgspec import Meta

from tagmill.engine.scope import Scope
from tagmill.events.metadata import encode
from tagmill.model.paths import nfc
from tagmill.model.settings import Positive, Section, Text, listed
from tagmill.model.tree import Job, Node, Tags
from tagmill.model.values import to_text

Change = Callable[[str], str]
Renames = list[tuple[str, str]]

_ENTANGLED: Renames = []  # a cleaned name meets another name, so they cannot move one by one

_BACKSLASH, _DOLLAR, _DELETE = b"\\$\x7f"
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
# Names and most values come again and again. These bound what is remembered of them.
_REMEMBERED = 4096
_REMEMBERED_CHARS = 100
_AT_ONCE = 64


class NameCleaner(Section, kw_only=True):
    """Replaces every match."""

    regex: Text
    replace: Annotated[str, Meta(description="$1 and ${name} are groups; \\$ is a dollar sign.")]


class ValueCleaner(NameCleaner, kw_only=True):
    """Replaces every match in texts, also within lists."""

    tags: Annotated[Text | list[Text], Meta(description="Only in these tags.")] = []


class Clean(Section, kw_only=True):
    """Runs last, on the tags and attributes of every node."""

    names: Annotated[list[NameCleaner], Meta(description="Cleaners of names, in order.")] = []
    values: Annotated[list[ValueCleaner], Meta(description="Cleaners of texts, in order.")] = []
    builtin: Annotated[bool, Meta(description="Then make all safe for search indexes.")] = True
    max_bytes: Annotated[Positive | None, Meta(description="Last, cut longer texts.")] = None


def safe_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        text = nfc(_UNSAFE.sub("", text))
    return text.replace("${", "_{")


def safe_name(name: str) -> str:
    return safe_text(name).strip().replace(".", "_") or "_"


def _plainly_safe(json: bytes) -> bool:
    """Whether `safe_text` would change no text in it. JSON escapes the low control characters."""
    if _BACKSLASH in json:
        return False
    if json.isascii() and not (_DOLLAR in json or _DELETE in json):
        return True
    return safe_text(text := json.decode()) == text


class _Chain:
    """Changes applied in turn, with a bounded memory of their results."""

    def __init__(self, changes: list[Change]) -> None:
        self._changes = changes
        self.kept: set[str] = set()
        self.changed: dict[str, str] = {}

    def clean(self, text: str) -> str:
        if text in self.changed:
            return self.changed[text]
        cleaned = text
        for change in self._changes:
            cleaned = change(cleaned)
        if len(text) <= _REMEMBERED_CHARS:
            if len(self.kept) + len(self.changed) >= _REMEMBERED:
                self.kept.clear()
                self.changed.clear()
            if cleaned == text:
                self.kept.add(text)
            else:
                self.changed[text] = cleaned
        return cleaned


class Cleaner:
    def __init__(self, settings: Clean, scope: Scope) -> None:
        name_changes = [change for change, _ in _compile(scope, "names", settings.names)]
        value_changes = _compile(scope, "values", settings.values)
        last: list[Change] = []
        if settings.builtin:
            name_changes.append(safe_name)
            last.append(safe_text)
        if most := settings.max_bytes:
            last.append(lambda text: text[:most].encode()[:most].decode(errors="ignore"))

        def chain(tag: str | None) -> _Chain:
            return _Chain([c for c, tags in value_changes if not tags or tag in tags] + last)

        self._names = _Chain(name_changes)
        self._texts = chain(None)
        self._texts_by_tag = {tag: chain(tag) for _, tags in value_changes for tag in tags}
        self._renames: dict[tuple[str, ...], Renames] = {}
        self._shapes_size = 0
        self._only_builtin = not (value_changes or most)
        self._trusts_columns = self._only_builtin and scope.datapage_tags_stay
        self._kept_texts = set() if self._texts_by_tag else self._texts.kept

    def name(self, name: str) -> str:
        return name if name in self._names.kept else self._names.clean(name)

    def tree(self, job: Job) -> None:
        documents = [document for group in job.children for document in group.children]
        nodes: list[Job | Node] = [job, *job.children, *documents]
        if not (self._trusts_columns and job.safe_columns):
            for document in documents:
                nodes += document.children
        elif not self._names.kept.issuperset(job.safe_columns):
            for document in documents:
                for datapage in document.children:
                    datapage.tags = self._renamed(datapage.tags)
        for start in range(0, len(nodes), _AT_ONCE):
            some = nodes[start : start + _AT_ONCE]
            clean = self._are_clean([node.tags for node in some])
            for node in some:
                if not clean:
                    node.tags = node.tags and self.tags(node.tags)
                if node.attributes:  # sequences share these
                    node.attributes = self.tags(node.attributes.copy())

    def _are_clean(self, tags: list[Tags]) -> bool:
        """Whether they surely need no change, as the rows of a table mostly do not."""
        return (
            self._only_builtin
            and all(map(self._names.kept.issuperset, tags))
            and _plainly_safe(encode(tags))
        )

    def tags(self, tags: dict[str, Any]) -> dict[str, Any]:
        """Most tags need no change, so values are changed in place, and names only if need be."""
        if not (self._only_builtin and _plainly_safe(encode(tags))):
            kept, blank = self._kept_texts, False
            for name, value in tags.items():
                if type(value) is str:
                    if value in kept:
                        continue
                    chain = self._texts_by_tag.get(name) or self._texts
                    cleaned: Any = chain.clean(value)
                    if cleaned == value:
                        continue
                    cleaned = cleaned if cleaned.strip() else None
                elif type(value) is list:
                    cleaned = _clean_items(value, self._texts_by_tag.get(name) or self._texts)
                else:
                    continue
                tags[name] = cleaned
                blank = blank or cleaned is None
            if blank:
                tags = {name: value for name, value in tags.items() if value is not None}
        return self._renamed(tags)

    def _renamed(self, tags: dict[str, Any]) -> dict[str, Any]:
        names = tuple(tags)
        renames = self._renames.get(names)
        if renames is None:
            renames = self._plan_renames(names)
        if renames is _ENTANGLED:
            return self._rename_and_merge(tags)
        for old, new in renames:
            tags[new] = tags.pop(old)
        return tags

    def _plan_renames(self, names: tuple[str, ...]) -> Renames:
        """The names that change. Nodes come in few shapes, so this is remembered for each."""
        renames = [(old, new) for old in names if (new := self.name(old)) != old]
        if len({*names, *(new for _, new in renames)}) < len(names) + len(renames):
            renames = _ENTANGLED
        size = sum(map(len, names)) + 10 * len(names) + 100
        if self._shapes_size + size > _REMEMBERED * _REMEMBERED_CHARS:
            self._renames.clear()
            self._shapes_size = 0
        self._renames[names] = renames
        self._shapes_size += size
        return renames

    def _rename_and_merge(self, tags: dict[str, Any]) -> dict[str, Any]:
        values = defaultdict(list)
        for name, value in tags.items():
            values[self.name(name)].append(value)
        return {name: _merged(v) if len(v) > 1 else v[0] for name, v in values.items()}


def _clean_items(items: list[Any], chain: _Chain) -> list[Any] | None:
    cleaned = (chain.clean(item) if type(item) is str else item for item in items)
    return [item for item in cleaned if type(item) is not str or item.strip()] or None


def _compile(scope: Scope, key: str, cleaners: list[Any]) -> list[tuple[Change, list[str]]]:
    """Each cleaner's change, and the tags that it is limited to."""
    changes = []
    for index, cleaner in enumerate(cleaners):
        pattern = None
        with scope.at(key, index, "regex"):
            pattern = scope.patterns.compile(cleaner.regex)
        with scope.at(key, index, "replace"):
            if pattern:
                tags = listed(getattr(cleaner, "tags", None))
                changes.append((pattern.replacer(cleaner.replace), tags))
    return changes


def _merged(values: list[Any]) -> list[Any]:
    items = [item for value in values for item in (value if type(value) is list else [value])]
    types = {int if type(item) is Decimal else type(item) for item in items}
    return items if len(types) == 1 else list(map(to_text, items))
