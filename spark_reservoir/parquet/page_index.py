"""Parquet's offset index, which says where each page lies and which row it starts with.

PyArrow does not expose it, so the few Thrift structs that lead to it are declared here. Their
names and field numbers are those of parquet.thrift. Thrift skips every field that is not listed.
"""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from thrift.protocol.TBase import TBase
from thrift.protocol.TCompactProtocol import TCompactProtocolAccelerated
from thrift.Thrift import TException, TType
from thrift.transport.TTransport import TMemoryBuffer


class DamagedError(ValueError):
    """A file contradicts its own checksums or index."""


class Pages(NamedTuple):
    """A column chunk's data pages, as arrays with an entry for each."""

    # The bytes of the file.
    starts: Any
    stops: Any
    # Counted from the start of the row group.
    first_rows: Any
    rows: Any

    @classmethod
    def one(cls, chunk: range, rows: int) -> "Pages":
        return cls(*np.array([[chunk.start], [chunk.stop], [0], [rows]]))

    @classmethod
    def listed(cls, index: bytes, chunk: range, rows: int) -> "Pages":
        """Read the offset index of a chunk that has these bytes and this many rows."""
        fields = attrgetter("offset", "compressed_page_size", "first_row_index")
        locations = list(map(fields, _parse(_OffsetIndex, index).page_locations or []))
        if not locations or any(None in location for location in locations):
            raise DamagedError("an offset index is incomplete")
        starts, sizes, first_rows = np.array(locations).T
        stops, lengths = starts + sizes, np.diff(first_rows, append=rows)
        gaps = np.append(starts, chunk.stop) - np.append(chunk.start, stops)
        if sizes.min() <= 0 or gaps.min() < 0:
            raise DamagedError("an offset index points outside its column chunk")
        if first_rows[0] or lengths.min() < 0:  # the pages themselves may still be sound
            return cls.one(chunk, rows)
        return cls(starts, stops, first_rows, lengths)


def _struct(name: str, **fields: tuple[int, Any]) -> Any:
    """Each field is its number and its type. A struct stands for a list of such structs."""
    spec: list[Any] = [None] * (max(number for number, _ in fields.values()) + 1)
    for field, (number, kind) in fields.items():
        if isinstance(kind, int):
            spec[number] = (number, kind, field, None, None)
        else:
            items = (TType.STRUCT, [kind, kind.thrift_spec], False)
            spec[number] = (number, TType.LIST, field, items, None)
    return type(name, (TBase,), {**dict.fromkeys(fields), "thrift_spec": tuple(spec)})


_ColumnChunk = _struct(
    "ColumnChunk", offset_index_offset=(4, TType.I64), offset_index_length=(5, TType.I32)
)
_FileMetaData = _struct(
    "FileMetaData", row_groups=(4, _struct("RowGroup", columns=(1, _ColumnChunk)))
)
_PageLocation = _struct(
    "PageLocation",
    offset=(1, TType.I64),
    compressed_page_size=(2, TType.I32),
    first_row_index=(3, TType.I64),
)
_OffsetIndex = _struct("OffsetIndex", page_locations=(1, _PageLocation))


def index_places(footer: bytes) -> list[list[range]]:
    """For each row group and column, the bytes of its offset index. It may have none."""
    return [
        [_span(chunk.offset_index_offset, chunk.offset_index_length) for chunk in group.columns]
        for group in _parse(_FileMetaData, footer).row_groups
    ]


def _span(start: int | None, length: int | None) -> range:
    return range(start, start + length) if start and length else range(0)


def _parse(struct: Any, data: bytes) -> Any:
    parsed = struct()
    try:
        parsed.read(TCompactProtocolAccelerated(TMemoryBuffer(data)))
    # Thrift's two decoders raise a mixture of these on bytes that make no sense.
    except (TException, EOFError, LookupError, OverflowError, TypeError) as error:
        raise DamagedError(f"its {struct.__name__} cannot be parsed") from error
    return parsed
