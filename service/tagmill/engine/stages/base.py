"""What all stages have in common."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from tagmill.engine.expressions.functions import compile_condition
from tagmill.engine.expressions.program import Program
from tagmill.engine.scope import Scope, Step
from tagmill.model.errors import SettingError
from tagmill.model.settings import Section, Text
from tagmill.model.tree import Job, Level

OnError = Literal["dead_letter", "drop", "continue"]
Verdicts = Callable[[Job], list[Any]]


class Dropped(Exception):
    """The file is to be published as removed."""


class Stage(Section, kw_only=True, tag_field="type", tag=str.lower):
    """The pipeline sees to `name`, `when` and `on_error`; a stage only compiles its own keys."""

    may_follow_sequence: ClassVar[bool] = False

    name: Annotated[Text | None, Meta(description="Its name in dead letters and metrics.")] = None
    when: Annotated[Text | None, Meta(description="Run only if this is true of the job.")] = None
    on_error: Annotated[
        OnError,
        Meta(description="A failure is a dead letter, drops the file, or is undone and listed."),
    ] = "dead_letter"

    @property
    def label(self) -> str:
        return self.name or type(self).__name__.lower()

    def compile(self, scope: Scope) -> Step:
        raise NotImplementedError

    def leaves_datapage_tags(self) -> bool:
        """If all stages do, a table's cells need not be looked at again by the cleaner."""
        return False


def exactly_one(settings: Section, *keys: str) -> str:
    """Which of several alternative keys is given."""
    given = [key for key in keys if getattr(settings, key) is not None]
    if not given:
        raise SettingError(f"needs one of: {', '.join(keys)}")
    if len(given) > 1:
        raise SettingError(f"cannot go with `{given[0]}`. Keep one of them", given[1])
    return given[0]


def some_of(settings: Section, *keys: str) -> None:
    if not any(getattr(settings, key) for key in keys):
        raise SettingError(f"does nothing. Give it any of: {', '.join(keys)}")


def compile_boundary(scope: Scope, level: Level, key: str, condition: str) -> Verdicts:
    """A `begins` or `ends` condition, for each selected node of the level."""
    program = Program(scope, level)
    if key == "ends":
        program.refused["changed"] = "it is true on the first node of a run. Use `begins`"
    source = "False"
    with scope.at(key):
        source = compile_condition(program, condition)
    return program.values(source)
