"""`tagmill run`: the worker."""

import argparse

from tagmill.cli.garbage import collect_seldom


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--drain",
        action="store_true",
        help="exit once the group has handled what the topics held at the start",
    )


def main(args: argparse.Namespace) -> int:
    import asyncio

    from tagmill.config.load import load_config

    config = load_config(args.config)

    from tagmill.monitoring.logs import configure_logging
    from tagmill.monitoring.signals import stop_on_signals
    from tagmill.worker.worker import run_worker

    async def work() -> None:
        with stop_on_signals() as stop:
            await run_worker(config, drain=args.drain, stop=stop)

    configure_logging()
    collect_seldom()
    asyncio.run(work())
    return 0
