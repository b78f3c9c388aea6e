import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import (
    DecisionTreeClassifier,
    LinearSVC,
    LogisticRegression,
    MultilayerPerceptronClassifier,
    NaiveBayes,
    OneVsRest,
)
from pyspark.ml.evaluation import (
    BinaryClassificationEvaluator,
    MulticlassClassificationEvaluator,
    RegressionEvaluator,
)
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.functions import array_to_vector
from pyspark.ml.regression import DecisionTreeRegressor, IsotonicRegression, LinearRegression
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel
from pyspark.sql import functions as F

from spark_reservoir import ml
from spark_reservoir.ml import BaggingClassifier, BaggingRegressor, bagging_models
from spark_reservoir.ml.vectors import sliced


@pytest.fixture(scope="module")
def df(spark):
    """Class 1 has one row of 120, and feature `a` tells class 2 from class 0."""
    rows = spark.range(0, 120, 1, 1).selectExpr("id", "if(id = 0, 1, 2 * (id % 2)) AS label")
    rows = rows.selectExpr("*", "label + rand(1) AS a", "rand(2) AS b", "2 - label + rand(3) AS c")
    assembler = VectorAssembler(inputCols=["a", "b", "c"], outputCol="features")
    return assembler.transform(rows).localCheckpoint()


@pytest.fixture(scope="module")
def binary(df):
    return df.withColumn("label", F.expr("label div 2"))


def column(df, name):
    return np.array([value for (value,) in df.select(name).collect()])


def each_member(model, df, name):
    for member, subset in zip(model.models, model.subsets, strict=True):
        yield column(member.transform(sliced(df, "features", subset, 3)), name)


def test_probabilities_are_averaged_and_the_pipeline_is_saved(df, tmp_path):
    stage = BaggingClassifier(estimator=NaiveBayes(), numEstimators=2, n=20, strategy=2, seed=5)
    fitted = Pipeline(stages=[stage.setParallelism(2)]).fit(df)
    (model,), scored = fitted.stages, fitted.transform(df)
    assert model.subsets == ml.feature_subsets(3, 2, 2, 5)
    assert model.classes == [[0, 2], [0, 2]]
    assert scored.columns == [*df.columns, "rawPrediction", "probability", "prediction"]
    expected = np.insert(np.mean(list(each_member(model, df, "probability")), axis=0), 1, 0, axis=1)
    assert column(scored, "probability") == pytest.approx(expected)
    assert list(column(scored, "prediction")) == list(expected.argmax(axis=1))
    fitted.save(str(tmp_path / "saved"))
    loaded = PipelineModel.load(str(tmp_path / "saved"))
    assert column(loaded.transform(df), "rawPrediction") == pytest.approx(2 * expected)


def test_predictions_are_averaged_under_the_estimator_s_names(df, monkeypatch):
    monkeypatch.setattr(bagging_models, "_MEMBERS_PER_PLAN", 1)
    tree = DecisionTreeRegressor(labelCol="a", predictionCol="guess", maxDepth=1, varianceCol="v")
    model = BaggingRegressor(estimator=tree, numEstimators=2, strategy=2).fit(df)
    scored = model.transform(df)
    assert scored.columns == [*df.columns, "guess"]
    expected = np.mean(list(each_member(model, df, "guess")), axis=0)
    assert column(scored, "guess") == pytest.approx(expected)
    alone = next(each_member(model, df, "guess"))
    assert column(model.first(1).transform(df), "guess") == pytest.approx(alone)
    assert len({member.getSeed() for member in model.models}) == 2


@pytest.mark.once
def test_votes_are_counted_even_if_each_member_saw_one_class(binary):
    stage = BaggingClassifier(estimator=LinearSVC(maxIter=1), numEstimators=3, n=1, seed=1)
    model = stage.fit(binary)
    votes = [model.classes.count([label]) for label in (0, 1)]
    assert (list(model.transform(binary).first().rawPrediction), 0 in votes) == (votes, False)


@pytest.mark.once
def test_one_vs_rest_scores_on_its_member_s_features(binary):
    estimator = OneVsRest(classifier=NaiveBayes())
    model = BaggingClassifier(estimator=estimator, numEstimators=1, strategy=2).fit(binary)
    alone = next(each_member(model, binary, "prediction"))
    assert list(column(model.transform(binary), "prediction")) == list(alone)


@pytest.mark.once
def test_thresholds_apply_to_the_ensemble_though_a_member_lacks_a_class(df):
    estimator = NaiveBayes(thresholds=[1e-9, 0.5, 0.5])
    model = BaggingClassifier(estimator=estimator, numEstimators=1, n=20, seed=5).fit(df)
    assert (model.classes, set(column(model.transform(df), "prediction"))) == ([[0, 2]], {0})
    assert set(column(model.setThresholds([1, 1, 0]).transform(df), "prediction")) == {2}


@pytest.mark.once
def test_a_grid_reaches_the_estimator_and_the_tuner_is_saved(binary, tmp_path):
    tree = DecisionTreeClassifier()
    tuner = CrossValidator(
        estimator=BaggingClassifier(estimator=tree, numEstimators=1, balance=True),
        estimatorParamMaps=[{tree.maxDepth: 0}, {tree.maxDepth: 1}],
        evaluator=BinaryClassificationEvaluator(),
        numFolds=2,
        seed=1,
    )
    tuned = tuner.fit(binary)
    assert tuned.avgMetrics[0] == 0.5 < 0.95 < tuned.avgMetrics[1]
    tuned.save(str(tmp_path / "tuned"))
    (member,) = CrossValidatorModel.load(str(tmp_path / "tuned")).bestModel.models
    assert member.depth == 1


@pytest.mark.slow
@pytest.mark.compiled
def test_a_hundred_members_score_in_the_jvm(binary, capsys):
    stage = BaggingClassifier(estimator=NaiveBayes(), numEstimators=100, strategy=2)
    scored = stage.fit(binary).transform(binary)
    assert MulticlassClassificationEvaluator().evaluate(scored) > 0.9
    scored.explain()
    assert "Python" not in capsys.readouterr().out


@pytest.mark.once
@pytest.mark.classic
def test_the_job_description_shows_progress(sc, df):
    class Spy(LinearRegression):
        def _fit(self, dataset):
            return sc.getLocalProperty("spark.job.description"), dataset.count()

    shown = BaggingRegressor(estimator=Spy(), numEstimators=2).fit(df).models
    assert shown == [(f"spark_reservoir: BaggingRegressor: member {i} of 2", 120) for i in (1, 2)]


@pytest.mark.once
def test_mistakes_are_named_before_any_member_is_fitted(df, monkeypatch):
    def refused(error, message, rows=df, **options):
        with pytest.raises(error, match=message):
            BaggingClassifier(**{"estimator": NaiveBayes(), **options}).fit(rows)

    monkeypatch.setattr(NaiveBayes, "_fit", None)
    for label, error, message in [
        ("string(label)", TypeError, "labelCol 'label' is a string"),
        ("label / 2", ValueError, "must number the classes"),
        ("label - 1", ValueError, "must number the classes"),
        ("nullif(label, 1)", ValueError, "holds null, NaN or infinity"),
    ]:
        refused(error, message, df.withColumn("label", F.expr(label)))
    refused(ValueError, "the input has no rows", df.limit(0))
    refused(ValueError, "featuresCol='x' is not a column", estimator=NaiveBayes(featuresCol="x"))
    refused(TypeError, "not a vector", estimator=NaiveBayes(featuresCol="a"))
    refused(TypeError, "use BaggingRegressor", estimator=LinearRegression())
    refused(TypeError, "does not predict a label", estimator=StringIndexer())
    refused(ValueError, "numEstimators must be 1 or more", numEstimators=0)
    refused(ValueError, "sample has no rows", n=0)
    network = MultilayerPerceptronClassifier(layers=[3, 3])
    refused(ValueError, "a member has 2 features", estimator=network, strategy=2)
    with pytest.raises(ValueError, match="featureIndex goes by"):
        BaggingRegressor(estimator=IsotonicRegression(featureIndex=1), strategy=2).fit(df)
    with pytest.raises(TypeError, match="use BaggingClassifier"):
        BaggingRegressor(estimator=NaiveBayes()).fit(df)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "gap"), [("digits", 0.02), ("breast_cancer", 0.02), ("diabetes", 0.03)]
)
def test_it_is_as_accurate_as_scikit_learn_s_bagging(spark, name, gap):
    from sklearn import datasets, ensemble, linear_model, pipeline, preprocessing

    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    test = np.arange(len(y)) % 3 == 0
    rows = zip(x.tolist(), y.astype(float).tolist(), test.tolist(), strict=True)
    df = spark.createDataFrame(list(rows), ["x", "label", "test"]).coalesce(1)
    df = df.withColumn("features", array_to_vector("x")).localCheckpoint()
    if name == "diabetes":
        ours, judge = (
            BaggingRegressor(estimator=LinearRegression()),
            RegressionEvaluator(metricName="r2"),
        )
        theirs = ensemble.BaggingRegressor(linear_model.LinearRegression())
    else:
        ours = BaggingClassifier(
            estimator=LogisticRegression(regParam=1 / (~test).sum(), maxIter=40)
        )
        judge = MulticlassClassificationEvaluator(metricName="accuracy")
        scaled = preprocessing.StandardScaler(), linear_model.LogisticRegression()
        theirs = ensemble.BaggingClassifier(pipeline.make_pipeline(*scaled))
    theirs.set_params(max_features=0.8, random_state=0).fit(x[~test], y[~test])
    score = judge.evaluate(
        ours.setStrategy(0.8).fit(df.where("NOT test")).transform(df.where("test"))
    )
    assert score > theirs.score(x[test], y[test]) - gap
