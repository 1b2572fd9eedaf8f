"""Asks the compiler itself which headers a source reaches, and which macros it has."""

from __future__ import annotations

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from diaggen.launcher.arguments import Argument
from diaggen.launcher.command import Command, Input
from diaggen.launcher.compiler import run_compiler
from diaggen.launcher.folders import is_systems, nearest_folder
from diaggen.launcher.nvcc import Steps
from diaggen.launcher.option_table import DEPENDENCY_ROLES, Role
from diaggen.launcher.processes import Result, run
from diaggen.launcher.request import Request

_ENTERED = re.compile(rb'^# 1 "((?:[^"\\\n]|\\.)*)" 1( 3)?', re.MULTILINE)
_DEFINED = re.compile(r"^#define (([\w$]+).*)", re.MULTILINE)
_SEARCHED = re.compile(rb"^ (\S.*)$", re.MULTILINE)
_SAY_HOW_TO_READ = (Role.LANGUAGE, Role.DO_NOT_PREPROCESS)
_LEFT_OUT = (
    *(Role.OUTPUT, *DEPENDENCY_ROLES, Role.HIDES_HEADERS),
    *(Role.OBJECT, Role.ASSEMBLY, Role.DEVICE_MODULE, Role.LIBRARY_LINK),
)


class Preprocessing:
    def __init__(
        self,
        request: Request,
        command: Command,
        source: Input,
        flags: list[str],
        scratch: str,
        rewritten: Mapping[Argument, list[Argument]] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`flags` are those of the build with probes, which may include other headers."""
        self._request = request
        self._command = command
        self._source = source
        self._scratch = scratch
        self._variables = variables or {}
        kept = filter(self._is_kept, command.arguments)
        self._arguments = [new for each in kept for new in (rewritten or {}).get(each, [each])]
        self._passes = self._run_passes([*flags, "-w"])
        self.has_failed = not self._passes or any(
            p.returncode or not p.stdout for p in self._passes
        )

    def _is_kept(self, argument: Argument) -> bool:
        is_preprocessed = self._command.is_preprocessed(self._source)
        if argument is self._source.argument or argument.role in _SAY_HOW_TO_READ:
            return is_preprocessed
        return argument.role not in _LEFT_OUT and not argument.is_file

    def _run_passes(self, flags: list[str]) -> list[Result]:
        if not self._command.is_preprocessed(self._source):  # only the compiler's macros are sought
            Path(self._scratch, "empty.F90").touch()
            flags = [*flags, os.path.join(self._scratch, "empty.F90")]
        if self._source.lang != "c":
            return [run(self._line(*flags, "-cpp", "-E", "-dM"), self._variables)]
        if not self._command.runs("nvcc"):
            words = self._line(*flags, "-E", "-dD", "-v")
            sides = [words]
            if self._request.emulates and self._command.is_cuda(self._source):
                sides.append([*words, "-U__CUDA_ARCH__"])
            return [run_compiler(self._request, each, self._variables) for each in sides]
        # nvcc's own -E shows the device's side alone, and only if there is just one GPU.
        # A wrapper may have it compile any C++ as CUDA, so only its steps tell.
        steps = Steps(self._line(*flags, "-c"), self._variables, self._scratch)
        if not any(" -E " in each for each in steps.commands):
            steps = Steps(self._line(*flags, "-E"), self._variables, self._scratch)
        by_side = {"-D__CUDA_ARCH__=" in each: each for each in steps.commands if " -E " in each}
        to_output = (re.sub(r' -o "[^"]*" *$', "", each) for each in by_side.values())
        return [steps.take(f"{each} -dD -v") for each in to_output]

    def _line(self, *more: str) -> list[str]:
        return self._command.line(self._arguments, more, self._scratch)

    @property
    def texts(self) -> list[bytes]:
        return [each.stdout for each in self._passes]

    @cached_property
    def macros(self) -> dict[str, list[str]] | None:
        """Each definition that each macro ever has, without its `#define`. None if unknown."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for each in self._passes:
            for definition, name in _DEFINED.findall(os.fsdecode(each.stdout)):
                found[name][definition] = None
        return {name: list(each) for name, each in found.items()} if found else None

    @cached_property
    def entered(self) -> dict[str, bool]:
        """Every header, as the compiler spells it, and whether it treats that as the system's."""
        found = (each for one in self._passes for each in _ENTERED.findall(one.stdout))
        return {_unescaped(path): bool(flag) for path, flag in dict.fromkeys(found)}

    @cached_property
    def headers(self) -> list[str]:
        """The user's. One file may have several spellings."""
        named = _real([os.path.dirname(self._source.path), *self._command.folders()])
        searched = (found for each in self._passes for found in _SEARCHED.findall(each.stderr))
        compilers = _real(map(os.fsdecode, searched)) - named

        def is_users(path: str) -> bool:
            if not os.path.isfile(path) or is_systems(path):
                return False
            folder = nearest_folder(path, named | compilers)
            if folder and folder in compilers:  # a wrapper's -I, unless the compiler flags it
                return not self.entered[path] and not os.path.isfile(os.path.join(folder, "mpi.h"))
            return True

        return list(filter(is_users, self.entered))


def _real(folders: Iterable[str]) -> set[str]:
    return {os.path.realpath(each) for each in folders if os.path.isdir(each or ".")}


def _unescaped(path: bytes) -> str:
    return os.fsdecode(codecs.escape_decode(path)[0])
