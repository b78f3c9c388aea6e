"""The page reader on its own. No Spark runs here."""

import subprocess
import sys
from functools import partial
from itertools import pairwise
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.fs import LocalFileSystem
from pyspark import cloudpickle
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.transport.TTransport import TMemoryBuffer

from spark_reservoir.parquet import page_index, pages, readers
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.pages import PagedFile
from spark_reservoir.parquet.storage import Storage
from spark_reservoir.spark.shipping import shipped
from tests.parquet.files import TYPES, random_table

PAGES_OF_100 = {"data_page_size": 1, "write_batch_size": 100, "write_page_index": True}
TABLE = pa.table({"n": range(20_000), "text": [f"row {i}" for i in range(20_000)]})
PLAIN = {**PAGES_OF_100, "use_dictionary": False, "compression": "none"}


class Counted(pa.BufferReader):
    read_bytes = 0

    def read_at(self, size, offset):
        self.read_bytes += size
        return super().read_at(size, offset)


def written(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def take(data, positions):
    file = PagedFile(pa.BufferReader(data))
    return file.take(positions, file.schema.names)


@settings(max_examples=60)
@given(
    st.lists(TYPES, min_size=1, max_size=3),
    st.integers(1, 300),
    st.fixed_dictionaries(
        {
            "data_page_size": st.sampled_from([30, 200, 10**6]),
            "write_batch_size": st.sampled_from([1, 7, 64]),
            "row_group_size": st.sampled_from([1000, 110, 30]),
            "data_page_version": st.sampled_from(["1.0", "2.0"]),
            "compression": st.sampled_from(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
            "dictionary_pagesize_limit": st.sampled_from([10**6, 50]),
            "use_dictionary": st.booleans(),
            "write_page_index": st.sampled_from([True, True, False]),
            "write_page_checksum": st.booleans(),
        }
    ),
    st.integers(),
)
def test_it_gives_the_rows_that_were_written(kinds, rows, options, seed):
    rng = Random(seed)
    table = random_table(kinds, rows, rng)
    data = written(table, **options)
    positions = sorted(rng.choices(range(rows), k=rng.choice([1, 5, 200])))
    taken = take(data, positions)
    assert taken.schema == pq.read_schema(pa.BufferReader(data))
    assert str(taken.to_pylist()) == str(table.take(positions).to_pylist())


def test_small_reads_and_batches_give_the_same_rows(monkeypatch):
    for name, size in {"_TAIL_BYTES": 8, "_READ_BYTES": 100, "_BATCH_ROWS": 7}.items():
        monkeypatch.setattr(pages, name, size)
    positions = [0, 99, 100, 250, 19_999]
    for options in (PLAIN, {}):
        assert take(written(TABLE, **options), positions).equals(TABLE.take(positions))


def test_text_in_the_delta_encodings():
    encodings = {"a": "DELTA_BYTE_ARRAY", "b": "DELTA_LENGTH_BYTE_ARRAY"}
    table = pa.table({"a": ["same"] * 500, "b": ["x"] * 500})
    data = written(table, use_dictionary=False, column_encoding=encodings)
    assert take(data, [3, 400]).equals(table.take([3, 400]))


def test_only_the_pages_or_else_the_row_groups_of_the_rows_are_read(monkeypatch):
    monkeypatch.setattr(pages, "_TAIL_BYTES", 8)

    def share_read(**options):
        source = Counted(written(TABLE, **{**PLAIN, **options}))
        assert PagedFile(source).take([5, 12_345], ["n", "text"]).equals(TABLE.take([5, 12_345]))
        return source.read_bytes / source.size()

    assert share_read() < 0.03
    assert 0.4 < share_read(write_page_index=False, row_group_size=5000) < 0.6


def test_a_damaged_page_is_an_error_only_where_it_is_read():
    data = written(TABLE, **PLAIN, write_page_checksum=True).replace(b"row 12345", b"row 54321")
    assert take(data, [12_299, 12_400]).equals(TABLE.take([12_299, 12_400]))
    with pytest.raises(DamagedError, match="does not match its checksum"):
        take(data, [12_300])


def with_wrong_index(field, change):
    data = written(TABLE, **PLAIN)
    file = PagedFile(pa.BufferReader(data))
    place = file.chunks[0][0].index_bytes
    index = page_index._parse(page_index._OffsetIndex, data[place.start : place.stop])
    location = index.page_locations[5]
    setattr(location, field, getattr(location, field) + change)
    index.write(TCompactProtocol(changed := TMemoryBuffer()))
    file = PagedFile(pa.BufferReader(data + changed.getvalue() + file._footer))
    place = range(len(data), len(data) + len(changed.getvalue()))
    file.chunks[0][0] = file.chunks[0][0]._replace(index_bytes=place)
    return file


@pytest.mark.parametrize(
    "wrong", [("offset", 10**6), ("offset", -1), ("compressed_page_size", 10**6)], ids=str
)
def test_an_index_that_points_outside_its_chunk_is_an_error(wrong):
    with pytest.raises(DamagedError, match="outside its column chunk"):
        with_wrong_index(*wrong).take([550], ["n"])


@pytest.mark.parametrize("change", [10**6, 1, -1])
def test_an_index_that_miscounts_rows_is_not_trusted(change):
    assert with_wrong_index("first_row_index", change).take([550], ["n"])["n"].to_pylist() == [550]


def test_a_page_that_miscounts_its_rows_is_an_error():
    # A page's header has no checksum. This is its count of 100 values, in Thrift.
    data = written(TABLE, **PLAIN, data_page_version="1.0")
    data = data.replace(b"\x2c\x15\xc8\x01", b"\x2c\x15\xc6\x01", 1)
    with pytest.raises(DamagedError, match="do not hold the rows"):
        take(data, [50])


def test_no_changed_byte_of_an_index_gives_other_rows():
    table, positions = TABLE.slice(0, 1000), [0, 250, 450, 999]
    data = written(table, **PLAIN, write_page_checksum=True)
    outcomes = set()
    for offset in PagedFile(pa.BufferReader(data)).chunks[0][0].index_bytes:
        for bit in (1, 2, 16, 128):
            damaged = data[:offset] + bytes([data[offset] ^ bit]) + data[offset + 1 :]
            try:
                outcomes.add(take(damaged, positions).equals(table.take(positions)))
            except (DamagedError, OSError):
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_no_changed_byte_of_a_footer_ends_the_process_or_gives_a_strange_error():
    data, refused = (
        written(pa.table({"number": [1, None], "list": [["a"], []]}), store_schema=False),
        0,
    )
    for offset in range(len(data) - len(PagedFile(pa.BufferReader(data))._footer), len(data)):
        for bit in (1, 2, 16, 128):
            try:
                take(data[:offset] + bytes([data[offset] ^ bit]) + data[offset + 1 :], [1])
            except (DamagedError, OSError, pa.ArrowException):
                refused += 1
    assert refused > 100


def test_a_position_past_the_end_is_an_error():
    with pytest.raises(DamagedError, match="fewer rows"):
        take(written(TABLE), [5, 20_000])


def test_leaves_with_different_page_boundaries_are_aligned():
    table = pa.table({"s": [{"n": i, "text": "x" * 50 + str(i)} for i in range(500)]})
    data = written(table, **{**PLAIN, "data_page_size": 500, "write_batch_size": 1})
    numbers, texts = PagedFile(pa.BufferReader(data)).pages(0, [0, 1]).values()
    assert 1 < len(numbers.rows) < len(texts.rows)
    for first, last in pairwise(range(0, 500, 71)):
        assert take(data, [first, last]).equals(table.take([first, last]))


def test_a_worker_needs_neither_this_package_nor_thrift(tmp_path):
    pq.write_table(TABLE, tmp_path / "t", **PLAIN)
    uri, storage = (tmp_path / "t").as_uri(), Storage(LocalFileSystem())
    job = readers.Job(uri, storage.stamp(uri), [12_345], [0])
    task = cloudpickle.dumps(shipped(partial(readers._read, storage, TABLE.schema, True, job)))
    program = (
        "import pickle, sys; sys.modules.update(spark_reservoir=None, thrift=None); "
        "print(pickle.load(sys.stdin.buffer)()['text'][0])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], input=task) == b"row 12345\n"
