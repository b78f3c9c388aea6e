"""Draws with replacement, as a selection among arrivals.

Let each row arrive as a Poisson process, at a rate in proportion to its weight. However many
arrivals there are, they are independent draws, so any n of them chosen blindly are too. The rates
are set to give each group a few more arrivals than its quota.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.designs.allocation import check_repeated
from spark_reservoir.core.designs.arrivals import POISSON_CDF, UNCHECKED, checked_confidence
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe.census import MASS, SHRUNK_MASS, SIZE, WEIGHT_SHARE
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.designs.results import DRAW, finished
from spark_reservoir.dataframe.engine import Call, NeedsPinError
from spark_reservoir.dataframe.keys import (
    EXPONENTIAL,
    KEY,
    TIE,
    UNIFORM,
    hashed_uniform,
    seeded_hash,
)
from spark_reservoir.dataframe.plans import thresholds
from spark_reservoir.dataframe.plans.bounds import bound
from spark_reservoir.dataframe.plans.request import THRESHOLD, Request
from spark_reservoir.dataframe.plans.selection import checked
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.dataframe.running import AMOUNT, START, Running
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.sql import literal

_MEAN, _LEFT, _DRAW = helper("mean"), helper("left"), helper("draw")
_BLOCK, _UNIT, _NTH = helper("block"), helper("unit"), helper("arrival")
# A row that arrives millions of times is expanded in blocks, to keep its arrays short.
_BLOCK_UNITS = 4096


def draw(call: Call) -> DataFrame:
    asked = Request.of(call, clusters.units(call), call.seed)
    quotas = asked.quotas
    check_repeated("replace=True", quotas.total)
    if not quotas.total:
        return finished(call, extended(asked.units.rows.limit(0), {DRAW: "0L"}))
    seed = call.design.arrival_seed(call.seed, quotas.total, quotas.census.rows)
    # A first try may fall short. That depends only on the number of arrivals, so it biases nothing.
    tries = [checked_confidence(quotas.strata.length)] * call.plan.pins + [UNCHECKED]
    for attempt, confidence in enumerate(tries):
        arrivals = _arrivals(asked, confidence, derive_seed(seed, "attempt", attempt))
        rows = extended(arrivals, {THRESHOLD: "1D"})
        picked = thresholds.among(asked, rows, quotas.largest, quotas.total, key_range=1.0)
        if (drawn := checked(asked, picked)) is not None:
            if call.design.draw_col is not None:
                drawn = _numbered(asked, drawn)
            return finished(call, call.completed(drawn))
    raise NeedsPinError


def _numbered(asked: Request, drawn: DataFrame) -> DataFrame:
    """Number each group's draws in the order of their keys, which is a random one."""
    rows, pins = extended(drawn.withColumn(UNIFORM, F.col(KEY)), {AMOUNT: "1L"}), asked.call.pins
    running = Running.of(rows, asked.units.groups, asked.quotas.largest, pins)
    return pins.pin(running.placed(rows, running.cells, []).withColumnRenamed(START, DRAW))


def _arrivals(asked: Request, confidence: float, seed: int) -> DataFrame:
    """One copy of a row for each arrival in (0, rate), each with a key of its own."""
    quotas, population = asked.quotas, asked.units
    share, facts = f"1D / {SIZE}", [SIZE]
    if population.weight:
        share, facts = WEIGHT_SHARE, [MASS, SHRUNK_MASS]
    strata = quotas.strata.adding({_MEAN: bound(QUOTA, confidence)})
    keyed = asked.call.narrowed(population.keyed(seed), quotas.total)
    rows = strata.attach(keyed.drop(KEY), [QUOTA, _MEAN, *facts])
    rate = f"{share} * {_MEAN}"
    # The time left after a row's first arrival. u <= E, so the first test spares a logarithm.
    rows = extended(rows.where(f"{UNIFORM} < {rate}"), {_LEFT: f"{rate} - {EXPONENTIAL}"})

    # Unit 0 stands for the first arrival. Each later unit of time holds Poisson(1) more.
    last, start = f"ceil({_LEFT})", f"{_BLOCK} * {_BLOCK_UNITS}"
    blocks = f"explode(sequence(0L, {last} div {_BLOCK_UNITS}))"
    units = f"explode(sequence({start}, least({start} + {_BLOCK_UNITS - 1}, {last})))"
    rows = extended(extended(rows.where(f"{_LEFT} > 0"), {_BLOCK: blocks}), {_UNIT: units})
    rows = extended(rows, {_DRAW: hashed_uniform(seed, "count", [TIE, _UNIT])})
    poisson = " + ".join(f"int({_DRAW} > {literal(below)})" for below in POISSON_CDF)
    copies = f"array_repeat(0, if({_UNIT} = 0, 1, {poisson}))"
    rows = rows.selectExpr("*", f"posexplode({copies}) AS ({_NTH}, {helper('copy')})")
    arrival = [TIE, _UNIT, _NTH]
    rows = rows.where(f"{_UNIT} - {hashed_uniform(seed, 'time', arrival)} < {_LEFT}")
    rows = extended(rows, {KEY: hashed_uniform(seed, "key", arrival)})
    return rows.withColumn(TIE, F.expr(seeded_hash(seed, "tie", arrival)))
