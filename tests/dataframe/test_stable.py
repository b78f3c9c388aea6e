"""Splits in which a row's part depends on its id alone."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids, outcomes, sizes, trials
from tests.distributions import fits, independent_draws

STABLE = {"id": "id", "stable": True, "seed": 1}


def held_out(df, share=0.2, **options):
    return sr.split(df, {"train": 1 - share, "test": share}, **{**STABLE, **options})["test"]


def test_no_row_moves_as_the_table_changes(spark):
    train, test = sr.split(spark.range(3000), [0.8, 0.2], **STABLE)
    expected = ids(test)
    assert sorted(ids(train) + expected) == list(range(3000))
    assert expected[:5] == [4, 6, 10, 12, 13]
    later = spark.range(1000, 5000, 1, 5).selectExpr("int(id) AS id")
    assert ids(held_out(later).where("id < 3000")) == [i for i in expected if i >= 1000]
    events = spark.range(9000).selectExpr("id div 3 AS id")
    assert ids(held_out(events, id=None, cluster="id", lazy=True)) == sorted(expected * 3)
    assert set(ids(held_out(spark.range(3000), 0.1, lazy=True))) < set(expected)


@pytest.mark.once
def test_rows_fall_independently_with_the_shares_as_their_chances(spark):
    folded = sr.assign_folds(trials(spark, 2000, [1, 1]), 3, **STABLE)
    drawn = outcomes(folded.selectExpr("g", "fold AS x"))
    assert fits(drawn, independent_draws([1, 1, 1], 2))
    assert not fits(drawn, independent_draws([1, 1, 1.5], 2))


@pytest.mark.once
def test_a_second_split_with_the_seed_is_an_error_and_its_remedies_work(spark):
    test = held_out(spark.range(100)).localCheckpoint()
    with pytest.raises(ValueError, match="split them before; use another seed"):
        held_out(test)
    assert 0 < held_out(test, seed=2).count() < test.count() == held_out(test, lazy=True).count()
    # Folds have keys of their own.
    assert len(sizes(sr.assign_folds(test, 2, **STABLE), "fold")) == 2


@pytest.mark.once
def test_ids_that_repeat_are_no_sign_of_an_earlier_split(spark):
    assert held_out(spark.range(1000).selectExpr("id % 2 AS id"), 0.3).count() in (0, 500, 1000)


@pytest.mark.once
def test_parts_of_changeable_input_hold_still_and_others_shuffle_nothing(spark, capsys):
    train, test = sr.split(changeable(spark, 500), [1, 1], **{**STABLE, "id": "coin"})
    assert sorted(ids(train) + ids(test)) == list(range(500))
    held_out(spark.range(100)).explain()
    plan = capsys.readouterr().out
    assert "Range" in plan and "Exchange" not in plan


def test_a_stream_is_split_as_its_rows_would_be(spark, tmp_path):
    spark.range(200).write.parquet(path := str(tmp_path / "in"))
    test = held_out(spark.readStream.schema("id long").parquet(path))
    query = test.writeStream.format("memory").queryName("held").trigger(availableNow=True)
    query.option("checkpointLocation", str(tmp_path / "done")).start().awaitTermination()
    assert ids(spark.table("held")) == ids(held_out(spark.range(200), lazy=True))


@pytest.mark.once
def test_a_null_id_is_an_error(spark):
    df = spark.range(9).select(F.nullif(F.col("id"), F.lit(3)).alias("id"))
    with pytest.raises(ValueError, match="'id' holds null"):
        held_out(df)
    with pytest.raises(Exception, match="'id' holds null"):
        held_out(df, lazy=True).collect()


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": None}, "stable needs a seed"),
        ({"id": None}, "name an id or a cluster"),
        ({"by": "id"}, "stable cannot be combined with by"),
        ({"unit": "rows"}, "stable cannot be combined with unit='rows'"),
        ({"unit": "row"}, "unit must be"),
        ({"stable": False, "lazy": True}, "lazy needs stable"),
    ],
)
def test_mistakes_are_named(spark, options, message):
    with pytest.raises(ValueError, match=message):
        held_out(spark.range(9), **options)
