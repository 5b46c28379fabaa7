"""Chooses between a full scan, a glance at folders' times, and following hints."""

import time
from collections.abc import Callable

from tagmill.emitters.watch.notifications import Notifications
from tagmill.emitters.watch.tracker import Tracker
from tagmill.monitoring import metrics

POLL_SECONDS = 2
RESCAN_SECONDS = 60
# Unless told otherwise, full scans take at most a thirtieth of the time, and glances a fifth.
REST_PER_SCAN = 30
REST_PER_GLANCE = 4


class Schedule:
    def __init__(
        self,
        tracker: Tracker,
        notifications: Notifications | None,
        rescan: float | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._tracker = tracker
        self._notifications = notifications
        self._rescan = rescan
        self._clock = clock
        self._scanned_at = self._glance_at = float("-inf")
        self._scan_seconds = 0.0

    def look(self) -> None:
        """Do whichever is due, if any."""
        hints = self._notifications.take() if self._notifications else {}
        polling = not (self._notifications and self._notifications.working)
        usual = POLL_SECONDS if polling else RESCAN_SECONDS
        rest = self._rescan
        if rest is None:
            rest = max(usual, REST_PER_SCAN * self._scan_seconds)
        began = self._clock()
        if hints is None or began >= self._scanned_at + rest:
            self._tracker.scan()
            self._scanned_at = self._clock()
            self._scan_seconds = self._scanned_at - began
            self._glance_at = self._scanned_at + POLL_SECONDS
            metrics.WATCH_SCAN_SECONDS.observe(self._scan_seconds)
            return
        for relative, only_modified in hints.items():
            self._tracker.look_at(relative, only_modified=only_modified)
        if polling and began >= self._glance_at:
            self._tracker.glance()
            ended = self._clock()
            self._glance_at = ended + max(POLL_SECONDS, REST_PER_GLANCE * (ended - began))
