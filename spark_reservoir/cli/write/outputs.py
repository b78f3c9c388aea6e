"""Where results go, and in what formats. Either all files are written, or none."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from threading import Event

from spark_reservoir.cli.formats import COMPRESSIONS, FORMATS, format_of
from spark_reservoir.cli.options import Writing
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.json_lines import first_added
from spark_reservoir.cli.write.destinations import Destination
from spark_reservoir.cli.write.dialects import Dialect

COLUMNAR = ("parquet", "orc")
_BINARY = (*COLUMNAR, "xlsx")


class Output:
    """Made before any row is read, so that a mistake in -o costs no time."""

    def __init__(self, runtime: Runtime, writing: Writing, source: Input | str) -> None:
        """`source` is the input, or the path of the store that the rows come from."""
        self.runtime, self._writing = runtime, writing
        self._dialect, self._source_format = Dialect(), "parquet"
        inputs = [source] if isinstance(source, str) else list(source.reading.inputs)
        if isinstance(source, Input):
            self._source_format = FORMATS.get(source.format, "parquet")
            inputs = source.table_folders() if source.format == "table" else inputs
        self.destinations: list[Destination] = []
        for name in writing.output if writing.output != ("-",) else ():
            destination = Destination(runtime, name)
            destination.check(inputs, self.destinations, writing.overwrite)
            self.destinations.append(destination)
        piped = "jsonl" if self._source_format == "jsonl" else "csv"
        self.formats = list(map(self._format, self.destinations)) or [
            writing.output_format or piped
        ]
        if not self.destinations and self.formats[0] in _BINARY:
            raise ValueError(f"{self.formats[0]} cannot go to standard output; add -o")
        self.is_table = not self.destinations and not writing.output_format and sys.stdout.isatty()
        # Lines of JSON then go out as they came in.
        self.keeps_lines = set(self.formats) == {"jsonl"} and not self.is_table
        if isinstance(source, Input):
            source.check_options(writes_csv=bool({"csv", "tsv"} & set(self.formats)))
            reading = source.reading
            self._dialect = Dialect(source.sep, reading.quote, reading.null_value, reading.header)

    def dialect(self, kind: str) -> Dialect:
        """The input's dialect, unless the caller chose a format that needs another separator."""
        chosen = self.destinations or self._writing.output_format
        if chosen and (kind == "tsv") != (self._dialect.sep == "\t"):
            quote = self._dialect.quote or '"'
            return replace(self._dialect, sep="\t" if kind == "tsv" else ",", quote=quote)
        return self._dialect

    def check_names(self, names: list[str]) -> None:
        names = names[first_added(names) :]
        for kind in {"jsonl", *COLUMNAR} & set(self.formats):
            counts = Counter(names if kind == "jsonl" else map(str.lower, names))
            for name in (name for name, count in counts.items() if count > 1):
                raise ValueError(
                    f"{counts[name]} columns are named {name!r}, which {kind} cannot hold; "
                    "rename them, or write CSV"
                )

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Move what the block writes into place, or leave no trace of it."""
        self.runtime.progress.say("Writing")
        if not self.destinations and sys.stdout.isatty():
            self.runtime.progress.stop()
        published = Event()
        with ExitStack() as workspaces:
            for destination in self.destinations:
                self.runtime.afterwards.callback(destination.sweep, published)
                workspaces.callback(destination.clear, published)
            yield
            with ExitStack() as undo:
                for destination in self.destinations:
                    destination.publish(undo)
                undo.pop_all()
            published.set()

    def _format(self, destination: Destination) -> str:
        name = destination.name
        kind = self._writing.output_format or format_of(name.rstrip("/"))
        if kind is None and not destination.is_folder:
            raise ValueError(
                f"the name {name} shows no format; end it in .csv, .tsv, .jsonl, .xlsx, .parquet "
                "or .orc, end it in / for a folder, or use --output-format"
            )
        kind = kind or self._source_format
        ending = name.lower().rpartition(".")[2]
        if ending in COMPRESSIONS and (ending != "gz" or kind in _BINARY):
            raise ValueError(
                f"{name} cannot be written; use .gz for text, and no more for the rest"
            )
        if kind == "xlsx" and destination.is_folder:
            raise ValueError(f"{name} is a folder, and a sheet is one file; end it in .xlsx")
        return kind


def counted(counts: list[int]) -> str:
    text = " + ".join(f"{count:,}" for count in counts)
    return "1 row" if text == "1" else f"{text} rows"
