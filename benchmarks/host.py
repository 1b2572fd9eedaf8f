"""Recording beside printing, from a Fortran loop."""

from __future__ import annotations

import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import diaggen

RECORDS = 2_000_000
TEMPLATE = """program columns
  integer :: n, k
  real :: q
  do n = 1, {{ records // 100 }}
    do k = 1, 100
      {{ DIAG_POINT(i="n", k="k") }}
      q = n + k / 128.
      {{ DIAG("q") }}
    end do
  end do
end program
"""


def measure(folder: Path, flag_set: str, output: str) -> tuple[float, int]:
    """The median seconds of the whole process, and the bytes that it wrote."""
    ask = ["diaggen", "flags", flag_set, "--compiler", "gfortran"]
    flags = shlex.split(subprocess.check_output(ask, text=True))
    command = ["gfortran", "-O2", *flags, "-DIDEBUG=DIAG_ALL", "k.F90", "-o", "k"]
    subprocess.run(command, cwd=folder, check=True)
    times = []
    for _ in range(3):
        with (folder / "printed").open("w") as printed:
            start = time.perf_counter()
            subprocess.run("./k", cwd=folder, stdout=printed, check=True)
            times.append(time.perf_counter() - start)
    assert len(diaggen.read_trace(folder / output)) == RECORDS
    return statistics.median(times), (folder / output).stat().st_size


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        template = Path(scratch, "k.F90.j2")
        template.write_text(TEMPLATE)
        template.with_suffix("").write_text(diaggen.expand(template, defines={"records": RECORDS}))
        printing, _ = measure(Path(scratch), "print", "printed")
        recording, size = measure(Path(scratch), "trace", "trace.diag")
    print(f"printing {printing:.2f} s, recording {recording:.3f} s: {printing / recording:.0f}x")
    print(f"{size / RECORDS:.2f} bytes a record")
