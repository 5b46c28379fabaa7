"""A YAML file as plain lists, mappings and texts, with the line of every key."""

import re
import warnings
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from tagmill.model.errors import KeyPath, SettingError, quote

Entries = dict[str, tuple[Node, Node]]  # a mapping's keys and values, by the key's text

SPLICED = ("stages", "rules", "names", "values")
_MOST_NODES = 500_000
_MOST_DEPTH = 100
_SYNTAX_HINTS = {
    "escape": "Put Windows paths and patterns in single quotes, where a backslash is itself",
    "'\\t'": "Indent with spaces, not tabs",
    "alias": "Put a value that starts with * in single quotes; an alias needs its &anchor earlier",
    "'`'": "Remove the ``` lines that were copied with it",
    "another document": "Remove this --- line: the file is one document",
    "sequence entries": "Put a value that starts with - in single quotes, and a list on new lines",
    "but found '<scalar>'": "Put all of a value that starts with a quote, { or [ in quotes",
    "": "Check the indentation, and put a value with any of : # { } [ ] % in single quotes",
}
# Web pages and word processors put these in, and YAML takes them for letters.
_NO_BREAK_SPACE = re.compile(r"""^(?:[ -]*|[^#'"\n]*[:,\[{] *)\xa0""", re.MULTILINE).search
_CURLY_QUOTED = re.compile(r"[‘“„].*[’”“]").fullmatch


class Bare(str):
    """A scalar without quotes, which may be meant as null, a number or a boolean."""

    __slots__ = ()


def _compose(text: str) -> Any:
    try:
        # A warning would quote the line, which may hold a password.
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="base", pure=True).compose(text)
    except AssertionError:
        raise SettingError("has a %YAML line of an unknown version. Remove it") from None
    except (ValueError, OverflowError):
        raise SettingError(
            f"has an escape that is no character. {_SYNTAX_HINTS['escape']}"
        ) from None


class Document:
    """`data` has aliases and `<<` resolved, and nested lists spliced."""

    def __init__(self, text: str) -> None:
        self.problems: list[SettingError] = []
        self.lines: dict[KeyPath, int] = {(): 1}
        self.data: Any = None
        self._visits = 0
        self._text = text = text.removeprefix("\ufeff")
        try:
            if space := _NO_BREAK_SPACE(text):
                self.lines[()] = text.count("\n", 0, space.end()) + 1
                raise SettingError("has a no-break space (U+00A0). Type a plain space instead")
            root = _compose(text)
            self.data = {} if root is None else self._plain(root, ())
        except YAMLError as error:
            self._report_syntax(error, text)
        except RecursionError:
            self.problems.append(SettingError("is nested too deeply, or an alias holds itself"))
        except SettingError as error:
            self.problems.append(error)

    def line(self, where: KeyPath) -> int:
        """The line of the key, or of the nearest one around it that is written."""
        while where not in self.lines:
            where = where[:-1]
        return self.lines[where]

    def _report_syntax(self, error: Any, text: str) -> None:
        # Never the error's own text: it quotes the line, which may hold a password.
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        context = getattr(error, "context", None) or ""
        unclosed = "quoted scalar" in context or "simple key" in context or "flow" in context
        mark = getattr(error, "context_mark" if unclosed else "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        self.lines[()] = line + 1
        hint = next(h for sign, h in _SYNTAX_HINTS.items() if sign in f"{context} {problem}")
        # Even the cause may quote a part of one, as that of `*hunter2` does.
        secret = "password" in "".join(text.split("\n")[line : line + 1])
        cause = "" if secret else f": {problem.removeprefix('but ')}"
        self.problems.append(SettingError(f"is not YAML{cause}. {hint}"))

    def _visit(self, count: int = 1) -> None:
        """Aliases of aliases multiply, also where they are merged or spliced into nothing."""
        self._visits += count
        if self._visits > _MOST_NODES:
            raise SettingError(
                f"has more than {_MOST_NODES:,} values, with its aliases written out"
            )

    def _plain(self, node: Node, where: KeyPath) -> Any:
        self._visit()
        if len(where) > _MOST_DEPTH:
            raise RecursionError
        self.lines.setdefault(where, node.start_mark.line + 1)
        self._check_spelling(node, where)
        if isinstance(node, ScalarNode):
            try:
                node.value.encode()
            except UnicodeEncodeError:
                raise SettingError("has half of a \\u pair. Write the character", *where) from None
            return node.value if node.style else Bare(node.value)
        if not isinstance(node, MappingNode):
            splice = where[:1] == ("pipelines",) and where[-1] in SPLICED
            items = self._spliced(node) if splice else node.value
            return [self._plain(item, (*where, index)) for index, item in enumerate(items)]
        mapping = {}
        for name, (key, value) in self._entries(node, where).items():
            if where or not name.startswith("x-"):
                self.lines[*where, name] = key.start_mark.line + 1
                mapping[name] = self._plain(value, (*where, name))
        return mapping

    def _check_spelling(self, node: Node, where: KeyPath) -> None:
        """Refuse what YAML would silently read as something else."""
        start = self._text[
            node.start_mark.index : min(node.start_mark.index + 2, node.end_mark.index)
        ]
        if start[:1] == "!" and start != "!!":
            message = "starts with !, which YAML takes off. Write `not`, or put text in quotes"
            self.problems.append(SettingError(message, *where))
        elif isinstance(node, ScalarNode) and not node.style and _CURLY_QUOTED(node.value):
            self.problems.append(SettingError("has curly quotes. Type straight ones", *where))

    def _spliced(self, node: Node) -> list[Node]:
        self._visit(len(node.value))
        items: list[Node] = []
        for item in node.value:
            items += [item] if isinstance(item, ScalarNode | MappingNode) else self._spliced(item)
        return items

    def _entries(self, node: Node, where: KeyPath) -> Entries:
        """A mapping's own entries, over those that `<<` brings in."""
        own: Entries = {}
        merged: Entries = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise SettingError("has braces or brackets as a key. Put it in quotes", *where)
            if key.value == "<<" and not key.style:
                more = self._merged(value, where)
                if more.keys() & merged.keys():
                    self._report_key(key, where, "is repeated. Write `<<: [*first, *second]`")
                merged |= more
                continue
            if key.value in own:
                first = own[key.value][0].start_mark.line + 1
                message = f"the key {quote(key.value)} is repeated, after line {first}. Keep one"
                self._report_key(key, where, message)
            own[key.value] = key, value
        return merged | own

    def _merged(self, value: Node, where: KeyPath) -> Entries:
        """What one `<<` brings in. Of several mappings, the earlier wins."""
        merged: Entries = {}
        for source in [value] if isinstance(value, ScalarNode | MappingNode) else value.value:
            if not isinstance(source, MappingNode):
                raise SettingError("`<<` takes the alias of a mapping, as in *name", *where)
            self._visit(1 + len(source.value))
            merged |= {k: v for k, v in self._entries(source, where).items() if k not in merged}
        return merged

    def _report_key(self, key: Node, where: KeyPath, message: str) -> None:
        self.lines[*where, key.value] = key.start_mark.line + 1
        self.problems.append(SettingError(message, *where, key.value))
