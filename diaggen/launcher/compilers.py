"""The sets of compiler flags."""

from __future__ import annotations

from collections.abc import Collection

from diaggen import paths
from diaggen.errors import DiaggenError

_RECORD = "-DDEBUGOUTPUT -DDIAG_RECORD"
_PLAIN = {
    "print": "-DDEBUGOUTPUT",
    "record": _RECORD,
    "trace": _RECORD + " -DDIAG_RECORD_RUN",
    "emu": "-x c++ -DDEVICEEMU",
    "timers": "-DUSE_TIMERS",
    "nvtx": "-DUSE_NVTX",
    "exact": "-ffp-contract=off",
    "gdb": "-g -rdynamic",
    "profile": "-g",
}
SETS = tuple(_PLAIN)
# For each compiler, the sets whose flags are not gcc's. None is one that it cannot have.
COMPILERS: dict[str, dict[str, str | None]] = {
    "nvcc": {
        "emu": None,
        "exact": "--fmad=false -Xcompiler=-ffp-contract=off",
        "gdb": "-g -G -Xcompiler=-rdynamic",
        "profile": "-lineinfo -Xptxas=-v",
    },
    "hipcc": dict.fromkeys(("record", "trace", "emu", "timers", "nvtx")),
    "gcc": {},
    "gfortran": {"emu": None},
}
_INSTEAD = {
    "emu": "emulation needs --compiler gcc",
    **dict.fromkeys(("record", "trace"), "HIP cannot record, but its probes can print"),
    **dict.fromkeys(("timers", "nvtx"), "that header is for CUDA"),
}


def flags_of_sets(sets: Collection[str], compiler: str) -> list[str]:
    chosen = {name: flags for name, flags in (_PLAIN | COMPILERS[compiler]).items() if name in sets}
    for name, flags in chosen.items():
        if flags is None:
            raise DiaggenError(f"{name} and {compiler} conflict: {_INSTEAD[name]}")
    return " ".join(map(str, chosen.values())).split()


def flags_for(sets: Collection[str], compiler: str) -> list[str]:
    """The include path, and the flags of each set."""
    flags = flags_of_sets(sets, compiler)
    folders = [paths.TEMPLATES]
    if "trace" in sets and compiler == "gfortran":
        from diaggen.launcher.fortran_core import built_folder

        folders.append(built_folder())
    return [*(f"-I{folder}" for folder in folders), *flags]
