"""The `sort` stage."""

import re
from typing import Annotated, Any

from msgspec import Meta

from tagmill.engine.expressions.functions import compile_expression
from tagmill.engine.expressions.program import Program
from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import nodes_at
from tagmill.engine.stages.base import Stage, Verdicts, some_of
from tagmill.model.errors import SettingError, quote
from tagmill.model.settings import Text, listed
from tagmill.model.tree import LEVELS, Job, Level

Keys = Annotated[Text | list[Text], Meta(description="Expressions, each with an optional `desc`.")]


class Sort(Stage, kw_only=True):
    """Orders the nodes within each parent. Stable, with absent values last."""

    group: Keys = []
    document: Keys = []
    datapage: Keys = []

    def leaves_datapage_tags(self) -> bool:
        return True

    def compile(self, scope: Scope) -> Step:
        some_of(self, *LEVELS[1:])
        levels = []
        for depth in (3, 2, 1):
            level, keys = LEVELS[depth], []
            for index, key in enumerate(listed(getattr(self, level))):
                with scope.at(level, index):
                    keys.append(_compile_key(scope, level, key))
            if keys:
                levels.append((LEVELS[depth - 1], keys))

        def sort(job: Job) -> None:
            for parent_level, keys in levels:
                columns = [(values(job), descending) for values, descending in reversed(keys)]
                start = 0
                for parent in nodes_at(job, parent_level, unselected_too=True):
                    children = parent.children
                    if len(children) > 1:
                        order = _order(range(start, start + len(children)), columns)
                        parent.children = [children[position - start] for position in order]
                    start += len(children)

        return sort


def _compile_key(scope: Scope, level: Level, key: str) -> tuple[Verdicts, bool]:
    direction = re.search(r"\s(asc|desc)\s*$", key, re.IGNORECASE)
    program = Program(scope, level, unselected_too=True)
    expression = compile_expression(program, key[: direction.start()] if direction else key)
    if expression.kind.many:
        raise SettingError(f"{quote(key)} is a list, which has no order. Sort by a single value")
    return program.values(expression.source), bool(direction and direction[1].lower() == "desc")


def _order(positions: range, columns: list[tuple[list[Any], bool]]) -> list[int]:
    """Sort by each column in turn; being stable, the last one counts most."""
    order = list(positions)
    for column, descending in columns:
        present = [position for position in order if column[position] is not None]
        present.sort(key=column.__getitem__, reverse=descending)
        order = present + [position for position in order if column[position] is None]
    return order
