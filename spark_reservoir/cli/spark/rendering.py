"""Rows as text: cells, and lines of CSV or JSON."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.cli.read.json_lines import LINE, first_added
from spark_reservoir.cli.write.dialects import ROW_LOST, Dialect
from spark_reservoir.spark.columns import quoted

# Spark's default drops microseconds.
_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
_TIMES = {"timestampFormat": f"{_TIME}XXX", "timestampNTZFormat": _TIME}


def _options(dialect: Dialect) -> dict[str, str]:
    return {
        "sep": dialect.sep,
        "quote": dialect.quote,
        "escape": dialect.quote or "\0",
        "comment": "\x01",  # or a row that starts with # would gain quotes
        "nullValue": dialect.null_value,
        "emptyValue": "" if dialect.null_value else dialect.quote * 2,
        "ignoreLeadingWhiteSpace": "false",
        "ignoreTrailingWhiteSpace": "false",
        **_TIMES,
    }


def flattened(rows: DataFrame) -> DataFrame:
    """Columns c0, c1, ... of types that CSV can hold: nested values as JSON, bytes as hex."""
    numbered = rows.toDF(*(f"c{index}" for index in range(len(rows.columns))))
    return numbered.select(*(_flat(field).alias(field.name) for field in numbered.schema))


def _csv_cells(rows: DataFrame, dialect: Dialect) -> DataFrame:
    flat = flattened(rows)
    if len(flat.columns) > 1 or dialect.null_value:
        return flat
    # Spark's to_csv fails on a lone null, so that is written as empty text.
    pattern = _TIMES.get(f"{flat.dtypes[0][1].replace('_ntz', 'NTZ')}Format")
    text = F.date_format("c0", pattern) if pattern else F.col("c0").cast("string")
    return flat.select(F.coalesce(text, F.lit("")).alias("c0"))


def csv_lines(rows: DataFrame, dialect: Dialect) -> DataFrame:
    lines = _csv_cells(rows, dialect).select(
        F.to_csv(F.struct("*"), _options(dialect)).alias("line")
    )
    line, quote, gaps = F.col("line"), dialect.quote, len(rows.columns) - 1
    if gaps:
        blank, kept = line == dialect.sep * gaps, F.lit(dialect.sep.join([quote * 2] * (gaps + 1)))
    else:
        blank, kept = ~line.rlike(r"\S"), F.concat(F.lit(quote), line, F.lit(quote))
    if not quote:
        blank, kept = line == dialect.sep * gaps, F.raise_error(f"spark-reservoir: {ROW_LOST}")
    return lines.select(F.when(blank, kept).otherwise(line).alias("line"))


def with_header_in_each_part(lines: DataFrame, header: bytes) -> DataFrame:
    # The low 33 bits of this id count the rows of a partition.
    is_first = F.monotonically_increasing_id() % 2**33 == 0
    return lines.select(F.concat(F.when(is_first, header.decode()).otherwise(""), "line"))


def json_lines(rows: DataFrame) -> DataFrame:
    """Lines that were kept go out as they came in, with any columns after them added."""
    options = {"ignoreNullFields": "false", **_TIMES}
    if LINE not in rows.columns:
        return rows.select(F.to_json(F.struct("*"), options))
    added = rows.columns[first_added(rows.columns) :]
    if not added:
        return rows.select(LINE)
    opened = F.regexp_replace(LINE, r"\s*\}\s*$", "")
    comma = F.when(opened.rlike(r"^\s*\{$"), "").otherwise(",")
    fields = F.regexp_replace(F.to_json(F.struct(*map(quoted, added)), options), r"^\{", "")
    return rows.select(F.concat(opened, comma, fields))


def cells(rows: DataFrame, keep_numbers: bool = False) -> DataFrame:
    flat, kept = flattened(rows), (T.NumericType, T.BooleanType) * keep_numbers
    fields = zip(flat.columns, rows.schema, strict=True)
    return flat.select(
        *(
            F.col(n).cast(f.dataType if isinstance(f.dataType, kept) else "string")
            for n, f in fields
        )
    )


def _flat(field: T.StructField) -> Column:
    column, kind = F.col(field.name), field.dataType
    if isinstance(kind, T.BinaryType):
        return F.hex(column)
    if isinstance(kind, T.NullType | T.DecimalType):
        return column.cast("string")
    if isinstance(kind, T.UserDefinedType):
        column = F.unwrap_udt(column)
    elif isinstance(kind, T.AtomicType) and kind.typeName() != "variant":
        return column
    return F.to_json(column, {"ignoreNullFields": "false", **_TIMES})
