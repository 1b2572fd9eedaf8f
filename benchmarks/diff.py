"""`diaggen diff` beside numdiff on text traces, and beside numpy's lexsort on binary ones."""

from __future__ import annotations

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Cost, measure, print_table, tool

import diaggen
from diaggen.paths import TEMPLATES

# Ten probes a level and ten levels a column. The port takes the columns in another order, if
# asked, and its values differ by rounding.
PROGRAM = """
#include <diaggen/record.h>
#include <stdlib.h>
int main(int, char **arguments) {
    const long columns = atol(arguments[1]) / 100, stride = atol(arguments[2]);
    const float noise = (float)atof(arguments[3]);
    DIAG_BEGIN();
    for (long n = 0; n < columns; n++) {
        const long column = n * stride % columns;
        {{ DIAG_POINT(i="column % 500", j="column / 500", k="k") }}
        for (int k = 0; k < 10; k++) {
            {% for field in range(10) %}
            {{ DIAG("(1.1f + column + k * %d.3f) * (1 + noise)" % field, label="q%d" % field) }}
            {% endfor %}
        }
    }
    DIAG_END();
}
"""
LEXSORT = """
import sys, time, numpy
from diaggen.trace.reading import load
trace = load(sys.argv[1])
start = time.perf_counter()
numpy.lexsort((*trace.point[::-1], trace.probe))
print(time.perf_counter() - start)
"""
DIFF = [tool("diaggen"), "diff"]


def build(name: str, *flags: str) -> str:
    Path("k.cu.j2").write_text(PROGRAM)
    Path("k.cc").write_text(diaggen.expand("k.cu.j2"))
    everywhere = ["-DDEBUGOUTPUT", "-DIDEBUG=DIAG_ALL", "-DJDEBUG=DIAG_ALL", f"-I{TEMPLATES}"]
    subprocess.run([tool("g++"), "-O2", *everywhere, *flags, "k.cc", "-o", name], check=True)
    return f"./{name}"


def text_traces() -> None:
    program = build("printing")
    for size in (100_000, 1_000_000):
        for side, noise in ("a", "0"), ("b", "2e-7"):
            with open(f"{side}{size}", "wb") as output:
                subprocess.run([program, str(size), "1", noise], stdout=output, check=True)
    commands = {
        "numdiff": [tool("numdiff"), "-q", "-r", "1e-4", "a1000000", "b1000000"],
        "diaggen": [*DIFF, "a1000000", "b1000000"],
        "diaggen, a tenth as many": [*DIFF, "a100000", "b100000"],
    }
    print_table("Text traces of a million records", measure(commands, 5), "diaggen")


def alignment() -> None:
    rng, size = random.Random(1), 100_000
    values = [rng.lognormvariate(0, 4) for _ in range(size)]
    for side, drift in ("a", 0), ("b", 1e-3):
        lines = (
            f"ZAP {side}{n % 50} {value * (1 + drift * n / size * rng.uniform(-1, 1)):.17e}\n"
            for n, value in enumerate(values)
            if rng.random() > 0.01
        )
        Path(side).write_text("".join(lines))
    costs = measure({"--match order": [*DIFF, "a", "b", "--match=order"]}, 3, statuses=[1])
    print_table("100,000 records, 1% missing a side, drifting to 1e-3", costs, "--match order")


def binary_traces() -> None:
    program = build("recording", "-DDIAG_RECORD")
    for side, *order_and_noise in ("a.diag", "1", "0"), ("b.diag", "7919", "2e-7"):
        environment = {**os.environ, "DIAG_OUT": side, "DIAG_BUFFER_MB": "240"}
        subprocess.run([program, "10000000", *order_and_noise], env=environment, check=True)
    costs = measure({"diaggen": [*DIFF, "a.diag", "b.diag"]}, 3)
    for name, side in ("in order", "a.diag"), ("shuffled", "b.diag"):
        command = [sys.executable, "-c", LEXSORT, side]
        times = sorted(float(subprocess.check_output(command)) for _ in range(3))
        costs[f"lexsort alone, {name}"] = Cost(times[1], 0)
    print_table("Binary traces of 10 million records", costs, "lexsort alone, in order")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        text_traces()
        alignment()
        binary_traces()
