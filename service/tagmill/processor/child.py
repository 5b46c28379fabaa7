"""The child process that parses files and runs large messages. See `children.py` for its parent.

It speaks pickles on its standard input and output:

    parent: the configuration            child: READY
    parent: a list of `Order`s           child: the results of the first few, as a list

Before that list, the child may send a `Need`, which the parent answers with a file's raw bytes,
`Events`, which belong to the last result, and what it has `Logged`.
"""

import ctypes
import gc
import logging
import os
import pickle
import signal
import sys
import time
from typing import Any, BinaryIO

from msgspec.structs import replace

from tagmill.config.load import parse_config
from tagmill.model.settings import MIB
from tagmill.processor.child_protocol import OUT_OF_MEMORY, READY, Events, Logged, Need, Order
from tagmill.processor.memory_cap import cap_memory
from tagmill.processor.outcome import Outcome
from tagmill.processor.processor import Deferred, Processor

_TURN_SECONDS = 0.1
_FRAME_BYTES = MIB
_PR_SET_PDEATHSIG = 1


class Parent:
    def __init__(self) -> None:
        self.input: BinaryIO = sys.stdin.buffer
        # What a library prints must not land among the pickles.
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    def send(self, reply: object) -> None:
        pickle.dump(reply, self._output, pickle.HIGHEST_PROTOCOL)
        self._output.flush()

    def receive(self) -> Any:
        return pickle.load(self.input)


class Contents(dict[int, Any]):
    """Asks for each spooled file when its turn comes, so that only one is in memory."""

    def __init__(self, order: Order, parent: Parent) -> None:
        super().__init__(order.contents)
        self._spooled = order.spooled
        self._parent = parent

    def get(self, item: int, default: Any = None) -> Any:
        content = super().get(item, default)
        if item not in self._spooled:
            return content
        self._parent.send(Need(item))
        return replace(content, data=self._parent.input.read(self._spooled[item]))


class LogToParent(logging.Handler):
    def __init__(self, parent: Parent) -> None:
        super().__init__()
        self._parent = parent

    def emit(self, record: logging.LogRecord) -> None:
        self._parent.send(Logged(record.levelno, self.format(record)))


def serve(parent: Parent) -> None:
    logging.getLogger().addHandler(LogToParent(parent))
    config = parse_config(*parent.receive())
    processor = Processor(config)
    cap_memory(config.settings.limits.read_memory)
    parent.send(READY)
    gc.freeze()
    while True:
        orders = parent.receive()
        # A tree has no cycles, and the collector would walk its millions of nodes again and again.
        gc.disable()
        parent.send(_take_turn(orders, processor, parent))
        gc.enable()


def _take_turn(
    orders: list[Order], processor: Processor, parent: Parent
) -> list[Outcome | Deferred]:
    results: list[Outcome | Deferred] = []
    until, size = time.monotonic() + _TURN_SECONDS, 0
    for order in orders:
        contents = Contents(order, parent) if order.spooled else order.contents
        results.append(result := processor.finish(order.message, contents))
        if isinstance(result, Deferred):
            break
        size += sum(len(event[1]) for event in result.events)
        if size > _FRAME_BYTES:
            _send_events(result, parent)
            break
        if time.monotonic() > until:
            break
    return results


def _send_events(outcome: Outcome, parent: Parent) -> None:
    """In frames, since unpickling one holds up the parent's event loop."""
    start = size = 0
    for end, event in enumerate(outcome.events, 1):
        size += len(event[1])
        if size > _FRAME_BYTES or end == len(outcome.events):
            parent.send(Events(outcome.events[start:end]))
            start, size = end, 0
    outcome.events = []


def main() -> None:
    # A stop that is sent to the whole group is the parent's to handle, and is no file's fault.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        # If the parent is dead already, sending READY fails.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    try:
        serve(Parent())
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    main()
