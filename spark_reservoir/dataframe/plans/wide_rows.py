"""Fetches chosen rows of a wide Parquet table, some columns at a time.

Past 100 fields Spark generates no code for a scan, and builds every row before any filter. Several
narrower scans decode the same bytes, and build only the rows that were chosen.
"""

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.spark.columns import count_fields, extended, helper, is_helper, sql_safe_names
from spark_reservoir.spark.lookups import Lookup

# What a piece may use of the 100 fields, beside its helpers.
PIECE_FIELDS = 80
# Past this, joining the pieces costs more than it saves.
MAX_ROWS = 20_000

_PLACE, _CHOSEN_PLACE = helper("place"), helper("chosen_place")
_PLACE_IN_FILE = "xxhash64(_metadata.file_path, _metadata.row_index)"


def with_places(keyed: DataFrame) -> DataFrame:
    return extended(keyed, {_CHOSEN_PLACE: _PLACE_IN_FILE})


def fetch(keyed: DataFrame, chosen: Lookup) -> DataFrame:
    """Give the chosen helper columns their rows.

    A row must be at the place in its file where it was chosen. So if two scans were to number the
    rows differently, the result would be short, and never hold another row or a mix of two.
    """
    safe = sql_safe_names(keyed)
    own = {safe[i]: field for i, field in enumerate(keyed.schema) if not is_helper(field.name)}
    pieces = {helper(f"piece{i}"): ", ".join(names) for i, names in enumerate(_pieces(own))}
    placed = extended(keyed.toDF(*safe), {_PLACE: _PLACE_IN_FILE})
    matched = chosen.attach(placed, [_CHOSEN_PLACE])

    def read(piece: str, *helpers: str) -> DataFrame:
        columns = matched.selectExpr(f"struct({pieces[piece]}) AS {piece}", _PLACE, *helpers)
        return columns.hint("merge")

    first, *others = pieces
    rows = read(first, TIE, _CHOSEN_PLACE).where(f"{_PLACE} = {_CHOSEN_PLACE}")
    for piece in others:
        rows = rows.join(read(piece), _PLACE)
    # A union keeps its first side's columns, so the caller's df["x"] still names one of them.
    columns = keyed.drop(*(name for name in safe if is_helper(name) and name != TIE)).limit(0)
    rows = columns.union(rows.selectExpr(*(f"{piece}.*" for piece in pieces), TIE))
    return chosen.attach(rows, [name for name in chosen.table.columns if name != TIE])


def _pieces(fields: dict[str, T.StructField]) -> list[list[str]]:
    pieces: list[list[str]] = []
    room = 0
    for name, field in fields.items():
        if (needed := count_fields(field.dataType)) > room:
            pieces.append([])
            room = PIECE_FIELDS
        pieces[-1].append(name)
        room -= needed
    return pieces
