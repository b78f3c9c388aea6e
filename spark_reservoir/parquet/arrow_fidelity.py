"""Where Arrow reads a Parquet file exactly as Spark does. Anything in doubt is left to Spark."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_reservoir.parquet.pages import PagedFile

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SAME_VALUES = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}
# These are in days since 1970. Older writers used another calendar, and Spark may shift their
# values before _MODERN to make up for it. Arrow never does.
_FIRST, _MODERN, _LAST = (
    (day - date(1970, 1, 1)).days for day in (date.min, date(1900, 1, 2), date.max)
)
# If a column is full of old dates, its first rows very likely show it.
_PROBED_ROWS, _PROBED_BYTES = 10_000, 2**22
_PER_DAY = {"s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6}


def take_as_spark(file: PagedFile, positions: Sequence[int], schema: Any, modern: bool) -> Any:
    """A table of this schema with a row for each position, or None if Spark's might differ.

    `modern` says that Spark takes old dates as they are, in files that it did not write.
    """
    if not all(_is_stored(file, field) for field in schema):
        return None
    days = _safe_days(file.metadata, modern)
    # Arrow takes an INT96's day as unsigned, so it reads one before 4713 BC as millions of years
    # ahead. In microseconds that overflows, and can land on an ordinary date. In ms it does not.
    int96 = [name for name in schema.names if _has_int96(file, name)]
    if int96 and not _falls_on(file.take(positions, int96, "ms"), days):
        return None
    table = file.take(positions, schema.names)
    return table.cast(schema) if _falls_on(table, days) else None


def starts_plainly(file: PagedFile, field: Any, modern: bool) -> bool:
    """Whether this column has the expected type, and its first rows show nothing doubtful."""
    if not _is_stored(file, field):
        return False
    days = _safe_days(file.metadata, modern)
    if _FIRST in days or not file.group_rows or not list(_times(pa.array([], field.type))):
        return True
    leaves = file.leaves[field.name]
    size = sum(file.chunks[0][leaf].uncompressed for leaf in leaves)
    rows = file.group_rows[0]
    first = range(min(_PROBED_ROWS, rows, _PROBED_BYTES * rows // max(size, 1)))
    return _falls_on(file.take(first, [field.name]), days)


def has_plain_times(file: Any) -> bool:
    """Whether a `ParquetFile` says that no date or time in it needs Spark to be read right."""
    kinds = {str(leaf.logical_type.type) for leaf in file.schema}
    has_int96 = any(leaf.physical_type == "INT96" for leaf in file.schema)
    if has_int96 and SPARK_SCHEMA not in (file.metadata.metadata or {}):
        return False
    has_times = has_int96 or kinds & {"DATE", "TIMESTAMP"}
    return not has_times or _FIRST in _safe_days(file.metadata, modern=True)


def _is_stored(file: PagedFile, field: Any) -> bool:
    """Whether the file has just one such column, and a cast to this type keeps every value."""
    index = file.schema.get_field_index(field.name)
    if index < 0 or _shape(file.schema.field(index).type) != _shape(field.type):
        return False
    # Some other writers give an INT96 before 1970 a negative time of day. Spark subtracts it, and
    # Arrow takes it as unsigned, which lands 584 years later.
    return not _has_int96(file, field.name) or SPARK_SCHEMA in (file.metadata.metadata or {})


def _has_int96(file: PagedFile, name: str) -> bool:
    return any(file.metadata.schema.column(i).physical_type == "INT96" for i in file.leaves[name])


def _safe_days(metadata: Any, modern: bool) -> range:
    """The days since 1970 on which Spark takes this file's dates and times as they are."""
    notes = metadata.metadata or {}
    legacy = any(key.startswith(b"org.apache.spark.legacy") for key in notes)
    version = notes.get(b"org.apache.spark.version")
    proleptic = modern if version is None else version >= b"3.1.0" and not legacy
    return range(_FIRST if proleptic else _MODERN, _LAST + 1)


def _falls_on(table: Any, days: range) -> bool:
    """Whether every date and time in these rows does."""
    for times in (leaf for column in table.columns for c in column.chunks for leaf in _times(c)):
        if pa.types.is_date32(times.type):
            numbers, per_day = times.view(pa.int32()), 1
        else:
            numbers, per_day = times.view(pa.int64()), _PER_DAY[times.type.unit]
        extremes = pc.min_max(numbers).as_py().values()
        if any(number is not None and number // per_day not in days for number in extremes):
            return False
    return True


def _times(array: Any) -> Iterator[Any]:
    """The arrays of dates and of times in this one, however deeply nested."""
    if pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _times(child)
    elif pa.types.is_nested(array.type):
        yield from _times(array.values)
    elif pa.types.is_date32(array.type) or pa.types.is_timestamp(array.type):
        yield array


def _shape(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return _shape(kind.value_type)
    if pa.types.is_struct(kind):
        return [(field.name, _shape(field.type)) for field in kind]
    if pa.types.is_map(kind):
        return "map", _shape(kind.key_type), _shape(kind.item_type)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return "list", _shape(kind.value_type)
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        return "timestamp"  # both keep the stored number, whatever its zone
    return str(_SAME_VALUES.get(kind, kind))
