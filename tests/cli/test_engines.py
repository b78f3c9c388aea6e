"""The command gives the same rows with Spark and without, and starts Spark only if it must."""

import json
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from spark_reservoir.cli.local import actions, sources
from spark_reservoir.cli.read import csv_rows, pipes
from spark_reservoir.cli.write import sheets
from tests.cli.conftest import table

pytestmark = [pytest.mark.classic, pytest.mark.once]
local, auto = pytest.mark.engine("local"), pytest.mark.engine("auto")

ROWS = [{"g": i % 3, "id": i, "user": f"u{i // 4}", "w": 1 + i % 5} for i in range(200)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARACTERS", 300)
    lines = [ROWS[0], *(row.values() for row in ROWS)]
    (tmp_path / "in.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "in.parquet", row_group_size=70)


@auto
@pytest.mark.parametrize(
    "call",
    [
        "sample in.csv -n 4 --by g --weight w",
        "sample in.csv -n 9 --replace --draw-col k",
        "sample in.jsonl -n 0=2 -n 2=3 --by g --inclusion-col p --output-format csv",
        "sample in.parquet -n 3 --by g --id id",
        "sample in.parquet -n 3 --cluster user --output-format jsonl",
        "folds in.jsonl -k 3 --by g --cluster user --unit rows",
        "folds in.csv -k 3 --id id --stable",
        "shuffle in.csv",
    ],
)
def test_a_seed_gives_the_same_rows(run, call):
    ours, spark_s = (
        run(*call.split(), "--seed", 1, "--engine", engine) for engine in ("local", "spark")
    )
    arranged = list if call.startswith("shuffle") else sorted
    assert arranged(ours.stdout.splitlines()) == arranged(spark_s.stdout.splitlines())
    assert ours.stderr == spark_s.stderr


@auto
def test_both_spell_typed_values_alike_and_parquet_keeps_them(run, spark):
    at = datetime(1950, 1, 2, 3, 4, 5, 6)
    values = [
        True,
        1.0,
        date(2024, 1, 31),
        at,
        Decimal("1.50"),
        b"\n",
        {"a": [1, None]},
        'é"',
        None,
    ]
    columns = {f"c{i}": [value, None] for i, value in enumerate(values[:-1])}
    columns |= {"map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int32()))}
    columns |= {"f": pa.array([0.1, float("nan")], pa.float32())}
    pq.write_table(pa.table(columns), "typed.parquet")
    for kind in ("csv", "jsonl"):
        call = ["sample", "typed.parquet", "-n", 9, "--output-format", kind, "--engine"]
        ours, spark_s = (sorted(run(*call, e).stdout.splitlines()) for e in ("local", "spark"))
        assert ours == spark_s
    instant = f"timestamp'{at.replace(tzinfo=timezone.utc)}' AS at"
    written = spark.read.parquet(f"{Path.cwd()}/typed.parquet").selectExpr("*", instant).drop("f")
    written.write.parquet(f"{Path.cwd()}/int96")
    for size in ("-n9", "--fraction=1"):
        run("sample", "int96", size, "-o", "out.parquet", "--overwrite", "--engine", "local")
        back = spark.read.parquet(f"{Path.cwd()}/out.parquet")
        assert back.dtypes == written.dtypes
        assert sorted(map(repr, back.collect())) == sorted(map(repr, written.collect()))


@local
@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.parquet"])
@pytest.mark.parametrize("design", ["-n 5", "-n 2 --by g", "--fraction 0.1 --id id"])
def test_a_pipe_gives_the_rows_of_the_file(run, monkeypatch, name, design):
    monkeypatch.setattr(pipes, "_TOP_BYTES", 500)
    options = [*design.split(), "--seed", 1, "--format", name[3:]]
    piped = run("sample", "-", *options, input=Path(name).read_bytes()).stdout
    assert piped == run("sample", name, *options).stdout
    assert piped.startswith("{" if name == "in.jsonl" else "g,id")


@local
def test_a_fault_in_a_pipe_is_named_by_its_line(run):
    said = run("sample", "-", "-n", 1, input="a,b\r\n" + "1,2\r\n" * 999 + "3", fails=True).stderr
    assert said.startswith("Error: standard input, line 1001: 1 values")


@auto
def test_spark_takes_over_what_would_not_fit_in_memory(run, monkeypatch):
    call = ["sample", "-", "--fraction", 0.1, "--seed", 1]
    expected = table(run(*call, input=Path("in.csv").read_text()).stdout)
    monkeypatch.setattr(actions, "MEMORY_BYTES", 1000)
    assert table(run(*call, input=Path("in.csv").read_text()).stdout) == expected
    said = run("shuffle", "in.csv", "--engine", "local", fails=True).stderr
    assert "needs Spark" in said and "drop --engine" in said


@local
def test_a_file_that_changes_between_the_passes_gives_no_output(run, monkeypatch):
    take = sources.Source.take

    def after_a_change(*arguments):
        Path("in.csv").write_text("g,id,user,w\n1,2,3,4\n")
        return take(*arguments)

    monkeypatch.setattr(sources.Source, "take", after_a_change)
    assert "changed while" in run("sample", "in.csv", "--fraction=1", "-oo.csv", fails=True).stderr
    assert not Path("o.csv").exists()


@pytest.mark.engine("local", "spark")
def test_text_stays_text_in_a_sheet(run, monkeypatch):
    texts = ["007", "=1+1", "{=A1}", "http://a.b", "2024-01-31", "1e3", "<r><t>x</t></r>", " a\nb"]
    columns = {f"={i}": [text] for i, text in enumerate(texts)}
    columns |= {"n": [5], "long": [2**60], "x": [0.5], "b": [True], "day": [date(2024, 1, 31)]}
    pq.write_table(pa.table(columns), "typed.parquet")
    run("sample", "typed.parquet", "-n", 1, "-o", "review.xlsx")
    header, row = load_workbook("review.xlsx").active.rows
    assert [cell.value for cell in header] == list(columns)
    assert [cell.value for cell in row] == [*texts, 5, str(2**60), 0.5, True, "2024-01-31"]
    assert all(cell.data_type == "s" and not cell.hyperlink for cell in [*header, *row[:8]])

    Path("long.csv").write_text("a\n" + "x" * 40_000)
    assert "a cell holds" in run("sample", "long.csv", "-n1", "-oo.xlsx", fails=True).stderr
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    assert "a sheet holds" in run("sample", "in.csv", "-n4", "-oo.xlsx", fails=True).stderr
    assert not Path("o.xlsx").exists()


@local
def test_what_pandas_wrote_comes_back_with_its_index_and_dtypes(run):
    frame = pd.DataFrame({"n": pd.array([2**60 + 1, None], "Int64")}, index=["u", "v"])
    frame["at"] = pd.to_datetime([1, 2])
    frame.to_parquet("frame.parquet")
    run("shuffle", "frame.parquet", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").sort_index().equals(frame)
    assert "1970-01-01T00:00:00.000000001" in run("shuffle", "frame.parquet").stdout


@local
@pytest.mark.parametrize(
    ("arguments", "piped", "message"),
    [
        ("shuffle -", '{"a":1}\n{"a":2}\n', "use --format jsonl"),
        ("shuffle - --output-format jsonl", "a,a\n1,2\n", "2 columns are named 'a'"),
        ("shuffle - --format jsonl -o o.csv", '{"a":"\\ud83d"}', "half a character"),
        ("sample in.csv -n 9_000_000_000 --replace", "", "would fill too much memory"),
        ("sample in.csv -n 1 --pps w", "", "--pps needs Spark; drop --engine"),
        ("sample in.csv -n 1 -o viewfs://none/o.csv", "", "need Spark; drop --engine"),
    ],
)
def test_what_would_go_wrong_is_refused(run, arguments, piped, message):
    assert message in run(*arguments.split(), input=piped, fails=True).stderr
