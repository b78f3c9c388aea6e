"""Local Parquet files as one table, with the columns of all of them."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_reservoir.cli.read.text_files import texts
from spark_reservoir.files.links import folder_columns
from spark_reservoir.files.listing import DataFile
from spark_reservoir.local.population import Ints, NeedsSparkError
from spark_reservoir.parquet.arrow_fidelity import SPARK_SCHEMA, has_plain_times
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.pages import PagedFile

_BATCH_BYTES, _BATCH_ROWS, _PROBED_ROWS = 2**24, 2**17, 256


class ParquetFiles:
    def __init__(self, files: list[DataFile]) -> None:
        self._files = sorted(files)
        self.counts: list[int] = []
        self.spark_fields: dict[str, Any] = {}
        types: dict[str, Any] = {}
        for file in self._files:
            with _opened(file) as parquet:
                described = (parquet.metadata.metadata or {}).get(SPARK_SCHEMA, b'{"fields": []}')
                is_special = b'"variant"' in described or b'"interval ' in described
                if is_special or not has_plain_times(parquet):
                    raise NeedsSparkError(f"{file.path} has values that need Spark to read them")
                self.counts.append(parquet.metadata.num_rows)
                self.spark_fields |= {f["name"]: f for f in json.loads(described)["fields"]}
                for name, kind in _types(parquet):
                    if types.setdefault(name, kind) != kind:
                        raise NeedsSparkError(f"column {name!r} has two types, so it needs Spark")
        if len(set(map(str.lower, types))) < len(types):
            raise NeedsSparkError("columns whose names differ only in letter case need Spark")
        # With it, pandas gets its index and dtypes back.
        notes = parquet.schema_arrow.metadata or {}
        self.pandas = {key: value for key, value in notes.items() if key == b"pandas"}
        self._folders = folder_columns(self._files, list(types))
        self.schema = pa.schema(types | dict.fromkeys(self._folders, pa.string()))

    def batches(self, places: list[int]) -> Iterator[Any]:
        fields = [self.schema.field(place) for place in places]
        yield self._completed(self._files[0], {}, 0, fields)
        for file in self._files:
            with _opened(file) as parquet:
                own = [field.name for field in fields if field.name in parquet.schema_arrow.names]
                # The footer gives only encoded sizes, which a dictionary makes tiny.
                probe = next(parquet.iter_batches(_PROBED_ROWS, columns=own), None)
                row_bytes = probe.nbytes // len(probe) + 1 if probe else 1
                length = min(_BATCH_BYTES // row_bytes + 1, _BATCH_ROWS)
                for batch in parquet.iter_batches(length, columns=own):
                    yield self._completed(file, batch, len(batch), fields)

    def take(self, rows: Ints) -> Any:
        """The rows with these numbers, which rise, from only the pages that hold them."""
        starts, fields = np.cumsum([0, *self.counts]), list(self.schema)

        def read(file: DataFile, start: int, wanted: Ints) -> Any:
            if not len(wanted):
                return self._completed(file, {}, 0, fields)
            with _named(file), pa.OSFile(file.path) as source:
                paged = PagedFile(source)
                table = paged.take((wanted - start).tolist(), paged.schema.names)
            return self._completed(file, table, len(table), fields)

        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            shares = np.split(rows, rows.searchsorted(starts[1:-1]))
            return pa.concat_tables(threads.map(read, self._files, starts, shares))

    def _completed(self, file: DataFile, own: Any, rows: int, fields: list[Any]) -> Any:
        def column(field: Any) -> Any:
            if own and field.name in own.schema.names:
                return own[field.name].cast(field.type)
            if field.name in self._folders:
                return pa.repeat(texts([self._folders[field.name][file]])[0], rows)
            return pa.nulls(rows, field.type)

        # A table without columns keeps its length only if they are dropped from it.
        names = [field.name for field in fields]
        whole = pa.table([*map(column, fields), pa.nulls(rows)], [*names, ""])
        return whole.select(range(len(names)))


def _types(parquet: Any) -> Iterator[tuple[str, Any]]:
    """An INT96 is an instant, and Arrow takes it for a time without a zone."""
    int96 = [leaf for leaf in parquet.schema if leaf.physical_type == "INT96"]
    names = parquet.schema_arrow.names
    if any(leaf.path not in names for leaf in int96) or len(set(names)) < len(names):
        raise NeedsSparkError("nested INT96 times and repeated names need Spark")
    instants = {leaf.path: pa.timestamp("us", "UTC") for leaf in int96}
    for field in parquet.schema_arrow:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        plain = {"string_view": pa.string(), "binary_view": pa.binary()}.get(str(kind), kind)
        yield field.name, instants.get(field.name, plain)


@contextmanager
def _opened(file: DataFile) -> Iterator[Any]:
    options = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True}
    with _named(file), pa.OSFile(file.path) as source:
        yield pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False, **options)


@contextmanager
def _named(file: DataFile) -> Iterator[None]:
    try:
        yield
    except (DamagedError, OSError, pa.ArrowInvalid) as error:
        if getattr(error, "errno", None):  # the system's error, and not the file's
            raise
        raise DamagedError.naming(file.path, str(error).splitlines()[0].rstrip(".")) from None
