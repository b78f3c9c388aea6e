"""A sample: each group's quota of smallest keys, with each row's chance if it is asked for."""

from dataclasses import replace
from functools import cache

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.allocation import Each
from spark_reservoir.core.design import Clusters
from spark_reservoir.core.evenness import is_fresh_sample
from spark_reservoir.dataframe.census import MASS, SHRUNK_MASS, SIZE, WEIGHT_SHARE
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.planner import Step
from spark_reservoir.dataframe.plans.ranking import NEXT_KEY
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.dataframe.quotas import CHANCE, QUOTA
from spark_reservoir.dataframe.reuse import Draws, bin_of
from spark_reservoir.spark.columns import extended, helper, without_helpers
from spark_reservoir.spark.sql import literal

# This many of the smallest keys, from more than this many rows, are evidence enough for a plain
# sample. These two decide which rows a seed gives, so they are no matter for the planner.
SCREENED_UNITS, SCREENED_ROWS = 1_000, 1_000_000

_INCLUSION = helper("inclusion")
_WEIGHTED_FACTS = [QUOTA, CHANCE, MASS, SHRUNK_MASS]
# Given the other keys, a chosen row had to beat the runner-up's τ, which has chance 1 - exp(-wτ).
_BEATS_RUNNER_UP = f"coalesce(-expm1(-exp(ln({WEIGHT}) + {NEXT_KEY})), 1D)"


def draw(call: Call) -> DataFrame:
    chosen = _with_unused_keys(call)
    if call.design.inclusion_col is not None:
        chosen = extended(chosen, {call.design.inclusion_col: F.col(_INCLUSION)})
    return without_helpers(chosen)


def _with_unused_keys(call: Call) -> DataFrame:
    population, plan, seed = call.population, call.plan, call.seed

    @cache
    def units() -> Population:
        return clusters.distinct(call) if isinstance(call.design.unit, Clusters) else population

    @cache
    def unused_seed() -> int:
        return Draws.of(units()).unused_seed(seed, call.pins) if plan.tests_keys else seed

    # A plain sample of a large table changes its keys only if the smallest keys and all keys both
    # look used. Input that is cheap to count is sampled first, as that nearly always spares the
    # pass over all keys.
    may_screen = plan.tests_keys and call.design.plain and (plan.cheap or unused_seed() != seed)
    if may_screen and population.size > SCREENED_ROWS and not _are_few_clusters(call):
        asked = Request.of(call, clusters.likely(call) or units(), seed)
        if asked.largest >= SCREENED_UNITS:
            chosen = _choose(asked)
            if _looks_fresh(asked, chosen) or unused_seed() == seed:
                return chosen
        elif asked.units.has_unique_ids and _looks_fresh(asked, lowest := _lowest(asked)):
            among = replace(asked.call, plan=replace(plan, steps=(Step.ONE_PASS,)))
            return _choose(replace(asked, call=among, keyed=lowest))
    return _choose(Request.of(call, units(), unused_seed()))


def _are_few_clusters(call: Call) -> bool:
    quota = call.design.quota
    few = isinstance(quota, Each) and quota.n < SCREENED_UNITS
    return few and isinstance(call.design.unit, Clusters)


def _lowest(asked: Request) -> DataFrame:
    """Enough of the smallest keys to judge them by. Fresh keys have twice as many this low."""
    low = asked.rows.where(f"{KEY} < {literal(2 * SCREENED_UNITS / asked.units.size)}")
    return asked.call.pins.pin(low.orderBy(F.expr(KEY), F.expr(TIE)).limit(SCREENED_UNITS))


def _looks_fresh(asked: Request, smallest: DataFrame) -> bool:
    if asked.call.plan.tasks_for(asked.largest) == 1:
        smallest = smallest.coalesce(1)
    units = "count(*)" if asked.units.has_unique_ids else f"count(DISTINCT {KEY})"
    facts = map(F.expr, [units, "count(*)", f"max({KEY})"])
    cells = smallest.groupBy(F.expr(bin_of(KEY))).agg(*facts).collect()
    rows = sum(cell[2] for cell in cells)
    if rows < max(SCREENED_UNITS, 1):
        return False
    last_key, share = max(cell[3] for cell in cells), rows / asked.call.population.size
    return is_fresh_sample((cell[:2] for cell in cells), last_key, share)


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
