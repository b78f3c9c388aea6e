"""Local CSV in, with every value as it was typed.

Spark's reader misreads several common forms in silence. So local files are checked, parsed by Arrow
and handed to Spark as Parquet.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pv
from pyspark.sql import DataFrame, SparkSession

from spark_reservoir.cli.locations import local_files
from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read.csv_layout import MAX_ROW_BYTES, Layout, check_layout
from spark_reservoir.cli.read.staging import stage
from spark_reservoir.cli.read.text_files import is_utf8, open_bytes


def read_local(
    spark: SparkSession, roots: list[Path], sep: str, reading: Reading, scratch: Path
) -> DataFrame:
    """Folders named key=value below a root become text columns."""
    files = {file: _folder_values(file, root) for root in roots for file in local_files(root)}
    # Spark leaves files of no bytes for its empty partitions.
    files = {file: values for file, values in files.items() if file.stat().st_size} or files
    layouts = {file: check_layout(file, sep, reading) for file in files}
    columns = {file: [*layouts[file].names, *values] for file, values in files.items()}
    first, names = next(iter(columns.items()))
    for file, found in columns.items():
        if found != names:
            raise ValueError(
                f"{file} has the columns {found}, but {first} has {names}; "
                "give files with the same columns in the same order"
            )
    parsed = (_parse(file, layouts[file], files[file], sep, reading) for file in files)
    return stage(spark, chain.from_iterable(parsed), names, scratch)


def _folder_values(file: Path, root: Path) -> dict[str, str]:
    steps = (step.partition("=") for step in file.relative_to(root).parts[:-1])
    return {unquote(key): unquote(value) for key, equals, value in steps if equals}


def _parse(
    path: Path, layout: Layout, constants: dict[str, str], sep: str, reading: Reading
) -> Iterator[list[pa.Array]]:
    if not layout.has_rows:
        return
    names = [str(index) for index in range(len(layout.names))]
    with open_bytes(path) as data:
        batches = pv.open_csv(
            data,
            pv.ReadOptions(
                column_names=names,
                skip_rows=layout.lines_above,
                encoding="utf8" if is_utf8(reading.encoding) else reading.encoding,
                block_size=MAX_ROW_BYTES,
                use_threads=False,
            ),
            pv.ParseOptions(
                delimiter=sep,
                quote_char=reading.quote or False,
                newlines_in_values=True,
                # After check_layout, a row of another width can only be a blank one.
                invalid_row_handler=lambda _: "skip",
            ),
            pv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        for batch in batches:
            # A spreadsheet saves an empty row as separators alone.
            columns = batch.filter(reduce(pc.or_, map(pc.is_valid, batch.columns))).columns
            if null := reading.null_value:
                filled = (column.fill_null("") for column in columns)
                columns = [pc.if_else(pc.equal(column, null), None, column) for column in filled]
            for value in constants.values():
                text = pa.scalar(
                    None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string()
                )
                columns.append(pa.repeat(text, len(columns[0])))
            yield columns
