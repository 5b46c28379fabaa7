from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmill.kafka import unpacking
from tagmill.kafka.batches import Rows, pack, split
from tagmill.kafka.faults import Fault
from tagmill.kafka.unpacking import unpack


def rows(values):
    return Rows([b"key"] * len(values), values, [])


@given(
    st.lists(st.integers(0, 3000), min_size=1, max_size=30),
    st.integers(100, 20_000),
    st.sampled_from(["none", "gzip", "snappy", "lz4", "zstd"]),
    st.integers(1, 10_000),
)
def test_batches_fit_and_keep_every_record_in_order(sizes, most, compression, part):
    values = [bytes([n]) * size for n, size in enumerate(sizes)]
    found = []
    while len(found) < len(values):
        batch = pack(rows(values), len(found), most, compression, None)
        [(raw, count)] = split(batch.data, [])
        assert count == batch.records
        assert len(raw) <= most or count == 1
        with patch.object(unpacking, "PART_BYTES", part):
            records = [record for run, _ in unpack(raw) for record in run]
        assert [record.offset for record in records] == list(range(count))
        found += [record.value for record in records]
    assert found == values


def test_a_batch_that_the_fetch_cut_off_is_left_for_the_next():
    whole = pack(rows([b"value"]), 0, 1000, "none", None).data
    for cut in range(len(whole)):
        assert list(split(whole + whole[:cut], [])) == [(whole, 1)]


@pytest.mark.parametrize(
    "damage", [lambda batch: batch.replace(b"value", b"valve"), lambda batch: bytes(len(batch))]
)
def test_a_damaged_batch_is_a_fault_after_those_before_it(damage):
    whole = pack(rows([b"value"]), 0, 1000, "none", None).data
    batches = split(whole + damage(whole), [])
    assert next(batches) == (whole, 1)
    with pytest.raises(Fault, match="damaged"):
        next(batches)
