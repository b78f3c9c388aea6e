"""Rows fetched by Arrow equal Spark's, whoever wrote the file and however."""

from random import Random

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spark_reservoir as sr
from tests.dataframe.tables import ids
from tests.parquet.files import TYPES, assert_same_rows, random_table


def by_pyarrow(spark, table, path, page_rows, version):
    pq.write_table(
        table,
        path,
        row_group_size=170,
        data_page_size=1,
        write_batch_size=page_rows,
        data_page_version=f"{version}.0",
        write_page_index=True,
    )


def by_duckdb(spark, table, path, page_rows, version):
    import duckdb

    with duckdb.connect() as database:
        database.register("source", table)
        options = f"FORMAT parquet, PARQUET_VERSION V{version}"
        database.execute(f"COPY source TO '{path}' ({options})")


def by_spark(spark, table, path, page_rows, version, codec="snappy"):
    pq.write_table(table, f"{path}.source")
    options = {
        "parquet.page.row.count.limit": page_rows,
        "parquet.page.size.row.check.min": 1,
        "parquet.block.size": 20_000,
        "parquet.writer.version": f"v{version}",
    }
    spark.read.parquet(f"{path}.source").write.options(**options).parquet(path, compression=codec)


def assert_fetched_as_spark_reads(spark, path, seed):
    drawn, whole = sr.sample_parquet(spark, path, 12, seed=seed), spark.read.parquet(path)
    chosen = set(ids(drawn))
    assert len(chosen) == 12
    assert_same_rows(drawn, whole.where(whole.id.isin(chosen)))


@pytest.mark.parametrize(
    "write", [by_spark, by_pyarrow, pytest.param(by_duckdb, marks=pytest.mark.once)]
)
@settings(max_examples=4)
@given(
    kinds=st.lists(TYPES, min_size=6, max_size=6),
    page_rows=st.sampled_from([3, 40, 1000]),
    version=st.sampled_from([2, 1]),
    seed=st.integers(),
)
def test_any_schema(spark, tmp_path_factory, spark_reads, write, kinds, page_rows, version, seed):
    path = str(tmp_path_factory.mktemp("written") / "t")
    write(spark, random_table(kinds, 400, Random(seed)), path, page_rows, version)
    assert_fetched_as_spark_reads(spark, path, seed)
    assert not spark_reads


@pytest.mark.once
def test_every_codec_that_spark_writes(spark, tmp_path, spark_reads):
    for version, codec in enumerate(["none", "snappy", "gzip", "zstd", "lz4", "lz4_raw"]):
        path = str(tmp_path / codec)
        by_spark(spark, random_table([], 400, Random(0)), path, 40, version % 2 + 1, codec)
        assert_fetched_as_spark_reads(spark, path, 1)
    assert not spark_reads
