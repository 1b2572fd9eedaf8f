"""Probes placed by hand: gaps, spellings, points, steps, and the options that steer them."""

import json
import random

import pytest
from support import zap
from test_diff import compare, diff


def counts(result):
    return result["compared"], result["differing"], result["unmatched"]


def grid(place, site="k.cu:9"):
    cells = ((i, j) for j in range(1, 7) for i in range(1, 7))
    return "".join(zap("t", i * 1.25 + j * 10, (*place(i, j), 0), site=site) for i, j in cells)


def stepped(*steps):
    return "".join(f"# step {step}, rank 0\n{lines}" for step, lines in steps)


@pytest.mark.parametrize("lacking", range(3))
def test_a_probe_that_one_side_lacks_shifts_nothing(work, lacking):
    ours = "".join(zap("q", n + 1.0, site=f"ref.F90:{n}") for n in range(3))
    theirs = "".join(zap("q", n + 1.0, site=f"port.cu:{n}") for n in range(3) if n != lacking)
    result = compare(work, ours, theirs)
    assert (counts(result), result["first_unmatched"]["record"]) == ((2, 0, 1), lacking + 1)
    assert compare(work, theirs, ours)["first_unmatched"]["side"] == "candidate"


def test_a_skipped_record_among_equal_ones_is_found_by_its_neighbours(work):
    def run(skipped):
        turns = (
            zap("t", 280.0 + n) + zap("melt", n // 90 * 1.0) * (n != skipped) for n in range(99)
        )
        return "".join(turns)

    result = compare(work, run(None), run(2))
    assert (counts(result), result["first_unmatched"]["record"]) == ((197, 0, 1), 6)


@pytest.mark.parametrize("seed", range(5))
def test_gaps_hide_no_wrong_value(work, seed):
    rng = random.Random(seed)
    values = [rng.lognormvariate(0, 3) for _ in range(300)]
    wrong, *gaps = rng.sample(range(0, 300, 3), 9)
    theirs = [v * (1.01 if n == wrong else 1) for n, v in enumerate(values) if n not in gaps]
    result = compare(work, *("".join(zap("q", v) for v in side) for side in (values, theirs)))
    assert counts(result) == (292, 1, 8)
    assert result["first_difference"]["reference"]["record"] == wrong + 1


def test_an_earlier_branch_leads_a_later_value(work):
    ours = zap("a", 1.0) + zap("melt", 5.0, site="ref.F90:12") + zap("c", 6.0, site="ref.F90:200")
    report = diff(work, ours, zap("a", 1.0) + zap("c", 1.0)).stdout
    assert report.index("ref.F90:12") < report.index("ref.F90:200")


@pytest.mark.parametrize(
    ("ours", "theirs", "pairs"),
    [
        (["ZQX(JL,JK)", "ZRHO"], ["zqx[jk]", "zrho"], 2),
        (["q(i,k)", "q(i,k+1)"], ["q[k][i]", "q[k+1][i]"], 2),
        (["state%t"], ["state->t"], 1),
        (["q(k)", "q(k+1)"], ["q[up]", "q[down]"], 0),
        (["T", "t"], ["t"], 1),
    ],
)
def test_labels_pair_across_spellings_where_that_is_plain(work, ours, theirs, pairs):
    sides = ([zap(label, 1.0 * n) for n, label in enumerate(s[::-1])] for s in (ours, theirs))
    assert counts(compare(work, *map("".join, sides)))[:2] == (pairs, 0)


def test_order_is_kept_within_each_column(work):
    points = [(i, 0, k) for k in range(3) for i in range(3)]
    ours = "".join(zap("t_loop", 10.0 * i + k + 1, (i, j, k)) for i, j, k in points)
    theirs = "".join(zap("t", 10.0 * i + k + 1, (i, j, k)) for i, j, k in sorted(points))
    assert counts(compare(work, ours, theirs, match="order")) == (9, 0, 0)


@pytest.mark.parametrize(
    ("place", "mend"),
    [
        (lambda i, j: (i - 1, j - 1), "i=i+1,j=j+1"),
        (lambda i, j: (j, i), "i=j,j=i"),
        (lambda i, j: (j - 1, i - 1), "i=j+1,j=i+1"),
        (lambda i, j: (i, 7 - j), "j=7-j"),
    ],
)
def test_other_points_are_recognised_and_the_offered_map_mends_them(work, place, mend):
    sides = grid(lambda i, j: (i, j)), grid(place)
    assert f"--map '{mend}'" in diff(work, *sides).stdout
    assert counts(compare(work, *sides, map=mend)) == (36, 0, 0)


@pytest.mark.parametrize(
    "spec", ["i", "x=i", "i=j,i=k", "i=i/0", "i=2**i", "i=f(j)", "i=i*9999999999"]
)
def test_a_bad_map_is_status_2(work, spec):
    lines = grid(lambda i, j: (i, j))
    assert "--map" in diff(work, lines, lines, "--map", spec, status=2).stderr


def test_pairs_never_cross_steps(work):
    ours = stepped((1, zap("t", 1.0) + zap("t", 2.0)), (2, zap("t", 3.0)))
    theirs = stepped((1, zap("t", 1.0)), (2, zap("t", 2.0) + zap("t", 3.0)))
    for match in "label", "order":
        result = compare(work, ours, theirs, match=match)
        assert (counts(result), result["first_unmatched"]["step"]) == ((2, 0, 2), 1)


def test_steps_that_only_one_side_marks_are_set_aside_with_a_note(work):
    marked = stepped((1, zap("t", 1.0)), (2, zap("t", 2.0)))
    report = diff(work, zap("t", 1.0) + zap("t", 2.0), marked, status=0).stdout
    assert "only one side marks its steps" in report


OURS = zap("qr", 1.0, site="a/ref.F90:1") + zap("t", 300.0, site="a/ref.F90:2")
THEIRS = zap("qr", 1.1, site="b/port.cu:11") + zap("t", 300.3, site="b/port.cu:12")


@pytest.mark.parametrize(
    ("options", "differing"),
    [
        ({"rtol": "q*=0.2"}, 1),
        ({"rtol": ["q*=0.2", 0.01]}, 0),
        ({"rtol": {"*": 0.2, "t": 1e-6}}, 1),
        ({"atol": ["qr=0.2", "t=0.5"]}, 0),
        ({"ignore": ["port.cu:11"]}, 1),
        ({"ignore": ["a/ref.F90:1", "b/port.cu:12"], "rtol": 0}, 0),
        ({"ignore": ["ort.cu:11", "port.cu:1"]}, 2),
    ],
)
def test_options_for_some_labels_or_sites(work, options, differing):
    assert counts(compare(work, OURS, THEIRS, **options))[1:] == (differing, 0)


@pytest.mark.parametrize("option", ["--rtol=qs=1", "--atol=qs=1", "--ignore=port.cu:13"])
def test_an_option_that_names_nothing_is_reported(work, option):
    assert "has no effect" in diff(work, OURS, THEIRS, option).stdout


def test_bitwise_tells_the_zeros_apart(work):
    sides = zap("q", 0.0) + zap("q", float("nan")), zap("q", -0.0) + zap("q", float("nan"))
    assert [compare(work, *sides, bitwise=each)["differing"] for each in (False, True)] == [0, 1]
    assert "--bitwise" in diff(work, *sides, "--bitwise", "--rtol=1", status=2).stderr


ACCEPTED = (
    "# What we accept\n\n--ignore port.cu:11  # the µ-physics\n--rtol='t=1e-2'\n--format json\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        ACCEPTED.encode(),
        ACCEPTED.replace("\n", "\r\n").encode("utf-8-sig"),
        ACCEPTED.replace(" ", "\t").rstrip().encode("latin-1"),
    ],
)
def test_options_in_a_file(work, saved):
    done = diff(work, OURS, THEIRS, "@" + work.write("accepted", saved), status=0)
    assert counts(json.loads(done.stdout)) == (1, 0, 0)


@pytest.mark.parametrize("line", ["port.cu:11", "--ignore", "--bitwise yes", "--ignor x"])
def test_a_bad_line_of_options_is_located(work, line):
    work.write("accepted", f"--ulp 1\n{line}\n")
    assert "accepted:2" in diff(work, OURS, THEIRS, "@accepted", status=2).stderr
