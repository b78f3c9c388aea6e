"""Reads the rows at given positions in Parquet files, and fails if a file has changed."""

import re
from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.parquet.footers import read_footers
from spark_reservoir.parquet.row_groups import Outcome, Wanted
from spark_reservoir.spark.columns import extended, helper, without_helpers
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal_table

# inputFiles() says file:///a where _metadata says file:/a.
_SLASHES = r"^([^:/]+:)/+"

Reader = Callable[[DataFrame, Wanted, Pins], Outcome]

_CHANGED = "a Parquet file changed while it was being sampled; run again"
_FILE, _BYTES, _INDEX = helper("file"), helper("bytes"), helper("index")


def read_positions(df: DataFrame, wanted: Wanted, reader: Reader | None) -> DataFrame:
    """Spark's own reader takes whatever `reader` leaves."""
    with Pins() as pins:
        try:
            rows, left = _offer(reader, df, wanted, pins)
            if rows is None or left:
                rest = pins.pin(_filtered_scan(df, left))
                if rest.count() != sum(len(positions) for _, positions in left.values()):
                    raise RuntimeError(_CHANGED)
                rows = rest if rows is None else rows.union(rest)
        finally:
            if read_footers(df.sparkSession, list(wanted)) != [f for f, _ in wanted.values()]:
                raise RuntimeError(_CHANGED)
        return pins.hand_over(rows.coalesce(1))


def _offer(reader: Reader | None, df: DataFrame, wanted: Wanted, pins: Pins) -> Outcome:
    try:
        return reader(df, wanted, pins) if reader else (None, wanted)
    except Exception as error:  # such as executors that have no PyArrow
        if "cancelled" in str(error):
            raise
        return None, wanted


def _filtered_scan(df: DataFrame, wanted: Wanted) -> DataFrame:
    spark = df.sparkSession
    names = {uri: re.sub(_SLASHES, r"\1/", uri) for uri in wanted}
    picks = [(names[uri], f.bytes, row) for uri, (f, rows) in wanted.items() for row in rows]
    table = literal_table(spark, picks, {_FILE: "string", _BYTES: "long", _INDEX: "long"})
    file = F.regexp_replace("_metadata.file_path", _SLASHES, "$1/")
    # Spark prunes files by the second test. The first keeps that one off nearly every row.
    indices = ", ".join(map(str, sorted({row for _, _, row in picks})))
    rows = df.where(F.expr(f"_metadata.row_index IN ({indices})") & file.isin(*names.values()))
    place = {
        _FILE: file,
        _BYTES: F.col("_metadata.file_size"),
        _INDEX: F.col("_metadata.row_index"),
    }
    return without_helpers(Lookup(table, list(place), len(picks)).attach(extended(rows, place), []))
