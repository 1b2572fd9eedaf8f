"""What `diaggen hazards` finds in the yardstick's ports; with --gpu, beside compute-sanitizer."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from accuracy import Port, ports_of, program_of, read_options
from yardstick.answers import right_lines
from yardstick.pairs import read_pair
from yardstick.programs import DIAGGEN, HARNESS, Program, Unusable
from yardstick.scores import SOUND

GROUPS = (SOUND, "race", "stale", "unwritten", "bounds", "overflow")
SANITIZERS = ("racecheck", "memcheck", "initcheck")


class Finding(NamedTuple):
    tool: str
    port: Port
    is_found: bool
    seconds: float


def of_hazards(port: Port, program: Program, takes_hints: bool) -> list[Finding]:
    """Whether it reports anything, and a line of the bug. The time leaves out the traced run."""
    command = [*DIAGGEN, "hazards", str(program.trace(takes_hints)), "--format=json"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    hazards = json.loads(done.stdout)["hazards"] if done.stdout else []
    sites = {os.path.basename(e[key] or "") for e in hazards for key in ("site", "other_site")}
    lines = (each for bug in port.bugs for each in right_lines(port.pair, bug, port.bugs))
    is_found = any(f"{name}:{line}" in sites for name, line in lines) if port.bugs else sites
    return [
        Finding("hazards", port, bool(hazards), seconds),
        Finding("hazards at the bug's line", port, bool(is_found), seconds),
    ]


def of_sanitizers(port: Port, program: Program) -> Iterator[Finding]:
    runs = program.runs_under([["compute-sanitizer", f"--tool={each}"] for each in SANITIZERS])
    for tool, (said, seconds) in zip(SANITIZERS, runs, strict=True):
        summary = re.search(r"SUMMARY: (\d+)", said)
        if not summary or "Device not supported" in said:
            raise Unusable(f"does not run under {tool}\n{said}")
        yield Finding(tool, port, int(summary[1]) > 0, seconds)


def findings(options: argparse.Namespace, port: Port) -> list[Finding]:
    program = program_of(port, options)
    try:
        found = of_hazards(port, program, options.hints)
        if options.gpu and not port.pair.port.model:
            found += of_sanitizers(port, program)
    except Unusable as fault:
        print(port.pair.name, port.name, fault, file=sys.stderr)
        return []
    print(port.pair.name, port.name, *(each.tool for each in found if each.is_found), flush=True)
    return found


def table(found: Sequence[Finding]) -> Iterator[str]:
    yield f"| reports, of the ports | {' | '.join(GROUPS)} | mean seconds |"
    for tool in dict.fromkeys(each.tool for each in found):
        own = [each for each in found if each.tool == tool]
        groups = ([each.is_found for each in own if each.port.group == group] for group in GROUPS)
        counts = " | ".join(f"{sum(each)} of {len(each)}" for each in groups)
        yield f"| {tool} | {counts} | {sum(each.seconds for each in own) / len(own):.1f} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        options = read_options(Path(scratch), __doc__)
        folders = options.pairs or sorted(each.parent for each in HARNESS.glob("*/pair.toml"))
        ports = (port for each in folders for port in ports_of(read_pair(each), options))
        with ThreadPoolExecutor(options.jobs) as pool:
            results = pool.map(partial(findings, options), (e for e in ports if e.group in GROUPS))
            print(*table([each for some in results for each in some]), sep="\n")
