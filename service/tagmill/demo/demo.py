"""The real watcher and the real worker, joined by the embedded broker."""

import asyncio
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tagmill.config.load import Config, load_config
from tagmill.demo.broker import embedded_broker
from tagmill.demo.folder import fill
from tagmill.demo.narrator import Narrator
from tagmill.emitters.watch.options import WatchOptions
from tagmill.emitters.watch.watcher import run_watcher
from tagmill.kafka.subscriber import Record, Subscriber
from tagmill.model.errors import Unavailable
from tagmill.monitoring import metrics
from tagmill.monitoring.signals import stop_on_signals
from tagmill.worker.worker import run_worker

PATIENCE_SECONDS = 120


async def run_demo(*, stay: bool) -> None:
    with (
        stop_on_signals() as stop,
        embedded_broker() as broker,
        TemporaryDirectory(prefix="tagmill-demo-") as name,
    ):
        folder = Path(name).resolve()
        files = fill(folder)
        _use_only(broker)
        config = load_config(folder / "tagmill.yaml")
        watch = WatchOptions(
            root=str(folder / "inbox"),
            state=folder / "watch.sqlite",
            exclude=config.settings.ignored_anywhere(),
            settle=1,
        )
        story = asyncio.create_task(_tell(config, Path(watch.root), files, stay=stay))
        services: list[asyncio.Task[Any]] = [
            asyncio.create_task(run_watcher(config.settings.kafka, watch, stop=stop)),
            asyncio.create_task(run_worker(config, stop=stop)),
        ]
        ended, _ = await asyncio.wait([story, *services], return_when=asyncio.FIRST_COMPLETED)
        stop.set()
        story.cancel()
        await asyncio.gather(story, *services, return_exceptions=True)
        for task in ended:
            task.result()


def _use_only(broker: str) -> None:
    """The user's own settings must not send sample events to a real cluster."""
    for name in [name for name in os.environ if name.startswith("TAGMILL_")]:
        del os.environ[name]
    os.environ.update(
        TAGMILL_KAFKA_BROKERS=broker,
        TAGMILL_KAFKA_DELIVERY="at_least_once",
        TAGMILL_HTTP_LISTEN="127.0.0.1:0",
    )


async def _tell(config: Config, inbox: Path, files: int, *, stay: bool) -> None:
    kafka, narrator = config.settings.kafka, Narrator(inbox)
    narrator.say(f"{files} sample files -> watcher -> Kafka (embedded) -> worker -> events", "bold")
    await _handled(files)
    topics = (kafka.output, kafka.dead_letters)
    events, dead = await asyncio.gather(*(_read_all(config, topic) for topic in topics))
    narrator.events(events)
    narrator.dead_letters(dead)
    narrator.metrics()
    narrator.say(f"\n{files} files gave {len(events)} events and {len(dead)} dead letter.", "bold")
    if not stay:
        if sys.stdout.isatty():
            narrator.say("Those are the events' tags. A pipe or a file gets the whole JSON.")
        narrator.say(
            "Next: `tagmill demo --stay` takes your files, and `tagmill init` starts a job."
        )
        return
    narrator.say(f"The pipelines are in {config.path}")
    narrator.say(f"Drop a copy of a file in {inbox}")
    narrator.say("Ctrl-C ends the demo and deletes that folder.")
    await asyncio.gather(
        _follow(config, kafka.output, events, narrator.events),
        _follow(config, kafka.dead_letters, dead, narrator.dead_letters),
    )


async def _handled(messages: int) -> None:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while _messages_committed() < messages:
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise Unavailable("demo", f"the samples took over {PATIENCE_SECONDS} seconds") from None


def _messages_committed() -> float:
    samples = (sample for family in metrics.MESSAGES.collect() for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name.endswith("_total"))


async def _read_all(config: Config, topic: str) -> list[Record]:
    async with Subscriber(config.settings.kafka, topic, to_end=True) as subscriber:
        return [record async for records in subscriber for record in records]


async def _follow(
    config: Config, topic: str, shown: Sequence[Record], show: Callable[[Sequence[Record]], None]
) -> None:
    offsets = {record.partition: record.offset + 1 for record in shown}
    async with Subscriber(config.settings.kafka, topic, offsets=offsets) as subscriber:
        async for records in subscriber:
            show(records)
