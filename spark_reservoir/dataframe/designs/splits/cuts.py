"""Splits and folds: sort each group by key, and cut it in several places."""

from dataclasses import dataclass, replace
from itertools import accumulate

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.allocation import Parts
from spark_reservoir.core.designs.design import Clusters
from spark_reservoir.core.designs.evenness import MIN_TESTED_GROUPS
from spark_reservoir.core.designs.rounding import round_parts
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import planner, validity
from spark_reservoir.dataframe.census import DEALT, SIZE, Census
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.designs.splits.parts import lasting_input
from spark_reservoir.dataframe.engine import Call, NeedsPinError
from spark_reservoir.dataframe.keys import TIE, as_uniform
from spark_reservoir.dataframe.plans import cutoffs
from spark_reservoir.dataframe.plans.cutoffs import CUTOFFS, RANKS, Cutoffs, cutoff, reaches
from spark_reservoir.dataframe.reuse import Draws
from spark_reservoir.spark.columns import extended, only_helpers, without_helpers
from spark_reservoir.spark.sql import Sql, literal


@dataclass(frozen=True)
class Cut:
    """The rows of `call`, keyed by its seed, and where each later part of each group starts."""

    call: Call
    cutoffs: Cutoffs
    sizes: list[int]
    # The parts, if the plan pinned each on its own.
    copies: list[DataFrame] | None = None

    @property
    def rows(self) -> DataFrame:
        return self.cutoffs.attach(self.call.population.keyed(self.call.seed))

    def parts(self) -> list[DataFrame]:
        if self.copies is not None:
            return self.copies
        rows, parts = self.rows, []
        for index in range(len(self.sizes)):
            part = rows.where(f"NOT {reaches(cutoff(index))}")
            parts.append(without_helpers(part.where(reaches(cutoff(index - 1))) if index else part))
        return parts

    def numbered(self, column: str) -> DataFrame:
        number = F.expr(f"coalesce({cutoffs.count_reached(len(self.sizes) - 1)}, 0)")
        return without_helpers(extended(self.rows, {column: number}))

    def handed_over(self) -> "Cut":
        """Keep whatever the parts read."""
        pins = self.call.pins
        if self.copies is not None:
            return replace(self, copies=[pins.hand_over(part) for part in self.copies])
        call = replace(self.call, population=lasting_input(self.call))
        return replace(self, call=call, cutoffs=self.cutoffs.handed_over(pins))


def draw(call: Call) -> Cut:
    population, design, plan, pins = call.population, call.design, call.plan, call.pins
    assert isinstance(design.quota, Parts)
    shares, units = design.quota.shares, population
    if isinstance(design.unit, Clusters):
        units = clusters.distinct(call)
    elif plan.pins_keys:
        units = population.holding(pins.pin(only_helpers(population.rows)))
    census = Census.take(units, pins)
    if isinstance(design.unit, Clusters):
        faults.check_enough_clusters(design, population.id_names, census.rows)
    if plan.tests_keys:
        seed = Draws.of(units).unused_seed(call.seed, pins)
    else:
        # Positions repeat in a split of one of these parts. Its size differs, so it joins the seed.
        seed = derive_seed(call.seed, census.rows)
    call = replace(call, seed=seed)

    rounded = round_parts(census.sizes, shares, seed)
    sizes = [sum(row[part] for row in rounded) for part in range(len(shares))]
    if plan.pins_parts and any(0 < size < planner.MIN_COPIED_ROWS for size in sizes):
        raise NeedsPinError
    layout = _layout(population.rows) if plan.pins_parts else None
    ends = [list(accumulate(row))[:-1] for row in rounded]
    cut = Cut(call, _find_cutoffs(call, census, ends), sizes)
    if population.has_unique_ids:
        # Rows that share an id fall in one part, which changes a size only on a cut-off.
        on_cutoff = f"array_contains({CUTOFFS}.{TIE}, {TIE})"
        validity.check_some_ids(population, cut.rows, census.rows, plan, also=on_cutoff)
    return (cut if layout is None else _with_copies(cut, layout)).handed_over()


def _find_cutoffs(call: Call, census: Census, ends: list[list[int]]) -> Cutoffs:
    """For each group size, `ends` has the running totals of the parts but the last."""
    if not ends:
        return Cutoffs([])
    keys = census.population.keyed(call.seed)
    if not census.strata.keys:
        ranks = [end + 1 for end in ends[0] if end < census.rows]
        if (found := cutoffs.in_bands(keys, ranks, census.rows)) is not None:
            return found
    dealt = census.deal(ends, _seed_for_turns(call, census))
    starts = dealt.adding({RANKS: f"transform({DEALT}, before -> before + 1)"})
    return cutoffs.find(keys, starts, len(ends[0]), census.largest, call.pins)


def _seed_for_turns(call: Call, census: Census) -> int:
    """A group's turn decides which way it is rounded, so an earlier split selects on turns too."""
    if not call.plan.tests_keys or census.strata.length < MIN_TESTED_GROUPS:
        return call.seed

    def turn(seed: int) -> Sql:
        return as_uniform(f"{census.population.group_hash(seed)} ^ {literal(-(2**63))}")

    groups = census.strata.table.select(*census.strata.keys, SIZE)
    return Draws(groups, turn, [SIZE], [SIZE], any_stretch=True).unused_seed(call.seed, call.pins)


def _with_copies(cut: Cut, layout: tuple[int, int]) -> Cut:
    """Pin each part from a scan of its own, and check that all scans numbered the rows alike."""
    copies = [cut.call.pins.pin(part, read_next=True) for part in cut.parts()]
    sizes, marks = zip(*map(_layout, copies), strict=True)
    if list(sizes) != cut.sizes or sum(marks) != layout[1]:
        raise NeedsPinError
    return replace(cut, copies=copies)


def _layout(rows: DataFrame) -> tuple[int, int]:
    """The number of rows, and a sum that changes if any is in another partition."""
    marks = rows.selectExpr("hash(spark_partition_id()) % 1000003 AS mark")
    ((count, mark),) = marks.selectExpr("count(*)", "coalesce(sum(mark), 0)").collect()
    return count, mark
