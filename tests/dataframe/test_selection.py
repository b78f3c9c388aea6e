"""Every plan must return the rows of the definition, here worked out in Python from all keys."""

from collections import defaultdict

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.core.designs.design import Design
from spark_reservoir.dataframe import engine, planner
from spark_reservoir.dataframe.census import Census
from spark_reservoir.dataframe.keys import KEY, TIE, UNIFORM
from spark_reservoir.dataframe.planner import Step
from spark_reservoir.dataframe.plans import bounds, pilot, selection, thresholds
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.population import Population
from tests.dataframe.tables import changeable, ids, sizes


@pytest.fixture(scope="module")
def table(spark):
    return spark.range(0, 8000, 1, 4).selectExpr(
        "id",
        "CASE WHEN id % 50 > 0 THEN 'giant' WHEN id > 300 THEN string(id % 150) END AS g",
        "id % 7 AS w",
        "if(id % 2000 = 0, 1e300, 1e-300) AS dwarfing",
    )


def keyed(population):
    return population.keyed(1)


def definition(df, n, keys=keyed, **options):
    population, ranked = Population.of(df, Design.sample(n, **options)), defaultdict(list)
    rows = keys(population).select(KEY, TIE, "id", *population.groups).collect()
    for key, tie, row_id, *group in rows:
        ranked[tuple(group)].append((key, tie, row_id))
    return sorted(row_id for rows in ranked.values() for _, _, row_id in sorted(rows)[:n])


def selected(df, n, keys=keyed, lazy=False, **options):
    def draw(call):
        return selection.select(Request(call, call.population, keys(call.population)))

    with engine.run(df, Design.sample(n, **options), 0, draw, lazy) as (rows, _):
        return ids(rows)


EXACT = ["one pass", "sort", "cut-offs"]
GUESSED = ["thresholds", "thresholds, trimmed"]


@pytest.mark.parametrize(
    ("design", "plans"),
    [
        ({}, EXACT + GUESSED),
        pytest.param({"id": "id"}, ["one pass", *GUESSED], marks=pytest.mark.once),
        pytest.param({"weight": "w"}, ["one pass", "pilot", *GUESSED], marks=pytest.mark.once),
        ({"by": "g"}, GUESSED + EXACT),
        pytest.param({"by": "g", "weight": "dwarfing", "id": "id"}, EXACT, marks=pytest.mark.once),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_every_plan_gives_the_smallest_keys(table, use_plan, steps, design, plans):
    expected = definition(table, 40, **design)
    for plan in plans:
        step = use_plan(plan)
        assert (selected(table, 40, **design), steps) == (expected, [step]), plan
    assert selected(table, 40, lazy=True, **design) == expected


@pytest.mark.once
@pytest.mark.parametrize("by", [None, "g"])
def test_a_missed_threshold_is_noticed(table, use_plan, steps, monkeypatch, by):
    use_plan("thresholds")
    monkeypatch.setattr(thresholds, "bound", lambda needed, confidence: f"({needed}) * 0.5D")
    assert (selected(table, 50, by=by), steps) == (definition(table, 50, by=by), [Step.SORT])


@pytest.mark.once
@pytest.mark.parametrize(
    ("weight", "step"),
    [
        ("if(id = 5, 1e9, 1 + id % 7)", Step.PILOT),
        ("if(id < 2000, 1e-9, 1) * (1 + id % 7)", Step.PILOT),
        ("8000 - id", Step.THRESHOLDS),
        ("if(id < 1000, 0, 1 + id % 7)", Step.THRESHOLDS),
    ],
)
def test_misleading_first_weights_change_no_row(table, use_plan, steps, weight, step):
    use_plan("pilot")
    options = {"weight": F.expr(weight), "id": "id"}
    assert (selected(table, 9, **options), steps) == (definition(table, 9, **options), [step])


@pytest.mark.once
def test_a_pilot_that_falls_short_or_meets_a_bad_weight_is_noticed(
    table, use_plan, steps, monkeypatch
):
    use_plan("pilot")
    with pytest.raises(ValueError, match=r"holds -1\.0"):
        selected(table, 9, weight=F.expr("if(id = 7777, -1, w)"))
    monkeypatch.setattr(pilot, "_MARGIN", 0.1)
    expected = definition(table, 9, weight="w")
    assert (selected(table, 9, weight="w"), steps) == (expected, [Step.THRESHOLDS])


@pytest.mark.parametrize(("n", "options"), [(1, {}), (7, {"id": "id"})], ids=str)
def test_ceilings_keep_the_smallest_keys(spark, use_plan, steps, n, options):
    step = use_plan("ceilings")
    df = spark.range(8000).selectExpr("id", "if(id < 30, id div 2, nullif(100 + id % 20, 100)) g")
    expected = definition(df, n, by="g", **options)
    assert (selected(df, n, by="g", **options), steps) == (expected, [step])


@pytest.mark.once
@pytest.mark.parametrize("by", [None, "g"])
def test_packing_tiny_partitions_changes_no_key(spark, use_plan, monkeypatch, by):
    use_plan("thresholds")
    monkeypatch.setattr(planner, "MIN_TASKS", 2)
    df = spark.range(0, 5000, 1, 20).selectExpr("id", "id % 3 AS g")

    def packed_keys(population):
        rows = population.packed(keyed(population))
        assert len(sizes(rows.selectExpr("spark_partition_id() AS g"))) == 2
        return keyed(population)

    assert selected(df, 20, packed_keys, by=by) == definition(df, 20, by=by)


@pytest.mark.once
def test_many_small_groups_are_cut_from_their_keys_alone(spark, use_plan, steps):
    step = use_plan("cut-offs")
    df = spark.range(3000).selectExpr("id", "id % 300 AS g")
    assert (selected(df, 9, by="g"), steps) == (definition(df, 9, by="g"), [step])


@pytest.mark.once
def test_tied_keys_still_give_an_exact_size(table, plan):
    def coarse(population):
        rows = keyed(population).withColumn(KEY, F.floor(F.col(KEY) * 40) / 40)
        return rows.withColumn(UNIFORM, F.col(KEY))

    assert selected(table, 50, coarse) == definition(table, 50, coarse)


@pytest.mark.once
def test_one_pass_keeps_the_winners_of_an_unlucky_draw(spark, steps):
    def doubled(population):
        rows = keyed(population).withColumn(KEY, F.col(KEY) * 2)
        return rows.withColumn(UNIFORM, F.col(KEY))

    df = spark.range(0, 8000, 1, 1)
    assert (selected(df, 40, doubled), steps) == (definition(df, 40, doubled), [Step.ONE_PASS])


@pytest.mark.once
def test_a_large_n_stays_distributed(spark):
    df = spark.range(0, 1_000_000, 1, 4)
    drawn = sr.sample(df, 120_000, seed=1)
    per_partition = sizes(drawn.select(F.spark_partition_id().alias("g")))
    assert (per_partition.total(), len(per_partition)) == (120_000, 4)
    assert ids(sr.sample(df, 120_000, seed=1, lazy=True)) == ids(drawn)


@pytest.mark.once
def test_changeable_input_gives_exact_sizes_that_hold_still(spark, plan):
    df = changeable(spark, 3000).selectExpr("id", "coin < 0.02 AS g")
    drawn = sr.sample(df, 8, by="g", seed=1)
    assert sizes(drawn) == {True: 8, False: 8}
    assert ids(drawn) == ids(drawn)


@pytest.mark.once
def test_a_group_that_the_census_did_not_see_is_kept(table, use_plan, steps, monkeypatch):
    step, take = use_plan("thresholds"), Census.take
    changing = table.where(F.rand() < 2 - F.col("w") / 100)
    seen = Population.of(changing.where("g = 'giant'"), Design.sample(2, by="g"))
    monkeypatch.setattr(Census, "take", lambda _, pins: take(seen, pins))
    assert sizes(sr.sample(changing, 2, by="g", seed=1)).keys() == sizes(table).keys()
    assert steps == [step]


@pytest.mark.once
def test_the_bound_is_safe_and_tight(spark):
    from scipy.stats import poisson

    needs = (1, 5, 1000, 10**9)
    means = spark.range(1).selectExpr(*(bounds.bound(str(n), 20.0) for n in needs)).first()
    for needed, mean in zip(needs, means, strict=True):
        assert -27 < poisson.logcdf(needed - 1, mean) < -20
