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
    cutoff_near_end,
    find_cutoffs,
    reaches,
    with_cutoffs,
)
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.pinning import Pins
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import QUOTA, Quotas, equal_quotas
from spark_reservoir.dataframe.ranking import CHOSEN, NEXT_KEY, smallest_by_sorting
from spark_reservoir.dataframe.strata import Strata
from spark_reservoir.dataframe.thresholds import THRESHOLD, Candidates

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
            quota = equal_quotas(self._census(quota + self._extra), quota)
        best = None
        if not self.pins.lazy and not self.shifted:
            candidates = thresholds.find_candidates(self.keyed, quota, self._extra)
            best = None if candidates is None else self.among(candidates, quota)
        return self._chosen(self._among_all(quota) if best is None else best)

    def among(self, candidates: Candidates, quotas: Quotas) -> DataFrame | None:
        """Select among the candidates, or return None if some group has too few of them."""
        rows, key_range = candidates.rows, candidates.key_range
        if self.pins.lazy:
            return self._by_sorting(rows, quotas.largest)
        if candidates.most <= TASK_LIMIT:
            best = self._by_sorting(rows, quotas.largest)
        else:
            rows = self.pins.result(rows, read_next=True)
            if key_range and not self.population.groups:
                found = cutoff_near_end(rows, quotas.largest + 1, key_range)
                if found is not None:
                    return _compacted(self._up_to(with_cutoffs(rows, [found])), quotas.total)
            cut = self._with_cutoffs(rows, quotas, candidates.most, key_range, self.pins.result)
            best = _compacted(self._up_to(cut), quotas.total)
        # No group can give more than its due, so the right total means that each gave all of it.
        if best.where(F.col(THRESHOLD).isNotNull()).count() == candidates.due:
            return best
        self.pins.discard_results()
        return None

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

    def _census(self, needed: int) -> Census:
        population = self.population
        few_each = bool(population.groups) and needed <= thresholds.MAX_LANES
        if few_each and not population.weight and not self.pins.lazy and population.keys_hold_still:
            return Census.take(population, self.pins, self.keyed, thresholds.ceiling(needed))
        return Census.take(population, self.pins)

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
        best = self._up_to(self._with_cutoffs(rows, quotas, census.largest, 1.0, self.pins.scratch))
        if self.pins.lazy:
            return best  # coalescing it would run the whole scan in a few tasks
        return _compacted(self.pins.result(best), min(quotas.total, census.rows))

    def _by_sorting(self, rows: DataFrame, largest: int) -> DataFrame:
        best = smallest_by_sorting(rows, self.population.groups, largest, self._extra)
        return self.pins.result(best)

    def _with_cutoffs(
        self, rows: DataFrame, quotas: Quotas, most: int, key_range: float | None, pin: Step
    ) -> DataFrame:
        def add_ranks(keys: DataFrame) -> DataFrame:
            runner_up = F.col(QUOTA).cast("long") + 1
            return extended(quotas.attach(keys), {RANKS: F.array(runner_up)})

        groups, length = self.population.groups, quotas.strata.length
        table = find_cutoffs(rows, groups, add_ranks, length, most, key_range or 1.0)
        if not quotas.equal and QUOTA not in rows.columns:
            rows = quotas.attach(rows)  # drops the groups that have none
        return attach_cutoffs(rows, Strata(table, groups, length), pin)

    def _up_to(self, rows: DataFrame) -> DataFrame:
        """Keep the rows before the cut-off, which is the runner-up."""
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
