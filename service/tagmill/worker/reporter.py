"""Tells operators what the worker does: metrics, health and log lines."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from operator import itemgetter

import structlog

from tagmill.config.load import Config
from tagmill.kafka.brokers import Place
from tagmill.monitoring import metrics
from tagmill.monitoring.http import Health
from tagmill.monitoring.logs import Throttle
from tagmill.worker.pieces import Piece

log = structlog.get_logger()


class Reporter:
    def __init__(self, config: Config) -> None:
        self.health = Health()
        self._throttle = Throttle()
        self._paused: dict[Place, str] = {}
        self._published = metrics.MESSAGES.labels("published")
        self._dead = metrics.MESSAGES.labels("dead_letter")
        self._skipped = metrics.MESSAGES.labels("skipped")
        metrics.PAUSED_PARTITIONS.labels("storage")
        for pipeline in config.pipelines:
            metrics.EVENTS_PUBLISHED.labels(pipeline.name)
            for stage, rule in pipeline.scope.rules:
                metrics.RULE_MATCHES.labels(pipeline.name, stage, rule)
        for topic in config.settings.kafka.input_topics:
            metrics.OFFSETS_LOST.labels(topic)

    def count(self, piece: Piece) -> None:
        """Count a piece that has been committed."""
        outcome = piece.outcome
        self._published.inc(outcome.messages - len(outcome.failures) - outcome.skipped_messages)
        for pipeline, events in Counter(map(itemgetter(2), outcome.events)).items():
            metrics.EVENTS_PUBLISHED.labels(pipeline).inc(events)
        for rule, matches in outcome.rule_matches.items():
            metrics.RULE_MATCHES.labels(*rule).inc(matches)
        for stage, seconds in outcome.stage_seconds.items():
            metrics.STAGE_SECONDS.labels(*stage).inc(seconds)
        if outcome.skips:
            self._skipped.inc(outcome.skipped_messages)
            for reason, skips in Counter(outcome.skips).items():
                metrics.SKIPPED.labels(reason).inc(skips)
        if outcome.failures:
            self._count_dead_letters(piece)
        if piece.timestamp and piece.timestamp > 0:  # a message with no time has -1
            metrics.EVENT_AGE.observe(max(0, time.time() - piece.timestamp / 1000))

    def _count_dead_letters(self, piece: Piece) -> None:
        failures = piece.outcome.failures
        self._dead.inc(len(failures))
        for cause, letters in Counter((f.stage, f.code) for f in failures).items():
            metrics.DEAD_LETTERS.labels(*cause).inc(letters)
            if count := self._throttle.admit(cause, letters):
                example = next(f for f in failures if (f.stage, f.code) == cause)
                log.warning(
                    "dead letters",
                    count=count,
                    stage=example.stage,
                    code=str(example.code),
                    pipeline=example.pipeline,
                    example=example.message,
                )

    def trouble(self, source: Hashable, problem: str, kind: Hashable = None) -> None:
        """Be not ready until `recovered`. Sources of one `kind` share their log lines."""
        self.health.report(source, problem)
        if count := self._throttle.admit(kind or source):
            log.warning("waiting and trying again", cause=problem, count=count)

    def recovered(self, source: Hashable) -> None:
        if self.health.clear(source) and not self.health.problems:
            log.info("ready")

    def pause(self, place: Place, reason: str, problem: str) -> None:
        self._uncount_pause(place)
        self._paused[place] = reason
        metrics.PAUSED_PARTITIONS.labels(reason).inc()
        self.trouble(place, problem, reason)

    def resume(self, place: Place) -> None:
        if self._uncount_pause(place):
            self.recovered(place)

    def _uncount_pause(self, place: Place) -> bool:
        if reason := self._paused.pop(place, None):
            metrics.PAUSED_PARTITIONS.labels(reason).dec()
        return reason is not None

    def jumped(self, place: Place, wanted: int, earliest: int) -> None:
        """The group's offset is no longer in the partition, so reading goes on from its start."""
        where = place._asdict() | {"offset": wanted, "earliest": earliest}
        if wanted < earliest:
            metrics.OFFSETS_LOST.labels(place.topic).inc(earliest - wanted)
            log.error("retention deleted messages before they were read", **where)
        else:
            log.error("the partition ends before the group's offset; reading it again", **where)

    def follow(self, place: Place, lag: Callable[[], float]) -> None:
        metrics.CONSUMER_LAG.labels(*place).set_function(lag)

    def forget(self, place: Place) -> None:
        metrics.CONSUMER_LAG.remove(*place)
        self._uncount_pause(place)
        self.health.clear(place)
