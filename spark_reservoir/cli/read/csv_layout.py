"""Checks that a CSV file is the table it seems to be, so that none is misread in silence."""

import csv
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.text_files import open_text, wrong_encoding

# The longest row, which is also the size of the blocks that Arrow parses.
MAX_ROW_BYTES = 2**25
# A row of another width this near the top may be the header, under a title.
_TITLE_LINES = 20


@dataclass(frozen=True)
class Layout:
    names: list[str]
    # The lines above the first row of data.
    lines_above: int
    has_rows: bool


def check_layout(path: Path, sep: str, reading: Reading) -> Layout:
    """Parse the whole file strictly. Arrow alone would drop a stray quote, or run rows together."""
    csv.field_size_limit(MAX_ROW_BYTES)
    quoting: Any = csv.QUOTE_MINIMAL if reading.quote else csv.QUOTE_NONE
    with open_text(path, reading.encoding) as text:
        lines = islice(text, reading.skip_rows, None)
        rows = csv.reader(
            lines, delimiter=sep, quotechar=reading.quote or None, quoting=quoting, strict=True
        )
        ended = 0  # the line on which the last good row ended
        try:
            for first in rows:
                if not _is_blank(first):
                    break
                ended = rows.line_num
            else:
                raise ValueError(f"{path} is empty")
            check_header(str(path), first, sep, reading, reading.skip_rows + rows.line_num)
            above = reading.skip_rows + (rows.line_num if reading.header else ended)
            width, ended, has_rows = len(first), rows.line_num, not reading.header
            for row in rows:
                if len(row) == width:
                    has_rows = True
                elif not _is_blank(row):
                    line = reading.skip_rows + ended + 1
                    raise ValueError(_ragged(path, line, len(row), width))
                ended = rows.line_num
        except csv.Error as error:
            if "NUL" in str(error):  # which Python 3.10 refuses by itself
                raise ValueError(wrong_encoding(str(path), reading.encoding)) from None
            raise ValueError(
                f"{path}, line {reading.skip_rows + ended + 1}: {error}; double any quote inside a "
                "quoted value, or use --quote none if quotes are plain text, or --sep if "
                f"{sep!r} is not the separator"
            ) from None
    names = first if reading.header else [f"_c{index}" for index in range(width)]
    return Layout(names, above, has_rows)


def check_header(source: str, cells: list[str], sep: str, reading: Reading, line: int) -> None:
    text = "".join(cells)
    if "\0" in text:
        raise ValueError(wrong_encoding(source, reading.encoding))
    if text.lower().startswith("sep=") and len(text) <= 5:
        raise ValueError(f"{source} starts with a sep= line; use --skip-rows {line} and --sep")
    for other in ",;\t|" if reading.sep is None else "":
        if other != sep and text.count(other) >= len(cells):
            shown = "tab" if other == "\t" else f"'{other}'"
            raise ValueError(
                f"{source} seems to be separated by {shown}; use --sep {shown}, "
                "or --skip-rows if its first line is a title"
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
