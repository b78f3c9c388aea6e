"""Lets Arrow open the files that Spark names: on mounted file systems, and on S3."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from pyarrow import fs

# Looks up one of Hadoop's settings.
Settings = Callable[[str], str | None]


class Stamp(NamedTuple):
    """What shows that a file has changed."""

    bytes: int
    modified_ms: int

    @classmethod
    def of(cls, uri: str, size: int, modified_ms: int) -> "Stamp":
        # An object store may give milliseconds in a listing, and only seconds for one object.
        return cls(size, modified_ms if is_mounted(uri) else modified_ms // 1000 * 1000)


@dataclass(frozen=True)
class Storage:
    """It pickles, so executors reach the files as the driver does."""

    system: Any

    @classmethod
    def reach(cls, uris: Iterable[str], settings: Settings, assume_aws: bool) -> "Storage | None":
        """None unless all files are mounted, or all are in one bucket on a known server."""
        roots = {"file:" if is_mounted(uri) else "/".join(uri.split("/", 3)[:3]) for uri in uris}
        if roots == {"file:"}:
            return cls(fs.LocalFileSystem())
        if bucket := re.fullmatch(r"s3a?://([\w.-]+)", " ".join(roots)):
            with suppress(OSError, ImportError, ValueError):  # PyArrow can be built without S3
                return _s3(bucket[1], settings, assume_aws)
        return None

    @property
    def is_remote(self) -> bool:
        return bool(self.system.type_name != "local")

    def open(self, uri: str) -> Any:
        return self.system.open_input_file(path_of(uri))

    def stamp(self, uri: str) -> Stamp | None:
        """None if there is no such file."""
        found = self.system.get_file_info(path_of(uri))
        return Stamp.of(uri, found.size, found.mtime_ns // 10**6) if found.is_file else None


def is_mounted(uri: str) -> bool:
    return uri.startswith("file:")


def path_of(uri: str) -> str:
    parts = urlsplit(uri)
    return unquote(parts.path if is_mounted(uri) else parts.netloc + parts.path)


def _s3(bucket: str, settings: Settings, assume_aws: bool) -> Storage | None:
    """Use the server and keys that Hadoop's S3A does. Without keys, both search the same places."""

    def setting(name: str) -> str | None:
        return settings(f"fs.s3a.bucket.{bucket}.{name}") or settings(f"fs.s3a.{name}")

    endpoint, region = setting("endpoint"), setting("endpoint.region")
    if not endpoint and not assume_aws:
        return None
    if not region:
        named = re.search(r"\b[a-z]{2}(-[a-z]+)+-\d\b", endpoint or "")
        at_aws = not endpoint or endpoint.endswith("s3.amazonaws.com")
        region = fs.resolve_s3_region(bucket) if at_aws else named[0] if named else "us-east-1"
    system = fs.S3FileSystem(
        access_key=setting("access.key"),
        secret_key=setting("secret.key"),
        session_token=setting("session.token"),
        endpoint_override=endpoint,
        scheme="http" if setting("connection.ssl.enabled") == "false" else "https",
        region=region,
    )
    return Storage(system)
