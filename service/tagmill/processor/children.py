"""The child processes, from the parent's side: started on demand, watched, and replaced.

Readers are native code on other people's files, so they run where a crash, an endless loop or a
huge allocation harms nothing else.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from tagmill.config.load import Config
from tagmill.events.metadata import Event
from tagmill.model.errors import Unavailable
from tagmill.processor.child_protocol import OUT_OF_MEMORY, Events, Logged, Need, Order
from tagmill.processor.fetching import Fetched
from tagmill.processor.memory_cap import is_at_its_cap
from tagmill.processor.outcome import Outcome
from tagmill.processor.processor import Deferred
from tagmill.reading.storage.threads import Threads

T = TypeVar("T")

MOST_CHILDREN = 16
_QUICK_CHILDREN = min(4, os.cpu_count() or 1)
_SLOW_SECONDS = 1
_LOOK_SECONDS = 1
_IDLE_SECONDS = 60
_START_SECONDS = 120


class Lost(Exception):
    """A child died (with `status`) or overran (None), while at `item` if that is known."""

    def __init__(self, status: int | None, item: int | None = None) -> None:
        self.status = status
        self.item = item


class Child:
    def __init__(self) -> None:
        # Started from the loop's thread: Linux signals a child when the thread that made it ends.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tagmill.processor.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._thread = Threads(1)

    async def start(self, config: Config) -> None:
        await self._within(
            _START_SECONDS, None, self._ask, (config.text, config.path, config.tables), []
        )

    async def finish(self, batch: list[Fetched], seconds: float) -> list[Outcome | Deferred]:
        """The results of the first few. Each file has `seconds`. Raises `Lost`."""
        orders = [
            Order(one.deferred.message, one.contents, {i: e.length for i, e in one.extents.items()})
            for one in batch
        ]
        events: list[Event] = []
        reply = await self._within(seconds, None, self._ask, orders, events)
        while isinstance(reply, Need):
            [one] = batch
            reply = await self._within(seconds, reply.item, self._supply, one, reply.item, events)
        if events:
            reply[-1].events = events
        results: list[Outcome | Deferred] = reply
        return results

    def kill(self) -> asyncio.Future[None]:
        self._process.kill()
        reaped = self._thread.run(self._reap)
        self._thread.shutdown()
        return reaped

    async def _within(
        self, seconds: float, item: int | None, call: Callable[..., T], *args: object
    ) -> T:
        reply = self._thread.run(call, *args)
        until = time.monotonic() + seconds
        try:
            while True:
                # Not `timeout`, which would blame the file for a reply that a busy loop saw late.
                await asyncio.wait([reply], timeout=min(_LOOK_SECONDS, until - time.monotonic()))
                if reply.done():
                    return reply.result()
                if is_at_its_cap(self._process.pid):
                    raise Lost(OUT_OF_MEMORY, item)
                if time.monotonic() >= until:
                    raise Lost(None, item)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                await self._thread.run(self._process.wait, 5)
            raise Lost(self._process.returncode or 0, item) from None
        finally:
            reply.cancel()

    def _ask(self, question: object, events: list[Event]) -> Any:
        pickle.dump(question, self._input, pickle.HIGHEST_PROTOCOL)
        return self._reply(events)

    def _supply(self, fetched: Fetched, item: int, events: list[Event]) -> Any:
        assert fetched.spool
        self._input.writelines(fetched.spool.chunks(fetched.extents[item]))
        return self._reply(events)

    def _reply(self, events: list[Event]) -> Any:
        self._input.flush()
        while isinstance(reply := pickle.load(self._output), Events | Logged):
            if isinstance(reply, Events):
                events += reply.events
            else:
                logging.getLogger("tagmill").log(reply.level, "%s", reply.text)
        return reply

    def _reap(self) -> None:
        self._process.wait()
        self._output.close()
        with suppress(OSError):
            self._input.close()


class Children:
    """As many as there are cores, and one more for each that is stuck on a slow file."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._places = asyncio.Semaphore(MOST_CHILDREN)
        self._quick_places = asyncio.Semaphore(_QUICK_CHILDREN)
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._dying: set[asyncio.Future[None]] = set()

    async def close(self) -> None:
        for child in list(self._idle):
            self._retire(child)
        if self._dying:
            await asyncio.wait(self._dying, timeout=5)

    async def finish(
        self, batch: list[Fetched], seconds: float, *, fresh: bool = False
    ) -> list[Outcome | Deferred]:
        async with self._places, self._quick_place() as stop_counting:
            child = self._take_idle() if self._idle and not fresh else await self._start()
            slow = asyncio.get_running_loop().call_later(_SLOW_SECONDS, stop_counting)
            try:
                results = await child.finish(batch, seconds)
            except BaseException:
                self._retire(child)
                raise
            finally:
                slow.cancel()
            loop = asyncio.get_running_loop()
            # After a slow file, a child may hold on to gigabytes.
            if loop.time() > slow.when() or len(self._idle) >= _QUICK_CHILDREN:
                self._retire(child)
            else:
                self._idle[child] = loop.call_later(_IDLE_SECONDS, self._retire, child)
            return results

    @asynccontextmanager
    async def _quick_place(self) -> AsyncIterator[Callable[[], None]]:
        held: bool = await self._quick_places.acquire()

        def release() -> None:
            nonlocal held
            if held:
                self._quick_places.release()
            held = False

        try:
            yield release
        finally:
            release()

    def _take_idle(self) -> Child:
        child, timer = self._idle.popitem()
        timer.cancel()
        return child

    async def _start(self) -> Child:
        try:
            child = Child()
            try:
                await child.start(self._config)
            except BaseException:
                self._retire(child)
                raise
        except (OSError, Lost) as error:
            cause = f"exit status {error.status}" if isinstance(error, Lost) else error.strerror
            raise Unavailable("reader", f"cannot start a reading process: {cause}") from None
        return child

    def _retire(self, child: Child) -> None:
        if timer := self._idle.pop(child, None):
            timer.cancel()
        self._dying.add(reaped := child.kill())
        reaped.add_done_callback(self._dying.discard)
