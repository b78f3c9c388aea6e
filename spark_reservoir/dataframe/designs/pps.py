"""Chances exactly in proportion to weight: systematic sampling in a random order (Madow, 1949).

A row's chance is min(1, c × weight). Rows that are certain are set aside. The others' chances are
laid end to end in the order of their keys, and those that hold one of the points u, u + 1, … are
drawn. The chances are exact in any order, so keys that an earlier call has used do no harm.
"""

from dataclasses import replace

from pyspark.sql import DataFrame

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.census import MASS
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.designs.results import INCLUSION, finished
from spark_reservoir.dataframe.engine import Call, NeedsPinError
from spark_reservoir.dataframe.keys import as_uniform, seeded_hash
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.dataframe.running import AMOUNT, END, START, TOTAL, Running
from spark_reservoir.dataframe.validity import HEAVIEST
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import INFINITY, Sql, literal, within

# For each group: the least weight that is certain, the rows left to draw, and the others' weight.
_CERTAIN, _LEFT, _REST = helper("certain"), helper("left"), helper("rest")
_LUMP, _LOW, _ROWS, _SUM = helper("lump"), helper("low"), helper("rows"), helper("sum")
_HIGH, _IS_CERTAIN, _MAY_BE, _DOUBT = map(helper, ["high", "is_certain", "may_be", "doubt"])
_STEP, _FIRST = helper("step"), helper("first_point")
_POINTS = [_LEFT, _STEP, _FIRST]


def draw(call: Call) -> DataFrame:
    asked = Request.of(call, clusters.units(call), call.seed)
    units, quotas, pins = asked.units, asked.quotas, call.pins
    if not quotas.total:
        return finished(call, extended(asked.keyed, {INCLUSION: "1D"}).limit(0))
    limits, has_certain = _limits(asked)

    def with_chances(rows: DataFrame) -> DataFrame:
        rows = limits.attach(units.packed(rows), [_CERTAIN, _LEFT, _REST])
        share = f"if({WEIGHT} < {_CERTAIN}, {WEIGHT} / {_REST}, 0D)"
        chance = f"if({WEIGHT} < {_CERTAIN}, least({WEIGHT} * {_LEFT} / {_REST}, 1D), 1D)"
        amount = f"ceil({share} * {literal(2.0**61)})"
        return extended(rows, {INCLUSION: chance, AMOUNT: amount}).drop(_LEFT)

    work = quotas.census.largest * min(quotas.largest, quotas.census.largest)
    running = Running.of(with_chances(asked.keyed), units.groups, work, pins)
    cells = extended(
        limits.attach(running.cells, [_LEFT]), {_STEP: f"nullif({TOTAL}, 0) div nullif({_LEFT}, 0)"}
    )
    # A later call in a chain has other sizes, so its points are independent of these.
    seed = derive_seed(asked.call.seed, "start", quotas.total, quotas.census.rows)
    start = as_uniform(seeded_hash(seed, "group", ["0", *units.group_parts]))
    cells = extended(cells, {_FIRST: f"least(floor({start} * {_STEP}), {_STEP} - 1)"})

    rows = with_chances(asked.rows)
    drawn = running.placed(rows.where(f"{AMOUNT} > 0"), cells.where(_holds_point()), _POINTS)
    drawn = drawn.where(_holds_point())
    if has_certain:
        drawn = drawn.drop(*set(drawn.columns) - set(rows.columns))
        drawn = drawn.union(rows.where(f"{WEIGHT} >= {_CERTAIN}"))
    drawn = pins.pin(drawn, read_next=True)
    if drawn.count() != quotas.total:
        raise NeedsPinError
    if units.has_unique_ids:
        validity.check_ids(units, drawn, call.plan.tasks_for(quotas.total))
    return finished(call, call.completed(drawn))


def _holds_point() -> Sql:
    def points_before(total: str) -> Sql:
        return f"least(({total} + {_STEP} - 1 - {_FIRST}) div {_STEP}, {_LEFT})"

    return f"{points_before(END)} > {points_before(START)}"


def _limits(asked: Request) -> tuple[Lookup, bool]:
    """The groups with _CERTAIN, _LEFT and _REST, and whether any row is certain."""
    strata, pins = asked.quotas.strata, asked.call.pins
    facts = [f"max({HEAVIEST} / {MASS} * {QUOTA}) >= 0.999D", f"max({MASS}) = {INFINITY}"]
    ((has_certain, overflows),) = strata.table.selectExpr(*facts).collect()
    if overflows:
        raise ValueError("the weights add up to more than a double holds; divide them all alike")
    if has_certain:
        # Weights of like size are lumped, to see where the certain ones end. A lump that may hold
        # one has only chances above a half, so its rows are few enough to be looked at one by one.
        table = pins.pin(_find_certain(asked, strata, f"floor(log2({WEIGHT}))"))
        rough = replace(strata, table=table)
        table = _find_certain(asked, rough, f"if({WEIGHT} >= {_DOUBT}, {WEIGHT}, 0D)")
    else:
        table = extended(strata.table, {_CERTAIN: INFINITY, _LEFT: QUOTA, _SUM: MASS})
    # The last bits of a sum depend on the order of adding, so they are dropped.
    unit = f"pow(2, greatest(floor(log2({_SUM})) - 40, -1074))"
    table = extended(table, {_REST: f"coalesce(rint({_SUM} / {unit}) * {unit}, 1D)"})
    table = table.select(*strata.keys, _CERTAIN, _LEFT, _REST)
    return replace(
        strata, table=pins.pin(table) if strata.keys or has_certain else table
    ), has_certain


def _find_certain(asked: Request, strata: Lookup, lump: Sql) -> DataFrame:
    """A weight x is certain if the rows from x up, and the lighter ones' weight / x, fit the quota.

    _DOUBT is the least weight of any lump whose heaviest row may be certain.
    """
    groups, known = strata.keys, [name for name in (QUOTA, _DOUBT) if name in strata.table.columns]
    rows = strata.attach(asked.units.packed(asked.units.rows).where(f"{WEIGHT} > 0"), known)
    sums = {_LOW: f"min({WEIGHT})", _ROWS: "count(*)", _SUM: f"sum({WEIGHT})"}
    sums[_HIGH] = f"max({WEIGHT})"
    lumps = extended(rows, {_LUMP: lump}).groupBy(*groups, QUOTA, _LUMP).agg(*aliased(sums))
    window = f"{within(groups, _LOW)} ORDER BY {_LOW}"
    heavier = f"sum({_ROWS}) OVER ({window} DESC ROWS UNBOUNDED PRECEDING)"
    lighter = f"sum({_SUM}) OVER ({window} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    # However little the lighter ones weigh, they must be left a row to draw.
    fits = f"{heavier} + coalesce(greatest({lighter} / {_LOW}, sign({lighter})), 0D) <= {QUOTA}"
    may_fit = f"{heavier} - {_ROWS} + (coalesce({lighter}, 0D) + {_SUM}) / {_HIGH} <= {QUOTA} + 1"
    found = {
        _CERTAIN: f"coalesce(min(if({_IS_CERTAIN}, {_LOW}, NULL)), {INFINITY})",
        _DOUBT: f"coalesce(min(if({_MAY_BE}, {_LOW}, NULL)), {INFINITY})",
        _LEFT: f"{QUOTA} - coalesce(sum(if({_IS_CERTAIN}, {_ROWS}, 0)), 0)",
        _SUM: f"sum(if({_IS_CERTAIN}, NULL, {_SUM}))",
    }
    lumps = extended(lumps, {_IS_CERTAIN: fits, _MAY_BE: may_fit})
    return lumps.groupBy(*groups, QUOTA).agg(*aliased(found))
