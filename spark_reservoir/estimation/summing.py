"""The one pass over a sample: the sums that `variance.py` needs, for each stratum and domain."""

from dataclasses import dataclass
from statistics import median

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.keys import group_number
from spark_reservoir.estimation.variance import Sums
from spark_reservoir.spark.columns import Field, aliased, helper
from spark_reservoir.spark.sql import Sql, literal

STRATUM, DOMAIN = helper("stratum"), helper("domain")
ROWS, UNCERTAIN, DOUBT = helper("rows"), helper("uncertain"), helper("doubt")
# The extremes of p, with null as 0, and whether it differs within a cluster.
LEAST, MOST, MIXED = helper("least"), helper("most"), helper("mixed")

_P, _PART = helper("p"), helper("part")
_GLANCE_ROWS = 50


@dataclass(frozen=True)
class Statistic:
    name: str
    # As doubles. A total and a mean have the denominator 1.
    numerator: Column
    denominator: Column
    is_ratio: bool


def names_of(index: int) -> list[str]:
    """The columns that hold a statistic's `Sums`."""
    return [helper(f"{field}_{index}") for field in Sums._fields]


def domain_names(count: int) -> list[str]:
    return [helper(f"by{index}") for index in range(count)]


def shifts(sample: DataFrame, statistics: list[Statistic]) -> list[float]:
    """For values such as 1,000,000,000 ± 1, a typical one. Their squares would lose the ± 1."""
    ratios = (F.try_divide(each.numerator, each.denominator) for each in statistics)
    first, found = sample.select(*ratios).head(_GLANCE_ROWS), []
    for index in range(len(statistics)):
        values = [row[index] for row in first if row[index] is not None] or [0.0]
        middle = median(values)
        found.append(middle if 0 < max(values) - min(values) < 1e-3 * abs(middle) else 0.0)
    return found


def cells(
    sample: DataFrame,
    chance: Field,
    columns: tuple[list[Field], list[Field], list[Field]],
    statistics: list[Statistic],
    shifted: list[float],
) -> DataFrame:
    """`columns` are those of the strata, the domains and the clusters."""
    strata, clusters = (
        [helper(f"{kind}{i}") for i in range(len(f))]
        for kind, f in zip("sc", columns[::2], strict=True)
    )
    domains = domain_names(len(columns[1]))
    fields = dict(
        zip([*strata, *domains, *clusters], [f for group in columns for f in group], strict=True)
    )
    given = {name: field.column for name, field in fields.items()} | {
        _P: chance.column.cast("double")
    }
    unit: dict[str, Sql] = {ROWS: "1L"}
    for index, (statistic, shift) in enumerate(zip(statistics, shifted, strict=True)):
        rows, _, y, x, *_ = names_of(index)
        top, bottom = helper(f"top{index}"), helper(f"bottom{index}")
        given |= {top: statistic.numerator, bottom: statistic.denominator}
        inside = f"{top} IS NOT NULL AND {bottom} IS NOT NULL"
        unit[rows] = f"bigint({inside})"
        unit[y] = f"coalesce(try_divide({top} - {literal(shift)} * {bottom}, {_P}), 0D)"
        unit[x] = f"coalesce(try_divide(if({inside}, {bottom}, 0D), {_P}), 0D)"
    chances = dict.fromkeys([LEAST, MOST], f"coalesce({_P}, 0D)")
    units = sample.select(*aliased(given)).select(*fields, *aliased(unit | chances))
    part = "1D"
    if clusters:
        added = {name: f"sum({name})" for name in unit}
        added |= {LEAST: f"min({LEAST})", MOST: f"max({MOST})"}
        units = units.groupBy(*fields).agg(*aliased(added))
        if domains:  # a cluster is one unit of its stratum, however many domains it spans
            part = f"1D / count(*) OVER (PARTITION BY {', '.join([*strata, *clusters])})"
    units = units.select("*", *aliased({_PART: part}))

    q = f"(1 - {MOST})"
    sums = {
        ROWS: f"sum({ROWS})",
        LEAST: f"min({LEAST})",
        MOST: f"max({MOST})",
        MIXED: f"max({MOST} > {LEAST} * 1.000001D)",
        UNCERTAIN: f"sum(if({MOST} < 1, {_PART}, 0D))",
        DOUBT: f"sum({q} * {_PART})",
    }
    for index in range(len(statistics)):
        rows, _, y, x, *_ = names = names_of(index)
        weighted = [f"{q} * {term}" for term in (y, x, f"{y} * {y}", f"{x} * {y}", f"{x} * {x}")]
        terms = [rows, f"int({rows} > 0 AND {MOST} < 1)", y, x, *weighted]
        sums |= {name: f"sum({term})" for name, term in zip(names, terms, strict=True)}
    numbers = {
        number: group_number([(name, fields[name].type) for name in names], 0)
        for number, names in ((STRATUM, strata), (DOMAIN, domains))
    }
    return (
        units.groupBy(*strata, *domains)
        .agg(*aliased(sums))
        .select("*", *aliased(numbers))
        .drop(*strata)
    )
