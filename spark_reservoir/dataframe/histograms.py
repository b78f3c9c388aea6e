"""Histograms that rank the rows of a large group without sorting it in one task.

A row's rank is the number of rows in earlier cells, plus its rank within its own cell.
"""

from pyspark.sql import DataFrame

from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.sql import Sql, within

ROWS = helper("rows")  # in the cell
BEFORE = helper("before")  # the rows in the group's earlier cells


def histogram(
    rows: DataFrame, groups: list[str], cell: list[str], size: Sql = "count(*)"
) -> DataFrame:
    """One row for each group and value of the `cell` columns, with ROWS and BEFORE.

    With another `size`, those add up an amount and not the rows.
    """
    cells = rows.groupBy(*groups, *cell).agg(*aliased({ROWS: size}))
    window = f"{within(groups, cell[0])} ORDER BY {', '.join(cell)} ROWS UNBOUNDED PRECEDING"
    return extended(cells, {BEFORE: f"sum({ROWS}) OVER ({window}) - {ROWS}"})


def holds(rank: Sql) -> Sql:
    """Whether the cell holds the row of this rank, counted from 1."""
    return f"({rank} > {BEFORE} AND {rank} <= {BEFORE} + {ROWS})"
