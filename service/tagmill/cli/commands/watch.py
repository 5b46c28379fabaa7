"""`tagmill watch DIR`."""

import argparse
import asyncio
import math
import os
import sys
from pathlib import Path

from tagmill.cli.arrival_options import add_source_and_tags, tags_of
from tagmill.config.load import load_settings
from tagmill.config.settings import Settings
from tagmill.emitters.watch.options import WatchOptions
from tagmill.emitters.watch.state import default_path, open_state
from tagmill.model.errors import ConfigError, quote


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR")
    add("--include", metavar="GLOB", action="append", default=[], help="only files that match")
    add("--exclude", metavar="GLOB", action="append", default=[], help="no files that match")
    add("--depth", metavar="N", type=_depth, help="at most this many subfolders down")
    add_source_and_tags(parser)
    add(
        "--settle",
        metavar="SECONDS",
        type=_seconds,
        default=WatchOptions.settle,
        help="how long a file must stay the same (default: %(default)s)",
    )
    add("--once", action="store_true", help="announce what has changed, and exit")
    add("--poll", action="store_true", help="use no notifications: for SMB and NFS")
    add("--rescan", metavar="SECONDS", type=_seconds, help="the pause between full scans")
    add("--state", metavar="FILE", help="the state file (default: in the user's state folder)")
    add(
        "--confirm-removals",
        action="store_true",
        help="let go of the removals that are being held, and exit; with --once, announce them too",
    )


def main(args: argparse.Namespace) -> int:
    settings = load_settings(args.config)
    root = os.path.abspath(args.folder)
    state = args.state or default_path(root, settings.kafka.input_topics[0])
    options = WatchOptions(
        root=root,
        state=Path(state).absolute(),
        include=args.include,
        exclude=[*args.exclude, *settings.ignored_anywhere()],
        depth=args.depth,
        source=args.source,
        tags=tags_of(args),
        settle=args.settle,
        poll=args.poll,
        rescan=args.rescan,
        once=args.once,
    )
    if args.confirm_removals:
        _confirm(options)
        if not options.once:
            return 0
    return asyncio.run(_watch(settings, options))


def _confirm(options: WatchOptions) -> None:
    if not options.state.exists():
        raise ConfigError(f"{options.state} does not exist. Give the watcher's own --state.")
    with open_state(options.state, options.root) as state:
        count = state.confirm()
    confirmed = (
        f"Confirmed {count} removal(s). The watcher announces them now, or when it next runs."
    )
    print(confirmed if count else "No removals are held.", file=sys.stderr)


async def _watch(settings: Settings, options: WatchOptions) -> int:
    from tagmill.emitters.watch.watcher import run_watcher
    from tagmill.monitoring.http import Health, serve
    from tagmill.monitoring.logs import configure_logging
    from tagmill.monitoring.signals import stop_on_signals

    configure_logging()
    with stop_on_signals() as stop:
        if options.once:
            complete = await run_watcher(settings.kafka, options, stop=stop)
            return 0 if complete and not stop.is_set() else 1
        health = Health()
        async with serve(settings.http.listen, health, "watch"):
            await run_watcher(settings.kafka, options, stop=stop, health=health)
    return 0


def _depth(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{quote(text)} is not a whole number from 0")
    return int(text)


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{quote(text)} is not a number of seconds, like 2 or 0.5")
