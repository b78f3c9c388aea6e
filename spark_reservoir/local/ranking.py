"""The definition: sort each group by key, and keep the first rows."""

from typing import Any

import numpy as np

from spark_reservoir.core import faults
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Columns, Ints, numbered


def ranked(groups: Ints, key: Any, tie: Ints) -> tuple[Ints, Ints]:
    """The rows in the order of group, key and tie, and the rank of each in its group, from 0."""
    order = np.argsort(key)
    if not np.diff(key[order]).all():
        order = np.lexsort((tie, key))
    if not groups.any():
        return order, np.arange(len(order))
    # With a row's place among the keys in its low bits, one sort of numbers orders both.
    bits = len(order).bit_length()
    both = np.sort(groups[order] << bits | np.arange(len(order)))
    sizes = np.bincount(groups)
    return order[both & (1 << bits) - 1], np.arange(len(order)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )


def smallest(
    groups: Ints, key: Floats, tie: Ints, quotas: Ints, uniform: bool
) -> tuple[Ints, Ints]:
    """The same for only each group's quota of smallest keys, and never an infinite one."""
    likely = key < np.inf
    if uniform:
        # Sorting takes most of the time, so only keys that are likely to be wanted are sorted. A
        # group that has too few of those has all of its keys sorted.
        sizes = np.maximum(np.bincount(groups, minlength=len(quotas)), 1)
        likely = key < ((quotas + 2 * np.sqrt(quotas) + 1) / sizes)[groups]
        short = np.bincount(groups[likely], minlength=len(quotas)) < np.minimum(quotas, sizes)
        likely |= short[groups]
    rows = np.flatnonzero(likely)
    order, ranks = ranked(groups[rows], key[rows], tie[rows])
    rows = rows[order]
    kept = ranks < quotas[groups[rows]]
    return rows[kept], ranks[kept]


def check_ids(ids: Columns, size: int) -> None:
    for row in np.flatnonzero(ids.any_null())[:1]:
        raise faults.bad_id(ids.names, ids.row(row))
    codes, rows = numbered(ids.arrays, size)
    if len(rows) < size:
        raise faults.bad_id(ids.names, ids.row(rows[np.argmax(np.bincount(codes) > 1)]))
