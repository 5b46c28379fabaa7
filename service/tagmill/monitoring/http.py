"""`/metrics`, `/healthz` and `/readyz`."""

import errno
import math
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from prometheus_client import generate_latest

from tagmill.model.address import DEFAULT_LISTEN, host_and_port
from tagmill.model.errors import Unavailable
from tagmill.monitoring.metrics import registry_for

SPARE_PORTS = 64


class Health:
    """Ready means that no problem is reported. Alive means that a restart would not help."""

    def __init__(self) -> None:
        self.problems: dict[Hashable, str] = {}
        self._stuck_at = math.inf

    def report(self, source: Hashable, problem: str) -> None:
        self.problems[source] = problem

    def clear(self, source: Hashable) -> bool:
        """Return whether this source had a problem."""
        return self.problems.pop(source, None) is not None

    def beat(self, within_seconds: float) -> None:
        """Promise another beat. A process that never beats is alive as long as it answers."""
        self._stuck_at = time.monotonic() + within_seconds

    @property
    def alive(self) -> bool:
        return time.monotonic() < self._stuck_at


def routes(health: Health, command: str) -> list[web.RouteDef]:
    """The three endpoints, with the metrics of `command`."""
    registry = registry_for(command)

    async def metrics(_: web.Request) -> web.Response:
        headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body=generate_latest(registry), headers=headers)

    async def healthz(_: web.Request) -> web.Response:
        return _verdict([] if health.alive else ["the main loop is stuck"])

    async def readyz(_: web.Request) -> web.Response:
        return _verdict(sorted(set(health.problems.values())))

    return [web.get(f"/{handler.__name__}", handler) for handler in (metrics, healthz, readyz)]


def _verdict(problems: list[str]) -> web.Response:
    return web.Response(status=503 if problems else 200, text="\n".join(problems or ["ok"]) + "\n")


@asynccontextmanager
async def serve(listen: str, health: Health, command: str) -> AsyncIterator[int]:
    """Serve the endpoints at `host:port`, and give the port. Port 0 is any free one."""
    app = web.Application()
    app.add_routes(routes(health, command))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _bind(runner, listen)
        host, port = runner.addresses[0][:2]
        structlog.get_logger().info("serving metrics and health", host=host, port=port)
        yield port
    finally:
        await runner.cleanup()


async def _bind(runner: web.AppRunner, listen: str) -> None:
    host, first = host_and_port(listen)
    # Several processes on one machine start with no setting: each takes the next free port.
    last = first + (SPARE_PORTS if listen == DEFAULT_LISTEN else 0)
    for port in range(first, last + 1):
        try:
            await web.TCPSite(runner, host or None, port).start()
            return
        except OSError as error:
            if error.errno != errno.EADDRINUSE or port == last:
                raise Unavailable(
                    "http",
                    f"cannot listen on {listen}: {error.strerror}. "
                    "Set another address in http.listen or TAGMILL_HTTP_LISTEN.",
                ) from None
