"""Finds keys that no earlier call has selected these ids on. `dataframe/reuse.py` says why."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from spark_reservoir.core.designs import evenness
from spark_reservoir.core.designs.design import Ids
from spark_reservoir.core.designs.evenness import BINS, BUCKETS, EDGES
from spark_reservoir.local import keys
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Ints, Population, numbered


@dataclass(frozen=True)
class Draws:
    uniform: Callable[[int], Floats]
    # Each unit's group, and the columns with the values of the groups.
    groups: Ints
    group_values: list[Any]
    any_stretch: bool

    @classmethod
    def of(cls, units: Population) -> "Draws":
        if isinstance(units.design.unit, Ids) and (is_null := units.id.any_null()).any():
            units = units.take(np.flatnonzero(~is_null))
        stretch = units.design.tolerates_a_stretch
        return cls(units.uniform, units.groups, units.group_values.arrays, stretch)

    def histogram(self, uniform: Floats, rows: Any = slice(None)) -> Ints:
        hashes = keys.with_columns(keys.with_zero(keys.SPARK_SEED), self.group_values)
        buckets = (hashes % np.uint64(BUCKETS)).astype(np.int64)[self.groups[rows]]
        bins = np.minimum(EDGES.searchsorted(uniform, "right") - 1, BINS - 1)
        return np.bincount(buckets * BINS + bins, minlength=BUCKETS * BINS)

    def look_fresh(self, seed: int) -> bool:
        uniform = self.uniform(seed)
        if is_even(self.histogram(uniform)):
            return True
        if not self.any_stretch:
            return False
        low, high = np.ones(self.groups.max() + 1), np.zeros(self.groups.max() + 1)
        np.minimum.at(low, self.groups, uniform)
        np.maximum.at(high, self.groups, uniform)
        low, high = low[self.groups], high[self.groups]
        inner = (low < uniform) & (uniform < high)
        return is_even(self.histogram((uniform - low)[inner] / (high - low)[inner], inner))


def is_even(histogram: Ints) -> bool:
    return evenness.is_even((*divmod(i, BINS), n) for i, n in enumerate(histogram.tolist()) if n)


def unused_seed(units: Population, seed: int) -> int:
    @cache
    def distinct() -> Draws:
        return Draws.of(units.take(numbered([*units.by.arrays, *units.id.arrays], units.size)[1]))

    return evenness.unused_seed(
        seed, Draws.of(units).look_fresh, lambda s: distinct().look_fresh(s)
    )
