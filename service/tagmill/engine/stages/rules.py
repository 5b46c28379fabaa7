"""The `rules` stage."""

from typing import Annotated, ClassVar, NoReturn

from msgspec import Meta

from tagmill.engine.expressions.functions import compile_condition, compile_value
from tagmill.engine.expressions.program import Expression, Program, indent
from tagmill.engine.expressions.runtime import present
from tagmill.engine.expressions.syntax import split_holes
from tagmill.engine.scope import Scope, Step
from tagmill.engine.stages.base import Dropped, Stage, some_of
from tagmill.model.errors import Code, EventError, SettingError, quote
from tagmill.model.settings import Section, Text, listed
from tagmill.model.tree import Level
from tagmill.model.values import TEXT, Kind, to_text

Values = dict[Text, str | list[str]]
_FAMILIES = ({"integer", "number"}, {"date", "datetime"})


class Rule(Section, kw_only=True):
    """Actions on a node's own tags, done in the order of these keys."""

    name: Annotated[Text | None, Meta(description="Its name in metrics and `explain`.")] = None
    when: Annotated[Text | None, Meta(description="Act only where this is true.")] = None
    set: Annotated[Values, Meta(description="Tags and their values, with {holes}.")] = {}
    add: Annotated[Values, Meta(description="One more value for `many` tags.")] = {}
    rename: Annotated[dict[Text, Text], Meta(description="Old names and their new ones.")] = {}
    remove: Annotated[Text | list[Text], Meta(description="Tags to remove.")] = []
    fail: Annotated[Text | None, Meta(description="Fail with this message, with {holes}.")] = None
    drop: Annotated[bool, Meta(description="Publish the whole file as removed.")] = False
    stop: Annotated[bool, Meta(description="No further rules for this node.")] = False

    def label(self, index: int) -> str:
        return self.name or f"rules[{index}]"


class Rules(Stage, kw_only=True):
    """Runs rules in order on each node of a level. Each sees what the earlier ones did."""

    may_follow_sequence: ClassVar[bool] = True

    rules: list[Rule]
    level: Annotated[Level, Meta(description="The nodes that the rules run on.")] = "job"

    def leaves_datapage_tags(self) -> bool:
        return self.level != "datapage"

    def compile(self, scope: Scope) -> Step:
        program = Program(scope, self.level)
        program.first("observer = job.observer")
        body = []
        for index, rule in enumerate(self.rules):
            with scope.at("rules", index):
                body += _compile_rule(program, rule, rule.label(index))
        return program.step(body)


def _compile_rule(program: Program, rule: Rule, name: str) -> list[str]:
    scope = program.scope
    some_of(rule, "set", "add", "rename", "remove", "fail", "drop", "stop")
    condition = "True"
    with scope.at("when"):
        condition = compile_condition(program, rule.when or "true")
    lines = [f"{program.constant(scope.rule_matches)}[{len(scope.rules)}] += 1"]
    scope.rules.append((scope.stage, name))
    scope.rule_matches.append(0)

    for key, action in (("set", _set), ("add", _add), ("rename", _rename)):
        for tag, value in getattr(rule, key).items():
            with scope.at(key, tag):
                lines += action(program, tag, value)
            # Even after a mistake, so that later rules do not report the tag as unknown.
            scope.tags.name(value if key == "rename" else tag)
    for tag in listed(rule.remove):
        lines += program.remove(tag)
    lines.append(f"if observer: observer.rule({name!r}, {program.level})")
    if rule.fail:
        with scope.at("fail"):
            lines.append(_fail(program, rule.fail))
    if rule.drop:
        lines.append(f"raise {program.constant(Dropped)}")
    if rule.stop:
        lines.append(program.next_node)
    return [f"if {condition}:", *indent(lines)]


def _value(program: Program, written: str | list[str]) -> Expression:
    if isinstance(written, str):
        return compile_value(program, written)
    items = [compile_value(program, text) for text in written]
    if any(item.kind.many for item in items):
        raise SettingError("has a list inside a list. Use `add` for each")
    kinds = {item.kind for item in items}
    kind = Kind(kinds.pop().type if len(kinds) == 1 else "text", many=True)
    if all(item.literal is not None for item in items):
        literal = [item.literal for item in items]
        return Expression(program.constant(literal), kind, literal=literal)
    return Expression(program.call(present, *(item.source for item in items)), kind, optional=True)


def _check_assignable(tag: str, kind: Kind, given: Kind) -> None:
    types = {kind.type, given.type}
    if (
        len(types) > 1
        and "text" not in types
        and types not in _FAMILIES
        and given.type != "integer"
    ):
        raise SettingError(f"tag {quote(tag)} is {kind}, and this is {given}. Use another tag")


def _set(program: Program, tag: str, written: str | list[str]) -> list[str]:
    value = _value(program, written)
    _check_assignable(tag, program.scope.tags.name(tag, value.kind), value.kind)
    if value.literal is not None:
        converted = program.scope.tags.converter(tag)(value.literal)
        if converted is None:
            return program.remove(tag)
        return [program.store(tag, program.constant(converted))]
    held = program.variable()
    plain_text = value.kind == TEXT and program.takes_plain_text(tag)
    assignment = program.assign(tag, held, plain_text)
    return [f"if ({held} := {value.source}) is not None:", *indent(assignment)]


def _add(program: Program, tag: str, written: str | list[str]) -> list[str]:
    value = _value(program, written)
    kind = program.scope.tags.kinds.get(tag)
    if not (kind and kind.many):
        raise SettingError(f"tag {quote(tag)} takes one value. Declare it with `many: true`")
    _check_assignable(tag, kind, value.kind)
    program.scope.tags.use(tag)
    convert = program.scope.tags.converter(tag)
    source = program.call(convert, value.source)
    if value.literal is not None:
        source = program.constant(convert(value.literal))
    more = program.variable()
    # A new list, since nodes and sequences may share the old one.
    store = program.store(tag, f"[*tags.get({tag!r}, ()), *{more}]")
    return [f"if {more} := {source}:", f"    {store}"]


def _rename(program: Program, old: str, new: str) -> list[str]:
    vocabulary = program.scope.tags
    given = vocabulary.kinds.get(old, TEXT)
    _check_assignable(new, vocabulary.name(new, given), given)
    held = program.variable()
    moving = [*program.remove(old), *program.assign(new, held)]
    return [f"if ({held} := tags.get({old!r})) is not None:", *indent(moving)]


def _fail(program: Program, message: str) -> str:
    pieces = [
        compile_value(program, f"{{{piece}}}").source if is_hole else repr(piece)
        for is_hole, piece in split_holes(message)
    ]
    return program.call(_raise_failure, *pieces)


def _raise_failure(*pieces: object) -> NoReturn:
    texts = ("(absent)" if piece is None else to_text(piece)[:500] for piece in pieces)
    raise EventError(Code.BAD_VALUE, "".join(texts))
