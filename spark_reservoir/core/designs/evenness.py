"""Tells from a histogram of keys whether an earlier call has already selected on them.

The keys of ids that a seed has never met are uniform. A sample keeps the low ones and a split
keeps a stretch, so a table that holds such a result has too many keys in some interval.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import chain
from math import log

import numpy as np
from numpy.typing import NDArray

from spark_reservoir.core.seeds import derive_seed

# The middle of (0, 1) is cut into this many equal bins. Toward each end the bins halve, down to
# 2 ** -FINEST, because a small sample's keys crowd into a sliver there.
EQUAL_BINS, FINEST = 32, 39
_HALVES = [2.0**-power for power in range(FINEST, 5, -1)]
EDGES = np.array(
    [0, *_HALVES, *np.arange(1, EQUAL_BINS) / EQUAL_BINS, *(1 - x for x in _HALVES[::-1]), 1]
)
BINS = len(EDGES) - 1
# Groups are hashed into this many buckets, so that a large group does not drown out a small one.
BUCKETS = 64
# The chance that fresh keys are called uneven. A call makes at most two such tests.
_LEVEL = 5e-10
# A chain of calls uses up at most one seed for each of them.
_SEEDS = 100
# The turns of fewer groups than this cannot show an earlier split.
MIN_TESTED_GROUPS = 100

_STARTS, _ENDS = np.triu_indices(len(EDGES), 1)


def unused_seed(
    seed: int, look_fresh: Callable[[int], bool], distinct_look_fresh: Callable[[int], bool]
) -> int:
    """The first of a fixed sequence of seeds under which the keys look fresh."""
    seeds = [seed, *(derive_seed(seed, "next", turn) for turn in range(1, _SEEDS))]
    # An id that repeats many times looks uneven under every seed, until the repeats are dropped.
    for candidate in chain(filter(look_fresh, seeds[:2]), filter(distinct_look_fresh, seeds)):
        return candidate
    raise ValueError(f"these ids were drawn {_SEEDS} times over with this seed; use another")


def is_even(cells: Iterable[tuple[int, int, int]]) -> bool:
    """Whether keys could be uniform, given as (bucket, bin, count)."""
    counts = np.zeros((BUCKETS, BINS))
    for bucket, index, count in cells:
        counts[bucket, index] = count
    # Half of the level goes to all keys together, and the buckets share the other half.
    tests = [(counts.sum(axis=0), _LEVEL / 2), *((row, _LEVEL / 2 / BUCKETS) for row in counts)]
    return all(_surprise(row) < log(2 * len(_STARTS) / level) for row, level in tests if row.any())


def fits_shares(counts: Sequence[int], shares: Sequence[Fraction]) -> bool:
    """Whether fresh keys could fall this way into stretches of these lengths."""
    surprise = _exponents(np.array(counts, float), sum(counts), np.array(shares, float)).max()
    return bool(surprise < log(len(shares) / _LEVEL))


def _surprise(counts: NDArray[np.float64]) -> float:
    """The largest exponent of any interval of bins."""
    before = np.concatenate([[0], counts.cumsum()])
    inside, widths = before[_ENDS] - before[_STARTS], EDGES[_ENDS] - EDGES[_STARTS]
    return float(_exponents(inside, counts.sum(), widths).max())


def _exponents(
    inside: NDArray[np.float64], total: float, widths: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Chernoff's: uniform keys stray this far in an interval with a chance under e^-exponent."""
    exponent = np.zeros(len(inside))
    for found, chance in ((inside, widths), (total - inside, 1 - widths)):
        some = found > 0
        exponent[some] += found[some] * np.log(found[some] / (total * chance[some]))
    return exponent
