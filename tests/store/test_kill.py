"""SIGKILL at random moments. It takes minutes, so run it with `pytest -m slow`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest

import spark_reservoir as sr
from tests.dataframe.tables import ids

KILLS = 20
WRITER = """
import sys
from pyspark.sql import SparkSession
import spark_reservoir as sr
from tests.store.test_kill import step
spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
for path in sys.argv[1:3]:
    print("starting", flush=True)
    step(spark, sr.SampleStore.open(spark, path), int(sys.argv[3]))
    print("done", flush=True)
"""


def step(spark, store, number):
    """Updates and deletes take turns. A store's first delete is its first write in format 2."""
    if number % 2:
        store.delete(f"id % 7 = {number % 7}")
    else:
        store.update(spark.range(100 * number, 100 * number + 100, 1, 2), number)


def state(spark, path):
    store = sr.SampleStore.open(spark, path)
    return ids(store.sample()), store.count


def kill_during(copy, path, number, seconds):
    """Have a writer take the step in the copy, and kill it while it takes the step at the path."""
    arguments = [sys.executable, "-c", WRITER, copy, path, str(number)]
    options = {
        "stdout": subprocess.PIPE,
        "start_new_session": True,
        "cwd": Path(__file__).parents[2],
    }
    with subprocess.Popen(arguments, **options) as writer:
        assert [writer.stdout.readline() for _ in range(3)][-1] == b"starting\n"
        time.sleep(seconds)
        os.killpg(writer.pid, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.classic
def test_a_store_survives_sigkill(spark, tmp_path):
    rng, found = Random(1), []
    for kill in range(KILLS):
        number = kill % 4 + 1
        if number == 1:
            path, undisturbed = tmp_path / f"killed{kill}", tmp_path / f"undisturbed{kill}"
            for each in (path, undisturbed):
                step(spark, sr.SampleStore(spark, each, 50, seed=1), 0)
        old = state(spark, path)
        kill_during(undisturbed, path, number, rng.uniform(0, 2))
        new = state(spark, undisturbed)
        found.append([old, new].index(state(spark, path)))
        step(spark, sr.SampleStore.open(spark, path), number)
        assert state(spark, path) == new != old
        if number % 2:
            assert len({file.parents[1] for file in path.rglob("*.parquet")}) == 1
    print(f"{found.count(0)} kills left the old version, and {found.count(1)} the new")
    assert set(found) == {0, 1}
