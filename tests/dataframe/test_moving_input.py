"""Size, quotas and p describe the rows returned, whatever changes between a call's jobs."""

from functools import partial
from itertools import count

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.dataframe import planner
from spark_reservoir.dataframe.designs.splits import cuts
from spark_reservoir.dataframe.plans import exact
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.store import keyed_rows
from tests.dataframe.tables import changeable, ids, sizes

CORES = "spark.sql.leafNodeDefaultParallelism"


@pytest.fixture
def at_each_job(spark, monkeypatch):
    """Yields a call's result once for each of its jobs, with a change made just before that job."""
    kind, countdown = type(spark.range(1)), []

    def interrupt(run):
        def method(*arguments, **options):
            if countdown:
                countdown.pop()()
            return run(*arguments, **options)

        return method

    for action in ("collect", "count", "localCheckpoint"):
        monkeypatch.setattr(kind, action, interrupt(getattr(kind, action)))

    def results(call, change, undo):
        for job in count(1):
            countdown[:] = [change] + [lambda: None] * job
            result = call()
            if countdown:
                assert job > 1, "the call ran one job, so nothing changed during it"
                return countdown.clear()
            yield result
            undo()

    return results


@pytest.fixture
def cores(spark):
    spark.conf.set(CORES, "2")
    yield (lambda: spark.conf.set(CORES, "8")), (lambda: spark.conf.set(CORES, "2"))
    spark.conf.unset(CORES)


@pytest.fixture(scope="module")
def path(spark, tmp_path_factory):
    """Spark reads these files in as many partitions as it has cores."""
    path = str(tmp_path_factory.mktemp("moving") / "t")
    rows = spark.range(0, 6000, 1, 8).selectExpr("id", "id % 3 = 0 AS g", "pow(id + 1, -2) AS w")
    rows.write.parquet(path)
    return path


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "expected"),
    [({"n": 1000, "weight": "w"}, 1000), ({"n": 1500, "by": "g"}, {True: 1500, False: 1500})],
    ids=["weighted", "grouped"],
)
def test_a_sample_is_exact_when_the_cores_change(
    spark, path, at_each_job, cores, use_plan, options, expected
):
    use_plan("cut-offs")
    df = spark.read.parquet(path)
    for drawn in at_each_job(lambda: sr.sample(df, seed=1, **options), *cores):
        assert (sizes(drawn) if "by" in options else drawn.count()) == expected


@pytest.mark.once
def test_groups_whose_errors_cancel_are_noticed(spark, use_plan, monkeypatch):
    use_plan("cut-offs")
    wrong = [lambda request, rows, *_: request.quotas.attach(rows.where("id IN (0, 1, 2, 4)"))]
    right = exact.before_cutoffs
    monkeypatch.setattr(exact, "before_cutoffs", lambda *a: (wrong.pop() if wrong else right)(*a))
    df = spark.range(8).selectExpr("id", "id % 2 AS g")
    assert (sizes(sr.sample(df, 2, by="g", seed=1)), wrong) == ({0: 2, 1: 2}, [])


@pytest.mark.once
def test_a_split_is_exact_when_the_cores_change(spark, path, at_each_job, cores, monkeypatch):
    monkeypatch.setattr(planner, "SMALL_BYTES", -1)
    df = spark.read.parquet(path)
    for train, test in at_each_job(lambda: sr.split(df, [3, 1], seed=1), *cores):
        assert (train.count(), sorted(ids(train) + ids(test))) == (4500, list(range(6000)))


@pytest.mark.once
def test_parts_of_the_right_sizes_from_other_partitions_are_noticed(spark, monkeypatch):
    monkeypatch.setattr(planner, "SMALL_BYTES", -1)
    wrong, right = [lambda cut: [spark.range(0, 2000, 1, 5)] * 2], cuts.Cut.parts
    monkeypatch.setattr(cuts.Cut, "parts", lambda cut: (wrong.pop() if wrong else right)(cut))
    train, test = sr.split(spark.range(0, 4000, 1, 2), [1, 1], seed=1)
    assert (sorted(ids(train) + ids(test)), wrong) == (list(range(4000)), [])


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """A catalog's table of 600 rows, and ways to add and drop a partition of 600 more."""
    folder = tmp_path_factory.mktemp("table")
    rows = spark.range(0, 600, 1, 1).selectExpr("id", "id div 300 AS day")
    rows.write.partitionBy("day").saveAsTable("growing", path=str(folder / "days"))
    spark.range(600, 1200, 1, 1).write.parquet(str(folder / "later"))
    alter = "ALTER TABLE growing {} PARTITION (day = 2)"
    return (
        spark.table("growing"),
        lambda: spark.sql(f"{alter.format('ADD')} LOCATION '{folder / 'later'}'"),
        lambda: spark.sql(alter.format("DROP")),
    )


def test_a_fraction_and_its_p_are_those_of_one_snapshot_of_a_table(table, at_each_job):
    df, *changes = table
    for drawn in at_each_job(lambda: sr.sample(df, fraction=0.1, inclusion_col="p"), *changes):
        rows = drawn.collect()
        assert (len(rows), rows[0].p) == (120 if max(rows)[0] >= 600 else 60, 0.1)


@pytest.mark.once
def test_a_split_by_id_is_that_of_one_snapshot_of_a_table(table, at_each_job):
    df, *changes = table
    for parts in at_each_job(lambda: sr.split(df, [2, 1], id="id", seed=1), *changes):
        assert [part.count() for part in parts] in ([400, 200], [800, 400])


@pytest.mark.once
def test_a_cache_that_is_filled_anew_changes_no_result(spark, at_each_job):
    spark.range(600).write.saveAsTable("cached")
    df = spark.table("cached").cache()

    def fill(rows):
        return lambda: spark.range(rows).write.insertInto("cached", overwrite=True)

    parts = sr.split(df, [2, 1], id="id", seed=1)
    draw = partial(sr.sample, df, fraction=0.1, inclusion_col="p")
    for drawn in at_each_job(draw, fill(1200), fill(600)):
        rows = drawn.collect()
        assert (len(rows), rows[0].p) == (120 if max(rows)[0] >= 600 else 60, 0.1)
    fill(50)()
    assert [part.count() for part in parts] == [400, 200]
    df.unpersist()


@pytest.mark.once
def test_a_store_counts_the_snapshot_that_it_sampled(spark, table, tmp_path, monkeypatch):
    (df, add, drop), select = table, keyed_rows.select
    store, changes = sr.SampleStore(spark, tmp_path / "store", 5000), [lambda: None, add]
    monkeypatch.setattr(keyed_rows, "select", lambda asked: (select(asked), changes.pop()())[0])
    store.update(df, 0)
    drop()
    assert store.count == store.sample().count() == 1200


@pytest.mark.once
def test_a_wide_plan_filtered_on_the_clock_is_read_once(spark):
    columns = [f"id % {i + 2} AS c{i}" for i in range(30)]
    df = spark.range(3000).selectExpr("id", *columns, "unix_micros(current_timestamp()) AS t")
    df = df.where("xxhash64(id, t) % 2 = 0").drop("t")
    assert len(set(sizes(sr.balance(df, "c0"), "c0").values())) == 1
    train, test = sr.split(df, [1, 1], id="id")
    assert abs(train.count() - test.count()) <= 1
    assert ids(train) == ids(train)


@pytest.mark.once
def test_a_fraction_counts_the_evaluation_that_gave_the_rows(spark):
    half = changeable(spark, 2000).where("coin < 0.5")
    counted = half.withColumn("rows", F.expr("count(*) OVER (PARTITION BY id < 0)"))
    drawn = sr.sample(counted, fraction=0.5, inclusion_col="p").collect()
    assert (len(drawn), drawn[0].p) == ((drawn[0].rows + 1) // 2, len(drawn) / drawn[0].rows)


@pytest.mark.once
def test_a_plan_that_was_wrongly_trusted_still_gives_exact_parts(spark, monkeypatch):
    monkeypatch.setattr(planner, "SMALL_BYTES", -1)
    for fact in ("same_rows", "same_order"):
        monkeypatch.setattr(Lineage, fact, True)
    df = spark.range(20_000).where("double(reflect('java.lang.Math', 'random')) < 0.5")
    parts = [ids(part) for part in sr.split(df, [1, 1, 1])]
    assert max(map(len, parts)) - min(map(len, parts)) <= 1
    assert len(set().union(*parts)) == sum(map(len, parts))
