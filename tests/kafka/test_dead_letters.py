import asyncio
import random
from collections import Counter

import pytest
from msgspec.structs import replace

from tagmill.events.dead_letter import Failure, dead_letter_headers
from tagmill.kafka.dead_letters import Choice, Summary, ledger_topic, summarize
from tagmill.kafka.replay import replay
from tagmill.kafka.settings import KafkaSettings
from tagmill.model.errors import Unavailable
from tests.support.tools import wait_until

pytestmark = pytest.mark.kafka


class Graveyard:
    """Topics of its own, and dead letters as a worker writes them."""

    def __init__(self, kafka, **input_config):
        self.kafka = kafka
        self.input = kafka.topic(2, **input_config)
        self.settings = KafkaSettings(
            brokers=kafka.brokers, input=self.input, dead_letters=kafka.topic(2)
        )
        self.unsent = []

    def bury(self, values, code="bad_value", pipeline="lab", place=(1, 0), topic=None, on=0):
        failure = Failure(0, "rules", code, "why", pipeline, 1234, [1, 4], item_count=5)
        headers = dead_letter_headers(failure, [("trace", b"t")], topic or self.input, *place)
        records = [(b"key", value) for value in values]
        self.kafka.produce(self.settings.dead_letters, records, headers=headers, partition=on)

    async def replay(self, *, dry_run=False, sent=None, **choice):
        sent = sent or Summary(0)
        note = lambda _, reason: self.unsent.append(reason)  # noqa: E731
        await replay(self.settings, Choice(**choice), sent, note, dry_run=dry_run)
        return sent.count

    async def waiting(self):
        return (await summarize(self.settings, Choice())).count

    def returned(self, count):
        return [record.value for record in self.kafka.wait_for(self.input, count)]


@pytest.fixture
def yard(kafka):
    return Graveyard(kafka)


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
async def test_a_letter_goes_back_as_it_came_with_its_time_and_items(kafka, yard, delivery):
    yard.settings.delivery = delivery
    yard.bury([b"\xff not json"])
    assert [await yard.replay(), await yard.replay()] == [1, 0]
    marks = {"trace": b"t", "tagmill.time_ms": b"1234", "tagmill.items": b"1,4"}
    marks["tagmill.item_count"] = b"5"
    assert [r[:4] for r in kafka.wait_for(yard.input, 1)] == [(b"key", b"\xff not json", marks, 1)]


async def test_later_calls_repeat_nothing_and_skip_nothing_that_a_filter_left(yard):
    yard.bury([b"1"], "bad_value", "lab")
    yard.bury([b"2"], "missing_tag", "lab")
    yard.bury([b"3"], "bad_value", "print")
    yard.bury([b"4"], "bad_value", "lab", on=1)
    yard.bury([b"5"], "missing_tag", "print")
    assert await yard.replay(codes=["bad_value"], pipelines=["print"]) == 1
    assert await yard.replay(codes=["bad_value"]) == 2
    yard.bury([b"6"], "bad_value", "lab")
    assert await yard.waiting() == 3
    assert await yard.replay(pipelines=["lab"]) == 2
    assert [await yard.replay(), await yard.replay()] == [1, 0]
    assert sorted(yard.returned(6)) == [b"1", b"2", b"3", b"4", b"5", b"6"]


async def test_a_dry_run_writes_nothing(kafka, yard):
    yard.bury([b"1", b"2"])
    assert await yard.replay(dry_run=True) == 2
    assert kafka.end_offsets(yard.input) == {0: 0, 1: 0}
    assert ledger_topic(yard.settings) not in kafka.topics()


async def test_stops_at_the_end_that_it_saw_at_its_start(yard):
    class FailingAgain(Summary):
        def add(self, letter):
            super().add(letter)
            yard.bury([b"again"])

    yard.bury([b"1"])
    assert await yard.replay(sent=FailingAgain(0)) == 1
    assert await yard.replay() == 1
    assert yard.returned(2) == [b"1", b"again"]


async def test_a_letter_with_no_value_is_fetched_from_its_offset(kafka, yard):
    originals = [(b"k0", b"gone"), (b"k1", b"other"), (b"k2", b"wanted"), (b"k3", b"other")]
    kafka.produce(yard.input, originals, partition=1, headers={"own": b"x"})
    kafka.trim(yard.input, 1, partition=1)
    yard.bury([None], place=(1, 0))
    yard.bury([None], place=(1, 2))
    assert [await yard.replay(), await yard.replay()] == [1, 0]
    back = kafka.wait_for(yard.input, 4)[-1]
    assert (back.key, back.value, back.headers["own"]) == (b"k2", b"wanted", b"x")
    assert back.headers["tagmill.time_ms"] == b"1234"
    assert yard.unsent == ["it kept only its headers, and the original is gone"]


async def test_one_that_the_input_refuses_waits_and_holds_up_no_other(kafka):
    yard, large = Graveyard(kafka, max_message_bytes=2000), random.Random(1).randbytes(3000)
    yard.bury([b"before", large, b"after"])
    assert await yard.replay() == 2
    assert "max.message.bytes" in yard.unsent.pop()
    kafka.configure(yard.input, max_message_bytes=10_000)
    assert [await yard.replay(), await yard.replay()] == [1, 0]
    assert yard.returned(3) == [b"before", b"after", large]


async def test_writes_to_no_topic_but_its_own_inputs(kafka, yard):
    elsewhere = kafka.topic()
    yard.bury([b"theirs"], topic=elsewhere)
    yard.bury([b"ours"])
    kafka.produce(yard.settings.dead_letters, [b"no headers at all"])
    assert await yard.replay() == 1
    assert yard.unsent == ["its topic is not in kafka.input"] * 2
    assert kafka.end_offsets(elsewhere) == {0: 0}
    yard.settings = replace(yard.settings, input=elsewhere)
    assert await yard.replay() == 1


async def test_a_topic_that_was_made_again_starts_afresh(kafka, yard):
    yard.bury([b"1", b"2", b"3"])
    assert await yard.replay() == 3
    topic = yard.settings.dead_letters
    kafka.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in kafka.topics())
    kafka.topic(2, name=topic)
    yard.bury([b"4"])
    assert await yard.replay() == 1
    yard.bury([b"5"])
    assert [await yard.replay(), await yard.replay()] == [1, 0]


async def test_refuses_a_ledger_that_would_forget(kafka, yard):
    kafka.topic(name=ledger_topic(yard.settings))
    with pytest.raises(Unavailable, match=r"cleanup\.policy to compact"):
        await yard.replay()


async def test_a_second_replay_takes_over_and_nothing_is_sent_twice(yard):
    values, sent = [b"%d" % n for n in range(30_000)], Summary(0)
    yard.bury(values)
    first = asyncio.create_task(yard.replay(sent=sent))
    while not sent.count:
        await asyncio.sleep(0.001)
    second = await yard.replay()
    with pytest.raises(Unavailable, match="taken over"):
        await first
    assert 0 < second < len(values)
    assert Counter(yard.returned(len(values))) == Counter(values)


async def test_causes_come_largest_first_with_their_newest_examples(yard):
    yard.bury([b"old"], "missing_tag")
    yard.bury([b"other"], "bad_value")
    yard.bury([b"new"], "missing_tag", on=1)
    causes = (await summarize(yard.settings, Choice(), examples=1)).causes
    assert [(c.code, c.count, [e.record.value for e in c.examples]) for c in causes] == [
        ("missing_tag", 2, [b"new"]),
        ("bad_value", 1, [b"other"]),
    ]
