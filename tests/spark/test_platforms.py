"""Stand-ins for platforms that refuse a call or lack a feature."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.spark import session
from spark_reservoir.spark.lineage import Lineage
from tests.dataframe.tables import ids


def refuse(*arguments, **options):
    raise PermissionError("not supported on this platform")


def test_a_platform_that_refuses_pins_is_pointed_to_lazy(spark, monkeypatch):
    df = spark.range(100).selectExpr("id", "id % 2 AS g")
    options = {"fraction": 0.1, "by": "g", "id": "id", "seed": 1}
    expected = ids(sr.sample(df, **options))
    monkeypatch.setattr(type(df), "localCheckpoint", refuse)
    with pytest.raises(RuntimeError, match="lazy=True"):
        sr.sample(df, **options)
    assert ids(sr.sample(df, lazy=True, **options)) == expected


def test_an_error_in_the_data_is_not_taken_for_a_refusal(spark):
    with pytest.raises(Exception, match="bad row") as raised:
        sr.sample(spark.range(9).where(F.raise_error("bad row").isNull()), 2)
    assert "lazy=True" not in str(raised.value)


def test_a_platform_that_hides_its_settings_still_samples(spark, monkeypatch):
    get = type(spark.conf).get

    def guarded(conf, name, *default):
        return (refuse if "checkpoint" in name or "debug" in name else get)(conf, name, *default)

    monkeypatch.setattr(type(spark.conf), "get", guarded)
    wide = spark.range(100).selectExpr(*(f"id AS c{i}" for i in range(30)))
    assert not Lineage(wide).same_rows  # its plan could not be seen whole
    assert sr.sample(wide, fraction=0.1).count() == 10


def test_a_client_is_asked_what_it_can_do_and_not_for_its_version(spark, monkeypatch):
    kind = type(spark.range(1))
    pin = kind.localCheckpoint
    monkeypatch.setattr(session, "SPARK_4", False)
    monkeypatch.setattr(kind, "localCheckpoint", lambda df, eager=True: pin(df, eager))
    assert sr.sample(spark.range(100), 5).count() == 5


def test_the_input_s_columns_name_those_of_every_result(spark):
    df = spark.range(10)
    for result in (sr.sample(df, 10), *sr.split(df, [1]), sr.sample(df, 10, lazy=True)):
        assert result.where(df["id"] > 5).select(df["id"], result["id"]).count() == 4
    drawn = sr.sample(df, 3).alias("drawn")
    assert df.alias("all").join(drawn, F.col("all.id") == F.col("drawn.id")).count() == 3


@pytest.mark.skipif(not hasattr(F, "st_geomfromwkb"), reason="this Spark has no geometry")
@pytest.mark.parametrize("argument", ["by", "cluster"])
def test_a_geometry_is_refused_with_a_remedy_that_works(spark, argument):
    point = "0101000000000000000000F03F0000000000000040"
    df = spark.range(3).selectExpr("id", f"st_geomfromwkb(X'{point}') AS place")
    with pytest.raises(TypeError, match=r"'place' is a geometry.*use st_asbinary"):
        sr.sample(df, 1, **{argument: "place"})
    drawn = sr.sample(df, 1, **{argument: F.st_asbinary("place")})
    assert drawn.count() == (1 if argument == "by" else 3)
