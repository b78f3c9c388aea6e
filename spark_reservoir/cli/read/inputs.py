"""From INPUT arguments to a DataFrame."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pyspark.sql import DataFrame

from spark_reservoir.cli.locations import (
    FORMATS,
    file_names,
    format_of,
    local_files,
    local_path,
    local_roots,
)
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.cli.read import csv_input, json_input, spark_csv
from spark_reservoir.parquet.table_formats import check_plain_parquet
from spark_reservoir.spark.paths import escaped


@dataclass(frozen=True)
class Input:
    runtime: Runtime
    reading: Reading

    @cached_property
    def format(self) -> str:
        named = self.reading.format
        if named is not None and named.lower() not in FORMATS:
            return named  # a table or another Spark source, whose inputs need not be files
        spark = self.runtime.spark
        files = [name for path in self.reading.inputs for name in file_names(spark, path)]
        examples = {FORMATS[named.lower()] if named else format_of(name): name for name in files}
        if "parquet" in examples:
            check_plain_parquet(spark, self.patterns)
        if len(examples) > 1:
            one, other, *_ = examples.values()
            raise ValueError(
                f"the input mixes kinds of file, such as {one} and {other}; "
                "use a pattern such as 'folder/*.csv', or --format to read them all alike"
            )
        ((found, name),) = examples.items()
        if found is None:
            raise ValueError(f"the name {name} shows no format; use --format, such as --format csv")
        return found

    @property
    def sep(self) -> str:
        return self.reading.sep or ("\t" if self.format == "tsv" else ",")

    @cached_property
    def patterns(self) -> list[str]:
        """The inputs as Spark's readers take them, each once."""
        patterns = []
        for path, local in zip(self.reading.inputs, self._local_paths, strict=True):
            roots = [] if local is None else local_roots(local)
            patterns += [escaped(f"file:{root.resolve()}") for root in roots] or [path]
        return list(dict.fromkeys(patterns))

    @cached_property
    def options(self) -> dict[str, str]:
        """Options for Spark's readers, which would skip a subfolder not named key=value."""
        files = (file.relative_to(root) for root in self._roots for file in local_files(root))
        plain = self.format in FORMATS and any(
            "=" not in step for file in files for step in file.parts[:-1]
        )
        return {**({"recursiveFileLookup": "true"} if plain else {}), **self.reading.option}

    def table_folders(self) -> list[str]:
        tables = map(self.runtime.spark.read.table, self.reading.inputs)
        return sorted({file.rpartition("/")[0] for table in tables for file in table.inputFiles()})

    def read(self, keep_json_lines: bool = False) -> DataFrame:
        spark, reading, scratch = self.runtime.spark, self.reading, self.runtime.scratch
        kind = self.format
        self.runtime.progress.say("Reading")
        if kind in ("csv", "tsv"):
            if roots := self._roots_to_stage:
                with self.runtime.warming_up():
                    return csv_input.read_local(spark, roots, self.sep, reading, scratch)
            return spark_csv.read_with_spark(
                spark, self.patterns, self.sep, replace(reading, option=self.options)
            )
        if kind == "jsonl" and not reading.option:
            roots = self._roots_to_stage
            # Spark's text reader turns key=value folders into columns.
            if roots and not any(next(root.glob("*=*/"), None) for root in roots):
                with self.runtime.warming_up():
                    lines = json_input.local_lines(spark, roots, reading, scratch)
            else:
                lines = json_input.spark_lines(
                    spark, self.patterns, replace(reading, option=self.options)
                )
            return json_input.parse(lines, ", ".join(reading.inputs), keep_json_lines)
        reader = spark.read.option("mode", "FAILFAST") if kind == "jsonl" else spark.read
        reader = reader.options(**self.options)
        if kind == "table":
            first, *others = map(reader.table, reading.inputs)
            for other in others:
                first = first.unionByName(other)
            return first
        paths = self.patterns
        return reader.format("json" if kind == "jsonl" else kind).load(
            paths if paths[1:] else paths[0]
        )

    @cached_property
    def _local_paths(self) -> list[Path | None]:
        return [local_path(self.runtime.spark, path) for path in self.reading.inputs]

    @cached_property
    def _roots(self) -> list[Path]:
        """The local files and folders that the inputs name, each once."""
        roots = (root for path in self._local_paths if path for root in local_roots(path))
        return list({root.resolve(): root for root in roots}.values())

    @property
    def _roots_to_stage(self) -> list[Path]:
        """The inputs, if Python can read them for Spark."""
        if self.reading.option or not self.runtime.shares_our_disk or None in self._local_paths:
            return []
        return self._roots
