"""A store with ids: later rows replace earlier ones."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.dataframe import validity
from tests.dataframe.tables import trials
from tests.distributions import fits

once = pytest.mark.once


def rows(spark, start, end, version):
    return spark.range(start, end).selectExpr(f"{version} AS version", "id")


def test_a_plain_store_holds_the_sample_of_the_latest_rows(spark, path, tmp_path):
    store, other = (sr.SampleStore(spark, p, 20, id="id", seed=7) for p in (path, tmp_path / "b"))
    store.update(rows(spark, 0, 300, 1), "monday")
    resent = rows(spark, 200, 400, 2)
    store.update(resent.union(resent), "tuesday")
    other.update(rows(spark, 350, 500, 3), "monday")
    latest = rows(spark, 0, 200, 1).union(rows(spark, 200, 350, 2)).union(rows(spark, 350, 500, 3))
    expected = sr.sample(latest, 20, id="id", seed=7)
    assert sorted(store.merge(other).sample().collect()) == sorted(expected.collect())
    assert (store.count, store.sample().columns) == (850, ["version", "id"])


@once
def test_a_plain_store_keeps_no_old_row_of_a_large_batch(spark, path, monkeypatch):
    monkeypatch.setattr(validity, "CHECKED_IDS", 0)
    store = sr.SampleStore(spark, path, 20, id="id", seed=7)
    store.update(rows(spark, 0, 60, 1), 0)
    # Most held ids are resent, and most of those are not among the batch's best.
    resent = rows(spark, 10, 200, 2)
    store.update(resent, 1)
    expected = sr.sample(rows(spark, 0, 10, 1).union(resent), 20, id="id", seed=7)
    assert sorted(store.sample().collect()) == sorted(expected.collect())
    with pytest.raises(ValueError, match="'id' holds null"):
        store.update(rows(spark, 0, 9000, 3).selectExpr("version", "nullif(id, 5) id"), 2)
    with pytest.raises(ValueError, match="in different rows of one batch"):
        store.update(resent.union(rows(spark, 10, 200, 3)), 2)


@once
def test_rows_that_change_groups_leave_no_gap_for_new_ones_to_rush_into(spark, path):
    df = trials(spark, 400, [1] * 120)
    store = sr.SampleStore(spark, path, 10, by="g", weight="w", id="id", seed=1)
    store.update(df.where("x < 100"), "old")
    moved = df.where("x < 40").withColumn("g", F.lit(-1).cast("long"))
    weightless = df.where("x BETWEEN 40 AND 79").withColumn("w", F.lit(0.0))
    store.update(moved.union(weightless).union(df.where("x >= 100")), "changes")
    held = store.sample().collect()
    assert ({row.g for row in held if row.x < 80}, len({row.id for row in held})) == (
        {-1},
        len(held),
    )
    assert fits([row.x >= 100 for row in held if row.g >= 0], {False: 0.5, True: 0.5})


@once
@pytest.mark.parametrize("checked", [10**6, 0], ids=["small batch", "large batch"])
def test_a_time_orders_an_id_s_rows_in_one_batch(spark, path, monkeypatch, checked):
    monkeypatch.setattr(validity, "CHECKED_IDS", checked)
    store = sr.SampleStore(spark, path, 2, by="g", id="id", time_col="version")
    # Group 0 has only rows that later ones replace. It must give none, wherever those went.
    both = rows(spark, 0, 2, 1).union(rows(spark, 0, 500, 2)).withColumn("g", F.col("version") - 1)
    store.update(both, 0)
    assert [row.version for row in store.sample().collect()] == [2, 2]
    with pytest.raises(ValueError, match=r"holds 0 in different rows .* give them different times"):
        store.update(both.withColumn("version", F.lit(3)), 1)
    with pytest.raises(ValueError, match="'id' holds null"):
        store.update(rows(spark, 0, 900, 3).selectExpr("version", "nullif(id, 5) id", "1 g"), 1)
    assert store.count == 502


@once
def test_other_stores_with_ids_refuse_to_merge(spark, tmp_path):
    def store(name, **settings):
        return sr.SampleStore(spark, tmp_path / name, 2, **{"id": "id", "seed": 1, **settings})

    with pytest.raises(ValueError, match="has seed=2, not 1"):
        store("a").merge(store("b", seed=2))
    with pytest.raises(ValueError, match="cannot merge if they have groups"):
        store("c", by="g").merge(store("c", by="g"))
