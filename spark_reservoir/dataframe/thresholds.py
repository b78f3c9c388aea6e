"""Filters that drop most rows inside generated code, before Spark builds them.

A threshold is a hint and never the definition: the caller checks that enough rows passed.
"""

from dataclasses import dataclass
from math import log

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.census import MASS, SIZE, SQUARES
from spark_reservoir.dataframe.columns import extended, helper
from spark_reservoir.dataframe.keys import KEY, UNIFORM, is_good_weight, position_in_partition
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA, Quotas
from spark_reservoir.dataframe.strata import Strata

THRESHOLD = helper("threshold")  # on UNIFORM, or on E / w; null where every row passes
_PASSING = helper("passing")

# A filter that nothing checks fails with probability e^-46, about 1e-20.
UNCHECKED = 46.0
# A checked one fails for some group with probability under e^-6, and costs a second scan if so.
_CHECKED = 6.0


def bound(needed: Column, confidence: float) -> Column:
    """A mean B such that independent trials yield fewer than `needed` with chance < e^-confidence.

    Chernoff's bound gives exp(-(B - n - n ln(B / n))). The closed form that comes first is loose
    for small n, and each step after it moves toward the root from the safe side.
    """
    mean = needed + confidence + F.sqrt(needed * (2 * confidence) + confidence**2)
    for _ in range(2):
        mean = needed + confidence + needed * F.log(mean / needed)
    return mean


def checked_confidence(groups: int) -> float:
    return _CHECKED + log(max(groups, 1))


def one_pass(keyed: DataFrame, needed: int) -> DataFrame:
    """The reservoir's acceptance test, for fresh uniform keys and a count that is not known.

    Of the i rows before this one, about u × i have smaller keys. Past the bound, `needed` do.
    """
    return keyed.where(F.col(UNIFORM) * position_in_partition() < bound(F.lit(needed), UNCHECKED))


@dataclass(frozen=True)
class Thresholds:
    """For each group, a key under which its quota and `extra` more rows very likely fall."""

    quotas: Quotas
    strata: Strata
    # The rows expected to pass: in all, and in any one group.
    passing: int
    most_passing: int
    # The rows that the groups with a threshold must give between them.
    due: int

    @classmethod
    def estimate(cls, quotas: Quotas, extra: int) -> "Thresholds":
        mean = bound(F.col(QUOTA) + extra, checked_confidence(quotas.strata.length))
        strata = quotas.strata.adding({_PASSING: mean})
        weighted = quotas.census.population.weight is not None
        strata = strata.adding({THRESHOLD: _for_weights() if weighted else _for_uniform_keys()})
        limited = F.col(THRESHOLD).isNotNull()
        passing = F.when(limited, F.col(_PASSING)).otherwise(F.col(SIZE))
        due = F.when(limited, F.col(QUOTA) + extra).otherwise(0)
        # Without groups the table is local, and only an aggregate would need a job.
        facts = (
            [F.sum(passing), F.max(passing), F.sum(due)]
            if strata.groups
            else [passing, passing, due]
        )
        (row,) = strata.table.select(*facts).collect()
        return cls(quotas, strata, *(int(value or 0) for value in row))

    def candidates(self, keyed: DataFrame) -> DataFrame:
        """The rows under their group's threshold, with THRESHOLD and QUOTA."""
        if not self.strata.groups:
            (row,) = self.strata.table.select(THRESHOLD).collect()
            rows = extended(self.quotas.attach(keyed), {THRESHOLD: F.lit(row[0]).cast("double")})
        elif self.quotas.equal:
            # A group that the census did not see has no threshold, and keeps all of its rows.
            rows = self.strata.attach(self.quotas.attach(keyed), [THRESHOLD], "left")
        else:
            rows = self.strata.attach(keyed, [THRESHOLD, QUOTA])
        threshold, weight = F.col(THRESHOLD), F.col(WEIGHT)
        if self.quotas.census.population.weight is None:
            return rows.where(F.col(UNIFORM) < F.coalesce(threshold, F.lit(1.0)))
        # u <= E, so the first test spares nearly all rows the logarithms of the second.
        under = (F.col(UNIFORM) < weight * threshold * 1.001) & (F.col(KEY) < F.log(threshold))
        return rows.where(
            F.when(threshold.isNotNull() & is_good_weight(weight), under).otherwise(True)
        )


def _for_uniform_keys() -> Column:
    return F.when(F.col(_PASSING) < F.col(SIZE), F.col(_PASSING) / F.col(SIZE))


def _for_weights() -> Column:
    """By Jensen's inequality, at least as many pass as among m = (Σw)² / Σw² equal weights.

    There is no threshold where a few weights dwarf the rest, or where the squares overflow.
    """
    mass, squares, passing = F.col(MASS), F.col(SQUARES), F.col(_PASSING)
    typical = squares / mass
    share = passing * typical / mass
    in_range = (squares > 1e-290) & (squares < float("inf"))
    return F.when(in_range, F.when(share < 0.9, -F.log1p(-share) / typical))
