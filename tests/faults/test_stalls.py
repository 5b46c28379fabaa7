"""Brokers that are too slow, frozen, or set up so that nothing can commit."""

import asyncio
import contextlib
import os
import signal

import pytest
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Float64, Int16, Int32, Schema, String

from tagmill.kafka.batches import Rows
from tagmill.kafka.brokers import Brokers, Place
from tagmill.kafka.faults import Fault
from tagmill.kafka.session import Session
from tagmill.kafka.settings import KafkaSettings
from tests.benchmarks.worker_footprint import backlog, peak_megabytes
from tests.faults import rig
from tests.support.kafka import Cluster, Kafka, unique
from tests.support.worker import Job

pytestmark = [pytest.mark.kafka, pytest.mark.full]


@pytest.fixture(scope="module")
def cluster():
    with rig.cluster(1) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def arrivals(cluster):
    return backlog(Kafka(cluster.brokers), 200, 400_000)


TEXT = String("utf-8")
ENTITY = ("entity", Array(("type", TEXT), ("name", TEXT)))


class QuotaAltered(Response):
    API_KEY, API_VERSION = 49, 0
    SCHEMA = Schema(("throttle", Int32), ("entries", Array(("code", Int16), ("why", TEXT), ENTITY)))


class AlterQuota(RequestStruct):
    """Neither client library has this request."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 49, 0, QuotaAltered
    CHANGES = ("changes", Array(("key", TEXT), ("value", Float64), ("remove", Boolean)))
    SCHEMA = Schema(("entries", Array(ENTITY, CHANGES)), ("validate_only", Boolean))

    def prepare(self, _versions):
        return self


async def limit_writing(cluster, bytes_a_second):
    """Give tagmill a quota, or with 0 take it away."""
    change = "producer_byte_rate", bytes_a_second, not bytes_a_second
    request = AlterQuota([([("client-id", "tagmill")], [change])], False)
    with contextlib.closing(Brokers(KafkaSettings(brokers=cluster.brokers))) as brokers:
        [(code, why, _)] = (await brokers.ask_any(request)).entries
    assert not code, why


def test_a_frozen_broker_shows_and_does_not_hold_up_sigterm(cluster, tmp_path):
    with Job(Kafka(cluster.brokers), tmp_path) as job:
        worker = job.start().wait_ready()
        os.kill(cluster.pid(), signal.SIGSTOP)
        try:
            worker.until(lambda: "no answer from the broker" in worker.get("/readyz")[1])
            assert worker.alive()
            assert worker.stop() == 0
        finally:
            os.kill(cluster.pid(), signal.SIGCONT)


def test_memory_stays_flat_while_a_backlog_cannot_be_published(cluster, arrivals, tmp_path):
    kafka = Kafka(cluster.brokers)
    # No pipeline takes these files, and a compacted topic takes no dead letter without a key.
    topics = {"input": arrivals, "dead_letters": kafka.topic(cleanup_policy="compact")}
    with Job(kafka, tmp_path, "pipelines: [{name: a, root: /elsewhere}]", **topics) as job:
        worker = job.start()
        peaks = []
        for attempts in (5, 10):
            worker.until(lambda n=attempts: worker.metric("tagmill_transaction_aborts_total") >= n)
            peaks.append(peak_megabytes(worker.process.pid))
    assert peaks[1] < min(peaks[0] + 5, 120)


async def test_memory_stays_flat_while_the_output_is_slow(cluster, arrivals, tmp_path):
    await limit_writing(cluster, 1_500_000)
    try:
        with Job(Kafka(cluster.brokers), tmp_path, input=arrivals, compression="none") as job:
            worker = job.start()
            peaks = []
            for messages in (60_000, 90_000):  # a quota lets its first ten seconds' worth through
                worker.wait_handled(messages)
                peaks.append(peak_megabytes(worker.process.pid))
    finally:
        await limit_writing(cluster, 0)
    assert peaks[1] < min(peaks[0] + 10, 120)


async def test_a_commit_that_outlasts_its_timeout_gets_a_longer_one(cluster):
    kafka = Kafka(cluster.brokers)
    topics = {name: kafka.topic() for name in ("input", "output", "dead_letters")}
    settings = KafkaSettings(
        brokers=kafka.brokers, group=unique(), session_seconds=120, transaction_seconds=1, **topics
    )
    session = Session(settings, 1000)
    write = session.writer.write

    async def slow_write(*arguments):
        await write(*arguments)
        await asyncio.sleep(2.5)

    def commit():
        output = {Place(settings.output, 0): Rows([b"key"], [b"slow"], [])}
        return session.delivery.commit(output, {Place(settings.input, 0): 1})

    session.writer.write = slow_write
    failures = 0
    async with session.opened():
        await session.brokers.refresh()
        await session.group.join()
        while failures < 4:
            try:
                await commit()
                break
            except Fault:
                failures += 1
    assert 0 < failures < 4
    assert [record.value for record in kafka.wait_for(settings.output, 1)] == [b"slow"]


def test_a_lone_broker_that_wants_three_replicas_is_named_with_both_fixes(tmp_path):
    with (
        Cluster(properties={"transaction.state.log.replication.factor": 3}) as lone,
        Job(Kafka(lone.brokers), tmp_path) as job,
    ):
        worker = job.start()
        assert worker.wait() == 1
    [message] = worker.log().splitlines()
    assert "transaction.state.log.replication.factor" in message
    assert "at_least_once" in message
