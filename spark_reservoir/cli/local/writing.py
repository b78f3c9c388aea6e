"""From Arrow tables to files, folders or standard output."""

import gzip
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from spark_reservoir.cli.local import rendering
from spark_reservoir.cli.local.sources import Source
from spark_reservoir.cli.write import sheets
from spark_reservoir.cli.write.destinations import Destination
from spark_reservoir.cli.write.outputs import Output, counted
from spark_reservoir.cli.write.terminal import TABLE_ROWS, print_table

Sink = Callable[[Any], object]

_ROW_GROUP_BYTES = 2**26
_SPARK_TYPES = {"int8": "byte", "int16": "short", "int32": "integer", "int64": "long"}
_SPARK_TYPES |= {"bool": "boolean", "date32[day]": "date"}
_SPARK_TYPES |= {name: name for name in ("float", "double", "string", "binary")}


def write(output: Output, source: Source, counts: list[int], steps: Iterable[list[Any]]) -> str:
    """Each step has a table for each output, and there is at least one. Returns a summary."""
    first = next(steps := iter(steps))
    steps, schema = chain([first], steps), first[0].schema
    output.check_names(schema.names)
    with output.publishing(), ExitStack() as stack:
        if output.is_table:
            tops = (rendering.cells(table[: TABLE_ROWS + 1]) for (table,) in steps)
            top = list(islice(chain.from_iterable(tops), TABLE_ROWS + 1))
            return counted(counts) + print_table(schema.names, top)
        sinks = []
        for place, kind, count in zip_longest(output.destinations, output.formats, counts):
            if place and kind == "xlsx":
                sheets.check_size(place.name, count, len(schema))
                sink = _sheet(place, schema.names, output.runtime.scratch)
            elif place and kind == "parquet":
                sink = _parquet(
                    place, _described(schema.with_metadata(source.notes), source.spark_fields)
                )
            else:
                sink = _text(output, place, kind, schema.names)
            sinks.append(stack.enter_context(sink))
        for tables in steps:
            for put, table in zip(sinks, tables, strict=True):
                if len(table):
                    put(table)
    return counted(counts)


@contextmanager
def _text(output: Output, place: Destination | None, kind: str, names: list[str]) -> Iterator[Sink]:
    dialect = output.dialect(kind)
    # It waits for the first rows, so that a failure there prints nothing.
    header = [] if kind == "jsonl" else [dialect.header_line(names)]
    with ExitStack() as stack:
        file: Any = stack.enter_context(place.new_file(kind).open("wb")) if place else None
        if place and place.name.lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        file = file or sys.stdout.buffer

        def put(table: Any) -> None:
            is_json = kind == "jsonl"
            lines = rendering.json_lines(table) if is_json else rendering.csv_lines(table, dialect)
            _write_all(file, b"".join([*header, lines]))
            header.clear()

        yield put
        _write_all(file, b"".join(header))
        file.flush()


def _write_all(file: Any, data: bytes) -> None:
    """A pipe may take only a part."""
    left = memoryview(data)
    while left:
        left = left[file.write(left) :]


@contextmanager
def _sheet(place: Destination, names: list[str], scratch: Path) -> Iterator[Sink]:
    tables: list[Any] = []
    yield tables.append
    rows = chain.from_iterable(rendering.cells(table, keep_numbers=True) for table in tables)
    place.put(sheets.workbook(names, rows, scratch))


@contextmanager
def _parquet(place: Destination, schema: Any) -> Iterator[Sink]:
    import pyarrow.parquet as pq

    held: list[Any] = []

    def flush() -> None:
        if held:
            writer.write_table(pa.concat_tables(held).cast(schema))
        held.clear()

    def put(table: Any) -> None:
        held.append(table)
        if sum(each.get_total_buffer_size() for each in held) > _ROW_GROUP_BYTES:
            flush()

    options = {"write_page_index": True, "write_page_checksum": True}
    with pq.ParquetWriter(place.new_file("parquet"), schema, **options) as writer:
        yield put
        flush()


def _described(schema: Any, known: dict[str, Any]) -> Any:
    """Spark finds a column's metadata, such as a sample's record, only in its own description."""
    from spark_reservoir.parquet.arrow_fidelity import SPARK_SCHEMA

    def field(each: Any) -> dict[str, Any]:
        metadata = {key.decode(): value.decode() for key, value in (each.metadata or {}).items()}
        return {"name": each.name, "type": named(each.type), "nullable": True, "metadata": metadata}

    def named(kind: Any) -> Any:
        if pa.types.is_struct(kind):
            return {"type": "struct", "fields": list(map(field, kind))}
        if pa.types.is_map(kind):
            types = {"keyType": named(kind.key_type), "valueType": named(kind.item_type)}
            return {"type": "map", **types, "valueContainsNull": True}
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return {"type": "array", "elementType": named(kind.value_type), "containsNull": True}
        if pa.types.is_decimal128(kind):
            return f"decimal({kind.precision},{kind.scale})"
        if pa.types.is_timestamp(kind) and kind.unit != "ns":
            return "timestamp" if kind.tz else "timestamp_ntz"
        return _SPARK_TYPES[str(kind).removeprefix("large_")]

    with suppress(KeyError):  # Spark has no such type
        fields = [known.get(each.name) or field(each) for each in schema]
        described = json.dumps({"type": "struct", "fields": fields})
        return schema.with_metadata({**(schema.metadata or {}), SPARK_SCHEMA: described})
    return schema
