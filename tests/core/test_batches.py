import io

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spark_reservoir as sr
from tests.distributions import equally_likely, fits, subset, uniform_subsets

pytestmark = pytest.mark.once


def test_every_subset_is_equally_likely():
    table = pa.table({"x": range(7)})
    batches = [table.slice(0, 3), table.slice(3, 0), table.slice(3, 3), table.slice(6)]
    outcomes = [subset(sr.sample_batches(batches, 2, s)[0]["x"].to_pylist()) for s in range(3000)]
    assert fits(outcomes, uniform_subsets(7, 2))


def test_positions_are_uniform_over_many_batches():
    batches = pa.table({"x": range(60_000)}).to_batches(100)
    picks = [x for s in range(10) for x in sr.sample_batches(batches, 200, s)[0]["x"].to_pylist()]
    assert fits([x // 6000 for x in picks], equally_likely(range(10)))


@given(st.integers(1, 200), st.integers(0, 30), st.integers(1, 50), st.integers())
def test_library_and_batch_size_do_not_change_the_rows(size, k, step, seed):
    frame = pd.DataFrame({"x": range(size)})
    chunks = (frame[start : start + step] for start in range(0, size, step))
    from_pandas, count = sr.sample_batches(chunks, k, seed)
    from_arrow, _ = sr.sample_batches(pa.table({"x": range(size)}), k, seed)
    assert (len(from_pandas), count) == (min(k, size), size)
    assert list(from_pandas.index) == from_arrow["x"].to_pylist() == sorted(set(from_pandas.x))


def test_types_survive():
    table = pa.table({"n": [2**60 + 1, None], "s": pa.array(["a", "b"]).dictionary_encode()})
    assert sr.sample_batches(table.to_batches(1), 10**20)[0].equals(table)
    with pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n3,z\n"), chunksize=2) as chunks:
        assert sr.sample_batches(chunks, 3)[0].to_dict("list") == {"a": [1, 2, 3], "b": list("xyz")}


def test_an_empty_reader_keeps_its_schema():
    schema = pa.schema({"x": pa.int8()})
    table, count = sr.sample_batches(pa.RecordBatchReader.from_batches(schema, []), 3)
    assert (table.schema, table.num_rows, count) == (schema, 0, 0)


def test_seeded_output_is_pinned():
    table, _ = sr.sample_batches(pa.table({"x": range(100)}), 4, 0)
    assert table["x"].to_pylist() == [3, 42, 89, 95]


def test_bad_batches_are_named():
    with pytest.raises(TypeError, match="reservoir_sample_and_count"):
        sr.sample_batches([1], 1)
    with pytest.raises(TypeError, match="mixes Arrow and pandas"):
        sr.sample_batches([pa.table({"x": [1]}), pd.DataFrame({"x": [1]})], 1)
    with pytest.raises(ValueError, match="changes columns"):
        sr.sample_batches([pd.DataFrame({"x": [1]}), pd.DataFrame({"y": [1]})], 1)


def test_view_types_survive():
    table = pa.table({"s": pa.array(list("abcde"), pa.string_view())})
    drawn, _ = sr.sample_batches(table, 2)
    assert (drawn.schema, len(set(drawn["s"].to_pylist()))) == (table.schema, 2)
