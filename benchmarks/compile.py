"""What probes cost a compiler, as ratios to the bare file."""

from __future__ import annotations

import os
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import measure, print_table, tool

import diaggen
from diaggen.launcher.fortran_core import built_folder
from diaggen.paths import TEMPLATES

FIELDS = [f"q{n}" for n in range(24)]
SCALARS = [f"r{n}" for n in range(8)]
# Rates of a made-up microphysics. Capitals are fields at this level, and x, y and z scalars.
RATES = (
    "x = A * (B - y) / (1.5 + C * C)",
    "x = max(A - 0.01 * y, 0.0) * dt",
    "x = exp(-0.05 * A) * y + z",
    "x = min(y * B, A / dt)",
    "A = A + dt * (x - y)",
    "A = max(A - x * B, 1e-9)",
    "x = sqrt(abs(A * y) + 1e-6) - 0.3 * C",
)
STATEMENTS_A_SECTION = 18
ON = "-DDEBUGOUTPUT"


def section(rng: random.Random, probes: int) -> Iterator[tuple[str, str]]:
    """One sweep over the levels, as (kind, code)."""
    probed = rng.sample(range(STATEMENTS_A_SECTION), probes)
    for index in range(STATEMENTS_A_SECTION):
        names = [f"{field}@" for field in rng.sample(FIELDS, 3)] + rng.sample(SCALARS, 3)
        spelling = dict(zip("ABCxyz", names, strict=True))
        code = re.sub(r"\b[ABCxyz]\b", lambda m, s=spelling: s[m[0]], rng.choice(RATES))
        if index in (5, 12):
            yield "if", f"{names[2]} > {names[4]}"
        yield "assign", code
        if index in probed:
            yield "probe", code.split(" = ")[0]
        if index in (8, 14):
            yield "end if", ""


def fortran(sections: int, probes: int) -> str:
    spell = {"if": "if ({}) then", "end if": "end if", "assign": "{}", "probe": PROBE}
    lines = [f"subroutine physics(nx, nz, dt, &\n{', '.join(FIELDS)})", "implicit none"]
    lines += ["integer :: nx, nz, i, k", f"real :: dt, {', '.join(SCALARS)}"]
    lines += [f"real :: {field}(nx, nz)" for field in FIELDS]
    lines += ['{{ DIAG_POINT(i="i", k="k") }}', *(f"{scalar} = 0" for scalar in SCALARS)]
    rng = random.Random(1)
    for _ in range(sections):
        body = (
            spell[kind].format(code.replace("@", "(i, k)")) for kind, code in section(rng, probes)
        )
        lines += ["do k = 1, nz", "do i = 1, nx", *body, "end do", "end do"]
    return "\n".join([*lines, "end subroutine\n"])


def cuda(sections: int, probes: int) -> str:
    spell = {"if": "if ({}) {{", "end if": "}}", "assign": "{};", "probe": PROBE}
    lines = ["#include <diaggen/emu.h>", "__global__ void physics(int nx, int nz, float dt,"]
    lines += [", ".join(f"float *{field}" for field in FIELDS), ") {"]
    lines += ["const int i = blockIdx.x * blockDim.x + threadIdx.x;"]
    lines += ['{{ DIAG_POINT(i="i", k="k") }}', *(f"float {scalar} = 0;" for scalar in SCALARS)]
    rng = random.Random(1)
    for _ in range(sections):
        body = (
            spell[kind].format(code.replace("@", "[at]")) for kind, code in section(rng, probes)
        )
        lines += ["for (int k = 0; k < nz; k++)", "{", "const int at = k * nx + i;", *body, "}"]
    text = "\n".join([*lines, "}\n"])
    text = re.sub(r"\b(max|min|abs)\(", r"f\1(", text)
    return re.sub(
        r"\d\.\d+|1e-\d", r"\g<0>f", re.sub(r"\b(fmax|fmin|fabs|exp|sqrt)\(", r"\1f(", text)
    )


def chain(probes: int) -> str:
    """The hardest shape for an optimiser: one basic block, which the probes cut up."""
    steps = (f"a = a * 1.0001f + x[n + {n % 7}];\n{PROBE.format('a')}" for n in range(probes))
    start = "int n = blockIdx.x * blockDim.x + threadIdx.x;\nfloat a = x[n];"
    lines = ["#include <diaggen/emu.h>", "__global__ void chain(float *x) {", start, *steps]
    return "\n".join([*lines, "x[n] = a;", "}\n"])


PROBE = '{{{{ DIAG("{}") }}}}'


def generated(name: str, template: str) -> str:
    Path(f"{name}.j2").write_text(template)
    Path(name).write_text(diaggen.expand(f"{name}.j2", strict=True))
    return name


def main() -> None:
    gfortran = [tool("gfortran"), "-O2", "-c"]
    nvcc = [tool("nvcc"), "-arch=sm_90", f"-I{TEMPLATES}", "-c"]
    gxx = [tool("g++"), "-O2", "-x", "c++", "-DDEVICEEMU", f"-I{TEMPLATES}", "-c"]
    modes = {"printing": [ON], "recording": [ON, "-DDIAG_RECORD"]}

    for name, compiler, source in (
        ("gfortran -O2", gfortran, generated("physics.F90", fortran(120, probes=5))),
        ("nvcc", nvcc, generated("physics.cu", cuda(120, probes=5))),
    ):
        commands = {mode: [*compiler, source, *flags] for mode, flags in modes.items()}
        if compiler is gfortran:
            commands["recording"] += ["-DDIAG_RECORD_RUN", f"-I{built_folder()}"]
        costs = measure({"bare": [*compiler, source], **commands}, rounds=3)
        print_table(f"{name}: 600 probes in 3,000 lines", costs, "bare")

    for name, compiler in ("g++ -O2", gxx), ("nvcc", nvcc):
        for shape, small, large in (
            ("120 and 1,200 probes in the routine", cuda(120, probes=1), cuda(120, probes=10)),
            ("300 and 3,000 steps of one block", chain(300), chain(3000)),
        ):
            sources = {"few": generated("few.cu", small), "many": generated("many.cu", large)}
            for mode, flags in modes.items():
                commands = {size: [*compiler, file, *flags] for size, file in sources.items()}
                print_table(f"{name}, {mode}: {shape}", measure(commands, rounds=1), "few")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
