"""Clusters: the distinct values are the population, and each stands for all of its rows."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.design import Clusters
from spark_reservoir.dataframe.census import SCORE
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.spark.columns import aliased, helper
from spark_reservoir.spark.lookups import Lookup

_GROUPS = helper("groups_spanned")
# The sum of its rows' weights. A bad one among them stays in sight, for the checks to find.
_CLUSTER_WEIGHT = (
    f"CASE WHEN max(isnull({WEIGHT})) THEN NULL WHEN min({WEIGHT}) < 0 THEN min({WEIGHT}) "
    f"ELSE sum({WEIGHT}) END"
)


def units(call: Call) -> Population:
    """What the design draws: the rows, or their distinct clusters."""
    return distinct(call) if isinstance(call.design.unit, Clusters) else call.population


def distinct(call: Call) -> Population:
    population = call.population
    ids, groups = population.ids, population.groups
    if population.weight:
        clusters = population.rows.groupBy(*groups, *ids).agg(*aliased({WEIGHT: _CLUSTER_WEIGHT}))
    else:
        clusters = population.rows.select(*groups, *ids).distinct()
    if population.score is not None:  # an aggregate of the rows, which the clusters then carry
        scores = call.pins.pin(population.rows.groupBy(*groups).agg(population.score.alias(SCORE)))
        lookup = Lookup.counted(scores, groups) if groups else Lookup(scores, [], 1)
        clusters, population = (
            lookup.attach(clusters, [SCORE]),
            replace(population, score=F.max(SCORE)),
        )
    clusters = call.pins.pin(clusters)
    if groups:
        spans = clusters.groupBy(*ids).agg(F.count("*").alias(_GROUPS))
        for row in spans.where(F.col(_GROUPS) > 1).orderBy(*ids).head(1):
            names, by, how = population.id_names, population.by_names, _one_group_each(population)
            raise faults.spans_groups(call.design, names, row[:-1], by, row[-1], f", {how}")
    return population.holding(clusters)


def rows_of(call: Call, chosen: DataFrame, carried: list[str]) -> DataFrame:
    """All rows of the chosen clusters, with the `carried` columns of their cluster."""
    population = call.population
    return call.pins.pin(Lookup.counted(chosen, population.ids).attach(population.rows, carried))


def _one_group_each(population: Population) -> str:
    if not all(field.name.isidentifier() for field in [*population.by, *population.id]):
        return "such as the largest value over a window of the cluster"
    window = f"Window.partitionBy({faults.shown(population.id_names)})"
    largest = (f"F.max({field.name!r}).over({window})" for field in population.by)
    return f"as with by=[{', '.join(largest)}]"
