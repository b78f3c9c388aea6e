"""How many rows each group gives. This is arithmetic on group sizes, and touches no row."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor
from random import Random
from typing import Any

from spark_reservoir.core.designs.rounding import round_half_up
from spark_reservoir.core.seeds import derive_seed

# More rows than any table has, with room left in a long to add to it.
ALL = 2**61
# Every copy of a row is built, so asking for more than this is far more likely a slip than a wish.
MAX_REPEATED = 10**10

# For each group size, in ascending order, how many groups have it.
Sizes = Mapping[int, int]


@dataclass(frozen=True)
class Rows:
    """An amount given as `n`."""

    value: int

    def of(self, size: int, repeats: bool) -> int:
        return self.value if repeats else min(self.value, size)


@dataclass(frozen=True)
class Share:
    """An amount given as `fraction`."""

    value: Fraction

    def of(self, size: int, repeats: bool) -> int:
        return min(round_half_up(self.value * size), ALL)


Amount = Rows | Share


@dataclass(frozen=True)
class Each:
    """Every group gives n rows. This is the only quota that needs no count of the input."""

    n: int


@dataclass(frozen=True)
class Proportional:
    """The groups share one total in proportion to their sizes."""

    total: Amount


@dataclass(frozen=True, eq=False)
class Scored:
    """The groups share one total in proportion to scores, each between two bounds."""

    total: Amount
    # "proportional", "equal", or an aggregate that only an engine can evaluate.
    score: Any
    least: int
    most: int | None


@dataclass(frozen=True, eq=False)
class Computed:
    """An aggregate gives each group's quota."""

    score: Any


@dataclass(frozen=True, eq=False)
class Budget:
    """Every group, or each listed one, gives rows until their cost would pass its limit."""

    cost: Any
    limit: Fraction | Mapping[Any, Fraction]


@dataclass(frozen=True)
class Listed:
    """Each listed group gives its own amount, and the other groups give none."""

    argument: str
    amounts: Mapping[Any, Amount]


@dataclass(frozen=True)
class Balanced:
    """Every group gives at most `ratio` times the size of the smallest."""

    ratio: Fraction

    def quota(self, sizes: Sizes) -> int:
        smallest = min(sizes, default=0)
        if smallest and self.ratio * smallest < 1:
            raise ValueError(
                f"ratio is {float(self.ratio):g} and the smallest group has {smallest} rows, which "
                "leaves none; use 1 for groups of equal size"
            )
        return min(floor(self.ratio * smallest), ALL)

    def grown(self, sizes: Sizes) -> int:
        """With oversampling nothing is cut, and every group grows to at least this."""
        return min(ceil(max(sizes, default=0) / self.ratio), ALL)


@dataclass(frozen=True)
class Parts:
    """Every group is cut into parts. The shares add up to 1."""

    shares: tuple[Fraction, ...]


@dataclass(frozen=True)
class Ranges(Parts):
    """The shares cut the range of the keys, and not their ranks."""


@dataclass(frozen=True)
class RowShares(Parts):
    """The shares count rows, while clusters stay whole."""


Quota = Each | Proportional | Scored | Computed | Budget | Listed | Balanced | Parts


def check_repeated(option: str, rows: int) -> None:
    if rows > MAX_REPEATED:
        raise ValueError(f"{option} was asked for {rows:,} rows; ask for at most {MAX_REPEATED:,}")


def allocation_seed(seed: int, sizes: Sizes) -> int:
    """A later call in a chain has other sizes, so it does not favour the same groups again."""
    return derive_seed(seed, "allocation", *(n for pair in sizes.items() for n in pair))


def share_out(total: int, sizes: Sizes, rng: Random) -> list[int]:
    """Share a total in proportion to size, and return what the groups of each size get together.

    This is systematic rounding. The exact shares are laid end to end in random order, and each
    gets as many rows as it covers of the points u, u + 1, u + 2 and so on. So the total is exact,
    and each share is rounded up or down with itself as the expectation.
    """
    rows = sum(size * groups for size, groups in sizes.items())
    order = rng.sample(list(sizes), len(sizes))
    # Groups that may get nothing lie side by side, which keeps their total nearly fixed.
    order.sort(key=lambda size: total * size >= rows)
    # Lengths are counted in steps of 1 / rows, so they stay whole numbers.
    left_over, given = rng.randrange(rows), {}
    for size in order:
        given[size], left_over = divmod(left_over + total * size * sizes[size], rows)
    return [given[size] for size in sizes]


def listed_quota(amount: Amount, size: int, repeats: bool, rng: Random) -> tuple[int, float]:
    """Return a listed group's quota, and its chance of getting any row at all.

    A share that would round to nothing becomes the chance of one row, or else the group could
    never be drawn.
    """
    quota = amount.of(size, repeats)
    if quota or isinstance(amount, Rows):
        return quota, 1.0
    share = amount.value * size
    return int(rng.randrange(share.denominator) < share.numerator), float(share)
