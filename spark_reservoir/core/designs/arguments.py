"""Reads the arguments that say how much to draw."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from spark_reservoir.core.checks import check_share, check_size, describe, is_column
from spark_reservoir.core.designs.allocation import (
    ALL,
    Amount,
    Balanced,
    Budget,
    Computed,
    Each,
    Listed,
    Proportional,
    Quota,
    Rows,
    Scored,
    Share,
)

# Every group carries a cut-off for each part.
MAX_PARTS = 1_000


def quota(
    n: Any, fraction: Any, allocation: Any, bounds: tuple[Any, Any], grouped: bool, repeats: bool
) -> Quota:
    if (n is None) == (fraction is None):
        raise ValueError(
            "give either n or fraction, such as n=1000 or fraction=0.01"
            + ("" if n is None else f"; got n={n!r} and fraction={fraction!r}")
        )
    rule = "a Column" if is_column(allocation) else allocation
    if not is_column(allocation) and allocation not in ("each", "proportional", "equal"):
        raise ValueError(
            "allocation must be 'each', 'proportional', 'equal' or an aggregate Column, "
            f"got {allocation!r}"
        )
    name, given = ("n", n) if fraction is None else ("fraction", fraction)
    listed, computed = isinstance(given, Mapping), is_column(n)
    if rule != "each" and (listed or computed or not grouped):
        raise ValueError(
            f"allocation={rule!r} shares one total among groups; "
            + (f"drop it, or make {name} a number" if grouped else "add by, or drop it")
        )
    shared = grouped and not listed and not computed and (rule != "each" or name == "fraction")
    bounded = any(bound is not None for bound in bounds)
    if bounded and not shared:
        raise ValueError(
            "min_per_group and max_per_group bound the groups' shares of one total; drop them, or "
            "give by and a fraction, or by, a number n and an allocation such as 'proportional'"
        )

    def amount(label: str, value: object) -> Amount:
        if fraction is None:
            remedy = "use a count of rows, or fraction for a share"
            return Rows(min(check_size(label, value, remedy=remedy), ALL))
        share = check_share(label, value)
        if share > 1 and not repeats:
            raise ValueError(f"{label} is {value}, above 1; use n for a count, or replace=True")
        return Share(share)

    if computed:
        return Computed(n)
    if listed:
        return Listed(name, {key: amount(f"{name}[{key!r}]", given[key]) for key in given})
    total = amount(name, given)
    if bounded or rule not in ("each", "proportional"):
        return Scored(total, "proportional" if rule == "each" else allocation, *_bounds(*bounds))
    each = isinstance(total, Rows) and rule == "each"
    return Each(int(total.value)) if each else Proportional(total)


def balanced(ratio: object, others: Mapping[str, object]) -> Balanced:
    """`others` are the arguments that `balance` has no use for, each with whether it was given."""
    if given := [name for name, is_given in others.items() if is_given]:
        raise ValueError(f"balance sets the size itself; drop it, or drop {' and '.join(given)}")
    if not (share := check_share("ratio", ratio)):
        raise ValueError("ratio is 0, which keeps no rows; use 1 for groups of equal size")
    return Balanced(share)


def budget(given: object, cost: Any) -> Budget:
    if cost is None:
        raise TypeError("cost is None; name the column that says what each row costs")
    if isinstance(given, Mapping):
        return Budget(cost, {key: check_share(f"budget[{key!r}]", given[key]) for key in given})
    return Budget(cost, check_share("budget", given))


def shares(given: object) -> tuple[Fraction, ...]:
    if not isinstance(given, Iterable) or isinstance(given, str | set):
        raise TypeError(
            f"shares must be a list or a dict, got {describe(given)}; use one such as [0.8, 0.2]"
        )
    named = given.items() if isinstance(given, Mapping) else enumerate(given)
    parts = [check_share(f"shares[{name!r}]", share) for name, share in named]
    if not any(parts):
        raise ValueError(f"shares has nothing above 0, got {given!r}; use such as [0.8, 0.2]")
    if len(parts) > MAX_PARTS:
        raise ValueError(f"shares has {len(parts)} parts; use at most {MAX_PARTS}")
    total = sum(parts)
    return tuple(part / total for part in parts)


def folds(given: object) -> tuple[Fraction, ...]:
    count = check_size("folds", given, minimum=2, remedy="use a number such as 5")
    if count > MAX_PARTS:
        raise ValueError(f"folds is {count}; use at most {MAX_PARTS}")
    return (Fraction(1, count),) * count


def _bounds(least: object, most: object) -> tuple[int, int | None]:
    low = 0 if least is None else check_size("min_per_group", least)
    high = None if most is None else min(check_size("max_per_group", most), ALL)
    if high is not None and low > high:
        raise ValueError(f"min_per_group is {low}, above max_per_group, {high}; lower it")
    return low, high
