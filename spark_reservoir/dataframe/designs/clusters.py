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
            cluster, by = population.id, population.by
            window = f"Window.partitionBy({names(cluster)})"
            one_group = f"F.max({names(by[:1])}).over({window})"
            raise ValueError(
                f"cluster column {names(cluster)} holds {values(row, ids)} in {row[_GROUPS]} "
                f"groups of {names(by)}; drop by, or give each cluster one group, as with "
                f"by={one_group}"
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
        clusters = population.holding(call.pins.pin(under.distinct(), read_next=True))
        if clusters.size >= n:
            return clusters
        threshold *= _ROWS_PER_CLUSTER
    return None


def rows_of(call: Call, chosen: DataFrame, carried: list[str]) -> DataFrame:
    """All rows of the chosen clusters, with the `carried` columns of their cluster."""
    population = call.population
    return call.pins.pin(Lookup.counted(chosen, population.ids).attach(population.rows, carried))
