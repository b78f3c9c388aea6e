"""Rows as an Excel sheet, in which text stays text: never a formula, a link, a number or a date."""

import io
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

# These are Excel's limits. The header takes one more row.
MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS, _MAX_DIGITS = 2**20 - 1, 2**14, 32_767, 15


def check_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > _MAX_COLUMNS:
        raise ValueError(
            f"{name} would have {rows:,} rows of {columns:,} columns, and a sheet holds "
            f"{MAX_ROWS:,} of {_MAX_COLUMNS:,}; draw fewer, or write .csv or .parquet"
        )


def workbook(names: list[str], rows: Iterable[Sequence[Any]], scratch: Path) -> bytes:
    """A value is None, text, a boolean or a number."""
    from xlsxwriter import Workbook

    data = io.BytesIO()
    with Workbook(data, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
        sheet, text = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([names], rows)):
            for place, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, place, value)
                elif _is_held(value):
                    sheet.write_number(number, place, float(value))
                elif value is None:
                    continue
                elif len((value := str(value)).encode("utf-16-le")) > 2 * _MAX_CHARACTERS:
                    raise ValueError(
                        f"column {names[place]!r} holds a value of {len(value):,} characters, and "
                        f"a cell holds {_MAX_CHARACTERS:,}; write .csv or .parquet"
                    )
                elif value.startswith("<r>"):  # the library would take this for its own markup
                    sheet.write_rich_string(number, place, value[0], value[1], value[2:], text)
                else:
                    sheet.write_string(number, place, value, text)
    return data.getvalue()


def _is_held(value: Any) -> bool:
    """Whether it is a number that Excel shows whole. A long id, NaN and infinity are not."""
    if isinstance(value, float):
        return abs(value) <= sys.float_info.max
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= _MAX_DIGITS
