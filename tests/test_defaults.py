"""Running installations rely on these, so a change to one must be meant."""

from pathlib import Path

from msgspec.structs import asdict

from tagmill.config.load import parse_config

KAFKA = {
    "brokers": "localhost:9092",
    "group": "tagmill",
    "input": "file-arrivals",
    "output": "file-metadata",
    "dead_letters": "file-metadata.dead",
    "delivery": "exactly_once",
    "start": "earliest",
    "compression": "zstd",
    "create_topics": True,
    "partitions": 12,
    "tls": False,
    "sasl": None,
}
LIMITS = {
    "message_bytes": 16 * 2**20,
    "event_bytes": 1_000_000,
    "output_bytes": 2**30,
    "path_chars": 8192,
    "nesting": 32,
    "tags": 20_000,
    "digits": 400,
    "file_bytes": 2 * 2**30,
    "datapages": 2_000_000,
    "pattern_seconds": 1,
    "read_seconds": 600,
    "read_memory": 4 * 2**30,
}


def test_a_configuration_with_only_a_pipeline_has_these_settings():
    settings = parse_config("pipelines: [{name: p}]", Path("tagmill.yaml")).settings
    assert {key: getattr(settings.kafka, key) for key in KAFKA} == KAFKA
    assert asdict(settings.limits) == LIMITS
    assert (settings.http.listen, settings.unmatched) == ("127.0.0.1:9810", "dead_letter")
