"""What automatic probes add to a build: start-up, expansion and compiling."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path

from compile import cuda, fortran
from timing import measure, print_table, tool

from diaggen.paths import TEMPLATES


def plain(name: str, template: str) -> str:
    lines = template.splitlines(keepends=True)
    Path(name).write_text("".join(line for line in lines if "{{" not in line))
    return name


def main() -> None:
    kernel, routine = plain("physics.cu", cuda(120, 0)), plain("physics.F90", fortran(120, 0))
    diaggen, automatic = tool("diaggen"), ["--auto", "physics", "--point", "i=i"]
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "a link": [diaggen, "cc", "true", "physics.o"],
        "a source with no match": [diaggen, "cc", "--auto", "other", "true", "-c", routine],
    }
    print_table("diaggen cc with nothing to expand", measure(commands, rounds=31), "python -c pass")

    for compiler, source in (
        ([tool("nvcc"), "-arch=sm_90", f"-I{TEMPLATES}", "-c"], kernel),
        ([tool("gfortran"), "-O2", "-c"], routine),
    ):
        commands = {
            "bare": [*compiler, source],
            "expand --auto": [diaggen, "expand", *automatic, source],
            "cc --auto": [diaggen, "cc", *automatic, *compiler, source],
        }
        title = f"{os.path.basename(compiler[0])}: 2,400 statements in 3,000 lines"
        print_table(title, measure(commands, rounds=1), "bare")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
