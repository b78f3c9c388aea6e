"""Runs the examples in the docstrings, the docs and the notebooks."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import spark_reservoir as sr
from spark_reservoir import ml
from spark_reservoir.cli.commands import command

pytestmark = [pytest.mark.classic, pytest.mark.once]

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def here(spark, tmp_path):
    """A name for Python and Spark alike: the JVM cannot follow a change of directory."""
    return lambda text: re.sub(
        r"""(["'])(nightly|events|orders|sample|arrivals|checkpoint)\1""",
        lambda name: f"{name[1]}{tmp_path / name[2]}{name[1]}",
        text,
    )


def check(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize(
    ("package", "name"),
    [
        (package, name)
        for package in (sr, ml)
        for name in package.__all__
        if not name.endswith("Model")
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_docstring(spark, sc, here, package, name):
    member = getattr(package, name)
    check(here(member.__doc__), {name: member, "spark": spark, "sc": sc})


@pytest.mark.parametrize("page", [p for p in PAGES if ">>>" in p.read_text()], ids=lambda p: p.name)
def test_page(spark, here, page):
    check(here(page.read_text()), {"spark": spark})


def test_command_examples(spark, flights_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flights.csv").write_text("".join(flights_csv.read_text().splitlines(True)[:2000]))
    (examples,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/command.md").read_text(), re.DOTALL)
    for line in examples.splitlines():
        result = CliRunner().invoke(command, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebook(path, tmp_path):
    import nbclient
    import nbformat

    def plots():
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return sum("image/png" in output.get("data", {}) for output in outputs)

    notebook = nbformat.read(path, as_version=4)
    stored = plots()
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert plots() == stored > 0
