"""CSV goes out the way it came in."""

import re
from dataclasses import dataclass

# Readers skip a line of separators alone, or of spaces. So such a row's cells are quoted.
ROW_LOST = "with --quote none, a row of empty values would be a blank line; add --null-value"


@dataclass(frozen=True)
class Dialect:
    sep: str = ","
    quote: str = '"'
    null_value: str = ""
    header: bool = True

    def header_line(self, names: list[str]) -> bytes:
        if not self.header:
            return b""
        line = self.sep.join(map(self._header_cell, names)) or self.quote * 2
        return f"{line}\n".encode()

    def _header_cell(self, name: str) -> str:
        """Any common separator is quoted, or a reader could take it for this file's."""
        if self.quote and re.search(f"[,;\t|\r\n{re.escape(self.sep + self.quote)}]", name):
            return self.quote + name.replace(self.quote, self.quote * 2) + self.quote
        return name
