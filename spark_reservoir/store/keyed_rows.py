"""Rows with their stored keys: drawn from a batch, and combined with those already held."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.allocation import Each
from spark_reservoir.core.designs.design import Decayed, Design, Ids, Positions, Uniform, Weighted
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import engine, validity
from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.dataframe.plans.ranking import smallest_by_sorting
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended, find_field, without_helpers
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.store import latest
from spark_reservoir.store.manifest import Manifest
from spark_reservoir.store.schema import STORED_KEYS
from spark_reservoir.store.settings import Settings
from spark_reservoir.store.thresholds import check_groups, with_thresholds


@dataclass(frozen=True)
class Offer:
    # The rows of a batch that could enter the store, and the held rows that it does not replace.
    new: DataFrame
    held: DataFrame | None
    count: int


@contextmanager
def offered(
    df: DataFrame, held: DataFrame | None, manifest: Manifest, batch: str
) -> Iterator[Offer]:
    settings = manifest.settings
    key = Uniform() if settings.weight is None else Weighted(settings.weight)
    time = None if settings.time_col is None else _time(df, settings)
    if settings.half_life_seconds is not None:
        key = Decayed(settings.weight or F.lit(1.0), time, settings.half_life_seconds)
    # One row more shows that a group has had to drop some.
    design = replace(_design(settings, key), quota=Each(settings.n + manifest.has_thresholds))

    def best_of(call: engine.Call, units: Population) -> Offer:
        new = _with_stored_keys(select(Request(call, units, units.keyed(call.seed))))
        if not settings.id:
            return Offer(new, held, call.population.size)
        if settings.is_plain:
            # An id keeps its key, so these rows hold each resent id, or push its old row out.
            latest.check_no_nulls(units)
            kept = None if held is None else without_ids_of(held, new, settings)
            return Offer(new, kept, call.population.size)
        known = new if held is None else new.unionByName(held, allowMissingColumns=True)
        ids = latest.offered_ids(call, units, known, call.plan.tasks_for(2 * manifest.rows))
        kept = None if held is None else _without(_keyed(held, settings), ids)
        return Offer(new, kept, call.population.size)

    def draw(call: engine.Call) -> Offer:
        population = call.population
        if held is None:
            check_groups(population)
        if time is not None and (nulls := population.rows.where(time.isNull()).count()):
            raise ValueError(
                f"time_col {settings.time_col!r} holds null in {nulls} rows; "
                "filter them out, or give them a time"
            )
        try:
            # In a large batch, only the repeats of ids that are or could be held are looked for.
            if settings.id and population.size <= validity.CHECKED_IDS:
                every = extended(population.rows, {TIE: population.tie(call.seed)})
                validity.check_ids(population, every, call.plan.tasks_for(population.size))
            return best_of(call, population)
        except faults.RepeatedIdError:
            return best_of(replace(call, fetcher=None), latest.one_row_each(call, time))

    with engine.run(df, design, _seed(manifest, batch), draw) as (offer, _):
        yield offer


def combine(held: DataFrame | None, new: DataFrame, manifest: Manifest, pins: Pins) -> DataFrame:
    """Keep each group's n smallest keys of both."""
    if held is None and not manifest.has_thresholds:
        return new
    both = new if held is None else held.unionByName(new, allowMissingColumns=True)
    population, n = _keyed(both, manifest.settings), manifest.settings.n
    if manifest.has_thresholds:
        return with_thresholds(population, n, n + 1, pins)
    rows = extended(population.rows, {QUOTA: F.lit(n)})
    return without_helpers(smallest_by_sorting(rows, population.groups, n, extra=0))


def without_ids_of(held: DataFrame, rows: DataFrame, settings: Settings) -> DataFrame:
    """The held rows whose ids these rows do not have, and all thresholds."""
    ours, theirs = (Population.of(each, _design(settings, Uniform())) for each in (held, rows))
    return _without(ours, theirs.rows.select(*theirs.ids))


def _without(held: Population, ids: DataFrame) -> DataFrame:
    return without_helpers(held.rows.join(ids, held.ids, "left_anti"))


def in_format_2(rows: DataFrame, manifest: Manifest, pins: Pins) -> DataFrame:
    """Format 1 does not say which groups have dropped rows, so any that is full may have."""
    if manifest.has_thresholds:
        return rows
    n = manifest.settings.n
    dropped_at = n if manifest.count > manifest.rows else n + 1
    return with_thresholds(_keyed(rows, manifest.settings), n, dropped_at, pins)


def _seed(manifest: Manifest, batch: str) -> int:
    """An id keeps its key in every batch. In a plain store, `sample` gives it the same key."""
    if not manifest.settings.id:
        return derive_seed(manifest.seed, "batch", batch)
    if manifest.settings.is_plain:
        return Design.sample(1).key_seed(manifest.seed)
    return derive_seed(manifest.seed, "store ids")


def _keyed(rows: DataFrame, settings: Settings) -> Population:
    population = Population.of(rows, _design(settings, Uniform()))
    keys = {name: F.col(stored) for name, stored in STORED_KEYS.items()}
    return population.holding(extended(population.rows, keys))


def _design(settings: Settings, key: Uniform | Weighted) -> Design:
    unit = Ids(settings.id) if settings.id else Positions()
    return Design(Each(settings.n), settings.by or None, unit, key, purpose="store")


def _with_stored_keys(keyed: DataFrame) -> DataFrame:
    keys = {stored: F.col(name) for name, stored in STORED_KEYS.items()}
    return without_helpers(extended(keyed, keys))


def _time(df: DataFrame, settings: Settings) -> Column:
    """In Unix seconds. Times without a zone count as UTC, so that every session agrees on them."""
    name = settings.time_col
    field = find_field(df, "time_col", name)
    if settings.half_life_seconds is None and isinstance(field.type, T.NumericType):
        return field.column  # it only puts an id's rows in order, as a version number does too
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
