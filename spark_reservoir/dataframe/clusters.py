"""Clusters: the distinct values are the population, and each stands for all of its rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.keys import KEY
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.validity import names, values
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal

_GROUPS = helper("groups_spanned")
# A first guess at the size of a cluster, and the factor by which each later guess grows.
_ROWS_PER_CLUSTER = 32


def likely_clusters(population: Population, n: int, seed: int, pins: Pins) -> Population:
    """At least the n clusters with the smallest keys, found without shuffling all of them."""
    if not population.groups and not pins.lazy and population.lineage.cheap:
        keyed, rows = population.keyed(seed), max(population.rows.count(), 1)
        threshold = (n + _ROWS_PER_CLUSTER) * _ROWS_PER_CLUSTER / rows
        while threshold < 0.5:
            under = keyed.where(f"{KEY} < {literal(threshold)}").select(*population.ids)
            clusters = pins.scratch(under.distinct())
            if clusters.count() >= n:
                return population.pinned_as(clusters)
            threshold *= _ROWS_PER_CLUSTER
    return distinct_clusters(population, pins)


def distinct_clusters(population: Population, pins: Pins) -> Population:
    ids, groups = population.ids, population.groups
    clusters = pins.scratch(population.rows.select(*groups, *ids).distinct())
    if groups:
        spans = clusters.groupBy(*ids).agg(F.count("*").alias(_GROUPS))
        for row in spans.where(F.col(_GROUPS) > 1).orderBy(*ids).head(1):
            raise ValueError(
                f"cluster column {names(population.id)} holds {values(row, ids)} in "
                f"{row[_GROUPS]} groups of {names(population.by)}; group by something that is "
                "constant within a cluster, or add those columns to cluster"
            )
    return population.pinned_as(clusters)


def rows_of_clusters(
    population: Population, chosen: DataFrame, carried: list[str], pins: Pins
) -> DataFrame:
    """All rows of the chosen clusters, with the `carried` columns of their cluster."""
    rows = Lookup.counted(chosen, population.ids).attach(population.rows, carried)
    pins.discard_results()
    return pins.result(rows)
