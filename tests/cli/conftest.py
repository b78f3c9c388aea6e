import csv
import io

import pytest
from click.testing import CliRunner

from spark_reservoir.cli.commands import command


@pytest.fixture
def run(spark, tmp_path, monkeypatch):
    """Run the command in this process, in the suite's Spark, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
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
