"""Reads the rows at given positions in Parquet files, and fails if a file has changed."""

import re
import warnings
from collections import Counter
from collections.abc import Callable

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.parquet.footers import read_footers
from spark_reservoir.parquet.row_groups import RANK, Outcome, Wanted
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.errors import SPARK_ERRORS, root_cause, was_cancelled
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal_table

# inputFiles() says file:///a where _metadata says file:/a.
_SLASHES = r"^([^:/]+:)/+"

Reader = Callable[[DataFrame, Wanted, Pins], Outcome]

_CHANGED = "a Parquet file changed while it was being sampled; run again"
_FILE, _BYTES, _INDEX = helper("file"), helper("bytes"), helper("index")


def read_positions(df: DataFrame, wanted: Wanted, reader: Reader | None) -> DataFrame:
    """Return the rows in the order of their ranks. Spark reads whatever `reader` leaves."""
    rows, left, failure = None, wanted, None
    with Pins() as pins:
        try:
            try:
                rows, left = reader(df, wanted, pins) if reader else (rows, left)
            except (OSError, pa.ArrowException, *SPARK_ERRORS) as error:
                # A page is damaged, or the executors lack PyArrow. Spark's reader shows which.
                if was_cancelled(error):
                    raise
                failure = root_cause(error)
            if rows is None or left:
                rest = pins.pin(_filtered_scan(df, left))
                _check_complete(rest, left)
                rows = rest if rows is None else rows.union(rest)
        finally:
            if read_footers(df.sparkSession, list(wanted)) != [f for f, _ in wanted.values()]:
                raise RuntimeError(_CHANGED)
        rows = pins.hand_over(rows.coalesce(1))
    if failure:
        warnings.warn(f"Arrow failed, so Spark read the rows: {failure}", RuntimeWarning, 3)
    return rows.sortWithinPartitions(RANK).drop(RANK) if RANK in rows.columns else rows


def _check_complete(rows: DataFrame, wanted: Wanted) -> None:
    if rows.count() != sum(len(ranks) for _, ranks in wanted.values()):
        found = Counter(rank for (rank,) in rows.select(RANK).collect())
        uri = next(
            u for u, (_, ranks) in wanted.items() if any(found[r] != 1 for r in ranks.values())
        )
        raise ValueError(
            f"{uri} is corrupt, as its rows are not those that its footer counts; "
            "restore it, or move it away"
        )


def _filtered_scan(df: DataFrame, wanted: Wanted) -> DataFrame:
    spark = df.sparkSession
    names = {uri: re.sub(_SLASHES, r"\1/", uri) for uri in wanted}
    picks = [
        (names[uri], footer.bytes, position, rank)
        for uri, (footer, ranks) in wanted.items()
        for position, rank in ranks.items()
    ]
    types = {_FILE: "string", _BYTES: "long", _INDEX: "long", RANK: "long"}
    table = literal_table(spark, picks, types)
    file = F.regexp_replace("_metadata.file_path", _SLASHES, "$1/")
    # The test of the file's name lets Spark skip whole files. It is slow on each row, so the test
    # of the position comes first and rules out nearly all rows.
    indices = ", ".join(map(str, sorted({row for _, _, row, _ in picks})))
    rows = df.where(F.expr(f"_metadata.row_index IN ({indices})") & file.isin(*names.values()))
    place = {
        _FILE: file,
        _BYTES: F.col("_metadata.file_size"),
        _INDEX: F.col("_metadata.row_index"),
    }
    return Lookup(table, list(place), len(picks)).attach(extended(rows, place), [RANK]).drop(*place)
