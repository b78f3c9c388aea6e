import subprocess
import sys
from datetime import date

import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import functions as F

from spark_reservoir.ml import FeatureSubsetModel, FeatureSubsetSampler, FitOnSample, persistence

FEATURES = ["month", "day", "sched_dep_time", "sched_arr_time", "distance", "hour"]
SCORE = """
import sys
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
rows = spark.read.parquet(sys.argv[1] + "/rows")
scored = PipelineModel.load(sys.argv[1] + "/model").transform(rows)
print(scored.count(), scored.where("prediction = 1").count())
print(Pipeline.load(sys.argv[1] + "/pipeline").getStages()[1].getSeed())
"""


@pytest.fixture(scope="module")
def saved(spark, flights_csv, tmp_path_factory):
    """A folder with the flights, a pipeline and its model, and how many flights that calls late."""
    folder = tmp_path_factory.mktemp("saved")
    flights = spark.read.csv(str(flights_csv), header=True, nullValue="NA")
    late = F.coalesce(F.col("arr_delay").cast("int") > 15, F.lit(True)).cast("double")
    flights.select(*(F.col(n).cast("int") for n in FEATURES), late.alias("label")).write.parquet(
        f"{folder}/rows"
    )
    rows = spark.read.parquet(f"{folder}/rows")
    regression = LogisticRegression(featuresCol="few", maxIter=5)
    pipeline = Pipeline(
        stages=[
            VectorAssembler(inputCols=FEATURES, outputCol="features"),
            FeatureSubsetSampler(outputCol="few", strategy=0.5),
            FitOnSample(estimator=regression, by="label", n=2000),
        ]
    )
    model = pipeline.fit(rows)
    pipeline.save(f"{folder}/pipeline")
    model.save(f"{folder}/model")
    model.write().overwrite().save(f"{folder}/model")
    return folder, model.transform(rows).where("prediction = 1").count()


@pytest.mark.once
@pytest.mark.compiled
def test_a_flights_pipeline_is_saved_loaded_and_scores_every_row(spark, saved):
    folder, late = saved
    rows = spark.read.parquet(f"{folder}/rows")
    for model in (
        PipelineModel.load(f"{folder}/model"),
        Pipeline.load(f"{folder}/pipeline").fit(rows),
    ):
        scored = model.transform(rows)
        assert (scored.count(), scored.where("prediction = 1").count()) == (336_776, late)
    assert 0 < late < 336_776


@pytest.mark.once
@pytest.mark.classic
def test_it_loads_in_a_new_process(saved):
    folder, late = saved
    output = subprocess.check_output([sys.executable, "-c", SCORE, folder], text=True)
    assert output.split() == ["336776", str(late), "0"]


def test_params_keep_their_types_through_an_overwrite(spark, tmp_path):
    path, quotas = str(tmp_path / "stage"), {("a", 1.0): 2, (None, 0.0): 3}
    FeatureSubsetSampler(strategy=1).save(path)
    FeatureSubsetSampler(strategy=1.0, seed=-(2**63)).write().overwrite().save(path)
    sampler = FeatureSubsetSampler.load(path)
    assert (repr(sampler.getStrategy()), sampler.getSeed()) == ("1.0", -(2**63))
    stage = FitOnSample(estimator=sampler, n=quotas, by=["s", "label"])
    stage.write().overwrite().save(path)
    loaded = FitOnSample.load(path)
    assert (loaded.uid, loaded.getN(), loaded.getBy()) == (stage.uid, quotas, ["s", "label"])
    assert loaded.getEstimator().uid == sampler.uid


@pytest.mark.once
def test_a_stage_that_cannot_be_saved_destroys_nothing(spark, tmp_path):
    path = str(tmp_path / "stage")
    FitOnSample(n=1).save(path)
    with pytest.raises(TypeError, match="cannot be saved"):
        FitOnSample(n={date(2020, 1, 1): 1}).write().overwrite().save(path)
    assert FitOnSample.load(path).getN() == 1


@pytest.mark.once
def test_another_class_and_a_newer_format_are_refused(spark, tmp_path, monkeypatch):
    path = str(tmp_path / "stage")
    FeatureSubsetSampler().save(path)
    with pytest.raises(ValueError, match="holds a FeatureSubsetSampler, not a FeatureSubsetModel"):
        FeatureSubsetModel.load(path)
    assert FeatureSubsetSampler.load(path).getStrategy() == "sqrt"
    monkeypatch.setattr(persistence, "FORMAT", 0)
    with pytest.raises(ValueError, match="upgrade spark-reservoir"):
        FeatureSubsetSampler.load(path)
