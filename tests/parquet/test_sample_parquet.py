import os
from datetime import date, datetime
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F

import spark_reservoir as sr
from spark_reservoir import parquet_sampling as parquet
from spark_reservoir.parquet import costs, footers, opening, readers, stored
from spark_reservoir.parquet.storage import Stamp
from tests.dataframe.tables import ids
from tests.distributions import equally_likely, fits, subset, uniform_subsets
from tests.parquet.files import BOTH_ROUTES, assert_same_rows

SPARK_2 = {"org.apache.spark.version": "2.4.8"}


@pytest.fixture
def never_scan(monkeypatch):
    monkeypatch.setattr(parquet, "_MIN_SPARED", -1)
    monkeypatch.setattr(parquet, "sample", None)


@pytest.fixture
def without_arrow(monkeypatch):
    monkeypatch.setattr(stored.StoredColumns, "probe", lambda *_: None)


@pytest.fixture
def arrow(route, monkeypatch):
    """Offer the files to Arrow, as if those probed had shown nothing odd."""
    monkeypatch.setattr(stored, "starts_plainly", lambda *_: True)


def assert_has_spark_s_rows(spark, drawn, path):
    expected = spark.read.parquet(str(path))
    assert_same_rows(drawn, expected.where(expected.id.isin(ids(drawn))))


def write(folder, sizes):
    folder.mkdir(exist_ok=True)
    start = 0
    for index, size in enumerate(sizes):
        table = pa.table({"id": pa.array(range(start, start + size), pa.int64())})
        pq.write_table(table, folder / f"{index:03}.parquet", row_group_size=100)
        start += size
    return folder


def draw(sizes, n, seed):
    """The ids that `sample_parquet` returns from `write(folder, sizes)`, in order."""
    files = [footers.Footer(Stamp(0, 0), size) for size in sizes]
    wanted = parquet._draw(list(range(len(sizes))), files, n, seed)
    picks = ((job.uri, *pick) for job in wanted for pick in zip(*job[2:], strict=True))
    ranks = {sum(sizes[:file]) + row: rank for file, row, rank in picks}
    return sorted(ranks, key=ranks.get)


@pytest.mark.once
def test_every_subset_is_equally_likely():
    drawn = [draw([3, 0, 1], 2, seed) for seed in range(3000)]
    assert fits(map(subset, drawn), uniform_subsets(4, 2))
    assert not fits([(seed % 3, 3) for seed in range(90)], uniform_subsets(4, 2))


@pytest.mark.once
@pytest.mark.parametrize("sizes", [(4, 2, 1), (8, 4, 2, 1), (5, 5, 3, 1)], ids=str)
def test_one_seed_serves_a_chain_of_samples(sizes):
    def last_row(seed, written):
        rows = range(sizes[0])
        for n in sizes[1:]:
            rows = written([rows[position] for position in draw([len(rows)], n, seed)])
        return rows[0]

    fair = equally_likely(range(sizes[0]))
    assert fits([last_row(seed, list) for seed in range(4000)], fair)
    assert not fits([last_row(seed, sorted) for seed in range(4000)], fair)


@pytest.mark.once
def test_a_seed_keeps_its_released_rows():
    assert sorted(draw([3950, 0, 120], 5, 1)) == [330, 377, 429, 1357, 3895]


@pytest.mark.once
def test_positions_are_uniform_over_uneven_files(spark, tmp_path, never_scan):
    drawn = ids(sr.sample_parquet(spark, write(tmp_path, [15_000, 0, 10, 4990]), 2000, seed=1))
    assert len(set(drawn)) == 2000
    assert fits([i // 2000 for i in drawn], equally_likely(range(10)))


@BOTH_ROUTES
def test_schema_and_values_are_spark_s(spark, tmp_path, never_scan, route, spark_reads):
    folder = tmp_path / "odd 100% é+#&(x)"
    df = spark.range(0, 40, 1, 1).selectExpr(
        "id",
        "timestamp'2020-01-01 01:02:03.456789' AS int96",
        "map('k', array(named_struct('a.b', id))) AS nested",
        "array('a b', 'é/ü', '50%', null, 'x:y+z')[int(id % 5)] AS place",
        "id % 2 AS year",
    )
    df.write.partitionBy("place", "year").parquet(str(folder))  # every file has the same name
    expected = spark.read.parquet(str(folder))
    everything = sr.sample_parquet(spark, folder, 99, seed=1)
    assert everything.schema == expected.schema
    assert sorted(everything.collect()) == sorted(expected.collect())
    assert everything.first().int96 == datetime(2020, 1, 1, 1, 2, 3, 456789)
    assert sr.sample_parquet(spark, f"{folder}/*/year=1", 3).count() == 3
    assert sr.sample_parquet(spark, folder, 0).schema == expected.schema
    assert not spark_reads


@pytest.mark.once
@pytest.mark.parametrize("key", ["id", "length"])
def test_a_folder_s_value_wins_over_a_column_of_its_name(spark, tmp_path, never_scan, key):
    (folder := tmp_path / f"{key}=7").mkdir()
    pq.write_table(pa.table({key: pa.array([1], pa.int32()), "x": [2]}), folder / "t.parquet")
    assert sr.sample_parquet(spark, tmp_path, 1).collect() == [(7, 2)]
    assert sr.sample_parquet(spark, folder, 1).collect() == [(1, 2)]


COLUMNS = [
    "id",
    "if(id % 7 = 0, null, concat('é', id)) AS `a.b`",
    "array('x', '', null)[int(id % 3)] AS coded",
    "cast(id / 3 AS decimal(30, 9)) AS wide",
    "cast(id AS decimal(9, 2)) AS narrow",
    "float(if(id % 2 = 0, 'NaN', '-0.0')) AS f",
    "tinyint(id % 100) AS t",
    "id % 2 = 0 AS flag",
    "binary(string(id)) AS bytes",
    "timestamp_micros(id * 1234567891 - 1000000000000) AS int96",
    "timestamp_ntz'2020-03-08 02:30:00.000001' AS local_time",
    "if(id % 5 > 0, map('k', array(null, named_struct('n', id, 's', 'v'))), null) AS nested",
]


@pytest.mark.parametrize(
    ("calendar", "day", "steps_aside"),
    [
        ("LEGACY", "date'2020-01-01' + int(id)", False),
        ("CORRECTED", "date'1000-01-01' + int(id)", False),
        ("LEGACY", "date'1000-01-01' + int(id)", True),
        ("CORRECTED", "timestamp_micros(-300000000000000000)", True),
        # In microseconds, Arrow would wrap this one from 66,000 BC to the year 2563.
        ("CORRECTED", "map(1, array(timestamp_micros(-2150000000000000000)))", True),
        ("LEGACY", "array(struct(date'1000-01-01' + int(id)))", True),
    ],
)
def test_arrow_gives_spark_s_rows_or_steps_aside(
    spark, tmp_path, never_scan, arrow, spark_reads, calendar, day, steps_aside
):
    path = str(tmp_path / "é 1%")
    settings = {
        "spark.sql.parquet.datetimeRebaseModeInWrite": calendar,
        "spark.sql.parquet.int96RebaseModeInWrite": calendar,
        "spark.sql.session.timeZone": "America/New_York",
    }
    df = spark.range(0, 3000, 1, 2).selectExpr(*COLUMNS, f"{day} AS day")
    df = df.withMetadata("id", {"comment": "kept"})
    for name, value in settings.items():
        spark.conf.set(name, value)
    try:
        df.write.option("parquet.block.size", 4096).parquet(path)
        drawn = sr.sample_parquet(spark, path, 200, seed=1)
        assert (bool(spark_reads), len(set(ids(drawn)))) == (steps_aside, 200)
        assert_has_spark_s_rows(spark, drawn, path)
    finally:
        for name in settings:
            spark.conf.unset(name)


@BOTH_ROUTES
def test_arrow_reads_the_types_that_other_writers_use(
    spark, tmp_path, never_scan, arrow, spark_reads
):
    columns = {
        "id": pa.array([0, 1], pa.int64()),
        "large": pa.array(["a", None], pa.large_string()),
        "category": pa.array(["x", "y"]).dictionary_encode(),
        "zoned": pa.array([1, 10**12], pa.timestamp("ms", "Asia/Tokyo")),
        "naive": pa.array([1, None], pa.timestamp("us")),
        "items": pa.array([[1.5], []], pa.large_list(pa.float64())),
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    drawn = sr.sample_parquet(spark, tmp_path, 2)
    assert (ids(drawn), spark_reads) == ([0, 1], [])
    assert_has_spark_s_rows(spark, drawn, tmp_path)


@pytest.mark.parametrize("calendar", ["CORRECTED", "LEGACY"])
def test_old_dates_from_other_writers_follow_the_session(
    spark, tmp_path, never_scan, arrow, spark_reads, calendar
):
    pq.write_table(pa.table({"id": [0], "day": [date(1000, 1, 1)]}), tmp_path / "t.parquet")
    settings = [f"spark.sql.parquet.{kind}RebaseModeInRead" for kind in ("datetime", "int96")]
    for name in settings:
        spark.conf.set(name, calendar)
    try:
        assert_has_spark_s_rows(spark, sr.sample_parquet(spark, tmp_path, 1), tmp_path)
    finally:
        for name in settings:
            spark.conf.unset(name)
    assert bool(spark_reads) is (calendar == "LEGACY")


@pytest.mark.parametrize("route", ["DRIVER", "EXECUTORS", None], indirect=True)
def test_a_damaged_page_is_an_error_whoever_reads_it(spark, tmp_path, never_scan, route):
    df = spark.range(0, 10_000, 1, 1).selectExpr("concat('intact', id) AS text")
    df.write.parquet(str(tmp_path / "t"), compression="none")
    (file,) = (tmp_path / "t").glob("*.parquet")
    file.write_bytes(file.read_bytes().replace(b"intact1234", b"broken1234"))
    file.with_name(f".{file.name}.crc").unlink()  # Hadoop's own checksum, which S3 does not have
    with pytest.raises(ValueError, match=f"{file.name} is corrupt"):
        sr.sample_parquet(spark, tmp_path / "t", 10_000)


@pytest.mark.once
def test_encrypted_columns_are_left_to_spark(spark, tmp_path):
    from pyarrow.parquet import encryption

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, master):
            return key.hex()

    settings = encryption.EncryptionConfiguration(
        "footer", column_keys={"column": ["secret"]}, plaintext_footer=True
    )
    factory = encryption.CryptoFactory(lambda _: Keys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    table = pa.table({"id": [0], "secret": [1]})
    pq.write_table(table, tmp_path / "t", encryption_properties=properties)
    df = spark.read.parquet(str(tmp_path))
    uris = df.inputFiles()
    storage = footers.reach(spark, uris)
    assert stored.StoredColumns.probe(df, {0: "id", 1: "secret"}, storage, uris, True) is None


def test_another_writer_s_int96_times_are_spark_s(spark, tmp_path, never_scan, arrow, spark_reads):
    table = pa.table({"id": [0], "born": [datetime(1965, 3, 4, 10, 30)]})
    pq.write_table(table, tmp_path / "t", flavor="spark")
    assert_has_spark_s_rows(spark, sr.sample_parquet(spark, tmp_path, 1), tmp_path)
    assert spark_reads


def test_a_vector_is_left_to_spark(spark, tmp_path, never_scan, arrow, spark_reads):
    path = str(tmp_path / "t")
    spark.range(3).select("id", array_to_vector(F.array("id")).alias("v")).write.parquet(path)
    assert sorted(row.v[0] for row in sr.sample_parquet(spark, path, 3).collect()) == [0, 1, 2]
    assert spark_reads


def test_text_that_spark_pads_is_left_to_spark(spark, tmp_path, never_scan, arrow):
    df = spark.range(1).select("id", F.lit("x").alias("a"))
    path = str(tmp_path / "t")
    df.withMetadata("a", {"__CHAR_VARCHAR_TYPE_STRING": "char(3)"}).write.parquet(path)
    assert sr.sample_parquet(spark, path, 1).collect() == [(0, "x  ")]


def test_a_file_that_two_paths_cover_is_refused(spark, tmp_path):
    first, second = sorted(write(tmp_path, [3, 4]).iterdir())
    assert sr.sample_parquet(spark, [first, second], 99).count() == 7
    (link := tmp_path / "link").symlink_to(first)
    for paths, n in [([first, first], 2), ([first, link], 2), ([tmp_path, second], 10**6)]:
        with pytest.raises(ValueError, match="covers a file more than once"):
            sr.sample_parquet(spark, paths, n)


@pytest.mark.once
def test_a_file_with_other_columns_is_left_to_spark(
    spark, tmp_path, never_scan, arrow, spark_reads
):
    pq.write_table(pa.table({"id": [0], "x": [5]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": [6], "more": [0], "id": [1]}), tmp_path / "b.parquet")
    pq.write_table(pa.table({"id": [2], "X": [7]}), tmp_path / "c.parquet")
    pq.write_table(pa.table({"id": [3]}), tmp_path / "d.parquet")
    drawn = sorted(sr.sample_parquet(spark, tmp_path, 4).collect())
    assert drawn == [(0, 5), (1, 6), (2, 7), (3, None)]
    assert spark_reads == [{"c.parquet": [0], "d.parquet": [0]}]


@pytest.mark.once
def test_a_probe_finds_columns_that_arrow_would_leave(spark, tmp_path):
    def suits(**columns):
        for name in "ab":
            pq.write_table(pa.table({"id": [0], "at": [[date(2020, 1, 1)]]}), tmp_path / name)
        pq.write_table(
            pa.table({"id": [1], **columns}).replace_schema_metadata(SPARK_2), tmp_path / "c"
        )
        df = spark.read.parquet(str(tmp_path))
        uris, names = sorted(df.inputFiles()), {0: "id", 1: "at"}
        found = stored.StoredColumns.probe(df, names, footers.reach(spark, uris), uris, True)
        return found.schema.names

    assert suits(at=[[date(1901, 1, 1)]]) == ["id", "at"]
    assert suits(at=[[date(1, 1, 1)]]) == suits(at=["text"]) == suits() == ["id"]


@pytest.mark.once
@BOTH_ROUTES
def test_spark_reads_only_the_row_groups_that_arrow_leaves(
    spark, tmp_path, never_scan, arrow, spark_reads
):
    days = pa.array([0, 1, 2, 4_000_000, 4, 5], pa.date32())  # one is past the year 9999
    pq.write_table(pa.table({"id": range(6), "day": days}), tmp_path / "t", row_group_size=2)
    drawn = sr.sample_parquet(spark, tmp_path, 6)
    assert (ids(drawn), spark_reads) == (list(range(6)), [{"t": [2, 3]}])
    assert_has_spark_s_rows(spark, drawn, tmp_path)


@pytest.mark.once
def test_rows_too_large_for_the_driver_are_left_to_spark(spark, tmp_path, spark_reads, monkeypatch):
    pq.write_table(pa.table({"id": range(5000), "text": ["x" * 10_000] * 5000}), tmp_path / "t")
    monkeypatch.setattr(parquet, "_MIN_SPARED", -1)
    monkeypatch.setattr(costs, "DRIVER_BYTES", 50_000)
    assert sr.sample_parquet(spark, tmp_path / "t", 10).count() == 10
    assert spark_reads


@BOTH_ROUTES
def test_every_reader_gives_the_same_rows_in_the_same_order(
    spark, tmp_path, never_scan, arrow, spark_reads, monkeypatch
):
    folder, expected = write(tmp_path, [3950, 0, 120]), draw([3950, 0, 120], 300, 1)

    def rows():
        return [row.id for row in sr.sample_parquet(spark, folder, 300, seed=1).collect()]

    assert (rows(), spark_reads) == (expected, [])
    pq.write_table(pa.table({"ID": range(3950, 4070)}), folder / "002.parquet")
    assert (rows(), list(spark_reads.pop())) == (expected, ["002.parquet"])
    monkeypatch.setattr(stored.StoredColumns, "probe", lambda *_: None)
    assert (rows(), sum(map(len, spark_reads.pop().values()))) == (expected, 300)


@pytest.mark.once
def test_a_reader_that_fails_is_never_passed_over_in_silence(
    spark, tmp_path, never_scan, monkeypatch
):
    def sample_despite(error):
        monkeypatch.setattr(readers, "take_as_spark", Mock(side_effect=error))
        return ids(sr.sample_parquet(spark, write(tmp_path, [2]), 2))

    with pytest.warns(RuntimeWarning, match="Spark read the rows: no such codec"):
        assert sample_despite(pa.ArrowNotImplementedError("no such codec")) == [0, 1]
    with pytest.raises(IndexError):
        sample_despite(IndexError())


def test_executors_without_pyarrow_are_tried_once(spark, tmp_path, never_scan, route, monkeypatch):
    def without_pyarrow(*_):
        raise ModuleNotFoundError("pyarrow")

    route(costs.Route.EXECUTORS)
    monkeypatch.setattr(readers, "_read_batches", without_pyarrow)
    with pytest.warns(RuntimeWarning, match="on the executors, so Spark read the rows"):
        assert ids(sr.sample_parquet(spark, write(tmp_path, [2]), 2)) == [0, 1]
    assert ids(sr.sample_parquet(spark, tmp_path, 2)) == [0, 1]  # a warning would be an error


@pytest.mark.once
def test_row_groups_that_hold_no_chosen_row_are_not_read(spark, tmp_path, arrow):
    file = write(tmp_path, [3000]) / "000.parquet"
    chosen = ids(sr.sample_parquet(spark, file, 2, seed=1))
    metadata = pq.read_metadata(file)
    with file.open("r+b") as data:
        for group in set(range(30)) - {i // 100 for i in chosen}:
            data.seek(metadata.row_group(group).column(0).dictionary_page_offset)
            data.write(b"\xff" * 200)
    assert ids(sr.sample_parquet(spark, file, 2, seed=1)) == chosen


def test_files_that_hold_no_chosen_row_are_not_read(spark, tmp_path, without_arrow):
    folder = write(tmp_path, [300] * 30)
    chosen = ids(sr.sample_parquet(spark, folder, 2, seed=1))
    for index in set(range(30)) - {i // 300 for i in chosen}:
        with (folder / f"{index:03}.parquet").open("r+b") as file:
            file.seek(4)
            file.write(b"\xff" * 200)  # ruins the first page and spares the footer
    assert ids(sr.sample_parquet(spark, folder, 2, seed=1)) == chosen


@pytest.mark.once
def test_it_scans_where_skipping_cannot_help_or_footers_are_out_of_reach(
    spark, tmp_path, without_arrow, monkeypatch
):
    folder = write(tmp_path, [10] * 12)
    df = spark.read.parquet(str(folder))
    assert ids(sr.sample_parquet(spark, folder, 50, seed=1)) == ids(sr.sample(df, 50, seed=1))
    monkeypatch.setattr(parquet, "read_footers", lambda *_: None)
    assert ids(sr.sample_parquet(spark, folder, 2, seed=1)) == ids(sr.sample(df, 2, seed=1))


def test_executors_read_the_same_footers(spark, tmp_path, monkeypatch):
    uris = [file.as_uri() for file in sorted(write(tmp_path, [5, 0, 7]).iterdir())]
    storage = footers.reach(spark, uris)
    expected = footers.read_footers(spark, storage, uris)
    assert [footer.rows for footer in expected] == [5, 0, 7]
    assert footers._on_executors(spark, storage, uris) == expected
    monkeypatch.setattr(footers, "DRIVER_LIMIT", 0)
    assert footers.read_footers(spark, storage, [*uris, uris[0] + ".gone"]) is None

    def without_pyarrow(*_):
        raise ModuleNotFoundError("pyarrow")

    monkeypatch.setattr(footers, "_read_batches", without_pyarrow)
    assert footers.read_footers(spark, storage, uris) == expected


@pytest.mark.classic
def test_other_file_systems_are_read_through_hadoop(spark, sc, tmp_path, never_scan):
    folder = write(tmp_path, [5, 0, 7])
    sc._jsc.hadoopConfiguration().set("fs.viewfs.mounttable.lake.link./data", folder.as_uri())
    drawn = sr.sample_parquet(spark, "viewfs://lake/data", 4, seed=1)
    assert ids(drawn) == ids(sr.sample_parquet(spark, folder, 4, seed=1))


@pytest.mark.parametrize(
    "change",
    [os.remove, lambda file: write(file.parent, [1]), lambda file: os.utime(file, (1, 1))],
    ids=["removed", "shortened", "rewritten at the same size"],
)
def test_a_file_that_changes_midway_is_an_error(spark, tmp_path, never_scan, monkeypatch, change):
    read = parquet.read_positions

    def change_then_read(*arguments):
        change(tmp_path / "000.parquet")
        return read(*arguments)

    monkeypatch.setattr(parquet, "read_positions", change_then_read)
    with pytest.raises(RuntimeError, match=r"000\.parquet changed while it was being sampled"):
        sr.sample_parquet(spark, write(tmp_path, [50, 2]), 9, seed=1)


@pytest.mark.parametrize(
    ("marker", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_table_formats_are_refused(spark, tmp_path, marker, name):
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).write_text("{}")
    (tmp_path / "data").mkdir()
    inside = write(tmp_path / "data" / "day=1", [3])
    for path in (tmp_path, inside, inside / "000.parquet", f"{tmp_path}/data/*", f"{tmp_path}/d*"):
        with pytest.raises(ValueError, match=rf"in {name} format, .* use sample\("):
            sr.sample_parquet(spark, path, 1)


def test_summary_files_hold_no_rows(spark, tmp_path, never_scan):
    footer = pq.read_metadata(write(tmp_path, [3]) / "000.parquet")
    footer.write_metadata_file(tmp_path / "_metadata")
    pq.write_metadata(footer.schema.to_arrow_schema(), tmp_path / "_common_metadata")
    assert ids(sr.sample_parquet(spark, tmp_path, 9)) == [0, 1, 2]


def test_a_file_beside_partitions_is_refused_until_it_is_moved(spark, tmp_path, never_scan):
    write(write(tmp_path, [2]) / "day=1", [3])
    with pytest.raises(ValueError, match=rf"skip \S+{tmp_path.name}/000.parquet.*move it into one"):
        sr.sample_parquet(spark, tmp_path, 9)
    (tmp_path / "day=2" / "late").mkdir(parents=True)
    (tmp_path / "000.parquet").rename(tmp_path / "day=2" / "late" / "000.parquet")
    assert sr.sample_parquet(spark, tmp_path, 9).count() == 5


def test_a_corrupt_file_is_named_even_if_the_session_ignores_such(spark, tmp_path):
    bad = write(tmp_path, [3, 4]) / "001.parquet"
    bad.write_bytes(bad.read_bytes()[:-9])
    spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    try:
        with pytest.raises(ValueError, match=r"001.parquet is corrupt.*move it away"):
            sr.sample_parquet(spark, tmp_path, 9)
    finally:
        spark.conf.unset("spark.sql.files.ignoreCorruptFiles")
    bad.unlink()
    assert ids(sr.sample_parquet(spark, tmp_path, 9)) == [0, 1, 2]


@pytest.mark.classic
def test_names_that_spark_cannot_open_are_read(spark, tmp_path):
    folder = write(tmp_path / "at 10:30", [1, 2, 3])
    plain = write(tmp_path / "plain", [1, 2])
    hidden = (plain / "001.parquet").rename(plain / "_x.parquet")
    (folder / "002.parquet").rename(folder / "10:30.parquet")
    assert ids(sr.sample_parquet(spark, folder, 9)) == list(range(6))
    assert ids(sr.sample_parquet(spark, [plain, hidden], 9)) == [0, 1, 2]
    assert sr.sample_parquet(spark, hidden, 0).collect() == []


def test_a_spark_elsewhere_refuses_those_names(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_list_locally", lambda *_: None)
    folder = write(tmp_path / "at 10:30", [1, 2])
    assert ids(sr.sample_parquet(spark, folder, 9)) == [0, 1, 2]
    file = folder / "001.parquet"
    for name in ("_x.parquet", "0 10:30.parquet"):
        file = file.rename(folder / name)
        with pytest.raises(ValueError, match=f"{name}, as its name .*; rename it"):
            sr.sample_parquet(spark, [folder / "000.parquet", file], 9)


def test_mistakes_are_named(spark, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.csv").write_text("not,parquet\n")
    with pytest.raises(ValueError, match="Spark cannot reach nosuch:"):
        sr.sample_parquet(spark, "nosuch:///x", 1)
    for path in (tmp_path / "empty", tmp_path / "nothing", tmp_path / "text.csv"):
        with pytest.raises(ValueError, match="has no Parquet to read"):
            sr.sample_parquet(spark, path, 1)
    with pytest.raises(TypeError, match="pass the session first"):
        sr.sample_parquet(str(tmp_path), spark, 1)
    with pytest.raises(TypeError, match="path must be a path, got 3"):
        sr.sample_parquet(spark, 3, 1)


def test_a_pattern_over_nested_partitions_is_pointed_to_their_folder(spark, tmp_path):
    rows = spark.range(8).selectExpr("id", "id % 2 AS a", "id div 4 AS b")
    rows.write.partitionBy("a", "b").parquet(folder := str(tmp_path / "t"))
    with pytest.raises(ValueError, match="name the one folder above them"):
        sr.sample_parquet(spark, f"{folder}/a=*", 3)
    drawn = sr.sample(spark.read.option("basePath", folder).parquet(f"{folder}/a=*"), 3)
    assert (drawn.columns, drawn.count()) == (["id", "a", "b"], 3)
