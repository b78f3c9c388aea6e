"""Random keys. The rows with the n smallest are a sample of n."""

from pyspark.sql import types as T

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.spark.columns import helper, is_collated, nested_types
from spark_reservoir.spark.sql import INFINITY, Sql, literal

UNIFORM = helper("uniform")  # the row's draw from (0, 1)
KEY = helper("key")  # UNIFORM, or log(E / w) with weights
TIE = helper("tie")  # a long that orders equal keys

EXPONENTIAL = f"(-log1p(-{UNIFORM}))"
# For keys by position, how many rows came before this one in its partition.
POSITION = f"({TIE} & {literal(2**33 - 1)})"

_EXACT_TIME = "'yyyy-MM-dd HH:mm:ss.SSSSSS'"
# Keeps the nulls of nested values, and spells them alike whatever the session's settings.
_JSON_OPTIONS = (
    "map('timeZone', 'UTC', 'ignoreNullFields', 'false', "
    f"'timestampFormat', {_EXACT_TIME}, 'timestampNTZFormat', {_EXACT_TIME})"
)
# Spark holds -0.0 equal to 0.0, so its sign must go. The first branch steps over quoted text.
_NEGATIVE_ZERO = r'("[^"\\]*+(?:\\.[^"\\]*+)*+")|-(0\.0)(?![0-9])'


def hashed_uniform(seed: int, purpose: str, parts: list[Sql]) -> Sql:
    return as_uniform(seeded_hash(seed, purpose, parts))


def as_uniform(bits: Sql) -> Sql:
    """A long's top 52 bits, as a number in (0, 1)."""
    return f"((shiftrightunsigned({bits}, 12) + 0.5D) * {literal(2.0**-52)})"


def weighted_key(weight: str) -> Sql:
    """log(E / w), after Efraimidis and Spirakis. A bad weight sorts first, where checks see it."""
    return f"if({is_good_weight(weight)}, ln({EXPONENTIAL}) - ln({weight}), -{INFINITY})"


def is_good_weight(weight: str) -> Sql:
    # Spark orders NaN above infinity.
    return f"({weight} IS NOT NULL AND {weight} > 0 AND {weight} < {INFINITY})"


def seeded_hash(seed: int, purpose: str, parts: list[Sql]) -> Sql:
    # Spark writes a number, or rand's seed, into its generated code, but refers to bytes. So the
    # code is the same for every seed, and later calls find it already compiled by the JIT.
    return f"xxhash64(X'{derive_seed(seed, purpose):016x}', {', '.join(parts)})"


def group_number(columns: list[tuple[str, T.DataType]], seed: int) -> Sql:
    """A hash that is the same for all rows of a group, however collated text is spelled in each."""
    number = seeded_hash(seed, "group", hashable(columns)) if columns else "0L"
    if not any(is_collated(kind) for _, kind in columns):
        return number
    return f"min({number}) OVER (PARTITION BY {', '.join(name for name, _ in columns)})"


def hashable(columns: list[tuple[str, T.DataType]]) -> list[Sql]:
    """Spell values so that xxhash64 tells different ones apart, and not equal ones."""
    parts = []
    for name, kind in columns:
        # xxhash64 skips nulls, so (null, x) would equal (x, null).
        if len(columns) > 1:
            parts.append(f"isnull({name})")
        if isinstance(kind, T.IntegralType):
            parts.append(f"bigint({name})")
        elif isinstance(kind, T.FloatType):
            parts.append(f"double({name})")
        elif isinstance(kind, T.AtomicType | T.NullType):
            parts.append(name)
        else:
            parts.append(_as_json(name, kind))
    return parts


def without_names(value: Sql, kind: T.DataType) -> Sql:
    """The same value with its fields named by their places, since JSON spells out their names."""

    def by_place(kind: T.DataType) -> str:
        if isinstance(kind, T.StructType):
            fields = (f"f{i}: {by_place(field.dataType)}" for i, field in enumerate(kind))
            return f"struct<{', '.join(fields)}>"
        if isinstance(kind, T.ArrayType):
            return f"array<{by_place(kind.elementType)}>"
        return kind.simpleString()

    inner = list(nested_types(kind))
    has_names = any(isinstance(each, T.StructType) for each in inner)
    can_cast = not any(isinstance(each, T.UserDefinedType) for each in inner)
    return f"CAST({value} AS {by_place(kind)})" if has_names and can_cast else value


def _as_json(name: str, kind: T.DataType) -> Sql:
    text = f"to_json(array({name}), {_JSON_OPTIONS})"
    if not any(isinstance(inner, T.FloatType | T.DoubleType) for inner in nested_types(kind)):
        return text
    # Written in hex, as the parser's settings decide what a backslash in quotes means.
    return f"regexp_replace({text}, string(X'{_NEGATIVE_ZERO.encode().hex()}'), '$1$2')"
