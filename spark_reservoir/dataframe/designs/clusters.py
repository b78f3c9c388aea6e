"""Clusters: the distinct values are the population, and each stands for all of its rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.allocation import Parts
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.validity import names, values
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.lookups import Lookup

_GROUPS = helper("groups_spanned")


def distinct(call: Call) -> Population:
    population = call.population
    ids, groups = population.ids, population.groups
    clusters = call.pins.pin(population.rows.select(*groups, *ids).distinct())
    if groups:
        spans = clusters.groupBy(*ids).agg(F.count("*").alias(_GROUPS))
        for row in spans.where(F.col(_GROUPS) > 1).orderBy(*ids).head(1):
            remedy = "use unit='rows', " * isinstance(call.design.quota, Parts)
            raise ValueError(
                f"cluster column {names(population.id)} holds {values(row, ids)} in "
                f"{row[_GROUPS]} groups of {names(population.by)}; {remedy}drop by, or give each "
                f"cluster one group, {_one_group_each(population)}"
            )
    return population.holding(clusters)


def rows_of(call: Call, chosen: DataFrame, carried: list[str]) -> DataFrame:
    """All rows of the chosen clusters, with the `carried` columns of their cluster."""
    population = call.population
    return call.pins.pin(Lookup.counted(chosen, population.ids).attach(population.rows, carried))


def _one_group_each(population: Population) -> str:
    if not all(field.name.isidentifier() for field in [*population.by, *population.id]):
        return "such as the largest value over a window of the cluster"
    window = f"Window.partitionBy({names(population.id)})"
    largest = (f"F.max({field.name!r}).over({window})" for field in population.by)
    return f"as with by=[{', '.join(largest)}]"
