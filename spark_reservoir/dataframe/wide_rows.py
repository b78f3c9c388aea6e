"""Fetches chosen rows of a wide Parquet table, some columns at a time.

Past 100 fields Spark generates no code for a scan, and builds every row before any filter. Several
narrower scans decode the same bytes, and build only the rows that were chosen.
"""

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import (
    extended,
    helper,
    is_helper,
    nested_types,
    sql_safe_names,
    without_helpers,
)
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.lookups import Lookup

# The default of spark.sql.codegen.maxFields, and what a piece may use of it beside its helpers.
CODEGEN_FIELDS, PIECE_FIELDS = 100, 80
# Past these, planning the scans or joining the pieces costs more than it saves.
MAX_FIELDS, MAX_ROWS = 2_000, 20_000
# Planning takes time for each field, which this many bytes of its values repay.
MIN_FIELD_BYTES = 300_000

_KEY_FIELDS = 3
_PLACE = helper("place")


def can_fetch(population: Population) -> bool:
    """The rows are wide, and every scan of them gives each the same key and a known place."""
    fields = _fields(population.rows.schema) + _KEY_FIELDS
    if not CODEGEN_FIELDS < fields <= MAX_FIELDS:
        return False
    rows = without_helpers(population.rows)
    whole = Lineage(rows)
    if not whole.is_one_parquet_scan or whole.bytes < fields * MIN_FIELD_BYTES:
        return False
    if not (whole.same_order and population.keys_hold_still):
        return False
    if "_metadata" in map(str.lower, rows.columns):
        return False
    if rows.sparkSession.conf.get("spark.sql.adaptive.enabled") != "true":
        return False  # the pieces' few rows would be joined in hundreds of tasks
    try:
        return bool(rows.select(rows["_metadata.row_index"]).columns)
    except AnalysisException:  # a view hides it
        return False


def fetch(keyed: DataFrame, chosen: Lookup) -> DataFrame:
    """Give the chosen helper columns their rows.

    Pieces are joined by their place in the file. So if two scans were to number the rows
    differently, the result would be short, and no row would be made of two others.
    """
    safe = sql_safe_names(keyed)
    own = {safe[i]: field for i, field in enumerate(keyed.schema) if not is_helper(field.name)}
    pieces = {helper(f"piece{i}"): ", ".join(names) for i, names in enumerate(_pieces(own))}
    place = {_PLACE: "xxhash64(_metadata.file_path, _metadata.row_index)"}
    matched = chosen.attach(extended(keyed.toDF(*safe), place), [])

    def read(piece: str, *helpers: str) -> DataFrame:
        columns = matched.selectExpr(f"struct({pieces[piece]}) AS {piece}", _PLACE, *helpers)
        return columns.hint("merge")

    first, *others = pieces
    rows = read(first, TIE)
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
        if (needed := _fields(field.dataType)) > room:
            pieces.append([])
            room = PIECE_FIELDS
        pieces[-1].append(name)
        room -= needed
    return pieces


def _fields(kind: T.DataType) -> int:
    nests = T.StructType | T.ArrayType | T.MapType
    return max(sum(not isinstance(inner, nests) for inner in nested_types(kind)), 1)
