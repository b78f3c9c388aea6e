"""Each group's quota, as a table beside its census."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import types as T

from spark_reservoir.core.designs import faults, scores
from spark_reservoir.core.designs.allocation import (
    Balanced,
    Computed,
    Each,
    Listed,
    Proportional,
    Scored,
    allocation_seed,
    listed_quota,
    share_out,
)
from spark_reservoir.core.seeds import derive_seed, generator
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.census import DEALT, SCORE, SIZE, Census
from spark_reservoir.dataframe.group_values import ENTRY, list_groups
from spark_reservoir.spark.arrow import from_arrow, to_arrow
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import any_null, literal, literal_table

QUOTA = helper("quota")
CHANCE = helper("chance")  # that the group got a quota above zero

_HASH = helper("group_hash")
_SCORED = T.StructType(
    [
        T.StructField(_HASH, T.LongType()),
        T.StructField(QUOTA, T.LongType()),
        T.StructField(CHANCE, T.DoubleType()),
    ]
)


@dataclass(frozen=True)
class Quotas:
    census: Census
    # The groups with a quota above zero, with QUOTA and CHANCE beside their census.
    strata: Lookup
    # No group's quota is higher.
    largest: int
    # The rows that all groups give together.
    total: int
    # Every group has the quota `largest`.
    equal: bool = False

    @classmethod
    def of(cls, census: Census, seed: int) -> "Quotas":
        design = census.population.design
        seed = allocation_seed(seed, census.sizes)
        match design.quota:
            case Each(n):
                _check_has_weight(census, refused=bool(n) and not census.rows, skipped=bool(n))
                return _equal(census, n)
            case Balanced() as balanced:
                _check_no_null_class(census)
                if design.oversample:
                    return _grown(census, balanced.grown(census.sizes))
                return _equal(census, balanced.quota(census.sizes))
            case Scored() | Computed() as scored:
                _check_has_weight(census, refused=not census.rows, skipped=True)
                return _scored(census, scored, seed)
            case Proportional(total):
                _check_has_weight(census, refused=bool(total.value) and not census.rows)
                return _proportional(census, total.of(census.rows, design.may_repeat), seed)
            case Listed() as listed:
                return _listed(census, listed, seed)
        raise NotImplementedError(f"{design.quota} cuts groups into parts, and gives no quota")

    def attach(self, rows: DataFrame) -> DataFrame:
        """Give each row its group's QUOTA, and drop the groups that have none."""
        if self.equal:
            return extended(rows, {QUOTA: literal(self.largest)})
        return self.strata.attach(rows, [QUOTA])


def _equal(census: Census, quota: int) -> Quotas:
    strata = census.strata.adding({QUOTA: literal(quota), CHANCE: "1D"})
    repeats = census.population.design.may_repeat
    total = sum((quota if repeats else min(quota, size)) * n for size, n in census.sizes.items())
    return Quotas(census, strata, quota, total, equal=True)


def _proportional(census: Census, total: int, seed: int) -> Quotas:
    if census.strata.length <= 1 or not total:
        return _equal(census, total)
    totals = share_out(total, census.sizes, generator(seed, total))
    dealt = census.deal([[of_size] for of_size in totals], derive_seed(seed, total))
    chance = f"least(1D, {SIZE} * {literal(float(total))} / {literal(census.rows)})"
    table = extended(dealt.table, {QUOTA: f"{DEALT}[0]", CHANCE: chance}).where(f"{QUOTA} > 0")
    strata = replace(dealt, table=table, length=min(dealt.length, total))
    return Quotas(census, strata, total * census.largest // census.rows + 1, total)


def _grown(census: Census, least: int) -> Quotas:
    strata = census.strata.adding({QUOTA: f"greatest({SIZE}, {literal(least)})", CHANCE: "1D"})
    total = sum(max(size, least) * groups for size, groups in census.sizes.items())
    return Quotas(census, strata, max(least, census.largest), total)


def _scored(census: Census, quota: Scored | Computed, seed: int) -> Quotas:
    """The driver works these out from a few numbers for each group, which it knows by a hash."""
    if not census.rows:
        return _equal(census, 0)
    if census.strata.length > scores.MAX_GROUPS:
        raise ValueError(
            f"by has {census.strata.length:,} groups; scores and bounds take {scores.MAX_GROUPS:,}"
        )
    population = census.population
    strata = census.strata.adding({_HASH: population.group_hash(seed)})
    score = SCORE if population.design.aggregate else "1" if quota.score == "equal" else SIZE
    found = to_arrow(strata.table.selectExpr(_HASH, SIZE, f"double({score}) AS score"))
    hashes, sizes, values = found.sort_by(_HASH).columns

    def name(index: int) -> str:
        (group,) = strata.table.where(f"{_HASH} = {literal(hashes[index].as_py())}").head(1)
        return faults.shown(validity.values(group, strata.keys)) or "of all rows"

    numbers = scores.checked(quota, np.array(values), np.array(values.is_null()), name)
    repeats, rng = population.design.may_repeat, generator(seed, "scores")
    quotas, chances = scores.quotas_for(quota, np.array(sizes), numbers, repeats, rng, name)
    if not strata.keys:
        return _equal(census, int(quotas[0]))
    table = pa.table([hashes, quotas, chances], _SCORED.names).filter(quotas > 0)
    given = Lookup(
        from_arrow(strata.table.sparkSession, table, _SCORED), [_HASH], len(table), False
    )
    strata = replace(strata, table=given.attach(strata.table, [QUOTA, CHANCE]), length=len(table))
    return Quotas(census, strata, int(quotas.max()), sum(quotas.tolist()))


def listed_groups(
    census: Census, argument: str, keys: list[Any], seed: int
) -> tuple[Lookup, DataFrame, list[Row]]:
    """A dict's keys, the census of their groups with ENTRY, and each one's entry, size and hash."""
    listing = list_groups(census.population, argument, keys)
    table = listing.attach(census.all_groups, [ENTRY])
    found = table.selectExpr(ENTRY, SIZE, census.population.group_hash(seed)).collect()
    if census.rows or census.weightless:
        groups, known = census.strata.keys, {entry for entry, _, _ in found}
        some = census.all_groups.select(*groups).orderBy(*groups).limit(5).collect
        faults.check_known_keys(argument, keys, known, census.population.by_names, some)
    return listing, table, found


def _listed(census: Census, listed: Listed, seed: int) -> Quotas:
    population, amounts = census.population, list(listed.amounts.values())
    listing, table, found = listed_groups(census, listed.argument, list(listed.amounts), seed)
    _check_has_weight(census, any(amounts[entry].value and not size for entry, size, _ in found))
    rows = []
    for entry, size, draw in found:
        quota, chance = listed_quota(
            amounts[entry], size, population.design.may_repeat, generator(draw)
        )
        if size and quota:
            rows.append((entry, quota, chance))
    types = {ENTRY: "long", QUOTA: "long", CHANCE: "double"}
    by_entry = Lookup(literal_table(table.sparkSession, rows, types), [ENTRY], len(rows))
    strata = replace(
        census.strata,
        table=by_entry.attach(table, [QUOTA, CHANCE]),
        length=len(rows),
        bytes=listing.bytes,
    )
    quotas = [quota for _, quota, _ in rows]
    return Quotas(census, strata, max(quotas, default=0), sum(quotas))


def _check_has_weight(census: Census, refused: bool, skipped: bool = False) -> None:
    design, weight = census.population.design, census.population.weight
    faults.check_has_weight(design, census.weightless, refused, skipped, weight and weight.name)


def _check_no_null_class(census: Census) -> None:
    strata = census.strata
    if strata.has_null:
        row = strata.table.where(any_null(strata.keys)).head(1)[0]
        raise faults.null_class(census.population.by_names, row[SIZE])
