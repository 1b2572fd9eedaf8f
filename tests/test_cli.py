"""`expand` and `check` as commands: options, streams, exit status and files."""

import os
import subprocess
import sys

import pytest
from support import DIAGGEN

import diaggen
from diaggen.files import write_file

GOOD = 'void f(int x) {\n    {{ DIAG("x") }}\n}\n'
BAD = 'void f(int x) {\n    {{ DIAG("x +") }}\n}\n'


def test_expand_is_silent_and_writes_the_same_everywhere(work):
    work.write("k.cu.j2", GOOD)
    done = work.cli("expand", "k.cu.j2", "-o", "k.cu")
    assert done.stdout + done.stderr == ""
    assert work.cli("expand", "k.cu.j2").stdout == (work / "k.cu").read_text() == work.expand(GOOD)


@pytest.mark.parametrize(
    ("flags", "output"),
    [
        ("-D N=4", "4 8"),
        ("-DN", "1 2"),
        ("-D N=010", "010 010010"),
        ("-D N=1.50f", "1.50f 1.50f1.50f"),
        ("-D N=a=b", "a=b a=ba=b"),
        ("-U N -D N=-3", "-3 -6"),
        ("-D N=3 -U N", "none"),
    ],
)
def test_defines(work, flags, output):
    template = "{% if N is defined %}{{ N }} {{ N * 2 }}{% else %}none{% endif %}"
    assert work.cli("expand", "--no-synclines", *flags.split(), stdin=template).stdout == output


def test_a_compiler_flag_given_to_expand_warns(work):
    done = work.cli("expand", "-DDEBUGOUTPUT", "-DIDEBUG=3", stdin="int i = {{ IDEBUG }};")
    assert "-D DEBUGOUTPUT has no effect" in done.stderr
    assert "IDEBUG" not in done.stderr


def test_a_diagnostic_shows_the_line_a_caret_and_the_mend(work):
    assert work.cli("expand", work.write("k.cu.j2", BAD), status=1).stderr == (
        "k.cu.j2:2:14: error: `x +` is not an expression [expression]\n"
        '    2 |     {{ DIAG("x +") }}\n'
        "      |              ^\n"
        "      = help: write one whole C expression\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("expand missing.j2", "cannot read missing.j2: No such file"),
        ("check .", "cannot read .: Is a directory"),
        ("expand k.cu.j2 -o no/k.cu", "cannot write no/k.cu"),
        ("expand k.cu.j2 -o /dev/full", "No space left"),
        ("expand k.cu.j2 -o ./k.cu.j2", "is an input"),
        ("expand main.j2 -o k.cu.j2", "is an input"),
        ("expand k.cu.j2 -o k.cu --depfile k.cu", "two outputs"),
        ("expand k.cu.j2 ./k.cu.j2 --out-dir out", "two outputs"),
        ("expand k.cu.j2 -o a --out-dir b", "not both"),
        ("expand k.cu.j2 --depfile k.d", "needs a target"),
        ("expand k.cu.j2 -D 1x", "needs a name"),
        ("expand --out-dir out", "needs named files"),
    ],
)
def test_wrong_usage_is_status_2_and_touches_nothing(work, arguments, message):
    work.write("k.cu.j2", GOOD)
    work.write("main.j2", '{% include "k.cu.j2" %}')
    assert message in work.cli(*arguments.split(), status=2).stderr
    assert sorted(os.listdir()) == ["k.cu.j2", "main.j2"]
    assert (work / "k.cu.j2").read_text() == GOOD


def test_a_failed_run_leaves_outputs_as_they_were(work):
    work.write("out/good.cu", "old")
    sources = work.write("good.cu.j2", GOOD), work.write("bad.cu.j2", BAD)
    work.cli("expand", *sources, "--out-dir", "out", status=1)
    assert os.listdir("out") == ["good.cu"]
    assert (work / "out/good.cu").read_text() == "old"


def test_an_interrupted_write_leaves_the_output_whole(work, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    work.write("k.cu", "old")
    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_file("k.cu", b"new")
    assert os.listdir() == ["k.cu"]
    assert (work / "k.cu").read_text() == "old"


def test_an_output_keeps_its_link_and_mode(work):
    work.write("real.cu", "old")
    os.chmod("real.cu", 0o640)
    os.symlink("real.cu", "link.cu")
    work.cli("expand", "-o", "link.cu", stdin="new")
    assert os.path.islink("link.cu")
    assert ((work / "real.cu").read_text(), os.stat("real.cu").st_mode & 0o777) == ("new", 0o640)


def test_a_closed_pipe_is_no_error(work):
    command = [*DIAGGEN, "expand", work.write("big.cu", "int x;\n" * 100_000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_check_goes_through_every_file(work):
    done = work.cli("check", work.write("bad.j2", BAD), work.write("good.j2", GOOD), status=1)
    assert done.stdout.splitlines()[1] == (
        "good.j2: 1 probe: 1 placed, 1 parsed alone, 1 parsed in their function; "
        "1 of 1 function parsed whole"
    )


def test_no_check_skips_the_checker(work):
    assert "(x +)" in work.cli("expand", "--no-check", stdin=BAD).stdout


def test_help_imports_nothing_heavy(work):
    imports = work.run(sys.executable, "-X", "importtime", "-m", "diaggen", "--help").stderr
    assert "click" in imports
    assert not [name for name in ("jinja2", "pycparser", "numpy") if name in imports]


def test_the_python_interface_has_one_exception_base(work):
    with pytest.raises(diaggen.DiaggenError, match=r"k\.cu\.j2:2:14"):
        work.expand(BAD)
    with pytest.raises(diaggen.DiaggenError, match="cannot read"):
        diaggen.check("missing.j2")
    with pytest.raises(diaggen.DiaggenError, match="style must be"):
        work.expand(GOOD, style="old")
    with pytest.warns(UserWarning, match="unknown-name"):
        work.expand(GOOD.replace('"x"', '"nowhere"'))


@pytest.mark.parametrize("stream", ["/dev/stdout", "/dev/fd/1"])
def test_an_open_stream_is_added_to_and_not_replaced(work, stream):
    work.write("k.cu.j2", "int n;\n")
    work.run("sh", "-c", f"echo old > log; diaggen expand k.cu.j2 -o {stream} >> log")
    assert (work / "log").read_text() == "old\nint n;\n"
