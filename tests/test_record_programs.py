"""The recorder beside what programs do to their descriptors, signals, threads and children."""

import os
import signal

import numpy as np
import pytest
from test_record_endings import EXPORTED, HOST, RECORD, TRACE, libraries, read


@pytest.fixture
def host(work):
    return work.build_once("emu", HOST, *RECORD, "-w")


def c_program(work, template, *flags):
    headers = "fcntl pthread signal stdio stdlib sys/time unistd".split()
    text = "".join(f"#include <{name}.h>\n" for name in headers) + template
    return work.build("c", work.generate(text), *TRACE, "-std=gnu11", "-pthread", *flags)


def test_a_program_may_close_every_descriptor(work):
    template = """int main(void) {
        for (int descriptor = 3; descriptor < 300; descriptor++) close(descriptor);
        while (open("mine", O_RDWR | O_CREAT, 0666) < 299) continue;
        for (int n = 0; n < 1000; n++) { {{ DIAG("n") }} }
    }"""
    work.run(c_program(work, template))
    assert (len(read()[0]), read()[1], os.path.getsize("mine")) == (1000, "", 0)


def test_the_trace_does_not_become_a_closed_stdout(work, host):
    work.run("sh", "-c", f"{host} '(pwp)' >&-")
    assert (len(read()[0]), read()[1]) == (200, "")


def test_a_site_that_is_met_after_the_bound_leaves_the_trace_readable(work):
    template = """void *fill(void *unused) {
            for (int n = 0; n < 300000; n++) { {{ DIAG("n") }} } return unused; }
        int main(void) { pthread_t thread; {{ DIAG("1") }}
            pthread_create(&thread, NULL, fill, NULL), pthread_join(thread, NULL);
            {{ DIAG("2") }} }"""
    work.run(c_program(work, template), env={"DIAG_MAX_MB": "1"})
    trace, said = read()
    assert f"{300_002 - len(trace):,} records were dropped" in said


def test_workers_forked_before_any_recording_keep_each_others_traces(work, host):
    work.run(host, "f(p);f(pp);f(ppp);")
    assert sorted(len(read(name)[0]) for name in os.listdir() if "diag" in name) == [100, 200, 300]


def test_a_child_that_changes_folder_records_beside_its_parent(work, host):
    work.write("inner/keep", "")
    work.run(host, "(pfcp;)", env={"DIAG_OUT": "run/"})
    assert (len(read("run")[0]), read("run")[1], os.listdir("inner")) == (200, "", ["keep"])


@pytest.mark.parametrize("ranks", [{}, {"PMIX_RANK": "1"}])
def test_a_folder_with_an_earlier_runs_traces_is_reported(work, host, ranks):
    work.run(host, "(p)", env={"DIAG_OUT": "run/", "PMIX_NAMESPACE": "one", **ranks})
    work.run(host, "(p)", env={"DIAG_OUT": "run/", "PMIX_NAMESPACE": "two", "PMIX_RANK": "0"})
    assert "mixes the traces of different runs" in read("run")[1]


def test_a_trace_that_is_deleted_during_the_run_is_reported(work):
    template = 'int main(void) { {{ DIAG("1") }} return unlink("trace.diag"); }'
    assert "deleted or moved" in work.run(c_program(work, template)).stderr


def test_a_pipe_takes_the_traces_of_libraries_that_come_and_go(work):
    libraries(work, "clang++", f"{EXPORTED} {{ DIAG_BEGIN(); PROBE DIAG_END(); }}")
    program = work.build("emu", work.generate(HOST), "-w")
    work.run("sh", "-c", f"DIAG_OUT=/dev/stdout {program} arubrar | cat > piped")
    assert (read("piped")[0]["label"].tolist(), read("piped")[1]) == (["a", "b", "a"], "")


def test_a_pipe_whose_reader_has_gone_does_not_kill_the_program(work, host):
    script = f"set -o pipefail; DIAG_OUT=/dev/stdout {host} '(P)' | head -c 9 > /dev/null"
    assert "did not take the whole trace" in work.run("bash", "-c", script).stderr


def test_a_signal_handler_may_hold_a_probe_and_may_exit(work):
    template = """volatile int ticks;
        void tick(int number) { ticks++; {{ DIAG("ticks") }} if (ticks == 300) exit(number); }
        int main(void) {
            const struct itimerval often = { {0, 100}, {0, 100} };
            signal(SIGALRM, tick), setitimer(ITIMER_REAL, &often, NULL);
            for (int n = 0;; n++) { {{ DIAG("n") }} }
        }"""
    work.run("timeout", "-s", "KILL", "60", c_program(work, template), status=signal.SIGALRM)
    trace, said = read()
    counted = trace["value"][trace["label"] == "n"]
    assert (said, trace["value"][trace["label"] == "ticks"].tolist()) == ("", [*range(1, 301)])
    assert np.array_equal(counted, np.arange(len(counted)))


def test_a_recording_thread_may_be_cancelled(work):
    template = """void *count(void *unused) {
            pthread_cancel(pthread_self());
            for (int n = 0; n < 1000; n++) { {{ DIAG("n") }} }
            pthread_testcancel();
            return unused;
        }
        int main(void) { pthread_t thread;
            pthread_create(&thread, NULL, count, NULL), pthread_join(thread, NULL); }"""
    work.run("timeout", "-s", "KILL", "60", c_program(work, template))
    assert (len(read()[0]), read()[1]) == (1000, "")


def test_a_handler_that_calls_the_one_before_it_lets_the_program_go_on(work):
    template = """void (*before)(int);
        void note(int number) { if (before != SIG_DFL) before(number); }
        int main(void) { before = signal(SIGTERM, note); raise(SIGTERM); {{ DIAG("1") }} }"""
    work.run(c_program(work, template))
    assert (len(read()[0]), read()[1]) == (1, "")


def test_the_recorder_adds_no_warning(work):
    strict = "-Wshadow -Wbad-function-cast -Wmissing-prototypes -Wcast-qual -Wundef".split()
    work.run(c_program(work, 'int main(void) { {{ DIAG("1") }} }', *strict))
    assert len(read()[0]) == 1


def test_static_fortran_says_that_it_cannot_record(work):
    cache = {"XDG_CACHE_HOME": str(work.folder)}
    flags = work.cli("flags", "trace", "--compiler=gfortran", env=cache).stdout.split()
    source = work.generate('program p\n{{ DIAG("1") }}\nend\n', "p.F90.j2")
    work.run("gfortran", *flags, "-static", source, "-o", "program")
    assert "-static" in work.run("./program", status=1).stderr


# The main thread stands in for a GPU.
SENDER = """void send(diag_ring *ring, diag_u64 slot, unsigned place, unsigned value) {
    diag_packet *packet = ring->packets + DIAG_SLOT(ring, slot);
    packet->key = place << 8 | 10, packet->lanes = 1, packet->shape = 1 << 8, packet->is_taken = 0;
    *DIAG_ROW(ring, slot) = value;
    DIAG_STORE(packet->tag, 1);
}
void *sweep(void *ring) {
    for (;;) diag_lock(), diag_sweep((diag_ring *)ring), diag_unlock();
}
int main(void) {
    const char *const sites[] = {"sent k.cu:1"};
    const unsigned place = diag_place_sites(sites, 1);
    diag_ring *ring = diag_core()->ring = diag_new_ring(16 << 20);
    pthread_t thread;
    pthread_create(&thread, NULL, READER, ring);
    pthread_create(&thread, NULL, diag_keep_draining, ring);
    for (unsigned round = 0, slot = 0; round < 200; round++) {
        for (int n = 0; n < 8000; n++, slot++) send(ring, slot, place, slot + round);
        for (diag_u64 end = diag_nanoseconds() + round * 1000; diag_nanoseconds() < end;) continue;
        {{ DIAG("slot + round") }}
    }
}"""


@pytest.mark.parametrize("reader", ["diag_keep_draining", "sweep"])
def test_packets_keep_their_order_and_come_before_a_later_host_record(work, reader):
    work.run(c_program(work, SENDER, f"-DREADER={reader}"))
    assert np.array_equal(read()[0]["value"], np.arange(200 * 8001))
