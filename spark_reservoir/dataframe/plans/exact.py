"""The steps that need no guess: sorting every row, or filtering on each group's cut-off."""

from pyspark.sql import DataFrame

from spark_reservoir.dataframe.engine import NeedsPinError
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.planner import fits_top_n
from spark_reservoir.dataframe.plans import cutoffs
from spark_reservoir.dataframe.plans.ranking import CHOSEN, NEXT_KEY
from spark_reservoir.dataframe.plans.request import Picked, Request
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import aliased, extended, helper

# Results are coalesced to partitions of at least this many rows.
_PARTITION_ROWS = 20_000
_EXCESS = helper("excess")


def pick_by_sorting(request: Request) -> Picked | None:
    quotas, plan = request.quotas, request.call.plan
    census, top_n = quotas.census, fits_top_n(request.call.design.grouped, quotas.largest)
    if not plan.sorts_all(census.rows, census.largest, top_n):
        return None
    return _picked(request, request.by_sorting(quotas.attach(request.rows)))


def pick_by_cutoffs(request: Request) -> Picked:
    quotas, plan, pins = request.quotas, request.call.plan, request.call.pins
    rows = request.rows if plan.steady_keys else pins.pin(request.rows)
    best = before_cutoffs(request, rows, quotas.census.largest, 1.0)
    if not plan.pins:
        return _picked(request, best)  # coalescing it would run the whole scan in a few tasks
    best = pins.pin(best)
    if plan.steady_keys and request.units.groups and request.call.design.by_position:
        _check_no_group_has_more(request, best)
    return _picked(request, compacted(best, quotas.total))


def before_cutoffs(
    request: Request, rows: DataFrame, most: int, key_range: float | None
) -> DataFrame:
    """Keep each group's quota. `most` and `key_range` describe the largest, and only tune speed."""
    quotas = request.quotas
    ranks = quotas.strata.adding({cutoffs.RANKS: f"array({QUOTA} + 1)"})
    same = [quotas.largest + 1] if quotas.equal else None
    found = cutoffs.find(rows, ranks, 1, most, request.call.pins, key_range or 1.0, same)
    return _up_to(request, found.attach(rows if QUOTA in rows.columns else quotas.attach(rows)))


def trimmed(request: Request, rows: DataFrame, density: float) -> DataFrame | None:
    """The same in one pass, for one group of uniform keys, or None if that fails."""
    found = cutoffs.in_bands(rows, [request.largest + 1], density)
    if found is None:
        return None
    return compacted(_up_to(request, found.attach(rows)), request.quotas.total)


def compacted(rows: DataFrame, total: int) -> DataFrame:
    return rows.coalesce(min(total // _PARTITION_ROWS + 1, 2**31 - 1))


def _picked(request: Request, rows: DataFrame) -> Picked:
    quotas, plan = request.quotas, request.call.plan
    few = plan.tasks_for(quotas.total) == 1
    return Picked(rows, few, quotas=quotas if plan.counts_hold else None)


def _up_to(request: Request, rows: DataFrame) -> DataFrame:
    """Keep the rows before the cut-off, which is the runner-up."""
    cut = cutoffs.cutoff(0)
    before = f"NOT {cutoffs.reaches(cut)}"
    if not request.extra:
        return rows.where(before)
    rows = rows.where(f"{before} OR {KEY} = {cut}.{KEY} AND {TIE} = {cut}.{TIE}")
    return extended(rows, {CHOSEN: before, NEXT_KEY: f"{cut}.{KEY}"})


def _check_no_group_has_more(request: Request, best: DataFrame) -> None:
    """Cut-offs hold only for the positions that they were found on, and those follow the cores.

    If no group has more than its quota and the total is right, then every group is right.
    """
    excess = {_EXCESS: f"count_if({CHOSEN if request.extra else 'true'}) > max({QUOTA})"}
    if best.groupBy(*request.units.groups).agg(*aliased(excess)).where(_EXCESS).count():
        raise NeedsPinError
