"""Large traces are compared in parts. With tiny parts, the outcome must be the same."""

import random
import resource

import pytest
from support import zap

import diaggen
from diaggen.compare.records import parts, shelf, sides


@pytest.fixture
def shrink(monkeypatch):
    def shrink():
        monkeypatch.setattr(parts, "PART", 200)
        monkeypatch.setattr(shelf, "_SEGMENT", 50)
        monkeypatch.setattr(shelf, "_IN_MEMORY", 100)
        monkeypatch.setattr(sides, "_PIECE", 20)

    return shrink


def traces(work, seed, columns, steps, labels):
    """Folders of several files, since a small file is read in one piece."""
    rng = random.Random(seed)
    for step in range(steps):
        for turn in range(40 // steps):
            ours, theirs = [], []
            for _ in range(30):
                label, point = f"q{rng.randrange(labels)}", (rng.randrange(columns), 0, 0)
                value = rng.lognormvariate(0, 3)
                ours.append(zap(label, value, point))
                theirs.append(zap(label, value * rng.choices([1, 1.01], [50, 1])[0], point))
            name = "".join(chr(ord("a") + int(digit)) for digit in f"{step:02}{turn:02}")
            work.write(f"a/{name}", f"# step {step}, rank 0\n" + "".join(ours))
            work.write(f"b/{name}", f"# step {step}, rank 0\n" + "".join(theirs))
    work.write("b/z", f"# step {steps - 1}, rank 0\n" + zap("q0", 1e30))
    return "a", "b"


@pytest.mark.parametrize(
    ("columns", "steps", "labels", "match"),
    [
        (50, 1, 3, "label"),
        (2, 20, 3, "label"),
        (1, 1, 30, "label"),
        (1, 1, 1, "label"),
        (50, 1, 3, "order"),
        (2, 20, 3, "order"),
    ],
)
def test_parts_change_nothing(work, shrink, columns, steps, labels, match):
    paths = traces(work, columns, columns, steps, labels)
    whole = diaggen.compare(*paths, match=match)
    assert (whole["compared"], whole["unmatched"]) == (1200, 1) and whole["differing"] > 10
    shrink()
    assert diaggen.compare(*paths, match=match) == whole


LARGE = """\
#include <diaggen/record.h>
int main(void) {
    DIAG_BEGIN();
    for (int n = 0; n < 4000000; n++) { {{ DIAG("n") }} }
    DIAG_END();
}
"""


@pytest.mark.parametrize(
    ("limit", "size", "message"),
    [
        (resource.RLIMIT_FSIZE, 1 << 20, "TMPDIR"),
        (resource.RLIMIT_DATA, 150 << 20, "out of memory"),
    ],
)
def test_running_out_of_room_is_status_2(work, limit, size, message):
    work.run(work.build_once("emu", LARGE, "-DDEBUGOUTPUT", "-DDIAG_RECORD"))
    done = work.cli(
        *("diff", "trace.diag", "trace.diag"),
        status=2,
        env={"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
    )
    assert message in done.stderr
