"""Spells text as Jinja, so that Jinja gives the same text back."""

from __future__ import annotations

import re

from diaggen.source.text import LINE
from diaggen.source.traced import Traced

# Every opener, but for those that are plainly C: {{1, 2}, "{%0" and {#x.
_OPENER = re.compile(r"\{(?:\{(?![-+\d.,{\s]*(?:\d\w*\s*)?\})|%(?!\d)|#(?!\w))")
_BEFORE_END_RAW = re.compile(r"(?<=\{)(?=%[-+]?\s*endraw)")


def string_literal(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return '"' + text.translate(str.maketrans(escapes)) + '"'


def protected(text: Traced) -> Traced:
    """`text` with each line that could be read as Jinja wrapped in a raw block."""
    if not _OPENER.search(text):
        return text
    parts: list[str] = []
    for line in LINE.finditer(text):
        start, end = line.start(), line.start() + len(line[0].rstrip("\r\n"))
        if _OPENER.search(line[0]):
            for split in (*(m.start() for m in _BEFORE_END_RAW.finditer(text, start, end)), end):
                parts += ["{% raw %}", text.cut(start, split), "{% endraw %}"]
                start = split
        parts.append(text.cut(start, line.end()))
    return Traced.concatenate([text.cut(0, 0), *parts])
