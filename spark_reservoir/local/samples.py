"""Samples: which rows are drawn, and the columns that they gain."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spark_reservoir.core.designs import arrivals, faults
from spark_reservoir.core.designs.allocation import check_repeated
from spark_reservoir.core.designs.design import Clusters, Ids
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.local import keys, xxh64
from spark_reservoir.local.population import Ints, NeedsSparkError, Population, numbered
from spark_reservoir.local.quotas import Quotas
from spark_reservoir.local.ranking import check_ids, smallest
from spark_reservoir.local.reuse import unused_seed


@dataclass(frozen=True)
class Chosen:
    # Row numbers, which may repeat, and the added columns with a value for each.
    rows: Ints
    added: dict[str, Any] = field(default_factory=dict)

    def take(self, places: Ints) -> "Chosen":
        return Chosen(self.rows[places], {name: x[places] for name, x in self.added.items()})


def draw(population: Population, seed: int, most_rows: float = np.inf) -> Chosen:
    """The rows come in the order of the input."""
    design, seed = population.design, population.design.key_seed(seed)
    units, unit_of_row = units_of(population)
    quotas = Quotas.of(units, seed)
    if quotas.total(units) * population.size > most_rows * max(units.size, 1):
        raise NeedsSparkError("this many rows need Spark, as they would fill too much memory")
    chosen = (_with_replacement if design.repeats else _without)(units, quotas, seed)
    if unit_of_row is not None:
        order = np.argsort(unit_of_row, kind="stable")
        sizes = np.bincount(unit_of_row, minlength=units.size)
        draws, nth = spread(sizes[chosen.rows])
        starts = (sizes.cumsum() - sizes)[chosen.rows]
        chosen = replace(chosen.take(draws), rows=order[starts[draws] + nth])
    return chosen.take(np.argsort(chosen.rows, kind="stable"))


def units_of(population: Population) -> tuple[Population, Ints | None]:
    """What the design draws: the rows, or their distinct clusters with each row's."""
    if not isinstance(population.design.unit, Clusters):
        return population, None
    clusters, rows = numbered(population.id.arrays, population.size)
    groups = population.groups
    for row in np.flatnonzero(groups != groups[rows][clusters])[:1]:
        spanned = len(np.unique(groups[clusters == clusters[row]]))
        ids, by = population.id, population.by.names
        raise faults.spans_groups(population.design, ids.names, ids.row(row), by, spanned)
    weight = population.weight
    weight = None if weight is None else np.bincount(clusters, weight).astype(float)
    return replace(population.take(rows), weight=weight), clusters


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """Each index as often as its count says, and which of those times it is, from 0."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def _without(units: Population, quotas: Quotas, seed: int) -> Chosen:
    design, groups, sizes = units.design, units.groups, np.maximum(units.sizes, 1)
    total = quotas.total(units)
    seed = design.position_seed(seed, total) if design.by_position else unused_seed(units, seed)
    copies, wanted = np.zeros_like(sizes), quotas.rows
    if design.oversample:
        check_repeated("oversample=True", total)
        copies, wanted = np.divmod(quotas.rows, sizes)
    key, extra = units.key(seed), design.needs_runner_up * (wanted > 0)
    rows, ranks = smallest(groups, key, units.tie(seed), wanted + extra, not design.weighted)
    is_chosen = ranks < wanted[groups[rows]]
    if isinstance(design.unit, Ids):
        checked = rows[is_chosen | ~units.id.take(rows).any_null()]
        check_ids(units.id.take(checked), len(checked))
    rows, runners_up = rows[is_chosen], rows[~is_chosen]
    if design.oversample:
        rows = np.concatenate([rows, np.repeat(np.arange(units.size), copies[groups])])
    if design.inclusion_col is None:
        return Chosen(rows)

    own = groups[rows]
    if units.weight is None:
        given = ((quotas.rows if design.oversample else np.minimum(wanted, sizes)) / sizes)[own]
    else:
        next_key = np.full(len(sizes), np.inf)
        next_key[groups[runners_up]] = key[runners_up]
        with np.errstate(over="ignore"):
            given = -np.expm1(-np.exp(np.log(units.weight[rows]) + next_key[own]))
        given = np.where(wanted[own] == 1, _weight_shares(units)[rows], given)
    return Chosen(rows, {design.inclusion_col: given * quotas.chances[own]})


def _with_replacement(units: Population, quotas: Quotas, seed: int) -> Chosen:
    """`dataframe/designs/replacement.py` explains the arrivals."""
    design, groups, total = units.design, units.groups, quotas.total(units)
    check_repeated("replace=True", total)
    seed = design.arrival_seed(seed, total, int(units.sizes.sum()))
    shares = 1 / units.sizes[groups] if units.weight is None else _weight_shares(units)
    for attempt, confidence in enumerate(
        [arrivals.checked_confidence(quotas.length), arrivals.UNCHECKED]
    ):
        own_seed = derive_seed(seed, "attempt", attempt)

        def hashed(purpose: str, *values: Any, own_seed: int = own_seed) -> Any:
            state = keys.start(own_seed, purpose)
            for each in values:
                state = xxh64.of_numbers(each, state)
            return state

        means = arrivals.bound(np.maximum(quotas.rows, 1), confidence) * (quotas.rows > 0)
        left = shares * means[groups] + np.log1p(-units.uniform(own_seed))
        rows, unit = spread(np.where(left > 0, np.ceil(left) + 1, 0).astype(np.int64))
        tie = units.tie(own_seed)[rows]
        poisson = np.searchsorted(arrivals.POISSON_CDF, keys.as_uniform(hashed("count", tie, unit)))
        each, nth = spread(np.where(unit == 0, 1, poisson))
        rows, arrival = rows[each], (tie[each], unit[each], nth.astype(np.int32))
        in_time = arrival[1] - keys.as_uniform(hashed("time", *arrival)) < left[rows]
        key = np.where(in_time, keys.as_uniform(hashed("key", *arrival)), np.inf)
        ties = hashed("tie", *arrival).view(np.int64)
        drawn, ranks = smallest(groups[rows], key, ties, quotas.rows, uniform=False)
        if len(drawn) == total:
            return Chosen(rows[drawn], {} if design.draw_col is None else {design.draw_col: ranks})
    raise AssertionError("the last attempt falls short with a chance of 1e-20")


def _weight_shares(units: Population) -> Any:
    """Each row's part of its group's weight. Weights whose sum overflows are shrunk first."""
    assert units.weight is not None
    weights, groups = units.weight, units.groups
    weights = np.where(np.isinf(np.bincount(groups, weights))[groups], weights * 2.0**-64, weights)
    return np.divide(
        weights, np.bincount(groups, weights)[groups], out=np.zeros(units.size), where=weights > 0
    )
