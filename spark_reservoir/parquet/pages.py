"""The rows at given positions of one Parquet file, from only the pages that hold them.

Arrow cannot be asked for a page. So it is shown a file in which a column's chunk holds just its
dictionary and the wanted pages, one after another. It decodes those and verifies their checksums.
"""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_reservoir.core.batches import from_numbers
from spark_reservoir.parquet.leaves import count_leaves, join_leaves
from spark_reservoir.parquet.page_index import DamagedError, Pages, chunks_of

# A footer is nearly always within this many bytes of the end, so that one read fetches it.
_TAIL_BYTES = 2**15
# The most that is read, and about the most that is decoded, at a time.
_READ_BYTES, _BATCH_BYTES, _BATCH_ROWS = 2**22, 2**24, 2**16


class PagedFile:
    """`source` is an open file from `pyarrow.fs`. One thread may use this at a time."""

    def __init__(self, source: Any) -> None:
        self._source, size = source, source.size()
        tail = self._read(range(max(size - _TAIL_BYTES, 0), size))
        length = int.from_bytes(tail[-8:-4], "little") + 8
        if len(tail) < length <= size:
            tail = self._read(range(size - length, size))
        self._footer = tail[-length:]
        self._spliced = _Spliced(source)
        self._readers: dict[tuple[bool, str], Any] = {}
        try:
            self.metadata = pq.read_metadata(pa.BufferReader(self._footer))
            self.chunks = chunks_of(self._footer)
            self.schema = self._reader().schema_arrow
            self.leaves = _number_leaves(self.schema)
        except UnicodeDecodeError as error:
            raise DamagedError("a column's name is not UTF-8") from error
        if any(len(group) != self.metadata.num_columns for group in self.chunks):
            raise DamagedError("a row group does not have the file's columns")
        self.group_rows = [group[0].rows for group in self.chunks if group]

    def take(self, positions: Sequence[int], names: Sequence[str], int96_unit: str = "us") -> Any:
        """An Arrow table of these columns, with a row for each position. Positions must rise."""
        schema = self._reader(int96_unit=int96_unit).schema_arrow
        schema = pa.schema(_decoded(schema.field(name)) for name in names)
        batches, start = [], 0
        for group, size in enumerate(self.group_rows):
            held = positions[bisect_left(positions, start) : bisect_left(positions, start + size)]
            if held:
                rows = np.subtract(held, start)
                pages = self.pages(group, [leaf for name in names for leaf in self.leaves[name]])
                taken = (self._take(group, *item, rows, int96_unit) for item in pages.items())
                columns = [join_leaves(field.type, taken) for field in schema]
                batches.append(pa.record_batch(columns, schema=schema))
            start += size
        table = pa.Table.from_batches(batches, schema)
        if len(table) != len(positions):
            raise DamagedError("it has fewer rows than its footer counts")
        return table

    def pages(self, group: int, leaves: list[int]) -> dict[int, Pages]:
        """The pages of each leaf in a row group. Without an offset index, its chunk is one page."""
        chunks, pages = {leaf: self.chunks[group][leaf] for leaf in leaves}, {}
        places = [chunk.index_bytes for chunk in chunks.values() if chunk.index_bytes] or [range(0)]
        # A row group's indexes lie side by side, so they are read together.
        span = range(min(place.start for place in places), max(place.stop for place in places))
        data = self._read(span)
        for leaf, chunk in chunks.items():
            index = data[chunk.index_bytes.start - span.start : chunk.index_bytes.stop - span.start]
            pages[leaf] = Pages.listed(index, chunk) if chunk.index_bytes else Pages.one(chunk)
        return pages

    def _take(
        self, group: int, leaf: int, pages: Pages, rows: Any, int96_unit: str, doubted: bool = False
    ) -> Any:
        chunk = self.chunks[group][leaf]
        page_of_row = pages.first_rows.searchsorted(rows, "right") - 1
        held = np.bincount(page_of_row, minlength=len(pages.rows)) > 0
        # Each row moves up by the rows of the pages that are left out before it.
        wanted = rows - (pages.rows * ~held).cumsum()[page_of_row]

        dictionary = range(chunk.bytes.start, pages.starts[0])
        spans = map(range, pages.starts[held], pages.stops[held])
        self._spliced.show(dictionary.start, [dictionary, *spans])
        per_row = max(chunk.uncompressed // chunk.rows, 1)
        length = max(min(_BATCH_ROWS, _BATCH_BYTES // per_row), 1)
        reader = self._reader(chunk.is_coded_text, int96_unit)
        taken, end = [], 0
        for batch in _checked(reader.iter_batches(length, [group], [leaf], use_threads=False)):
            start, end = end, end + len(batch)
            first, last = wanted.searchsorted([start, end])
            if first < last:
                taken.append(batch.column(0).take(from_numbers(wanted[first:last] - start)))
            if last == len(wanted) and len(held) == 1 and not doubted:
                return pa.concat_arrays(taken)  # no index was used, so the rest can stay unread
        if end == pages.rows[held].sum():
            return pa.concat_arrays(taken)
        if doubted:
            raise DamagedError("its pages do not hold the rows that its footer counts")
        # An index has no checksum, and this one is wrong. The chunk itself may be sound.
        return self._take(group, leaf, Pages.one(chunk), rows, int96_unit, doubted=True)

    def _reader(self, coded: bool = False, int96_unit: str = "us") -> Any:
        """With `coded`, text comes as codes into its dictionary, which is quicker to decode."""
        if (coded, int96_unit) not in self._readers:
            flat = (i for i, leaf in enumerate(self.metadata.schema) if leaf.path == leaf.name)
            reader = self._readers[coded, int96_unit] = pq.ParquetReader()
            reader.open(
                self._spliced,
                metadata=self.metadata,
                read_dictionary=list(flat) if coded else None,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
                # With a buffer, Arrow streams a chunk, and takes an early end as its end.
                pre_buffer=False,
                buffer_size=_READ_BYTES,
            )
        return self._readers[coded, int96_unit]

    def _read(self, span: range) -> bytes:
        if span.start < 0 or span.stop > self._source.size():
            raise DamagedError("its footer points outside the file")
        return bytes(self._source.read_at(len(span), span.start)) if span else b""


class _Spliced(io.RawIOBase):
    """A view of a file in which chosen ranges of its bytes follow each other from one offset on."""

    def __init__(self, source: Any) -> None:
        self._source, self._position = source, 0
        self.show(0, [])

    def show(self, offset: int, spans: Iterable[range]) -> None:
        self._spans: list[range] = []
        for span in filter(None, spans):
            if self._spans and self._spans[-1].stop == span.start:  # one read serves both
                span = range(self._spans.pop().start, span.stop)
            self._spans.append(span)
        self._starts = list(accumulate(map(len, self._spans), initial=offset))

    def read(self, size: int = -1) -> bytes:
        parts, end = [], self._position + size
        for index in range(bisect_right(self._starts, self._position) - 1, len(self._spans)):
            if self._position == end:
                break
            part = self._spans[index][self._position - self._starts[index] :][
                : end - self._position
            ]
            parts.append(self._source.read_at(len(part), part.start))
            self._position += len(part)
        return b"".join(parts)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._source.size())[whence]
        return self._position

    def readable(self) -> bool:
        return True


def _number_leaves(schema: Any) -> dict[str, range]:
    """Parquet stores a nested column as several flat ones. These are their numbers."""
    ends = list(accumulate(count_leaves(field.type) for field in schema))
    return dict(zip(schema.names, map(range, [0, *ends], ends), strict=False))


def _decoded(field: Any) -> Any:
    """Each row group has its own dictionary, and together they may not fit one type of code."""
    return field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field


def _checked(batches: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from batches
    except OSError as error:
        if "CRC checksum" in str(error):  # Arrow gives this error no class of its own
            raise DamagedError("a page does not match its checksum") from error
        raise
