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
from spark_reservoir.parquet.positions import (
    FileChangedError,
    MiscountError,
    Reader,
    read_positions,
    with_other_columns,
)
from spark_reservoir.parquet.readers import LABEL, Job
from spark_reservoir.parquet.storage import Stamp
from spark_reservoir.parquet.stored import StoredColumns
from spark_reservoir.spark.columns import extended, helper, is_helper, sql_safe_names
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.scans import Scan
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


@dataclass(frozen=True)
class Fetcher:
    df: DataFrame
    facts: InputFacts
    started_ms: float = field(default_factory=lambda: time.time() * 1000)

    def narrowed(self, keyed: DataFrame, chosen: int) -> DataFrame:
        """Swap the stored columns for each row's place, if that pays for this many chosen rows."""
        if chosen > MAX_POSITIONS or _FILE in keyed.columns or not (columns := self._columns):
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
            # Spark listed the files when the DataFrame was made. A file that was touched since
            # then, or that is another on this machine, has not changed during this call.
            if error.now and error.now.modified_ms < self.started_ms:
                raise NeedsScanError from error
            raise
        except MiscountError as error:  # as when a DataFrame reads a file twice
            raise NeedsScanError from error
        added = [name for name in helpers if name not in (*_PLACE, LABEL)]
        return pins.pin(with_other_columns(self.df, fetched, rows, added))

    @cached_property
    def _columns(self) -> StoredColumns | None:
        if not (scan := Scan.of(self.df)):
            return None
        names = {i: name for i, name in scan.stored.items() if not self.facts.reads_column(name)}
        uris = sorted(input_files(self.df))
        storage = reach(self.df.sparkSession, uris)
        # A reader's options can change how Spark takes old dates, and a plan does not show them.
        columns = StoredColumns.probe(self.df, names, storage, uris, modern=False)
        if columns and scan.skips_partitions:
            return replace(columns, layout=replace(columns.layout, rows=self.facts.rows.count()))
        return columns

    @cached_property
    def _cores(self) -> int:
        return self.facts.cores

    @staticmethod
    def _stored(columns: StoredColumns) -> list[str]:
        return [f"c{place}" for place in columns.places]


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
