"""Where partitions begin and end, and where the group has got to in them."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import IntEnum

from tagmill.kafka import internals
from tagmill.kafka.brokers import Address, Brokers, Place, Role, by_place, by_topic, together
from tagmill.kafka.faults import Error, Fault, check
from tagmill.kafka.settings import KafkaSettings


class Edge(IntEnum):
    EARLIEST = -2
    LATEST = -1


async def edge_offsets(brokers: Brokers, places: Iterable[Place], edge: Edge) -> dict[Place, int]:
    led: dict[Address, list[Place]] = defaultdict(list)
    for place in places:
        led[brokers.leader(place)].append(place)

    def request(own: list[Place]) -> object:
        return internals.OffsetRequest(-1, 0, by_topic((p, (p.partition, edge)) for p in own))

    responses = await together(*(brokers.send(to, "lookup", request(led[to])) for to in led))
    offsets = {}
    for response in responses:
        for place, (_, code, _, offset) in by_place(response.topics):
            check(code, f"list the offsets of {place.topic}")
            offsets[place] = offset
    return offsets


async def committed_offsets(
    brokers: Brokers, group: str, places: Iterable[Place], *, stable: bool
) -> dict[Place, int | None]:
    """Each partition's committed offset, or None where it has none.

    With `stable`, a partition is left out while an open transaction may still move its offset.
    """
    topics = by_topic((place, place.partition) for place in places)
    if stable:
        tagged: list[object] = [(*topic, {}) for topic in topics]
        request = internals.StableOffsetFetchRequest(group, tagged, True, {})
    else:
        request = internals.OffsetFetchRequest(group, topics)
    response = await brokers.send(await brokers.coordinator(Role.GROUP, group), "commit", request)
    # A coordinator that is still loading says so only here, which aiokafka's own call overlooks.
    check(response.error_code, f"give the offsets of the group {group}")
    offsets = {}
    for place, entry in by_place(response.topics):
        offset, code = entry[1], entry[4 if stable else 3]
        if code != Error.UNSTABLE_OFFSET_COMMIT:
            check(code, f"give the group's offset in {place.topic}")
            offsets[place] = offset if offset >= 0 else None
    return offsets


async def look_up_committed(
    settings: KafkaSettings, group: str, places: Collection[Place]
) -> dict[Place, int | None]:
    """Ask on a connection of its own until the coordinator answers. The caller sets a deadline."""
    with contextlib.closing(Brokers(settings)) as brokers:
        while True:
            with contextlib.suppress(Fault):
                return await committed_offsets(brokers, group, places, stable=False)
            brokers.forget_coordinators()
            await asyncio.sleep(0.05)
