import socket

import aiohttp
import pytest

from tagmill.model.errors import Unavailable
from tagmill.monitoring import http
from tagmill.monitoring.http import Health, serve


async def get(port, path):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}{path}") as response:
        return response.status, await response.text()


async def test_readiness_lists_each_problem_once():
    health = Health()
    async with serve("127.0.0.1:0", health, "run") as port:
        for source in (1, 2):
            health.report(source, "the share is away")
        assert await get(port, "/readyz") == (503, "the share is away\n")
        assert await get(port, "/healthz") == (200, "ok\n")
        health.clear(1)
        assert (await get(port, "/readyz"))[0] == 503
        health.clear(2)
        assert await get(port, "/readyz") == (200, "ok\n")


async def test_a_missed_beat_is_unhealthy():
    health = Health()
    async with serve("127.0.0.1:0", health, "run") as port:
        health.beat(0)
        assert (await get(port, "/healthz"))[0] == 503
        health.beat(600)
        assert (await get(port, "/healthz"))[0] == 200


@pytest.mark.parametrize(("command", "exported"), [("run", True), ("watch", False)])
async def test_a_command_exports_only_its_own_metrics(command, exported):
    async with serve("127.0.0.1:0", Health(), command) as port:
        _, text = await get(port, "/metrics")
    assert ("tagmill_rebalances_total" in text) == exported


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


async def test_a_chosen_port_that_is_taken_is_refused_with_the_fix(taken):
    with pytest.raises(Unavailable, match="TAGMILL_HTTP_LISTEN"):
        async with serve(f"127.0.0.1:{taken}", Health(), "run"):
            pass


async def test_the_default_port_gives_way_to_a_later_one(taken, monkeypatch):
    monkeypatch.setattr(http, "DEFAULT_LISTEN", f"127.0.0.1:{taken}")
    async with serve(http.DEFAULT_LISTEN, Health(), "run") as port:
        assert port > taken
