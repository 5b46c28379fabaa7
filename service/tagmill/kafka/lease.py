"""A subscriber for callers whose writes must not overlap those of a partition's next owner."""

import time
from typing import Any

from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.subscriber import Record, Subscriber
from tagmill.model.errors import Unavailable

# A confirmation holds for this long. The group waits several times longer for a silent member.
_LEASE_SECONDS = 2


class LeaseLost(Exception):
    """The batch in hand may be another member's by now. Drop it, `close`, and poll again."""


class LeasedSubscriber(Subscriber):
    """Needs a group, and a `commit` after each batch."""

    def __init__(self, settings: KafkaSettings, topic: str, *, group: str, **options: Any) -> None:
        # What we were handed before a break may be unhandled, or undone by another member.
        super().__init__(settings, topic, group=group, rewinds=True, **options)
        self._batch_starts: dict[int, int] = {}
        self._confirmed = float("-inf")

    async def poll(self, seconds: float = 1) -> list[Record]:
        records = await super().poll(seconds)
        self._batch_starts = {record.partition: record.offset for record in reversed(records)}
        return records

    async def confirm(self) -> None:
        """Raise LeaseLost unless the batch in hand has been ours without a break."""
        # The loop asks again where the process was frozen while the answer lay waiting.
        while self._batch_starts and (now := time.monotonic()) - self._confirmed > _LEASE_SECONDS:
            try:
                # Only a current member may commit, and all that precedes the batch is handled.
                if not await self.commit_at(self._batch_starts):
                    raise LeaseLost
            except Unavailable:
                raise LeaseLost from None
            self._confirmed = now
        if not self._batch_starts.keys() <= set(self.partitions):
            raise LeaseLost
