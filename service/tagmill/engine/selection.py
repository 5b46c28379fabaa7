"""Walks and measures the tree, and cuts runs of nodes."""

from collections.abc import Iterator
from itertools import compress, islice, pairwise
from typing import Any

from tagmill.model.tree import LEVELS, Job, Level, Node, Place, Value


def nodes_at(job: Job, level: Level, unselected_too: bool = False) -> list[Any]:
    """The level's nodes in order, across parents. For the level `job`, the job."""
    nodes: list[Any] = [job]
    for _ in range(LEVELS.index(level)):
        nodes = [c for node in nodes for c in node.children if unselected_too or c.selected]
    return nodes


def tag_below(parent: Job | Node, name: str) -> Value | None:
    """The tag of the first selected node below that has it, depth first."""
    for child in parent.children:
        if child.selected:
            value = child.tags.get(name)
            if value is None and child.children:
                value = tag_below(child, name)
            if value is not None:
                return value
    return None


def measure(job: Job, selected: bool) -> None:
    """Set every node's `place`, or its `selected_place`, in one pass."""
    if job.sequence and not selected:
        return  # a sequence keeps the places that its nodes had in the whole job
    slot = "selected_place" if selected else "place"
    whole = Place(0, 0, 0)
    setattr(job, slot, whole)
    for group in job.children:
        of_group = Place(whole.count, 0, whole.count)
        setattr(group, slot, of_group)
        for document in group.children:
            of_document = Place(of_group.count, of_group.count, whole.document_count)
            setattr(document, slot, of_document)
            index = 0
            for datapage in document.children:
                in_group, in_job = of_group.datapage_count + index, whole.datapage_count + index
                setattr(datapage, slot, Place(index, in_group, in_job))
                index += datapage.selected or not selected
            of_document.count = of_document.datapage_count = index
            of_group.datapage_count += index
            whole.datapage_count += index
            if document.selected or not selected:
                of_group.count = of_group.document_count = of_group.count + 1
                whole.document_count += 1
        whole.count += group.selected or not selected


def prepare_to_publish(parent: Job | Node, keep_unselected: bool) -> None:
    """Give each node its index among all its siblings, and then let the unselected ones go."""
    all_selected = True
    for index, node in enumerate(parent.children):
        node.index = index
        if not node.selected:
            all_selected = False
        if node.children:
            prepare_to_publish(node, keep_unselected)
    if not (all_selected or keep_unselected):
        parent.children = [node for node in parent.children if node.selected]


def cut(nodes: list[Node], verdicts: Iterator[object], ends: bool) -> list[list[Node]]:
    """Cut before each selected node whose verdict is true, or with `ends`, after it.

    An unselected node has no verdict, and stays with the selected node before it.
    """
    selected = [index for index, node in enumerate(nodes) if node.selected]
    own = list(islice(verdicts, len(selected)))
    bounds = [0, *compress(selected[1:], own if ends else own[1:]), len(nodes)]
    return [nodes[start:stop] for start, stop in pairwise(bounds)] if nodes else []
