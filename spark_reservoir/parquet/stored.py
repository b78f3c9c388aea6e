"""Finds the columns of a scan that Arrow can fetch, from a look at a few of its files."""

from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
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
        plain, sizes = dict(fields.values()), {}
        try:
            for uri in sorted(probed):
                with storage.open(uri) as source:
                    file = PagedFile(source)
                    plain = {i: f for i, f in plain.items() if starts_plainly(file, f, modern)}
                    sizes[uri] = file.metadata.num_rows
            if not plain:
                return None
            arrow, uri = pa.schema(plain.values()), max(sizes, key=sizes.__getitem__)
            with storage.open(uri) as source:
                rows = len(uris) * fmean(sizes.values())
                layout = _layout(PagedFile(source), arrow.names, rows, storage.is_remote)
        except DamagedError as error:
            raise DamagedError.naming(uri, error) from None
        except (OSError, pa.ArrowException):
            return None
        return cls(storage, list(plain), arrow, modern, layout)


def _layout(file: PagedFile, names: list[str], rows: float, remote: bool) -> Layout:
    """Take the first row group of this file as typical."""
    leaves = [leaf for name in names for leaf in file.leaves[name]]
    if not any(file.group_rows[:1]):
        return Layout(rows, len(leaves), 0, 1, 1, remote)
    length, size = file.group_rows[0], sum(len(file.chunks[0][leaf].bytes) for leaf in leaves)
    pages = file.pages(0, leaves[:_PROBED_LEAVES]).values()
    page_rows = harmonic_mean([length / len(each.starts) for each in pages])
    return Layout(rows, len(leaves), size / length, length, page_rows, remote)
