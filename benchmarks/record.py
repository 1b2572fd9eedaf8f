"""The recorder on a GPU, beside device printf and a bare ring."""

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
from diaggen.trace.reading import Reading

KERNELS = Path(__file__).parent / "kernels"
PRINT = "-DDEBUGOUTPUT"
RECORD = "-DDEBUGOUTPUT -DDIAG_RECORD"
LEVELS = 10
MILLION, BILLION = 1_000_960, 1_000_002_560  # in whole blocks of threads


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
    seen = np.zeros(records // LEVELS, np.uint8)
    reading = Reading(str(path))
    for batch in reading.pieces(lambda _: None):
        thread, _, level = batch.point
        wrong = np.flatnonzero(batch.bits.view(np.float64) != thread % 65536 + level / 16)
        if len(wrong):
            sys.exit(f"{len(wrong)} values were changed, at threads {thread[wrong]}")
        for each in range(LEVELS):
            threads = thread[level == each]
            if len(early := threads[seen[threads] != each]):
                sys.exit(f"level {each} follows {seen[early]} others, at threads {early}")
            seen[threads] += 1
        records -= len(thread)
    if records or reading.catalogue.losses or (seen != LEVELS).any():
        sys.exit(f"{records:,} records were lost: {reading.catalogue.losses}")


def launch_to_file(program: Path, records: int, rounds: int) -> tuple[float, float]:
    """The median seconds of a round, and those of the set-up."""
    set_up, *laps = map(float, run(program, records, rounds).stderr.split())
    return statistics.median(laps), set_up


def throughput(folder: Path) -> None:
    everywhere = " -DIDEBUG=DIAG_ALL"
    variants = {
        "device printf, 2 GB FIFO": ("", PRINT + everywhere),
        "recorder": ("", RECORD + everywhere),
        "recorder, threads diverge": ("", RECORD + everywhere + " -DDIVERGE"),
        "recorder, host code at -O0": ("", RECORD + everywhere + " -Xcompiler=-O0"),
        "bare ring": ("", "-DBARE"),
        "bare ring, threads diverge": ("", "-DBARE -DDIVERGE"),
    }
    programs, out = build(folder, "throughput", variants), folder / "out"
    print(f"\n{'A million records':30} launch to file   times printf   set-up   bytes each")
    baseline = 0.0
    for name, program in programs.items():
        seconds, set_up = launch_to_file(program, MILLION, 41 if baseline else 5)
        if "recorder" in name:
            verify(out, MILLION)
        baseline = baseline or seconds
        times = f"{1e3 * seconds:11.2f} ms {baseline / seconds:14.0f} {1e3 * set_up:5.0f} ms"
        print(f"  {name:28} {times} {out.stat().st_size / MILLION:12.2f}")

    bare, ours = (
        launch_to_file(programs[name], BILLION, 3)[0] for name in ("bare ring", "recorder")
    )
    print(f"A billion records: {ours:.2f} s, {bare / ours:.0%} of the bare ring's rate", flush=True)
    verify(out, BILLION)
    print("  none lost, changed or out of order")


def idle(folder: Path) -> None:
    nowhere = " -DIDEBUG=5000 -DJDEBUG=7"
    variants = {
        "no probes": ("none", ""),
        "a branch and a call": ("call", nowhere),
        "printf by hand": ("printf", nowhere),
        "printing probes": ("diaggen", PRINT + nowhere),
        "recording probes": ("diaggen", RECORD + nowhere),
    }
    runs = {name: (program, {}) for name, program in build(folder, "idle", variants).items()}
    every_thread = {"DIAG_ONLY": "nan", "DIAG_SELECT": "*"}
    runs["DIAG_ONLY=nan, every thread"] = runs["recording probes"][0], every_thread
    rounds = [{n: run(p, **env).stdout.split() for n, (p, env) in runs.items()} for _ in range(3)]
    times = {name: statistics.median(float(each[name][0]) for each in rounds) for name in runs}
    print(f"{'24 probes, with no record':30}   launch   times no probes   registers")
    for name, time in times.items():
        ratio, registers = time / times["no probes"], rounds[0][name][1]
        print(f"  {name:28} {time:5.3f} ms {ratio:17.3f} {registers:>11}")


if __name__ == "__main__":
    subprocess.run(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        idle(Path(scratch))
        throughput(Path(scratch))
