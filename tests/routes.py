"""Fixtures that say who reads Parquet rows by position, and show what Spark was left to read."""

from weakref import WeakKeyDictionary

import pytest

from spark_reservoir.parquet import costs, positions


@pytest.fixture
def route(request, monkeypatch):
    """Sends Arrow down the route that a test names, or the driver's. None leaves all to Spark."""

    def use(chosen):
        monkeypatch.setattr(costs.Layout, "routes", lambda *_: {chosen: 0.0} if chosen else {})

    monkeypatch.setattr(positions, "_failed_routes", WeakKeyDictionary())
    name = getattr(request, "param", "DRIVER")
    use(name and costs.Route[name])
    return use


@pytest.fixture
def spark_reads(monkeypatch):
    """Gains the positions that Spark's own reader is asked for, whenever it is used."""
    scans, scan = [], positions._filtered_scan

    def record(df, files):
        scans.append({})
        for file in files:
            scans[-1].setdefault(file.uri.rpartition("/")[2], []).extend(file.positions)
        return scan(df, files)

    monkeypatch.setattr(positions, "_filtered_scan", record)
    return scans
