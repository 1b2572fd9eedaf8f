"""No command writes over what it reads, nor over a source that a trace names."""

import os
import shutil

import pytest
from support import ROOT, zap

import diaggen

KERNEL = '#include "grid.h"\n{% include "part.j2" %}\nvoid f(int n) { {{ DIAG("n") }} }\n'
FILES = {
    "k.cu.j2": KERNEL,
    "part.j2": "int part;\n",
    "grid.h": "#include <deep.h>\n",
    "lib/deep.h": "int deep;\n",
    "s.F90.j2": "subroutine s\ninclude 'common.h'\ncontinue\n{{ DIAG('q(1)') }}\nend\n",
    "common.h": "real q(2)\n",
    "k.m4": "include(`defs.m4')undivert(`table')include(`-')\n",
    "plain.m4": "int plain;\n",
    **dict.fromkeys(["defs.m4", "table", "-", "a&b.j2"], "int n;\n"),
    "t": zap("a", 1.0) + zap("b", 1.0, site="caf\udce9.c:1"),
    "caf\udce9.c": "int n;\n",
    "run/rank0.txt": zap("a", 1.0, site="inner.c:1"),
    "run/rank1.html": zap("a", 1.0, site="figure.svg:1"),
    **dict.fromkeys(["run/.hidden", "run/notes"], "notes\n"),
    "far/t": zap("a", 1.0, site="src/beside.c:1"),
    **dict.fromkeys(["far/src/beside.c", "inner.c", "figure.svg"], "int n;\n"),
    "options": "--bitwise\n",
}


@pytest.fixture
def project(work):
    for name, text in FILES.items():
        work.write(name, text)
    os.symlink("k.cu.j2", "soft")
    os.link("k.cu.j2", "hard")
    os.symlink("part.j2", "deps.0")
    return work


def contents(folder):
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {path: os.readlink(path) if path.is_symlink() else path.read_bytes() for path in files}


@pytest.mark.parametrize(
    "command",
    [
        *(f"expand k.cu.j2 -o {name}" for name in ["soft", "hard", "part.j2", "grid.h"]),
        *(f"expand k.cu.j2 -o {name}" for name in ["missing/../k.cu.j2", "k.cu.j2/", "grid.h/"]),
        "expand k.cu.j2 -I lib --no-check -o lib/deep.h",
        "expand k.cu.j2 -o out --depfile new/../part.j2",
        "expand k.cu.j2 -o out --depfile grid.h",
        "expand plain.m4 --out-dir new/..",
        "expand s.F90.j2 -o common.h",
        *(f"expand --syntax m4 k.m4 -o {name}" for name in ["defs.m4", "table", "./-"]),
        "expand --syntax gnu-m4 --style legacy k.m4 -o table",
        "expand -o part.j2 < part.j2",
        "expand -o out --depfile part.j2 < part.j2",
        "expand 'a&b.j2' -o d.0 --depfile d",
        "expand 'a&b.j2' deps.0 -o out --depfile deps",
        *(f"{name} k.cu.j2 >> k.cu.j2" for name in ["expand", "check"]),
        "migrate plain.m4 >> plain.m4",
        *(f"migrate plain.m4 -o {name}" for name in ["plain.m4", "missing/../plain.m4", "soft"]),
        "show t >> t",
        "diff t t >> t",
        *(f"diff t t --html {name}" for name in ["t", "k.cu.j2", "soft", "hard", "caf*.c"]),
        "diff t t --ignore a --select i=9 --html k.cu.j2",
        "diff - far/t --html t < t",
        "diff t t @options --html options",
        "diff t far/t --html far/src/beside.c",
        *(
            f"diff run t --html run/{name}"
            for name in ["rank0.txt", "rank1.html", ".hidden", "notes"]
        ),
        "diff t run --html inner.c",
        "diff t run --html page.html --plot figure.svg",
    ],
)
def test_it_is_refused_before_anything_is_written(project, command):
    before = contents(project.folder)
    done = project.run("sh", "-c", f"python -m diaggen {command}", status=2)
    assert any(words in done.stderr for words in ("is an input", "would replace", "overwrites"))
    assert (done.stdout, contents(project.folder)) == ("", before)


def test_a_site_with_no_records_protects_its_source(work):
    with diaggen.TraceWriter("t.diag") as writer:
        writer.log("a", 1.0)
        exec(compile("writer.log('none', [])", work.write("model.py", "pass\n"), "exec"))
    assert "is an input" in work.cli("diff", "t.diag", "t.diag", "--html=model.py", status=2).stderr


def test_a_second_run_replaces_its_own_outputs(project):
    project.write("cells.h.j2", '#include "user.h"\nint cells = {{ N }};\n')
    project.write("user.h", '#include "cells.h"\n')
    project.write("user.cu.j2", '#include "cells.h"\nvoid f() { {{ DIAG("cells") }} }\n')
    project.write("few/rank0.txt", zap("a", 1.0))
    for number in 1, 2:
        project.cli("expand", f"-DN={number}", "cells.h.j2", "user.cu.j2", "--out-dir=.")
        project.cli("expand", "a&b.j2", "-o", "out", "--depfile=d")
        project.cli("diff", "few", "few", "--html=few/report.html")
        assert f"int cells = {number};" in (project / "cells.h").read_text()


@pytest.mark.parametrize(
    "start", [diaggen.TraceWriter, lambda path: diaggen.recording(path).__enter__()]
)
@pytest.mark.parametrize("name", ["model.py", "weights.npy", "link.diag"])
def test_python_replaces_no_file_that_is_no_trace(work, start, name):
    work.write("model.py", "import diaggen\n")
    work.write("weights.npy", b"\x93NUMPY\1\0")
    os.symlink("model.py", "link.diag")
    before = contents(work.folder)
    with pytest.raises(diaggen.DiaggenError, match=f"{name} is no trace"):
        start(name)
    assert contents(work.folder) == before


@pytest.mark.parametrize("name", ["empty", "text", "binary", "damaged.diag"])
def test_python_replaces_an_older_trace(work, name):
    work.write("empty", "")
    work.write("text", "starting\n" + zap("old", 1.0))
    work.write("damaged.diag", "nonsense")
    shutil.copy(ROOT / "tests/data/version2.diag", "binary")
    with diaggen.TraceWriter(name) as writer:
        writer.log("new", 2.0)
    assert diaggen.read_trace(name)["label"].tolist() == ["new"]
