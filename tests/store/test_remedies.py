"""Each mistake is refused and changes nothing, and doing what its error says then works."""

import shutil
from datetime import timedelta

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import ids
from tests.store.conftest import AFTER_BATCH, batch, snapshot

DAY = timedelta(days=1)
GOOD = {"id": "id", "t": "date'2020-01-01'"}
# The columns of a batch as they were wrong, the error, and the columns with its remedy applied.
BATCHES = [
    ({"id": None}, ValueError, "df lacks it; .* add or cast", {"id": "id"}),
    (
        {"id": "int(id)"},
        ValueError,
        "df holds it as int; .* add or cast",
        {"id": "bigint(int(id))"},
    ),
    ({"_reservoir_key": "1"}, ValueError, "reserved column .* rename it", {"key": "1"}),
    ({"ID": "1"}, ValueError, "repeated or reserved column 'ID'", {"id2": "1"}),
    ({"void": "null"}, ValueError, "'void' has no type; cast it", {"void": "int(null)"}),
    ({"gap": "make_interval(1)"}, ValueError, "to string", {"gap": "string(make_interval(1))"}),
]


def columns(spark, named):
    chosen = {"id": "id", "x": "0", **named}
    return batch(spark, 1).selectExpr(*(f"{sql} AS {name}" for name, sql in chosen.items() if sql))


@pytest.mark.once
def test_columns(spark, store, path):
    before, mended = snapshot(path), {}
    for wrong, error, message, remedy in BATCHES:
        with pytest.raises(error, match=message):
            store.update(columns(spark, wrong), 1)
        mended |= remedy
    with pytest.raises(TypeError, match=r"batch_id must be .* a name that a rerun"):
        store.update(batch(spark, 1), None)
    assert snapshot(path) == before
    assert store.update(columns(spark, mended), 1)
    assert ids(store.sample()) == AFTER_BATCH[1]


@pytest.mark.once
def test_weights_and_times(spark, path):
    store = sr.SampleStore(spark, path, 9, weight="id", time_col="t", half_life=DAY)
    before, late = snapshot(path), F.when(F.col("id") > 1, F.lit("2020-01-01"))
    for time, first, error, message in [
        (F.to_timestamp(F.lit("2020-01-01")), -1, ValueError, "weight column 'id' holds -1.0"),
        (F.to_timestamp(late), 0, ValueError, "'t' holds null in 2 rows; filter them out"),
        (late, 0, TypeError, "time_col 't' is a string; .* to_timestamp"),
    ]:
        with pytest.raises(error, match=message):
            store.update(spark.range(first, 5).withColumn("t", time), 0)
    assert snapshot(path) == before
    store.update(spark.range(5).withColumn("t", F.to_timestamp(late)).dropna(), 0)
    assert ids(store.sample()) == [2, 3, 4]


def test_ancient_dates(spark, store):
    names = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    rows = batch(spark, 1).selectExpr("id", "date'1000-01-01' d", "timestamp'1800-01-01' t")
    try:
        for name in names:  # This is Spark 3.5's default.
            spark.conf.set(name, "EXCEPTION")
        with pytest.raises(ValueError, match=f"set {names[0]} and {names[1]} to CORRECTED"):
            store.update(rows, 1)
        for name in names:
            spark.conf.set(name, "CORRECTED")
        store.update(rows, 1)
    finally:
        for name in names:
            spark.conf.unset(name)
    kept = store.sample().dropna().selectExpr("string(d)", "string(t)").first()
    assert tuple(kept) == ("1000-01-01", "1800-01-01 00:00:00")


@pytest.mark.once
def test_merges(spark, store, one_batch, tmp_path):
    twin = sr.SampleStore.open(spark, shutil.copytree(one_batch, tmp_path / "twin"))
    for other, error, message in [
        (twin, ValueError, "both stores hold batch '0'.* give each store's batches their own ids"),
        (sr.SampleStore(spark, tmp_path / "small", 3), ValueError, "other has n=3, not 10"),
        (spark.range(1), TypeError, "use update for rows"),
    ]:
        with pytest.raises(error, match=message):
            store.merge(other)
    # A store that is still empty takes the rows and the batch ids of the one merged into it.
    other = sr.SampleStore(spark, tmp_path / "other", 10, seed=1).merge(store)
    assert other.update(batch(spark, 1), 1)
    assert (ids(other.sample()), other.count) == (AFTER_BATCH[1], 200)


@pytest.mark.once
def test_a_damaged_store_is_restored_from_a_copy(spark, store, path, one_batch):
    next(path.glob("v*/*/rows/part-*")).unlink()
    with pytest.raises(ValueError, match="restore it from a copy"):
        store.sample()
    shutil.copytree(one_batch, path, dirs_exist_ok=True)
    assert store.sample().count() == 10
