"""Keeps a store fair after it loses rows. docs/store-format.md describes how they are saved.

Once a group has dropped a row, the rows above its largest held key are gone. If it later has room,
a new row with such a key must not enter, or new rows would be held more often than old ones. So
that key is saved as the group's threshold, and it never rises.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe import keys
from spark_reservoir.dataframe.keys import KEY
from spark_reservoir.dataframe.plans.ranking import rank_within
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import extended, helper, is_collated, without_helpers
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql, within
from spark_reservoir.store.schema import STORED_KEYS, THRESHOLD_OF

_GROUP, _LIMIT, _RANK, _SIZE = map(helper, ["group_hash", "limit", "rank", "size"])


def with_thresholds(population: Population, n: int, dropped_at: int, pins: Pins) -> DataFrame:
    """Keep each group's n smallest keys under its threshold, and a row for each threshold.

    The population's rows have KEY and TIE, and may include thresholds. A group with `dropped_at`
    rows or more counts as having dropped one.
    """
    rows, groups = population.rows, population.groups
    if THRESHOLD_OF not in rows.columns:
        rows = rows.withColumn(THRESHOLD_OF, F.lit(None).cast("long"))
    is_row = f"{THRESHOLD_OF} IS NULL"
    rows = extended(rows, {_GROUP: f"coalesce({THRESHOLD_OF}, {_group_hash(population)})"})
    limit = f"min(if({is_row}, NULL, {KEY})) OVER (PARTITION BY {_GROUP})"
    rows = extended(rows, {_LIMIT: limit}).where(f"{_LIMIT} IS NULL OR {KEY} <= {_LIMIT}")
    peers = [_GROUP, THRESHOLD_OF, *groups]
    size = f"count(*) OVER ({within(peers, KEY)})"
    rows = extended(rows, {_RANK: rank_within(peers), _SIZE: size})
    rows = pins.pin(rows.where(f"{_RANK} <= {n}"))
    limits = rows.where(f"NOT {is_row} OR {_RANK} = {n} AND {_SIZE} >= {dropped_at}")
    limits = limits.groupBy(F.col(_GROUP).alias(THRESHOLD_OF)).agg(
        F.min(KEY).alias(STORED_KEYS[KEY])
    )
    return without_helpers(rows.where(is_row)).unionByName(limits, allowMissingColumns=True)


def check_groups(population: Population) -> None:
    """A threshold is saved under its group's hash, which must not depend on the spelling."""
    for field in (field for field in population.by if is_collated(field.type)):
        raise TypeError(
            f"by column {field.name!r} holds collated text, which a store cannot group by; "
            "give it the collation UTF8_BINARY, after lower() if letter case should not count"
        )


def _group_hash(population: Population) -> Sql:
    """The same in every store."""
    check_groups(population)
    fields = zip(population.groups, population.by, strict=True)
    columns = [(keys.without_names(name, field.type), field.type) for name, field in fields]
    return keys.seeded_hash(0, "threshold", keys.hashable(columns) or ["0"])
