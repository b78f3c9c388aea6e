"""From DataFrames to files, folders or standard output. Either all are written, or none."""

import gzip
import sys
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from threading import Event

from pyspark.sql import DataFrame

from spark_reservoir.cli.formats import COMPRESSIONS, FORMATS, format_of
from spark_reservoir.cli.options import Writing
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.write import rendering
from spark_reservoir.cli.write.destinations import Destination
from spark_reservoir.cli.write.rendering import Dialect

_COLUMNAR = ("parquet", "orc")


class Output:
    """Made before any row is read, so that a mistake in -o costs no time."""

    def __init__(
        self, runtime: Runtime, writing: Writing, source: Input | str, keeps_order: bool = False
    ) -> None:
        """`source` is the input, or the path of the store that the rows come from."""
        self._runtime, self._writing, self._keeps_order = runtime, writing, keeps_order
        self._dialect, self._source_format = Dialect(), "parquet"
        inputs = [source] if isinstance(source, str) else list(source.reading.inputs)
        if isinstance(source, Input):
            reading, kind = source.reading, source.format
            self._dialect = Dialect(source.sep, reading.quote, reading.null_value, reading.header)
            self._source_format = FORMATS.get(kind, "parquet")
            inputs = source.table_folders() if kind == "table" else inputs
        self._destinations: list[Destination] = []
        for name in writing.output if writing.output != ("-",) else ():
            destination = Destination(runtime.spark, name)
            destination.check(inputs, self._destinations, writing.overwrite)
            self._destinations.append(destination)
        self.formats = [self._format(d) for d in self._destinations] or [
            writing.output_format or "csv"
        ]
        if not self._destinations and self.formats[0] in _COLUMNAR:
            raise ValueError(f"{self.formats[0]} cannot go to standard output; add -o")
        if isinstance(source, Input):
            source.check_options(writes_csv=bool({"csv", "tsv"} & set(self.formats)))

    def write(self, results: list[DataFrame]) -> str:
        """Write each result to its place, and return how many rows they have."""
        self._runtime.progress.say("Writing")
        counts = " + ".join(f"{rows.count():,}" for rows in results)
        summary = "1 row" if counts == "1" else f"{counts} rows"
        if not self._destinations:
            return summary + self._print(results[0], self.formats[0])
        published = Event()
        with ExitStack() as workspaces:
            for rows, destination, kind in zip(
                results, self._destinations, self.formats, strict=True
            ):
                self._runtime.afterwards.callback(destination.sweep, published)
                workspaces.enter_context(destination.workspace(published))
                self._write(rows, destination, kind)
            with ExitStack() as undo:
                for destination in self._destinations:
                    destination.publish(undo)
                undo.pop_all()
            published.set()
        return summary

    def _format(self, destination: Destination) -> str:
        name = destination.name
        kind = self._writing.output_format or format_of(name.rstrip("/"))
        if kind is None and not destination.is_folder:
            raise ValueError(
                f"the name {name} shows no format; end it in .csv, .tsv, .jsonl, .parquet or .orc, "
                "end it in / for a folder, or use --output-format"
            )
        kind = kind or self._source_format
        ending = name.lower().rpartition(".")[2]
        if ending in COMPRESSIONS and (ending != "gz" or kind in _COLUMNAR):
            raise ValueError(
                f"{name} cannot be written; use .gz for text, and no more for the rest"
            )
        return kind

    def _dialect_for(self, kind: str, chosen: bool) -> Dialect:
        """The input's dialect, unless the caller chose a format that needs another separator."""
        if chosen and (kind == "tsv") != (self._dialect.sep == "\t"):
            quote = self._dialect.quote or '"'
            return replace(self._dialect, sep="\t" if kind == "tsv" else ",", quote=quote)
        return self._dialect

    def _lines(self, rows: DataFrame, kind: str, dialect: Dialect) -> tuple[bytes, DataFrame]:
        if kind == "jsonl":
            return b"", rendering.json_lines(rows)
        return dialect.header_line(rows.columns).encode(), rendering.csv_lines(rows, dialect)

    def _print(self, rows: DataFrame, kind: str) -> str:
        chosen = self._writing.output_format is not None
        if sys.stdout.isatty():
            self._runtime.progress.stop()
            if not chosen:
                return rendering.print_table(rows)
        header, lines = self._lines(rows, kind, self._dialect_for(kind, chosen))
        out = sys.stdout.buffer
        found = lines.toLocalIterator(prefetchPartitions=True)
        first = list(islice(found, 1))  # if Spark fails at once, not even the header is printed
        out.write(header)
        for (line,) in chain(first, found):
            out.write(line.encode() + b"\n")
        out.flush()
        return ""

    def _write(self, rows: DataFrame, destination: Destination, kind: str) -> None:
        folder, zipped = destination.parts_folder, destination.name.lower().endswith(".gz")
        dialect, header = self._dialect_for(kind, chosen=True), b""
        if kind in _COLUMNAR:
            # Unlike coalesce, a shuffle lets a split that is not pinned be scanned in parallel.
            single = rows.coalesce(1) if self._keeps_order else rows.repartition(1)
            whole = rows if destination.is_folder else single
            whole.write.option("maxRecordsPerFile", 0).format(kind).save(folder)
        else:
            header, lines = self._lines(rows, kind, dialect)
            if destination.is_folder and header:
                lines = rendering.with_header_in_each_part(lines, header)
            writer = lines.write.option("maxRecordsPerFile", 0)
            writer.text(folder, compression="gzip" if zipped else "none")
        if not destination.is_folder:
            destination.join_parts(gzip.compress(header) if zipped else header)
        elif kind not in _COLUMNAR:
            destination.fill_empty_parts(header)
            destination.rename_parts(".txt", f".{kind}")
