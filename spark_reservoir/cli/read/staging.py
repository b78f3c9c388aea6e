"""Hands text that Python has parsed to a Spark on the same machine, as temporary Parquet."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.files.links import NULL_PARTITION
from spark_reservoir.files.listing import DataFile
from spark_reservoir.spark.paths import escaped

# Partitions are cut by row number. So a seed gives the same rows on any number of cores, and
# whatever separator, line ends, encoding or compression the file was saved with.
ROWS_PER_PARTITION = 2_000_000


def stage(
    spark: SparkSession,
    files: list[DataFile],
    parse: Callable[[Path], Iterable[list[pa.Array]]],
    names: list[str],
    scratch: Path,
) -> DataFrame:
    """`parse` gives batches of the columns `names`. Folders named key=value add more columns."""
    taken = {name.lower() for name in names}
    found = dict.fromkeys(key for file in files for key in file.partition)
    keys = [key for key in found if unquote(key).lower() not in taken]

    def batches() -> Iterator[list[pa.Array]]:
        for file in files:
            texts = (unquote(file.partition.get(key, NULL_PARTITION)) for key in keys)
            values = [pa.scalar(None if t == NULL_PARTITION else t, pa.string()) for t in texts]
            for columns in parse(Path(file.path)):
                yield [*columns, *(pa.repeat(value, len(columns[0])) for value in values)]

    return _write(spark, batches(), [*names, *map(unquote, keys)], scratch)


def _write(
    spark: SparkSession, batches: Iterable[list[pa.Array]], names: list[str], scratch: Path
) -> DataFrame:
    # Parquet cannot hold blank or repeated names.
    schema = pa.schema({f"c{index}": pa.string() for index in range(len(names))})
    folder = Path(mkdtemp(dir=scratch))
    files: list[Path] = []

    def next_file() -> pq.ParquetWriter:
        files.append(folder / f"{len(files)}.parquet")
        return pq.ParquetWriter(files[-1], schema, write_statistics=False)

    writer, room = next_file(), ROWS_PER_PARTITION
    for columns in batches:
        table = pa.table(columns, schema=schema)
        while len(table) > room:
            writer.write_table(table[:room])
            writer.close()
            table, writer, room = table[room:], next_file(), ROWS_PER_PARTITION
        writer.write_table(table)
        room -= len(table)
    writer.close()

    reader = spark.read.schema(", ".join(f"{name} string" for name in schema.names))
    parts = [reader.parquet(escaped(f"file:{file}")).coalesce(1) for file in files]
    return reduce(lambda rows, part: rows.union(part), parts).toDF(*names)
