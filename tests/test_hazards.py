"""`diaggen hazards`: each sound function has none, and each fault in it has its own."""

import json
from typing import NamedTuple

import pytest
from support import APART, GPU, Workspace
from variants import COMPILERS, Variants


class Fault(NamedTuple):
    old: str
    new: str
    kind: str
    site: str  # code on its line
    other_site: str | None
    mend: str


class Program:
    def __init__(self, file, sound):
        self.variants = Variants(file)
        self.sound = [self.variants.add(text) for text in sound]
        self.faulty = [
            (self.variants.add(text, *fault[:2]), Fault(*fault))
            for text, faults in sound.items()
            for fault in faults
        ]

    def hazards(self, folder, *compiler):
        work = Workspace(folder)
        return self.variants.build(work, *compiler).hazards(work)

    def check(self, found, name, fault):
        other = fault.other_site and self.variants.site(name, fault.other_site)
        first = found[name][0]
        assert {each["kind"] for each in found[name]} == {fault.kind}
        assert (first["site"], first["other_site"]) == (self.variants.site(name, fault.site), other)
        assert fault.mend in (first["mend"] or "")


def body(statements):
    return "void NAME(real *x, real *out) {" + statements + "\n}"


def told(case):
    return case.new or f"no {case.old}" if isinstance(case, Fault) else ""


LOOPS = Program(
    "loops.c",
    {
        body("""
    real t, sum = 0;
    long clock(void);
    clock();
#pragma omp parallel for private(t) reduction(+ : sum)
    for (int i = 1; i < N; i++) {
        t = 2 * x[i - 1];
        out[i] = t + 1;
        sum += t;
    }
    out[0] = sum;"""): [
            (" private(t)", "", "race", "out[i] = t", "t = 2", "needs private(t)"),
            (" reduction(+ : sum)", "", "race", "sum +=", "sum +=", "needs reduction(+:sum)"),
            ("2 * x[i", "2 * out[i", "race", "t = 2", "out[i] = t", "depend on each other"),
        ],
        body("""
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        out[i % 3] += x[i];
    }"""): [("#pragma omp atomic", "", "race", "out[i %", "out[i %", "must be atomic")],
        body("""
    real most = 0;
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
#pragma omp critical
        most = fmax(most, x[i]);
    }
    out[0] = most;"""): [
            ("#pragma omp critical", "", "race", "most = fmax", "most = fmax", "(max:most)")
        ],
        body("""
    int is_any = 0;
#pragma omp parallel for
    for (int i = 0; i < N; i++) if (x[i] > 1.2) is_any = 1;
    out[0] = is_any;"""): [("is_any = 1", "is_any = i", "race", "is_any = i", "is_any = i", "")],
        body("""
    real middle[N];
#pragma omp parallel num_threads(3)
    {
#pragma omp for schedule(static)
        for (int i = 0; i < N; i++) middle[i] = 2 * x[i];
#pragma omp for
        for (int i = 0; i < N; i++) out[i] = x[i] + middle[N - 1 - i];
    }"""): [("schedule(static)", "nowait", "race", "out[i] =", "middle[i] =", "barrier belongs")],
        body("""
    real scale = x[0];
#pragma omp parallel for firstprivate(scale)
    for (int i = 0; i < N; i++) out[i] = scale * x[i];"""): [
            ("firstprivate", "private", "unwritten", "out[i] =", None, "firstprivate")
        ],
        body("""
    real sum = 0, part[4];
    for (int i = 0; i < 4; i++) part[i] = x[i];
    for (int j = 0; j < 4; j++) sum += part[j];
    out[0] = sum;"""): [
            ("sum = 0,", "sum,", "unwritten", "sum +=", None, "first value"),
            ("i < 4", "i < 3", "unwritten", "sum +=", None, "Store it first"),
            ("j < 4", "j < 5", "bounds", "sum +=", "part[4]", "index"),
        ],
        body("""
    int side = 50000 + (int)x[0];
    long cells = (long)side * side;
    unsigned hash = 2654435761u * side;
    int mask = 1 << (30 + (int)x[0]);
    out[hash % N] = cells + mask;"""): [
            ("(long)side", "side", "overflow", "long cells", None, "wider"),
            ("1 << (30", "2 << (30", "overflow", "int mask", None, "wider"),
        ],
        body("""
    real unused = sqrt(-x[0]);
    real root = sqrt(x[1] - 0.5);
    out[0] = 2 * root;"""): [("0.5", "2.5", "nonfinite", "real root", None, "")],
    },
)


@pytest.fixture(scope="module", params=["1", "4"], ids="{} threads".format)
def of_loops(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", request.param)
        compiler = "gcc", "-w", "-fopenmp", "-foffload=disable"
        return LOOPS.hazards(tmp_path_factory.mktemp("loops"), *compiler)


def test_sound_loops_have_none(of_loops):
    assert [each for name in LOOPS.sound for each in of_loops[name]] == []


@pytest.mark.parametrize("name, fault", LOOPS.faulty, ids=told)
def test_a_fault_in_a_loop(of_loops, name, fault):
    LOOPS.check(of_loops, name, fault)


_SCALE = """
#pragma omp target teams distribute parallel for
        for (int i = 0; i < N; i++) out[i] = out[i] + 2 * x[i];"""
REGIONS = Program(
    "regions.c",
    {
        body(f"""
    for (int i = 0; i < N; i++) x[i] += 1;
#pragma omp target data map(to : x[0:N]) map(tofrom : out[0:N])
    {{{_SCALE}
        x[3] = 7;
#pragma omp target update to(x[0:N])
#pragma omp target teams distribute parallel for
        for (int j = 0; j < N; j++) out[j] *= x[j];
#pragma omp target update from(out[0:N])
        x[N] = out[5];
    }}
    x[N + 1] = out[6];"""): [
            ("#pragma omp target update to(x[0:N])", "", "stale", "out[j] *=", "x[3] =", "to(x)"),
            ("update to(x[0:N])", "update to(x[0:2])", "stale", "out[j] *=", "x[3] =", "little"),
            (
                "update from(out[0:N])",
                "update from(x[0:1])",
                "stale",
                "x[N] =",
                "out[j] *=",
                "from(out)",
            ),
            ("map(to : x", "map(alloc : x", "stale", "out[i] =", "x[i] += 1", "map(to: x)"),
        ],
        body(f"""
#pragma omp target data map(to : x[0:N]) map(tofrom : out[0:N])
    {{{_SCALE}
    }}
    x[N] = out[6];"""): [
            ("tofrom", "to", "stale", "x[N] =", "out[i] =", "needs `map(tofrom: out)`"),
            ("x[0:N]", "x[0:N - 1]", "bounds", "out[i] =", "target data", "Map more"),
        ],
        body("""
    real first = 0;
#pragma omp target map(to : x[0:N]) map(from : first)
    first = x[0];
    out[0] = first;"""): [
            (" map(from : first)", "", "stale", "out[0] =", "first = x", "map(tofrom: first)")
        ],
        body("""
    real sum = 0;
#pragma omp target teams distribute parallel for map(to : x[0:N]) map(sum) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += x[i];
    out[0] = sum;"""): [
            (" reduction(+ : sum)", "", "race", "sum +=", "sum +=", "reduction(+:sum)")
        ],
    },
)


@pytest.fixture(scope="module")
def of_regions(tmp_path_factory):
    return REGIONS.hazards(tmp_path_factory.mktemp("regions"), "clang-19", *APART.split())


def test_sound_regions_have_none(of_regions):
    assert [each for name in REGIONS.sound for each in of_regions[name]] == []


@pytest.mark.parametrize("name, fault", REGIONS.faulty, ids=told)
def test_a_fault_on_a_device_with_its_own_memory(of_regions, name, fault):
    REGIONS.check(of_regions, name, fault)


def kernel(statements, shape="1, 64", between=""):
    return f"""__global__ void NAME_kernel(real *x, real *out) {{
    int t = threadIdx.x;{statements}
}}
void NAME(real *x, real *out) {{
    real *in, *result;
    const size_t bytes = 64 * sizeof(real);
    cudaMalloc(&in, bytes);
    cudaMalloc(&result, bytes);
    cudaMemcpy(in, x, bytes, cudaMemcpyHostToDevice);
    cudaMemset(result, 0, bytes);
    NAME_kernel<<<{shape}>>>(in, result);{between}
    cudaMemcpy(out, result, bytes, cudaMemcpyDeviceToHost);
}}"""


KERNELS = Program(
    "kernels.cu",
    {
        kernel("""
    __shared__ real tile[64];
    tile[t] = x[t];
    __syncthreads();
    out[t] = tile[63 - t];"""): [
            ("__syncthreads();", "", "race", "out[t] =", "tile[t] =", "A barrier belongs before"),
            ("tile[t] =", "if (t) tile[t] =", "unwritten", "out[t] =", None, "Store it first"),
            ("= x[t]", "= x[t + 1]", "bounds", "tile[t] =", "cudaMalloc(&in", "index"),
        ],
        kernel("""
    __shared__ real tile[64];
    tile[t] = x[t];
    __syncwarp();
    out[t] = tile[t ^ 1];"""): [
            ("__syncwarp();", "", "race", "out[t] =", "tile[t] =", "barrier"),
            ("t ^ 1", "t ^ 32", "race", "out[t] =", "tile[t] =", "barrier"),
        ],
        kernel("\n    atomicAdd(&out[t], x[t]);", "2, 64"): [
            (
                "atomicAdd(&out[t], x[t])",
                "out[t] += x[t]",
                "race",
                "out[t] +=",
                "out[t] +=",
                "atomic",
            )
        ],
        kernel("\n    if (x[t] > 1.2) out[0] = 1;"): [
            ("out[0] = 1", "out[0] = t", "race", "out[0] =", "out[0] =", "")
        ],
        kernel(
            """
    __shared__ bool is_last;
    static __device__ unsigned NAME_arrived;
    if (t == 0) {
        out[1 + blockIdx.x] = x[blockIdx.x];
        __threadfence();
        is_last = atomicAdd(&NAME_arrived, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && t == 0) out[0] = out[1] + out[2] + out[3];""",
            "3, 32",
        ): [],
        kernel(
            "\n    out[t] += x[t];",
            between="""
    x[2] = 9;
    cudaMemcpy(in, x, 64 * sizeof(real), cudaMemcpyHostToDevice);
    NAME_kernel<<<1, 64>>>(in, result);""",
        ): [
            (
                "cudaMemcpy(in, x, 64 * sizeof(real), cudaMemcpyHostToDevice);",
                *("", "stale", "out[t] +=", "x[2] =", "A copy to the device"),
            )
        ],
    },
)


@pytest.fixture(scope="module", params=["emulated", GPU])
def of_kernels(request, tmp_path_factory):
    return KERNELS.hazards(tmp_path_factory.mktemp("kernels"), *COMPILERS[request.param])


def test_sound_kernels_have_none(of_kernels):
    assert [each for name in KERNELS.sound for each in of_kernels[name]] == []


@pytest.mark.parametrize("name, fault", KERNELS.faulty, ids=told)
def test_a_fault_in_a_kernel(of_kernels, name, fault):
    KERNELS.check(of_kernels, name, fault)


def test_a_kernel_that_is_not_traced_may_have_a_barrier(work):
    source = """__device__ void put(float *tile) { tile[threadIdx.x] = threadIdx.x; }
__device__ void get(float *tile, float *out) { out[threadIdx.x] = tile[63 - threadIdx.x]; }
__global__ void flip(float *out) {
    __shared__ float tile[64];
    put(tile);
    __syncthreads();
    get(tile, out);
}
int main() { float *out; cudaMalloc(&out, 256); flip<<<1, 64>>>(out); }
"""
    work.cc("put get", f"--emulate g++ {work.write('k.cu', source)} -o program")
    work.run("./program")
    assert work.cli("hazards", "trace.diag").stdout.startswith("No hazards")


def test_statuses_the_report_and_what_is_not_looked_for(work):
    source = """double total(double *x) {
    double sum = 0;
#pragma omp parallel for CLAUSE
    for (int i = 0; i < 8; i++) sum += x[i];
    return sum;
}
int main(void) {
    double x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    return total(x) < 0;
}
"""
    work.write("sum.c", source.replace("CLAUSE", ""))
    work.cc("total", "gcc -fopenmp -foffload=disable sum.c -o program")
    work.run("./program", env={"OMP_NUM_THREADS": "1"})
    assert work.cli("hazards", "trace.diag", status=1).stdout.splitlines()[2:] == [
        "race: sum.c:4 races with another iteration, 8 times",
        "  sum.c:4  sum += x[i]",
        "  sum.c:3  omp parallel for",
        "  One iteration reads sum, and another stores it.",
        "  sum.c:3 needs reduction(+:sum).",
    ]
    (found,) = json.loads(work.cli("hazards", "trace.diag", "--format=json", status=1).stdout)[
        "hazards"
    ]
    assert found["count"] == 8

    work.write("sum.c", source.replace("CLAUSE", "reduction(+ : sum)"))
    work.cc("total", "--point=i=i gcc -fopenmp -foffload=disable sum.c -o program")
    work.run("./program")
    assert work.cli("hazards", "trace.diag").stdout.startswith("No hazards in ")
    work.run("./program", env={"DIAG_SELECT": "i=2"})
    assert "not of the whole run" in work.cli("hazards", "trace.diag").stdout
    work.write("log", "ZAP        a   1.0 @ i=0 j=0 k=0 f64 a.c:11\n")
    assert "log holds no data flow" in work.cli("hazards", "log", status=2).stderr


def test_an_array_behind_a_cray_pointer_has_no_place_until_that_is_set(work):
    source = """subroutine fill(n, place, start, total)
  integer(8) :: start
  real :: scratch(n), total
  pointer (place, scratch)
  place = start
  do i = 1, n
    scratch(i) = i
  end do
  total = scratch(1) + scratch(n)
end
real :: pool(20), total
integer(8) :: last
last = loc(pool)
call fill(8, last, loc(pool(11)), total)
end
"""
    work.cc("fill", f"gfortran -fcray-pointer {work.write('k.f90', source)} -o program")
    assert work.recorded(fields=["value"])[-1] == (9,)
    assert work.cli("hazards", "trace.diag").stdout.startswith("No hazards")


def test_a_librarys_loops_with_policies_teams_and_directives_in_their_bodies(work):
    source = """#include <string>
struct Team { int rank; };
struct Policy { int count; std::string name; Policy(int n) : count(n) {} };
typedef Policy Teams;
struct Within { int count; Within(const Team &, int n) : count(n) {} };
template <class F> void parallel_for(Policy p, F f) { for (int i = 0; i < p.count; i++) f(i); }
template <class F> void parallel_reduce(Within w, F f, double &sum) {
    for (int i = 0; i < w.count; i++) f(i, sum);
}
template <class F> void parallel_reduce(const Policy &p, F f, double &sum) {
    for (int i = 0; i < p.count; i++) f(Team{i}, sum);
}
template <class F> void single(F f) { f(); }
double a[8];
int main() {
    double total = 0;
    parallel_reduce(Teams(2), [=](const Team &team, double &part) {
        double rows = 0;
        parallel_reduce(Within(team, 2), [&](int j, double &of_rows) {
            double row = 0;
            parallel_reduce(Within(team, 2), [&](int i, double &of_row) { of_row += i + j; }, row);
            of_rows += row;
        }, rows);
        single([&] { part += rows; });
    }, total);
    parallel_for(Teams(4), [=](int i) { a[i + 1] = a[i] + total; });
    parallel_for(Teams(4), [=](int i) {
#ifndef OTHER
        a[0] += i;
#endif
    });
}
"""
    work.cc("main", f"g++ {work.write('k.cpp', source)} -o program")
    work.run("./program")
    found = json.loads(work.cli("hazards", "trace.diag", "--format=json", status=1).stdout)
    assert sorted(each["site"] for each in found["hazards"]) == ["k.cpp:26", "k.cpp:29"]
