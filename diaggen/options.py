"""How a source is to be read and expanded."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

CHOICES = {
    "syntax": ("jinja", "m4"),
    "style": ("modern", "legacy"),
    "lang": ("c", "fortran", "fortran-fixed"),
}


class Build(NamedTuple):
    """What `diaggen cc` adds to the options. Its sources are plain, so Jinja does not read them."""

    untraced_lines: Collection[int] = ()  # those that the compiler did not take with probes
    is_included: bool = False  # then the including source holds its runtime and its table
    guests: Sequence[str] = ()  # the tables of the files that it includes
    leading_headers: Collection[str] = ()  # its includes that configure the system's headers
    salt: str = ""  # tells its Fortran module from that of another build of the same file
    may_define: Callable[[str], bool] = lambda _: True  # False for a macro that it surely lacks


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
    auto: Sequence[str] = ()  # globs of the functions that get automatic probes
    point: str | None = None  # theirs, as --point gives it
    build: Build | None = None
