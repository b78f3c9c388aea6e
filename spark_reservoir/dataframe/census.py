"""Group sizes. They stay in Spark: the driver learns only how many groups have each size."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame

from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.histograms import BEFORE, histogram
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import any_null, literal, literal_table

SIZE = helper("size")
MASS = helper("mass")  # the sum of the weights
SQUARES = helper("squares")  # the sum of their squares
SHRUNK_MASS = helper("shrunk_mass")  # MASS × SHRINK, which cannot overflow
SHRINK = 2.0**-64
DEALT = helper("dealt")

_GROUPS, _TOTALS, _TURN = helper("groups"), helper("totals"), helper("turn")
_HAS_NULL, _CELL = helper("has_null"), helper("cell")

# Past this many groups of one size, they are put in order by cells and not in one task.
TURN_LIMIT, _CELL_BITS = 2_000_000, 14


@dataclass(frozen=True)
class Census:
    population: Population
    strata: Lookup
    # For each group size, ascending, how many groups have it. N rows have under √(2N) sizes.
    sizes: dict[int, int]

    @classmethod
    def take(cls, population: Population, pins: Pins) -> "Census":
        groups = population.groups
        facts, summary = {SIZE: "count(*)"}, {_GROUPS: "count(*)"}
        if population.weight:
            facts = {
                SIZE: f"count_if({WEIGHT} != 0)",  # a weight of zero is never drawn
                MASS: f"sum({WEIGHT})",
                SQUARES: f"sum({WEIGHT} * {WEIGHT})",
                SHRUNK_MASS: f"sum({WEIGHT} * {literal(SHRINK)})",
                **validity.WEIGHT_EXTREMES,
            }
            summary |= validity.MERGED_EXTREMES
        table = population.packed(population.rows).groupBy(*groups).agg(*aliased(facts))
        if groups:
            table = pins.scratch(table)
            summary[_HAS_NULL] = f"max({any_null(groups)})"
            classes = table.groupBy(SIZE).agg(*aliased(summary)).collect()
            table = table.where(f"{SIZE} > 0")
        else:
            classes = extended(table, {_GROUPS: "1", _HAS_NULL: "false"}).collect()
            # Spark's optimiser evaluates a table of literals by itself, with no job.
            row = {name: literal(classes[0][name]) for name in facts}
            table = table.sparkSession.sql("VALUES (0)").select(*aliased(row))
        if population.weight:
            for extremes_of_class in classes:
                validity.check_weights(population.weight, extremes_of_class)
        sizes = dict(sorted((row[SIZE], row[_GROUPS]) for row in classes if row[SIZE]))
        has_null = any(row[_HAS_NULL] for row in classes)
        return cls(population, Lookup(table, groups, sum(sizes.values()), has_null), sizes)

    @property
    def rows(self) -> int:
        return sum(size * groups for size, groups in self.sizes.items())

    @property
    def largest(self) -> int:
        return max(self.sizes, default=0)

    def deal(self, totals: list[list[int]], seed: int) -> Lookup:
        """Deal running totals, one list for each size, to the groups of that size.

        The m groups take turns in an order drawn by seed, as in a card game. So between any two
        totals that differ by t, each group gets t / m rounded up or down. DEALT holds a group's own
        running totals.
        """
        rows = [(*entry, total) for entry, total in zip(self.sizes.items(), totals, strict=True)]
        types = {SIZE: "long", _GROUPS: "long", _TOTALS: "array<long>"}
        table = self.strata.table
        classes = Lookup(
            literal_table(table.sparkSession, rows, types), [SIZE], len(rows), has_null=False
        )
        uneven = any(total % many for _, many, running in rows for total in running)
        table = self._with_turns(seed) if uneven else extended(table, {_TURN: "1"})
        table = classes.attach(table, [_GROUPS, _TOTALS])
        dealt = {DEALT: f"transform({_TOTALS}, t -> (t + {_GROUPS} - {_TURN}) div {_GROUPS})"}
        return replace(self.strata, table=table.select(*self.strata.table.columns, *aliased(dealt)))

    def _with_turns(self, seed: int) -> DataFrame:
        """Number the groups of each size, in an order drawn by seed."""
        table, draw = self.strata.table, self.population.group_hash(seed)
        order = f"ORDER BY {', '.join([draw, *self.strata.groups])}"
        if max(self.sizes.values()) <= TURN_LIMIT:
            return extended(table, {_TURN: f"row_number() OVER (PARTITION BY {SIZE} {order})"})
        table = extended(table, {_CELL: f"shiftright({draw}, {64 - _CELL_BITS})"})
        length = sum(min(many, 2**_CELL_BITS) for many in self.sizes.values())
        cells = Lookup(histogram(table, [SIZE], [_CELL]), [SIZE, _CELL], length, has_null=False)
        turn = f"{BEFORE} + row_number() OVER (PARTITION BY {SIZE}, {_CELL} {order})"
        return extended(cells.attach(table, [BEFORE]), {_TURN: turn})
