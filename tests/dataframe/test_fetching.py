"""Choosing first and fetching afterwards must give the rows that a scan gives."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.dataframe import fetching, planner
from spark_reservoir.spark import scans
from spark_reservoir.spark.scans import Scan
from tests.dataframe.tables import ids
from tests.parquet.files import BOTH_ROUTES, as_text, assert_same_rows


@pytest.fixture(scope="module")
def path(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("fetched") / "é 1%")
    df = spark.range(0, 6000, 1, 2).selectExpr(
        "id",
        "id % 3 AS g",
        "id % 7 AS w",
        "string(id) AS `a.b`",
        "if(id % 2 = 0, named_struct('g', id, 'y', array(id), 'z', map(id, 'v')), null) AS s",
        "timestamp_micros(id * 1234567891) AS `x#1, y`",
    )
    df = df.withMetadata("s", {"comment": "kept"}).withColumn("v", array_to_vector(F.array("id")))
    pages = {"parquet.page.row.count.limit": 100, "parquet.block.size": 8000}
    df.write.options(**pages).partitionBy("g").parquet(path)
    return path


def scanned(call):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "_may_fetch", lambda *_: False)
        return call()


def assert_same_as_a_scan(df, n=7, **design):
    def call():
        return sr.sample(df, n, seed=1, **design)

    drawn, expected = call(), scanned(call)
    assert_same_rows(drawn, expected)
    # A later call by position depends on the order.
    assert drawn.select("id").collect() == expected.select("id").collect()


@pytest.mark.once
@pytest.mark.parametrize(
    ("plan", "design"),
    [
        ("one pass", {"inclusion_col": "p"}),
        ("pilot", {"weight": "w", "inclusion_col": "p"}),
        ("ceilings", {"by": "g"}),
        ("thresholds", {"by": "g", "id": "id", "n": {0: 3, 2: 5}}),
        ("thresholds, trimmed", {"n": None, "fraction": 0.01}),
        ("sort", {"by": "w", "allocation": "proportional"}),
        ("cut-offs", {"id": "id"}),
    ],
    ids=str,
)
def test_every_plan_fetches_the_same_rows(
    spark, path, fetches, spark_reads, use_plan, steps, plan, design
):
    step = use_plan(plan)
    assert_same_as_a_scan(spark.read.parquet(path).where("id > 100"), **design)
    assert (len(fetches), steps, spark_reads) == (1, [step] * 2, [])


@pytest.mark.once
def test_the_other_designs_fetch_too(spark, path, fetches, use_plan, tmp_path):
    df, _ = spark.read.parquet(path), use_plan("thresholds")
    assert_same_as_a_scan(df.where("id < 5"), 20, replace=True)

    def balanced():
        return sr.balance(df, F.col("id") < 4, seed=1)

    def stored(name):
        store = sr.SampleStore(spark, tmp_path / name, 5, seed=1)
        store.update(df, "first")
        return store.sample()

    assert_same_rows(balanced(), scanned(balanced))
    assert_same_rows(stored("a"), scanned(lambda: stored("b")))
    for call in (
        lambda: sr.sample_pps(df, 5, "w", inclusion_col="p", seed=1),
        lambda: sr.sample_budget(df, 20, "w", inclusion_col="p", seed=1),
    ):
        assert_same_rows(call(), scanned(call))
    assert len(fetches) == 5


@BOTH_ROUTES
def test_columns_that_only_spark_can_give_are_carried(spark, path, fetches, spark_reads):
    df = spark.read.parquet(path).where("g > 0")
    df = df.selectExpr("s", "v", "`a.b` AS id", "W", "-id AS a", "g", "`x#1, y`", "s.y", "s AS t")
    spark.conf.set("spark.sql.files.maxPartitionBytes", 10_000)  # so tasks share a file
    try:
        assert_same_as_a_scan(df, 40)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
    assert (fetches, spark_reads) == ([["s", "a.b", "w"]], [])


@pytest.mark.once
def test_an_empty_choice_and_a_file_read_twice(spark, path, fetches):
    assert_same_as_a_scan(spark.read.parquet(path).where("id * id = 2"))
    assert_same_as_a_scan(spark.read.parquet(path), 0, id="id")
    twice = spark.read.parquet(*[f"{path}/g=0"] * 2).where("id < 9")
    assert_same_as_a_scan(twice, 99)
    assert sr.sample(twice, 99).count() == 6


def test_only_a_plain_scan_is_fetched_from(spark, path, fetches):
    df = spark.read.parquet(path).drop("v")
    df.createOrReplaceTempView("files")
    coin = F.expr("reflect('java.lang.Math', 'random') < '0.5'")
    hidden = df.withColumn("_metadata", F.col("id"))
    for other in (df.union(df), df.limit(500), hidden, df.select("id", "ID"), spark.table("files")):
        assert Scan.of(other) is None
    assert (sr.sample(df.where(coin), 3).count(), fetches) == (3, [])


@pytest.mark.once
def test_a_table_format_is_never_read_behind_spark_s_back(spark, path, monkeypatch):
    df, explain = spark.read.parquet(path), scans.explain
    assert Scan.of(df).stored == {0: "id", 1: "w", 2: "a.b", 3: "s", 5: "v"}
    for index in ("PreparedDeltaFileIndex", "TahoeLogFileIndex", "HoodieFileIndex"):
        monkeypatch.setattr(
            scans, "explain", lambda *a, i=index: explain(*a).replace("InMemoryFileIndex", i)
        )
        assert Scan.of(df) is None


def test_a_catalog_s_table_keeps_its_own_columns_and_partitions(spark, tmp_path, fetches):
    day = pa.array([1, 2], pa.int32())
    pq.write_table(pa.table({"x": [3, 4], "day": day}), tmp_path / "t.parquet")
    columns = "x long, y int, day int"
    spark.sql(f"CREATE TABLE fetched ({columns}) USING parquet PARTITIONED BY (day)")
    try:
        spark.sql(f"ALTER TABLE fetched ADD PARTITION (day = 9) LOCATION '{tmp_path}'")
        drawn = sr.sample(spark.table("fetched"), 2)
        assert sorted(drawn.collect()) == [(3, None, 9), (4, None, 9)]
    finally:
        spark.sql("DROP TABLE fetched")
    assert fetches == [["x"]]


@pytest.mark.once
def test_a_reader_s_calendar_is_followed(spark, tmp_path, fetches, spark_reads):
    days = pa.array([0] * 10_000 + [-300_000], pa.date32())
    pq.write_table(pa.table({"id": range(10_001), "day": days}), tmp_path / "t.parquet")
    df = spark.read.option("datetimeRebaseMode", "LEGACY").parquet(str(tmp_path)).where("id > 9998")
    assert as_text(sr.sample(df, 2)) == as_text(df)
    assert (fetches, spark_reads) == ([["day"]], [{"t.parquet": [9999, 10_000]}])


def test_the_input_s_columns_still_name_those_of_the_sample(spark, path, fetches):
    df = spark.read.parquet(path)
    drawn = sr.sample(df, 3)
    assert (drawn.select(df["id"], df["g"]).count(), len(fetches)) == (3, 1)


@pytest.fixture
def file(spark, tmp_path):
    table = pa.table({"id": range(50), "text": [f"intact{i}" for i in range(50)]})
    options = {"compression": "none", "write_page_checksum": True, "write_statistics": False}
    pq.write_table(table, tmp_path / "t.parquet", **options)
    os.utime(tmp_path / "t.parquet", (1000, 1000))
    return tmp_path / "t.parquet"


@pytest.mark.once
def test_a_damaged_page_is_an_error(spark, file, fetches):
    file.write_bytes(file.read_bytes().replace(b"intact12", b"broken12"))
    with pytest.raises(ValueError, match=r"t.parquet is corrupt, as a page does not match"):
        sr.sample(spark.read.parquet(str(file)), 50)


@pytest.mark.once
def test_a_reader_that_skips_corrupt_files_scans(spark, file, fetches):
    df = spark.read.option("ignoreCorruptFiles", "true").parquet(str(file))
    assert (sr.sample(df, 5).count(), fetches) == (5, [])


@pytest.mark.once
@pytest.mark.parametrize("change", [os.remove, lambda file: file.write_bytes(b"new")])
def test_a_file_that_changes_midway_is_an_error(spark, file, fetches, monkeypatch, change):
    read = fetching.read_positions
    monkeypatch.setattr(fetching, "read_positions", lambda *a: [change(file), read(*a)][1])
    with pytest.raises(RuntimeError, match=r"t.parquet changed while it was being sampled"):
        sr.sample(spark.read.parquet(str(file)), 5)


@pytest.mark.once
@pytest.mark.parametrize("seconds", [2000, 2**32])
def test_a_file_touched_before_the_call_is_scanned(spark, file, fetches, seconds):
    df = spark.read.parquet(str(file))
    os.utime(file, (seconds, seconds))
    assert (ids(sr.sample(df, 50)), len(fetches)) == (list(range(50)), 1)
