"""Tables with one row per group, and the way their columns reach each row of the group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F

from spark_reservoir.dataframe.columns import extended, helper

# Tables up to this many rows are broadcast, at about 100 bytes of driver memory a row.
BROADCAST_LIMIT = 1_000_000


@dataclass(frozen=True)
class Strata:
    """With no `groups`, the table has at most one row, which describes all rows."""

    table: DataFrame
    groups: list[str]
    # At least the number of rows in the table.
    length: int

    def adding(self, added: dict[str, Column]) -> "Strata":
        return replace(self, table=extended(self.table, added))

    def attach(self, rows: DataFrame, columns: Sequence[str], how: str = "inner") -> DataFrame:
        """Give each row its group's values of `columns`. Null and NaN are groups like any other."""
        renamed = {name: helper(f"stratum{i}") for i, name in enumerate(self.groups)}
        table = self.table.select(*(F.col(a).alias(b) for a, b in renamed.items()), *columns)
        # A pin inherits size estimates from its source, so Spark's own choice would be blind.
        table = table.hint("broadcast" if self.length <= BROADCAST_LIMIT else "merge")
        matches = [F.col(a).eqNullSafe(F.col(b)) for a, b in renamed.items()]
        condition = reduce(and_, matches) if matches else F.lit(True)
        return rows.join(table, condition, how).drop(*renamed.values())


def within(groups: Sequence[str], column: str) -> WindowSpec:
    """A window over each group. `column` is any number that is never NaN."""
    # A constant that Spark cannot fold away, since it logs a warning for a window over everything.
    return Window.partitionBy(*groups) if groups else Window.partitionBy(F.isnan(column))
