import shutil

import pytest

import spark_reservoir as sr
from spark_reservoir.store.files import Files

# These are the ids that the `store` fixture holds after batches 1 and 2. They must never change.
AFTER_BATCH = {
    1: [6, 21, 29, 42, 44, 69, 98, 103, 126, 197],
    2: [42, 69, 98, 197, 230, 238, 271, 277, 282, 299],
}


class Killed(BaseException):
    """Passes every handler, so the folder is left as a killed process would leave it."""


@pytest.fixture
def path(tmp_path):
    """A path with characters that mean something in a pattern or a URI."""
    return tmp_path / "my store [1] 100%"


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def batch(spark, number):
    return spark.range(100 * number, 100 * number + 100, 1, 2)


@pytest.fixture(scope="session")
def one_batch(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    sr.SampleStore(spark, folder, 10, seed=1).update(batch(spark, 0), 0)
    return folder


@pytest.fixture
def store(spark, one_batch, path):
    """A store of 10 rows with seed 1, which has been offered batch 0."""
    shutil.copytree(one_batch, path)
    return sr.SampleStore._unchecked(spark, path)


def interrupt(monkeypatch, step, when, action):
    """Run `action` once, just before or after a step that changes the store's files."""
    original = getattr(Files, step)

    def interrupted(*arguments):
        monkeypatch.setattr(Files, step, original)
        if when == "after":
            original(*arguments)
        action()
        if when == "before":
            original(*arguments)

    monkeypatch.setattr(Files, step, interrupted)


def one_attempt_is_left(path):
    return len(list(path.glob("v*"))) == len(list(path.glob("v*/*"))) == 1
