import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.linalg import Vectors

from spark_reservoir import ml
from spark_reservoir.ml import jvm_random, subsets
from tests.distributions import fits, uniform_subsets

longs = st.integers(-(2**63), 2**63 - 1) | st.sampled_from([0, -1, 2**63 - 1, -(2**63)])


def scala_object(package, name):
    return getattr(getattr(package, f"{name}$"), "MODULE$")


def jvm_sample(spark, size, k, seed):
    jvm = spark._jvm
    items = scala_object(jvm.scala.collection.immutable, "Range").apply(0, size).iterator()
    tag = scala_object(jvm.scala.reflect, "ClassTag").Int()
    pair = jvm.org.apache.spark.util.random.SamplingUtils.reservoirSampleAndCount(
        items, k, seed, tag
    )
    return list(pair._1()), pair._2()


@pytest.mark.classic
@settings(max_examples=60)
@given(size=st.integers(0, 30) | st.integers(0, 70_000), k=st.integers(0, 25), seed=longs)
def test_the_sampler_equals_the_jvm_s(spark, size, k, seed):
    samples, count = jvm_sample(spark, size, k, seed)
    assert ml.spark_reservoir_sample(iter(range(size)), k, seed) == (samples, count)
    if size and k:
        assert ml.feature_subset(size, k, seed) == sorted(samples)


@pytest.mark.once
@pytest.mark.classic
@settings(max_examples=20)
@given(seed=longs)
def test_node_seeds_equal_the_jvm_s(spark, seed):
    theirs, ours = spark._jvm.java.util.Random(seed), jvm_random.next_longs(seed)
    assert [next(ours) for _ in range(5)] == [theirs.nextLong() for _ in range(5)]


@pytest.mark.parametrize(
    ("seed", "megabytes"),
    [(7, 256), *(pytest.param(*case, marks=pytest.mark.once) for case in [(-3, 256), (7, 0)])],
)
def test_a_real_forest_s_roots_are_predicted_while_they_fit_in_memory(spark, seed, megabytes):
    # Feature i gives the label away more often the higher i is, so a root takes its highest.
    features, trees = 9, 12
    rows = [
        (float(y), Vectors.dense([y if row < 40 * (i + 1) else 0 for i in range(features)]))
        for row in range(400)
        for y in (0, 1)
    ]
    forest = RandomForestClassifier(
        maxDepth=1, numTrees=trees, featureSubsetStrategy="sqrt", bootstrap=False, seed=seed
    )
    forest = forest.copy({forest.maxMemoryInMB: megabytes}).fit(
        spark.createDataFrame(rows, ["label", "features"])
    )
    roots = [int(tree.featureImportances.toArray().argmax()) for tree in forest.trees]
    predicted = [max(subset) for subset in ml.feature_subsets(features, "sqrt", trees, seed)]
    assert (roots == predicted[::-1]) is (megabytes > 0)
    assert len(set(roots)) > 2


@pytest.mark.once
def test_auto_is_that_of_a_forest_of_several_trees_whatever_the_count():
    assert ml.feature_subsets(20, "auto", 1, seed=1) == ml.feature_subsets(20, "sqrt", 1, seed=1)
    assert ml.subset_size(20, "auto", num_trees=1) == 20


@pytest.mark.once
@pytest.mark.parametrize(("features", "k"), [(2, 1), (3, 1), (6, 3)])
def test_every_subset_is_equally_likely(features, k):
    drawn = ml.feature_subsets(features, k, 4000, seed=1)
    assert fits(map(tuple, drawn), uniform_subsets(features, k))


@pytest.mark.once
def test_working_in_pieces_changes_nothing(monkeypatch):
    expected = ml.feature_subsets(1000, "sqrt", 5, seed=3)
    monkeypatch.setattr(subsets, "_DRAWS", 100)
    assert ml.feature_subsets(1000, "sqrt", 5, seed=3) == expected


@pytest.mark.once
@pytest.mark.parametrize(
    ("strategy", "options", "size"),
    [
        *[("all", {}, 101), ("SQRT", {}, 11), ("Log2", {}, 7), ("onethird", {}, 34)],
        *[("auto", {}, 11), ("auto", {"task": "regression"}, 34), ("auto", {"num_trees": 1}, 101)],
        *[
            (1, {}, 1),
            ("1", {}, 1),
            (1.0, {}, 101),
            ("1.0", {}, 101),
            (500, {}, 101),
            (".1", {}, 11),
        ],
    ],
)
def test_sizes(strategy, options, size):
    assert ml.subset_size(101, strategy, **options) == size


@pytest.mark.once
def test_sizes_keep_spark_s_floating_point_rounding():
    assert ml.subset_size(100, 0.07) == 8
    assert ml.subset_size(1, "log2") == 1


@pytest.mark.once
@pytest.mark.parametrize("strategy", ["cube", 0, "0", -1, 1.5, "2.0", "nan", "", True, None])
def test_an_unknown_strategy_is_named(strategy):
    error = TypeError if strategy is True or strategy is None else ValueError
    with pytest.raises(error, match=f"strategy is {strategy!r}; use auto, all, sqrt"):
        ml.feature_subset(10, strategy)


@pytest.mark.once
def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="num_features must be 1 or more, got 0"):
        ml.feature_subset(0, "sqrt")
    with pytest.raises(ValueError, match="hold at most"):
        ml.feature_subset(2**40, "sqrt")
    with pytest.raises(ValueError, match="task must be"):
        ml.subset_size(5, "auto", task="ranking")


@pytest.mark.once
def test_the_functions_do_not_import_pyspark():
    program = (
        "import sys; from spark_reservoir import ml; "
        "print(ml.spark_reservoir_sample(range(20), 5, 42), 'pyspark' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "([12, 1, 8, 6, 4], 20) False\n"
