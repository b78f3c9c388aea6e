"""`Design`: what is drawn, apart from how. It alone refuses combinations that cannot be right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from spark_reservoir.core.allocation import (
    ALL,
    Amount,
    Balanced,
    Each,
    Listed,
    Parts,
    Proportional,
    Quota,
    Ranges,
    Rows,
    RowShares,
    Share,
)
from spark_reservoir.core.checks import check_flag, check_share, check_size, describe
from spark_reservoir.core.seeds import derive_seed

# Columns as the caller named them. Only an engine can look them up.
Named = Any

# Every group carries a cut-off for each part.
MAX_PARTS = 1_000


@dataclass(frozen=True)
class Positions:
    """Rows are drawn, and a row's key comes from its place in the input."""


@dataclass(frozen=True, eq=False)
class Ids:
    """Rows are drawn, and a row's key comes from its id, which is unique and never null."""

    columns: Named


@dataclass(frozen=True, eq=False)
class Clusters:
    """Distinct values are drawn, and each brings all of its rows."""

    columns: Named


Unit = Positions | Ids | Clusters


@dataclass(frozen=True)
class Uniform:
    """The key is uniform on (0, 1)."""


@dataclass(frozen=True, eq=False)
class Weighted:
    """The key is log(E / w), with E exponential, which gives successive draws."""

    weight: Named


@dataclass(frozen=True, eq=False)
class Decayed(Weighted):
    """The weight also doubles with each half-life of the row's time. Both are in seconds."""

    time: Named
    half_life: float


@dataclass(frozen=True, eq=False)
class Design:
    """Each unit gets a random key, and each group keeps its quota of smallest keys."""

    quota: Quota
    by: Named = None
    unit: Unit = Positions()
    key: Uniform | Weighted = Uniform()
    # Whether draws are independent, so that a row can appear more than once.
    repeats: bool = False
    # The name of a column to add, with each row's chance p.
    inclusion_col: str | None = None
    purpose: Literal["sample", "split", "folds", "store", "members"] = "sample"
    # How many independent samples are drawn.
    members: int = 1

    def __post_init__(self) -> None:
        check_flag("replace", self.repeats)
        given = {
            "weight": self.weighted,
            "replace": self.repeats,
            "id": isinstance(self.unit, Ids),
            "cluster": isinstance(self.unit, Clusters),
            "inclusion_col": self.inclusion_col is not None,
        }
        for first, second, remedy in _REFUSED:
            if given[first] and given[second]:
                raise ValueError(f"{first} cannot be combined with {second}; {remedy}")
        if isinstance(self.quota, Balanced) and not self.grouped:
            raise ValueError("balance needs the classes; set by to the label column")
        if isinstance(self.quota, Listed) and not self.grouped:
            raise ValueError(
                f"{self.quota.argument} is a dict of groups, but by is missing; "
                "name the group column"
            )

    @classmethod
    def sample(
        cls,
        n: Any = None,
        *,
        fraction: Any = None,
        ratio: Any = None,
        by: Named = None,
        allocation: object = "each",
        weight: Named = None,
        replace: Any = False,
        id: Named = None,
        cluster: Named = None,
        inclusion_col: str | None = None,
    ) -> "Design":
        """Read the arguments of `sample`, or those of `balance` if there is a `ratio`."""
        quota: Quota
        if ratio is None:
            quota = _quota(n, fraction, allocation, by is not None, replace)
        else:
            sized = {"n": n, "fraction": fraction, "weight": weight, "cluster": cluster}
            others = [name for name, value in sized.items() if value is not None]
            others += ["allocation"] * (allocation != "each") + ["replace"] * bool(replace)
            if others:
                raise ValueError(
                    f"balance sets the size itself; drop it, or drop {' and '.join(others)}"
                )
            quota = Balanced(check_share("ratio", ratio))
            if not quota.ratio:
                raise ValueError("ratio is 0, which keeps no rows; use 1 for groups of equal size")
        key = Uniform() if weight is None else Weighted(weight)
        return cls(quota, by, _unit(id, cluster), key, replace, inclusion_col)

    @classmethod
    def split(cls, shares: object, **options: Any) -> "Design":
        return cls._of_parts(_shares(shares), "split", **options)

    @classmethod
    def folds(cls, folds: object, **options: Any) -> "Design":
        count = check_size("folds", folds, minimum=2, remedy="use a number such as 5")
        if count > MAX_PARTS:
            raise ValueError(f"folds is {count}; use at most {MAX_PARTS}")
        return cls._of_parts((Fraction(1, count),) * count, "folds", **options)

    @classmethod
    def _of_parts(
        cls,
        shares: tuple[Fraction, ...],
        purpose: Literal["split", "folds"],
        *,
        by: Named = None,
        id: Named = None,
        cluster: Named = None,
        unit: object = "clusters",
        stable: object = False,
    ) -> "Design":
        check_flag("stable", stable)
        if unit not in ("clusters", "rows"):
            raise ValueError(f"unit must be 'clusters' or 'rows', got {unit!r}")
        if stable and (by is not None or unit == "rows"):
            other = "by" if by is not None else "unit='rows'"
            raise ValueError(
                f"stable cannot be combined with {other}, which makes a row's part depend on other "
                "rows; drop one"
            )
        if stable and id is None and cluster is None:
            raise ValueError("stable needs values that stay with a row; name an id or a cluster")
        kind = Ranges if stable else RowShares if unit == "rows" and cluster is not None else Parts
        return cls(kind(shares), by, _unit(id, cluster), purpose=purpose)

    def check_call(self, seed: object, lazy: object) -> None:
        check_flag("lazy", lazy)
        if self.stable and seed is None:
            raise ValueError("stable needs a seed, the same in every run; add one such as seed=1")
        if lazy and isinstance(self.quota, Parts) and not self.stable:
            raise ValueError("lazy needs stable, as exact sizes take a count; add stable=True")

    def too_few_clusters(self, columns: str, count: int) -> ValueError:
        assert isinstance(self.quota, Parts)
        what = "parts" if self.returns_parts else "folds"
        return ValueError(
            f"cluster column {columns} has {count} distinct values, too few for "
            f"{sum(map(bool, self.quota.shares))} {what}; ask for fewer {what}, or add data"
        )

    @property
    def stable(self) -> bool:
        return isinstance(self.quota, Ranges)

    @property
    def grouped(self) -> bool:
        return self.by is not None

    @property
    def weighted(self) -> bool:
        return isinstance(self.key, Weighted)

    @property
    def plain(self) -> bool:
        return not self.grouped and not self.weighted

    @property
    def by_position(self) -> bool:
        return isinstance(self.unit, Positions)

    @property
    def needs_sizes(self) -> bool:
        """Whether a quota, a rate or p is worked out from the groups' sizes or total weights."""
        if not isinstance(self.quota, Each) or self.repeats or self.purpose == "members":
            return True
        return self.inclusion_col is not None and (not self.weighted or self.quota.n == 1)

    @property
    def needs_runner_up(self) -> bool:
        """Whether the first row past each quota matters.

        A weighted p depends on its key, and a repeated id could straddle the cut-off unseen.
        """
        return isinstance(self.unit, Ids) or (self.weighted and self.inclusion_col is not None)

    @property
    def keys_follow_group(self) -> bool:
        """Whether a key also depends on the group's value, so other groups mean other keys."""
        return self.grouped and self.purpose == "sample"

    @property
    def tolerates_a_stretch(self) -> bool:
        """Whether keys that fill one stretch of (0, 1) evenly are as good as fresh ones.

        Weights compare keys by size and not only by rank, so they need all of it. Groups too small
        to show a stretch could hide an overlap, which only a split accepts, to keep its rows.
        """
        return self.plain or isinstance(self.quota, Parts)

    @property
    def counts_input(self) -> bool:
        """Whether the number of rows offered is part of the result."""
        return self.purpose == "store"

    @property
    def returns_parts(self) -> bool:
        return self.purpose == "split"

    def key_seed(self, seed: int) -> int:
        """Give each kind of design its own keys, so that one seed can serve a chain of calls."""
        if self.purpose == "store":
            return seed  # a store has already made it from the batch id
        seed = derive_seed(seed, "stable " * self.stable + self.purpose)
        if self.purpose != "sample" or self.plain:
            return seed
        return derive_seed(seed, "grouped" * self.grouped, "weighted" * self.weighted)


_REFUSED = [
    ("weight", "cluster", "sample a table of the clusters and their weights, then join"),
    ("replace", "id", "drop id, since the same seed repeats the draws on the same input"),
    ("replace", "cluster", "sample the distinct clusters with replacement, then join"),
    ("replace", "inclusion_col", "drop one, since a row can be drawn more than once"),
]


def _unit(id: Named, cluster: Named) -> Unit:
    if cluster is None:
        return Positions() if id is None else Ids(id)
    if id is not None:
        raise ValueError("id cannot be combined with cluster, whose values are the ids; drop id")
    return Clusters(cluster)


def _quota(n: Any, fraction: Any, allocation: object, grouped: bool, repeats: bool) -> Quota:
    if (n is None) == (fraction is None):
        raise ValueError(
            "give either n or fraction, such as n=1000 or fraction=0.01"
            + ("" if n is None else f"; got n={n!r} and fraction={fraction!r}")
        )
    if allocation not in ("each", "proportional"):
        raise ValueError(f"allocation must be 'each' or 'proportional', got {allocation!r}")
    name, given = ("n", n) if fraction is None else ("fraction", fraction)
    listed = isinstance(given, Mapping)
    if allocation != "each" and (listed or not grouped):
        raise ValueError(
            f"allocation={allocation!r} shares one total among groups; "
            + (f"drop it, or make {name} a number" if listed else "add by, or drop it")
        )

    def amount(label: str, value: object) -> Amount:
        if fraction is None:
            remedy = "use a count of rows, or fraction for a share"
            return Rows(min(check_size(label, value, remedy=remedy), ALL))
        share = check_share(label, value)
        if share > 1 and not repeats:
            raise ValueError(f"{label} is {value}, above 1; use n for a count, or replace=True")
        return Share(share)

    if listed:
        return Listed(name, {key: amount(f"{name}[{key!r}]", given[key]) for key in given})
    total = amount(name, given)
    each = isinstance(total, Rows) and allocation == "each"
    return Each(int(total.value)) if each else Proportional(total)


def _shares(given: object) -> tuple[Fraction, ...]:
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
