"""Inputs whose rows, or their places, depend on which columns a query reads."""

import pytest

import spark_reservoir as sr
from tests.dataframe.tables import sizes


@pytest.mark.once
def test_rows_that_a_reader_drops_are_not_counted(spark, tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{i},{i if i % 5 else 'bad'}\n" for i in range(100)))
    df = spark.read.csv(str(tmp_path / "t.csv"), "id int, v int", mode="DROPMALFORMED")
    assert len(sr.sample(df, fraction=0.5).collect()) == 40
    for identity in (None, "id"):
        assert [len(part.collect()) for part in sr.split(df, [3, 1], id=identity)] == [60, 20]
    store = sr.SampleStore(spark, tmp_path / "store", 1000)
    store.update(df, 0)
    assert (store.count, store.sample().count()) == (80, 80)


def test_a_bucketed_table_splits_exactly(spark):
    rows = spark.range(0, 600, 1, 2).selectExpr("id", "id % 6 AS g")
    rows.write.bucketBy(4, "g").saveAsTable("bucketed")
    train, _ = sr.split(spark.table("bucketed"), [0.8, 0.2], by="g", seed=1)
    assert sizes(train) == dict.fromkeys(range(6), 80)
    folded = sr.assign_folds(spark.table("bucketed"), 4, by="g", seed=1)
    assert sizes(folded, "fold") == dict.fromkeys(range(4), 150)


def test_a_union_of_partitioned_caches_splits_exactly(spark):
    halves = [spark.range(i, i + 500).selectExpr("id", "id % 7 k") for i in (0, 500)]
    first, second = (half.repartition(3, "k").cache() for half in halves)
    assert first.count() == second.count()
    assert [part.count() for part in sr.split(first.union(second), [4, 1], seed=1)] == [800, 200]
    first.unpersist()
    second.unpersist()
