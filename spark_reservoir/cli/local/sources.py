"""Local files as batches of Arrow rows."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from spark_reservoir.cli.local import json_values, parquet_files
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.json_lines import LINE
from spark_reservoir.cli.write.outputs import Output
from spark_reservoir.core.batches import from_numbers
from spark_reservoir.core.designs import faults
from spark_reservoir.core.merge import draw_in_order
from spark_reservoir.local import frames
from spark_reservoir.local.population import Ints, NeedsSparkError
from spark_reservoir.parquet.costs import MAX_POSITIONS

# Rows that repeat are taken about this much at a time.
_TAKEN_BYTES = 2**24


def open_source(
    source: Input, output: Output, keyed: list[tuple[str, str]], once: bool = False
) -> "Source":
    """`keyed` has each option that names a column, with the name. `once` promises one pass."""
    kinds = {"csv": Source, "tsv": Source, "jsonl": JsonSource, "parquet": ParquetSource}
    if source.format not in kinds or "orc" in output.formats:
        raise NeedsSparkError("formats other than CSV, JSON Lines and Parquet need Spark")
    if not source.is_parsed_here or not all(place.is_local for place in output.destinations):
        raise NeedsSparkError("remote files, --option and Hadoop's compressions need Spark")
    # The fields of JSON Lines take a pass of their own, unless nothing needs them.
    is_opaque = source.format == "jsonl" and output.keeps_lines and not keyed and once
    is_opaque = is_opaque and source.text.names == [LINE]
    kind = LineSource if is_opaque else kinds[source.format]
    if source.pipe and not (once and kind in (Source, LineSource)):
        source.pipe.save()
    source.runtime.progress.say("Reading")
    return kind(source, keyed, output.keeps_lines)


class Source:
    """This one reads CSV."""

    # Whether chosen rows cost less to read than all.
    can_skip = False
    # Spark's description of each column, where the files have one.
    spark_fields: dict[str, Any]
    # Arrow's metadata for the result.
    notes: dict[bytes, bytes]

    def __init__(self, source: Input, keyed: list[tuple[str, str]], keeps_lines: bool) -> None:
        self._input, self._stamps = source, self._stamped(source)
        self.spark_fields, self.notes = {}, {}
        self.schema = self._open([name for _, name in keyed], keeps_lines)
        names = self.schema.names
        self._keys = sorted({_place(names, argument, name) for argument, name in keyed})

    def batches(self, keys_only: bool = False) -> Iterator[Any]:
        """At least one table. If a file has changed, the pass fails."""
        self._check_unchanged()
        yield from self._read(self._keys if keys_only else list(range(len(self.schema))))
        self._check_unchanged()

    def take(self, rows: Ints) -> Iterator[Any]:
        """The rows with these numbers, which do not fall, in at least one table."""
        first = 0
        for table in self.batches():
            start, end = rows.searchsorted([first, first + len(table)])
            yield from _taken(table, rows[start:end] - first)
            first += len(table)

    def fetch(self, rows: Ints) -> Any:
        """The rows with these numbers, in this order."""
        order = np.argsort(rows)
        return pa.concat_tables(self.take(rows[order])).take(from_numbers(np.argsort(order)))

    def uniform(self, n: int, seed: int) -> Any:
        """A plain sample that needs no pass, or None."""

    def _open(self, key_names: list[str], keeps_lines: bool) -> Any:
        return pa.schema((name, pa.string()) for name in self._input.text.names)

    def _read(self, places: list[int]) -> Iterator[Any]:
        return (table.select(places) for table in self._input.text.batches())

    def _check_unchanged(self) -> None:
        for path, *_ in self._stamped(self._input) - self._stamps:
            raise RuntimeError(f"{path} changed while it was being sampled; run again")

    @staticmethod
    def _stamped(source: Input) -> set[tuple[str, int, int]]:
        stats = {file.path: os.stat(file.path) for file in source.files}
        return {(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


class LineSource(Source):
    """JSON Lines that go out as they came in."""

    def _read(self, places: list[int]) -> Iterator[Any]:
        for table in super()._read(places):
            json_values.columns(table[LINE].to_pylist(), {}, ", ".join(self._input.reading.inputs))
            yield table


class JsonSource(Source):
    """Where lines are kept, they follow the fields that the design reads."""

    def _open(self, key_names: list[str], keeps_lines: bool) -> Any:
        text, self._name = self._input.text, ", ".join(self._input.reading.inputs)
        lines = (line for table in text.batches() for line in table[LINE].to_pylist())
        self._types = json_values.field_types(lines, self._name, keeps_lines)
        self._keeps_lines = keeps_lines
        folders = [name for name in text.names[1:] if name not in self._types]
        fields = [*self._types.items(), *[(LINE, pa.string())] * keeps_lines]
        schema = pa.schema([*fields, *((name, pa.string()) for name in folders)])
        self._needed = {_place(schema.names, "", name, False) for name in key_names}
        return schema

    def _read(self, places: list[int]) -> Iterator[Any]:
        fields = [self.schema.field(place) for place in places]
        parsed = {
            field.name: field.type
            for place, field in zip(places, fields, strict=True)
            if field.name in self._types and (place in self._needed or not self._keeps_lines)
        }
        for table in self._input.text.batches():
            columns = {name: table[name] for name in table.column_names if name not in self._types}
            if parsed:
                columns |= json_values.columns(table[LINE].to_pylist(), parsed, self._name)
            kept = [field.name for field in fields if field.name in columns]
            whole = pa.table([*(columns[name] for name in kept), table[LINE]], [*kept, ""])
            yield whole.select(range(len(kept)))


class ParquetSource(Source):
    can_skip = True

    def take(self, rows: Ints) -> Iterator[Any]:
        if len(rows) > MAX_POSITIONS:
            yield from super().take(rows)
        else:
            distinct, places = np.unique(rows, return_inverse=True)
            table = self._files.take(distinct)
            self._check_unchanged()
            yield from _taken(table, places)

    def uniform(self, n: int, seed: int) -> Any:
        if n > MAX_POSITIONS:
            return None
        counts = self._files.counts
        starts, ranked = np.cumsum([0, *counts]), draw_in_order(counts, n, seed)
        found = {rank: starts[i] + row for i, own in enumerate(ranked) for row, rank in own.items()}
        return self.fetch(np.array([found[rank] for rank in range(len(found))], np.int64))

    def _open(self, key_names: list[str], keeps_lines: bool) -> Any:
        self._files = parquet_files.ParquetFiles(self._input.files)
        self.spark_fields = self._files.spark_fields
        self.notes = self._files.pandas and frames.for_other_rows(self._files.pandas)
        return self._files.schema

    def _read(self, places: list[int]) -> Iterator[Any]:
        return self._files.batches(places)


def _taken(table: Any, places: Ints) -> Iterator[Any]:
    pieces = len(places) * table.nbytes // max(len(table), 1) // _TAKEN_BYTES + 1
    return (table.take(from_numbers(piece)) for piece in np.array_split(places, pieces))


def _place(names: list[str], argument: str, name: str, required: bool = True) -> int:
    """The column with this name, or the one that holds such a field."""
    for each in (name, name.partition(".")[0]):
        if (place := frames.place_of(names, argument, each)) is not None:
            return place
    if not required:
        return -1
    raise faults.missing_column(argument, repr(name), [each for each in names if each != LINE])
