"""TraceWriter, recording and assert_close."""

import os
import sys
import textwrap

import numpy as np
import pytest
from support import GPU, ON, ROOT, zap

import diaggen
from diaggen.compare.records import parts
from diaggen.launcher.compilers import flags_for

TYPES = "f2 f4 f8 >f4 i1 i2 i4 i8 u1 u2 u4 u8 ?".split()


def written(name="ref.diag", **arrays):
    with diaggen.TraceWriter(name) as writer:
        for label, (array, axes) in arrays.items():
            writer.log(label, array, axes=axes)
    return name


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (65,), (5, 33), (2, 3, 32)])
def test_arrays_come_back_exactly(work, dtype, shape):
    dtype, axes = np.dtype(dtype), "jki"[: len(shape)]
    noise = np.random.default_rng(0).bytes(int(np.prod(shape)) * dtype.itemsize)
    array = np.frombuffer(noise, "u1" if dtype.kind == "b" else dtype).astype(dtype).reshape(shape)
    trace = diaggen.read_trace(written(x=(array.T, axes[::-1])))
    assert len(trace) == array.size
    expected = np.broadcast_to(array[tuple(trace[axis] for axis in axes)], len(trace))
    if dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(trace["value"], expected.astype(float))
    else:
        assert [int(n) % 2**64 for n in trace["integer"]] == [int(n) % 2**64 for n in expected]
    name = "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    assert set(trace["type"]) <= {name}
    assert all(not trace[axis].any() for axis in set("ijk") - set(axes))


def test_a_large_array_spans_chunks(work):
    array = np.arange(700_000.0).reshape(-1, 35)
    trace = diaggen.read_trace(written(x=(array, "ji")))
    assert (trace["value"] == array.ravel()).all()
    assert (trace["value"] == 35 * trace["j"] + trace["i"]).all()


def test_records_have_their_line_step_and_parts(work):
    with diaggen.TraceWriter(work / "ref.diag") as writer:
        line = sys._getframe().f_lineno + 1
        writer.log("é", [1, 2])
        writer.step(np.int64(3))
        writer.log("z", np.complex64(1 - 2j))
    assert diaggen.read_trace("ref.diag")[["label", "value", "i", "site", "step"]].tolist() == [
        ("é", 1, 0, f"{__file__}:{line}", 0),
        ("é", 2, 1, f"{__file__}:{line}", 0),
        ("z.re", 1, 0, f"{__file__}:{line + 2}", 3),
        ("z.im", -2, 0, f"{__file__}:{line + 2}", 3),
    ]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_tensors_keep_their_precision(work, device):
    torch = pytest.importorskip("torch")
    kinds = {"bfloat16": "bf16", "float16": "f16", "float8_e4m3fn": "f16", "float32": "f32"}
    for dtype, kind in kinds.items():
        tensor = torch.randn(3, 5, device=device, requires_grad=True).to(getattr(torch, dtype)).T
        trace = diaggen.read_trace(written(x=(tensor, "ij")))
        assert set(trace["type"]) == {kind}
        assert trace["value"].tolist() == tensor.float().flatten().tolist()


def test_numpys_own_bfloat16_is_taken(work):
    array = np.array([1.5, -3e38, 2.0**-133], pytest.importorskip("ml_dtypes").bfloat16)
    trace = diaggen.read_trace(written(x=(array, "i")))
    assert (set(trace["type"]), trace["value"].tolist()) == ({"bf16"}, list(map(float, array)))


@pytest.mark.parametrize(
    ("label", "array", "axes", "message"),
    [
        ("x", np.zeros((2, 3)), None, r"shape \(2, 3\), so axes needs 2 .* axes='ji'"),
        *(("x", np.zeros((2, 3)), axes, "axes needs 2") for axes in ["i", "ii", "xy", "ijk", 2]),
        ("x", np.zeros((1, 1, 1, 1)), "ijkl", "reshape"),
        ("a b", 1, "", "white space"),
        ("x", ["text"], "i", "no numbers"),
        ("x", [[1], [1, 2]], "ij", "cannot log this list"),
        ("x", np.ma.masked_invalid([np.nan]), "i", "masked"),
    ],
)
def test_wrong_logs_are_refused(work, label, array, axes, message):
    with (
        diaggen.TraceWriter("t.diag") as writer,
        pytest.raises(diaggen.DiaggenError, match=message),
    ):
        writer.log(label, array, axes=axes)


def test_a_reference_that_raised_never_agrees(work):
    with pytest.raises(ZeroDivisionError), diaggen.TraceWriter("cut.diag") as writer:
        writer.log("x", 1.0)
        writer.log("y", 1 / 0)
    with pytest.raises(AssertionError, match="has not ended"):
        diaggen.assert_close("cut.diag", written(x=(1.0, "")))
    with pytest.raises(diaggen.DiaggenError, match="closed"):
        writer.log("x", 1.0)
    with pytest.raises(diaggen.DiaggenError, match="cannot write"):
        diaggen.TraceWriter("no/folder.diag")


def test_pytest_shows_the_report(work):
    written("a.diag", y=([1.0, 2.0], "i"))
    written("b.diag", y=([1.0, 2.1], "i"))
    diaggen.assert_close("a.diag", "b.diag", rtol=0.1)
    work.write("test_it.py", "import diaggen\ndef test(): diaggen.assert_close('a.diag', 'b.diag')")
    output = work.run(sys.executable, "-m", "pytest", "test_it.py", status=1).stdout
    assert "First difference, at i=1" in output
    assert "api.py" not in output


ROWS = """#include <diaggen/emu.h>
static __global__ void scale_rows(const float *x, float *y, int width) {
    int col = threadIdx.x, row = threadIdx.y;
    float total = 0;
    for (int n = 0; n < width; n++) total += x[row * width + n];
    float share = 0;
    if (col < width) share = x[row * width + col];
    share /= total + BUG;
    y += row * width;
    if (col < width) y[col] = 100 * share;
}
extern "C" void run(const float *x) {
    float *in, *out;
    cudaMalloc(&in, 96), cudaMalloc(&out, 96);
    cudaMemcpy(in, x, 96, cudaMemcpyHostToDevice);
    DIAG_LAUNCH(scale_rows, 1, dim3(8, 4), in, out, 6);
}
"""
PRELUDE = """import ctypes, diaggen, numpy as np, os, pytest
x = np.arange(1, 25, dtype="f4").reshape(4, 6)
def run(library): ctypes.CDLL(library).run(x.ctypes)
with diaggen.TraceWriter("ref.diag") as ref:
    ref.log("total", x.sum(1), axes="j")
    ref.log("share", x / x.sum(1)[:, None], axes="ji")
    ref.log("y", 100 * x / x.sum(1)[:, None], axes="ji")
"""


def library(work, compiler, name, bug=0, sets=("record",)):
    source = work.generate(ROWS, "rows.cu.j2", auto=["scale_rows"])
    shared = ["-shared", *["-Xcompiler"] * (compiler == "gpu"), "-fPIC"]
    work.compile(compiler, source, *shared, *flags_for(sets, "gcc"), f"-DBUG={bug}", "-o", name)


def python(work, script, **settings):
    work.write("script.py", PRELUDE + textwrap.dedent(script))
    return work.run(sys.executable, "script.py", **settings)


@pytest.mark.parametrize("compiler", ["emu", GPU])
@pytest.mark.parametrize("flags", ["record", "trace"])
@pytest.mark.parametrize("loaded", ["", "ctypes.CDLL('./wrong.so')"], ids=["inside", "before"])
def test_an_unedited_kernel_is_checked_in_the_same_process(work, compiler, flags, loaded):
    library(work, compiler, "wrong.so", bug=1, sets=[flags])
    library(work, compiler, "right.so", sets=[flags])
    script = f"""
        {loaded}
        environment = dict(os.environ)
        with diaggen.recording("100%.diag", select="*"):
            run("./wrong.so")
        with pytest.raises(AssertionError) as failure:
            diaggen.assert_close("ref.diag", "100%.diag")
        print(failure.value)
        with diaggen.recording("100%.diag", select="*"):
            run("./right.so")
        diaggen.assert_close("ref.diag", "100%.diag")
        with diaggen.recording("some.diag", select="i=1:2, j=3", labels=["sh*", "y"]):
            run("./right.so")
            run("./wrong.so")
        trace = diaggen.read_trace("some.diag")
        assert {{*trace["label"]}} == {{"share", "y"}} and len(trace) == 2 * 2 * 5
        assert dict(os.environ) == environment
    """
    report = python(work, script).stdout
    assert "52 pairs compared, 48 differing, 0 unmatched" in report
    assert "at each variable's last value" in report
    first = report.split("First difference")[1].splitlines()
    assert first[1].endswith("script.py:6") and first[2].endswith("rows.cu.j2:8")


def test_a_recording_in_which_nothing_records_is_an_error(work):
    library(work, "emu", "prints.so", sets=["print"])
    library(work, "emu", "records.so")
    script = """
        def refused(message, *path, work=lambda: None, **settings):
            with pytest.raises(diaggen.DiaggenError, match=message):
                with diaggen.recording(*path or ["t.diag"], **settings):
                    work()
        refused("nothing could record", work=lambda: run("./prints.so"))
        refused("nothing was recorded", labels=["typo"], work=lambda: run("./records.so"))
        refused("cannot read", select="q=1")
        refused("32-bit", select="i=9999999999")
        refused("labels must", labels=["a b"])
        refused("cannot write", "no/folder.diag")
        refused("under way", work=lambda: diaggen.recording("u.diag").__enter__())
        os.environ["DIAG_ONLY"] = "inf"
        refused("cannot use DIAG_ONLY=inf")
        del os.environ["DIAG_ONLY"]
        with pytest.raises(KeyError), diaggen.recording("t.diag", labels=["typo"]):
            ctypes.CDLL("./records.so").diag_record_step(2)
            raise KeyError
        with diaggen.recording("t.diag"):
            run("./records.so")
        trace = diaggen.read_trace("t.diag")
        assert {*zip(trace["i"], trace["j"], trace["step"])} == {(0, 0, 0)}
    """
    python(work, script)


COLUMNS = """int main(void) {
    float rate = 1;
    rate = 0.5f;
    for (int col = 0; col < 40; col++) {
        float sum = 0;
        for (int lev = 0; lev < 3; lev++) {
            float term = rate * (col + lev);
            sum += term;
        }
    }
}"""


@pytest.mark.parametrize("how", [[], ["--print"]], ids=["recorded", "printed"])
@pytest.mark.parametrize("part", [parts.PART, 50])
def test_arrays_pair_with_each_variables_last_value(work, monkeypatch, how, part):
    monkeypatch.setattr(parts, "PART", part)
    point = ["--auto=main", "--point=i=col,k=lev", *how]
    work.cli("cc", *point, "gcc", "-DIDEBUG=DIAG_ALL", work.write("k.c", COLUMNS), "-o", "k")
    printed = work.run("./k").stdout
    kernel = work.write("k.txt", printed) if how else "trace.diag"
    term = 0.5 * np.add.outer(np.arange(40), np.arange(3))
    arrays = {"rate": (0.5, ""), "term": (term, "ik"), "SUM": (term.sum(1), "i")}
    for sides in slice(None), slice(None, None, -1):
        result = diaggen.compare(*(written(**arrays), kernel)[sides])
        assert (result["equal"], result["compared"]) == (True, 1 + 120 + 40)

    early = diaggen.compare(written(sum=(term[:, 0], "i")), kernel)["first_difference"]
    assert (early["candidate"]["site"], early["candidate"]["value"]) == ("k.c:8", 1.5)
    assert diaggen.compare(written(sum=(np.r_[term.sum(1), 0], "i")), kernel)["unmatched"] == 1
    report = work.cli("diff", written(**arrays, summ=(1.0, "")), kernel, status=1).stdout
    assert "recorded no variable summ" in report
    report = work.cli("diff", written(sum=(term.sum(1)[:30], "i")), kernel).stdout
    assert "no array has, unchecked: sum" in report


def traced_loop(work, body, launches="1"):
    """A trace of that statement at eight points, once for each value of `a`."""
    source = f"""void f(float a) {{ float y[8]; for (int i = 0; i < 8; i++) {body}; (void)y; }}
    int main(void) {{ float all[] = {{{launches}}};
        for (unsigned n = 0; n < sizeof all / 4; n++) f(all[n]); }}"""
    work.cli("cc", "--auto=f", "--point=i=i", "gcc", work.write("k.c", source), "-o", "k")
    work.run("./k")
    return "trace.diag"


@pytest.mark.parametrize("unmasked", [2.0, 0.0])
def test_a_mask_does_not_loosen_the_tolerance(work, unmasked):
    reference = written(y=(np.float32([unmasked, -1e9] * 4), "i"))
    assert (
        diaggen.compare(reference, traced_loop(work, "y[i] = i % 2 ? -1e9f : 3"))["differing"] == 4
    )


@pytest.mark.parametrize(
    ("launches", "differing", "unmatched"), [("1, 2, 3", 0, 0), ("9, 2, 3", 8, 0), ("3", 0, 16)]
)
def test_each_step_counts_though_the_kernel_marks_none(work, launches, differing, unmatched):
    with diaggen.TraceWriter("ref.diag") as writer:
        for step in 1, 2, 3:
            writer.step(step)
            writer.log("y", np.full(8, step, "f4"))
    result = diaggen.compare("ref.diag", traced_loop(work, "y[i] = a", launches))
    assert (result["differing"], result["unmatched"]) == (differing, unmatched)


def test_what_a_pass_left_unchecked_is_a_warning(work):
    with diaggen.TraceWriter("ref.diag") as writer:
        writer.log("y", np.zeros(5, "f4"))
        writer.log("y", np.ones(5, "f4"))
    with pytest.warns(UserWarning) as caught:
        diaggen.assert_close("ref.diag", traced_loop(work, "y[i] = a"))
    again, beyond = (str(each.message) for each in caught if each.category is UserWarning)
    assert "logged again" in again and beyond.startswith("k.c:1: this stores `y` at points")


def test_logs_in_a_loop_pair_with_as_many_printed_probes(work):
    with diaggen.TraceWriter("ref.diag") as writer:
        for value in 1.0, 2.0:
            writer.log("x", value)
    result = diaggen.compare("ref.diag", work.write("k.txt", zap("x", 9.0) + zap("x", 2.0)))
    assert (result["compared"], result["differing"]) == (2, 1)


def test_pytorchs_narrow_reals_are_told_apart(work):
    template = """struct Narrow { unsigned short x; struct from_bits_t {};
    static from_bits_t from_bits() { return {}; } };
    struct Half : Narrow { Half(unsigned short b, from_bits_t) { x = b; }
        operator float() const { return x == 0x3c00 ? 1 : 2; } };
    struct Brain : Narrow { Brain(unsigned short b, from_bits_t) { x = b; }
        operator float() const { return x == 0x3f80 ? 1 : 2; } };
    int main() { Half h = Half(0x4000, {}); Brain b = Brain(0x4040, {}); }"""
    trace = work.trace(template, "c++11", ON, auto=["main"])
    assert [(float(r.value), r.type) for r in trace] == [(2, "f16"), (3, "bf16")]


@pytest.mark.gpu
@pytest.mark.parametrize("bug", [1, 0])
def test_the_pytorch_example(work, bug):
    pytest.importorskip("torch")
    environment = {"BUG": str(bug), "PYTHONPATH": os.pathsep.join(sys.path)}
    script = f"import runpy\ntry: runpy.run_path({str(ROOT / 'examples/pytorch/check.py')!r})\n"
    script += "except AssertionError as failure: print(failure)"
    output = work.run(sys.executable, "-c", script, env=environment).stdout
    print(output)
    if bug:
        first = output.split("First difference")[1].splitlines()
        assert "variance" in first[1] and first[2].endswith("layer_norm.cu:25")
    else:
        assert output == "The kernel agrees with PyTorch.\n"


SOFTPLUS = """extern "C" __global__ void softplus(const float *x, float *y) {
    const int n = blockIdx.x * blockDim.x + threadIdx.x;
    float grown = x[n];
    grown = expf(grown - BUG);
    y[n] = log1pf(grown);
}"""


@pytest.mark.gpu
@pytest.mark.parametrize("bug", [1, 0])
def test_a_cupy_kernel_is_checked_through_printing(work, bug):
    pytest.importorskip("cupy")
    script = f"""
        import cupy
        source = diaggen.expand("softplus.cu", auto=["softplus"])
        options = ("-DDEBUGOUTPUT", "-DIDEBUG=DIAG_ALL", "-DBUG={bug}")
        x = cupy.linspace(-3, 3, 128, dtype="f4")
        cupy.RawKernel(source, "softplus", options)((2,), (64,), (x, cupy.empty_like(x)))
        cupy.cuda.Device().synchronize()
        with diaggen.TraceWriter("ref.diag") as ref:
            ref.log("grown", cupy.exp(x))
            ref.log("y", cupy.log1p(cupy.exp(x)))
    """
    work.write("softplus.cu", SOFTPLUS)
    result = diaggen.compare("ref.diag", work.write("gpu.txt", python(work, script).stdout))
    assert (result["compared"], result["equal"]) == (256, not bug)
    assert not bug or result["first_difference"]["candidate"]["site"] == "softplus.cu:4"
