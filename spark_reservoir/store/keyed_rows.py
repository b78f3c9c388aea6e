"""Rows with their stored keys: drawn from a batch, and combined with those already held."""

from math import log

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.dataframe.keys import KEY
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.dataframe.ranking import smallest_by_sorting
from spark_reservoir.dataframe.selection import Selection
from spark_reservoir.spark.columns import (
    extended,
    find_field,
    without_helpers,
)
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.store.schema import STORED_KEYS
from spark_reservoir.store.settings import Settings


def draw(df: DataFrame, settings: Settings, seed: int, pins: Pins) -> tuple[DataFrame, int]:
    """Return the rows of a batch that could enter the store, and the batch's count."""
    time_col, half_life = settings.time_col, settings.half_life_seconds
    named: list[tuple[str, str | None]] = [("by", name) for name in settings.by]
    named += [("weight", settings.weight), ("time_col", time_col)]
    decisive = [find_field(df, *pair).column for pair in named if pair[1] is not None]
    pinned = not Lineage(df.select(F.lit(0), *decisive)).same_rows
    if pinned:
        df = pins.scratch(df)  # the count must describe the rows that are drawn
    seconds = F.lit(0) if time_col is None else _unix_seconds(df, time_col)
    weight = settings.weight or (None if time_col is None else F.lit(1.0))
    population = Population.of(df, by=settings.by or None, weight=weight)
    if pinned:
        population = population.pinned_as(population.rows)

    ((count, timed),) = df.select(F.count("*"), F.count(seconds)).collect()
    if timed < count:
        raise ValueError(
            f"time_col {time_col!r} holds null in {count - timed} rows; "
            "filter them out, or give them a time"
        )
    keyed = population.keyed(seed)
    if half_life is not None:
        # Forward decay (Cormode, 2009): new rows gain weight, so stored keys never change.
        keyed = keyed.withColumn(KEY, F.col(KEY) - seconds * (log(2) / half_life))
    best = Selection(population, keyed, pins, shifted=half_life is not None).select(settings.n)
    return _with_stored_keys(best), count


def combine(held: DataFrame | None, new: DataFrame, settings: Settings) -> DataFrame:
    """Keep each group's n smallest keys of both."""
    if held is None:
        return new
    population = Population.of(
        held.unionByName(new, allowMissingColumns=True), by=settings.by or None
    )
    keys = {name: F.col(stored) for name, stored in STORED_KEYS.items()}
    rows = extended(population.rows, {**keys, QUOTA: F.lit(settings.n)})
    return without_helpers(smallest_by_sorting(rows, population.groups, settings.n, extra=0))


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
