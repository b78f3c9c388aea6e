"""One seed serves a whole pipeline of the samplers that go by position.

Each pair of samplers is given one seed, and must then behave as it does with two: every combination
of their outcomes is equally likely. The RDD functions run on `Lists`, so a trial costs no job.
"""

from collections import defaultdict
from contextlib import nullcontext
from functools import cache
from itertools import chain, combinations, permutations, product

import pyarrow as pa
import pytest
from pyspark import RDD

import spark_reservoir as sr
from spark_reservoir import rdd as rdd_module
from spark_reservoir.core import base, batches, merge, seeds
from tests.distributions import equally_likely, fits, subset, uniform_subsets

pytestmark = pytest.mark.once


class Lists(RDD):
    """The few methods of an RDD that the samplers call, on a list of partitions."""

    context = _jrdd_deserializer = None

    def __init__(self, parts):
        self.parts = [list(part) for part in parts]

    def getNumPartitions(self):
        return len(self.parts)

    def mapPartitionsWithIndex(self, function, preservesPartitioning=False):
        return Lists(function(index, iter(part)) for index, part in enumerate(self.parts))

    def groupByKey(self, _):
        groups = defaultdict(list)
        for key, value in self.collect():
            groups[key].append(value)
        return Lists([groups.items()])

    def collect(self):
        return list(chain(*self.parts))


def halves(items):
    return [list(items[: len(items) // 2]), list(items[len(items) // 2 :])]


def by_key(items, k, seed, rdd=Lists):
    pairs = rdd(halves([("key", item) for item in items]))
    return sr.sample_rdd_by_key(pairs, k, seed=seed).collect()[0][1][0]


RDD_DESIGNS = {
    "partitions": lambda items, k, seed, rdd=Lists: sr.sample_partitions(
        rdd([items]), k, seed
    ).collect()[0][0],
    "rdd": lambda items, k, seed, rdd=Lists: sr.sample_rdd(rdd(halves(items)), k, seed=seed)[0],
    "weighted rdd": lambda items, k, seed, rdd=Lists: sr.sample_rdd(
        rdd(halves(items)), k, weight=lambda _: 1, seed=seed
    )[0],
    "by key": by_key,
}
DESIGNS = {
    "reservoir": lambda items, k, seed: sr.reservoir_sample_and_count(items, k, seed)[0],
    "weighted": lambda items, k, seed: (
        sr.WeightedReservoir(k, seed).extend(items, [1] * len(items)).samples
    ),
    "batches": lambda items, k, seed: sr.sample_batches(pa.table({"x": items}), k, seed)[0][
        "x"
    ].to_pylist(),
    "merge": lambda items, k, seed: sr.merge_samples(
        [(half, len(half)) for half in halves(items)], k, seed
    )[0],
    **RDD_DESIGNS,
}


@pytest.fixture
def without_spark(monkeypatch):
    monkeypatch.setattr(rdd_module, "shipped", lambda function: function)
    monkeypatch.setattr(rdd_module, "described", lambda *_: nullcontext())


@pytest.fixture
def shared_numbers(monkeypatch):
    """The fault to detect: streams of random numbers that depend on neither k nor the design."""
    for module, name in [(base, "generator"), (merge, "generator"), (batches, "derive_seed")]:
        function = getattr(seeds, name)
        label = module.__name__.rpartition(".")[2].replace("base", "reservoir")
        monkeypatch.setattr(module, name, lambda seed, *_, f=function, to=label: f(seed, to))
    monkeypatch.setattr(rdd_module, "_call_seed", lambda seed, *_: seed)


def dependent_pairs(pairs, first, second, trials=1200):
    """The pairs of designs whose draws of `first` and `second`, each (size, k), are related.

    A sampler goes by position, so what it draws from a sample is what it draws from a range of
    that size. Whole joint outcomes show more than the end of a chain would.
    """

    @cache
    def draws(design, size, k):
        return [subset(DESIGNS[design](range(size), k, seed)) for seed in range(trials)]

    exact = equally_likely(product(*(combinations(range(n), k) for n, k in (first, second))))
    return {
        (a, b)
        for a, b in pairs
        if not fits(zip(draws(a, *first), draws(b, *second), strict=True), exact)
    }


def test_every_pair_of_designs_is_independent_for_different_k(without_spark):
    assert dependent_pairs(product(DESIGNS, repeat=2), (4, 2), (2, 1)) == set()


def test_different_designs_are_independent_for_the_same_k(without_spark):
    assert dependent_pairs(permutations(DESIGNS, 2), (4, 2), (4, 2)) == set()


def test_the_checks_reject_shared_numbers(without_spark, shared_numbers):
    with_itself = {(design, design) for design in DESIGNS}
    assert dependent_pairs(with_itself, (4, 2), (2, 1)) == with_itself
    related = {("reservoir", "weighted"), ("rdd", "merge")}
    assert dependent_pairs(related, (4, 2), (4, 2)) == related


def test_the_order_of_an_rdd_sample_does_not_steer_the_next_one(without_spark):
    draw = DESIGNS["rdd"]
    chains = (tuple(draw(draw(range(3), 3, seed), 2, seed)) for seed in range(1200))
    assert fits(chains, equally_likely(permutations(range(3), 2)))


@pytest.mark.parametrize(
    ("design", "size", "ks", "trials"),
    [("batches", 1000, (100, 10), 600), ("reservoir", 20, (10, 3), 15_000)],
)
def test_a_sample_of_a_sample_gives_every_item_its_chance(request, design, size, ks, trials):
    def is_fair():
        draw, items = DESIGNS[design], list(range(size))
        picks = (draw(draw(items, ks[0], seed), ks[1], seed) for seed in range(trials))
        return fits(chain.from_iterable(picks), equally_likely(items))

    assert is_fair()
    request.getfixturevalue("shared_numbers")
    assert not is_fair()


def test_a_running_merge_may_repeat_its_seed(request):
    def merged(seed):
        total = ["0"], 1
        for item in "123":
            total = sr.merge_samples([total, ([item], 1)], 1, seed)
        return (int(total[0][0]),)

    assert fits(map(merged, range(2000)), uniform_subsets(4, 1))
    request.getfixturevalue("shared_numbers")
    assert not fits(map(merged, range(2000)), uniform_subsets(4, 1))


def test_an_rdd_s_subsets_and_their_order_are_uniform(without_spark):
    rdd, exact = Lists([[0, 1, 2], [3]]), equally_likely(permutations(range(4), 2))
    assert fits((tuple(sr.sample_rdd(rdd, 2, seed=seed)[0]) for seed in range(2000)), exact)
    # Taking one item from each partition is rejected.
    assert not fits([(seed % 3, 3) for seed in range(2000)], exact)


@pytest.mark.classic
@pytest.mark.parametrize("design", RDD_DESIGNS)
def test_lists_give_what_spark_does(request, sc, design):
    def real(parts):
        return sc.parallelize(parts, len(parts)).flatMap(list)

    on_spark = DESIGNS[design](range(50), 5, 42, real)
    request.getfixturevalue("without_spark")
    assert DESIGNS[design](range(50), 5, 42) == on_spark
