"""Arrow rows as text: cells, and lines of CSV or JSON. `spark/rendering.py` is its twin."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from datetime import datetime, timezone
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_reservoir.cli.read.json_lines import LINE, first_added
from spark_reservoir.cli.read.text_files import texts
from spark_reservoir.cli.write.dialects import ROW_LOST, Dialect

_quoted = json.JSONEncoder(ensure_ascii=False).encode


class Spelled(str):
    """A JSON number, as it was written."""


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_spelled_alike(kind: Any) -> bool:
    """Whether Arrow and Spark cast it to the same text."""
    tests = is_text, pa.types.is_integer, pa.types.is_boolean, pa.types.is_date32
    return any(test(kind) for test in tests)


def text(values: Any) -> Any:
    """Nested values become JSON, bytes hex, and times with a zone UTC."""
    kind = values.type
    if is_spelled_alike(kind) or pa.types.is_time(kind):
        return values.cast(pa.string())
    if pa.types.is_timestamp(kind):
        plain = values.cast(pa.timestamp("ns" if kind.unit == "ns" else "us")).cast(pa.string())
        return pc.replace_substring_regex(plain, r" (\d.*)", r"T\1" + "Z" * bool(kind.tz))
    return texts([None if value is None else _cell(value) for value in _python(values)])


def cells(table: Any, keep_numbers: bool = False) -> Iterator[tuple[Any, ...]]:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    columns = (
        _python(column) if keep_numbers and any(t(column.type) for t in tests) else None
        for column in table.columns
    )
    pairs = zip(columns, table.columns, strict=True)
    return zip(*(own or text(column).to_pylist() for own, column in pairs), strict=True)


def csv_lines(table: Any, dialect: Dialect) -> bytes:
    sep, quote, gaps = dialect.sep, dialect.quote, table.num_columns - 1
    special = "[" + "".join(f"\\x{ord(c):02x}" for c in f"{sep}{quote}\r\n") + "]"
    # Empty text is quoted to tell it from null. A lone cell of spaces would be a blank line.
    quoted = special + "|^$" * (not dialect.null_value) + r"|^\s+$" * (not gaps)
    empty, separator, mark, null, end = texts(["", sep, quote, dialect.null_value, "\n"])

    def cell(column: Any) -> Any:
        values = text(column)
        needs_quotes = pc.match_substring_regex(values, quoted if quote else special)
        if pc.any(needs_quotes).as_py():
            if not quote:
                raise ValueError("a value holds the separator or a line end; drop --quote none")
            doubled = pc.replace_substring(values, quote, quote * 2)
            within = pc.binary_join_element_wise(mark, doubled, mark, empty)
            values = pc.if_else(needs_quotes, within, values)
        return pc.coalesce(values, null)

    lines = pc.binary_join_element_wise(*map(cell, table.columns), separator)
    blank, kept = texts([sep * gaps, sep.join([quote * 2] * (gaps + 1))])
    if pc.any(is_blank := pc.equal(lines, blank)).as_py():
        if not quote:
            raise ValueError(ROW_LOST)
        lines = pc.if_else(is_blank, kept, lines)
    return _joined(pc.binary_join_element_wise(lines, empty, end))


def json_lines(table: Any) -> bytes:
    """Lines that were kept go out as they came in, with any columns after them added."""
    names = table.column_names
    start = first_added(names)
    empty, comma, brace, end = texts(["", ",", "{", "}\n"])
    if start == len(names):
        return _joined(pc.binary_join_element_wise(table[LINE], texts(["\n"])[0], empty))
    keys = texts([f"{as_json(name)}:" for name in names[start:]])
    pairs = zip(keys, map(_json_values, table.columns[start:]), strict=True)
    fields = (pc.binary_join_element_wise(key, values, empty) for key, values in pairs)
    opened = brace
    if start:
        opened = pc.replace_substring_regex(table[LINE], r"\s*\}\s*$", ",")
        opened = pc.replace_substring_regex(opened, r"^(\s*\{),$", r"\1")
    added = pc.binary_join_element_wise(*fields, comma)
    return _joined(pc.binary_join_element_wise(opened, added, end, empty))


def _json_values(values: Any) -> Any:
    kind, (empty, mark, null) = values.type, texts(["", '"', "null"])
    if pa.types.is_integer(kind):
        return pc.coalesce(text(values), null)
    if is_text(kind) and not pc.any(pc.match_substring_regex(values, r'["\\\x00-\x1f]')).as_py():
        return pc.coalesce(pc.binary_join_element_wise(mark, text(values), mark, empty), null)
    return texts(list(map(as_json, _python(values))))


def as_json(value: Any) -> str:
    if isinstance(value, dict):
        items = (f"{as_json(_cell(key))}:{as_json(item)}" for key, item in value.items())
        return "{" + ",".join(items) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value)) + "]"
    if value is None or isinstance(value, int):
        return json.dumps(value)
    if isinstance(value, Spelled | Decimal) or (isinstance(value, float) and isfinite(value)):
        return _cell(value)
    shown = b64encode(value).decode() if isinstance(value, bytes) else _cell(value)
    return _quoted(shown)


def _cell(value: Any) -> str:
    if isinstance(value, dict | list | bool):
        return as_json(value)
    if isinstance(value, bytes):
        return value.hex().upper()
    if isinstance(value, float):
        return repr(value) if isfinite(value) else json.dumps(value)
    if isinstance(value, datetime):
        value = value.astimezone(timezone.utc) if value.tzinfo else value
        digits = "nanoseconds" if getattr(value, "nanosecond", 0) else "microseconds"
        return re.sub(r"\+00:00$", "Z", value.isoformat(timespec=digits))
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _python(values: Any) -> list[Any]:
    kind = values.type
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind) or pa.types.is_date32(kind):
        values = text(values)  # Python's own types hold fewer digits and years
    found: list[Any] = values.to_pylist()
    if not pa.types.is_nested(kind) and not pa.types.is_float32(kind):
        return found
    return [_with_dicts(value, kind) for value in found]


def _with_dicts(value: Any, kind: Any) -> Any:
    """Arrow gives a map as a list of pairs, and a float32 of 0.1 as 0.10000000149."""
    if value is not None and pa.types.is_float32(kind):
        return float(str(np.float32(value)))
    if value is None or not pa.types.is_nested(kind):
        return value
    if pa.types.is_map(kind):
        return {_cell(key): _with_dicts(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: _with_dicts(value[field.name], field.type) for field in kind}
    return [_with_dicts(item, kind.value_type) for item in value]


def _joined(lines: Any) -> bytes:
    pieces = []
    for chunk in filter(len, getattr(lines, "chunks", [lines])):
        _, offsets, data = chunk.buffers()
        ends = memoryview(offsets).cast("i")
        pieces.append(data[ends[chunk.offset] : ends[chunk.offset + len(chunk)]])
    return b"".join(pieces)
