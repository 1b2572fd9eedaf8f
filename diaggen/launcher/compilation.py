"""One run of the compiler on the copies. The run without probes has made all else that is seen."""

from __future__ import annotations

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from diaggen.launcher.arguments import Argument
from diaggen.launcher.command import Command
from diaggen.launcher.companions import CannotJoin, Companions
from diaggen.launcher.compiler import run_compiler
from diaggen.launcher.compilers import flags_for
from diaggen.launcher.copies import Copies, forced_header
from diaggen.launcher.expansions import Expansions, ProbedFile
from diaggen.launcher.modules import remove_own_modules
from diaggen.launcher.nvcc import Steps
from diaggen.launcher.option_table import DEPENDENCY_ROLES, Role
from diaggen.launcher.prelude import prelude
from diaggen.launcher.preprocessing import Preprocessing
from diaggen.launcher.processes import Result
from diaggen.launcher.recorder import can_be_apart, recorder_apart
from diaggen.launcher.registers import Registers
from diaggen.launcher.request import Request
from diaggen.launcher.units import Unit
from diaggen.source.text import encode

_BEFORE_BLOCKS = ("f95", "f2003")  # standards that lack what Fortran's probes are made of


def switches(request: Request, command: Command, units: list[Unit]) -> list[str]:
    """The flags that turn probes on."""
    # Fortran that `diaggen expand` made has a runtime of its own, which loads the recorder.
    fortran = (each for unit in units if unit.source.lang != "c" for each in unit.files.values())
    is_generated = any(b"DIAG_MODULE" in each for each in fortran)
    return flags_for([request.flag_set], "gfortran" if is_generated else command.dialect)


class Compilation:
    def __init__(
        self,
        request: Request,
        command: Command,
        units: list[Unit],
        expansions: Expansions,
        files: list[ProbedFile],
        scratch: str,
    ) -> None:
        """With no `files`, the objects get only their notes of globs and launches."""
        self._request = request
        self._command = command
        self._units = units
        self._expansions = expansions
        self._files = files
        self._folder = tempfile.mkdtemp(dir=scratch)
        self._copies = Copies(command, units, files, self._folder)
        self._fortran = [unit for unit in units if unit.source.lang != "c"]
        self._use_of_recorder = ""
        records_or_prints = files or any(unit.uses_recorder for unit in units)
        self._flags = switches(request, command, units) if records_or_prints else []

    def run(self, registers: Registers, flags: list[str]) -> Result:
        try:
            done = self._run(registers, flags)
        except CannotJoin as failure:
            done = subprocess.CompletedProcess([], 1, b"", encode(str(failure)))
        finally:
            remove_own_modules(self._command, (each.expansion.text for each in self._files))
        for twin, original in self._copies.mirror.prefixes.items():
            done.stderr = done.stderr.replace(encode(twin), encode(original))
        return done

    def unreached_headers(self) -> list[str]:
        """Those with probes that the compiler still finds in their own place, not the mirror's."""
        headers = (each.path for each in self._files if each.path != each.unit.source.path)
        probed = {os.path.realpath(path): path for path in headers}
        entered = {
            os.path.realpath(path)
            for unit in self._units
            if not probed.keys().isdisjoint(map(os.path.realpath, unit.files))
            for path in self._preprocessed_copy(unit).entered
        }
        return [path for real, path in probed.items() if real in entered]

    def _preprocessed_copy(self, unit: Unit) -> Preprocessing:
        changes = self._copies.rewritten, self._copies.variables
        parts = self._request, self._command, unit.source
        return Preprocessing(*parts, self._flags, self._folder, *changes)

    def _run(self, registers: Registers, flags: list[str]) -> Result:
        command, companions = self._command, Companions(self._command, self._folder)
        objects = self._companions_of_fortran(companions) or self._recorder_of_c(companions)
        more = [*self._flags, *self._path_flags(), *self._error_flags(), *flags]
        if objects and command.links:
            more += ["-x", "none", *objects] if command.having(Role.LANGUAGE) else objects
        words = command.line(self._arguments(), more, self._folder)
        if self._files and command.runs("nvcc"):
            steps = Steps(words, self._copies.variables, self._folder)
            if steps.commands:
                return registers.compile(steps)
        done = run_compiler(self._request, words, self._copies.variables)
        is_to_join = objects and not command.links and not done.returncode
        for unit in (self._fortran or self._units) if is_to_join else ():
            if os.path.isfile(path := command.object_of(unit.source)):
                companions.join(path, objects)
        return done

    def _error_flags(self) -> list[str]:
        """So that one run names every statement that the compiler refuses."""
        macros = self._units[0].preprocessing.macros or {}
        if self._command.runs("nvcc") or "__GNUC__" not in macros:
            return []
        return ["-ferror-limit=0" if "__clang__" in macros else "-fmax-errors=0"]

    def _path_flags(self) -> list[str]:
        """So that an object does not name the mirror, and Fortran finds its includes there."""
        mirror = self._copies.mirror
        flags = [
            f"-I{mirror.twin_of(os.path.dirname(each.path))}"
            for each in self._files
            if each.unit in self._fortran
        ]
        macros = self._units[0].preprocessing.macros or {}
        major = int(macros.get("__GNUC__", ["0"])[-1].split()[-1])
        if (major >= 8 or "__clang__" in macros) and not self._command.runs("nvcc"):
            prefixes = {self._folder: "diaggen", **mirror.prefixes}  # the last that fits counts
            flags += [f"-ffile-prefix-map={old}={new}" for old, new in prefixes.items()]
        return flags

    def _arguments(self) -> list[Argument]:
        arguments = []
        if len(self._fortran) < len(self._units):
            c_files = [each for each in self._files if each.unit not in self._fortran]
            arguments.append(forced_header(self._write_prelude("prelude.h", c_files)))
        for each in self._command.arguments:
            if each.role is Role.STANDARD and each.value in _BEFORE_BLOCKS:
                arguments.append(Argument(each.role, each.name, "f2008", ["-std=f2008"]))
            elif each.role is Role.LINK_TIME_CODE and self._fortran and not self._command.links:
                continue  # such an object cannot be joined to the recorder's
            elif each.role is Role.PRECOMPILED_HEADER and not self._files:
                arguments.append(each)
            elif each.role not in DEPENDENCY_ROLES:
                arguments += self._copies.rewritten.get(each, [each])
        return arguments

    def _write_prelude(self, name: str, files: list[ProbedFile]) -> str:
        path = Path(self._folder, name)
        text = prelude(self._request.globs, self._units, self._expansions, files)
        path.write_bytes(encode(self._use_of_recorder + text))
        return str(path)

    def _recorder_of_c(self, companions: Companions) -> list[str]:
        request = self._request
        if (
            self._files
            and request.records
            and can_be_apart(self._command, self._units, request.emulates)
        ):
            with suppress(CannotJoin):
                made, self._use_of_recorder = recorder_apart(
                    companions, self._units[0], request.emulates
                )
                return [made]
        return []

    def _companions_of_fortran(self, companions: Companions) -> list[str]:
        own = [each for each in self._files if each.unit in self._fortran]
        needs_recorder = self._request.records and bool(own)
        if self._command.stage is Role.ASSEMBLY and needs_recorder:
            raise CannotJoin("the recorder cannot be joined to assembly")
        if not self._fortran or self._command.stage is Role.ASSEMBLY:
            return []
        notes = companions.compiled(self._write_prelude("notes.c", own), ["-fPIC"])
        offloading = [
            companions.for_device(each.unit.offloads, each.expansion.device_suffix)
            for each in own
            if each.expansion.device_suffix
        ]
        return [companions.fortrans_recorder(), notes, *offloading] if needs_recorder else [notes]
