"""Saved data must open, whole, in every release. Never regenerate the fixtures."""

import pickle
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.core import base
from tests.dataframe.tables import ids

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.once
def test_reservoirs_go_on_from_where_they_were_pickled(monkeypatch):
    data = (FIXTURES / "reservoirs-v1.pickle").read_bytes()
    uniform, weighted = pickle.loads(data)
    # These are the samples that the release which pickled them gives for the whole stream.
    assert uniform.extend(range(100, 999)).samples == [399, 833, 223, 119]
    assert weighted.extend(range(100, 999), range(100, 999)).samples == [466, 554, 568, 696]
    for old in (uniform, weighted):
        with pytest.raises(ValueError, match="both reservoirs used seed 1"):
            old.merge(type(old)(4, seed=1))
        old.merge(type(old)(4, seed=2))
    assert uniform.count == weighted.count == 999
    monkeypatch.setattr(base, "PICKLE_FORMAT", 0)
    with pytest.raises(ValueError, match="upgrade spark-reservoir"):
        pickle.loads(data)


def test_a_store_opens_and_takes_more_rows(spark, tmp_path):
    path = shutil.copytree(FIXTURES / "store-v1", tmp_path / "store")
    store = sr.SampleStore(
        spark, path, 2, by="g", weight="w", time_col="t", half_life=timedelta(hours=1)
    )
    assert (store.seed, store.count, ids(store.sample())) == (2, 200, [87, 90, 121, 142])
    rows = spark.range(200, 300, 1, 1).select(
        "id",
        (F.col("id") % 2).alias("g"),
        F.lit(1.0).alias("w"),
        F.timestamp_seconds("id").alias("t"),
    )
    assert [store.update(rows, batch) for batch in ("first", "day-2", "day-3")] == [
        False,
        False,
        True,
    ]
    assert (store.count, ids(store.sample())) == (300, [87, 142, 214, 231])


@pytest.mark.once
def test_a_store_of_format_1_takes_a_delete(spark, tmp_path):
    store = sr.SampleStore.open(spark, shutil.copytree(FIXTURES / "store-v1", tmp_path / "store"))
    assert (store.delete("id = 90"), ids(store.sample()), store.count) == (1, [87, 121, 142], 200)


def test_a_store_of_format_2_keeps_its_ids_and_thresholds(spark, tmp_path):
    store = sr.SampleStore.open(spark, shutil.copytree(FIXTURES / "store-v2", tmp_path / "store"))
    assert (store.settings.id, store.count, ids(store.sample())) == (
        ["id"],
        200,
        [133, 158, 169, 183],
    )
    store.update(spark.range(100, 300).selectExpr("id", "id % 2 AS g", "2 AS version"), "second")
    assert sorted((row.id, row.version) for row in store.sample().collect()) == [
        (133, 2),
        (158, 2),
        (169, 2),
        (183, 2),
        (282, 2),
    ]


def test_stages_load(spark):
    sampler, stage = Pipeline.load(str(FIXTURES / "pipeline-v1")).getStages()
    assert (sampler.getStrategy(), stage.getN(), stage.getEstimator().getSeed()) == (2, {0: 1}, 9)
    model = PipelineModel.load(str(FIXTURES / "model-v1"))
    row = model.transform(spark.sql("SELECT 1 a, 2 b, 3 c, 4 d")).first()
    assert (model.stages[0].names, list(row.few)) == (["a", "c"], [1.0, 3.0])
