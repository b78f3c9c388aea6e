"""For a few rows from each group: a key that is sure to have that many of the group's under it.

Deal a group's rows into that many lanes, and take the largest of the lanes' smallest keys. About
n (ln n + 1) rows lie under it, far fewer for a small n than a bound on chance would let through.
"""

from pyspark.sql import DataFrame

from spark_reservoir.dataframe.keys import TIE, UNIFORM
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.thresholds import THRESHOLD
from spark_reservoir.spark.columns import aliased
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal

# Each lane is one more aggregate for every row.
MAX_LANES = 8
# Only keys this low are dealt, which spares most of the work and empties only short lanes.
_LOW = 1 / 3


def under_ceilings(
    population: Population, keyed: DataFrame, needed: int, pins: Pins
) -> tuple[DataFrame, int]:
    """Return the rows that pass, with THRESHOLD, and how many the groups that have one must give.

    A group with an empty lane is small. It has no ceiling, and keeps all of its rows.
    """
    # Ids may have lost their low keys to an earlier sample, which would leave every lane empty.
    low = keyed if population.id else keyed.where(f"{UNIFORM} < {literal(_LOW)}")
    lane = f"pmod(hash({TIE}), {needed})"
    lows = [f"coalesce(min(if({lane} = {i}, {UNIFORM}, NULL)), 1D)" for i in range(needed)]
    ceiling = {THRESHOLD: f"greatest(0D, {', '.join(lows)})"}
    table = low.groupBy(*population.groups).agg(*aliased(ceiling)).where(f"{THRESHOLD} < 1")
    ceilings = Lookup.counted(pins.scratch(table), population.groups)
    rows = ceilings.attach(keyed, [THRESHOLD], "left")
    return rows.where(f"{THRESHOLD} IS NULL OR {UNIFORM} <= {THRESHOLD}"), needed * ceilings.length
