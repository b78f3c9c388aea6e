"""Shares one total among groups by their scores, within bounds."""

from bisect import bisect_left
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_reservoir.core.designs.allocation import ALL, Computed, Scored

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
# Gives the values of the group at an index, for an error's message.
Namer = Callable[[int], str]

# The driver holds a few numbers for each group.
MAX_GROUPS = 10_000_000
# Fractions of a row are counted in this many steps, so that their sums are exact.
_STEPS = 2**36


def quotas_for(
    quota: Scored | Computed, sizes: Ints, scores: Floats, repeats: bool, rng: Random, name: Namer
) -> tuple[Ints, Floats]:
    """Each group's quota, and its chance of getting a row. The groups come in a random order."""
    if isinstance(quota, Computed):
        return np.minimum(scores, ALL if repeats else sizes).astype(np.int64), np.ones(len(sizes))
    total = quota.total.of(int(sizes.sum()), repeats)
    most = np.full(len(sizes), total if quota.most is None else min(quota.most, total))
    least = np.full(len(sizes), min(quota.least, ALL // max(len(sizes), 1)))
    if not repeats:
        least, most = np.minimum(least, sizes), np.minimum(most, sizes)
    if len(sizes) and not least.sum() <= total <= most.sum(dtype=float):
        highest = np.minimum(quota.most or 0, ALL if repeats else sizes).sum(dtype=float)
        upper = "or more" if quota.most is None else f"to {highest:,.0f}"
        raise ValueError(
            f"the total is {total:,} rows, but the bounds on {len(sizes):,} groups allow "
            f"{least.sum():,} {upper}; change the total, min_per_group or max_per_group"
        )
    if not quota.least and not scores.all():
        raise ValueError(
            f"allocation gives the group {name(int(scores.argmin()))} a score of 0 or null, so it "
            "could never be drawn; set min_per_group to 1 or more"
        )
    shares = least.astype(float)
    # Groups without a score rise above their minimum only once all others are full.
    for among, weights in ((scores > 0, scores), (scores == 0, np.ones(len(sizes)))):
        room = total - shares[~among].sum()
        shares[among] = bounded_shares(room, weights[among], least[among], most[among])
    return round_at_random(shares, total, rng), np.minimum(shares, 1)


def checked(
    quota: Scored | Computed, values: Floats, is_null: NDArray[np.bool_], name: Namer
) -> Floats:
    """The aggregate's values. A null score counts as 0."""
    values = np.where(is_null, 0, values)
    bad = ~np.isfinite(values) | (values < 0)
    what, rule = "allocation", "scores must be finite and 0 or more"
    if isinstance(quota, Computed):
        bad |= is_null | (values != np.floor(values))
        what, rule = "n", "quotas must be whole numbers of 0 or more, so round it or fill it in"
    for index in np.flatnonzero(bad)[:1]:
        shown = "null" if is_null[index] else f"{values[index]:g}"
        raise ValueError(f"{what} gives {shown} for the group {name(int(index))}; {rule}")
    return values


def bounded_shares(total: float, scores: Floats, least: Any, most: Any) -> Floats:
    """λ × score, held between the bounds, with the λ that gives the total or comes nearest to it.

    The sum rises with λ, and is linear between the values at which some group meets a bound.
    """
    if not len(scores):
        return scores
    scores = np.maximum(scores / scores.max(), 1e-280)  # so that no λ overflows

    def shares_at(factor: float) -> Floats:
        shares: Floats = np.clip(factor * scores, least, most)
        return shares

    bends = np.unique(np.concatenate([least / scores, most / scores]))
    above = bisect_left(bends, total, key=lambda factor: shares_at(factor).sum())
    if above in (0, len(bends)):
        return np.array(most if above else least, float)
    shares = shares_at((bends[above - 1] + bends[above]) / 2)
    free = (least / scores <= bends[above - 1]) & (most / scores >= bends[above])
    if free.any():
        shares[free] = (total - shares[~free].sum()) * scores[free] / scores[free].sum()
    return np.clip(shares, least, most)


def round_at_random(shares: Floats, total: int, rng: Random) -> Ints:
    """Round each share up or down, with itself as the expectation, and keep their whole total.

    The fractions are laid end to end, and those that hold one of the points u, u + 1, … round up.
    Groups that may get nothing lie side by side, which keeps their total nearly fixed.
    """
    order = np.argsort(shares >= 1, kind="stable")
    quotas = np.floor(shares).astype(np.int64)
    ends = np.cumsum(np.rint((shares - quotas)[order] * _STEPS).astype(np.int64))
    if not len(ends):
        return quotas
    # Rounding has left the last end a little off a whole number. No start in that sliver is drawn.
    off = int(ends[-1]) - (total - int(quotas.sum())) * _STEPS
    start = rng.randrange(max(0, -off), _STEPS - max(0, off))
    quotas[order] += np.diff((ends + start) // _STEPS, prepend=0)
    return quotas
