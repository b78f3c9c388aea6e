import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import spark_reservoir as sr
from spark_reservoir import rdd as rdd_module
from spark_reservoir.core import partitions
from tests.distributions import equally_likely, fits, subset, successive_draws, uniform_subsets

pytestmark = pytest.mark.classic


def uneven(sc, *parts):
    return sc.parallelize(parts, len(parts)).flatMap(lambda part: part)


def test_one_pair_per_partition(sc):
    pairs = sr.sample_partitions(uneven(sc, range(100), [], [7], range(100)), 3, seed=1).collect()
    assert [(len(samples), count) for samples, count in pairs] == [
        (3, 100), (0, 0), (1, 1), (3, 100),
    ]  # fmt: skip
    assert pairs[0] != pairs[3]


@pytest.mark.once
def test_weighted_picks_follow_the_weights(sc):
    rdd = uneven(sc, range(20_000), [], range(20_000, 30_000))
    samples, count = sr.sample_rdd(rdd, 600, weight=lambda x: [0, 1, 2][x % 3], seed=1)
    assert count == 30_000
    # Drawing 3% of the items barely changes the odds from one draw to the next.
    assert fits([x % 3 for x in samples], {1: 1 / 3, 2: 2 / 3})
    assert fits([x // 10_000 for x in samples], equally_likely(range(3)))


@pytest.mark.once
def test_weighted_partitions_merge_to_successive_draws():
    weights = [1, 2, 3, 4, 5]

    def draw(seed):
        left, right = (
            partitions.weigh_partition(index, part, weights.__getitem__, 2, seed)[0]
            for index, part in enumerate([[0, 1, 4], [2, 3]])
        )
        return subset(item for _, _, item in rdd_module.merge_entries(left, right, 2))

    assert fits(map(draw, range(4000)), successive_draws(weights, 2))


@pytest.mark.parametrize("weight", [None, lambda x: x + 1])
def test_both_ways_of_reaching_the_driver_give_the_same_sample(sc, monkeypatch, weight):
    rdd = uneven(sc, range(50), [], range(50, 53), range(53, 400))
    collected = sr.sample_rdd(rdd, 20, weight=weight, seed=0)
    cached = sc._jsc.getPersistentRDDs().keySet().toString()
    monkeypatch.setattr(rdd_module, "DRIVER_BUDGET", 0)
    monkeypatch.setattr(rdd_module, "_FAN_IN", 2)
    assert sr.sample_rdd(rdd, 20, weight=weight, seed=0) == collected
    assert (len(set(collected[0])), collected[1]) == (20, 400)
    assert sc._jsc.getPersistentRDDs().keySet().toString() in (cached, "[]")


@pytest.mark.once
@pytest.mark.parametrize("k", [5, 50_000])
def test_the_input_is_evaluated_once(sc, k):
    calls = sc.accumulator(0)
    rdd = sc.range(100, numSlices=3).map(lambda x: calls.add(1) or {"unhashable": x})
    samples, count = sr.sample_rdd(rdd, k)
    assert (len(samples), count, calls.value) == (min(k, 100), 100, 100)


@pytest.mark.once
def test_a_reservoir_recomputed_with_another_count_is_noticed(sc):
    pairs = sc.parallelize([([1, 2], 9)], 1)
    with pytest.raises(RuntimeError, match="came back with 9 items, not 8"):
        rdd_module._fetch_quotas(pairs, [8], [1], seed=0)


@pytest.mark.once
def test_empty_and_sparse_input(sc):
    assert sr.sample_rdd(sc.emptyRDD(), 2) == sr.sample_rdd(sc.emptyRDD(), 2, weight=abs) == ([], 0)
    assert sr.sample_rdd_by_key(sc.emptyRDD(), 2).collect() == []
    samples, count = sr.sample_rdd(sc.parallelize("abc", 12), 2, seed=1)
    assert (len(set(samples)), count) == (2, 3)
    assert sr.sample_rdd(sc.range(9, numSlices=2), 0) == ([], 9)
    assert sr.sample_rdd(sc.parallelize([1, 0, 0], 2), 2, weight=float) == ([1], 3)


def test_text_files_give_the_lines_that_spark_does(sc, tmp_path):
    (tmp_path / "lines").write_bytes("é 😀\n\nx\r\n".encode() * 500)
    lines = sc.textFile(str(tmp_path / "lines"), 3)
    assert sr.sample_rdd(lines, 20, seed=1) == sr.sample_rdd(lines.map(str), 20, seed=1)


def test_seeded_output_is_pinned(sc):
    assert sr.sample_rdd(sc.range(1000, numSlices=3), 4, seed=0) == ([904, 989, 339, 302], 1000)


@pytest.mark.once
def test_each_key_gets_its_own_uniform_subset(sc):
    parts = [[(key, x) for x in xs for key in range(3000)] for xs in ([0, 1, 2], [], [3, 4])]
    by_key = sr.sample_rdd_by_key(uneven(sc, *parts), 2, seed=1)
    result = by_key.collectAsMap()
    assert {count for _, count in result.values()} == {5}
    assert fits([subset(samples) for samples, _ in result.values()], uniform_subsets(5, 2))
    assert sr.sample_rdd_by_key(uneven(sc, *parts), 2, seed=1).collectAsMap() == result


@pytest.mark.once
def test_reservoirs_handed_over_early_still_merge_uniformly(monkeypatch):
    monkeypatch.setattr(partitions, "MAX_HELD", 5)

    def draw(seed):
        pairs = [("a", 0), ("a", 1), ("a", 2), ("b", 0), ("a", 3), ("a", 4)]
        named = [pair for key, pair in partitions.sample_keys(0, pairs, 2, seed) if key == "a"]
        assert len(named) == 2
        return subset(partitions.merge_key(named, 2, seed)[0])

    assert fits(map(draw, range(3000)), uniform_subsets(5, 2))


@pytest.mark.once
def test_an_unseeded_reservoir_works_in_aggregate(sc):
    total = sc.range(900, numSlices=3).aggregate(
        sr.Reservoir(30), sr.Reservoir.add, sr.Reservoir.merge
    )
    assert (len(set(total.samples)), total.count) == (30, 900)


@pytest.mark.once
def test_mistakes_are_named(spark, sc):
    with pytest.raises(TypeError, match="use sample for a DataFrame"):
        sr.sample_rdd(spark.range(3), 1)
    with pytest.raises(TypeError, match="sample_rdd for an RDD"):
        sr.reservoir_sample_and_count(sc.range(3), 1)
    with pytest.raises(TypeError, match="weight must be a function"):
        sr.sample_rdd(sc.range(3), 1, weight="w")
    with pytest.raises(ValueError, match=r"in partition 1, weight must be .* got -4"):
        sr.sample_rdd(sc.parallelize([1, -4], 2), 1, weight=lambda x: x)
    with pytest.raises(Exception, match=r"use rdd\.keyBy"):
        sr.sample_rdd_by_key(sc.parallelize([7], 1), 1).collect()
    assert sr.sample_rdd_by_key(sc.parallelize([7], 1).keyBy(str), 1).collect() == [("7", ([7], 1))]


@pytest.mark.once
def test_only_a_bad_weight_is_handed_to_the_driver():
    def failing(_):
        raise ValueError("weight must be looked up first")

    with pytest.raises(ValueError, match="looked up first"):
        partitions.weigh_partition(0, [1], failing, 1, seed=0)
    for weight, kind in [(-1, ValueError), ("3", TypeError)]:
        (error,) = partitions.weigh_partition(0, [weight], lambda item: item, 1, seed=0)[2]
        assert type(error) is kind


@pytest.mark.once
def test_executors_need_not_have_the_package(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    job = Path(__file__).with_name("cluster_job.py")
    # PYTHONPATH would reach the executors too.
    root = str(job.parents[1])
    program = f"import runpy, sys; sys.path.append({root!r}); runpy.run_path({str(job)!r})"
    environment = {
        **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        "PYSPARK_PYTHON": str(tmp_path / "bare" / "bin" / "python"),
        "SPARK_HOME": str(Path(sysconfig.get_path("purelib"), "pyspark")),
    }
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.splitlines() == [
        "package on executors: False",
        "uniform: 100000 of 4000000",
        "weighted: 20000 of 400000",
        "by key: [(0, 2, 50), (1, 2, 50)]",
        "DataFrame: 100",
    ]
