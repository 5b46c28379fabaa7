import asyncio
import json

import pytest

from tagmill.indexers.index import BadRequest, Rejection
from tagmill.indexers.writer import REQUEST_BYTES, REQUEST_WRITES
from tagmill.model.errors import Unavailable
from tagmill.monitoring.http import Health
from tests.indexers.events import created, event, file_id, ids, removed
from tests.indexers.memory import MemoryIndex, refuse_poison


def refuse_the_whole_request(store, write):
    if refuse_poison(store, write):
        raise BadRequest("no poison here")


@pytest.mark.parametrize("refusal", [refuse_poison, refuse_the_whole_request])
async def test_a_refused_document_fails_alone_and_takes_its_older_version_along(refusal):
    index = MemoryIndex()
    index.before = refusal
    await index.writer().apply(created("/a", 1, 3, v="old"))
    new = created("/a", 2, 3, v="new")
    new[1] = event("/a", 2, index=1, count=3, tags={"v": "poison"})

    (failure,) = await index.writer().apply(created("/b", 1, v="new") + new)

    assert (failure.position, failure.code, failure.message) == (2, "refused", "no poison here")
    first, _, third = ids("/a", 3)
    assert index.pairs() == {key: ["v=new"] for key in (first, third, file_id("/b"))}


async def test_a_refused_version_still_outdates_older_ones():
    index = MemoryIndex()
    index.before = refuse_poison
    for time, tag in [(1, "old"), (3, "poison"), (2, "replayed")]:
        await index.writer().apply(created("/a", time, v=tag))
    assert index.documents == {}


async def test_only_what_was_put_off_is_sent_again():
    index, health, sent, problems = MemoryIndex(), Health(), [], []

    def busy_twice(store, write):
        sent.append((store, write.id))
        problems.extend(health.problems.values())
        if write.id == ids("/a", 2)[1] and sent.count((store, write.id)) < 3:
            return Rejection(write, "queue is full", final=False)
        return None

    index.before = busy_twice
    assert await index.writer(health).apply(created("/a", 1, 2)) == []

    first, second = ids("/a", 2)
    assert [key for store, key in sent if store == "documents"] == [first, second, second, second]
    assert sent[-1] == ("records", first)
    assert "queue is full" in problems[0]
    assert not health.problems


@pytest.mark.parametrize("fault", [Unavailable("index", "away"), BadRequest("no")])
async def test_deletes_and_records_are_never_given_up(fault):
    index = MemoryIndex()
    await index.writer().apply(created("/a", 1))
    faults = {"documents": [fault] * 3, "records": [fault] * 3}

    def fail_at_first(store, write):
        if faults[store]:
            raise faults[store].pop()

    index.before = fail_at_first
    assert await index.writer().apply(removed("/a", 2)) == []
    assert (index.documents, index.records[file_id("/a")]["time_ms"]) == ({}, 2)


async def test_a_request_is_not_left_under_way_for_the_next_batch_to_overtake():
    index, sent, answer = MemoryIndex(), asyncio.Event(), asyncio.Event()
    write = index.write

    async def slow(store, writes):
        sent.set()
        await answer.wait()
        return await write(store, writes)

    index.write = slow
    applying = asyncio.create_task(index.writer().apply(created("/a", 1)))
    await sent.wait()
    applying.cancel()
    assert await asyncio.wait([applying], timeout=0.05) == (set(), {applying})
    answer.set()
    with pytest.raises(asyncio.CancelledError):
        await applying
    assert list(index.documents) == [file_id("/a")]


def altered(**changes):
    return json.dumps(json.loads(event("/a", 1)) | changes).encode()


@pytest.mark.parametrize(
    "value",
    [
        b"not JSON",
        b'{"unknown": "\xff", ' + event("/a", 1)[1:],
        altered(schema="tagmill.metadata/2"),
        altered(tags={"lone": "\ud800"}),
        altered(tags={"n": 0.5}).replace(b"0.5", b"1e9999999999999999999999"),
        altered(tags={"deep": 0.5}).replace(b"0.5", b"[" * 100_000 + b"]" * 100_000),
        altered(id='x"}}\n{"delete":{"_id":"y'),
        altered(id="a,b", file={"id": "a,b", "path": "/a", "name": "a"}),
        altered(sequence={"index": 0, "count": 10**15}),
        altered(sequence={"index": 0, "count": 0}),
        altered(time_ms=10**19),
    ],
    ids=lambda value: str(len(value)),
)
async def test_what_is_no_event_fails_alone(value):
    index = MemoryIndex()
    (failure,) = await index.writer().apply([*created("/b", 1), value])
    assert (failure.position, failure.stage, failure.code) == (1, "decode", "bad_event")
    assert list(index.documents) == [file_id("/b")]


async def test_a_large_batch_keeps_each_files_order_and_bounds_its_requests():
    index, requests = MemoryIndex(), []
    write = index.write

    async def measured(store, writes):
        requests.append((len(writes), sum(len(write.body or b"") for write in writes[:-1])))
        return await write(store, writes)

    index.write = measured
    paths = [f"/{number}" for number in range(600)]
    log = [value for tag in "xy" for path in paths for value in created(path, 1, v=tag)]
    log += created("/long", 1, 5000) + created("/wide", 1, 20, v="w" * 300_000)
    await index.writer().apply(log + removed("/long", 2))

    assert set(index.documents) == {*map(file_id, paths), *ids("/wide", 20)}
    assert all(index.documents[file_id(path)]["tag_pairs"] == ["v=y"] for path in paths)
    assert all(count <= REQUEST_WRITES and size < REQUEST_BYTES for count, size in requests)


async def test_failures_keep_their_places_in_a_batch_of_many_pieces():
    index = MemoryIndex()
    index.before = refuse_poison
    log = [event(f"/{number}", 1) for number in range(9000)]
    log[17], log[4000] = b"not JSON", altered(sequence={"index": 0, "count": 0})
    log[8999] = event("/last", 1, tags={"v": "poison"})

    failures = await index.writer().apply(log)

    expected = [(17, "bad_event"), (4000, "bad_event"), (8999, "refused")]
    assert [(failure.position, failure.code) for failure in failures] == expected
    assert len(index.documents) == 8997
