"""The rows to draw from, with the caller's groups, ids and weights as helper columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.checks import check_new_name
from spark_reservoir.core.designs.allocation import Budget
from spark_reservoir.core.designs.design import Clusters, Decayed, Design, Ids, Positions, Weighted
from spark_reservoir.dataframe import keys
from spark_reservoir.dataframe.facts import InputFacts
from spark_reservoir.spark.columns import (
    Field,
    extended,
    find_aggregate,
    find_comparable_fields,
    find_number,
    helper,
    is_collated,
    is_helper,
)
from spark_reservoir.spark.sql import Sql, literal

WEIGHT, TIME = helper("weight"), helper("time")
_BARRIER = helper("barrier")
# Keeps the helper columns from ever being none, which Spark cannot always pin.
_PRESENT = helper("present")


@dataclass(frozen=True)
class Population:
    design: Design
    rows: DataFrame
    by: list[Field]
    # The id or cluster columns.
    id: list[Field]
    weight: Field | None
    # How many tasks should read the rows, if not one for each partition.
    tasks: int | None = None
    # A budget's cost is held in WEIGHT too, but rows that cost nothing can be drawn.
    cost: Field | None = None
    # An aggregate that the quotas need for each group.
    score: Column | None = None

    @classmethod
    def of(cls, df: DataFrame, design: Design) -> "Population":
        """Look up and check the columns that the design names."""
        unit, key = design.unit, design.key
        by, identity = find_comparable_fields(df, "by", design.by), []
        if not isinstance(unit, Positions):
            argument = "cluster" if isinstance(unit, Clusters) else "id"
            identity = find_comparable_fields(df, argument, unit.columns)
        elif design.keeps_all_rows:
            # The result is read long after it is made, so each row keeps its place as an id.
            identity = [Field("position", F.monotonically_increasing_id(), T.LongType())]
        weight = find_number(df, "weight", key.weight) if isinstance(key, Weighted) else None
        quota = design.quota
        cost = find_number(df, "cost", quota.cost) if isinstance(quota, Budget) else None
        score = find_aggregate(df, *design.aggregate) if design.aggregate else None
        for argument, name in design.added_columns.items():
            check_new_name(argument, name, df.columns)

        bare = cls(design, df, by, identity, weight, cost=cost, score=score)
        named = zip([*bare.groups, *bare.ids], [*by, *identity], strict=True)
        added: dict[str, Column | Sql] = {_PRESENT: "true"}
        added |= {name: field.column for name, field in named}
        if (number := weight or cost) is not None:
            added[WEIGHT] = number.column.cast("double")
        if isinstance(key, Decayed):
            added[TIME] = key.time
        return replace(bare, rows=extended(df, added))

    @property
    def groups(self) -> list[str]:
        return [helper(f"group{i}") for i in range(len(self.by))]

    @property
    def ids(self) -> list[str]:
        return [helper(f"id{i}") for i in range(len(self.id))]

    @property
    def by_names(self) -> list[str]:
        return [field.name for field in self.by]

    @property
    def id_names(self) -> list[str]:
        return [field.name for field in self.id]

    @property
    def has_unique_ids(self) -> bool:
        """The caller gave ids, and promised that none is null or repeats."""
        return isinstance(self.design.unit, Ids)

    @cached_property
    def size(self) -> int:
        return self.packed(self.rows).count()

    def facts(self) -> InputFacts:
        ours = self.ids if self.design.by_position else []
        deciding = (name for name in self.rows.columns if is_helper(name) and name not in ours)
        return InputFacts(self.rows.select(*deciding), self.rows)

    def holding(self, rows: DataFrame) -> "Population":
        """The same design on other rows, such as a pin of these or their distinct clusters."""
        return replace(self, rows=rows, tasks=None)

    def packed(self, rows: DataFrame) -> DataFrame:
        return rows if self.tasks is None else rows.coalesce(self.tasks)

    def keyed(self, seed: int) -> DataFrame:
        """The rows that can be drawn, with UNIFORM, KEY and TIE."""
        rows = extended(self.rows, {keys.TIE: self.tie(seed)})
        rows = extended(rows, {keys.UNIFORM: self.uniform(seed)})
        if not self.weight:
            return extended(rows, {keys.KEY: keys.UNIFORM})
        # Spark would push the filter down, and so evaluate a costly weight twice. It cannot push
        # one past a column that is not deterministic.
        rows = extended(rows, {_BARRIER: "spark_partition_id()"})
        rows = rows.where(f"CASE WHEN {_BARRIER} >= 0 THEN NOT {WEIGHT} <=> 0D END")
        key = keys.weighted_key(WEIGHT)
        if isinstance(decay := self.design.key, Decayed):
            # Forward decay (Cormode, 2009): new rows gain weight, so stored keys never change.
            key += f" - {TIME} * {literal(log(2) / decay.half_life)}"
        return extended(rows, {keys.KEY: key})

    def tie(self, seed: int) -> Sql:
        if self.id:
            return keys.seeded_hash(seed, "tie", self._id_parts)
        return "monotonically_increasing_id()"

    def uniform(self, seed: int) -> Sql:
        """Each unit's draw from (0, 1). Without ids, it is made from TIE."""
        group = self.group_parts if self.design.keys_follow_group else []
        if self.id:
            return keys.hashed_uniform(seed, "key", [*group, *self._id_parts])
        return keys.hashed_uniform(seed, "position", [*group, keys.TIE])

    @property
    def group_parts(self) -> list[Sql]:
        """What to hash for a group. Collated text is left out, as its spelling can vary."""
        typed = [(name, kind) for name, kind in self._typed_groups if not is_collated(kind)]
        return keys.hashable([(keys.without_names(name, kind), kind) for name, kind in typed])

    def group_hash(self, seed: int) -> Sql:
        """For a table with one row for each group."""
        return keys.seeded_hash(seed, "group", keys.hashable(self._typed_groups) or ["0"])

    def group_number(self, seed: int) -> Sql:
        return keys.group_number(self._typed_groups, seed)

    @property
    def _typed_groups(self) -> list[tuple[str, T.DataType]]:
        return [(name, field.type) for name, field in zip(self.groups, self.by, strict=True)]

    @property
    def _id_parts(self) -> list[Sql]:
        return keys.hashable([(n, field.type) for n, field in zip(self.ids, self.id, strict=True)])
