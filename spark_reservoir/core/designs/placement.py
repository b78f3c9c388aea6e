"""Places whole clusters in parts, so that each part gets its share of each group's rows.

Placing the largest cluster first where it fits best would be even but unfair, as large clusters
would hardly ever reach a small part. So clusters start in parts drawn at random, each with the
part's share as its chance. Moves and swaps then remove the error that chance left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_reservoir.core.seeds import generator

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]

# The search takes a few steps for each part and group.
MAX_GROUPS = 10_000
# A cell is a cluster's rows in one group. Of more cells than this, only a reserve is placed here.
MAX_CELLS, RESERVE_CELLS = 500_000, 100_000
# One step compares about twice this many clusters of each of two parts.
_CANDIDATES = 48
# A round ends once this many steps in a row have gained nothing, for each part.
_PATIENCE = 12
# Each round after the first gives more weight to the cells that are still worst (Lawson, 1961).
_ROUNDS = 12
# A cluster is large if it holds this much of the smallest part.
_LARGE = 0.05


@dataclass(frozen=True)
class Cells:
    """The rows that each cluster has in each group, sorted by cluster.

    Both are numbered from 0, and the clusters are numbered in a random order.
    """

    clusters: Ints
    groups: Ints
    rows: Ints


def check_groups(count: int) -> None:
    if count > MAX_GROUPS:
        raise ValueError(
            f"by has more than {MAX_GROUPS:,} groups, too many for unit='rows'; use coarser groups"
        )


def place_hashed(
    *cells: NDArray[Any], fixed: Sequence[Ints], shares: Sequence[Fraction], seed: int
) -> tuple[Ints, Ints]:
    """Return the clusters and their parts. The order of the cells does not matter.

    The cells are four arrays: the cluster's random key, its hash, the group's hash, and the rows.
    `fixed` has three for the rows that are placed already: the part, the group's hash, the rows.
    """
    keys, clusters, groups, rows = cells
    if not len(rows):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    order = np.lexsort((groups, clusters, keys))
    clusters, known = clusters[order], np.union1d(groups, fixed[1])
    is_first = np.concatenate([[True], clusters[1:] != clusters[:-1]])
    numbered = Cells(is_first.cumsum() - 1, known.searchsorted(groups[order]), rows[order])
    table = np.zeros((len(shares), len(known)))
    np.add.at(table, (fixed[0], known.searchsorted(fixed[1])), fixed[2])
    rng = generator(seed, "placement")
    return clusters[is_first], place(numbered, table, list(map(float, shares)), rng)


def place(cells: Cells, fixed: Floats, shares: Sequence[float], rng: Random) -> Ints:
    """Return each cluster's part. `fixed[part, group]` counts rows that are placed already."""
    used = np.flatnonzero(shares)
    search = _Search(cells, fixed[used], np.array(shares)[used], rng)
    best, least = search.parts, (np.inf, np.inf)
    for _ in range(_ROUNDS if len(used) > 1 else 0):
        search.descend()
        search.free[:] = True
        errors = search.avoidable_errors()
        if (score := (errors.max(), np.square(errors).sum())) < least:
            best, least = search.parts.copy(), score
        if not errors.any():
            break
        search.weights *= 1 + 3 * (errors / errors.max()) ** 3
    return used[best]


class _Search:
    """Lowers the weighted sum of squared errors, over all parts and groups."""

    def __init__(self, cells: Cells, fixed: Floats, shares: Floats, rng: Random) -> None:
        self.cells, self.rng = cells, rng
        self.starts = np.flatnonzero(np.diff(cells.clusters, prepend=-1, append=-1))
        by_group = np.argsort(cells.groups, kind="stable")
        ends = cells.groups[by_group].searchsorted(range(1, fixed.shape[1]))
        self.members = np.split(cells.clusters[by_group], ends)
        self.everyone = np.arange(len(self.starts) - 1)
        totals = fixed.sum(axis=0) + np.bincount(cells.groups, cells.rows, fixed.shape[1])
        self.shares, self.targets = shares, np.outer(shares, totals)
        self.weights = 1 / np.square(self.targets)
        rows = np.bincount(cells.clusters, cells.rows)
        self.parts = self._at_random(rows)
        # Large clusters stay where chance put them until the small ones have done what they can.
        self.free = rows <= _LARGE * shares.min() * totals.sum()
        self.sizes = np.bincount(self.parts, minlength=len(shares))
        self.errors = fixed - self.targets
        np.add.at(self.errors, (self.parts[cells.clusters], cells.groups), cells.rows)

    def avoidable_errors(self) -> Floats:
        """Relative errors, where a target rounded up or down counts as met."""
        errors: Floats = np.abs(self.errors) * (np.abs(self.errors) > 1 - 1e-9) / self.targets
        return errors.round(12)

    def descend(self) -> None:
        failures = 0
        while failures < _PATIENCE * len(self.shares) and (trio := self._pick_cell()):
            failures = 0 if self._exchange(*trio) else failures + 1

    def _at_random(self, rows: NDArray[Any]) -> Ints:
        """Clusters of like size form blocks, and each block's draws spread evenly over (0, 1)."""
        count, order = len(rows), np.argsort(-rows, kind="stable")
        block = max(len(self.shares), 10)
        # Within a block, the clusters take its slots in the order of their random numbers.
        order = order[np.lexsort((order, self.everyone // block))]
        lengths = np.minimum(block, count - self.everyone // block * block)
        shifts = np.repeat([self.rng.random() for _ in range(0, count, block)], block)[:count]
        parts = np.empty(count, np.int64)
        draws = (self.everyone % block + shifts) / lengths
        parts[order] = self.shares.cumsum()[:-1].searchsorted(draws, "right")
        for empty in np.setdiff1d(range(len(self.shares)), parts):
            parts[np.argmax(parts == np.bincount(parts).argmax())] = empty
        return parts

    def _pick_cell(self) -> tuple[int, int, int] | None:
        """A part and a group that are off, and a part that is off the other way."""
        loss = (self.weights * np.square(self.errors) * (np.abs(self.errors) > 0.5)) ** 0.5
        if not loss.any():
            return None
        part, group = divmod(self._draw(loss.ravel()), loss.shape[1])
        opposite = np.maximum(-np.sign(self.errors[part, group]) * self.errors[:, group], 0)
        chances = opposite + opposite.mean()
        chances[part] = 0
        return part, self._draw(chances), group

    def _draw(self, weights: Floats) -> int:
        running = weights.cumsum()
        return int(running.searchsorted(self.rng.random() * running[-1], "right"))

    def _exchange(self, first: int, second: int, group: int) -> bool:
        """Make the best moves and swaps among some clusters of two parts, while any gains."""
        ours, theirs = self._candidates(first, group), self._candidates(second, group)
        groups, counts = self._counts(np.concatenate([ours, theirs]))
        # Row 0 of each side is no cluster at all, which turns a swap into a move.
        x, y = (np.vstack([np.zeros(len(groups)), c]) for c in np.split(counts, [len(ours)]))
        w1, w2 = self.weights[first, groups], self.weights[second, groups]
        both = w1 + w2
        cost = (x * x @ both)[:, None] + y * y @ both - 2 * (x * both) @ y.T
        gained = False
        while True:
            if self.sizes[first] == 1:  # no part may be left empty
                cost[:, 0] = np.inf
            if self.sizes[second] == 1:
                cost[0, :] = np.inf
            pull = 2 * (w1 * self.errors[first, groups] - w2 * self.errors[second, groups])
            gains = (x @ pull)[:, None] - y @ pull - cost
            if (most := gains.max()) <= 1e-6 * both.min(initial=np.inf):
                return gained
            # Of gains that differ only by rounding, the first is taken, so every machine agrees.
            i, j = divmod(int(np.argmax(gains > most * (1 - 1e-6))), len(y))
            self.errors[first, groups] += y[j] - x[i]
            self.errors[second, groups] += x[i] - y[j]
            if i:
                self._move(ours[i - 1], second)
                cost[i, :] = np.inf
            if j:
                self._move(theirs[j - 1], first)
                cost[:, j] = np.inf
            gained = True

    def _move(self, cluster: int, part: int) -> None:
        self.sizes[self.parts[cluster]] -= 1
        self.sizes[part] += 1
        self.parts[cluster] = part

    def _candidates(self, part: int, group: int) -> Ints:
        """Some of a part's clusters: those from a random stretch of the group's, and of all."""
        length, found = int(_CANDIDATES / self.shares[part]), []
        for pool in (self.members[group], self.everyone):
            if len(pool) > length:
                start = self.rng.randrange(len(pool))
                pool = pool.take(np.arange(start, start + length), mode="wrap")
            found.append(pool[(self.parts[pool] == part) & self.free[pool]][: 2 * _CANDIDATES])
        return np.union1d(*found)

    def _counts(self, clusters: Ints) -> tuple[Ints, Floats]:
        """The groups that these clusters have rows in, and their rows in each."""
        lengths = self.starts[clusters + 1] - self.starts[clusters]
        owners = np.repeat(np.arange(len(clusters)), lengths)
        cells = (self.starts[clusters] - lengths.cumsum() + lengths)[owners] + np.arange(
            len(owners)
        )
        groups, columns = np.unique(self.cells.groups[cells], return_inverse=True)
        counts = np.zeros((len(clusters), len(groups)))
        counts[owners, columns] = self.cells.rows[cells]
        return groups, counts
