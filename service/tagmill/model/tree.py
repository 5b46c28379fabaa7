"""The metadata of one file: job > group > document > datapage.

Between stages, every node's `selected` flag is its effective one: `settle` has carried it down
to the children and up to the parents. So no reader of the tree has to look at ancestors.
"""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tagmill.model.observer import Observer

Scalar = str | int | Decimal | bool | date | datetime
Value = Scalar | list[Scalar]
Tags = dict[str, Value]

Level = Literal["job", "group", "document", "datapage"]
LEVELS: tuple[Level, ...] = ("job", "group", "document", "datapage")
NodeLevel = Literal["group", "document", "datapage"]

_is_selected = attrgetter("selected")


class Place(Struct, gc=False):
    """Where a node stands, and how much is below it."""

    index: int
    index_in_group: int
    index_in_job: int
    count: int = 0
    document_count: int = 0
    datapage_count: int = 0


class Node(Struct, gc=False, eq=False):
    """A group, document or datapage. Nodes never point upward, so they form no cycles."""

    tags: Tags
    children: "list[Node] | tuple[()]" = ()
    number: int | None = None  # a datapage's place in its file, from 1
    attributes: dict[str, str] | None = None
    selected: bool = True
    index: int = 0  # among all its parent's children; set when the tree is about to be published
    place: Place | None = None  # these two are measured only for stages that ask
    selected_place: Place | None = None


class File(Struct, gc=False, omit_defaults=True):
    """The file that an event is about."""

    id: str
    path: str
    name: str
    source: str = ""
    size: int | None = None
    modified: datetime | None = None
    version: str | None = None


class Folder(Struct, gc=False):
    """A file's folder, seen from a pipeline's root. Shared by the files in it."""

    names: list[str]  # from the top, in NFC
    root_depth: int  # how many of them belong to the root
    relative: str  # `file.folder`
    prefix: str  # what goes before the name in `file.relative`


class Sequence(Struct, gc=False, frozen=True):
    """Which of a file's events this is."""

    index: int
    count: int


WHOLE = Sequence(0, 1)


class Problem(Struct, gc=False):
    """A failure that `on_error: continue` let through."""

    stage: str
    code: str
    message: str


class Job(Struct, gc=False, eq=False):
    """The root of the tree, with all else that stages know about the file."""

    tags: Tags
    file: File
    folder: Folder
    children: list[Node] | tuple[()] = ()
    attributes: dict[str, str] | None = None
    errors: tuple[Problem, ...] = ()
    sequence: Sequence | None = None  # set on the jobs that a `sequence` stage makes
    sequences: "Iterator[Job] | None" = None  # and this on the job that it splits
    observer: Observer | None = None
    content: Any = None  # what was fetched for the pipeline's `read`
    # The names of all datapages' tags, if their reader saw that every text in them is safe.
    safe_columns: list[str] | None = None
    place: Place | None = None
    selected_place: Place | None = None


def one_document(datapages: list[Node]) -> list[Node]:
    """The groups of a job whose datapages came without any."""
    return [Node({}, [Node({}, datapages)])] if datapages else []


def copy_nodes(nodes: list[Node] | tuple[()]) -> list[Node] | tuple[()]:
    """Copy deeply enough that no stage's changes show in the original."""
    return nodes and [
        replace(n, tags=n.tags.copy(), children=copy_nodes(n.children)) for n in nodes
    ]


def copy_job(job: Job) -> Job:
    return replace(job, tags=job.tags.copy(), children=copy_nodes(job.children))


def descendants(parent: Job | Node) -> Iterator[Node]:
    """Every node below, depth first."""
    for child in parent.children:
        yield child
        if child.children:
            yield from descendants(child)


def settle(parent: Job | Node) -> None:
    """Unselect what is under an unselected node, and nodes whose children are all unselected."""
    for node in parent.children:
        if not node.children:
            continue
        if node.selected:
            if node.children[0].number is None:  # datapages have nothing below them to settle
                settle(node)
            node.selected = any(map(_is_selected, node.children))
        else:
            for below in descendants(node):
                below.selected = False
