"""pandas frames and Arrow tables. No Spark runs here."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_reservoir as sr
from spark_reservoir.core.designs.design import Design
from spark_reservoir.local import frames, population, ranking, streaming
from tests.distributions import fits, successive_draws, uniform_subsets


@pytest.fixture
def frame():
    columns = {
        "n": pd.array([2**62 + 1, None, 3, 4, 5, 6], dtype="Int64"),
        "kind": pd.Categorical(list("aabbcc"), categories=list("zcba")),
        "at": pd.date_range("2024-01-01", periods=6, tz="Asia/Tokyo"),
        7: [[1], "mixed", None, 2.5, {}, ()],
    }
    return pd.DataFrame(columns, index=pd.Index(list("uvwxyz"), name="key"))


def test_a_frame_comes_back_with_its_index_and_dtypes(frame):
    before = frame.copy()
    drawn = sr.sample(frame, 1, by="KIND", id="key", inclusion_col="p", seed=1)
    pd.testing.assert_frame_equal(drawn, frame.loc[drawn.index].assign(p=0.5))
    assert sorted(drawn.kind) == list("abc")
    parts = sr.split(frame, {"train": 2, "test": 1}, id="at", seed=1)
    pd.testing.assert_frame_equal(pd.concat(parts.values()).sort_index(), frame)
    pd.testing.assert_frame_equal(sr.shuffle(frame).sort_index(), frame)
    assert sorted(sr.assign_folds(frame, 3, cluster="kind").fold) == [0, 0, 1, 1, 2, 2]
    assert len(sr.balance(frame[1:], "kind")) == 3
    pd.testing.assert_frame_equal(frame, before)


def test_no_rows_in_gives_no_rows_out(frame):
    for empty in (frame[:0], pa.table(frame[:0].drop(columns=7))):
        results = [
            sr.sample(empty, fraction=0.5, by="kind", id="n", inclusion_col="p"),
            sr.sample(empty, 3, cluster="kind", weight="n", replace=True),
            sr.balance(empty, "kind", oversample=True),
            sr.assign_folds(empty, 2, by="kind"),
            sr.shuffle(empty, id="at"),
            *sr.split(empty, [1, 1]),
        ]
        assert {(type(result), len(result)) for result in results} == {(type(empty), 0)}


def test_pyspark_is_not_imported():
    program = (
        "import sys, pandas, spark_reservoir as sr; frame = pandas.DataFrame({'x': [1, 2]}); "
        "sr.split(sr.sample(frame, 1), [1]); sys.exit('pyspark' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("weights", [None, [1, 0, 2, 4, 1]], ids=str)
def test_subsets_have_their_exact_chances(weights):
    table = pa.table({"g": np.arange(15_000) // 5, "w": (weights or [1] * 5) * 3000})
    drawn = sr.sample(
        table.append_column("x", pa.array(np.arange(15_000) % 5)),
        2,
        by="g",
        weight=weights and "w",
        seed=1,
    )
    found = list(map(tuple, np.reshape(drawn["x"], (-1, 2))))
    assert fits(found, successive_draws(weights, 2) if weights else uniform_subsets(5, 2))
    assert not fits(found, successive_draws([1, 1, 1, 1.4, 1], 2))


@settings(max_examples=40)
@given(
    st.fixed_dictionaries(
        {}, optional={"by": st.just("g"), "id": st.just("id"), "weight": st.just("w")}
    ),
    st.sampled_from([0, 1, 7, 500]),
    st.sampled_from([1, 13, 1000]),
    st.integers(),
)
def test_a_stream_of_batches_gives_the_rows_of_the_whole(options, n, batch, seed):
    table = pa.table({"id": range(300), "g": np.arange(300) % 7, "w": np.arange(300) % 3})
    batches = (table.slice(start, batch) for start in range(0, 300, batch))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "_PILE_ROWS", 20)
        patch.setattr(population, "PARTITION_ROWS", 70)
        design = Design.sample(n, **options)
        rows, numbers = streaming.draw(
            design, seed, batches, lambda b: lambda *a: frames.find(b, *a)
        )
        expected = sr.sample(table, n, seed=seed, **options)
    assert (rows.sort_by("id"), rows["id"].to_pylist()) == (expected, list(numbers))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lazy": True}, TypeError, "lazy needs a Spark DataFrame"),
        ({"by": "nope"}, ValueError, "by='nope' is not a column; use one of: n, kind, at, 7"),
        ({"by": 7}, TypeError, "by column 7 has no one type"),
        ({"weight": "kind"}, TypeError, "cast it to a number"),
        ({"weight": "n"}, ValueError, "weight column 'n' holds null"),
        ({"id": "n"}, ValueError, "id column 'n' holds null"),
        ({"id": "kind"}, ValueError, "id column 'kind' repeats"),
        ({"by": "at", "cluster": "kind"}, ValueError, "holds 'a' in 2 groups of 'at'"),
        ({"n": {"q": 1}, "by": "kind"}, ValueError, "none is a group of 'kind'; .* such as 'a'"),
        ({"inclusion_col": "N"}, ValueError, "already a column"),
    ],
)
def test_mistakes_are_named(frame, options, error, message):
    with pytest.raises(error, match=message):
        sr.sample(frame, **{"n": 6, **options})


@pytest.mark.once
def test_what_needs_spark_is_refused_by_name(spark, frame):
    from pyspark.sql import functions as F

    for options in ({"by": F.col("n")}, {"by": "n", "allocation": F.count("*")}):
        with pytest.raises(TypeError, match=f"{[*options][-1]} is a Spark Column"):
            sr.sample(frame, 1, **options)
    with pytest.raises(TypeError, match="sample_pps needs a Spark DataFrame"):
        sr.sample_pps(frame, 1, "n")
    nested = pa.table({"s": [{"a": 1}, {"a": 2}]})
    with pytest.raises(TypeError, match="only Spark can compare"):
        sr.sample(nested, 1, by="s")
    assert sr.sample(nested, 1, by="s.a") == nested


def test_bins_and_missing_values_are_groups():
    frame = pd.DataFrame({"x": range(8), "g": ["a", np.nan] * 4})
    frame["bin"] = pd.qcut(frame.x, 2)
    assert list(sr.sample(frame, 3, by="bin")["bin"].value_counts()) == [3, 3]
    assert list(sr.sample(frame, {np.nan: 2}, by="g").g.isna()) == [True, True]
    with pytest.raises(TypeError, match="by must name a column"):
        sr.sample(frame, 1, by=frame.g)


def test_a_table_s_range_index_labels_no_other_row():
    table = pa.Table.from_pandas(pd.DataFrame({"x": range(5)}, pd.RangeIndex(5, name="uid")))
    assert sr.shuffle(table, seed=1).to_pandas().index.name is None


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([-700, 0, 1e-30, 2e-30, 0.5, 1]))))
def test_ranking_is_a_sort_by_group_key_and_tie(rows):
    groups, key = (np.array([row[i] for row in rows], kind) for i, kind in enumerate([int, float]))
    tie = -np.arange(len(rows))
    assert list(ranking.ranked(groups, key, tie)[0]) == list(np.lexsort((tie, key, groups)))


def test_the_smallest_repeated_id_is_named_whatever_the_seed():
    table = pa.table({"id": list("dcbdcba")})
    for seed in range(10):
        with pytest.raises(ValueError, match="repeats 'b'"):
            sr.sample(table, 7, id="id", seed=seed)
