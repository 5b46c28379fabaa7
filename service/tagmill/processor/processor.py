"""From messages to events: decode, route, run, encode. Every command goes through here.

It does no I/O. A message that needs files, or is too large to hold up an event loop with, comes
back as `Deferred`; the runner fetches the files and has `finish` called in a child process.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from time import perf_counter
from typing import Any

from msgspec import Struct

from tagmill.config.load import Config
from tagmill.engine.encoding import check_output_size
from tagmill.engine.intake import take_in
from tagmill.engine.pipeline import Pipeline
from tagmill.events.arrival import Arrival, Skip
from tagmill.events.dead_letter import Failure, replay_marks
from tagmill.events.decoding import Decoder, Item
from tagmill.events.message import Headers, Message, PlainMessage
from tagmill.events.metadata import Event
from tagmill.events.parsing import without_secrets
from tagmill.model.errors import Code, EventError
from tagmill.model.observer import Observer
from tagmill.model.paths import tidy
from tagmill.model.tree import File, Job
from tagmill.processor.deadline import PatternWatchdog
from tagmill.processor.outcome import Outcome
from tagmill.processor.timing import StageTimer

# Each of a commit's five requests may wait for a slice to end; shorter slices cost more CPU.
SLICE_SECONDS = 0.015
LARGE_MESSAGE_BYTES = 256 * 1024
_TIMED_EVERY = 127  # a prime, so that it does not fall in step with a sender's rhythm
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

Contents = dict[int, Any]


class Wanted(Struct):
    """A file that a pipeline reads. `names` is its path below the root, as it was sent."""

    item: int
    pipeline: str
    file: File
    names: list[str]
    time_ms: int | None


class Deferred(Struct):
    """A message for a child process. A large one is not decoded, and wants nothing yet."""

    message: PlainMessage
    wanted: list[Wanted]


class Processor:
    """An `observer` sees every message; without one, a sample of them is timed."""

    def __init__(self, config: Config, observer: Observer | None = None) -> None:
        self._limits = config.settings.limits
        self._decoder = Decoder(config.settings.events, self._limits)
        self._route = config.router.route
        self._pipelines = config.pipelines
        self._reads = any(pipeline.settings.read for pipeline in config.pipelines)
        self._watchdog = PatternWatchdog(config.patterns)
        self._observer = observer
        self._timer = StageTimer()
        self._untimed = 0

    def process(self, messages: Sequence[Message]) -> list[Outcome | Deferred]:
        """Handle messages in order, until they end or a slice of time is used up."""
        outcome = Outcome()
        results: list[Outcome | Deferred] = [outcome]
        self._timer.weight = _TIMED_EVERY
        done, until = 0, perf_counter() + SLICE_SECONDS
        with self._watchdog:
            while done < len(messages) and (not done or perf_counter() < until):
                observer = self._observer or (None if self._untimed else self._timer)
                run, before = messages[done : done + (self._untimed or 1)], outcome.messages
                deferred = self._handle(run, outcome, observer, None, until)
                handled = outcome.messages - before
                self._untimed = (self._untimed - handled) % _TIMED_EVERY
                done += handled
                if deferred:
                    outcome = Outcome()
                    results += [deferred, outcome]
                    done += 1
        results = [result for result in results if isinstance(result, Deferred) or result.messages]
        if last := next((r for r in reversed(results) if isinstance(r, Outcome)), None):
            self._add_statistics(last)
        return results

    def finish(self, message: Message, contents: Contents) -> Outcome | Deferred:
        """Handle one deferred message, however long it takes, or say which files it wants."""
        outcome = Outcome()
        self._timer.weight = 1
        with self._watchdog:
            deferred = self._handle([message], outcome, self._observer or self._timer, contents, 0)
        self._add_statistics(outcome)
        return deferred or outcome

    def refuse(self, message: Message, error: EventError, wanted: list[Wanted]) -> Outcome:
        """The outcome of a deferred message that no child process could finish."""
        time_ms, items = replay_marks(message)
        failure = self._failure(0, message, error, wanted[0].pipeline if wanted else "", time_ms)
        failure.items = sorted(items) if items else None
        return Outcome(1, failures=[failure])

    def _handle(
        self,
        messages: Sequence[Message],
        outcome: Outcome,
        observer: Observer | None,
        contents: Contents | None,
        until: float,
    ) -> Deferred | None:
        """Add messages to the outcome, until one must be deferred or the time has come.

        Every event passes through this loop, so it keeps what it needs in locals.
        """
        decode, route, limits = self._decoder.decode, self._route, self._limits
        events, position = outcome.events, outcome.messages
        may_want_files, may_be_large = self._reads and not contents, contents is None
        deferred = None
        for message in messages:
            value, headers = message.value, message.headers
            if may_be_large and value and LARGE_MESSAGE_BYTES < len(value) <= limits.message_bytes:
                deferred = _deferred(message, [])
                break
            items: Any = decode(value, headers)
            time_ms, only = message.timestamp, None
            if headers:
                time_ms, only = replay_marks(message, len(items))
            if may_want_files and (wanted := self._wanted(items, only, time_ms)):
                deferred = _deferred(message, wanted)
                break
            failure, number, output_bytes = None, -1, 0
            for item in items:
                number += 1
                if only and number not in only:
                    continue
                pipeline = None
                try:
                    routed: Any = route(item) if type(item) is Arrival else item
                    if type(routed) is not tuple:
                        outcome.skips.append(_reason_to_skip(routed))
                        continue
                    pipeline, job = routed
                    if contents:
                        job.content = contents.get(number)
                    new = _run(pipeline, job, item, time_ms, observer)
                    for event in new:
                        output_bytes += len(event[1])
                    if output_bytes > limits.output_bytes:
                        check_output_size(output_bytes, limits.output_bytes)
                    events += new
                except MemoryError:
                    raise  # the runner knows the cap, and names it
                except Exception as error:
                    if not failure:
                        name = pipeline.name if pipeline else ""
                        failure = self._failure(position, message, error, name, time_ms)
                        failure.items = [] if len(items) > 1 else None
                        failure.item_count = len(items)
                        outcome.failures.append(failure)
                    if failure.items is not None:
                        failure.items.append(number)
            if not (output_bytes or failure):
                outcome.skipped_messages += 1
            position += 1
            if perf_counter() > until:
                break
        outcome.messages = position
        return deferred

    def _wanted(
        self, items: Sequence[Item], only: set[int] | None, time_ms: int | None
    ) -> list[Wanted]:
        wanted = []
        for number, item in enumerate(items):
            if type(item) is not Arrival or item.kind != "created" or (only and number not in only):
                continue
            try:
                routed = self._route(item)
            except EventError:
                continue  # reported when the message is handled
            if not isinstance(routed, Skip) and routed[0].settings.read:
                pipeline, job = routed
                names = tidy(item.source, item.path).names[job.folder.root_depth :]
                at = _milliseconds(item.time) if item.time else time_ms
                wanted.append(Wanted(number, pipeline.name, job.file, names, at))
        return wanted

    def _failure(
        self, position: int, message: Message, error: Exception, pipeline: str, time_ms: int | None
    ) -> Failure:
        value = message.value and without_secrets(message.value)
        if not isinstance(error, EventError):
            error = _internal(error)
        # A raised error refers to this call's frames, and they to it.
        error.__traceback__ = None
        stage = error.stage or ("read" if pipeline else "decode")
        return Failure(
            position, stage, error.code.value, error.message, pipeline, time_ms, None, value
        )

    def _add_statistics(self, outcome: Outcome) -> None:
        outcome.stage_seconds = dict(self._timer.seconds)
        self._timer.seconds.clear()
        for pipeline in self._pipelines:
            matches = pipeline.scope.rule_matches
            if any(matches):
                for (stage, rule), count in zip(pipeline.scope.rules, matches, strict=True):
                    if count:
                        outcome.rule_matches[pipeline.name, stage, rule] += count
                matches[:] = [0] * len(matches)


def _run(
    pipeline: Pipeline,
    job: Job,
    arrival: Arrival,
    time_ms: int | None,
    observer: Observer | None,
) -> list[Event]:
    if arrival.time:
        time_ms = _milliseconds(arrival.time)
    created = arrival.kind == "created"
    has_tree = arrival.datapages or arrival.documents or arrival.groups
    if created and (arrival.tags or arrival.attributes or has_tree):
        try:
            take_in(job, arrival, pipeline.scope.tags, pipeline.scope.limits)
        except EventError as error:
            error.stage = "template" if error.code is Code.BAD_VALUE else "decode"
            raise
    if observer:
        job.observer = observer
        observer.routed(pipeline.name, job)
    if created:
        return pipeline.run(job, time_ms)
    return pipeline.encoder.removed(job.file, time_ms, arrival.kind == "version_removed")


def _reason_to_skip(item: Skip | EventError) -> str:
    if isinstance(item, EventError):
        raise item
    return item.reason


def _milliseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND


def _deferred(message: Message, wanted: list[Wanted]) -> Deferred:
    headers: Headers = list(message.headers)
    return Deferred(PlainMessage(message.value, message.timestamp, headers), wanted)


def _internal(error: Exception) -> EventError:
    import logging

    logging.getLogger("tagmill").error("a bug in tagmill made a dead letter", exc_info=error)
    message = (
        f"a bug in tagmill ({type(error).__name__}); its traceback is logged. Please report it"
    )
    return EventError(Code.INTERNAL, message, "publish")
