"""Group sizes. They stay in Spark: the driver learns only how many groups have each size."""

from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame, Row, Window
from pyspark.sql import functions as F

from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.columns import extended, helper, literal_table
from spark_reservoir.dataframe.pinning import Pins
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.dataframe.strata import Strata

SIZE = helper("size")
MASS = helper("mass")  # the sum of the weights
SQUARES = helper("squares")  # the sum of their squares
SHRUNK_MASS = helper("shrunk_mass")  # MASS × SHRINK, which cannot overflow
SHRINK = 2.0**-64
DEALT = helper("dealt")

_GROUPS, _TOTALS, _TURN = helper("groups"), helper("totals"), helper("turn")


@dataclass(frozen=True)
class Census:
    population: Population
    strata: Strata
    # For each group size, ascending, how many groups have it. N rows have under √(2N) sizes.
    sizes: dict[int, int]

    @classmethod
    def take(
        cls,
        population: Population,
        pins: Pins,
        keyed: DataFrame | None = None,
        of_keys: dict[str, Column] | None = None,
    ) -> "Census":
        """Count each group. `of_keys` are more aggregates to keep, over the `keyed` rows."""
        facts = {SIZE: F.count("*"), **(of_keys or {})}
        summary = {_GROUPS: F.count("*")}
        if population.weight:
            weight, extremes = F.col(WEIGHT), validity.weight_extremes()
            facts |= {MASS: F.sum(weight), SQUARES: F.sum(weight * weight), **extremes}
            facts[SIZE] = F.count(F.when(weight != 0, True))  # a weight of zero is never drawn
            facts[SHRUNK_MASS] = F.sum(weight * SHRINK)
            summary |= {n: (F.min if n == validity.LIGHTEST else F.max)(n) for n in extremes}
        rows = population.rows if keyed is None else keyed
        table = rows.groupBy(*population.groups).agg(*_aliased(facts))
        if population.groups:
            table = pins.scratch(table)
            classes = table.groupBy(SIZE).agg(*_aliased(summary)).collect()
            table = table.where(F.col(SIZE) > 0)
        else:
            classes = extended(table, {_GROUPS: F.lit(1)}).collect()
            table = _local_table(table, classes[0])
        if population.weight:
            for extremes_of_class in classes:
                validity.check_weights(population.weight, extremes_of_class)
        sizes = dict(sorted((row[SIZE], row[_GROUPS]) for row in classes if row[SIZE]))
        return cls(population, Strata(table, population.groups, sum(sizes.values())), sizes)

    @property
    def rows(self) -> int:
        return sum(size * groups for size, groups in self.sizes.items())

    @property
    def largest(self) -> int:
        return max(self.sizes, default=0)

    def deal(self, totals: list[list[int]], seed: int) -> Strata:
        """Deal running totals, one list for each size, to the groups of that size.

        The m groups take turns in an order drawn by seed, as in a card game. So between any two
        totals that differ by t, each group gets t / m rounded up or down. DEALT holds a group's own
        running totals.
        """
        rows = [(*entry, total) for entry, total in zip(self.sizes.items(), totals, strict=True)]
        types = {SIZE: "long", _GROUPS: "long", _TOTALS: "array<long>"}
        table, groups = self.strata.table, self.strata.groups
        classes = Strata(literal_table(table.sparkSession, rows, types), [SIZE], len(rows))
        turn = F.lit(1)
        if any(total % many for _, many, running in rows for total in running):
            order = [self.population.group_hash(seed), *map(F.col, groups)]
            turn = F.row_number().over(Window.partitionBy(SIZE).orderBy(*order))
        table = classes.attach(extended(table, {_TURN: turn}), [_GROUPS, _TOTALS])
        dealt = F.expr(f"transform({_TOTALS}, t -> (t + {_GROUPS} - {_TURN}) div {_GROUPS})")
        return replace(
            self.strata, table=table.select(*self.strata.table.columns, dealt.alias(DEALT))
        )


def _aliased(columns: dict[str, Column]) -> list[Column]:
    return [column.alias(name) for name, column in columns.items()]


def _local_table(like: DataFrame, row: Row) -> DataFrame:
    """One row that Spark's optimiser evaluates by itself, with no job."""
    cells = (F.lit(row[f.name]).cast(f.dataType).alias(f.name) for f in like.schema)
    return like.sparkSession.sql("VALUES (0)").select(*cells)
