"""What a call leaves behind in the session."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, grouped, ids

pytestmark = pytest.mark.classic


def blocks(sc):
    return set(sc._jsc.getPersistentRDDs().keySet())


def test_one_pin_is_left_and_the_session_is_as_it_was(spark, sc, use_plan):
    use_plan("thresholds")
    df = grouped(spark, [500, 900]).cache()
    df.count()
    before, settings = blocks(sc), spark.sql("SET").collect()
    drawn = sr.sample(df, 5, by="g")
    assert len(blocks(sc) - before) == 1
    assert (drawn.count(), df.storageLevel.useMemory) == (10, True)
    assert spark.sql("SET").collect() == settings
    df.unpersist()


def test_failed_lazy_and_by_id_calls_pin_nothing(spark, sc):
    before = blocks(sc)
    with pytest.raises(ValueError, match="repeats"):
        sr.sample(spark.range(9), 5, id=F.lit(1))
    kept = [
        sr.sample(grouped(spark, [4, 6]), fraction=0.5, by="g", lazy=True),
        *sr.split(spark.range(10), [1, 1], id="id"),
    ]
    assert [df.count() for df in kept] == [5, 5, 5]
    assert blocks(sc) <= before


def test_a_lazy_plain_sample_runs_no_job(spark, sc):
    sc.setJobGroup("lazy", "")
    drawn = sr.sample(changeable(spark, 10), 100_000, lazy=True)
    assert sc.statusTracker().getJobIdsForGroup("lazy") == []
    assert drawn.count() == 10
    sc._jsc.clearJobGroup()


def test_lost_blocks_fail_loudly(spark, sc, plan):
    before = blocks(sc)
    drawn = sr.sample(spark.range(1000), 5)
    for lost in blocks(sc) - before:
        sc._jsc.sc().unpersistRDD(lost, True)
    with pytest.raises(Exception, match=r"Checkpoint block .* not found"):
        drawn.collect()


@pytest.mark.parametrize(
    ("draw", "rows", "kept"),
    [
        (lambda df: sr.sample(df, 5, by="g", inclusion_col="p"), 10, 1),
        (lambda df: sr.sample(df, 5, cluster="id"), 5, 1),
        (lambda df: sr.split(df, [1, 9], by="g", id="id")[0], 100, 2),
    ],
    ids=["grouped", "cluster", "split"],
)
def test_a_checkpoint_directory_holds_the_result_alone(
    spark, sc, tmp_path, use_plan, draw, rows, kept
):
    use_plan("thresholds, trimmed")
    before, df = blocks(sc), changeable(spark, 1000).selectExpr("id", "id % 2 AS g")
    sc.setCheckpointDir(str(tmp_path))
    try:
        drawn = draw(df.limit(1000))
    finally:
        sc._jsc.sc().setCheckpointDir(None)
    assert blocks(sc) <= before
    assert len(list(tmp_path.glob("*/rdd-*"))) == kept
    assert len(set(ids(drawn) + ids(drawn))) == rows


@pytest.mark.parametrize("options", [{"n": 5}, {"n": 5, "weight": "w"}, {"fraction": 0.1}], ids=str)
def test_costly_input_is_evaluated_once(spark, sc, options):
    calls = sc.accumulator(0)
    costly = F.udf(lambda x: calls.add(1) or 1.0, "double").asNondeterministic()
    df = spark.range(100).withColumn("w", costly("id")).where("w > 0")
    sr.sample(df, **options).collect()
    assert calls.value == 100


@pytest.mark.parametrize("identity", [None, "id"])
def test_a_costly_weight_is_evaluated_once(spark, sc, identity):
    calls = sc.accumulator(0)
    df = spark.range(100).withColumn("w", F.udf(lambda x: calls.add(1) or 1.0, "double")("id"))
    assert (sr.sample(df, 5, weight="w", id=identity).count(), calls.value) == (5, 100)


def test_jobs_are_described_and_the_caller_s_description_is_restored(spark, sc):
    sc.setJobGroup("described", "mine")
    sr.sample(spark.range(9), 2)
    sr.sample_rdd(sc.range(9), 2)
    assert sc.getLocalProperty("spark.job.description") == "mine"
    sc._jsc.sc().listenerBus().waitUntilEmpty()
    jobs = sc.statusTracker().getJobIdsForGroup("described")
    found = {sc._jsc.sc().statusStore().job(job).description().get() for job in jobs}
    assert found == {"spark_reservoir: sample", "spark_reservoir: sample_rdd, 2 items"}
    sc._jsc.clearJobGroup()
