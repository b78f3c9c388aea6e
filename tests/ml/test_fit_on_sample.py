import pytest
from pyspark.ml import Estimator, Pipeline
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import SQLTransformer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

import spark_reservoir as sr
from spark_reservoir import ml
from spark_reservoir.ml import FeatureSubsetSampler, FitOnSample
from tests.dataframe.tables import sizes


class Spy(Estimator):
    def _fit(self, dataset):
        return dataset


@pytest.fixture(scope="module")
def rare(spark):
    """One row in ten is positive, and only the last feature tells which."""
    df = spark.range(0, 400, 1, 2).selectExpr(
        "id", "double(id % 10 = 0) AS label", "rand(1) AS a", "rand(2) AS b"
    )
    df = df.selectExpr("*", "label + rand(3) * 1.2 AS c")
    return (
        VectorAssembler(inputCols=["a", "b", "c"], outputCol="features")
        .transform(df)
        .localCheckpoint()
    )


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n": 15}, {0: 15, 1: 15}),
        ({"fraction": 0.25}, {0: 90, 1: 10}),
        ({"n": {0: 7, 1: 3}}, {0: 7, 1: 3}),
        ({"balance": True}, {0: 40, 1: 40}),
        ({"balance": True, "ratio": 2, "id": "id"}, {0: 80, 1: 40}),
        ({"n": 50, "replace": True, "weight": "label"}, {1: 50}),
        ({"balance": True, "oversample": True}, {0: 360, 1: 360}),
        ({"n": 1, "cluster": "label"}, {0: 360, 1: 40}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:1 groups give no rows")
def test_the_estimator_sees_exactly_the_sample(rare, options, expected):
    assert sizes(FitOnSample(estimator=Spy(), by="label", **options).fit(rare), "label") == expected


@pytest.mark.once
def test_inclusion_corrects_for_balancing(rare):
    weights = SQLTransformer(statement="SELECT *, 1 / p AS w FROM __THIS__")
    # With every coefficient forced to zero, the model can only learn the share of positives.
    base_rate = LogisticRegression(regParam=1e6, elasticNetParam=1, weightCol="w")
    stage = FitOnSample(
        estimator=Pipeline(stages=[weights, base_rate]), by="label", balance=True, inclusionCol="p"
    )
    scored = stage.fit(rare).stages[-1].transform(rare)
    assert scored.count() == 400
    assert scored.first().probability[1] == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(("own", "share"), [({}, 0.1), ({"weightCol": "w"}, 0.25)], ids=str)
def test_reweight_corrects_for_balancing(rare, own, share):
    rare = rare.withColumn("w", 1 + 2 * rare.label)
    base_rate = Pipeline(stages=[LogisticRegression(regParam=1e6, elasticNetParam=1, **own)])
    model = FitOnSample(estimator=base_rate, by="label", balance=True, reweight=True).fit(rare)
    assert model.transform(rare).first().probability[1] == pytest.approx(share, abs=0.001)
    assert model.stages[0].evaluate(rare).accuracy == pytest.approx(1 - share)
    assert base_rate.getStages()[0].isSet("weightCol") == bool(own)


def test_a_cross_validator_tunes_both_stages_and_can_be_saved(rare, tmp_path):
    seed = next(seed for seed in range(99) if ml.feature_subset(3, 1, seed) == [0])
    sampler = FeatureSubsetSampler(outputCol="few", seed=seed)
    regression = LogisticRegression(featuresCol="few", elasticNetParam=1, maxIter=5)
    pipeline = Pipeline(stages=[sampler, FitOnSample(estimator=regression, by="label", n=20)])
    grid = (
        ParamGridBuilder()
        .addGrid(sampler.strategy, [1, "all"])
        .addGrid(regression.regParam, [9.0, 0.01])
    )
    tuner = CrossValidator(
        estimator=pipeline,
        estimatorParamMaps=grid.build()[1:],
        evaluator=BinaryClassificationEvaluator(),
        numFolds=2,
        foldCol="fold",
    )
    tuned = tuner.fit(sr.assign_folds(rare, 2, by="label", id="id", seed=1))
    noise_alone, over_regularised, best = tuned.avgMetrics
    assert over_regularised == 0.5
    assert best > 0.9 > noise_alone
    assert tuned.bestModel.stages[0].indices == [0, 1, 2]
    tuned.save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert loaded.getEstimatorParamMaps()[2][regression.regParam] == 0.01
    assert loaded.transform(rare).count() == 400


@pytest.mark.once
def test_params_follow_spark_s_conventions():
    regression = LogisticRegression()
    stage = FitOnSample(estimator=regression, fraction=0.5).setFraction(None).setN(9).setBy("g")
    for param in stage.params:
        name = param.name[0].upper() + param.name[1:]
        assert getattr(stage, f"set{name}")(getattr(stage, f"get{name}")()) is stage
    copied = stage.copy({regression.maxIter: 3, stage.n: 4})
    assert (copied.getEstimator().getMaxIter(), copied.getN(), copied.getFraction()) == (3, 4, None)
    assert (regression.getMaxIter(), stage.getN()) == (100, 9)
    stage.setBalance(True).setInclusionCol("p")
    assert (stage.getBalance(), stage.getInclusionCol()) == (True, "p")


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "error", "message", "remedy"),
    [
        ({"estimator": None, "n": 1}, TypeError, "must be an Estimator", {"estimator": Spy()}),
        ({}, ValueError, "either n or fraction", {"n": 1}),
        ({"ratio": 1.01, "by": "label"}, ValueError, "needs balance", {"balance": True}),
        ({"n": 1, "reweight": True}, TypeError, "Spy has none", {"reweight": False}),
        ({"n": 1, "reweight": True, "replace": True}, ValueError, "drop one", {"reweight": None}),
        ({"balance": True}, ValueError, "set by", {"by": "label"}),
        ({"balance": True, "by": "label", "n": 1}, ValueError, "sets the size itself", {"n": None}),
    ],
)
def test_mistakes_are_named_and_their_remedies_work(rare, options, error, message, remedy):
    stage = FitOnSample(**{"estimator": Spy(), **options})
    with pytest.raises(error, match=message):
        stage.fit(rare)
    assert stage.setParams(**remedy).fit(rare).count() == (80 if stage.getBalance() else 1)


@pytest.mark.once
def test_reweight_refuses_a_pipeline_that_replaces_its_weights(rare):
    replacing = SQLTransformer(statement="SELECT features, label, 1D AS w FROM __THIS__")
    pipeline = Pipeline(stages=[replacing, LogisticRegression(weightCol="w", maxIter=0)])
    with pytest.raises(ValueError, match="undoes reweight"):
        FitOnSample(estimator=pipeline, n=50, reweight=True).fit(rare.withColumn("w", rare.label))
