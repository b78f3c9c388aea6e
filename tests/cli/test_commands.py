import json
import warnings
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import spark_reservoir as sr
from spark_reservoir import sampling
from tests.cli.conftest import table
from tests.dataframe.tables import ids

pytestmark = pytest.mark.classic


@pytest.fixture(autouse=True)
def shop(tmp_path):
    rows = (
        f"{i:03},{'ab'[i % 4 == 0]},{i % 3}e0,u{i % 10},2024-01-{i % 28 + 1:02}\n"
        for i in range(40)
    )
    (tmp_path / "shop.csv").write_text("id,g,w,user,day\n" + "".join(rows))


def groups(result):
    return Counter(row[1] for row in table(result.stdout)[1:])


@pytest.mark.once
def test_rows_go_to_standard_output_and_the_seed_repeats_them(run):
    first = run("sample", "shop.csv", "-n", 5)
    count, seed = first.stderr.split(", seed ")
    assert (count, len(table(first.stdout))) == ("5 rows", 6)
    assert run("sample", "shop.csv", "-n", 5, "--seed", seed.strip()).stdout == first.stdout


@pytest.mark.once
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n 2 --by g --id id --lazy", {"a": 2, "b": 2}),
        ("-n a=3 -n b=1 --by g", {"a": 3, "b": 1}),
        ("-n b,u0=9 --by g --by user", {"b": 2}),
        ("-n 8 --by g --allocation proportional", {"a": 6, "b": 2}),
        ("--fraction 2 --by g --replace", {"a": 60, "b": 20}),
        ("--fraction b=0.25 --by g", {"b": 3}),
        ("--balance 1.5 --by g", {"a": 15, "b": 10}),
        ("--balance 1 --by g --oversample", {"a": 30, "b": 30}),
        ("-n 8 --by g --allocation proportional --min-per-group 3", {"a": 5, "b": 3}),
        ("-n 3 --by g --pps w", {"a": 3, "b": 3}),
        ("--budget b=99 --cost w --by g", {"b": 10}),
    ],
)
def test_each_design(run, options, expected):
    assert groups(run("sample", "shop.csv", *options.split())) == expected


@pytest.mark.once
def test_a_listed_group_that_gives_no_rows_is_named(run):
    sizes = [f"-n{size}" for size in ("a=3", "B=1", "=2", "b=0")]
    result = run("sample", "shop.csv", *sizes, "--by", "g", "--seed", 1)
    assert result.stderr == "3 rows, seed 1; no rows for 'B', ''\n"


@pytest.mark.once
@pytest.mark.engine("spark")
def test_a_warning_is_one_plain_line(run, monkeypatch):
    def draw_and_warn(*arguments, **design):
        for _ in range(2):
            warnings.warn("mind\nthis", UserWarning, stacklevel=1)
        return draw(*arguments, **design)

    draw = sampling.draw
    monkeypatch.setattr(sampling, "draw", draw_and_warn)
    said = run("sample", "shop.csv", "-n", 1, "--seed", 1).stderr
    assert said == "Warning: mind\\nthis\n1 row, seed 1\n"


@pytest.mark.once
def test_one_seed_serves_balance_and_then_sample(run):
    rows = (f"{i},{'ab'[i % 100 == 0]}\n" for i in range(50_000))
    Path("all.csv").write_text("id,g\n" + "".join(rows))
    same = ["--id", "id", "--seed", 42]
    run("sample", "all.csv", "--balance", 1, "--by", "g", *same, "-o", "even.csv")
    drawn = groups(run("sample", "even.csv", "-n", 100, *same))
    assert (drawn.total(), 28 <= drawn["b"] <= 72) == (100, True)


@pytest.mark.once
def test_weights_clusters_and_inclusion(run):
    rows = table(run("sample", "shop.csv", "-n", 99, "--weight", "w").stdout)[1:]
    assert Counter(row[2] for row in rows) == {"1e0": 13, "2e0": 13}
    result = run("sample", "shop.csv", "-n", 2, "--cluster", "user", "--inclusion-col", "p")
    assert [row[-1] for row in table(result.stdout)] == ["p"] + ["0.2"] * 8


@pytest.mark.once
def test_split_and_folds(run):
    result = run(
        "split", "shop.csv", "--shares", "0.8,0.2", "-o", "a.parquet", "-o", "b.csv", "--seed", 1
    )
    assert result.stderr == "32 + 8 rows, seed 1\n"
    train, test = pq.read_table("a.parquet")["id"].to_pylist(), table(Path("b.csv").read_text())[1:]
    assert sorted(train + [row[0] for row in test]) == [f"{i:03}" for i in range(40)]
    rows = table(run("folds", "shop.csv", "-k", 5, "--by", "g", "--id", "id").stdout)[1:]
    assert Counter(row[-1] for row in rows if row[1] == "b") == dict.fromkeys("01234", 2)


@pytest.mark.parametrize(
    "name", ["o.tsv", "o.csv.gz", "o.jsonl", "o.orc", "o.PARQUET", "o/", "o.jsonl/"]
)
def test_what_it_writes_it_reads_back(run, name):
    run("sample", "shop.csv", "-n", 99, "-o", name)
    assert sorted(path.name for path in Path().iterdir()) == [name.rstrip("/"), "shop.csv"]
    assert Path(name).is_dir() is name.endswith("/")
    rows = run("sample", name, "-n", 99, "--output-format", "jsonl").stdout.splitlines()
    header, *expected = table(Path("shop.csv").read_text())
    assert sorted([json.loads(row)[column] for column in header] for row in rows) == expected


@pytest.mark.once
def test_plain_parquet_goes_through_sample_parquet(run, spark, tmp_path):
    spark.range(0, 300, 1, 30).write.parquet(str(tmp_path / "many"))
    rows = table(run("sample", "many", "-n", 2, "--seed", 1).stdout)[1:]
    assert sorted(int(i) for (i,) in rows) == ids(
        sr.sample_parquet(spark, tmp_path / "many", 2, seed=1)
    )


@pytest.mark.engine("auto")
def test_typed_and_nested_values_as_csv(run, spark):
    spark.sql(
        "SELECT timestamp_ntz'2020-01-01 00:00:00.000001' t, 1.50 d, map('k', array(1)) m, x'0a' b"
    ).createOrReplaceTempView("typed")
    assert table(run("sample", "typed", "--format", "table", "-n", 1).stdout) == [
        ["t", "d", "m", "b"],
        ["2020-01-01T00:00:00.000001", "1.50", '{"k":[1]}', "0A"],
    ]


@pytest.mark.engine("spark")
def test_a_store_is_updated_and_shown(run):
    settings = ["-n", 99, "--weight", "w", "--time-col", "day", "--half-life", "7d"]
    assert (
        "applied; 40 rows"
        in run("store", "update", "kept", "shop.csv", "--batch-id", 1, *settings).stderr
    )
    assert "nothing changed" in run("store", "update", "kept", "shop.csv", "--batch-id", 1).stderr
    assert "applied; 80 rows" in run("store", "update", "kept", "shop.csv", "--batch-id", 2).stderr
    shown = run("store", "show", "kept")
    assert shown.stderr.startswith("52 rows of 80 offered, n=99")
    assert table(shown.stdout)[:2] == [
        ["id", "g", "w", "user", "day"],
        ["001", "a", "1e0", "u1", "2024-01-02"],
    ]


@pytest.mark.once
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sample nope.csv -n 1", "nope.csv does not exist"),
        ("sample shop.csv", "give one of -n, --fraction, --balance and --budget"),
        ("sample shop.csv -n 0.5", "--fraction for a share"),
        ("sample shop.csv -n 1 -n 2", "give one size"),
        ("sample shop.csv -n 1 --by nope -o o.csv", "'nope' is not a column; use one of: id, g, w"),
        (
            "sample shop.csv -n 1 --weight user -o o.csv",
            "column 'user' holds 'u0', which is not a number",
        ),
        ("sample shop.csv -n 99 --id g -o o.csv", "id column 'g' repeats 'a'"),
        ("sample shop.csv -n 1 -o ./shop.csv --overwrite", "overlaps the input shop.csv"),
        ("sample shop.csv -n 1 -o ./ --overwrite", "overlaps the input"),
        ("sample shop.csv -n 1 -o o.doc", "shows no format"),
        ("sample shop.csv -n 1 --output-format parquet", "add -o"),
        ("sample shop.csv -n 1 --format parquet -o o.csv", "Parquet"),
        ("sample nope --format table -n 1", "cannot be found"),
        ("split shop.csv --shares 1,1 -o o.csv", "one -o for each"),
        ("split shop.csv --shares 1,1 -o o.csv -o o.csv", "overlaps the output o.csv"),
        ("store show nope", "there is no store at"),
        ("store update kept shop.csv --batch-id 1 -n 1 --by nope", "'nope' is not a column"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(run, arguments, message):
    before = Path("shop.csv").read_text()
    assert message in run(*arguments.split(), fails=True).stderr
    assert [path.name for path in Path().iterdir()] == ["shop.csv"]
    assert Path("shop.csv").read_text() == before


@pytest.mark.once
@pytest.mark.engine("auto")
def test_a_sample_drawn_without_spark_is_estimated_from(run):
    run("sample", "shop.csv", "-n", 99, "--by", "g", "--inclusion-col", "p", "-o", "s.parquet")
    found = table(run("estimate", "s.parquet", "--total", "w", "--by", "g").stdout)
    assert [row[:4] for row in found[1:]] == [
        ["a", "total(w)", "30.0", "0.0"],
        ["b", "total(w)", "9.0", "0.0"],
    ]


@pytest.mark.once
@pytest.mark.engine("auto")
def test_a_store_follows_versions_and_deletes(run):
    Path("in.csv").write_text("id,v\na,10\na,9\nb,1\n")
    run("store", "update", "kept", "in.csv", "--batch-id", 1, "-n", 5, "--id=id", "--time-col=v")
    assert run("store", "delete", "kept", "id = 'b'").stderr == "1 of the held rows deleted\n"
    assert run("store", "show", "kept").stdout == "id,v\na,10\n"
