"""Fetching a wide table in pieces must give the rows that reading it whole does."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.core.design import Design
from spark_reservoir.dataframe import facts
from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.dataframe.plans import wide_rows
from spark_reservoir.dataframe.population import Population


@pytest.fixture(scope="module")
def path(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("wide") / "t")
    df = spark.range(0, 600, 1, 3).selectExpr(
        "id",
        "id % 3 AS g",
        "string(id) AS `a.b`",
        "if(id % 2 = 0, named_struct('x', id, 'y', array(id), 'z', map(id, 'v')), null) AS s",
        *(f"id * {i} AS c{i}" for i in range(5)),
    )
    df.withMetadata("c4", {"comment": "kept"}).write.partitionBy("g").parquet(path)
    return path


@pytest.fixture
def fetches(monkeypatch):
    """Makes that table count as wide, and gains an entry for each fetch."""
    monkeypatch.setattr(facts, "CODEGEN_FIELDS", 5)
    monkeypatch.setattr(facts, "MIN_FIELD_BYTES", 0)
    monkeypatch.setattr(wide_rows, "PIECE_FIELDS", 3)
    calls, fetch = [], wide_rows.fetch
    monkeypatch.setattr(wide_rows, "fetch", lambda *a: calls.append(a) or fetch(*a))
    return calls


def assert_same_as_lazy(df, **design):
    drawn, whole = (sr.sample(df, 7, seed=1, lazy=lazy, **design) for lazy in (False, True))
    assert drawn.schema == whole.schema
    assert sorted(drawn.collect()) == sorted(whole.collect())


@pytest.mark.once
@pytest.mark.parametrize(
    "design", [{}, {"by": "g", "id": "id"}, {"weight": "c1", "inclusion_col": "p"}], ids=str
)
def test_pieces_make_the_same_rows(spark, path, fetches, design):
    df = spark.read.parquet(path).where("c2 > 100").withColumnRenamed("c0", "c3")
    assert_same_as_lazy(df, **design)
    assert len(fetches) == 1


@pytest.mark.once
def test_a_fetch_that_falls_short_is_not_used(spark, path, fetches, monkeypatch):
    fetch = wide_rows.fetch
    monkeypatch.setattr(wide_rows, "fetch", lambda keyed, chosen: fetch(keyed, chosen).limit(6))
    assert_same_as_lazy(spark.read.parquet(path))
    assert len(fetches) == 1


@pytest.mark.once
def test_rows_that_have_changed_places_are_not_fetched(spark, path, fetches, monkeypatch):
    fetch = wide_rows.fetch

    def shifted(keyed, chosen):
        return fetch(keyed.withColumn(TIE, F.col(TIE).bitwiseXOR(1)), chosen)

    monkeypatch.setattr(wide_rows, "fetch", shifted)
    assert_same_as_lazy(spark.read.parquet(path).where("id < 198"))


def test_only_a_steady_scan_of_parquet_is_read_in_pieces(spark, path, fetches):
    df = spark.read.parquet(path)
    assert Population.of(df, Design.sample(1)).facts().wide
    coin = F.expr("reflect('java.lang.Math', 'random')")
    hidden = df.withColumn("_metadata", F.col("id"))
    for other in (df.withColumn("coin", coin), df.union(df), df.limit(500), hidden):
        assert not Population.of(other, Design.sample(1)).facts().wide


def test_a_view_of_the_files_is_sampled_too(spark, path, fetches):
    spark.read.parquet(path).createOrReplaceTempView("wide")
    assert_same_as_lazy(spark.sql("SELECT * FROM (SELECT * FROM wide)"))
    assert_same_as_lazy(spark.table("wide"))


@pytest.mark.classic
def test_the_input_s_columns_and_alias_still_name_those_of_the_sample(spark, path, fetches):
    df = spark.read.parquet(path).alias("t")
    drawn = sr.sample(df, 3)
    assert (drawn.select(df["id"], "t.c1").count(), len(fetches)) == (3, 1)
