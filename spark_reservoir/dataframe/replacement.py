"""Draws with replacement, as a selection among arrivals.

Let each row arrive as a Poisson process, at a rate in proportion to its weight. However many
arrivals there are, they are independent draws, so any n of them chosen blindly are too. The rates
are set to give each group a few more arrivals than its quota.
"""

from itertools import accumulate
from math import exp, factorial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe.census import MASS, SHRINK, SHRUNK_MASS, SIZE
from spark_reservoir.dataframe.columns import extended, helper
from spark_reservoir.dataframe.keys import (
    KEY,
    TIE,
    UNIFORM,
    exponential,
    hashed_uniform,
    seeded_hash,
)
from spark_reservoir.dataframe.pinning import Pins
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA, Quotas
from spark_reservoir.dataframe.selection import Selection
from spark_reservoir.dataframe.thresholds import (
    THRESHOLD,
    UNCHECKED,
    Candidates,
    bound,
    checked_confidence,
)

# Every draw is built, so an n past this is far more likely a slip than a wish.
MAX_DRAWS = 10**10

_MEAN, _RATE, _LEFT = helper("mean"), helper("rate"), helper("left")
_BLOCK, _UNIT, _NTH = helper("block"), helper("unit"), helper("arrival")
# A row that arrives millions of times is expanded in blocks, to keep its arrays short.
_BLOCK_UNITS = 4096
# P(K <= k) for K ~ Poisson(1), up to where a double can tell it from 1.
_POISSON_CDF = list(accumulate(exp(-1) / factorial(k) for k in range(18)))


def draw_with_replacement(quotas: Quotas, seed: int, pins: Pins) -> DataFrame:
    if quotas.total > MAX_DRAWS:
        raise ValueError(
            f"replace=True was asked for {quotas.total:,} rows; ask for at most {MAX_DRAWS:,}"
        )
    population = quotas.census.population
    if not quotas.total:
        return population.rows.limit(0)
    # A first try may fall short. That depends only on the number of arrivals, so it biases nothing.
    tries = [UNCHECKED] if pins.lazy else [checked_confidence(quotas.strata.length), UNCHECKED]
    for attempt, confidence in enumerate(tries):
        arrivals = _arrivals(quotas, confidence, derive_seed(seed, "attempt", attempt))
        rows = extended(arrivals, {THRESHOLD: F.lit(1.0)})
        candidates = Candidates(rows, most=quotas.largest, due=quotas.total, key_range=1.0)
        if (drawn := Selection(population, rows, pins).among(candidates, quotas)) is not None:
            return drawn
    raise RuntimeError("the input changed while it was being sampled; run again")


def _arrivals(quotas: Quotas, confidence: float, seed: int) -> DataFrame:
    """One copy of a row for each arrival in (0, rate), each with a key of its own."""
    population = quotas.census.population
    if population.weight:
        weight, facts = F.col(WEIGHT), [MASS, SHRUNK_MASS]
        share = F.when(F.col(MASS) < float("inf"), weight / F.col(MASS))
        share = share.otherwise(weight * SHRINK / F.col(SHRUNK_MASS))
    else:
        share, facts = 1 / F.col(SIZE), [SIZE]
    strata = quotas.strata.adding({_MEAN: bound(QUOTA, confidence)})
    rows = strata.attach(population.keyed(seed).drop(KEY), [QUOTA, _MEAN, *facts])
    rows = extended(rows, {_RATE: share * F.col(_MEAN)}).where(F.col(UNIFORM) < F.col(_RATE))
    rows = extended(rows, {_LEFT: F.col(_RATE) - exponential()}).where(F.col(_LEFT) > 0)

    # Unit 0 stands for the first arrival. Each later unit of time holds Poisson(1) more.
    last, start = F.ceil(_LEFT), F.col(_BLOCK) * _BLOCK_UNITS
    rows = extended(rows, {_BLOCK: F.explode(F.sequence(F.lit(0), F.floor(last / _BLOCK_UNITS)))})
    units = F.sequence(start, F.least(start + (_BLOCK_UNITS - 1), last))
    rows = extended(rows, {_UNIT: F.explode(units)})
    unit, is_first = [F.col(TIE), F.col(_UNIT)], F.col(_UNIT) == 0
    rows = rows.withColumn(UNIFORM, hashed_uniform(seed, "count", unit))
    poisson = F.expr(" + ".join(f"int({UNIFORM} > {below}D)" for below in _POISSON_CDF))
    count = F.when(is_first, 1).otherwise(poisson)
    rows = rows.select("*", F.posexplode(F.array_repeat(F.lit(0), count)).alias(_NTH, helper("_")))
    arrival = [*unit, F.col(_NTH)]
    time = F.col(_UNIT) - hashed_uniform(seed, "time", arrival)
    rows = extended(rows.where(time < F.col(_LEFT)), {KEY: hashed_uniform(seed, "key", arrival)})
    return rows.withColumn(TIE, seeded_hash(seed, "tie", arrival))
