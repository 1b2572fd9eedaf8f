"""However a run ends, and whatever its processes and libraries do, no record is lost silently."""

import gzip
import os
import resource
import signal
import subprocess
import warnings

import numpy as np
import pytest
from support import FLANG, GPU, ON, need

import diaggen

RECORD = [ON, "-DDIAG_RECORD"]
TRACE = [*RECORD, "-DDIAG_RECORD_RUN"]

# The program runs the steps that its argument spells.
HOST = """#include <diaggen/record.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int deep(int n) { volatile char pad[4096]; pad[0] = n; return n < 0 ? 0 : deep(n + 1) + pad[0]; }
int main(int, char **arguments) {
    int made = 0;
    void *library = nullptr;
    for (const char *step = arguments[1]; *step; step++) switch (*step) {
        case '(': DIAG_BEGIN(); break;
        case ')': DIAG_END(); break;
        case 'p': for (int n = 0; n < 100; n++, made++) { {{ DIAG("made") }} } break;
        case 'P': for (int n = 0; n < 100000; n++, made++) { {{ DIAG("made") }} } break;
        case 'w': puts("waiting"), fflush(stdout), getchar(); break;
        case 'x': _exit(0);
        case 'o': return deep(0);
        case 'h': { void *volatile p = malloc(5000); free(p); free(p); break; }
        case 'f': if (fork()) { wait(nullptr); while (*step != ';') step++; } break;
        case ';': exit(0);
        case 'c': if (chdir("inner")) return 9; break;
        case 'a': case 'b':
            library = dlopen(*step == 'a' ? "./a.so" : "./b.so", RTLD_NOW);
            break;
        case 'r': ((void (*)())dlsym(library, "run"))(); break;
        case 'u': dlclose(library); break;
    }
}
"""


@pytest.fixture
def host(work):
    return work.build_once("emu", HOST, *RECORD, "-Wno-use-after-free", "-Wno-infinite-recursion")


def read(path="trace.diag"):
    """A trace's records, and all that is said of it."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        return diaggen.read_trace(path), " ".join(str(each.message) for each in said)


def waiting(program, steps):
    process = subprocess.Popen([program, steps], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@pytest.mark.parametrize(
    ("number", "words"),
    [(signal.SIGTERM, "Terminated"), (signal.SIGXCPU, "CPU time"), (signal.SIGKILL, "was killed")],
)
def test_records_outlive_a_signal(host, number, words):
    with waiting(host, "(Pw") as process:
        process.send_signal(number)
        assert process.wait() == -number
    trace, said = read()
    assert np.array_equal(trace["value"], np.arange(100_000))
    assert words in said


@pytest.mark.parametrize(
    ("step", "words"), [("x", "exit handlers"), ("o", "crashed"), ("h", "Abort")]
)
def test_records_outlive_a_crash(work, host, step, words):
    work.run(host, f"(p{step}", status=None)
    trace, said = read()
    assert (len(trace), words in said) == (100, True)


def test_a_trace_is_whole_after_its_end_though_the_program_goes_on(host):
    with waiting(host, "(p)w"):
        assert (len(read()[0]), read()[1]) == (100, "")


def test_a_child_records_to_a_file_of_its_own(work, host):
    assert "a forked process" in work.run(host, "(pfpp);p)").stderr
    (child,) = (name for name in os.listdir() if name.startswith("trace.diag."))
    assert read()[0]["value"].tolist() == [*range(200)]
    assert (read(child)[0]["value"].tolist(), read(child)[1]) == ([*range(100, 300)], "")
    assert work.run(host, "(pfpp;p)", env={"DIAG_OUT": "run/"}).returncode == 0
    assert (len(os.listdir("run")), len(read("run")[0])) == (2, 400)


def test_a_change_of_folder_does_not_move_the_trace(work, host):
    work.write("inner/keep", "")
    work.run(host, "(pcp)(p)")
    assert (len(read()[0]), os.listdir("inner")) == (300, ["keep"])


def test_a_pipe_gets_the_trace(work, host):
    work.run("sh", "-c", f"DIAG_OUT=/dev/stdout {host} '(P)(p)' | gzip > t.gz")
    trace, said = read("t.gz")
    assert (len(trace), said) == (100_100, "")
    assert gzip.decompress((work / "t.gz").read_bytes()).count(b"DIAG") == 1


def test_a_second_process_cannot_take_the_file_between_pairs(work, host):
    with waiting(host, "(p)w(p)"):
        assert "another process" in work.run(host, "(p)", status=2).stderr
    assert len(read()[0]) == 200


def test_ranks_that_do_not_overlap_cannot_replace_each_other(work, host):
    launch = {"PMIX_NAMESPACE": "job"}
    work.run(host, "(p)", env={**launch, "PMIX_RANK": "3"})
    assert (
        "name a folder" in work.run(host, "(pp)", env={**launch, "PMIX_RANK": "4"}, status=2).stderr
    )
    assert read()[0]["rank"].tolist() == [3] * 100
    work.run(host, "(pp)", env={"PMIX_NAMESPACE": "next job", "PMIX_RANK": "4"})


def test_a_full_disk_is_reported_and_leaves_a_readable_trace(work, host):
    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    assert "File too large" in work.run(host, "(P)", preexec_fn=limited).stderr
    trace, said = read()
    assert np.array_equal(trace["value"], np.arange(len(trace))) and len(trace) > 30_000
    assert f"{100_000 - len(trace):,} records were dropped" in said


def libraries(work, compiler, body):
    for name in "ab":
        template = body.replace("PROBE", f'{{{{ DIAG("1", label="{name}") }}}}')
        source = work.generate(f"#include <diaggen/record.h>\n{template}", f"{name}.cu.j2")
        hidden = "-fvisibility=hidden -fPIC".split()
        hidden = ["-Xcompiler", ",".join(hidden)] if compiler == "gpu" else hidden
        work.compile(compiler, source, *RECORD, "-shared", *hidden, "-o", f"{name}.so")


EXPORTED = 'extern "C" __attribute__((visibility("default"))) void run()'


@pytest.mark.parametrize("compiler", ["emu", "clang++", GPU])
def test_libraries_share_the_recorder_whenever_they_come_and_go(work, host, compiler):
    kernel = "#include <diaggen/emu.h>\nstatic __global__ void kernel() { PROBE }\n"
    libraries(
        work,
        compiler,
        f"{kernel}{EXPORTED} {{ DIAG_LAUNCH(kernel, 1, 1); cudaDeviceSynchronize(); }}",
    )
    for steps in "a(rubruar)", "(arubruaru)":
        assert work.run(host, steps).stderr == ""
        assert (read()[0]["label"].tolist(), read()[1]) == (["a", "b", "a"], "")


def test_libraries_add_to_one_trace_in_a_program_that_has_no_recorder(work):
    libraries(work, "clang++", f"{EXPORTED} {{ DIAG_BEGIN(); PROBE DIAG_END(); }}")
    work.run(work.build("emu", work.generate(HOST), "-w"), "arubrar")
    assert (read()[0]["label"].tolist(), read()[1]) == (["a", "b", "a"], "")


MPI = """#include <mpi.h>
int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int n = 0; n < 5; n++) { {{ DIAG("10 * rank + n") }} }
    MPI_Barrier(MPI_COMM_WORLD);
    if (count > 1 && rank == 2) MPI_Abort(MPI_COMM_WORLD, 3);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}"""


@pytest.mark.parametrize("aborts", [False, True])
def test_four_ranks_of_c_under_mpirun(work, aborts):
    flags = work.cli("flags", "trace", "--compiler=gcc").stdout.split()
    work.run("mpicc", *flags, work.generate(MPI, "m.c.j2"), "-o", "program")
    local = "--mca btl self,vader --mca oob_tcp_if_include lo --oversubscribe".split()
    local += ["--allow-run-as-root"] * (os.geteuid() == 0)
    command = ["mpirun", *local, "-n", "4", "./program", *["abort"] * aborts]
    work.run(*command, env={"DIAG_OUT": "run/"}, status=3 if aborts else 0)
    assert sorted(os.listdir("run")) == [f"rank{rank}.diag" for rank in range(4)]
    trace, said = read("run")
    assert trace["value"].tolist() == [10 * rank + n for rank in range(4) for n in range(5)]
    assert np.array_equal(trace["rank"], trace["value"] // 10)
    assert bool(said) == aborts


@pytest.mark.parametrize("compiler", ["c", "clang", "musl"])
def test_c_records_beside_names_that_posix_has_too(work, compiler):
    template = """double time, link; int read, open, close, write, flock[9];
        int main(void) { {{ DIAG_STEP(4) }}{{ DIAG_POINT(i="7") }}
        {{ DIAG("time + link + read + 1") }} }"""
    work.run(work.build(compiler, work.generate(template, strict=True), *TRACE, "-fno-builtin"))
    assert read()[0][["value", "i", "step"]].tolist() == [(1, 7, 4)]


FORTRAN = """\
      PROGRAM P
      INTERFACE
        SUBROUTINE OTHER() BIND(C)
        END
      END INTERFACE
      REAL :: X(2) = [1.5, -2.0]
      COMPLEX(8) :: Z = (3, 4)
      {{ DIAG_POINT(i="I", k="2") }}
      DO I = 1, 2
        {{ DIAG_STEP("I") }}
        {{ DIAG("X", "Z", "-I", "I > 1", "1.5_16", "-2_16**70") }}
        CALL OTHER
      END DO
      IF (COMMAND_ARGUMENT_COUNT() > 0) CALL ABORT
      END
"""


@pytest.mark.parametrize("name", ["p.F90.j2", "p.F.j2"])
@pytest.mark.parametrize(
    "command",
    ["gfortran -Wall -Wextra", "gfortran -O2 -finteger-4-integer-8 -freal-8-real-16", "flang"],
)
def test_fortran_and_c_record_into_one_file(work, command, name):
    cache = {"XDG_CACHE_HOME": str(work.folder.parent / "a cache")}
    flags = work.cli("flags", "trace", "--compiler=gfortran", env=cache).stdout.strip()
    work.compile("c", "-c", work.generate('void other(void) { {{ DIAG("9") }} }', "c.c.j2"), *TRACE)
    source, command = work.generate(FORTRAN, name), command.replace("flang", FLANG)
    need(command.split()[0])
    assert "diag" not in work.run("sh", "-c", f"{command} {flags} {source} c.o -o program").stderr
    assert work.run("./program", env={"DIAG_SELECT": "i=0:2:2"}).stdout == ""
    trace, said = read()
    assert said == ""
    assert trace[["label", "value", "i", "k", "step"]].tolist() == [
        *(("9", 9, 0, 0, 1), ("X", 1.5, 2, 2, 2), ("X", -2, 2, 2, 2), ("Z.re", 3, 2, 2, 2)),
        *(("Z.im", 4, 2, 2, 2), ("-I", -2, 2, 2, 2), ("I>1", 1, 2, 2, 2), ("1.5_16", 1.5, 2, 2, 2)),
        *(("-2_16**70.hi", -64, 2, 2, 2), ("-2_16**70.lo", 0, 2, 2, 2), ("9", 9, 0, 0, 2)),
    ]
    work.run("./program", "abort", status=-signal.SIGABRT)
    assert len(read()[0]) == 20


# Threads pass each column on, while others record, steps change, and a stand-in for a GPU sends.
THREADS = """#include <diaggen/record.h>
#include <atomic>
#include <thread>
#include <vector>
std::atomic<int> turn;
void relay(int thread) {
    for (int n = thread; n < 3000; n += 3) {
        while (turn != n) std::this_thread::yield();
        {{ DIAG("n", label="relay") }}
        turn++;
        for (double noise = 0; noise < 5; noise++) { {{ DIAG("noise") }} }
    }
}
void send(diag_ring *ring, unsigned place) {
    for (unsigned slot = 0; slot < 20000; slot++) {
        while (DIAG_LOAD(ring->mailbox->limit) == slot) std::this_thread::yield();
        diag_packet *packet = ring->packets + DIAG_SLOT(ring, slot);
        packet->key = place << 8 | 10, packet->lanes = 1, packet->shape = 1 << 8;
        *DIAG_ROW(ring, slot) = slot;
        DIAG_STORE(packet->tag, 1);
    }
}
int main() {
    const char *const sites[] = {"sent k.cu:1"};
    DIAG_BEGIN();
    diag_lock();
    const unsigned place = diag_place_sites(sites, 1);
    diag_ring *ring = diag_new_ring(1 << 20);
    DIAG_STORE(diag_core()->ring, ring);
    diag_unlock();
    for (int n = 0; n < 2; n++) std::thread(diag_keep_draining, nullptr).detach();
    std::vector<std::thread> threads;
    for (int n = 0; n < 3; n++) threads.emplace_back(relay, n);
    threads.emplace_back(send, ring, place);
    for (int n = 0; n < 200; n++) { DIAG_STEP(n); DIAG_BEGIN(); DIAG_FLUSH(); DIAG_END(); }
    for (auto &thread : threads) thread.join();
}"""


@pytest.mark.parametrize("sanitizer", ["thread", "address,undefined"])
def test_the_core_is_clean_under_the_sanitizers_and_keeps_threads_in_order(work, sanitizer):
    flags = [*RECORD, "-g", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
    program = work.build("emu", work.generate(THREADS), *flags)
    # ThreadSanitizer cannot start under the widest address randomisation.
    assert work.run("setarch", "-R", program).stderr == ""
    trace, said = read()
    assert (said, len(trace)) == ("", 3000 * 6 + 20000)
    for label, count in ("relay", 3000), ("sent", 20000):
        assert np.array_equal(trace["value"][trace["label"] == label], np.arange(count))
