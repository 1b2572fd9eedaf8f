"""The fields of the recorder's packed words, and their codes, read from where C defines them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from diaggen import paths


class Field(NamedTuple):
    shift: int
    width: int

    def of(self, words: Any, repeat: int = 0) -> Any:
        """Its value in an integer, or in each of an array. Some fields come several in a row."""
        return words >> (self.shift + repeat * self.width) & ((1 << self.width) - 1)

    def packed(self, values: Any) -> Any:
        return values << self.shift


def _codes(header: str) -> dict[str, int]:
    codes = {}
    for body in re.findall(r"^enum \{(.*?)\}", header, re.MULTILINE | re.DOTALL):
        value = -1
        for name, given in re.findall(r"DIAG_(\w+)(?: = (\d+))?", body):
            codes[name] = value = int(given) if given else value + 1
    return codes


_HEADER = Path(paths.TEMPLATES, "diaggen/detail/record_fields.h").read_text("utf-8")
FIELDS = {
    name: Field(int(shift), int(width))
    for name, shift, width in re.findall(r"DIAG_FIELD\((\w+), (\d+), (\d+)\)", _HEADER)
}
CODES = _codes(_HEADER)
