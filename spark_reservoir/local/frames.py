"""pandas frames and Arrow tables: their columns by name, and their rows by number."""

import json
import sys
from collections.abc import Hashable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_reservoir.core.batches import from_numbers, take_rows
from spark_reservoir.core.checks import describe
from spark_reservoir.core.designs import faults
from spark_reservoir.core.designs.record import Record


def is_local(df: object) -> bool:
    pandas = sys.modules.get("pandas")
    return isinstance(df, pa.Table) or (pandas is not None and isinstance(df, pandas.DataFrame))


def labels(df: Any) -> list[Any]:
    return list(df.column_names if isinstance(df, pa.Table) else df.columns)


def place_of(names: Sequence[Any], argument: str, name: Any) -> int | None:
    """As in Spark, letter case matters only where it tells two columns apart."""
    exact = [place for place, each in enumerate(names) if each == name]
    found = exact or [i for i, each in enumerate(names) if str(each).lower() == str(name).lower()]
    if len(found) > 1:
        raise faults.ambiguous(argument, name, len(found))
    return found[0] if found else None


def find(df: Any, argument: str, name: Any) -> Any:
    """A column, a level of pandas' index, or a field of a struct, as an Arrow array."""
    if not isinstance(name, Hashable):
        raise TypeError(f"{argument} must name a column, got {describe(name)}; add it to df first")
    is_arrow = isinstance(df, pa.Table)
    place = place_of(labels(df), argument, name)
    if is_arrow and place is not None:
        return df.column(place)
    if not is_arrow and (place is not None or name in df.index.names):
        values = df.index.get_level_values(name) if place is None else df.iloc[:, place]
        try:
            array = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(
                f"{argument} column {name!r} has no one type ({error}); convert it with astype"
            ) from None
        # Intervals, periods and UUIDs are compared as text.
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if isinstance(kind, pa.BaseExtensionType):
            return pa.array(values.astype("string"), from_pandas=True)
        return array
    outer, dot, inner = str(name).rpartition(".")
    if dot and place_of(labels(df), argument, outer.partition(".")[0]) is not None:
        parent = find(df, argument, outer)
        fields = [field.name for field in parent.type] if pa.types.is_struct(parent.type) else []
        if (place := place_of(fields, argument, inner)) is not None:
            return pc.struct_field(parent, [place])
    raise faults.missing_column(argument, repr(name), labels(df))


def taken(df: Any, rows: Any, added: dict[str, Any], record: Record | None = None) -> Any:
    """These rows, or all of them, with more columns. The record goes with a column of chances."""
    result = df if rows is None else take_rows(df, rows)
    if not isinstance(df, pa.Table):
        return result.assign(**added) if added else result
    if rows is not None and b"pandas" in (df.schema.metadata or {}):
        result = result.replace_schema_metadata(for_other_rows(df.schema.metadata))
    for name, values in added.items():
        array = from_numbers(values)
        metadata = record.as_metadata() if record and pa.types.is_floating(array.type) else None
        result = result.append_column(pa.field(name, array.type, metadata=metadata), array)
    return result


def for_other_rows(metadata: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """pandas saves a range index as its two ends, which would give other rows the wrong labels."""
    described = json.loads(metadata[b"pandas"])
    described["index_columns"] = [i for i in described["index_columns"] if isinstance(i, str)]
    return metadata | {b"pandas": json.dumps(described).encode()}
