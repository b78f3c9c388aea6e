"""A store forgets rows, in every file, and stays fair."""

import json
import shutil

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir.store import keyed_rows
from spark_reservoir.store.files import Files
from tests.dataframe.tables import ids, trials
from tests.distributions import fits
from tests.store.conftest import Killed, batch, interrupt, one_attempt_is_left, snapshot

once = pytest.mark.once


def manifest(path):
    (file,) = path.glob("v*/*/manifest/part-*")
    return json.loads(file.read_text())


def holding(path, text):
    return [file for file, data in snapshot(path).items() if text.encode() in data]


@pytest.fixture
def uncompressed(spark):
    spark.conf.set("spark.sql.parquet.compression.codec", "none")
    yield
    spark.conf.unset("spark.sql.parquet.compression.codec")


def people(spark, start):
    name = "if(id % 2 = 0, 'Erased Ltd', 'Kept') AS name"
    return spark.range(start, start + 40).selectExpr("id", name, "nullif(id % 3, 0) AS x")


def test_no_file_keeps_the_rows_or_their_group(spark, path, uncompressed, monkeypatch):
    store = sr.SampleStore(spark, path, 3, by="name", seed=1)
    store.update(people(spark, 0), 0)
    kept = ids(store.sample().where("name = 'Kept'"))
    interrupt(monkeypatch, "write_rows", "after", lambda: (_ for _ in ()).throw(Killed))
    with pytest.raises(Killed):
        store.update(people(spark, 100), 1)
    # Writers that are killed in the middle of a job leave their rows in hidden folders.
    for version, inner in [(1, "0/task_1"), (2, "0/_temporary/attempt_1"), (3, "0/task_1")]:
        hidden = path / f"v{version:010}" / ("f" * 32) / "rows" / "_temporary" / inner
        hidden.mkdir(parents=True)
        (hidden / "part-00000.parquet").write_text("Erased Ltd")
    assert (manifest(path)["format"], len(holding(path, "Erased")) > 4) == (1, True)

    assert store.delete("name LIKE 'Erased%'") == 3
    assert (holding(path, "Erased"), bool(holding(path, "Kept"))) == ([], True)
    assert (ids(store.sample()), store.count, manifest(path)["format"]) == (kept, 40, 2)
    assert store.sample().columns == ["id", "name", "x"] and "rows=3," in repr(store)
    assert one_attempt_is_left(path)


@once
@pytest.mark.parametrize("has_thresholds", [True, False])
def test_new_rows_enter_at_the_rate_of_the_old(spark, path, monkeypatch, has_thresholds):
    if not has_thresholds:
        real = keyed_rows.with_thresholds
        monkeypatch.setattr(keyed_rows, "with_thresholds", lambda p, n, _, s: real(p, n, 999, s))
    df = trials(spark, 400, [1] * 120)
    store = sr.SampleStore(spark, path, 10, by="g", seed=1)
    store.update(df.where("x < 100"), "old")
    store.delete("x < 80")
    store.update(df.where("x >= 100"), "new")
    is_new = [row.x >= 100 for row in store.sample().collect()]
    assert fits(is_new, {False: 0.5, True: 0.5}) == has_thresholds


@once
def test_a_store_that_never_dropped_a_row_takes_any_row_into_its_gap(spark, path):
    store = sr.SampleStore(spark, path, 3)
    # Without a column of that name, Spark would read `user` as a function.
    store.update(people(spark, 0).where("id < 3").withColumnRenamed("x", "user"), 0)
    assert store.delete(F.col("user") > 0) == 2  # the row where it is null stays
    store.update(people(spark, 100).where("id < 102").withColumnRenamed("x", "user"), 1)
    assert ids(store.sample()) == [0, 100, 101]


@once
def test_a_merge_applies_the_lower_threshold_to_both(spark, store, tmp_path):
    other = sr.SampleStore(spark, tmp_path / "other", 10, seed=1)
    other.update(batch(spark, 1).limit(20), 1)
    assert store.delete("id >= 0") == 10
    assert 0 < other.merge(store).sample().count() < 7
    other.update(spark.range(1000, 2000), 2)
    assert other.sample().count() == 10


def test_a_bad_condition_changes_nothing_and_no_match_keeps_the_format(store, path):
    before = snapshot(path)
    for condition in ("id = = 1", "nobody = 1", "'id' = '1'", "id + 1", "_reservoir_key < 1"):
        with pytest.raises(ValueError, match="the condition"):
            store.delete(condition)
    with pytest.raises(TypeError, match="SQL text or a Column"):
        store.delete(7)
    assert snapshot(path) == before
    assert (store.delete("id < 0"), manifest(path)["format"]) == (0, 1)
    assert "id" not in manifest(path)["settings"] and "deleted" not in manifest(path)


@once
@pytest.mark.filterwarnings("ignore:the store at")
def test_what_cannot_be_removed_is_named_and_a_second_run_removes_it(store, path, monkeypatch):
    (old,) = path.glob("v*/*/rows/*.parquet")
    shutil.copy(old, copy := path / "backup.parquet")
    with monkeypatch.context() as patch:
        patch.setattr(Files, "delete", lambda *_: (_ for _ in ()).throw(OSError("denied")))
        with pytest.raises(OSError, match=rf"{old.parents[1].name}\S+ and 2 more may still hold"):
            store.delete("id >= 0")
    with pytest.raises(OSError, match=r"backup\.parquet may still hold"):
        store.delete("id >= 0")
    copy.unlink()
    assert (store.delete("id >= 0"), store.sample().count(), old.exists()) == (0, 0, False)


@once
@pytest.mark.parametrize("step", ["write_rows", "write_manifest"])
def test_a_delete_races_two_updates(spark, store, path, monkeypatch, step):
    """One update is overtaken by the delete, and the other overtakes a second delete."""
    rival, victim = sr.SampleStore.open(spark, path), ids(store.sample())[0]
    interrupt(monkeypatch, step, "before", lambda: rival.delete(f"id = {victim}"))
    with pytest.raises(RuntimeError, match="another writer"):
        store.update(batch(spark, 1).limit(1), 1)
    interrupt(monkeypatch, step, "before", lambda: rival.update(batch(spark, 2).limit(2), 2))
    with pytest.raises(RuntimeError, match="another writer"):
        store.delete("id >= 0")
    held = ids(store.sample())
    assert (victim in held, len(held) >= 9, store.count) == (False, True, 102)


@once
def test_a_condition_is_never_misread(spark, path):
    store = sr.SampleStore(spark, path, 5, id="id", seed=1)
    with pytest.raises(ValueError, match="cannot be read"):
        store.delete("((((")
    store.update(people(spark, 0), 0)
    with pytest.raises(ValueError, match="names no column"):
        store.delete("\"name\" = 'Kept' AND id >= 0")
    with pytest.raises(ValueError, match="put quotes around a value"):
        store.delete("name = 5")
    assert store.delete("row_number() OVER (ORDER BY id) = 1") == 1


@once
def test_collated_text_is_stored_but_makes_no_groups(spark, path, tmp_path):
    rows = spark.range(3).selectExpr("id", "collate('é', 'UNICODE_CI_AI') AS name")
    store = sr.SampleStore(spark, path, 5)
    store.update(rows, 0)
    assert store.delete("name = 'E' AND id = 0") == 1
    assert ids(store.sample()) == [1, 2]
    with pytest.raises(TypeError, match="UTF8_BINARY"):
        sr.SampleStore(spark, tmp_path / "grouped", 5, by="name").update(rows, 0)
