"""Runs the page reader over many files, on the driver or on the executors.

The rows wanted from a file are divided into jobs. If Arrow might give other values than Spark for
any row of a job, or fails, the whole job is handed back for Spark to read.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.parquet import costs
from spark_reservoir.parquet.arrow_fidelity import take_as_spark
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.pages import PagedFile
from spark_reservoir.parquet.storage import Stamp, Storage
from spark_reservoir.parquet.stored import StoredColumns
from spark_reservoir.spark.arrow import from_arrow
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.shipping import shipped
from spark_reservoir.spark.sql import literal_table

# A number that the caller gives each wanted row, and that comes back with it.
LABEL = helper("label")
_JOB, _DAMAGE, _FAILURE = helper("job"), helper("damage"), helper("failure")
# Every job parses its file's footer, which grows with the number of row groups.
_JOBS_PER_FILE = 16
# A task takes about as long to start as a few jobs take to run.
_TASKS_PER_CORE = 2


class Job(NamedTuple):
    """Rows wanted from one file. The positions rise."""

    uri: str
    stamp: Stamp
    positions: list[int]
    labels: list[int]


class Left(NamedTuple):
    """Why a job gave no rows. With neither reason, Arrow's rows were merely in doubt."""

    damage: str = ""
    failure: str = ""


@dataclass
class Outcome:
    # With LABEL as their last column.
    rows: DataFrame | None = None
    left: list[Job] = field(default_factory=list)
    # For some of the files that are left: what is damaged, or why Arrow failed.
    damage: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def leave(self, job: Job, why: Left) -> None:
        self.left.append(job)
        if why.damage:
            self.damage[job.uri] = why.damage
        if why.failure:
            self.failures[job.uri] = why.failure


def read_on_driver(
    df: DataFrame, columns: StoredColumns, files: list[Job], cores: int, _: Pins
) -> Outcome:
    """`df` has just these columns. Rows that the driver cannot hold are left too."""
    jobs, outcome, tables, size = _divided(files, columns), Outcome(), [], 0
    read = partial(_read, columns.storage, columns.schema, columns.modern)
    threads = ThreadPoolExecutor(_threads(columns.storage) * min(cores, os.cpu_count() or 1))
    try:
        for done, result in enumerate(threads.map(read, jobs)):
            if isinstance(result, Left):
                outcome.leave(jobs[done], result)
            elif (size := size + result.nbytes) > costs.DRIVER_BYTES:
                outcome.left += jobs[done:]
                break
            else:
                tables.append(result)
    finally:
        threads.shutdown(cancel_futures=True)
    if tables:
        schema = T.StructType([*df.schema, T.StructField(LABEL, T.LongType())])
        table = pa.concat_tables(tables).combine_chunks().rename_columns(schema.names)
        outcome.rows = from_arrow(df.sparkSession, table, schema)
    return outcome


def read_on_executors(
    df: DataFrame, columns: StoredColumns, files: list[Job], cores: int, pins: Pins
) -> Outcome:
    jobs = _divided(files, columns)
    types = {"number": "long", "uri": "string"} | dict.fromkeys(Job._fields[1:], "array<long>")
    table = literal_table(df.sparkSession, [(i, *job) for i, job in enumerate(jobs)], types)
    added = {
        LABEL: T.LongType(),
        _JOB: T.LongType(),
        _DAMAGE: T.StringType(),
        _FAILURE: T.StringType(),
    }
    schema = T.StructType([*df.schema, *(T.StructField(*item) for item in added.items())])
    read = partial(_read_batches, columns.storage, columns.schema, columns.modern, schema.names)
    tasks = table.repartition(min(len(jobs), _TASKS_PER_CORE * cores))
    rows = pins.pin(tasks.mapInArrow(shipped(read), schema))
    outcome = Outcome(rows.where(f"{LABEL} IS NOT NULL").drop(_JOB, _DAMAGE, _FAILURE))
    for number, *why in rows.where(f"{LABEL} IS NULL").select(_JOB, _DAMAGE, _FAILURE).collect():
        outcome.leave(jobs[number], Left(*why))
    return outcome


def _divided(files: list[Job], columns: StoredColumns) -> list[Job]:
    """Cut each file's positions where its row groups are likely to end."""
    jobs, group = [], columns.layout.group_rows
    for file in files:
        stride = (file.positions[-1] // group // _JOBS_PER_FILE + 1) * group
        parts: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for position, label in zip(file.positions, file.labels, strict=True):
            parts[position // stride][0].append(position)
            parts[position // stride][1].append(label)
        jobs += [Job(file.uri, file.stamp, *part) for part in parts.values()]
    return jobs


def _threads(storage: Storage) -> int:
    return costs.REMOTE_THREADS if storage.is_remote else 1


def _read_batches(
    storage: Storage, schema: Any, modern: bool, names: list[str], batches: Iterator[Any]
) -> Iterator[Any]:
    """A job that is left gives one row of nulls, with its number and the reason."""
    rows = [list(row.values()) for batch in batches for row in batch.to_pylist()]
    jobs = [Job(uri, Stamp(*stamp), *wanted) for _, uri, stamp, *wanted in rows]
    nulls = pa.Table.from_pylist([{}], schema.append(pa.field(LABEL, pa.int64())))
    with ThreadPoolExecutor(_threads(storage)) as threads:
        results = threads.map(partial(_read, storage, schema, modern), jobs)
        for (number, *_), result in zip(rows, results, strict=True):
            table, why = (nulls, result) if isinstance(result, Left) else (result, Left())
            added = [pa.repeat(note, len(table)) for note in (number, *why)]
            yield from pa.table([*table.columns, *added], names).combine_chunks().to_batches()


def _read(storage: Storage, schema: Any, modern: bool, job: Job) -> Any:
    """A table with a row for each position, or else a `Left`."""
    try:
        with storage.open(job.uri) as source:
            table = take_as_spark(PagedFile(source), job.positions, schema, modern)
        # The stamp is older than the positions, so this shows that they were read from that file.
        if table is None or storage.stamp(job.uri) != job.stamp:
            return Left()
    except DamagedError as error:
        return Left(damage=str(error))
    except (OSError, pa.ArrowException) as error:
        return Left(failure=str(error) or type(error).__name__)
    return table.append_column(LABEL, pa.array(job.labels, pa.int64()))
