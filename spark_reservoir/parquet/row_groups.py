"""Reads chosen rows with Arrow, which decodes only the row groups that hold one.

The positions wanted from a file are divided into jobs. If Arrow might give other values than Spark
for any row of a job, the whole job is handed back for Spark to read.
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

# For each file that holds chosen rows: its footer, and each row's position and rank in the result.
Wanted = dict[str, tuple[Footer, dict[int, int]]]
# A file, some positions in it in rising order, and their ranks.
Job = tuple[str, list[int], list[int]]
# The rows that a reader got, if any, and the positions that are still wanted. The rows have
# the column RANK, unless they are all the rows and in order already.
Outcome = tuple[DataFrame | None, Wanted]

# Rows read on the driver pass through its heap, so a larger sample is left to the executors.
DRIVER_BYTES = 32 * 2**20
_BATCH_ROWS = 2**17
_MAX_TASKS = 1000
# Every job parses its file's footer, which grows with the number of row groups.
_JOBS_PER_FILE = 16
RANK, _JOB = helper("rank"), helper("job")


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
        results = threads.map(lambda job: _read(job, schema, modern), jobs)
        for number, table in enumerate(results):
            if table is not None:
                if (size := size + table.nbytes) > DRIVER_BYTES:
                    break
                tables[number] = table
    finally:
        threads.shutdown(cancel_futures=True)
    if not tables:
        return None, wanted
    rows, left = pa.concat_tables(tables.values()).combine_chunks(), _left(wanted, jobs, tables)
    if left:
        return spark.createDataFrame(rows, _with_numbers(df, RANK)), left
    return spark.createDataFrame(rows.sort_by(RANK).drop_columns(RANK), df.schema), left


def read_on_executors(df: DataFrame, wanted: Wanted, pins: Pins) -> Outcome:
    """Return the rows that Arrow can read, pinned, and what is still wanted."""
    jobs, schema, modern = _jobs(wanted), arrow_schema(df), assumes_modern_calendar(df)
    types = {"number": "long", "uri": "string", "positions": "array<long>", "ranks": "array<long>"}
    table = literal_table(df.sparkSession, [(i, *job) for i, job in enumerate(jobs)], types)
    tasks, read = table.repartition(min(len(jobs), _MAX_TASKS)), shipped(_read_batches_of_jobs)
    numbered = _with_numbers(df, RANK, _JOB)
    rows = tasks.mapInArrow(lambda batches: read(batches, schema, modern), numbered)
    if rows.schema != numbered:
        return None, wanted
    rows = pins.pin(rows)
    done = {number for (number,) in rows.select(_JOB).coalesce(1).distinct().collect()}
    return rows.drop(_JOB), _left(wanted, jobs, done)


def _with_numbers(df: DataFrame, *names: str) -> T.StructType:
    return T.StructType([*df.schema, *(T.StructField(name, T.LongType()) for name in names)])


def _jobs(wanted: Wanted) -> list[Job]:
    """Divide each file's positions so that no two jobs decode the same row group."""
    jobs = defaultdict(list)
    for uri, (footer, positions) in wanted.items():
        ends = list(accumulate(footer.row_groups))
        for position in sorted(positions):
            jobs[uri, bisect_right(ends, position) * _JOBS_PER_FILE // len(ends)].append(position)
    return [(uri, rows, [wanted[uri][1][row] for row in rows]) for (uri, _), rows in jobs.items()]


def _left(wanted: Wanted, jobs: list[Job], done: Container[int]) -> Wanted:
    left: Wanted = {}
    for number, (uri, positions, ranks) in enumerate(jobs):
        if number not in done:
            left.setdefault(uri, (wanted[uri][0], {}))[1].update(zip(positions, ranks, strict=True))
    return left


def _read_batches_of_jobs(batches: Iterator[Any], schema: Any, modern: bool) -> Iterator[Any]:
    for batch in batches:
        for number, *job in (row.values() for row in batch.to_pylist()):
            if (table := _read(tuple(job), schema, modern)) is not None:
                numbers = pa.repeat(number, len(table))
                yield from table.append_column(_JOB, numbers).to_batches()


def _read(job: Job, schema: Any, modern: bool) -> Any:
    """A table with a row for each position, or None if they are left to Spark."""
    uri, positions, ranks = job
    with pa.OSFile(mounted_path(uri)) as source:
        file = open_parquet(source)
        if not has_schema(file, schema):
            return None
        metadata, days = file.metadata, safe_days(file.metadata, modern)
        if int96 := int96_columns(file):
            coarse = open_parquet(source, "ms", metadata=metadata)
            if not all(falls_on(batch, days) for batch in _take(coarse, positions, int96)):
                return None
        coded = _dictionary_columns(metadata, positions)
        file = open_parquet(source, metadata=metadata, read_dictionary=coded)
        batches = list(takewhile(lambda batch: falls_on(batch, days), _take(file, positions)))
    if sum(map(len, batches)) != len(positions):
        return None
    table = pa.Table.from_batches(batches).cast(schema).combine_chunks()
    return table.append_column(RANK, pa.array(ranks, pa.int64()))


def _dictionary_columns(metadata: Any, positions: list[int]) -> list[int]:
    """The text columns that are quicker to read as codes into a dictionary.

    Plain text takes at least four bytes a value, so a smaller column is very likely coded. It may
    also have one of the DELTA encodings, which Arrow cannot read as codes.
    """
    sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
    ends, first = list(accumulate(sizes)), metadata.row_group(0)
    groups = {bisect_right(ends, position) for position in positions if position < ends[-1]}
    return [
        index
        for index, column in enumerate(metadata.schema)
        if column.physical_type == "BYTE_ARRAY"
        and column.path == column.name
        and first.column(index).total_uncompressed_size < 4 * first.num_rows
        and not any(
            encoding.startswith("DELTA")
            for group in groups
            for encoding in metadata.row_group(group).column(index).encodings
        )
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
