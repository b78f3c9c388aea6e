"""The keys at given ranks, found without sorting a large group or moving whole rows.

A histogram of the keys shows which cell holds each rank, and only those cells are sorted. That
reads the keys twice, so they must hold still. Uniform keys without groups need only one pass.
"""

from dataclasses import dataclass, replace
from math import isqrt

from pyspark.sql import DataFrame

from spark_reservoir.dataframe import planner
from spark_reservoir.dataframe.histograms import BEFORE, ROWS, histogram, holds
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.plans.ranking import rank_within
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql, literal

RANKS = helper("ranks")  # ascending, from 1
CUTOFFS = helper("cutoffs")  # a (KEY, TIE) for each of RANKS that the group is large enough to have

_CELL, _RANK, _EACH = helper("cell"), helper("nth"), helper("each")

_MAX_CELLS = 2**14
# How far a band reaches to each side of its rank, and the most keys in all bands together.
_BAND_DEVIATIONS, _MAX_IN_BANDS = 8, 1_000_000
# Past this many cut-offs, a loop beats a chain of generated comparisons.
_MAX_UNROLLED = 16
_CUTOFF_BYTES = 32


@dataclass(frozen=True)
class Cutoffs:
    """A pinned table of each group's cut-offs, or a list of (KEY, TIE) if there are no groups."""

    found: Lookup | list[tuple[float, int]]

    def attach(self, rows: DataFrame) -> DataFrame:
        """Give each row its group's CUTOFFS."""
        if isinstance(self.found, Lookup):
            return self.found.attach(rows, [CUTOFFS], "left")
        cuts = ", ".join(f"struct({literal(key)}, {literal(tie)})" for key, tie in self.found)
        kind = f"array<struct<{KEY}: double, {TIE}: bigint>>"
        return extended(rows, {CUTOFFS: f"CAST(array({cuts}) AS {kind})"})

    def handed_over(self, pins: Pins) -> "Cutoffs":
        if not isinstance(self.found, Lookup):
            return self
        return Cutoffs(replace(self.found, table=pins.hand_over(self.found.table)))


def find(
    keyed: DataFrame,
    ranks: Lookup,
    each: int,
    largest: int,
    pins: Pins,
    key_range: float = 1.0,
    same_ranks: list[int] | None = None,
) -> Cutoffs:
    """Find the keys at the RANKS in `ranks`, which has `each` of them for every group.

    If all groups have the `same_ranks`, they are not looked up. `largest` is the size of the
    largest group, whose keys span about `key_range`. Those two only tune speed.
    """
    groups = ranks.keys

    def add_ranks(rows: DataFrame) -> DataFrame:
        if same_ranks is None:
            return ranks.attach(rows, [RANKS])
        return extended(rows, {RANKS: literal(same_ranks)})

    keys = keyed.select(*groups, KEY, TIE)
    if largest <= planner.SMALL_GROUP_ROWS:
        ranked = add_ranks(extended(keys, {_RANK: f"bigint({rank_within(groups)})"}))
    else:
        cells_per_unit = min(isqrt(largest), _MAX_CELLS) / key_range
        keys = extended(keys, {_CELL: f"floor({KEY} * {literal(cells_per_unit)})"})
        cells = add_ranks(histogram(keys, groups, [_CELL]))
        cells = cells.where(f"exists({RANKS}, {_EACH} -> {holds(_EACH)})")
        length, size = ranks.length * each, ranks.bytes * each
        held = Lookup(cells, [*groups, _CELL], length, has_null=bool(groups), bytes=size)
        ranked = held.attach(keys, [BEFORE, RANKS])
        ranked = extended(ranked, {_RANK: f"{BEFORE} + {rank_within([*groups, _CELL])}"})
    # An empty part of a split puts two cut-offs on one row.
    found = ranked.where(f"array_contains({RANKS}, {_RANK})").selectExpr(
        *groups, KEY, TIE, f"explode(filter({RANKS}, {_EACH} -> {_EACH} = {_RANK}))"
    )
    cutoffs = {CUTOFFS: f"sort_array(collect_list(struct({KEY}, {TIE})))"}
    table = found.groupBy(*groups).agg(*aliased(cutoffs))
    if not groups:
        return Cutoffs(table.collect()[0][CUTOFFS])
    size = ranks.bytes + ranks.length * each * _CUTOFF_BYTES
    # With the same ranks for all, a group that the census missed has cut-offs too.
    has_null = ranks.has_null or same_ranks is not None
    return Cutoffs(Lookup(pins.pin(table), groups, ranks.length, has_null, size))


def in_bands(keyed: DataFrame, ranks: list[int], density: float) -> Cutoffs | None:
    """The keys at a few ranks in one pass (after Meng, 2013), or None if that cannot find them.

    Uniform keys, `density` to the unit, put rank r within O(√r) places of r / density. The keys in
    those bands are sorted, and the keys between them are only counted.
    """
    reach = [_BAND_DEVIATIONS * (isqrt(rank) + 1) for rank in ranks]
    if not 0 < len(ranks) <= _MAX_UNROLLED or 2 * sum(reach) > _MAX_IN_BANDS:
        return None
    # Each key in a band is a cell of its own, and each gap is one cell with a null TIE. With a band
    # from 0.4 to 0.6, the keys 0.1, 0.3, 0.5 and 0.9 fall in the cells -1, -1, 0.5 and 0.6.
    key, tie, gap = "CASE", "CASE", "-1D"
    for rank, width in zip(ranks, reach, strict=True):
        low, high = literal((rank - width) / density), literal((rank + width) / density)
        key += f" WHEN {KEY} < {low} THEN {gap} WHEN {KEY} < {high} THEN {KEY}"
        tie += f" WHEN {KEY} < {low} THEN NULL WHEN {KEY} < {high} THEN {TIE}"
        gap = high
    cells = keyed.select(*aliased({KEY: f"{key} ELSE {gap} END", TIE: f"{tie} END"}))
    cells = histogram(cells, [], [KEY, TIE])
    wanted = " OR ".join(holds(literal(rank)) for rank in ranks)
    held = cells.where(f"{TIE} IS NOT NULL AND ({wanted})").collect()
    found = [
        (cell[KEY], cell[TIE])
        for rank in ranks
        for cell in held
        if 0 < rank - cell[BEFORE] <= cell[ROWS]
    ]
    return Cutoffs(found) if len(found) == len(ranks) else None


def cutoff(index: int) -> Sql:
    """One of CUTOFFS, or null."""
    return f"get({CUTOFFS}, {index})"


def reaches(cut: Sql) -> Sql:
    """Whether the row is at or past a cut-off. Keys can tie, so TIE has the last word."""
    past = f"{KEY} > {cut}.{KEY} OR {TIE} >= {cut}.{TIE}"
    return f"({cut} IS NOT NULL AND {KEY} >= {cut}.{KEY} AND ({past}))"


def count_reached(most: int) -> Sql:
    if most > _MAX_UNROLLED:
        return f"size(filter(coalesce({CUTOFFS}, array()), {_EACH} -> {reaches(_EACH)}))"
    return " + ".join(f"int({reaches(cutoff(index))})" for index in range(most))
