"""The `kafka` fixture, and `python -m tests.support.kafka`, which runs its broker on port 9092.

The fixture speaks through librdkafka, so that tagmill is checked by a client that it does not use.
With TAGMILL_TEST_BROKERS set, it uses those brokers and starts none.
"""

import contextlib
import os
import signal
import sys
import time
import uuid
from typing import NamedTuple

import pytest
from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
)

from tests.support.kafka_cluster import KAFKA_VERSION, LONG_LIVED, Cluster, kafka_jars
from tests.support.tools import wait_until

__all__ = ["KAFKA_VERSION", "Cluster", "Kafka", "Record", "kafka_jars", "unique"]

_PATIENCE = 120


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: dict
    partition: int
    offset: int
    timestamp: int


def unique(prefix="test"):
    """A name for a topic or group that no other test has."""
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


class Kafka:
    """A test's own view of some brokers: `Kafka(cluster.brokers)`."""

    def __init__(self, brokers):
        self.brokers = brokers
        # Tests take brokers away on purpose, and librdkafka would report each attempt.
        self.options = {"bootstrap.servers": brokers, "log_level": 0}
        self.admin = AdminClient(self.options)

    def topic(self, partitions=1, name=None, **config):
        """Create a topic and return its name. `max_message_bytes=1` sets `max.message.bytes`."""
        name = name or unique()
        self.admin.create_topics([NewTopic(name, partitions, config=_dotted(config))])[
            name
        ].result()
        wait_until(lambda: self._is_served(name), _PATIENCE, f"the leaders of {name}")
        return name

    def configure(self, topic, **config):
        """Change a topic's settings, and wait until the broker has them."""
        wanted = _dotted(config)
        changes = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
            for key, value in wanted.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=changes)
        self.admin.incremental_alter_configs([resource])[resource].result()

        def applied():
            [entries] = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
            return all(entries.result()[key].value == value for key, value in wanted.items())

        wait_until(applied, _PATIENCE, f"the new settings of {topic}")

    def topics(self):
        """Each topic's number of partitions. Unlike asking for one topic, this creates none."""
        listed = self.admin.list_topics(timeout=_PATIENCE).topics
        return {name: len(topic.partitions) for name, topic in listed.items()}

    def produce(self, topic, values, options=None, **fields):
        """Send values or (key, value) pairs, each with any `headers`, `partition`, `timestamp`."""
        producer = Producer(
            {
                **self.options,
                **(options or {}),
                "enable.idempotence": True,
                "partitioner": "murmur2_random",
                "message.max.bytes": 64 << 20,
                "queue.buffering.max.messages": 0,
                "delivery.report.only.error": True,
                "on_delivery": _raise_undelivered,
            }
        )
        producer.list_topics(topic, timeout=_PATIENCE)  # or it looks the topic up a second later
        for item in values:
            key, value = item if isinstance(item, tuple) else (None, item)
            producer.produce(topic, value, key, **fields)
        assert producer.flush(_PATIENCE) == 0

    def read(self, topic, isolation="read_committed"):
        """Every `Record` that can be read now, partition by partition."""
        unread = set(range(self.topics()[topic]))
        options = {
            "group.id": "never-joined",
            "isolation.level": isolation,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
        }
        records = []
        deadline = time.monotonic() + _PATIENCE
        with contextlib.closing(Consumer(self.options | options)) as consumer:
            consumer.assign([TopicPartition(topic, number, -2) for number in unread])
            while unread:
                assert time.monotonic() < deadline, f"could not read {topic} to its end"
                for message in consumer.consume(10_000, 0.02):
                    if not message.error():
                        records.append(_record(message))
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
                    else:
                        raise KafkaException(message.error())
        return sorted(records, key=lambda record: record.partition)

    def wait_for(self, topic, count, seconds=_PATIENCE):
        """Read the topic once it exists and has at least this many records."""

        def enough():
            records = self.read(topic) if topic in self.topics() else []
            return len(records) >= count and records

        return wait_until(enough, seconds, f"{count} records in {topic}")

    def end_offsets(self, topic, stable=False):
        """With `stable`, each partition ends where its first open transaction begins."""
        level = IsolationLevel.READ_COMMITTED if stable else IsolationLevel.READ_UNCOMMITTED
        wanted = {
            TopicPartition(topic, n): OffsetSpec.latest() for n in range(self.topics()[topic])
        }
        answers = self.admin.list_offsets(wanted, isolation_level=level, request_timeout=_PATIENCE)
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    def committed(self, group, topic):
        """The group's offset for each partition that has one."""
        answers = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        places = answers[group].result().topic_partitions
        return {p.partition: p.offset for p in places if p.topic == topic and p.offset >= 0}

    def trim(self, topic, offset, partition=0):
        """Delete the records before this offset, as retention would."""
        [deletion] = self.admin.delete_records([TopicPartition(topic, partition, offset)]).values()
        deletion.result()

    def _is_served(self, topic):
        try:
            return bool(self.end_offsets(topic))
        except (KeyError, KafkaException):
            return False


def _dotted(config):
    return {key.replace("_", "."): str(value) for key, value in config.items()}


def _raise_undelivered(error, _message):
    raise KafkaException(error)


def _record(message):
    headers = dict(message.headers() or ())
    place = message.partition(), message.offset()
    return Record(message.key(), message.value(), headers, *place, message.timestamp()[1])


@pytest.fixture(scope="session")
def kafka():
    if brokers := os.environ.get("TAGMILL_TEST_BROKERS"):
        yield Kafka(brokers)
    else:
        with Cluster() as cluster:
            yield Kafka(cluster.brokers)


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Cluster(port=9092, jvm=LONG_LIVED) as cluster:
            print(f"Apache Kafka {KAFKA_VERSION} is on {cluster.brokers}.", file=sys.stderr)
            print(f"Ctrl-C stops it and removes {cluster.folder}.", file=sys.stderr)
            cluster.wait()
            sys.exit(f"Kafka ended:\n{cluster.log()[-4000:]}")
    except KeyboardInterrupt:
        pass
    except (pytest.skip.Exception, RuntimeError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
