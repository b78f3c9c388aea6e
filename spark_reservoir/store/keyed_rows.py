"""Rows with their stored keys: drawn from a batch, and combined with those already held."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.allocation import Each
from spark_reservoir.core.design import Decayed, Design, Uniform, Weighted
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.plans.ranking import smallest_by_sorting
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.population import TIME, Population
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended, find_field, without_helpers
from spark_reservoir.store.schema import STORED_KEYS
from spark_reservoir.store.settings import Settings


@contextmanager
def drawn(df: DataFrame, settings: Settings, seed: int) -> Iterator[tuple[DataFrame, int]]:
    """Yield the rows of a batch that could enter the store, and the batch's count."""
    key = Uniform() if settings.weight is None else Weighted(settings.weight)
    if settings.time_col is not None and settings.half_life_seconds is not None:
        seconds = _unix_seconds(df, settings.time_col)
        key = Decayed(settings.weight or F.lit(1.0), seconds, settings.half_life_seconds)

    def draw(call: engine.Call) -> tuple[DataFrame, int]:
        population = call.population
        if isinstance(key, Decayed) and (nulls := population.rows.where(f"{TIME} IS NULL").count()):
            raise ValueError(
                f"time_col {settings.time_col!r} holds null in {nulls} rows; "
                "filter them out, or give them a time"
            )
        best = select(Request(call, population, population.keyed(call.seed)))
        return _with_stored_keys(best), population.size

    with engine.run(df, _design(settings, key), seed, draw) as (result, _):
        yield result


def combine(held: DataFrame | None, new: DataFrame, settings: Settings) -> DataFrame:
    """Keep each group's n smallest keys of both."""
    if held is None:
        return new
    both = held.unionByName(new, allowMissingColumns=True)
    population = Population.of(both, _design(settings, Uniform()))
    keys = {name: F.col(stored) for name, stored in STORED_KEYS.items()}
    rows = extended(population.rows, {**keys, QUOTA: F.lit(settings.n)})
    return without_helpers(smallest_by_sorting(rows, population.groups, settings.n, extra=0))


def _design(settings: Settings, key: Uniform | Weighted) -> Design:
    return Design(Each(settings.n), by=settings.by or None, key=key, purpose="store")


def _with_stored_keys(keyed: DataFrame) -> DataFrame:
    keys = {stored: F.col(name) for name, stored in STORED_KEYS.items()}
    return without_helpers(extended(keyed, keys))


def _unix_seconds(df: DataFrame, name: str) -> Column:
    """Dates and times without a zone count as UTC, so that every session agrees on them."""
    field = find_field(df, "time_col", name)
    if isinstance(field.type, T.TimestampType):
        return F.unix_micros(field.column) / 1e6
    if isinstance(field.type, T.DateType | T.TimestampNTZType):
        days = F.unix_date(field.column.cast("date")) * 86_400.0
        if isinstance(field.type, T.DateType):
            return days
        seconds = F.date_part(F.lit("second"), field.column).cast("double")
        return days + F.hour(field.column) * 3600 + F.minute(field.column) * 60 + seconds
    raise TypeError(
        f"time_col {name!r} is a {field.type.simpleString()}; "
        "make it a timestamp or date, with to_timestamp or timestamp_seconds"
    )
