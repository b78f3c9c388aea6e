"""Choose first, then fetch: a plan runs without the columns that Arrow can read afterwards.

The plan's rows then carry their place in the files instead. They still have every column that only
Spark can give: computed and partition columns, vectors, and those that the plan reads anyway.
"""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.facts import InputFacts
from spark_reservoir.parquet.costs import MAX_POSITIONS
from spark_reservoir.parquet.footers import reach
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.positions import (
    FileChangedError,
    MiscountError,
    Reader,
    read_positions,
)
from spark_reservoir.parquet.readers import LABEL, Job
from spark_reservoir.parquet.storage import Stamp, is_mounted
from spark_reservoir.parquet.stored import StoredColumns
from spark_reservoir.spark.columns import extended, helper, is_helper, name_by_place, sql_safe_names
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.scans import Scan, has_hadoop_options, skips_corrupt_files
from spark_reservoir.spark.session import input_files

_FILE, _BYTES, _TIME, _INDEX = map(helper, ["in_file", "file_bytes", "file_time", "row_index"])
_PLACE = {
    _FILE: "_metadata.file_path",
    _BYTES: "_metadata.file_size",
    _TIME: "_metadata.file_modification_time",
    _INDEX: "_metadata.row_index",
}


class NeedsScanError(Exception):
    """The chosen rows cannot be fetched, and a scan would give them."""


def _now_ms() -> float:
    return time.time() * 1000


@dataclass(frozen=True)
class Fetcher:
    df: DataFrame
    facts: InputFacts
    started_ms: float = field(default_factory=_now_ms)

    def narrowed(self, keyed: DataFrame, chosen: int) -> DataFrame:
        """Swap the stored columns for each row's place, if that pays for this many chosen rows."""
        if chosen > MAX_POSITIONS or not (columns := self._columns):
            return keyed
        reader = Reader.quickest(self.df.sparkSession, columns, chosen, self._cores)
        if reader is None or reader.seconds > columns.layout.spared(self._cores):
            return keyed
        placed = extended(keyed, _PLACE)
        return placed.toDF(*sql_safe_names(placed)).drop(*self._stored(columns))

    def completed(self, rows: DataFrame, pins: Pins) -> DataFrame:
        """Undo `narrowed` on rows that hold still, and pin them."""
        if _FILE not in rows.columns or not (columns := self._columns):
            return rows
        rows = extended(rows, {LABEL: f"xxhash64({_FILE}, {_INDEX})"})
        files, helpers = _wanted(rows), [name for name in rows.columns if is_helper(name)]
        if not files:
            return self.df.limit(0).crossJoin(rows.select(*helpers))
        count = sum(len(file.labels) for file in files)
        stored = self.df.toDF(*sql_safe_names(self.df)).selectExpr(*self._stored(columns))
        reader = Reader.quickest(self.df.sparkSession, columns, count, self._cores)
        try:
            fetched = read_positions(stored, files, reader, pins)
        except FileChangedError as error:
            # The stamps are from Spark's listing, which is as old as the DataFrame. Unless the
            # file's time lies within this call, it was touched earlier or Python sees another copy.
            if error.now and not self.started_ms <= error.now.modified_ms <= _now_ms():
                raise NeedsScanError from error
            raise
        except MiscountError as error:  # as when a DataFrame reads a file twice
            raise NeedsScanError from error
        added = [name for name in helpers if name not in (*_PLACE, LABEL)]
        return pins.pin(fetched.joined(self.df, rows, added))

    @cached_property
    def _columns(self) -> StoredColumns | None:
        if not (scan := Scan.of(self.df)) or skips_corrupt_files(self.df):
            return None
        names = {i: name for i, name in scan.stored.items() if not self.facts.reads_column(name)}
        uris = sorted(input_files(self.df))
        has_options = not all(map(is_mounted, uris)) and has_hadoop_options(self.df)
        storage = reach(self.df.sparkSession, uris, has_options)
        try:
            # A reader's options can change how Spark takes old dates, and no plan shows them.
            columns = StoredColumns.probe(self.df, names, storage, uris, modern=False)
        except DamagedError:  # a scan needs no index, and may not need that page
            return None
        if columns and scan.skips_partitions:
            return replace(columns, layout=replace(columns.layout, rows=self.facts.rows.count()))
        return columns

    @cached_property
    def _cores(self) -> int:
        return self.facts.cores

    @staticmethod
    def _stored(columns: StoredColumns) -> list[str]:
        return list(map(name_by_place, columns.places))


def _wanted(rows: DataFrame) -> list[Job]:
    """Each place once, as draws with replacement repeat some."""
    lists = map(F.expr, [f"collect_list({_INDEX})", f"collect_list({LABEL})"])
    by_file = rows.coalesce(1).groupBy(_FILE, _BYTES, F.unix_millis(_TIME)).agg(*lists)
    files = []
    for uri, size, modified, positions, labels in by_file.collect():
        picks = dict(sorted(zip(positions, labels, strict=True)))
        files.append(Job(uri, Stamp.of(uri, size, modified), list(picks), list(picks.values())))
    labels = [label for file in files for label in file.labels]
    if len(set(labels)) < len(labels):  # two places have one hash
        raise NeedsScanError
    return files
