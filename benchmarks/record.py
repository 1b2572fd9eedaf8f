"""The recorder on a GPU, beside device printf and a bare append buffer."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import diaggen
from diaggen.paths import TEMPLATES
from diaggen.trace.reading import load

KERNELS = Path(__file__).parent / "kernels"
PRINT = "-DDEBUGOUTPUT"
RECORD = "-DDEBUGOUTPUT -DDIAG_RECORD"
LEVELS = 10


def build(folder: Path, kernel: str, variants: Mapping[str, tuple[str, str]]) -> dict[str, Path]:
    """A program for each variant, which is a value for `probe` and some flags."""

    def one(name: str) -> Path:
        probe, flags = variants[name]
        program = folder / f"{kernel}{list(variants).index(name)}"
        source = program.with_suffix(".cu")
        source.write_text(diaggen.expand(KERNELS / f"{kernel}.cu.j2", defines={"probe": probe}))
        command = ["nvcc", "-O2", "-arch=native", f"-I{TEMPLATES}", *flags.split(), *sys.argv[1:]]
        subprocess.run([*command, source, "-o", program], check=True)
        return program

    with ThreadPoolExecutor() as pool:
        return dict(zip(variants, pool.map(one, variants), strict=True))


def run(program: Path, *arguments: int, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "DIAG_OUT": str(program.parent / "out"), **variables}
    command = [str(program), *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def verify(path: Path, records: int) -> None:
    """Every thread's every value is there, once and in order."""
    trace = load(str(path))
    order = np.argsort(trace.point[0], kind="stable")
    thread, level = np.divmod(np.arange(records), LEVELS)
    expected = (thread, level, thread + level / 16)
    found = (trace.point[0][order], trace.point[2][order], trace.values[order])
    if trace.losses or not all(map(np.array_equal, expected, found)):
        sys.exit(f"records were lost or changed: {len(trace):,} of {records:,}, {trace.losses}")


def throughput(folder: Path) -> None:
    everywhere = " -DIDEBUG=DIAG_ALL"
    variants = {
        "device printf, 2 GB FIFO": ("", PRINT + everywhere),
        "recorder": ("", RECORD + everywhere),
        "recorder, host code at -O0": ("", RECORD + everywhere + " -Xcompiler=-O0"),
        "bare buffer, mapped memory": ("", "-DBARE=1"),
        "bare buffer, device memory": ("", "-DBARE=2"),
    }
    programs = build(folder, "throughput", variants)
    print(f"{'A million records':30} launch to file   of it, kernel   times printf   set-up")
    baseline = 0.0
    for name, program in programs.items():
        set_up, *lines = run(program, 1_000_000, 21 if baseline else 5).stderr.splitlines()
        if "bare" not in name:
            verify(folder / "out", 1_000_000)
        laps = [tuple(map(float, line.split())) for line in lines]
        total, kernel = statistics.median(map(sum, laps)), statistics.median(k for k, _ in laps)
        baseline = baseline or total
        times = f"{1e3 * total:11.1f} ms {1e3 * kernel:12.1f} ms {baseline / total:14.1f}"
        print(f"  {name:28} {times} {1e3 * float(set_up):5.0f} ms")

    laps_text = run(programs["recorder"], 30_000_000, 1, DIAG_BUFFER_MB="700").stderr.split()[1:]
    verify(folder / "out", 30_000_000)
    print(f"30 million records, none lost or changed: {sum(map(float, laps_text)):.2f} s")


def idle(folder: Path) -> None:
    nowhere = " -DIDEBUG=5000 -DJDEBUG=7"
    variants = {
        "no probes": ("none", ""),
        "printf by hand": ("printf", nowhere),
        "printing probes": ("diaggen", PRINT + nowhere),
        "recording probes": ("diaggen", RECORD + nowhere),
        "recording, loop cloned": ("cloned", RECORD + nowhere),
    }
    programs = build(folder, "idle", variants)
    rounds = [{name: run(p).stdout.split() for name, p in programs.items()} for _ in range(3)]
    times = {name: statistics.median(float(each[name][0]) for each in rounds) for name in programs}
    print(f"\n{'24 probes, none selected':30}   launch   times no probes   registers")
    for name, time in times.items():
        print(
            f"  {name:28} {time:5.3f} ms {time / times['no probes']:17.3f} {rounds[0][name][1]:>11}"
        )


if __name__ == "__main__":
    subprocess.run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        throughput(Path(scratch))
        idle(Path(scratch))
