"""A user's text as a C string literal."""

from __future__ import annotations

import re
from functools import lru_cache

from diaggen.source.text import encode

_SPECIAL = r'[^ -~]|["\\]|(?<=\?)\?'
# Rewriters and sed work inside strings too, so hide each name, subscript and `//` from them.
_REWRITABLE = r"(?<![A-Za-z0-9_])[A-Za-z_]|\[|(?<=/)/"
_WIDENED = "f(?=loat)"


def _octal(match: re.Match[str]) -> str:
    return "".join(f"\\{byte:03o}" for byte in encode(match[0]))


@lru_cache(maxsize=256)
def c_string(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return "\\" + match[0] if match[0] in '"\\?' else _octal(match)

    return '"' + re.sub(_SPECIAL, escape, text) + '"'


@lru_cache(maxsize=256)
def label_string(text: str) -> str:
    """A literal that `sed s/float/double/g` leaves as it is."""
    return '"' + re.sub(f"{_SPECIAL}|{_WIDENED}", _octal, text) + '"'


_ESCAPED_BYTES = [chr(n) if n < 128 and chr(n).isalnum() else f"\\{n:03o}" for n in range(256)]


def bytes_string(data: bytes) -> str:
    return '"' + "".join(map(_ESCAPED_BYTES.__getitem__, data)) + '"'


_OPAQUE = re.compile(f"{_SPECIAL}|{_REWRITABLE}|{_WIDENED}")


@lru_cache(maxsize=256)
def opaque_c_string(text: str) -> str:
    """A literal that no later pass over the generated file will mistake for code."""
    return '"' + _OPAQUE.sub(_octal, text) + '"'
