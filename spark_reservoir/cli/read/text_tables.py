"""Local CSV or JSON Lines as one table of text, which both engines start from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.csv_layout import Layout, find_layout
from spark_reservoir.cli.read.csv_rows import BLOCK_CHARACTERS, read_rows
from spark_reservoir.cli.read.json_lines import LINE
from spark_reservoir.cli.read.pipes import Pipe
from spark_reservoir.cli.read.text_files import open_text, texts
from spark_reservoir.files.links import folder_columns
from spark_reservoir.files.listing import DataFile


@dataclass(frozen=True)
class TextTable:
    files: list[DataFile]
    reading: Reading
    # The separator that --sep or the format names, or None for JSON Lines.
    sep: str | None
    pipe: Pipe | None

    @cached_property
    def layouts(self) -> dict[DataFile, Layout]:
        assert self.sep is not None
        # Spark leaves files of no bytes for its empty partitions.
        files = [file for file in self.files if Path(file.path).stat().st_size] or self.files
        found = {file: find_layout(Path(file.path), self.sep, self.reading) for file in files}
        first, *others = found.values()
        for other in (other for other in others if other.names != first.names):
            raise ValueError(
                f"{other.path} has the columns {other.names}, but {first.path} has {first.names}; "
                "give files with the same columns in the same order"
            )
        return found

    @cached_property
    def names(self) -> list[str]:
        """Folders named key=value add columns after the files' own."""
        return [*self._own_names, *folder_columns(self.files, self._own_names)]

    def batches(self) -> Iterator[Any]:
        """At least one table."""
        folders = folder_columns(self.files, self._own_names)
        yield pa.table([texts([])] * len(self.names), self.names)
        for file in self.layouts if self.sep else self.files:
            values = texts([column[file] for column in folders.values()])
            for columns in self._read(file):
                added = (pa.repeat(value, len(columns[0])) for value in values)
                yield pa.table([*columns, *added], self.names)

    @property
    def _own_names(self) -> list[str]:
        return next(iter(self.layouts.values())).names if self.sep else [LINE]

    def _read(self, file: DataFile) -> Iterator[list[Any]]:
        path, reading = Path(file.path), self.reading
        with open_text(path, reading.encoding, self.pipe.rest() if self.pipe else None) as text:
            if self.sep:
                yield from (rows.columns for rows in read_rows(text, self.layouts[file], reading))
                return
            for _ in islice(text, reading.skip_rows):
                pass
            while lines := text.readlines(BLOCK_CHARACTERS):
                yield [texts([line.rstrip("\r\n") for line in lines if line.strip()])]
