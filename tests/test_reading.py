"""Text traces as they really come, and `diaggen show`."""

import csv
import gzip
import io
import json
import math
from itertools import pairwise

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_bytes, zap

import diaggen

TRACE = (
    zap("qr", 0.5, (3, 2, 5), "f32", "my dir/k.cu.j2:42")
    + zap("n", -(2**63), kind="i64")
    + zap("-x[k]", math.nan, (-1, 0, 1))
    + zap("big", 2**64 - 1, kind="u64")
    + zap("qr", -math.inf, (4, 2, 5), "f32", "my dir/k.cu.j2:42")
    + zap("qr", 1.5, (5, 2, 5), "f32", "my dir/k.cu.j2:42")
)


@pytest.mark.parametrize(
    ("line", "label", "value"),
    [
        ("ZAP        t   2.94520874023437500e+02 ", "t", 294.5208740234375),
        ("ZAP   qs_093  0.70E-03", "qs_093", 0.0007),
        ("ZAP        a  0.7D-03", "a", 0.0007),
        ("ZAP        a  0.99999999999999998-120", "a", 0.99999999999999998e-120),
        ("ZAP        a -.5+300", "a", -0.5e300),
        ("ZAP        a  1.00000000000000000e-300", "a", 1e-300),
        ("ZAP q(i, k)   Infinity", "q(i, k)", math.inf),
        ("ZAP    a b 1  -Infinity", "a b 1", -math.inf),
        ("ZAP        a  NaN", "a", math.nan),
        ("ZAP        a  -nan ", "a", math.nan),
        ("ZAP        a  -nan(ind) ", "a", math.nan),
        ("ZAP        a  inf ", "a", math.inf),
        ("ZAP prevpset-0.16E-08", "prevpset", -0.16e-8),
        ("ZAP\ta\t2.5", "a", 2.5),
        ("ZAP    mstep  9007199254740993", "mstep", 2**53 + 1),
        ("ZAP        n  18446744073709551615", "n", 2**64 - 1),
        ("ZAP     flag  T", "flag", 1),
        ("12: ZAP a 1", "a", 1),
        ("[1,0]<stdout>:ZAP a -1", "a", -1),
        ("no line end before itZAP a 1", "a", 1),
    ],
)
def test_every_spelling(line, label, value):
    trace = read_bytes(f"ZAPPED and UNZAP it\n{line}\nother output\n".encode())
    assert (len(trace), trace.catalogue.losses) == (1, [])
    assert (trace[0].probe.label, repr(trace[0].value), trace[0].point) == (
        label,
        repr(value),
        None,
    )


@pytest.mark.parametrize(
    "line",
    [
        *(
            "ZAP",
            "ZAP a",
            "ZAP a *********",
            "ZAP a 1,5",
            "ZAP a 1.0 2.0",
            "ZAP a 1.0e",
            "ZAP a 1_0",
        ),
        *("ZAP a 1.0ZAP b 2.0", "ZAP a 99999999999999999999", "ZAP a 1.0 @ i=1 j=2"),
        zap("a", 1.5).replace("f64", "i32"),
        zap("a", 1.5).replace("f64", "f128"),
        zap("a", -1, kind="u32"),
        zap("a", 1.5, (2**31, 0, 0)),
        zap("a", 1.5).strip() + zap("b", 2.5),
    ],
)
def test_an_unreadable_line_is_reported_with_its_number(work, line):
    work.write("t", f"start\r\nZAP a 1\r\n{line.strip()}\nZAP b 2\n")
    with pytest.warns(UserWarning, match="^t:3: "):
        assert list(diaggen.read_trace("t")["label"]) == ["a", "b"]
    with pytest.warns(UserWarning):
        assert not diaggen.compare("t", "t")["equal"]


@pytest.mark.parametrize(
    "saved",
    [
        TRACE.replace("\n", "\r\n").encode(),
        TRACE.replace("\n", "\r").encode(),
        TRACE.replace("\n", "  \n\xe9\n").encode("latin-1"),
        TRACE.replace("ZAP", " 7: ZAP").encode(),
        TRACE.rstrip().encode("utf-8-sig"),
        TRACE.encode("utf-16"),
        gzip.compress(TRACE.encode(), mtime=0),
    ],
    ids=range(7),
)
def test_however_it_was_saved(work, saved):
    done = work.cli("show", work.write("t", saved))
    assert (done.stdout, done.stderr) == (TRACE, "")


@given(st.lists(st.integers(0, len(TRACE) + 6)))
def test_blocks_may_end_anywhere(cuts):
    data = TRACE.replace("\n", "\r\n").encode() + b"ZAP bad\r\n"
    edges = [0, *sorted(cuts), None]
    trace = read_bytes(*[data[a:b] for a, b in pairwise(edges)], name="t")
    assert (len(trace), [loss[:4] for loss in trace.catalogue.losses]) == (6, ["t:7:"])


@pytest.mark.parametrize(
    "data",
    [
        TRACE.encode()[:-55],
        b"ZAP a  0.12345E+03\nZAP a  0.123",
        gzip.compress(TRACE.encode(), mtime=0)[:-9],
    ],
    ids=["modern", "old", "gzip"],
)
def test_a_cut_trace_is_said_to_be(work, data):
    assert "cut short" in work.cli("diff", work.write("t", data), "t", status=1).stderr


@pytest.mark.parametrize(
    "data", [gzip.compress(b"", mtime=0)[:10] + b"\xff" * 40, b"\x7fELF\0\0\1"]
)
def test_what_is_no_trace_is_status_2(work, data):
    assert "t is corrupt" in work.cli("show", work.write("t", data), status=2).stderr


def test_a_folder_is_its_traces_in_rank_order(work):
    for rank in (10, 2):
        work.write(f"run/rank{rank}.txt", zap("rank", rank, kind="i32"))
    work.write("run/picture.png", b"\x89PNG\0")
    with pytest.warns(match="picture.png was not read"):
        assert list(diaggen.read_trace("run")["integer"]) == [2, 10]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        (["--select", "i=4:9,j=*,k=5"], [4, 5]),
        (["--select", "i=-1"], [2]),
        (["--label", "-x[k]", "--label", "?i*"], [2, 3]),
        (["--nonfinite"], [2, 4]),
    ],
)
def test_filters(work, options, lines):
    shown = work.cli("show", "-", *options, stdin=TRACE)
    assert shown.stdout.splitlines() == [TRACE.splitlines()[n] for n in lines]
    assert ("the first is record 3" in shown.stderr) == ("--nonfinite" in options)


@pytest.mark.parametrize("spec", ["i", "x=1", "i=3:1", "i=1,i=2", "i=1.5", ""])
def test_a_bad_selection_is_named(work, spec):
    assert "--select" in work.cli("show", "-", "--select", spec, status=2).stderr


def test_summary(work):
    rows = work.cli("show", "-", "--summary", "--format=jsonl", stdin=TRACE).stdout.splitlines()
    assert [list(json.loads(row).values()) for row in rows] == [
        ["qr", "my dir/k.cu.j2:42", "f32", 3, 0.5, 1.5, 0, 1],
        ["n", "k.cu.j2:1", "i64", 1, -(2**63), -(2**63), 0, 0],
        ["-x[k]", "k.cu.j2:1", "f64", 1, None, None, 1, 0],
        ["big", "k.cu.j2:1", "u64", 1, 2**64 - 1, 2**64 - 1, 0, 0],
    ]
    assert len(work.cli("show", "-", "--summary", stdin=TRACE).stdout.splitlines()) == 5


def test_csv_keeps_text_as_text(work):
    text = TRACE + zap('=f("a",b)', 1.0, site="@k:1") + "ZAP old -2\n"
    rows = list(csv.reader(io.StringIO(work.cli("show", "-", "--format=csv", stdin=text).stdout)))
    assert rows[0] == ["record", "label", "value", "i", "j", "k", "type", "site", "step", "rank"]
    assert rows[3][:4] == ["3", "'-x[k]", "nan", "-1"]
    assert (rows[7][1], rows[7][7]) == ('\'=f("a",b)', "'@k:1")
    assert rows[8] == ["8", "old", "-2", "", "", "", "int", "", "0", "0"]


def test_json_lines_are_valid(work):
    lines = work.cli("show", "-", "--format=jsonl", stdin=TRACE).stdout.splitlines()
    values = [json.loads(line, parse_constant=pytest.fail)["value"] for line in lines]
    assert values == [0.5, -(2**63), "NaN", 2**64 - 1, "-Infinity", 1.5]


def test_pandas_takes_a_trace_in_one_call(work):
    frame = pandas.DataFrame(diaggen.read_trace(work.write("t", TRACE)))
    assert frame[frame.label == "qr"].i.tolist() == [3, 4, 5]
    assert frame.integer.dropna().tolist() == [-(2**63), 2**64 - 1]


FIELDS = (
    "a q(1) ZAP 1 -2 1.5 1e5 nan T 1_0 0.7D-03 @ i=1 j=-2 k=3 i= k=1-2 f32 i32 u8 k:1 \n".split(" ")
)
LINES = st.lists(st.sampled_from(FIELDS), max_size=9).map(lambda words: "ZAP " + " ".join(words))


@given(
    st.lists(LINES | st.sampled_from([*TRACE.splitlines(), "ZAP a 1", "ZAP a -1.0"]), max_size=3)
)
def test_an_irregular_line_changes_no_other(lines):
    text = "\n".join([*lines, ""]).encode()
    alone, with_other = (read_bytes(text + more, name="t") for more in (b"", b"ZAPPED\n"))
    records = [repr(list(trace.records(np.arange(len(trace))))) for trace in (alone, with_other)]
    assert (records[0], alone.catalogue.losses) == (records[1], with_other.catalogue.losses)
