"""No value changes and no row is lost between the input and the output."""

import json
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_reservoir.cli.options import Reading
from spark_reservoir.cli.read import csv_rows
from spark_reservoir.cli.read.csv_layout import Layout
from spark_reservoir.cli.read.text_files import open_text
from spark_reservoir.local import population
from tests.cli.conftest import table

pytestmark = pytest.mark.classic

PLAIN = Reading((), None, None, '"', None, True, 0, "", {})
LAYOUT = Layout(Path("in.csv"), ",", ["a", "b"], 1)


@pytest.mark.once
@pytest.mark.parametrize("block", [1, 7, 50, 2**20])
def test_no_cell_changes_at_the_edge_of_a_block(tmp_path, monkeypatch, block):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARACTERS", block)
    rng, pieces = Random(1), ["\r\n", "\r", "\n", '"', ",", "\ufeff", "é", " ", "\u2028", ""]
    rows = [["".join(rng.choices(pieces, k=2)) for _ in "ab"] for _ in range(300)]
    lines = [",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
    rows, lines = rows + [["\ufeffx", '5"']] * 9, lines + ['\ufeffx,5"'] * 9
    ends = rng.choices(["\n", "\r\n", "\r", "\n\n", "\n \n", "\n,\n", "\n,,\n"], k=len(lines))
    (tmp_path / "in.csv").write_bytes(("a,b\n" + "".join(map(str.__add__, lines, ends))).encode())
    with open_text(tmp_path / "in.csv", None) as text, pytest.warns(match="blank rows"):
        found = pa.concat_tables(csv_rows.read_rows(text, LAYOUT, PLAIN))
    assert [list(row.values()) for row in found.to_pylist()] == rows


@pytest.mark.once
def test_arrow_is_given_nothing_that_calls_back_into_python(monkeypatch):
    """One of its threads could do so while Python exits, which aborts the process."""
    read_csv, given = csv_rows.pv.read_csv, []
    monkeypatch.setattr(csv_rows.pv, "read_csv", lambda *a: given.extend(a) or read_csv(*a))
    csv_rows._parse(b"1,2\n", LAYOUT, PLAIN)
    source, reading, parsing, _ = given
    assert isinstance(source, pa.BufferReader)
    assert (reading.encoding, parsing.invalid_row_handler) == ("utf8", None)


def test_staged_partitions_stay_apart_on_every_spark(run, monkeypatch):
    monkeypatch.setattr(population, "PARTITION_ROWS", 40)
    Path("in.csv").write_text("id\n" + "".join(f"{i}\n" for i in range(100)))
    assert table(run("sample", "in.csv", "-n", 4, "--seed", 1).stdout)[1:] == [
        ["36"],
        ["5"],
        ["54"],
        ["59"],
    ]


@pytest.mark.parametrize(
    ("columns", "name", "options"),
    [
        ({"a": [None, 1], "b": [None, "x"]}, "out.csv", []),
        ({"a": [None, 1], "b;c|d": [None, "x"]}, "out.tsv/", []),
        ({"a": [None, 1], "b": [None, "x"]}, "out.csv", ["--option", "inferSchema=true"]),
        *(
            pytest.param(*case, marks=pytest.mark.once)
            for case in [
                ({"a": ["", None], "b": ["", None]}, "out.csv", ["--null-value", "NA"]),
                ({"a": [None, None], "b": [None, None]}, "out.csv", ["--no-header"]),
                ({"a": [" ", None]}, "out.csv", ["--no-header"]),
                ({"a;b": [" ", None]}, "out.csv", ["--option", "mode=FAILFAST"]),
                ({"a": [None, 1.5]}, "out.csv.gz", []),
            ]
        ),
    ],
    ids=str,
)
def test_rows_of_nulls_read_back(run, columns, name, options):
    pq.write_table(pa.table(columns), "in.parquet")
    run("sample", "in.parquet", "-n", 9, "-o", name, *([] if "--option" in options else options))
    assert run("sample", name, "-n", 9, *options).stderr.startswith("2 rows")


@pytest.mark.once
@pytest.mark.engine("auto", "spark")
def test_every_part_of_a_folder_has_the_header(run, monkeypatch):
    monkeypatch.setattr(population, "PARTITION_ROWS", 2)
    Path("in.csv").write_text("a,a\n1,2\n3,4\n5,6\n")
    run("split", "in.csv", "--shares", "1,0", "-o", "all/", "-o", "none/")
    parts = [table(part.read_text()) for part in Path().glob("*/part-*.csv")]
    assert [part[0] for part in parts] == [["a", "a"]] * len(parts)
    assert sorted(row for part in parts for row in part[1:]) == table("a,a\n1,2\n3,4\n5,6\n")[1:]
    assert run("sample", "none", "-n", 1, "--option", "header=true").stdout == "a,a\n"


@pytest.mark.once
@pytest.mark.parametrize("reader", [[], ["--option", "mode=FAILFAST"]], ids=str)
def test_a_quoted_name_may_hold_any_separator(run, reader):
    Path("in.csv").write_text('"a\tb;c"\n1\n')
    assert run("sample", "in.csv", "-n", 1, *reader).stdout == '"a\tb;c"\n1\n'


@pytest.mark.engine("spark")
def test_spark_s_reader_takes_a_windows_encoding(run):
    Path("in.csv").write_bytes("a\n€\n".encode("cp1252"))
    found = run("sample", "in.csv", "-n", 1, "--encoding", "cp1252", "--option", "mode=FAILFAST")
    assert found.stdout == "a\n€\n"


def test_json_values_fit_the_type_of_their_field(run):
    long = "0.12345678901234567890123"
    Path("in.jsonl").write_text(
        '{"a": "", "b": {"x": ["", 1]}, "c": 9007199254740993, "d": 9007199254740993, '
        f'"e": {long}, "f": 0.30000000000000004, "g": "\\":\\"\\", {long}", "h": 1e999}}\n'
        '{"a": 1, "c": 0.5, "d": 1, "e": 2.5, "f": 1}\n'
    )
    run("sample", "in.jsonl", "-n", 9, "-o", "out.parquet")
    assert pq.read_table("out.parquet").sort_by("a").to_pydict() == {
        "a": ["", "1"],
        "b": [{"x": ["", "1"]}, None],
        "c": ["9007199254740993", "0.5"],
        "d": [9007199254740993, 1],
        "e": [long, "2.5"],
        "f": [0.30000000000000004, 1.0],
        "g": [f'":"", {long}', None],
        "h": ["1e999", None],
    }


@pytest.mark.parametrize("line", ['{"k": 1, "k": 2}', '{"a": [{"k": 1, "k": "x"}]}'])
def test_a_key_given_twice_is_refused_unless_lines_are_kept(run, line):
    Path("in.jsonl").write_text(f'{{"k": 0}}\n{line}\n{{"a": [{{"k": 3}}]}}\n')
    assert '"k" twice' in run("sample", "in.jsonl", "-n", 9, "-o", "o.csv", fails=True).stderr
    assert line in run("sample", "in.jsonl", "-n", 9, "--output-format", "jsonl").stdout


def test_thirty_thousand_keys_are_read_as_text_or_refused(run):
    sample = ["sample", "in.jsonl", "-n", 1, "--output-format", "csv"]
    values = [{f"key{i}": i} for i in range(30_000)]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, values)))
    assert "nest the keys that vary" in run(*sample, fails=True).stderr
    nested = ({"g": i % 2, "values": value} for i, value in enumerate(values))
    Path("in.jsonl").write_text("\n".join(map(json.dumps, nested)))
    header, *rows = table(run(*sample, "--by", "g").stdout)
    assert (header, [g for g, _ in rows]) == (["g", "values"], ["0", "1"])
    assert all(json.loads(text) in values for _, text in rows)
