"""How a source is to be read and expanded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

CHOICES = {
    "syntax": ("jinja", "m4"),
    "style": ("modern", "legacy"),
    "lang": ("c", "fortran", "fortran-fixed"),
}


class Options(NamedTuple):
    defines: Mapping[str, object] = {}
    include_dirs: Sequence[str] = ()
    syntax: str = "jinja"
    style: str = "modern"
    lang: str | None = None  # None: by the file's suffix
    fragment: bool = False
    strict: bool = False
    check: bool = True
    synclines: bool | None = None  # None: in modern style, where the source has tags
