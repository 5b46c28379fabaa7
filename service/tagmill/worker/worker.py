"""Puts the worker together, and ends it."""

import asyncio
import contextlib
import time
from importlib.metadata import version

import structlog

from tagmill.config.load import Config
from tagmill.kafka.brokers import Place
from tagmill.kafka.faults import Fault
from tagmill.kafka.fetcher import Fetcher
from tagmill.kafka.offsets import Edge, committed_offsets, edge_offsets
from tagmill.kafka.session import Session
from tagmill.monitoring import metrics
from tagmill.monitoring.http import serve
from tagmill.processor.runner import Runner
from tagmill.worker.committer import Committer
from tagmill.worker.lookout import Lookout
from tagmill.worker.outbox import Outbox
from tagmill.worker.partition import Workshop
from tagmill.worker.pieces import Packer
from tagmill.worker.reporter import Reporter

# With the session's closing, under the 30 seconds that Kubernetes gives by default.
GRACE_SECONDS = 20
POLL_SECONDS = 0.05

log = structlog.get_logger()


async def run_worker(
    config: Config, *, drain: bool = False, stop: asyncio.Event | None = None
) -> None:
    """Work until `stop` is set or, with `drain`, the group has handled what the topics hold now.

    Raises `Unavailable` for what waiting cannot mend, and at the start for any broker trouble.
    """
    worker = _Worker(config, drain)
    try:
        async with asyncio.TaskGroup() as tasks:
            working = tasks.create_task(worker.run())
            stopping = tasks.create_task((stop or asyncio.Event()).wait())
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                await worker.finish_batches()
            working.cancel()
            stopping.cancel()
    except ExceptionGroup as errors:
        raise _first(errors) from None
    log.info("stopped")


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


class _Worker:
    def __init__(self, config: Config, drain: bool) -> None:
        self._config = config
        self._drain = drain
        self._session = Session(config.settings.kafka, config.settings.limits.event_bytes)
        self._reporter = Reporter(config)
        self._outbox = Outbox()
        self._committer: Committer | None = None

    async def run(self) -> None:
        config, session, reporter = self._config, self._session, self._reporter
        reporter.health.report("commit", "the worker has not joined its group yet")
        about = {
            "version": version("tagmill"),
            "config": config.digest,
            "group": session.group.name,
        }
        metrics.INFO.labels(**about).set(1)
        async with (
            session.opened(),
            serve(config.settings.http.listen, reporter.health, "run"),
            Runner(config) as runner,
            asyncio.TaskGroup() as tasks,
        ):
            log.info("started", **about, transactional_id=session.delivery.transactional_id)
            ends = await self._input_ends() if self._drain else {}
            fetcher = Fetcher(session.brokers, reporter.jumped)
            packer = Packer(config, session.writer.record_bytes)
            shop = Workshop(tasks, fetcher, runner, packer, self._outbox, reporter)
            committer = self._committer = Committer(session, shop)
            loops = [
                tasks.create_task(loop)
                for loop in (
                    committer.run(),
                    fetcher.run(),
                    session.group.keep_alive(self._outbox.news.set),
                    Lookout(session, committer, fetcher, reporter).run(),
                )
            ]
            if self._drain:
                await self._reach(committer, ends)
                await self.finish_batches()
                for task in loops:
                    task.cancel()

    async def finish_batches(self) -> None:
        """Take no more messages, and commit those in hand unless that takes too long."""
        self._outbox.close()
        self._reporter.health.report("stop", "the worker is stopping")
        committer = self._committer
        deadline = time.monotonic() + GRACE_SECONDS
        while committer and (self._outbox.at_work or committer.has_pieces):
            if committer.failing or time.monotonic() > deadline:
                log.warning("leaving unfinished messages to the next worker")
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _input_ends(self) -> dict[Place, int]:
        brokers = self._session.brokers
        while True:  # a new topic has no leaders for a moment
            try:
                await self._session.refresh()
                places = brokers.places(self._session.settings.input_topics)
                return await edge_offsets(brokers, places, Edge.LATEST)
            except Fault as fault:
                self._reporter.trouble("commit", str(fault))
            await asyncio.sleep(POLL_SECONDS)

    async def _reach(self, committer: Committer, ends: dict[Place, int]) -> None:
        """Wait for the whole group, so that what another member drops is still handled."""
        brokers, group = self._session.brokers, self._session.group.name
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if any(p.committed < ends.get(place, 0) for place, p in committer.partitions.items()):
                continue
            with contextlib.suppress(Fault):
                offsets = await committed_offsets(brokers, group, ends, stable=False)
                if all((at := offsets.get(p)) is not None and at >= ends[p] for p in ends):
                    return
