"""Files as people save them give the clean result, or a message that names the cause."""

import gzip
import lzma
import zipfile
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_reservoir.local import population
from tests.cli.conftest import table

pytestmark = pytest.mark.classic

FAITHFUL = (
    'zip,"a, b",,zip\n'
    "007,1e3,  padded  ,true\n"
    '"say ""hi""",C:\\new\\,"two\nlines",Zoë\n'
    '"#1",,"",=1+1\n'
    'NA,"cr\r\nlf","bare\rcr",5\' 3\n'
)
CLEAN = "id,name\n1,Zoë\n2,Ann\n3,Bo\n4,Cy\n"


def test_every_value_stays_as_typed(run):
    Path("in.csv").write_bytes(FAITHFUL.encode())
    printed = run("sample", "in.csv", "-n", 9).stdout_bytes
    assert table(printed.decode()) == table(FAITHFUL)
    assert b',,"",=1+1\n' in printed
    run("sample", "in.csv", "-n", 9, "-o", "out.csv")
    assert table(Path("out.csv").read_bytes().decode()) == table(FAITHFUL)


@pytest.mark.engine("spark")
def test_spark_s_reader_and_writer_keep_values_too(run):
    text = 'a,b\n007, x \n"say ""hi""","C:\\new\\"\n"two\nlines",Zoë\n'
    Path("in.csv").write_text(text)
    run("sample", "in.csv", "-n", 9, "--option", "inferSchema=false", "-o", "out/")
    assert table(run("sample", "out", "-n", 9).stdout) == table(text)


@pytest.mark.once
@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("bom.csv", b"\xef\xbb\xbf" + CLEAN.encode(), ""),
        ("crlf.csv", CLEAN.replace("\n", "\r\n").encode(), ""),
        ("mixed.csv", CLEAN.replace("\n", "\r\n", 2).replace("Bo\n", "Bo\r").encode(), ""),
        ("blank.csv", f"\n,\n{CLEAN}\n  \n,\n".replace("\n3", "\n\n,\n3").encode(), ""),
        ("My Data [1]: 5%.CSV", CLEAN.rstrip().encode(), ""),
        ("_packed.CSV.GZ", gzip.compress(CLEAN.encode()), ""),
        ("clean.csv", CLEAN.encode(), ""),
        ("packed.csv.zst", pa.compress(CLEAN.encode(), "zstd", asbytes=True), ""),
        ("packed.csv.xz", lzma.compress(CLEAN.encode()), ""),
        ("title.csv", f"Report 2024\n\n{CLEAN}".encode(), "--skip-rows 1"),
        ("titles.csv", f"Report 2024\nby Ann\n{CLEAN}".encode(), ""),
        ("both.csv", f"Report 2024\n\n{CLEAN}".replace(",", ";").encode(), ""),
        ("sep.csv", f"sep=:\r\n{CLEAN}".replace(",", ":").encode(), ""),
        *((f"{ord(sep)}.csv", CLEAN.replace(",", sep).encode(), "") for sep in ";\t|"),
        ("latin.csv", CLEAN.encode("latin-1"), "--encoding latin-1"),
        ("excel.txt", CLEAN.replace(",", "\t").encode("utf-16"), "--encoding utf-16 --format tsv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_saved_form_gives_the_clean_result(run, name, data, options):
    Path(name).write_bytes(data)
    common = ["-n", 2, "--seed", 1, "--output-format", "csv"]
    # These are the rows that this seed has always drawn from the clean file.
    found = run("sample", name, *common, *options.split()).stdout
    assert found.replace(found[2], ",") == "id,name\n2,Ann\n3,Bo\n"


@pytest.mark.once
def test_what_was_assumed_is_said(run):
    Path("in.csv").write_text('Prices\n\nid;price\n1;2,5\n\n;\nTotal;"a\n\nb"\n')
    assert run("sample", "in.csv", "-n", 9, "--seed", 1).stderr.splitlines() == [
        f"Note: took ';' for the separator of {Path.cwd()}/in.csv",
        f"Note: took line 3 of {Path.cwd()}/in.csv for the header, and skipped the title above it",
        f"Note: the last row of {Path.cwd()}/in.csv starts with 'Total', and counts as data",
        f"Note: skipped 2 blank rows of {Path.cwd()}/in.csv",
        "2 rows, seed 1",
    ]


@pytest.mark.once
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a;b|c\n1;2|3\n", "use --sep ';'"),
        (b"full name\nLee;Ann\nRoy;Bo\n", "is either one column, or a title"),
        (f"Report; 2024\n{CLEAN}".encode(), "--skip-rows"),
        (b"net price\n1,5\n2,5\n", "line 2: 2 values"),
        (b"tags\na,b\nc,d\n", "line 2: 2 values"),
        (
            b"full name\nLee, Ann\nRoy, Bo\n",
            "line 2: 2 values, where the first row has 1; use --skip-rows 1",
        ),
        (f"Report,\n{CLEAN}".encode(), "line 1: most column names are blank; use --skip-rows 1"),
        (f"{CLEAN}5\n".encode(), "line 6: 1 values, where the first row has 2"),
        (f"{CLEAN}5,a,b\n".encode(), "line 6: 3 values"),
        (f'{CLEAN}5,"open\n6,Di\n'.encode(), "line 6: unexpected end of data"),
        (f'{CLEAN}5,"Al" B\n'.encode(), "--quote none"),
        (CLEAN.encode("latin-1"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        ("id,name\n".encode("utf-16-le"), "--encoding"),
        (b"", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_form_is_refused_with_its_cause(run, data, message):
    Path("in.csv").write_bytes(data)
    assert message in run("sample", "in.csv", "-n", 1, fails=True).stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.encode("latin-1"), "is not UTF-8 text"),
        (b"id,name\n1,a\r\n2,b\n", "mixes line ends"),
        (f"{CLEAN}5\n".encode(), "Malformed"),
        (CLEAN.replace(",", ";").encode(), "use --sep ';'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.engine("spark")
def test_spark_s_reader_refuses_them_too(run, data, message):
    Path("in.csv").write_bytes(data)
    result = run("sample", "in.csv", "-n", 1, "--option", "inferSchema=false", fails=True)
    assert message in result.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id;price\n1;2,5\n", ["--sep", ";"]),
        ("1,2\n", ["--no-header"]),
        ("a,b,c\nNA,,x\n", ["--null-value", "NA"]),
        ("a.b,b,c\nNA,,x\n", ["--null-value", "NA", "--option", "mode=FAILFAST"]),
        ('a\tb\n#"Al" B\tC:\\x\n', ["--sep", "tab", "--quote", "none"]),
        ("only,header\n", []),
    ],
)
def test_a_dialect_goes_out_as_it_came_in(run, text, options):
    Path("in.csv").write_text(text)
    assert run("sample", "in.csv", "-n", 9, *options).stdout == text


@pytest.mark.once
def test_folders_patterns_and_archives(run, monkeypatch):
    monkeypatch.setattr(population, "PARTITION_ROWS", 3)
    for day in ("01", "02"):
        Path(f"logs/day={day}").mkdir(parents=True)
        Path(f"logs/day={day}/x.csv").write_text(CLEAN)
    Path("logs/_SUCCESS").touch()
    rows = table(run("sample", "logs", "-n", 99).stdout)
    assert (rows[:3], len(rows)) == (
        [["id", "name", "day"], ["1", "Zoë", "01"], ["1", "Zoë", "02"]],
        9,
    )
    with zipfile.ZipFile("one.csv.zip", "w") as archive:
        archive.writestr("one.csv", CLEAN)
    assert run("sample", "logs/*/*.csv", "one.csv.zip", "-n", 99).stderr.startswith("12 rows")
    Path("other.csv").write_text("name,id\n")
    assert "same columns" in run("sample", "one.csv.zip", "other.csv", "-n", 1, fails=True).stderr


LINES = [
    '{"z": 1.10, "a": "Zoë", "big": 123456789012345678901234567890}',
    '{"a":null,"z":"x","n":{},"v":NaN}',
]


@pytest.mark.once
@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("\n".join(LINES).encode(), ""),
        (b"\xef\xbb\xbf" + "\r\n \r\n".join(LINES).encode(), "--by a"),
        ("\n".join(["Export", *LINES]).encode("latin-1"), "--skip-rows 1 --encoding latin-1"),
    ],
    ids=["clean", "windows", "titled"],
)
def test_json_lines_come_out_as_written(run, data, options):
    Path("in.jsonl").write_bytes(data)
    run("sample", "in.jsonl", "-n", 9, "-o", "out.jsonl", *options.split())
    assert sorted(Path("out.jsonl").read_text().splitlines()) == sorted(LINES)


@pytest.mark.parametrize(
    "line", ["Export", '{"a": 1', '{"a": 1,}', '{"a": 1} {"a": 2}', '{"a":1},{"a":2}', '[{"a": 1}]']
)
def test_a_line_that_is_not_one_json_object_is_shown(run, line):
    Path("in.jsonl").write_text(f'{{"a": 0}}\n{line}\n')
    assert f"not one JSON object: {line!r}" in run("sample", "in.jsonl", "-n", 1, fails=True).stderr


def test_new_columns_are_added_to_json_lines_as_they_are(run):
    Path("in/zip=007").mkdir(parents=True)
    Path("in/zip=007/x.jsonl").write_text('{"n": 9007199254740993, "e": {}}\n{"n":1.5} \n{ }\n')
    lines = run("folds", "in", "-k", 3, "--output-format", "jsonl").stdout.splitlines()
    assert sorted(line[:-2] for line in lines) == [
        '{"n": 9007199254740993, "e": {},"zip":"007","fold":',
        '{"n":1.5,"zip":"007","fold":',
        '{"zip":"007","fold":',
    ]


def test_a_lone_null_is_still_a_row(run):
    Path("in.jsonl").write_text('{"a":null}\n{"a":"x"}\n')
    assert table(run("sample", "in.jsonl", "-n", 9, "--output-format", "csv").stdout) == [
        ["a"],
        [""],
        ["x"],
    ]
    run("sample", "in.jsonl", "-n", 9, "-o", "out/", "--output-format", "tsv")
    assert run("sample", "out", "-n", 9).stderr.startswith("2 rows")


def test_parquet_loses_no_column_subfolder_or_far_off_time(run):
    end = pa.array([datetime(9999, 12, 31)], pa.timestamp("us", "UTC"))
    Path("in/more").mkdir(parents=True)
    pq.write_table(pa.table({"a": [1]}), "in/1.parquet")
    pq.write_table(pa.table({"a": [2], "end": end}), "in/more/2.parquet")
    run("sample", "in", "-n", 9, "-o", "out.parquet")
    assert pq.read_table("out.parquet").sort_by("a").to_pydict() == {
        "a": [1, 2],
        "end": [None, end[0].as_py()],
    }


@pytest.mark.parametrize("size", ["-n=1", "--fraction=1"])
@pytest.mark.engine("spark")
def test_the_nanoseconds_that_pandas_writes_get_a_remedy_that_works(run, spark, size):
    pq.write_table(pa.table({"at": pa.array([5], pa.timestamp("ns"))}), "in.parquet")
    arguments = ["sample", "in.parquet", *size.split("=")]
    remedy = run(*arguments, fails=True).stderr.split()[-2:]
    try:
        assert run(*arguments, *remedy).stdout == "at\n5\n"
    finally:
        spark.conf.unset(remedy[1].partition("=")[0])


@pytest.mark.parametrize(
    "null", [[], pytest.param(["--null-value", "NA"], marks=pytest.mark.once)], ids=str
)
def test_both_csv_readers_agree_on_nulls_and_empty_rows(run, null):
    for folder in ("k=NA", "k=__HIVE_DEFAULT_PARTITION__"):
        Path("in", folder).mkdir(parents=True)
        Path("in", folder, "t.csv").write_text('a,b\nNA,\n"",""\n,\n1,""\n')
    ours, spark_s = (
        run("sample", "in", "-n", 99, "--output-format", "jsonl", *null, *reader).stdout
        for reader in ([], ["--option", "mode=FAILFAST"])
    )
    assert sorted(spark_s.splitlines()) == sorted(ours.splitlines())
    assert len(ours.splitlines()) == 6


@pytest.mark.engine("spark")
def test_spark_s_own_null_text_drops_no_row(run):
    Path("in.csv").write_text("a,b\nX,X\n")
    found = run("sample", "in.csv", "-n", 9, "--option", "nullValue=X", "--output-format", "jsonl")
    assert found.stdout == '{"a":null,"b":null}\n'


@pytest.mark.engine("spark")
def test_spark_s_reader_keeps_blank_and_repeated_names(run):
    Path("a.csv").write_text(",x,x\n0,1,2\n")
    Path("b.csv").write_text(",x,x\n3,4,5\n")
    arguments = ["sample", "a.csv", "b.csv", "-n", 9, "--option", "mode=FAILFAST"]
    assert sorted(run(*arguments).stdout.splitlines()) == [",x,x", "0,1,2", "3,4,5"]
    Path("b.csv").write_text(",y,x\n3,4,5\n")
    assert "in one file and" in run(*arguments, fails=True).stderr
