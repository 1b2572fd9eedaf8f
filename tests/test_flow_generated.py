"""On random programs: probes change no result, and the trace accounts for every value."""

import os
import random
from collections import Counter

import numpy as np
import pytest
from computations import SIZE, c_program, fortran_program
from replays import Replay

from diaggen.flow.arithmetic import number_of
from diaggen.flow.elements import Elements
from diaggen.flow.events import TYPE_NAME
from diaggen.flow.fidelity import Outcome, is_statement, outcomes
from diaggen.flow.graph import Flow
from diaggen.lang.legend import Act
from diaggen.trace.model import View
from diaggen.trace.reading import load

SEEDS = range(max(int(os.environ.get("DIAGGEN_EXAMPLES", 0)) // 100, 1))
STATEMENTS = 60
BUILDS = [
    ("c", "gcc -O1"),
    ("c", "clang"),
    ("cpp", "g++ -O1"),
    ("cu", "--emulate g++"),
    ("f90", "gfortran -O1 -ffree-line-length-none"),
    pytest.param("cu", "nvcc -arch=native --expt-relaxed-constexpr", marks=pytest.mark.gpu),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("suffix", "compiler"), BUILDS)
def test_a_random_program(work, suffix, compiler, seed):
    rng = random.Random(f"{compiler} {seed}")
    is_fortran = suffix == "f90"
    text = fortran_program(rng, STATEMENTS) if is_fortran else c_program(rng, suffix, STATEMENTS)
    line = f"--exact {compiler} -w {work.write(f'p.{suffix}', text)} -lm -o program"
    work.cc("", line + " -fmad=false" * compiler.startswith("nvcc"))
    bare = work.run("./program").stdout
    compared = []
    for option in "--values-only", "":
        said = work.cc("compute", f"{option} {line}").stderr
        assert said.count("warning") == said.count("it is masked")
        assert work.run("./program").stdout == bare
        trace = load("trace.diag", View.COMPARED)
        records = trace.records(np.arange(len(trace)))
        compared.append(Counter((each.probe, each.value, each.point) for each in records))
    assert compared[0] == compared[1]

    flow = Flow.read("trace.diag")
    counts, faults = Counter(), []
    for (spot, outcome), count in outcomes(flow).items():
        meaning = flow.spots[spot]
        counts[outcome] += count * is_statement(meaning)
        if outcome is not Outcome.SAME and not meaning.spot.code.startswith("&"):
            faults.append((outcome.value, meaning.spot.code, meaning.passage.text))
    assert faults == []
    assert counts[Outcome.SAME] > STATEMENTS
    is_read = flow.spots.doing(Act.READ)[flow.events.spot]
    assert (flow.events.source[is_read] >= -1).all()  # none contradicts the last write

    memory = {(name, int(n)): float(value) for name, n, value in map(str.split, bare.splitlines())}
    elements, replay, checked = Elements(flow), Replay(flow), 0
    for write in flow.last_writes.tolist():
        element, kind = elements.of(write)[:2], TYPE_NAME[flow.events.kind[write]]
        is_first_thread = suffix != "cu" or flow.calls.thread[flow.events.call[write]] == 0
        if element in memory and is_first_thread:
            assert number_of(kind, flow.events.bits[write : write + 1]).values == memory[element]
            assert np.isfinite(replay.value(write))
            checked += 1
    assert checked > SIZE // 2
