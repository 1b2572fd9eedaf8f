"""Probes in the regions of OpenACC and OpenMP, and in the bodies of a library's parallel loops."""

from collections import Counter

import pytest
from support import APART, NVPTX, ROOT, large

import diaggen

ON_HOST = {"ACC_DEVICE_TYPE": "host", "OMP_TARGET_OFFLOAD": "disabled"}
FIELDS = "label", "value", "site", "i"

IN_C = """#include <stdio.h>
enum { N = 6, M = 4 };
ROUTINE
static double damped(double x) {
    double y = x / 2;
    //$DIAG("y")
    return y;
}
END_ROUTINE
double relax(double *a, double *b) {
    double sum = 0, t;
    SPREAD
    for (int i = 0; i < N; i++)
        for (int k = 0; k < M; k++) {
            t = damped(a[M * i + k]);
            b[M * i + k] = t + k;
        }
    WAIT
    ADD_UP
    for (int i = 0; i < N; i++) {
        if (b[M * i] > 2) sum += b[M * i];
    }
    return sum;
}
int main(void) {
    double a[N * M], b[N * M];
    for (int n = 0; n < N * M; n++) a[n] = n;
    printf("%g\\n", relax(a, b));
}
"""
OMP = {
    "END_ROUTINE": "omp end declare target",
    "ROUTINE": "omp declare target",
    "SPREAD": "omp target teams distribute parallel for collapse(2) private(t) nowait "
    "map(to: a[0:N * M]) map(from: b[0:N * M])",
    "WAIT": "omp taskwait",
    "ADD_UP": "omp target teams distribute parallel for map(to: b[0:N * M]) reduction(+: sum)",
}
ACC = {
    "END_ROUTINE": "GCC diagnostic push",
    "ROUTINE": "acc routine seq",
    "SPREAD": "acc parallel loop collapse(2) private(t) async(1) default(none) "
    "copyin(a[0:N * M]) copyout(b[0:N * M])",
    "WAIT": "acc wait(1)",
    "ADD_UP": "acc parallel loop copyin(b[0:N * M]) reduction(+: sum)",
}
IN_FORTRAN = """module physics
  integer, parameter :: n = 6, m = 4
contains
  real(8) function damped(x)
    ROUTINE
    real(8), intent(in) :: x
    damped = x / 2
    !$DIAG("damped", label="y")
  end function
  real(8) function relax(a, b) result(total)
    real(8) :: a(0:m-1, 0:n-1), b(0:m-1, 0:n-1), t, sum
    integer :: i, k
    logical :: is_wet(0:n-1)
    is_wet = .true.
    sum = 0
    ENTER
    SPREAD
    do i = 0, n - 1
      do k = 0, m - 1
        t = damped(a(k, i))
        b(k, i) = t + k
      end do
    end do
    WAIT
    ADD_UP
    do i = 0, n - 1
      if (b(0, i) > 2 .and. is_wet(i)) sum = sum + b(0, i)
    end do
    total = sum
  end function
end module
program main
  use physics
  real(8) :: a(n * m), b(n * m)
  a = [(i, i = 0, n * m - 1)]
  print '(i0)', nint(relax(a, b))
end program
"""
FORTRAN_ACC = ACC | {
    "ENTER": "acc enter data copyin(a(:, 0:n-1))",
    "SPREAD": "acc parallel loop collapse(2) private(t) async(1) copyin(a) copyout(b)",
    "ADD_UP": "acc parallel loop copyin(b) reduction(+: sum)",
}
FORTRAN_OMP = OMP | {
    "ENTER": "omp target enter data map(to: a)",
    "SPREAD": "omp target teams distribute parallel do collapse(2) private(t) map(a, b)",
    "ADD_UP": "omp target teams distribute parallel do map(to: b) reduction(+: sum)",
}
BUILDS = {
    "clang": ("relax.c", OMP, f"clang-19 {APART}"),
    "gcc-acc": ("relax.c", ACC, f"gcc -O1 -fopenacc {NVPTX}"),
    "gcc-omp": ("relax.c", OMP, f"gcc -O1 -fopenmp {NVPTX}"),
    "g++-omp": ("relax.cpp", OMP, f"g++ -fopenmp {NVPTX}"),
    "gfortran-acc": ("relax.f90", FORTRAN_ACC, f"gfortran -O1 -fopenacc {NVPTX}"),
    "gfortran-omp": ("relax.f90", FORTRAN_OMP, f"gfortran -fopenmp {NVPTX}"),
}


def build(work, name, globs):
    file, directives, compiler = BUILDS[name]
    text, sentinel = (IN_FORTRAN, "!$") if file.endswith("f90") else (IN_C, "#pragma ")
    for word, directive in directives.items():
        text = text.replace(word, sentinel + directive)
    done = work.cc(globs, f"--point=i=i {compiler} {work.write(file, text)} -o program")
    assert "warning" not in done.stderr


def check_regions(work):
    assert work.run("./program").stdout == "28\n"
    found = diaggen.read_trace("trace.diag")
    stores = found[found["label"] == "b"]
    wanted = [(n // 4, n / 2 + n % 4) for n in range(24)]
    assert sorted(stores[["i", "value"]].tolist()) == sorted(wanted)
    counts = Counter(found["label"].tolist())
    assert (counts["t"], counts["if"], counts["sum"]) == (24, 6, 1 + 4)
    work.run("./program", env={**ON_HOST, "DIAG_OUT": "host.diag"})
    assert "The outputs agree" in work.cli("diff", "host.diag", "trace.diag").stdout
    return work.cli("hazards", "trace.diag").stdout


@pytest.mark.parametrize(
    "name", [large(e) if e in ("gcc-omp", "gfortran-omp") else e for e in BUILDS]
)
def test_regions_record_all_and_agree_with_the_same_binary_on_the_host(work, name):
    build(work, name, "relax")
    report = check_regions(work)
    assert name != "clang" or "ran on the host" not in report


@pytest.mark.gpu
@pytest.mark.parametrize("name", [each for each in BUILDS if each != "clang"])
def test_regions_on_a_gpu(work, name):
    build(work, name, "relax")
    assert "ran on the host" not in check_regions(work)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["gcc-acc", "gcc-omp"])
def test_exact_builds_are_unfused_only_if_the_driver_does_not_optimise(work, name):
    source = """#include <stdio.h>
void multiply_add(double *a) {
#pragma REGION(a[0:4])
    {
        a[3] = a[0] * a[1] + a[2];
    }
}
int main(void) {
    double a[] = {1 + 0x1p-30, 1 - 0x1p-30, -1, 7};
    multiply_add(a);
    printf("%a", a[3]);
}
"""
    region = "acc parallel copy" if "acc" in name else "omp target map"
    work.write("k.c", source.replace("REGION", region))
    work.cc("", f"--exact {BUILDS[name][2]} k.c -o bare")
    work.cc("multiply_add", f"--exact {BUILDS[name][2]} k.c -o probed")
    assert work.run("./bare").stdout == "-0x1p-60"
    for program in ("./bare", "./probed"):
        assert work.run(program, env={"GOMP_NVPTX_JIT": "-O0"}).stdout == "0x0p+0"


def test_a_region_in_which_the_runtime_ends_the_program_is_the_suspect(work):
    source = """#include <stdlib.h>
void grow(double *a, int fails) {
    a[0] = 3;
#pragma omp target teams distribute parallel for map(a[0:4])
    for (int i = 0; i < 4; i++) {
        a[i] = 2 * a[i] + 1.5;
        if (fails && i == 3) exit(1);
    }
}
int main(int count, char **) { double a[] = {1, 2, 3, 4}; grow(a, count > 1); }
"""
    work.cc("grow", f"clang-19 -std=c23 {APART} {work.write('k.c', source)} -o program")
    work.run("./program", env={"DIAG_OUT": "sound.diag"})
    assert "ended within an offloaded region" in work.run("./program", "fail", status=1).stderr
    report = work.cli("diff", "sound.diag", "trace.diag", status=1).stdout
    assert "Suspect: k.c:4 is the region that crashes" in report
    assert "ran on the host" not in work.cli("hazards", "trace.diag", status=None).stdout


@pytest.mark.parametrize("name", ["clang", pytest.param("gcc-acc", marks=pytest.mark.gpu)])
def test_atomic_updates_that_meet_make_one_sound_chain(work, name):
    source = """void bin(double *sums) {
#pragma LOOP(sums[0:50])
    for (int i = 0; i < 8000; i++) {
        double weight = i % 7;
#pragma MODEL atomic update
        sums[i % 50] += weight;
    }
}
int main(void) { double sums[50] = {0}; bin(sums); }
"""
    loop = "acc parallel loop copy" if "acc" in name else "omp target parallel for map"
    work.write("k.c", source.replace("LOOP", loop).replace("MODEL", loop[:3]))
    work.cc("bin", f"{BUILDS[name][2]} k.c -o program")
    work.run("./program")
    found = diaggen.read_trace("trace.diag", all=True)
    for element in range(50):
        own = found[(found["array"] == "sums") & (found["element"] == element)]
        before, after = (own[own["kind"] == kind]["value"] for kind in ("read", "write"))
        weights = [i % 7 for i in range(element, 8000, 50)]
        assert sorted(after - before) == sorted(weights)
        assert max(after) == sum(weights)


def test_a_selection_and_a_buffer_that_is_too_small(work):
    source = IN_C.replace("N = 6", "N = 3000")
    for word, directive in OMP.items():
        source = source.replace(word, "#pragma " + directive)
    work.cc("relax", f"--point=i=i clang-19 {APART} {work.write('relax.c', source)} -o program")
    small = {"DIAG_BUFFER_MB": "1"}
    assert "set DIAG_BUFFER_MB=" in work.run("./program", env=small).stderr
    assert "dropped" in work.cli("show", "--summary", "trace.diag", status=None).stderr
    chosen = work.recorded(fields=("label", "value"), env={"DIAG_SELECT": "i=5"})
    assert [value for label, value in chosen if label == "b"] == [10, 11.5, 13, 14.5]


@pytest.mark.parametrize("name", ["clang", "gfortran-acc"])
def test_a_probe_in_a_comment_needs_no_named_function(work, name):
    build(work, name, "")
    assert sorted(work.recorded(fields=("label", "value"))) == [("y", n / 2) for n in range(24)]


def test_a_probe_in_a_region_has_its_point_its_condition_and_its_count(work):
    source = """int main(void) {
    double a[3] = {1, 2, 4};
#pragma omp target teams distribute parallel for map(a)
    for (int i = 0; i < 3; i++) {
        //$DIAG_POINT("i")
        //$DIAG("2 * a[i]", when="i > 0")
        //$DIAG("a", count="2", when="i == 0")
    }
}
"""
    work.cc("", f"clang++-19 {APART} {work.write('k.cpp', source)} -o program")
    assert sorted(work.recorded(fields=FIELDS)) == [  # the iterations end in any order
        ("2*a[i]", 4, "k.cpp:6", 1),
        ("2*a[i]", 8, "k.cpp:6", 2),
        ("a", 1, "k.cpp:7", 0),
        ("a", 2, "k.cpp:7", 0),
    ]


def test_a_parallel_loop_stays_so_and_a_kernels_region_is_warned_of(work):
    source = """void scale(int n, double *restrict a) {
#pragma acc parallel loop copy(a[0:n])
    for (int i = 0; i < n; i++) a[i] *= 2;
#pragma acc kernels copy(a[0:n])
    for (int i = 0; i < n; i++) a[i] += 1;
}
"""
    flags = f"-O2 -fopenacc -fopt-info-omp-optimized={work / 'choices'} {NVPTX}"
    said = work.cc("scale", f"gcc {flags} -c {work.write('k.c', source)}").stderr
    choices = (work / "choices").read_text()  # without probes, and with them
    assert choices.count("k.c:2:9: optimized: assigned OpenACC gang vector loop") == 2
    assert choices.count("k.c:4:9: optimized: assigned OpenACC gang loop") == 1
    assert "k.c:4:1: warning: with probes, the compiler may run the loops" in said


def test_an_iteration_is_known_by_its_bodys_parameters(work):
    source = """#include "portable.h"
using namespace portable;
struct Fill {
    View<int> v;
    void operator()(int row, const int column) const { v(row, column) = 10 * row + column; }
};
int main() {
    View<int> v("v", 2, 2);
    parallel_for("fill", MDRangePolicy({1, 0}, {2, 2}), Fill{v});
    int total = 0;
    parallel_reduce("add", 2, [=](int n, int &part) { part += v(1, n); }, total);
    auto clear = [=](int n) { v(n) = -n; };
    parallel_for("clear", RangePolicy(3, 4), clear);
    auto other = [=](int n) { v(n) = 7; };
    other(2);
}
"""
    flags = f"-fopenmp -foffload=disable -I{ROOT / 'benchmarks/pairs'}"
    work.cc("main Fill", f"g++ {flags} {work.write('k.cpp', source)} -o program")
    found = work.recorded(fields=("label", "value", "i", "j"), env={"OMP_NUM_THREADS": "1"})
    assert [each for each in found if each[0] != "total"] == [
        ("v", 10, 1, 0),
        ("v", 11, 1, 1),
        ("part", 10, 0, 0),
        ("part", 21, 1, 0),
        ("v", -3, 3, 0),
        ("v", 7, 0, 0),
    ]


def test_a_routine_that_a_directive_lists_gets_no_probe_of_values_alone(work):
    source = """module m
  !$omp declare target(Twice)
contains
  subroutine twice(x)
    x = 2 * x
  end subroutine
end module
"""
    listed = work.cli("check", "--auto=twice", work.write("k.f90", source)).stdout
    assert "0 of 1 statements probed" in listed and "omp declare target(Twice)" in listed


def test_one_lambda_on_two_views_agrees_on_any_number_of_threads(work):
    source = """#include "portable.h"
using namespace portable;
void scale(View<double> v) { parallel_for("scale", 8, [=](int i) { v(i) = 2 * v(i) + i; }); }
void step(View<double> a, View<double> b) { scale(a), scale(b); }
int main() {
    const View<double> a("a", 8), between("between", 8 * omp_get_max_threads()), b("b", 8);
    for (int i = 0; i < 8; i++) a(i) = 1 + 0.1 * i * i, b(i) = 3.3 + i;
    step(a, b);
}
"""
    flags = f"-fopenmp -foffload=disable -isystem {ROOT / 'benchmarks/pairs'}"
    work.cc("step scale", f"g++ {flags} {work.write('k.cpp', source)} -o program")
    for threads in "13":
        work.run("./program", env={"OMP_NUM_THREADS": threads, "DIAG_OUT": threads})
    said = work.cli("diff", "1", "3", "--reference=step", "--candidate=step").stdout
    assert said.startswith("The outputs agree: v, in 16 elements")


def test_a_value_is_followed_through_a_librarys_own_copies_to_a_gpu(work):
    library = """#include <cuda_runtime.h>
void deep_copy(double *to, const double *from) { cudaMemcpy(to, from, 64, cudaMemcpyDefault); }
"""
    source = """void deep_copy(double *to, const double *from);
template <class F> __global__ void run(F f) { f(threadIdx.x); }
template <class F> void parallel_for(int n, F f) { run<<<1, n>>>(f); }
struct View {
    double *data; __host__ __device__ double &operator()(int i) const { return data[i]; } };
void warm(double *t) {
    double staged[8];
    View on_gpu, mirror = {staged};
    cudaMalloc(&on_gpu.data, 64);
    for (int i = 0; i < 8; i++) mirror(i) = t[i];
    deep_copy(on_gpu.data, mirror.data);
    parallel_for(8, [=] __device__(int i) {
        on_gpu(i) = on_gpu(i) * on_gpu(i) + 0.3;
    });
    deep_copy(mirror.data, on_gpu.data);
    for (int i = 0; i < 8; i++) t[i] = mirror(i);
}
int main() { double t[8]; for (int i = 0; i < 8; i++) t[i] = 1 / (i + 2.7); warm(t); }
"""
    work.cc("", f"--emulate g++ -c {work.write('library.cu', library)}")
    work.write("k.cu", source)
    work.cc("warm", "--emulate g++ k.cu library.o -o program")
    work.run("./program")
    found = diaggen.read_trace("trace.diag", all=True)
    sites = dict(found[["record", "site"]].tolist())
    fetched = found[(found["site"] == "k.cu:16") & (found["kind"] == "result")]
    assert [sites[each] for each in fetched["source"]] == ["k.cu:13"] * 8


def test_a_region_takes_the_scalar_that_a_callee_set(work):
    source = """static void choose(double *step) { *step = 0.37; }
void advance(double *a) {
    double step;
    choose(&step);
#pragma omp target map(a[0:1])
    a[0] += step;
}
int main(void) { double a = 1; advance(&a); }
"""
    work.cc("advance", f"clang-19 {APART} {work.write('k.c', source)} -o program")
    work.run("./program")
    found = diaggen.read_trace("trace.diag", all=True)
    (read,) = found[(found["site"] == "k.c:6") & (found["code"] == "step")]
    assert found[found["record"] == read["source"]]["site"].tolist() == ["k.c:1"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["gcc-acc", "gcc-omp"])
def test_a_deep_stack_on_a_gpu(work, name):
    source = """#include <math.h>
void column(double *a) {
#pragma LOOP(a[0:4])
    for (int i = 0; i < 4; i++) {
        double levels[500];
        for (int k = 0; k < 500; k++) levels[k] = pow(a[i], k / 499.);
        a[i] = levels[499 * (int)a[0] % 500];
    }
}
int main(void) { double a[] = {1, 2, 3, 4}; column(a); return a[3] != 4; }
"""
    loop = "acc parallel loop vector copy" if "acc" in name else "omp target parallel for map"
    work.cc("column", f"{BUILDS[name][2]} {work.write('k.c', source.replace('LOOP', loop))} -lm")
    assert len(work.recorded("./a.out")) == 4 * 501
