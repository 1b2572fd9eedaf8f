"""What only a real GPU shows of the recorder."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from test_record_endings import RECORD, TRACE, read, waiting

pytestmark = pytest.mark.gpu
EVERYWHERE = {"DIAG_SELECT": "*"}
HEADERS = "#include <diaggen/record.h>\n#include <stdio.h>\n#include <unistd.h>\n"


def build(work, template, *flags):
    return work.build("gpu", work.generate(HEADERS + template, check=False), "-O2", *flags)


def test_divergent_warps_and_irregular_points(work):
    template = """__device__ __noinline__ void note(int n, long long wide) {
            {{ DIAG_POINT(i="n * 7919 % 4096", j="n % 3", k="-n") }}{{ DIAG("wide") }}
        }
        __global__ void kernel() {
            const int n = blockIdx.x * 128 + threadIdx.y * 16 + threadIdx.x;
            {{ DIAG_POINT(i="n") }}
            if (n % 5 == 1) { {{ DIAG("(short)-n", label="one") }} }
            else if (n % 5 < 4) { {{ DIAG("n + 0.5", label="other") }} }
            for (int round = 0; round < n % 4; round++) note(n, -((long long)n << 33) - round);
        }
        int main() { DIAG_BEGIN(); kernel<<<32, dim3(16, 8)>>>(); DIAG_END(); }"""
    work.run(build(work, template, *RECORD), env={**EVERYWHERE, "DIAG_BUFFER_MB": "1"})
    trace, said = read()
    expected = [("one", -n, n, 0, 0) for n in range(4096) if n % 5 == 1]
    expected += [("other", n + 0.5, n, 0, 0) for n in range(4096) if n % 5 in (0, 2, 3)]
    for n in range(4096):
        expected += [("wide", -(n << 33) - r, n * 7919 % 4096, n % 3, -n) for r in range(n % 4)]
    assert (said, sorted(trace[["label", "value", "i", "j", "k"]].tolist())) == (
        "",
        sorted(expected),
    )


@pytest.mark.parametrize("block", ["dim3(256)", "dim3(16, 16)"])
def test_full_warps_take_under_six_bytes_a_record(work, block):
    template = """__global__ void kernel() { {{ DIAG("1.5f") }} }
        int main() { DIAG_BEGIN(); kernel<<<dim3(64, 64), BLOCK>>>(); DIAG_END(); }"""
    work.run(build(work, template.replace("BLOCK", block), *RECORD), env=EVERYWHERE)
    assert len(set(read()[0][["i", "j"]].tolist())) == 1 << 20
    assert os.path.getsize("trace.diag") < 6 << 20


def test_there_is_no_limit_at_16383_sites(work):
    template = """{% for f in range(170) %}__global__ void k{{ f }}() {
        {% for n in range(100) %}{{ DIAG(n ~ "", label="v" ~ (100 * f + n)) }}{% endfor %} }
        {% endfor %}
        int main() { {% for f in range(170) %}k{{ f }}<<<1, 1>>>();{% endfor %} }"""
    work.run(build(work, template, *TRACE))
    assert read()[0]["label"].tolist() == [f"v{n}" for n in range(17_000)]


def test_a_whole_run_needs_no_begin_and_outlasts_a_reset(work):
    template = """__global__ void kernel(int n) { {{ DIAG("n") }} }
        int main() {
            if (!fork()) return cudaFree(nullptr); // which fails if CUDA was started before main
            kernel<<<1, 3>>>(1); cudaDeviceSynchronize(); cudaDeviceReset();
            DIAG_STEP(5);
            kernel<<<1, 2>>>(2); cudaDeviceSynchronize(); cudaDeviceReset();
        }"""
    assert work.run(build(work, template, *TRACE)).stderr == ""
    trace, said = read()
    assert (said, trace[["value", "step"]].tolist()) == ("", [(1, 0)] * 3 + [(2, 5)] * 2)


def test_a_launch_that_the_recorder_did_not_see_is_reported(work):
    work.write(
        "unseen.cu", "void launch(void *kernel) { cudaLaunchKernel(kernel, 1, 1, nullptr); }"
    )
    template = """__global__ void kernel() { {{ DIAG("1") }} }
        void launch(void *);
        int main(int count, char **) {
            launch((void *)kernel), cudaDeviceSynchronize();
            if (count > 1) kernel<<<1, 1>>>();
        }"""
    program = build(work, template, *TRACE, "unseen.cu")
    assert "no launch was seen" in work.run(program).stderr
    work.run(program, "again")
    assert (len(read()[0]), "before any launch was seen" in read()[1]) == (1, True)


SPIN = """__device__ void spin(double seconds) {
    for (const long long start = clock64(); clock64() - start < seconds * 1.5e9;) {}
}
"""


def test_a_hanging_kernels_records_reach_the_file(work):
    template = """__global__ void kernel() { {{ DIAG("1") }} spin(20); }
        int main() { DIAG_BEGIN(); kernel<<<3, 50>>>();
            puts("launched"), fflush(stdout); DIAG_END(); }"""
    with waiting(build(work, SPIN + template, *RECORD, "-DIDEBUG=DIAG_ALL"), "") as process:
        deadline = time.monotonic() + 10
        while len(read()[0]) < 150 and time.monotonic() < deadline:
            time.sleep(0.1)
        assert process.poll() is None
        process.kill()
    assert len(read()[0]) == 150


def test_a_kernel_does_not_wait_for_ever_on_a_stopped_host(work):
    template = """__global__ void kernel() { spin(0.5);
        for (int n = 0; n < 2000; n++) { {{ DIAG("n") }} } }
        int main() {
            DIAG_BEGIN();
            kernel<<<8, 256>>>();
            puts("launched"), fflush(stdout);
            DIAG_STEP(1);
            kernel<<<1, 32>>>();
            DIAG_END();
        }"""
    program = build(work, SPIN + template, *RECORD, "-DIDEBUG=DIAG_ALL")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIAG_BUFFER_MB", "1")
        with waiting(program, "") as process:
            process.send_signal(signal.SIGSTOP)
            time.sleep(30)
            process.send_signal(signal.SIGCONT)
            assert process.wait(30) == 0
    trace, said = read()
    assert "gave up waiting" in said
    assert np.count_nonzero(trace["step"] == 1) == 64_000


@pytest.mark.parametrize("kind", ["cudaStreamDefault", "cudaStreamNonBlocking"])
@pytest.mark.parametrize("flags", [RECORD, TRACE], ids=["record", "trace"])
def test_a_capture_stays_valid(work, kind, flags):
    template = """#include <diaggen/timers.h>
        __global__ void kernel(int n) { {{ DIAG("n") }} }
        int main() {
            cudaStream_t stream; cudaGraph_t graph; cudaGraphExec_t ready;
            cudaStreamCreateWithFlags(&stream, KIND);
            cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
            DIAG_BEGIN();
            kernel<<<1, 1, 0, stream>>>(1);
            DIAG_FLUSH(); DIAG_STEP(3);
            TIME_KERNEL(kernel<<<1, 1, 0, stream>>>(2));
            DIAG_TIME_KERNEL_ON(stream, kernel<<<1, 1, 0, stream>>>(3));
            if (cudaStreamEndCapture(stream, &graph)) return 1;
            if (cudaGraphInstantiate(&ready, graph)) return 1;
            cudaGraphLaunch(ready, stream), cudaGraphLaunch(ready, stream);
            DIAG_END();
            return cudaGetLastError();
        }"""
    done = work.run(build(work, template.replace("KIND", kind), *flags, "-DUSE_TIMERS"))
    assert "is being captured" in done.stderr
    trace, said = read()
    assert (said, trace["value"].tolist()) == ("", [1, 2, 3] * 2)


def test_the_end_waits_for_a_stream_that_blocks_no_other(work):
    template = """__global__ void kernel() { spin(0.5); {{ DIAG("1") }} }
        int main() {
            cudaStream_t stream;
            cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
            DIAG_BEGIN(); kernel<<<1, 1, 0, stream>>>(); DIAG_END();
            _exit(0);
        }"""
    work.run(build(work, SPIN + template, *RECORD))
    assert (len(read()[0]), read()[1]) == (1, "")


def test_an_error_from_before_the_beginning_is_named(work):
    template = """__global__ void kernel(int *at) { *at = 1; {{ DIAG("1") }} }
        int main() { kernel<<<1, 1>>>((int *)16);
            DIAG_BEGIN(); DIAG_END(); return !cudaGetLastError(); }"""
    said = work.run(build(work, template, *RECORD)).stderr
    assert "before recording began: an illegal memory access" in said
    assert "before recording began" in read()[1]


def test_a_build_with_no_host_side_says_that_it_cannot_record(work):
    pytest.importorskip("cupy")
    work.generate('extern "C" __global__ void kernel() { {{ DIAG("1") }} }')
    script = """import cupy, sys
cupy.RawKernel(open("k.cu").read(), "kernel", tuple(sys.argv[1:]), backend="nvcc")((1,), (64,), ())
cupy.cuda.Device().synchronize()"""
    flags = work.cli("flags", "record").stdout.split()
    done = subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True)
    assert "which CuPy leaves out" in done.stderr
