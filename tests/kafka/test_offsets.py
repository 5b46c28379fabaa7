from types import SimpleNamespace

import pytest

from tagmill.kafka.brokers import Place
from tagmill.kafka.faults import Error, Fault
from tagmill.kafka.offsets import committed_offsets


def answering(error_code, entries):
    async def coordinator(*_):
        return "host", 9092

    async def send(*_):
        return SimpleNamespace(error_code=error_code, topics=[("t", entries)])

    return SimpleNamespace(coordinator=coordinator, send=send)


@pytest.mark.parametrize("stable", [True, False])
async def test_a_loading_coordinator_is_not_taken_for_a_group_without_offsets(stable):
    brokers = answering(Error.COORDINATOR_LOAD_IN_PROGRESS, [])
    with pytest.raises(Fault):
        await committed_offsets(brokers, "group", [Place("t", 0)], stable=stable)


async def test_zero_none_and_not_yet_known_are_told_apart():
    entries = [(0, 0, -1, "", 0), (1, -1, -1, "", 0), (2, -1, -1, "", Error.UNSTABLE_OFFSET_COMMIT)]
    places = [Place("t", number) for number in range(3)]
    offsets = await committed_offsets(answering(0, entries), "group", places, stable=True)
    assert offsets == {places[0]: 0, places[1]: None}
