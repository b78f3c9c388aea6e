"""Random tables for the page reader, and a strict way to compare rows."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import strategies as st

BOTH_ROUTES = pytest.mark.parametrize("route", ["DRIVER", "EXECUTORS"], indirect=True)

_VALUES = {
    pa.bool_(): lambda i: i % 3 == 0,
    pa.int8(): lambda i: i % 256 - 128,
    pa.int32(): lambda i: i % 2**31,
    pa.int64(): lambda i: i * -7919,
    pa.float32(): lambda i: [float("nan"), -0.0, i % 999][i % 3],
    pa.float64(): lambda i: i / 7,
    pa.string(): lambda i: f"é{i}" * (i % 4),
    pa.binary(): lambda i: bytes([i % 256]) * (i % 3),
    pa.decimal128(9, 2): lambda i: Decimal(i % 10**9) / 100,
    pa.decimal128(30, 9): lambda i: Decimal(-i * 10**9 - 1) / 1000,
    pa.date32(): lambda i: date(1950, 1, 1) + timedelta(i % 40_000),
    pa.timestamp("us", "UTC"): lambda i: (
        datetime(1960, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=i, microseconds=i)
    ),
}


def _nested(inner):
    structs = st.lists(inner, min_size=1, max_size=3).map(
        lambda kinds: pa.struct(zip(["a", "b.c", "d e"], kinds, strict=False))
    )
    return structs | inner.map(pa.list_) | inner.map(lambda kind: pa.map_(pa.string(), kind))


TYPES = st.recursive(st.sampled_from(list(_VALUES)), _nested, max_leaves=5)


def random_table(kinds, rows, rng):
    """An `id` and a column of each type. Some have few different values, so they are coded."""

    def value(kind, variety):
        if rng.random() < 0.15:
            return None
        if pa.types.is_struct(kind):
            return {field.name: value(field.type, variety) for field in kind}
        if pa.types.is_map(kind):
            return [(f"k{i}", value(kind.item_type, variety)) for i in range(rng.randrange(3))]
        if pa.types.is_list(kind):
            return [value(kind.value_type, variety) for _ in range(rng.randrange(4))]
        return _VALUES[kind](rng.randrange(variety))

    columns = {"id": pa.array(range(rows), pa.int64())}
    for place, kind in enumerate(kinds):
        variety = rng.choice([5, 2**31])
        columns[f"c{place}"] = pa.array([value(kind, variety) for _ in range(rows)], kind)
    return pa.table(columns)


def as_text(df):
    """Python's dates would hide a difference of calendar, and its floats one of sign."""
    return sorted(bytes(text) for (text,) in df.selectExpr("binary(string(struct(*)))").collect())


def assert_same_rows(drawn, expected):
    assert drawn.schema == expected.schema, f"{drawn.schema.json()} != {expected.schema.json()}"
    assert as_text(drawn) == as_text(expected)
