"""Local CSV in, with every value as it was typed.

Spark's reader misreads several common forms in silence. So local files are checked, parsed by Arrow
and handed to Spark as Parquet.
"""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pv
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.csv_layout import checked_blocks, column_names
from spark_reservoir.cli.read.staging import stage
from spark_reservoir.files.listing import DataFile


def read_local(
    spark: SparkSession, files: list[DataFile], sep: str, reading: Reading, scratch: Path
) -> DataFrame:
    # Spark leaves files of no bytes for its empty partitions.
    files = [file for file in files if Path(file.path).stat().st_size] or files
    names = column_names(Path(files[0].path), sep, reading)
    for file in files[1:]:
        if (found := column_names(Path(file.path), sep, reading)) != names:
            raise ValueError(
                f"{file.path} has the columns {found}, but {files[0].path} has {names}; "
                "give files with the same columns in the same order"
            )

    def parse(path: Path) -> Iterator[list[pa.Array]]:
        for text in filter(None, checked_blocks(path, sep, reading)):
            yield _parse(text, len(names), sep, reading)

    return stage(spark, files, parse, names, scratch)


def _parse(text: str, width: int, sep: str, reading: Reading) -> list[pa.Array]:
    # Arrow's threads can outlive this call, and they abort the process if they still hold a Python
    # object when it exits. So the text is copied into Arrow's own memory.
    data = pa.BufferOutputStream()
    data.write(b"\n")  # or Arrow would take a U+FEFF in the first cell for a byte order mark
    data.write(text.encode())
    block, names = data.getvalue(), [str(index) for index in range(width)]
    table = pv.read_csv(
        pa.BufferReader(block),
        # Arrow drops the LF of a quoted CRLF that spans two of its blocks, so it gets only one.
        pv.ReadOptions(column_names=names, block_size=block.size + 1, use_threads=False),
        pv.ParseOptions(delimiter=sep, quote_char=reading.quote or False, newlines_in_values=True),
        pv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    # A spreadsheet saves an empty row as separators alone.
    columns = table.filter(reduce(pc.or_, map(pc.is_valid, table.columns))).columns
    if null := reading.null_value:
        filled = (column.fill_null("") for column in columns)
        columns = [pc.if_else(pc.equal(column, null), None, column) for column in filled]
    return list(columns)
