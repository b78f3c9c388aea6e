"""Each error's remedy, followed, gives a right result."""

import re

import pytest
from pyspark.sql import Row, Window
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.spark.session import SPARK_4
from tests.dataframe.tables import sizes

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def df(spark):
    """Twenty users with three rows each. Those from 0 to 4 have one row of fraud."""
    return spark.range(60).selectExpr(
        "id",
        "id % 20 AS user",
        "id < 5 AS label",
        "id - 10 AS w",
        "0 AS zero",
        "nullif(id % 3, 0) AS gaps",
        "string(id % 2) AS text",
        "map('k', id % 2) AS m",
        "if(id % 2 = 0, 'US', 'DE') AS country",
        "named_struct('a', id % 2, 'b', array('x')) AS s",
    )


def case(mistake, message, remedy, rows):
    return pytest.param(mistake, message, remedy, rows, id=message)


@pytest.mark.parametrize(
    ("mistake", "message", "remedy", "rows"),
    [
        case({"fraction": 1.5}, "replace=True", {"fraction": 1.5, "replace": True}, 90),
        case({"n": 60, "id": "user"}, "use cluster", {"n": 2, "cluster": "user"}, 6),
        case(
            {"n": 60, "weight": "w"},
            "give them 0",
            lambda df: sr.sample(df, 60, weight=F.greatest("w", F.lit(0))),
            49,
        ),
        case(
            {"n": 60, "weight": "text"},
            "cast it",
            lambda df: sr.sample(df, 60, weight=df.text.cast("int")),
            30,
        ),
        case(
            {"n": 1, "by": "m"},
            "or to_json of it",
            lambda df: sr.sample(df, 1, by=F.to_json("m")),
            2,
        ),
        case(
            {"n": {"us": 5}, "by": "country"},
            "such as 'DE'; 'US'",
            {"n": {"US": 5}, "by": "country"},
            5,
        ),
        case(
            {"n": {0: 5}, "by": "s"},
            "one value for each field",
            {"n": {(0, ("x",)): 5, Row(a=1, b=("x",)): 2}, "by": "s"},
            7,
        ),
        case(
            {"n": 70, "weight": "zero", "replace": True},
            "drop weight",
            {"n": 70, "replace": True},
            70,
        ),
    ],
)
def test_a_remedy_for_sample(df, mistake, message, remedy, rows):
    with pytest.raises((TypeError, ValueError), match=message):
        sr.sample(df, **mistake)
    assert (remedy(df) if callable(remedy) else sr.sample(df, **remedy)).count() == rows


def test_users_of_mixed_labels_stay_on_one_side(df):
    with pytest.raises(ValueError, match="in 2 groups of 'label'") as raised:
        sr.split(df, [4, 1], by="label", cluster="user")
    by = eval(re.search("as with by=(.*)", str(raised.value))[1], {"F": F, "Window": Window})
    train, test = (sizes(part, "user") for part in sr.split(df, [4, 1], by=by, cluster="user"))
    assert (list(train.values()), list(test.values())) == ([3] * 16, [3] * 4)
    assert sum(user < 5 for user in test) == 1


def test_a_null_class_is_filled_in(df):
    with pytest.raises(ValueError, match=r"'gaps' holds null in 20 rows.* fill them in"):
        sr.balance(df, "gaps")
    assert sr.balance(df.fillna(0), "gaps").count() == 60


@pytest.mark.skipif(not SPARK_4, reason="Spark 3.5 has no collations")
def test_collated_clusters_are_normalised(spark):
    df = spark.range(4).selectExpr("collate(array('a', 'A', 'b', 'B')[int(id)], 'UTF8_LCASE') AS c")
    with pytest.raises(TypeError, match="normalise it and cast it to string"):
        sr.sample(df, 1, cluster="c")
    assert sr.sample(df, 1, cluster=F.lower("c").cast("string")).count() == 2
    assert sr.sample(df, 1, by="c").count() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda df: sr.assign_folds(df, 5, cluster="gaps"),
            "3 distinct values, too few for 5 folds",
        ),
        (lambda df: sr.split(df, [1, 1, 1], cluster="label"), "too few for 3 parts"),
        (lambda df: sr.balance(df, "label", ratio=0.1), "smallest group has 5 rows"),
        (lambda df: sr.sample(df, {}, by="label"), "none is a group"),
        (lambda df: sr.sample(df, fraction=1, by="user", weight="zero", replace=True), "is 0 in"),
        (
            lambda df: sr.sample(
                df, {"0": 1, "1": 1}, by="text", weight=F.expr("id % 2"), replace=True
            ),
            "is 0 in",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_result_that_would_be_empty_is_refused(df, call, message):
    with pytest.raises(ValueError, match=message):
        call(df)


def test_an_empty_input_or_share_is_not_refused(df):
    empty = df.where("id < 0")
    assert sr.sample(empty, {"us": 5}, by="country", weight="id", replace=True).count() == 0
    assert sr.assign_folds(empty, 5, cluster="user").count() == 0
    assert sr.split(df, [1, 0, 1], cluster="label")[1].count() == 0


def test_one_key_that_names_no_group_is_a_warning(df):
    weight = F.expr("int(country = 'US')")  # a group that weighs nothing is still a group
    with pytest.warns(UserWarning, match=r"n lists \['JP'\], but 'country' has no such group"):
        drawn = sr.sample(df, {"US": 2, "DE": 1, "JP": 3}, by="country", weight=weight)
    assert drawn.count() == 2
