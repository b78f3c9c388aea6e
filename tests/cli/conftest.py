import csv
import io

import pytest
from click.testing import CliRunner

from spark_reservoir.cli.commands import command


def pytest_generate_tests(metafunc):
    """A test runs with both engines. If Spark's version cannot matter, its Spark run is slow."""
    node, mark = metafunc.definition, pytest.mark
    if "run" in metafunc.fixturenames:
        marks = [mark.slow] if node.get_closest_marker("once") else []
        both = [pytest.param("auto", marks=mark.once), pytest.param("spark", marks=marks)]
        only = node.get_closest_marker("engine")
        metafunc.parametrize("engine", only.args if only else both)


@pytest.fixture
def run(request, engine, tmp_path, monkeypatch):
    """Run the command in this process, with the suite's Spark, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    if engine != "local":
        request.getfixturevalue("spark")
    monkeypatch.delenv("SPARK_CONF_DIR", raising=False)

    def invoke(*arguments, fails=False, input=None):
        words = list(map(str, arguments))
        if words[0] not in ("store", "estimate") and "--engine" not in words:
            words += ["--engine", engine]
        result = CliRunner().invoke(command, words, input, catch_exceptions=False)
        assert (result.exit_code != 0) is fails, result.output
        if fails:
            assert result.stdout == ""
            assert result.stderr.count("Error: ") == 1
            assert "\tat " not in result.stderr
        return result

    return invoke


def table(text, **dialect):
    """The header, then the rows in sorted order."""
    header, *rows = csv.reader(io.StringIO(text, newline=""), **dialect)
    return [header, *sorted(rows)]
