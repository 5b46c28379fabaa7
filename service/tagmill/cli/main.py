"""The entry point. A command's module is imported only when it is called, so `--help` is quick."""

import argparse
import io
import os
import sys
from importlib import import_module

from tagmill.model.errors import ConfigError, Unavailable

COMMANDS = {
    "run": "run the worker",
    "demo": "show the whole flow on an embedded broker",
    "init": "write a configuration that works",
    "check": "check the configuration, and with --connect what it names",
    "test": "run the tests in the configuration",
    "enrich": "run messages, paths or a folder through the pipelines, with no broker",
    "explain": "show each step for one file",
    "studio": "build a pipeline in the browser, from sample names",
    "emit": "publish arrivals for the given files",
    "watch": "publish arrivals for the files in a folder",
    "receive": "publish arrivals that are posted over HTTP",
    "tail": "print metadata events as they are committed",
    "index": "keep OpenSearch or Solr equal to the files that exist",
    "dead-letters": "list dead letters, or replay them",
}
_CONFIG_FLAGS = ("-c", "--config")


def _parser(called: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tagmill", description="Turns file arrivals into clean, searchable metadata."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == called:
            module = import_module(f"tagmill.cli.commands.{name.replace('-', '_')}")
            command.add_argument(
                *_CONFIG_FLAGS, metavar="FILE", help="the configuration (default: tagmill.yaml)"
            )
            command.set_defaults(main=module.main)
            module.configure(command)
    return parser


def main(arguments: list[str] | None = None) -> int:
    """Return 0 when done, 1 when something failed, and 2 for a wrong call or configuration."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[2:] and arguments[0] in _CONFIG_FLAGS:  # `tagmill -c FILE run`
        arguments = [arguments[2], *arguments[:2], *arguments[3:]]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has a code page that lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _parser(next(iter(arguments), None))
    args = parser.parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print("tagmill", version("tagmill"))
        return 0
    if "main" not in args:
        parser.print_help(sys.stderr)
        return 2
    try:
        status: int = args.main(args)
        sys.stdout.flush()
        return status
    except ConfigError as error:
        print(error, file=sys.stderr)
        return 2
    except Unavailable as error:
        print(f"tagmill: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
