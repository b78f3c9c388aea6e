"""Splits, folds and shuffles: each row's part, or its place."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from spark_reservoir.core.batches import from_numbers
from spark_reservoir.core.designs import evenness, faults, placement
from spark_reservoir.core.designs.allocation import Parts, Ranges, RowShares
from spark_reservoir.core.designs.design import Ids
from spark_reservoir.core.designs.rounding import round_parts
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.local import keys, xxh64
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Ints, Population, numbered
from spark_reservoir.local.quotas import deal, size_classes
from spark_reservoir.local.ranking import check_ids, ranked
from spark_reservoir.local.reuse import Draws, unused_seed
from spark_reservoir.local.samples import units_of


def parts(population: Population, seed: int) -> Ints:
    quota, seed = population.design.quota, population.design.key_seed(seed)
    assert isinstance(quota, Parts)
    method = {Parts: _cut, Ranges: _stable, RowShares: _by_rows}[type(quota)]
    return method(population, quota.shares, seed) if population.size else np.zeros(0, np.int64)


def shuffled(population: Population, seed: int) -> Ints:
    seed = population.design.key_seed(seed)
    if isinstance(population.design.unit, Ids):
        seed = unused_seed(population, seed)
        check_ids(population.id, population.size)
    else:
        seed = derive_seed(seed, population.size)
    return ranked(population.groups, population.key(seed), population.tie(seed))[0]


def _cut(population: Population, shares: Sequence[Fraction], seed: int) -> Ints:
    units, unit_of_row = units_of(population)
    if unit_of_row is not None:
        faults.check_enough_clusters(units.design, units.id.names, units.size)
    elif isinstance(units.design.unit, Ids):
        check_ids(units.id, units.size)
    seed = derive_seed(seed, units.size) if units.design.by_position else unused_seed(units, seed)
    rounded = round_parts(size_classes(units.sizes), shares, seed)
    ends = deal(units, [list(accumulate(row)) for row in rounded], _seed_for_turns(units, seed))
    order, _ = ranked(units.groups, units.key(seed), units.tie(seed))
    found, numbers = np.empty(units.size, np.int64), np.tile(np.arange(len(shares)), len(ends))
    found[order] = np.repeat(numbers, np.diff(ends, prepend=0).ravel())
    return found if unit_of_row is None else found[unit_of_row]


def _seed_for_turns(units: Population, seed: int) -> int:
    if units.design.by_position or len(units.sizes) < evenness.MIN_TESTED_GROUPS:
        return seed

    def turn(seed: int) -> Floats:
        return keys.as_uniform(units.group_hash(seed).view(np.uint64) ^ np.uint64(2**63))

    sizes, classes = np.unique(units.sizes, return_inverse=True)
    look_fresh = Draws(turn, classes, [from_numbers(sizes)], any_stretch=True).look_fresh
    return evenness.unused_seed(seed, look_fresh, look_fresh)


def _stable(population: Population, shares: Sequence[Fraction], seed: int) -> Ints:
    ids, has_ids = population.id, isinstance(population.design.unit, Ids)
    for row in np.flatnonzero(ids.any_null())[:has_ids]:
        raise faults.bad_id(ids.names, ids.row(row))
    found = _by_range(population.uniform(seed), shares)

    def fits(parts: Ints) -> bool:
        return evenness.fits_shares(np.bincount(parts, minlength=len(shares)).tolist(), shares)

    if (has_ids and fits(found)) or fits(found[numbered(ids.arrays, population.size)[1]]):
        return found
    raise faults.split_before(ids.names)


def _by_rows(population: Population, shares: Sequence[Fraction], seed: int) -> Ints:
    """`dataframe/designs/splits/row_shares.py` explains the reserve."""
    placement.check_groups(len(population.sizes))
    tie_of_row = population.tie(seed)
    cell_of_row, rows = numbered(
        list(map(from_numbers, [tie_of_row, population.groups])), population.size
    )
    ties, groups, counts = tie_of_row[rows], population.groups[rows], np.bincount(cell_of_row)
    hashes = (population.group_hash(seed) if population.by.arrays else np.zeros(1, np.int64))[
        groups
    ]
    seed = derive_seed(seed, population.size)

    def uniform(purpose: str) -> Floats:
        return keys.as_uniform(xxh64.of_numbers(ties, keys.start(seed, purpose)))

    key, placed = uniform("key"), np.ones(len(ties), bool)
    found = _by_range(key, shares)
    if len(ties) > placement.MAX_CELLS:
        priority = counts / population.sizes[groups] / uniform("priority")
        placed = np.isin(ties, ties[np.lexsort((ties, -priority))[: placement.RESERVE_CELLS]])
    else:
        faults.check_enough_clusters(population.design, population.id.names, len(np.unique(ties)))
    fixed = found[~placed], hashes[~placed], counts[~placed]
    cells = (values[placed] for values in (key, ties, hashes, counts))
    clusters, chosen = placement.place_hashed(*cells, fixed=fixed, shares=shares, seed=seed)
    order = np.argsort(clusters)
    found[placed] = chosen[order][clusters[order].searchsorted(ties[placed])]
    return found[cell_of_row]


def _by_range(uniform: Floats, shares: Sequence[Fraction]) -> Ints:
    return np.array(list(accumulate(shares)), float)[:-1].searchsorted(uniform, "right")
