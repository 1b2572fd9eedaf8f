"""A record from an offloaded region, beside a `printf` there. --gpu has GCC offload it."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import measure
from yardstick.programs import DIAGGEN, with_directives

import diaggen

RECORDS = 1_000_000
SOURCE = """#include <stdio.h>
static float q[COLUMNS];
void sweep(void) {
#pragma omp target teams distribute parallel for map(q)
    for (int n = 0; n < COLUMNS; n++)
        for (int k = 0; k < 10; k++) {
            q[n] = n + k / 128.f;
            REPORT
        }
}
int main(void) { sweep(); }
"""
# Each one's statement, and its options for `diaggen cc`.
WAYS = {
    "nothing": ("", []),
    "printf": ('printf("q %25.17e @ i=%d k=%d\\n", q[n], n, k);', []),
    "a probe in a comment": ('//$DIAG("q[n]")', []),
    "the whole data flow": ("", ["--auto=sweep"]),
}


def built(name: str, number: int) -> list[str]:
    statement, options = WAYS[name]
    Path("k.c").write_text(SOURCE.replace("REPORT", statement))
    compiler = [*with_directives(".c", "target", "--gpu" in sys.argv), f"-DCOLUMNS={RECORDS // 10}"]
    subprocess.run([*DIAGGEN, "cc", *options, *compiler, "k.c", "-o", f"k{number}"], check=True)
    return ["sh", "-c", f"DIAG_OUT={number}.diag OMP_TARGET_OFFLOAD=mandatory ./k{number} >printed"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        costs = measure({name: built(name, n) for n, name in enumerate(WAYS)}, rounds=5)
        for trace in Path().glob("*.diag"):
            assert len(diaggen.read_trace(trace)) == RECORDS
    added = {name: each.seconds - costs["nothing"].seconds for name, each in costs.items()}
    for name, seconds in list(added.items())[1:]:
        ratio = seconds / added["printf"]
        print(f"{name:22} {1e9 * seconds / RECORDS:6.0f} ns a record, {ratio:.2f} of printf's")
