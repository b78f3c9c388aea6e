"""Doing what an error message says gives the right result."""

import gzip
import shlex
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cli.conftest import table

pytestmark = pytest.mark.classic

CLEAN = "a,b\n1,é\n"
FILES = {
    "in.csv": CLEAN,
    "in.txt": CLEAN,
    "bars.csv": "a|b|c,d\n1,é\n",
    "title.csv": "Our report\na;b\n1;é\n",
    "wide-title.csv": "Report,\n" + CLEAN,
    "gaps.csv": "1,\n",
    "long.csv": "a,b\n1,é,3\n",
    "quote.csv": 'a,b\n1,"é\n',
    "latin.csv": CLEAN.encode("cp1252"),
    "mac.csv": CLEAN.encode("mac-roman"),
    "cut.csv.gz": gzip.compress(CLEAN.encode())[:-9],
    "cut.csv.zst": pa.compress(CLEAN.encode() * 99, "zstd", asbytes=True)[:-4],
    "in.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "in.csv.deflate": zlib.compress(CLEAN.encode()),
    "title.jsonl": 'Export\n{"a": 1, "b": "é"}\n',
    "whole.json": '[{"a": 1,\n"b": "é"}]',
    "wide.jsonl": '{"a": 1, "b": "é"}\n'.encode("utf-16-le"),
    "nulls.jsonl": '{"a": null, "b": null}\n',
    "mixed/a.csv": CLEAN,
    "mixed/notes.md": "notes",
    "lake/t/_delta_log/0.json": "{}",
}
SPARK = "--option mode=FAILFAST"


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, data in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    for name in ("in.parquet", "lake/t/a.parquet"):
        pq.write_table(pa.table({"a": [1], "b": ["é"]}), tmp_path / name)
    with zipfile.ZipFile(tmp_path / "in.csv.zip", "w") as archive:
        archive.writestr("in.csv", CLEAN)


def sample(run, arguments, **outcome):
    size = [] if {"--balance", "--fraction", "-n"} & set(arguments.split()) else ["-n", 9]
    return run("sample", *size, *shlex.split(arguments), "--output-format", "csv", **outcome)


@pytest.mark.once
@pytest.mark.parametrize(
    ("mistake", "remedy", "followed", "row"),
    [
        ("bars.csv", "--sep ',' if that is right", "{} --sep ,", "1,é"),
        ("title.csv", "for the first, or --sep ';'", "{} --sep ';'", "1,é"),
        ("wide-title.csv", "--skip-rows 1", "{} --skip-rows 1", "1,é"),
        ("gaps.csv", "--no-header", "{} --no-header", "1,"),
        ("long.csv", "--option mode=PERMISSIVE", "{} --option mode=PERMISSIVE", "1,é"),
        ("quote.csv", "--quote none", "{} --quote none", '1,"é'),
        ("latin.csv", "--encoding cp1252", "{} --encoding cp1252", "1,é"),
        (
            f"mac.csv --encoding mac-roman {SPARK}",
            "Java's name",
            "{} --option encoding=MacRoman",
            "1,é",
        ),
        ("in.txt", "--format csv", "{} --format csv", "1,é"),
        ("in.csv.deflate", "--format csv", "{} --format csv", "1,é"),
        ("in.csv --fraction 2", "--replace", "{} --replace", "1,é"),
        ("in.csv -n 1=1", "--by is missing", "{} --by a", "1,é"),
        ("mixed", "'folder/*.csv'", "'mixed/*.csv'", "1,é"),
        ("title.jsonl", "--skip-rows for a title", "{} --skip-rows 1", "1,é"),
        ("whole.json", "--option multiLine=true", "{} --option multiLine=true", "1,é"),
        ("wide.jsonl", "--encoding", "{} --encoding utf-16-le", "1,é"),
        ("nulls.jsonl --quote none", "add --null-value", "{} --null-value NA", "NA,NA"),
        (f"in.csv.zip {SPARK}", "no --option", "in.csv.zip", "1,é"),
        (f"title.jsonl --skip-rows 1 {SPARK}", "no --option", "title.jsonl --skip-rows 1", "1,é"),
        ("in.parquet --skip-rows 1", "--skip-rows does not apply", "in.parquet", "1,é"),
        ("in.parquet --encoding cp1252", "leave it out", "in.parquet", "1,é"),
        ("in.csv --balance 1", "needs --by", "{} --by a", "1,é"),
        ("in.csv --allocation proportional", "needs --by", "{} --by a", "1,é"),
        (
            "in.csv --balance 1 --by a --allocation proportional",
            "leave one out",
            "in.csv --balance 1 --by a",
            "1,é",
        ),
    ],
    ids=lambda value: value.split()[0],
)
def test_a_remedy_gives_the_row(run, mistake, remedy, followed, row):
    assert remedy in sample(run, mistake, fails=True).stderr
    assert sample(run, followed.format(mistake)).stdout.splitlines()[-1].replace(";", ",") == row


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cut.csv.gz", "is not a whole .gz file"),
        ("cut.csv.zst", "is not a whole .zst file"),
        ("in.csv -o out.csv.zst", "use .gz for text"),
        ("lake", "lake/t is a table in Delta format, whose files include deleted rows; give its"),
        ("lake/t --format delta", "no reader for the format 'delta'; check its spelling, or add"),
        ("in.csv --format avro", "no reader for the format 'avro'"),
        (f"mac.csv --encoding mac-roman {SPARK}", "does not know this encoding"),
    ],
)
@pytest.mark.engine("auto")
def test_a_cause_is_named(run, arguments, cause):
    assert cause in sample(run, arguments, fails=True).stderr


@pytest.mark.engine("spark")
def test_spark_s_reader_takes_zstd_or_says_that_it_cannot(spark, run):
    can = spark.version >= "4.1"
    result = sample(run, f"in.csv.zst {SPARK}", fails=not can)
    assert result.stdout == CLEAN if can else "cannot read zstd; unpack" in result.stderr


@pytest.mark.once
def test_the_remedies_of_a_store(run):
    update = ["store", "update", "kept", "in.csv", "--batch-id"]
    assert "create one with store update -n" in run(*update, 1, fails=True).stderr
    run(*update, 1, "-n", 2)
    assert "leave out -n" in run(*update, 2, "-n", 3, fails=True).stderr
    assert "2 rows offered" in run(*update, 2).stderr


@pytest.mark.once
def test_an_option_for_csv_needs_csv_on_one_side(run):
    arguments = ["sample", "in.parquet", "-n", 1, "--sep", ";"]
    assert "--sep does not apply" in run(*arguments, "-o", "o.jsonl", fails=True).stderr
    assert table(run(*arguments).stdout) == [["a;b"], ["1;é"]]
