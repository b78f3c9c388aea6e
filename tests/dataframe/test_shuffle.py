from itertools import permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, trials
from tests.distributions import equally_likely, fits


def order(df):
    return [row.id for row in df.collect()]


@pytest.mark.once
@pytest.mark.parametrize("identity", [None, "id"])
def test_every_order_is_equally_likely(spark, identity):
    def orders(rows):
        found = [() for _ in range(1000)]
        for row in rows.collect():
            found[row.g] += (row.x,)
        return found

    df, fair = trials(spark, 1000, [1] * 3), equally_likely(permutations(range(3)))
    assert fits(orders(sr.shuffle(df, id=identity, seed=1)), fair)
    assert not fits(orders(df.orderBy(F.rand(1) + F.col("x") / 5)), fair)


def test_every_action_sees_the_same_order(spark, tmp_path):
    df = changeable(spark, 2000)
    shuffled = sr.shuffle(df, seed=1)
    expected = order(shuffled)
    assert (sorted(expected), shuffled.schema) == (list(range(2000)), df.schema)
    assert shuffled.limit(9).agg(F.sum("id")).first()[0] == sum(expected[:9])
    shuffled.write.parquet(str(tmp_path / "t"))
    parts = sorted((tmp_path / "t").glob("part-*"))
    assert [i for part in parts for i in pq.read_table(part)["id"].to_pylist()] == expected


@pytest.mark.once
def test_ids_give_the_same_order_on_any_partitioning_and_must_be_unique(spark):
    first, second = (order(sr.shuffle(spark.range(0, 99, 1, n), id="id", seed=1)) for n in (1, 4))
    assert first == second != order(sr.shuffle(spark.range(99), id="id", seed=2))
    with pytest.raises(ValueError, match="repeats"):
        sr.shuffle(spark.range(3), id=F.col("id") % 2)


def test_a_shuffle_of_a_shuffle_s_first_rows_is_fair_under_one_seed():
    def first_of(seed):
        some = sr.shuffle(pa.table({"id": range(4)}), seed=seed)[:2]
        return sr.shuffle(some, seed=seed)["id"][0].as_py()

    assert fits(map(first_of, range(2000)), equally_likely(range(4)))
