"""`diaggen hunt` on a GPU at full size, beside one bare run of each program."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from flow import CC
from timing import run_once, tool

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def compare(sources: Sequence[str], glob: str, size: Sequence[str], options: Sequence[str]) -> None:
    commands, bare = [], 0.0
    for number, source in enumerate(sources):
        compiler = [tool("nvcc"), "-arch=native"] if source.endswith(".cu") else [tool("gcc")]
        compiler += ["-O2", str(EXAMPLES / source), "-o"]
        subprocess.run([*compiler, "bare"], check=True)
        subprocess.run([*CC, "--auto", glob, *compiler, f"probed{number}"], check=True)
        bare += run_once(["./bare", *size], statuses=(0, 1)).seconds
        commands.append(" ".join([f"./probed{number}", *size]))
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "diaggen", "hunt", *commands, *options], check=False)
    seconds = time.perf_counter() - start
    print(
        f"\n{sources[-1]}: {seconds:.1f} s, {seconds / bare:.1f} times {bare:.1f} s\n", flush=True
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(["thaw/reference.c", "thaw/port.cu"], "thaw", ["1000", "1000"], [])
        sides = ["--reference", "multiply", "--candidate", "multiply_tiles"]
        compare(["tiled/matmul.cu"], "multiply*", ["1024"], sides)
