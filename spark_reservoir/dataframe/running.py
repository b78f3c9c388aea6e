"""Running totals in the order of the keys, without ever putting a group in one task.

The range of the keys is cut into cells. One pass adds up each cell, and a window over those few
sums says what comes before each. Only the cells that matter then have their rows put in order.
Amounts are whole numbers, so the order in which they are added changes nothing.
"""

from dataclasses import dataclass
from math import isqrt

from pyspark.sql import DataFrame

from spark_reservoir.dataframe.histograms import BEFORE, ROWS, histogram
from spark_reservoir.dataframe.keys import TIE, UNIFORM
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql, literal, within

AMOUNT = helper("amount")  # a long, of each row
CELL = helper("cell")
TOTAL = helper("total")  # of the group
START, END = helper("start"), helper("end")  # the running total before and after a cell or a row

_MAX_CELLS = 2**20
# Every task adds up every cell, so one costs as much as sorting this many rows (on 18 million).
_CELL_COST = 25


@dataclass(frozen=True)
class Running:
    # A pinned row for each group and cell, with START, END and TOTAL.
    cells: DataFrame
    groups: list[str]
    cell_of_row: Sql

    @classmethod
    def of(cls, rows: DataFrame, groups: list[str], work: int, pins: Pins) -> "Running":
        """`rows` have UNIFORM and AMOUNT. `work` is the largest group's size times its points.

        Adding up the cells and sorting the rows of those that hold a point then cost the same.
        """
        count = min(isqrt(work // _CELL_COST) + 2, _MAX_CELLS)
        cell = f"floor({UNIFORM} * {literal(count)})"
        cells = histogram(extended(rows, {CELL: cell}), groups, [CELL], f"sum({AMOUNT})")
        total = f"sum({ROWS}) OVER ({within(groups, CELL)})"
        cells = extended(cells, {START: BEFORE, END: f"{BEFORE} + {ROWS}", TOTAL: total})
        return cls(pins.pin(cells.drop(BEFORE, ROWS)), groups, cell)

    def placed(self, rows: DataFrame, cells: DataFrame, carried: list[str]) -> DataFrame:
        """The rows in these cells, with their own START and END, and the `carried` columns."""
        held = Lookup.counted(cells, [*self.groups, CELL])
        rows = extended(rows.drop(CELL), {CELL: self.cell_of_row})
        rows = held.attach(rows, [START, *carried]).withColumnRenamed(START, BEFORE)
        order = f"{within(held.keys, CELL)} ORDER BY {UNIFORM}, {TIE} ROWS UNBOUNDED PRECEDING"
        rows = extended(rows, {END: f"{BEFORE} + sum({AMOUNT}) OVER ({order})"})
        return extended(rows.drop(BEFORE), {START: f"{END} - {AMOUNT}"})
