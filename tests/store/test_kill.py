"""SIGKILL at random moments. It takes minutes, so run it with `pytest -m slow`."""

import os
import signal
import subprocess
import sys
import time
from random import Random

import pytest

import spark_reservoir as sr
from tests.dataframe.tables import ids

WRITER = """
import sys
from pyspark.sql import SparkSession
import spark_reservoir as sr
spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
store = sr.SampleStore(spark, sys.argv[1], 50, seed=1)
for number in range(max(store.count // 100 - 1, 0), 10**6):
    if store.update(spark.range(100 * number, 100 * number + 100, 1, 2), number):
        print("applied", flush=True)
"""


@pytest.mark.slow
@pytest.mark.classic
def test_a_store_survives_sigkill(spark, tmp_path):
    rng, path = Random(1), tmp_path / "killed"
    for _ in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE, start_new_session=True
        ) as writer:
            assert writer.stdout.readline() == b"applied\n"
            time.sleep(rng.uniform(0, 1.2))
            os.killpg(writer.pid, signal.SIGKILL)
        store = sr.SampleStore.open(spark, path)
        assert (store.count % 100, store.sample().count()) == (0, 50)

    batches = store.count // 100 + 2
    undisturbed = sr.SampleStore(spark, tmp_path / "undisturbed", 50, seed=1)
    for number in range(batches):
        for each in (store, undisturbed):
            each.update(spark.range(100 * number, 100 * number + 100, 1, 2), number)
    assert (ids(store.sample()), store.count) == (ids(undisturbed.sample()), 100 * batches)
    assert len(list(path.glob("v*/*"))) == 1
