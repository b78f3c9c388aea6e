"""Splits whose shares count rows, while each cluster stays whole.

Spark counts each cluster's rows in each group, and the driver places the clusters. If they are too
many, most go by their keys alone, and the driver places only enough to cancel what those leave.
"""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.core.designs import faults, placement
from spark_reservoir.core.designs.allocation import Parts
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe.designs.splits.parts import (
    PART,
    Numbered,
    by_range,
    lasting_input,
)
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import TIE, UNIFORM, hashed_uniform
from spark_reservoir.spark.arrow import from_arrow, to_arrow
from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.lookups import Lookup

_GROUP, _ROWS, _TOTAL = helper("group_hash"), helper("rows"), helper("total")
_PLACED, _PRIORITY = helper("placed"), helper("priority")
_PLACES = T.StructType([T.StructField(TIE, T.LongType()), T.StructField(_PLACED, T.IntegerType())])


def draw(call: Call) -> Numbered:
    assert isinstance(call.design.quota, Parts)
    shares, population = call.design.quota.shares, call.population
    cells = call.pins.pin(_cells(call))
    by_group = cells.groupBy(_GROUP).agg(*aliased({_TOTAL: f"sum({_ROWS})", _ROWS: "count(*)"}))
    groups = by_group.head(placement.MAX_GROUPS + 1)
    placement.check_groups(len(groups))
    # A later split of one of the parts has fewer rows, so it draws other keys.
    seed = derive_seed(call.seed, sum(group[_TOTAL] for group in groups))
    uniform = {UNIFORM: hashed_uniform(seed, "key", [TIE])}
    cells = extended(cells, uniform)
    fixed: list[tuple[int, int, int]] = []
    if sum(group[_ROWS] for group in groups) > placement.MAX_CELLS:
        cells, fixed = _with_reserve(call, cells, Lookup(by_group, [_GROUP], len(groups)), seed)

    found = to_arrow(cells.select(UNIFORM, TIE, _GROUP, _ROWS))
    columns = [np.array(column) for column in found.columns]
    if not fixed:
        faults.check_enough_clusters(call.design, population.id_names, len(np.unique(columns[1])))
    others = list(np.array(fixed, np.int64).reshape(-1, 3).T)
    ties, parts = placement.place_hashed(*columns, fixed=others, shares=shares, seed=seed)
    table = pa.table([pa.array(ties, pa.int64()), pa.array(parts, pa.int32())], _PLACES.names)
    places = call.pins.hand_over(call.pins.pin(from_arrow(cells.sparkSession, table, _PLACES)))

    rows = extended(lasting_input(call).keyed(call.seed).drop(UNIFORM), uniform)
    rows = Lookup(places, [TIE], len(table), has_null=False).attach(rows, [_PLACED], "left")
    part = f"coalesce({_PLACED}, {by_range(UNIFORM, shares)})"
    return Numbered(extended(rows, {PART: part}), len(shares))


def _cells(call: Call) -> DataFrame:
    """The rows of each cluster in each group. Both are known by a hash."""
    population = call.population
    counts = population.packed(population.keyed(call.seed)).groupBy(TIE, *population.groups)
    cells = counts.agg(*aliased({_ROWS: "count(*)"}))
    return cells.select(TIE, _ROWS, *aliased({_GROUP: population.group_number(call.seed)}))


def _with_reserve(
    call: Call, cells: DataFrame, totals: Lookup, seed: int
) -> tuple[DataFrame, list[tuple[int, int, int]]]:
    """The cells of the clusters for the driver, and the others' rows in each part and group.

    This is priority sampling, on a cell's share of its group. It takes every cluster that matters
    to some group, and a random reserve of the rest.
    """
    assert isinstance(call.design.quota, Parts)
    priority = f"{_ROWS} / {_TOTAL} / {hashed_uniform(seed, 'priority', [TIE])}"
    ranked = extended(totals.attach(cells, [_TOTAL]), {_PRIORITY: f"-({priority})"})
    top = ranked.orderBy(_PRIORITY, TIE).limit(placement.RESERVE_CELLS)
    reserve = call.pins.pin(extended(top.select(TIE).distinct(), {_PLACED: "true"}))
    lookup = Lookup(reserve, [TIE], placement.RESERVE_CELLS, has_null=False)
    others = lookup.attach(cells, [_PLACED], "left").where(f"{_PLACED} IS NULL")
    others = extended(others, {PART: by_range(UNIFORM, call.design.quota.shares)})
    fixed = others.groupBy(PART, _GROUP).sum(_ROWS).collect()
    return lookup.attach(cells, []), [(part, group, rows) for part, group, rows in fixed]
