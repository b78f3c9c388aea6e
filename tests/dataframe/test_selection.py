"""Every plan must return the rows of the definition, here worked out in Python from all keys."""

from collections import defaultdict

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.dataframe import ceilings, plans, selection, thresholds
from spark_reservoir.dataframe import population as populations
from spark_reservoir.dataframe.keys import KEY, TIE, UNIFORM
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.selection import Selection
from spark_reservoir.spark.pinning import Pins
from tests.dataframe.tables import changeable, ids, sizes
from tests.plans import PLANS


@pytest.fixture(scope="module")
def table(spark):
    return spark.range(0, 20_000, 1, 4).selectExpr(
        "id",
        "CASE WHEN id % 100 > 0 THEN 'giant' WHEN id > 300 THEN string(id % 300) END AS g",
        "id % 7 AS w",
        "if(id % 5000 = 0, 1e300, 1e-300) AS dwarfing",
    )


def definition(keyed, groups, n):
    ranked = defaultdict(list)
    for key, tie, row_id, *group in keyed.select(KEY, TIE, "id", *groups).collect():
        ranked[tuple(group)].append((key, tie, row_id))
    return sorted(row_id for rows in ranked.values() for _, _, row_id in sorted(rows)[:n])


def selected(population, keyed, n, lazy=False):
    with Pins(lazy) as pins:
        return ids(Selection(population, keyed, pins).select(n))


@pytest.mark.parametrize(
    "design",
    [{}, {"id": "id"}, {"weight": "w"}, {"by": "g"}, {"by": "g", "weight": "dwarfing", "id": "id"}],
    ids=str,
)
def test_every_plan_gives_the_smallest_keys(table, use_plan, design):
    population = Population.of(table, **design)
    keyed = population.keyed(seed=1)
    expected = definition(keyed, population.groups, 40)
    for plan in PLANS:
        use_plan(plan)
        assert selected(population, keyed, 40) == expected, plan
    assert selected(population, keyed, 40, lazy=True) == expected


@pytest.mark.parametrize("by", [None, "g"])
def test_a_missed_threshold_is_noticed(table, use_plan, monkeypatch, by):
    use_plan("thresholds")
    monkeypatch.setattr(thresholds, "bound", lambda needed, confidence: f"({needed}) * 0.5D")
    population = Population.of(table, by=by)
    keyed = population.keyed(seed=1)
    assert selected(population, keyed, 50) == definition(keyed, population.groups, 50)


@pytest.mark.parametrize(("n", "options"), [(1, {}), (3, {"id": "id"}), (8, {})], ids=str)
def test_ceilings_keep_the_smallest_keys(spark, use_plan, n, options):
    use_plan("thresholds")
    df = spark.range(20_000).selectExpr(
        "id", "if(id < 30, id div 2, nullif(100 + id % 50, 100)) AS g"
    )
    population = Population.of(df, by="g", **options)
    keyed = population.keyed(seed=1)
    assert selected(population, keyed, n) == definition(keyed, population.groups, n)


def test_a_giant_group_gets_a_ceiling_even_if_a_sample_took_its_lowest_keys(spark):
    population = Population.of(spark.range(20_000).selectExpr("id", "0 AS g"), by="g", id="id")
    keyed = population.keyed(seed=1).where(f"{UNIFORM} > 0.5")
    with Pins() as pins:
        rows, due = ceilings.under_ceilings(population, keyed, 3, pins)
        assert due == 3 <= rows.count() < 50


@pytest.mark.parametrize("by", [None, "g"])
def test_packing_tiny_partitions_changes_no_key(spark, use_plan, monkeypatch, by):
    use_plan("thresholds")
    monkeypatch.setattr(populations, "MIN_TASKS", 2)
    population = Population.of(spark.range(0, 5000, 1, 20).selectExpr("id", "id % 3 AS g"), by=by)
    keyed = population.keyed(seed=1)
    assert len(sizes(population.packed(keyed).selectExpr("spark_partition_id() AS g"))) == 2
    assert selected(population, keyed, 20) == definition(keyed, population.groups, 20)


def test_many_small_groups_are_cut_from_their_keys_alone(spark, use_plan, monkeypatch):
    use_plan("thresholds")
    monkeypatch.setattr(plans, "SORT_LIMIT", 0)
    population = Population.of(spark.range(3000).selectExpr("id", "id % 300 AS g"), by="g")
    keyed = population.keyed(seed=1)
    assert selected(population, keyed, 9) == definition(keyed, population.groups, 9)


def test_tied_keys_still_give_an_exact_size(table, plan):
    population = Population.of(table)
    coarse = F.floor(F.col(KEY) * 1000) / 1000
    keyed = population.keyed(seed=1).withColumn(KEY, coarse).withColumn(UNIFORM, F.col(KEY))
    assert selected(population, keyed, 50) == definition(keyed, [], 50)


def test_a_large_n_stays_distributed(spark):
    df = spark.range(0, 2_000_000, 1, 4)
    drawn = sr.sample(df, 300_000, seed=1)
    per_partition = sizes(drawn.select(F.spark_partition_id().alias("g")))
    assert (per_partition.total(), len(per_partition)) == (300_000, 4)
    assert sr.sample(df, 300_000, seed=1, lazy=True).exceptAll(drawn).isEmpty()


def test_changeable_input_gives_exact_sizes_that_hold_still(spark, plan):
    df = changeable(spark, 3000).selectExpr("id", "coin < 0.01 AS g")
    drawn = sr.sample(df, 8, by="g", seed=1)
    assert sizes(drawn) == {True: 8, False: 8}
    assert ids(drawn) == ids(drawn)


def test_a_group_that_the_census_did_not_see_is_kept(table, use_plan, monkeypatch):
    use_plan("thresholds")
    take = selection.Census.take
    changing = table.where(F.rand() < 2 - F.col("w") / 100)
    seen = Population.of(changing.where("g = 'giant'"), by="g")
    monkeypatch.setattr(selection.Census, "take", lambda _, pins: take(seen, pins))
    assert sizes(sr.sample(changing, 2, by="g", seed=1)).keys() == sizes(table).keys()


@pytest.mark.once
def test_the_bound_is_safe_and_tight(spark):
    from scipy.stats import poisson

    for needed in (1, 5, 1000, 10**9):
        mean = spark.range(1).selectExpr(thresholds.bound(str(needed), 20.0)).first()[0]
        assert -27 < poisson.logcdf(needed - 1, mean) < -20
