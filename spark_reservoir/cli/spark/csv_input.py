"""CSV that Python cannot read for Spark goes through Spark's reader, at its strictest."""

import re
from functools import reduce
from operator import or_
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructType

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.csv_layout import check_header
from spark_reservoir.cli.read.text_files import is_utf8, wrong_encoding
from spark_reservoir.files.listing import escaped
from spark_reservoir.spark.columns import quoted

_UNNAMED = re.compile(r"_c\d+")
_JAVA_ENCODINGS = {"iso8859-1": "ISO-8859-1", "utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE"}


def read_with_spark(spark: SparkSession, paths: list[str], sep: str, reading: Reading) -> DataFrame:
    encoding = "UTF-8" if is_utf8(reading.encoding) else str(reading.encoding)
    given = {key.lower(): value.lower() for key, value in reading.option.items()}
    # Spark reads both its null text and an empty cell as null. To keep them apart it is given a
    # null text that no file holds, unless it needs the real one to infer types.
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

    def load(**overrides: bool | str) -> DataFrame:
        return (
            spark.read.options(**options).options(**reading.option).options(**overrides).csv(paths)
        )

    rows = load()
    cells = [_UNNAMED.sub("", name) for name in rows.columns]
    written = sep.join(cells)
    if re.search("[,;\t|]", "".join(cells)):  # only the line itself shows whether that was quoted
        (written,) = spark.read.text(escaped(unquote(rows.inputFiles()[0]))).head() or [""]
    check_header(source, cells, written, sep, "" if reading.sep else None, reading, line=1)
    names = rows.columns
    # Spark numbers blank and repeated names, and then finds that the header no longer matches.
    if reading.header and any(name.endswith(str(index)) for index, name in enumerate(names)):
        lines = load(header=False, inferSchema=False)
        (first,) = lines.select(*filter(_UNNAMED.fullmatch, lines.columns)).head(1)
        if list(first) != names[: len(first)]:
            header = _common_header(lines, source)
            rows, names = load(enforceSchema=True), [*header, *names[len(header) :]]
    rows = _checked(rows, source, reading)
    if not leave_nulls:
        rows = _with_nulls(rows, reading.null_value)
    elif not given.get("nullvalue", reading.null_value):
        # A typed read gives nulls both for a blank row and for a row of quoted empty values. A
        # second read, as text, finds the latter. With any other null text, no row is dropped.
        texts = load(inferSchema=False, nullValue="\0", enforceSchema=True)
        rows = _with_nulls(rows, "").union(_empty_rows(_with_nulls(texts, ""), rows.schema))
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


def _own_cells(rows: DataFrame) -> dict[str, Column]:
    """The columns that come from the file, and not from its key=value folders."""
    steps = (step for file in rows.inputFiles()[:1] for step in unquote(file).split("/")[:-1])
    from_folders = {unquote(step.partition("=")[0]) for step in steps if "=" in step}
    own = [name for name in rows.columns if name not in from_folders] or rows.columns
    return {name: F.col(quoted(name)) for name in own}


def _empty_rows(texts: DataFrame, schema: StructType) -> DataFrame:
    """The rows whose cells are all empty, as nulls of the given types."""
    cells = _own_cells(texts)
    empty = texts.where(F.concat_ws("", *cells.values()) == "")
    values = (F.lit(None) if name in cells else F.col(quoted(name)) for name in texts.columns)
    return empty.select(*(v.cast(f.dataType) for v, f in zip(values, schema, strict=True)))


def _with_nulls(rows: DataFrame, null_value: str) -> DataFrame:
    """Drop the empty rows. With a `null_value`, that text is null and an empty cell is not."""
    cells = _own_cells(rows)
    rows = rows.where(reduce(or_, (cell.isNotNull() for cell in cells.values())))
    if not null_value:
        return rows
    null = F.lit(null_value)
    return rows.withColumns({n: F.nullif(F.coalesce(c, F.lit("")), null) for n, c in cells.items()})
