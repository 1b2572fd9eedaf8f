"""Finds, after a link, the globs that matched no function of the program."""

from __future__ import annotations

import os
import re

from diaggen.launcher.command import Command
from diaggen.launcher.folders import is_systems
from diaggen.launcher.glance import pattern_of
from diaggen.launcher.option_table import Role
from diaggen.launcher.processes import contents, warn

_ELF, _SHARED_TYPE = b"\x7fELF", b"\3\0"
# The program checks the globs itself when it exits, unless this is changed in it: record_globs.h.
_UNCHECKED, _CHECKED = b"?diaggen-globs\0", b"!diaggen-globs\0"


def mark_of(glob: str) -> str:
    """What an object holds if a glob has matched one of its functions."""
    return f"diaggen-matched {glob}"


def report_unmatched(globs: list[str], command: Command) -> None:
    path = command.outputs[0]
    program = contents(path) if os.path.isfile(path) else b""
    unmatched = [glob for glob in globs if not _has_match(glob, program)]
    # If it has libraries of its own, only the program can tell, when it has run.
    if not program.startswith(_ELF) or not unmatched or _may_load_libraries(command):
        return
    for glob in unmatched:
        warn(f"no function in the files linked here matches --auto {glob}")
    with open(path, "r+b") as file:
        for found in re.finditer(re.escape(_UNCHECKED), program):
            file.seek(found.start())
            file.write(_CHECKED)


def _has_match(glob: str, program: bytes) -> bool:
    """An object may have been given other globs. A site has its function's name on a line."""
    if os.fsencode(mark_of(glob)) + b"\0" in program:
        return True
    site = os.fsencode(rf"(?i):\d+\n{pattern_of(glob)}\n")
    return b"diaggen-recorder" in program and re.search(site, program) is not None


def _may_load_libraries(command: Command) -> bool:
    names = [n[1:] if n.startswith(":") else f"lib{n}.so" for n in command.values(Role.LIBRARY)]
    folders = [*command.values(Role.LIBRARY_FOLDER), *os.getenv("LIBRARY_PATH", "").split(":")]
    paths = [os.path.join(folder, name) for name in names for folder in folders if folder]
    paths += [each.value for each in command.having(Role.INPUT)]
    return any(_may_load(path) for path in paths if os.path.isfile(path) and not is_systems(path))


def _may_load(path: str) -> bool:
    """Whether it is a shared library, or code that opens one."""
    with open(path, "rb") as file:
        start = file.read(18)
        is_shared = start.startswith(_ELF) and start.endswith(_SHARED_TYPE)
        return is_shared or b"dlopen" in file.read()
