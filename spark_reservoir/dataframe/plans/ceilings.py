"""Ceilings, for a few rows from each group: a key that is sure to have that many at or under it.

To find 3 rows, sort a group's rows into 3 lanes at random, and note each lane's smallest key. Those
are 3 different rows, so the largest of the 3 keys is such a ceiling. About n (ln n + 1) rows lie
under it, which for a small n is far fewer than a threshold from the group's size lets through.
"""

from spark_reservoir.dataframe.keys import TIE, UNIFORM
from spark_reservoir.dataframe.plans.request import THRESHOLD, Picked, Request
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.parquet.costs import MAX_POSITIONS
from spark_reservoir.spark.columns import aliased, extended
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import literal

# Only keys this low enter the lanes, which spares most of the work and empties only short lanes.
_LOW = 1 / 3


def pick(request: Request) -> Picked:
    """A group with an empty lane is small. It has no ceiling, and all of its rows are sorted."""
    keyed, groups, lanes = request.keyed, request.units.groups, request.largest + request.extra
    lane = f"pmod(hash({TIE}), {lanes})"
    lows = [f"coalesce(min(if({lane} = {i}, {UNIFORM}, NULL)), 1D)" for i in range(lanes)]
    ceiling = aliased({THRESHOLD: f"greatest(0D, {', '.join(lows)})"})
    table = keyed.where(f"{UNIFORM} < {literal(_LOW)}").groupBy(*groups).agg(*ceiling)
    table = request.call.pins.pin(table)
    ceilings = Lookup.counted(table.where(f"{THRESHOLD} < 1"), groups)
    if request.call.fetcher and ceilings.length * request.largest <= MAX_POSITIONS:
        # Even a group of one row is in the table with the chance _LOW.
        short = table.count() - ceilings.length
        keyed = request.call.narrowed(keyed, int(ceilings.length + short / _LOW) * request.largest)
    rows = ceilings.attach(keyed, [THRESHOLD], "left")
    rows = rows.where(f"{THRESHOLD} IS NULL OR {UNIFORM} <= {THRESHOLD}")
    best = request.by_sorting(extended(rows, {QUOTA: literal(request.largest)}))
    return Picked(best, few=False, due=lanes * ceilings.length, quotas=request.counted)
