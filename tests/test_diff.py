import json
import math
import os
import pty
import random
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DIAGGEN, reference_file, zap

import diaggen
from diaggen.compare.records.match import by_order
from diaggen.compare.records.match.labels import Labels
from diaggen.trace.keys import nth_with_nth, shared_keys
from diaggen.trace.model import Batch, Catalogue, Probe, Trace


def compare(work, reference, candidate, **options):
    return diaggen.compare(work.write("a", reference), work.write("b", candidate), **options)


def diff(work, reference, candidate, *options, status=1):
    files = work.write("a", reference), work.write("b", candidate)
    return work.cli("diff", *files, *options, status=status)


@pytest.mark.parametrize(
    ("name", "compared", "first", "unmatched"),
    [
        ("port", 689, None, None),
        ("port_wrong_index", 689, (340, 339), None),
        (
            "port_wrong_branch",
            688,
            (360, 358),
            {"side": "reference", "record": 359, "label": "qr_BBB"},
        ),
    ],
)
def test_the_real_port(name, compared, first, unmatched):
    paths = reference_file("traces/fortran.zap"), reference_file(f"traces/{name}.zap")
    assert diaggen.compare(*paths, match="order")["first_unmatched"]["label"] == "q_start"
    result = diaggen.compare(*paths, match="order", ignore=["q_start"])
    found = result["first_difference"]
    assert (result["compared"], result["first_unmatched"]) == (compared, unmatched)
    assert (found and (found["reference"]["record"], found["candidate"]["record"])) == first
    assert result["equal"] == (name == "port")


ONE_UP = float(np.nextafter(np.float32(1), np.float32(2)))


@pytest.mark.parametrize(
    ("ours", "theirs", "options", "equal"),
    [
        ((1.0, "f64"), (1 + 5e-11, "f64"), {}, True),
        ((1.0, "f64"), (1 + 2e-10, "f64"), {}, False),
        ((1.0, "f64"), (1 + 5e-5, "f32"), {}, True),
        ((1.0, "f32"), (1 + 2e-4, "f32"), {}, False),
        ((1.0, "bf16"), (1.005, "f64"), {}, True),
        ((1.0, "f64"), (2.0, "f64"), {"rtol": 0.6}, False),
        ((2.0, "f64"), (1.0, "f64"), {"rtol": 0.6}, True),
        ((0.0, "f32"), (1e-30, "f32"), {}, False),
        ((0.0, "f32"), (1e-30, "f32"), {"atol": 1e-20}, True),
        ((0.0, "f32"), (-0.0, "f32"), {"ulp": 0}, True),
        ((1.0, "f32"), (ONE_UP, "f32"), {"ulp": 0}, False),
        ((1.0, "f64"), (ONE_UP, "f32"), {"ulp": 1}, True),
        ((1.0, "f64"), (ONE_UP, "f64"), {"ulp": 1}, False),
        ((1.0, "f32"), (ONE_UP, "f32"), {"ulp": 0, "rtol": 1e-6}, True),
        ((math.nan, "f32"), (math.nan, "f64"), {}, True),
        ((math.nan, "f32"), (1.0, "f32"), {"rtol": 1e9, "ulp": 2**62}, False),
        ((math.inf, "f32"), (math.inf, "f32"), {}, True),
        ((math.inf, "f32"), (1e38, "f32"), {"rtol": 1}, False),
        ((2**62, "i64"), (2**62 + 1, "i64"), {"rtol": 1, "atol": 9, "ulp": 9}, False),
        ((-1, "i64"), (2**64 - 1, "u64"), {}, False),
        ((7, "i32"), (7, "u8"), {}, True),
        ((7, "i32"), (7.0, "f32"), {}, True),
        ((4096, "ptr"), (8192, "ptr"), {}, True),
        ((4096, "ptr"), (0, "ptr"), {}, False),
    ],
)
def test_when_values_agree(work, ours, theirs, options, equal):
    lines = (zap("x", value, kind=kind) for value, kind in (ours, theirs))
    assert compare(work, *lines, **options)["equal"] == equal


@pytest.mark.parametrize(
    ("ours", "theirs", "kind", "steps"),
    [
        (-5e-324, 5e-324, "f64", 2),
        (-1.7976931348623157e308, 1.7976931348623157e308, "f64", 2 * (0x7FF0 << 48) - 2),
        (1.0, 2.0, "f32", 2**23),
        (0.0, 1.0, "f16", 0x3C00),
        (1.0, -1.0, "bf16", 2 * 0x3F80),
    ],
)
def test_ulps(work, ours, theirs, kind, steps):
    result = compare(work, zap("x", ours, kind=kind), zap("x", theirs, kind=kind))
    assert result["first_difference"]["ulp"] == steps


def test_the_json_report(work):
    reference = "ZAP q_start 1\nZAP qs_093 0.5E+00\nZAP t NaN\n"
    candidate = zap("t", 1.0, (3, 2, 5)) + zap("qs", 0.75, (3, 2, 5), "f32", "k.cu.j2:42")
    output = diff(work, reference, candidate, "--format=json", "--alias", "qs_093=qs").stdout
    nowhere = dict.fromkeys(["i", "j", "k", "site"])
    located = {"i": 3, "j": 2, "k": 5, "site": "k.cu.j2:42"}
    assert json.loads(output) == {
        **{"version": 1, "equal": False, "compared": 2, "differing": 2, "unmatched": 1},
        "first_difference": {
            "reference": {"record": 2, "label": "qs_093", "value": 0.5, **nowhere},
            "candidate": {"record": 2, "label": "qs", "value": 0.75, **located},
            **{"abs": 0.25, "rel": 0.5, "ulp": 2**22},
        },
        "first_unmatched": {"side": "reference", "record": 1, "label": "q_start"},
    }
    output = diff(work, reference, candidate, "--format=json", "--ignore", "q*").stdout
    assert json.loads(output, parse_constant=pytest.fail)["first_difference"]["rel"] == "NaN"


def trace_of(rows):
    """From (label number, i, j, k, value)."""
    labels, *point, values = np.array(rows, float).reshape(-1, 5).T
    catalogue = Catalogue("t", ["t"])
    catalogue.probes = [Probe(str(n), "k:1", "f32") for n in range(int(labels.max(initial=0)) + 1)]
    batch = Batch(labels.astype(np.int32), np.array(point, np.int32), values.copy().view(np.uint64))
    return Trace.of(catalogue, batch)


def align(ours, theirs):
    columns = [np.zeros(len(side), int) for side in (ours, theirs)]
    return by_order.match_by_order(ours, theirs, Labels(set(), set(), []), columns, lambda _: None)


COORDINATE = st.sampled_from([0, 1, -(2**31), 2**31 - 1]) | st.just(0)
KEYS = st.lists(st.tuples(st.integers(0, 2), COORDINATE, COORDINATE, COORDINATE))


@given(KEYS, KEYS)
def test_the_nth_record_of_a_label_and_point_meets_the_nth(ours, theirs):
    waiting = list(enumerate(theirs))
    expected = []
    for key in ours:
        found = next((entry for entry in waiting if entry[1] == key), (-1, None))
        expected.append(found[0])
        waiting = [entry for entry in waiting if entry != found]
    traces = (trace_of([(*key, 0) for key in side]) for side in (ours, theirs))
    assert nth_with_nth(*shared_keys(*([t.probe, *t.point] for t in traces))).tolist() == expected


@pytest.mark.parametrize(("drift", "block"), [(0, 0), (1e-3, 0), (1e-2, 700), (0.1, 0)])
def test_order_matching_finds_the_gaps(drift, block):
    rng = random.Random(1)
    values = [rng.lognormvariate(0, 6) * rng.choice([1, -1]) for _ in range(5000)]
    ours = [n for n in range(5000) if rng.random() > 0.02]
    theirs = [n for n in range(5000) if rng.random() > 0.02 and not 2000 <= n < 2000 + block]
    drifted = [values[n] * (1 + drift * n / 5000 * rng.uniform(-1, 1)) for n in theirs]
    reference = trace_of([(0, 0, 0, 0, values[n]) for n in ours])
    candidate = trace_of([(1, 0, 0, 0, value) for value in drifted])
    partner = align(reference, candidate)
    right = sum(p >= 0 and theirs[p] == n for n, p in zip(ours, partner, strict=True))
    assert right >= len(set(ours) & set(theirs)) * (1 if drift < 0.01 else 0.998)


def test_order_matching_pairs_what_differs_and_leaves_the_tail(work):
    reference = "".join(f"ZAP a {value}\n" for value in [1.0, 2.0, 0.0, 0.0, 0.0])
    candidate = "".join(f"ZAP b {value}\n" for value in [1.0, -900.0, 0.0, 0.0])
    result = compare(work, reference, candidate, match="order")
    assert result["first_difference"]["candidate"]["value"] == -900
    assert result["first_unmatched"]["record"] == 5


def test_order_matching_refuses_what_is_too_large():
    ours, theirs = (trace_of(np.zeros((size, 5))) for size in (100_000, 50_000))
    with pytest.raises(diaggen.DiaggenError, match="--match label"):
        align(ours, theirs)


def columns(errors=(), shift=0, labels="abc"):
    errors = dict(errors)
    return "".join(
        zap(label, 1 + errors.get((label, i), 0), (i + shift, 0, 1), "f32", f"k.cu.j2:{line}")
        for i in range(4)
        for line, label in enumerate(labels, 1)
    )


def test_the_report(work):
    work.write("k.cu.j2", 'a = 1;\nb = a; {{ DIAG("b") }}\nc = b;\n')
    errors = {("a", 0): 3e-7, ("b", 2): 2e-3, ("c", 2): 0.5, ("b", 3): 4e-3}
    candidate = columns(errors) + zap("extra", 1, (3, 0, 1), "i32")
    assert diff(work, columns(), candidate).stdout == (
        """\
The traces differ: 12 pairs compared, 3 differing, 1 unmatched
Matched by label; rtol 1e-4 (f32), atol 0

First difference, at i=2 j=0 k=1
  reference  record 8  b  1.00000000e+00  k.cu.j2:2
  candidate  record 8  b  1.00200000e+00  k.cu.j2:2
  error      absolute 2.00e-03, relative 2.00e-03, 16777 ulp
      1 | a = 1;
      2 | b = a; {{ DIAG("b") }}

Last to agree before it
  record 7  a  1.00000000e+00  i=2 j=0 k=1  k.cu.j2:1

No partner, as when a branch goes another way
  candidate  record 13  extra  i=3 j=0 k=1  k.cu.j2:1

Sites, in the order they first differ: 2 of 3
  b  worst 4.0e-03  2 of 4 records  2 points  k.cu.j2:2
  c  worst 5.0e-01  1 of 4 records  1 point   k.cu.j2:3

First difference at each rtol
  1e-2           record 9  c  i=2 j=0 k=1  k.cu.j2:3
  1e-3 to 1e-6   record 8  b  i=2 j=0 k=1  k.cu.j2:2
  1e-7 to exact  record 1  a  i=0 j=0 k=1  k.cu.j2:1
"""
    )


@pytest.mark.parametrize(
    ("reference", "options", "hint"),
    [
        (columns(labels="axy"), [], "--match order"),
        (columns(shift=1), [], "--select i=1:3,j=0,k=1"),
        (columns(shift=9), [], "the same IDEBUG"),
        (zap("a", 1.0) * 20, [], "until a DIAG_POINT"),
        (columns(shift=9), ["--ignore", "a,b"], "--ignore a,b has no effect"),
        (columns(shift=9), ["--select", "i=100"], "There is nothing to compare"),
        ("ZAP a 1.0\nZAP b 1.0\nZAP c 1.0\n", [], "--select i=0,j=0"),
        (columns({("a", 0): 1}), [], "the inputs may differ"),
        (columns(labels="ab"), ["--alias", "x=y"], "--alias x=y has no effect"),
    ],
    ids=range(9),
)
def test_hints_name_the_option_that_helps(work, reference, options, hint):
    assert hint in diff(work, reference, columns(), *options).stdout


def test_the_options_that_help_do(work):
    assert compare(work, columns(shift=1), columns(), select="i=1:3")["equal"]
    assert compare(work, "ZAP a 1.0\n", columns(labels="a"), select="i=2")["equal"]
    assert compare(work, columns(labels="axy"), columns(), alias={"x": "b", "c": "y"})["equal"]


@pytest.mark.parametrize(("text", "options"), [("no records\n", []), (columns(), ["--ignore=*"])])
def test_an_empty_trace_never_agrees(work, text, options):
    assert "is empty" in diff(work, text, text, *options, "--plot=p.png").stderr


@pytest.mark.parametrize(
    "options", ["--rtol=-1", "--atol=nan", "--alias=a", "--plot=a", "--plot=p.x"]
)
def test_wrong_options_are_status_2(work, options):
    assert "rror" in diff(work, columns(), columns(), options, status=2).stderr


def test_colour_is_for_terminals(work):
    assert "\x1b" not in diff(work, columns(), columns(), status=0).stdout
    ours, terminal = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"}
    subprocess.run([*DIAGGEN, "diff", "a", "b"], stdout=terminal, env=environment, check=True)
    assert b"\x1b[32m" in os.read(ours, 4096)


@pytest.mark.parametrize("reference", [columns({("$b", 1): math.inf}, labels=["$b"]), "ZAP $b 1\n"])
def test_the_plot(work, reference):
    diff(work, reference, columns(labels=["$b"]), "--plot", "p.svg")
    assert "$b  k.cu.j2:1" in (work / "p.svg").read_text()
