"""Group sizes. They stay in Spark: the driver learns only how many groups have each size."""

from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame

from spark_reservoir.dataframe import planner, validity
from spark_reservoir.dataframe.histograms import BEFORE, histogram
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup, total_bytes
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import Sql, any_null, literal, literal_table

SIZE = helper("size")  # the rows that can be drawn, so not those of weight zero
MASS = helper("mass")  # the sum of the weights
SQUARES = helper("squares")  # the sum of their squares
SHRUNK_MASS = helper("shrunk_mass")  # MASS × _SHRINK, which cannot overflow
SCORE = helper("score")  # the design's aggregate, if it has one
DEALT = helper("dealt")

_SHRINK = 2.0**-64
# A row's part of its group's weight. It needs MASS and SHRUNK_MASS.
WEIGHT_SHARE: Sql = (
    f"if({MASS} < double('inf'), {WEIGHT} / {MASS}, {WEIGHT} * {literal(_SHRINK)} / {SHRUNK_MASS})"
)

_GROUPS, _TOTALS, _TURN = helper("groups"), helper("totals"), helper("turn")
_HAS_NULL, _BYTES, _CELL = helper("has_null"), helper("bytes"), helper("cell")
_WEIGHT_FACTS = {
    SIZE: f"count_if({WEIGHT} != 0)",
    MASS: f"sum({WEIGHT})",
    SQUARES: f"sum({WEIGHT} * {WEIGHT})",
    SHRUNK_MASS: f"sum({WEIGHT} * {literal(_SHRINK)})",
    **validity.WEIGHT_EXTREMES,
}

_CELL_BITS = 14


@dataclass(frozen=True)
class Census:
    population: Population
    # A row for each group that has something to draw, with SIZE and the facts about its weights.
    strata: Lookup
    # The same, and the groups whose weights are all zero.
    all_groups: DataFrame
    # For each group size, ascending, how many groups have it. N rows have under √(2N) sizes.
    sizes: dict[int, int]
    # How many groups have rows, but only of weight zero.
    weightless: int

    @classmethod
    def take(cls, population: Population, pins: Pins) -> "Census":
        if not population.groups:
            return cls._of_one_group(population)
        groups, facts = population.groups, _facts(population)
        weight = population.weight or population.cost
        table = pins.pin(population.packed(population.rows).groupBy(*groups).agg(*aliased(facts)))
        summary = {
            _GROUPS: "count(*)",
            _HAS_NULL: f"max({any_null(groups)})",
            _BYTES: total_bytes(table, groups),
            **(validity.MERGED_EXTREMES if weight else {}),
        }
        classes = table.groupBy(SIZE).agg(*aliased(summary)).collect()
        if weight:
            for extremes in classes:
                validity.check_weights(population, extremes)
        sizes = dict(sorted((row[SIZE], row[_GROUPS]) for row in classes if row[SIZE]))
        strata = Lookup(
            table.where(f"{SIZE} > 0"),
            groups,
            sum(sizes.values()),
            has_null=any(row[_HAS_NULL] for row in classes),
            bytes=sum(row[_BYTES] for row in classes),
        )
        weightless = sum(row[_GROUPS] for row in classes if not row[SIZE])
        return cls(population, strata, table, sizes, weightless)

    @classmethod
    def _of_one_group(cls, population: Population) -> "Census":
        if len(wanted := _facts(population)) > 1:
            (found,) = population.packed(population.rows).select(*aliased(wanted)).collect()
            validity.check_weights(population, found)
            facts = found.asDict()
        else:
            facts = {SIZE: population.size}
        # Spark's optimiser evaluates a table of literals by itself, with no job.
        row = {name: literal(value) for name, value in facts.items()}
        row |= {SCORE: f"double({row[SCORE]})"} if SCORE in row else {}
        table = population.rows.sparkSession.sql("VALUES (0)").select(*aliased(row))
        sizes = {facts[SIZE]: 1} if facts[SIZE] else {}
        return cls(
            population, Lookup(table, [], len(sizes)), table, sizes, int(facts.get(MASS) == 0)
        )

    @property
    def rows(self) -> int:
        return sum(size * groups for size, groups in self.sizes.items())

    @property
    def largest(self) -> int:
        return max(self.sizes, default=0)

    def deal(self, totals: list[list[int]], seed: int) -> Lookup:
        """Share totals among the groups of each size. `totals` has a list for each size.

        The m groups take turns in an order drawn by seed, as in a card game, so a total of t gives
        each of them t / m rounded up or down. A list holds running totals, and the difference of
        any two is shared as evenly. DEALT holds a group's own running totals.
        """
        rows = [(*entry, total) for entry, total in zip(self.sizes.items(), totals, strict=True)]
        types = {SIZE: "long", _GROUPS: "long", _TOTALS: "array<long>"}
        table, each = self.strata.table, 8 * len(totals[0])
        by_size = literal_table(table.sparkSession, rows, types)
        classes = Lookup(by_size, [SIZE], len(rows), has_null=False, bytes=each * len(rows))
        uneven = any(total % many for _, many, running in rows for total in running)
        table = self._with_turns(seed) if uneven else extended(table, {_TURN: "1"})
        strata = replace(self.strata, table=classes.attach(table, [_GROUPS, _TOTALS]))
        dealt = f"transform({_TOTALS}, t -> (t + {_GROUPS} - {_TURN}) div {_GROUPS})"
        return strata.adding({DEALT: dealt}, bytes_each=each)

    def _with_turns(self, seed: int) -> DataFrame:
        """Number the groups of each size, in an order drawn by seed."""
        table, draw = self.strata.table, self.population.group_hash(seed)
        order = f"ORDER BY {', '.join([draw, *self.strata.keys])}"
        if max(self.sizes.values()) <= planner.TURN_GROUPS:
            return extended(table, {_TURN: f"row_number() OVER (PARTITION BY {SIZE} {order})"})
        # A group's turn is the number of groups in earlier cells, plus its turn in its own cell.
        table = extended(table, {_CELL: f"shiftright({draw}, {64 - _CELL_BITS})"})
        length = sum(min(many, 2**_CELL_BITS) for many in self.sizes.values())
        cells = Lookup(histogram(table, [SIZE], [_CELL]), [SIZE, _CELL], length, has_null=False)
        turn = f"{BEFORE} + row_number() OVER (PARTITION BY {SIZE}, {_CELL} {order})"
        return extended(cells.attach(table, [BEFORE]), {_TURN: turn})


def _facts(population: Population) -> dict[str, Column | Sql]:
    facts: dict[str, Column | Sql] = {SIZE: "count(*)"}
    if population.weight:
        facts |= _WEIGHT_FACTS
    if population.cost:
        facts |= {MASS: _WEIGHT_FACTS[MASS], **validity.WEIGHT_EXTREMES}
    return facts if population.score is None else {**facts, SCORE: population.score}
