import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.spark.sql import literal
from tests.dataframe.tables import ids


@settings(max_examples=5)
@given(st.lists(st.floats() | st.integers(-(2**63), 2**63 - 1), min_size=20, max_size=40))
@example([5e-324, 1.7976931348623157e308, float("-inf"), float("nan"), 0.1, -(2**63), None, [1, 2]])
def test_literals_reach_spark_exactly(spark, values):
    found = spark.range(1).selectExpr(*map(literal, values)).first()
    assert [str(value).replace("-0.0", "0.0") for value in found] == [
        str(value).replace("-0.0", "0.0") for value in values
    ]


@pytest.mark.once
def test_the_parser_s_settings_change_no_sample(spark, use_plan):
    use_plan("thresholds, trimmed")
    df = spark.range(400).selectExpr("id", "id % 2 AS g", "id % 5 AS w", "0 AS t", "0 AS before")

    def draw():
        return [
            ids(sr.sample(df, fraction=0.1, by="g", weight="w", id=["id", "g"], seed=1)),
            ids(sr.sample(df, 9, replace=True, seed=1)),
            ids(sr.sample(df, 9, cluster=F.expr("struct(double(id), 'a')"), seed=1)),
            ids(sr.split(df, [1, 2], by="g", id="id", seed=1)[0]),
        ]

    settings = [
        "spark.sql.ansi.enabled",
        "spark.sql.ansi.enforceReservedKeywords",
        "spark.sql.ansi.doubleQuotedIdentifiers",
        "spark.sql.caseSensitive",
        "spark.sql.legacy.exponentLiteralAsDecimal.enabled",
        "spark.sql.parser.escapedStringLiterals",
    ]
    expected = draw()
    for name in settings:
        spark.conf.set(name, "true")
    try:
        assert draw() == expected
    finally:
        for name in settings:
            spark.conf.unset(name)
