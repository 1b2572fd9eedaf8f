"""Writes the copies of a command's files to a mirror, and points the command's arguments at it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from diaggen.emit.cstrings import c_string
from diaggen.launcher.arguments import Argument
from diaggen.launcher.command import Command
from diaggen.launcher.expansions import ProbedFile
from diaggen.launcher.folders import is_systems
from diaggen.launcher.inclusions import Inclusion
from diaggen.launcher.mirror import Mirror
from diaggen.launcher.option_table import FOLDER_ROLES, FOLDER_VARIABLES, Role
from diaggen.launcher.units import Unit
from diaggen.source.text import BOM, decode, encode
from diaggen.templating import builtin_macros

_ABSOLUTE_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*["<])(/[^">\r\n]*)', re.MULTILINE)
_LINE_MARK = re.compile(r"^#line ", re.MULTILINE)


class Copies:
    def __init__(
        self, command: Command, units: list[Unit], files: list[ProbedFile], folder: str
    ) -> None:
        self.mirror = Mirror(folder)
        self.rewritten: dict[Argument, list[Argument]] = {}
        self.variables: dict[str, str] = {}  # of the environment
        self._command = command
        self._numbers = count()
        self._probed = {os.path.realpath(each.path): each for each in files}
        if files:
            self._copy(units)

    def _copy(self, units: list[Unit]) -> None:
        """Even a file with no probes is copied, so that a mark can keep its __FILE__."""
        written: set[str] = set()
        for unit in units:
            for path, content in unit.files.items():
                real = os.path.realpath(path)
                self.mirror.twin_of(path)
                if real not in written:
                    written.add(real)
                    text = (
                        self._text_of(self._probed[real])
                        if real in self._probed
                        else decode(content)
                    )
                    self._write(path, path, text, unit)
            argument = unit.source.argument
            self.rewritten[argument] = [argument.with_value(self.mirror.twin_of(argument.value))]
        if headers := [
            each for unit in units if unit.source.lang == "c" for each in list(unit.files)[1:]
        ]:
            self._redirect_search(headers)

    def _text_of(self, file: ProbedFile) -> str:
        return file.inclusions.separated(file.expansion.text, partial(self._include, file.unit))

    def _include(self, unit: Unit, inclusion: Inclusion, text: str) -> str:
        """Each inclusion of a file has other probes, and so a copy of its own."""
        name, macros = f"diaggen{next(self._numbers)}.inc", builtin_macros("launcher.j2")
        # Fortran's line is too short for a path, so its file goes where it is sure to be found.
        beside = inclusion.path if inclusion.is_directive else unit.source.path
        copy = self._write(os.path.join(os.path.dirname(beside), name), inclusion.path, text, unit)
        return str(macros.directive(copy) if inclusion.is_directive else macros.include_line(name))

    def _write(self, path: str, original: str, text: str, unit: Unit) -> str:
        text = builtin_macros("launcher.j2").first_mark(c_string(original)) + text.removeprefix(BOM)
        text = _ABSOLUTE_INCLUDE.sub(lambda line: line[1] + self._twin_of_users(line[2]), text)
        if unit.source.lang != "c":  # without its preprocessor, gfortran knows only the short form
            text = _LINE_MARK.sub("# ", text)
        return self.mirror.write(path, encode(text))

    def _twin_of_users(self, path: str) -> str:
        is_twin = path.startswith(tuple(self.mirror.prefixes))
        is_users = os.path.exists(path or ".") and not is_twin and not is_systems(path)
        return self.mirror.twin_of(path) if is_users else path

    def _redirect_search(self, headers: list[str]) -> None:
        command = self._command
        for argument in command.having(*FOLDER_ROLES, Role.FORCED_HEADER):
            twins = map(self._twin_of_users, command.parts_of(argument))
            self.rewritten[argument] = [argument.with_value(",".join(twins))]
        for name in filter(os.environ.get, FOLDER_VARIABLES):
            twins = map(self._twin_of_users, os.environ[name].split(os.pathsep))
            self.variables[name] = os.pathsep.join(twins)
        for argument in command.having(Role.PRECOMPILED_HEADER):
            self.rewritten[argument] = list(self._in_place_of_precompiled(headers[0]))

    def _in_place_of_precompiled(self, header: str) -> Iterator[Argument]:
        if not self._command.having(Role.FORCED_HEADER):
            yield forced_header(self.mirror.twin_of(header))


def forced_header(path: str) -> Argument:
    return Argument(Role.FORCED_HEADER, "-include", path, ["-include", path])
