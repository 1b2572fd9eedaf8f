"""`diaggen hunt` on host programs that call their named functions from several threads."""

from pathlib import Path

import numpy as np

from diaggen.trace.formats.survey import Survey

SMALL = ("--budget", "2")  # with which a small run takes the way of a large one

# No two calls overlap, and with an argument the threads take their turns in the other order.
TURNS = """#include <omp.h>
void fill(int step, int row, double *out) {
    for (int n = 0; n < 300; n++) out[300 * row + n] += n + row + BUG * (step == 40);
}
int main(int count, char **words) {
    static double out[4 * 300];
    for (int step = 0; step < 240; step++)
#pragma omp parallel CLAUSE
        for (int turn = 0, threads = omp_get_num_threads(); turn < 4; turn++) {
            const int row = threads > 1 && count > 1 ? 3 - turn : turn;
            if (row % threads == omp_get_thread_num()) fill(step, row, out);
#pragma omp barrier
        }
}
"""
FOUR_THREADS = {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}


def build_turns(work, name, bug=0, clause=""):
    defines = f"-DBUG={bug} -DCLAUSE={clause}"
    work.cc("fill", f"gcc -fopenmp {defines} {work.write('turns.c', TURNS)} -o {name}")


def test_threads_that_take_turns_are_kept_to_one(work):
    build_turns(work, "reference")
    build_turns(work, "port", bug=1)
    done = work.cli("hunt", "./reference", "./port back", *SMALL, env=FOUR_THREADS, status=1)
    assert "the candidate is now kept to one thread" in done.stderr
    assert "repeat itself" not in done.stderr
    assert done.stdout.startswith("The outputs differ: out")
    assert "first in call 161" in done.stdout and "Suspect: turns.c:3" in done.stdout


def test_threads_that_cannot_be_kept_to_one_get_no_verdict_in_a_large_run(work):
    build_turns(work, "sound", clause="num_threads(4)")
    done = work.cli("hunt", "./sound", "./sound back", *SMALL, env=FOUR_THREADS, status=2)
    assert "calls one function from several threads" in done.stderr and not done.stdout


def test_each_function_may_have_a_thread_of_its_own(work):
    text = """#include <omp.h>
    void forward(double *a) { for (int n = 0; n < 900; n++) a[n] += n; }
    void backward(double *a) { for (int n = 0; n < 900; n++) a[n] *= 0.5; }
    int main() { static double a[900];
    #pragma omp parallel num_threads(2)
        for (int turn = 0; turn < 200; turn++) {
            if (turn % 2 == omp_get_thread_num()) (turn % 2 ? backward : forward)(a);
    #pragma omp barrier
        } }\n"""
    work.cc("forward backward", f"gcc -fopenmp {work.write('f.c', text)} -o sound")
    done = work.cli("hunt", "./sound", "./sound again", *SMALL, env=FOUR_THREADS)
    assert done.stdout.startswith("The outputs agree") and "are small" not in done.stderr


def test_calls_from_several_threads_are_not_taken_for_a_race(work):
    text = """void fill(int row, double *out) {
        for (int n = 0; n < 900; n++) out[900 * row + n] = SIGN n; }
    int main() { static double out[16 * 900];
    #pragma omp parallel for num_threads(4)
        for (int row = 0; row < 16; row++) fill(row, out); }\n"""
    for name, sign in ("reference", "+"), ("port", "-"):
        work.cc("fill", f"gcc -fopenmp -DSIGN={sign} {work.write('f.c', text)} -o {name}")
    done = work.cli("hunt", "./reference", "./port", status=1)
    assert done.stdout.startswith("The outputs differ") and "repeat itself" not in done.stderr


def test_a_survey_loses_nothing_when_threads_open_and_end_calls_at_once(work):
    text = """void fill(double *out) { for (int n = 0; n < 8; n++) out[512 * n] = n; }
    int main() { static double out[4][8 * 512];
    #pragma omp parallel for num_threads(4)
        for (int own = 0; own < 4; own++)
            for (int call = 0; call < 3000; call++) {
                fill(out[own]);
                for (volatile int pause = 0; pause < call; pause++) {}
            } }\n"""
    work.cc("fill", f"gcc -fopenmp {work.write('f.c', text)} -o program")
    work.run("timeout", "60", "./program", env={"DIAG_SURVEY": "4"})
    survey = Survey(Path("trace.diag"))
    assert survey.ends["call"].tolist() == list(range(1, len(survey.calls) + 1))
    assert len(np.unique(survey.runs["address"])) == 4 * 8
