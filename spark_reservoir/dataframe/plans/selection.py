"""Runs a plan's steps in turn, and checks the rows of each until one gives the right ones."""

from collections.abc import Callable
from dataclasses import replace

from pyspark.sql import DataFrame, Row

from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.engine import NeedsPinError
from spark_reservoir.dataframe.planner import Step
from spark_reservoir.dataframe.plans import ceilings, exact, one_pass, pilot, thresholds
from spark_reservoir.dataframe.plans.cutoffs import CUTOFFS
from spark_reservoir.dataframe.plans.ranking import CHOSEN, NEXT_KEY
from spark_reservoir.dataframe.plans.request import THRESHOLD, Picked, Request
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.sql import Sql, any_null

STEPS: dict[Step, Callable[[Request], Picked | None]] = {
    Step.ONE_PASS: one_pass.pick,
    Step.PILOT: pilot.pick,
    Step.CEILINGS: ceilings.pick,
    Step.THRESHOLDS: thresholds.pick,
    Step.SORT: exact.pick_by_sorting,
    Step.CUTOFFS: exact.pick_by_cutoffs,
}

_GIVEN, _ROWS = helper("given"), helper("chosen_rows")


def select(request: Request) -> DataFrame:
    """Return the chosen rows with their helper columns, checked and pinned."""
    if request.largest == 0:
        return extended(request.keyed, {NEXT_KEY: "0D"}).limit(0)
    request = replace(request, keyed=request.units.packed(request.keyed))
    for step in request.call.plan.steps:
        picked = STEPS[step](request)
        if picked is not None and (rows := checked(request, picked)) is not None:
            return request.call.completed(rows)
    raise AssertionError("a plan's last step always succeeds")


def checked(request: Request, picked: Picked) -> DataFrame | None:
    """Return the rows without their runners-up, or None if a threshold let too few through."""
    units, rows = request.units, picked.rows
    if units.has_unique_ids and CUTOFFS not in rows.columns:
        # A null id is a fault only if it is chosen. On a cut-off, it may have cost a row its place.
        rows = rows.where(f"{CHOSEN} OR NOT {any_null(units.ids)}")
    if request.call.plan.pins:
        found = _summary(request, picked)
        # No group can give more than its due, so the right total means that each gave all of it.
        if picked.due is not None and found[_GIVEN] != picked.due:
            return None
        if units.has_unique_ids:
            validity.check_ids(units, rows, tasks=1 if picked.few else None)
        if picked.quotas is not None and found[_ROWS] != picked.quotas.total:
            raise NeedsPinError
    else:
        rows = validity.guarded(units, rows)
    return rows.where(CHOSEN) if request.extra else rows


def _summary(request: Request, picked: Picked) -> Row:
    """Take the counts that need checking, and check the weights in the same job."""
    weight = request.units.weight
    facts: dict[str, Sql] = dict(validity.WEIGHT_EXTREMES) if weight else {}
    if picked.due is not None:
        facts[_GIVEN] = f"count({THRESHOLD})"
    if picked.quotas is not None:
        facts[_ROWS] = f"count_if({CHOSEN})" if request.extra else "count(*)"
    if not facts:
        return Row()
    rows = picked.rows.coalesce(1) if picked.few else picked.rows
    (found,) = rows.select(*aliased(facts)).collect()
    validity.check_weights(request.units, found)
    return found
