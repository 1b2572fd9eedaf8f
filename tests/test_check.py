"""diaggen/check.h and diaggen/device.h."""

import re

import pytest
from support import GPU, ON, ROOT

DEVICES = ROOT / "examples/host/devices.cu"
FAILURES = """#include <diaggen/check.h>
__global__ void poke(int *at) { if (at) *at = 1; }
template <int A, int B> cudaError_t code() { return cudaError_t(A % B); }
int main(int, char **arguments) {
    char *memory;
    puts("before");
    switch (*arguments[1]) {
    case 'm': CUDA_CHECKRESULT(cudaMalloc(&memory, size_t(1) << 60)); break;
    case 's': CUDA_SAFECALL(cudaMalloc, &memory, size_t(1) << 60); break;
    case 't': CUDA_CHECKRESULT(code<10 % 7, 2>()); break;
    case 'n': cudaMalloc(&memory, size_t(1) << 60), CUDA_SAFECALL(cudaGetLastError); break;
    case 'c': DIAG_LAUNCH(poke, 1, 5000, nullptr); DIAG_CHECK_LAUNCH(); break;
    case 'x': DIAG_LAUNCH(poke, 1, 1, (int *)16); DIAG_CHECK_LAUNCH(); break;
    case 'z': CUDA_CHECKRESULT(cudaError_t(arguments[1][1] * 8)); break;
    default: DIAG_LAUNCH(poke, 1, 1, nullptr); DIAG_CHECK_LAUNCH();
    }
    puts("after");
}
"""


@pytest.mark.parametrize("compiler", ["emu", GPU])
def test_a_failure_names_the_call_its_place_and_its_meaning(work, compiler):
    program = work.build(compiler, work.write("k.cu", FAILURES))
    no_memory = "failed with error 2, cudaErrorMemoryAllocation: out of memory\n"
    expected = {
        "m": f"k.cu:8: cudaMalloc(&memory, size_t(1) << 60) {no_memory}",
        "s": f"k.cu:9: cudaMalloc(&memory, size_t(1) << 60) {no_memory}",
        "t": "k.cu:10: code<10 % 7, 2>() failed with error 1, cudaErrorInvalidValue: invalid arg",
        "n": f"k.cu:11: cudaGetLastError() {no_memory}",
        "c": "k.cu:12: the last launch, or an unchecked call before it, failed with error ",
    }
    for case, message in expected.items():
        done = work.run(program, case, status=1)
        assert (done.stdout, done.stderr[: len(message)]) == ("before\n", message)
    assert "error 256" in work.run(program, "z ", status=1).stderr  # as a status, that would be 0
    assert work.run(program, "fine").stdout == "before\nafter\n"


@pytest.mark.gpu
def test_a_launch_is_waited_for_only_under_debugoutput(work):
    source = work.write("k.cu", FAILURES)
    assert work.run(work.build("gpu", source), "x").stderr == ""
    errors = work.run(work.build("gpu", source, ON), "x", status=1).stderr
    assert errors.startswith("k.cu:13: a running kernel failed with error 700, cudaErrorIllegalAd")


def test_the_report_under_emulation_and_into_a_file(work):
    program = work.build("emu", DEVICES, "-std=c++17")
    report = work.run(program).stdout
    assert report.startswith("C++ version: 201703\nDevices: 0\nThis build has -DDEVICEEMU")
    assert work.run(program, "report").stdout == ""
    assert (work / "report").read_text() == report
    assert "cannot open a/b: No such file" in work.run(program, "a/b", status=1).stderr
    assert "No space left" in work.run(program, "/dev/full", status=1).stderr


@pytest.mark.parametrize("compiler", ["nvcc", GPU])
def test_the_report_with_no_gpu(work, compiler):
    done = work.run(work.build(compiler, DEVICES), env={"CUDA_VISIBLE_DEVICES": ""}, status=1)
    missing = "GPU" if compiler == "gpu" else "(GPU|NVIDIA driver)"
    assert re.search(f"Devices: 0\nNo {missing} was found", done.stdout)


@pytest.mark.gpu
def test_the_report_agrees_with_nvidia_smi(work):
    report = work.run(work.build("gpu", DEVICES), env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}).stdout
    print(report)
    query = "--query-gpu=name,compute_cap,clocks.max.sm,memory.total,memory.reserved"
    listed = work.run("nvidia-smi", query, "--format=csv,noheader,nounits").stdout.splitlines()
    name, capability, clock, memory, reserved = listed[0].split(", ")
    fields = dict(re.findall(r"^ *(.+?): +(.+)", report.split("\nDevice 1")[0], re.MULTILINE))
    assert (fields["Devices"], fields["Device 0"]) == (str(len(listed)), name)
    assert (fields["Compute capability"], fields["Warp size"]) == (capability, "32")
    assert int(fields["Clock rate"].split()[0]) == pytest.approx(int(clock), rel=0.25)
    usable = int(memory) - int(reserved)
    assert int(fields["Global memory"].split()[0]) == pytest.approx(usable, rel=0.01)
    assert fields["Largest block"] == "1024 x 1024 x 64"
    assert fields["Largest grid"] == "2147483647 x 65535 x 65535"
