"""Spark's `SamplingUtils.reservoirSampleAndCount`, and the feature subsets that it draws."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from math import ceil, log, sqrt
from numbers import Integral, Real
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from spark_reservoir.core.checks import check_iterable, check_size, describe
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.ml import jvm_random

T = TypeVar("T")
Strategy = str | int | float
Task = Literal["classification", "regression"]

MAX_FEATURES = 2**31 - 1  # A Spark vector's size is a Java int.
# At most this many random draws, or items, are held in memory at a time.
_DRAWS, _ITEMS = 2**21, 2**14


def spark_reservoir_sample(iterable: Iterable[T], k: int, seed: int) -> tuple[list[T], int]:
    """Return the samples and count that Spark's own reservoir sampler gives, bit for bit.

    >>> spark_reservoir_sample(range(20), 5, seed=42)
    ([12, 1, 8, 6, 4], 20)

    The seed is taken as a Java long. Spark draws a number for every item, so
    `reservoir_sample_and_count` is faster where matching Spark does not matter.
    """
    k = check_size("k", k)
    check_iterable("iterable", iterable)
    state = jvm_random.initial_states([resolve_seed(seed)])
    items = iter(iterable)
    samples = list(islice(items, min(k, 2**62)))
    count = len(samples)
    while chunk := list(islice(items, _ITEMS)):
        _, offsets, slots = _replacements(state, k, count, len(chunk))
        for offset, slot in zip(offsets.tolist(), slots.tolist(), strict=True):
            samples[slot] = chunk[offset]
        count += len(chunk)
    return samples, count


def subset_size(
    num_features: int, strategy: Strategy, *, task: Task = "classification", num_trees: int = 2
) -> int:
    """Return how many features Spark's `featureSubsetStrategy` gives a node.

    >>> [subset_size(100, s) for s in ("sqrt", "log2", "onethird", 1, 0.25, 1.0)]
    [10, 7, 34, 1, 25, 100]

    "auto" is "all" for one tree, and else "sqrt" for classification and "onethird" for regression.
    """
    features = check_size("num_features", num_features, minimum=1)
    if features > MAX_FEATURES:
        raise ValueError(f"num_features is {features}; Spark's vectors hold at most {MAX_FEATURES}")
    trees = check_size("num_trees", num_trees, minimum=1)
    if task not in ("classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', got {task!r}")
    named = {
        "all": features,
        "sqrt": ceil(sqrt(features)),
        "log2": max(1, ceil(log(features) / log(2))),
        "onethird": ceil(features / 3),
    }
    named["auto"] = named["all" if trees == 1 else "onethird" if task == "regression" else "sqrt"]
    value: object = strategy
    if isinstance(strategy, str):
        if strategy.lower() in named:
            return named[strategy.lower()]
        with suppress(ValueError):
            value = int(strategy) if re.fullmatch(r"\+?\d+", strategy) else float(strategy)
    number = isinstance(value, Real) and not isinstance(value, bool)
    if number and isinstance(value, Integral) and int(value) > 0:
        return min(int(value), features)
    if number and isinstance(value, Real) and 0 < float(value) <= 1:
        return ceil(float(value) * features)
    raise (ValueError if number or isinstance(value, str) else TypeError)(
        f"strategy is {describe(strategy)}; use auto, all, sqrt, log2, onethird, "
        "a number of features, or a fraction in (0, 1]"
    )


def feature_subset(
    num_features: int, strategy: Strategy, seed: int | None = None, *, task: Task = "classification"
) -> list[int]:
    """Return the sorted indices that Spark's sampler picks from 0 to num_features - 1.

    >>> feature_subset(20, "sqrt", seed=42)
    [1, 4, 6, 8, 12]

    "auto" means what it does in a forest of several trees.
    """
    k = subset_size(num_features, strategy, task=task)
    return _subsets(int(num_features), k, [resolve_seed(seed)])[0]


def feature_subsets(
    num_features: int,
    strategy: Strategy,
    count: int,
    seed: int | None = None,
    *,
    task: Task = "classification",
) -> list[list[int]]:
    """Return `count` subsets, seeded one after another as a random forest seeds its nodes.

    >>> [len(subset) for subset in feature_subsets(20, "sqrt", 3, seed=42)]
    [5, 5, 5]

    A forest of `count` trees with this seed gives these subsets to its roots, last tree first, as
    long as all of the roots fit in its `maxMemoryInMB` together. "auto" here always means what it
    does for several trees, even if `count` is 1; Spark gives a lone tree "all".
    """
    k = subset_size(num_features, strategy, task=task)
    seeds = list(islice(jvm_random.next_longs(resolve_seed(seed)), check_size("count", count)))
    return _subsets(int(num_features), k, seeds)


def _subsets(features: int, k: int, seeds: list[int]) -> list[list[int]]:
    subsets: list[list[int]] = []
    together = max(1, _DRAWS // features)
    for first in range(0, len(seeds), together):
        states = jvm_random.initial_states(seeds[first : first + together])
        reservoirs = np.tile(np.arange(k), (len(states), 1))
        for seen in range(k, features, _DRAWS):
            owners, offsets, slots = _replacements(states, k, seen, min(_DRAWS, features - seen))
            # The last item to take a slot keeps it, and that is the one with the highest index.
            np.maximum.at(reservoirs, (owners, slots), seen + offsets)
        subsets += np.sort(reservoirs).tolist()
    return subsets


def _replacements(
    states: jvm_random.States, k: int, seen: int, count: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Which of the next `count` items each full reservoir takes: (reservoir, offset, slot).

    An item is counted before its slot is drawn. Counting it after is biased (SPARK-18678).
    """
    draws = jvm_random.doubles(states, seen - k, count) * np.arange(seen + 1, seen + count + 1)
    owners, offsets = np.nonzero(draws < k)
    return owners, offsets, draws[owners, offsets].astype(np.intp)
