"""`diaggen expand` beside m4, fypp and jinja2-cli, on the same kernel in each one's syntax."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import measure, print_table, run_once, tool

PROBES_PER_FUNCTION = 100
PROBE = """
#if defined(DEVICEEMU) && defined(DEBUGOUTPUT)
 if (ig==IDEBUG&&jg==JDEBUG&&k+1==KDEBUG) fprintf(stderr,"ZAP %8s %25.17e \\n", "@", @[k] );
#endif
"""
# Each tool's definition of the probe, and its call.
SYNTAXES = {
    "diaggen": ("", '{{ DIAGOUTPUT1("@") }}'),
    "jinja2": (
        "{% macro DIAGOUTPUT1(x) %}" + PROBE.replace("@", "{{ x }}") + "{% endmacro %}\n",
        '{{ DIAGOUTPUT1("@") }}',
    ),
    "m4": (f"define(`DIAGOUTPUT1', `{PROBE.replace('@', '$1')}')\n", "DIAGOUTPUT1(@)"),
    "fypp": (f"#:def DIAGOUTPUT1(x){PROBE.replace('@', '${x}$')}#:enddef\n", '$:DIAGOUTPUT1("@")'),
}
STATEMENTS = (
    "{0}[k] = {1}[k] * dt + {2}[k + 1];",
    "{0}[k] = fmaxf({1}[k] - {2}[k] * {n}.5f, 0.0f);",
    "if ({1}[k] > {n}) {{ {0}[k] += {2}[k] / dt; }}",
    "{0}[k] -= expf({1}[k]) * ({2}[k] - {n});",
)


def kernel(probes: int, syntax: str) -> str:
    definition, call = SYNTAXES[syntax]
    lines = [definition]
    for function in range(probes // PROBES_PER_FUNCTION):
        fields = [f"q{function}_{n}" for n in range(20)]
        lines.append(
            f"__global__ void step{function}(float dt, float *{', float *'.join(fields)}) {{"
        )
        lines += ["  int ig = threadIdx.x, jg = threadIdx.y;", "  for (int k = 0; k < 40; k++) {"]
        for n in range(PROBES_PER_FUNCTION):
            names = [fields[(n + step) % len(fields)] for step in (0, 3, 7)]
            # A different mixture in each function, so that no two parse alike.
            statement = STATEMENTS[hash((function, n)) % len(STATEMENTS)]
            lines += ["    " + statement.format(*names, n=n), "    " + call.replace("@", names[0])]
        lines += ["  }", "}"]
    return "\n".join(lines) + "\n"


def kernel_in_blocks(probes: int, syntax: str) -> str:
    """One function, in which each probe has a block and a variable of its own."""
    definition, call = SYNTAXES[syntax]
    lines = [definition, "__global__ void step(float dt, float *q) {"]
    lines += ["  int ig = threadIdx.x, jg = threadIdx.y;", "  for (int k = 0; k < 40; k++) {"]
    for n in range(probes):
        statement = STATEMENTS[hash((0, n)) % len(STATEMENTS)].format(f"q{n}", "q", "q", n=n)
        lines += [f"    {{ float *q{n} = q + {n}; {statement}", call.replace("@", f"q{n}"), "    }"]
    return "\n".join([*lines, "  }", "}"]) + "\n"


def compare_tools(
    probes: int, rounds: int, source: Callable[[int, str], str] = kernel
) -> tuple[float, float]:
    for syntax in SYNTAXES:
        Path(f"{syntax}.in").write_text(source(probes, syntax))
    expand = [tool("diaggen"), "expand", "--strict", "diaggen.in"]
    commands = {
        "m4": [tool("m4"), "m4.in"],
        "fypp": [tool("fypp"), "fypp.in"],
        "jinja2-cli": [tool("jinja2"), "jinja2.in"],
        "diaggen --no-check": [*expand, "--no-check"],
        "diaggen": expand,
    }
    run_once(expand)
    costs = measure(commands, rounds)
    print_table(f"{probes:,} probes in a {source.__name__.replace('_', ' ')}", costs, "jinja2-cli")
    return costs["diaggen --no-check"].seconds, costs["diaggen"].seconds


def compare_batching() -> None:
    names = [f"k{n}.cu.j2" for n in range(100)]
    for n, name in enumerate(names):
        Path(name).write_text(kernel(100, "diaggen").replace("k + 1", "k" + " + 1" * (n + 1), 1))
    expand = [tool("diaggen"), "expand", "--out-dir", "out"]
    one_by_one = ["sh", "-c", 'for file in k*.j2; do "$@" $file || exit; done', "sh", *expand]
    costs = measure({"100 calls": one_by_one, "one call": [*expand, *names]}, 3)
    print_table("100 files of 100 probes", costs, "one call")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.chdir, os.getcwd())
        os.chdir(folder)
        compare_tools(100, rounds=31)
        small, large = compare_tools(1000, rounds=5), compare_tools(10_000, rounds=5)
        unchecked, checked = (after / before for before, after in zip(small, large, strict=True))
        print(f"  ten times the input: {unchecked:.1f}x unchecked, {checked:.1f}x checked")
        compare_tools(10_000, rounds=5, source=kernel_in_blocks)
        compare_batching()


if __name__ == "__main__":
    main()
