"""The INPUT arguments: their files and format, and the options that apply to them."""

from dataclasses import dataclass
from functools import cached_property

from spark_reservoir.cli.formats import FORMATS, format_of
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read.input_files import InputFiles
from spark_reservoir.cli.read.pipes import Pipe
from spark_reservoir.cli.read.text_files import HADOOP_COMPRESSIONS
from spark_reservoir.cli.read.text_tables import TextTable
from spark_reservoir.files.listing import DataFile

_TEXT = ("csv", "tsv", "jsonl")


@dataclass(frozen=True)
class Input:
    runtime: Runtime
    reading: Reading
    pipe: Pipe | None

    @cached_property
    def format(self) -> str:
        named = self.reading.format
        if named is not None and named.lower() not in FORMATS:
            return named  # a table or another Spark source, whose inputs need not be files
        names = [file.path for file in self._files.all]
        examples = {FORMATS[named.lower()] if named else format_of(name): name for name in names}
        if "parquet" in examples:
            self._files.check_no_table_format()
        if len(examples) > 1:
            one, other, *_ = examples.values()
            raise ValueError(
                f"the input mixes kinds of file, such as {one} and {other}; "
                "use a pattern such as 'folder/*.csv', or --format to read them all alike"
            )
        ((found, name),) = examples.items()
        if found == "xlsx":
            raise ValueError(f"{name} is a workbook, which cannot be read; save it as CSV")
        if found is None:
            raise ValueError(f"the name {name} shows no format; use --format, such as --format csv")
        self._files.warn_of_hidden_data(found)
        return found

    @property
    def files(self) -> list[DataFile]:
        return self._files.all

    @cached_property
    def text(self) -> TextTable:
        sep = None if self.format == "jsonl" else self._usual_sep
        return TextTable(self.files, self.reading, sep, self.pipe)

    @property
    def sep(self) -> str:
        if self.format in ("csv", "tsv") and self.is_parsed_here:
            return next(iter(self.text.layouts.values())).sep
        return self._usual_sep

    @property
    def _usual_sep(self) -> str:
        return self.reading.sep or ("\t" if self.format == "tsv" else ",")

    @property
    def patterns(self) -> list[str]:
        """The inputs as Spark's readers take them."""
        return self._for_spark[0]

    @property
    def options(self) -> dict[str, str]:
        """The options that Spark's readers need for those patterns, and the user's."""
        return {**self._for_spark[1], **self.reading.option}

    def check_options(self, writes_csv: bool) -> None:
        """Refuse the options that would have no effect."""
        reading, kind = self.reading, self.format
        unused: dict[str, object] = {}
        if kind not in _TEXT:
            unused |= {"--encoding": reading.encoding, "--skip-rows": reading.skip_rows}
        if kind not in ("csv", "tsv") and not writes_csv:
            unused |= {"--sep": reading.sep, "--quote": reading.quote != '"'}
            unused |= {"--null-value": reading.null_value, "--no-header": not reading.header}
        for flag in filter(unused.get, unused):
            raise ValueError(f"{flag} does not apply to {kind} input; leave it out")
        if reading.skip_rows and not self.is_parsed_here:
            raise ValueError(
                "--skip-rows needs local files and no --option; remove the lines instead"
            )

    def table_folders(self) -> list[str]:
        tables = map(self.runtime.spark.read.table, self.reading.inputs)
        return sorted({file.rpartition("/")[0] for table in tables for file in table.inputFiles()})

    @cached_property
    def _files(self) -> InputFiles:
        return InputFiles(self.runtime, self.reading)

    @cached_property
    def _for_spark(self) -> tuple[list[str], dict[str, str]]:
        if self.format not in FORMATS:
            return self._files.as_given(), {}
        return self._files.for_spark(self.format)

    @property
    def is_parsed_here(self) -> bool:
        """Python can parse the files, and hand their rows to Spark if need be."""
        return (
            self._files.are_here
            and not self.reading.option
            and not any(file.path.endswith(HADOOP_COMPRESSIONS) for file in self._files.all)
        )
