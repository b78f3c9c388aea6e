"""A table is broadcast by its bytes, not its rows."""

import subprocess
import sys

import pytest

import spark_reservoir as sr
from spark_reservoir.spark import lookups
from spark_reservoir.spark.lookups import Lookup
from tests.dataframe.tables import sizes

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("key", "least"),
    [("lpad(id, 200, 'x')", 200), ("array_repeat(id, 25)", 200), ("struct(lpad(id, 99, 'x'))", 99)],
)
def test_text_and_arrays_are_counted(spark, key, least):
    assert Lookup.counted(spark.range(10).selectExpr(f"{key} AS k"), ["k"]).bytes >= 10 * least


@pytest.mark.parametrize(
    "draw",
    [
        lambda df: sr.sample(df, fraction=0.5, by="g", inclusion_col="p"),
        lambda df: sr.split(df, [1, 1], by="g")[0],
        lambda df: sr.sample(df, 50, cluster="g"),
    ],
    ids=["fraction", "split", "cluster"],
)
def test_long_names_are_not_broadcast(spark, monkeypatch, draw):
    kind, hints = type(spark.range(1)), []
    hint = kind.hint

    def spy(table, name):
        hints.append((name, table.schema[0].dataType.typeName()))
        return hint(table, name)

    monkeypatch.setattr(kind, "hint", spy)
    monkeypatch.setattr(lookups, "BROADCAST_BYTES", 20_000)
    df = spark.range(200).selectExpr("lpad(id div 2, 1000, 'x') AS g")
    assert sizes(draw(df)).total() == 100
    assert {name for name, key in hints if key == "string"} == {"merge"}


JOB = """
from pyspark.sql import SparkSession
import spark_reservoir as sr
spark = SparkSession.builder.master("local[2]").config("spark.driver.memory", "1g").getOrCreate()
for groups in (900_000, 240_000):  # the second is about the most that is broadcast
    df = spark.range(0, 2 * groups, 1, 4).selectExpr("id", "substr(repeat(sha2(string(id div 2), 512), 2), 1, 200) AS url")
    assert sr.sample(df, fraction=0.5, by="url", inclusion_col="p").count() == groups
    assert [part.count() for part in sr.split(df, [1, 1], by="url", id="id")] == [groups] * 2
"""  # noqa: E501


@pytest.mark.slow
def test_900_000_long_names_fit_a_driver_of_1_gb():
    assert subprocess.run([sys.executable, "-c", JOB]).returncode == 0
