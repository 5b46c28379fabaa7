"""`tagmill index`."""

import argparse
import asyncio
import re

from tagmill.cli.garbage import collect_seldom
from tagmill.model.errors import ConfigError, quote


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "To log in, set TAGMILL_INDEX_USERNAME, and TAGMILL_INDEX_PASSWORD or "
        "TAGMILL_INDEX_PASSWORD_FILE."
    )
    server = parser.add_mutually_exclusive_group(required=True)
    server.add_argument("--opensearch", metavar="URL", help="such as http://localhost:9200")
    server.add_argument("--solr", metavar="URL", help="such as http://localhost:8983/solr")
    parser.add_argument("--name", default="files", help="the index or collection (default: files)")
    parser.add_argument("--ca-file", metavar="FILE", help="the authority that the server's TLS has")
    parser.add_argument("--group", help="the consumer group (default: one for this index alone)")
    parser.add_argument(
        "--dead-letters",
        metavar="TOPIC",
        help="for refused documents (default: OUTPUT.opensearch.dead or OUTPUT.solr.dead)",
    )
    parser.add_argument(
        "--drain", action="store_true", help="exit after what the topic held at the start"
    )


def main(args: argparse.Namespace) -> int:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,99}", args.name):
        raise ConfigError(
            f"--name {quote(args.name)}: use up to 100 lower-case letters, digits, _, . and -, "
            "and start with a letter or digit."
        )
    asyncio.run(_index(args))
    return 0


async def _index(args: argparse.Namespace) -> None:
    from tagmill.config.load import load_config
    from tagmill.indexers.documents import Layout
    from tagmill.indexers.indexer import Indexer, Job
    from tagmill.indexers.opensearch import OpenSearch
    from tagmill.indexers.server import Server
    from tagmill.indexers.solr import Solr
    from tagmill.monitoring.http import Health, serve
    from tagmill.monitoring.logs import configure_logging
    from tagmill.monitoring.signals import stop_on_signals

    engine = "opensearch" if args.solr is None else "solr"
    server = Server(getattr(args, engine), args.ca_file)
    config = load_config(args.config)
    kafka = config.settings.kafka
    dead_letters = args.dead_letters or f"{kafka.output}.{engine}.dead"
    if dead_letters in (kafka.output, kafka.dead_letters, *kafka.input_topics):
        raise ConfigError(f"--dead-letters: the worker uses {dead_letters}. Name another topic.")

    configure_logging()
    job = Job(
        kafka=kafka, name=args.name, dead_letters=dead_letters, group=args.group, drain=args.drain
    )
    index = (Solr if engine == "solr" else OpenSearch)(server, args.name)
    health = Health()
    indexer = Indexer(job, index, Layout(config.known_tags()), health)
    collect_seldom()
    with stop_on_signals() as stop:
        async with server, serve(config.settings.http.listen, health, "index"):
            await indexer.run(stop)
