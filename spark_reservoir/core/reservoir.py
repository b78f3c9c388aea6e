"""Uniform reservoir sampling by Algorithm L (Li, 1994).

Think of each item as holding a uniform key, and of the reservoir as the k smallest. If W is the
largest key held, the number of items before the next one that beats it is geometric. So the
algorithm draws that gap and skips it, and never draws the keys themselves.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice, repeat
from math import log1p
from operator import length_hint
from typing import Generic, TypeVar

from spark_reservoir.core.base import BaseReservoir
from spark_reservoir.core.checks import check_iterable
from spark_reservoir.core.merge import merge_pairs

T = TypeVar("T")

_NEVER = sys.maxsize


def reservoir_sample_and_count(
    iterable: Iterable[T], k: int, seed: int | None = None
) -> tuple[list[T], int]:
    """Draw k items uniformly in one pass and O(k) memory, and count the input.

    >>> reservoir_sample_and_count(range(1000), 3, seed=1)
    ([451, 304, 107], 1000)

    Input shorter than k comes back whole and in order. Otherwise the order is unspecified.
    """
    reservoir = Reservoir[T](k, seed).extend(iterable)
    return reservoir.samples, reservoir.count


class Reservoir(BaseReservoir, Generic[T]):
    """A uniform sample of k items of everything offered so far.

    >>> left = Reservoir(3, seed=1).extend("abcde")
    >>> right = Reservoir(3, seed=2).add("f")
    >>> left.merge(right)
    Reservoir(k=3, count=6)

    It pickles at any point. How the items are divided among `add` and `extend` calls does not
    change the sample.
    """

    _DESIGN = "reservoir"

    def __init__(self, k: int, seed: int | None = None) -> None:
        super().__init__(k, seed)
        self._samples: list[T] = []
        self._threshold = 1.0  # This is W, the largest key held.
        self._next = _NEVER  # Once the reservoir is full, this is the next position to keep.

    @property
    def samples(self) -> list[T]:
        """A copy of the sample."""
        return list(self._samples)

    def add(self, item: T) -> "Reservoir[T]":
        """Offer one item. Returns this reservoir."""
        if self._count < self._k:
            self._fill((item,))
            return self
        if self._count == self._next:
            self._replace(item)
        self._count += 1
        return self

    def extend(self, items: Iterable[T]) -> "Reservoir[T]":
        """Offer many items. If iterating fails, those already read stay counted."""
        check_iterable("items", items)
        if type(items) in (list, tuple, range) and isinstance(items, Sequence):
            self._extend_by_index(items)
        else:
            self._extend_by_skipping(iter(items))
        return self

    def merge(self, other: "Reservoir[T]") -> "Reservoir[T]":
        """Fold in a reservoir over other items, which is left unchanged. Returns this reservoir.

        Raises ValueError if the two differ in k or share a seed.
        """
        self._check_merge(other)
        if other._count:
            rng = self._generator()
            pairs = [(self._samples, self._count), (other._samples, other._count)]
            self._samples, self._count = merge_pairs(pairs, self._k, rng)
            self._seeds |= other._seeds
            self._start_skipping()
        return self

    def _extend_by_index(self, items: Sequence[T]) -> None:
        start, end = self._count, self._count + len(items)
        if start < self._k:
            self._fill(items[: self._k - start])
        while self._next < end:
            self._replace(items[self._next - start])
        self._count = end

    def _extend_by_skipping(self, items: Iterator[T]) -> None:
        if self._count < self._k:
            self._fill(islice(items, min(self._k - self._count, _NEVER)))
            if self._count < self._k:
                return
        # Skipped items must be counted, and a Python loop over them would be slow. `compress`
        # takes one tick for each item, in C, so the ticks that are left over give the count.
        ticks = repeat(True, _NEVER - self._count)
        counted = compress(items, ticks)
        position = self._count
        try:
            while True:
                for item in islice(counted, self._next - position, None):
                    position = self._next + 1
                    self._replace(item)
                    break
                else:
                    return
        finally:
            self._count = _NEVER - length_hint(ticks)

    def _fill(self, items: Iterable[T]) -> None:
        try:
            self._samples.extend(items)
        finally:
            self._count = len(self._samples)
            if self._count:
                self._generator()
            self._start_skipping()

    def _start_skipping(self) -> None:
        if 0 < self._k <= self._count:
            # W is the k-th smallest of `count` uniform keys, which has a Beta distribution. It
            # does not depend on which items were kept, so it can be drawn afresh after a merge.
            rng = self._generator()
            self._threshold = rng.betavariate(self._k, self._count - self._k + 1)
            self._next = self._count + _gap(self._threshold, rng.random())

    def _replace(self, item: T) -> None:
        rng = self._generator()
        self._samples[rng.randrange(self._k)] = item
        self._threshold *= (1.0 - rng.random()) ** (1.0 / self._k)
        self._next += 1 + _gap(self._threshold, rng.random())


def _gap(threshold: float, uniform: float) -> int:
    """Invert the geometric distribution: the items that miss the threshold before one beats it."""
    if threshold >= 1.0:
        return 0
    # A threshold this small means no further item in any real stream; 0 would divide by zero.
    return int(min(log1p(-uniform) / log1p(-max(threshold, 1e-300)), 2.0**62))
