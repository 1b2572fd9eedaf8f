"""Follows the line marks in a preprocessed source back to the files that it came from."""

from __future__ import annotations

import re
from functools import cache

from diaggen.errors import DiaggenError
from diaggen.source.text import LINE, Source, read_source
from diaggen.source.traced import Origin, Traced

_MARK = re.compile(r'#(?:line)? *(\d+) +"((?:[^"\\]|\\.)*)"')


def as_marked(source: Source) -> Traced:
    """Its text without the marks, each line with the origin that they give it."""
    if not _MARK.match(source.text):
        return Traced.of(source)
    read = cache(_source_named)
    parts, file, number = [], None, 0
    for line in LINE.finditer(source.text):
        if mark := _MARK.match(line[0]):
            file, number = read(re.sub(r"\\(.)", r"\1", mark[2])), int(mark[1])
            continue
        origin = Origin(source, line.start(), True)
        if file and 0 < number <= len(file.line_starts):
            origin = Origin(file, file.line_starts[number - 1], False)
        parts.append(Traced(line[0], [0], [origin]))
        number += 1
    return Traced.concatenate(parts) if parts else Traced.of(source)


def _source_named(name: str) -> Source | None:
    try:
        return None if name == "-" else read_source(name)
    except DiaggenError:
        return None  # such as <built-in>
