"""`sample_parquet`: run the weighted merge on the footers' counts, and read rows last."""

import re
from collections.abc import Sequence

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.core.checks import check_size
from spark_reservoir.core.merge import draw_positions
from spark_reservoir.core.seeds import generator, resolve_seed
from spark_reservoir.parquet import row_groups
from spark_reservoir.parquet.arrow_fidelity import suits_arrow
from spark_reservoir.parquet.footers import Footer, read_footers
from spark_reservoir.parquet.positions import Reader, read_positions
from spark_reservoir.parquet.table_formats import check_plain_parquet
from spark_reservoir.sampling import sample
from spark_reservoir.spark.frames import check_session
from spark_reservoir.spark.paths import PathLike, check_path
from spark_reservoir.spark.session import described

# Positions are drawn on the driver, and listed in the plan.
MAX_POSITIONS = 100_000
# Skipping must be expected to spare this share of the rows, to repay its filters.
_MIN_SPARED = 0.25
_FEW_FILES = 64
# From this many rows to read, Arrow repays the start of the executors' Python.
ARROW_ROWS = 4_000_000


def sample_parquet(
    spark: SparkSession, path: PathLike | Sequence[PathLike], n: int, *, seed: int | None = None
) -> DataFrame:
    """Draw exactly n rows uniformly from Parquet files, reading only the files that hold them.

    >>> spark.range(0, 10_000, 1, 20).write.parquet("events")
    >>> sample_parquet(spark, "events", 3, seed=1).count()
    3

    `path` is a file, folder or pattern, or a list of them. Schema and values are those of
    `spark.read.parquet`. Where nearly every file would be read, or the footers are out of reach,
    this scans as `sample` does. A Delta, Iceberg or Hudi table is a ValueError, and a file that
    changes during the call is an error too.
    """
    check_session(spark)
    given = path if isinstance(path, list | tuple) and path else [path]
    paths = [check_path("path", item) for item in given]
    n, seed = check_size("n", n), resolve_seed(seed)
    with described(spark, "sample_parquet"):
        df = _open(spark, paths, path)
        uris = sorted(df.inputFiles())
        _check_each_file_once(spark, paths, len(uris))
        footers, reader = _plan(df, uris, n)
        if not footers:
            return sample(df, n, seed=seed)
        # Choosing the plan from the positions drawn, rather than before, would be biased.
        drawn = draw_positions([footer.rows for footer in footers], n, generator(seed, "parquet"))
        wanted = {uri: (f, rows) for uri, f, rows in zip(uris, footers, drawn, strict=True) if rows}
        return read_positions(df, wanted, reader) if wanted else df.limit(0)


def _open(spark: SparkSession, paths: list[str], given: object) -> DataFrame:
    check_plain_parquet(spark, paths)
    try:
        df = spark.read.option("ignoreMissingFiles", "false").parquet(*paths)
        _ = df.schema  # Connect reads nothing until asked
    except Exception as error:
        unreadable = re.search(r"\S+ is not a Parquet file|.*CANNOT_READ_FILE_FOOTER.*", str(error))
        if not unreadable and not isinstance(error, AnalysisException):
            raise
        cause = unreadable[0] if unreadable else str(error).splitlines()[0]
        raise ValueError(f"path {given!r} has no Parquet to read: {cause}") from None
    return df


def _check_each_file_once(spark: SparkSession, paths: list[str], files: int) -> None:
    """Spark reads a file once for each path that covers it, and lists it only once."""
    may_overlap = len(paths) > 1 or "{" in paths[0]
    if may_overlap and spark.read.format("binaryFile").load(paths).count() > files:
        raise ValueError("path covers a file more than once; list each file or folder once")


def _plan(df: DataFrame, uris: list[str], n: int) -> tuple[list[Footer] | None, Reader | None]:
    """Return the footers and the Arrow reader, if any, or no footers if a scan is as quick."""
    if n > MAX_POSITIONS or "_metadata" in map(str.lower, df.columns):
        return None, None
    arrow = suits_arrow(df, uris)
    # Arrow decodes faster than Spark, so on the driver it wins even if it can skip nothing.
    on_driver = arrow and row_groups.driver_can_read(df.sparkSession)
    # Among many files, those of one size are spared most, so their footers need not be read.
    if not on_driver and len(uris) > _FEW_FILES and _share_spared([1] * len(uris), n) < _MIN_SPARED:
        return None, None
    footers = read_footers(df.sparkSession, uris) or []
    counts = [footer.rows for footer in footers]
    # Encoding shrinks rows several times, and the reader gives up if this guess is too low.
    fits = 4 * sum(f.bytes for f in footers) * n <= row_groups.DRIVER_BYTES * max(sum(counts), n)
    if on_driver and fits:
        return footers, row_groups.read_on_driver
    reader, spared = None, _share_spared(counts, n)
    if arrow and sum(counts) * (1 - spared) >= ARROW_ROWS:
        reader = row_groups.read_on_executors
        spared = _share_spared([rows for footer in footers for rows in footer.row_groups], n)
    return footers if spared >= _MIN_SPARED else None, reader


def _share_spared(counts: list[int], n: int) -> float:
    """About what share of the rows lies in files that none of n draws falls in."""
    total = sum(counts)
    return sum(count / total * (1 - count / total) ** n for count in counts) if total else 0.0
