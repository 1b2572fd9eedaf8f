"""diaggen/buffers.h."""

import os
import resource
import signal

import numpy as np
import pytest
from support import GPU

from diaggen.paths import TEMPLATES

# Does one thing to a device buffer of 3 by 2 floats, and prints the buffer.
TOOL = """#include <diaggen/buffers.h>
int main(int, char **words) {
    float host[6] = {0, 1, 2, 3, 4, 5}, *device = nullptr;
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
    const std::string verb = words[1], name = words[2];
    const long width = atol(words[3]), height = atol(words[4]);
    float *data = words[5] ? nullptr : device;
    const bool done = verb == "export" ? export_cuda_buffer(data, width, height, 4, name)
                    : verb == "import" ? import_cuda_buffer(data, width, height, 4, name)
                    : verb == "save"   ? diag_export_cuda_npy(data, width, height, name)
                                       : diag_import_cuda_npy(data, width, height, name);
    print_cuda_buffer(device, 3, 2);
    return !done;
}
"""
START = np.arange(6, dtype=np.float32).reshape(2, 3)
UNTOUCHED = "0 1 2\n3 4 5\n"


@pytest.fixture(params=["emu", GPU])
def tool(request, work):
    program = work.build_once(request.param, TOOL)

    def run(verb, name, *shape, **settings):
        return work.run(program, verb, name, *(shape or (3, 2)), **settings)

    def refusal(*arguments, **settings):
        done = run(*arguments, status=1, **settings)
        assert done.stdout == UNTOUCHED
        assert done.stderr.startswith("diaggen: cannot ") and str(arguments[1]) in done.stderr
        return done.stderr

    run.refusal = refusal
    return run


def test_a_round_trip_through_numpy(tool, work):
    tool("export", "raw"), tool("save", "é 100%s.npy")
    assert (work / "raw").read_bytes() == START.tobytes()
    loaded = np.load("é 100%s.npy")
    assert (loaded.dtype, loaded.tolist()) == (START.dtype, START.tolist())
    (loaded / 4).tofile("raw"), np.save("new.npy", loaded / 4)
    quarters = "0 0.25 0.5\n0.75 1 1.25\n"
    assert tool("import", "raw").stdout == tool("load", "new.npy").stdout == quarters


def test_every_npy_version_and_fitting_shape_is_read(tool):
    for version, shape, size in ((1, 0), 6, (6, 1)), ((2, 0), (2, 1, 3), ()), ((3, 0), (2, 3), ()):
        with open("a.npy", "wb") as file:
            np.lib.format.write_array(file, (START + 1).reshape(shape), version)
        assert tool("load", "a.npy", *size).stdout == "1 2 3\n4 5 6\n"


def test_a_mismatched_array_is_refused(tool):
    for array, reason in [
        (START.astype(np.int32), "its type is '<i4', and the buffer's is '<f4'"),
        (START.astype(">f4"), "its type is '>f4'"),
        (np.zeros((2, 3), [("shape", "f4")]), "its type is a record"),
        (START.reshape(3, 2), "its shape is (3, 2), and the buffer's is (2, 3)"),
        (START.ravel(), "its shape is (6,)"),
        (np.asfortranarray(START), "Fortran order"),
    ]:
        np.save("a.npy", array)
        assert reason in tool.refusal("load", "a.npy")


def test_a_missing_short_or_long_file_is_refused(tool, work):
    np.save("a.npy", START + 1)
    whole = (work / "a.npy").read_bytes()
    for verb, content, reason in [
        ("import", whole[-23:], "it holds 23 bytes of data, and the buffer 24"),
        ("import", whole, "it holds 152 bytes"),
        ("load", whole[-24:], "not a .npy file"),
        ("load", whole[:-1], "it holds 23 bytes"),
        ("load", whole + b"\0", "it holds 25 bytes"),
        ("load", whole[:50], "cut short"),
        ("load", whole[:6] + b"\4" + whole[7:], "version 4"),
        ("load", whole[:6] + b"\2\0\xff\xff\xff\xff" + whole[10:], "header is damaged"),
    ]:
        assert reason in tool.refusal(verb, work.write("bad", content))
    assert "No such file" in tool.refusal("import", "missing")
    assert "not a regular file" in tool.refusal("load", ".")


def test_a_damaged_header_is_never_misread(work):
    program = work.build_once("emu", TOOL)
    np.save("a.npy", START + 1)
    whole = (work / "a.npy").read_bytes()
    for at in range(72):
        for byte in b"\0(9'":
            name = work.write("bad", whole[:at] + bytes([byte]) + whole[at + 1 :])
            done = work.run(program, "load", name, 3, 2, status=None)
            assert (done.returncode, done.stdout) in [(1, UNTOUCHED), (0, "1 2 3\n4 5 6\n")]


@pytest.mark.parametrize("verb", ["export", "import", "save", "load"])
def test_a_size_that_cannot_be_is_refused(tool, work, verb):
    name = work.write("old", "old")
    for shape in (2**32, 2**32), (2**62, 1), (-1, 1), (-3, -2), (0, -1):
        assert "negative or overflows" in tool.refusal(verb, name, *shape)
    assert "null pointer" in tool.refusal(verb, name, 3, 2, "null")
    tool.refusal(verb, name, 2**30, 2**30)
    assert (work / name).read_text() == "old"


def test_a_failed_export_leaves_the_old_file_and_no_other(work):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (140, 140))

    program, name = work.build_once("emu", TOOL), work.write("out/a.npy", "old")
    done = work.run(program, "save", name, 3, 2, status=1, preexec_fn=limit_file_size)
    assert done.stderr == "diaggen: cannot export to out/a.npy: File too large\n"
    assert (os.listdir("out"), (work / name).read_text()) == (["a.npy"], "old")


def test_an_export_keeps_links_and_modes_and_can_fill_a_pipe(tool, work):
    os.chmod(work.write("real", "old"), 0o600)
    os.symlink("real", "link")
    tool("export", "link")
    assert (os.path.islink("link"), os.stat("real").st_mode & 0o777) == (True, 0o600)
    assert (work / "real").read_bytes() == START.tobytes()
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        tool("export", "pipe")
        assert pipe.read() == START.tobytes()
    assert "No such file" in tool.refusal("export", "no/folder")
    assert "Is a directory" in tool.refusal("export", ".")


TYPES = {"bool": "?", "signed char": "b", "unsigned char": "B", "short": "h", "unsigned": "I"}
TYPES |= {"long long": "q", "size_t": "L", "float": "f", "double": "d", "long double": "g"}


def test_host_buffers_of_every_type_need_no_cuda(work):
    calls = "".join(f'copy<{kind}>("{code}.npy");' for kind, code in TYPES.items())
    source = f"""#include <diaggen/buffers.h>
        template <class T> void copy(std::string name) {{
            T data[2] = {{}};
            diag_import_c_npy(data, 2, 1, name), diag_export_c_npy(data, 1, 2, "new" + name);
            export_c_buffer(data, 2, 1, sizeof(T), name + ".raw");
            std::cout << std::hex, print_c_buffer(data, 2, 1);
        }}
        int main() {{ {calls} std::cout << 255 << ' ' << 1 / 3.0; }}"""
    arrays = {code: np.array([0, 100 / 3]).astype(code) for code in TYPES.values()}
    for code, array in arrays.items():
        np.save(f"{code}.npy", array)
    work.run("g++", f"-I{TEMPLATES}", work.write("k.cc", source))
    *printed, settings = work.run("./a.out").stdout.split("\n")
    assert settings == "ff 0.333333"
    for line, (code, array) in zip(printed, arrays.items(), strict=True):
        saved = np.load(f"new{code}.npy")
        assert (saved.dtype, saved.shape) == (array.dtype, (2, 1))
        shown = np.array(line.split(), np.longdouble).astype(code)
        for found in saved.ravel(), np.fromfile(f"{code}.npy.raw", code), shown:
            assert np.array_equal(found, array)


@pytest.mark.parametrize("compiler", ["nvcc", GPU])
def test_halves_and_work_on_another_stream(work, compiler):
    source = """#include <diaggen/buffers.h>
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        __global__ void late(__half *out) {
            for (int n = 0; n < 50; n++) __nanosleep(1000000);
            *out = __float2half(1.5f);
        }
        int main() {
            const __nv_bfloat16 brain = __float2bfloat16(-2.5f);
            print_c_buffer(&brain, 1, 1);
            __half *data = nullptr;
            cudaStream_t side;
            if (cudaMalloc(&data, sizeof *data)) return 0;
            cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
            late<<<1, 1, 0, side>>>(data);
            diag_export_cuda_npy(data, 1, 1, "half.npy"), print_cuda_buffer(data, 1, 1, std::cerr);
        }"""
    switches = ["-D__CUDA_NO_HALF_CONVERSIONS__", "-D__CUDA_NO_BFLOAT16_CONVERSIONS__"]
    done = work.run(work.build(compiler, work.write("k.cu", source), *switches))
    assert done.stdout == "-2.5\n"
    if compiler == "gpu":
        saved = np.load("half.npy")
        assert (done.stderr, saved.dtype, saved.tolist()) == ("1.5\n", np.float16, [[1.5]])


def test_arrays_of_arrays_and_a_redirected_standard_output(work):
    source = """#include <diaggen/buffers.h>
        int main() {
            volatile char rows[2][3] = {{'a', 'b', 'c'}, {'d', 'e', '\\n'}};
            print_c_buffer(rows, 3, 2), export_c_buffer(rows, 3, 2, 1, "/dev/stdout"), puts("end");
        }"""
    work.build("emu", work.write("k.cc", source))
    work.run("sh", "-c", "(echo start; ./program) > log")
    assert (work / "log").read_text() == "start\n97 98 99\n100 101 10\nabcde\nend\n"
