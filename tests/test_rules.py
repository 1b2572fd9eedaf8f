"""Each rule that names a suspect, on a small port with one bug."""

import re

import pytest
from support import GPU, Workspace
from variants import COMPILERS, Variants

import diaggen

LOOPS, KERNELS = Variants("loops.c"), Variants("kernels.cu")
COLUMN = """
    real rate = 0.37;
    for (int i = 1; i < N; i++) {
        int west = i - 1;
        real slope = x[i + 1] - x[west];
        real damped = slope / (1 + slope * slope);
        real sum = 0;
        for (int m = 0; m < M; m++)
            sum += x[N + i * M + m] * x[m];
        real mixed = sum * rate + damped;
        if (x[i] > 1.5)
            mixed *= x[i + 50];
        real root = sqrt(mixed + x[i + 60]);
        real result = root * x[i + 70] + x[i + 80];
        out[i] = result;
    }"""
COLUMN_BUGS = [
    ("rate + damped", "rate - damped", "value"),
    ("0.37", "0.38", "value"),
    ("slope * slope", "slope * x[i]", "value"),
    ("i - 1", "i - 2 + (i == 1)", "element"),
    ("x[i + 60]", "x[i + 61]", "element"),
    ("m < M", "m < M - 1", "extent"),
    ("i < N", "i < N - 1", "extent"),
    ("x[i] > 1.5", "x[i] > 1.8", "branch"),
    ("x[i] > 1.5", "x[i] > 1.2", "branch"),
    ("real result = root * x[i + 70] + x[i + 80]", "real result = root * x[i + 70]", "missing"),
]
# With other names, the two sides are compared by their values, and not as a translation.
SOUND_COLUMN = LOOPS.body(re.sub(r"\b(west|slope|damped|sum|mixed|root|result)\b", r"a_\1", COLUMN))
WRONG_COLUMNS = [LOOPS.body(COLUMN, old, new) for old, new, _ in COLUMN_BUGS]
IN_SERIES = LOOPS.body(
    COLUMN.replace("rate + damped", "rate - damped"), "] + x[i + 80]", "] - x[i + 80]"
)
STEPS = """
    for (int i = 0; i < N; i++) out[i] = x[i];
    for (int step = 0; step < 30; step++) {
        real flux[N], most = 0;
        for (int i = 0; i < N; i++) {
            flux[i] = (out[(i + 1) % N] - out[i]) * x[N + i];
            most += flux[i] * flux[i];
        }
        real dt = 0.1 / (1 + most);
        for (int i = 0; i < N; i++) out[i] += dt * (flux[i] - flux[(i + N - 1) % N]);
    }"""
STEPPING, MISSTEPPING = LOOPS.body(STEPS), LOOPS.body(STEPS, "* x[N + i]", "/ x[N + i]")
PRODUCT = """
    for (int i = 0; i < N; i++) {
        long long cells = (long long)(i + 30000) * 90001;
        out[i] = x[i] / cells;
    }"""
WIDE, WRAPPING = LOOPS.body(PRODUCT), LOOPS.body(PRODUCT, "long long cells", "int cells")

AVERAGING = """
    for (int i = 0; i < N; i++) {
        real mean = x[i];
        real blended = 0.9 * mean + 0.1 * x[N + i] * x[N + i];
        out[i] = blended;
    }"""
AVERAGED = LOOPS.body(AVERAGING)
UNAVERAGED = LOOPS.body("for (int i = 0; i < N; i++) {\nreal own = x[i];\nout[i] = own;\n}")

WEIGHED = LOOPS.body("""
    for (int i = 0; i < N; i++) {
        real w = i % 3 ? 0.7 : 1.3;
        real half = 0.5 * sqrt(x[N + i]);
        out[i] = w * x[i + 1], out[N + i] = half;
    }""")
OVERWEIGHED = LOOPS.body("""
    for (int i = 0; i < N; i++) {
        real weight = i % 3 ? 0.7 : 1.3;
        out[i] = weight * x[i + 1];
        out[N + i] = weight * sqrt(x[N + i]);
    }""")

SOLVING = """
    for (int i = 0; i < N; i++) out[i] = x[i];
    for (int pass = 0; pass < 2; pass++)
        for (int i = N - 1; i >= 0; i--) {
            for (int j = i + 1; j < N && j < i + M; j++)
                out[i] -= x[N + i * M + j - i] * out[j] / 9;
            out[i] /= x[N + i * M];
        }"""
SOLVED, STOPPING_SHORT = LOOPS.body(SOLVING), LOOPS.body(SOLVING, "i >= 0", "i > 0")
OVERSHOOTING = LOOPS.body(STEPS, "step < 30", "step < 32")

SUMS = KERNELS.body("""
    for (int row = 0; row < M; row++) {
        real sum = 0;
        for (int i = 0; i < 64; i++) sum += x[row * 64 + i] * x[400 + i];
        out[row] = sqrt(sum);
    }""")
PORT = """__global__ void NAME_kernel(const real *rows, const real *weights, real *norms) {
    __shared__ real parts[64];
    int t = threadIdx.x;
    parts[t] = rows[blockIdx.x * 64 + t] * weights[t];
    __syncthreads();
    if (t >= 32) return;
    real sum = parts[t] + parts[t + 32];
    for (int gap = 16; gap > 0; gap /= 2)
        sum += __shfl_down_sync(~0u, sum, gap);
    if (t == 0) norms[blockIdx.x] = sqrt(sum);
}
#define CHECK(call) do { if ((call) != cudaSuccess) abort(); } while (0)
static void NAME_must(cudaError_t status) { if (status != cudaSuccess) abort(); }
void NAME(real *x, real *out) {
    real *rows, *weights, *norms;
    CHECK(cudaMalloc(&rows, M * 64 * sizeof(real)));
    NAME_must(cudaMalloc(&weights, 64 * sizeof(real)));
    cudaMalloc((void **)&norms, M * sizeof(real));
    CHECK(cudaMemcpy(rows, x, M * 64 * sizeof(real), cudaMemcpyHostToDevice));
    NAME_must(cudaMemcpy(weights, x + 400, 64 * sizeof(real), cudaMemcpyHostToDevice));
    NAME_kernel<<<M, 64>>>(rows, weights, norms);
    CHECK(cudaMemcpy(out, norms, M * sizeof(real), cudaMemcpyDeviceToHost));
    cudaFree(rows), cudaFree(weights), cudaFree(norms);
}"""
KERNEL_BUGS = [
    ("gap > 0", "gap > 1", "gap > 1", "extent"),
    ("<<<M, 64", "<<<M - 1, 64", "<<<", "extent"),
    ("x + 400, 64", "x + 400, 32", "x + 400", "extent"),
    ("out, norms, M", "out, norms, 2", "out, norms", "extent"),
    ("blockIdx.x * 64 + t", "blockIdx.x * 63 + t", "parts[t] =", "element"),
    ("t = threadIdx.x", "t = threadIdx.y", "threadIdx.y", "element"),
    ("    __syncthreads();\n", "", "parts[t] =", "race"),
    ("* weights[t]", "* weights[threadIdx.y]", "threadIdx.y", "element"),
]
SOUND_PORT = KERNELS.add(PORT)
WRONG_PORTS = [KERNELS.add(PORT, old, new) for old, new, *_ in KERNEL_BUGS]
ROOTS = KERNELS.body("for (int i = 0; i < N; i++) out[i] = sqrt(sqrt(sqrt(x[i])));")
SPARE_BUFFER = KERNELS.add("""__global__ void NAME_root(const real *old, real *next) {
    next[threadIdx.x] = sqrt(old[threadIdx.x]);
}
void NAME(real *x, real *out) {
    real *one, *other;
    cudaMalloc(&one, N * sizeof(real));
    cudaMalloc(&other, N * sizeof(real));
    cudaMemcpy(one, x, N * sizeof(real), cudaMemcpyHostToDevice);
    for (int step = 0; step < 3; step++) {
        NAME_root<<<1, N>>>(one, other);
        real *spare = one;
        one = other, other = spare;
    }
    cudaMemcpy(out, other, N * sizeof(real), cudaMemcpyDeviceToHost);
}""")
SCALED = KERNELS.body("for (int i = 0; i < 64; i++) out[i] = sqrt(x[i]) * x[64 + i % 16];")
STAGING = """__global__ void NAME_kernel(const real *x, real *out) {
    __shared__ real scales[20];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i / 16, column = i % 16;
    real *own = out + row * 16;
    if (threadIdx.x < 16) scales[threadIdx.x + 2] = x[64 + threadIdx.x];
    __syncthreads();
    real scale = scales[column + 2];
    own[column] += sqrt(x[i]) * scale;
}
void NAME(real *x, real *out) {
    real *in, *result;
    cudaMalloc(&in, 80 * sizeof(real));
    cudaMalloc(&result, 64 * sizeof(real));
    cudaMemcpy(in, x, 80 * sizeof(real), cudaMemcpyHostToDevice);
    cudaMemset(result, 0, 64 * sizeof(real));
    NAME_kernel<<<dim3{2}, 32>>>(in, result);
    cudaMemcpy(out, result, 64 * sizeof(real), cudaMemcpyDeviceToHost);
}"""
STAGING_BUGS = [("scales[column + 2]", "scales[column + 3]"), ("row * 16", "row / 2 * 16")]
SOUND_STAGING = KERNELS.add(STAGING)
WRONG_STAGINGS = [KERNELS.add(STAGING, *each) for each in STAGING_BUGS]
# The emulator runs the first warp first, so the second finds all that it needs.
LUCKY = KERNELS.add(
    PORT.replace("    __syncthreads();\n", "")
    .replace("t >= 32", "t < 32")
    .replace("t + 32", "t - 32")
    .replace("t == 0", "t == 32")
)
# Device memory that nothing has stored is 0 in the emulator, and often is on a GPU.
UNCLEARED = KERNELS.add(STAGING, "    cudaMemset(result, 0, 64 * sizeof(real));\n", "")
# Lane 0 runs first, so the others find what they need.
UNJOINED = KERNELS.add(
    STAGING.replace("    __syncthreads();\n", "").replace(
        "if (threadIdx.x < 16) scales[threadIdx.x + 2] = x[64 + threadIdx.x];",
        "if (threadIdx.x == 0) for (int n = 0; n < 16; n++) scales[n + 2] = x[64 + n];",
    )
)


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    return LOOPS.build(Workspace(tmp_path_factory.mktemp("loops")), "gcc")


@pytest.fixture(scope="module", params=["emulated", GPU])
def kernels(tmp_path_factory, request):
    return KERNELS.build(Workspace(tmp_path_factory.mktemp("kernels")), *COMPILERS[request.param])


def named(report, count=1):
    return [(each["candidate_site"], each["kind"]) for each in report["suspects"][:count]]


@pytest.mark.parametrize(
    ("bug", "port"), list(zip(COLUMN_BUGS, WRONG_COLUMNS, strict=True)), ids=str
)
def test_a_bug_in_a_loop(loops, bug, port):
    _, new, kind = bug
    assert named(loops.compare(SOUND_COLUMN, port)) == [(loops.site(port, new), kind)]


def test_a_bug_downstream_of_another_shows_in_the_same_run(loops):
    lines = [loops.site(IN_SERIES, code) for code in ("rate - damped", "- x[i + 80]")]
    assert named(loops.compare(SOUND_COLUMN, IN_SERIES), 3) == [(each, "value") for each in lines]


def test_a_bug_is_found_in_the_first_of_many_steps(loops):
    assert named(loops.compare(STEPPING, MISSTEPPING)) == [
        (loops.site(MISSTEPPING, "/ x["), "value")
    ]


def test_a_row_that_a_solver_skips(loops):
    site = loops.site(STOPPING_SHORT, "i > 0")
    assert named(loops.compare(SOLVED, STOPPING_SHORT)) == [(site, "extent")]


def test_a_whole_statement_that_is_missing(loops):
    first, *_ = loops.compare(AVERAGED, UNAVERAGED)["suspects"]
    assert (first["kind"], first["reference_site"]) == ("missing", loops.site(AVERAGED, "0.9"))


def test_a_constant_that_is_right_elsewhere_is_blamed_where_it_is_used(loops):
    assert named(loops.compare(WEIGHED, OVERWEIGHED)) == [
        (loops.site(OVERWEIGHED, "sqrt"), "value")
    ]


def test_steps_too_many(loops):
    site = loops.site(OVERSHOOTING, "step < 32")
    assert named(loops.compare(STEPPING, OVERSHOOTING)) == [(site, "extent")]


def test_an_overflow(loops):
    assert named(loops.compare(WIDE, WRAPPING)) == [(loops.site(WRAPPING, "int cells"), "overflow")]


def test_the_report_of_a_wrong_index_has_both_elements_and_the_way_to_the_output(loops, work):
    lines = loops.report(work, SOUND_COLUMN, WRONG_COLUMNS[4]).splitlines()
    assert "  It takes x[62], and the reference's value is in x[61]." in lines
    assert any(each.startswith("  It reaches out[1] through") for each in lines)
    assert len(lines) <= 24 and max(map(len, lines)) <= 120


def test_checked_allocations_and_copies_are_followed(kernels):
    report = kernels.compare(SUMS, SOUND_PORT)
    assert (report["verdict"], [each["candidate"] for each in report["outputs"]]) == (
        "agree",
        [["out"]],
    )


@pytest.mark.parametrize(("bug", "port"), list(zip(KERNEL_BUGS, WRONG_PORTS, strict=True)), ids=str)
def test_a_bug_in_a_kernel_or_around_it(kernels, bug, port):
    *_, code, kind = bug
    assert named(kernels.compare(SUMS, port)) == [(kernels.site(port, code), kind)]


@pytest.mark.parametrize("number", range(len(STAGING_BUGS)), ids=["shifted", "threads meet"])
def test_an_index_is_named_and_not_what_it_leads_to(kernels, number):
    port, (_, code) = WRONG_STAGINGS[number], STAGING_BUGS[number]
    assert kernels.compare(SCALED, SOUND_STAGING)["equal"]
    assert named(kernels.compare(SCALED, port)) == [(kernels.site(port, code), "element")]


def test_a_copy_from_the_spare_buffer(kernels):
    site = kernels.site(SPARE_BUFFER, "out, other")
    assert named(kernels.compare(ROOTS, SPARE_BUFFER)) == [(site, "stale")]


def test_a_race_that_came_out_right_is_no_agreement(kernels):
    report = kernels.compare(SUMS, LUCKY)
    assert not report["equal"] and named(report) == [(kernels.site(LUCKY, "parts[t] ="), "race")]


def test_a_race_within_a_warp_is_no_agreement(kernels):
    report = kernels.compare(SCALED, UNJOINED)
    assert not report["equal"] and named(report) == [(kernels.site(UNJOINED, "scales[n"), "race")]


def test_a_sum_that_starts_from_unstored_memory_is_no_agreement(kernels):
    report = kernels.compare(SCALED, UNCLEARED)
    assert not report["equal"] and "`result` gets none" in report["suspects"][0]["charge"]


CRASHING = """#include <stdio.h>
__global__ void gather(const float *x, const int *from, float *out) {
    int i = threadIdx.x;
    long long place = from[i] * STRIDE;
    out[i] = 2 * x[place];
}
int main() {
    float *x, *out;
    int *from, places[64] = {};
    places[37] = 3;
    cudaMalloc(&x, 256), cudaMalloc(&out, 256), cudaMalloc(&from, 256);
    cudaMemset(x, 1, 256);
    cudaMemcpy(from, places, 256, cudaMemcpyHostToDevice);
    gather<<<1, 64>>>(x, from, out);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.parametrize("compiler", ["emulated", GPU])
def test_after_a_crash_it_shows_the_thread_its_statement_and_the_address(work, compiler):
    for name, stride in ("sound", "1LL"), ("wild", "(1LL << 40)"):
        source = work.write("k.cu", CRASHING.replace("STRIDE", stride))
        work.cli("cc", "--auto=gather", *COMPILERS[compiler], source, "-o", name)
        work.run(f"./{name}", env={"DIAG_OUT": f"{name}.diag"}, status=None)
    report = " ".join(work.cli("diff", "sound.diag", "wild.diag", status=1).stdout.split())
    assert "thread 37 of block 0 stopped after k.cu:4" in report
    assert f"about to read x[{3 << 40}], " in report and ", in k.cu:5" in report
    with pytest.warns(UserWarning):
        assert diaggen.compare("sound.diag", "wild.diag")["suspects"][0]["kind"] == "bounds"
