"""The standard job under a backlog, for every contender in turn, each output checked."""

import statistics
import sys
import time
from collections import Counter, defaultdict

import msgspec
import psutil
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from tagmill.config.load import load_config
from tagmill.kafka.partitioning import partition_for
from tests.benchmarks import arrivals
from tests.benchmarks.contenders import CONTENDERS, WITH_TAGMILLS_ENGINE, running
from tests.benchmarks.timing import run_through

PARTITIONS = 12
WARM_UP = 0.25  # of the input; a JVM gets WARM_UP_SCALED
WARM_UP_SCALED = 0.6
PATIENCE = 300


def fill(kafka, values, **config):
    """A new topic that holds the messages, compressed as tagmill's own senders do."""
    topic = kafka.topic(PARTITIONS, **config)
    keyed = ((b"%d" % number, value) for number, value in enumerate(values))
    kafka.produce(topic, keyed, {"compression.type": "zstd", "linger.ms": 20})
    return topic


def _fingerprint(partition, key, value):
    return hash((partition, key, msgspec.json.encode(msgspec.json.decode(value), order="sorted")))


def _expected(count):
    events = run_through(load_config(arrivals.CONFIG), arrivals.encoded(count))
    return Counter(_fingerprint(partition_for(k, PARTITIONS), k, v) for k, v, _ in events)


def _verify(kafka, output, expected):
    """Each event once, equal to tagmill's as JSON, under its key and in its partition."""
    deadline = time.monotonic() + PATIENCE
    while len(records := kafka.read(output)) < len(expected) and time.monotonic() < deadline:
        time.sleep(2)  # the last transaction is still open
    got = Counter(_fingerprint(record.partition, record.key, record.value) for record in records)
    assert got == expected, f"{(got - expected).total()} wrong, {(expected - got).total()} missing"


def drain(kafka, launch, input, count, warm_up=WARM_UP, broker=None, expected=None, dead=False):
    """Run until `count` records are out, and measure from the end of the warm-up."""
    output = kafka.topic(PARTITIONS)
    watched = kafka.topic(PARTITIONS, name=f"{output}.dead") if dead else output
    ends = {TopicPartition(watched, number): OffsetSpec.latest() for number in range(PARTITIONS)}
    deadline = time.monotonic() + PATIENCE
    start, peak, done = None, 0, 0
    with running(launch, kafka, input, output) as contender:
        while done < count:
            time.sleep(0.04)
            contender.check()
            assert time.monotonic() < deadline, f"only {done} of {count} events came"
            done = sum(end.result().offset for end in kafka.admin.list_offsets(ends).values())
            broker_cpu = sum(broker.cpu_times()[:2]) if broker else 0
            now = (done, contender.cpu_seconds(), time.monotonic(), broker_cpu)
            start = start or (now if done >= count * warm_up else None)
            peak = max(peak, contender.megabytes())
        if expected:
            _verify(kafka, output, expected)
    kafka.admin.delete_topics(list({output, watched}))
    events, cpu, wall, broker_cpu = (
        after - before for after, before in zip(now, start, strict=True)
    )
    return {"cpu": events / cpu, "wall": events / wall, "broker": broker_cpu / events, "mb": peak}


def _spread(runs, key):
    values = [run[key] / 1000 for run in runs]
    return f"{statistics.median(values):.0f} ({min(values):.0f}–{max(values):.0f})"


def measure(kafka, broker_pid, count=400_000, rounds=3, only=""):
    contenders = [
        c for c in CONTENDERS + WITH_TAGMILLS_ENGINE if c is CONTENDERS[0] or only in c.name
    ]
    inputs = {
        scale: (fill(kafka, arrivals.encoded(count * scale)), _expected(count * scale))
        for scale in {contender.scale for contender in contenders}
    }
    broker = psutil.Process(broker_pid) if broker_pid else None
    drain(kafka, CONTENDERS[0].launch, inputs[1][0], count)  # warms up the broker
    runs = defaultdict(list)
    for round in range(rounds):
        for contender in contenders:
            if round and contender in WITH_TAGMILLS_ENGINE:
                continue
            input, expected = inputs[contender.scale]
            warm_up = WARM_UP if contender.scale == 1 else WARM_UP_SCALED
            run = drain(kafka, contender.launch, input, len(expected), warm_up, broker, expected)
            runs[contender].append(run)
            print(f"  {contender.name}: {run['cpu']:,.0f} a CPU-second", file=sys.stderr)

    def median(contender, key):
        return statistics.median(run[key] for run in runs[contender])

    return [
        {
            "contender": contender.name,
            "delivery": contender.delivery,
            "thousand events a CPU-second": _spread(runs[contender], "cpu"),
            "tagmill ÷ it": f"{median(CONTENDERS[0], 'cpu') / median(contender, 'cpu'):.2f}",
            "thousand a wall second": _spread(runs[contender], "wall"),
            "broker's CPU, µs an event": f"{median(contender, 'broker') * 1e6:.1f}",
            "peak MB": f"{max(run['mb'] for run in runs[contender]):.0f}",
        }
        for contender in contenders
    ]
