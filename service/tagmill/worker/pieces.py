"""A piece is what a run of one partition's messages came to. It is committed all or none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from msgspec import Struct

from tagmill.config.load import Config
from tagmill.events.dead_letter import (
    DeadLetter,
    Failure,
    dead_letter_headers,
    replay_marks,
    shorter_forms,
)
from tagmill.events.metadata import FILE_ID_LENGTH
from tagmill.events.parsing import without_secrets
from tagmill.kafka.batches import Rows, batch_size
from tagmill.kafka.brokers import Place
from tagmill.kafka.internals import Record
from tagmill.kafka.partitioning import partition_for
from tagmill.model.errors import Code
from tagmill.processor.outcome import Outcome

# What Python keeps beside the bytes of an event or a dead letter, roughly.
_EVENT_OVERHEAD = 200
_LETTER_OVERHEAD = 1500
_KEY_AND_FRAMING = 200


class Piece(Struct):
    place: Place
    end: int  # the offset to commit with it
    outcome: Outcome
    letters: list[DeadLetter] = []
    weight: int = _LETTER_OVERHEAD  # about the memory that it holds
    timestamp: int | None = None  # of its first message
    sent: bool = False


class Packer:
    """Makes pieces that fit the topics, and sorts their records by partition."""

    def __init__(self, config: Config, record_bytes: Mapping[str, int]) -> None:
        settings = config.settings
        self._output = settings.kafka.output
        self._dead_letters = settings.kafka.dead_letters
        self._record_bytes = record_bytes

    def piece(
        self, place: Place, records: Sequence[Record], outcome: Outcome, end: int
    ) -> Piece | None:
        """None where the topic does not take an event, and it is not known whose that is."""
        sizes = list(map(len, map(itemgetter(1), outcome.events)))
        limit = self._record_bytes[self._output]
        if max(sizes, default=0) + _KEY_AND_FRAMING > limit:
            for key, value, pipeline in outcome.events:
                if batch_size(key, value, []) > limit:
                    if outcome.messages > 1:
                        return None
                    refused = self._refusal(records[0], len(value), pipeline)
                    outcome, sizes = Outcome(messages=1, failures=[refused]), []
                    break
        piece = Piece(place, end, outcome, timestamp=records[0].timestamp)
        piece.weight += sum(sizes) + _EVENT_OVERHEAD * (len(sizes) + len(outcome.skips))
        for failure in outcome.failures:
            letter, size = self._letter(place, records[failure.position], failure)
            piece.letters.append(letter)
            piece.weight += size + _LETTER_OVERHEAD
            failure.value = None  # or one that the letter left out would stay in memory
        return piece

    def _refusal(self, record: Record, size: int, pipeline: str) -> Failure:
        time_ms, items = replay_marks(record)
        return Failure(
            position=0,
            stage="publish",
            code=Code.TOO_LARGE,
            message=f"the topic {self._output} does not take an event of {size} bytes. "
            "Raise its max.message.bytes, or lower limits.event_bytes",
            pipeline=pipeline,
            time_ms=time_ms,
            items=sorted(items) if items else None,
            value=record.value and without_secrets(record.value),
        )

    def _letter(self, place: Place, record: Record, failure: Failure) -> tuple[DeadLetter, int]:
        if failure.time_ms is None:
            failure.time_ms = record.timestamp
        headers = dead_letter_headers(failure, record.headers, *place, record.offset)
        whole = DeadLetter(record.key, failure.value, headers)
        limit = self._record_bytes[self._dead_letters]
        letter, size = whole, batch_size(whole.key, whole.value, headers)
        if size > limit:
            for letter in shorter_forms(whole):
                if (size := batch_size(letter.key, letter.value, letter.headers)) <= limit:
                    break
        return letter, size

    def rows(self, pieces: Iterable[Piece], counts: Mapping[str, int]) -> dict[Place, Rows]:
        """`counts` has each topic's number of partitions."""
        count = counts[self._output]
        keys: list[list[bytes | None]] = [[] for _ in range(count)]
        values: list[list[bytes | None]] = [[] for _ in range(count)]
        output: dict[Place, Rows] = defaultdict(lambda: Rows([], [], []))
        for piece in pieces:
            for key, value, _ in piece.outcome.events:
                number = partition_for(key[:FILE_ID_LENGTH], count)
                keys[number].append(key)
                values[number].append(value)
            if piece.letters:
                number = piece.place.partition % counts[self._dead_letters]
                rows = output[Place(self._dead_letters, number)]
                for letter in piece.letters:
                    rows.keys.append(letter.key)
                    rows.values.append(letter.value)
                    rows.headers.append(letter.headers)
        for number in range(count):
            if keys[number]:
                output[Place(self._output, number)] = Rows(keys[number], values[number], [])
        return output
