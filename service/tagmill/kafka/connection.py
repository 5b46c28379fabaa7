"""Reaches the brokers, and names the cause and the fix when that fails.

aiokafka reports a wrong password, an untrusted certificate and a closed port alike, as "unable to
bootstrap", or retries them for ever. So the cause is found on a connection of our own.
"""

import asyncio
import contextlib
import logging
import socket
import ssl
from collections.abc import Iterable
from typing import Any

from aiokafka import errors

from tagmill.kafka.credentials import security_options
from tagmill.kafka.internals import MetadataRequest, create_conn, get_ip_port_afi
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import Unavailable, quote

CONNECT_SECONDS = 8

_HOSTNAME_MISMATCH = {62, 64}  # OpenSSL's codes, for a name and for an IP address

# aiokafka logs each failed attempt; what matters of that is reported once, as Unavailable.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())
# Its debug lines show whole requests, the login among them.
logging.getLogger("aiokafka.conn").addFilter(lambda record: record.levelno > logging.DEBUG)


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """The brokers, TLS and SASL, for any aiokafka client. Raises Unavailable for a bad file."""
    return {"bootstrap_servers": settings.broker_list, **security_options(settings)}


async def check_connection(settings: KafkaSettings, seconds: float = CONNECT_SECONDS) -> list[str]:
    """Return the addresses that the cluster advertises, once one of them has let us in.

    Otherwise raise Unavailable within `seconds`, with the reason `broker`, `credentials`, `tls`
    or `login`.
    """
    deadline = asyncio.get_running_loop().time() + seconds
    answered, advertised = await _ask_any(settings, settings.broker_list, deadline)
    if answered not in advertised:
        try:
            await _ask_any(settings, advertised, deadline)
        except Unavailable as error:
            raise Unavailable(
                error.reason,
                f"the broker at {answered} answers, but sends its clients on to "
                f"{', '.join(advertised)}. Check its advertised.listeners. From there: {error}",
            ) from None
    return advertised


async def explain(settings: KafkaSettings, error: BaseException, doing: str) -> Unavailable:
    """Name the cause of a client's error or timeout. `doing` reads like "publish to x"."""
    if isinstance(error, Unavailable):
        return error
    for refusal, resource in (
        (errors.TopicAuthorizationFailedError, "topic"),
        (errors.GroupAuthorizationFailedError, "group"),
        (errors.TransactionalIdAuthorizationFailed, "transactional id"),
        (errors.ClusterAuthorizationFailedError, "cluster"),
    ):
        if isinstance(error, refusal):
            return Unavailable(
                "acl", f"not allowed to {doing}: an ACL on the {resource} is missing. {_SEE_ACLS}"
            )
    try:
        await check_connection(settings, CONNECT_SECONDS / 2)
    except Unavailable as cause:
        return cause
    if isinstance(error, TimeoutError):
        return Unavailable(
            "broker",
            f"could not {doing} in time, though a broker answers. "
            "Check that the topic's partitions have leaders and enough replicas in sync, "
            "and that no quota holds the client tagmill back",
        )
    return Unavailable("broker", f"could not {doing}: {str(error) or type(error).__name__}")


_SEE_ACLS = "docs/kafka.md lists those that each command needs"


def missing_acl(operation: str, resource: str, name: str) -> Unavailable:
    return Unavailable(
        "acl", f"an ACL is missing: allow {operation} on the {resource} {quote(name)}. {_SEE_ACLS}"
    )


async def _ask_any(
    settings: KafkaSettings, addresses: Iterable[str], deadline: float
) -> tuple[str, list[str]]:
    options = security_options(settings)
    attempts = [asyncio.create_task(_ask(settings, options, one, deadline)) for one in addresses]
    failures = []
    try:
        for attempt in asyncio.as_completed(attempts):
            try:
                return await attempt
            except Unavailable as error:
                failures.append(error)
    finally:
        for task in attempts:
            task.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
    # A broker that refuses us says more than one that is down.
    raise min(failures, key=lambda failure: failure.reason == "broker")


async def _ask(
    settings: KafkaSettings, options: dict[str, Any], address: str, deadline: float
) -> tuple[str, list[str]]:
    host, port, _ = get_ip_port_afi(address)
    try:
        async with asyncio.timeout_at(deadline):
            connection = await create_conn(host, port, client_id="tagmill", **options)
            try:
                with contextlib.suppress(errors.KafkaConnectionError):
                    if brokers := (await connection.send(MetadataRequest([]))).brokers:
                        return address, [_address(*broker[1:3]) for broker in brokers]
            finally:
                connection.close()
    except (OSError, ValueError, errors.KafkaError) as error:
        raise _not_connected(settings, address, error) from None
    raise _not_served(settings, address)


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _not_served(settings: KafkaSettings, address: str) -> Unavailable:
    """The broker told its versions, as it does to anyone, and then would not talk."""
    if settings.sasl == "OAUTHBEARER":  # aiokafka takes the refusal of a token for a welcome
        return _login_refused(settings, address)
    if settings.sasl:
        return Unavailable("broker", f"the broker at {address} is starting or stopping. Try again")
    return Unavailable(
        "login",
        f"the broker at {address} hung up, as one does that wants a login. "
        "Set kafka.sasl, with kafka.username and kafka.password_file",
    )


def _login_refused(settings: KafkaSettings, address: str) -> Unavailable:
    # The broker's own words are left out, since they may repeat what it was sent.
    source = "kafka.password_file" if settings.password_file else "kafka.password"
    cause = (
        f"the token is wrong or has expired. Check {source}"
        if settings.sasl == "OAUTHBEARER"
        else f"wrong user name or password for {quote(settings.username)}. "
        f"Check kafka.username and {source}"
    )
    return Unavailable("login", f"the broker at {address} refused the login: {cause}")


def _not_connected(settings: KafkaSettings, address: str, error: Exception) -> Unavailable:
    broker = f"the broker at {address}"
    match error:
        case errors.SaslAuthenticationFailed():
            return _login_refused(settings, address)
        case errors.UnsupportedSaslMechanismError():
            return Unavailable(
                "login", f"{broker} does not offer {settings.sasl}. Set kafka.sasl to one it does"
            )
        case errors.IllegalSaslStateError():
            return Unavailable(
                "login", f"{broker} takes no login on this port. Remove kafka.sasl, or use another"
            )
        case ssl.SSLCertVerificationError() if error.verify_code in _HOSTNAME_MISMATCH:
            return Unavailable(
                "tls",
                f"the certificate of {broker} is for another name. "
                "Use a name that it lists in kafka.brokers",
            )
        case ssl.SSLCertVerificationError():
            return Unavailable(
                "tls",
                f"the certificate of {broker} is not trusted: {error.verify_message}. "
                "Set kafka.ca_file to the certificate of the authority that signed it",
            )
        case errors.KafkaConnectionError() if settings.tls:
            # Under TLS 1.3, a client's certificate is judged after the handshake has ended.
            fix = (
                "Check that it trusts the authority that signed kafka.cert_file"
                if settings.cert_file
                else "Set kafka.cert_file and kafka.key_file"
            )
            return Unavailable(
                "tls",
                f"{broker} hung up after the TLS handshake, "
                f"as one does that wants a client certificate that it trusts. {fix}",
            )
        case ssl.SSLError() | ConnectionResetError() if settings.tls:
            return Unavailable(
                "tls",
                f"the TLS handshake with {broker} failed "
                f"({getattr(error, 'reason', None) or 'it hung up'}). "
                "If this port is not for TLS, remove kafka.tls or use another",
            )
        case errors.KafkaError() | ConnectionResetError():
            return Unavailable(
                "broker",
                f"{address} hung up without speaking Kafka. "
                "If this port is for TLS, set kafka.tls: true; otherwise check kafka.brokers",
            )
    return Unavailable(
        "broker",
        f"cannot reach {broker}: {_network_cause(error)}. "
        "Check that Kafka is running, and kafka.brokers (or TAGMILL_KAFKA_BROKERS)",
    )


def _network_cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "no answer in time"
        case socket.gaierror() | UnicodeError():
            return "its name is not known"
        case ConnectionRefusedError():
            return "the connection was refused"
    return str(error)
