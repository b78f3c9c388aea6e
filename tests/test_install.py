"""A wheel and a git URL each install outside the checkout, and give a command that runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.classic, pytest.mark.once]

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install(source, tmp_path):
    def run(*arguments, **options):
        return subprocess.check_output(arguments, text=True, **{"cwd": tmp_path, **options})

    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "spark_reservoir", copy / "spark_reservoir")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(*PIP, "wheel", "--no-deps", copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for step in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            run(*git, *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    site = tmp_path / "site"
    run(*PIP, "install", "--no-deps", "--target", site, requirement)
    shutil.rmtree(copy)

    environment = {**os.environ, "PYTHONPATH": str(site)}
    where = run(
        sys.executable, "-c", "import spark_reservoir as s; print(s.__file__)", env=environment
    )
    assert Path(where.strip()).with_name("py.typed") == site / "spark_reservoir" / "py.typed"
    assert (site / "spark_reservoir" / "py.typed").exists()
    (tmp_path / "in.csv").write_text("x\n007\n")
    assert (
        run(site / "bin" / "spark-reservoir", "sample", "in.csv", "-n", "1", env=environment)
        == "x\n007\n"
    )
