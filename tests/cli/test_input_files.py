"""Each file is read once, with the values of its folders, and none is skipped in silence."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_reservoir.cli.process.runtime import Runtime
from spark_reservoir.files.listing import list_local

pytestmark = pytest.mark.classic


def write(*names):
    """Each file holds one row, whose id is the file's place in the list."""
    for number, name in enumerate(names):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".parquet"):
            pq.write_table(pa.table({"id": [str(number)]}), str(path.absolute()))
        else:
            path.write_text(
                f"id\n{number}\n" if name.endswith(".csv") else f'{{"id":"{number}"}}\n'
            )


def read(run, *arguments):
    lines = run("sample", *arguments, "-n", 99, "--output-format", "jsonl").stdout.splitlines()
    return sorted(tuple(json.loads(line).values()) for line in lines)


BOTH = {"d=1/a.csv": {"d": "1"}, "d=2/x/b.csv": {"d": "2"}}


@pytest.mark.once
@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        *[
            (p, BOTH)
            for p in ("t", "t/**", "t/*", "t/**/*", "t/**/*.csv", "t/**/**", "t t/", "t/*/")
        ],
        *[(p, BOTH) for p in ("t/d=1 t", "t/d=1/a.csv t/**", "t link", "link t", "t t/../t/d=2")],
        ("t/d=1 t/latest", {"d=1/a.csv": {}}),
        ("t/_*/*.csv", {"_temporary/c.csv": {}}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_listing_has_each_file_once(tmp_path, monkeypatch, patterns, expected):
    monkeypatch.chdir(tmp_path)
    write("t/d=1/a.csv", "t/d=2/x/b.csv", "t/_temporary/c.csv", "t/_SUCCESS", "t/d=1/.a.csv.crc")
    Path("link").symlink_to("t")
    Path("t/latest").symlink_to("d=1")
    Path("t/d=2/x/loop").symlink_to("..")
    files = list_local(map(Path, patterns.split())).files
    found = [(str(Path(f.path).resolve().relative_to(tmp_path / "t")), f.partition) for f in files]
    assert sorted(found, key=str) == list(expected.items())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("parquet", []),
        ("csv", ["--option", "mode=FAILFAST"]),
        pytest.param("csv", [], marks=pytest.mark.once),
        pytest.param("jsonl", [], marks=pytest.mark.once),
    ],
)
def test_every_reader_takes_an_untidy_folder(run, kind, options):
    names = ["t/d=01/a", "t/d=é%2F/more/10:30", "t/beside", "t/_named"]
    write(*(f"{name}.{kind}" for name in names))
    Path("t/latest").symlink_to("d=01")
    found = read(run, "t/**", f"t/d=01/a.{kind}", f"t/_named.{kind}", *options)
    assert found == [("0", "01"), ("1", "é/"), ("2", None), ("3", None)]


@pytest.mark.once
@pytest.mark.parametrize("pattern", ["t/**", "t/*/*.parquet"])
def test_a_split_of_a_pattern_puts_no_row_on_both_sides(run, pattern):
    write("t/d=1/a.parquet", "t/d=2/a.parquet")
    run("split", pattern, "--shares", "1,1", "-o", "a.csv", "-o", "b.csv")
    assert sorted(Path(name).read_text() for name in ("a.csv", "b.csv")) == [
        "id,d\n0,1\n",
        "id,d\n1,2\n",
    ]


@pytest.mark.once
@pytest.mark.parametrize("name", ["_x.parquet", ".x.parquet", "a:b.parquet", "1:2 [x]/a.parquet"])
def test_a_file_is_read_whatever_its_name(run, name):
    write("plain.parquet", name)
    assert read(run, "plain.parquet", name) == [("0",), ("1",)]


@pytest.mark.once
def test_data_under_a_hidden_name_is_pointed_out(run):
    write("t/a.csv", "t/_old/b.csv", "t/_x.csv", "t/_SUCCESS", "t/._a.csv", "t/_notes.json")
    warning, summary = run("sample", "t", "-n", 9, "--seed", 1).stderr.splitlines()
    assert warning.startswith(f"Warning: skipped {Path.cwd()}/t/_old, {Path.cwd()}/t/_x.csv, as")
    assert summary == "1 row, seed 1"
    followed = run("sample", "t", "t/_old", "t/_x.csv", "-n", 9, "--seed", 1)
    assert followed.stderr == "3 rows, seed 1\n"


@pytest.mark.once
def test_a_file_s_own_column_is_not_replaced_by_a_matched_folder(run):
    write("t/id=9/a.parquet", "t/id=9/a.csv")
    assert read(run, "t/*/*.parquet") + read(run, "t/*/*.csv") == [("0",), ("1",)]


def test_summaries_are_passed_over_and_a_corrupt_file_is_named(run):
    write("t/a.parquet")
    pq.write_metadata(pq.read_schema("t/a.parquet"), "t/_common_metadata")
    pq.read_metadata("t/a.parquet").write_metadata_file("t/_metadata")
    assert read(run, "t") == [("0",)]
    Path("t/_metadata").unlink()
    Path("t/_common_metadata").unlink()
    Path("t/b.parquet").write_text("cut short")
    for size in ("-n1", "--fraction=1"):
        assert "b.parquet is corrupt" in run("sample", "t", size, fails=True).stderr


@pytest.mark.engine("auto")
def test_another_file_system_is_read_once_or_refused_by_name(run, sc, tmp_path):
    sc._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.far.link./x", tmp_path.as_uri())
    write("a b/1.parquet", "a b/more/2.parquet", "t/d=1/3.parquet", "t/beside.parquet")
    top = "viewfs://far/x"
    assert read(run, f"{top}/a b", f"{top}/a b/*.parquet") == [("0",), ("1",)]
    said = run("sample", f"{top}/t", "-n", 9, fails=True).stderr
    assert "beside.parquet is not under d=... as other files are; move it there" in said
    Path("t/beside.parquet").rename("t/d=1/beside.parquet")
    assert read(run, f"{top}/t") == [("2", "1"), ("3", "1")]


@pytest.mark.once
def test_a_cluster_refuses_what_only_links_would_mend(run, monkeypatch):
    monkeypatch.setattr(Runtime, "shares_our_disk", False)
    write(
        "_x.parquet", "a:b.parquet", "t/k=1/d=1/a.parquet", "t/k=2/d=2/a.parquet", "u/a/d=3/a.jsonl"
    )
    Path("link").symlink_to("u")
    for inputs, message in [
        ("_x.parquet", "rename it"),
        ("a:b.parquet", "rename it"),
        ("t/k=1 t/k=2", "--option basePath=PATH"),
        ("u link", "already covers; leave it out"),
    ]:
        assert message in run("sample", *inputs.split(), "-n", 1, fails=True).stderr
    assert read(run, "u") == [("4", "3")]
    found = read(run, "t/k=1", "t/k=2", "--option", f"basePath={Path('t').absolute()}")
    assert found == [("2", "1", "1"), ("3", "2", "2")]


@pytest.mark.once
@pytest.mark.engine("auto")
def test_output_reaches_another_file_system(run, sc, tmp_path):
    sc._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.out.link./x", tmp_path.as_uri())
    write("in.csv")
    for name in ("out.csv", "out/", "out.csv"):
        run("sample", "in.csv", "-n", 1, "-o", f"viewfs://out/x/{name}", "--overwrite")
        assert read(run, name) == [("0",)]
