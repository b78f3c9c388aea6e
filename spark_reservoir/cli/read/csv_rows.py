"""The rows of a local CSV file as Arrow text, with every value as it was typed.

Arrow parses blocks of whole rows in threads. Before that, NumPy checks that a block's quotes are
regular. Any other block, and any that Arrow refuses, first goes through Python's strict parser.
"""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pv

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.failures import note
from spark_reservoir.cli.read.csv_layout import TOP_ROWS, Layout, strict_rows
from spark_reservoir.cli.read.text_files import texts

BLOCK_CHARACTERS = 2**22
_THREADS = min(os.cpu_count() or 1, 8)
# A quoted value that is still open after this many more lines is left to the strict parser.
_MORE_LINES = 1_000


class _Block(NamedTuple):
    data: bytes
    # The number of lines before it, and in it.
    start: int
    lines: int


def read_rows(text: IO[str], layout: Layout, reading: Reading) -> Iterator[Any]:
    """Tables of the layout's width. `text` is the whole file."""
    pending: deque[Future[tuple[Any, int]]] = deque()
    blocks, blank, last = _blocks(text, layout, reading), 0, None
    with ThreadPoolExecutor(_THREADS) as threads:
        while True:
            for block in islice(blocks, 2 * _THREADS - len(pending)):
                pending.append(threads.submit(_table, block, layout, reading))
            if not pending:
                break
            table, skipped = pending.popleft().result()
            blank += skipped
            last = table.column(0)[-1].as_py() if len(table) else last
            yield table
    if re.fullmatch(r"(?i) *(grand )?totals?:? *", last or ""):
        note(f"the last row of {layout.path} starts with {last!r}, and counts as data")
    if blank:
        note(f"skipped {blank:,} blank row{'s' * (blank > 1)} of {layout.path}")


def _blocks(text: IO[str], layout: Layout, reading: Reading) -> Iterator[_Block]:
    start, quote = layout.lines, reading.quote
    deque(islice(text, start), 0)
    while block := text.read(BLOCK_CHARACTERS) + text.readline():
        data = block.encode()
        if quote and quote in block:
            quotes, more = _places(data, quote), []
            is_open = len(quotes) % 2
            for line in islice(text, _MORE_LINES * is_open):
                more.append(line)
                if line.count(quote) % 2:
                    break
            if more:
                data += "".join(more).encode()
                quotes = _places(data, quote)
            if not _are_regular(data, quotes, layout.sep + quote):
                data = _whole_rows(data, text, start, layout, reading)
        lines = _count_lines(data)
        yield _Block(data, start, lines)
        start += lines


def _places(data: bytes, character: str) -> Any:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord(character))


def _are_regular(data: bytes, quotes: Any, edges: str) -> bool:
    """Whether the quotes pair up, with a separator, a line end or a quote around each pair."""
    around = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    around = np.frombuffer(data, np.uint8)[around[(around >= 0) & (around < len(data))]]
    is_edge = np.zeros(256, bool)
    is_edge[list(f"{edges}\r\n".encode())] = True
    return len(quotes) % 2 == 0 and bool(is_edge[around].all())


def _count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = np.count_nonzero(codes == 10) + (data[-1] not in b"\r\n")
    if b"\r" in data:
        ends += np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10)) + (data[-1] == 13)
    return int(ends)


def _whole_rows(data: bytes, rest: IO[str], start: int, layout: Layout, reading: Reading) -> bytes:
    """The block, with as many more lines as its last row needs."""
    lines, end, written = io.StringIO(data.decode(), newline=""), start + _count_lines(data), []
    for row in strict_rows(layout.path, chain(lines, rest), start, layout.sep, reading):
        written.append(row.written)
        if row.end >= end:
            break
    return "".join(written).encode()


def _table(block: _Block, layout: Layout, reading: Reading) -> tuple[Any, int]:
    """The block's rows, and how many blank ones were skipped."""
    try:
        table = _parse(block.data, layout, reading)
    except pa.ArrowInvalid:
        table = _parse("".join(_even_rows(block, layout, reading)).encode(), layout, reading)
    if all(column.null_count for column in table.columns):
        # A spreadsheet saves an empty row as separators alone.
        table = table.filter(reduce(pc.or_, map(pc.is_valid, table.columns)))
    if blank := block.lines - len(table):
        breaks = (pc.count_substring_regex(column, "\r\n|\r|\n") for column in table.columns)
        blank -= sum(pc.sum(counts).as_py() or 0 for counts in breaks)
    if reading.null_value:
        empty, null, none = texts(["", reading.null_value, None])
        filled = (pc.coalesce(column, empty) for column in table.columns)
        columns = [pc.if_else(pc.equal(column, null), none, column) for column in filled]
        table = pa.table(columns, table.column_names)
    return table, blank


def _even_rows(block: _Block, layout: Layout, reading: Reading) -> Iterator[str]:
    lines, width = io.StringIO(block.data.decode(), newline=""), len(layout.names)
    for row in strict_rows(layout.path, lines, block.start, layout.sep, reading):
        if len(row.cells) == width:
            yield row.written
        elif not row.is_blank:
            title = f"use --skip-rows {row.start} if it is the header, or else "
            raise ValueError(
                f"{layout.path}, line {row.start + 1}: {len(row.cells)} values, where the first "
                f"row has {width}; {title * (row.start < TOP_ROWS)}mend the row, check --sep, or "
                "use --option mode=PERMISSIVE to pad and cut rows"
            )


def _parse(data: bytes, layout: Layout, reading: Reading) -> Any:
    # Arrow's threads can outlive this call, and they abort the process if they still hold a Python
    # object when it exits. So the text is copied into Arrow's own memory.
    block = pa.allocate_buffer(len(data) + 1)
    with pa.FixedSizeBufferWriter(block) as writer:
        writer.write(b"\n")  # or Arrow would take a U+FEFF in the first cell for a byte order mark
        writer.write(data)
    names, quote = [str(index) for index in range(len(layout.names))], reading.quote or False
    return pv.read_csv(
        pa.BufferReader(block),
        # Arrow drops the LF of a quoted CRLF that spans two of its blocks, so it gets only one.
        pv.ReadOptions(column_names=names, block_size=block.size + 1, use_threads=False),
        pv.ParseOptions(delimiter=layout.sep, quote_char=quote, newlines_in_values=True),
        pv.ConvertOptions(
            check_utf8=False,  # Python has decoded it
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
