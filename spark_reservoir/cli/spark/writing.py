"""From DataFrames to files, folders or standard output."""

import gzip
import sys
from itertools import chain, islice

from pyspark.sql import DataFrame

from spark_reservoir.cli.spark import rendering
from spark_reservoir.cli.write import sheets
from spark_reservoir.cli.write.destinations import Destination
from spark_reservoir.cli.write.outputs import COLUMNAR, Output, counted
from spark_reservoir.cli.write.terminal import TABLE_ROWS, print_table


def write(output: Output, results: list[DataFrame], keeps_order: bool = False) -> str:
    """Write each result to its place, and return how many rows they have."""
    output.check_names(results[0].columns)
    counts = [rows.count() for rows in results]
    with output.publishing():
        if not output.destinations:
            return counted(counts) + _print(output, results[0])
        try:
            for rows, count, destination, kind in zip(
                results, counts, output.destinations, output.formats, strict=True
            ):
                if kind == "xlsx":
                    sheets.check_size(destination.name, count, len(rows.columns))
                    cells = rendering.cells(rows, keep_numbers=True).toLocalIterator()
                    destination.put(sheets.workbook(rows.columns, cells, output.runtime.scratch))
                else:
                    _write(output, rows, destination, kind, keeps_order)
        except BaseException:
            output.runtime.spark.sparkContext.cancelAllJobs()
            raise
    return counted(counts)


def _lines(output: Output, rows: DataFrame, kind: str) -> tuple[bytes, DataFrame]:
    if kind == "jsonl":
        return b"", rendering.json_lines(rows)
    dialect = output.dialect(kind)
    return dialect.header_line(rows.columns), rendering.csv_lines(rows, dialect)


def _print(output: Output, rows: DataFrame) -> str:
    if output.is_table:
        return print_table(rows.columns, rendering.cells(rows).head(TABLE_ROWS + 1))
    header, lines = _lines(output, rows, output.formats[0])
    out = sys.stdout.buffer
    found = lines.toLocalIterator(prefetchPartitions=True)
    first = list(islice(found, 1))  # if Spark fails at once, not even the header is printed
    out.write(header)
    for (line,) in chain(first, found):
        out.write(line.encode() + b"\n")
    out.flush()
    return ""


def _write(
    output: Output, rows: DataFrame, destination: Destination, kind: str, keeps_order: bool
) -> None:
    folder, zipped, header = destination.parts_folder, destination.name.lower().endswith(".gz"), b""
    if kind in COLUMNAR:
        # Unlike coalesce, a shuffle lets a split that is not pinned be scanned in parallel.
        single = rows.coalesce(1) if keeps_order else rows.repartition(1)
        whole = rows if destination.is_folder else single
        whole.write.option("maxRecordsPerFile", 0).format(kind).save(folder)
    else:
        header, lines = _lines(output, rows, kind)
        if destination.is_folder and header:
            lines = rendering.with_header_in_each_part(lines, header)
        writer = lines.write.option("maxRecordsPerFile", 0)
        writer.text(folder, compression="gzip" if zipped else "none")
    if not destination.is_folder:
        destination.join_parts(gzip.compress(header) if zipped else header)
    elif kind not in COLUMNAR:
        destination.finish_text_parts(header, kind)
