"""Thresholds: from a group's size, a key that very likely has the group's quota under it.

The filter drops most rows inside generated code, before Spark builds them. It is a guess and never
the definition, so the caller checks that enough rows passed.
"""

from dataclasses import replace
from math import inf

from pyspark.sql import DataFrame

from spark_reservoir.core.designs.arrivals import checked_confidence
from spark_reservoir.dataframe.census import MASS, SIZE, SQUARES
from spark_reservoir.dataframe.keys import KEY, UNIFORM, is_good_weight
from spark_reservoir.dataframe.plans import exact
from spark_reservoir.dataframe.plans.bounds import bound
from spark_reservoir.dataframe.plans.request import THRESHOLD, Picked, Request
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.sql import INFINITY, Sql, literal

_PASSING = helper("passing")


def pick(request: Request) -> Picked | None:
    """Return None if the thresholds would drop too few rows to help."""
    quotas, keyed, plan = request.quotas, request.rows, request.call.plan
    census, needed = quotas.census, f"{QUOTA} + {request.extra}"
    weighted = request.call.design.weighted
    confidence = checked_confidence(quotas.strata.length)
    strata = quotas.strata.adding({_PASSING: bound(needed, confidence)})
    strata = strata.adding({THRESHOLD: _for_weights() if weighted else _for_uniform_keys()})

    passing = f"if({THRESHOLD} IS NULL, {SIZE}, {_PASSING})"
    sums = [passing, f"if({THRESHOLD} IS NULL, 0, {needed})"]
    highs = [passing, f"coalesce({THRESHOLD}, {INFINITY})"]
    if strata.keys:  # otherwise the table is local, and only an aggregate would need a job
        sums, highs = [f"sum({x})" for x in sums], [f"max({x})" for x in highs]
    ((total, due, most, loosest),) = strata.table.selectExpr(*sums, *highs).collect()
    if not due or total > max(census.rows // 4, 2 * due):
        return None

    if not strata.keys:
        rows = extended(quotas.attach(keyed), {THRESHOLD: literal(loosest)})
    else:
        if loosest < inf and plan.counts_hold:
            keyed = keyed.where(passes(literal(loosest), weighted))  # spares most rows the join
        if quotas.equal:
            # A group that the census did not see has no threshold, and keeps all of its rows.
            rows = strata.attach(quotas.attach(keyed), [THRESHOLD], "left")
        else:
            rows = strata.attach(keyed, [THRESHOLD, QUOTA])
    rows = rows.where(f"{THRESHOLD} IS NULL OR {passes(THRESHOLD, weighted)}")
    key_range = None if weighted else most / census.largest
    picked = among(request, rows, int(most), int(due), key_range)
    return picked if plan.counts_hold else replace(picked, quotas=None)


def among(
    request: Request, candidates: DataFrame, most: int, due: int, key_range: float | None
) -> Picked:
    """Select among rows that have QUOTA and THRESHOLD.

    The largest group has about `most` of them. If their keys are uniform, they reach from 0 to
    about `key_range`.
    """
    quotas, call = request.quotas, request.call
    density = most / key_range if key_range and not request.units.groups else None
    if call.plan.sorts_candidates(most, can_trim=density is not None):
        best = request.by_sorting(candidates)
    else:
        rows = call.pins.pin(candidates, read_next=True)
        if density and (trimmed := exact.trimmed(request, rows, density)) is not None:
            return Picked(trimmed, few=False)
        best = exact.compacted(exact.before_cutoffs(request, rows, most, key_range), quotas.total)
    return Picked(best, call.plan.tasks_for(quotas.total) == 1, due, quotas)


def passes(threshold: Sql, weighted: bool) -> Sql:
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
