"""Times what a thread, a barrier and a shuffle cost under `diaggen cc --emulate`."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from timing import measure, tool

SOURCE = Path(__file__).parent / "kernels/emulation.cu"
THREADS, BLOCKS, STEPS = 256, 100_000, 100


def main() -> None:
    sizes = [f"-DTHREADS={THREADS}", f"-DBLOCKS={BLOCKS}", f"-DSTEPS={STEPS}"]
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "program"))
        compiler = [tool("diaggen"), "cc", "--emulate", "g++", "-O2", *sizes]
        subprocess.run([*compiler, str(SOURCE), "-o", program], check=True)
        costs = measure({each: [program, each] for each in ("thread", "barrier", "shuffle")}, 5)
    for name, cost in costs.items():
        nanoseconds = 1e9 * cost.seconds / (THREADS * BLOCKS)
        print(f"{name}: {nanoseconds:.0f} ns, {cost.seconds / costs['thread'].seconds:.2f} threads")


if __name__ == "__main__":
    main()
