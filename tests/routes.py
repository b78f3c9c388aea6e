"""Fixtures that say who reads Parquet rows by position, and show what Spark was left to read."""

from math import inf
from weakref import WeakKeyDictionary

import pytest

from spark_reservoir.dataframe import fetching, planner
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


@pytest.fixture
def fetches(monkeypatch, route):
    """Makes any fetch pay, and gains the names of the columns for each."""
    calls, read = [], fetching.read_positions

    def may_fetch(design, facts):
        return facts.is_one_parquet_scan and facts.same_order

    def record(df, files, reader, pins):
        calls.append(reader.columns.schema.names)
        return read(df, files, reader, pins)

    monkeypatch.setattr(planner, "_may_fetch", may_fetch)
    monkeypatch.setattr(costs.Layout, "spared", lambda *_: inf)
    monkeypatch.setattr(fetching, "read_positions", record)
    return calls
