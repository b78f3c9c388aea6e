"""Stable splits: the shares cut the range of the keys, so no row's part depends on another row."""

from pyspark.sql import DataFrame

from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.allocation import Parts
from spark_reservoir.core.designs.evenness import fits_shares
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.designs.splits.parts import PART, Numbered, by_range, lasting_input
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import UNIFORM
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import extended
from spark_reservoir.spark.sql import any_null


def draw(call: Call) -> Numbered:
    assert isinstance(call.design.quota, Parts)
    shares, population = call.design.quota.shares, lasting_input(call)

    def numbered(rows: DataFrame) -> DataFrame:
        rows = extended(rows, {UNIFORM: population.uniform(call.seed)})
        return extended(rows, {PART: by_range(UNIFORM, shares)})

    if not call.plan.tests_keys:
        return Numbered(numbered(validity.without_null_ids(population)), len(shares))
    ids = population.packed(population.rows).select(*population.ids)
    # Values that repeat can look uneven by themselves, so only distinct ones can show a reuse.
    for units in (ids, ids.distinct()) if population.has_unique_ids else (ids.distinct(),):
        if fits_shares(_count_parts(population, numbered(units), len(shares)), shares):
            return Numbered(numbered(population.rows), len(shares))
    raise faults.split_before(population.id_names)


def _count_parts(population: Population, units: DataFrame, parts: int) -> list[int]:
    nulls = any_null(population.ids) if population.has_unique_ids else "false"
    part = units.selectExpr(f"if({nulls}, NULL, {PART}) AS {PART}")
    counts = {row[PART]: row["count"] for row in part.groupBy(PART).count().collect()}
    if None in counts:
        validity.check_ids(population, population.keyed(0).where(nulls), tasks=None)
    return [counts.get(index, 0) for index in range(parts)]
