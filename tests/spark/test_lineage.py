"""The text of plans differs between Spark versions, so these run against each."""

import pytest
from pyspark.sql import functions as F

from spark_reservoir.spark.lineage import Lineage


@pytest.fixture(scope="module")
def files(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lineage")
    df = spark.range(50).selectExpr("id", "string(id) AS s", "id % 2 AS p")
    df.write.partitionBy("p").parquet(str(folder / "parquet"))
    df.write.json(str(folder / "json"))
    return spark.read.parquet(str(folder / "parquet")), spark.read.json(str(folder / "json"))


def long(df, last):
    """More columns than `explain` shows."""
    return df.selectExpr("id", *(f"id + {i} AS c{i}" for i in range(30)), f"{last} AS t")


KEY = "'0123456789abcdef'"
CASES = {
    # name: (input, same rows, same order, cheap)
    "scan": (lambda p, j: p, True, True, True),
    "filter": (lambda p, j: p.where("s LIKE '1%' AND id IN (1, 12) AND p = 0"), True, True, True),
    "union": (lambda p, j: p.union(p).select(F.upper("s")), True, True, True),
    "json": (lambda p, j: j, False, False, False),
    "shuffle": (lambda p, j: p.repartition(3), True, False, False),
    "join": (lambda p, j: p.join(p, "id"), True, False, False),
    "random": (lambda p, j: p.where(F.rand() < 0.5), False, False, True),
    "clock": (lambda p, j: p.where("id < unix_timestamp() % 50"), False, False, True),
    "now": (lambda p, j: p.where("timestamp(id) < now()"), False, False, True),
    "today": (lambda p, j: p.where("id < day(cast('Today' AS date))"), False, False, True),
    "cast": (lambda p, j: p.where("timestamp(id) < cast('now' AS timestamp)"), False, False, True),
    "cipher": (lambda p, j: p.where(f"hash(aes_encrypt(s, {KEY})) > 0"), False, False, True),
    "folded": (lambda p, j: p.where(f"hash(id, aes_encrypt('', {KEY})) > 0"), False, False, True),
    "long": (lambda p, j: long(p, "id").where("t > 0"), True, True, True),
    "long clock": (lambda p, j: long(p, "second(now())").where("t > id"), False, False, True),
    "unused udf": (lambda p, j: p.withColumn("u", F.udf(str)("s")).select("s"), True, True, True),
    "limit": (lambda p, j: p.limit(5), False, False, False),
    "sample": (lambda p, j: p.sample(0.5), False, False, False),
    "first": (lambda p, j: p.dropDuplicates(["p"]), False, False, False),
    "udf": (lambda p, j: p.select(F.udf(lambda x: x)("s")), False, False, False),
    "subquery": (
        lambda p, j: p.where("id < (SELECT max(id) FROM range(9) WHERE rand() < 0.5)"),
        *(False, False, False),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_the_plan_says(files, case):
    build, *expected = CASES[case]
    lineage = Lineage(build(*files))
    assert [lineage.same_rows, lineage.same_order, lineage.cheap] == expected


def test_a_cache_hides_what_filled_it(files):
    cached = files[0].limit(7).cache()
    lineage = Lineage(cached.select("id"))
    assert (lineage.same_order, lineage.cheap) == (True, True)
    cached.unpersist()


def test_size_and_partitions(spark, files):
    assert 1000 < Lineage(files[0]).bytes < 100_000
    assert Lineage(spark.range(0, 10**9, 1, 2000)).bytes > 7e9
    assert Lineage(spark.range(0, 9, 1, 2000)).partitions == 2000
    assert Lineage(files[0].repartition(700, "id")).partitions == 700
