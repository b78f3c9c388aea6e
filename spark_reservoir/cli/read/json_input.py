"""JSON Lines in. Where the output is JSON Lines too, each line travels as it was written."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.cli.locations import local_files
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.staging import stage
from spark_reservoir.cli.read.text_files import is_utf8, open_text
from spark_reservoir.spark.columns import quoted

LINE = "_spark_reservoir_line"

_BATCH_LINES = 20_000


def local_lines(
    spark: SparkSession, roots: list[Path], reading: Reading, scratch: Path
) -> DataFrame:
    def batches() -> Iterator[list[pa.Array]]:
        for file in (file for root in roots for file in local_files(root)):
            with open_text(file, reading.encoding) as text:
                lines = (line.rstrip("\r\n") for line in islice(text, reading.skip_rows, None))
                written = filter(str.strip, lines)
                while batch := list(islice(written, _BATCH_LINES)):
                    yield [pa.array(batch, pa.string())]

    return stage(spark, batches(), [LINE], scratch)


def spark_lines(spark: SparkSession, paths: list[str], reading: Reading) -> DataFrame:
    if reading.skip_rows or not is_utf8(reading.encoding):
        raise ValueError("--skip-rows and --encoding need local JSON; use --option encoding=NAME")
    return (
        spark.read.options(**reading.option)
        .text(paths)
        .withColumnRenamed("value", LINE)
        .where(F.col(LINE).rlike(r"\S"))
    )


def parse(lines: DataFrame, source: str, keep_lines: bool) -> DataFrame:
    spark: Any = lines.sparkSession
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
    # PySpark infers a schema only from an RDD, which would send every line through Python.
    strings = getattr(lines.select(LINE)._jdf, "as")(
        spark._jvm.org.apache.spark.sql.Encoders.STRING()
    )
    schema = DataFrame(spark._jsparkSession.read().json(strings), spark).schema
    if not schema.fields:
        raise ValueError(f"{source} holds no JSON fields")
    others = [quoted(name) for name in lines.columns if name not in (LINE, *schema.names)]
    rows = lines.select(F.from_json(line, schema).alias(f"{LINE}_parsed"), *others, LINE)
    return rows.select(f"{LINE}_parsed.*", *([LINE] if keep_lines else []), *others)
