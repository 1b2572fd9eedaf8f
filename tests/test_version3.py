"""Format 3 beside what came before it, and as it was first stored."""

import shutil

import pytest
from support import ROOT

import diaggen
from diaggen.flow.fidelity import Outcome, outcomes
from diaggen.flow.graph import Flow

DATA = ROOT / "tests/data"
ON_HOST = """#include "header.h"
void newer(float *x) { if (*x > 0) *x = from_header(*x) + 1; }
int main(void) { float x = 3; newer(&x); }
"""
ON_GPU = """#include "header.h"
__global__ void newer(float *x) { if (*x > 0) *x = from_header(*x) + 1; }
int main() { float *x; cudaMallocManaged(&x, 4); *x = 3; newer<<<1, 1>>>(x);
    return cudaDeviceSynchronize(); }
"""
FORTRAN = """subroutine newer(x)
if (x > 0) call older(x)
x = x + 1
end
y = 3; call newer(y); end
"""


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("gcc k.c", ON_HOST),
        ("g++ k.cpp", ON_HOST),
        ("gfortran older.F90 k.f90", FORTRAN),
        pytest.param("nvcc -arch=native k.cu", ON_GPU, marks=pytest.mark.gpu),
    ],
    ids=["c", "c++", "fortran", "cuda"],
)
def test_files_from_the_second_release_record_beside_new_ones(work, line, source):
    shutil.copytree(DATA / "release2", ".", dirs_exist_ok=True)
    work.write(line.split()[-1], source)
    assert work.cc("newer", f"{line} -o program").stderr == ""
    assert [value for value, *_ in work.recorded(fields=["value"])] == [1, 6, 7]


def test_a_file_from_the_second_release_builds_before_a_new_one(work):
    shutil.copytree(DATA / "release2", ".", dirs_exist_ok=True)
    text = ON_GPU.replace('"header.h"', '"header.h"\n{{ DIAG_RUNTIME() }}')
    source = work.generate(text, auto="newer")
    assert work.compile("nvcc", "-DDEBUGOUTPUT", "-DDIAG_RECORD", "-c", source).stderr == ""


def test_a_stored_trace_opens_whole():
    """That of test_flow_kernels.py's reduction, from a GPU."""
    path = DATA / "version3.diag.xz"
    shown = diaggen.read_trace(path)
    assert shown[-1][["label", "value", "site"]].item() == ("data", 5625216, "r.cu:27")
    reads = diaggen.read_trace(path, all=True)
    reads = reads[(reads["kind"] == "read") & (reads["array"] == "tile")]
    assert len(reads) == 256 and (reads["source"] > 0).all()
    assert {outcome for _, outcome in outcomes(Flow.read(str(path)))} == {Outcome.SAME}
