"""Where a server listens."""

import re

from tagmill.model.errors import SettingError, quote

DEFAULT_LISTEN = "127.0.0.1:9810"

_ADDRESS = re.compile(r"(?P<host>[^/\s]*):(?P<port>[0-9]{1,5})").fullmatch


def host_and_port(listen: str, example: str = DEFAULT_LISTEN) -> tuple[str, int]:
    """An IPv6 host loses its brackets. No host is "", which is every interface."""
    address = _ADDRESS(listen)
    if not address or int(address["port"]) > 65535:
        raise SettingError(f"{quote(listen)} is not HOST:PORT, such as {example}", "listen")
    return address["host"].strip("[]"), int(address["port"])
