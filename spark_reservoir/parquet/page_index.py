"""Where a Parquet file's column chunks and pages lie, from its footer and offset indexes.

PyArrow does not expose the indexes, and it aborts the process when asked about a damaged chunk. So
the few Thrift structs that matter are declared here, with the names and field numbers of
parquet.thrift. Thrift skips every field that is not listed.
"""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from thrift.protocol.TBase import TBase
from thrift.protocol.TCompactProtocol import TCompactProtocolAccelerated
from thrift.Thrift import TException, TType
from thrift.transport.TTransport import TMemoryBuffer


class DamagedError(ValueError):
    """A file contradicts its own checksums, footer or index."""

    @classmethod
    def naming(cls, uri: str, why: object) -> "DamagedError":
        return cls(f"{uri} is corrupt, as {why}; restore it, or move it away")


class Chunk(NamedTuple):
    """One flat column of one row group."""

    bytes: range
    # The bytes of its offset index. It may have none.
    index_bytes: range
    rows: int
    uncompressed: int
    # Whether it holds text that is very likely stored as codes into a dictionary.
    is_coded_text: bool


class Pages(NamedTuple):
    """A column chunk's data pages, as arrays with an entry for each."""

    # The bytes of the file.
    starts: Any
    stops: Any
    # Counted from the start of the row group.
    first_rows: Any
    rows: Any

    @classmethod
    def one(cls, chunk: Chunk) -> "Pages":
        return cls(*np.array([[chunk.bytes.start], [chunk.bytes.stop], [0], [chunk.rows]]))

    @classmethod
    def listed(cls, index: bytes, chunk: Chunk) -> "Pages":
        fields = attrgetter("offset", "compressed_page_size", "first_row_index")
        locations = list(map(fields, _parse(_OffsetIndex, index).page_locations or []))
        if not locations or any(None in location for location in locations):
            raise DamagedError("an offset index is incomplete")
        starts, sizes, first_rows = np.array(locations).T
        stops, lengths = starts + sizes, np.diff(first_rows, append=chunk.rows)
        gaps = np.append(starts, chunk.bytes.stop) - np.append(chunk.bytes.start, stops)
        if sizes.min() <= 0 or gaps.min() < 0:
            raise DamagedError("an offset index points outside its column chunk")
        if first_rows[0] or lengths.min() < 0:  # the pages themselves may still be sound
            return cls.one(chunk)
        return cls(starts, stops, first_rows, lengths)


def _struct(name: str, **fields: tuple[int, Any]) -> Any:
    """Each field is its number and its type. `[type]` is a list of that type."""
    spec: list[Any] = [None] * (max((number for number, _ in fields.values()), default=0) + 1)
    for field, (number, kind) in fields.items():
        code, details = _described(kind)
        spec[number] = (number, code, field, details, None)
    return type(name, (TBase,), {**dict.fromkeys(fields), "thrift_spec": tuple(spec)})


def _described(kind: Any) -> tuple[int, Any]:
    if isinstance(kind, list):
        return TType.LIST, (*_described(kind[0]), False)
    return (kind, None) if isinstance(kind, int) else (TType.STRUCT, [kind, kind.thrift_spec])


_ColumnMetaData = _struct(
    "ColumnMetaData",
    type=(1, TType.I32),
    encodings=(2, [TType.I32]),
    num_values=(5, TType.I64),
    total_uncompressed_size=(6, TType.I64),
    total_compressed_size=(7, TType.I64),
    data_page_offset=(9, TType.I64),
    dictionary_page_offset=(11, TType.I64),
)
_ColumnChunk = _struct(
    "ColumnChunk",
    meta_data=(3, _ColumnMetaData),
    offset_index_offset=(4, TType.I64),
    offset_index_length=(5, TType.I32),
)
_RowGroup = _struct("RowGroup", columns=(1, [_ColumnChunk]), num_rows=(3, TType.I64))
_FileMetaData = _struct(
    "FileMetaData",
    row_groups=(4, [_RowGroup]),
    encryption_algorithm=(8, _struct("EncryptionAlgorithm")),
)
_PageLocation = _struct(
    "PageLocation",
    offset=(1, TType.I64),
    compressed_page_size=(2, TType.I32),
    first_row_index=(3, TType.I64),
)
_OffsetIndex = _struct("OffsetIndex", page_locations=(1, [_PageLocation]))


_BYTE_ARRAY, _DELTA_ENCODINGS = 6, {6, 7}


def chunks_of(footer: bytes) -> list[list[Chunk]]:
    """The chunks of each row group."""
    parsed = _parse(_FileMetaData, footer)
    if parsed.encryption_algorithm is not None:
        raise OSError("it has encrypted columns")
    try:
        return [[_chunk(c, group.num_rows) for c in group.columns] for group in parsed.row_groups]
    except (AttributeError, TypeError) as error:
        raise DamagedError("its footer is incomplete") from error


def _chunk(column: Any, rows: int) -> Chunk:
    facts = column.meta_data
    start = min(facts.data_page_offset, facts.dictionary_page_offset or facts.data_page_offset)
    # Plain text takes at least four bytes a value, so a smaller chunk is very likely coded, unless
    # it has one of the DELTA encodings.
    coded = facts.total_uncompressed_size < 4 * facts.num_values
    return Chunk(
        range(start, start + facts.total_compressed_size),
        _span(column.offset_index_offset, column.offset_index_length),
        rows,
        facts.total_uncompressed_size,
        coded and facts.type == _BYTE_ARRAY and _DELTA_ENCODINGS.isdisjoint(facts.encodings),
    )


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
