"""What a worker leaves on its topics, read with another client."""

import json
import threading
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from tests.support import notifications as sent
from tests.support.notifications import COOKIE, encoded
from tests.support.tools import wait_until
from tests.support.worker import Job

pytestmark = pytest.mark.kafka

PAGES = """
pipelines:
  - {name: pages, include: '*.pdf', stages: [{type: sequence, level: datapage, every: 1}]}
"""


def test_a_files_events_share_its_partition_and_no_cookie_is_kept(kafka, tmp_path):
    file = {"path": "/a.pdf", "version": "1"}
    life = [file | {"datapages": [{}] * 9}, file | {"kind": "version_removed"}]
    with Job(kafka, tmp_path, PAGES, partitions=5) as job:
        kafka.produce(job.input, [encoded(life), encoded(sent.tusd("a.txt"))], partition=0)
        worker = job.drain()
        events, [letter] = kafka.wait_for(job.output, 10), kafka.wait_for(job.dead_letters, 1)
    file_id = json.loads(events[0].value)["file"]["id"]
    suffixes = ["", *(f"-{n}" for n in range(1, 9)), "-v"]
    assert [event.key.decode() for event in events] == [file_id + end for end in suffixes]
    reference = kafka.topic(5)
    kafka.produce(reference, [(file_id, b"")])
    assert {event.partition for event in events} == {kafka.read(reference)[0].partition}
    assert b"a.txt" in letter.value
    assert COOKIE not in repr(letter) + worker.log()


def test_events_are_compressed_by_default(kafka, tmp_path):
    with Job(kafka, tmp_path, partitions=1) as job:
        kafka.produce(job.input, [encoded({"path": "/a", "tags": {"A": "a" * 200_000}})])
        job.drain()
    # A client tells what came over the wire only in its statistics.
    reports = []
    options = {"group.id": job.group, "statistics.interval.ms": 50, "stats_cb": reports.append}
    with closing(Consumer(kafka.options | options)) as consumer:
        consumer.assign([TopicPartition(job.output, 0, 0)])
        wait_until(
            lambda: not consumer.poll(0.05) and reports and json.loads(reports[-1])["rxmsgs"]
        )
    report = json.loads(reports[-1])
    assert report["rx_bytes"] < report["rxmsg_bytes"] / 2


def test_drain_ends_while_arrivals_keep_coming(kafka, tmp_path):
    drained = threading.Event()

    def keep_sending():
        while not drained.wait(0.02):
            kafka.produce(job.input, [b'{"path": "/late"}'])

    with Job(kafka, tmp_path) as job:
        kafka.produce(job.input, [b'{"path": "/early"}'] * 20)
        sender = threading.Thread(target=keep_sending)
        sender.start()
        try:
            job.drain()
        finally:
            drained.set()
            sender.join()
        events = kafka.wait_for(job.output, 20)
    assert sum(b"/early" in event.value for event in events) == 20


def test_the_worker_does_not_start_on_an_output_that_takes_less_than_an_event(kafka, tmp_path):
    with Job(kafka, tmp_path, output=kafka.topic(max_message_bytes=999_000)) as job:
        worker = job.start()
        assert worker.wait() == 1
        assert "max.message.bytes" in worker.log().splitlines()[-1]
