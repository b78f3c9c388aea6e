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

_USUAL_PROVIDER = re.compile(r"\.(Simple|Temporary|Environment|IAMInstance|Default)\w*$")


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
    def reach(cls, uris: Iterable[str], settings: Settings, all_known: bool) -> "Storage | None":
        """None unless all files are mounted, or all are in one bucket that Arrow can reach.

        `all_known` says that whatever `settings` lacks is unset for Spark too.
        """
        roots = {"file:" if is_mounted(uri) else "/".join(uri.split("/", 3)[:3]) for uri in uris}
        if roots == {"file:"}:
            return cls(fs.LocalFileSystem())
        if bucket := re.fullmatch(r"s3a://([\w.-]+)", " ".join(roots)):
            with suppress(OSError, ImportError, ValueError):  # PyArrow can be built without S3
                return _s3(bucket[1], settings, all_known)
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


def _s3(bucket: str, settings: Settings, all_known: bool) -> Storage | None:
    """Ask only the server that Hadoop's S3A would ask, and only with the keys that it would use."""

    def setting(name: str) -> str | None:
        return settings(f"fs.s3a.bucket.{bucket}.{name}") or settings(f"fs.s3a.{name}")

    endpoint, key = setting("endpoint"), setting("access.key")
    at_aws = not endpoint or re.fullmatch(r"(https://)?s3([.-][\w-]+)?\.amazonaws\.com", endpoint)
    providers = (setting("aws.credentials.provider") or "").replace(",", " ").split()
    special = setting("proxy.host") or not all(map(_USUAL_PROVIDER.search, providers))
    # Without keys, both look in the environment and ask the machine, unless Hadoop has a key store.
    stored = settings("hadoop.security.credential.provider.path")
    stored = stored or setting("security.credential.provider.path")
    if special or not ((endpoint and key) or (all_known and at_aws and (key or not stored))):
        return None
    system = fs.S3FileSystem(
        access_key=key,
        secret_key=setting("secret.key"),
        session_token=setting("session.token"),
        endpoint_override=None if at_aws else endpoint,
        scheme="http" if setting("connection.ssl.enabled") == "false" else "https",
        region=fs.resolve_s3_region(bucket)
        if at_aws
        else setting("endpoint.region") or "us-east-1",
    )
    return Storage(system)
