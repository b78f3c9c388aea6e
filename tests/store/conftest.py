import pytest


@pytest.fixture
def path(tmp_path):
    """A path with characters that mean something in a pattern or a URI."""
    return tmp_path / "my store [1] 100%"


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
