"""Takes notifications over HTTP, and publishes them as native arrivals.

A 2xx answer means that Kafka has acknowledged every arrival in the request. It is always 200 with
a JSON object, which is the one answer that tusd, SFTPGo and Event Grid all accept.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import unquote

import msgspec
import structlog
from aiohttp import web
from aiohttp.http import HttpProcessingError

from tagmill.emitters.emitter import Emitter
from tagmill.emitters.receiver_access import has_token
from tagmill.events.arrival import Arrival, Item
from tagmill.events.decoding import Decoder
from tagmill.events.fields import bad_event, find, too_large
from tagmill.events.formats.base import HANDSHAKE, HEADERS
from tagmill.events.message import Headers
from tagmill.events.parsing import as_text, parse
from tagmill.events.settings import EventSettings
from tagmill.kafka.settings import KafkaSettings
from tagmill.kafka.topics import ensure_topics
from tagmill.model.errors import Code, EventError, Unavailable, quote
from tagmill.model.settings import Limits
from tagmill.monitoring.http import Health
from tagmill.monitoring.logs import Throttle
from tagmill.monitoring.metrics import RECEIVE_EVENTS, RECEIVE_REQUESTS

BODY_SECONDS = 60
PROBE_SECONDS = 5
SHUTDOWN_SECONDS = 25
LISTED_ERRORS = 10  # tusd reads no more than 5 KB of an answer
LARGE_BODY = 256 * 1024

log = structlog.get_logger()
_server_log = logging.getLogger("aiohttp.server.receive")
_PUBLISHED, _SKIPPED, _REFUSED = map(RECEIVE_EVENTS.labels, ("published", "skipped", "refused"))


class Receiver:
    def __init__(
        self, kafka: KafkaSettings, events: EventSettings, limits: Limits, token: str | None = None
    ) -> None:
        self.health = Health()
        self._kafka = kafka
        self._emitter = Emitter(kafka)
        self._decoder = Decoder(events, limits)
        self._most_bytes = limits.message_bytes
        self._token = token
        self._throttle = Throttle()

    @asynccontextmanager
    async def serve(self, host: str, port: int) -> AsyncIterator[int]:
        """Give the port. It serves even while Kafka is away, and leaves with no request open."""
        app = web.Application(client_max_size=self._most_bytes + 1)
        app.add_routes([web.post("/events", self._post), web.options("/events", self._options)])
        # An access log would show a token that came in the URL.
        runner = web.AppRunner(
            app, access_log=None, logger=_server_log, shutdown_timeout=SHUTDOWN_SECONDS
        )
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self._emitter.close)
            _server_log.addFilter(self._unless_malformed)
            stack.callback(_server_log.removeFilter, self._unless_malformed)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, host or None, port).start()
            except OSError as error:
                raise Unavailable(
                    "http", f"cannot listen on {host}:{port}: {error.strerror}. Change --listen."
                ) from None
            self.health.report("kafka", "connecting to Kafka")
            stack.callback(asyncio.create_task(self._watch_kafka()).cancel)
            port = runner.addresses[0][1]
            log.info("receiving at /events", host=host, port=port)
            yield port

    def _unless_malformed(self, record: logging.LogRecord) -> bool:
        """aiohttp logs each such request with a traceback that quotes it, token and all."""
        error = record.exc_info and record.exc_info[1]
        if not isinstance(error, HttpProcessingError | web.RequestPayloadError):
            return True
        if times := self._throttle.admit("malformed"):
            log.warning("refused a malformed request", cause=type(error).__name__, times=times)
        return False

    async def _watch_kafka(self) -> None:
        """Keep `/readyz` true to the facts, also while a load balancer sends no requests."""
        topic = self._kafka.input_topics[0]
        while True:
            try:
                (await ensure_topics(self._kafka, [topic]))[topic].require("Write")
                self._kafka_is_there()
            except Unavailable as error:
                self._kafka_is_away(error)
            await asyncio.sleep(PROBE_SECONDS)

    def _kafka_is_there(self) -> None:
        if self.health.clear("kafka"):
            log.info("connected to Kafka")

    def _kafka_is_away(self, error: Unavailable) -> None:
        self.health.report("kafka", error.message)
        if self._throttle.admit(error.reason):
            log.warning("cannot publish", reason=error.reason, cause=error.message)

    async def _options(self, request: web.Request) -> web.Response:
        """The handshake of a CloudEvents webhook, which Event Grid makes. It grants nothing."""
        headers = {"Allow": "POST, OPTIONS"}
        if "WebHook-Request-Origin" in request.headers:
            headers |= {"WebHook-Allowed-Origin": "*", "WebHook-Allowed-Rate": "*"}
        return web.Response(headers=headers)

    async def _post(self, request: web.Request) -> web.Response:
        response = await self._answer(request)
        RECEIVE_REQUESTS.labels(response.status).inc()
        return response

    async def _answer(self, request: web.Request) -> web.Response:
        if self._token and not has_token(request, self._token):
            response = _refusal(401, "unauthorized", "Send the token as Authorization: Bearer.")
            # SNS sends a URL's password only when it is asked for it.
            response.headers.add("WWW-Authenticate", 'Basic realm="tagmill"')
            response.headers.add("WWW-Authenticate", 'Bearer realm="tagmill"')
            return response
        if not self._token and "Origin" in request.headers:
            # Loopback is open to every web page that is viewed on this machine.
            return _refusal(403, "forbidden", "Posts from web pages need a token to be set.")
        try:
            body = await self._body(request)
            headers = _event_headers(request)
            if len(body) > LARGE_BODY:
                items = await asyncio.to_thread(self._decoder.decode, body, headers)
            else:
                items = self._decoder.decode(body, headers)
            answer = await self._publish(items)
            if items[0] is HANDSHAKE:
                answer |= self._handshake(body)
        except EventError as error:
            self._note_refusals([error])
            return _refusal(413 if error.code == Code.TOO_LARGE else 400, error.code, error.message)
        except TimeoutError:
            return _refusal(408, Code.TIMEOUT, f"The body took over {BODY_SECONDS} seconds.")
        except Unavailable as error:
            self._kafka_is_away(error)
            # The cause names brokers and users, so it is for the log.
            response = _refusal(503, "unavailable", "Kafka did not acknowledge. Send it again.")
            response.headers["Retry-After"] = str(PROBE_SECONDS)
            return response
        return _json(400 if "errors" in answer else 200, answer)

    async def _body(self, request: web.Request) -> bytes:
        try:
            if (request.content_length or 0) <= self._most_bytes:
                async with asyncio.timeout(BODY_SECONDS):
                    body = await request.read()
                if len(body) <= self._most_bytes:
                    return body
        except web.HTTPRequestEntityTooLarge:
            pass
        except (web.RequestPayloadError, ConnectionError):
            raise bad_event("The body is cut short, or is not in its Content-Encoding.") from None
        raise too_large(
            f"The body is over limits.message_bytes, which is {self._most_bytes:,}. "
            "Split it, or raise the limit."
        )

    async def _publish(self, items: Sequence[Item]) -> dict[str, Any]:
        """A bad event costs only itself: the others are published, and the answer lists it."""
        arrivals = [item for item in items if isinstance(item, Arrival)]
        errors = {n: item for n, item in enumerate(items) if isinstance(item, EventError)}
        if arrivals:
            try:
                await self._emitter.send(arrivals)
            except RecursionError:
                raise too_large("A tag is nested far deeper than limits.nesting.") from None
            self._kafka_is_there()
            _PUBLISHED.inc(len(arrivals))
        if skipped := len(items) - len(arrivals) - len(errors):
            _SKIPPED.inc(skipped)
        answer: dict[str, Any] = {"published": len(arrivals), "skipped": skipped}
        if errors:
            self._note_refusals(list(errors.values()))
            answer["refused"] = len(errors)
            answer["errors"] = [
                {"item": n, "code": errors[n].code, "message": errors[n].message}
                for n in list(errors)[:LISTED_ERRORS]
            ]
        return answer

    def _note_refusals(self, errors: list[EventError]) -> None:
        _REFUSED.inc(len(errors))
        if times := self._throttle.admit(errors[0].code, len(errors)):
            log.warning("refused", code=errors[0].code, cause=errors[0].message, times=times)

    def _handshake(self, body: bytes) -> dict[str, Any]:
        message = parse(as_text(body))
        url = find(message, "SubscribeURL")
        if isinstance(url, str) and self._throttle.admit("subscription"):
            log.warning("to confirm SNS, check and open this", url=quote(url, 2000)[1:-1])
        code = find(message, "0.data.validationCode") or find(message, "data.validationCode")
        return {"validationResponse": code} if isinstance(code, str) else {}


def _event_headers(request: web.Request) -> Headers:
    """Those that describe the event. CloudEvents percent-encodes its own in HTTP."""
    return [
        (name, (unquote(value) if name.startswith("ce-") else value).encode(errors="replace"))
        for key, value in request.headers.items()
        if (name := key.lower()) in HEADERS
    ]


def _json(status: int, answer: dict[str, Any]) -> web.Response:
    body = msgspec.json.encode(answer)
    return web.Response(status=status, body=body, content_type="application/json")


def _refusal(status: int, code: str, message: str) -> web.Response:
    return _json(status, {"errors": [{"code": code, "message": message}]})
