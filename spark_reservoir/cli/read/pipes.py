"""Standard input as a file. Only its top is saved, unless it must be read more than once."""

import re
import shutil
import sys
from pathlib import Path
from typing import IO

_TOP_BYTES = 2**23


class Pipe:
    def __init__(self, scratch: Path) -> None:
        if sys.stdin.isatty():
            raise ValueError("- reads standard input, which is a terminal; pipe the rows into it")
        self.path = scratch / "standard input"
        self._rest: IO[bytes] | None = sys.stdin.buffer
        self._is_spent = False
        top = self._rest.read(_TOP_BYTES) + self._rest.readline()
        self.path.write_bytes(top)
        self.seems_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', top) is not None

    def save(self) -> None:
        if rest := self.rest():
            with self.path.open("ab") as file:
                shutil.copyfileobj(rest, file)
        self._rest, self._is_spent = None, False

    def rest(self) -> IO[bytes] | None:
        """What follows the file. It can be had only once."""
        if self._is_spent:
            raise ValueError("standard input cannot be read again; use --engine spark")
        self._is_spent = self._rest is not None
        return self._rest
