"""How many rows each group gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor
from typing import Any

from pyspark.sql import DataFrame

from spark_reservoir.core.checks import check_share, check_size
from spark_reservoir.core.rounding import largest_remainder, round_half_up
from spark_reservoir.core.seeds import generator
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.census import DEALT, SIZE, Census
from spark_reservoir.dataframe.group_values import ENTRY, list_groups
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import any_null, literal, literal_table

QUOTA = helper("quota")

# More rows than any table has, with room left in a long to add to it.
_ALL = 2**61


@dataclass(frozen=True)
class Quotas:
    """The groups with a quota above zero, with QUOTA beside their census."""

    census: Census
    strata: Lookup
    # No group gives more, and all of them together give no more.
    largest: int
    total: int
    # Every group has the quota `largest`.
    equal: bool = False

    def attach(self, rows: DataFrame) -> DataFrame:
        if self.equal:
            return extended(rows, {QUOTA: literal(self.largest)})
        return self.strata.attach(rows, [QUOTA])


# Quotas that depend on which groups there are, or on their sizes.
Rule = Callable[[Census], Quotas]


def parse_quota(
    population: Population, n: Any, fraction: Any, allocation: object, repeats: bool, seed: int
) -> int | Rule:
    """Read `sample`'s arguments. An int is the quota of every group."""
    if (n is None) == (fraction is None):
        raise ValueError(
            "give either n or fraction, such as n=1000 or fraction=0.01"
            + ("" if n is None else f"; got n={n!r} and fraction={fraction!r}")
        )
    if allocation not in ("each", "proportional"):
        raise ValueError(f"allocation must be 'each' or 'proportional', got {allocation!r}")
    name, given = ("n", n) if fraction is None else ("fraction", fraction)
    listed = isinstance(given, Mapping)
    if allocation != "each" and (listed or not population.by):
        raise ValueError(
            f"allocation={allocation!r} shares one total among groups; "
            + (f"drop it, or make {name} a number" if listed else "add by, or drop it")
        )
    if listed and not population.by:
        raise ValueError(f"{name} is a dict of groups, but by is missing; name the group column")

    def parse(label: str, value: object) -> Callable[[int], int]:
        """Return the function from a population's size to the rows drawn from it."""
        if fraction is None:
            rows = _check_n(label, value)
            return lambda size: rows if repeats else min(rows, size)
        share = check_share(label, value)
        if share > 1 and not repeats:
            raise ValueError(f"{label} is {value}, above 1; use n for a count, or replace=True")
        return lambda size: min(round_half_up(share * size), _ALL)

    if listed:
        sizings = [parse(f"{name}[{group!r}]", value) for group, value in given.items()]
        listing = list_groups(population, name, list(given))
        return lambda census: _listed(census, listing, sizings)
    if fraction is None and allocation == "each":
        return _check_n("n", n)
    sizing = parse(name, given)
    return lambda census: _proportional(census, sizing(census.rows), seed)


def equal_quotas(census: Census, quota: int) -> Quotas:
    strata = census.strata.adding({QUOTA: literal(quota)})
    return Quotas(census, strata, quota, quota * census.strata.length, equal=True)


def balanced(ratio: Fraction) -> Rule:
    def rule(census: Census) -> Quotas:
        strata = census.strata
        if strata.has_null:
            row = strata.table.where(any_null(strata.groups)).head(1)[0]
            raise ValueError(
                f"by column {validity.names(census.population.by)} holds null in {row[SIZE]} "
                "rows, which would count as a class of their own; filter them out, or fill them in"
            )
        return equal_quotas(census, min(floor(ratio * min(census.sizes, default=0)), _ALL))

    return rule


def _check_n(label: str, value: object) -> int:
    return min(
        check_size(label, value, remedy="use a count of rows, or fraction for a share"), _ALL
    )


def _proportional(census: Census, total: int, seed: int) -> Quotas:
    if census.strata.length <= 1:
        return equal_quotas(census, total)
    rows = census.rows
    shares = [Fraction(total * size, rows) for size in census.sizes]
    totals = largest_remainder(shares, list(census.sizes.values()), generator(seed, "allocation"))
    dealt = census.deal([[of_size] for of_size in totals], seed)
    table = extended(dealt.table, {QUOTA: f"{DEALT}[0]"}).where(f"{QUOTA} > 0")
    strata = replace(dealt, table=table, length=min(dealt.length, total))
    return Quotas(census, strata, floor(max(shares)) + 1 if total else 0, total)


def _listed(census: Census, listing: Lookup, sizings: list[Callable[[int], int]]) -> Quotas:
    table = listing.attach(census.strata.table, [ENTRY])
    found = [(entry, sizings[entry](size)) for entry, size in table.select(ENTRY, SIZE).collect()]
    rows = [(entry, quota) for entry, quota in found if quota]
    by_entry = literal_table(table.sparkSession, rows, {ENTRY: "long", QUOTA: "long"})
    table = Lookup(by_entry, [ENTRY], len(rows)).attach(table, [QUOTA])
    quotas = [quota for _, quota in rows]
    strata = replace(census.strata, table=table, length=len(rows))
    return Quotas(census, strata, max(quotas, default=0), sum(quotas))
