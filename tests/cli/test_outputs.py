"""Existing files are replaced only on request, and only by a run that succeeds."""

from pathlib import Path

import pytest

from spark_reservoir.cli.write.destinations import Destination
from tests.store.conftest import snapshot

pytestmark = [pytest.mark.classic, pytest.mark.once]

SPLIT = ["split", "in.csv", "--shares", "1,1", "--overwrite"]


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "in.csv").write_text("a,a\n1,2\n3,4\n")
    (tmp_path / "old.csv").write_text("precious")


def test_existing_output_needs_overwrite(run):
    Path("old.csv").chmod(0o600)
    assert "use --overwrite" in run("sample", "in.csv", "-n", 0, "-o", "old.csv", fails=True).stderr
    assert Path("old.csv").read_text() == "precious"
    run("sample", "in.csv", "-n", 0, "-o", "old.csv", "--overwrite")
    assert (Path("old.csv").read_text(), Path("old.csv").stat().st_mode & 0o777) == ("a,a\n", 0o600)


def test_a_failure_while_writing_the_second_part_spares_the_first(run, tmp_path):
    before = snapshot(tmp_path)
    run(*SPLIT, "-o", "old.csv", "-o", "repeated-names.parquet", fails=True)
    assert snapshot(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 2


def test_a_failure_while_moving_into_place_is_undone(run, tmp_path, monkeypatch):
    publish, before = Destination.publish, snapshot(tmp_path)

    def fail_on_the_second(destination, undo):
        publish(destination, undo)
        if destination.name == "new.csv":
            raise OSError("disk full")

    monkeypatch.setattr(Destination, "publish", fail_on_the_second)
    assert "disk full" in run(*SPLIT, "-o", "old.csv", "-o", "new.csv", fails=True).stderr
    assert snapshot(tmp_path) == before


def test_only_a_folder_of_part_files_is_overwritten(run):
    Path("in.csv").write_text("a\n1\n")
    for _ in range(2):
        run("sample", "in.csv", "-n", 1, "-o", "out/", "--overwrite")
    assert len(list(Path("out").glob("part-*"))) == 1
    Path("out/part-1-thesis.txt").write_text("precious")
    result = run("sample", "in.csv", "-n", 1, "-o", "out/", "--overwrite", fails=True)
    assert "holds part-1-thesis.txt" in result.stderr


def test_a_link_to_the_input_is_the_input(run):
    Path("link.csv").symlink_to("in.csv")
    assert (
        "overlaps"
        in run("sample", "in.csv", "-n", 1, "-o", "link.csv", "--overwrite", fails=True).stderr
    )


def test_a_table_s_own_folder_is_the_input(run, spark, tmp_path):
    spark.range(9).write.option("path", str(tmp_path / "my table")).saveAsTable("own_folder")
    arguments = ["own_folder", "--format", "table", "-n", 2, "-o", "my table/", "--overwrite"]
    assert "overlaps" in run("sample", *arguments, fails=True).stderr
    assert spark.table("own_folder").count() == 9


def test_a_failed_first_update_leaves_no_store(run):
    Path("in.csv").write_text("w\n-1\n")
    update = ["store", "update", "kept", "in.csv", "--batch-id", 1, "-n", 3]
    assert "holds -1.0" in run(*update, "--weight", "w", fails=True).stderr
    assert "applied" in run(*update).stderr
