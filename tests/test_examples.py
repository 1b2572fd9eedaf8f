import shutil

import pytest
from support import ON, ROOT, need, records

POINT = ["-DIDEBUG=3", "-DKDEBUG=5"]
EXAMPLES = ["kernel.cu.j2", "sedimentation.cu.j2"]


def generate(work, name):
    return work.generate((ROOT / "examples" / name).read_text(), name, strict=True)


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("flags", [[], [ON]])
def test_examples_build_with_nvcc(work, name, flags):
    assert work.compile("nvcc", "-c", generate(work, name), *flags).stderr == ""


def test_the_small_example_on_the_cpu(work):
    source = generate(work, "kernel.cu.j2")
    trace = records(work.run(work.build("emu", source, ON, *POINT)).stdout)
    assert [(r.label, float(r.value)) for r in trace] == [
        ("x[n]", 0.75),
        ("y[n]", 1),
        ("result", 2.5),
    ]
    assert work.run(work.build("emu", source)).stdout == ""


def test_every_probe_of_the_column_example_fires(work):
    source = generate(work, "sedimentation.cu.j2")
    trace = records(work.run(work.build("emu", source, ON, *POINT)).stdout)
    assert len({record.site for record in trace}) == 7
    assert {record.point[:2] for record in trace} == {(3, 0)}


@pytest.mark.gpu
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_gpu_prints_what_the_cpu_does(work, name):
    source = generate(work, name)
    on_cpu = records(work.run(work.build("emu", source, ON, *POINT)).stdout)
    program = work.build("gpu", source, ON, *POINT)
    on_gpu = records(work.run(program).stdout)
    assert [r._replace(value="") for r in on_gpu] == [r._replace(value="") for r in on_cpu] != []
    values = [[float(record.value) for record in trace] for trace in (on_gpu, on_cpu)]
    assert values[0] == pytest.approx(values[1], rel=1e-5)
    sanitized = work.run("compute-sanitizer", "--error-exitcode=1", program).stdout
    assert "ERROR SUMMARY: 0 errors" in sanitized
    worst = max(abs(gpu / cpu - 1) for gpu, cpu in zip(*values, strict=True) if cpu)
    print(f"{len(on_gpu)} records, worst relative error {worst:.1e}", sanitized[-400:], sep="\n")


@pytest.mark.parametrize(
    "setting", ["REFERENCE=F90", "REFERENCE=c", pytest.param("GPU=1", marks=pytest.mark.gpu)]
)
def test_the_ports_bug_is_found_at_its_line(work, setting):
    shutil.copytree(ROOT / "examples/port", "port", ignore=shutil.ignore_patterns("build"))
    reference = "REFERENCE=c" if setting == "GPU=1" else setting
    if reference == "REFERENCE=F90":
        need("gfortran")
    make = ["make", "-s", "-C", "port", reference, setting]
    first = work.run(*make).stdout.split("\n\n")[1]
    print(first)
    assert "i=30 j=12 k=8" in first
    assert "speed[k + 1 - BUG]" in first
    assert "The traces agree: 60 pairs" in work.run(*make, "BUG=0").stdout
