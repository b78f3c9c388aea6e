"""Puts a nested column together from its leaves.

Each leaf has its own page boundaries, so each is read alone. Arrow returns it inside the column's
structs and lists, pruned to that one leaf. A map then appears as a list of structs.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa


def count_leaves(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(count_leaves(kind.field(i).type) for i in range(kind.num_fields)) or 1


def join_leaves(kind: Any, leaves: Iterator[Any]) -> Any:
    """An array of this type, from as many of the next pruned arrays as the type has leaves."""
    own = list(islice(leaves, count_leaves(kind)))
    first = own[0]
    if len(own) == 1:
        return first.cast(kind)
    inner = (leaf.field(0) if pa.types.is_struct(kind) else leaf.values for leaf in own)
    children = [join_leaves(kind.field(i).type, inner) for i in range(kind.num_fields)]
    # All leaves agree on the nulls and the lengths of lists at this level.
    buffers = first.buffers()[: kind.num_buffers]
    joined = pa.Array.from_buffers(kind, len(first), buffers, children=children)
    joined.validate()
    return joined
