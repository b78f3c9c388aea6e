"""Row counts from Parquet footers, without reading a row."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_reservoir.parquet.storage import Stamp, Storage
from spark_reservoir.spark.errors import SPARK_ERRORS, was_cancelled
from spark_reservoir.spark.session import hadoop_setting, is_connect
from spark_reservoir.spark.shipping import shipped
from spark_reservoir.spark.sql import literal_table

# Past this many files, executors read the footers sooner than the driver, despite starting Python.
DRIVER_LIMIT = 5_000
_FILES_PER_TASK = 1_000
_THREADS = 16

Found = TypeVar("Found")


class Footer(NamedTuple):
    stamp: Stamp
    rows: int


def reach(spark: SparkSession, uris: list[str], has_options: bool = False) -> Storage | None:
    """A reader's own options may name another server, and Connect hides Hadoop's settings."""
    settings = (lambda _: None) if has_options else partial(hadoop_setting, spark)
    return Storage.reach(uris, settings, all_known=not has_options and not is_connect(spark))


def read_footers(
    spark: SparkSession, storage: Storage | None, uris: list[str]
) -> list[Footer] | None:
    """Return each file's footer, or None if any is out of reach."""
    if storage:
        if len(uris) > DRIVER_LIMIT and (footers := _complete(_on_executors(spark, storage, uris))):
            return footers
        if footers := _complete(_each(partial(_through_arrow, storage), uris)):
            return footers
    return None if is_connect(spark) else _complete(_each(partial(_through_hadoop, spark), uris))


def read_stamps(spark: SparkSession, uris: list[str]) -> list[Stamp | None]:
    """Each file's stamp, or None where the file is gone."""
    stamps: list[Stamp | None] = [None] * len(uris)
    if storage := reach(spark, uris):
        with suppress(OSError):
            stamps = _each(storage.stamp, uris)
    if all(stamps) or is_connect(spark):
        return stamps
    return [footer and footer.stamp for footer in _each(partial(_through_hadoop, spark), uris)]


def _each(read: Callable[[str], Found], uris: list[str]) -> list[Found]:
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(read, uris))


def _complete(footers: list[Footer | None]) -> list[Footer] | None:
    found = [footer for footer in footers if footer is not None]
    return found if len(found) == len(footers) else None


def _through_arrow(storage: Storage, uri: str) -> Footer | None:
    try:
        stamp = storage.stamp(uri)
        with storage.open(uri) as file:
            return stamp and Footer(stamp, pq.read_metadata(file).num_rows)
    except (OSError, pa.ArrowException):
        return None


def _through_hadoop(spark: Any, uri: str) -> Footer | None:
    """The driver's JVM has the credentials and endpoints for HDFS and every object store."""
    apache, settings = spark._jvm.org.apache, spark._jsparkSession.sessionState().newHadoopConf()
    try:
        path = apache.hadoop.fs.Path(spark._jvm.java.net.URI(uri))
        status = path.getFileSystem(settings).getFileStatus(path)
        file = apache.parquet.hadoop.util.HadoopInputFile.fromStatus(status, settings)
        reader = apache.parquet.hadoop.ParquetFileReader.open(file)
    except SPARK_ERRORS:
        return None
    try:
        stamp = Stamp.of(uri, status.getLen(), status.getModificationTime())
        return Footer(stamp, reader.getRecordCount())
    finally:
        reader.close()


def _on_executors(spark: SparkSession, storage: Storage, uris: list[str]) -> list[Footer | None]:
    """Executors may lack PyArrow or the mount. The driver then reads the footers itself."""
    files = literal_table(spark, [[uri] for uri in uris], {"uri": "string"})
    tasks = files.repartition(len(uris) // _FILES_PER_TASK + 1, F.col("uri"))
    read = shipped(partial(_read_batches, storage))
    try:
        rows = tasks.mapInArrow(read, "uri string, footer array<long>").collect()
    except SPARK_ERRORS as error:
        if was_cancelled(error):
            raise
        return [None]
    found = {row["uri"]: row["footer"] for row in rows}
    return [found[uri] and Footer(Stamp(*found[uri][:2]), found[uri][2]) for uri in uris]


def _read_batches(storage: Storage, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        footers = _each(partial(_through_arrow, storage), batch["uri"].to_pylist())
        numbers = [footer and [*footer.stamp, footer.rows] for footer in footers]
        columns = [batch["uri"], pa.array(numbers, pa.list_(pa.int64()))]
        yield pa.record_batch(columns, names=["uri", "footer"])
