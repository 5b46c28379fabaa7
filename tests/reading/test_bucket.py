"""Answers that MinIO cannot be made to give, from a stand-in on loopback."""

import asyncio
import os
import ssl

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tagmill.model.errors import Unavailable
from tagmill.processor.processor import Processor
from tagmill.processor.runner import Runner
from tagmill.reading.storage import interface
from tests.reading.pipelines import arrival, configure
from tests.support.secure_kafka import Authority

HEADERS = {"ETag": '"1"', "Last-Modified": "Sun, 01 Mar 2026 09:30:00 GMT", "Content-Length": "9"}


def error(status, code):
    async def answer(_):
        body = f"<Error><Code>{code}</Code><Token-0>session-token</Token-0></Error>"
        return web.Response(status=status, text=body)

    return answer


def stored(text, **headers):
    async def answer(_):
        return web.Response(
            text=text, headers=HEADERS | {"Content-Length": str(len(text))} | headers
        )

    return answer


def in_turn(*answers):
    left = iter(answers)

    async def answer(request):
        return await next(left)(request)

    return answer


async def empty_listing(_):
    return web.Response(text="<ListBucketResult></ListBucketResult>")


async def silence(_):
    await asyncio.sleep(1000)


async def cut_short(request):
    await (response := web.StreamResponse(headers=HEADERS)).prepare(request)
    await response.write(b"half")
    request.transport.close()
    return response


@pytest.fixture
def fetch(monkeypatch):
    async def fetch(to_get, to_list=empty_listing, version=None, tls=None, **variables):
        app = web.Application()
        app.add_routes([web.get("/bucket/a", to_get), web.get("/bucket", to_list)])
        server = TestServer(app, host="127.0.0.1")
        await server.start_server(ssl=tls)
        async with server:
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                monkeypatch.delenv(name)
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"{server.scheme}://127.0.0.1:{server.port}")
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            config = configure("/", "source: s3://bucket\nread: {format: text}")
            message = arrival("a", source="s3://bucket", version=version)
            [deferred] = Processor(config).process([message])
            async with Runner(config) as runner:
                return (await runner.fetch(deferred))[0]

    return fetch


@pytest.mark.parametrize(
    ("status", "code"), [(400, "ExpiredToken"), (403, "AccessDenied"), (503, "SlowDown")]
)
async def test_a_store_that_refuses_everything_is_away(fetch, status, code):
    with pytest.raises(Unavailable, match=f"{status} {code}") as outage:
        await fetch(error(status, code), error(status, code))
    assert "session-token" not in str(outage.value)


@pytest.mark.parametrize(
    ("status", "code", "says"),
    [
        (403, "InvalidObjectState", "403 InvalidObjectState; it is archived"),
        (403, "AccessDenied", "403 AccessDenied; allow s3:GetObject"),
        (400, "KMS.DisabledException", "400 KMS.DisabledException"),
        (501, "NotImplemented", "501 NotImplemented"),
        (405, "MethodNotAllowed", "is missing"),
        (404, "NoSuchVersion", "is missing"),
    ],
)
async def test_one_refused_object_is_a_dead_letter(fetch, status, code, says):
    failure = await fetch(error(status, code), version="7")
    assert 'version "7" of "s3://bucket/a"' in failure.message
    assert says in failure.message


@pytest.mark.parametrize("code", ["RequestTimeout", "KMS.ThrottlingException"])
async def test_a_busy_store_is_away_though_it_blames_the_request(fetch, code):
    with pytest.raises(Unavailable, match=code):
        await fetch(error(400, code))


@pytest.mark.parametrize("first", [error(500, "InternalError"), error(400, "ExpiredToken")])
async def test_a_passing_failure_is_not_seen(fetch, first):
    assert (await fetch(in_turn(first, stored("text")))).data == b"text"


async def test_an_odd_key_in_the_listing_does_not_make_the_store_away(fetch):
    listing = stored(
        "<ListBucketResult><Contents><Key>x//y</Key><Size>1</Size>"
        "<LastModified>2026-03-01T09:30:00Z</LastModified></Contents></ListBucketResult>"
    )
    assert "archived" in (await fetch(error(403, "InvalidObjectState"), listing)).message


@pytest.mark.parametrize("header", ["Content-Disposition", "x-amz-meta-name"])
async def test_a_header_that_obstore_cannot_take_does_not_hold_up_the_partition(fetch, header):
    failure = await fetch(stored("text", **{header: "Müller.pdf"}))
    assert (failure.code, "is not ASCII" in failure.message) == ("unreadable_file", True)


@pytest.mark.parametrize(
    ("version", "latest_id", "expected"),
    [
        ("a" * 32, "b" * 32, b"pinned"),
        ("b" * 32, "b" * 32, b"latest"),
        ("e" * 32, "b" * 32, b"latest"),
        ("A" * 32 + "-2", "null", b"latest"),
    ],
)
async def test_a_version_id_that_looks_like_an_etag(fetch, version, latest_id, expected):
    async def answer(request):
        text = "pinned" if request.query.get("versionId") == version else "latest"
        return await stored(text, **{"ETag": f'"{"e" * 32}"', "x-amz-version-id": latest_id})(None)

    assert (await fetch(answer, version=version)).data == expected


@pytest.mark.parametrize(
    "answer", [error(301, "PermanentRedirect"), error(400, "AuthorizationHeaderMalformed")]
)
async def test_a_wrong_region_is_named(fetch, answer):
    with pytest.raises(Unavailable, match="set AWS_REGION"):
        await fetch(answer, answer)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWS_ENDPOINT_URL", "127.0.0.1:1"),
        ("AWS_ACCESS_KEY_ID", "hidden\n"),
        ("AWS_SESSION_TOKEN", "hidden\n"),
        ("AWS_CA_BUNDLE", "no-such-file.pem"),
    ],
)
async def test_a_mistyped_variable_is_named(fetch, name, value):
    with pytest.raises(Unavailable, match=name) as outage:
        await fetch(stored("text"), **{name: value})
    assert "hidden" not in str(outage.value)


async def test_a_private_certificate_needs_its_authority(fetch, tmp_path):
    authority = Authority(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*authority.issue("store")[:2])
    with pytest.raises(Unavailable, match=r"certificate is refused \(UnknownIssuer\)"):
        await fetch(stored("text"), tls=tls)
    assert (await fetch(stored("text"), tls=tls, AWS_CA_BUNDLE=str(authority.file))).data == b"text"


async def test_a_download_that_breaks_goes_on_where_it_was(fetch):
    async def rest(request):
        assert request.headers["Range"] == "bytes=4-8"
        headers = HEADERS | {"Content-Length": "5", "Content-Range": "bytes 4-8/9"}
        return web.Response(status=206, text=" more", headers=headers)

    assert (await fetch(in_turn(cut_short, rest))).data == b"half more"


async def test_half_an_object_is_an_outage(fetch):
    with pytest.raises(Unavailable):
        await fetch(cut_short)


async def test_a_store_that_says_nothing_is_away(fetch, monkeypatch):
    monkeypatch.setattr(interface, "STALL_SECONDS", 0.2)
    with pytest.raises(Unavailable, match="no answer"):
        await fetch(silence)
