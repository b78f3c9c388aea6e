"""Tables with one row per group, and the way their columns reach each row of the group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.sql import Sql, any_null, literal

# Tables up to this many rows are broadcast, at about 100 bytes of driver memory a row.
BROADCAST_LIMIT = 1_000_000


@dataclass(frozen=True)
class Lookup:
    """With no `groups`, the table has one row of numbers, which describes all rows."""

    table: DataFrame
    groups: list[str]
    # At least the number of rows in the table.
    length: int
    # Whether a group in the table may be null. Spark joins faster if none is.
    has_null: bool = True

    @classmethod
    def counted(cls, table: DataFrame, groups: list[str]) -> "Lookup":
        ((length, nulls),) = table.selectExpr("count(*)", f"count_if({any_null(groups)})").collect()
        return cls(table, groups, length, nulls > 0)

    def adding(self, added: Mapping[str, Sql]) -> "Lookup":
        return replace(self, table=extended(self.table, added))

    def attach(self, rows: DataFrame, columns: Sequence[str], how: str = "inner") -> DataFrame:
        """Give each row its group's values of `columns`. Null and NaN are groups like any other."""
        if not self.groups:
            (found,) = self.table.select(*columns).collect()
            return extended(rows, {name: literal(found[name]) for name in columns})
        renamed = {helper(f"stratum{i}"): name for i, name in enumerate(self.groups)}
        table = self.table.select(*aliased(renamed), *columns)
        # A pin inherits size estimates from its source, so Spark's own choice would be blind.
        table = table.hint("broadcast" if self.length <= BROADCAST_LIMIT else "merge")
        equals = "<=>" if self.has_null else "="
        condition = " AND ".join(f"{name} {equals} {alias}" for alias, name in renamed.items())
        return rows.join(table, F.expr(condition), how).drop(*renamed)
