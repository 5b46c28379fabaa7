"""What a stage may use while it is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from tagmill.engine.patterns import Patterns
from tagmill.engine.vocabulary import Vocabulary
from tagmill.model.errors import EventError, KeyPath, SettingError
from tagmill.model.settings import Limits
from tagmill.model.tree import Job

Step = Callable[[Job], None]


class LookupTable(Struct):
    header: list[str]
    rows: list[list[Any]]
    semicolons: bool = False


class WantedTable(Struct):
    name: str  # as the configuration has it
    columns: list[str]  # that its header must have
    sheet: str | None = None
    encoding: str | None = None


TableLoader = Callable[[WantedTable], LookupTable]


class Scope:
    """One pipeline's tags and limits, and the problems found in its settings so far."""

    def __init__(self, limits: Limits, patterns: Patterns, load_table: TableLoader) -> None:
        self.limits = limits
        self.patterns = patterns
        self.load_table = load_table
        self.tags = Vocabulary(limits)
        self.problems: list[SettingError] = []
        self.root_depth: int | None = None  # the number of names in the root, if there is one
        self.keep_unselected = False
        self.stage = ""  # the name of the one being compiled
        self.after_sequence = False
        self.sequences_need_places = False  # a stage after `sequence` asks about the whole job
        self.datapage_tags_stay = True  # no stage changes them
        self.rules: list[tuple[str, str]] = []  # each rule's stage and name
        self.rule_matches: list[int] = []  # and how often it has matched
        self._where: KeyPath = ()

    @contextmanager
    def at(self, *where: str | int) -> Iterator[None]:
        """Compile the setting at `where`. If it is wrong, note that and go on after the block."""
        outer, self._where = self._where, self._where + where
        try:
            yield
        except SettingError as error:
            self.problem(error.message, *error.where)
        except EventError as error:  # a value in the configuration, converted at load
            self.problem(error.message)
        finally:
            self._where = outer

    def problem(self, message: str, *where: str | int) -> None:
        self.problems.append(SettingError(message, *self._where, *where))
