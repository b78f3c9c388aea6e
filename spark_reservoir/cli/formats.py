"""What format a file's name suggests."""

FORMATS = {
    **{name: name for name in ("csv", "tsv", "jsonl", "parquet", "orc", "xlsx")},
    "tab": "tsv",
    "json": "jsonl",
    "ndjson": "jsonl",
    "pq": "parquet",
}
COMPRESSIONS = ("gz", "bz2", "xz", "zst", "zstd", "zip")


def format_of(name: str) -> str | None:
    extensions = name.rpartition("/")[2].lower().split(".")[1:]
    if extensions and extensions[-1] in COMPRESSIONS:
        extensions.pop()
    return FORMATS.get(extensions[-1]) if extensions else None
