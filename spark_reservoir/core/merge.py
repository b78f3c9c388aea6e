"""The weighted merge: uniform samples of disjoint inputs become one of their union."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from random import Random
from typing import Any, TypeVar

from spark_reservoir.core.checks import check_iterable, check_size, describe
from spark_reservoir.core.seeds import generator, resolve_seed

T = TypeVar("T")

# Positions are drawn from a range, whose length must fit a signed 64-bit integer.
MAX_TOTAL = 2**63 - 1


def merge_samples(
    pairs: Iterable[tuple[Sequence[T], int]], k: int, seed: int | None = None
) -> tuple[list[T], int]:
    """Merge `(samples, count)` pairs into a uniform sample of k items of the union, and its count.

    >>> merge_samples([(["a", "b"], 2), (["c", "d"], 1000)], 2, seed=1)
    (['c', 'd'], 1002)

    The pairs must be uniform samples of disjoint inputs, drawn independently: by one call of
    `sample_partitions`, or with different seeds. A union of at most k items comes back whole and
    in order. A pair that holds fewer than min(k, count) samples is a ValueError, since it may be
    asked for that many.
    """
    k = check_size("k", k)
    check_iterable("pairs", pairs)
    checked = [_check_pair(index, pair, k) for index, pair in enumerate(pairs)]
    # The counts go into the seed, so merging a merge's result does not replay its numbers.
    counts = (count for _, count in checked if count)
    return merge_pairs(checked, k, generator(resolve_seed(seed), "merge", k, *counts))


def merge_pairs(
    pairs: Sequence[tuple[Sequence[T], int]], k: int, rng: Random
) -> tuple[list[T], int]:
    counts = [count for _, count in pairs]
    merged: list[T] = []
    for (samples, _), quota in zip(pairs, draw_quotas(counts, k, rng), strict=True):
        merged += subsample(samples, quota, rng)
    return merged, sum(counts)


def draw_positions(counts: Sequence[int], k: int, rng: Random) -> list[list[int]]:
    """Draw k positions from inputs laid end to end, and list those that fall in each input."""
    starts = [0, *accumulate(counts)]
    total = starts[-1]
    if total > MAX_TOTAL:
        raise ValueError(f"the counts add up to {total}; merge fewer than 2**63 items")
    positions: list[list[int]] = [[] for _ in counts]
    for position in rng.sample(range(total), min(k, total)):
        owner = bisect_right(starts, position) - 1
        positions[owner].append(position - starts[owner])
    return positions


def draw_in_order(counts: Sequence[int], k: int, seed: int) -> list[dict[int, int]]:
    """For each Parquet file, its drawn positions, rising, each with a random rank in the result.

    The same seed draws positions from the same random numbers when it samples this sample. If the
    rows kept the order of their positions, that second draw would favour some of them.
    """
    drawn = draw_positions(counts, k, generator(seed, "parquet"))
    size = sum(map(len, drawn))
    ranks = iter(generator(seed, "parquet order", k).sample(range(size), size))
    return [dict(sorted((position, next(ranks)) for position in own)) for own in drawn]


def draw_quotas(counts: Sequence[int], k: int, rng: Random) -> list[int]:
    """Draw how many of k items each input gives: a multivariate hypergeometric draw.

    Choosing an input k times in proportion to the counts would ignore what was taken already, and
    some subsets would come up more often than others.
    """
    return [len(positions) for positions in draw_positions(counts, k, rng)]


def subsample(samples: Sequence[T], quota: int, rng: Random) -> list[T]:
    return list(samples) if quota == len(samples) else rng.sample(samples, quota)


def _check_pair(index: int, pair: Any, k: int) -> tuple[list[Any], int]:
    try:
        items, count = pair
        samples = list(items)
    except (TypeError, ValueError):
        raise TypeError(
            f"pairs[{index}] must be (samples, count), got {describe(pair)}; "
            "pass what reservoir_sample_and_count returns"
        ) from None
    count = check_size(f"the count of pairs[{index}]", count)
    if len(samples) > count:
        raise ValueError(
            f"pairs[{index}] holds {len(samples)} samples but a count of {count}; "
            "count every item that was offered"
        )
    if len(samples) < min(k, count):
        raise ValueError(
            f"pairs[{index}] holds {len(samples)} samples of {count} items, too few for k={k}; "
            f"sample each input with k={k}, or merge with k={len(samples)}"
        )
    return samples, count
