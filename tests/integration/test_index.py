"""`tagmill index` on real OpenSearch and Solr servers, one after the other."""

import asyncio
import base64
import itertools
import json
import os
import ssl
import subprocess

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from tagmill.indexers import opensearch, solr
from tagmill.indexers.documents import FIXED_FIELDS
from tagmill.indexers.index import BadRequest, IndexGone, Write
from tagmill.indexers.server import Server
from tagmill.indexers.subscription import parse_event
from tagmill.model.errors import ConfigError, Unavailable
from tests.indexers.events import created, event, file_id, ids, removed, version_removed
from tests.indexers.hostile import hostile_tags
from tests.support.indexing import Setup, WatchProcess, tag_pair
from tests.support.kafka import unique
from tests.support.opensearch import OpenSearch
from tests.support.search_server import phrase
from tests.support.secure_kafka import Authority
from tests.support.solr import Solr
from tests.support.tools import TAGMILL

pytestmark = [pytest.mark.full, pytest.mark.kafka]


@pytest.fixture(scope="module", params=[OpenSearch, Solr])
def server(request):
    with request.param() as running:
        yield running


FOLDER = """
pipelines:
  - name: orders
    root: ./inbox
    depth: 0
    read: {format: table, columns: [Customer]}
    template: {Year: {type: integer}, Site: {allowed: [north, south]}}
    stages:
      - {type: extract, layout: '{Site}-{Year}.csv'}
      - {type: sequence, level: datapage, every: 1}
  - name: reports
    root: ./inbox/reports
    template: {Site: {allowed: [north, south]}}
    stages:
      - {type: extract, layout: '{Site}-{Topic}.txt'}
"""


def test_the_index_follows_a_watched_folder(kafka, tmp_path, server):
    inbox = tmp_path / "inbox"
    reports = inbox / "reports"
    reports.mkdir(parents=True)
    with Setup(kafka, tmp_path, server, FOLDER) as setup:
        worker, indexer = setup.start(), setup.indexer()
        watching = [inbox, "--settle", "0.2", "--state", tmp_path / "state"]
        setup.workers.append(WatchProcess(setup.config, *watching))

        def finds(query, *expected):
            def found():
                hits = setup.search(query).values()
                return sorted((hit["file.name"], hit["sequence.index"]) for hit in hits)

            indexer.until(lambda: found() == list(expected), f"{expected} for {query}")

        indexer.wait_ready()
        orders = inbox / "north-2022.csv"
        orders.write_text("Customer\nAda\nBo\nCy\n")
        finds("tags.Year:[2020 TO 2022]", *((orders.name, number) for number in range(3)))
        finds('tag_pairs:"Customer=Cy" AND tags.Site:north', (orders.name, 2))
        finds("tags.Customer:Cy", (orders.name, 2))  # named by `read`, and in no template

        orders.write_text("Customer\nDi\n")
        finds("*:*", (orders.name, 0))
        finds("text:di", (orders.name, 0))

        renamed = orders.rename(inbox / "south-2023.csv")
        finds("*:*", (renamed.name, 0))
        finds("tags.Site:south AND tags.Year:2023", (renamed.name, 0))

        renamed.unlink()
        finds("*:*")

        # Two files fail. One is deleted before the configuration is mended and both are replayed.
        for name in ("west-deleted.txt", "west-kept.txt"):
            (reports / name).write_text("text")
        kafka.wait_for(setup.dead_letters, 2)
        (reports / "west-deleted.txt").unlink()
        worker.until(lambda: setup.events()[-1]["file"]["name"] == "west-deleted.txt")
        assert worker.stop() == 0
        setup.config.write_text(setup.config.read_text().replace("north, south", "west"))
        subprocess.run([TAGMILL, "dead-letters", "replay", "-c", setup.config], check=True)
        setup.drain()
        replayed = {(one["file"]["name"], one["kind"]) for one in setup.events()[-2:]}
        assert replayed == {("west-deleted.txt", "created"), ("west-kept.txt", "created")}
        indexer.until(lambda: indexer.metric("tagmill_index_events_total", outcome="ignored"))
        finds("*:*", ("west-kept.txt", 0))

        assert indexer.alive() and indexer.ready()
        assert indexer.stop() == 0


def test_records_work_across_restarts_and_tags_have_their_types(kafka, tmp_path, server):
    typed = {"Größe in kg": 9.5, "Made": "2026-03-01", "Sound": True, "Lots": ["a b", "c"]}
    with Setup(kafka, tmp_path, server) as setup:
        setup.index(
            created("/shrinks", 5, 4)
            + created("/old-version", 5, 1, "v2")
            + created("/held-version", 5, 2, "v1")
            + removed("/gone", 5)
            + created("/single", 5, 1, "v1")
            + created("/tie", 5, 3, v="first")
            + created("/typed", 5, **typed)
            + created("/heavier", 5, **{"Größe in kg": 10})
        )
        setup.index(
            created("/shrinks", 6, 2)
            + version_removed("/old-version", 6, "v1")
            + version_removed("/held-version", 6, "v1")
            + created("/gone", 4)
            + removed("/typed", 4)
            + version_removed("/single", 6, "v1")
            + created("/tie", 5, 1, v="second")
        )
        left = ["/old-version", "/tie", "/typed", "/heavier"]
        assert set(setup.search()) == {*ids("/shrinks", 2), *map(file_id, left)}
        assert list(setup.search('tag_pairs:"v=second"')) == [file_id("/tie")]
        for query in [
            "tags.Größe_x20_in_x20_kg:[2 TO 9.75]",
            "tags.Made:[2026-02-28T00:00:00Z TO *]",
            "tags.Sound:true",
            'tags.Lots:"a b"',
            "tag_names:Sound",
        ]:
            assert list(setup.search(query)) == [file_id("/typed")], query

        # A tag may be declared later, but its type may not change.
        setup.config.write_text(setup.config.read_text() + "      Later: {type: integer}\n")
        setup.index(created("/later", 5, Later=3))
        assert list(setup.search("tags.Later:[1 TO 10]")) == [file_id("/later")]
        setup.config.write_text(setup.config.read_text().replace("integer", "date"))
        assert "choose another --name" in setup.index(status=2)


def test_a_refused_document_is_a_dead_letter_and_can_be_sent_again(kafka, tmp_path, server):
    with Setup(kafka, tmp_path, server) as setup:
        setup.index(created("/a", 1, Host="1"))
        # Someone has the tag made into a number. Their Solr also passes over errors with 200.
        if server.kind == "solr":
            copy = {"source": "tags.Host", "dest": "host"}
            change = {"add-field": {"name": "host", "type": "long"}, "add-copy-field": copy}
            server.call("POST", f"/{setup.name}/schema", change)
            tolerant = {"name": "tolerant", "class": "solr.TolerantUpdateProcessorFactory"}
            server.call("POST", f"/{setup.name}/config", {"add-updateprocessor": tolerant})
            server.set_update_defaults(setup.name, {"processor": "tolerant"})
            mending = "POST", f"/{setup.name}/schema", {"delete-copy-field": copy}
        else:
            script = {"source": "ctx.host = Long.parseLong(ctx['tags.Host'])"}
            server.call("PUT", "/_ingest/pipeline/host", {"processors": [{"script": script}]})
            server.call("PUT", f"/{setup.name}/_settings", {"default_pipeline": "host"})
            mending = "PUT", f"/{setup.name}/_settings", {"default_pipeline": None}
        good = [event(f"/{number}", 2, tags={"Host": str(number)}) for number in range(20)]
        setup.index(good[:7] + created("/a", 2, Host="seven") + good[7:])

        assert set(setup.search()) == {file_id(f"/{number}") for number in range(20)}
        (letter,) = setup.refusals()
        assert [letter.value] == created("/a", 2, Host="seven")
        assert b"seven" in letter.headers["tagmill.message"]

        # From here on, the manual's steps.
        topic = {"TAGMILL_KAFKA_DEAD_LETTERS": f"{setup.output}.{server.kind}.dead"}
        command = [TAGMILL, "dead-letters", "list", "-c", setup.config]
        assert b"1  refused" in subprocess.check_output(command, env=os.environ | topic)
        server.call(*mending)
        assert setup.indexer("--drain", "--group", unique()).wait() == 0
        assert list(setup.search("tags.Host:seven")) == [file_id("/a")]
        assert (len(setup.search()), len(setup.refusals())) == (21, 1)


def test_a_blocked_index_is_waited_for_and_no_document_is_blamed(kafka, tmp_path, server):
    with Setup(kafka, tmp_path, server) as setup:
        indexer = setup.indexer().wait_ready()
        for number, block in enumerate(server.blocks, 1):
            with block(server, setup.name):
                kafka.produce(setup.output, created(f"/{number}", 1))
                indexer.until(lambda: not indexer.ready())
                assert indexer.alive()
                indexer.until(lambda: indexer.metric("tagmill_index_lag") == 1)
            indexer.until(lambda number=number: len(setup.search()) == number)
            indexer.wait_ready()
        assert setup.refusals() == []
        assert indexer.metric("tagmill_index_retries_total", reason="index") >= number
        indexer.until(lambda: indexer.metric("tagmill_index_batch_seconds_count") == number)
        indexer.until(lambda: indexer.metric("tagmill_index_lag") == 0)


HOSTILE = """
pipelines:
  - {name: cleaned, root: /cleaned}
  - {name: raw, root: /raw, clean: {builtin: false}}
  - {name: declares, template: {Year: {type: integer}, Made: {type: date}}}
"""


def test_hostile_tags_are_all_indexed(kafka, tmp_path, server):
    arrivals = [
        json.dumps({"path": f"/{'raw' if number % 2 else 'cleaned'}/{number}", "tags": tags})
        for number, tags in enumerate(hostile_tags(10_000))
    ]
    with Setup(kafka, tmp_path, server, HOSTILE) as setup:
        kafka.produce(setup.input, arrivals)
        setup.drain(240)
        setup.index()

        assert setup.letters() == setup.refusals() == []
        assert server.count(setup.name) == 10_000
        assert server.field_count(setup.name) < len(FIXED_FIELDS) + 25
        published = [(parse_event(one.value), one.value) for one in kafka.read(setup.output)]
        tagged = [pair for pair in published if pair[0].tags]  # a blank text is an absent tag
        assert len(tagged) > 8000
        for one, original in tagged[::67]:
            ((name, value),) = one.tags.items()
            pair = tag_pair(name, value[0] if isinstance(value, list) else value)
            hits = setup.search(f"id:{one.id} AND {phrase('tag_pairs', pair)}").values()
            assert [hit["event"].encode() for hit in hits] == [original], ascii(pair[:200])


def test_an_index_that_guesses_refuses_some_of_the_same_tags(server):
    name = unique("raw")
    server.create_plain(name)
    accepted = [server.put_plain(name, tags) for tags in hostile_tags(40)]
    print(f"{server.kind} refused {accepted.count(False)} of {len(accepted)}")
    assert any(accepted) and not all(accepted)


async def test_tls_a_password_and_a_busy_server(kafka, tmp_path, server):
    """Through a proxy that asks for a password, and turns away two requests of every five."""
    password = "correct horse"
    token = base64.b64encode(f"ann:{password}".encode()).decode()
    busy = itertools.cycle([429, None, 503, None, None])
    direct = server.url.removesuffix(server.root)

    async def forward(request):
        if request.headers.get("Authorization") != f"Basic {token}":
            return web.Response(status=401)
        if request.path.endswith(("/_bulk", "/update")) and (status := next(busy)):
            return web.Response(status=status, text=f"too busy for {token}")
        body, headers = await request.read(), {"Content-Type": request.content_type}
        async with aiohttp.request(
            request.method, direct + request.path_qs, data=body or None, headers=headers
        ) as answer:
            return web.Response(status=answer.status, body=await answer.read())

    authority = Authority(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.issue("search")[2])
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", forward)
    site = Site(app)
    await site.start_server(ssl=tls)

    with Setup(kafka, tmp_path, server) as setup:

        async def index(*arguments, secret=password):
            login = {"TAGMILL_INDEX_USERNAME": "ann", "TAGMILL_INDEX_PASSWORD": secret}
            url = f"https://127.0.0.1:{site.port}"
            process = setup.indexer("--drain", *arguments, url=url, env=login)
            status = await asyncio.to_thread(process.wait)
            assert "horse" not in process.log() and token not in process.log()
            return status, process.log()

        setup.index()
        kafka.produce(setup.output, created("/a", 1, 3))
        status, log = await index()
        assert status == 1 and "certificate is not trusted" in log
        status, log = await index("--ca-file", authority.file, secret="wrong horse")
        assert status == 1 and "TAGMILL_INDEX_PASSWORD" in log
        status, log = await index("--ca-file", authority.file)
        assert status == 0 and "HTTP 429" in log
        assert set(setup.search()) == set(ids("/a", 3))
    await site.close()


def test_indexers_that_start_together_share_a_group_and_refill_a_deleted_index(
    kafka, tmp_path, server
):
    with Setup(kafka, tmp_path, server) as setup:
        pair = [setup.indexer(), setup.indexer()]
        kafka.produce(setup.output, created("/a", 1))
        groups = [one.until(lambda one=one: one.logged("indexing"))[0]["group"] for one in pair]
        assert groups[0] == groups[1]
        pair[0].until(setup.search)
        assert pair.pop().stop() == 0

        server.drop(setup.name)
        kafka.produce(setup.output, created("/b", 1))
        pair[0].until(lambda: len(setup.search()) == 2)
        assert list(setup.search("file.name:a")) == [file_id("/a")]


@pytest.fixture
async def index(server):
    """The indexer's client of an index that does not exist yet."""
    name = unique("files")
    async with Server(server.url) as http:
        client = {"opensearch": opensearch.OpenSearch, "solr": solr.Solr}[server.kind](http, name)
        client.name = name
        yield client


async def test_deletes_do_not_bring_a_deleted_index_back(index):
    with pytest.raises(IndexGone):
        await index.write("documents", [Write(file_id("/a"), 1)])
    with pytest.raises(IndexGone):
        await index.read("documents", [file_id("/a")])


async def test_a_document_that_no_search_has_seen_is_read_and_deleted(server, index):
    await index.prepare(FIXED_FIELDS)
    await index.write("documents", [Write("a", 7, b'{"id": "a", "time_ms": 7}')])
    assert (await index.read("documents", ["a", "b"]))["a"].time_ms == 7
    await index.write("documents", [Write("a", 8)])
    assert server.search(index.name) == {}


async def test_an_index_is_another_one_once_its_documents_are_deleted(server, index):
    identity = await index.prepare(FIXED_FIELDS)
    assert await index.prepare(FIXED_FIELDS) == identity
    server.drop(index.name, suffixes=[""])
    assert await index.prepare(FIXED_FIELDS) != identity


@pytest.mark.parametrize("server", [Solr], indirect=True)
async def test_a_field_that_solr_has_lost_is_not_blamed_on_a_document(server, index):
    await index.prepare(FIXED_FIELDS)
    server.call("POST", f"/{index.name}/schema", {"delete-field": {"name": "file.size"}})
    with pytest.raises(IndexGone, match="unknown field"):
        await index.write("documents", [Write("a", 1, b'{"id": "a", "file.size": 1}')])
    await index.prepare(FIXED_FIELDS)
    with pytest.raises(BadRequest):
        body = b'{"id": "a", "file.size": "[doc=a] unknown field"}'
        await index.write("documents", [Write("a", 1, body)])


@pytest.mark.parametrize("server", [OpenSearch], indirect=True)
async def test_opensearch_turns_away_a_request_that_was_overtaken(server, index):
    await index.prepare(FIXED_FIELDS)
    await index.write("documents", [Write("put", 2, b'{"time_ms": 2}'), Write("deleted", 2)])
    late = [Write("put", 1, b'{"time_ms": 1}'), Write("put", 1), Write("deleted", 1, b"{}")]
    assert await index.write("documents", late) == []
    assert server.search(index.name) == {"put": {"time_ms": 2}}


@pytest.mark.parametrize("server", [OpenSearch], indirect=True)
async def test_opensearch_needs_its_source_and_one_index_behind_the_alias(server, index):
    template = {"mappings": {"_source": {"enabled": False}}}
    definition = {"index_patterns": [f"{index.name}-*"], "template": template}
    server.call("PUT", f"/_index_template/{index.name}", definition)
    with pytest.raises(ConfigError, match="_source"):
        await index.prepare(FIXED_FIELDS)
    server.call("PUT", f"/{unique()}", {"aliases": {index.name: {}}})
    with pytest.raises(Unavailable, match="2 indexes"):
        await index.prepare(FIXED_FIELDS)


def test_an_index_of_another_format_is_not_touched(kafka, tmp_path, server):
    with Setup(kafka, tmp_path, server) as setup:
        setup.index()
        if server.kind == "solr":
            server.call(
                "POST", f"/{setup.name}-records/update", [{"id": "tagmill", "sequence.count": 2}]
            )
        else:
            server.call("PUT", f"/{setup.name}/_mapping", {"_meta": {"tagmill_format": 2}})
        assert "has format 2" in setup.index(created("/a", 1), status=2)
        assert not setup.search()


def test_a_url_with_an_index_in_it_is_explained(kafka, tmp_path, server):
    with Setup(kafka, tmp_path, server) as setup:
        process = setup.indexer(url=f"{server.url}/mine")
        assert process.wait() == 2
        assert "--name" in process.log()
