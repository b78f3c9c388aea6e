"""The keys at given ranks, found without sorting a large group or moving whole rows.

A histogram of the keys shows which cell holds each rank, and only those cells are sorted. That
reads the keys twice, so they must hold still.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import isqrt
from operator import add

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from spark_reservoir.dataframe.columns import extended, helper
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.strata import Strata, within

Step = Callable[[DataFrame], DataFrame]

RANKS = helper("ranks")  # ascending, from 1
CUTOFFS = helper("cutoffs")  # a (KEY, TIE) for each of RANKS that the group is large enough to have

_CELL, _ROWS, _BEFORE, _RANK = helper("cell"), helper("rows"), helper("before"), helper("nth")

# Groups up to this size are sorted whole, as a histogram would be about as long as they are.
SORT_LIMIT = 256
_MAX_CELLS = 2**14
# A threshold lets about four standard deviations too many rows pass, and at most ten.
_BAND_DEVIATIONS, _MAX_BAND = 14, 500_000
# Past this many cut-offs, a loop beats a chain of generated comparisons.
_MAX_UNROLLED = 16


def find_cutoffs(
    keyed: DataFrame,
    groups: list[str],
    add_ranks: Step,
    count: int,
    largest: int,
    key_range: float = 1.0,
) -> DataFrame:
    """Return a row with CUTOFFS for each group that has any.

    `add_ranks` gives RANKS to rows that have the group columns, `count` ranks in all. `largest` is
    the size of the largest group, whose keys span about `key_range`. These three only tune speed.
    """
    keys = keyed.select(*groups, KEY, TIE)
    if largest <= SORT_LIMIT:
        ranked = add_ranks(extended(keys, {_RANK: _row_number(groups)}))
    else:
        cells_per_unit = min(isqrt(largest), _MAX_CELLS) / key_range
        keys = extended(keys, {_CELL: F.floor(F.col(KEY) * cells_per_unit)})
        cells = Strata(_cells_holding_ranks(keys, groups, add_ranks), [*groups, _CELL], count)
        ranked = cells.attach(keys, [_BEFORE, RANKS])
        ranked = extended(ranked, {_RANK: F.col(_BEFORE) + _row_number(cells.groups)})
    # An empty part of a split puts two cut-offs on one row.
    found = ranked.where(F.array_contains(RANKS, F.col(_RANK))).select(
        *groups, KEY, TIE, F.explode(F.filter(RANKS, lambda rank: rank == F.col(_RANK)))
    )
    cutoffs = F.sort_array(F.collect_list(F.struct(KEY, TIE)))
    return found.groupBy(*groups).agg(cutoffs.alias(CUTOFFS))


def attach_cutoffs(rows: DataFrame, found: Strata, pin: Step) -> DataFrame:
    """Give each row its group's CUTOFFS: as literals without groups, and else from a pin."""
    if found.groups:
        return replace(found, table=pin(found.table)).attach(rows, [CUTOFFS], "left")
    return with_cutoffs(rows, found.table.collect()[0][CUTOFFS])


def with_cutoffs(rows: DataFrame, found: list[tuple[float, int]]) -> DataFrame:
    cuts = F.array(*(F.struct(F.lit(key), F.lit(tie).cast("long")) for key, tie in found))
    return extended(rows, {CUTOFFS: cuts.cast(f"array<struct<{KEY}: double, {TIE}: long>>")})


def cutoff_near_end(keyed: DataFrame, rank: int, key_range: float) -> tuple[float, int] | None:
    """The key at a rank that is O(√rank) from the last, in one pass (after Meng, 2013).

    The keys in a band at the top of their range come to the driver, and the rest are counted.
    Returns None if the rank is not in that band.
    """
    width = _BAND_DEVIATIONS * isqrt(rank)
    if width > _MAX_BAND:
        return None
    in_band = F.col(KEY) >= key_range * (1 - width / rank)
    cells = (
        keyed.groupBy(F.when(in_band, F.col(KEY)), F.when(in_band, F.col(TIE))).count().collect()
    )
    rank -= sum(rows for key, _, rows in cells if key is None)
    band = sorted((key, tie) for key, tie, rows in cells if key is not None for _ in range(rows))
    return band[rank - 1] if 0 < rank <= len(band) else None


def cutoff(index: int) -> Column:
    """One of CUTOFFS, or null."""
    return F.get(CUTOFFS, index)


def reaches(cut: Column) -> Column:
    """Whether the row is at or past a cut-off. Keys can tie, so TIE has the last word."""
    key = F.col(KEY)
    return cut.isNotNull() & (key >= cut[KEY]) & ((key > cut[KEY]) | (F.col(TIE) >= cut[TIE]))


def cutoffs_reached(most: int) -> Column:
    if most > _MAX_UNROLLED:
        return F.size(F.filter(F.coalesce(CUTOFFS, F.array()), reaches))
    return reduce(add, (reaches(cutoff(index)).cast("int") for index in range(most)), F.lit(0))


def _row_number(groups: list[str]) -> Column:
    return F.row_number().over(within(groups, KEY).orderBy(KEY, TIE)).cast("long")


def _cells_holding_ranks(keys: DataFrame, groups: list[str], add_ranks: Step) -> DataFrame:
    histogram = keys.groupBy(*groups, _CELL).agg(F.count("*").alias(_ROWS))
    so_far = within(groups, _CELL).orderBy(_CELL).rowsBetween(Window.unboundedPreceding, 0)
    cells = add_ranks(extended(histogram, {_BEFORE: F.sum(_ROWS).over(so_far) - F.col(_ROWS)}))
    before = F.col(_BEFORE)
    return cells.where(F.exists(RANKS, lambda r: (r > before) & (r <= before + F.col(_ROWS))))
