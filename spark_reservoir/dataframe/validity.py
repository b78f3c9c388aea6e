"""Faults in the data: bad weights, and ids that are null or repeated."""

from functools import reduce
from math import inf
from operator import or_

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from spark_reservoir.dataframe.columns import Field, extended, helper
from spark_reservoir.dataframe.keys import TIE, is_good_weight
from spark_reservoir.dataframe.population import WEIGHT, Population

NULL_WEIGHT, LIGHTEST, HEAVIEST = helper("null_weight"), helper("lightest"), helper("heaviest")
_COPIES = helper("copies")

_WEIGHT_REMEDY = "weights must be finite and 0 or more; filter such rows out, or give them 0"
_ID_REMEDY = (
    "ids must be unique and not null; to keep rows that share a value together, use cluster"
)


def names(fields: list[Field]) -> str:
    return ", ".join(repr(field.name) for field in fields)


def values(row: Row, columns: list[str]) -> str:
    return ", ".join("null" if row[name] is None else f"{row[name]!r:.200}" for name in columns)


def any_null(columns: list[str]) -> Column:
    return reduce(or_, (F.col(name).isNull() for name in columns))


def weight_extremes() -> dict[str, Column]:
    """Aggregates that hold a bad weight if there is one. Spark orders NaN last."""
    return {
        NULL_WEIGHT: F.max(F.col(WEIGHT).isNull()),
        LIGHTEST: F.min(WEIGHT),
        HEAVIEST: F.max(WEIGHT),
    }


def check_weights(weight: Field, extremes: Row) -> None:
    found = [extremes[LIGHTEST], extremes[HEAVIEST]]
    bad = [value for value in found if value is not None and not 0 <= value < inf]
    if extremes[NULL_WEIGHT] or bad:
        shown = bad[0] if bad else "null"
        raise ValueError(f"weight column {weight.name!r} holds {shown}; {_WEIGHT_REMEDY}")


def check_ids(population: Population, keyed: DataFrame) -> None:
    """Raise if an id in `keyed` is null or repeated."""
    ids = population.ids
    # One long per row is shuffled. Equal hashes are then confirmed on the ids themselves.
    hashes = keyed.select(F.when(~any_null(ids), F.col(TIE)).alias(TIE))
    counts = hashes.repartition(TIE).groupBy(TIE).agg(F.count("*").alias(_COPIES))
    suspects = counts.where(F.col(TIE).isNull() | (F.col(_COPIES) > 1)).orderBy(TIE).head(100)
    if not suspects:
        return
    rows = keyed.where(any_null(ids) | F.col(TIE).isin([suspect[TIE] for suspect in suspects]))
    counts = rows.groupBy(*ids).agg(F.count("*").alias(_COPIES))
    for row in counts.where(any_null(ids) | (F.col(_COPIES) > 1)).orderBy(*ids).head(1):
        fault = "holds" if any(row[name] is None for name in ids) else "repeats"
        raise ValueError(
            f"id column {names(population.id)} {fault} {values(row, ids)}; {_ID_REMEDY}"
        )


def guarded(population: Population, keyed: DataFrame) -> DataFrame:
    """The same checks as part of a plan, so that they fail at its action."""
    if population.weight:
        message = f"weight column {population.weight.name!r} holds "
        keyed = _guard(keyed, ~is_good_weight(F.col(WEIGHT)), message, [WEIGHT], _WEIGHT_REMEDY)
    if population.id and not population.clustered:
        ids = population.ids
        keyed = extended(keyed, {_COPIES: F.count("*").over(Window.partitionBy(*ids))})
        message = f"id column {names(population.id)} is null or repeats: "
        keyed = _guard(keyed, (F.col(_COPIES) > 1) | any_null(ids), message, ids, _ID_REMEDY)
    return keyed


def _guard(rows: DataFrame, bad: Column, lead: str, shown: list[str], remedy: str) -> DataFrame:
    texts = (F.coalesce(F.col(name).cast("string"), F.lit("null")) for name in shown)
    message = F.concat(F.lit(lead), F.concat_ws(", ", *texts), F.lit(f"; {remedy}"))
    return rows.where(F.when(bad, F.raise_error(message).cast("boolean")).otherwise(True))
