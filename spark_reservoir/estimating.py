"""`estimate`."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.checks import check_share, describe
from spark_reservoir.estimation import summing
from spark_reservoir.estimation.described import Described
from spark_reservoir.estimation.summing import DOMAIN, Statistic
from spark_reservoir.estimation.variance import Cells, Estimates, Sums
from spark_reservoir.spark.arrow import arrow_type, from_arrow, to_arrow
from spark_reservoir.spark.columns import (
    ColumnOrName,
    Columns,
    Field,
    find_comparable_fields,
    find_field,
    helper,
)
from spark_reservoir.spark.frames import unwrap
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.session import described

# The driver holds up to 150 bytes for each statistic in each domain of each stratum.
MAX_SUMS = 4_000_000

_ORDER = helper("order")
_RESULT = T.StructType(
    [
        T.StructField("statistic", T.StringType()),
        *(T.StructField(name, T.DoubleType()) for name in Estimates._fields[:-1]),
        *(T.StructField(name, T.LongType()) for name in ("rows", DOMAIN, _ORDER)),
    ]
)
_SHOWN = _RESULT.names[:-2]


def estimate(
    sample: Any,
    *,
    total: Columns | None = None,
    mean: Columns | None = None,
    ratio: tuple[ColumnOrName, ColumnOrName] | None = None,
    by: Columns | None = None,
    confidence: float = 0.95,
    inclusion_col: str | None = None,
    strata: Columns | None = None,
    cluster: Columns | None = None,
) -> DataFrame:
    """Estimate totals, means and ratios of the whole table from a sample, with their errors.

    >>> from spark_reservoir import sample
    >>> drawn = sample(spark.range(1000), 100, inclusion_col="p", seed=1)
    >>> found = estimate(drawn, mean="id").first()
    >>> found.statistic, found.low < 499.5 < found.high
    ('mean(id)', True)

    The result has the `by` columns, then statistic, estimate, se, low, high and rows.

    Args:
        total, mean: A column or a list of them. Booleans count as 0 and 1, and a row with a null
            value is left out of that statistic.
        ratio: A pair: the totals of its numerator and its denominator are divided.
        by: Estimate for each value of these columns. Use this in place of a filter.
        confidence: The share of samples whose interval from low to high should hold the truth.
        inclusion_col, strata, cluster: These describe a sample from elsewhere. One of this package
            records them in its `inclusion_col`, and it must still have all of its rows.
    """
    rows, _ = unwrap(sample)
    if not 0 < check_share("confidence", confidence) < 1:
        raise ValueError(f"confidence is {confidence}; use a share such as 0.95")
    statistics, design = (
        _statistics(rows, total, mean, ratio),
        Described.of(rows, inclusion_col, strata, cluster),
    )
    domains = find_comparable_fields(rows, "by", by)
    for field in (field for field in domains if field.name.lower() in _SHOWN):
        raise ValueError(f"by column {field.name!r} has the name of a result column; rename it")
    with described(rows.sparkSession, "estimate"), Pins() as pins:
        names = summing.domain_names(len(domains))
        for shifted in (False, True):
            cells = summing.cells(rows, design, domains, statistics, shifted=shifted)
            cells = pins.pin(cells, read_next=True) if domains else cells
            sums = to_arrow(cells.drop(*names).coalesce(1).limit(MAX_SUMS // len(statistics) + 1))
            found = _estimates(sums, design, statistics, float(confidence), bool(domains))
            if not any(_sums(sums, index).needs_shift for index in range(len(statistics))):
                break
        result = from_arrow(rows.sparkSession, found, _RESULT)
        if not domains:
            return result.select(*_SHOWN)
        values = cells.select(DOMAIN, *names).coalesce(1).dropDuplicates([DOMAIN])
        result = values.join(result.hint("broadcast"), DOMAIN).sortWithinPartitions(*names, _ORDER)
        shown = (F.col(name).alias(field.name) for name, field in zip(names, domains, strict=True))
        return pins.hand_over(pins.pin(result.select(*shown, *_SHOWN)))


def _statistics(rows: DataFrame, total: Any, mean: Any, ratio: Any) -> list[Statistic]:
    def number(argument: str, given: object) -> tuple[Field, Column]:
        field: Field = find_field(rows, argument, given)
        if not isinstance(field.type, T.NumericType | T.BooleanType):
            raise TypeError(
                f"{argument} column {field.name!r} is a {field.type.simpleString()}; "
                "cast it to a number, or compare it with a value to get a share"
            )
        return field, field.column.cast("double")

    found = []
    for kind, given in (("total", total), ("mean", mean)):
        for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
            field, column = number(kind, item)
            name, is_share = f"{kind}({field.name})", isinstance(field.type, T.BooleanType)
            found.append(Statistic(name, column, F.lit(1.0), kind == "mean", is_share))
    if ratio is not None:
        if not isinstance(ratio, list | tuple) or len(ratio) != 2:
            raise TypeError(f"ratio must be a pair, got {describe(ratio)}; use ('tips', 'fares')")
        (top, numerator), (bottom, denominator) = (number("ratio", item) for item in ratio)
        found.append(Statistic(f"ratio({top.name}, {bottom.name})", numerator, denominator, True))
    if not found:
        raise ValueError("there is nothing to estimate; give total, mean or ratio")
    return found


def _sums(table: Any, index: int) -> Sums:
    return Sums(*(np.array(table[name], float) for name in summing.names_of(index)))


def _estimates(
    sums: Any,
    design: Described,
    statistics: list[Statistic],
    confidence: float,
    has_domains: bool,
) -> Any:
    """An Arrow table of `_RESULT`."""
    if len(sums) * len(statistics) > MAX_SUMS:
        raise ValueError(
            f"the strata, domains and statistics make more than {MAX_SUMS:,} combinations; "
            "ask for fewer statistics at a time, or for coarser domains"
        )
    # Without domains, even an empty sample gives a row for each statistic.
    empty = not has_domains and not any(sums[summing.ROWS].to_pylist()[:1])

    def column(name: str) -> Any:
        return np.zeros(1) if empty else np.array(sums[name])

    least, most, mixed = (column(name) for name in (summing.LEAST, summing.MOST, summing.MIXED))
    design.check(
        int(column(summing.ROWS).sum()), least.min(initial=1), most.max(initial=0), mixed.any()
    )
    (hashes, domains), (_, strata) = (
        np.unique(column(name), return_inverse=True) for name in (DOMAIN, summing.STRATUM)
    )
    cells = Cells(
        domains, strata, column(summing.UNCERTAIN), column(summing.DOUBT), design.record.design
    )
    tables = []
    for index, statistic in enumerate(statistics if len(hashes) else []):
        own = Sums(*map(column, summing.names_of(index)))
        if not np.isfinite(own.y + own.x).all():
            raise ValueError(
                f"{statistic.name} meets NaN or infinity; make such values null to leave them out"
            )
        *numbers, rows = cells.estimate(own, statistic.is_ratio, statistic.is_share, confidence)
        name, order = pa.repeat(statistic.name, len(hashes)), pa.repeat(index, len(hashes))
        unknown_as_null = (pa.array(values, from_pandas=True) for values in numbers)
        tables.append(
            pa.table(
                [name, *unknown_as_null, rows.astype(np.int64), hashes.astype(np.int64), order],
                _RESULT.names,
            )
        )
    return pa.concat_tables(tables) if tables else pa.schema(arrow_type(_RESULT)).empty_table()
