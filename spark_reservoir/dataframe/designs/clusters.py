"""Clusters: the distinct values are the population, and each stands for all of its rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.allocation import Each
from spark_reservoir.core.design import Clusters
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import KEY
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.validity import names, values
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import literal

_GROUPS = helper("groups_spanned")
# A first guess at the size of a cluster, and the factor by which each later guess grows.
_ROWS_PER_CLUSTER = 32


def distinct(call: Call) -> Population:
    population = call.population
    ids, groups = population.ids, population.groups
    clusters = call.pins.pin(population.rows.select(*groups, *ids).distinct())
    if groups:
        spans = clusters.groupBy(*ids).agg(F.count("*").alias(_GROUPS))
        for row in spans.where(F.col(_GROUPS) > 1).orderBy(*ids).head(1):
            raise ValueError(
                f"cluster column {names(population.id)} holds {values(row, ids)} in "
                f"{row[_GROUPS]} groups of {names(population.by)}; drop by, or give each cluster "
                f"one group, {_one_group_each(population)}"
            )
    return population.holding(clusters)


def likely(call: Call) -> Population | None:
    """At least the n clusters with the smallest keys, if a few scans find them with no shuffle."""
    population, design = call.population, call.design
    if not isinstance(design.unit, Clusters) or not isinstance(design.quota, Each):
        return None
    if design.needs_sizes or not call.plan.cheap:
        return None
    n, keyed = design.quota.n, population.keyed(call.seed)
    threshold = (n + _ROWS_PER_CLUSTER) * _ROWS_PER_CLUSTER / population.size
    while threshold < 0.5:
        under = keyed.where(f"{KEY} < {literal(threshold)}").select(*population.ids)
        # Spark's own 200 shuffle partitions would take longer to open than these few rows to move.
        under = under.repartition(call.plan.tasks_for(threshold * population.size), *population.ids)
        clusters = population.holding(call.pins.pin(under.distinct(), read_next=True))
        if clusters.size >= n:
            return clusters
        threshold *= _ROWS_PER_CLUSTER
    return None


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
