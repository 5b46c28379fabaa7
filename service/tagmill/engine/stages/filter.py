"""The `filter` stage."""

from typing import Annotated

from msgspec import Meta

from tagmill.engine.expressions.functions import compile_condition
from tagmill.engine.expressions.program import Program
from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import nodes_at
from tagmill.engine.stages.base import Stage, some_of
from tagmill.model.settings import Text
from tagmill.model.tree import LEVELS, Job, descendants, settle

Condition = Annotated[Text | None, Meta(description="Where this is false, the node is unselected.")]


class Filter(Stage, kw_only=True):
    """Unselects groups, documents or datapages."""

    group: Condition = None
    document: Condition = None
    datapage: Condition = None
    reset: Annotated[bool, Meta(description="First select everything again.")] = False

    def leaves_datapage_tags(self) -> bool:
        return True

    def compile(self, scope: Scope) -> Step:
        some_of(self, *LEVELS[1:], "reset")
        conditions = []
        for level in LEVELS[1:]:
            if condition := getattr(self, level):
                program = Program(scope, level)
                program.refused["selected_index"] = "the filter changes it. Use the plain index"
                with scope.at(level):
                    conditions.append(
                        (level, program.values(compile_condition(program, condition)))
                    )

        def filter(job: Job) -> None:
            if self.reset:
                for node in descendants(job):
                    node.selected = True
            for level, verdicts in conditions:
                for node, verdict in zip(nodes_at(job, level), verdicts(job), strict=True):
                    if not verdict:
                        node.selected = False
                settle(job)

        return filter
