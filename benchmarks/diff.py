"""`diaggen diff` and `show`: beside numdiff, at growing sizes, and by ranks.

The largest traces take 35 GB in TMPDIR.
"""

from __future__ import annotations

import os
import random
import subprocess
import tempfile
from pathlib import Path

from timing import measure, print_table, tool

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
DIFF = [tool("diaggen"), "diff"]
SHOW = [tool("diaggen"), "show"]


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


def record(size: int, folder: str, rank: int = 0) -> list[str]:
    paths = [f"{folder}/{side}/{rank}.diag" for side in "ab"]
    for path, order_and_noise in zip(paths, (["1", "0"], ["7919", "2e-7"]), strict=True):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        environment = {**os.environ, "DIAG_OUT": path, "PMI_RANK": str(rank)}
        subprocess.run(["./recording", str(size), *order_and_noise], env=environment, check=True)
    return paths


def showing() -> None:
    path = record(10**6, "show")[0]
    commands = {"text": [*SHOW, path], "CSV": [*SHOW, path, "--format=csv"]}
    print_table("show, a million binary records", measure(commands, 5), "text")


def ranks() -> None:
    for rank in range(8):
        record(5_000_000, "ranks", rank)
    command = [*DIFF, "ranks/a", "ranks/b"]
    commands = {"every core": command, "one core": [tool("taskset"), "-c", "0", *command]}
    print_table("8 ranks of 5 million records", measure(commands, 3), "every core")


def growth() -> None:
    costs = {}
    for millions in 5, 50, 500:
        paths = record(millions * 1_000_000, "growth")
        commands = {
            f"diff, {millions} million": [*DIFF, *paths],
            f"show --select, {millions} million": [*SHOW, paths[0], "--select=i=3,j=2"],
            f"show --summary, {millions} million": [*SHOW, paths[0], "--summary"],
        }
        costs |= measure(commands, 1)
    print_table("Binary traces, one side shuffled", costs, "diff, 50 million")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        text_traces()
        alignment()
        build("recording", "-DDIAG_RECORD")
        showing()
        ranks()
        growth()
