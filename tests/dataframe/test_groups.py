from collections import Counter
from datetime import date
from decimal import Decimal
from math import ceil, floor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.spark import lookups
from tests.dataframe.tables import grouped, ids, outcomes, sizes, trials
from tests.distributions import equally_likely, fits, uniform_subsets

NAN = float("nan")


@pytest.fixture(scope="module")
def mixed(spark):
    """Six groups of 100 rows, told apart by `f`, or by `s` and `d` together."""
    return spark.range(600).selectExpr(
        "id",
        "id % 6 AS g",
        "array(null, double('NaN'), if(id % 12 = 2, 0.0D, -0.0D), 1D, 2D, 3D)[int(id % 6)] AS f",
        "array(null, 'a', \"it's\")[int(id % 3)] AS s",
        "if(id % 2 = 0, null, date'2020-02-29') AS d",
        "cast(id % 2 AS decimal(5, 2)) AS m",
    )


@pytest.mark.once
@pytest.mark.parametrize("options", [{}, {"id": "id"}], ids=str)
def test_subsets_within_groups_are_uniform(spark, options):
    drawn = sr.sample(trials(spark, 3000, [1] * 5), 2, by="g", seed=1, **options)
    assert fits(outcomes(drawn), uniform_subsets(5, 2))


@pytest.mark.once
def test_the_check_rejects_a_slightly_biased_key(spark):
    drawn = sr.sample(trials(spark, 3000, [1, 1, 1, 1, 1.4]), 2, by="g", weight="w", seed=1)
    assert not fits(outcomes(drawn), uniform_subsets(5, 2))


@pytest.mark.parametrize("by", ["f", ["s", "d"]], ids=str)
def test_null_nan_and_dates_are_groups_like_any_other(mixed, plan, by):
    assert sizes(sr.sample(mixed, 3, by=by, seed=1)) == dict.fromkeys(range(6), 3)


@pytest.mark.once
def test_one_row_for_a_and_one_for_null(spark):
    df = spark.sql("VALUES ('a'), ('a'), (null), (null), (null)").toDF("g")
    assert sizes(sr.sample(df, 1, by="g")) == {"a": 1, None: 1}


@pytest.mark.once
def test_many_groups_are_joined_without_a_broadcast(mixed, use_plan, monkeypatch):
    use_plan("thresholds")
    expected = ids(sr.sample(mixed, 20, by="f", allocation="proportional", seed=1))
    monkeypatch.setattr(lookups, "BROADCAST_BYTES", 0)
    assert ids(sr.sample(mixed, 20, by="f", allocation="proportional", seed=1)) == expected


@pytest.mark.once
@pytest.mark.parametrize("name", ["thresholds", "sort", "cut-offs"])
def test_a_dict_gives_each_listed_group_its_rows(mixed, use_plan, steps, name):
    step = use_plan(name)
    drawn = sr.sample(mixed, {None: 1, NAN: 2, 0: 3, np.float64(1): 999, 2.0: 0}, by="f")
    assert (sizes(drawn), steps) == ({0: 1, 1: 2, 2: 3, 3: 100}, [step])


def test_dict_keys_of_other_types(mixed):
    shares = {("a", date(2020, 2, 29)): 0.025, ("it's", None): 1}
    assert sizes(sr.sample(mixed, fraction=shares, by=["s", "d"])) == {1: 3, 2: 100}
    assert sizes(sr.sample(mixed, {Decimal("1.0"): 2, 0: 1}, by="m"), "m") == {1: 2, 0: 1}


@pytest.mark.once
@pytest.mark.parametrize(
    ("by", "n", "error", "message"),
    [
        ("g", {"1": 1}, TypeError, "key '1', but by column 'g' is a bigint; use int keys"),
        ("g", {True: 1}, TypeError, "key True"),
        ("d", {"2020-02-29": 1}, TypeError, "use date keys"),
        (["s", "d"], {"a": 1}, TypeError, "by names 2 columns"),
        ("g", {2**70: 1}, ValueError, "cannot hold it"),
        ("m", {Decimal("1.001"): 1}, ValueError, "cannot hold it"),
        ("f", {float("nan"): 1, float("NaN"): 2}, ValueError, "lists a group twice"),
        ("g", {1: -2}, ValueError, r"n\[1\] must be 0 or more, got -2"),
    ],
)
def test_bad_dicts_are_named(mixed, by, n, error, message):
    with pytest.raises(error, match=message):
        sr.sample(mixed, n, by=by)


@pytest.mark.once
def test_ten_from_three_groups_of_ten(spark):
    drawn = sr.sample(grouped(spark, [10, 10, 10]), 10, by="g", allocation="proportional")
    assert sorted(sizes(drawn).values()) == [3, 3, 4]


@pytest.mark.once
def test_tied_remainders_are_settled_fairly(spark):
    drawn = sr.sample(trials(spark, 2000, [1, 1]), fraction=0.25, by="g", seed=1)
    counts = sizes(drawn)
    assert (counts.total(), max(counts.values())) == (1000, 1)
    assert fits([g // 200 for g in counts], equally_likely(range(10)))


@pytest.mark.once
@settings(max_examples=6)
@given(group_sizes=st.lists(st.integers(1, 40), min_size=2, max_size=8), n=st.integers(1, 120))
def test_proportional_quotas_are_their_shares_rounded_up_or_down(spark, group_sizes, n):
    got = sizes(
        sr.sample(grouped(spark, group_sizes), n, by="g", allocation="proportional", seed=n)
    )
    rows = sum(group_sizes)
    total = min(n, rows)
    assert got.total() == total
    for group, size in enumerate(group_sizes):
        assert floor(total * size / rows) <= got[group] <= ceil(total * size / rows)


@pytest.mark.once
def test_inclusion_is_the_share_of_the_group_drawn(spark):
    drawn = sr.sample(grouped(spark, [2, 8, 40]), 4, by="g", inclusion_col="p.q")
    assert drawn.columns == ["id", "g", "p.q"]
    assert Counter((row[1], row[2]) for row in drawn.collect()) == {
        (0, 1.0): 2, (1, 0.5): 4, (2, 0.1): 4,
    }  # fmt: skip


def test_balance(spark):
    df = grouped(spark, [5, 7, 300])
    assert sizes(sr.balance(df, "g")) == {0: 5, 1: 5, 2: 5}
    drawn = sr.balance(df, "g", ratio=2.5, id="id", inclusion_col="p", seed=1)
    assert sizes(drawn) == {0: 5, 1: 7, 2: 12}
    assert drawn.agg(F.sum(1 / F.col("p"))).first()[0] == pytest.approx(312)
    assert sr.balance(df.limit(0), "g").count() == 0


@pytest.mark.once
def test_balance_refuses_null_labels_and_bad_ratios(mixed):
    with pytest.raises(ValueError, match="by column 's' holds null in 200 rows"):
        sr.balance(mixed, "s")
    for ratio in (0, -1):
        with pytest.raises(ValueError, match="ratio"):
            sr.balance(mixed, "g", ratio=ratio)
