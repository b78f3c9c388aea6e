"""`Design`: what is drawn, apart from how. It alone refuses combinations that cannot be right."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from spark_reservoir.core.checks import check_flag, is_column
from spark_reservoir.core.designs import arguments
from spark_reservoir.core.designs.allocation import (
    ALL,
    Balanced,
    Budget,
    Computed,
    Each,
    Listed,
    Parts,
    Quota,
    Ranges,
    RowShares,
    Scored,
)
from spark_reservoir.core.seeds import derive_seed

# Columns as the caller named them. Only an engine can look them up.
Named = Any

Purpose = Literal["sample", "pps", "budget", "shuffle", "split", "folds", "store", "members"]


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
    purpose: Purpose = "sample"
    # Whether a quota above its group's size is filled with whole copies of the group.
    oversample: bool = False
    # The name of a column to add, which numbers independent draws.
    draw_col: str | None = None
    # How many independent samples are drawn.
    members: int = 1

    def __post_init__(self) -> None:
        check_flag("replace", self.repeats)
        check_flag("oversample", self.oversample)
        given = {
            "weight": self.weighted,
            "replace": self.repeats,
            "id": isinstance(self.unit, Ids),
            "oversample": self.oversample,
            "a budget's oversample": self.oversample and isinstance(self.quota, Budget),
            "inclusion_col": self.inclusion_col is not None,
        }
        for first, second, remedy in _REFUSED:
            if given[first] and given[second]:
                raise ValueError(f"{first} cannot be combined with {second}; {remedy}")
        if isinstance(self.quota, Balanced) and not self.grouped:
            raise ValueError("balance needs the classes; set by to the label column")
        if self.draw_col is not None and not self.repeats:
            raise ValueError("draw_col numbers independent draws; add replace=True, or drop it")
        listed = isinstance(self.quota, Listed) and self.quota.argument
        if isinstance(self.quota, Budget) and isinstance(self.quota.limit, Mapping):
            listed = "budget"
        if listed and not self.grouped:
            raise ValueError(
                f"{listed} is a dict of groups, but by is missing; name the group column"
            )

    @classmethod
    def sample(
        cls,
        n: Any = None,
        *,
        fraction: Any = None,
        ratio: Any = None,
        by: Named = None,
        allocation: Any = "each",
        min_per_group: Any = None,
        max_per_group: Any = None,
        weight: Named = None,
        replace: Any = False,
        oversample: Any = False,
        id: Named = None,
        cluster: Named = None,
        inclusion_col: str | None = None,
        draw_col: str | None = None,
    ) -> "Design":
        """Read the arguments of `sample`, or those of `balance` if there is a `ratio`."""
        quota: Quota
        if ratio is None:
            bounds, repeats = (min_per_group, max_per_group), replace or oversample
            quota = arguments.quota(n, fraction, allocation, bounds, by is not None, repeats)
        else:
            sized = {"n": n, "fraction": fraction, "weight": weight, "cluster": cluster}
            sized |= {"min_per_group": min_per_group, "max_per_group": max_per_group}
            others = {name: value is not None for name, value in sized.items()}
            others |= {"allocation": is_column(allocation) or allocation != "each"}
            quota = arguments.balanced(ratio, {**others, "replace": replace})
        key = Uniform() if weight is None else Weighted(weight)
        unit = _unit(id, cluster)
        return cls(quota, by, unit, key, replace, inclusion_col, "sample", oversample, draw_col)

    @classmethod
    def pps(
        cls,
        n: Any,
        weight: Named,
        *,
        by: Named = None,
        id: Named = None,
        cluster: Named = None,
        inclusion_col: str | None = None,
    ) -> "Design":
        if n is None or weight is None:
            raise TypeError("sample_pps needs both n and weight; use sample for equal chances")
        quota = arguments.quota(n, None, "each", (None, None), by is not None, repeats=False)
        return cls(quota, by, _unit(id, cluster), Weighted(weight), False, inclusion_col, "pps")

    @classmethod
    def budget(
        cls,
        budget: object,
        cost: Named,
        *,
        by: Named = None,
        oversample: Any = False,
        id: Named = None,
        inclusion_col: str | None = None,
    ) -> "Design":
        quota, unit = arguments.budget(budget, cost), _unit(id, None)
        return cls(quota, by, unit, Uniform(), False, inclusion_col, "budget", oversample)

    @classmethod
    def shuffle(cls, *, id: Named = None) -> "Design":
        return cls(Each(ALL), unit=_unit(id, None), purpose="shuffle")

    @classmethod
    def split(cls, shares: object, **options: Any) -> "Design":
        return cls._of_parts(arguments.shares(shares), "split", **options)

    @classmethod
    def folds(cls, folds: object, **options: Any) -> "Design":
        return cls._of_parts(arguments.folds(folds), "folds", **options)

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

    @property
    def added_columns(self) -> dict[str, str]:
        """The arguments that name a new column, and those names."""
        names = {"inclusion_col": self.inclusion_col, "draw_col": self.draw_col}
        return {argument: name for argument, name in names.items() if name is not None}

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
    def may_repeat(self) -> bool:
        return self.repeats or self.oversample

    @property
    def takes_first_n(self) -> bool:
        """Whether every group simply gives its n smallest keys."""
        simple = self.purpose in ("sample", "store") and not self.may_repeat
        return simple and isinstance(self.quota, Each)

    @property
    def aggregate(self) -> tuple[str, Named] | None:
        """The argument that is an aggregate to be worked out for each group, and its value."""
        if isinstance(self.quota, Scored | Computed) and is_column(self.quota.score):
            return "n" if isinstance(self.quota, Computed) else "allocation", self.quota.score
        return None

    @property
    def keeps_all_rows(self) -> bool:
        """Whether the result is a view of the input, which is read long after the call."""
        return isinstance(self.quota, Parts) or self.purpose == "shuffle"

    @property
    def needs_sizes(self) -> bool:
        """Whether a quota, a rate or p is worked out from the groups' sizes or total weights."""
        if not self.takes_first_n:
            return True
        return self.inclusion_col is not None and (not self.weighted or self.quota == Each(1))

    @property
    def needs_runner_up(self) -> bool:
        """Whether the first row past each quota matters.

        A weighted p depends on its key, and a repeated id could straddle the cut-off unseen.
        """
        return isinstance(self.unit, Ids) or (self.weighted and self.inclusion_col is not None)

    @property
    def keys_follow_group(self) -> bool:
        """Whether a key also depends on the group's value, so other groups mean other keys."""
        return self.grouped and self.purpose in ("sample", "pps", "budget")

    @property
    def tolerates_a_stretch(self) -> bool:
        """Whether keys that fill one stretch of (0, 1) evenly are as good as fresh ones.

        Weights and budgets use a key's size and not only its rank, so they need all of it. Groups
        too small to show a stretch could hide an overlap, which only a split accepts.
        """
        return (self.plain and self.purpose != "budget") or isinstance(self.quota, Parts)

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
        if self.purpose not in ("sample", "budget") or self.plain:
            return seed
        return derive_seed(seed, "grouped" * self.grouped, "weighted" * self.weighted)

    def position_seed(self, seed: int, total: int) -> int:
        """A sample of a sample meets the same positions, so its size joins the seed."""
        return derive_seed(seed, self.quota.n if isinstance(self.quota, Each) else total)

    def arrival_seed(self, seed: int, total: int, units: int) -> int:
        """A draw of clusters from such a draw meets fewer of them, and so other keys."""
        if self.by_position:
            return self.position_seed(seed, total)
        return derive_seed(seed, units, total)


_REFUSED = [
    ("replace", "id", "drop id, since the same seed repeats the draws on the same input"),
    ("replace", "inclusion_col", "drop one, since a row can be drawn more than once"),
    ("oversample", "replace", "drop one, since each is a way to repeat rows"),
    ("oversample", "weight", "use replace=True for weighted draws that repeat rows"),
    ("a budget's oversample", "inclusion_col", "drop one, since a row is taken more than once"),
]


def _unit(id: Named, cluster: Named) -> Unit:
    if cluster is None:
        return Positions() if id is None else Ids(id)
    if id is not None:
        raise ValueError("id cannot be combined with cluster, whose values are the ids; drop id")
    return Clusters(cluster)
