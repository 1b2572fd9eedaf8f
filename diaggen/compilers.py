"""The sets of compiler flags."""

from __future__ import annotations

from collections.abc import Collection

from diaggen import paths

_TRACE = "-DDEBUGOUTPUT -DDIAG_RECORD -DDIAG_RECORD_RUN"
# For each set: its flags under nvcc, and under gcc and gfortran.
SETS = {
    "print": ("-DDEBUGOUTPUT", "-DDEBUGOUTPUT"),
    "record": ("-DDEBUGOUTPUT -DDIAG_RECORD", "-DDEBUGOUTPUT -DDIAG_RECORD"),
    "trace": (_TRACE, _TRACE),
    "emu": ("", "-x c++ -DDEVICEEMU"),
    "timers": ("-DUSE_TIMERS", "-DUSE_TIMERS"),
    "nvtx": ("-DUSE_NVTX", "-DUSE_NVTX"),
    "exact": ("--fmad=false -Xcompiler=-ffp-contract=off", "-ffp-contract=off"),
    "gdb": ("-g -G -Xcompiler=-rdynamic", "-g -rdynamic"),
    "profile": ("-lineinfo -Xptxas=-v", "-g"),
}


def flags_for(sets: Collection[str], compiler: str) -> list[str]:
    """The include path, and the flags of each set."""
    folders = [paths.TEMPLATES]
    if "trace" in sets and compiler == "gfortran":
        from diaggen.fortran_core import built_folder

        folders.append(built_folder())
    chosen = " ".join(SETS[name][compiler != "nvcc"] for name in SETS if name in sets)
    return [*(f"-I{folder}" for folder in folders), *chosen.split()]
