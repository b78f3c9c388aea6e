"""Each group's quota, in an array."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_reservoir.core.designs import faults, scores
from spark_reservoir.core.designs.allocation import (
    Balanced,
    Each,
    Listed,
    Proportional,
    Scored,
    allocation_seed,
    listed_quota,
    share_out,
)
from spark_reservoir.core.seeds import derive_seed, generator
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Ints, Population
from spark_reservoir.local.ranking import ranked


@dataclass(frozen=True)
class Quotas:
    # For each group: its quota, and the chance that it got one above zero.
    rows: Ints
    chances: Floats
    # What the Spark engine takes for the number of groups with a quota. It sets rates of arrival.
    length: int

    @classmethod
    def of(cls, units: Population, seed: int) -> "Quotas":
        design, sizes = units.design, units.sizes
        classes, rows = size_classes(sizes), int(sizes.sum())
        seed, groups = allocation_seed(seed, classes), sum(classes.values())

        def equal(quota: Any) -> Quotas:
            return cls(np.where(sizes > 0, quota, 0), np.ones(len(sizes)), groups)

        def check_weights(refused: bool, skipped: bool = False) -> None:
            faults.check_has_weight(design, len(sizes) - groups, refused, skipped)

        match design.quota:
            case Each(n):
                check_weights(refused=bool(n) and not rows, skipped=bool(n))
                return equal(n)
            case Balanced() as balanced:
                for group in np.flatnonzero(units.group_values.any_null())[:1]:
                    raise faults.null_class(units.by.names, int(sizes[group]))
                if design.oversample:
                    return equal(np.maximum(sizes, balanced.grown(classes)))
                return equal(balanced.quota(classes))
            case Proportional(amount):
                check_weights(refused=bool(amount.value) and not rows)
                total = amount.of(rows, design.may_repeat)
                if groups <= 1 or not total:
                    return equal(total)
                totals = [[each] for each in share_out(total, classes, generator(seed, total))]
                quotas = deal(units, totals, derive_seed(seed, total))[:, 0]
                return cls(quotas, np.minimum(1, sizes * float(total) / rows), min(groups, total))
            case Scored() as scored:
                check_weights(refused=not rows, skipped=True)
                return _scored(units, scored, seed) if rows else equal(0)
            case Listed() as listed:
                return _listed(units, listed, seed)
        raise NotImplementedError(f"{design.quota} gives no quota without Spark")

    def total(self, units: Population) -> int:
        given = self.rows if units.design.may_repeat else np.minimum(self.rows, units.sizes)
        return int(sum(given.tolist()))


def size_classes(sizes: Ints) -> dict[int, int]:
    return dict(
        zip(*(x.tolist() for x in np.unique(sizes[sizes > 0], return_counts=True)), strict=True)
    )


def deal(units: Population, totals: list[list[int]], seed: int) -> Ints:
    """Share each size's running totals among the groups of that size, as `Census.deal` does."""
    sizes = units.sizes
    _, classes, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    table = np.array([[0] * len(totals[0])] * (not sizes.all()) + totals, np.int64)
    order, ranks = ranked(classes, units.group_hash(seed), np.arange(len(sizes)))
    turns, peers = np.empty(len(sizes), np.int64), counts[classes]
    turns[order] = ranks + 1
    dealt: Ints = (table[classes] + (peers - turns)[:, None]) // peers[:, None]
    return dealt


def _scored(units: Population, quota: Scored, seed: int) -> Quotas:
    order = np.argsort(units.group_hash(seed))
    order = order[units.sizes[order] > 0]
    sizes, rng = units.sizes[order], generator(seed, "scores")
    values = np.ones(len(order)) if quota.score == "equal" else sizes.astype(float)
    quotas, chances = np.zeros(len(units.sizes), np.int64), np.ones(len(units.sizes))
    found = scores.quotas_for(quota, sizes, values, units.design.may_repeat, rng, str)
    quotas[order], chances[order] = found
    return Quotas(quotas, chances, int(np.count_nonzero(quotas)))


def _listed(units: Population, listed: Listed, seed: int) -> Quotas:
    sizes, hashes, values = units.sizes, units.group_hash(seed), units.group_values
    rows = list(zip(*(array.to_pylist() for array in values.arrays), strict=True))
    entries = _entries(listed.argument, listed.amounts, len(values.arrays))
    found = {
        i: entries[key] for i, row in enumerate(rows) if (key := faults.comparable(row)) in entries
    }
    keys, amounts = list(listed.amounts), list(listed.amounts.values())
    if units.size:
        faults.check_known_keys(
            listed.argument, keys, set(found.values()), values.names, lambda: rows[:5]
        )
    refused = any(amounts[entry].value and not sizes[i] for i, entry in found.items())
    faults.check_has_weight(units.design, int((sizes == 0).sum()), refused)
    quotas, chances = np.zeros(len(sizes), np.int64), np.ones(len(sizes))
    for i, entry in found.items():
        rng, repeats = generator(int(hashes[i])), units.design.may_repeat
        quotas[i], chances[i] = listed_quota(amounts[entry], int(sizes[i]), repeats, rng)
    quotas[sizes == 0] = 0
    return Quotas(quotas, chances, int(np.count_nonzero(quotas)))


def _entries(argument: str, amounts: Mapping[Any, Any], columns: int) -> dict[Any, int]:
    keys = [faults.key_parts(argument, key, columns) for key in amounts]
    faults.check_listed_once(argument, list(amounts), keys)
    return {faults.comparable(key): entry for entry, key in enumerate(keys)}
