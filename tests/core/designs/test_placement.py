"""Whole clusters in parts, beside scikit-learn's StratifiedGroupKFold. No Spark runs here."""

from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_reservoir.core.designs.placement import Cells, place
from tests.distributions import fits

pytestmark = pytest.mark.once


def skewed(clusters, labels, mixing, seed=1):
    """The rows of each cluster with each label."""
    rng = np.random.RandomState(seed)
    common = 1 / np.arange(1, labels + 1)
    chances = rng.dirichlet(common / common.sum() * mixing + 0.01, clusters)
    counts = np.array(list(map(rng.multinomial, rng.lognormal(2, 1.3, clusters) + 1, chances)))
    return counts[:, counts.any(axis=0)]


def ours(counts, shares, seed):
    rng = Random(seed)
    order = np.array(rng.sample(range(len(counts)), len(counts)))
    cells = np.nonzero(counts[order])
    fixed = np.zeros((len(shares), counts.shape[1]))
    return place(Cells(*cells, counts[order][cells]), fixed, shares, rng)[order.argsort()]


def worst_error(counts, parts, folds):
    found = np.array([counts[parts == part].sum(axis=0) for part in range(folds)])
    return np.abs(found * folds / counts.sum(axis=0) - 1).max()


def assert_no_worse_than_scikit_learn(counts):
    from sklearn.model_selection import StratifiedGroupKFold

    clusters, labels = (np.repeat(index, counts[counts > 0]) for index in np.nonzero(counts))
    theirs = np.zeros(len(counts), int)
    for fold, (_, rows) in enumerate(StratifiedGroupKFold(5).split(labels, labels, clusters)):
        theirs[clusters[rows]] = fold
    assert worst_error(counts, ours(counts, [0.2] * 5, 1), 5) <= worst_error(counts, theirs, 5)


@pytest.mark.parametrize(
    "shape", [(60, 2, 20), (1000, 2, 1), (300, 10, 3), (1000, 10, 20), (600, 50, 20)], ids=str
)
def test_folds_are_as_even_as_scikit_learn_s(shape):
    assert_no_worse_than_scikit_learn(skewed(*shape))


def test_folds_of_the_flights_are_as_even_as_scikit_learn_s(flights_csv):
    flights = pd.read_csv(flights_csv, usecols=["origin", "tailnum"], keep_default_na=False)
    assert_no_worse_than_scikit_learn(pd.crosstab(flights.tailnum, flights.origin).to_numpy())


def test_large_and_small_clusters_reach_the_test_part_equally_often():
    counts = skewed(400, 2, 3)
    by_size = np.argsort(-counts.sum(axis=1))

    def largest_first(seed):
        rows, parts = np.zeros(2), np.zeros(len(counts), int)
        for cluster in by_size:
            parts[cluster] = np.argmin(rows - counts.sum() * np.array([0.8, 0.2]))
            rows[parts[cluster]] += counts[cluster].sum()
        return parts

    def is_fair(method):
        parts = np.array([method(seed) for seed in range(150)])[:, by_size]
        classes = parts[:, :3], parts[:, 3:20], parts[:, 190:210], parts[:, -20:]
        return all(fits(among.ravel(), {0: 0.8, 1: 0.2}) for among in classes)

    assert is_fair(lambda seed: ours(counts, [0.8, 0.2], seed))
    assert not is_fair(largest_first)


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, 1000), min_size=4, max_size=9),
    st.lists(st.sampled_from([0, 1, 1, 50]), min_size=1, max_size=4).filter(any),
    st.integers(),
)
def test_a_part_is_empty_only_if_its_share_is_zero(sizes, shares, seed):
    parts = ours(np.array([sizes]).T, [share / sum(shares) for share in shares], seed)
    assert set(parts) == set(np.flatnonzero(shares))
