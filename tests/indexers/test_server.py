import base64
import contextlib
import json
import traceback

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site

from tagmill.indexers.index import BadRequest, IndexGone, Write
from tagmill.indexers.opensearch import OpenSearch
from tagmill.indexers.server import Server
from tagmill.indexers.solr import Solr
from tagmill.model.errors import ConfigError, Unavailable
from tests.support.tools import free_port

SECRET = "s3crét/pass"
TOKEN = base64.b64encode(f"ann:{SECRET}".encode()).decode()
LOGIN = "ann:s3cr%C3%A9t%2Fpass@"
WRITES = [Write(name, 1, b"{}") for name in "abcde"]


@contextlib.asynccontextmanager
async def answering(status, body="{}", login=LOGIN, **headers):
    """A client, and the requests of a server that always gives this answer."""
    seen = []

    async def answer(request):
        seen.append(request)
        return web.Response(status=status, text=body, headers=headers)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with Site(app) as site, Server(f"http://{login}127.0.0.1:{site.port}/") as server:
        yield server, seen


@pytest.mark.parametrize("source", ["url", "variable", "file"])
async def test_logs_in(source, monkeypatch, tmp_path):
    (tmp_path / "password").write_bytes(f"{SECRET}\r\n".encode())
    if source != "url":
        monkeypatch.setenv("TAGMILL_INDEX_USERNAME", "ann")
        monkeypatch.setenv("TAGMILL_INDEX_PASSWORD", SECRET if source == "variable" else "other")
    if source == "file":
        monkeypatch.setenv("TAGMILL_INDEX_PASSWORD_FILE", str(tmp_path / "password"))
    async with answering(200, login=LOGIN if source == "url" else "") as (server, seen):
        await server.request("GET", "/")
    assert seen[0].headers["Authorization"] == f"Basic {TOKEN}"


@pytest.mark.parametrize("engine", [OpenSearch, Solr])
@pytest.mark.parametrize(
    ("status", "meaning"),
    [
        *((status, Unavailable) for status in (200, 307, 401, 403, 429, 500, 502, 503)),
        *((400, Unavailable), (413, BadRequest), (404, IndexGone)),
    ],
)
async def test_only_an_acknowledgement_is_success_and_no_error_holds_a_secret(
    engine, status, meaning
):
    page = f"<p>You sent {TOKEN}, that is ann and {SECRET}</p>"
    async with answering(status, page, Location="/elsewhere") as (server, seen):
        with pytest.raises(meaning) as caught:
            await engine(server, "files").write("documents", WRITES)
    shown = "".join(traceback.format_exception(caught.value))
    assert str(status) in str(caught.value)
    assert "s3cr" not in shown and TOKEN not in shown
    assert "/elsewhere" not in {request.path for request in seen}


@pytest.mark.parametrize("engine", [OpenSearch, Solr])
@pytest.mark.parametrize("body", ["", "{}", "[]", '{"errors": true, "items": [], "docs": []}'])
async def test_an_answer_that_leaves_something_out_is_an_outage(engine, body):
    async with answering(200, body) as (server, _):
        index = engine(server, "files")
        for call in (
            lambda: index.prepare({}),
            lambda: index.read("records", ["a"]),
            lambda: index.write("documents", WRITES),
        ):
            with pytest.raises(Unavailable, match="unexpected answer"):
                await call()


async def test_a_redirect_says_where_it_leads():
    location = "https://bo:word@search.example/login?ticket=abc"
    async with answering(301, "", Location=location) as (server, _):
        with pytest.raises(Unavailable, match=r'a redirect to "https://search.example/login"'):
            await server.request("GET", "/")


@pytest.mark.parametrize(
    ("status", "cause", "reason", "final"),
    [
        (400, "mapper_parsing", "no write index", [True]),
        (400, "illegal_argument", "unable to convert [no write index] to long", [True]),
        (500, "fail_processor", "not this one", [True]),
        (409, "version_conflict_engine", "newer", []),
        (429, "rejected_execution", "queue is full", [False]),
        (429, "cluster_block", "disk usage exceeded", [False]),
        (503, "unavailable_shards", "not active", [False]),
        (400, "index_closed", "closed", [False]),
        (400, "illegal_argument", "pipeline with id [x] does not exist", [False]),
        (400, "illegal_argument", "no write index is defined for alias [files]", [False]),
        (400, "illegal_argument", "number of documents in the index cannot exceed 9", [False]),
    ],
)
async def test_opensearch_tells_a_bad_document_from_a_fault_of_the_index(
    status, cause, reason, final
):
    failed = {"status": status, "error": {"type": f"{cause}_exception", "reason": reason}}
    body = {"errors": True, "items": [{"index": {"status": 201}}, {"index": failed}]}
    async with answering(200, json.dumps(body)) as (server, _):
        rejections = await OpenSearch(server, "files").write("documents", WRITES[:2])
    assert [item.final for item in rejections] == final
    assert all(item.write.id == "b" and reason in item.reason for item in rejections)


async def test_an_error_that_solr_is_made_to_tolerate_is_no_acknowledgement():
    header = {"status": 0, "errors": [{"type": "ADD", "id": "a", "message": "no room"}]}
    async with answering(200, json.dumps({"responseHeader": header})) as (server, _):
        with pytest.raises(Unavailable, match="no room"):
            await Solr(server, "files").write("documents", WRITES)


async def test_a_record_that_cannot_be_read_is_not_taken_for_a_missing_one():
    body = '{"docs": [{"error": {"type": "no_shard_available_action_exception"}}]}'
    async with answering(200, body) as (server, _):
        with pytest.raises(Unavailable, match="no_shard"):
            await OpenSearch(server, "files").read("records", ["a"])


async def test_a_closed_port_is_an_outage():
    port = free_port()
    async with Server(f"http://{LOGIN}127.0.0.1:{port}") as server:
        with pytest.raises(Unavailable, match=f"at http://127.0.0.1:{port} is unavailable"):
            await server.request("GET", "/")


@pytest.mark.parametrize(
    "url",
    [
        "localhost:9200",
        "ann:s3cret@localhost",
        "http://ann:s3cret/x@localhost",
        "http://ann:12/s3cret@localhost",
        "http://ann:12#s3cret@localhost",
        "http://ann:s3cret@[localhost",
        "http://ann:s3cret@localhost:port",
    ],
)
def test_a_wrong_url_is_refused_and_not_repeated(url):
    with pytest.raises(ConfigError, match="must look like") as caught:
        Server(url)
    assert "s3cret" not in str(caught.value)
