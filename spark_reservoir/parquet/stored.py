"""Finds the columns of a scan that Arrow can fetch, from a look at a few of its files."""

from contextlib import suppress
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_reservoir.parquet.arrow_fidelity import starts_plainly
from spark_reservoir.parquet.costs import Layout
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.pages import PagedFile
from spark_reservoir.parquet.storage import Storage
from spark_reservoir.spark.arrow import arrow_type

_SETTINGS_THAT_CHANGE_VALUES = (
    "spark.sql.parquet.fieldId.read.enabled",
    "spark.sql.parquet.int96TimestampConversion",
)
_PROBED_FILES, _PROBED_LEAVES = 4, 16


@dataclass(frozen=True)
class StoredColumns:
    storage: Storage
    # The columns' places in the DataFrame, and their names in the files with Spark's types.
    places: list[int]
    schema: Any
    # Whether Spark takes old dates as they are, in files that it did not write.
    modern: bool
    layout: Layout

    @classmethod
    def probe(
        cls,
        df: DataFrame,
        names: dict[int, str],
        storage: Storage | None,
        uris: list[str],
        modern: bool,
    ) -> "StoredColumns | None":
        """Keep those of `names` that show nothing which needs Spark. A fetch checks every row."""
        settings = (df.sparkSession.conf.get(name) for name in _SETTINGS_THAT_CHANGE_VALUES)
        if not storage or not names or any(value != "false" for value in settings):
            return None
        fields, schema = {}, df.schema
        for place, name in names.items():
            if name not in fields:  # a second copy of a column is left to Spark
                with suppress(KeyError):
                    fields[name] = place, pa.field(name, arrow_type(schema[place].dataType))
        probed = {uris[i * (len(uris) - 1) // (_PROBED_FILES - 1)] for i in range(_PROBED_FILES)}
        try:
            files = [PagedFile(storage.open(uri)) for uri in sorted(probed)]
            plain = {
                place: field
                for place, field in fields.values()
                if all(starts_plainly(file, field, modern) for file in files)
            }
            if not plain:
                return None
            arrow = pa.schema(plain.values())
            layout = _layout(files, arrow.names, len(uris), storage.is_remote)
        except (OSError, pa.ArrowException, DamagedError):
            return None
        return cls(storage, list(plain), arrow, modern, layout)


def _layout(files: list[PagedFile], names: list[str], count: int, remote: bool) -> Layout:
    """Take the first row group of the longest file as typical."""
    file = max(files, key=lambda each: each.metadata.num_rows)
    leaves = [leaf for name in names for leaf in file.leaves[name]]
    rows = count * sum(each.metadata.num_rows for each in files) / len(files)
    if not any(file.group_rows[:1]):
        return Layout(rows, len(leaves), 0, 1, 1, remote)
    group, length = file.metadata.row_group(0), file.group_rows[0]
    size = sum(group.column(leaf).total_compressed_size for leaf in leaves)
    pages = file.pages(0, leaves[:_PROBED_LEAVES]).values()
    page_rows = harmonic_mean([length / len(each.starts) for each in pages])
    return Layout(rows, len(leaves), size / length, length, page_rows, remote)
