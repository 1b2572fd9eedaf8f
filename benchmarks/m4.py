"""`diaggen expand` beside GNU m4, on a source that is nearly all macros."""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path

from timing import measure, print_table, tool

# Unrolled stencils for each type, as a library of kernels would generate them.
MACROS = r"""divert(-1)
changequote([, ])
define([repeat], [pushdef([$1], [$2])_repeat([$1], [$3], [$4])popdef([$1])])
define([_repeat], [$3[]ifelse($1, [$2], , [define([$1], incr($1))$0($@)])])
define([each], [ifelse([$2], , , [$1([$2])$0([$1], shift(shift($@)))])])
define([upper], [translit([$1], [a-z], [A-Z])])
define([suffix], [patsubst([$1], [\W+], [_])])
define([term], [    sum += ($1)format([%.4f], 0.eval($2 * 37 % 100)) * in[[i + eval($2 - 3)]];
])
define([kernel], [divert(1)__global__ void NAME[]_[]suffix([$1])(const $1 *in, $1 *out, int i) {
    $1 sum = upper(suffix([$1]))_ZERO;
repeat([OFFSET], 0, 6, [term([$1], OFFSET)])dnl
    out[[i]] = ifelse(index([$1], [unsigned]), -1, [-sum], [sum]);
}
divert(0)__global__ void NAME[]_[]suffix([$1])(const $1 *, $1 *, int);
])
divert(0)dnl
"""
FAMILY = "define([NAME], [stencil{}])each([kernel], float, double, long long, unsigned int)\n"
SIZES = (0, 100, 1000)
STYLES = {
    "gnu-m4, legacy": ["--syntax=gnu-m4", "--style=legacy"],
    "gnu-m4, modern": ["--syntax=gnu-m4", "--no-check"],
    "m4, legacy": ["--syntax=m4", "--style=legacy", "--no-check"],
}


def main() -> None:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            source = Path(folder, f"{size}.m4")
            source.write_text(MACROS + "".join(map(FAMILY.format, range(size))))
            commands = {"GNU m4": [tool("m4"), str(source)]}
            for name, flags in STYLES.items():
                commands[name] = [tool("diaggen"), "expand", *flags, str(source)]
            if size == SIZES[1]:
                outputs = {
                    subprocess.check_output(commands[n]) for n in commands if "modern" not in n
                }
                assert len(outputs) == 1, "the outputs differ"
            costs = measure(commands, rounds=3 if size == SIZES[-1] else 7)
            print_table(f"{4 * size:,} kernels", costs, "GNU m4")
            seconds[size] = {name: cost.seconds for name, cost in costs.items()}

    print("\nwithout start-up, which is the time for no kernels")
    idle, small, large = (seconds[size] for size in SIZES)
    for name in STYLES:
        ratio = (large[name] - idle[name]) / (large["GNU m4"] - idle["GNU m4"])
        growth = (large[name] - idle[name]) / (small[name] - idle[name])
        print(f"  {name:30} {ratio:5.1f}x GNU m4; ten times the input takes {growth:.1f}x")


if __name__ == "__main__":
    main()
