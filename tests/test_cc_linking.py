"""What `diaggen cc` builds links as it always did, and runs wherever the bare program does."""

import os
import subprocess
import sys

import pytest
from support import FLANG, need

import diaggen

WORK = "int work(int n) {\n    n *= 3;\n    return n;\n}\n"
MAIN = "int work(int);\nint main(void) { return work(2) - 6; }\n"
FORTRAN = {
    "heat.f90": "subroutine heat(y) bind(c)\n  y = 2\nend\n",
    "cool.f": "      subroutine cool(y) bind(c)\n      y = 3\n      end\n",
    "main.f90": "interface\nsubroutine heat(y) bind(c)\nend\nsubroutine cool(y) bind(c)\nend\n"
    "end interface\ncall heat(y)\ncall cool(y)\nend\n",
    "main.c": "void heat(float *), cool(float *);\n"
    "int main(void) { float y; heat(&y); cool(&y); }\n",
}
BOTH = [("y", 2, "heat.f90:2"), ("y", 3, "cool.f:2")]


@pytest.mark.parametrize(
    ("compile", "link"),
    [
        ("gfortran", "gfortran main.f90"),
        ("gfortran", "gfortran -static main.f90"),
        ("gfortran -O2 -flto", "gfortran -flto -Wl,--gc-sections main.f90"),
        ("gfortran", "gcc main.c"),  # with neither libgfortran nor libm
        ("mpifort", "mpifort main.f90"),
        (FLANG, f"{FLANG} main.f90"),
    ],
)
def test_any_number_of_fortran_files_link(work, compile, link):
    work.write_all(FORTRAN)
    assert work.cc("heat cool", f"{compile} -c heat.f90 cool.f").stderr == ""
    work.run(*link.split(), "heat.o", "cool.o", "-o", "program")
    assert work.recorded(env={"XDG_CACHE_HOME": "nowhere"}) == BOTH


def test_generated_fortran_files_link_with_each_other_and_with_the_launchers(work):
    work.write_all(FORTRAN)
    work.write("other.f90", "subroutine other(y)\n  y = 4\nend\n")
    flags = work.cli("flags", "trace", "--compiler", "gfortran").stdout.split()
    for name, source in ("heat", "heat.f90"), ("other", "other.f90"):
        work.cli("expand", "--auto", name, source, "-o", f"{name}.F90")
        work.run("gfortran", *flags, "-c", f"{name}.F90")
    work.cc("cool", "gfortran main.f90 cool.f heat.o other.o -o program")
    assert work.recorded() == BOTH


def test_a_module_that_has_not_changed_keeps_its_time(work):
    work.write("m.f90", "module m\ncontains\nfunction twice(x)\ntwice = 2 * x\nend\nend\n")
    times = set()
    for _ in range(2):
        work.cc("twice", "gfortran -c m.f90")
        times.add(os.stat("m.mod").st_mtime_ns)
    assert len(times) == 1


def test_one_command_may_mix_languages(work):
    work.write_all(FORTRAN)
    work.write("main.c", FORTRAN["main.c"].replace("float y;", "float y = 1;"))
    assert work.cc("*", "gfortran main.c heat.f90 cool.f -o program").stderr == ""
    assert work.recorded() == [("y", 1, "main.c:2"), *BOTH]


def test_a_cross_compiler_records(work):
    compiler = "aarch64-linux-gnu-gfortran"
    need(compiler, "qemu-aarch64")
    work.write_all(FORTRAN)
    assert work.cc("heat cool", f"{compiler} -c heat.f90 cool.f").stderr == ""
    work.run(compiler, "-static", "main.f90", "heat.o", "cool.o", "-o", "program")
    assert work.recorded("qemu-aarch64 ./program") == BOTH


def test_a_target_that_cannot_record_says_why(work):
    work.write_all(FORTRAN)
    said = work.cc("heat", "gfortran -m32 -c heat.f90").stderr
    assert ("not traced" in said, os.path.exists("heat.o")) == (True, True)


def test_objects_need_nothing_that_old_glibc_keeps_in_another_library(work):
    work.write_all({**FORTRAN, "k.c": WORK, "k.cu": "__global__ void work(int *n) { *n = 1; }"})
    lines = (
        "gcc -c k.c -o c.o",
        "g++ -c k.c -o cpp.o",
        "nvcc -c k.cu -o cu.o",
        "gfortran -c heat.f90",
    )
    for line in lines:
        work.cc("work heat", line)
    listed = work.run("nm", "c.o", "cpp.o", "cu.o", "heat.o").stdout.splitlines()
    needed = {line.split()[-1] for line in listed if " U " in line}
    in_libc = {
        f"pthread_{name}" for name in ("mutex_lock", "mutex_unlock", "self", "setcancelstate")
    }
    assert in_libc <= needed
    others = ("pthread_", "dl", "memfd_", "feh", "fes", "_gfortran")
    assert {name for name in needed if name.startswith(others)} == in_libc


@pytest.mark.parametrize(
    ("library", "link"),
    [
        ("ar csrT thin.a k.o", "thin.a"),
        ("ar csr libk.a k.o", "-L. -lk"),
        ("gcc -shared k.o -o libk.so.1.2", "./libk.so.1.2"),
        ("gcc -shared k.o -o libk.so", "-L. -lk -Wl,-rpath,."),
        ("true", "k.o -flto -s -Wl,--gc-sections"),
    ],
)
@pytest.mark.parametrize("launcher", [True, False])
def test_a_glob_that_matches_nothing_is_reported_once_and_no_other(work, library, link, launcher):
    work.write_all({"k.c": WORK, "main.c": MAIN})
    said = work.cc("work wrok", "gcc -O2 -fPIC -c k.c main.c").stderr
    work.run(*library.split())
    line = f"gcc main.o {link} -o program"
    said += (work.cc("work wrok", line) if launcher else work.run(*line.split())).stderr
    said += work.run("./program").stderr
    assert [line.split()[-1] for line in said.splitlines()] == ["wrok"]


def test_a_plugin_that_has_come_and_gone_still_counts(work):
    main = """#include <dlfcn.h>
        int main(void) { void *plugin = dlopen("./k.so", RTLD_NOW);
            ((int (*)(int))dlsym(plugin, "work"))(1); return dlclose(plugin); }"""
    work.write_all({"k.c": WORK, "main.c": main})
    said = work.cc("work", "gcc -fPIC -shared k.c -o k.so").stderr
    said += work.cc("work", "gcc main.c -ldl -o program").stderr
    assert said + work.run("./program").stderr == ""


def test_a_program_with_no_probes_makes_no_trace(work):
    work.write("k.f90", "program p\nend\n")
    work.cc("absent", "gfortran -c k.f90")
    work.run("gfortran", "k.o", "-o", "program")
    assert (
        work.run("./program").stderr
        == "diaggen: no function of this program matches --auto absent\n"
    )
    assert not os.path.exists("trace.diag")


@pytest.mark.parametrize(
    ("rank", "others"),
    [
        ("RANK", {"TORCHELASTIC_RUN_ID": "none", "SLURM_PROCID": "0"}),
        ("PALS_RANKID", {"PALS_APID": "a1", "RANK": "7"}),
        ("FLUX_TASK_RANK", {"FLUX_JOB_ID": "f1", "SLURM_PROCID": "0"}),
    ],
)
def test_launchers_give_ranks(work, rank, others):
    work.cc("work", f"gcc {work.write('k.c', WORK + MAIN)} -o program")
    for number in "01":
        work.run("./program", env={**others, rank: number, "DIAG_OUT": "traces/"})
    assert diaggen.read_trace("traces")["rank"].tolist() == [0, 0, 1, 1]


POOL = """import ctypes, multiprocessing, sys
library = ctypes.CDLL("./k.so")
def task(n): return library.work(n) if n else 0
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        assert pool.map(task, [int(sys.argv[2])]) == [3 * int(sys.argv[2])]
        pool.close(), pool.join()
    task(1)
"""


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.parametrize("variables", [{}, {"PMI_RANK": "0"}])
@pytest.mark.filterwarnings("ignore:.*not ended in order")  # a worker may skip its exit handlers
def test_a_python_worker_survives_and_leaves_its_parents_trace_alone(work, method, variables):
    work.cc("work", f"gcc -shared -fPIC {work.write('k.c', WORK)} -o k.so")
    script = work.write("pool.py", POOL)
    assert work.run(sys.executable, script, method, 0, env=variables).stderr == ""
    own = work.run(sys.executable, script, method, 5, env=variables).stderr.split()[-1]
    assert [diaggen.read_trace(each)["value"].tolist() for each in ("trace.diag", own)] == [
        [3, 3],
        [15, 15],
    ]


@pytest.mark.parametrize("glob", ["work", "*"])
def test_mpi_still_reports_a_crash(work, glob):
    source = """#include <mpi.h>
        void work(float *p) { float x = 1; *p = x; }
        int main(void) { int early = 1; MPI_Init(0, 0); work(0); return early; }"""
    work.cc(glob, f"mpicc {work.write('k.c', source)} -o program")
    said = work.run("mpirun", "--allow-run-as-root", "-n", "1", "./program", status=None).stderr
    assert "Process received signal" in said
    with pytest.warns(UserWarning):
        assert diaggen.read_trace("trace.diag")["label"][-1] == "x"


def test_an_interrupted_build_leaves_no_object_without_probes(work):
    work.write("k.c", WORK)
    stop = 'case "$*" in *prelude*) echo >ready; exec sleep 20;; esac; exec gcc "$@"'
    command = [
        sys.executable,
        "-m",
        "diaggen",
        "cc",
        "--auto=work",
        "sh",
        work.write("slow.sh", stop),
    ]
    os.mkfifo("ready")
    with subprocess.Popen([*command, "-c", "k.c"]) as process:
        (work / "ready").read_text()
        assert os.path.exists("k.o")
        process.terminate()
    assert (process.returncode, os.path.exists("k.o")) == (143, False)
