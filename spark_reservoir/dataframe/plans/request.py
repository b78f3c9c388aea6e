"""What every step of a plan is given, and what it returns."""

from dataclasses import dataclass, replace
from functools import cached_property

from pyspark.sql import DataFrame

from spark_reservoir.core.designs.allocation import Each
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

    @classmethod
    def of(cls, call: Call, units: Population, seed: int) -> "Request":
        """Count the groups if the design needs that, and key the units."""
        design = call.design
        quotas = Quotas.of(Census.take(units, call.pins), call.seed) if design.needs_sizes else None
        if design.by_position:
            seed = design.position_seed(seed, quotas.total if quotas else 0)
        return cls(replace(call, seed=seed), units, units.keyed(seed), quotas)

    @cached_property
    def quotas(self) -> Quotas:
        return self.counted or Quotas.of(Census.take(self.units, self.call.pins), self.call.seed)

    @property
    def largest(self) -> int:
        quota = self.call.design.quota
        return quota.n if isinstance(quota, Each) and not self.counted else self.quotas.largest

    @property
    def extra(self) -> int:
        """1 to keep each group's runner-up too, and add CHOSEN and NEXT_KEY."""
        return int(self.call.design.needs_runner_up)

    @cached_property
    def rows(self) -> DataFrame:
        """`keyed`, as a step should read it to find the quotas."""
        if self.call.fetcher is None:
            return self.keyed
        one_group = self.call.design.takes_first_n and not self.units.groups
        return self.call.narrowed(self.keyed, self.largest if one_group else self.quotas.total)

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
