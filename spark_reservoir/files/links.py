"""Links that let a Spark on this machine read files which it would skip, repeat or fail on."""

from collections.abc import Container
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import unquote

from spark_reservoir.files.listing import DataFile

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(files: list[DataFile], own: list[str]) -> dict[str, dict[DataFile, str | None]]:
    """Each file's value of each key=value folder, unless the files have such a column."""
    taken = {name.lower() for name in own}
    keys = dict.fromkeys(key for file in files for key in file.partition)

    def value(file: DataFile, key: str) -> str | None:
        text = unquote(file.partition.get(key, NULL_PARTITION))
        return None if text == NULL_PARTITION else text

    wanted = (key for key in keys if unquote(key).lower() not in taken)
    return {unquote(key): {file: value(file, key) for file in files} for key in wanted}


def link_files(files: list[DataFile], scratch: Path, own_columns: Container[str] = ()) -> str:
    """Return a new folder with one link to each file, in the layout that Spark itself writes.

    Every link lies under the same keys, with null where the file had no such folder. A key in
    `own_columns` is left out, since Spark would let the folder's value replace the file's.
    """
    top = Path(mkdtemp(dir=scratch))
    keys = dict.fromkeys(key for file in files for key in file.partition if key not in own_columns)
    for number, file in enumerate(files):
        folder = top.joinpath(*(f"{k}={file.partition.get(k) or NULL_PARTITION}" for k in keys))
        folder.mkdir(parents=True, exist_ok=True)
        # The name is kept for Spark's error messages, and its ending tells the compression.
        name = Path(file.path).name.replace(":", "-").removesuffix("._COPYING_")
        (folder / f"{number:07}-{name[-200:]}").symlink_to(file.path)
    return str(top)
