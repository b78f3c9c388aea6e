"""Faults in the data: bad weights, and ids that are null or repeated."""

from math import inf
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from spark_reservoir.core.designs import faults
from spark_reservoir.dataframe.keys import KEY, TIE, is_good_weight
from spark_reservoir.dataframe.planner import Plan
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.sql import Sql, any_null, literal, within

NULL_WEIGHT, LIGHTEST, HEAVIEST = helper("null_weight"), helper("lightest"), helper("heaviest")
_COPIES = helper("copies")

CHECKED_IDS = 1_000_000

# Aggregates that hold a bad weight if there is one. Spark orders NaN last.
WEIGHT_EXTREMES = {
    NULL_WEIGHT: f"max(isnull({WEIGHT}))",
    LIGHTEST: f"min({WEIGHT})",
    HEAVIEST: f"max({WEIGHT})",
}
# The same, from those of several groups.
MERGED_EXTREMES = {
    NULL_WEIGHT: f"max({NULL_WEIGHT})",
    LIGHTEST: f"min({LIGHTEST})",
    HEAVIEST: f"max({HEAVIEST})",
}


def values(row: Row, columns: list[str]) -> list[Any]:
    return [row[name] for name in columns]


def check_weights(population: Population, extremes: Row) -> None:
    """Check the weights or the costs, if there are any."""
    if (field := population.weight or population.cost) is None:
        return
    found = [extremes[LIGHTEST], extremes[HEAVIEST]]
    bad = [value for value in found if value is not None and not 0 <= value < inf]
    if extremes[NULL_WEIGHT] or bad:
        kind = "weight" if population.weight else "cost"
        raise faults.bad_weight(kind, field.name, bad[0] if bad else "null")


def check_some_ids(
    population: Population, keyed: DataFrame, count: int, plan: Plan, also: Sql = "false"
) -> None:
    """Check for null ids, and for repeats among a random million and those that `also` names.

    Checking every id of a large table would take longer than a split itself.
    """
    if count > CHECKED_IDS:
        watched = f"{KEY} < {literal(CHECKED_IDS / count)}"
        keyed = keyed.where(f"{watched} OR {also} OR {any_null(population.ids)}")
    # One task would do the whole scan.
    check_ids(population, keyed, tasks=1 + plan.tasks_for(min(count, CHECKED_IDS)))


def check_ids(population: Population, keyed: DataFrame, tasks: int | None) -> None:
    """Raise if an id is null or repeats. One task reads the rows itself, with no shuffle."""
    ids = population.ids
    # One long per row is shuffled. Equal hashes are then confirmed on the ids themselves.
    hashes = keyed.select(*aliased({TIE: f"if({any_null(ids)}, NULL, {TIE})"}))
    copies = aliased({_COPIES: "count(*)"})
    if tasks == 1:
        hashes = hashes.coalesce(1)
    else:
        hashes = hashes.repartition(TIE) if tasks is None else hashes.repartition(tasks, TIE)
    counts = hashes.groupBy(TIE).agg(*copies)
    suspects = counts.where(f"{TIE} IS NULL OR {_COPIES} > 1").orderBy(F.expr(TIE)).head(100)
    if not suspects:
        return
    listed = ", ".join(literal(suspect[TIE]) for suspect in suspects)
    counts = keyed.where(f"{any_null(ids)} OR {TIE} IN ({listed})").groupBy(*ids).agg(*copies)
    for row in counts.where(f"{any_null(ids)} OR {_COPIES} > 1").orderBy(*ids).head(1):
        raise faults.bad_id(population.id_names, values(row, ids))


def guarded(population: Population, keyed: DataFrame) -> DataFrame:
    """The same checks as part of a plan, so that they fail at its action."""
    if population.weight:
        message = f"weight column {population.weight.name!r} holds "
        keyed = _guard(
            keyed, f"NOT {is_good_weight(WEIGHT)}", message, [WEIGHT], faults.WEIGHT_REMEDY
        )
    if population.has_unique_ids:
        ids = population.ids
        keyed = extended(keyed, {_COPIES: f"count(*) OVER ({within(ids, TIE)})"})
        message = f"id column {faults.shown(population.id_names)} is null or repeats: "
        keyed = _guard(keyed, f"{_COPIES} > 1 OR {any_null(ids)}", message, ids, faults.ID_REMEDY)
    return keyed


def without_null_ids(population: Population) -> DataFrame:
    """The rows, with a null id as an error at the action."""
    if not population.has_unique_ids:
        return population.rows
    lead, ids = f"id column {faults.shown(population.id_names)} holds ", population.ids
    return _guard(population.rows, any_null(ids), lead, ids, faults.ID_REMEDY)


def _guard(rows: DataFrame, bad: Sql, lead: str, shown: list[str], remedy: str) -> DataFrame:
    texts = (F.coalesce(F.col(name).cast("string"), F.lit("null")) for name in shown)
    message = F.concat(F.lit(lead), F.concat_ws(", ", *texts), F.lit(f"; {remedy}"))
    return rows.where(F.when(F.expr(bad), F.raise_error(message).cast("boolean")).otherwise(True))
