"""How many rows to let through, or arrivals to make, so that too few come only by a tiny chance."""

from itertools import accumulate
from math import exp, factorial, log
from typing import Any

import numpy as np

# A filter that nothing checks fails with probability e^-46, about 1e-20.
UNCHECKED = 46.0
# A checked one fails for some group with probability under e^-6, and costs a second scan if so.
_CHECKED = 6.0
# P(K <= k) for K ~ Poisson(1), up to where a double can tell it from 1.
POISSON_CDF = list(accumulate(exp(-1) / factorial(k) for k in range(18)))


def bound(n: Any, confidence: Any, ln: Any = np.log, sqrt: Any = np.sqrt) -> Any:
    """A mean B such that independent trials yield fewer than n with chance < e^-confidence.

    Chernoff's bound gives exp(-(B - n - n ln(B / n))). The closed form that comes first is loose
    for small n, and each step after it moves toward the root from the safe side. n is an array, or
    anything else that has arithmetic and these two functions.
    """
    mean = n + confidence + sqrt(confidence * 2 * n + confidence * confidence)
    for _ in range(2):
        mean = n + confidence + n * ln(mean / n)
    return mean


def checked_confidence(groups: int) -> float:
    return _CHECKED + log(max(groups, 1))
