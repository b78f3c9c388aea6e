import pytest

import spark_reservoir as sr
from tests.dataframe.tables import ids


def run(spark, store, source, checkpoint):
    rows = spark.readStream.schema("id long").option("maxFilesPerTrigger", 1).parquet(str(source))
    query = (
        store.write_stream(rows.dropDuplicates(["id"]), checkpoint)
        .trigger(availableNow=True)
        .start()
    )
    assert query.awaitTermination(120)


def test_restarts_count_every_row_once(spark, path, tmp_path):
    def arrive(source, start, end):
        spark.range(start, end, 1, 1).write.mode("append").parquet(str(tmp_path / source))

    store, checkpoint = sr.SampleStore(spark, path, 1000, seed=1), tmp_path / "checkpoint"
    arrive("first", 0, 30)
    arrive("first", 30, 50)
    run(spark, store, tmp_path / "first", checkpoint)
    assert store.count == 50

    # Without its commit, Spark replays the last batch, as it would after a crash.
    for commit in checkpoint.glob("commits/*1*"):
        commit.unlink()
    arrive("first", 50, 55)
    for _ in range(2):  # some releases stop after the replay
        run(spark, store, tmp_path / "first", checkpoint)
    assert store.count == 55

    arrive("second", 55, 70)
    run(spark, store, tmp_path / "second", tmp_path / "new checkpoint")
    assert (ids(store.sample()), store.count) == (list(range(70)), 70)


@pytest.mark.once
def test_batches_and_streams_are_not_confused(spark, path, tmp_path):
    store = sr.SampleStore(spark, path, 1)
    with pytest.raises(ValueError, match="use update for a batch"):
        store.write_stream(spark.range(1), tmp_path)
    with pytest.raises(ValueError, match="write_stream"):
        store.update(spark.readStream.format("rate").load(), 0)
