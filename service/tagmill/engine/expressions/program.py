"""Builds one Python function that visits the nodes of one level.

Stages and expressions are compiled to Python source, which runs about three times as fast as
walking their settings. Only the configuration shapes that source, and only through `constant`
and `repr`; an event's data reaches it as values, never as code.

In the source, `job`, `group`, `document` and `datapage` are the nodes down to the program's level,
`tags` is that node's own tags, and each tag that is read has been looked up into a local.
"""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import measure, tag_below
from tagmill.model.errors import EventError
from tagmill.model.tree import LEVELS, Job, Level
from tagmill.model.values import Kind


class Expression(NamedTuple):
    """Python source for a value, and what is known about it at load."""

    source: str
    kind: Kind
    optional: bool = False  # it may be absent
    literal: Any = None


def indent(lines: Iterable[str], levels: int = 1) -> list[str]:
    return ["    " * levels + line for line in lines]


class Program:
    def __init__(self, scope: Scope, level: Level, unselected_too: bool = False) -> None:
        self.scope = scope
        self.level = level
        self.lineage = LEVELS[: LEVELS.index(level) + 1]
        self.unselected_too = unselected_too
        self.refused: dict[str, str] = {}  # beginnings of names that mean nothing here, and why
        self._namespace: dict[str, Any] = {}
        self._numbers = count()
        self._preamble: dict[str, None] = {}
        self._locals: dict[str, str] = {}
        self._looked_up: dict[str, None] = {}
        self._on_arrival: list[str] = []

    def constant(self, value: Any) -> str:
        """Source for a value that is known at load."""
        if value is None or type(value) in (str, bool) or (type(value) is int and value >= 0):
            return repr(value)
        name = f"c{id(value)}"
        self._namespace[name] = value
        return name

    def variable(self) -> str:
        return f"v{next(self._numbers)}"

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        return f"{self.constant(function)}({', '.join(arguments)})"

    def first(self, line: str) -> None:
        """Run a line once, before any node is visited or changed."""
        self._preamble[line] = None

    def on_each_node(self, *lines: str) -> None:
        """Run lines on every node that is visited, before it is tested or changed."""
        self._on_arrival += lines

    def measured(self, selected: bool) -> None:
        self.first(self.call(measure, "job", str(selected)))
        self.scope.sequences_need_places |= self.scope.after_sequence and not selected

    def tag(self, name: str) -> Expression:
        kind = self.scope.tags.use(name)
        self._looked_up[name] = None
        return Expression(self._local(name), kind, optional=True)

    def store(self, name: str, source: str) -> str:
        """A line that sets one of the node's tags to a value of its type."""
        return f"tags[{name!r}] = {self._local(name)} = {source}"

    def remove(self, name: str) -> list[str]:
        """Lines that remove one of the node's tags. One above or below may then show."""
        return [f"tags.pop({name!r}, None)", *self._look_up(name)]

    def assign(self, name: str, source: str, plain_text: bool = False) -> list[str]:
        """Lines that convert a value and set the tag, or remove it if the value means "absent"."""
        value = self.variable()
        if plain_text:
            test = f"({value} := {source}) and not {value}.isspace()"
        else:
            test = f"({value} := {self.call(self.scope.tags.converter(name), source)}) is not None"
        return [
            f"if {test}:",
            f"    {self.store(name, value)}",
            "else:",
            *indent(self.remove(name)),
        ]

    def takes_plain_text(self, name: str) -> bool:
        """Whether text that is not blank needs no conversion to be this tag's value."""
        declared = self.scope.tags.declared.get(name)
        return self.scope.tags.kinds[name] == ("text", False) and not (declared and declared.absent)

    @property
    def next_node(self) -> str:
        return "return" if self.level == "job" else "continue"

    def step(self, body: list[str]) -> Step:
        """A function that runs the body on each node."""
        step: Step = self._build([], body, [])
        return step

    def values(self, source: str) -> Callable[[Job], list[Any]]:
        """A function that gives the value on each node, in order."""
        values: Callable[[Job], list[Any]] = self._build(
            ["values = []"], [f"values.append({source})"], ["return values"]
        )
        return values

    def value(self, source: str) -> Callable[[Job], Any]:
        """A function that gives the value on the job."""
        value: Callable[[Job], Any] = self._build([], [f"return {source}"], [])
        return value

    def _local(self, name: str) -> str:
        return self._locals.setdefault(name, f"t{len(self._locals)}")

    def _look_up(self, *names: str) -> list[str]:
        """The node, then below it, then its ancestors from the nearest."""
        pairs = [(self._local(name), repr(name)) for name in names]
        lines = [f"{local} = tags.get({name})" for local, name in pairs]
        if names and self.level != "datapage":
            lines.append(f"if {self.level}.children:")
            for local, name in pairs:
                below = self.call(tag_below, self.level, name)
                lines.append(f"    if {local} is None: {local} = {below}")
        for local, name in pairs:
            for ancestor in reversed(self.lineage[:-1]):
                lines.append(f"if {local} is None: {local} = {ancestor}.tags.get({name})")
        return lines

    def _build(self, opening: list[str], body: list[str], closing: list[str]) -> Any:
        look_ups = self._look_up(*self._looked_up)
        lines = [f"tags = {self.level}.tags", *look_ups, *self._on_arrival, *body]
        if self.level != "job":
            located = self.call(_locate, "error", self.level)
            handler = f"except {self.constant(EventError)} as error: raise {located} from None"
            lines = ["try:", *indent(lines), handler]
        for parent, child in reversed(list(zip(self.lineage, self.lineage[1:], strict=False))):
            if not self.unselected_too:
                lines = [f"if not {child}.selected: continue", *lines]
            lines = [f"for {child} in {parent}.children:", *indent(lines)]
        source = ["def run(job):", *indent([*self._preamble, *opening, *lines, *closing])]
        exec(compile("\n".join(source), f"<stage {self.level}>", "exec"), self._namespace)
        return self._namespace["run"]


def _locate(error: EventError, node: Any) -> EventError:
    """Name the datapage, or the first datapage of a document or group."""
    if node.number is not None:
        return error.prefix(f"datapage {node.number}")
    while node.children:
        node = node.children[0]
    return error if node.number is None else error.prefix(f"from datapage {node.number}")
