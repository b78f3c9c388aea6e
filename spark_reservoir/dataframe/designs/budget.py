"""Budgets: take rows in the order of their keys, and stop before the first that does not fit.

Given the other keys, a row is taken if its own is below that of the first row left out. So that key
is its chance p, as in priority sampling (Duffield, Lund and Thorup, 2007).
"""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

from pyspark.sql import DataFrame, Row

from spark_reservoir.core.designs.allocation import Budget, check_repeated
from spark_reservoir.core.designs.faults import shown
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.census import MASS, SIZE, Census
from spark_reservoir.dataframe.designs.results import INCLUSION, finished
from spark_reservoir.dataframe.engine import Call, NeedsPinError
from spark_reservoir.dataframe.group_values import ENTRY
from spark_reservoir.dataframe.keys import TIE, UNIFORM
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import listed_groups
from spark_reservoir.dataframe.reuse import Draws
from spark_reservoir.dataframe.running import AMOUNT, CELL, END, START, TOTAL, Running
from spark_reservoir.dataframe.validity import HEAVIEST
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import INFINITY, Sql, literal, literal_table, repeated

_ASKED, _BUDGET, _SCALE = helper("asked"), helper("budget"), helper("scale")
_PASSES, _ROOM, _LAST_CELL = helper("passes"), helper("room"), helper("last_cell")
_STOP, _STOP_TIE, _COPIES = helper("stop"), helper("stop_tie"), helper("copies")
_OVERRUNS = f"{START} <= {_ROOM} AND {END} > {_ROOM}"


def draw(call: Call) -> DataFrame:
    population, pins, groups = call.population, call.pins, call.population.groups
    census = Census.take(population, pins)
    if not census.rows:
        return finished(call, extended(population.rows, {INCLUSION: "1D"}).limit(0))
    budgets, expected = _budgets(call, census)
    if call.plan.tests_keys:
        seed = Draws.of(population).unused_seed(call.seed, pins)
    else:  # a sample of this sample would meet the same keys at the same positions
        seed = derive_seed(call.seed, census.rows)
    keyed = population.keyed(seed)

    def with_amounts(rows: DataFrame) -> DataFrame:
        rows = budgets.attach(population.packed(rows), [_SCALE])
        return extended(rows, {AMOUNT: f"bigint(rint({WEIGHT} * {_SCALE}))"})

    running = Running.of(with_amounts(keyed), groups, census.largest, pins)
    whole = f"bigint(rint({_BUDGET} * {_SCALE}))"
    passes = f"coalesce({whole} div nullif({TOTAL}, 0), 0)" if call.design.oversample else "0"
    cells = extended(budgets.attach(running.cells, [_BUDGET, _SCALE]), {_PASSES: passes})
    cells = extended(cells, {_ROOM: f"{whole} - {_PASSES} * {TOTAL}"})
    # Each group has one cell in which it stops, unless all of it fits.
    stops = pins.pin(cells.where(_OVERRUNS))
    ends = replace(budgets, table=stops.withColumnRenamed(CELL, _LAST_CELL))
    rows = with_amounts(call.narrowed(keyed, expected))
    rows = ends.attach(rows, [_LAST_CELL, _PASSES], "left")
    in_reach = f"{_LAST_CELL} IS NULL OR {_PASSES} > 0 OR {running.cell_of_row} <= {_LAST_CELL}"
    rows = pins.pin(rows.where(in_reach), read_next=True)
    reached = cells.where(f"{_PASSES} > 0 OR {START} <= {_ROOM}")
    if _added_up(rows, AMOUNT) != _added_up(reached, f"{END} - {START}"):
        raise NeedsPinError
    if population.has_unique_ids:
        validity.check_ids(population, rows, call.plan.tasks_for(expected))

    placed = running.placed(rows.select(*groups, UNIFORM, TIE, AMOUNT), stops, [_ROOM])
    first_out = placed.where(_OVERRUNS).select(*groups, *aliased({_STOP: UNIFORM, _STOP_TIE: TIE}))
    rows = replace(budgets, table=pins.pin(first_out)).attach(rows, [_STOP, _STOP_TIE], "left")
    fits = f"coalesce({UNIFORM} < {_STOP} OR {UNIFORM} = {_STOP} AND {TIE} < {_STOP_TIE}, true)"
    if call.design.oversample:
        rows = repeated(extended(rows, {_COPIES: f"coalesce({_PASSES}, 0) + int({fits})"}), _COPIES)
    else:
        rows = extended(rows.where(fits), {INCLUSION: f"coalesce({_STOP}, 1D)"})
    return finished(call, call.completed(rows))


def _budgets(call: Call, census: Census) -> tuple[Lookup, int]:
    """The groups with _BUDGET and _SCALE, and about how many rows they give in all."""
    budget, strata = call.design.quota, census.strata
    assert isinstance(budget, Budget)
    if isinstance(budget.limit, Mapping):
        listing, table, _ = listed_groups(census, "budget", list(budget.limit), call.seed)
        rows = [(entry, float(limit)) for entry, limit in enumerate(budget.limit.values())]
        limits = literal_table(table.sparkSession, rows, {ENTRY: "long", _ASKED: "double"})
        table = Lookup(limits, [ENTRY], len(rows)).attach(table, [_ASKED])
        strata = replace(strata, table=table, length=len(rows), bytes=listing.bytes)
    else:
        strata = strata.adding({_ASKED: literal(float(budget.limit))})
    usable = _ASKED if call.design.oversample else f"least({_ASKED}, 2 * {MASS})"
    # Costs are counted in the smallest decimal unit that keeps the budget exact and the sum in a
    # long. So three costs of 0.1 fit a budget of 0.3.
    digits = f"least(15 - log10({_BUDGET}), 18 - log10({MASS}), 300)"
    strata = strata.adding({_BUDGET: usable}).adding({_SCALE: f"pow(10, floor({digits}))"})
    if strata.keys:
        strata = replace(strata, table=call.pins.pin(strata.table))

    share = f"coalesce(try_divide({_BUDGET}, {MASS}), 1D)"
    bad = f"{HEAVIEST} > {_ASKED} AND {_ASKED} > 0 OR {MASS} = {INFINITY}"
    bad += f" OR {MASS} = 0" * call.design.oversample
    ((rows_given, faulty),) = strata.table.selectExpr(
        f"sum({SIZE} * {share})", f"max({bad})"
    ).collect()
    for group in strata.table.where(bad).head(1) if faulty else []:
        raise _unusable(call, group)
    if call.design.oversample:
        check_repeated("oversample=True", int(rows_given or 0))
    return strata, int(rows_given or 0)


def _unusable(call: Call, group: Row) -> ValueError:
    population = call.population
    assert population.cost is not None
    cost = f"cost column {population.cost.name!r}"
    where = f" in the group {shown(validity.values(group, population.groups))}" * bool(
        population.by
    )
    if group[MASS] == inf:
        return ValueError(f"{cost} adds up to more than a double holds{where}; use a larger unit")
    if not group[MASS]:
        return ValueError(
            f"{cost} is 0 in all rows{where}, so no number of passes would use up the budget; "
            "drop oversample, or leave those rows out"
        )
    return ValueError(
        f"{cost} holds {group[HEAVIEST]:g}{where}, more than the whole budget of "
        f"{group[_ASKED]:g}, so that row could never be drawn; raise the budget, or leave it out"
    )


def _added_up(rows: DataFrame, amount: Sql) -> int:
    """Over many groups, a long could overflow."""
    (total,) = rows.selectExpr(f"sum(CAST({amount} AS decimal(20, 0)))").collect()[0]
    return int(total or 0)
