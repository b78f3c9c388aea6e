"""Reads chosen rows with Arrow on the executors, which skips the row groups that hold none.

It takes on only what Arrow reads exactly as Spark does: mounted, unpartitioned files of flat types.
At any doubt it yields no row, and the caller has Spark read the same positions.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timezone
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_schema

from spark_reservoir.dataframe.columns import literal_table
from spark_reservoir.dataframe.footers import Footer, mounted_path
from spark_reservoir.shipping import shipped

_FLAT = (T.BooleanType, T.NumericType, T.BinaryType, T.DateType, T.TimestampType)
# Before this, Spark may shift a value from the calendar that older writers used.
_MODERN = {"date": date(1900, 1, 2), "timestamp": datetime(1900, 1, 2, tzinfo=timezone.utc)}
_BATCH_ROWS = 2**16
_MAX_TASKS = 1000


def can_read(df: DataFrame, uris: list[str]) -> bool:
    if not all(uri.startswith("file:") and "=" not in uri for uri in uris):
        return False
    if not all(isinstance(f.dataType, _FLAT) or f.dataType == T.StringType() for f in df.schema):
        return False
    by_field_id = df.sparkSession.conf.get("spark.sql.parquet.fieldId.read.enabled") == "true"
    with open(mounted_path(uris[0]), "rb") as file:
        return not by_field_id and _matches(pq.read_schema(file), to_arrow_schema(df.schema))


def read_rows(df: DataFrame, wanted: dict[str, tuple[Footer, list[int]]]) -> DataFrame:
    jobs: dict[tuple[str, int], list[int]] = defaultdict(list)
    for uri, (footer, positions) in wanted.items():
        for position in positions:  # about one job for each row group
            jobs[uri, position * footer.row_groups // footer.rows].append(position)
    rows = [(mounted_path(uri), sorted(positions)) for (uri, _), positions in jobs.items()]
    table = literal_table(df.sparkSession, rows, {"path": "string", "positions": "array<long>"})
    read, schema = shipped(_read_jobs), to_arrow_schema(df.schema)
    tasks = table.repartition(min(len(rows), _MAX_TASKS))
    return tasks.mapInArrow(lambda batches: read(batches, schema), df.schema)


def _read_jobs(batches: Iterator[Any], schema: Any) -> Iterator[Any]:
    for batch in batches:
        for job in batch.to_pylist():
            with open(job["path"], "rb") as source:
                file = pq.ParquetFile(source)
                if _matches(file.schema_arrow, schema):
                    yield from filter(_is_modern, _take(file, job["positions"]))


def _take(file: Any, positions: list[int]) -> Iterator[Any]:
    end = 0
    for group in range(file.num_row_groups):
        start, end = end, end + file.metadata.row_group(group).num_rows
        left = [position for position in positions if start <= position < end]
        if not left:
            continue
        batches = file.iter_batches(_BATCH_ROWS, [group], use_threads=False)
        while left:  # the rest of the row group is never decoded
            batch = next(batches)
            here = [position - start for position in left if position < start + len(batch)]
            left, start = left[len(here) :], start + len(batch)
            if here:
                yield batch.take(here)


def _matches(found: Any, expected: Any) -> bool:
    return bool(found.names == expected.names and found.types == expected.types)


def _is_modern(batch: Any) -> bool:
    for column in batch.columns:
        kind = "date" if pa.types.is_date(column.type) else str(column.type).partition("[")[0]
        if (
            kind in _MODERN
            and pc.any(pc.less(column, pa.scalar(_MODERN[kind], column.type))).as_py()
        ):
            return False
    return True
