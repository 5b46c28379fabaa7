"""One compiled pipeline: a job goes through its steps and comes out as events."""

from collections.abc import Callable
from typing import Any

from tagmill.engine.clean import Cleaner
from tagmill.engine.encoding import Encoder
from tagmill.engine.expressions.program import Program, indent
from tagmill.engine.scope import Scope, Step
from tagmill.engine.selection import prepare_to_publish
from tagmill.engine.stages.base import Dropped
from tagmill.engine.template_check import TemplateCheck
from tagmill.events.metadata import Event
from tagmill.model.errors import Code, EventError, quote
from tagmill.model.tree import Job, Problem, copy_job

NamedStep = tuple[str, Step]


def guarded(name: str, step: Step, when: Callable[[Job], Any] | None, on_error: str) -> NamedStep:
    """Add `when` and `on_error` to a step. One that has neither is left as fast as it is."""

    def run(job: Job) -> None:
        before = None
        try:
            if when and not when(job):
                if job.observer:
                    job.observer.passed_over(name)
                return
            before = copy_job(job) if on_error == "continue" else None
            step(job)
        except EventError as error:
            if on_error == "dead_letter":
                raise
            error.stage = name
            if job.observer:
                job.observer.failed(error)
            if on_error == "drop":
                raise Dropped from None
            if before:
                job.tags, job.attributes = before.tags, before.attributes
                job.children = before.children
            job.errors += (Problem(name, error.code.value, error.message),)

    return name, run if when or on_error != "dead_letter" else step


class Pipeline:
    """`splitting` runs once and ends with the `sequence` stage, if there is one.

    `finishing`, the template check and cleaning then run once for each sequence.
    """

    def __init__(
        self,
        name: str,
        settings: Any,
        scope: Scope,
        splitting: list[NamedStep],
        finishing: list[NamedStep],
        check: TemplateCheck,
        cleaner: Cleaner,
    ) -> None:
        self.name = name
        self.settings = settings
        self.scope = scope
        self.cleaner = cleaner
        self.encoder = Encoder(name, scope.limits, may_cut=not splitting)
        checking = [("template", check.run)] if check else []
        cleaning = ("clean", _cleaning(cleaner, check.required, scope.keep_unselected))
        self._split = _in_turn(scope, splitting) if splitting else None
        self._finish = _in_turn(scope, [*finishing, *checking, cleaning])

    def run(self, job: Job, time_ms: int | None) -> list[Event]:
        """All of the file's events, or an EventError."""
        split, finish = self._split, self._finish
        try:
            if split:
                split(job)
                if job.sequences:
                    return self.encoder.sequences(job, self._finish, time_ms)
            finish(job)
        except Dropped:
            return self.encoder.removed(job.file, time_ms)
        return self.encoder.created(job, time_ms)


def _cleaning(cleaner: Cleaner, required: list[str], keep_unselected: bool) -> Step:
    cleaned_names = [(tag, cleaner.name(tag)) for tag in required]

    def clean(job: Job) -> None:
        if job.children and not job.sequence:
            prepare_to_publish(job, keep_unselected)
        if job.children or job.attributes:
            cleaner.tree(job)
        else:
            job.tags = cleaner.tags(job.tags)
        for tag, cleaned_name in cleaned_names:
            if cleaned_name not in job.tags:
                message = f"cleaning left the required tag {quote(tag)} blank"
                raise EventError(Code.MISSING_TAG, f"{message}. Change its value or the cleaner")

    return clean


def _in_turn(scope: Scope, steps: list[NamedStep]) -> Step:
    """One function that runs the steps, shows each to an observer, and names the one that fails."""
    program = Program(scope, "job")
    lines = []
    for name, run in steps:
        lines += [
            f"stage = {name!r}",
            "if observer: observer.before(stage, job)",
            program.call(run, "job"),
            "if observer: observer.after(stage, job)",
        ]
    handler = ["error.stage = stage", "if observer: observer.failed(error)", "raise"]
    catch = f"except {program.constant(EventError)} as error:"
    return program.step(
        ["observer = job.observer", "try:", *indent(lines), catch, *indent(handler)]
    )
