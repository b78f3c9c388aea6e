"""Filters that drop most rows inside generated code, before Spark builds them.

A threshold is a hint and never the definition: the caller checks that enough rows passed.
"""

from dataclasses import dataclass
from functools import reduce
from math import inf, log
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.census import MASS, SIZE, SQUARES
from spark_reservoir.dataframe.columns import extended, helper
from spark_reservoir.dataframe.keys import KEY, TIE, UNIFORM, is_good_weight, position_in_partition
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA, Quotas

THRESHOLD = helper("threshold")  # on UNIFORM, or on E / w; null where every row passes
_PASSING, _CEILING = helper("passing"), helper("ceiling")

# Each lane of a ceiling is one more aggregate for every row.
MAX_LANES = 8

# A filter that nothing checks fails with probability e^-46, about 1e-20.
UNCHECKED = 46.0
# A checked one fails for some group with probability under e^-6, and costs a second scan if so.
_CHECKED = 6.0


def bound(needed: str, confidence: float) -> Column:
    """A mean B such that independent trials yield fewer than `needed` with chance < e^-confidence.

    Chernoff's bound gives exp(-(B - n - n ln(B / n))). The closed form that comes first is loose
    for small n, and each step after it moves toward the root from the safe side. `needed` is SQL,
    as each Column operation is a round trip to the JVM.
    """
    n, g = f"({needed})", f"{confidence}D"
    mean = f"{n} + {g} + sqrt(2 * {g} * {n} + {g} * {g})"
    for _ in range(2):
        mean = f"{n} + {g} + {n} * ln(({mean}) / {n})"
    return F.expr(mean)


def checked_confidence(groups: int) -> float:
    return _CHECKED + log(max(groups, 1))


def one_pass(keyed: DataFrame, needed: int) -> DataFrame:
    """The reservoir's acceptance test, for fresh uniform keys and a count that is not known.

    Of the i rows before this one, about u × i have smaller keys. Past the bound, `needed` do.
    """
    return keyed.where(F.col(UNIFORM) * position_in_partition() < bound(str(needed), UNCHECKED))


def ceiling(needed: int) -> dict[str, Column]:
    """An aggregate for the census: a key that at least `needed` of the group's keys are under.

    Deal the rows into that many lanes, and take the largest of the lanes' smallest keys. About
    n (ln n + 1) rows pass, far fewer for a small n than a bound on chance alone would let through.
    """
    lane = F.pmod(F.hash(TIE), F.lit(needed))
    lows = [F.min(F.when(lane == index, F.col(UNIFORM))) for index in range(needed)]
    highest = F.array_max(F.array(*lows)) * (1 + 1e-9)
    return {_CEILING: F.when(reduce(and_, (low.isNotNull() for low in lows)), highest)}


@dataclass(frozen=True)
class Candidates:
    """Rows among which the winners very likely are. They have QUOTA and THRESHOLD."""

    rows: DataFrame
    # About how many the largest group has.
    most: int
    # How many rows the groups with a threshold must give between them.
    due: int
    # Its keys are uniform from 0 to about this, or None if they are not uniform.
    key_range: float | None


def find_candidates(keyed: DataFrame, quotas: Quotas, extra: int) -> Candidates | None:
    """Keep the rows under each group's threshold, unless that would drop too few to help."""
    census, needed = quotas.census, F.col(QUOTA) + extra
    weighted = census.population.weight is not None
    if _CEILING in census.strata.table.columns:
        mean, threshold = F.least(needed * (F.log(needed) + 1), F.col(SIZE)), F.col(_CEILING)
    else:
        mean = bound(f"{QUOTA} + {extra}", checked_confidence(quotas.strata.length))
        threshold = _for_weights() if weighted else _for_uniform_keys()
    strata = quotas.strata.adding({_PASSING: mean}).adding({THRESHOLD: threshold})

    limited = F.col(THRESHOLD).isNotNull()
    passing = F.when(limited, F.col(_PASSING)).otherwise(F.col(SIZE))
    facts = [passing, F.when(limited, needed), passing, F.coalesce(THRESHOLD, F.lit(inf))]
    if strata.groups:  # otherwise the table is local, and only an aggregate would need a job
        facts = [*map(F.sum, facts[:2]), *map(F.max, facts[2:])]
    ((total, due, most, loosest),) = strata.table.select(*facts).collect()
    if not due or total > max(census.rows // 4, 2 * due):
        return None

    if not strata.groups:
        rows = extended(quotas.attach(keyed), {THRESHOLD: F.lit(loosest)})
    else:
        if loosest < inf and census.population.lineage.same_rows:
            keyed = keyed.where(_passes(F.lit(loosest), weighted))  # spares most rows the join
        if quotas.equal:
            # A group that the census did not see has no threshold, and keeps all of its rows.
            rows = strata.attach(quotas.attach(keyed), [THRESHOLD], "left")
        else:
            rows = strata.attach(keyed, [THRESHOLD, QUOTA])
    rows = rows.where(~limited | _passes(F.col(THRESHOLD), weighted))
    return Candidates(rows, int(most), int(due), None if weighted else most / census.largest)


def _passes(threshold: Column, weighted: bool) -> Column:
    if not weighted:
        return F.col(UNIFORM) < threshold
    # u <= E, so the first test spares nearly all rows the logarithms of the second.
    weight = F.col(WEIGHT)
    under = (F.col(UNIFORM) < weight * threshold * 1.001) & (F.col(KEY) < F.log(threshold))
    return under | ~is_good_weight(weight)


def _for_uniform_keys() -> Column:
    return F.when(F.col(_PASSING) < F.col(SIZE), F.col(_PASSING) / F.col(SIZE))


def _for_weights() -> Column:
    """By Jensen's inequality, at least as many pass as among m = (Σw)² / Σw² equal weights.

    There is no threshold where a few weights dwarf the rest, or where the squares overflow.
    """
    mass, squares, passing = F.col(MASS), F.col(SQUARES), F.col(_PASSING)
    typical = squares / mass
    share = passing * typical / mass
    in_range = (squares > 1e-290) & (squares < inf)
    return F.when(in_range, F.when(share < 0.9, -F.log1p(-share) / typical))
