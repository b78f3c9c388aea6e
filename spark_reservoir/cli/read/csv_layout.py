"""Checks that a CSV file is the table it seems to be, so that none is misread in silence."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.text_files import open_text, wrong_encoding

_MAX_CELL_CHARACTERS = 2**25
BLOCK_CHARACTERS = 2**23
# A row of another width this near the top may be the header, under a title.
_TITLE_LINES = 20


def column_names(path: Path, sep: str, reading: Reading) -> list[str]:
    with open_text(path, reading.encoding) as text:
        # Asking for one character at a time gives single lines, so only the top is read.
        return _Parser(path, text, sep, reading, block=1).names()


def checked_blocks(path: Path, sep: str, reading: Reading) -> Iterator[str]:
    """The text below the header, in blocks of whole rows that all have the header's width."""
    with open_text(path, reading.encoding) as text:
        yield from _Parser(path, text, sep, reading, BLOCK_CHARACTERS).blocks()


class _Parser:
    """Parses strictly. Arrow alone would drop a stray quote, or run rows together."""

    def __init__(self, path: Path, text: IO[str], sep: str, reading: Reading, block: int) -> None:
        self._path, self._sep, self._reading = path, sep, reading
        # The lines that were read and not yet handed on, and the number of lines before them.
        self._held: list[str] = []
        self._passed = 0
        # The line on which the last good row ended.
        self._ended = 0
        for _ in islice(text, reading.skip_rows):
            pass

        def read_lines() -> list[str]:
            lines = text.readlines(block)
            self._held += lines
            return lines

        csv.field_size_limit(_MAX_CELL_CHARACTERS)
        quoting: Any = csv.QUOTE_MINIMAL if reading.quote else csv.QUOTE_NONE
        lines = chain.from_iterable(iter(read_lines, []))
        self._rows = csv.reader(
            lines, delimiter=sep, quotechar=reading.quote or None, quoting=quoting, strict=True
        )

    def names(self) -> list[str]:
        """Read up to the first row, and leave that row held if it is data."""
        rows, reading = self._rows, self._reading
        try:
            for first in rows:
                written = "".join(self._held[: rows.line_num - self._passed])
                if not _is_blank(first if reading.header else [written.replace(self._sep, "")]):
                    break
                self._take(rows.line_num)
            else:
                raise ValueError(f"{self._path} is empty")
        except csv.Error as error:
            raise self._malformed(error) from None
        line = reading.skip_rows + rows.line_num
        check_header(str(self._path), first, written, self._sep, reading, line)
        if reading.header:
            self._take(rows.line_num)
        self._ended = rows.line_num
        return first if reading.header else [f"_c{index}" for index in range(len(first))]

    def blocks(self) -> Iterator[str]:
        rows, width = self._rows, len(self.names())
        block_end = self._passed + len(self._held)
        try:
            for row in rows:
                if len(row) != width:
                    self._drop_blank(row, width)
                self._ended = ended = rows.line_num
                if ended >= block_end:
                    yield self._take(ended)
                    block_end = ended + len(self._held)
        except csv.Error as error:
            raise self._malformed(error) from None
        yield self._take(rows.line_num)

    def _take(self, end: int) -> str:
        count, self._passed, self._ended = end - self._passed, end, end
        text = "".join(self._held[:count])
        del self._held[:count]
        return text

    def _drop_blank(self, row: list[str], width: int) -> None:
        if not _is_blank(row):
            line = self._reading.skip_rows + self._ended + 1
            raise ValueError(_ragged(self._path, line, len(row), width))
        for line in range(self._ended, self._rows.line_num):
            self._held[line - self._passed] = ""

    def _malformed(self, error: csv.Error) -> ValueError:
        if "NUL" in str(error):  # which Python 3.10 refuses by itself
            return ValueError(wrong_encoding(str(self._path), self._reading.encoding))
        return ValueError(
            f"{self._path}, line {self._reading.skip_rows + self._ended + 1}: {error}; double any "
            "quote inside a quoted value, or use --quote none if quotes are plain text, or --sep "
            f"if {self._sep!r} is not the separator"
        )


def check_header(
    source: str, cells: list[str], written: str, sep: str, reading: Reading, line: int
) -> None:
    """`written` is the first row as it stands in the file, with its quotes."""
    text = "".join(cells)
    if "\0" in text:
        raise ValueError(wrong_encoding(source, reading.encoding))
    if text.lower().startswith("sep=") and len(text) <= 5:
        raise ValueError(f"{source} starts with a sep= line; use --skip-rows {line} and --sep")
    quote = re.escape(reading.quote)
    unquoted = re.sub(f"{quote}[^{quote}]*({quote}|$)", "", written) if quote else written
    for other in ",;\t|" if reading.sep is None else "":
        if other != sep and unquoted.count(other) >= len(cells):
            shown = "tab" if other == "\t" else f"'{other}'"
            own = "tab" if sep == "\t" else f"'{sep}'"
            raise ValueError(
                f"{source} seems to be separated by {shown}; use --sep {shown}, "
                f"or --skip-rows if its first line is a title, or --sep {own} if that is right"
            )
    # The first name may be blank, as for a pandas index.
    if reading.header and 2 * sum(not cell.strip() for cell in cells[1:]) >= len(cells):
        raise ValueError(
            f"{source}, line {line}: most column names are blank; "
            f"use --skip-rows {line} if it is a title, or --no-header if it is data"
        )


def _is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def _ragged(path: Path, line: int, found: int, width: int) -> str:
    title = (
        f"use --skip-rows {line - 1} if it is the header, or else " if line <= _TITLE_LINES else ""
    )
    return (
        f"{path}, line {line}: {found} values, where the first row has {width}; "
        f"{title}mend the row, check --sep, or use --option mode=PERMISSIVE to pad and cut rows"
    )
