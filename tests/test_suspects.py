"""diff names the faulty line of a port: examples/rain, with one seeded bug at a time."""

import pytest
from support import GPU, ROOT

import diaggen

EXAMPLE = ROOT / "examples/rain"
PORT = (
    (EXAMPLE / "port.cu")
    .read_text()
    .replace("converted - accr;\n        float", "converted + accr;\n        float")
)
EMULATED = ["g++", "-x", "c++", "-DDEVICEEMU"]
_reference = []


@pytest.fixture
def reference(work, monkeypatch):
    if not _reference:
        monkeypatch.setenv("XDG_CACHE_HOME", str(work.folder))
        words = ["gfortran", EXAMPLE / "reference.f90", "-o", "reference"]
        work.cli("cc", "--auto", "warm_rain", "--point", "i=i", *words)
        work.run("./reference", env={"DIAG_OUT": "reference.diag"})
        _reference.append(work / "reference.diag")
    return _reference[0]


def trace(work, *changes, compiler=EMULATED, out="port.diag"):
    text = PORT
    for old, new in changes:
        assert text.count(old) == 1
        text = text.replace(old, new)
    words = [*compiler, work.write("port.cu", text), "-o", "port"]
    work.cli("cc", "--auto", "warm_rain_kernel", "--point", "i=col+1", *words)
    work.run("./port", env={"DIAG_OUT": out})
    return out


def line_of(code, text=PORT):
    return text[: text.index(code)].count("\n") + 1


@pytest.mark.parametrize("flags", [[], ["-O2", "-ffast-math"]])
def test_the_sound_port_agrees(work, reference, flags):
    report = work.cli("diff", reference, trace(work, compiler=[*EMULATED, *flags])).stdout
    assert "The traces agree" in report and "23 of the reference's 23 statements" in report


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("0.4f * (vapour", "0.41f * (vapour", "value"),
        ("vapour -= cond", "vapour += cond", "value"),
        ("rain + converted + accr", "rain + converted - accr", "value"),
        ("/ 1004.f", "/ 1040.f", "value"),
        ("saturation(f->t[lev][col])", "saturation(f->t[0][col])", "value"),
        ("powf(f->qr[lev][col], 0.136f)", "powf(f->qc[lev][col], 0.136f)", "value"),
        ("float from_above = 0.f", "float from_above = 1e-4f", "value"),
        ("from_above / dt", "from_above * dt", "value"),
        ("if (cloud > 5e-4f)", "if (cloud > 7e-4f)", "branch"),
        ("if (vapour >= qs)", "if (vapour < qs)", "branch"),
        ("powf(rain, 0.875f), cloud - converted)", "1, 1) * powf(rain - 1, 0.875f)", "nonfinite"),
    ],
)
def test_the_top_suspect_is_the_faulty_line(work, reference, old, new, kind):
    best = diaggen.compare(reference, trace(work, (old, new)))["suspects"][0]
    assert (best["candidate_site"], best["kind"]) == (f"port.cu:{line_of(old)}", kind)


def test_a_dropped_statement_is_named_in_the_reference(work, reference):
    best = diaggen.compare(reference, trace(work, ("rain -= evap;", "")))["suspects"][0]
    line = line_of("qr(i, k) = qr(i, k) - evap", (EXAMPLE / "reference.f90").read_text())
    assert (best["kind"], best["candidate_site"]) == ("missing", None)
    assert best["reference_site"].endswith(f"reference.f90:{line}")


def test_two_bugs_show_in_one_run_and_one_that_spreads_leads_though_it_is_rare(work, reference):
    rare = "fmaxf(0.4f * (vapour - qs), -cloud)"
    port = trace(work, (rare, f"{rare} * (col < 3 ? 2 : 1)"), ("from_above / dt", "from_above"))
    suspects = diaggen.compare(reference, port)["suspects"]
    assert [(each["label"], each["points"]) for each in suspects] == [
        ("cond", 3),
        ("f->surface", 29),
    ]


def test_the_report_fits_a_screen_and_shows_what_the_statement_read(work, reference):
    port = trace(work, ("vapour -= cond", "vapour += cond"))
    lines = work.cli("diff", reference, port, status=1).stdout.splitlines()
    (read,) = (line.split() for line in lines if line.startswith("  read cond"))
    assert float(read[2]) == pytest.approx(float(read[3]), rel=1e-4)
    assert len(lines) <= 30 and "DIAG_SELECT=i=" in "".join(lines)


def test_floors_can_be_asked_for_and_turned_off(work):
    lines = "".join(f"ZAP q {value} @ i=0 j=0 k=0 f32 k.c:1\n" for value in ("1.0", "2.0", "VALUE"))
    ours, theirs = (work.write(v, lines.replace("VALUE", v)) for v in ("0.0", "5.8e-20"))
    assert [diaggen.compare(ours, theirs, atol=atol)["equal"] for atol in (None, 0, "auto")] == [
        False,
        False,
        True,
    ]
    assert "--atol takes" in work.cli("diff", ours, theirs, "--atol", "aut", status=2).stderr


@pytest.mark.parametrize("compiler", [GPU])
def test_on_a_gpu_against_the_cpu(work, compiler):
    nvcc = ["nvcc", "-arch=native"]
    emulated = trace(work, out="emulated.diag")
    assert diaggen.compare(emulated, trace(work, compiler=nvcc))["equal"]
    wrong = trace(work, ("vapour -= cond", "vapour += cond"), compiler=nvcc)
    assert diaggen.compare(emulated, wrong)["suspects"][0]["label"] == "vapour"


def test_a_loop_that_runs_the_other_way_agrees_and_is_named(work, reference):
    report = work.cli(
        "diff",
        reference,
        trace(work, ("int lev = 0; lev < LEVELS; lev++", "int lev = LEVELS - 1; lev >= 0; lev--")),
    ).stdout
    assert "agree only in another order: reference.f90:15" in report
