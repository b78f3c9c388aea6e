"""Many independent samples of one design, such as the members of an ensemble train on.

Small samples share one pass. The driver draws each member's positions in each group, and learns
which of them coincide. A uniform pool of rows in random order then stands for the different
positions, which gives the same distribution as reading the rows at those positions would.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.seeds import derive_seed, generator
from spark_reservoir.dataframe import planner
from spark_reservoir.dataframe.census import SIZE
from spark_reservoir.dataframe.engine import Call, NeedsPinError
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.arrow import from_arrow
from spark_reservoir.spark.columns import aliased, extended, helper, without_helpers
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import within

# Gives a member's rows, which hold still until the block ends.
Members = Callable[[int], AbstractContextManager[DataFrame]]

_GROUP, _PLACE, _MEMBER = helper("group_hash"), helper("place"), helper("member")
_PICKS = T.StructType([T.StructField(name, T.LongType()) for name in (_PLACE, _MEMBER)])


def draw(draw_one: Callable[[Call], DataFrame], call: Call) -> Members:
    """`draw_one` is the design's own `draw`, for samples that are too large to share a pass."""
    asked = Request.of(call, call.population, call.seed)
    if asked.quotas.total * call.design.members > planner.POOL_ROWS:
        if not call.plan.pins_input:  # each member reads it again, long after this call's checks
            raise NeedsPinError
        return partial(_drawn_alone, draw_one, call)
    tasks = call.plan.tasks_for(asked.quotas.total)
    return partial(_taken_from, call.pins.pin(_pool(asked)), tasks)


@contextmanager
def _drawn_alone(
    draw_one: Callable[[Call], DataFrame], call: Call, member: int
) -> Iterator[DataFrame]:
    with Pins() as pins:
        yield draw_one(replace(call, pins=pins, seed=derive_seed(call.seed, "member", member)))


@contextmanager
def _taken_from(pool: DataFrame, tasks: int, member: int) -> Iterator[DataFrame]:
    with Pins() as pins:
        rows = without_helpers(pool.where(f"{_MEMBER} = {member}"))
        yield pins.pin(rows.coalesce(tasks), read_next=True)


def _pool(asked: Request) -> DataFrame:
    """A copy of each row for each time that a member draws it."""
    call, quotas, groups = asked.call, asked.quotas, asked.units.groups
    members = call.design.members
    strata = quotas.strata.adding({_GROUP: asked.units.group_hash(call.seed)})
    table = call.pins.pin(strata.table) if groups else strata.table
    found = sorted(table.select(_GROUP, SIZE, QUOTA).collect()) if quotas.total else []
    rng, picks, owners, start = generator(call.seed, "members"), [], [], 0
    for _, size, quota in found:
        places = _places(size, quota, members, call.design.repeats, rng)
        picks.append(start + places)
        owners.append(np.arange(len(places)) // (len(places) // members))
        start += min(size, quota * members)

    pooled = F.expr(f"least(least({QUOTA}, {SIZE}) * {members}, {SIZE})")
    scaled = replace(strata, table=table.withColumn(QUOTA, pooled))
    largest = min(quotas.largest * members, quotas.census.largest)
    larger = replace(quotas, strata=scaled, largest=largest, total=start)
    pool = select(replace(asked, counted=larger))
    if not start:
        return extended(pool.limit(0), {_MEMBER: "0L"})
    keys = scaled.attach(pool.select(*groups, KEY, TIE), [_GROUP])
    order = f"{within([], KEY)} ORDER BY {_GROUP}, {KEY}, {TIE}"
    keys = keys.select(TIE, *aliased({_PLACE: f"row_number() OVER ({order}) - 1L"}))
    drawn = pa.table([np.concatenate(picks), np.concatenate(owners)], _PICKS.names)
    copies = from_arrow(pool.sparkSession, drawn, _PICKS).join(keys.hint("broadcast"), _PLACE)
    return Lookup(copies, [TIE], len(drawn), has_null=False).attach(pool, [_MEMBER])


def _places(size: int, quota: int, members: int, repeats: bool, rng: Random) -> NDArray[np.int64]:
    """The members' draws from one group, one member after another, as places in its pool."""
    if repeats:
        drawn = rng.choices(range(size), k=quota * members)
    else:
        drawn = [i for _ in range(members) for i in rng.sample(range(size), min(quota, size))]
    return np.unique(drawn, return_inverse=True)[1].astype(np.int64)
