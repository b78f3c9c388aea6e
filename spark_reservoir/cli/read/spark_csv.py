"""CSV that Python cannot read for Spark goes through Spark's reader, at its strictest."""

import re
from functools import reduce
from operator import or_
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.csv_layout import check_header
from spark_reservoir.cli.read.text_files import is_utf8, wrong_encoding
from spark_reservoir.spark.columns import quoted

_UNNAMED = re.compile(r"_c\d+")
_JAVA_ENCODINGS = {"iso8859-1": "ISO-8859-1", "utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE"}


def read_with_spark(spark: SparkSession, paths: list[str], sep: str, reading: Reading) -> DataFrame:
    if reading.skip_rows:
        raise ValueError("--skip-rows needs local files and no --option; remove the lines instead")
    if any(path.lower().endswith(".zip") for path in paths):
        raise ValueError("a .zip needs a local Spark and no --option; unpack it first")
    encoding = "UTF-8" if is_utf8(reading.encoding) else str(reading.encoding)
    given = {key.lower(): value.lower() for key, value in reading.option.items()}
    # Spark cannot tell its null text from an empty cell. So it is given one that no file holds,
    # unless it must know the real one to infer types.
    leave_nulls = "nullvalue" in given or given.get("inferschema") == "true"
    options = {
        "sep": sep,
        "quote": reading.quote,
        "escape": reading.quote or "\0",
        "header": str(reading.header),
        "encoding": _JAVA_ENCODINGS.get(encoding, encoding),
        "nullValue": reading.null_value if leave_nulls else "\0",
        "multiLine": "true",
        "enforceSchema": "false",
        "mode": "FAILFAST",
        "unescapedQuoteHandling": "RAISE_ERROR",
        # Spark notices a ragged row only if it parses every column.
        "columnPruning": "false",
    }
    source = ", ".join(reading.inputs)

    def load(**overrides: bool) -> DataFrame:
        return (
            spark.read.options(**options).options(**reading.option).options(**overrides).csv(paths)
        )

    rows = load()
    check_header(source, [_UNNAMED.sub("", name) for name in rows.columns], sep, reading, line=1)
    names = rows.columns
    # Spark numbers blank and repeated names, and then finds that the header no longer matches.
    if reading.header and any(name.endswith(str(index)) for index, name in enumerate(names)):
        lines = load(header=False, inferSchema=False)
        (first,) = lines.select(*filter(_UNNAMED.fullmatch, lines.columns)).head(1)
        if list(first) != names[: len(first)]:
            header = _common_header(lines, source)
            rows, names = load(enforceSchema=True), [*header, *names[len(header) :]]
    rows = _checked(rows, source, reading)
    # Once Spark has read the real null text, a row of nulls may be a row of that text.
    if not (leave_nulls and given.get("nullvalue", reading.null_value)):
        rows = _with_nulls(rows, "" if leave_nulls else reading.null_value)
    return rows.toDF(*names)


def _common_header(lines: DataFrame, source: str) -> list[str]:
    cells = F.array(*filter(_UNNAMED.fullmatch, lines.columns))
    firsts = lines.groupBy(F.input_file_name()).agg(F.first(cells).alias("header"))
    headers = [
        [name or "" for name in row[0]] for row in firsts.select("header").distinct().head(2)
    ]
    if len(headers) > 1:
        raise ValueError(
            f"{source} has the columns {headers[0]} in one file and {headers[1]} in another; "
            "give files with the same columns in the same order"
        )
    return headers[0]


def _checked(rows: DataFrame, source: str, reading: Reading) -> DataFrame:
    texts = [F.col(quoted(f.name)) for f in rows.schema if isinstance(f.dataType, StringType)]
    fault: Column = F.lit(None).cast("string")
    if texts:
        mixed = f"{source} mixes line ends, which Spark's reader cannot follow; make them uniform"
        fault = F.when(texts[-1].endswith("\r"), mixed)
        if reading.encoding is None and "encoding" not in reading.option:
            fault = fault.when(
                F.concat_ws("", *texts).contains("\ufffd"), wrong_encoding(source, None)
            )
    error = F.raise_error(F.concat(F.lit("spark-reservoir: "), fault)).cast("boolean")
    return rows.where(F.when(fault.isNotNull(), error).otherwise(True))


def _with_nulls(rows: DataFrame, null_value: str) -> DataFrame:
    """Drop the empty rows. With a `null_value`, that text is null and an empty cell is not."""
    steps = (step for file in rows.inputFiles()[:1] for step in unquote(file).split("/")[:-1])
    from_folders = {unquote(step.partition("=")[0]) for step in steps if "=" in step}
    own = [name for name in rows.columns if name not in from_folders] or rows.columns
    cells = {name: F.col(quoted(name)) for name in own}
    rows = rows.where(reduce(or_, (cell.isNotNull() for cell in cells.values())))
    if not null_value:
        return rows
    null = F.lit(null_value)
    return rows.withColumns({n: F.nullif(F.coalesce(c, F.lit("")), null) for n, c in cells.items()})
