"""How many rows to let through, so that too few pass only with a given tiny chance."""

from math import log

from spark_reservoir.spark.sql import Sql, literal

# A filter that nothing checks fails with probability e^-46, about 1e-20.
UNCHECKED = 46.0
# A checked one fails for some group with probability under e^-6, and costs a second scan if so.
_CHECKED = 6.0


def bound(needed: Sql, confidence: float) -> Sql:
    """A mean B such that independent trials yield fewer than `needed` with chance < e^-confidence.

    Chernoff's bound gives exp(-(B - n - n ln(B / n))). The closed form that comes first is loose
    for small n, and each step after it moves toward the root from the safe side.
    """
    n, g = f"({needed})", literal(confidence)
    mean = f"({n} + {g} + sqrt(2 * {g} * {n} + {g} * {g}))"
    for _ in range(2):
        mean = f"({n} + {g} + {n} * ln({mean} / {n}))"
    return mean


def checked_confidence(groups: int) -> float:
    return _CHECKED + log(max(groups, 1))
