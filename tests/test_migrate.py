import os
import random
import shutil

import pytest
from support import ON, ROOT, records
from test_m4 import generated_source

import diaggen
from diaggen.front.m4 import standard
from diaggen.lang.c.lexer import words as tokens
from diaggen.migrate.conversion import migrate
from diaggen.source.text import Source


@pytest.mark.parametrize(
    ("source", "template"),
    [
        ("include(debug.m4)\nf() { DIAGOUTPUT1(t) }", '\nf() { {{ DIAGOUTPUT1("t") }} }'),
        ("define(`N', 28)dnl levels\na[N]", "{% set N = 28 %}{# levels #}\na[{{ N }}]"),
        ("define(`M', `a')define(`N', M*2)N", '{% set M = "a" %}{% set N = M ~ "*2" %}{{ N }}'),
        (
            "define(`SQ', `($1*$1)')SQ(SQ(x)+1)",
            '{% macro SQ(arg1="") %}({{ arg1 }}*{{ arg1 }}){% endmacro %}{{ SQ(SQ("x") ~ "+1") }}',
        ),
        ("ifdef(`FAST', a, b)", "{% if FAST is defined %}a{% else %}b{% endif %}"),
        (
            "ifdef(`N', , `define(`N', 4)')N",
            "{% if N is not defined %}{% set N = 4 %}{% endif %}{{ N }}",
        ),
        ("a = {{1, 2}};\nb = {{ n }};\n", "a = {{1, 2}};\n{% raw %}b = {{ n }};{% endraw %}\n"),
        ("\ufeff/* caf\udce9 */\r\n", "\ufeff/* caf\udce9 */\r\n"),
    ],
)
def test_results_are_readable(work, source, template):
    assert work.cli("migrate", stdin=source).stdout == template


def test_includes_follow_and_the_result_runs(work):
    shutil.copytree(ROOT / "examples/m4", "src")
    work.cli("migrate", "src/relax.cu", "--out-dir", "new")
    shutil.rmtree("src")
    assert sorted(os.listdir("new/src")) == ["columns.m4.j2", "relax.cu.j2"]
    work.cli("expand", "new/src/relax.cu.j2", "-DTARGET=300", "-o", "k.cu")
    trace = records(work.run(work.build("emu", "k.cu", ON, "-DKDEBUG=1")).stdout)
    assert [float(record.value) for record in trace] == [295, 295]


def test_sources_may_share_an_include(work):
    work.write("common.m4", "define(`N', 3)int shared[N];\n")
    for name in "abc":
        work.write(f"{name}.cu", f"include(common.m4)int {name}[N];")
    work.cli("migrate", "a.cu", "b.cu", "common.m4", "--out-dir", ".")
    work.cli("migrate", "c.cu", "--out-dir", ".")
    assert diaggen.expand("c.cu.j2", synclines=False) == "int shared[3];\nint c[3];"


def test_nothing_is_overwritten(work):
    work.write("b.cu.j2", "mine")
    sources = work.write("a.cu", "a"), work.write("b.cu", "b")
    assert "never overwrites" in work.cli("migrate", *sources, "--out-dir=.", status=2).stderr
    work.cli("migrate", "a.cu", "-o", "b.cu.j2", status=2)
    assert sorted(os.listdir()) == ["a.cu", "b.cu", "b.cu.j2"]
    assert (work / "b.cu.j2").read_text() == "mine"


def test_macros_with_no_twin_are_expanded_in_place_or_refused(work):
    pasting = "define(`a', `x')define(`xy', `pasted')a()y"
    done = work.cli("migrate", stdin=pasting)
    assert (done.stdout, "[migration]" in done.stderr) == ("pasted", True)
    assert "-D B" in work.cli("migrate", stdin=pasting + " ifdef(`B', b)", status=1).stderr
    assert "eval" in work.cli("migrate", stdin="eval(1+1)", status=1).stderr


def test_generated_sources_keep_m4s_tokens(work):
    work.write("debug.m4", standard.library())
    migrated = 0
    for seed in range(30):
        text = generated_source(random.Random(seed)).replace("undefine(`M2')", "")
        try:
            template = migrate([Source("k.cu", text)], [], inline=True).template
        except diaggen.DiaggenError:
            continue
        migrated += 1
        output = work.expand(template, style="legacy", check=False)
        assert tokens(output) == tokens(work.run("m4", stdin=text).stdout), (seed, text)
    assert migrated > 15
