"""Finds a CSV file's separator and header, or says why its top can be read in several ways."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.failures import note
from spark_reservoir.cli.read.text_files import open_text, wrong_encoding

_SEPARATORS = ",;\t|"
_MAX_CELL_CHARACTERS = 2**25
# A reading must fit this many rows. A header further down is not looked for.
TOP_ROWS = 20


@dataclass(frozen=True)
class Layout:
    path: Path
    sep: str
    names: list[str]
    # The lines above the first row of data.
    lines: int


class Row(NamedTuple):
    cells: list[str]
    # As it stands in the file, with its quotes, and the lines before it and up to its end.
    written: str
    start: int
    end: int

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


class MalformedError(ValueError):
    """The quotes of a row do not pair up."""


def strict_rows(
    path: Path, lines: Iterable[str], start: int, sep: str, reading: Reading
) -> Iterator[Row]:
    """Arrow alone would drop a stray quote, or run rows together. `start` lines came before."""
    held: list[str] = []

    def holding() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield line

    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    quoting: Any = csv.QUOTE_MINIMAL if reading.quote else csv.QUOTE_NONE
    quote = reading.quote or None
    try:
        for cells in csv.reader(
            holding(), delimiter=sep, quotechar=quote, quoting=quoting, strict=True
        ):
            yield Row(cells, "".join(held), start, start := start + len(held))
            held.clear()
    except csv.Error as error:
        if "NUL" in str(error):  # which Python 3.10 refuses by itself
            raise ValueError(wrong_encoding(str(path), reading.encoding)) from None
        raise MalformedError(
            f"{path}, line {start + 1}: {error}; double any quote inside a quoted value, or use "
            f"--quote none if quotes are plain text, or --sep if {sep!r} is not the separator"
        ) from None


def find_layout(path: Path, usual: str, reading: Reading) -> Layout:
    """`usual` is the separator that --sep or the format names."""
    skip, others = reading.skip_rows, "" if reading.sep else _SEPARATORS.replace(usual, "")
    with open_text(path, reading.encoding) as text:
        declared = re.fullmatch(r'(?i)"?sep=([ -~\t])"?\s*', next(islice(text, skip, None), ""))
    if declared and reading.sep in (None, declared[1]):
        skip, usual, others = skip + 1, declared[1], ""
        note(f"took the separator {_shown(usual)} from the sep= line of {path}")
    fitting = {sep: top for sep in usual + others if (top := _fitting(path, skip, sep, reading))}
    if usual in fitting or len(fitting) != 1:
        sep, (titles, first) = usual, fitting.get(usual) or (0, _first(path, skip, usual, reading))
    else:
        ((sep, (titles, first)),) = fitting.items()
        if titles and first.start == skip + titles:
            raise ValueError(
                f"{path} is either one column, or a title above columns separated by "
                f"{_shown(sep)}; use --sep {_shown(usual)} for the first, or --sep {_shown(sep)}"
            )
        note(f"took {_shown(sep)} for the separator of {path}")
    if titles:
        note(
            f"took line {first.start + 1} of {path} for the header, and skipped the title above it"
        )
    doubted = others if sep == usual else ""
    check_header(str(path), first.cells, first.written, sep, doubted, reading, first.end)
    if reading.header:
        return Layout(path, sep, first.cells, first.end)
    return Layout(path, sep, [f"_c{index}" for index in range(len(first.cells))], first.start)


def _top(path: Path, skip: int, sep: str, reading: Reading, count: int) -> list[Row]:
    def counts(row: Row) -> bool:
        return not row.is_blank if reading.header else bool(row.written.replace(sep, "").strip())

    with open_text(path, reading.encoding) as text:
        rows = strict_rows(path, islice(text, skip, None), skip, sep, reading)
        return list(islice(filter(counts, rows), count))


def _first(path: Path, skip: int, sep: str, reading: Reading) -> Row:
    for row in _top(path, skip, sep, reading, 1):
        return row
    raise ValueError(f"{path} is empty")


def _fitting(path: Path, skip: int, sep: str, reading: Reading) -> tuple[int, Row] | None:
    """The number of titles and the first row, if all rows below them have one width above 1."""
    try:
        rows = _top(path, skip, sep, reading, TOP_ROWS)
    except MalformedError:
        return None
    titles = next((index for index, row in enumerate(rows) if len(row.cells) > 1), None)
    if titles is None or len({len(row.cells) for row in rows[titles:]}) > 1:
        return None
    if titles and not (reading.header and _are_titles(rows[:titles], rows[titles:])):
        return None
    return titles, rows[titles]


def _are_titles(above: list[Row], below: list[Row]) -> bool:
    """They could also be the top of one column, whose later values hold the separator."""
    header = below[0]
    if set("".join(row.written for row in above)) & set(_SEPARATORS) or len(below) < 2:
        return False
    has_names = not any(re.match(r"\s|[-+]?[\d.]+$", cell) for cell in header.cells)
    return header.start > above[-1].end or (has_names and " " in above[0].written.strip())


def check_header(
    source: str,
    cells: list[str],
    written: str,
    sep: str,
    others: str | None,
    reading: Reading,
    line: int,
) -> None:
    """`others` are the separators that could be meant instead. None stands for all usual ones."""
    text = "".join(cells)
    if "\0" in text:
        raise ValueError(wrong_encoding(source, reading.encoding))
    if text.lower().startswith("sep=") and len(text) <= 5:
        raise ValueError(f"{source} starts with a sep= line; use --skip-rows {line} and --sep")
    quote = re.escape(reading.quote)
    unquoted = re.sub(f"{quote}[^{quote}]*({quote}|$)", "", written) if quote else written
    for other in _SEPARATORS if others is None else others:
        if other != sep and unquoted.count(other) >= len(cells):
            raise ValueError(
                f"{source} seems to be separated by {_shown(other)}; use --sep {_shown(other)}, or "
                f"--skip-rows if its first line is a title, or --sep {_shown(sep)} if that is right"
            )
    # The first name may be blank, as for a pandas index.
    if reading.header and 2 * sum(not cell.strip() for cell in cells[1:]) >= len(cells):
        raise ValueError(
            f"{source}, line {line}: most column names are blank; "
            f"use --skip-rows {line} if it is a title, or --no-header if it is data"
        )


def _shown(sep: str) -> str:
    return "tab" if sep == "\t" else f"'{sep}'"
