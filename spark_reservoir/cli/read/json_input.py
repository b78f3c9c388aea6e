"""JSON Lines in. Where the output is JSON Lines too, each line travels as it was written."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.json_fields import typed_fields
from spark_reservoir.cli.read.staging import stage
from spark_reservoir.cli.read.text_files import is_utf8, open_text
from spark_reservoir.files.listing import DataFile
from spark_reservoir.spark.columns import quoted

LINE = "_spark_reservoir_line"

_BATCH_CHARACTERS = 2**23


def local_lines(
    spark: SparkSession, files: list[DataFile], reading: Reading, scratch: Path
) -> DataFrame:
    def batches(path: Path) -> Iterator[list[pa.Array]]:
        with open_text(path, reading.encoding) as text:
            for _ in islice(text, reading.skip_rows):
                pass
            while lines := text.readlines(_BATCH_CHARACTERS):
                yield [
                    pa.array([line.rstrip("\r\n") for line in lines if line.strip()], pa.string())
                ]

    return stage(spark, files, batches, [LINE], scratch)


def spark_lines(spark: SparkSession, paths: list[str], reading: Reading) -> DataFrame:
    if not is_utf8(reading.encoding):
        raise ValueError("--encoding needs local JSON Lines; use --option encoding=NAME")
    return (
        spark.read.options(**reading.option)
        .text(paths)
        .withColumnRenamed("value", LINE)
        .where(F.col(LINE).rlike(r"\S"))
    )


def parse(lines: DataFrame, source: str, keep_lines: bool) -> DataFrame:
    line = F.col(LINE)
    # Spark's parser would read the first of two objects on a line, or every item of an array.
    listed = F.concat(F.lit("["), line, F.lit("]"))
    items = F.from_json(listed, "array<string>", {"allowSingleQuotes": "false"})
    is_object = line.rlike(r"^\s*\{[\s\S]*\}\s*$") & F.size(items).eqNullSafe(1)
    for (text,) in lines.select(LINE).where(~is_object).head(1):
        raise ValueError(
            f"{source} has a line that is not one JSON object: {text[:60]!r}; mend it, or use "
            "--skip-rows for a title, --encoding for another encoding, or "
            "--option multiLine=true for one JSON document"
        )
    text, schema = typed_fields(lines.select(LINE), source, keep_lines)
    others = [quoted(name) for name in lines.columns if name not in (LINE, *schema.names)]
    rows = lines.select(F.from_json(text, schema).alias(f"{LINE}_parsed"), *others, LINE)
    return rows.select(f"{LINE}_parsed.*", *([LINE] if keep_lines else []), *others)
