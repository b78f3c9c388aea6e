"""`sample_parquet`: run the weighted merge on the footers' counts, and read rows last."""

from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.core.checks import check_size
from spark_reservoir.core.merge import draw_in_order
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.parquet import costs
from spark_reservoir.parquet.footers import Footer, reach, read_footers
from spark_reservoir.parquet.opening import Opened, opened
from spark_reservoir.parquet.positions import (
    Reader,
    file_of_row,
    read_positions,
    spelled,
)
from spark_reservoir.parquet.readers import LABEL, Job
from spark_reservoir.parquet.stored import StoredColumns
from spark_reservoir.sampling import sample
from spark_reservoir.spark.columns import helper, quoted, sql_safe_names
from spark_reservoir.spark.frames import check_session
from spark_reservoir.spark.paths import PathLike, check_path
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.scans import Scan
from spark_reservoir.spark.session import count_cores, described
from spark_reservoir.spark.sql import literal_table

# Going by position costs time too. Unless the driver can take the rows, it pays only if this share
# of the rows need not be read.
_MIN_SPARED = 0.25
_FEW_FILES = 64
_FILE = helper("file")


def sample_parquet(
    spark: SparkSession, path: PathLike | Sequence[PathLike], n: int, *, seed: int | None = None
) -> DataFrame:
    """Draw exactly n rows uniformly from Parquet files, reading only the pages that hold them.

    >>> spark.range(0, 10_000, 1, 20).write.parquet("events")
    >>> sample_parquet(spark, "events", 3, seed=1).count()
    3

    `path` is a file, folder or pattern, or a list of them. Schema and values are those of
    `spark.read.parquet`. Where little could be skipped, or the footers are out of reach, this
    scans as `sample` does. A Delta, Iceberg or Hudi table is a ValueError, as is a corrupt file.
    A file that changes during the call is a RuntimeError.
    """
    check_session(spark)
    given = path if isinstance(path, list | tuple) and path else [path]
    paths = [check_path("path", item) for item in given]
    n, seed = check_size("n", n), resolve_seed(seed)
    with described(spark, "sample_parquet"), opened(spark, paths) as source:
        footers, columns = _plan(source, n)
        if not footers:
            return sample(source.df, n, seed=seed)
        # The plan is chosen first. If it depended on the positions, some would be drawn more often.
        wanted = _draw(source.uris, footers, n, seed)
        if not wanted:
            return source.df.limit(0)
        reader = Reader.quickest(spark, columns, n, count_cores(spark)) if columns else None
        with Pins() as pins:
            rows = pins.hand_over(_read(source, wanted, reader, pins))
        return rows.coalesce(1).sortWithinPartitions(LABEL).drop(LABEL)


def _draw(uris: list[str], footers: list[Footer], n: int, seed: int) -> list[Job]:
    drawn = draw_in_order([footer.rows for footer in footers], n, seed)
    files = zip(uris, footers, drawn, strict=True)
    return [
        Job(uri, f.stamp, list(ranks), list(ranks.values())) for uri, f, ranks in files if ranks
    ]


def _plan(source: Opened, n: int) -> tuple[list[Footer] | None, StoredColumns | None]:
    """Return the footers and the columns for Arrow, if any, or no footers if a scan is as quick.

    This decides which rows a seed gives, so it must not depend on the cluster's size.
    """
    df, uris = source.df, source.uris
    if n > costs.MAX_POSITIONS or not (scan := Scan.of(df)):
        return None, None
    storage = reach(df.sparkSession, uris)
    columns = StoredColumns.probe(df, scan.stored, storage, uris, _is_modern(df))
    if columns:
        others = {name for place, name in enumerate(df.columns) if place not in columns.places}
        columns = columns if not others or others <= source.partition_columns else None
    # Files of equal size give about the most to skip. If even they would give too little, there is
    # no point in reading many footers.
    if not columns and len(uris) > _FEW_FILES and _share_spared([1] * len(uris), n) < _MIN_SPARED:
        return None, None
    footers = read_footers(df.sparkSession, storage, uris)
    if not footers or not source.lists([footer.stamp for footer in footers]):
        return None, None
    counts = [footer.rows for footer in footers]
    spared = _share_spared(counts, n)
    if columns:
        layout = replace(columns.layout, rows=sum(counts))
        columns = replace(columns, layout=layout)
        # Arrow decodes faster than Spark, so on the driver it wins even if it can skip nothing.
        spared = 1 if layout.fits_driver(n) else max(spared, 1 - layout.share_read(n))
    return footers if spared >= _MIN_SPARED else None, columns


def _is_modern(df: DataFrame) -> bool:
    """Whether the session reads old dates as they are, in files that Spark did not write."""
    names = (f"spark.sql.parquet.{kind}RebaseModeInRead" for kind in ("datetime", "int96"))
    return all(df.sparkSession.conf.get(name) == "CORRECTED" for name in names)


def _share_spared(counts: list[int], n: int) -> float:
    """About what share of the rows lies in files that none of n draws falls in."""
    total = sum(counts)
    return sum(count / total * (1 - count / total) ** n for count in counts) if total else 0.0


def _read(source: Opened, wanted: list[Job], reader: Reader | None, pins: Pins) -> DataFrame:
    df, safe = source.df, sql_safe_names(source.df)
    stored = [safe[place] for place in reader.columns.places] if reader else safe
    fetched = read_positions(df.toDF(*safe).selectExpr(*stored), wanted, reader, pins)
    if stored == safe:
        return fetched.rows.toDF(*df.columns, LABEL)
    # Arrow reads the files, and Spark's listing gives the values of their partition columns.
    labels = [(spelled(file.uri), file.labels) for file in wanted]
    table = literal_table(df.sparkSession, labels, {_FILE: "string", LABEL: "array<long>"})
    named = zip(df.columns, safe, strict=True)
    values = (F.col(quoted(name)).alias(alias) for name, alias in named if alias not in stored)
    files = source.listing.where(file_of_row().isin(*(name for name, _ in labels)))
    others = files.select(file_of_row().alias(_FILE), *values).join(table.hint("broadcast"), _FILE)
    others = others.withColumn(LABEL, F.explode(LABEL)).drop(_FILE)
    return pins.pin(fetched.joined(df, others, [LABEL]))
