"""One seed serves a whole pipeline: a chain of calls is as fair as with a seed for each."""

from collections import Counter
from functools import cache

import pytest
from pyspark.sql import functions as F
from scipy.stats import chi2_contingency

import spark_reservoir as sr
from spark_reservoir.core.designs.evenness import EDGES
from spark_reservoir.dataframe import reuse
from tests.dataframe.tables import ids, outcomes, sizes, trials
from tests.distributions import LEVEL, equally_likely, fits

once, slow = pytest.mark.once, pytest.mark.slow
ID = {"id": "id"}
# Each takes about a fifth of the rows.
BY_ID = {
    "plain": lambda df, seed: sr.sample(df, 1200, seed=seed, **ID),
    "grouped": lambda df, seed: sr.sample(df, 600, by="label", seed=seed, **ID),
    "weighted": lambda df, seed: sr.sample(df, 1200, weight="w", seed=seed, **ID),
    "split": lambda df, seed: sr.split(df, [1, 4], seed=seed, **ID)[0],
}
OTHERS = {
    "cluster": lambda df, seed: sr.sample(df, 1200, cluster="id", seed=seed),
    "grouped clusters": lambda df, seed: sr.sample(df, 600, by="label", cluster="id", seed=seed),
    "balance": lambda df, seed: sr.balance(df, "label", seed=seed, **ID),
    "proportional": lambda df, seed: sr.sample(df, fraction=0.2, by="tiny", seed=seed, **ID),
    "both": lambda df, seed: sr.sample(df, 600, by="label", weight="w", seed=seed, **ID),
    "folds": lambda df, seed: sr.assign_folds(df, 5, by="label", seed=seed, **ID).where("fold = 2"),
    "stable": lambda df, seed: sr.split(df, [1, 4], stable=True, seed=seed, **ID)[0],
    "rows": lambda df, seed: sr.split(df, [1, 4], cluster="id", unit="rows", seed=seed)[0],
    "scored": lambda df, seed: sr.sample(df, 1200, by="tiny", allocation="equal", seed=seed, **ID),
    "heavy clusters": lambda df, seed: sr.sample(df, 1200, weight="w", cluster="id", seed=seed),
    "bootstrap": lambda df, s: sr.sample(df, 1200, cluster="id", replace=True, seed=s).distinct(),
    "pps": lambda df, seed: sr.sample_pps(df, 1200, "w", seed=seed, **ID),
    "budget": lambda df, seed: sr.sample_budget(df, 3000, "w", seed=seed, **ID),
    "shuffle": lambda df, seed: sr.shuffle(df, seed=seed, **ID).limit(1200),
    "position": lambda df, seed: sr.sample(df, 1200, seed=seed),
    "grouped position": lambda df, seed: sr.sample(df, 600, by="label", seed=seed),
    "weighted position": lambda df, seed: sr.sample(df, 1200, weight="w", seed=seed),
    "replace": lambda df, seed: sr.sample(df, 1200, replace=True, seed=seed).distinct(),
    "split position": lambda df, seed: sr.split(df, [1, 4], seed=seed)[0],
}
DESIGNS = BY_ID | OTHERS
# These meet at least their own output in every run.
ITSELF = ["pps", "budget", "shuffle", "bootstrap"]


def table(spark, start, end):
    columns = "id % 5 = 0 AS label", "1 + 3 * (id % 2) AS w", "id div 3 AS tiny"
    return spark.range(start, end, 1, 2).selectExpr("id", *columns)


@pytest.fixture(scope="module")
def after(spark):
    """A design's result, united with a table that no call has seen: the hardest next input."""

    @cache
    def united(name):
        first = DESIGNS[name](table(spark, 0, 6000), 42).drop("fold")
        return first.union(table(spark, 6000, 9000)).coalesce(2).localCheckpoint()

    return united


def agrees_with_two_seeds(df, design):
    def cells(seed):
        return Counter((r.id < 6000, r.label, r.w) for r in DESIGNS[design](df, seed).collect())

    one, two = cells(42), cells(43)
    return chi2_contingency([[one[cell], two[cell]] for cell in one | two]).pvalue > LEVEL


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(
            a, b, marks=once if {a, b} <= BY_ID.keys() or (a == b and a in ITSELF) else slow
        )
        for a in DESIGNS
        for b in DESIGNS
        if (a, b) != ("stable", "stable")  # which is refused
    ],
)
def test_every_pair_of_designs_is_as_fair_with_one_seed_as_with_two(after, first, second):
    assert agrees_with_two_seeds(after(first), second)


@once
def test_that_check_rejects_keys_that_were_used_before(after, monkeypatch):
    monkeypatch.setattr(reuse, "is_even", lambda cells: True)
    assert not agrees_with_two_seeds(after("plain"), "plain")


@once
def test_designs_differ_in_their_keys_even_where_no_overlap_can_be_seen(spark):
    df = spark.range(2000).selectExpr("id", "0 AS a", "1 AS b", "1 AS w")
    designs = [{}, {"by": "a"}, {"by": "b"}, {"weight": "w"}, {"by": "a", "weight": "w"}]
    for identity in (None, "id"):
        drawn = [ids(sr.sample(df, 20, id=identity, seed=42, lazy=True, **d)) for d in designs]
        assert len({i for rows in drawn for i in rows}) > 90
    renamed = sr.sample(df.withColumnRenamed("b", "c"), 20, by="c", id="id", seed=42)
    assert ids(renamed) == drawn[2]
    first, second = (sr.sample(df, 20, by=F.struct(c), id="id", seed=42, lazy=True) for c in "bw")
    assert ids(first) == ids(second)


@once
def test_a_sample_of_balanced_classes_is_balanced(spark):
    df = spark.range(200_000).selectExpr("id", "id % 100 = 0 AS g")
    drawn = sr.sample(sr.balance(df, "g", id="id", seed=42), 1000, id="id", seed=42)
    assert fits(sizes(drawn).elements(), equally_likely([False, True]))


@once
@pytest.mark.parametrize("identity", [None, "id"])
def test_one_row_of_each_pair_and_then_one_of_those(spark, identity):
    options = {"id": identity, "seed": 42}
    df = trials(spark, 1000, [1] * 4)
    pairs = sr.sample(df, 1, by=["g", F.expr("x div 2")], **options)
    drawn = outcomes(sr.sample(pairs, 1, by="g", **options))
    assert fits(drawn, equally_likely((x,) for x in range(4)))


@once
@pytest.mark.parametrize("weight", ["w", "one"])
def test_a_weighted_sample_of_a_weighted_sample_estimates_its_size(spark, weight):
    options = {"weight": weight, "id": "id", "seed": 42}
    first = sr.sample(table(spark, 0, 40_000).withColumn("one", F.lit(1)), 4000, **options)
    drawn = sr.sample(first, 1000, inclusion_col="p", **options)
    assert drawn.selectExpr("sum(1 / p)").first()[0] == pytest.approx(4000, rel=0.15)


def test_the_next_keys_are_pinned_for_every_version_mode_and_partitioning(after):
    for df in (after("plain"), after("plain").repartition(3)):
        assert ids(sr.sample(df, 4, id="id", seed=42)) == [1987, 4126, 4228, 4825]


@once
@pytest.mark.compiled
def test_a_small_part_of_a_large_table_is_not_favoured_again(spark):
    """Its 80,000 ids add only 4% to the keys at the low end, where a sample looks."""
    earlier = sr.sample(spark.range(-160_000, 0), 80_000, id="id", seed=42)
    drawn = sr.sample(spark.range(1_920_000).union(earlier), 5000, id="id", seed=42)
    assert fits([i < 0 for i in ids(drawn)], {True: 0.04, False: 0.96})


@once
def test_a_split_of_a_split_keeps_its_keys(spark):
    df = table(spark, 0, 6000)
    options = {"by": "label", "id": "id", "seed": 42}
    train, _ = sr.split(df, [4, 1], **options)
    assert ids(sr.split(train, [3, 1], **options)[1]) == ids(sr.split(df, [3, 1, 1], **options)[1])


@once
def test_tiny_groups_are_not_rounded_the_same_way_twice(spark):
    df = spark.range(9000).selectExpr("id", "if(id < 3000, -id - 1, id div 2) AS g")
    options = {"by": "g", "id": "id", "seed": 42}
    train, _ = sr.split(df, [4, 1], **options)
    _, held_out = sr.split(train, [3, 1], **options)
    twice = sr.sample(sr.sample(df, fraction=0.3, **options), fraction=0.3, **options)
    for drawn in (held_out, twice):
        assert fits([i < 3000 for i in ids(drawn)], {True: 1 / 3, False: 2 / 3})


@once
@pytest.mark.filterwarnings("ignore:fraction lists")
def test_a_listed_group_that_got_a_row_once_is_no_likelier_to_get_it_again(spark):
    options = {"fraction": dict.fromkeys(range(1000), 0.3), "by": "id", "seed": 42}
    assert 50 < sr.sample(sr.sample(spark.range(1000), **options), **options).count() < 130


@once
def test_ids_that_are_null_or_repeat_outside_the_sample_change_no_key(spark):
    df = spark.range(3000).selectExpr("id", "if(id < 1000, id, if(id < 2000, 0, null)) AS k")
    expected = ids(sr.sample(df.where("id < 1000"), 5, id="k", seed=42))
    assert ids(sr.sample(df, 5, id="k", seed=42)) == expected


def test_spark_puts_keys_in_the_bins_that_the_verdict_assumes(spark):
    middles = (EDGES[1:] + EDGES[:-1]) / 2
    texts = F.split(F.lit(",".join(map(str, middles))), ",")
    keys = spark.range(1).select(F.explode(texts).alias("t"))
    found = keys.selectExpr(reuse.bin_of("double(t)")).collect()
    assert [index for (index,) in found] == list(range(len(middles)))
