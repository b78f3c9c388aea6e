"""A fixed quota from batches of rows, in bounded memory: keep the smallest keys so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spark_reservoir.core.batches import from_numbers
from spark_reservoir.core.designs.allocation import Each
from spark_reservoir.core.designs.design import Clusters, Design
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Columns, Finder, Ints, Population, numbered
from spark_reservoir.local.ranking import check_ids, smallest
from spark_reservoir.local.reuse import Draws, is_even

# Rows are left to pile up to this many, so that few sorts are needed.
_PILE_ROWS = 2**16


@dataclass(frozen=True)
class _Held:
    rows: Any
    # Their numbers in the input, their keys and ties, and their groups and ids.
    numbers: Ints
    key: Floats
    tie: Ints
    by: Columns
    id: Columns

    def take(self, places: Ints) -> "_Held":
        rows, by, ids = (
            self.rows.take(from_numbers(places)),
            self.by.take(places),
            self.id.take(places),
        )
        return _Held(rows, self.numbers[places], self.key[places], self.tie[places], by, ids)

    def best(self, n: int, uniform: bool = False) -> tuple["_Held", Ints]:
        groups, firsts = numbered(self.by.arrays, len(self.key))
        places, ranks = smallest(groups, self.key, self.tie, np.full(len(firsts), n), uniform)
        return self.take(places), ranks


def can_stream(design: Design) -> bool:
    simple = design.inclusion_col is None and not isinstance(design.unit, Clusters)
    return design.takes_first_n and simple


def draw(
    design: Design, seed: int, batches: Iterable[Any], finder: Callable[[Any], Finder]
) -> tuple[Any, Ints] | None:
    """The chosen rows of at least one Arrow table, by group and key, and their numbers.

    None says that the ids' keys may have been used before, which only a look at all can settle.
    """
    assert isinstance(design.quota, Each)
    n, seed, has_ids = design.quota.n, design.key_seed(seed), not design.by_position
    seed, wanted = seed if has_ids else design.position_seed(seed, n), n + has_ids
    pile: list[_Held] = []
    first, piled, kept, worst = 0, 0, 0, np.inf
    histogram: Any = 0
    for batch in batches:
        units = Population.of(design, len(batch), finder(batch), first)
        if has_ids:
            draws = Draws.of(units)
            histogram += draws.histogram(draws.uniform(seed))
        numbers = np.arange(first, first := first + len(batch))
        held = _Held(batch, numbers, units.key(seed), units.tie(seed), units.by, units.id)
        held = held.take(np.flatnonzero(held.key <= worst)) if worst < np.inf else held
        pile.append(held.best(wanted, uniform=not design.weighted)[0])
        piled += len(pile[-1].key)
        if piled > (2 * kept + _PILE_ROWS * design.grouped) or len(pile) > 1000:
            pile = [_joined(pile).best(wanted)[0]]
            piled = kept = len(pile[0].key)
            if not design.grouped and kept == wanted > 0:
                worst = pile[0].key[-1]
    if has_ids and not is_even(histogram):
        return None
    held, ranks = _joined(pile).best(wanted)
    if has_ids and n:
        checked = np.flatnonzero((ranks < n) | ~held.id.any_null())
        check_ids(held.id.take(checked), len(checked))
    held = held.take(np.flatnonzero(ranks < n))
    return held.rows, held.numbers


def _joined(pile: list[_Held]) -> _Held:
    def columns(parts: list[Columns]) -> Columns:
        arrays = zip(*(part.arrays for part in parts), strict=True)
        return Columns(parts[0].names, list(map(pa.concat_arrays, arrays)))

    return _Held(
        pa.concat_tables([held.rows for held in pile]),
        np.concatenate([held.numbers for held in pile]),
        np.concatenate([held.key for held in pile]),
        np.concatenate([held.tie for held in pile]),
        columns([held.by for held in pile]),
        columns([held.id for held in pile]),
    )
