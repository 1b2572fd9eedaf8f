"""Probes that get no warning compile, and leave a program's results as they were.

A probe is planted at every place in random nests of statements. Those that the checker passes stay.
"""

import os
import random
import re

import pytest
from nests import ANY, C_HEADER, C_PREAMBLE, SAFE, Nests, in_fixed_form
from support import ON

SEEDS = range(max(int(os.environ.get("DIAGGEN_EXAMPLES", 0)) // 100, 1))
FUNCTIONS = 30
CONFIGURATIONS = [[], ["-DA"], ["-DB"]]


def planted(text, name, work, share):
    """The text with the probes that the checker passes, and with a few that it does not."""
    marks = re.findall(f"[{SAFE}{ANY}]", text)
    probe = '{{ DIAG("s") }}'
    parts = re.split(f"[{SAFE}{ANY}]", text)
    everywhere = probe.join(parts)
    starts = [0, *(line.end() for line in re.finditer("\n", everywhere))]
    places = [match.start() for match in re.finditer(re.escape(probe), everywhere)]
    found = {starts[each.line - 1] + each.column - 1 for each in work.check(everywhere, name=name)}
    refused = [any(place + n in found for n in range(len(probe))) for place in places]
    assert [n for n, mark in enumerate(marks) if mark == SAFE and refused[n]] == []

    def with_probes(wanted):
        return "".join(part + probe * keep for part, keep in zip(parts, [*wanted, 0], strict=True))

    passed = [not each and share() for each in refused]
    assert sum(passed) > 100 and sum(refused) > 100
    return with_probes(passed), with_probes(refused)


def assert_same_results(work, template, name, compiler, **options):
    source = work.generate(template, name, strict=True, **options)
    for flags in CONFIGURATIONS:
        outputs = []
        for switch in [], [ON]:
            work.run(*compiler, "-w", "-fopenmp", source, *flags, *switch, "-o", "program")
            outputs.append(work.run("./program").stdout.splitlines())
        off, on = outputs
        assert len(off) == FUNCTIONS
        assert [line for line in on if not line.startswith("ZAP")] == off
        assert len(on) > len(off) + 100


def cpp_program(work, rng):
    nests, names = Nests(rng), [f"f{n}" for n in range(FUNCTIONS)]
    work.write("hidden.h", C_HEADER)
    work.write("head.inc", "if (s & 2)\n")
    calls = "".join(f'printf("%u %u %u\\n", {f}(0), {f}(1), {f}(6));\n' for f in names)
    return f"""{C_PREAMBLE}#include <stdio.h>
        struct Pair {{ unsigned a, b; }};
        unsigned sum(Pair p) {{ return p.a + p.b; }}
        {"".join(map(nests.c_function, names))}
        int main() {{ {calls} }}"""


@pytest.mark.parametrize("seed", SEEDS)
def test_cpp(work, seed):
    rng = random.Random(seed)
    text = cpp_program(work, rng)
    sound, unsound = planted(text, "k.cpp.j2", work, lambda: rng.random() < 0.5)
    assert_same_results(work, sound, "k.cpp.j2", ["g++", "-std=c++20"])

    source = work.generate(unsound, "k.cpp.j2", check=False)
    work.run(
        "g++", "-std=c++20", "-fopenmp", "-fsyntax-only", "-fmax-errors=1", ON, source, status=1
    )


def fortran_program(name, rng):
    nests, names = Nests(rng), [f"k{n}" for n in range(FUNCTIONS)]
    calls = "".join(f"print *, {f}(0), {f}(1), {f}(6)\n" for f in names)
    text = f"subroutine bump(n)\nn = n + 7\nend\n{''.join(map(nests.fortran_function, names))}"
    text += f"{calls}end\n"
    return in_fixed_form(text) if name == "k.F.j2" else text


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["k.F90.j2", "k.F.j2"])
def test_fortran(work, name, seed):
    rng = random.Random(seed)
    text = fortran_program(name, rng)
    sound, _ = planted(text, name, work, lambda: rng.random() < 0.3)
    assert_same_results(work, sound, name, ["gfortran"])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["k.cpp.j2", "k.F90.j2", "k.F.j2"])
def test_automatic_probes(work, name, seed):
    rng, in_cpp = random.Random(seed), "cpp" in name
    text = re.sub(
        f"[{SAFE}{ANY}]", "", cpp_program(work, rng) if in_cpp else fortran_program(name, rng)
    )
    compiler = ["g++", "-std=c++20"] if in_cpp else ["gfortran"]
    work.run(*compiler, "-w", "-fopenmp", work.write(f"bare{name[1:-3]}", text), "-o", "bare")
    options = {"auto": ["f*" if in_cpp else "k*"], "point": "k=s"}
    assert_same_results(work, text, name, compiler, **options)
    work.run(*compiler, "-w", "-fopenmp", name.removesuffix(".j2"), "-o", "program")
    assert work.run("./program").stdout == work.run("./bare").stdout
