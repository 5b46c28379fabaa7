import asyncio
import gzip
import json
from contextlib import asynccontextmanager, closing, suppress

import pytest
from aiohttp import ClientSession
from structlog.testing import capture_logs

from tagmill.cli.main import main
from tagmill.emitters.receiver import Receiver
from tagmill.emitters.receiver_access import TOKEN_VARIABLE, listening_address
from tagmill.events.settings import EventSettings
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import ConfigError
from tagmill.model.paths import file_id
from tagmill.model.settings import Limits
from tests.support import notifications as sent
from tests.support.decoding import decode, one
from tests.support.notifications import UPLOADS, encoded
from tests.support.tools import free_port, wait_until

TOKEN = "t0ken-of-the-test"
SKIPPED = sent.tusd(hook="pre-create")


@asynccontextmanager
async def receiving(brokers=None, topic="arrivals", token=None, **limits):
    """Give a function that posts. With no brokers, Kafka is away."""
    kafka = KafkaSettings(brokers=brokers or f"127.0.0.1:{free_port()}", input=topic)
    receiver = Receiver(kafka, EventSettings(), Limits(**limits), token)
    async with receiver.serve("127.0.0.1", 0) as port, ClientSession() as session:

        async def post(body, method="POST", **options):
            data = encoded(body) if isinstance(body, dict | list) else body
            url = f"http://127.0.0.1:{port}/events"
            async with session.request(method, url, data=data, **options) as response:
                post.headers = response.headers
                return response.status, await response.json() if method == "POST" else None

        post.health, post.port = receiver.health, port
        yield post


@pytest.mark.kafka
async def test_every_format_is_on_the_topic_as_a_native_arrival_once_it_is_answered(kafka):
    topic = kafka.topic()
    messages = [upload(f"qc/{name} ü+.pdf") for name, upload in UPLOADS.items()]
    async with receiving(kafka.brokers, topic) as post:
        for count, message in enumerate(messages, 1):
            assert await post(message) == (200, {"published": 1, "skipped": 0})
            assert kafka.end_offsets(topic) == {0: count}
        assert not post.health.problems
    for record, message in zip(kafka.read(topic), messages, strict=True):
        arrival = one(message)
        assert json.loads(record.value)["path"] == arrival.path
        assert decode(record.value) == [arrival]
        assert record.key.decode() == file_id(arrival.source, arrival.path)
        assert sent.COOKIE not in repr(record)


@pytest.mark.kafka
async def test_a_bad_event_is_named_and_costs_only_itself(kafka):
    topic = kafka.topic(max_message_bytes=2000)
    rename = {"kind": "renamed", "old_path": "a", "path": "b"}
    async with receiving(kafka.brokers, topic) as post:
        status, answer = await post([rename, {"path": "c", "size": "big"}, SKIPPED])
        assert (status, answer["published"], answer["skipped"], answer["refused"]) == (400, 2, 1, 1)
        assert answer["errors"][0]["message"].startswith('size is "big"')
        noise = {str(n): n**7 for n in range(2000)}
        status, answer = await post({"path": "d", "tags": noise})
        assert status == 413
        assert "max.message.bytes" in answer["errors"][0]["message"]
    assert [one(record.value).path for record in kafka.read(topic)] == ["a", "b"]


@pytest.mark.kafka
async def test_binary_cloudevents_and_compressed_bodies(kafka):
    topic = kafka.topic()
    cloud = sent.as_cloudevent(sent.event_grid("a%20%C3%BC"))
    headers = {f"Ce-{key}": value for key, value in cloud.items() if key != "data"}
    async with receiving(kafka.brokers, topic) as post:
        body = gzip.compress(encoded(cloud["data"]))
        assert (await post(body, headers=headers | {"Content-Encoding": "gzip"}))[0] == 200
    assert [one(record.value).path for record in kafka.read(topic)] == ["a ü"]


async def test_without_kafka_arrivals_get_503_but_tusd_may_still_start_uploads():
    async with receiving() as post:
        assert (await post(SKIPPED))[0] == 200
        assert (await post({"path": "a"}))[0] == 503
        assert "Retry-After" in post.headers
        assert "cannot reach the broker" in post.health.problems["kafka"]


@pytest.mark.kafka
async def test_it_becomes_ready_by_itself_when_kafka_comes(kafka, monkeypatch):
    async def pass_on(source, sink):
        with closing(sink), suppress(ConnectionError):
            while data := await source.read(1 << 16):
                sink.write(data)

    async def forward(reader, writer):
        broker_reader, broker_writer = await asyncio.open_connection(*kafka.brokers.split(":"))
        await asyncio.gather(pass_on(reader, broker_writer), pass_on(broker_reader, writer))

    monkeypatch.setattr("tagmill.emitters.receiver.PROBE_SECONDS", 0.05)
    topic, port = kafka.topic(), free_port()
    async with receiving(f"127.0.0.1:{port}", topic) as post:
        assert (await post({"path": "a"}))[0] == 503
        with closing(await asyncio.start_server(forward, "127.0.0.1", port)):
            await asyncio.to_thread(wait_until, lambda: not post.health.problems)
            assert (await post({"path": "b"}))[0] == 200
    assert [one(record.value).path for record in kafka.read(topic)] == ["b"]


async def test_a_body_past_the_limit_gets_413_however_it_comes():
    async def in_chunks():
        for _ in range(11):
            yield b" " * 100

    async with receiving(message_bytes=1000) as post:
        assert (await post(b"[]".ljust(1000)))[0] == 200
        status, answer = await post(b"[]".ljust(1001))
        assert status == 413
        assert "limits.message_bytes" in answer["errors"][0]["message"]
        assert (await post(in_chunks()))[0] == 413
        packed = gzip.compress(b" " * 100_000)
        assert (await post(packed, headers={"Content-Encoding": "gzip"}))[0] == 413


async def test_what_is_no_event_gets_400_and_floods_no_log():
    async with receiving() as post:
        with capture_logs() as logs:
            for body in (b"", b"\xff", encoded(sent.tusd())[:-3], [1] * 1000):
                status, answer = await post(body)
                assert (status, answer["errors"][0]["code"]) == (400, "bad_event")
                assert len(encoded(answer)) < 5000
    assert [line["event"] for line in logs].count("refused") == 1


async def test_handshakes_are_answered_and_no_url_is_fetched():
    visits = []
    bait = await asyncio.start_server(lambda _, writer: visits.append(writer), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{bait.sockets[0].getsockname()[1]}/confirm"
    validation = sent.event_grid_validation("c0de")
    validation["data"]["validationUrl"] = url
    async with bait, receiving() as post:
        status, answer = await post([validation])
        assert (status, answer["validationResponse"]) == (200, "c0de")
        origin = {"WebHook-Request-Origin": "eventgrid.azure.net", "WebHook-Request-Callback": url}
        assert (await post(None, "OPTIONS", headers=origin))[0] == 200
        assert post.headers["WebHook-Allowed-Origin"] == "*"
        with capture_logs() as logs:
            assert (await post({"Type": "SubscriptionConfirmation", "SubscribeURL": url}))[0] == 200
        assert url in [line.get("url") for line in logs]
    assert not visits


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"headers": {"Authorization": f"Bearer {TOKEN}"}}, 200),
        ({"headers": {"Authorization": "Basic dHVzZDp0MGtlbi1vZi10aGUtdGVzdA=="}}, 200),
        ({"params": {"access_token": TOKEN}}, 200),
        ({}, 401),
        ({"headers": {"Authorization": f"Bearer {TOKEN[:-1]}"}}, 401),
        ({"headers": {"Authorization": "Bearer ü"}}, 401),
        ({"headers": {"Authorization": "Basic ü="}}, 401),
    ],
)
async def test_the_token(options, status):
    async with receiving(token=TOKEN) as post:
        assert (await post(SKIPPED, **options))[0] == status


@pytest.mark.parametrize(
    "request_head",
    [
        # As curl sends a token that came from a file with Windows line ends.
        f"POST /events HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {TOKEN}\r",
        f"POST /events?access_token={TOKEN}&site=New York HTTP/1.1\r\nHost: h",
    ],
)
async def test_a_malformed_request_is_logged_without_its_token(request_head, caplog):
    async with receiving(token=TOKEN) as post:
        with capture_logs() as logs:
            reader, writer = await asyncio.open_connection("127.0.0.1", post.port)
            with closing(writer):
                writer.write(f"{request_head}\r\n\r\n".encode())
                assert b" 400 " in await reader.readline()
    assert TOKEN not in caplog.text + repr(logs)
    assert "refused a malformed request" in [line["event"] for line in logs]


async def test_a_web_page_cannot_post_to_loopback():
    async with receiving() as post:
        assert (await post(SKIPPED, headers={"Origin": "https://example.org"}))[0] == 403


@pytest.mark.parametrize("listen", ["0.0.0.0:1", ":1", "[::]:1", "192.0.2.1:1", "example.org:1"])
def test_only_loopback_needs_no_token(listen):
    with pytest.raises(ConfigError, match="needs a token"):
        listening_address(listen, None)
    assert listening_address(listen, TOKEN)[1] == 1


def test_loopback_addresses():
    assert listening_address("[::1]:80", None) == ("::1", 80)
    assert listening_address("localhost:0", None) == ("localhost", 0)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--listen", "9820"], "HOST:PORT"),
        (["--token-file", "missing"], "cannot read missing"),
        (["--token-file", "blank"], "holds no token"),
    ],
)
def test_a_wrong_call_has_status_2(arguments, says, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    (tmp_path / "blank").write_text("\n")
    assert main(["receive", *arguments]) == 2
    assert says in capsys.readouterr().err
