"""Folders of ranks, launchers' output, and other ways in which a trace reaches diff."""

import bz2
import gzip
import lzma
import os
import random

import pytest
from support import zap

import diaggen


def folder(work, name, values, file="rank{}.txt", place=lambda rank: 0):
    for rank, value in values.items():
        work.write(f"{name}/{file.format(rank)}", zap("t", value, (place(rank), 0, 0)))
    return name


SOUND = {0: 0.5, 1: 1.5, 2: 2.5}


def test_the_rank_that_differs_is_named(work):
    sides = folder(work, "a", SOUND), folder(work, "b", {**SOUND, 1: 7.0})
    first = diaggen.compare(*sides)["first_difference"]["candidate"]
    assert (first["rank"], first["file"], first["record"]) == (1, "b/rank1.txt", 1)
    assert "3 ranks, these differ: 1" in work.cli("diff", *sides, status=1).stdout


def test_a_missing_rank_is_reported_and_shifts_no_other(work):
    sides = folder(work, "a", SOUND), folder(work, "b", {0: 0.5, 2: 2.5})
    done = work.cli("diff", *sides, status=1)
    assert "b has no rank 1, which the reference has in a/rank1.txt" in done.stderr
    assert "2 pairs compared, 0 differing" in done.stdout and "k.cu" not in done.stdout


def test_ranks_with_global_points_may_be_cut_another_way(work):
    serial = work.write("a", "".join(zap("t", value, (n, 0, 0)) for n, value in SOUND.items()))
    turned = folder(work, "b", {0: 2.5, 1: 1.5, 2: 0.5}, place=lambda rank: 2 - rank)
    assert diaggen.compare(serial, turned)["equal"]


def test_a_map_can_make_local_points_global(work):
    serial = work.write("a", "".join(zap("t", value, (n, 0, 0)) for n, value in SOUND.items()))
    assert diaggen.compare(serial, folder(work, "b", SOUND), map="i=i+rank")["equal"]


def test_nothing_in_a_folder_is_skipped_without_a_word(work):
    folder(work, "a", SOUND)
    for name in "node2/rank3.txt", ".rank4.txt", "notes.txt":
        work.write(f"a/{name}", "")
    said = work.cli("diff", "a", "a").stderr
    assert all(name in said for name in ("a/node2", "a/.rank4.txt", "a/notes.txt"))
    os.symlink("purged", "a/rank5.diag")
    assert "rank5.diag is a link to nothing" in work.cli("diff", "a", "a", status=1).stderr


LINES = "".join(zap("q[1]", n * 1.5, (n, 0, 0)) for n in range(300))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_traces_whole_and_cut(work, pack):
    data = pack(LINES.encode())
    assert work.cli("show", work.write("t", data)).stdout == LINES
    assert "cut short" in work.cli("diff", work.write("t", data[:-20]), "t", status=1).stderr


def test_colours_are_read_through(work):
    coloured = "".join(f"\x1b[1;31m{line}\x1b(B\x1b[m\n" for line in LINES.splitlines())
    assert work.cli("show", work.write("t", coloured)).stdout == LINES


@pytest.mark.parametrize("seed", range(4))
def test_ranks_that_a_launcher_cut_at_any_byte_and_tagged(work, seed):
    rng, left, output = random.Random(seed), {0: LINES, 1: LINES.replace("q[1]", "p[1]")}, ""
    for rank, text in left.items():
        work.write(f"apart/rank{rank}", text)
    while left:
        rank, size = rng.choice(list(left)), rng.randint(1, 200)
        piece, left[rank] = left[rank][:size], left[rank][size:]
        output += "".join(f"[1,{rank}]<stdout>:{line}" for line in piece.splitlines(True))
        left = {rank: text for rank, text in left.items() if text}
    result = diaggen.compare("apart", work.write("together", output))
    assert (result["equal"], result["compared"]) == (True, 600)


@pytest.mark.parametrize("tag", ["[{}] ", " {}: ", "[job,{}]<stdout>: "])
def test_tags_at_the_start_of_lines_give_the_rank(work, tag):
    lines = LINES.splitlines(True)
    trace = diaggen.read_trace(
        work.write("t", "".join(tag.format(n % 3) + line for n, line in enumerate(lines)))
    )
    assert trace["rank"].tolist() == [0, 1, 2] * 100 and set(trace["label"]) == {"q[1]"}


WHOLE = zap("q", 1.0, site="k.cu:5")


@pytest.mark.parametrize(
    "debris",
    [
        "ZAP        q   2.000\n00000000000000e+05 @ i=0 j=0 k=2 f32 k.cu:9\n",
        "step doneZAP        q   2.0 @ i=0 j=0 \nk=2 f32 k.cu:9\n",
        "P        q   2.0 @ i=0 j=0 k=2 f32 k.cu:9\n",
    ],
)
def test_debris_is_reported_and_no_line_is_blamed_for_it(work, debris):
    torn = work.write("torn", WHOLE + debris)
    shown = work.cli("show", torn)
    assert shown.stdout == WHOLE and "torn:" in shown.stderr
    sound = work.write("sound", WHOLE + zap("q", 2e5, (0, 0, 2), site="ref.c:9"))
    report = work.cli("diff", sound, torn, status=1).stdout
    assert "not whole" in report and "ref.c:9" not in report
