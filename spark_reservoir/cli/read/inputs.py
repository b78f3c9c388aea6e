"""From INPUT arguments to a DataFrame."""

from dataclasses import dataclass, replace
from functools import cached_property

from pyspark.sql import DataFrame

from spark_reservoir.cli.formats import FORMATS, format_of
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read import csv_input, json_input, spark_csv
from spark_reservoir.cli.read.input_files import InputFiles
from spark_reservoir.cli.read.text_files import HADOOP_COMPRESSIONS, is_utf8

_TEXT = ("csv", "tsv", "jsonl")


@dataclass(frozen=True)
class Input:
    runtime: Runtime
    reading: Reading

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
        if found is None:
            raise ValueError(f"the name {name} shows no format; use --format, such as --format csv")
        self._files.warn_of_hidden_data(found)
        return found

    @property
    def sep(self) -> str:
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
        if reading.skip_rows and not self._is_staged:
            raise ValueError(
                "--skip-rows needs local files and no --option; remove the lines instead"
            )

    def table_folders(self) -> list[str]:
        tables = map(self.runtime.spark.read.table, self.reading.inputs)
        return sorted({file.rpartition("/")[0] for table in tables for file in table.inputFiles()})

    def read(self, keep_json_lines: bool = False) -> DataFrame:
        spark, reading, scratch = self.runtime.spark, self.reading, self.runtime.scratch
        kind = self.format
        self.runtime.progress.say("Reading")
        if kind in ("csv", "tsv"):
            if self._is_staged:
                with self.runtime.warming_up():
                    return csv_input.read_local(spark, self._files.all, self.sep, reading, scratch)
            return spark_csv.read_with_spark(
                spark, self.patterns, self.sep, replace(reading, option=self.options)
            )
        if kind == "jsonl" and not reading.option:
            if self._is_staged:
                with self.runtime.warming_up():
                    lines = json_input.local_lines(spark, self._files.all, reading, scratch)
            else:
                lines = json_input.spark_lines(
                    spark, self.patterns, replace(reading, option=self.options)
                )
            return json_input.parse(lines, ", ".join(reading.inputs), keep_json_lines)
        if kind == "table":
            first, *others = map(
                spark.read.options(**reading.option).table, dict.fromkeys(reading.inputs)
            )
            for other in others:
                first = first.unionByName(other)
            return first
        reader, paths = spark.read.format(kind), self.patterns
        if kind == "jsonl":
            reader = reader.format("json").option("mode", "FAILFAST")
            if not is_utf8(reading.encoding):
                reader = reader.option("encoding", reading.encoding)
        return reader.options(**self.options).load(paths if paths[1:] else paths[0])

    @cached_property
    def _files(self) -> InputFiles:
        return InputFiles(self.runtime, self.reading)

    @cached_property
    def _for_spark(self) -> tuple[list[str], dict[str, str]]:
        if self.format not in FORMATS:
            return self._files.as_given(), {}
        return self._files.for_spark(self.format)

    @property
    def _is_staged(self) -> bool:
        """Python parses the files, and hands their rows to Spark."""
        return (
            self._files.are_here
            and not self.reading.option
            and not any(file.path.endswith(HADOOP_COMPRESSIONS) for file in self._files.all)
        )
