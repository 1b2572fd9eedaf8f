"""Runs a C++ compiler in nvcc's place: a CUDA source is preprocessed, translated and compiled."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from diaggen import paths
from diaggen.errors import DiaggenError
from diaggen.launcher.arguments import Argument, carried
from diaggen.launcher.command import Command, Input
from diaggen.launcher.option_table import DEPENDENCY_ROLES, Role
from diaggen.launcher.processes import Result, run
from diaggen.source.text import decode, encode

_HEADERS = os.path.join(paths.TEMPLATES, "emulator")
_PRELUDE = ["-include", os.path.join(_HEADERS, "diag_emulator", "prelude.h")]
_USUAL_ARCHITECTURE = "750"  # nvcc's own default
_IS_RELOCATABLE = "__CUDACC_RDC__"
_ARCHITECTURE = re.compile(r"(?:sm|compute)_(\d+)")
_NEEDED_ONLY_BY_NVCC = (Role.ARCHITECTURE, Role.NVCC_ONLY, Role.RELOCATABLE)
_RUNTIME_LIBRARIES = ("cuda", "cudart", "cudart_static", "cudadevrt")
_TO_HOST_COMPILER = ("-Xcompiler", "--compiler-options")
_NOT_FOR_PREPROCESSING = (
    *(Role.LANGUAGE, Role.OUTPUT, Role.HIDES_HEADERS, *DEPENDENCY_ROLES),
    *(Role.NO_CODE, Role.OBJECT, Role.ASSEMBLY, Role.LIBRARY_LINK, Role.LIBRARY),
)


def for_host_compiler(words: list[str]) -> list[str]:
    """The same command with the emulator's options, and without those that only nvcc knows."""
    command = Command(words)
    if command.runs("nvcc") or command.runs("hipcc"):
        raise DiaggenError("--emulate builds for the CPU: name g++ or clang++ as the compiler")
    if any(each.name in ("-dlink", "--device-link") for each in command.arguments):
        output = command.value(Role.OUTPUT) or "a_dlink.o"  # with nothing to link, it is empty
        return [*command.program, "-c", "-x", "c++", os.devnull, "-o", output]
    named = _ARCHITECTURE.findall(" ".join(command.values(Role.ARCHITECTURE)))
    architecture = max((10 * int(each) for each in named), default=_USUAL_ARCHITECTURE)
    # CUDA code reads one type through a pointer to another as a matter of course.
    ours = [f"-I{_HEADERS}", f"-DDIAG_EMULATOR={architecture}", "-fno-strict-aliasing", "-pthread"]
    if command.value(Role.RELOCATABLE) == "true":
        ours.append(f"-D{_IS_RELOCATABLE}")
    sources = command.named_sources
    is_all_cpp = sources and all(e.lang == "c" and not e.path.endswith(".c") for e in sources)
    if is_all_cpp and not command.having(Role.STANDARD):
        ours.append("-std=gnu++17")  # as nvcc has it
    if command.runs("clang"):
        ours.append("-Qunused-arguments")
    theirs = (word for each in command.arguments for word in _for_host(each, command))
    return [*command.program, *ours, *theirs]


def _for_host(argument: Argument, command: Command) -> list[str]:
    is_c = argument.role is Role.INPUT and argument.value.endswith(".c")
    if is_c and not command.having(Role.LANGUAGE):  # as nvcc takes it, and g++ would not
        return ["-x", "c", argument.value, "-x", "none"]
    if argument.name in _TO_HOST_COMPILER:
        return carried(argument)
    if argument.carrier in _TO_HOST_COMPILER:
        return argument.uncarried_words
    is_runtime = argument.role is Role.LIBRARY and argument.value in _RUNTIME_LIBRARIES
    return [] if is_runtime or argument.role in _NEEDED_ONLY_BY_NVCC else argument.words


def run_emulating(words: list[str], variables: Mapping[str, str] | None = None) -> Result:
    command = Command(words)
    sources = [each for each in command.named_sources if command.is_cuda(each)]
    if not sources:
        return run(words, variables)
    with tempfile.TemporaryDirectory(prefix="diaggen-") as scratch:
        return _Emulation(command, sources, variables, scratch).run()


class _Emulation:
    def __init__(
        self,
        command: Command,
        sources: list[Input],
        variables: Mapping[str, str] | None,
        scratch: str,
    ) -> None:
        self._command = command
        self._sources = sources
        self._variables = variables
        self._scratch = scratch
        self._for_device = f"-D__CUDA_ARCH__={self._architecture()}"

    def _architecture(self) -> str:
        defined = dict(each.partition("=")[::2] for each in self._command.values(Role.DEFINE))
        return defined["DIAG_EMULATOR"]

    def run(self) -> Result:
        command = self._command
        if any(each.name != "-fsyntax-only" for each in command.having(Role.NO_CODE)):
            as_they_are = {each.argument: each.path for each in self._sources}
            return self._compiler([*_PRELUDE, self._for_device, *self._line(as_they_are, "c++")])
        translated, said = {}, b""
        for source in self._sources:
            device = self._preprocess(source, self._for_device, *self._dependency_options(source))
            host = device if device.returncode else self._preprocess(source, "-w")
            if host.returncode:
                host.stdout = b""
                return host
            said += device.stderr
            translated[source.argument] = self._translate(source, device.stdout, host.stdout)
        done = self._compiler(list(self._line(translated, "c++-cpp-output")))
        done.stderr = said + done.stderr
        return done

    def _preprocess(self, source: Input, *more: str) -> Result:
        kept = (each for each in self._command.arguments if each.role not in _NOT_FOR_PREPROCESSING)
        options = (word for each in kept if not each.is_file for word in each.words)
        return self._compiler([*_PRELUDE, *options, *more, "-E", "-x", "c++", source.path])

    def _dependency_options(self, source: Input) -> list[str]:
        """With -E, the compiler no longer knows the object, after which it names things."""
        command = self._command
        given = command.having(*DEPENDENCY_ROLES)
        options = [word for each in given for word in each.words]
        if any(each.name in ("-MD", "-MMD") and not each.carrier for each in given):
            target = command.object_of(source)
            if not command.having(Role.DEPFILE):
                options += ["-MF", os.path.splitext(target)[0] + ".d"]
            if not any(each.name in ("-MT", "-MQ") for each in given):
                options += ["-MQ", target]
        return options

    def _translate(self, source: Input, for_device: bytes, for_host: bytes) -> str:
        from diaggen.emulation import translate

        # The compiler names its outputs after the file, so that keeps its stem.
        path = Path(tempfile.mkdtemp(dir=self._scratch), Path(source.path).stem + ".ii")
        is_relocatable = _IS_RELOCATABLE in self._command.values(Role.DEFINE)
        path.write_bytes(encode(translate(decode(for_device), decode(for_host), is_relocatable)))
        return str(path)

    def _line(self, paths: Mapping[Argument, str], language: str) -> Iterator[str]:
        """The command's words, with these paths in place of its CUDA sources."""
        named = "none"
        for each in self._command.arguments:
            if each.role is Role.LANGUAGE:
                named = "none" if each.value in ("cu", "cuda") else each.value
            elif each in paths:
                yield from ("-x", language, paths[each])
            elif each.is_file:
                yield from ("-x", named, each.value)
            else:
                yield from each.words

    def _compiler(self, words: list[str]) -> Result:
        line = self._command.line([], words, self._scratch)
        return run(line, self._variables)
