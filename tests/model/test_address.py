import pytest

from tagmill.model.address import host_and_port
from tagmill.model.errors import SettingError


@pytest.mark.parametrize(
    ("listen", "parts"),
    [("localhost:0", ("localhost", 0)), ("[::1]:65535", ("::1", 65535)), (":80", ("", 80))],
)
def test_a_host_and_a_port(listen, parts):
    assert host_and_port(listen) == parts


@pytest.mark.parametrize(
    "listen", ["localhost", "127.0.0.1:", "127.0.0.1:65536", "9810", "http://a:80", "a:٨٠"]
)
def test_anything_else_is_refused(listen):
    with pytest.raises(SettingError, match="HOST:PORT"):
        host_and_port(listen)
