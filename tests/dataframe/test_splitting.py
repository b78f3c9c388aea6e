from collections import Counter
from fractions import Fraction
from itertools import permutations
from math import ceil, floor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.dataframe import planner, validity
from spark_reservoir.dataframe.plans import cutoffs
from tests.dataframe.tables import changeable, grouped, ids, outcomes, sizes, trials
from tests.distributions import equally_likely, fits, uniform_subsets


@pytest.mark.once
@pytest.mark.parametrize(
    ("rows", "shares", "expected"),
    [
        (1001, [0.8, 0.2], [801, 200]),
        (10, [0, 36, 0, 35, 29], [0, 4, 0, 3, 3]),
        (0, [1, 1], [0, 0]),
        (5, [2], [5]),
    ],
)
def test_sizes_follow_largest_remainder(spark, rows, shares, expected):
    parts = [ids(part) for part in sr.split(spark.range(rows), shares, seed=1)]
    assert list(map(len, parts)) == expected
    assert sorted(i for part in parts for i in part) == list(range(rows))


@pytest.mark.once
@settings(max_examples=6)
@given(
    group_sizes=st.lists(st.integers(1, 5) | st.integers(1, 400), min_size=2, max_size=12),
    shares=st.lists(st.integers(0, 9), min_size=2, max_size=4).filter(any),
    identity=st.sampled_from([None, "id"]),
)
def test_groups_and_totals_get_the_floor_or_ceiling(spark, group_sizes, shares, identity):
    df = grouped(spark, group_sizes)
    parts = [part.collect() for part in sr.split(df, shares, by="g", id=identity, seed=1)]
    assert sorted(row.id for part in parts for row in part) == list(range(sum(group_sizes)))
    for share, part in zip(shares, parts, strict=True):
        counts = Counter(row.g for row in part)
        found = [*(counts[g] for g in range(len(group_sizes))), len(part)]
        for size, count in zip([*group_sizes, sum(group_sizes)], found, strict=True):
            exact = Fraction(size * share, sum(shares))
            assert floor(exact) <= count <= ceil(exact)


@pytest.mark.once
def test_every_assignment_is_equally_likely(spark):
    folded = sr.assign_folds(trials(spark, 2400, [1] * 4), 4, by="g", seed=1).orderBy("g", "x")
    folds = [row.fold for row in folded.collect()]
    orders = [tuple(folds[start : start + 4]) for start in range(0, len(folds), 4)]
    assert fits(orders, equally_likely(permutations(range(4))))


@pytest.mark.once
def test_a_split_of_a_part_does_not_cut_at_the_same_positions(spark):
    half, _ = sr.split(spark.range(0, 4000, 1, 1), [1, 1], seed=1)
    kept, again = ids(half), ids(sr.split(half, [1, 1], seed=1)[0])
    assert 400 < len({kept.index(i) for i in again} - set(kept)) < 600


@pytest.mark.once
def test_singletons_are_spread_over_the_parts(spark):
    _, test = sr.split(spark.range(2000), [0.8, 0.2], by="id", seed=1)
    assert test.count() == 400
    assert fits([i // 200 for i in ids(test)], equally_likely(range(10)))


@pytest.mark.once
def test_a_histogram_cuts_where_the_bands_do(spark, monkeypatch):
    def parts():
        return [ids(part) for part in sr.split(spark.range(3000), [2, 0, 1, 3], id="id", seed=1)]

    by_bands = parts()
    monkeypatch.setattr(cutoffs, "in_bands", lambda *_: None)
    assert parts() == by_bands


@pytest.mark.once
def test_very_many_groups_of_one_size_are_dealt_the_same_parts(spark, monkeypatch):
    df = spark.range(3000).selectExpr("id", "id % 2000 AS g")
    expected = ids(sr.split(df, [2, 1], by="g", id="id", seed=1)[1])
    monkeypatch.setattr(planner, "TURN_GROUPS", 0)
    assert ids(sr.split(df, [2, 1], by="g", id="id", seed=1)[1]) == expected


@pytest.mark.once
@pytest.mark.parametrize("identity", [None, "id"])
def test_a_split_of_a_split_may_reuse_the_seed(spark, identity):
    train, _ = sr.split(trials(spark, 2000, [1] * 4), [3, 1], by="g", id=identity, seed=1)
    fit, _ = sr.split(train, [2, 1], by="g", id=identity, seed=1)
    assert fits(outcomes(fit), uniform_subsets(4, 2))


@pytest.mark.once
@pytest.mark.parametrize("identity", [None, "id"])
def test_reshuffled_rows_split_into_disjoint_and_complete_parts(spark, identity):
    train, test = sr.split(changeable(spark, 100), [0.8, 0.2], id=identity)
    assert (train.count(), sorted(ids(train) + ids(test))) == (80, list(range(100)))


def test_parts_outlive_an_overwritten_input(spark, tmp_path):
    path = str(tmp_path / "t")
    spark.range(100).write.parquet(path)
    parts = sr.split(spark.read.parquet(path), [1, 1])
    folded = sr.assign_folds(spark.read.parquet(path), 2)
    spark.range(100, 300).write.mode("overwrite").parquet(path)
    assert sorted(ids(parts[0]) + ids(parts[1])) == ids(folded) == list(range(100))


@pytest.mark.once
def test_no_cluster_straddles_parts(spark):
    df = spark.range(1000).selectExpr("id", "nullif(int(sqrt(id)), 3) AS g")
    train, test = map(sizes, sr.split(df, [3, 1], cluster="g", seed=1))
    assert (len(train), len(test)) == (24, 8)
    assert train + test == sizes(df)


@pytest.mark.parametrize("nested", ["struct({}, 'a,-0.0,')", "array(float({}))"])
def test_zero_and_negative_zero_are_one_cluster(spark, nested):
    zero = nested.format("if(id % 2 = 0, 0.0D, -0.0D)")
    df = spark.range(80).selectExpr("id div 2 AS g", f"{zero} AS zero")
    _, test = sr.split(df, [1, 1], cluster=["g", "zero"], seed=1)
    assert list(sizes(test).values()) == [2] * 20


@pytest.mark.parametrize("folds", [3, 20])
def test_folds_are_equal_within_every_group(spark, folds):
    folded = sr.assign_folds(grouped(spark, [60, 6000]), folds, by="g", id="id", output_col="f")
    assert folded.dtypes == [("id", "bigint"), ("g", "int"), ("f", "int")]
    counts = Counter(map(tuple, folded.select("g", "f").collect()))
    assert counts == {(g, f): n // folds for g, n in enumerate([60, 6000]) for f in range(folds)}


@pytest.mark.once
def test_null_and_repeated_ids_are_shown(spark, monkeypatch):
    df = spark.range(1000)
    with pytest.raises(ValueError, match=r"repeats 998; .* cluster"):
        sr.split(df, [1, 1], id=F.least("id", F.lit(998)))
    # Past the limit on checked ids, nulls and any repeat that would change a size are still found.
    monkeypatch.setattr(validity, "CHECKED_IDS", 0)
    with pytest.raises(ValueError, match="holds null"):
        sr.assign_folds(df, 2, id=F.expr("nullif(id, 5)"))
    with pytest.raises(ValueError, match="repeats"):
        sr.split(df, [501, 499], id=F.expr("id div 2"))


@pytest.mark.once
@pytest.mark.parametrize(
    ("shares", "error", "message"),
    [
        (0.8, TypeError, "shares must be a list or a dict, got 0.8"),
        ([], ValueError, "nothing above 0"),
        ([0, 0], ValueError, "nothing above 0"),
        ([1, -1], ValueError, r"shares\[1\] must be finite and 0 or more, got -1"),
        ([1, float("inf")], ValueError, r"shares\[1\] .* got inf"),
        (["0.8", 1], TypeError, r"shares\[0\] must be a number, got '0.8'"),
        ([1] * 1001, ValueError, "at most 1000"),
    ],
)
def test_bad_shares_are_named(spark, shares, error, message):
    with pytest.raises(error, match=message):
        sr.split(spark.range(3), shares)


@pytest.mark.once
def test_bad_folds_are_named(spark):
    with pytest.raises(ValueError, match="folds must be 2 or more, got 1"):
        sr.assign_folds(spark.range(3), 1)
    with pytest.raises(ValueError, match="output_col='id' is already a column"):
        sr.assign_folds(spark.range(3), 2, output_col="id")
