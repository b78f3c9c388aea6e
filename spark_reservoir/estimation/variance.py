"""Standard errors and intervals, from sums over cells. A cell is one domain of one stratum.

A unit is a sampled row, or a sampled cluster. For each, y and x are the sums of a statistic's
numerator and denominator, divided by p. A total uses z = y. A ratio R is linearised, with
z = (y − R x) / Σx, and a mean is a ratio with a denominator of 1. Outside a domain, z is 0.

A stratum of m uncertain units adds m / (m − 1) × Σ (1 − p)(z − z̄)² to the variance, where z̄ is
weighted by 1 − p. With equal chances that is the textbook formula, with its correction for a finite
population. Where p holds given a threshold, the units count as independent, with Σ (1 − p) z².
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[Any]

# The squares of values such as 1,000,000,000 ± 1 would lose the ± 1. So where a cell's values span
# less than this share of their size, the cell's least value times x is taken from each y.
NARROW = 1e-3


class Sums(NamedTuple):
    """Of one statistic, with an entry for each cell. Those with a q are weighted by 1 − p."""

    rows: Floats
    uncertain: Floats
    y: Floats
    x: Floats
    qy: Floats
    qx: Floats
    qyy: Floats
    qxy: Floats
    qxx: Floats
    # The extremes of a row's numerator over its denominator.
    low: Floats
    high: Floats

    @property
    def shift(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.where(self.high - self.low < NARROW * np.abs(self.low), self.low, 0)

    @property
    def needs_shift(self) -> bool:
        """Equal values need none from Spark, as nothing would be left of them."""
        return bool(((self.shift != 0) & (self.low < self.high)).any())

    def merged(self, cell: Floats) -> tuple["Sums", Floats]:
        """Add up the cells with the same number, under one shift. Returns that shift too."""
        shift = self.shift
        is_left = (shift == 0) | (self.low < self.high)
        y, qy, qyy, qxy = (is_left * each for each in (self.y, self.qy, self.qyy, self.qxy))
        # This is the shift that leaves the least sum of squares.
        squares = np.bincount(cell, self.qxx)
        common = np.bincount(cell, qxy + shift * self.qxx) / np.where(squares > 0, squares, 1)
        step = shift - common[cell]
        moved = self._replace(
            y=y + step * self.x,
            qy=qy + step * self.qx,
            qyy=qyy + step * (2 * qxy + step * self.qxx),
            qxy=qxy + step * self.qxx,
        )
        return Sums(*(np.bincount(cell, values) for values in moved)), common


class Estimates(NamedTuple):
    """An entry for each domain. What is unknown is NaN."""

    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    rows: Floats


@dataclass(frozen=True)
class Cells:
    # Each cell's domain and stratum, both numbered from 0.
    domains: Floats
    strata: Floats
    # Its part of its stratum's uncertain units, and of their sum of 1 − p.
    uncertain: Floats
    doubt: Floats
    design: str

    def estimate(self, sums: Sums, is_ratio: bool, is_share: bool, confidence: float) -> Estimates:
        strata, counts = self.strata, np.bincount(self.strata, self.uncertain).round()
        if self.design == "equal":  # one unit shows no spread, so such strata are pooled
            strata = np.where(counts[strata] == 1, len(counts), strata)
        units, doubt = (np.bincount(strata, values) for values in (self.uncertain, self.doubt))
        pairs, cell = np.unique(self.domains * len(units) + strata, return_inverse=True)
        domains, strata = np.divmod(pairs, len(units))
        units, doubt = units.round()[strata], doubt[strata]
        trues = np.bincount(self.domains, sums.high > 0)
        falses = np.bincount(self.domains, sums.low < 1)
        sums, shift = sums.merged(cell)

        def by_domain(values: Floats) -> Floats:
            return np.bincount(domains, values)

        with np.errstate(all="ignore"):
            y, x = by_domain(sums.y + shift * sums.x), by_domain(sums.x)
            estimate = np.where(x != 0, y / x, np.nan) if is_ratio else y
            slope = shift - estimate[domains] if is_ratio else shift
            # A stratum with one unit is left uncentred, which errs on the cautious side.
            centred = (units > 1) & (self.design != "threshold")
            mean_y, mean_x = (np.where(centred, values / doubt, 0) for values in (sums.qy, sums.qx))
            xx, xy = sums.qxx - sums.qx * mean_x, sums.qxy - sums.qy * mean_x
            varies = xx > 1e-12 * sums.qxx  # or else what is left is only rounding
            spread = sums.qyy - sums.qy * mean_y + varies * slope * (2 * xy + slope * xx)
            parts = np.maximum(spread, 0) * np.where(centred, units / (units - 1), 1)
            variance, uncertain = by_domain(parts), by_domain(sums.uncertain)
            se = np.sqrt(variance) / (np.abs(x) if is_ratio else 1)
            se[(by_domain(sums.rows) == 0) | (self.uncertain.sum().round() == 1)] = np.nan

            # Satterthwaite's degrees of freedom.
            weights = np.square(parts / variance[domains]) / np.maximum(units - 1, 1)
            freedom = np.maximum(np.fmin(1 / by_domain(weights), uncertain - 1), 1)
            reach = stdtrit(freedom, (1 + confidence) / 2) * se
            if is_ratio:  # the mean of one row shows nothing about the domain's other rows
                reach[(uncertain == 1) & (se <= 1e-7 * np.abs(estimate))] = np.nan
            low, high = estimate - reach, estimate + reach
            if is_share:
                # A sample without one true value does not show that there are none. This is
                # Clopper and Pearson's limit, for as many independent rows as the sample is worth.
                unseen = 1 - ((1 - confidence) / 2) ** (by_domain(sums.qxx) / np.square(x))
                unseen *= 1 if is_ratio else x
                high += (trues == 0) * unseen
                low -= (falses == 0) * unseen
        return Estimates(estimate, se, low, high, by_domain(sums.rows))
