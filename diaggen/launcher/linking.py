"""Finds at a link the globs that matched no function of the program."""

from __future__ import annotations

import os

from diaggen.launcher.command import Command
from diaggen.launcher.folders import is_systems
from diaggen.launcher.option_table import Role
from diaggen.launcher.processes import contents, warn

_ELF, _SHARED_TYPE = b"\x7fELF", b"\3\0"
_DEFINITION = "--defsym=diag_globs_are_checked=1"  # templates/diaggen/detail/record_globs.h


def mark_of(glob: str) -> str:
    """What an object holds if a glob has matched one of its functions."""
    return f"diaggen-matched {glob}"


class GlobCheck:
    """If a program has libraries of its own, only it can check the globs, when it has run."""

    def __init__(self, globs: list[str], command: Command) -> None:
        self._globs = globs
        self._command = command
        is_program = command.links and command.stage is None and command.outputs != [os.devnull]
        self.is_due = bool(globs) and is_program and not self._may_load_libraries()

    @property
    def flags(self) -> list[str]:
        """Those that keep the program from checking again."""
        return ["-Xlinker", _DEFINITION] if self.is_due else []

    def report(self) -> None:
        program = contents(self._command.outputs[0]) if self.is_due else b""
        for glob in self._globs if program.startswith(_ELF) else ():
            if os.fsencode(mark_of(glob)) + b"\0" not in program:
                warn(f"no function in the files linked here matches --auto {glob}")

    def _may_load_libraries(self) -> bool:
        command = self._command
        names = (n[1:] if n.startswith(":") else f"lib{n}.so" for n in command.values(Role.LIBRARY))
        folders = [*command.values(Role.LIBRARY_FOLDER), *os.getenv("LIBRARY_PATH", "").split(":")]
        paths = [os.path.join(folder, name) for name in names for folder in folders if folder]
        paths += [each.value for each in command.having(Role.INPUT)]
        return any(
            _may_load(path) for path in paths if os.path.isfile(path) and not is_systems(path)
        )


def _may_load(path: str) -> bool:
    """Whether it is a shared library, or code that opens one."""
    with open(path, "rb") as file:
        start = file.read(18)
        return (start.startswith(_ELF) and start.endswith(_SHARED_TYPE)) or b"dlopen" in file.read()
