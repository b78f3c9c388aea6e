from math import isnan

import pytest
from pyspark.ml.feature import StringIndexer, VectorAssembler, VectorSizeHint
from pyspark.ml.linalg import SparseVector, Vectors

from spark_reservoir import ml
from spark_reservoir.ml import FeatureSubsetSampler


def vectors(spark, *values):
    return spark.createDataFrame([(value,) for value in values], ["features"])


def test_dense_and_sparse_vectors_are_sliced_in_the_jvm(spark, capsys):
    df = vectors(spark, Vectors.dense(range(20)), Vectors.sparse(20, {4: 1.0, 5: 2.0}))
    model = FeatureSubsetSampler(outputCol="a.b", seed=42).fit(df)
    assert model.indices == ml.feature_subset(20, "sqrt", 42) == [1, 4, 6, 8, 12]
    assert model.names[0] == "features_1"
    result = model.transform(df)
    assert result.columns == ["features", "a.b"]
    dense, sparse = (row[1] for row in result.collect())
    assert dense == Vectors.dense(model.indices)
    assert (type(sparse), sparse) == (SparseVector, Vectors.sparse(5, {1: 1.0}))
    result.explain()
    assert "EvalPython" not in capsys.readouterr().out


@pytest.mark.parametrize("source", [{}, {"inputCols": ["a", "kind", "c"]}], ids=str)
def test_names_and_categories_are_kept(spark, source):
    df = spark.range(4).selectExpr("id AS a", "string(id % 2) AS s", "id * 2 AS c")
    df = StringIndexer(inputCol="s", outputCol="kind").fit(df).transform(df)
    df = VectorAssembler(inputCols=["a", "kind", "c"], outputCol="features").transform(df)
    seed = next(seed for seed in range(99) if ml.feature_subset(3, 2, seed) == [1, 2])
    model = FeatureSubsetSampler(outputCol="few", strategy=2, seed=seed, **source).fit(df)
    assert model.names == ["kind", "c"]
    assert model.transform(df).schema["few"].metadata["ml_attr"]["attrs"] == {
        "nominal": [{"idx": 0, "name": "kind", "vals": ["0", "1"]}],
        "numeric": [{"idx": 1, "name": "c"}],
    }


def test_plain_columns_with_nulls_lose_no_row(spark):
    df = spark.range(1).selectExpr("1.5D AS `x.y`", "int(null) AS gap", "true AS flag")
    model = FeatureSubsetSampler(inputCols=df.columns, outputCol="few", strategy="all").fit(df)
    first, gap, flag = model.transform(df).first().few
    assert (first, isnan(gap), flag) == (1.5, True, 1)


@pytest.mark.once
def test_params_follow_spark_s_conventions(spark):
    sampler = (
        FeatureSubsetSampler().setStrategy(2).setSeed(5).setTask("regression").setOutputCol("o")
    )
    assert (sampler.getStrategy(), sampler.getSeed(), sampler.getInputCol()) == (2, 5, "features")
    assert "strategy: auto, all" in sampler.explainParams()
    assert sampler.copy({sampler.strategy: 3}).getStrategy() == 3
    df = vectors(spark, Vectors.dense(range(9)))
    assert len(sampler.fit(df, {sampler.strategy: "auto"}).copy().indices) == 3
    assert sampler.getStrategy() == 2
    assert FeatureSubsetSampler().getSeed() == 0 != FeatureSubsetSampler(seed=None).getSeed()


@pytest.mark.once
def test_mistakes_at_fit_are_named(spark):
    df = vectors(spark, Vectors.dense([1, 2]))
    for sampler, rows, error, message in [
        (FeatureSubsetSampler(strategy="cube"), df, ValueError, "strategy is 'cube'"),
        (FeatureSubsetSampler(), vectors(spark, Vectors.dense([])), ValueError, "has 0 features"),
        (FeatureSubsetSampler(inputCols=[]), df, ValueError, "has 0 features"),
        (FeatureSubsetSampler(inputCol="id"), spark.range(1), TypeError, "bigint, not a vector"),
        (FeatureSubsetSampler(inputCols=["features"]), df, TypeError, "not a number"),
        (FeatureSubsetSampler(inputCol="f", inputCols=["f"]), df, ValueError, "keep one"),
        (FeatureSubsetSampler(), df.limit(0), ValueError, "VectorSizeHint"),
    ]:
        with pytest.raises(error, match=message):
            sampler.fit(rows)


@pytest.mark.once
def test_the_remedies_for_mistakes_at_fit_work(spark):
    plain = spark.range(1).selectExpr("id", "'a' AS s")
    encoded = StringIndexer(inputCol="s", outputCol="kind").fit(plain).transform(plain)
    assembled = VectorAssembler(inputCols=["id", "kind"], outputCol="features").transform(encoded)
    empty = vectors(spark, Vectors.dense([1, 2])).limit(0)
    for sampler, rows, size in [
        (FeatureSubsetSampler(), assembled, 2),
        (FeatureSubsetSampler(inputCols=["id"]), plain, 1),
        (FeatureSubsetSampler(inputCol="f", inputCols=["id"]).setInputCol(None), plain, 1),
        (FeatureSubsetSampler(), VectorSizeHint(inputCol="features", size=2).transform(empty), 2),
    ]:
        assert sampler.fit(rows).numFeatures == size


def test_a_vector_of_the_wrong_size_is_never_sliced(spark):
    right, wrong = Vectors.dense([1, 2, 3]), Vectors.sparse(2, {})
    model = FeatureSubsetSampler().fit(vectors(spark, right))
    message = "vector of size 2, but the model was fitted on size 3"
    with pytest.raises(ValueError, match=message):
        model.transform(vectors(spark, wrong))
    with pytest.raises(Exception, match=message):
        model.transform(vectors(spark, right, wrong).coalesce(1)).collect()
