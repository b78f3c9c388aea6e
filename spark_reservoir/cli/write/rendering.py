"""Rows as text: lines of CSV or JSON, and a table for a terminal."""

import csv
import io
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
        line = io.StringIO()
        csv.writer(line, delimiter=self.sep, quotechar=self.quote).writerow(names)
        return line.getvalue().removesuffix("\r\n") + "\n"


def flattened(rows: DataFrame) -> DataFrame:
    """Columns c0, c1, ... of types that CSV can hold: nested values as JSON, bytes as hex."""
    numbered = rows.toDF(*(f"c{index}" for index in range(len(rows.columns))))
    return numbered.select(*(_flat(field).alias(field.name) for field in numbered.schema))


def csv_cells(rows: DataFrame, dialect: Dialect) -> DataFrame:
    flat = flattened(rows)
    if len(flat.columns) > 1 or dialect.null_value:
        return flat
    # A lone null would be a blank line, which is no row. So it is written as empty text.
    pattern = _TIMES.get(f"{flat.dtypes[0][1].replace('_ntz', 'NTZ')}Format")
    text = F.date_format("c0", pattern) if pattern else F.col("c0").cast("string")
    return flat.select(F.coalesce(text, F.lit("")).alias("c0"))


def csv_lines(rows: DataFrame, dialect: Dialect) -> DataFrame:
    return csv_cells(rows, dialect).select(F.to_csv(F.struct("*"), dialect.options))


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
