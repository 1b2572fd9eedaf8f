"""Finds the files that an expansion includes for its compiler, which the checker may read too."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from diaggen.errors import DiaggenError
from diaggen.source.text import read_source

_INCLUDE = re.compile(r"""(?im)^[ \t]*(?:#[ \t]*)?include[ \t]*["'<]([^"'>\r\n]+)""")
_GENERATOR_SUFFIX = re.compile(r"(?i)\.(?:j2|m4|in)$")


def headers_of(text: str, folders: Sequence[str]) -> set[str]:
    """Those of C and Fortran that are in the folders or beside their includers, at any depth."""
    found: dict[str, str] = {}  # by real path
    pending = list(_included_by(text, folders))
    while pending:
        path = pending.pop()
        if (real := os.path.realpath(path)) not in found:
            found[real] = path
            with suppress(DiaggenError):
                pending += _included_by(read_source(real).text, [os.path.dirname(path), *folders])
    return set(found.values())


def _included_by(text: str, folders: Sequence[str]) -> Iterator[str]:
    for name in set(_INCLUDE.findall(text)):
        paths = (os.path.join(folder, name + end) for folder in folders for end in ("", ".j2"))
        yield from filter(os.path.isfile, paths)


def is_generated_from(output: str, sources: Iterable[str]) -> bool:
    """Whether an output is named after a source, as `grid.h` is after `grid.h.j2`."""
    name = os.path.basename(os.path.realpath(output))
    expected = {_GENERATOR_SUFFIX.sub("", os.path.basename(source)) for source in sources}
    return name in expected or os.path.splitext(name)[0] in expected
