"""While text passes through macros and filters, a request in it is two high surrogates.

No file decodes to those.
"""

from __future__ import annotations

import re

MARKER = re.compile(r"[\ud800-\udbff]{2}")
_FIRST, _DIGITS = 0xD800, 0x400
MARKER_COUNT = _DIGITS * _DIGITS


def marker_for(index: int) -> str:
    high, low = divmod(index, _DIGITS)
    return chr(_FIRST + high) + chr(_FIRST + low)


def marker_index(marker: str) -> int:
    return (ord(marker[0]) - _FIRST) * _DIGITS + ord(marker[1]) - _FIRST
