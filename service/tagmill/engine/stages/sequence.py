"""The `sequence` stage: one job becomes several, each with its own selection."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import cut, measure, nodes_at, prepare_to_publish
from tagmill.engine.stages.base import Stage, compile_boundary, exactly_one
from tagmill.model import tree
from tagmill.model.settings import Positive, Text
from tagmill.model.tree import LEVELS, Job, Node, NodeLevel, copy_job, settle

Lineage = tuple[Node, ...]  # a node's ancestors from its group down, and the node
Sizes = Callable[[Job, list[Node]], list[int]]


class Sequence(Stage, kw_only=True):
    """Splits the job into several events. The data file is not split."""

    level: Annotated[NodeLevel, Meta(description="The nodes that are dealt out.")]
    every: Annotated[Positive | None, Meta(description="This many nodes in each.")] = None
    into: Annotated[Positive | None, Meta(description="This many, of about equal size.")] = None
    begins: Annotated[Text | None, Meta(description="True on a sequence's first node.")] = None
    ends: Annotated[Text | None, Meta(description="True on a sequence's last node.")] = None
    max_datapages: Annotated[
        Positive | None, Meta(description="As many whole nodes as fit in this many datapages.")
    ] = None

    def leaves_datapage_tags(self) -> bool:
        return True

    def compile(self, scope: Scope) -> Step:
        sizes_of = self._compile_sizes(scope)

        def sequence(job: Job) -> None:
            nodes = nodes_at(job, self.level)
            if nodes:
                sizes = sizes_of(job, nodes)
                if scope.sequences_need_places:
                    measure(job, selected=False)
                job.sequences = self._split(job, sizes, scope.keep_unselected)

        return sequence

    def _compile_sizes(self, scope: Scope) -> Sizes:
        """How many of the selected nodes each sequence gets."""
        key = exactly_one(self, "every", "into", "begins", "ends", "max_datapages")
        value = getattr(self, key)
        if key == "every":
            return lambda job, nodes: [
                min(value, len(nodes) - start) for start in range(0, len(nodes), value)
            ]
        if key == "into":
            return lambda job, nodes: [
                len(range(start, len(nodes), value)) for start in range(min(value, len(nodes)))
            ]
        if key == "max_datapages":
            return lambda job, nodes: _fill(nodes, value)
        test = compile_boundary(scope, self.level, key, value)
        return lambda job, nodes: list(map(len, cut(nodes, iter(test(job)), key == "ends")))

    def _split(self, job: Job, sizes: list[int], keep_unselected: bool) -> Iterator[Job]:
        """Make each sequence only when it is asked for, and keep no hold on it."""
        job.sequences = None
        prepare_to_publish(job, keep_unselected)
        lineages: deque[Lineage] = deque((group,) for group in job.children if group.selected)
        for _ in range(LEVELS.index(self.level) - 1):
            lineages = deque((*up, n) for up in lineages for n in up[-1].children if n.selected)
        if not keep_unselected:
            _take_apart(job, self.level)
        for index, size in enumerate(sizes):
            members = [lineages.popleft() for _ in range(size)]
            part = _marked(job, members) if keep_unselected else _pruned(job, members)
            part.sequence = tree.Sequence(index, len(sizes))
            if self.every == 1:
                for node in members[0]:
                    part.tags.update(node.tags)
            yield part


def _fill(nodes: list[Node], most: int) -> list[int]:
    sizes: list[int] = []
    filled = 0
    for node in nodes:
        datapages = _selected_datapages(node)
        if not sizes or filled + datapages > most:
            sizes.append(0)
            filled = 0
        sizes[-1] += 1
        filled += datapages
    return sizes


def _selected_datapages(node: Node) -> int:
    if node.number is not None:
        return node.selected
    return sum(map(_selected_datapages, node.children))


def _take_apart(job: Job, level: NodeLevel) -> None:
    """Let the level's nodes go from their parents, so that events take their place in memory."""
    for parent in nodes_at(job, LEVELS[LEVELS.index(level) - 1]):
        parent.children = ()


def _pruned(job: Job, members: list[Lineage]) -> Job:
    """Only the members, under copies of their ancestors, which other sequences share."""
    groups: list[Node] = []
    for *ancestors, member in members:
        siblings = groups
        for ancestor in ancestors:
            if not siblings or siblings[-1].index != ancestor.index:
                siblings.append(replace(ancestor, tags=ancestor.tags.copy(), children=[]))
            siblings = siblings[-1].children  # type: ignore[assignment]
        siblings.append(member)
    return replace(job, tags=job.tags.copy(), children=groups)


def _marked(job: Job, members: list[Lineage]) -> Job:
    """A copy of the whole tree, in which only the members are selected."""
    part = copy_job(job)
    on_the_way = {id(node) for lineage in members for node in lineage}
    for level in LEVELS[1 : len(members[0]) + 1]:
        originals, copies = (nodes_at(j, level, unselected_too=True) for j in (job, part))
        for original, copy in zip(originals, copies, strict=True):
            copy.selected = id(original) in on_the_way
    settle(part)
    return part
