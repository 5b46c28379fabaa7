"""`tagmill emit PATH…`."""

import argparse
import asyncio
import os
import sys
from collections.abc import Iterator
from itertools import chain, islice

from tagmill.authoring.words import counted
from tagmill.cli.arrival_options import add_source_and_tags, tags_of
from tagmill.cli.lines import TooLong, as_utf8, chunks_of, line_batches
from tagmill.config.load import load_settings
from tagmill.emitters.files import PathProblem, Selection, arrival_for, scan
from tagmill.events.arrival import Arrival
from tagmill.model.errors import ConfigError, EventError, quote
from tagmill.model.paths import is_object_store

BATCH = 5000
_MOST_CHARACTER_BYTES = 4


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a file, or a folder for all files below it; with none or -, lines of standard input",
    )
    add_source_and_tags(parser)
    add("--removed", action="store_true", help="announce that the files are gone")
    add("-0", "--null", action="store_true", help="paths on standard input end with NUL")


def main(args: argparse.Namespace) -> int:
    from tagmill.emitters.emitter import Emitter

    settings = load_settings(args.config)
    if not args.paths and sys.stdin.isatty():
        raise ConfigError("tagmill emit: give a PATH, or pipe in one path on each line.")
    selection = Selection(exclude=settings.ignored_anywhere())
    sent = failed = 0
    # Reading stays on this thread, where Ctrl-C can interrupt it. The loop runs only to send.
    with asyncio.Runner() as loop:
        emitter = Emitter(settings.kafka)
        try:
            for paths in _batches_of_paths(args, settings.limits.path_chars):
                items = chain.from_iterable(_items(path, args, selection) for path in paths)
                while batch := list(islice(items, BATCH)):
                    arrivals = _reporting_problems(batch)
                    loop.run(emitter.send(arrivals))
                    sent += len(arrivals)
                    failed += len(batch) - len(arrivals)
        except EventError as error:
            raise ConfigError(f"--tag: {error}") from None
        finally:
            loop.run(emitter.close())
    print(f"Sent {counted(sent, 'arrival')} to {settings.kafka.input_topics[0]}.", file=sys.stderr)
    return 1 if failed else 0


def _items(
    path: str, args: argparse.Namespace, selection: Selection
) -> Iterator[Arrival | PathProblem]:
    source, tags = args.source, tags_of(args)
    if not _is_folder(path, source):
        try:
            yield arrival_for(path, source=source, tags=tags, removed=args.removed)
        except PathProblem as problem:
            yield problem
        return
    for item in scan(path, source=source, tags=tags, selection=selection):
        if args.removed and isinstance(item, Arrival):
            item = Arrival(item.path, "removed", item.source)
        yield item


def _reporting_problems(items: list[Arrival | PathProblem]) -> list[Arrival]:
    for item in items:
        if isinstance(item, PathProblem):
            print(f"tagmill: {item}", file=sys.stderr)
    return [item for item in items if isinstance(item, Arrival)]


def _batches_of_paths(args: argparse.Namespace, longest: int) -> Iterator[list[str]]:
    if "" in args.paths:
        # An unset shell variable must not stand for the whole current folder.
        raise ConfigError("tagmill emit: a PATH is empty.")
    yield [path for path in args.paths if path != "-"]
    if not args.paths or "-" in args.paths:
        for paths in _piped_paths(b"\0" if args.null else b"\n", longest):
            # `find` lists a folder and then its files, which must not be sent twice.
            yield [path for path in paths if not _is_folder(path, args.source)]


def _is_folder(path: str, source: str | None) -> bool:
    return not is_object_store(source or "") and os.path.isdir(path)


def _piped_paths(end: bytes, longest: int) -> Iterator[list[str]]:
    for lines in line_batches(as_utf8(chunks_of("-")), longest * _MOST_CHARACTER_BYTES, end):
        raw = [lines.start] if isinstance(lines, TooLong) else lines
        paths = [line.decode(errors="surrogateescape") for line in raw]
        if len(widest := max(paths, key=len)) > longest or isinstance(lines, TooLong):
            raise ConfigError(
                f"standard input has a line of over {longest} characters: {quote(widest, 40)}. "
                "Give one path on each line, or use --null."
            )
        yield paths
