"""What the kinds of split share: rows that carry the number of their part."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import extended, helper, without_helpers
from spark_reservoir.spark.sql import Sql, literal

PART = helper("part")


@dataclass(frozen=True)
class Numbered:
    """Rows with PART. Whatever pins they read have been handed over."""

    rows: DataFrame
    count: int

    def parts(self) -> list[DataFrame]:
        return [without_helpers(self.rows.where(f"{PART} = {i}")) for i in range(self.count)]

    def numbered(self, column: str) -> DataFrame:
        return without_helpers(extended(self.rows, {column: F.expr(f"coalesce({PART}, 0)")}))


def lasting_input(call: Call) -> Population:
    """Keep the input's pin, if it has one. Other input stays as it is, so it is never copied."""
    if not call.plan.pins_input:
        return call.population
    return call.population.holding(call.pins.hand_over(call.population.rows))


def by_range(uniform: str, shares: Sequence[Fraction]) -> Sql:
    """The part whose stretch of (0, 1) holds the number in this column."""
    ends = [literal(float(end)) for end in accumulate(shares)]

    def search(first: int, last: int) -> Sql:
        if first == last:
            return str(first)
        middle = (first + last) // 2
        below, above = search(first, middle), search(middle + 1, last)
        return f"if({uniform} < {ends[middle]}, {below}, {above})"

    return search(0, len(shares) - 1)
