import os
import random
import re
import shutil

import pytest
from m4_sources import LIBRARY, builtin_source, kernel_source
from support import ON, ROOT, records

import diaggen
from diaggen.migrate.conversion import migrate
from diaggen.options import MacroFlag, Options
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
        (
            "changequote([, ])divert(-1)\ndefine([N], 4)\nlost\ndivert(0)dnl\n"
            "a(eval(N * 2), incr(N))",
            "{% set N = 4 %}\n\na({{ N * 2 }}, {{ N + 1 }})",
        ),
        (
            "define(`T', `ifelse($1, 4, float, double)')T(8)",
            '{% macro T(arg1="") %}{% if arg1 | string == "4" %}float{% else %}double{% endif %}'
            '{% endmacro %}{{ T("8") }}',
        ),
        (
            "ifelse(API, C, c, f)",
            '{% if API | default("API") | string == "C" %}c{% else %}f{% endif %}',
        ),
        (
            "define(`U', `translit($1, a-z, A-Z)')U(b)",
            '{% macro U(arg1="") %}{{ arg1 | upper }}{% endmacro %}{{ U("b") }}',
        ),
        ("ifdef(`A', `#endif')\n", "{% if A is defined %}#endif{% endif %}\n"),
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


def test_only_macros_with_no_twin_are_expanded_in_place(work):
    text = "define(`N', 4)define(`a', `x')define(`xy', `pasted')"
    text += "define(`UP', `substr($1, 1)')"
    done = work.cli("migrate", stdin=text + "\nN a()y UP(aB)")
    assert done.stdout == '{% set N = 4 %}{% set xy = "pasted" %}\n{{ N }} {{ xy }} B'
    assert "2:3: warning: calls of `a`, `UP` were expanded in place [migration]" in done.stderr


def test_a_switch_survives_though_no_macro_can(work):
    text = "ifdef(`A', `pushdef(`T', a)', `pushdef(`T', b)')dnl\nsame\nlen(defn(`T')T)T\n"
    text += "ifdef(`B', `divert(1)')last\ndivert(0)first\n"
    template = work.cli("migrate", stdin=text).stdout
    assert template.count("same") == 1
    for flags in [], ["-DA"], ["-DB"], ["-DA", "-DB"]:
        output = work.cli("expand", "--no-synclines", *flags, stdin=template).stdout
        assert output == work.run("m4", *flags, stdin=text).stdout


def test_a_choice_is_never_lost_but_can_be_settled(work):
    text = "ifdef(`N', , `define(`N', 3)')format(`%03d', N)"
    assert "-D N" in work.cli("migrate", stdin=text, status=1).stderr
    assert work.cli("migrate", "-DN=7", stdin=text).stdout == "007"
    assert work.cli("migrate", "-UN", stdin=text).stdout == "003"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("define(`M', `ifelse($1, `gpu', g, c)')M(ARCH)", "-DARCH=gpu"),
        ("define(`X', `x[incr($1)]')ifelse(P, 1, a, P, 2, `X(3)', c)", "-DP=2"),
        ("define(`X', `incr($1)')ifdef(`G', `ifelse(P, dp, `X(3)', f)', c)", "-DG=1 -DP=dp"),
        ("ifelse(`double', P, d, f)", "-DP=double"),
        ("define(`IF', `ifdef(`$1', `$2', `$3')')IF(`G', g, c)", "-DG=1"),
        ("ifdef(`N', , `define(`N', 4)')ifelse(eval(N > 4), 1, big, small)", "-DN=8"),
        ("ifelse(defn(`P'), `dp', d, f)", "-DP=dp"),
    ],
)
def test_a_choice_is_kept_or_named(work, text, flags):
    done = work.cli("migrate", stdin=text, status=None)
    name = flags.split("=")[0].removeprefix("-D")
    if not re.search(f"(error|warning): .*(-D {name}|`{name}`, which)", done.stderr):
        output = work.cli("expand", "--no-synclines", *flags.split(), stdin=done.stdout).stdout
        assert output == work.run("m4", *flags.split(), stdin=text).stdout


def test_either_syntax_is_taken(work):
    text = 'm4_define(`N\', 4)"N" len(N)'
    assert work.cli("migrate", "-P", stdin=text).stdout == '{% set N = 4 %}"N" len({{ N }})'
    gnu = work.cli("migrate", "-P", "--syntax=gnu-m4", stdin=text).stdout
    assert gnu == '{% set N = 4 %}"{{ N }}" len({{ N }})'


@pytest.mark.parametrize("source", [kernel_source, builtin_source])
def test_generated_sources_keep_m4s_tokens(work, source):
    work.write("debug.m4", LIBRARY)
    work.write("part", "from V0\n")
    options = Options(syntax="gnu-m4", macro_flags=[MacroFlag(f"V{n}", None, 0) for n in range(3)])
    migrated = 0
    for seed in range(30):
        text = source(random.Random(seed))
        by_m4 = work.run("m4", stdin=text, status=None, env={"LC_ALL": "C"})
        try:
            template = migrate([Source("<stdin>", text)], options, inline=True).template
        except diaggen.DiaggenError:
            continue
        migrated += 1
        output = work.expand(template, style="legacy", check=False)
        assert output.split() == by_m4.stdout.split(), (seed, text)
    assert migrated > 20
