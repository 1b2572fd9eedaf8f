"""HIP, which is only compiled, and OpenCL, which runs on pocl."""

import random
import struct

import pytest
from support import ON, ROOT, need, records

import diaggen

HIPCC = ["hipcc", "--offload-arch=gfx90a", "-Wall", "-Wextra", "-Werror"]
# One body for both languages. Its probes are of every kind.
BODY = """
    int ig = I, jg = J, k = 1;
    float x = data[ig] + 0.1f, column[3] = {x, -x, 0};
    double tiny = 5e-324, third = x / 3.0;
    unsigned long big = 18446744073709551615UL;
    signed char small = -3;
    if (x > 0.5f) data[ig] = column[2] = 2 * x;
    column[0]++;
    {{ DIAG("x", "tiny", "third", "big", "small", "x / column[2]") }}
    {{ DIAG("column", count="3", when="k > 0") }}
    {{ DIAGOUTPUT1("column") }} {{ DIAGOUTPUT2("column") }} {{ kDIAGOUTPUT1i("k") }}
    //$DIAG("-0.0f * k", label="zero")
"""
OPENCL = "#define I get_global_id(0)\n#define J get_global_id(1)\n"
OPENCL += "__kernel void probed(__global float *data) {" + BODY + "}"
CUDA = "#define I threadIdx.x\n#define J threadIdx.y\n"
CUDA += "__global__ void probed(float *data) {" + BODY + "}"
MAIN = """
int main() {
    float data[8];
    for (int n = 0; n < 8; n++) data[n] = 0.25f * n;
    DIAG_LAUNCH(probed, 1, dim3(4, 1), data);
}"""


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    need("clinfo")  # which stands for pocl and the headers, installed with it
    return tmp_path_factory.mktemp("opencl") / "run"


@pytest.fixture
def on_pocl(work, runner):
    if not runner.exists():
        work.compile("c", ROOT / "examples/opencl/run.c", "-lOpenCL", "-o", runner)

    def run(source, flags, width=4, **settings):
        flags = f"-cl-std=CL1.2 -Werror {flags}"
        return work.run(runner, source, "probed", width, 1, flags, **settings)

    return run


@pytest.mark.parametrize("auto", [[], ["probed"]])
@pytest.mark.parametrize("selectors", ["", "-DIDEBUG=3 -DKDEBUG=2", "-DIDEBUG=DIAG_ALL"])
def test_opencl_prints_the_lines_that_cuda_does(work, on_pocl, auto, selectors):
    work.write("k.cl", work.expand(OPENCL, "k", lang="opencl", auto=auto, strict=True))
    work.write("k.cu", work.expand(CUDA + MAIN, "k", auto=auto, strict=True))
    flags = [ON, *selectors.split()]
    program = work.build("emu", "-include", "diaggen/emu.h", "k.cu", *flags)
    *printed, total = on_pocl("k.cl", " ".join(flags)).stdout.splitlines()
    assert sorted(printed) == sorted(work.run(program).stdout.splitlines())
    assert len(printed) >= 11
    assert on_pocl("k.cl", "-w").stdout == total + "\n"


def test_opencl_spells_reals_exactly(work, on_pocl):
    rng = random.Random(0)
    doubles = [
        0,
        1,
        2**52,
        2**63 - 2**52 - 1,
        2**63 - 2**52,
        *(rng.getrandbits(64) for _ in range(300)),
    ]
    ties = (n + 0.5**18 for n in (0, 1, 2, 3))
    doubles += [struct.unpack("Q", struct.pack("d", x))[0] for x in (*ties, 1e23, 1e100, 9.5e-100)]
    source = f"""__constant ulong bits[] = {{ {", ".join(f"{n}UL" for n in doubles)} }};
    kernel void probed(global float *data) {{ for (int n = 0; n < {len(doubles)}; n++) {{
        //$DIAG("as_double(bits[n])", "as_float((uint)bits[n])")
    }} }}"""
    output = on_pocl(work.generate(source, "k.cl.j2"), ON, width=1).stdout
    values = [
        struct.unpack(kind, struct.pack("Q", n)[: struct.calcsize(kind)])[0]
        for n in doubles
        for kind in "df"
    ]
    assert [r.value.replace("-nan", "nan") for r in records(output)] == [
        f"{x:.17e}" for x in values
    ]


def test_automatic_probes_take_opencls_own_types(work, on_pocl):
    source = """typedef struct { float a; } box;
    static float twice(float x) { float y = 2 * x; return y; }
    kernel void probed(global float *data) {
        local float tile[2];
        float3 v = (float3)(1, 2, 3); uchar8 bytes = (uchar8)(7); box one = {1}, other;
        event_t copied = async_work_group_copy(tile, data, 1, 0);
        wait_group_events(1, &copied);
        other = one; other.a = twice(v.z); v.xy = (float2)(twice(2), 5);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (other.a) data[0] = bytes.s7;
    }\n"""
    work.generate(source, "k.cl.j2", auto=["*"], point="i=get_global_id(0)+5", strict=True)
    work.run("clang", "-cl-std=CL1.2", "-pedantic", "-Werror", "-fsyntax-only", ON, "k.cl")
    trace = records(on_pocl("k.cl", f"{ON} -DIDEBUG=5", width=1).stdout)
    assert [(r.label, float(r.value)) for r in trace] == [
        *[("v.x", 1), ("v.y", 2), ("v.z", 3), *[("bytes", 7)] * 8, ("y", 6), ("other.a", 6)],
        *[("y", 4), ("v.xy.x", 4), ("v.xy.y", 5), ("if", 1), ("data", 7)],
    ]


def test_a_kernel_may_have_a_head_in_each_branch(work, on_pocl):
    source = "#ifdef MORE\nkernel void probed(global float *d, int n) {\n#else\n"
    source += "kernel void probed(global float *d) {\n#endif\nd[0] = 1;\n}\n"
    work.generate(source, "k.cl.j2", auto=["probed"], strict=True)
    assert [r.site for r in records(on_pocl("k.cl", ON).stdout)] == ["k.cl.j2:6"]


@pytest.mark.parametrize("call", ["select(n, 0, 0, 0, 0)", "cross(&n, &n, &n)", "half_step(&n)"])
def test_opencls_names_do_not_vouch_for_a_c_function(work, call):
    template = f'#include "unseen.h"\nvoid f(int n) {{ {{{{ DIAG("{call}") }}}} }}'
    assert work.codes(template) == ["uncertain-effect"]


def test_what_opencl_cannot_do_is_named(work, on_pocl):
    source = work.generate(OPENCL, "k.cl.j2")
    assert "OpenCL cannot record" in on_pocl(source, f"{ON} -DDIAG_RECORD", status=1).stderr
    assert "--lang opencl" in on_pocl(work.generate(OPENCL, "k.h.j2"), ON, status=1).stderr
    (found,) = work.check('void f() { {{ DIAG_STEP("1") }} }', "k.cl.j2")
    assert found.severity == "error"


HIP_TYPES = """#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
__host__ __device__ float twice(float x) { float y = 2 * x; return y; }
__global__ void typed(__half *h, hip_bfloat16 *b, float4 *v, float3 *t) {
    h[0] = h[1]; b[0] = b[1]; v[0] = v[1]; v[0].x = twice(v[1].y);
    //$DIAG("h[0]", "b[0]", "v[0]", "t[0]", "v[0].y", "threadIdx.x", "hipBlockIdx_x")
}
int main() {
    hip_bfloat16 brain = hip_bfloat16(twice(3));
    float3 triple = make_float3(1, 2, 3);
    //$DIAG("triple.y")
    return float(brain) != 2 * triple.z;
}
"""


def test_hip_compiles_for_an_amd_gpu(work):
    flags = work.cli("flags", "print", "exact", "--compiler=hipcc").stdout.split()
    work.generate("#include <hip/hip_runtime.h>\n" + CUDA, "k.hip.j2", auto=["*"], strict=True)
    device = ["--cuda-device-only", "-S", "-emit-llvm", "-Wno-unused-command-line-argument"]
    work.run(*HIPCC, *device, *flags, "k.hip", "-o", "k.ll")
    code = (work / "k.ll").read_text()
    for expected in "amdgcn", "hostcall", "%25.17e", "workgroup.id.x", ".hip.j2:":
        assert expected in code
    work.run(*HIPCC, *device, "-w", "k.hip", "-o", "k.ll")
    assert "%25.17e" not in (work / "k.ll").read_text()


def test_cc_runs_hipcc_and_its_host_code_prints(work):
    need("hipcc")
    source = work.write("k.hip", HIP_TYPES)
    assert work.cli("cc", "--print", "--auto=*", *HIPCC, source, "-o", "k").stderr == ""
    assert [(r.label, float(r.value), r.type) for r in records(work.run("./k").stdout)] == [
        *[("y", 6, "f32"), ("brain", 6, "bf16"), ("triple.x", 1, "f32"), ("triple.y", 2, "f32")],
        *[("triple.z", 3, "f32"), ("triple.y", 2, "f32")],
    ]


def test_what_hip_cannot_do_is_named(work):
    source = work.write("k.hip", HIP_TYPES)
    assert "HIP cannot record" in work.cli("cc", "--auto=*", *HIPCC, source, status=2).stderr
    assert "HIP cannot record" in work.cli("flags", "record", "--compiler=hipcc", status=2).stderr
    work.write("out.hip", diaggen.expand(source))
    flags = work.cli("flags", "record", "--compiler=gcc").stdout.split()
    assert "cannot record" in work.run(*HIPCC, *flags, "-c", "out.hip", status=1).stderr


def test_cuda_under_nvcpp_is_named(work):
    source = work.generate('void f(int n) { {{ DIAG("n") }} }')
    macros = ["-D__NVCOMPILER", ON, "-E", source]
    assert "nvc++" in work.compile("c++11", "-D__CUDACC__", *macros, status=1).stderr
    work.compile("c++11", "-D__CUDACC__", "-D__NVCC__", *macros)
    work.write("plain.cu", "void f(int n) { n = 1; }")
    assert "nvc++" in work.cli("cc", "--auto=f", "nvc++", "-c", "plain.cu", status=2).stderr
