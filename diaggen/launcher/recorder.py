"""Compiles the recorder once for each compiler, and not again with each file of C or C++.

It takes a second, which is most of the time for a small file. Where an object cannot be joined to
another, or the two might not fit, each file compiles its own, from the same headers.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from diaggen import paths
from diaggen.emit.c import runtime_text
from diaggen.launcher import fortran_core
from diaggen.launcher.command import Command
from diaggen.launcher.companions import Companions
from diaggen.launcher.option_table import Role
from diaggen.launcher.units import Unit
from diaggen.targets import TARGETS
from diaggen.templating import builtin_macros

_FUNCTION = re.compile(r"^DIAG_(?:RARE|HOT|TELLER|FETCHER)\b[^{;]*?\b(diag_\w+)\(", re.MULTILINE)
_CHANGES_CODE = re.compile(
    r"-f(?:sanitize|lto|pack-struct|short-enums|cf-protection|split-stack)|-m(?:no-|soft|cmodel)"
    r"|-nostd|-emit-llvm|-r$"
)
_OTHER_COMPILERS = (
    "__NVCOMPILER",
    "__INTEL_COMPILER",
    "__INTEL_LLVM_COMPILER",
    "__HIP__",
    "_CRAYC",
)


def can_be_apart(command: Command, units: list[Unit], is_emulated: bool) -> bool:
    if command.stage is Role.ASSEMBLY or not all(map(_is_file_name, command.outputs)):
        return False
    if any(_CHANGES_CODE.match(word) for each in command.arguments for word in each.words):
        return False
    kinds = {"__cplusplus" in (each.preprocessing.macros or ()) for each in units}
    return len(kinds) == 1 and all(_is_plain(command, each, is_emulated) for each in units)


def _is_file_name(output: str) -> bool:
    return output != "-" and not output.startswith("/dev/") and not output.endswith(("gch", "pch"))


def _is_plain(command: Command, unit: Unit, is_emulated: bool) -> bool:
    macros = unit.preprocessing.macros or {}
    is_for_device = unit.offloads or unit.announces_launches or command.runs("nvcc")
    is_for_device = is_for_device or (command.is_cuda(unit.source) and not is_emulated)
    is_like_gcc = "__GNUC__" in macros and macros.keys().isdisjoint(_OTHER_COMPILERS)
    return unit.source.lang == "c" and is_like_gcc and not is_for_device


def recorder_apart(companions: Companions, unit: Unit, is_emulated: bool) -> tuple[str, str]:
    """Its object, and the text that has a file use that."""
    is_cpp = "__cplusplus" in (unit.preprocessing.macros or ())
    flags = ["-O2", "-fPIC", f"-I{paths.TEMPLATES}", *fortran_core.SWITCHES]
    flags += ["-x", "c++", "-fno-exceptions"] if is_cpp else ["-x", "c", "-std=gnu11"]
    flags += ["-DDIAG_EMULATOR"] * is_emulated
    # No other version's functions, and none of the program's, have these names.
    version = hashlib.sha256(f"{fortran_core.cache_folder().name} {is_emulated}".encode())
    macros = builtin_macros("launcher.j2")
    names = macros.own_names(list(_functions(is_cpp)), version.hexdigest()[:8])
    source = macros.recorder(names, "" if is_cpp else runtime_text(TARGETS["c"], True))
    return companions.kept(source, flags), str(macros.using_recorder(names))


def _functions(is_cpp: bool) -> Iterator[str]:
    for header in sorted(Path(paths.TEMPLATES, "diaggen", "detail").glob("*.h")):
        if header.name != "flow_cpp.h" and not (is_cpp and header.name == "flow_c.h"):
            yield from _FUNCTION.findall(header.read_text("utf-8"))
