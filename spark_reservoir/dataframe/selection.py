"""Selection: each group's quota of smallest keys. This chooses the plan, and checks its rows."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_reservoir.dataframe import validity, wide_rows
from spark_reservoir.dataframe.ceilings import MAX_LANES
from spark_reservoir.dataframe.census import Census
from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.dataframe.plans import TASK_LIMIT, Plans
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import Quotas, equal_quotas
from spark_reservoir.dataframe.ranking import CHOSEN, NEXT_KEY, TOP_LIMIT
from spark_reservoir.spark.columns import extended, only_helpers
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import any_null

# Below this size, sorting everything takes less time than one more job.
SMALL_BYTES = 4 * 2**20
# Above this n, more rows pass the one-pass filter than a cheap count is worth.
ONE_PASS_LIMIT = 5_000
# The most rows that one task is given to merge, at n from each partition.
FUNNEL_LIMIT = 1_000_000


@dataclass(frozen=True)
class Selection:
    population: Population
    # The population's rows with their keys.
    keyed: DataFrame
    pins: Pins
    # Whether the result needs NEXT_KEY.
    next_key: bool = False
    # The keys were shifted after the population drew them, so no threshold can predict them.
    shifted: bool = False

    def select(self, quota: int | Quotas) -> DataFrame:
        """Return the chosen rows with their helper columns, checked and pinned."""
        largest = quota if isinstance(quota, int) else quota.largest
        if largest == 0:
            return extended(self.keyed, {NEXT_KEY: "0D"}).limit(0)
        rows = None
        if largest <= wide_rows.MAX_ROWS and self._can_fetch_later():
            rows = self._keys_first(quota)
        return self._by_plan(self.population.packed(self.keyed), quota) if rows is None else rows

    def _by_plan(self, keyed: DataFrame, quota: int | Quotas) -> DataFrame:
        plans = Plans(self.population, keyed, self.pins, self._extra)
        if isinstance(quota, int):
            if self._suits_one_pass(quota):
                return self._checked(plans.in_one_pass(quota), few=True)
            if self._suits_ceilings(quota) and (best := plans.under_ceilings(quota)) is not None:
                return self._checked(best, few=False)
            quota = equal_quotas(Census.take(self.population, self.pins), quota)
        best = None if self.pins.lazy or self.shifted else plans.under_thresholds(quota)
        best = plans.among_all(quota) if best is None else best
        return self._checked(best, few=quota.total <= TASK_LIMIT)

    def _keys_first(self, quota: int | Quotas) -> DataFrame | None:
        """Select from the helper columns alone, then fetch the rest of each chosen row."""
        chosen = Lookup.counted(self._by_plan(only_helpers(self.keyed), quota), [TIE])
        self.pins.discard_results()
        if chosen.length > wide_rows.MAX_ROWS:
            return None
        rows = self.pins.result(wide_rows.fetch(self.keyed, chosen))
        if rows.count() == chosen.length:
            return rows
        self.pins.discard_results()
        return None

    def _can_fetch_later(self) -> bool:
        return not self.pins.lazy and wide_rows.can_fetch(self.population)

    def _suits_one_pass(self, quota: int) -> bool:
        fits_top_n = not self.population.groups and quota <= TOP_LIMIT
        if self.pins.lazy and (fits_top_n or not self.population.keys_hold_still):
            return True
        lineage = self.population.lineage
        if lineage.bytes <= SMALL_BYTES:
            return True
        if not fits_top_n or quota * lineage.partitions > FUNNEL_LIMIT:
            return False
        if self.shifted or not lineage.cheap:
            return True
        return self.population.has_fresh_uniform_keys and quota <= ONE_PASS_LIMIT

    def _suits_ceilings(self, quota: int) -> bool:
        population = self.population
        few_each = bool(population.groups) and quota + self._extra <= MAX_LANES
        uniform = population.weight is None and not self.shifted
        return few_each and uniform and not self.pins.lazy and population.keys_hold_still

    @property
    def _extra(self) -> int:
        """Ids need the runner-up too, or a repeat that straddles the cut-off would go unseen."""
        return int(self.next_key or self.population.has_unique_ids)

    def _checked(self, best: DataFrame, few: bool) -> DataFrame:
        """Check the rows, in one task if they are `few`, and drop the runners-up."""
        population = self.population
        if population.has_unique_ids:
            # A null id is a fault only in a chosen row.
            best = best.where(f"{CHOSEN} OR NOT {any_null(population.ids)}")
        if self.pins.lazy:
            best = validity.guarded(population, best)
        else:
            validity.check_rows(population, best, few)
        return best.where(CHOSEN) if self._extra else best
