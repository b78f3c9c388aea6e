"""JSON Lines in. Where the output is JSON Lines too, each line travels as it was written."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.json_lines import LINE, not_an_object
from spark_reservoir.cli.read.text_files import is_utf8
from spark_reservoir.cli.spark.json_fields import typed_fields
from spark_reservoir.spark.columns import quoted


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
        raise not_an_object(source, text)
    text, schema = typed_fields(lines.select(LINE), source, keep_lines)
    others = [quoted(name) for name in lines.columns if name not in (LINE, *schema.names)]
    rows = lines.select(F.from_json(text, schema).alias(f"{LINE}_parsed"), *others, LINE)
    return rows.select(f"{LINE}_parsed.*", *([LINE] if keep_lines else []), *others)
