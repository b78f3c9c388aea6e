"""Finds keys that no earlier call has selected these ids on.

One design and one seed give an id the same key in every call. That is harmless until the design
meets its own output, where the keys are no longer uniform. The call then moves on to the next seed
of a fixed sequence. The verdict depends on the ids alone, so it repeats on any partitioning.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from pyspark.sql import DataFrame

from spark_reservoir.core.designs.evenness import (
    BINS,
    BUCKETS,
    EQUAL_BINS,
    FINEST,
    is_even,
    unused_seed,
)
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql, any_null, literal

_DRAW, _CELL, _LOW, _HIGH = helper("draw"), helper("cell"), helper("low"), helper("high")


@dataclass(frozen=True)
class Draws:
    """Units, and the number from (0, 1) that each draws under a seed."""

    units: DataFrame
    uniform: Callable[[int], Sql]
    # The columns within which draws are ranked, and what to hash for them.
    groups: list[str]
    group_parts: list[Sql]
    # Whether a group's draws may fill any one stretch of (0, 1) evenly, instead of all of it.
    any_stretch: bool

    @classmethod
    def of(cls, units: Population) -> "Draws":
        rows = units.packed(units.rows).select(*units.groups, *units.ids)
        if units.has_unique_ids:
            rows = rows.where(f"NOT {any_null(units.ids)}")
        stretch = units.design.tolerates_a_stretch
        return cls(rows, units.uniform, units.groups, units.group_parts, stretch)

    def unused_seed(self, seed: int, pins: Pins) -> int:
        @cache
        def distinct() -> Draws:
            return replace(self, units=pins.pin(self.units.distinct()))

        return unused_seed(
            seed, lambda s: self._look_fresh(s, pins), lambda s: distinct()._look_fresh(s, pins)
        )

    def _look_fresh(self, seed: int, pins: Pins) -> bool:
        drawn = extended(self.units, {_DRAW: self.uniform(seed)})
        if self._are_even(drawn, _DRAW):
            return True
        if not self.any_stretch:
            return False
        # A sample or a part of a split is one stretch of each group's keys. Between the smallest
        # and the largest they are still uniform, so their order is still fair.
        ends = drawn.groupBy(*self.groups).agg(
            *aliased({_LOW: f"min({_DRAW})", _HIGH: f"max({_DRAW})"})
        )
        lookup = Lookup.counted(pins.pin(ends), self.groups) if self.groups else Lookup(ends, [], 1)
        inner = lookup.attach(drawn, [_LOW, _HIGH]).where(f"{_DRAW} > {_LOW} AND {_DRAW} < {_HIGH}")
        return self._are_even(inner, f"(({_DRAW} - {_LOW}) / ({_HIGH} - {_LOW}))")

    def _are_even(self, drawn: DataFrame, uniform: Sql) -> bool:
        bucket = f"pmod(xxhash64({', '.join(['0', *self.group_parts])}), {BUCKETS})"
        cells = drawn.select(*aliased({_CELL: f"{bucket} * {BINS} + {bin_of(uniform)}"}))
        counts = cells.groupBy(_CELL).count().collect()
        return is_even((*divmod(cell, BINS), count) for cell, count in counts)


def bin_of(u: Sql) -> Sql:
    """The index of the bin of `evenness.EDGES` that holds u."""
    edge, tail_bins = literal(1 / EQUAL_BINS), (BINS - EQUAL_BINS) // 2

    def from_end(distance: Sql) -> Sql:
        return f"greatest(floor(log2({distance})) + {FINEST + 1}, 0)"

    return (
        f"CASE WHEN {u} < {edge} THEN {from_end(u)} "
        f"WHEN 1 - {u} < {edge} THEN {BINS - 1} - ({from_end(f'1 - {u}')}) "
        f"ELSE {tail_bins} + floor({u} * {EQUAL_BINS}) END"
    )
