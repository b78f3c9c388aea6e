"""`sample_parquet`: run the weighted merge on the footers' counts, and read rows last."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.core.checks import check_size
from spark_reservoir.core.merge import draw_positions
from spark_reservoir.core.seeds import generator, resolve_seed
from spark_reservoir.parquet import row_groups
from spark_reservoir.parquet.arrow_fidelity import suits_arrow
from spark_reservoir.parquet.footers import Footer, read_footers
from spark_reservoir.parquet.opening import opened
from spark_reservoir.parquet.positions import Reader, read_positions
from spark_reservoir.sampling import sample
from spark_reservoir.spark.frames import check_session
from spark_reservoir.spark.paths import PathLike, check_path
from spark_reservoir.spark.session import described

# Positions are drawn on the driver and listed in the query plan, so their number is limited.
MAX_POSITIONS = 100_000
# Filtering by position costs time too. It pays only if this share of the rows need not be read.
_MIN_SPARED = 0.25
_FEW_FILES = 64
# Starting Python on the executors takes time, which Arrow wins back from this many rows on.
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
    this scans as `sample` does. A Delta, Iceberg or Hudi table is a ValueError, as is a corrupt
    file. A file that changes during the call is a RuntimeError.
    """
    check_session(spark)
    given = path if isinstance(path, list | tuple) and path else [path]
    paths = [check_path("path", item) for item in given]
    n, seed = check_size("n", n), resolve_seed(seed)
    with described(spark, "sample_parquet"), opened(spark, paths) as (df, uris):
        footers, reader = _plan(df, uris, n)
        if not footers:
            return sample(df, n, seed=seed)
        # The plan is chosen first. If it depended on the positions, some would be drawn more often.
        wanted = _draw(uris, footers, n, seed)
        return read_positions(df, wanted, reader) if wanted else df.limit(0)


def _draw(uris: list[str], footers: list[Footer], n: int, seed: int) -> row_groups.Wanted:
    """Draw the positions, and give each a random rank in the result.

    The same seed draws positions from the same random numbers when it samples this sample. If the
    rows kept the order of their positions, that second draw would favour some of them.
    """
    drawn = draw_positions([footer.rows for footer in footers], n, generator(seed, "parquet"))
    size = sum(map(len, drawn))
    ranks = iter(generator(seed, "parquet order", n).sample(range(size), size))
    return {
        uri: (footer, {position: next(ranks) for position in positions})
        for uri, footer, positions in zip(uris, footers, drawn, strict=True)
        if positions
    }


def _plan(df: DataFrame, uris: list[str], n: int) -> tuple[list[Footer] | None, Reader | None]:
    """Return the footers and the Arrow reader, if any, or no footers if a scan is as quick."""
    if n > MAX_POSITIONS or "_metadata" in map(str.lower, df.columns):
        return None, None
    arrow = suits_arrow(df, uris)
    # Arrow decodes faster than Spark, so on the driver it wins even if it can skip nothing.
    on_driver = arrow and row_groups.driver_can_read(df.sparkSession)
    # Files of equal size give about the most to skip. If even they would give too little, there is
    # no point in reading many footers.
    if not on_driver and len(uris) > _FEW_FILES and _share_spared([1] * len(uris), n) < _MIN_SPARED:
        return None, None
    footers = read_footers(df.sparkSession, uris) or []
    counts = [footer.rows for footer in footers]
    # A row is guessed to take four times as much room in memory as in its file. If it takes more,
    # the driver stops at its limit and leaves the rest to Spark.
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
