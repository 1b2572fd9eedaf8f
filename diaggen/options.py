"""How a source is to be read and expanded."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from diaggen.targets import TARGETS, Target

CHOICES = {
    "syntax": ("jinja", "m4", "gnu-m4"),
    "style": ("modern", "legacy"),
    "lang": (*TARGETS, "fortran", "fortran-fixed"),
}


def template_value(text: str) -> object:
    """What -D NAME=text gives a template. 010 and +4 must come out as typed."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text) else text


class Build(NamedTuple):
    """What `diaggen cc` adds to the options. Its sources are plain, so Jinja does not read them."""

    untraced_lines: Collection[int] = ()  # those that the compiler did not take with probes
    is_included: bool = False  # then the including source holds its runtime and its table
    guests: Sequence[str] = ()  # the tables of the files that it includes
    leading_headers: Collection[str] = ()  # its includes that configure the system's headers
    salt: str = ""  # tells its Fortran module from that of another build of the same file
    may_define: Callable[[str], bool] = lambda _: True  # False for a macro that it surely lacks


class MacroFlag(NamedTuple):
    """A -D or -U, which to m4 holds from where it stands among the files."""

    name: str
    value: str | None  # None for -U
    files_before: int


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
    prefix_builtins: bool = False  # m4's -P
    target: Target = TARGETS["c"]  # set from `lang`, which is then "c" for every one
    macro_flags: Sequence[MacroFlag] = ()  # for m4, in place of `defines`

    @property
    def reads_m4(self) -> bool:
        return self.syntax != "jinja"

    @property
    def m4_folders(self) -> list[str]:
        """Where m4 seeks a file."""
        return ["", *self.include_dirs, *os.environ.get("M4PATH", "").split(os.pathsep)]

    @property
    def is_gnu_m4(self) -> bool:
        """Whether the output is to be m4's own, with nothing checked or added."""
        return self.syntax == "gnu-m4" and self.style == "legacy"
