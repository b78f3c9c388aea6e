"""From an `Input` to a DataFrame."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pyspark.sql import DataFrame

from spark_reservoir.cli.read.inputs import Input
from spark_reservoir.cli.read.text_files import is_utf8
from spark_reservoir.cli.spark import csv_input, json_input
from spark_reservoir.cli.spark.staging import stage


def read(source: Input, keep_json_lines: bool = False) -> DataFrame:
    spark, reading, kind = source.runtime.spark, source.reading, source.format
    source.runtime.progress.say("Reading")
    if kind in ("csv", "tsv"):
        if source.is_parsed_here:
            return _staged(source)
        given = replace(reading, option=source.options)
        return csv_input.read_with_spark(spark, source.patterns, source.sep, given)
    if kind == "jsonl" and not reading.option:
        if source.is_parsed_here:
            lines = _staged(source)
        else:
            given = replace(reading, option=source.options)
            lines = json_input.spark_lines(spark, source.patterns, given)
        return json_input.parse(lines, ", ".join(reading.inputs), keep_json_lines)
    if kind == "table":
        first, *others = map(
            spark.read.options(**reading.option).table, dict.fromkeys(reading.inputs)
        )
        for other in others:
            first = first.unionByName(other)
        return first
    reader, paths = spark.read.format(kind), source.patterns
    if kind == "jsonl":
        reader = reader.format("json").option("mode", "FAILFAST")
        if not is_utf8(reading.encoding):
            reader = reader.option("encoding", reading.encoding)
    return reader.options(**source.options).load(paths if paths[1:] else paths[0])


def _staged(source: Input) -> DataFrame:
    """Spark loads its SQL engine, which takes seconds, while Python parses the input."""
    spark, text = source.runtime.spark, source.text
    with ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: spark.range(0, 1, 1, 1).selectExpr("id + 1").collect())
        return stage(spark, text.batches(), text.names, source.runtime.scratch)
