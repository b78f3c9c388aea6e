"""The plans. Each returns the rows that sorting every key would, or None if its hint missed.

one pass     sort what passes a stateless filter
ceilings     for a few rows a group: keep those under a key that is sure to be high enough
thresholds   count, keep the few rows under each group's threshold, and cut among those
cut-offs     find each group's exact cut-off from the keys alone, then filter
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_reservoir.dataframe import ceilings, cutoffs, thresholds
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.population import Population
from spark_reservoir.dataframe.quotas import QUOTA, Quotas
from spark_reservoir.dataframe.ranking import CHOSEN, NEXT_KEY, TOP_LIMIT, smallest_by_sorting
from spark_reservoir.dataframe.thresholds import THRESHOLD, Candidates
from spark_reservoir.spark.columns import extended
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal

# The most whole rows that one task is given to sort.
TASK_LIMIT = 200_000
# Without groups, trimming the excess from more candidates than this beats sorting them.
TRIM_LIMIT = 50_000
# Above this many rows, finding cut-offs from the keys alone beats sorting whole rows.
SORT_LIMIT = 2_000_000
# Results are coalesced to partitions of at least this many rows.
_PARTITION_ROWS = 20_000


@dataclass(frozen=True)
class Plans:
    population: Population
    # The population's rows with their keys.
    keyed: DataFrame
    pins: Pins
    # 1 to keep each group's runner-up too, and add CHOSEN and NEXT_KEY.
    extra: int = 0

    def in_one_pass(self, quota: int) -> DataFrame:
        rows = extended(self.keyed, {QUOTA: literal(quota)})
        if self.population.has_fresh_uniform_keys and not self.population.groups:
            rows = thresholds.one_pass(rows, quota + self.extra)
        return self._by_sorting(rows, quota)

    def under_ceilings(self, quota: int) -> DataFrame | None:
        needed = quota + self.extra
        rows, due = ceilings.under_ceilings(self.population, self.keyed, needed, self.pins)
        best = self._by_sorting(extended(rows, {QUOTA: literal(quota)}), quota)
        return self._if_complete(best, due)

    def under_thresholds(self, quotas: Quotas) -> DataFrame | None:
        candidates = thresholds.find_candidates(self.keyed, quotas, self.extra)
        return None if candidates is None else self.among(candidates, quotas)

    def among(self, candidates: Candidates, quotas: Quotas) -> DataFrame | None:
        """Select among the candidates, or return None if some group has too few of them."""
        rows, key_range = candidates.rows, candidates.key_range
        if self.pins.lazy:
            return self._by_sorting(rows, quotas.largest)
        density = candidates.most / key_range if key_range and not self.population.groups else None
        if candidates.most <= (TRIM_LIMIT if density else TASK_LIMIT):
            return self._if_complete(self._by_sorting(rows, quotas.largest), candidates.due)
        rows = self.pins.result(rows, read_next=True)
        if density and (found := cutoffs.cutoffs_in_bands(rows, [quotas.largest + 1], density)):
            return _compacted(self._up_to(cutoffs.with_cutoffs(rows, found)), quotas.total)
        cut = self._with_cutoffs(rows, quotas, candidates.most, key_range or 1.0, self.pins.result)
        return self._if_complete(_compacted(self._up_to(cut), quotas.total), candidates.due)

    def among_all(self, quotas: Quotas) -> DataFrame:
        """Needs no hint: cut-offs, or a plain sort where that is quicker."""
        census, rows = quotas.census, self.keyed
        fits_top_n = not self.population.groups and quotas.largest <= TOP_LIMIT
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
        best = smallest_by_sorting(rows, self.population.groups, largest, self.extra)
        return self.pins.result(best)

    def _if_complete(self, best: DataFrame, due: int) -> DataFrame | None:
        # No group can give more than its due, so the right total means that each gave all of it.
        counted = best.where(f"{THRESHOLD} IS NOT NULL")
        if (counted.coalesce(1) if due <= TASK_LIMIT else counted).count() == due:
            return best
        self.pins.discard_results()
        return None

    def _with_cutoffs(
        self, rows: DataFrame, quotas: Quotas, most: int, key_range: float, pin: cutoffs.Step
    ) -> DataFrame:
        def add_ranks(keys: DataFrame) -> DataFrame:
            return extended(quotas.attach(keys), {cutoffs.RANKS: f"array({QUOTA} + 1)"})

        groups, length = self.population.groups, quotas.strata.length
        table = cutoffs.find_cutoffs(rows, groups, add_ranks, length, most, key_range)
        if not quotas.equal and QUOTA not in rows.columns:
            rows = quotas.attach(rows)  # drops the groups that have none
        return cutoffs.attach_cutoffs(rows, Lookup(table, groups, length), pin)

    def _up_to(self, rows: DataFrame) -> DataFrame:
        """Keep the rows before the cut-off, which is the runner-up."""
        cut = cutoffs.cutoff(0)
        before = f"NOT {cutoffs.reaches(cut)}"
        if not self.extra:
            return rows.where(before)
        rows = rows.where(f"{before} OR {KEY} = {cut}.{KEY} AND {TIE} = {cut}.{TIE}")
        return extended(rows, {CHOSEN: before, NEXT_KEY: f"{cut}.{KEY}"})


def _compacted(rows: DataFrame, total: int) -> DataFrame:
    return rows.coalesce(min(total // _PARTITION_ROWS + 1, 2**31 - 1))
