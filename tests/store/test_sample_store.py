from datetime import timedelta

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids, outcomes, sizes, trials
from tests.distributions import equally_likely, fits, successive_draws, uniform_subsets
from tests.store.conftest import snapshot

DAY = timedelta(days=1)


@pytest.mark.once
def test_subsets_are_uniform_over_uneven_batches_and_a_merge(spark, path, tmp_path):
    df = trials(spark, 3000, [1] * 6)
    store = sr.SampleStore(spark, path, 2, by="g", seed=1)
    for batch, rows in enumerate(["x < 3", "false", "x = 3"]):
        assert store.update(df.where(rows), batch)
    assert fits(outcomes(store.sample()), uniform_subsets(4, 2))
    other = sr.SampleStore(spark, tmp_path / "other", 2, by="g", seed=1)
    other.update(df.where("x > 3"), "theirs")
    drawn = outcomes(store.merge(other).sample())
    assert fits(drawn, uniform_subsets(6, 2))
    assert not fits(drawn, successive_draws([1, 1, 1, 1, 1.3, 1.3], 2))
    assert (store.count, other.count) == (18_000, 6000)
    assert not store.update(df, "theirs")


@pytest.mark.once
def test_positions_are_uniform_over_uneven_batches(spark, path):
    store = sr.SampleStore(spark, path, 2000, seed=1)
    for start, end in [(0, 50), (50, 50), (50, 90_000), (90_000, 100_000)]:
        store.update(spark.range(start, end), f"{start}-{end}")
    drawn = ids(store.sample())
    assert (len(drawn), store.count) == (2000, 100_000)
    assert fits([i // 10_000 for i in drawn], equally_likely(range(10)))


@pytest.mark.once
def test_batches_keep_unrelated_positions_and_a_replay_changes_nothing(spark, path):
    store = sr.SampleStore(spark, path, 20, seed=1)
    store.update(spark.range(100), 0)
    store.update(spark.range(100, 200), 1)
    before = snapshot(path)
    assert store.update(spark.range(999), "1") is False
    assert snapshot(path) == before
    assert len({i % 100 for i in ids(store.sample())}) > 15  # the same keys twice would give 10


@pytest.mark.once
@pytest.mark.parametrize("weight", [None, "w"])
def test_decay_halves_a_weight_with_each_half_life(spark, path, weight):
    weights = [3, 1, 0, 2] if weight else [1] * 4
    df = trials(spark, 3000, weights)
    df = df.withColumn("t", F.timestamp_seconds(1_700_000_000 + F.col("x") * 3600))
    store = sr.SampleStore(
        spark, path, 2, by="g", weight=weight, time_col="t", half_life=timedelta(hours=1), seed=1
    )
    store.update(df.where("x >= 2"), "new")
    store.update(df.where("x < 2"), "late")
    drawn = outcomes(store.sample())
    assert fits(drawn, successive_draws([w * 2**x for x, w in enumerate(weights)], 2))
    assert store.count == 12_000


@pytest.mark.parametrize("kind", [pytest.param("date", marks=pytest.mark.once), "timestamp_ntz"])
def test_decay_without_a_time_zone_on_a_large_batch(spark, path, use_plan, kind):
    use_plan("thresholds")
    df = spark.range(5000).selectExpr("id", f"cast(date'2020-01-01' + int(id div 9) AS {kind}) t")
    store = sr.SampleStore(spark, path, 9, time_col="t", half_life=timedelta(minutes=1))
    store.update(df.where("id < 4995"), 0)
    assert ids(store.sample()) == list(range(4986, 4995))


@pytest.mark.once
def test_changeable_batches_are_counted_as_they_were_drawn(spark, path):
    store = sr.SampleStore(spark, path, 1000)
    store.update(changeable(spark, 500).where("coin < 0.5"), 0)
    assert store.sample().count() == store.count


def test_a_sample_outlives_later_updates_and_old_versions_are_cleared(spark, path):
    store = sr.SampleStore(spark, path, 3, seed=1)
    assert (store.sample().collect(), store.count) == ([], 0)
    store.update(spark.range(3), 0)
    early, entries = store.sample(), len(list(path.rglob("*")))
    for batch in (1, 2):
        store.update(spark.range(1000 * batch, 1000 * batch + 500), batch)
    assert ids(early) == [0, 1, 2]
    assert len(list(path.rglob("*"))) == entries
    assert repr(store) == f"SampleStore({str(path)!r}, n=3, seed=1, rows=3, count=1003)"


@pytest.mark.once
@pytest.mark.classic
def test_updates_leave_no_cached_blocks(spark, sc, path):
    store = sr.SampleStore(spark, path, 3, by="coin")
    before = set(sc._jsc.getPersistentRDDs().keySet())
    store.update(changeable(spark, 50), 0)
    assert set(sc._jsc.getPersistentRDDs().keySet()) <= before


@pytest.mark.once
def test_reopening_needs_the_same_settings(spark, path):
    seed = sr.SampleStore(spark, path, 3, by="g").seed
    before = snapshot(path)
    assert sr.SampleStore(spark, f"{path}/", 3, by=["g"]).seed == seed
    assert sr.SampleStore.open(spark, path).settings.by == ["g"]
    with pytest.raises(ValueError, match=r"has n=3, not 4, by=\['g'\], not \[\]"):
        sr.SampleStore(spark, path, 4)
    with pytest.raises(ValueError, match=f"has seed={seed}, not 5"):
        sr.SampleStore(spark, path, 3, by="g", seed=5)
    assert snapshot(path) == before


def test_a_batch_may_only_add_columns(spark, path):
    store = sr.SampleStore(spark, path, 9)
    store.update(spark.sql("SELECT 1 id, 2.50 `a.b c`, map('k', 1) m"), 0)
    store.update(spark.sql("SELECT 'x' added, map('k', int(null)) m, 1.25 `a.b c`, 2 id"), 1)
    rows = store.sample()
    assert rows.columns == ["id", "a.b c", "m", "added"]
    assert sizes(rows, "added") == {None: 1, "x": 1}
    with pytest.raises(ValueError, match="'m' as map<string,int>, and df lacks it"):
        store.update(rows.drop("m"), 2)


@pytest.mark.once
@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"n": -1}, ValueError, "n must be 0 or more"),
        ({"n": 10**9}, ValueError, "at most 10,000,000"),
        ({"n": 1, "time_col": "t"}, ValueError, "go together"),
        ({"n": 1, "time_col": "t", "half_life": 7}, TypeError, "must be a timedelta"),
        ({"n": 1, "time_col": "t", "half_life": -DAY}, ValueError, "10 milliseconds or more"),
        ({"n": 1, "by": [3]}, TypeError, "by must be a column name"),
    ],
)
def test_bad_settings_create_nothing(spark, path, settings, error, message):
    with pytest.raises(error, match=message):
        sr.SampleStore(spark, path, **settings)
    assert not path.exists()


@pytest.mark.once
def test_a_merge_never_converts_a_column(spark, tmp_path):
    first, second = (sr.SampleStore(spark, tmp_path / name, 2) for name in "ab")
    first.update(spark.sql("SELECT 9007199254740993 AS X"), 0)
    second.update(spark.sql("SELECT 1.5D AS x"), 1)
    with pytest.raises(ValueError, match="holds column 'X' as bigint"):
        first.merge(second)
