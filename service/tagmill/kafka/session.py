"""A worker's whole link to Kafka, checked at the start so that a wrong set-up ends with its fix."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable

from tagmill.kafka.brokers import Brokers, Place, together
from tagmill.kafka.coordinators import check_group, check_transactions
from tagmill.kafka.delivery import AtLeastOnce, ExactlyOnce
from tagmill.kafka.faults import Fault
from tagmill.kafka.group import Group
from tagmill.kafka.offsets import committed_offsets
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.topics import Topic, ensure_topics, find_topics
from tagmill.kafka.writer import Writer
from tagmill.model.errors import Unavailable

CLOSE_SECONDS = 3


class Session:
    def __init__(self, settings: KafkaSettings, event_bytes: int) -> None:
        self.settings = settings
        self.brokers = Brokers(settings)
        self.group = Group(self.brokers, settings)
        self.writer = Writer(self.brokers, settings.compression)
        self.delivery = (
            ExactlyOnce(self.brokers, self.group, self.writer, settings)
            if settings.delivery == "exactly_once"
            else AtLeastOnce(self.group, self.writer)
        )
        self._event_bytes = event_bytes
        self._outputs = [settings.output, settings.dead_letters]
        self.topics = [*settings.input_topics, *self._outputs]

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Raises `Unavailable` unless the topics, the group and any transactions can be used."""
        settings = self.settings
        await self.ensure_topics()
        checks = [check_group(settings, settings.group)]
        if self.delivery.transactional_id:
            checks.append(check_transactions(settings, self.delivery.transactional_id))
        await together(*checks)
        with contextlib.closing(self.brokers):
            try:
                yield
            finally:
                await self._part()

    async def ensure_topics(self) -> None:
        sizes = {self.settings.output: self._event_bytes}
        topics = await ensure_topics(self.settings, self.topics, event_bytes=sizes)
        for name in self.topics:
            topics[name].require("Write" if name in self._outputs else "Read")
        self.writer.set_limits(topics.values())

    async def refresh(self) -> None:
        """Learn the partitions and leaders of all our topics, or raise `Fault`."""
        await self.brokers.refresh()
        if missing := self.brokers.missing_topics.intersection(self.topics):
            raise Fault(f"the topic {min(missing)} does not exist")

    async def committed(self, places: Iterable[Place]) -> dict[Place, int | None]:
        """The group's offsets, but for those that an open transaction may still move."""
        stable = self.delivery.transactional_id is not None
        return await committed_offsets(self.brokers, self.group.name, places, stable=stable)

    async def look_up_outputs(self) -> list[Topic]:
        try:
            return list((await find_topics(self.settings, self._outputs)).values())
        except Unavailable as error:
            raise Fault(error.message) from None

    async def _part(self) -> None:
        """Spare others the wait for our session, and for a transaction that we left open."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                steps = self.group.leave(), self.delivery.close()
                await asyncio.gather(*steps, return_exceptions=True)
