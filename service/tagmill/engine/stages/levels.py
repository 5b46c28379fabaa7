"""The `levels` stage."""

from typing import Annotated

from msgspec import Meta

from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import cut
from tagmill.engine.stages.base import Stage, compile_boundary, exactly_one, some_of
from tagmill.model.settings import Section, Text
from tagmill.model.tree import Job, Level, Node, settle


class Boundary(Section, kw_only=True):
    """Where one parent stops and the next starts."""

    begins: Annotated[Text | None, Meta(description="True on the first node of a parent.")] = None
    ends: Annotated[Text | None, Meta(description="True on the last node of a parent.")] = None


class Levels(Stage, kw_only=True):
    """Regroups datapages into documents, and then documents into groups."""

    document: Annotated[Boundary | None, Meta(description="Tested on each datapage.")] = None
    group: Annotated[Boundary | None, Meta(description="Tested on each document.")] = None

    def leaves_datapage_tags(self) -> bool:
        return True

    def compile(self, scope: Scope) -> Step:
        some_of(self, "document", "group")
        steps = []
        if self.document:
            with scope.at("document"):
                steps.append(_regrouping(scope, "datapage", self.document))
        if self.group:
            with scope.at("group"):
                steps.append(_regrouping(scope, "document", self.group))

        def levels(job: Job) -> None:
            for step in steps:
                step(job)

        return levels


def _regrouping(scope: Scope, level: Level, boundary: Boundary) -> Step:
    """Give the nodes of `level` new parents, within their grandparents."""
    key = exactly_one(boundary, "begins", "ends")
    test = compile_boundary(scope, level, key, getattr(boundary, key))

    def regroup(job: Job) -> None:
        verdicts = test(job)
        if not any(verdicts):
            return
        remaining = iter(verdicts)
        grandparents: list[Job | Node] = [*job.children] if level == "datapage" else [job]
        for grandparent in grandparents:
            nodes = [node for parent in grandparent.children for node in parent.children]
            grandparent.children = [Node({}, run) for run in cut(nodes, remaining, key == "ends")]
            if grandparent is not job:
                grandparent.tags, grandparent.attributes = {}, None
        settle(job)

    return regroup
