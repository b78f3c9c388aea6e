"""Hands text that Python has parsed to a Spark on the same machine, as temporary Parquet."""

from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.files.listing import escaped
from spark_reservoir.local import population


def stage(spark: SparkSession, tables: Iterable[Any], names: list[str], scratch: Path) -> DataFrame:
    """Partitions are cut by row number, so a seed gives the same rows on any machine and engine."""
    # Parquet cannot hold blank or repeated names.
    schema = pa.schema({f"c{index}": pa.string() for index in range(len(names))})
    folder = Path(mkdtemp(dir=scratch))
    files: list[Path] = []

    def next_file() -> pq.ParquetWriter:
        files.append(folder / f"{len(files)}.parquet")
        return pq.ParquetWriter(files[-1], schema, write_statistics=False)

    writer, room = next_file(), population.PARTITION_ROWS
    for batch in tables:
        table = batch.rename_columns(schema.names)
        while len(table) > room:
            writer.write_table(table[:room])
            writer.close()
            table, writer, room = table[room:], next_file(), population.PARTITION_ROWS
        writer.write_table(table)
        room -= len(table)
    writer.close()

    reader = spark.read.schema(", ".join(f"{name} string" for name in schema.names))
    parts = [reader.parquet(escaped(f"file:{file}")).coalesce(1) for file in files]
    return reduce(lambda rows, part: rows.union(part), parts).toDF(*names)
