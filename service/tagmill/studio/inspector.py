"""Traces one file and runs the tests, in a process of its own.

A trace parses the file where its observer is, so a damaged or endless one would otherwise take
the server along, and with it the chance to save.
"""

import asyncio
import multiprocessing
import signal
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from msgspec import Struct, json

from tagmill.authoring.cases import message_of, run_cases
from tagmill.authoring.records import FileTrace
from tagmill.authoring.trace import trace
from tagmill.events.message import PlainMessage
from tagmill.model.errors import ConfigError
from tagmill.model.tree import Problem
from tagmill.processor.memory_cap import cap_memory
from tagmill.processor.processor import Deferred, Processor
from tagmill.processor.runner import Runner
from tagmill.studio.folders import Confined, Folders
from tagmill.studio.refusal import Refusal
from tagmill.studio.survey import Texts, Watcher

_MOST_SECONDS = 120
_GRACE_SECONDS = 1
_TREE_BREADTH = (8, 60, 12)
_MOST_MEMORY = 4 << 30
_MOST_EVENT_CHARS = 200_000


class TestResult(Struct):
    name: str
    line: int
    differences: list[str]
    withheld: str


class Inspection(Struct):
    tests: list[TestResult]
    file: FileTrace | None = None
    withheld: str = ""
    failure: Problem | None = None
    events: list[str] = []
    more_events: int = 0
    texts: Texts = {}


class Inspector:
    """Answers one question at a time. A newer question ends a slow older one."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._process: BaseProcess | None = None
        self._turn = asyncio.Lock()
        self._newest = 0

    async def inspect(self, text: str, message: PlainMessage | None) -> Inspection:
        self._newest = ticket = self._newest + 1
        async with self._turn:
            if ticket != self._newest:
                raise Refusal("A newer request took its place.")
            self.start()
            answer = asyncio.ensure_future(asyncio.to_thread(self._ask, text, message))
            for _ in range(_MOST_SECONDS // _GRACE_SECONDS):
                await asyncio.wait([answer], timeout=_GRACE_SECONDS)
                if answer.done() or (ticket != self._newest and self._is_warm):
                    break
            if not answer.done():
                self.close()
            try:
                return await answer
            except (EOFError, OSError):
                self.close()
                reason = "This file, or one in the tests, takes too long or too much memory."
                raise Refusal(reason) from None

    def start(self) -> None:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            self._process = context.Process(
                target=_serve, args=(theirs, self._folders), daemon=True
            )
            self._process.start()
            self._is_warm = False
            theirs.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None

    def _ask(self, text: str, message: PlainMessage | None) -> Inspection:
        pipe = self._pipe
        if not self._is_warm:
            self._is_warm = pipe.recv()
        pipe.send((text, message))
        answer: Inspection | Refusal = pipe.recv()
        if isinstance(answer, Refusal):
            raise answer
        return answer


def _serve(pipe: Any, folders: Folders) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cap_memory(_MOST_MEMORY)
    with suppress(EOFError, BrokenPipeError):
        pipe.send(True)
        while True:
            text, message = pipe.recv()
            try:
                pipe.send(asyncio.run(inspect(folders.load(text), message)))
            except ConfigError as error:  # a lookup table has changed since the text was checked
                pipe.send(Refusal(str(error)))


async def inspect(confined: Confined, message: PlainMessage | None) -> Inspection:
    config = confined.config
    tests = [
        TestResult(r.name, r.line, r.differences, _withheld(confined, message_of(config, case)))
        for case, r in zip(config.settings.tests, await run_cases(config), strict=True)
    ]
    if message is None:
        return Inspection(tests)
    if reason := _withheld(confined, message):
        return Inspection(tests, withheld=reason)
    traced = await trace(config, message, _TREE_BREADTH)
    events = [_indented(bytes(event)) for event in traced.events]
    file = next(iter(traced.files), None)
    texts = await _texts_in_file(confined, message)
    return Inspection(tests, file, "", traced.failure, events, traced.more_events, texts)


def _withheld(confined: Confined, message: PlainMessage) -> str:
    if not confined.withheld:
        return ""
    result = Processor(confined.config).finish(message, {})
    wanted = result.wanted if isinstance(result, Deferred) else []
    return next(
        (confined.withheld[w.pipeline] for w in wanted if w.pipeline in confined.withheld), ""
    )


async def _texts_in_file(confined: Confined, message: PlainMessage) -> Texts:
    """What the cleaners are given. The survey cannot see that for files that are opened."""
    watcher = Watcher()
    processor = Processor(confined.config, watcher)
    if isinstance(deferred := processor.finish(message, {}), Deferred):
        async with Runner(confined.config, wait=False) as runner:
            processor.finish(message, await runner.fetch(deferred))
    return dict(watcher.texts)


def _indented(event: bytes) -> str:
    """Only spaces are added, so that numbers stay as they are published."""
    text = json.format(event).decode()
    return text if len(text) <= _MOST_EVENT_CHARS else text[:_MOST_EVENT_CHARS] + "\n…"
