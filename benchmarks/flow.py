"""What recording the data flow costs, against `--values-only`: time, bytes and compiling."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from automatic import plain
from compile import cuda, fortran
from timing import measure, print_table, tool

from diaggen.paths import TEMPLATES

KERNELS = Path(__file__).resolve().parent / "kernels"
CC = [sys.executable, "-m", "diaggen", "cc"]
MODES = {"values only": ["--values-only"], "data flow": []}
_ROUNDS = 5


def recording(title: str, names: Sequence[str], compiler: Sequence[str]) -> None:
    """Both builds run the same statements, so the ratios hold for each statement too."""
    globs = [f"--auto={name}" for name in names]
    for mode, options in MODES.items():
        subprocess.run([*CC, *globs, *options, *compiler, "-o", mode], check=True)
    print(f"\n{title}: values only, and the data flow's ratio to that")
    for name in names:
        rounds = [[_run(mode, name) for mode in MODES] for _ in range(_ROUNDS)]
        (seconds, size), (flow_seconds, flow_size) = (
            map(statistics.median, zip(*runs, strict=True)) for runs in zip(*rounds, strict=True)
        )
        print(
            f"  {name:12} {seconds:7.3f} s {flow_seconds / seconds:5.2f}x"
            f" {size / 2**20:7.0f} MB {flow_size / size:5.2f}x"
        )


def _run(program: str, name: str) -> tuple[float, int]:
    trace = Path("trace.diag")
    trace.unlink(missing_ok=True)
    seconds = subprocess.run([f"./{program}", name], check=True, stdout=subprocess.PIPE).stdout
    return float(seconds), trace.stat().st_size


def compiling(compiler: Sequence[str], source: str) -> None:
    automatic = [*CC, "--auto", "physics", "--point", "i=i"]
    commands = {mode: [*automatic, *options, *compiler, source] for mode, options in MODES.items()}
    title = f"{os.path.basename(compiler[0])}: 2,400 statements in 3,000 lines"
    print_table(title, measure(commands, rounds=1), "values only")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["gpu", "fortran", "compile"])
    parts = parser.parse_args().parts
    if "gpu" in parts:
        nvcc = [tool("nvcc"), "-O2", "-arch=native", str(KERNELS / "flow.cu")]
        recording("On the GPU", ["column", "stencil", "matmul", "divergent"], nvcc)
    if "fortran" in parts:
        gfortran = [
            tool("gfortran"),
            "-O2",
            *(str(KERNELS / e) for e in ("kernels.f90", "flow.f90")),
        ]
        recording("In Fortran", ["column", "stencil"], gfortran)
    if "compile" in parts:
        nvcc = [tool("nvcc"), "-arch=sm_90", f"-I{TEMPLATES}", "-c"]
        compiling(nvcc, plain("physics.cu", cuda(120, 0)))
        compiling([tool("gfortran"), "-O2", "-c"], plain("physics.F90", fortran(120, 0)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
