"""Random keys. The rows with the n smallest are a sample of n."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe.columns import extended, helper

UNIFORM = helper("uniform")  # the row's draw from (0, 1)
KEY = helper("key")  # UNIFORM, or log(E / w) with weights
TIE = helper("tie")  # a long that orders equal keys


def with_fresh_draws(rows: DataFrame, seed: int) -> DataFrame:
    """Draws by position in the input, from a counter-based generator."""
    rows = extended(rows, {TIE: F.monotonically_increasing_id()})
    return extended(rows, {UNIFORM: hashed_uniform(seed, "position", [F.col(TIE)])})


def with_draws_by_id(rows: DataFrame, seed: int, parts: list[Column]) -> DataFrame:
    """Draws by identity, from two independent hashes."""
    uniform, tie = hashed_uniform(seed, "key", parts), seeded_hash(seed, "tie", parts)
    return extended(rows, {UNIFORM: uniform, TIE: tie})


def hashed_uniform(seed: int, purpose: str, parts: list[Column]) -> Column:
    return (F.shiftrightunsigned(seeded_hash(seed, purpose, parts), 12) + 0.5) * 2.0**-52


def position_in_partition() -> Column:
    """For fresh draws, how many rows came before this one in its partition."""
    return F.col(TIE).bitwiseAND(2**33 - 1)


def exponential() -> Column:
    return -F.log1p(-F.col(UNIFORM))


def weighted_key(weight: Column) -> Column:
    """log(E / w), after Efraimidis and Spirakis. A bad weight sorts first, where checks see it."""
    key = F.log(exponential()) - F.log(weight)
    return F.when(is_good_weight(weight), key).otherwise(float("-inf"))


def is_good_weight(weight: Column) -> Column:
    # Spark orders NaN above infinity.
    return weight.isNotNull() & (weight > 0) & (weight < float("inf"))


def seeded_hash(seed: int, purpose: str, parts: list[Column]) -> Column:
    # Spark writes a number, or rand's seed, into its generated code, but refers to bytes. So the
    # code is the same for every seed, and later calls find it already compiled by the JIT.
    return F.xxhash64(F.lit(derive_seed(seed, purpose).to_bytes(8, "big")), *parts)


def hashable(columns: list[tuple[str, T.DataType]]) -> list[Column]:
    """Spell values so that xxhash64 tells different ones apart, and not equal ones."""
    parts = []
    for name, kind in columns:
        column = F.col(name)
        # xxhash64 skips nulls, so (null, x) would equal (x, null).
        if len(columns) > 1:
            parts.append(column.isNull())
        if isinstance(kind, T.IntegralType):
            parts.append(column.cast("long"))
        elif isinstance(kind, T.FloatType):
            parts.append(column.cast("double"))
        elif isinstance(kind, T.AtomicType | T.NullType):
            parts.append(column)
        else:
            parts.append(_as_json(column))
    return parts


def _as_json(column: Column) -> Column:
    """Nested values, with their nulls and boundaries, and whatever the session's settings."""
    exact = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
    options = {
        "timeZone": "UTC",
        "ignoreNullFields": "false",
        "timestampFormat": exact,
        "timestampNTZFormat": exact,
    }
    return F.to_json(F.array(column), options)
