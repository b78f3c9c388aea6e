import numpy as np
import pandas as pd
import pytest

import spark_reservoir as sr
from spark_reservoir.spark.session import SPARK_4

if not SPARK_4 and not np.__version__.startswith("1."):
    pytest.skip("pandas-on-Spark 3.5 cannot be imported with NumPy 2", allow_module_level=True)

import pyspark.pandas as ps


@pytest.fixture
def frame(spark):
    ansi = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", "false")  # pandas-on-Spark 4.0 insists
    index = pd.MultiIndex.from_product([["a", "b"], range(5)], names=["letter", None])
    yield pd.DataFrame({"v": range(10), 7: pd.Categorical(["x", "y"] * 5)}, index=index)
    spark.conf.set("spark.sql.ansi.enabled", ansi)


def test_pandas_on_spark_keeps_its_index_labels_and_types(frame):
    drawn = sr.sample(ps.from_pandas(frame), 2, by="letter", inclusion_col="p", seed=1)
    assert isinstance(drawn, ps.DataFrame)
    found = drawn.to_pandas().sort_index()
    assert list(found.index.get_level_values("letter")) == ["a", "a", "b", "b"]
    pd.testing.assert_frame_equal(found, frame.loc[found.index].assign(p=0.4))


def test_pandas_on_spark_splits_and_folds(frame):
    parts = sr.split(ps.from_pandas(frame), [7, 3], id="v")
    pd.testing.assert_frame_equal(pd.concat(p.to_pandas() for p in parts).sort_index(), frame)
    assert sorted(sr.assign_folds(ps.from_pandas(frame), 2).to_pandas().fold) == [0] * 5 + [1] * 5
