"""Tells a hole or a stretch of binary data in a log from the stray bytes that a program prints."""

from __future__ import annotations

import re

SHORTEST_RECORD = 20  # bytes, about what an m4 probe prints from Fortran
# A program may print a string that is padded with NULs, up to the length of the longest path.
_NULS = re.compile(rb"\0{%d,}" % SHORTEST_RECORD)
_LONGEST_PADDING = 4095
_LONGEST_PADDING_WITHIN_LINE = 511
# Text in any code page has none of these, and packed data has each once in 256 bytes.
_CONTROLS = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _CONTROLS)
_FEWEST_CONTROLS, _FEWEST_KINDS = 100, 20


def unreadable_stretches(lines: bytes) -> list[tuple[int, str]]:
    """The offset of each hole and of each stretch of binary data, and what it is."""
    holes = _NULS.finditer(lines) if b"\0" in lines else ()
    found = [
        (hole.start(), f"a hole of {len(hole[0]):,} NUL bytes may have replaced records")
        for hole in holes
        if not _is_padding(hole)
    ]
    if not lines.isascii() and _is_binary(lines):
        start = 0
        for stretch in lines.split(b"ZAP "):
            if _is_binary(stretch):
                first = stretch.find(stretch.translate(None, _OTHER_BYTES)[0])
                found.append((start + first, "binary data that may hold records was not read"))
            start += len(stretch) + len(b"ZAP ")
    return sorted(found)


def _is_padding(nuls: re.Match[bytes]) -> bool:
    """Whether they follow some text of the program's own, on a line that has no record."""
    lines = nuls.string
    before = lines[lines.rfind(b"\n", 0, nuls.start()) + 1 : nuls.start()]
    line_end = lines.find(b"\n", nuls.end())
    after = lines[nuls.end() : line_end] if line_end >= 0 else lines[nuls.end() :]
    longest = _LONGEST_PADDING if line_end == nuls.end() else _LONGEST_PADDING_WITHIN_LINE
    return bool(before) and b"ZAP" not in before + after and len(nuls[0]) <= longest


def _is_binary(data: bytes) -> bool:
    controls = data.translate(None, _OTHER_BYTES)
    return len(controls) >= _FEWEST_CONTROLS and len(set(controls)) >= _FEWEST_KINDS
