"""The definition: sort each group by key, and keep the first rows."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_reservoir.core.designs import faults
from spark_reservoir.local.keys import Floats
from spark_reservoir.local.population import Columns, Ints, numbered


def ranked(groups: Ints, key: Any, tie: Ints) -> tuple[Ints, Ints]:
    """The rows in the order of group, key and tie, and the rank of each in its group, from 0."""
    count, sizes = len(key), np.bincount(groups)
    if not count:
        return groups, groups
    # Sorting plain numbers is several times as fast as `lexsort`. So each row becomes one number,
    # made of its group, as much of its key as fits, and its index.
    index_bits = count.bit_length()
    key_bits = min(62 - index_bits - len(sizes).bit_length(), 50)
    coarse = key - float(key.min())
    coarse *= (2.0**key_bits - 1) / max(coarse.max(), 1e-100)
    words = np.sort((groups << key_bits | coarse.astype(np.int64)) << index_bits | np.arange(count))
    order, heads = words & (1 << index_bits) - 1, words >> index_bits
    alike = np.flatnonzero(heads[1:] == heads[:-1])
    rows = order[places := np.union1d(alike, alike + 1)]
    order[places] = rows[np.lexsort((tie[rows], key[rows], groups[rows]))]
    return order, np.arange(count) - np.repeat(sizes.cumsum() - sizes, sizes)


def smallest(
    groups: Ints, key: Floats, tie: Ints, quotas: Ints, uniform: bool
) -> tuple[Ints, Ints]:
    """The same for only each group's quota of smallest keys, and never an infinite one."""
    likely = key < np.inf
    # Sorting takes most of the time, so only keys that are likely to be wanted are sorted.
    if len(quotas) == 1 and quotas[0] < len(key):
        likely &= key <= np.partition(key, quotas[0])[quotas[0]]
    elif uniform:  # a group that has too few of those has all of its keys sorted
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
        # As on Spark, the smallest is named, so the message does not depend on the rows' order.
        repeated = ids.take(rows[np.bincount(codes) > 1])
        table = pa.table({str(i): array for i, array in enumerate(repeated.arrays)})
        order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
        raise faults.bad_id(ids.names, repeated.row(order[0].as_py()))
