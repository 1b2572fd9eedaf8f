"""Runaway and prying templates are refused, within 1 GB."""

import os
import resource

import pytest

from diaggen import limits


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refusal(work, template):
    return work.cli("expand", work.write("k.j2", template), status=1, preexec_fn=capped).stderr


NESTED = "{% for a in range(99999) %}{% for b in range(99999) %}X{% endfor %}{% endfor %}"
DOUBLING = "{% set n = namespace(v=S) %}{% for a in range(99) %}{% set n.v = X %}{% endfor %}"


@pytest.mark.parametrize(
    "template",
    [
        NESTED.replace("X", ""),
        NESTED.replace("X", "x" * 1000),
        NESTED.replace("X", '{{ DIAG("x") }}'),
        NESTED.replace("X", "{% set s = range(99999) | sum %}"),
        DOUBLING.replace("S", "'x'").replace("X", "n.v ~ n.v"),
        DOUBLING.replace("S", "[1]").replace("X", "n.v + n.v"),
        DOUBLING.replace("S", "3").replace("X", "n.v * n.v"),
        DOUBLING.replace("S", "'xx'").replace("X", "n.v | replace('x', n.v)"),
        "{% for a in range(10 ** 9) %}{% endfor %}",
        "{% set x = 'x' * 10 ** 10 %}",
        "{% set x = 9 ** (9 ** 9) %}",
        "{% set x = 'x' | center(10 ** 10) %}",
        "{% set x = 'x'.ljust(10 ** 10) %}",
        "{% set x = '%9999999999d' % 1 %}",
        "{% set x = ('x\n' * 99999) | indent('y' * 99999) %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(50) }}",
        "{% set x = " + "(" * 5000 + "1" + ")" * 5000 + " %}",
        "{% set x = " + "+".join("1" * 50000) + " %}",
        "{% for a in [1] %}" * 100 + "{% endfor %}" * 100,
    ],
    ids=lambda template: template[-70:],
)
def test_runaway_templates(work, template):
    assert "[limit]" in refusal(work, template)


def test_input_size(work):
    assert "16 MB" in refusal(work, "x" * (limits.INPUT_BYTES + 1))


def test_include_cycle_and_depth(work):
    work.write("a.j2", '{% include "k.j2" %}')
    assert "include cycle: k.j2 -> a.j2 -> k.j2" in refusal(work, '{% include "a.j2" %}')
    for depth in range(40):
        work.write(f"{depth}.j2", f'{{% include "{depth + 1}.j2" %}}')
    assert "32 deep" in refusal(work, '{% include "0.j2" %}')


@pytest.mark.parametrize(
    "code",
    ["(" * 3000 + "x" + ")" * 3000, "+".join("x" * 100_000), "-" + " -" * 2000 + "x"],
    ids=len,
)
def test_huge_expressions_are_passed_on_as_unparsed(work, code):
    work.write("k.j2", f'void f(int x) {{ {{{{ DIAG("{code}") }}}} }}')
    assert "0 parsed alone" in work.cli("check", "k.j2", preexec_fn=capped).stdout


def test_deep_braces_are_c(work):
    text = "{" * 50_000 + "}" * 50_000
    assert work.expand(text) == text


@pytest.mark.parametrize(
    "tag",
    [
        "{{ DIAG.__class__.__mro__ }}",
        "{{ DIAG.__globals__ }}",
        "{% set x %}a{% endset %}{{ x.origins }}",
        "{% set x = cycler.__init__.__globals__.os %}",
    ],
)
def test_python_is_out_of_reach(work, tag):
    assert "unsafe" in work.check(tag)[0].message


def test_includes_stay_in_their_folders(work):
    work.write("outside.h", "text")
    work.write("src/keep", "")
    os.symlink("../outside.h", "src/link.h")
    for name in ("../outside.h", work / "outside.h", "link.h"):
        template = f'{{% include "{name}" %}}'
        assert work.codes(template, name="src/k.j2") == ["include"]
        assert work.expand(template, "src/k.j2", include_dirs=["."], synclines=False) == "text"
