"""Rows as a table on a terminal."""

from collections.abc import Sequence

from spark_reservoir.cli.process.failures import printable

TABLE_ROWS, _CELL_WIDTH = 200, 40


def print_table(names: list[str], rows: Sequence[Sequence[str | None]]) -> str:
    """Print what fits, and return a note on anything that did not."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = [[printable(cell or "") for cell in row] for row in [names, *rows[:TABLE_ROWS]]]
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
    cuts = [f"the first {TABLE_ROWS} rows"] * (len(rows) > TABLE_ROWS)
    cuts += [f"{len(table.columns)} of {len(names)} columns"] * (len(table.columns) < len(names))
    return f" (showing {' and '.join(cuts)}; use -o or a pipe for all)" if cuts else ""
