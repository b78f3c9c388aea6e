"""What every step of a plan is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame

from spark_reservoir.core.allocation import Each
from spark_reservoir.dataframe.census import Census
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.plans.ranking import smallest_by_sorting
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import Quotas
from spark_reservoir.spark.columns import helper

# The key under which a row's group was looked for, or null if the group was kept whole.
THRESHOLD = helper("threshold")


@dataclass(frozen=True)
class Request:
    """Find each group's quota of smallest keys."""

    call: Call
    # The rows, or the distinct clusters, and the same with their keys.
    units: Population
    keyed: DataFrame
    # The quotas, if the design has already counted the groups to set them.
    counted: Quotas | None = None

    @cached_property
    def quotas(self) -> Quotas:
        return self.counted or Quotas.of(Census.take(self.units, self.call.pins), self.call.seed)

    @property
    def largest(self) -> int:
        quota = self.call.design.quota
        return quota.n if isinstance(quota, Each) else self.quotas.largest

    @property
    def extra(self) -> int:
        """1 to keep each group's runner-up too, and add CHOSEN and NEXT_KEY."""
        return int(self.call.design.needs_runner_up)

    def by_sorting(self, rows: DataFrame) -> DataFrame:
        """Pin the smallest keys among rows that have QUOTA."""
        best = smallest_by_sorting(rows, self.units.groups, self.largest, self.extra)
        return self.call.pins.pin(best)


@dataclass(frozen=True)
class Picked:
    rows: DataFrame
    # They are few enough to be checked in one task.
    few: bool
    # If a threshold was used, how many rows the groups that have one must have given.
    due: int | None = None
    # The quotas, if they rest on a count that these rows must bear out.
    quotas: Quotas | None = None
