"""A sample: each group's quota of smallest keys, with each row's chance if it is asked for."""

from dataclasses import replace
from functools import cache

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.allocation import Each
from spark_reservoir.core.design import Clusters
from spark_reservoir.core.evenness import is_expected_cutoff
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe.census import MASS, SHRUNK_MASS, SIZE, WEIGHT_SHARE, Census
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import KEY
from spark_reservoir.dataframe.plans.ranking import NEXT_KEY
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.dataframe.quotas import CHANCE, QUOTA, Quotas
from spark_reservoir.dataframe.reuse import Draws
from spark_reservoir.spark.columns import extended, helper, without_helpers

# A plain sample of more rows than this keeps its keys if its cut-off is where fresh ones would put
# it, which spares a pass over the ids. This decides rows, so it is no matter for the planner.
SCREENED_ROWS = 1_000_000

_INCLUSION = helper("inclusion")
_WEIGHTED_FACTS = [QUOTA, CHANCE, MASS, SHRUNK_MASS]
# Given the other keys, a chosen row had to beat the runner-up's τ, which has chance 1 - exp(-wτ).
_BEATS_RUNNER_UP = f"coalesce(-expm1(-exp(ln({WEIGHT}) + {NEXT_KEY})), 1D)"


def draw(call: Call) -> DataFrame:
    chosen = _with_unused_keys(call)
    if call.design.inclusion_col is not None:
        chosen = extended(chosen, {call.design.inclusion_col: F.col(_INCLUSION)})
    return without_helpers(chosen)


def request(call: Call, units: Population, seed: int) -> Request:
    """Count the groups if the design needs that, and key the units."""
    design = call.design
    quotas = Quotas.of(Census.take(units, call.pins), call.seed) if design.needs_sizes else None
    if design.by_position:
        # A sample of this sample would meet the same keys at the same positions. It has another
        # size, so the size joins the seed.
        quota = design.quota
        size = quota.n if isinstance(quota, Each) else quotas.total if quotas else 0
        seed = derive_seed(seed, size)
    return Request(replace(call, seed=seed), units, units.keyed(seed), quotas)


def _with_unused_keys(call: Call) -> DataFrame:
    population, plan, seed = call.population, call.plan, call.seed

    @cache
    def units() -> Population:
        return clusters.distinct(call) if isinstance(call.design.unit, Clusters) else population

    @cache
    def unused_seed() -> int:
        return Draws.of(units()).unused_seed(seed, call.pins) if plan.tests_keys else seed

    # The keys change only if the cut-off and the histogram both speak against them. The cheaper of
    # the two is asked first.
    may_screen = plan.tests_keys and call.design.plain and (plan.cheap or unused_seed() != seed)
    if may_screen and population.size > SCREENED_ROWS:
        asked = request(call, clusters.likely(call) or units(), seed)
        chosen = _choose(asked)
        if _has_expected_cutoff(asked, chosen) or unused_seed() == seed:
            return chosen
    return _choose(request(call, units(), unused_seed()))


def _has_expected_cutoff(asked: Request, chosen: DataFrame) -> bool:
    if asked.call.plan.checks_in_one_task(asked.largest):
        chosen = chosen.coalesce(1)
    ((rows, last_key),) = chosen.selectExpr("count(*)", f"max({KEY})").collect()
    size = asked.call.population.size
    return rows in (0, size) or is_expected_cutoff(last_key, asked.largest, rows, size)


def _choose(asked: Request) -> DataFrame:
    call, chosen, carried = asked.call, select(asked), [KEY]
    if call.design.inclusion_col is not None:
        chosen, carried = _with_inclusion(asked, chosen), [KEY, _INCLUSION]
    if isinstance(call.design.unit, Clusters):
        chosen = clusters.rows_of(call, chosen, carried)
    return chosen


def _with_inclusion(asked: Request, chosen: DataFrame) -> DataFrame:
    """Add p: the row's chance given its group's quota, times the chance of having a quota."""
    if asked.counted is None:
        return extended(chosen, {_INCLUSION: _BEATS_RUNNER_UP})
    if asked.call.design.weighted:
        facts = _WEIGHTED_FACTS
        given_quota = f"if({QUOTA} = 1, {WEIGHT_SHARE}, {_BEATS_RUNNER_UP})"
    else:
        facts = [QUOTA, CHANCE, SIZE]
        given_quota = f"least({QUOTA}, {SIZE}) / greatest({SIZE}, 1)"
    strata = asked.counted.strata
    if strata.keys:
        table = asked.call.pins.pin(strata.table.select(*strata.keys, *facts))
        strata = replace(strata, table=table)
    rows = strata.attach(chosen.drop(QUOTA), facts)
    return extended(rows, {_INCLUSION: f"{given_quota} * {CHANCE}"})
