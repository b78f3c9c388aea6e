"""Weighted reservoir sampling with exponential jumps (Efraimidis and Spirakis, 2006).

An item of weight w gets the key E / w, where E is exponential, and the k smallest keys are k
successive draws in proportion to weight. Keys are kept as logarithms, so no weight overflows them.
"""

from collections.abc import Iterable
from contextlib import suppress
from heapq import heapify, heappush, heapreplace, nlargest
from itertools import chain, zip_longest
from math import exp, inf, log, nan
from operator import itemgetter
from typing import Any, Generic, TypeVar

from spark_reservoir.core.base import BaseReservoir
from spark_reservoir.core.checks import check_iterable, describe

T = TypeVar("T")

# An entry is (-log key, position, item). The position settles ties, so items are never compared.
Entry = tuple[float, int, T]

_MISSING: Any = object()
_TINY = 5e-324


class WeightValueError(ValueError):
    """A weight is missing, negative, NaN or infinite."""


class WeightTypeError(TypeError):
    """A weight is not a number."""


class WeightedReservoir(BaseReservoir, Generic[T]):
    """k successive draws from everything offered, each in proportion to weight among those left.

    >>> WeightedReservoir(2, seed=1).extend("abc", [1, 0, 5]).samples
    ['a', 'c']

    An item of weight zero is counted and never drawn. A weight that is negative, NaN, infinite or
    not a number is an error, and the items before it stay offered.
    """

    _DESIGN = "weighted reservoir"

    def __init__(self, k: int, seed: int | None = None) -> None:
        super().__init__(k, seed)
        self._heap: list[Entry[T]] = []  # The entry with the largest key is on top.
        self._jump = 0.0  # This is what is left of the current exponential draw.

    @property
    def samples(self) -> list[T]:
        """A copy of the sample, in the order offered."""
        return [item for _, _, item in sorted(self._heap, key=itemgetter(1))]

    def add(self, item: T, weight: float) -> "WeightedReservoir[T]":
        """Offer one item. Returns this reservoir."""
        return self._offer(((item, weight),))

    def extend(self, items: Iterable[T], weights: Iterable[float]) -> "WeightedReservoir[T]":
        """Offer many items, with one weight each."""
        check_iterable("items", items)
        check_iterable("weights", weights)
        return self._offer(zip_longest(items, weights, fillvalue=_MISSING))

    def merge(self, other: "WeightedReservoir[T]") -> "WeightedReservoir[T]":
        """Fold in a reservoir over other items, which is left unchanged. Returns this reservoir.

        Raises ValueError if the two differ in k or share a seed.
        """
        self._check_merge(other)
        if other._count:
            self._heap = merge_entries(self._heap, other._entries(self._count), self._k)
            heapify(self._heap)
            self._count += other._count
            self._seeds |= other._seeds
            self._jump = self._generator().expovariate(1.0)
        return self

    def _entries(self, offset: int) -> list[Entry[T]]:
        """The keyed items, numbered as if `offset` items had come before them."""
        return [(key, offset + position, item) for key, position, item in self._heap]

    def _offer(self, pairs: Iterable[tuple[T, Any]]) -> "WeightedReservoir[T]":
        # Let t be the largest key held. An item enters if its key is smaller, that is if E < w t.
        # If it does not, E - w t is again exponential, and serves as the next item's E. So one
        # draw, the jump, shrinks from item to item until one of them enters.
        jump, count, root = self._jump, self._count, self._root_threshold()
        try:
            for item, weight in pairs:
                try:
                    left = jump - float(weight) * root * root
                    if left >= 0.0 and weight >= 0.0 and item is not _MISSING:
                        jump = left
                        count += 1
                        continue
                except (TypeError, ValueError, ArithmeticError):
                    pass  # The check below names the fault.
                jump = self._keep(item, _check_weight(item, weight, count), count, jump)
                root = self._root_threshold()
                count += 1
        finally:
            self._jump, self._count = jump, count
        return self

    def _keep(self, item: T, weight: float, position: int, jump: float) -> float:
        """Give an item of positive weight a place, with `jump` as its E. Returns the next jump."""
        if not weight:
            return jump
        rng = self._generator()
        exponential = jump if self._heap else rng.expovariate(1.0)
        entry = log(weight) - log(max(exponential, _TINY)), position, item
        (heappush if len(self._heap) < self._k else heapreplace)(self._heap, entry)
        return rng.expovariate(1.0)

    def _root_threshold(self) -> float:
        """The square root of the largest key, which fits a float where the key itself may not.

        While there is room it is NaN, so that no item is passed over.
        """
        if len(self._heap) < self._k:
            return nan
        return exp(min(-self._heap[0][0] / 2, 700)) if self._heap else 0.0


def merge_entries(left: list[Entry[T]], right: list[Entry[T]], k: int) -> list[Entry[T]]:
    """Keep the k smallest keys. The result does not depend on the order of merging."""
    return nlargest(min(k, len(left) + len(right)), chain(left, right))


def _check_weight(item: object, weight: Any, position: int) -> float:
    if item is _MISSING or weight is _MISSING:
        shorter = "items" if item is _MISSING else "weights"
        raise ValueError(f"{shorter} ran out at position {position}; give one weight per item")
    with suppress(TypeError, ArithmeticError):
        if weight >= 0 and float(weight) < inf:
            return float(weight)
    kind = WeightValueError if weight is None or hasattr(weight, "__float__") else WeightTypeError
    raise kind(
        f"weight must be a finite number, 0 or more, got {describe(weight)} at position "
        f"{position}; use 0 for an item that must not be drawn"
    )
