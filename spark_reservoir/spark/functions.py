"""The functions in a plan's text that are known to give the same value each time."""

import re
from collections.abc import Iterator

# Spark's own, as plans spell them. Any other name is not trusted, which costs only a pin.
_STEADY = """
    abs acos add_months aggregate approx_count_distinct array array_contains array_distinct
    array_except array_intersect array_join array_max array_min array_position array_remove
    array_repeat array_size array_sort array_union arrays_overlap arrays_zip ascii asin atan atan2
    avg base64 between bin bit_count bround btrim cardinality cast cbrt ceil ceiling char
    char_length chr coalesce collate collect_list collect_set concat concat_ws contains conv cos
    count count_if crc32 date_add date_diff date_format date_part date_sub date_trunc dateadd
    datediff day dayofmonth dayofweek dayofyear decode degrees dense_rank element_at elt encode
    endswith equal_null exists exp explode expm1 extract filter first flatten floor forall
    format_number format_string from_json from_unixtime from_utc_timestamp get get_json_object
    greatest hash hex hour if ifnull ilike initcap inline instr isnan isnotnull isnull json_tuple
    lag last last_day lcase lead least left length levenshtein like ln locate log log10 log1p log2
    lower lpad ltrim make_date make_timestamp map map_contains_key map_entries map_from_arrays
    map_keys map_values max md5 min minute mod month months_between named_struct nanvl negative
    next_day nullif nvl nvl2 octet_length overlay parse_url pmod posexplode position pow power
    quarter radians rank regexp_extract regexp_extract_all regexp_like regexp_replace repeat replace
    reverse right rint rlike round row_number rpad rtrim second sequence sha sha1 sha2 shiftleft
    shiftright shiftrightunsigned sign signum sin size slice sort_array soundex split split_part
    sqrt startswith stddev struct substr substring substring_index sum tan timestamp_micros
    timestamp_millis timestamp_seconds to_date to_json to_timestamp to_timestamp_ntz
    to_unix_timestamp to_utc_timestamp transform translate trim trunc try_cast try_divide
    try_element_at try_to_timestamp ucase unbase64 unhex unix_date unix_micros unix_millis
    unix_seconds unix_timestamp upper weekday weekofyear width_bucket xxhash64 year zip_with
"""
# What Spark's analyser and planner write with brackets of their own.
_INTERNAL = """
    ansi_cast arraybuffer arraytype assertnotnull atleastnnonnulls checkoverflow currentrow
    decimal decimaltype gettimestamp hashedrelationbroadcastmode hashpartitioning invoke
    knownfloatingpointnormalized knownnotnull lambdafunction list maptype normalizenanandzero
    rangepartitioning readsidepadding roundrobinpartitioning some specifiedwindowframe static_invoke
    staticinvoke storagelevel structfield structtype unboundedpreceding varchar windowspecdefinition
"""
STEADY = frozenset((_STEADY + _INTERNAL).split())
# The optimiser never replaces these with a value, so the physical plan shows those that matter.
NEVER_FOLDED = frozenset(
    ["rand", "randn", "uuid", "shuffle", "udf", "monotonically_increasing_id", "input_file_name"]
)

_BRACKETS = re.compile(r"(\w*)\(|\)(#?)")
# Spark reads these words as times when it casts them. A column's name is followed by #.
_RELATIVE_TIME = re.compile(r"\b(now|today|tomorrow|yesterday)\b(?!#)", re.IGNORECASE)


def calls(text: str) -> Iterator[str]:
    """The names of the functions called, in lower case.

    A name such as `score(x)#7` is left out. It is a column's name, or else a Python UDF, which the
    physical plan shows as a step of its own.
    """
    open_calls = []
    for bracket in _BRACKETS.finditer(text):
        if bracket[1] is not None:
            open_calls.append(bracket[1].lower())
        elif open_calls and (name := open_calls.pop()) and not bracket[2]:
            yield name
    yield from filter(None, open_calls)


def names_a_relative_time(text: str) -> bool:
    return _RELATIVE_TIME.search(text) is not None
