"""Ranged reads from an S3-compatible server that these tests start on loopback."""

import os
import threading
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_reservoir as sr
from spark_reservoir.parquet import storage
from spark_reservoir.parquet.pages import PagedFile
from spark_reservoir.parquet.storage import Storage
from tests.parquet.files import BOTH_ROUTES

pytestmark = pytest.mark.once

NAME = "day=1/a b.parquet"
TABLE = pa.table({"id": range(400_000), "x": np.random.default_rng(0).random(400_000)})


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """A bucket with one file, a local copy of it, and the size of each download."""
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    application, downloads = DomainDispatcherApplication(create_backend_app), []

    def counting(request, start_response):
        body = b"".join(application(request, start_response))
        if request["REQUEST_METHOD"] == "GET":
            downloads.append(len(body))
        return [body]

    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"127.0.0.1:{server.server_port}"
    settings = {
        "fs.s3a.bucket.lake.endpoint": endpoint,
        "fs.s3a.connection.ssl.enabled": "false",
        "fs.s3a.access.key": "test",
        "fs.s3a.secret.key": "test",
    }
    folder = tmp_path_factory.mktemp("lake")
    (file := folder / NAME).parent.mkdir()
    pages = {"data_page_size": 8000, "use_dictionary": False, "write_page_index": True}
    pq.write_table(TABLE, file, **pages)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        system = pa.fs.S3FileSystem(
            access_key="test",
            secret_key="test",
            endpoint_override=f"http://{endpoint}",
            region="us-east-1",
            allow_bucket_creation=True,
        )
        system.create_dir("lake")
        with system.open_output_stream(f"lake/data/{NAME}") as upload:
            upload.write(file.read_bytes())
        os.utime(file, ns=(0, system.get_file_info(f"lake/data/{NAME}").mtime_ns))
        yield SimpleNamespace(settings=settings, downloads=downloads, folder=folder, file=file)
    server.shutdown()


@pytest.fixture
def spark_sees_the_bucket(spark, lake):
    """PySpark comes without S3A, so Hadoop serves the bucket's name from the local copy."""
    settings = lake.settings | {
        "fs.s3a.impl": "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme",
        "fs.viewfs.mounttable.lake.link./data": lake.folder.as_uri(),
    }
    hadoop = spark._jsc.hadoopConfiguration()
    for name, value in settings.items():
        hadoop.set(name, value)
    lake.downloads.clear()
    yield
    for name in settings:
        hadoop.unset(name)


def test_a_few_rows_cost_a_few_per_cent_of_the_bytes(lake):
    uri = "s3a://lake/data/day=1/a%20b.parquet"
    bucket, positions = Storage.reach([uri], lake.settings.get, False), [7, 123_456, 399_999]
    lake.downloads.clear()
    with bucket.open(uri) as source:
        assert PagedFile(source).take(positions, ["id", "x"]).equals(TABLE.take(positions))
    # The footer, the indexes, and a page of each column for each row.
    assert len(lake.downloads) == 1 + 1 + 2 * 3
    assert sum(lake.downloads) < 0.03 * lake.file.stat().st_size == 0.03 * bucket.stamp(uri).bytes
    assert bucket.stamp(uri + ".gone") is None


@pytest.mark.classic
@BOTH_ROUTES
def test_sample_parquet_fetches_from_it(spark, lake, spark_sees_the_bucket, route, spark_reads):
    drawn = sr.sample_parquet(spark, "s3a://lake/data", 3, seed=1).collect()
    assert 0 < sum(lake.downloads) < 0.1 * lake.file.stat().st_size
    assert (drawn, spark_reads) == (sr.sample_parquet(spark, lake.folder, 3, seed=1).collect(), [])


@pytest.mark.classic
def test_another_object_under_the_same_name_is_not_used(spark, lake, spark_sees_the_bucket):
    original, status = lake.file.read_bytes(), lake.file.stat()
    try:
        pq.write_table(pa.table({"id": [-1], "x": [0.5]}), lake.file)
        assert sr.sample_parquet(spark, "s3a://lake/data", 3).collect() == [(-1, 0.5, 1)]
    finally:
        lake.file.write_bytes(original)
        os.utime(lake.file, ns=(0, status.st_mtime_ns))


KEYS = {"access.key": "a", "secret.key": "b"}


@pytest.mark.parametrize(
    ("settings", "all_known", "expected"),
    [
        ({}, True, "AWS"),
        ({"endpoint": "s3.eu-west-1.amazonaws.com"}, True, "AWS"),
        ({"aws.credentials.provider": "a.SimpleAWSKeys,\n b.IAMInstanceKeys"}, True, "AWS"),
        ({"endpoint": "minio:9000", **KEYS}, False, "minio:9000"),
        (KEYS, False, None),
        ({"endpoint": "minio:9000"}, True, None),
        ({"proxy.host": "proxy", **KEYS}, True, None),
        ({"aws.credentials.provider": "a.AssumedRoleCredentialProvider", **KEYS}, True, None),
        ({"security.credential.provider.path": "jceks://file/keys"}, True, None),
    ],
    ids=str,
)
def test_only_the_server_and_keys_that_hadoop_uses_are_used(
    monkeypatch, settings, all_known, expected
):
    monkeypatch.setattr(storage.fs, "S3FileSystem", lambda **given: given["endpoint_override"])
    monkeypatch.setattr(storage.fs, "resolve_s3_region", lambda bucket: "us-east-2")
    setting = {f"fs.s3a.{name}": value for name, value in settings.items()}.get
    found = Storage.reach(["s3a://a/x"], setting, all_known)
    assert (found and (found.system or "AWS")) == expected
    for uris in (["s3a://a/x", "s3a://b/x"], ["gs://a/x"], ["s3a://a/x", "file:/x"]):
        assert Storage.reach(uris, setting, all_known) is None


@pytest.mark.classic
def test_a_reader_s_own_server_keeps_arrow_away(spark, lake, spark_sees_the_bucket, fetches):
    sr.sample(spark.read.option("fs.s3a.endpoint", "127.0.0.1:1").parquet("s3a://lake/data"), 3)
    assert (fetches, lake.downloads) == ([], [])
    assert sr.sample(spark.read.parquet("s3a://lake/data"), 3).count() == 3
    assert fetches == [["id", "x"]]
