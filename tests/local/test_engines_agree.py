"""One seed picks the same rows with Spark and without, so each engine checks the other."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_reservoir as sr
from spark_reservoir.core.designs import placement
from spark_reservoir.local import keys
from spark_reservoir.spark.arrow import from_arrow
from tests.plans import PLANS

# For each type: its name in Spark, and its i-th value.
TYPES = {
    pa.int64(): ("long", lambda i: (i - 9) * 10**12),
    pa.int16(): ("short", lambda i: i - 300),
    pa.string(): ("string", lambda i: f"é{i}" * (1 + i % 23)),
    pa.date32(): ("date", lambda i: date(1969, 1, 1) + timedelta(i)),
    pa.timestamp("us", "UTC"): (
        "timestamp",
        lambda i: datetime(1969, 12, 31, tzinfo=timezone.utc) + timedelta(hours=i, microseconds=i),
    ),
    pa.float64(): ("double", lambda i: [0.0, float("nan")][i] if i < 2 else i / 3),
    pa.decimal128(9, 2): ("decimal(9, 2)", lambda i: Decimal(i - 5) / 4),
    pa.decimal128(30, 2): ("decimal(30, 2)", lambda i: Decimal(i - 5) * 64 / 100),
}
BY, ID, P = {"by": ["g", "flag"]}, {"id": "id"}, {"inclusion_col": "p"}
CLUSTERS = {"by": "g", "cluster": ["g", "c"]}
DESIGNS = {
    "plain": lambda df, **s: sr.sample(df, 9, **ID, **P, **s),
    "position": lambda df, **s: sr.sample(df, 2, **BY, **s),
    "weighted": lambda df, **s: sr.sample(df, 2, weight="w", **BY, **ID, **P, **s),
    "proportional": lambda df, **s: sr.sample(df, fraction=0.1, weight="w", **BY, **P, **s),
    "listed": lambda df, **s: sr.sample(df, fraction={True: 0.001, None: 0.2}, by="flag", **P, **s),
    "bounded": lambda df, **s: sr.sample(df, fraction=0.4, max_per_group=90, **BY, **ID, **P, **s),
    "clusters": lambda df, **s: sr.sample(df, 1, weight="w", **CLUSTERS, **P, **s),
    "replace": lambda df, **s: sr.sample(df, 500, weight="w", replace=True, draw_col="d", **s),
    "bootstrap": lambda df, **s: sr.sample(df, fraction=1, replace=True, **CLUSTERS, **s),
    "oversample": lambda df, **s: sr.balance(df, "w", oversample=True, **ID, **P, **s),
    "split": lambda df, **s: sr.split(df, [3, 0, 1], **s)[2],
    "folds": lambda df, **s: sr.assign_folds(df, 3, **BY, **ID, **s),
    "stable": lambda df, **s: sr.assign_folds(df, 3, cluster="c", stable=True, **s),
    "rows": lambda df, **s: sr.assign_folds(df, 3, by="flag", cluster="c", unit="rows", **s),
    "shuffle": lambda df, **s: sr.shuffle(df, **ID, **s),
}


def tables(spark, kinds, groups, rng, size=400):
    """The same rows for each engine. Spark's are in one partition, so positions agree too."""

    def column(kind, variety):
        return pa.array(rng.choices([None, *map(TYPES[kind][1], range(variety))], k=size), kind)

    table = pa.table(
        {
            "row": pa.array(range(size), pa.int64()),
            "id": pa.array(map(TYPES[kinds[0]][1], rng.sample(range(2, 900), size)), kinds[0]),
            "g": column(kinds[1], groups),
            "c": column(kinds[2], 40),
            "flag": pa.array(rng.choices([True, False, None], k=size)),
            "w": pa.array(rng.choices([0, 0.5, 1, 7], k=size), pa.float64()),
        }
    )
    names = [TYPES[kind][0] for kind in kinds]
    schema = "row long, id {}, g {}, c {}, flag boolean, w double".format(*names)
    return table, from_arrow(spark, table, spark.createDataFrame([], schema).schema).coalesce(1)


def assert_agree(design, table, df, seed):
    here, there = DESIGNS[design](table, seed=seed), DESIGNS[design](df, seed=seed)
    names = ["row", *here.column_names[6:]]
    found = [tuple(row.values()) for row in here.select(names).to_pylist()]
    expected = [tuple(row) for row in there.select(*names).collect()]
    if design != "shuffle":
        found, expected = sorted(found), sorted(expected)
    assert [value for row in found for value in row] == pytest.approx(
        [v for r in expected for v in r]
    )


@pytest.mark.once
@settings(max_examples=3)
@given(
    kinds=st.tuples(*[st.sampled_from(list(TYPES))] * 3),
    groups=st.sampled_from([150, 2, 20]),
    plan=st.sampled_from([name for name in PLANS if name != "pilot"]),
    seed=st.integers(),
)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.compiled
def test_both_engines_choose_the_same_rows(spark, use_plan, design, kinds, groups, plan, seed):
    use_plan(plan)
    assert_agree(design, *tables(spark, kinds, groups, Random(seed)), seed)


def test_every_type_hashes_as_in_spark(spark):
    arrays = [pa.array([None, *map(value, range(70))], kind) for kind, (_, value) in TYPES.items()]
    table = pa.table(arrays, [f"c{i}" for i in range(len(TYPES))])
    schema = ", ".join(f"c{i} {name}" for i, (name, _) in enumerate(TYPES.values()))
    df = from_arrow(spark, table, spark.createDataFrame([], schema).schema)
    hashes = (f"xxhash64({'bigint(c1)' if name == 'c1' else name})" for name in df.columns)
    for array, expected in zip(
        arrays, zip(*df.selectExpr(*hashes).collect(), strict=True), strict=True
    ):
        found = keys.with_columns(keys.SPARK_SEED, [keys.comparable(array)])
        assert tuple(found.view("int64")) == expected


@pytest.mark.once
def test_they_agree_on_used_keys_and_on_the_reserve_of_clusters(spark, monkeypatch):
    kinds = [pa.int64()] * 3
    table, df = tables(spark, kinds, 150, Random(1), size=890)
    used = sr.sample(table, 300, id="id", seed=1)
    table = pa.concat_tables([used, tables(spark, kinds, 150, Random(2), size=200)[0]])
    table = table.set_column(1, "id", pa.array([*used["id"].to_pylist(), *range(1, 201)]))
    assert_agree("plain", table, from_arrow(spark, table, df.schema), 1)
    monkeypatch.setattr(placement, "MAX_CELLS", 0)
    monkeypatch.setattr(placement, "RESERVE_CELLS", 30)
    assert_agree("rows", table, from_arrow(spark, table, df.schema), 1)
