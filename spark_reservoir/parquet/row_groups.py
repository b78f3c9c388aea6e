"""Reads chosen rows with Arrow, which decodes only the row groups that hold one.

A job is some of a file's positions. One that Arrow might read otherwise than Spark yields no row,
and its positions are handed back for Spark to read.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, takewhile
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from spark_reservoir.parquet.arrow_fidelity import (
    arrow_schema,
    assumes_modern_calendar,
    falls_on,
    has_schema,
    int96_columns,
    open_parquet,
    safe_days,
)
from spark_reservoir.parquet.footers import Footer, mounted_path
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.session import SPARK_4, is_connect
from spark_reservoir.spark.shipping import shipped
from spark_reservoir.spark.sql import literal_table

# For each file that holds chosen rows, its footer and their positions.
Wanted = dict[str, tuple[Footer, list[int]]]
# The rows that a reader got, if any, and the positions that are still wanted.
Outcome = tuple[DataFrame | None, Wanted]

# Rows read on the driver pass through its heap, so a larger sample is left to the executors.
DRIVER_BYTES = 32 * 2**20
_BATCH_ROWS = 2**17
_MAX_TASKS = 1000
# Every job parses its file's footer, which grows with the number of row groups.
_JOBS_PER_FILE = 16
_JOB = helper("job")


def driver_can_read(spark: SparkSession) -> bool:
    """In local mode the driver has all the cores, and needs no Python worker."""
    if not SPARK_4 or is_connect(spark):  # Spark 3.5 cannot take an Arrow table
        return False
    return str(spark.sparkContext.master).partition("[")[0] == "local"


def read_on_driver(df: DataFrame, wanted: Wanted, _: Pins) -> Outcome:
    """Return the rows that Arrow can read and the driver can hold, and what is still wanted."""
    spark, schema, modern = df.sparkSession, arrow_schema(df), assumes_modern_calendar(df)
    jobs, tables, size = _jobs(wanted), {}, 0
    threads = ThreadPoolExecutor(spark.sparkContext.defaultParallelism)
    try:
        results = threads.map(lambda job: _read(job[0], job[1], schema, modern), jobs)
        for number, table in enumerate(results):
            if table is not None:
                if (size := size + table.nbytes) > DRIVER_BYTES:
                    break
                tables[number] = table
    finally:
        threads.shutdown(cancel_futures=True)
    if not tables:
        return None, wanted
    rows = pa.concat_tables(tables.values()).combine_chunks()
    return spark.createDataFrame(rows, df.schema), _left(wanted, jobs, tables)


def read_on_executors(df: DataFrame, wanted: Wanted, pins: Pins) -> Outcome:
    """Return the rows that Arrow can read, pinned, and what is still wanted."""
    jobs, schema, modern = _jobs(wanted), arrow_schema(df), assumes_modern_calendar(df)
    types = {"number": "long", "uri": "string", "positions": "array<long>"}
    table = literal_table(df.sparkSession, [(i, *job) for i, job in enumerate(jobs)], types)
    tasks, read = table.repartition(min(len(jobs), _MAX_TASKS)), shipped(_read_batches_of_jobs)
    numbered = T.StructType([*df.schema, T.StructField(_JOB, T.LongType())])
    rows = tasks.mapInArrow(lambda batches: read(batches, schema, modern), numbered)
    if rows.schema != numbered:
        return None, wanted
    rows = pins.pin(rows)
    done = {number for (number,) in rows.select(_JOB).coalesce(1).distinct().collect()}
    return rows.drop(_JOB), _left(wanted, jobs, done)


def _jobs(wanted: Wanted) -> list[tuple[str, list[int]]]:
    """Divide each file's positions so that no two jobs decode the same row group."""
    jobs = defaultdict(list)
    for uri, (footer, positions) in wanted.items():
        ends = list(accumulate(footer.row_groups))
        for position in sorted(positions):
            jobs[uri, bisect_right(ends, position) * _JOBS_PER_FILE // len(ends)].append(position)
    return [(uri, positions) for (uri, _), positions in jobs.items()]


def _left(wanted: Wanted, jobs: list[tuple[str, list[int]]], done: Container[int]) -> Wanted:
    left: Wanted = {}
    for number, (uri, positions) in enumerate(jobs):
        if number not in done:
            left.setdefault(uri, (wanted[uri][0], []))[1].extend(positions)
    return left


def _read_batches_of_jobs(batches: Iterator[Any], schema: Any, modern: bool) -> Iterator[Any]:
    for batch in batches:
        for job in batch.to_pylist():
            if (table := _read(job["uri"], job["positions"], schema, modern)) is not None:
                numbers = pa.repeat(job["number"], len(table))
                yield from table.append_column(_JOB, numbers).to_batches()


def _read(uri: str, positions: list[int], schema: Any, modern: bool) -> Any:
    """A table with a row for each position, or None if they are left to Spark."""
    with pa.OSFile(mounted_path(uri)) as source:
        file = open_parquet(source)
        if not has_schema(file, schema):
            return None
        metadata, days = file.metadata, safe_days(file.metadata, modern)
        if int96 := int96_columns(file):
            coarse = open_parquet(source, "ms", metadata=metadata)
            if not all(falls_on(batch, days) for batch in _take(coarse, positions, int96)):
                return None
        coded = _dictionary_columns(metadata)
        file = open_parquet(source, metadata=metadata, read_dictionary=coded)
        batches = list(takewhile(lambda batch: falls_on(batch, days), _take(file, positions)))
    if sum(map(len, batches)) != len(positions):
        return None
    return pa.Table.from_batches(batches).cast(schema).combine_chunks()


def _dictionary_columns(metadata: Any) -> list[int]:
    """Text columns too short for their values' 4-byte lengths. Their codes are quicker to read."""
    first = metadata.row_group(0)
    return [
        index
        for index, column in enumerate(metadata.schema)
        if column.physical_type == "BYTE_ARRAY"
        and column.path == column.name
        and first.column(index).total_uncompressed_size < 4 * first.num_rows
    ]


def _take(file: Any, positions: list[int], columns: list[str] | None = None) -> Iterator[Any]:
    end = done = 0
    for group in range(file.num_row_groups):
        start, end = end, end + file.metadata.row_group(group).num_rows
        last = bisect_left(positions, end)
        if done == last:
            continue
        for batch in file.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False):
            reached = bisect_left(positions, start + len(batch))
            if reached > done:
                yield batch.take([position - start for position in positions[done:reached]])
            start, done = start + len(batch), reached
            if done == last:
                break  # the rest of the row group is never decoded
