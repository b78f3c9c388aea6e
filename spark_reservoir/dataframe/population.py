"""The rows to draw from, with the caller's groups, ids and weights as helper columns."""

from dataclasses import dataclass, replace
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import LongType

from spark_reservoir.dataframe import keys
from spark_reservoir.spark.columns import (
    Field,
    extended,
    find_comparable_fields,
    find_weight,
    helper,
    only_helpers,
    sql_safe_names,
)
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql

WEIGHT = helper("weight")
_BARRIER, _NULLS = helper("barrier"), helper("nulls")
# Keeps the helper columns from ever being none, which Spark cannot always pin.
_PRESENT = helper("present")
# Packing leaves at least Spark's default number of shuffle partitions, each this small at most.
MIN_TASKS, _TASK_BYTES = 200, 4 * 2**20


@dataclass(frozen=True)
class Population:
    rows: DataFrame
    by: list[Field]
    id: list[Field]
    weight: Field | None
    pinned: bool = False
    # The ids are cluster values: they may be null, and rows share them.
    clustered: bool = False

    @classmethod
    def of(
        cls,
        df: DataFrame,
        *,
        by: object = None,
        id: object = None,
        cluster: object = None,
        weight: object = None,
    ) -> "Population":
        if id is not None and cluster is not None:
            raise ValueError(
                "id cannot be combined with cluster, whose values are the ids; drop id"
            )
        clustered = cluster is not None
        bare = cls(
            df,
            find_comparable_fields(df, "by", by),
            find_comparable_fields(
                df, "cluster" if clustered else "id", cluster if clustered else id
            ),
            find_weight(df, weight),
            clustered=clustered,
        )
        named = zip([*bare.groups, *bare.ids], [*bare.by, *bare.id], strict=True)
        added: dict[str, Column | Sql] = {_PRESENT: "true"}
        added |= {name: field.column for name, field in named}
        if bare.weight is not None:
            added[WEIGHT] = bare.weight.column.cast("double")
        return replace(bare, rows=extended(df, added))

    @property
    def groups(self) -> list[str]:
        return [helper(f"group{i}") for i in range(len(self.by))]

    @property
    def ids(self) -> list[str]:
        return [helper(f"id{i}") for i in range(len(self.id))]

    @property
    def has_unique_ids(self) -> bool:
        """The caller gave ids, and promised that none is null or repeats."""
        return bool(self.id) and not self.clustered

    @property
    def has_fresh_uniform_keys(self) -> bool:
        return not self.id and self.weight is None

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(only_helpers(self.rows), self.pinned)

    @property
    def keys_hold_still(self) -> bool:
        """Every evaluation gives each row the same key."""
        return self.lineage.same_rows if self.id else self.lineage.same_order

    def packed(self, rows: DataFrame) -> DataFrame:
        """Read thousands of tiny partitions in fewer tasks, as each pays to start a shuffle."""
        lineage = self.lineage
        tasks = max(MIN_TASKS, lineage.bytes / _TASK_BYTES)
        return (
            rows.coalesce(int(tasks)) if lineage.cheap and lineage.partitions > 2 * tasks else rows
        )

    def pinned_as(self, rows: DataFrame) -> "Population":
        return replace(self, rows=rows, pinned=True)

    def countable(self, pins: Pins) -> "Population":
        """Make sure that a count of these rows describes the rows that are later drawn."""
        if pins.lazy or self.lineage.same_rows:
            return self
        return self.pinned_as(pins.scratch(self.rows))

    def narrowed(self, pins: Pins) -> "Population":
        """Pin the helper columns alone, for counting and ranking."""
        rows = self.rows
        if self.lineage.parses_text:
            # Such a reader drops a malformed row only if it parses the column that is malformed.
            names = sql_safe_names(rows)
            nulls = ", ".join(f"isnull({name})" for name in names)
            rows = extended(rows.toDF(*names), {_NULLS: f"hash(array({nulls}))"})
        return self.pinned_as(pins.scratch(only_helpers(rows)))

    def identified_by_position(self) -> "Population":
        """Give each row its place in the input as an id."""
        position = Field("position", F.monotonically_increasing_id(), LongType())
        identified = replace(self, id=[position])
        return replace(identified, rows=extended(self.rows, {identified.ids[0]: position.column}))

    def keyed(self, seed: int) -> DataFrame:
        """The rows that can be drawn, with UNIFORM, KEY and TIE."""
        if self.id:
            typed = [(name, field.type) for name, field in zip(self.ids, self.id, strict=True)]
            rows = keys.with_draws_by_id(self.rows, seed, keys.hashable(typed))
        else:
            rows = keys.with_fresh_draws(self.rows, seed)
        if not self.weight:
            return extended(rows, {keys.KEY: keys.UNIFORM})
        # Spark would push the filter down, and so evaluate a costly weight twice. It cannot push
        # one past a column that is not deterministic.
        rows = extended(rows, {_BARRIER: "spark_partition_id()"})
        rows = rows.where(f"CASE WHEN {_BARRIER} >= 0 THEN NOT {WEIGHT} <=> 0D END")
        return extended(rows, {keys.KEY: keys.weighted_key(WEIGHT)})

    def group_hash(self, seed: int) -> Sql:
        typed = [(name, field.type) for name, field in zip(self.groups, self.by, strict=True)]
        return keys.seeded_hash(seed, "group", keys.hashable(typed))
