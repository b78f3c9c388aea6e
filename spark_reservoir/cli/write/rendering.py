"""Rows as text: lines of CSV or JSON, and a table for a terminal."""

import re
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.cli.process.failures import printable
from spark_reservoir.cli.read.json_input import LINE
from spark_reservoir.spark.columns import quoted

_TABLE_ROWS, _CELL_WIDTH = 200, 40
# Spark's default drops microseconds.
_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
_TIMES = {"timestampFormat": f"{_TIME}XXX", "timestampNTZFormat": _TIME}


@dataclass(frozen=True)
class Dialect:
    """CSV goes out the way it came in."""

    sep: str = ","
    quote: str = '"'
    null_value: str = ""
    header: bool = True

    @property
    def options(self) -> dict[str, str]:
        return {
            "sep": self.sep,
            "quote": self.quote,
            "escape": self.quote or "\0",
            "comment": "\x01",  # or a row that starts with # would gain quotes
            "nullValue": self.null_value,
            "emptyValue": "" if self.null_value else self.quote * 2,
            "ignoreLeadingWhiteSpace": "false",
            "ignoreTrailingWhiteSpace": "false",
            **_TIMES,
        }

    def header_line(self, names: list[str]) -> str:
        if not self.header:
            return ""
        if not self.quote:
            return self.sep.join(names) + "\n"
        return (self.sep.join(map(self._header_cell, names)) or self.quote * 2) + "\n"

    def _header_cell(self, name: str) -> str:
        """Any common separator is quoted, or a reader could take it for this file's."""
        if re.search(f"[,;\t|\r\n{re.escape(self.sep + self.quote)}]", name):
            return self.quote + name.replace(self.quote, self.quote * 2) + self.quote
        return name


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
    """Readers skip a line of separators alone, or of spaces. So such a row's cells are quoted."""
    lines = _csv_cells(rows, dialect).select(F.to_csv(F.struct("*"), dialect.options).alias("line"))
    line, quote, gaps = F.col("line"), dialect.quote, len(rows.columns) - 1
    if gaps:
        blank, kept = line == dialect.sep * gaps, F.lit(dialect.sep.join([quote * 2] * (gaps + 1)))
    else:
        blank, kept = ~line.rlike(r"\S"), F.concat(F.lit(quote), line, F.lit(quote))
    if not quote:
        lost = "with --quote none, a row of empty values would be a blank line; add --null-value"
        blank, kept = line == dialect.sep * gaps, F.raise_error(f"spark-reservoir: {lost}")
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
    added = rows.columns[rows.columns.index(LINE) + 1 :]
    if not added:
        return rows.select(LINE)
    opened = F.regexp_replace(LINE, r"\s*\}\s*$", "")
    comma = F.when(opened.rlike(r"^\s*\{$"), "").otherwise(",")
    fields = F.regexp_replace(F.to_json(F.struct(*map(quoted, added)), options), r"^\{", "")
    return rows.select(F.concat(opened, comma, fields))


def print_table(rows: DataFrame) -> str:
    """Print what fits on the terminal, and return a note on anything that did not."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    flat = flattened(rows)
    found = flat.select(*(F.col(name).cast("string") for name in flat.columns)).head(
        _TABLE_ROWS + 1
    )
    shown = [
        [printable(cell or "") for cell in row] for row in [rows.columns, *found[:_TABLE_ROWS]]
    ]
    console, table = Console(), Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    room = console.width
    for column in zip(*shown, strict=True):
        width = min(max(map(cell_len, column)), _CELL_WIDTH)
        room -= width + 1
        if room < -1 and table.columns:
            break
        table.add_column(Text(column[0]), no_wrap=True, max_width=_CELL_WIDTH)
    for row in shown[1:]:
        table.add_row(*map(Text, row[: len(table.columns)]))
    console.print(table)
    cuts = [f"the first {_TABLE_ROWS} rows"] * (len(found) > _TABLE_ROWS)
    cuts += [f"{len(table.columns)} of {len(rows.columns)} columns"] * (
        len(table.columns) < len(rows.columns)
    )
    return f" (showing {' and '.join(cuts)}; use -o or a pipe for all)" if cuts else ""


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
