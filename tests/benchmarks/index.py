"""The indexer against a bare bulk loader that sends the same documents to the same server.

The loader's requests are encoded before its clock starts, and it sends them one after the other.
The indexer also reads Kafka, builds the documents, looks up what it holds of each file, and
commits. Its clock runs from its first batch to its exit. A second loader has several requests in
flight, which shows what that further work costs when the cores are the limit.
"""

import asyncio
import contextlib
import gc
import os
import statistics
import sys
import time

import aiohttp

from tagmill.cli.garbage import collect_seldom
from tagmill.indexers import opensearch, solr
from tagmill.indexers.documents import Layout
from tagmill.indexers.indexer import Indexer, Job
from tagmill.indexers.server import Server
from tagmill.indexers.subscription import parse_event
from tagmill.indexers.writer import REQUEST_WRITES
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.values import INTEGER, TEXT
from tagmill.monitoring.http import Health
from tagmill.monitoring.logs import configure_logging
from tests.indexers.events import event, file_id
from tests.support.kafka import Cluster, Kafka, unique
from tests.support.opensearch import OpenSearch
from tests.support.solr import Solr

EVENTS = 100_000
WARM_UPS, ROUNDS = 2, 5
AT_ONCE = 4
ENGINES = {OpenSearch: opensearch.OpenSearch, Solr: solr.Solr}
TEXTS = ["Site", "Product", "Batch", "Run", "DataType"]
LAYOUT = Layout(dict.fromkeys(TEXTS, TEXT) | {"Year": INTEGER})


def standard_event(number):
    """One file with six tags: the worst case, since each document needs a look-up of its own."""
    site, year, run = f"site{number % 7}", 2000 + number % 26, str(number % 9)
    path = f"/data/{site}/LABDATA/Analysis/E{number}-{year}-{run}.pdf"
    texts = dict(zip(TEXTS, [site, "Analysis", f"E{number}", run, "Report"], strict=True))
    return file_id(path), event(path, 1_772_357_400_000 + number, tags=texts | {"Year": year})


def bulk_requests(kind, values):
    events = [(parse_event(value), value) for value in values]
    documents = [(one.id.encode(), LAYOUT.document(one, value)) for one, value in events]
    for start in range(0, len(documents), REQUEST_WRITES):
        chunk = documents[start : start + REQUEST_WRITES]
        if kind == "solr":
            yield b"[%b]" % b",".join(body for _, body in chunk)
        else:
            yield b"".join(b'{"index":{"_id":"%b"}}\n%b\n' % pair for pair in chunk)


async def load(server, name, requests, in_flight):
    handler = "update?commitWithin=1000" if server.kind == "solr" else "_bulk?filter_path=errors"
    headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    remaining = iter(requests)

    async def send(session):
        for body in remaining:
            payload = aiohttp.BytesPayload(body)
            async with session.post(f"{server.url}/{name}/{handler}", data=payload) as reply:
                await reply.read()

    async with aiohttp.ClientSession(headers=headers) as session:
        began = time.perf_counter()
        await asyncio.gather(*(send(session) for _ in range(in_flight)))
        return time.perf_counter() - began


async def index(engine, name, settings):
    read, began = engine.read, []

    async def timed_read(store, file_ids):
        if len(file_ids) > 1:  # Solr's set-up reads one
            began.append(time.perf_counter())
        return await read(store, file_ids)

    engine.read = timed_read
    job = Job(kafka=settings, name=name, dead_letters=f"{settings.output}.dead", drain=True)
    await Indexer(job, engine, LAYOUT, Health()).run(asyncio.Event())
    return time.perf_counter() - began[0]


async def rate(server, settings, requests, in_flight):
    """Documents a second into a new index: by the loader, or with no `in_flight` the indexer."""
    name = unique("bench")
    async with Server(server.url) as connection:
        engine = ENGINES[type(server)](connection, name)
        await engine.prepare(LAYOUT.fields)
        if in_flight:
            seconds = await load(server, name, requests, in_flight)
        else:
            seconds = await index(engine, name, settings)
    assert server.count(name) == EVENTS
    server.drop(name)
    return EVENTS / seconds


def measure(servers=tuple(ENGINES)) -> list[dict]:
    configure_logging(level=40)
    rows = []
    with contextlib.ExitStack() as stack:
        brokers = os.environ.get("TAGMILL_TEST_BROKERS") or stack.enter_context(Cluster()).brokers
        kafka = Kafka(brokers)
        settings = KafkaSettings(brokers=brokers, output=kafka.topic(12))
        records = list(map(standard_event, range(EVENTS)))
        kafka.produce(settings.output, records, {"compression.type": settings.compression})
        for start in servers:
            requests = list(bulk_requests(start.kind, [value for _, value in records]))
            stack.callback(gc.set_threshold, *gc.get_threshold())
            collect_seldom()  # as the command does
            stack.callback(gc.unfreeze)
            with start(jvm=()) as server:
                rounds = [
                    [asyncio.run(rate(server, settings, requests, n)) for n in (1, 0, AT_ONCE)]
                    for _ in range(WARM_UPS + ROUNDS)
                ][WARM_UPS:]
            plain, ours, parallel = map(statistics.median, zip(*rounds, strict=True))
            for loader, floor, goal in [
                ("one request at a time", plain, "0.80"),
                (f"{AT_ONCE} requests at a time", parallel, ""),
            ]:
                rows.append(
                    {
                        "case": f"{start.__name__}; loader with {loader}",
                        "index, documents/s": round(ours),
                        "loader, documents/s": round(floor),
                        "ratio": round(ours / floor, 2),
                        "goal": goal,
                    }
                )
    return rows


if __name__ == "__main__":
    print(*measure([one for one in ENGINES if one.kind in sys.argv] or ENGINES), sep="\n")
