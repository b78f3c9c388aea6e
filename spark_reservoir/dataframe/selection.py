"""Selection: each group's quota of smallest keys, by whichever plan is quickest.

    one pass     a small n without groups, or a small input: sort what passes a stateless filter
    thresholds   count, keep the few rows under each group's threshold, and cut among those
    cut-offs     where thresholds miss or drop little: find the exact cut-offs, then filter

All of them return the rows that sorting every key would.
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe import ranking, thresholds, validity
from spark_reservoir.dataframe.census import Census
from spark_reservoir.dataframe.columns import extended
from spark_reservoir.dataframe.cutoffs import (
    RANKS,
    Step,
    attach_cutoffs,
    cutoff,
    find_cutoffs,
    reaches,
)
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.pinning import Pins
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import QUOTA, Quotas, equal_quotas
from spark_reservoir.dataframe.ranking import CHOSEN, NEXT_KEY, smallest_by_sorting
from spark_reservoir.dataframe.strata import Strata
from spark_reservoir.dataframe.thresholds import THRESHOLD, Thresholds

# Below this size, sorting everything takes less time than one more job.
SMALL_BYTES = 4 * 2**20
# Above this n, more rows pass the one-pass filter than a cheap count is worth.
ONE_PASS_LIMIT = 5_000
# The most whole rows that one task is given to sort or merge.
TASK_LIMIT = 200_000
FUNNEL_LIMIT = 1_000_000
# Above this many rows, finding cut-offs from the keys alone beats sorting whole rows.
SORT_LIMIT = 2_000_000
# Results are coalesced to partitions of at least this many rows.
_PARTITION_ROWS = 20_000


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
            return extended(self.keyed, {NEXT_KEY: F.lit(0.0)}).limit(0)
        if isinstance(quota, int):
            if self._fits_one_pass(quota):
                return self._chosen(self._in_one_pass(quota))
            quota = equal_quotas(Census.take(self.population, self.pins), quota)
        best = None if self.pins.lazy or self.shifted else self._under_thresholds(quota)
        return self._chosen(self._among_all(quota) if best is None else best)

    def cut(
        self, candidates: DataFrame, quotas: Quotas, most: int, key_range: float = 1.0
    ) -> DataFrame:
        """Select among rows that have QUOTA, about `most` of them in the largest group."""
        if most <= TASK_LIMIT or self.pins.lazy:
            return self._by_sorting(candidates, quotas.largest)
        pinned = self.pins.result(candidates)
        best = self._up_to_cutoffs(pinned, quotas, most, key_range, self.pins.result)
        return _compacted(best, quotas.total)

    @property
    def _extra(self) -> int:
        """Ids need the runner-up too, or a repeat that straddles the cut-off would go unseen."""
        return int(self.next_key or self._checks_ids)

    @property
    def _checks_ids(self) -> bool:
        return bool(self.population.id) and not self.population.clustered

    @property
    def _has_fresh_uniform_keys(self) -> bool:
        return not self.population.id and self.population.weight is None

    def _fits_one_pass(self, quota: int) -> bool:
        fits_top_n = not self.population.groups and quota <= ranking.TOP_LIMIT
        if self.pins.lazy and (fits_top_n or not self.population.keys_hold_still):
            return True
        lineage = self.population.lineage
        if lineage.bytes <= SMALL_BYTES:
            return True
        if not fits_top_n or quota * lineage.partitions > FUNNEL_LIMIT:
            return False
        if self.shifted or not lineage.cheap:
            return True
        return self._has_fresh_uniform_keys and quota <= ONE_PASS_LIMIT

    def _in_one_pass(self, quota: int) -> DataFrame:
        rows = extended(self.keyed, {QUOTA: F.lit(quota)})
        if self._has_fresh_uniform_keys and not self.population.groups:
            rows = thresholds.one_pass(rows, quota + self._extra)
        return self._by_sorting(rows, quota)

    def _under_thresholds(self, quotas: Quotas) -> DataFrame | None:
        """Select among the rows under the thresholds. None if that cannot help, or missed."""
        census = quotas.census
        hint = Thresholds.estimate(quotas, self._extra)
        if not hint.due or hint.passing > max(census.rows // 4, 2 * hint.due):
            return None
        key_range = 1.0 if self.population.weight else hint.most_passing / census.largest
        best = self.cut(hint.candidates(self.keyed), quotas, hint.most_passing, key_range)
        # No group can give more than its due, so the right total means that each gave all of it.
        if best.where(F.col(THRESHOLD).isNotNull()).count() == hint.due:
            return best
        self.pins.discard_results()
        return None

    def _among_all(self, quotas: Quotas) -> DataFrame:
        census, rows = quotas.census, self.keyed
        fits_top_n = not self.population.groups and quotas.largest <= ranking.TOP_LIMIT
        sortable = census.largest <= TASK_LIMIT
        if self.population.keys_hold_still:
            sort = sortable and census.rows <= SORT_LIMIT
        else:
            sort = sortable or fits_top_n or self.pins.lazy
        if sort:
            return self._by_sorting(quotas.attach(rows), quotas.largest)
        if not self.population.keys_hold_still:
            rows = self.pins.scratch(rows)
        best = self._up_to_cutoffs(rows, quotas, census.largest, 1.0, self.pins.scratch)
        if self.pins.lazy:
            return best  # coalescing it would run the whole scan in a few tasks
        return _compacted(self.pins.result(best), min(quotas.total, census.rows))

    def _by_sorting(self, rows: DataFrame, largest: int) -> DataFrame:
        best = smallest_by_sorting(rows, self.population.groups, largest, self._extra)
        return self.pins.result(best)

    def _up_to_cutoffs(
        self, rows: DataFrame, quotas: Quotas, most: int, key_range: float, pin: Step
    ) -> DataFrame:
        def add_ranks(keys: DataFrame) -> DataFrame:
            runner_up = F.col(QUOTA).cast("long") + 1
            return extended(quotas.attach(keys), {RANKS: F.array(runner_up)})

        groups, length = self.population.groups, quotas.strata.length
        table = find_cutoffs(rows, groups, add_ranks, length, most, key_range)
        if not quotas.equal and QUOTA not in rows.columns:
            rows = quotas.attach(rows)  # drops the groups that have none
        rows = attach_cutoffs(rows, Strata(table, groups, length), pin)
        cut = cutoff(0)
        if not self._extra:
            return rows.where(~reaches(cut))
        is_runner_up = (F.col(KEY) == cut[KEY]) & (F.col(TIE) == cut[TIE])
        rows = rows.where(~reaches(cut) | is_runner_up)
        return extended(rows, {CHOSEN: ~reaches(cut), NEXT_KEY: cut[KEY]})

    def _chosen(self, best: DataFrame) -> DataFrame:
        population = self.population
        if self._checks_ids:
            # A null id is a fault only in a chosen row.
            best = best.where(F.col(CHOSEN) | ~validity.any_null(population.ids))
        if self.pins.lazy:
            best = validity.guarded(population, best)
        else:
            if population.weight:
                extremes = [c.alias(name) for name, c in validity.weight_extremes().items()]
                validity.check_weights(population.weight, best.select(*extremes).collect()[0])
            if self._checks_ids:
                validity.check_ids(population, best)
        return best.where(CHOSEN) if self._extra else best


def _compacted(rows: DataFrame, total: int) -> DataFrame:
    return rows.coalesce(min(total // _PARTITION_ROWS + 1, 2**31 - 1))
