"""A pilot, for a few rows by weight: guess the threshold from the first weights and the row count.

That spares the pass which adds up all weights. A row passes a small threshold τ with the chance
w × τ, so N × mean weight × τ rows do. The caller checks that enough did.
"""

from math import inf

from spark_reservoir.dataframe.plans.request import THRESHOLD, Picked, Request
from spark_reservoir.dataframe.plans.thresholds import passes
from spark_reservoir.dataframe.population import WEIGHT
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended
from spark_reservoir.spark.sql import literal

_WEIGHTS = 1_000
# The first rows may be several times heavier than the rest, and letting more through costs little.
_MARGIN = 6


def pick(request: Request) -> Picked | None:
    """Return None if the first weights say little about the others."""
    units, needed = request.units, request.largest + request.extra
    first = [w for (w,) in units.rows.select(WEIGHT).head(_WEIGHTS) if w and 0 < w < inf]
    rising = sorted(first)
    if first in (rising, rising[::-1]):  # the table may be sorted by weight
        return None
    # The heaviest are left out, since one giant among them would set the threshold far too low.
    typical = rising[: len(rising) * 99 // 100]
    mean = sum(weight / _WEIGHTS for weight in typical)  # the size counts rows of weight 0 too
    share = _MARGIN * (needed + 10) / max(units.size, 1)
    if share > 0.1 or not mean:
        return None
    threshold = literal(share / mean)
    rows = request.rows.where(passes(threshold, weighted=True))
    rows = extended(rows, {QUOTA: literal(request.largest), THRESHOLD: threshold})
    return Picked(request.by_sorting(rows), few=True, due=needed)
