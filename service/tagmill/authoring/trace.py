"""One message's way through the real engine. `records.py` has what is recorded."""

from typing import Any

from msgspec import Raw

from tagmill.authoring.recorder import Recorder
from tagmill.authoring.records import Trace
from tagmill.authoring.routes import trace_route
from tagmill.authoring.snapshots import FOR_A_TERMINAL, Breadth
from tagmill.config.load import Config
from tagmill.events.decoding import Decoder
from tagmill.events.message import Message
from tagmill.model.errors import EventError
from tagmill.model.tree import Problem
from tagmill.processor.processor import Deferred, Processor
from tagmill.processor.runner import Runner

MOST_FILES = 10
MOST_EVENTS = 10


async def trace(config: Config, message: Message, breadth: Breadth = FOR_A_TERMINAL) -> Trace:
    """Files are parsed in this process, where the observer is, and not in a child."""
    settings = config.settings
    decoded = Decoder(settings.events, settings.limits).decode(message.value, message.headers)
    items = [item for item in decoded if not isinstance(item, EventError)]
    files = [trace_route(config, item) for item in items[:MOST_FILES]]
    recorder = Recorder(config, files, breadth)
    processor = Processor(config, recorder)
    contents: dict[int, Any] = {}
    while isinstance(outcome := processor.finish(message, contents), Deferred):
        async with Runner(config, wait=False) as runner:
            contents = await runner.fetch(outcome)
    recorder.close()
    events = [Raw(value) for _, value, _ in outcome.events[:MOST_EVENTS]]
    failure = next((Problem(f.stage, f.code, f.message) for f in outcome.failures), None)
    return Trace(files, len(items) - len(files), events, len(outcome.events) - len(events), failure)
