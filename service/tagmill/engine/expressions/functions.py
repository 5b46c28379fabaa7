"""The functions of the expression language, and the ways in for stages."""

import ast
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

from tagmill.engine.expressions import runtime
from tagmill.engine.expressions.compiler import Compiler
from tagmill.engine.expressions.program import Expression, Program
from tagmill.engine.expressions.syntax import Parsed, split_holes
from tagmill.engine.patterns import Pattern
from tagmill.model.errors import SettingError, quote, suggest
from tagmill.model.values import BOOLEAN, INTEGER, NUMBER, NUMERIC, TEXT, Kind, to_text


def compile_expression(program: Program, text: str) -> Expression:
    parsed = Parsed(text)
    return _Calls(program, parsed).compile(parsed.tree)


def compile_condition(program: Program, text: str) -> str:
    """Source that is true or not; an absent value is not."""
    parsed = Parsed(text)
    return _Calls(program, parsed).condition(parsed.tree).source


def compile_value(program: Program, text: str) -> Expression:
    """Text with {holes}. One hole alone keeps its type; an absent hole makes it all absent."""
    pieces = split_holes(text)
    if not any(is_hole for is_hole, _ in pieces):
        plain = "".join(piece for _, piece in pieces)
        return Expression(repr(plain), TEXT, literal=plain)
    if len(pieces) == 1:
        return compile_expression(program, pieces[0][1])
    calls = _Calls(program, Parsed("''"))
    operands = [
        calls.as_text(compile_expression(program, piece)) if is_hole else calls.literal(piece, TEXT)
        for is_hole, piece in pieces
    ]
    return calls.lift(f"''.join(({'{}, ' * len(operands)}))", TEXT, *operands)


class _Calls(Compiler):
    def _call(self, node: ast.Call) -> Expression:
        if not isinstance(node.func, ast.Name) or node.keywords:
            self.unsupported(node)
        name = node.func.id
        if name not in FUNCTIONS:
            raise SettingError(f"unknown function {quote(name)}. {suggest(name, FUNCTIONS)}")
        parameters, compile_call = FUNCTIONS[name]
        if len(node.args) != len(parameters.split(",")):
            self.refuse(node, f"has the wrong number of arguments. Write {name}({parameters})")
        return compile_call(self, *node.args)

    def as_text(self, value: Expression) -> Expression:
        return value if value.kind == TEXT else self.apply(to_text, TEXT, value)

    def _quoted(self, node: ast.expr) -> str:
        """Names and patterns come from the configuration, never from an event."""
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            self.refuse(node, "must be text in quotes")
        return node.value

    def _pattern(self, node: ast.expr) -> Pattern:
        return self.program.scope.patterns.compile(self._quoted(node))

    def tag(self, name: ast.expr) -> Expression:
        return self.program.tag(self._quoted(name))

    def attribute(self, name: ast.expr) -> Expression:
        nodes = reversed(self.program.lineage)
        source = self.program.call(runtime.find_attribute, repr(self._quoted(name)), *nodes)
        return Expression(source, TEXT, optional=True)

    def exists(self, value: ast.expr) -> Expression:
        return Expression(f"({self.compile(value).source} not in (None, ''))", BOOLEAN)

    def method(self, *texts: ast.expr, shape: str, kind: Kind) -> Expression:
        operands = [self.typed(text, TEXT) for text in texts]
        return self.lift(shape, kind, *operands, test=kind == BOOLEAN)

    def matches(self, text: ast.expr, pattern: ast.expr) -> Expression:
        search = self.program.call(self._pattern(pattern).search, "{}")
        return self.method(text, shape=f"{search} is not None", kind=BOOLEAN)

    def replace(self, text: ast.expr, pattern: ast.expr, replacement: ast.expr) -> Expression:
        compiled = self._pattern(pattern)
        subject, new = self.typed(text, TEXT), self.typed(replacement, TEXT)
        if new.literal is None:
            return self.apply(compiled.replace_literally, TEXT, subject, new)
        return self.apply(compiled.replacer(new.literal), TEXT, subject)

    def length(self, value: ast.expr) -> Expression:
        operand = self.compile(value)
        if not (operand.kind.many or operand.kind == TEXT):
            self.refuse(value, f"is {operand.kind}, which has no length. Put text() around it")
        return self.lift("len({})", INTEGER, operand)

    def text(self, value: ast.expr) -> Expression:
        return self.as_text(self.compile(value))

    def number(self, value: ast.expr) -> Expression:
        operand = self.typed(value, TEXT, INTEGER, NUMBER)
        if operand.kind != TEXT:
            return operand
        return self.apply(self.arithmetic.number, NUMBER, operand)

    def is_number(self, value: ast.expr) -> Expression:
        return self.apply(self.arithmetic.is_number, BOOLEAN, self.text(value), test=True)

    def aggregate(self, tag: ast.expr, *, function: Callable[[Any], Any]) -> Expression:
        if self.program.level == "datapage":
            self.refuse(tag, "has no nodes below a datapage. Use this at a higher `level`")
        if isinstance(tag, ast.Name):
            name = self.parsed.written(tag)
        elif isinstance(tag, ast.Call) and ast.unparse(tag.func) == "tag" and len(tag.args) == 1:
            name = self._quoted(tag.args[0])
        else:
            self.refuse(tag, "is not a tag's name. Set a tag to it first, in an earlier stage")
        kind = self.program.scope.tags.use(name)
        if function is sum:
            function = self.arithmetic.total
            if kind.type not in NUMERIC:
                self.refuse(tag, f"is {kind}, which has no sum. Give it `type: number`")
        arguments = (self.program.level, repr(name), str(kind.many))
        below = Expression(self.program.call(runtime.values_below, *arguments), kind, optional=True)
        return self.apply(function, Kind(kind.type, many=function is runtime.distinct), below)

    def changed(self, value: ast.expr) -> Expression:
        program = self.program
        if why := program.refused.get("changed"):
            raise SettingError(f"changed() cannot be used here: {why}")
        source = self.compile(value).source
        if program.unselected_too and program.level != "job":
            source = f"{source} if {program.level}.selected else None"
        now, last, verdict = program.variable(), program.variable(), program.variable()
        program.first(f"{last} = None")
        # Apart from the expression, so that neither `and` nor the stage's own changes matter.
        program.on_each_node(
            f"{now} = {source}",
            f"{verdict} = {now} is not None and {now} != {last}",
            f"if {verdict}: {last} = {now}",
        )
        return Expression(verdict, BOOLEAN)


FUNCTIONS: dict[str, tuple[str, Callable[..., Expression]]] = {
    "tag": ("'name'", _Calls.tag),
    "attribute": ("'name'", _Calls.attribute),
    "exists": ("value", _Calls.exists),
    "startswith": ("text, start", partial(_Calls.method, shape="{}.startswith({})", kind=BOOLEAN)),
    "endswith": ("text, end", partial(_Calls.method, shape="{}.endswith({})", kind=BOOLEAN)),
    "matches": ("text, 'pattern'", _Calls.matches),
    "replace": ("text, 'pattern', replacement", _Calls.replace),
    "lower": ("text", partial(_Calls.method, shape="{}.lower()", kind=TEXT)),
    "upper": ("text", partial(_Calls.method, shape="{}.upper()", kind=TEXT)),
    "trim": ("text", partial(_Calls.method, shape="{}.strip()", kind=TEXT)),
    "len": ("value", _Calls.length),
    "text": ("value", _Calls.text),
    "number": ("text", _Calls.number),
    "is_number": ("text", _Calls.is_number),
    "sum": ("Tag", partial(_Calls.aggregate, function=sum)),
    "min": ("Tag", partial(_Calls.aggregate, function=min)),
    "max": ("Tag", partial(_Calls.aggregate, function=max)),
    "first": ("Tag", partial(_Calls.aggregate, function=itemgetter(0))),
    "last": ("Tag", partial(_Calls.aggregate, function=itemgetter(-1))),
    "distinct": ("Tag", partial(_Calls.aggregate, function=runtime.distinct)),
    "changed": ("value", _Calls.changed),
}
