"""The one pass over a sample: the sums that `variance.py` needs, for each stratum and domain."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.keys import group_number
from spark_reservoir.estimation.described import Described
from spark_reservoir.estimation.variance import NARROW, Sums
from spark_reservoir.spark.columns import Field, aliased, helper
from spark_reservoir.spark.sql import INFINITY, Sql, literal, within

STRATUM, DOMAIN = helper("stratum"), helper("domain")
ROWS, UNCERTAIN, DOUBT = helper("rows"), helper("uncertain"), helper("doubt")
# The extremes of p, with null as 0, and whether it differs within a cluster.
LEAST, MOST, MIXED = helper("least"), helper("most"), helper("mixed")

_P, _PART = helper("p"), helper("part")


@dataclass(frozen=True)
class Statistic:
    name: str
    # As doubles. A total and a mean have the denominator 1.
    numerator: Column
    denominator: Column
    is_ratio: bool
    is_share: bool = False  # the numerator is a boolean


def names_of(index: int) -> list[str]:
    """The columns that hold a statistic's `Sums`."""
    return [helper(f"{field}_{index}") for field in Sums._fields]


def domain_names(count: int) -> list[str]:
    return [helper(f"by{index}") for index in range(count)]


def cells(
    sample: DataFrame,
    design: Described,
    by: list[Field],
    statistics: list[Statistic],
    *,
    shifted: bool,
) -> DataFrame:
    """`shifted` takes its least value from each narrow cell, which costs a shuffle of the rows."""
    strata = [helper(f"stratum{i}") for i in range(len(design.strata))]
    clusters = [helper(f"cluster{i}") for i in range(len(design.cluster))]
    domains = domain_names(len(by))
    fields = dict(
        zip([*strata, *domains, *clusters], [*design.strata, *by, *design.cluster], strict=True)
    )
    given = {name: field.column for name, field in fields.items()}
    given[_P] = design.chance.column.cast("double")
    extremes = {LEAST: "min", MOST: "max"}
    unit: dict[str, Sql] = {ROWS: "1L"}
    unit |= dict.fromkeys([LEAST, MOST], f"coalesce({_P}, 0D)")
    for index, statistic in enumerate(statistics):
        rows, _, y, x, *_, low, high = names_of(index)
        top, bottom = helper(f"top{index}"), helper(f"bottom{index}")
        given |= {top: statistic.numerator, bottom: statistic.denominator}
        inside = f"{top} IS NOT NULL AND {bottom} IS NOT NULL"
        value = f"if({bottom} = 0 AND {top} != 0, {INFINITY}, try_divide({top}, {bottom}))"
        shift = _shift(value, [*strata, *domains]) if shifted else "0D"
        unit[rows] = f"bigint({inside})"
        unit[y] = f"coalesce(try_divide({top} - {shift} * {bottom}, {_P}), 0D)"
        unit[x] = f"coalesce(try_divide(if({inside}, {bottom}, 0D), {_P}), 0D)"
        unit[low] = unit[high] = value
        extremes |= {low: "min", high: "max"}
    units = sample.select(*aliased(given)).select(*fields, *aliased(unit))
    part = "1D"
    if clusters:
        added = {name: f"{extremes.get(name, 'sum')}({name})" for name in unit}
        units = units.groupBy(*fields).agg(*aliased(added))
        if domains:  # a cluster is one unit of its stratum, however many domains it spans
            whole = f"OVER (PARTITION BY {', '.join([*strata, *clusters])})"
            part = f"1D / count(*) {whole}"
            units = units.withColumn(LEAST, F.expr(f"min({LEAST}) {whole}"))
    units = units.select("*", *aliased({_PART: part}))

    q = f"(1 - {MOST})"
    sums = {
        ROWS: f"sum({ROWS})",
        **{name: f"{extreme}({name})" for name, extreme in extremes.items()},
        MIXED: f"max({MOST} > {LEAST} * 1.000001D)",
        UNCERTAIN: f"sum(if({MOST} < 1, {_PART}, 0D))",
        DOUBT: f"sum({q} * {_PART})",
    }
    for index in range(len(statistics)):
        rows, _, y, x, *_ = names = names_of(index)
        weighted = [f"{q} * {term}" for term in (y, x, f"{y} * {y}", f"{x} * {y}", f"{x} * {x}")]
        terms = [rows, f"int({rows} > 0 AND {MOST} < 1)", y, x, *weighted]
        sums |= {name: f"sum({term})" for name, term in zip(names[:-2], terms, strict=True)}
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


def _shift(value: Sql, cell: list[str]) -> Sql:
    low, high = (f"{extreme}({value}) OVER ({within(cell, _P)})" for extreme in ("min", "max"))
    return f"if({high} - {low} < {literal(NARROW)} * abs({low}), {low}, 0D)"
