"""Filters that drop most rows inside generated code, before Spark builds them.

A threshold is a hint and never the definition: the caller checks that enough rows passed.
"""

from dataclasses import dataclass
from math import inf, log

from pyspark.sql import DataFrame

from spark_reservoir.dataframe.census import MASS, SIZE, SQUARES
from spark_reservoir.dataframe.keys import KEY, POSITION, UNIFORM, is_good_weight
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA, Quotas
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.sql import INFINITY, Sql, literal

THRESHOLD = helper("threshold")  # on UNIFORM, or on E / w; null where every row passes
_PASSING = helper("passing")

# A filter that nothing checks fails with probability e^-46, about 1e-20.
UNCHECKED = 46.0
# A checked one fails for some group with probability under e^-6, and costs a second scan if so.
_CHECKED = 6.0


def bound(needed: Sql, confidence: float) -> Sql:
    """A mean B such that independent trials yield fewer than `needed` with chance < e^-confidence.

    Chernoff's bound gives exp(-(B - n - n ln(B / n))). The closed form that comes first is loose
    for small n, and each step after it moves toward the root from the safe side.
    """
    n, g = f"({needed})", literal(confidence)
    mean = f"({n} + {g} + sqrt(2 * {g} * {n} + {g} * {g}))"
    for _ in range(2):
        mean = f"({n} + {g} + {n} * ln({mean} / {n}))"
    return mean


def checked_confidence(groups: int) -> float:
    return _CHECKED + log(max(groups, 1))


def one_pass(keyed: DataFrame, needed: int) -> DataFrame:
    """The reservoir's acceptance test, for fresh uniform keys and a count that is not known.

    Of the i rows before this one, about u × i have smaller keys. Past the bound, `needed` do.
    """
    return keyed.where(f"{UNIFORM} * {POSITION} < {bound(literal(needed), UNCHECKED)}")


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
    census, needed = quotas.census, f"{QUOTA} + {extra}"
    weighted = census.population.weight is not None
    confidence = checked_confidence(quotas.strata.length)
    strata = quotas.strata.adding({_PASSING: bound(needed, confidence)})
    strata = strata.adding({THRESHOLD: _for_weights() if weighted else _for_uniform_keys()})

    passing = f"if({THRESHOLD} IS NULL, {SIZE}, {_PASSING})"
    sums = [passing, f"if({THRESHOLD} IS NULL, 0, {needed})"]
    highs = [passing, f"coalesce({THRESHOLD}, {INFINITY})"]
    if strata.groups:  # otherwise the table is local, and only an aggregate would need a job
        sums, highs = [f"sum({x})" for x in sums], [f"max({x})" for x in highs]
    ((total, due, most, loosest),) = strata.table.selectExpr(*sums, *highs).collect()
    if not due or total > max(census.rows // 4, 2 * due):
        return None

    if not strata.groups:
        rows = extended(quotas.attach(keyed), {THRESHOLD: literal(loosest)})
    else:
        if loosest < inf and census.population.lineage.same_rows:
            keyed = keyed.where(_passes(literal(loosest), weighted))  # spares most rows the join
        if quotas.equal:
            # A group that the census did not see has no threshold, and keeps all of its rows.
            rows = strata.attach(quotas.attach(keyed), [THRESHOLD], "left")
        else:
            rows = strata.attach(keyed, [THRESHOLD, QUOTA])
    rows = rows.where(f"{THRESHOLD} IS NULL OR {_passes(THRESHOLD, weighted)}")
    return Candidates(rows, int(most), int(due), None if weighted else most / census.largest)


def _passes(threshold: Sql, weighted: bool) -> Sql:
    if not weighted:
        return f"{UNIFORM} < {threshold}"
    # u <= E, so the first test spares nearly all rows the logarithms of the second.
    under = f"{UNIFORM} < {WEIGHT} * {threshold} * 1.001D AND {KEY} < ln({threshold})"
    return f"({under} OR NOT {is_good_weight(WEIGHT)})"


def _for_uniform_keys() -> Sql:
    return f"CASE WHEN {_PASSING} < {SIZE} THEN {_PASSING} / {SIZE} END"


def _for_weights() -> Sql:
    """By Jensen's inequality, at least as many pass as among m = (Σw)² / Σw² equal weights.

    There is no threshold where a few weights dwarf the rest, or where the squares overflow.
    """
    typical = f"({SQUARES} / {MASS})"
    share = f"({_PASSING} * {typical} / {MASS})"
    threshold = f"CASE WHEN {share} < 0.9D THEN -log1p(-{share}) / {typical} END"
    return f"CASE WHEN {SQUARES} > 1e-290D AND {SQUARES} < {INFINITY} THEN {threshold} END"
