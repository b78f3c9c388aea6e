"""Random keys from hashes, bit for bit as `dataframe/keys.py` has Spark compute them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.local import xxh64
from spark_reservoir.local.xxh64 import Words

Floats = NDArray[np.floating[Any]]

# Spark starts every hash from this seed.
SPARK_SEED = np.array([42], np.uint64)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def start(seed: int, purpose: str) -> Words:
    """The hash of a seed, as a state that further values go on from."""
    data = derive_seed(seed, purpose).to_bytes(8, "big")
    return xxh64.of_numbers(np.frombuffer(data, "<i8"), SPARK_SEED)


def with_zero(state: Words) -> Words:
    return xxh64.of_numbers(np.zeros(1, np.int32), state)


def with_columns(state: Words, columns: Sequence[Any]) -> Words:
    """Go on with each row's values. They must come from `comparable`."""
    for values in columns:
        is_null = nulls(values)
        if len(columns) > 1:  # a null is skipped, so (null, x) would equal (x, null)
            state = xxh64.of_numbers(is_null.astype(np.int32), state)
        hashed = _hashed(values, state)
        state = np.where(is_null, state, hashed) if values.null_count else hashed
    return state


def as_uniform(bits: Words) -> Floats:
    """The top 52 bits, as a number in (0, 1)."""
    uniform = (bits >> np.uint64(12)).view(np.int64).astype(float)
    uniform += 0.5
    uniform *= 2.0**-52
    return uniform


def nulls(values: Any) -> NDArray[np.bool_]:
    return numbers(values.is_null().cast(pa.uint8())).view(bool)


def numbers(values: Any) -> NDArray[Any]:
    """An Arrow array's buffer of numbers. Its own `to_numpy` would import pandas, which is slow."""
    kind = np.dtype(str(values.type))
    data = values.buffers()[1]
    return np.frombuffer(data or b"", kind, len(values), values.offset * kind.itemsize)


def comparable(values: Any) -> Any:
    """One array in which equal values have equal bits, or None for a type that has no hash here."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        values, kind = values.cast(kind.value_type), kind.value_type
    if "string" in str(kind) and not pa.types.is_nested(kind):
        values = values.cast(pa.large_string())
    elif "binary" in str(kind) and not pa.types.is_nested(kind):
        values = values.cast(pa.large_binary())
    elif pa.types.is_null(kind):
        values = values.cast(pa.int64())
    elif pa.types.is_floating(kind):
        values = values.cast(pa.float64())
        values = pc.if_else(pc.is_nan(values), np.nan, pc.add(values, 0.0))  # which mends -0.0
    elif pa.types.is_date64(kind):
        values = values.cast(pa.date32())
    elif not pa.types.is_primitive(kind) and not pa.types.is_decimal(kind):
        return None
    return contiguous(values)


def contiguous(values: Any) -> Any:
    """`combine_chunks` would import pandas for an empty column."""
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.combine_chunks() if len(values) else pa.nulls(0, values.type)


def _hashed(values: Any, state: Words) -> Words:
    kind = values.type
    if pa.types.is_decimal(kind):
        return _hashed(_unscaled(values), state)
    if pa.types.is_large_string(kind) or pa.types.is_large_binary(kind):
        _, offsets, data = values.buffers()
        ends = np.frombuffer(offsets or bytes(8), np.int64, len(values) + 1, values.offset * 8)
        own = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
        return xxh64.of_bytes(own, ends - ends[0], state)
    if pa.types.is_boolean(kind):
        return xxh64.of_numbers(numbers(values.cast(pa.int32())), state)
    if pa.types.is_integer(kind):
        return xxh64.of_numbers(numbers(values.cast(pa.int64(), safe=False)), state)
    raw = numbers(values.view(pa.int32() if kind.bit_width == 32 else pa.int64()))
    if pa.types.is_timestamp(kind):  # Spark counts microseconds
        per_second = _PER_SECOND[kind.unit]
        finer = np.where(raw % 1000, raw, raw // 1000)
        raw = finer if per_second > 10**6 else raw * (10**6 // per_second)
    return xxh64.of_numbers(raw, state)


def _unscaled(decimals: Any) -> Any:
    """Spark hashes a decimal's digits: as a long if they fit, and else as big-endian bytes."""
    scale = decimals.type.scale
    ratios = ((value or 0).as_integer_ratio() for value in decimals.to_pylist())
    digits = [top * 10**scale // bottom for top, bottom in ratios]
    if decimals.type.precision <= 18:
        return pa.array(digits, pa.int64())
    data = [n.to_bytes(max(n, ~n).bit_length() // 8 + 1, "big", signed=True) for n in digits]
    return pa.array(data, pa.large_binary())
