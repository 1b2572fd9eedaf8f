"""What the verdict on outputs costs, beside reading the traces, as columns and statements grow."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import Cost, print_table, run_once, tool

DIAGGEN = tool("diaggen")
LEVELS = 20
READ = """import sys
from diaggen.trace.model import View
from diaggen.trace.reading import Reading
for path in sys.argv[1:]:
    for _ in Reading(path, View.ALL).pieces(lambda _: None): pass
"""
MAIN = f"""
int main(int count, char **arguments) {{
    int columns = atoi(arguments[1]), size = columns * {LEVELS};
    double *x = malloc(size * sizeof *x), *out = malloc(size * sizeof *out);
    for (int n = 0; n < size; n++) x[n] = 1 + drand48();
    scheme(columns, x, out);
}}
"""


def source(statements: int, has_bug: bool) -> str:
    """Each statement takes the two before it. The bug is a sign in the middle."""
    lines = ["double v0 = x[at], v1 = v0 * v0;"]
    for n in range(2, statements):
        sign = "-" if has_bug and n == statements // 2 else "+"
        lines.append(f"double v{n} = 0.7 * v{n - 1} {sign} {0.3 + n * 1e-6} * v{n - 2};")
    return "\n".join([
        "#include <stdlib.h>",
        "void scheme(int columns, const double *x, double *out) {",
        f"for (int at = 0; at < columns * {LEVELS}; at++) {{",
        *lines,
        f"out[at] = v{statements - 1};",
        "}}",
        MAIN,
    ])  # fmt: skip


def trace(name: str, statements: int, columns: int, has_bug: bool) -> str:
    Path(f"{name}.c").write_text(source(statements, has_bug))
    subprocess.run([DIAGGEN, "cc", "--auto=scheme", "gcc", f"{name}.c", "-o", name], check=True)
    environment = {**os.environ, "DIAG_OUT": f"{name}.diag"}
    subprocess.run([f"./{name}", str(columns)], env=environment, check=True)
    return f"{name}.diag"


def costs(statements: int, columns: int) -> dict[str, Cost]:
    reference, sound, wrong = (
        trace(name, statements, columns, name == "wrong")
        for name in ("reference", "sound", "wrong")
    )
    return {
        "reading both traces": run_once([sys.executable, "-c", READ, reference, sound]),
        "diff, which agrees": run_once([DIAGGEN, "diff", reference, sound]),
        "diff, with a bug": run_once([DIAGGEN, "diff", reference, wrong], statuses=[1]),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for statements, columns in (200, 100), (2000, 100), (200, 1000), (200, 10_000):
            title = f"{statements:,} statements in {columns:,} columns of {LEVELS} levels"
            print_table(title, costs(statements, columns), "reading both traces")
