"""Requests to the right broker, each with a deadline. Nothing here retries a write."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Iterable
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeVar, cast

from aiokafka.errors import KafkaError

from tagmill.kafka import internals
from tagmill.kafka.credentials import security_options
from tagmill.kafka.faults import Error, Fault, check
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import Unavailable

T = TypeVar("T")
Address = tuple[str, int]
# A broker answers a connection's requests in turn, so those that may wait get a lane of their own.
Lane = Literal["fetch", "produce", "commit", "group", "lookup"]

CONNECT_SECONDS = 5
REQUEST_SECONDS = 10
_NEVER_MS = 10**9


class Place(NamedTuple):
    topic: str
    partition: int


class Role(IntEnum):
    """The two kinds of coordinator."""

    GROUP = 0
    TRANSACTION = 1


def by_topic(entries: Iterable[tuple[Place, T]]) -> list[tuple[str, list[T]]]:
    """Nest entries under their topics, as requests have them."""
    nested: dict[str, list[T]] = defaultdict(list)
    for place, entry in entries:
        nested[place.topic].append(entry)
    return list(nested.items())


def by_place(topics: Iterable[Any]) -> list[tuple[Place, Any]]:
    """Flatten a response's topics. Each partition's entry starts with its number."""
    return [(Place(topic[0], entry[0]), entry) for topic in topics for entry in topic[1]]


async def together(*steps: Awaitable[T]) -> list[T]:
    """Like `gather`, but a failure is raised only when no step is still running."""
    if len(steps) == 1:
        return [await steps[0]]
    results = await asyncio.gather(*steps, return_exceptions=True)
    try:
        for failure in results:
            if isinstance(failure, BaseException):
                raise failure
        return cast(list[T], results)
    finally:
        # The traceback holds this frame. A cycle would keep a failed request's data in memory.
        results, failure = [], Exception()


class Brokers:
    """Connections, and what is known of leaders and coordinators."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._bootstrap: list[Address] = [
            host[:2] for host in internals.collect_hosts(settings.broker_list)
        ]
        self._nodes: list[Address] = []
        self._connections: dict[tuple[Address, Lane], internals.Connection] = {}
        self._connecting: dict[tuple[Address, Lane], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._coordinators: dict[Role, Address] = {}
        self._leaders: dict[Place, Address | None] = {}
        self.topics = {*settings.input_topics, settings.output, settings.dead_letters}
        self.missing_topics: set[str] = set()
        self.partition_counts: dict[str, int] = {}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].abort()

    def places(self, topics: Iterable[str]) -> list[Place]:
        counts = self.partition_counts
        return [Place(topic, n) for topic in sorted(topics) for n in range(counts.get(topic, 0))]

    def leader(self, place: Place) -> Address:
        if address := self._leaders.get(place):
            return address
        raise Fault(f"partition {place.partition} of {place.topic} has no leader")

    async def refresh(self) -> None:
        """Learn the brokers, and the partitions of `topics`. This never creates a topic."""
        response = await self.ask_any(_metadata_request(self.topics))
        self._nodes = list(_nodes(response).values())
        self._leaders |= _leaders(response)
        self.missing_topics = set()
        for code, topic, _, partitions in response.topics:
            if code == Error.UNKNOWN_TOPIC_OR_PARTITION:
                self.missing_topics.add(topic)
                continue
            check(code, f"describe the topic {topic}")
            self.partition_counts[topic] = len(partitions)

    async def confirm_leader(self, place: Place, leader: Address) -> None:
        """Raise unless all brokers name this leader. One that is cut off still names itself."""
        topic, number = place
        request = _metadata_request([topic])
        for response in await together(*(self.send(to, "lookup", request) for to in self._nodes)):
            if _leaders(response).get(place) != leader:
                raise Fault(f"brokers disagree on who leads partition {number} of {topic}")

    async def ask_any(self, request: Any) -> Any:
        """Send a request that changes nothing to one broker after another, until one answers."""
        addresses = random.sample(self._nodes, len(self._nodes)) + self._bootstrap
        addresses.sort(key=lambda address: (address, "lookup") not in self._connections)
        *others, last = dict.fromkeys(addresses)
        for address in others:
            try:
                return await self.send(address, "lookup", request, CONNECT_SECONDS)
            except Fault:
                continue
        return await self.send(last, "lookup", request)

    async def coordinator(self, role: Role, name: str) -> Address:
        if role not in self._coordinators:
            found = await self.ask_any(internals.FindCoordinatorRequest(name, role.value))
            check(found.error_code, f"find the coordinator of the {role.name.lower()} {name}")
            self._coordinators[role] = found.host, found.port
        return self._coordinators[role]

    def forget_coordinators(self) -> None:
        self._coordinators.clear()

    async def speaks(self, address: Address, request_type: Any) -> bool:
        return (await self._connection(address, "lookup")).speaks(request_type)

    async def send(
        self, address: Address, lane: Lane, request: Any, seconds: float = REQUEST_SECONDS
    ) -> Any:
        connection = await self._connection(address, lane)
        # Over a quota, a broker answers, and then reads nothing for as long as it has said.
        throttled = max(0, connection.throttled_until - time.monotonic())
        try:
            async with asyncio.timeout(seconds + throttled):
                response = await connection.send(request)
        except (OSError, KafkaError) as error:
            connection.abort()
            if self._connections.get((address, lane)) is connection:
                del self._connections[address, lane]
            raise _no_answer(address, error) from None
        throttle_ms = getattr(response, "throttle_time_ms", 0)
        connection.throttled_until = time.monotonic() + throttle_ms / 1000
        return response

    async def _connection(self, address: Address, lane: Lane) -> internals.Connection:
        async with self._connecting[address, lane]:
            connection = self._connections.get((address, lane))
            if connection is None or not connection.connected():
                if connection is not None:
                    self._connections.pop((address, lane)).abort()
                try:
                    connection = internals.Connection(
                        *address,
                        client_id="tagmill",
                        request_timeout_ms=_NEVER_MS,  # `send` sets the deadlines
                        **security_options(self._settings),
                    )
                    async with asyncio.timeout(CONNECT_SECONDS):
                        await connection.connect()
                except (OSError, KafkaError, Unavailable) as error:
                    raise _no_answer(address, error) from None
                self._connections[address, lane] = connection
            return connection


def _metadata_request(topics: Iterable[str]) -> object:
    return internals.MetadataRequest(sorted(topics), allow_auto_topic_creation=False)


def _nodes(metadata: Any) -> dict[int, Address]:
    if not metadata.brokers:  # it would call every topic unknown
        raise Fault("a broker is starting, and does not know its cluster yet")
    return {node: (host, port) for node, host, port, *_ in metadata.brokers}


def _leaders(metadata: Any) -> dict[Place, Address | None]:
    nodes = _nodes(metadata)
    return {
        Place(topic, number): nodes.get(leader)
        for _, topic, _, partitions in metadata.topics
        for _, number, leader, *_ in partitions
    }


def _no_answer(address: Address, error: Exception) -> Fault:
    cause = "it took too long" if isinstance(error, TimeoutError) else error
    return Fault(f"no answer from the broker at {address[0]}:{address[1]}: {cause}")
