"""HTTP to a search server: TLS, basic authentication, and which answers mean "try again"."""

import base64
import os
import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

import aiohttp
import msgspec

from tagmill.indexers.index import BadRequest, IndexGone
from tagmill.model.errors import ConfigError, Unavailable, quote

REQUEST_SECONDS = 30
_REASON_CHARS = 500
_SECRET_PARTS = re.compile(r"(?<=//)[^/]*@|[?#].*")  # of a URL
_USERNAME = "TAGMILL_INDEX_USERNAME"
_PASSWORD = "TAGMILL_INDEX_PASSWORD"
_PASSWORD_FILE = "TAGMILL_INDEX_PASSWORD_FILE"


class Reply(NamedTuple):
    status: int
    body: bytes


class Server:
    """`url` never holds credentials, and no message of this class does."""

    def __init__(self, url: str, ca_file: str | None = None) -> None:
        self.url, username, password = _split_credentials(url)
        username = os.environ.get(_USERNAME) or username
        password = _password_from_environment() or password
        if password and not username:
            raise ConfigError(f"The index has a password and no user. Set {_USERNAME}.")
        token = base64.b64encode(f"{username}:{password}".encode()).decode()
        self._headers = {"Authorization": f"Basic {token}"} if username else {}
        self._secrets = [token, password] if password else []
        if ca_file and not self.url.startswith("https:"):
            raise ConfigError("--ca-file is for a URL that starts with https://.")
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if ca_file else True
        except OSError as error:
            raise ConfigError(f"--ca-file {ca_file}: {error.strerror or error}") from None

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls),
            timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
            # Compressing answers costs the server more than it saves.
            headers={**self._headers, "Accept-Encoding": "identity"},
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def request(
        self,
        method: str,
        path: str,
        body: bytes | Mapping[str, Any] | None = None,
        content_type: str = "application/json",
    ) -> Reply:
        """Return an answer of 200, 201, 400, 404, 409 or 413. Any other is an outage."""
        data = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        try:
            async with self._session.request(
                method,
                self.url + path,
                data=data and aiohttp.BytesPayload(data, content_type=content_type),
                allow_redirects=False,
            ) as response:
                reply = Reply(response.status, await response.read())
                location = response.headers.get("Location")
        except aiohttp.ClientConnectorCertificateError as error:
            cause = error.certificate_error
            raise self.outage(f"its certificate is not trusted ({cause}). See --ca-file") from None
        except TimeoutError:
            raise self.outage(f"no answer within {REQUEST_SECONDS} s") from None
        except aiohttp.ClientError as error:
            raise self.outage(self._redact(str(error))) from None
        if reply.status == 401:
            raise self.outage(f"HTTP 401. Check {_USERNAME} and {_PASSWORD}")
        if location and 300 <= reply.status < 400:  # not followed: the login is for this host
            place = self.show(_SECRET_PARTS.sub("", location))
            raise self.outage(f"HTTP {reply.status}, a redirect to {place}. Give the final URL")
        if reply.status not in (200, 201, 400, 404, 409, 413):
            raise self.outage(self.explain(reply))
        return reply

    def parse(self, reply: Reply, shape: Any = Any) -> Any:
        """Decode a successful answer. A proxy's own page must not pass for an acknowledgement."""
        if reply.status == 404:
            raise IndexGone(self.explain(reply))
        if reply.status >= 400:
            raise BadRequest(self.explain(reply))
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except msgspec.DecodeError:
            raise self.unexpected(reply) from None

    def unexpected(self, reply: Reply) -> Unavailable:
        return self.outage(f"an unexpected answer, {self.explain(reply)}")

    def explain(self, reply: Reply) -> str:
        text = reply.body.decode(errors="replace")
        try:
            error = msgspec.json.decode(reply.body)["error"]
            text = str(error.get("details") or error.get("msg") or error["reason"])
        except (msgspec.DecodeError, LookupError, TypeError, AttributeError):
            text = " ".join(text.split())
        return f"HTTP {reply.status}: {self.show(text)}"

    def show(self, text: str) -> str:
        return quote(self._redact(text), _REASON_CHARS)

    def _redact(self, text: str) -> str:
        """A server, or a proxy before it, may repeat what it was sent."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def outage(self, cause: str) -> Unavailable:
        return Unavailable("index", f"the index at {self.url} is unavailable: {cause}")


def _split_credentials(url: str) -> tuple[str, str, str]:
    try:
        parts = urlsplit(url)
        # An unescaped /, ? or # in a password would carry the rest of it out of its place.
        stray = "@" in parts.path or parts.query or parts.fragment
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or stray:
        raise ConfigError(
            "The index's URL must look like http://localhost:9200 or https://search.example/solr. "
            f"A user and password can go in {_USERNAME} and {_PASSWORD}."
        )
    bare = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return bare, unquote(parts.username or ""), unquote(parts.password or "")


def _password_from_environment() -> str | None:
    if not (path := os.environ.get(_PASSWORD_FILE)):
        return os.environ.get(_PASSWORD)
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise ConfigError(f"{_PASSWORD_FILE}: cannot read {path}: {cause}") from None
