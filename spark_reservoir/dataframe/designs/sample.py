"""A sample: each group's quota of smallest keys, with each row's chance if it is asked for."""

from dataclasses import replace

from pyspark.sql import DataFrame

from spark_reservoir.dataframe.census import MASS, SHRUNK_MASS, SIZE, WEIGHT_SHARE
from spark_reservoir.dataframe.designs import clusters, oversample
from spark_reservoir.dataframe.designs.results import INCLUSION, finished
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.plans.ranking import NEXT_KEY
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import CHANCE, QUOTA
from spark_reservoir.dataframe.reuse import Draws
from spark_reservoir.spark.columns import extended

_WEIGHTED_FACTS = [QUOTA, CHANCE, MASS, SHRUNK_MASS]
# Given the other keys, a chosen row had to beat the runner-up's τ, which has chance 1 - exp(-wτ).
_BEATS_RUNNER_UP = f"coalesce(-expm1(-exp(ln({WEIGHT}) + {NEXT_KEY})), 1D)"


def draw(call: Call) -> DataFrame:
    units = clusters.units(call)
    seed = Draws.of(units).unused_seed(call.seed, call.pins) if call.plan.tests_keys else call.seed
    asked = Request.of(call, units, seed)
    chosen = oversample.fill(asked) if call.design.oversample else select(asked)
    if call.design.inclusion_col is not None:
        chosen = _with_inclusion(asked, chosen)
    return finished(call, chosen)


def _with_inclusion(asked: Request, chosen: DataFrame) -> DataFrame:
    """Add p: the row's chance given its group's quota, times the chance of having a quota."""
    if asked.counted is None:
        return extended(chosen, {INCLUSION: _BEATS_RUNNER_UP})
    if asked.call.design.weighted:
        facts = _WEIGHTED_FACTS
        given_quota = f"if({QUOTA} = 1, {WEIGHT_SHARE}, {_BEATS_RUNNER_UP})"
    else:
        facts = [QUOTA, CHANCE, SIZE]
        given = QUOTA if asked.call.design.oversample else f"least({QUOTA}, {SIZE})"
        given_quota = f"{given} / greatest({SIZE}, 1)"
    strata = asked.counted.strata
    if strata.keys:
        table = asked.call.pins.pin(strata.table.select(*strata.keys, *facts))
        strata = replace(strata, table=table)
    rows = strata.attach(chosen.drop(QUOTA), facts)
    return extended(rows, {INCLUSION: f"{given_quota} * {CHANCE}"})
