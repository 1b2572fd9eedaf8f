"""`diaggen hunt`. A budget of 2 MB makes small runs take the way of large ones."""

import json
import os
import signal
import subprocess
import time

import pytest
from support import DIAGGEN, GPU, ROOT, Workspace, large, need

EXAMPLES = ROOT / "examples"
SMALL = ("--budget", "2")
CUDA = {"emulated": "--emulate g++ -O1", "gpu": "nvcc -arch=native"}

IN_BLOCKS = """
module physics
contains
  subroutine settle(count, levels, water, fallen, total)
    integer, intent(in) :: count, levels
    real(8), intent(inout) :: water(levels, count), total
    real(8), intent(out) :: fallen(count)
    real(8) :: flux
    integer :: i, k
    do i = 1, count
      flux = 0
      do k = 1, levels
        water(k, i) = water(k, i) + flux
        flux = 0.0625d0 * water(k, i)
        if (water(k, i) > 1.875d0) flux = flux + 0.25d0 * water(k, i)
        water(k, i) = water(k, i) - flux + 0.03125d0
      end do
      fallen(i) = flux
      total = total + flux
    end do
  end subroutine
end module

program main
  use physics
  real(8) :: water(8, 256), fallen(256), total
  integer :: i, step
  water = reshape([(mod(i * 7919, 1021) / 1021d0, i = 0, 2047)], [8, 256])
  total = 0
  do step = 1, 60
    do i = 1, 256, 32
      call settle(32, 8, water(:, i:i + 31), fallen(i:i + 31), total)
    end do
  end do
end program
"""
ALL_AT_ONCE = """
void settle(int count, int levels, double *water, double *fallen, double *total) {
    for (int i = count - 1; i >= 0; i--) {
        double flux = 0;
        for (int k = 0; k < levels; k++) {
            double here = water[k * count + i] + flux;
            flux = 0.0625 * here;
            if (here > 1.875) flux += 0.25 * here;
            water[k * count + i] = here - flux + 0.03125;
        }
        fallen[i] = flux;
        *total += flux;
    }
}

int main(void) {
    static double water[8 * 256], fallen[256], total;
    for (int i = 0; i < 2048; i++) water[i % 8 * 256 + i / 8] = i * 7919 % 1021 / 1021.0;
    for (int step = 0; step < 60; step++) settle(256, 8, water, fallen, &total);
}
"""
CHAOS = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void breed(int count, const double *rate, double *share) {
    for (int i = 0; i < count; i++) share[i] = NEXT;
}

int main(int count, char **words) {
    static double rate[1000], share[1000];
    const char *mood = count > 1 ? words[1] : "";
    puts("breeding");
    fflush(stdout);
    if (!strcmp(mood, "quits")) return 3;
    if (!strcmp(mood, "random")) srand(getpid());
    for (int i = 0; i < 1000; i++) rate[i] = 3.9 + rand() % 997 * 1e-4, share[i] = .1 + i * 7e-4;
    for (int step = 0; step < 100; step++) {
        if (step == 70 && !strcmp(mood, "crashes")) abort();
        if (step == 70 && !strcmp(mood, "hangs")) fclose(fopen("hanging", "w")), sleep(250);
        breed(1000, rate, share);
    }
}
"""
STEPS = """
#include <stdlib.h>

void step(int time, int count, const double *old, double *next, double *peaks) {
    double *work = malloc(count * sizeof *work);
    for (int i = 0; i < count; i++) work[i] = 2 * old[i];
    for (int i = 0; i < count; i++) next[i] = work[i] + time;
    peaks[time] = old[time] * 3;
    free(work);
}

int main(void) {
    static double old[500], next[501], peaks[90];
    for (int i = 0; i < 500; i++) old[i] = 1 + rand() % 9973 * 1e-4;
    for (int time = 0; time < 90; time++) step(time, 500, old, next, peaks);
}
"""
IN_RANKS = """
#include <mpi.h>

void relax(int count, const double *old, double *next) {
    for (int i = 1; i <= count; i++) {
        next[i] = 0.25 * (old[i - 1] + old[i + 1]) + 0.5 * old[i];
        if (old[i] > 25) next[i] -= 0.5;
    }
}

int main(int count, char **words) {
    static double fields[2][1002];
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 1002; i++) fields[0][i] = 10 * rank + (i + rank * 17) * 7919 % 1021 / 1021.;
    for (int step = 0; step < 40; step++) {
        double *old = fields[step % 2], *next = fields[1 - step % 2];
        for (int i = 0; i < 1002; i++) old[i] += 0.5;
        MPI_Sendrecv(old + 1000, 1, MPI_DOUBLE, !rank, 0, old, 1, MPI_DOUBLE, !rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        relax(1000, old, next);
    }
    MPI_Finalize();
}
"""


def site(name, text, code):
    (number,) = (n for n, line in enumerate(text.splitlines(), 1) if code in line)
    return f"{name}:{number}"


def example_site(path, code):
    return site(EXAMPLES / path, (EXAMPLES / path).read_text(), code)


def hunted(work, *arguments, status=1, **settings):
    done = work.cli("hunt", *arguments, "--format", "json", status=status, **settings)
    return json.loads(done.stdout), done.stderr


def first_suspect(report):
    return report["suspects"][0]["candidate_site"]


@pytest.mark.parametrize("device", ["emulated", GPU])
def test_a_late_fault_in_a_kernel_and_the_commands_that_repeat_it(work, device):
    work.cc("thaw", f"gcc {EXAMPLES}/thaw/reference.c -o reference")
    work.cc("thaw", f"{CUDA[device]} {EXAMPLES}/thaw/port.cu -o port")
    before = set(os.listdir())
    report, told = hunted(work, "./reference 40 50", "./port 40 50", *SMALL)
    assert first_suspect(report) == example_site("thaw/port.cu", "ice[here] += melted")
    assert "call 36 differs: ice in 1 of 1 element" in told and "does not repeat" not in told
    assert set(os.listdir()) == before

    commands = told.partition("To repeat the last pass:\n")[2].partition("\n\n")[0]
    again = json.loads(work.run("sh", "-c", commands, status=1).stdout.split("\n", 2)[2])
    assert again["suspects"] == report["suspects"]


@pytest.mark.parametrize("device", ["emulated", GPU])
def test_one_program_with_both_sides(work, device):
    work.cc("multiply*", f"{CUDA[device]} {EXAMPLES}/tiled/matmul.cu -o matmul")
    sides = "--reference", "multiply", "--candidate", "multiply_tiles"
    report, told = hunted(work, "./matmul 96", *sides, "--budget", "20", "--keep", "kept")
    assert first_suspect(report) == example_site("tiled/matmul.cu", "column < size - 1")
    assert "c in 96 of 9,216 elements" in told
    assert (work / "kept/program.log").read_text() == "96 of 9216 elements are wrong\n"
    assert 0 < sum(each.stat().st_size for each in (work / "kept/program").iterdir()) < 20 << 20


@pytest.mark.large
def test_a_long_sum_of_products_with_a_stored_zero(work):
    text = (EXAMPLES / "tiled/matmul.cu").read_text()
    text = text.replace("dim3(tiles, tiles)", "dim3(tiles, 1)").replace(
        "0; row < size", "0; row < 16"
    )
    work.cc("multiply*", f"--emulate g++ -O2 {work.write('k.cu', text)} -o matmul")
    sides = "--reference", "multiply", "--candidate", "multiply_tiles"
    report = hunted(work, "./matmul 1024", *sides)[0]
    assert first_suspect(report) == site("k.cu", text, "column < size - 1")


def test_a_reference_in_blocks_against_a_port_with_another_layout_and_order_of_sums(work):
    work.cc("settle", f"gfortran {work.write('reference.f90', IN_BLOCKS)} -o reference")
    work.cc("settle", f"gcc {work.write('sound.c', ALL_AT_ONCE)} -o sound")
    report, told = hunted(work, "./reference", "./sound", *SMALL, status=0)
    assert report["verdict"] == "agree"
    sizes = {each["name"]: each["elements"] for each in report["outputs"]}
    assert sizes == {"water": 60 * 2048, "fallen": 60 * 256} and "total agreed too" in told

    faulty = ALL_AT_ONCE.replace("flux += 0.25", "flux = 0.25")
    work.cc("settle", f"gcc {work.write('faulty.c', faulty)} -o faulty")
    report, told = hunted(work, "./reference", "./faulty", *SMALL)
    assert first_suspect(report) == site("faulty.c", faulty, "flux = 0.25")


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (("next[i] =", "next[i + 1] ="), "unchecked"),
        (("next[i] =", "next[count - 1 - i] ="), "unchecked"),
        (("i < count;", "i < count - (time > 50);"), "differ"),
        (("    peaks[time]", "    if (time != 33) peaks[time]"), "unchecked"),
        (("time < 90", "time < 89"), "unchecked"),
        (("work[i] = 2 *", "work[i] = 4 *", "= work[i] +", "= work[i] / 2 +"), "agree"),
    ],
)
def test_what_a_few_values_would_not_show(work, change, verdict):
    changed = STEPS
    for old, new in zip(change[::2], change[1::2], strict=True):
        changed = changed.replace(old, new)
    for name, text in ("a", STEPS), ("b", changed):
        work.cc("step", f"gcc {work.write(f'{name}.c', text)} -o {name}")
    assert hunted(work, "./a", "./b", *SMALL, status=None)[0]["verdict"] == verdict


def test_under_mpirun(work):
    need("mpirun")
    faulty = IN_RANKS.replace("-= 0.5", "+= 0.5")
    for name, text in ("sound", IN_RANKS), ("faulty", faulty):
        work.cc("relax", f"mpicc {work.write(f'{name}.c', text)} -o {name}")
    mpirun = "mpirun --allow-run-as-root --oversubscribe -n 2"
    report, told = hunted(work, f"{mpirun} ./sound", f"{mpirun} ./faulty", "--budget", "4")
    assert first_suspect(report) == site("faulty.c", faulty, "next[i] += 0.5")
    assert "40 calls in each of 2 processes" in told


@pytest.fixture(scope="module")
def chaos(tmp_path_factory):
    """Two programs that round differently."""
    work = Workspace(tmp_path_factory.mktemp("chaos"))
    forms = "rate[i] * share[i] * (1 - share[i])", "rate[i] * (share[i] * (1 - share[i]))"
    for name, form in zip("ab", forms, strict=True):
        source = work / work.write(f"{name}.c", CHAOS.replace("NEXT", form))
        work.cc("breed", f"gcc {source} -o {work / name}")
    return str(work / "a"), str(work / "b")


def test_rounding_that_grows_is_no_fault(work, chaos):
    whole = work.cli("hunt", *chaos, status=1).stdout
    assert "by rounding alone" in whole and "first in call 16" in whole and "Suspect" not in whole
    report, told = hunted(work, *chaos, *SMALL)
    assert (report["verdict"], report["suspects"]) == ("rounding", [])
    assert "the rounding grows from step to step, and is past the tolerance from call 16 on" in told


@pytest.mark.parametrize(
    ("mood", "message"),
    [
        ("quits", "the candidate records no data flow, and fails: its status is 3"),
        ("crashes", "the candidate fails"),
        ("hangs", "the candidate hangs, or needs more than 2 seconds"),
    ],
)
def test_a_program_in_trouble(work, chaos, mood, message):
    done = work.cli("hunt", chaos[0], f"{chaos[0]} {mood}", *SMALL, "--timeout", "2", status=2)
    assert message in done.stderr and "\n    breeding" in done.stderr and not done.stdout


def test_a_program_with_no_probes(work, chaos):
    done = work.cli("hunt", "true", chaos[0], status=2)
    assert "the reference records no data flow: build it with `diaggen cc --auto`" in done.stderr


@pytest.mark.parametrize("budget", [SMALL, large(())])
def test_a_program_that_does_not_repeat_itself(work, chaos, budget):
    told = work.cli("hunt", chaos[0], f"{chaos[0]} random", *budget, status=1).stderr
    assert "the candidate does not repeat itself" in told and "`diaggen hazards` says" in told
    assert "the reference does not" not in told


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_children_and_leaves_nothing(work, chaos, number):
    command = f"{chaos[0]} hangs & echo $! > child; wait"
    as_at_a_terminal = ["env", "--default-signal=INT", *DIAGGEN, "hunt", chaos[0], command]
    with subprocess.Popen(as_at_a_terminal, stderr=subprocess.PIPE) as hunt:
        while hunt.poll() is None and not (work / "hanging").exists():
            time.sleep(0.05)
        hunt.send_signal(number)
        assert b"Traceback" not in hunt.communicate(timeout=60)[1]
    state = work.run("ps", "-o", "stat=", (work / "child").read_text().strip(), status=None).stdout
    assert state.strip()[:1] in ("", "Z") and hunt.returncode not in (0, 1)
    assert sorted(os.listdir()) == ["child", "hanging"]


def test_keep_replaces_only_traces(work, chaos):
    work.write("kept/reference/notes.txt", "mine")
    done = work.cli("hunt", *chaos, "--keep", "kept", status=2)
    assert "--keep would replace" in done.stderr and (work / "kept/reference/notes.txt").exists()


def test_blocks_of_another_width_whose_columns_repeat(work):
    text = """
void fall(int width, const double *rain, double *flux) {
    for (int k = 1; k < 20; k++)
        for (int i = 0; i < width; i++)
            flux[k * width + i] = rain[k * width + i] + 0.5 * flux[(k - 1) * width + i];
}

int main(void) {
    static double rain[256 / WIDTH][20][WIDTH], flux[256 / WIDTH][20][WIDTH];
    for (int i = 0; i < 256; i++)
        for (int k = 0; k < 20; k++) rain[i / WIDTH][k][i % WIDTH] = 1. / (k + 1) + i % 10 * .37;
    for (int step = 0; step < 30; step++)
        for (int block = 0; block < 256 / WIDTH; block++) fall(WIDTH, *rain[block], *flux[block]);
}
"""
    for name, width in ("narrow", 8), ("wide", 32):
        work.cc("fall", f"gcc -DWIDTH={width} {work.write('k.c', text)} -o {name}")
    for sides in ("./narrow", "./wide"), ("./wide", "./narrow"):
        report = hunted(work, *sides, *SMALL, status=0)[0]
        assert [each["elements"] for each in report["outputs"]] == [30 * 256 * 19]


GRID = """
void relax(int time, int side, const float *old, float *next) {
    for (int y = 1; y < side - 1; y++)
        for (int x = 1; x < side - 1; x++) {
            int at = y * side + x;
            next[at] = 0.2f * (old[at] + old[at - 1] + old[at + 1]
                               + old[at - side] + old[at + side]);
        }
}

void keep(int side, const float *next, float *old) {
    for (int at = side + 1; at < side * (side - 1) - 1; at++)
        if (at % side && (at + 1) % side) old[at] = next[at];
}

int main(int count, char **words) {
    static float old[2500], next[2500];
    for (int at = 0; at < 2500; at++) old[at] = next[at] = 1 + at / 50 * (at * 7919 % 1021) / 97.f;
    for (int time = 0; time < (count > 1 ? 1 : 100); time++) {
        relax(time, 50, old, next);
        if (time) keep(50, next, old);
    }
}
"""
ROW_ENDS = "        }\n}"


@pytest.mark.parametrize(
    ("old", "new", "verdict", "told"),
    [
        ("x < side - 1", "x < side", "differ", "elements that the reference leaves alone"),
        ("0.2f", "0.200002f", "differ", "It has 0.200002, where the reference has 0.2"),
        (
            ROW_ENDS,
            "}\nfor (int y = 0; y < side; y++) next[y * side] = old[y * side];\n}",
            "agree",
            "as the reference has them",
        ),
        (ROW_ENDS, "}\nif (time == 77) next[5 * side] = 0;\n}", "unchecked", "leaves alone"),
        (ROW_ENDS, "}\nnext[5 * side] = 0;\n}", "unchecked", "leaves alone"),
    ],
)
def test_a_stencil_whose_first_step_makes_a_call_fewer(work, old, new, verdict, told):
    for name, text in ("a", GRID), ("b", GRID.replace(old, new)):
        work.cc("relax keep", f"gcc {work.write(f'{name}.c', text)} -o {name}")
    done = work.cli("hunt", "./a", "./b", "--budget", "4", status=int(verdict != "agree"))
    starts = {
        "agree": "The outputs agree",
        "differ": "The outputs differ",
        "unchecked": "Nothing is",
    }
    assert done.stdout.startswith(starts[verdict]) and told in " ".join(done.stdout.split())


def test_stores_to_a_border_in_a_run_that_is_recorded_whole(work):
    clearing = GRID.replace(ROW_ENDS, "}\nnext[5 * side] = 0;\n}")
    for name, text in ("a", GRID), ("b", GRID.replace("x < side - 1", "x < side")), ("c", clearing):
        work.cc("relax", f"gcc {work.write(f'{name}.c', text)} -o {name}")
    assert "next in 47 elements that" in work.cli("hunt", "./a 1", "./b 1", status=1).stdout
    assert "also clears 1 element of next" in work.cli("hunt", "./a 1", "./c 1").stdout


def test_a_wrong_element_is_compared_with_the_partner_that_the_survey_found(work):
    """The reference's slice has one element, and the port's a whole block under another name."""
    main = """PLACE float in[40000], out[32000];
    int main() {
        for (int n = 0; n < 40000; n++) in[n] = 1 + n * 7919 % 40009 / 7.f;
        CALL; }\n"""
    terms = "float sum = 0; for (int n = 1; n < 9; n++) sum += poses[INDEX] / n;"
    reference = f"""void score(int at, const float *poses, float *energies) {{
        {terms.replace("INDEX", "at")}
        energies[at] = sum; }}
        {main.replace("CALL", "for (int at = 0; at < 32000; at++) score(at, in, out)")}"""
    port = f"""__global__ void score(const float *poses, float *totals) {{
        int at = 16 * blockIdx.x + threadIdx.x;
        __syncthreads();
        {terms.replace("INDEX", "at == 9 ? 39000 : at")}
        totals[at] = sum; }}
        {main.replace("CALL", "score<<<2000, 16>>>(in, out); cudaDeviceSynchronize()")}"""
    work.cc("score", f"gcc -DPLACE= {work.write('r.c', reference)} -o reference")
    work.cc("score", f"--emulate g++ -DPLACE=__managed__ {work.write('p.cu', port)} -o port")
    done = work.cli("hunt", "./reference", "./port", "--budget", "6", status=1)
    assert done.stdout.startswith("The outputs differ: energies in 1 of 32,000 elements")
    assert "Suspect: p.cu:4" in done.stdout and "should not" not in done.stdout
