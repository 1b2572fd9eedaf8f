"""benchmarks/accuracy.py, whose score is only as good as its marking."""

import sys

import pytest
from support import ROOT, need

pytest.importorskip("tomllib")
sys.path.append(str(ROOT / "benchmarks"))

from yardstick.answers import right_lines
from yardstick.mutants import mutants
from yardstick.pairs import KINDS, Bug, read_pair
from yardstick.programs import agree
from yardstick.scores import Mark, mark_of

ACCURACY = [sys.executable, ROOT / "benchmarks/accuracy.py"]
PAIR = {
    "pair/reference.c": """#include "harness.h"
void scale(double *x) {
    for (int i = 0; i < 8; i++) {
        double y = 3 * x[i];
        x[i] = y + 1;
    }
}
int main(void) {
    double x[8];
    for (int i = 0; i < 8; i++) x[i] = noise(1, i);
    scale(x);
    for (int i = 0; i < 8; i++) output("x", i, x[i]);
}
""",
    "pair/port.cu": """#include "harness.h"
__global__ void scale(double *x) {
    int i = threadIdx.x;
    __syncthreads();

    double y = 3 *
        x[i];
    x[i] = y + 1;  // not y + 2
}
int main() {
    double x[8];
    for (int i = 0; i < 8; i++) x[i] = noise(1, i);
    scale<<<1, 8>>>(x);
    for (int i = 0; i < 8; i++) output("x", i, x[i]);
}
""",
    "pair/pair.toml": """about = ""
rtol = 1e-12
reference = {source = "reference.c", function = "scale", point = "i=i"}
port = {source = "port.cu", function = "scale", point = "i=i"}
bugs = [
    {name = "sign", kind = "formula", old = "y + 1", new = "y - 1"},
    {name = "needless", kind = "race", old = "__syncthreads();", new = ""},
]
""",
}


@pytest.fixture
def pair(work):
    work.write_all(PAIR)
    return read_pair(work / "pair")


def test_a_pair_from_its_sources_to_the_table(work, pair):
    done = work.run(*ACCURACY, "pair", "--random=0", "--jobs=1", "--keep=kept")
    marks = ["sound: quiet", "sign: first", "needless: leaves the outputs right"]
    assert done.stderr.splitlines() == [f"pair/{each}" for each in marks]
    assert "| formula | 1 | 1 (100%) | 1 (100%) | 1 (100%) | 0 |" in done.stdout
    credulous = "--diaggen=sh " + str(work / work.write("agrees", """echo '{"equal": true}'"""))
    again = work.run(*ACCURACY, "pair", "--random=0", "--keep=kept", credulous)
    assert "| formula | 1 | 0 (0%) | 0 (0%) | 0 (0%) | 1 |" in again.stdout


@pytest.mark.parametrize(
    "name, bug",
    [
        ("acc_rain", "flux-not-private"),
        ("kokkos_grayscott", "sum-in-parallel-for"),
        ("target_energybalance", "north-ring-not-fetched"),
    ],
)
def test_a_pair_with_directives_or_a_library(work, name, bug):
    need("gfortran", "clang-19")
    pair = ROOT / "benchmarks/pairs" / name
    done = work.run(*ACCURACY, pair, "--no-hints", "--jobs=1", f"--bug={bug}")
    assert done.stderr.splitlines() == [f"{name}/sound: quiet", f"{name}/{bug}: first"]


@pytest.mark.parametrize(
    "bug, lines",
    [
        (Bug("", "", "y + 1", "y - 1"), {("port.cu", 8)}),
        (Bug("", "", "        x[i];", "x[0];"), {("port.cu", 6), ("port.cu", 7)}),
        (Bug("", "", "    __syncthreads();\n", ""), {("port.cu", 3), ("port.cu", 5)}),
        (Bug("", "", also=["threadIdx"], twin="3 * x"), {("port.cu", 3), ("reference.c", 4)}),
    ],
)
def test_the_right_lines(pair, bug, lines):
    assert right_lines(pair, bug, [bug]) == lines


@pytest.mark.parametrize(
    "suspects, bugs, mark",
    [
        ([1], [1], Mark.FIRST),
        ([7, 8, 1], [1], Mark.NEAR),
        ([7, 8, 9, 1], [1], Mark.MISSED),
        ([2, 1], [1, 2], Mark.FIRST),
        ([1, 7, 8, 2], [1, 2], Mark.NEAR),
        ([1], [1, 2], Mark.MISSED),
        ([1], [], Mark.FALSE_ALARM),
        ([], [], Mark.FALSE_ALARM),
    ],
)
def test_marks(suspects, bugs, mark):
    named = [{"candidate_site": f"src/k.cu:{line}", "reference_site": None} for line in suspects]
    assert mark_of({"equal": False, "suspects": named}, [{("k.cu", n)} for n in bugs]) is mark


def test_a_suspects_other_lines_and_an_unchecked_port_are_marked_apart():
    suspect = {"candidate_site": "k.cu:7", "reference_site": None, "also": [{"site": "k.cu:1"}]}
    assert mark_of({"equal": False, "suspects": [suspect]}, [{("k.cu", 1)}]) is Mark.ALSO
    unchecked = {"equal": False, "verdict": "unchecked", "suspects": []}
    assert mark_of(unchecked, []) is Mark.UNCHECKED
    assert mark_of({**unchecked, "suspects": [suspect]}, []) is Mark.FALSE_ALARM


def test_a_nan_a_missing_element_or_a_crash_is_a_wrong_output():
    wanted = {"x": {0: 100.0, 1: 0.0}}
    assert agree(wanted, {"x": {0: 100.0, 1: 0.5}}, 0.01)
    for wrong in {"x": {0: 100.0, 1: 2.0}}, {"x": {0: 100.0, 1: float("nan")}}, {"x": {0: 100.0}}:
        assert not agree(wanted, wrong, 0.01)
    assert not agree(wanted, None, 0.01)


def test_random_bugs_are_seeded_and_in_the_ported_code(pair):
    bugs = mutants(pair, 100, seed=1)
    assert bugs == mutants(pair, 100, seed=1) != mutants(pair, 100, seed=2)
    lines = {line for bug in bugs for _, line in right_lines(pair, bug, [bug])}
    assert {3, 8} <= lines <= {*range(3, 9), 10}  # 10 is the neighbour of a dropped 8
    assert all("// not y + 2" in pair.planted([bug])["port.cu"] for bug in bugs)


def test_the_committed_pairs_are_well_formed_and_have_every_kind():
    pairs = [read_pair(each.parent) for each in ROOT.glob("benchmarks/pairs/*/pair.toml")]
    assert len(pairs) >= 20
    assert {bug.kind for pair in pairs for bug in pair.bugs} == set(KINDS)


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("y + 1", "x", "once, not"),
        ("formula", "typo", "kind"),
        ("needless", "sign", "of its own"),
        ("port.cu", "k.cu", "no 'k.cu'"),
    ],
)
def test_a_faulty_pair_is_named(work, old, new, said):
    work.write_all({**PAIR, "pair/pair.toml": PAIR["pair/pair.toml"].replace(old, new)})
    with pytest.raises(SystemExit, match=rf"pair\.toml: .*{said}"):
        read_pair(work / "pair")
