"""The stage's settings, and its forms `pattern` and `pairs`."""

from collections.abc import Callable
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta

from tagmill.engine.expressions.functions import compile_expression
from tagmill.engine.expressions.program import Expression, Program
from tagmill.engine.scope import Scope, Step
from tagmill.engine.stages.base import Stage, exactly_one
from tagmill.engine.stages.extract.layout import Layout
from tagmill.engine.stages.extract.parts import Piece, compile_parts, split_source
from tagmill.model.errors import Code, EventError, SettingError, quote
from tagmill.model.paths import nfc
from tagmill.model.settings import Text, listed
from tagmill.model.tree import Tags
from tagmill.model.values import TEXT

# The values for some tags, or None where the text does not fit.
Reader = Callable[[str], dict[str, str] | None]
Alternatives = Text | Annotated[list[Text], Meta(min_length=1)] | None

_TEXT_OF = {
    "tags": "file.stem",
    "layout": "file.relative",
    "pattern": "file.relative",
    "pairs": "file.folder",
}
_GOES_WITH = {"sample": ["tags"], "delimiters": ["tags", "pairs"], "unescape": ["pairs"]}


class Extract(Stage, kw_only=True):
    """Sets job tags from the path, by one of `tags`, `layout`, `pattern` or `pairs`."""

    of: Annotated[Text | None, Meta(description="The text: a `file.` value or a tag.")] = None
    tags: Annotated[dict[Text, Piece] | None, Meta(description="Each tag's piece.")] = None
    delimiters: Annotated[Text | None, Meta(description="Split at each of these.")] = None
    sample: Annotated[Text | None, Meta(description="A name with the right parts.")] = None
    layout: Annotated[Alternatives, Meta(description="Such as '{Site}/**/{Run}.*'.")] = None
    pattern: Annotated[Alternatives, Meta(description="A search with named groups.")] = None
    pairs: Annotated[Text | None, Meta(description="What is between name and value.")] = None
    unescape: Annotated[bool, Meta(description="Undo percent escapes in pairs.")] = False

    @property
    def text_of(self) -> str:
        return (self.of or _TEXT_OF[exactly_one(self, *_TEXT_OF)]).strip()

    def leaves_datapage_tags(self) -> bool:
        return True

    def compile(self, scope: Scope) -> Step:
        form = exactly_one(self, *_TEXT_OF)
        for key, forms in _GOES_WITH.items():
            if getattr(self, key) and form not in forms:
                scope.problem(f"goes only with `{'` or `'.join(forms)}`. Remove it", key)
        program = Program(scope, "job")
        of = self.text_of
        lines = []
        with scope.at("of"):
            lines = _load_text(program, of)
        delimiters = nfc(self.delimiters or "")
        if self.tags is not None:
            lines += compile_parts(program, self.tags, of, delimiters, self.sample)
        elif self.pairs:
            parts = split_source(delimiters or "/")
            lines.append(f"tags.update({program.call(self._pairs(scope, self.pairs), parts)})")
        else:
            lines.append(program.call(self._first_that_fits(scope, form, of), "text", "tags"))
        return program.step(lines)

    def _pairs(self, scope: Scope, separator: str) -> Callable[[list[str]], Tags]:
        def pairs(parts: list[str]) -> Tags:
            found = {}
            for part in parts:
                name, separated, value = part.partition(separator)
                if separated:
                    if self.unescape:
                        name, value = _unescape(name), _unescape(value)
                    found[scope.tags.own_name(name)] = value
            return scope.tags.admit(found)

        return pairs

    def _first_that_fits(self, scope: Scope, form: str, of: str) -> Callable[[str, Tags], None]:
        written = listed(getattr(self, form))
        readers: list[Reader] = []
        converters = {}
        for index, text in enumerate(written):
            with scope.at(form, index):
                names, reader = (_layout if form == "layout" else _pattern)(scope, text)
                readers.append(reader)
                for name in names:
                    scope.tags.name(name)
                    converters[name] = scope.tags.converter(name)
        tried = " or ".join(map(quote, written))

        def extract(text: str, tags: Tags) -> None:
            for reader in readers:
                if (found := reader(text)) is not None:
                    for name, piece in found.items():
                        if (value := converters[name](piece)) is not None:
                            tags[name] = value
                    return
            raise EventError(
                Code.PATH_MISMATCH,
                f"{of} {quote(text)} does not fit the {form} {tried}. "
                f"Rename the file, or add a {form} for it",
            )

        return extract


def compile_text(program: Program, of: str) -> Expression:
    return program.tag(of) if of in program.scope.tags.kinds else compile_expression(program, of)


def _load_text(program: Program, of: str) -> list[str]:
    text = compile_text(program, of)
    if text.kind != TEXT:
        raise SettingError(f"{quote(of)} is {text.kind}, not text. Write text({of})")
    lines = [f"text = {text.source}"]
    if text.optional:
        message = f"{of} has no value to take apart. Give the stage `when: exists({of})`"
        error = program.call(EventError, program.constant(Code.PATH_MISMATCH), repr(message))
        lines.append(f"if text is None: raise {error}")
    return lines


def _layout(scope: Scope, text: str) -> tuple[list[str], Reader]:
    layout = Layout(scope, text)
    return layout.tags, layout.read


def _pattern(scope: Scope, text: str) -> tuple[list[str], Reader]:
    pattern = scope.patterns.compile(text)
    if not pattern.names:
        raise SettingError("has no named group, so it sets no tag. Write one as (?<Name>…)")
    search = pattern.search
    return pattern.names, lambda text: found.groupdict("") if (found := search(text)) else None


def _unescape(text: str) -> str:
    try:
        return nfc(unquote(text, errors="strict"))
    except UnicodeDecodeError:
        message = f"the escapes in {quote(text)} are not UTF-8. Rename it, or remove `unescape`"
        raise EventError(Code.PATH_MISMATCH, message) from None
