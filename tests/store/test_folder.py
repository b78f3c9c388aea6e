"""Commits under faults and rivals, and folders that are not what they should be."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import spark_reservoir as sr
from spark_reservoir.store import manifest
from spark_reservoir.store.folder import Folder, WriteConflict
from tests.dataframe.tables import ids
from tests.store.conftest import snapshot


class Killed(BaseException):
    """Passes every handler, so the folder is left as a killed process would leave it."""


def batch(spark, number):
    return spark.range(100 * number, 100 * number + 100, 1, 2)


@pytest.fixture(scope="module")
def one_batch(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    sr.SampleStore(spark, folder, 10, seed=1).update(batch(spark, 0), 0)
    return folder


@pytest.fixture
def store(spark, one_batch, path):
    shutil.copytree(one_batch, path)
    return sr.SampleStore.open(spark, path)


@pytest.fixture(scope="module")
def undisturbed(spark, one_batch, tmp_path_factory):
    folder = shutil.copytree(one_batch, tmp_path_factory.mktemp("undisturbed") / "store")
    store = sr.SampleStore.open(spark, folder)
    for number in (1, 2):
        store.update(batch(spark, number), number)
    return ids(store.sample())


def interrupt(monkeypatch, step, when, action):
    """Run `action` once, just before or after a step of the commit."""
    original = getattr(Folder, step)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(Folder, step, original)
        if when == "after":
            original(*arguments, **options)
        action()
        if when == "before":
            original(*arguments, **options)

    monkeypatch.setattr(Folder, step, interrupted)


def one_attempt_is_left(path):
    return len(list(path.glob("v*"))) == len(list(path.glob("v*/*"))) == 1


@pytest.mark.parametrize(
    ("step", "when", "fault", "applied"),
    [
        ("_write_rows", "before", OSError, False),
        ("_write_rows", "after", Killed, False),
        ("_write_manifest", "before", OSError, False),
        ("_write_manifest", "after", OSError, False),
        ("_write_manifest", "after", Killed, True),
        ("_clear", "before", OSError, True),
        ("_delete", "after", Killed, True),
    ],
)
def test_a_fault_at_any_step_is_all_or_nothing(
    spark, store, path, undisturbed, monkeypatch, step, when, fault, applied
):
    def fail():
        raise fault

    interrupt(monkeypatch, step, when, fail)
    with suppress(fault):
        store.update(batch(spark, 1), 1)
    reopened = sr.SampleStore.open(spark, path)
    assert reopened.count == (200 if applied else 100)
    assert reopened.update(batch(spark, 1), 1) is not applied
    reopened.update(batch(spark, 2), 2)
    assert (ids(reopened.sample()), reopened.count) == (undisturbed, 300)
    assert one_attempt_is_left(path)


@pytest.mark.parametrize(
    ("step", "when"),
    [("_write_rows", "before"), ("_write_rows", "after"), ("_write_manifest", "before")],
)
def test_a_rival_who_commits_first_wins(spark, store, path, undisturbed, monkeypatch, step, when):
    interrupt(monkeypatch, step, when, lambda: store.update(batch(spark, 2), 2))
    with pytest.raises(WriteConflict, match="another writer"):
        store.update(batch(spark, 1), 1)
    assert store.count == 200
    assert store.update(batch(spark, 1), 1)
    assert ids(store.sample()) == undisturbed


def test_a_loser_killed_before_it_withdraws_does_not_displace_the_winner(spark, store, monkeypatch):
    def kill(*_):
        raise Killed

    interrupt(monkeypatch, "_write_manifest", "before", lambda: store.update(spark.range(7), "won"))
    monkeypatch.setattr(Folder, "_withdraw", kill)
    with pytest.raises(Killed):
        store.update(batch(spark, 1), 1)
    assert store.count == 107


def test_two_writers_at_once_lose_nothing(spark, store, path, undisturbed):
    def offer(number):
        for _ in range(20):
            with suppress(WriteConflict):
                return sr.SampleStore.open(spark, path).update(batch(spark, number), number)
        raise AssertionError("no turn in 20 tries")

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(offer, [1, 2]))
    assert (ids(store.sample()), store.count) == (undisturbed, 300)
    assert not (path / "v0000000001").exists()


def test_files_that_the_store_did_not_write_are_never_cleared(spark, store, path):
    (rows,) = path.glob("v*/*/rows")
    notes = [path / "notes.txt", rows / "mine.parquet", rows.parents[1] / "empty"]
    for note in notes:
        note.touch()
    store.update(batch(spark, 1), 1)
    assert [note.exists() for note in notes] == [True] * 3
    assert not list(rows.glob("part-*"))
    assert store.sample().count() == 10


def rewrite(file, data):
    file.write_bytes(data)
    file.with_name(f".{file.name}.crc").unlink()


def edit_manifest(path, checksum=False, **changes):
    (file,) = path.glob("v*/*/manifest/part-*")
    body = {**json.loads(file.read_text()), **changes}
    if checksum:
        body["checksum"] = manifest._checksum({k: v for k, v in body.items() if k != "checksum"})
    rewrite(file, json.dumps(body).encode())


def only(path, kind):
    (file,) = path.glob(f"v*/*/{kind}/part-*")
    return file


DAMAGE = {
    "in format 2, and this release reads up to 1": lambda path: edit_manifest(path, format=2),
    "checksum does not match": lambda path: edit_manifest(path, count=5),
    "manifest cannot be read .JSON": lambda path: rewrite(only(path, "manifest"), b'{"for'),
    "manifest cannot be read": lambda path: only(path, "manifest").write_bytes(b"x" * 9),
    "rows but no manifest": lambda path: only(path, "manifest").unlink(),
    "rows are missing": lambda path: only(path, "rows").unlink(),
    "rows cannot be read": lambda path: rewrite(only(path, "rows"), b"PAR1"),
    "holds 10 of its 11 rows": lambda path: edit_manifest(path, checksum=True, rows=11),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_store_is_refused_and_left_as_it_was(spark, store, path, message):
    DAMAGE[message](path)
    before = snapshot(path)
    for use in (lambda: sr.SampleStore(spark, path, 10), lambda: store.update(spark.range(1), 1)):
        with pytest.raises(ValueError, match=message):
            use()
    assert snapshot(path) == before


def test_other_data_is_refused_and_left_as_it_was(spark, store, tmp_path):
    spark.range(3).write.parquet(str(tmp_path / "table"))
    before = snapshot(tmp_path)
    for place in (tmp_path / "table", next((tmp_path / "table").glob("part-*")), tmp_path):
        with pytest.raises(ValueError, match="holds other data"):
            sr.SampleStore(spark, place, 1)
    with pytest.raises(ValueError, match="there is no store at"):
        sr.SampleStore.open(spark, tmp_path / "nothing")
    assert snapshot(tmp_path) == before
