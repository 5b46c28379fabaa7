"""Who may post to the receiver."""

import hmac
import ipaddress
from base64 import b64decode
from contextlib import suppress

from aiohttp import web

from tagmill.model.address import host_and_port
from tagmill.model.errors import ConfigError, SettingError, quote

TOKEN_VARIABLE = "TAGMILL_RECEIVE_TOKEN"


def listening_address(listen: str, token: str | None) -> tuple[str, int]:
    """Split HOST:PORT. Without a token, only loopback is allowed."""
    try:
        host, port = host_and_port(listen, "127.0.0.1:9820")
    except SettingError as error:
        raise ConfigError(f"--listen: {error.message}") from None
    if not token and not _is_loopback(host):
        raise ConfigError(
            f"--listen: other machines could post to {quote(listen)}, so it needs a token. "
            f"Give --token-file or set {TOKEN_VARIABLE}."
        )
    return host, port


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def has_token(request: web.Request, token: str) -> bool:
    """Not every sender can set a header, so a URL's password or `access_token` will do too."""
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    offered = [request.query.get("access_token", "").encode(errors="replace")]
    if scheme.lower() == "bearer":
        offered.append(credentials.strip().encode(errors="replace"))
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            offered.append(b64decode(credentials).partition(b":")[2])
    return any(hmac.compare_digest(offer, token.encode()) for offer in offered)
