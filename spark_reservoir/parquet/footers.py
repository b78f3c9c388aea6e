"""Row counts from Parquet footers, without reading a row."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_reservoir.spark.errors import SPARK_ERRORS, was_cancelled
from spark_reservoir.spark.session import is_connect
from spark_reservoir.spark.shipping import shipped
from spark_reservoir.spark.sql import literal_table

# Past this many files, executors read the footers sooner than the driver, despite starting Python.
DRIVER_LIMIT = 5_000
_FILES_PER_TASK = 1_000
_THREADS = 16


class Footer(NamedTuple):
    bytes: int
    modified: int
    # The number of rows in each row group. A file that is not mounted counts as one group, since
    # only Spark reads it, and Spark skips only whole files.
    row_groups: list[int]

    @property
    def rows(self) -> int:
        return sum(self.row_groups)


def read_footers(spark: SparkSession, uris: list[str]) -> list[Footer] | None:
    """Return each file's footer, or None if any is out of reach."""
    read: Callable[[str], Footer | None]
    if all(uri.startswith("file:") for uri in uris):
        read = _read_mounted
        if len(uris) > DRIVER_LIMIT and (footers := _complete(_read_on_executors(spark, uris))):
            return footers
    elif is_connect(spark):
        return None
    else:
        read = partial(_read_through_hadoop, spark)
    with ThreadPoolExecutor(_THREADS) as threads:
        return _complete(list(threads.map(read, uris)))


def mounted_path(uri: str) -> str:
    return unquote(urlsplit(uri).path)


def _complete(footers: list[Footer | None]) -> list[Footer] | None:
    found = [footer for footer in footers if footer is not None]
    return found if len(found) == len(footers) else None


def _read_mounted(uri: str) -> Footer | None:
    try:
        with open(mounted_path(uri), "rb") as file:
            status, metadata = os.fstat(file.fileno()), pq.read_metadata(file)
    except (OSError, pa.ArrowException):
        return None
    row_groups = [metadata.row_group(index).num_rows for index in range(metadata.num_row_groups)]
    return Footer(status.st_size, status.st_mtime_ns, row_groups)


def _read_through_hadoop(spark: Any, uri: str) -> Footer | None:
    """The driver's JVM has the credentials and endpoints for HDFS and object stores."""
    from py4j.protocol import Py4JError

    apache, settings = spark._jvm.org.apache, spark._jsparkSession.sessionState().newHadoopConf()
    try:
        path = apache.hadoop.fs.Path(spark._jvm.java.net.URI(uri))
        status = path.getFileSystem(settings).getFileStatus(path)
        file = apache.parquet.hadoop.util.HadoopInputFile.fromStatus(status, settings)
        reader = apache.parquet.hadoop.ParquetFileReader.open(file)
    except Py4JError:
        return None
    try:
        return Footer(status.getLen(), status.getModificationTime(), [reader.getRecordCount()])
    finally:
        reader.close()


def _read_on_executors(spark: SparkSession, uris: list[str]) -> list[Footer | None]:
    """Executors may lack PyArrow or the mount. The driver then reads the footers itself."""
    files = literal_table(spark, [[uri] for uri in uris], {"uri": "string"})
    tasks = files.repartition(len(uris) // _FILES_PER_TASK + 1, F.col("uri"))
    read = tasks.mapInArrow(shipped(_read_batches), "uri string, footer array<long>")
    try:
        found = {row["uri"]: row["footer"] for row in read.collect()}
    except SPARK_ERRORS as error:
        if was_cancelled(error):
            raise
        return [None] * len(uris)
    return [found[uri] and Footer(found[uri][0], found[uri][1], found[uri][2:]) for uri in uris]


def _read_batches(batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        footers = map(_read_mounted, batch["uri"].to_pylist())
        numbers = [f and [f.bytes, f.modified, *f.row_groups] for f in footers]
        columns = [batch["uri"], pa.array(numbers, pa.list_(pa.int64()))]
        yield pa.record_batch(columns, names=["uri", "footer"])
