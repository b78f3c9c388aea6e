"""Uniform sampling of Arrow batches and pandas chunks: the k smallest keys, a batch at a time."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_reservoir.core.checks import check_iterable, check_size, describe
from spark_reservoir.core.seeds import derive_seed, resolve_seed

# Pieces are joined once there are this many, as each has a fixed cost in memory.
_MAX_PIECES = 256
# Polars writes these types, from which Arrow cannot take rows.
_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


def sample_batches(batches: Iterable[Any], k: int, seed: int | None = None) -> tuple[Any, int]:
    """Draw k rows uniformly from Arrow batches or pandas chunks, and count the rows.

    >>> import pyarrow as pa
    >>> batches = pa.table({"x": range(1000)}).to_batches(max_chunksize=64)
    >>> table, count = sample_batches(batches, 3, seed=1)
    >>> table.num_rows, count
    (3, 1000)

    Arrow in gives a `pyarrow.Table`, and pandas in gives a `pandas.DataFrame` with its index. Rows
    keep their order, and batch sizes do not change the sample. Memory is O(k) plus one batch.
    With no batches at all, the result is an empty Arrow table, with the reader's schema if any.
    """
    k = check_size("k", k)
    if isinstance(batches, pa.Table | pa.RecordBatch) or _is_pandas(batches):
        batches = [batches]
    check_iterable("batches", batches)
    rng = np.random.default_rng(derive_seed(resolve_seed(seed), "batches", k))
    pieces: list[Any] = []
    keys: list[NDArray[np.float64]] = []
    threshold, held, count = 1.0 if k else 0.0, 0, 0
    for batch in batches:
        table = _check_batch(batch, pieces[0] if pieces else None)
        count += len(table)
        drawn = rng.random(len(table))
        survivors = np.flatnonzero(drawn < threshold)
        survivors = survivors[_smallest(drawn[survivors], k)]
        # Empty pieces are kept too. A pandas chunk with no survivor may still widen a column's
        # type, and the result should have the types that reading everything at once would give.
        pieces.append(take_rows(table, survivors))
        keys.append(drawn[survivors])
        held += len(survivors)
        if held > 2 * k or len(pieces) > max(_MAX_PIECES, held // _MAX_PIECES):
            table, kept = _compact(pieces, keys, k)
            pieces, keys, held = [table], [kept], len(kept)
            if held == k > 0:
                threshold = kept.max()
    if not pieces:
        return getattr(batches, "schema", pa.schema([])).empty_table(), 0
    return _compact(pieces, keys, k)[0], count


def _smallest(keys: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """The positions of the k smallest keys, in ascending order."""
    return np.arange(len(keys)) if len(keys) <= k else np.sort(np.argpartition(keys, k)[:k])


def _compact(
    pieces: list[Any], keys: list[NDArray[np.float64]], k: int
) -> tuple[Any, NDArray[np.float64]]:
    joined = np.concatenate(keys)
    best = _smallest(joined, k)
    concat = sys.modules["pandas"].concat if _is_pandas(pieces[0]) else pa.concat_tables
    return take_rows(concat(pieces), best), joined[best]


def from_numbers(values: NDArray[Any]) -> Any:
    """`pa.array` would import pandas, which is slow."""
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def take_rows(table: Any, positions: NDArray[np.intp]) -> Any:
    if _is_pandas(table) or not any(str(kind) in _VIEWS for kind in table.schema.types):
        return table.take(positions)
    plain = pa.schema(
        field.with_type(_VIEWS.get(str(field.type), field.type)) for field in table.schema
    )
    return table.cast(plain).take(positions).cast(table.schema)


def _is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def _check_batch(batch: Any, first: Any) -> Any:
    table = pa.Table.from_batches([batch]) if isinstance(batch, pa.RecordBatch) else batch
    if not isinstance(table, pa.Table) and not _is_pandas(table):
        raise TypeError(
            f"batches must hold Arrow batches or pandas DataFrames, got {describe(batch)}; "
            "use reservoir_sample_and_count for other items"
        )
    if first is None:
        return table
    if _is_pandas(table) != _is_pandas(first):
        raise TypeError("batches mixes Arrow and pandas; convert them all to one library")
    expected, found = (list(t.columns if _is_pandas(t) else t.schema) for t in (first, table))
    if expected != found:
        raise ValueError(
            f"batches changes columns from {expected} to {found}; give every batch the same schema"
        )
    return table
