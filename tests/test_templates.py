"""Jinja around the probes, and what is said when it goes wrong."""

import pytest


@pytest.mark.parametrize(
    ("template", "output"),
    [
        ("{% for i in range(3) %}acc{{i}} {%endfor%}", "acc0 acc1 acc2 "),
        ("{% for a, b in [(1, 2)] if a %}{{ a + b }}{{ loop.index }}{% endfor %}", "31"),
        ("{% for i in [] %}{% else %}empty{% endfor %}", "empty"),
        ("{% if TILE > 8 %}big{% else %}small{% endif %}", "big"),
        ("{{ -TILE }} {{ MISSING | default(3) }}", "-16 3"),
        ("a  {{- TILE -}}  b {%- set x = 1 -%} c {#- note -#} d", "a16bcd"),
        ("{% set x %}q{% endset %}{{ x | upper }}{{ x | length }}{{ x == 'q' }}", "Q1True"),
        ("{% macro m(a, b='y') %}{{a}}{{ b }}{% endmacro %}f({{m('x')}})", "f(xy)"),
        (
            "{% macro m() %}[{{ caller(2) }}]{% endmacro %}{% call(n) m() %}x{{n}}{% endcall %}",
            "[x2]",
        ),
        ("{% with w = 5 %}x{{w}}{% endwith %} = {{w}}", "x5 = {{w}}"),
        ("{% filter upper %}a{% endfilter %}", "A"),
        ("{% raw %}{{ TILE }}{% if %}{% endraw %}", "{{ TILE }}{% if %}"),
        ('"n={{TILE}}" /* ({{TILE}}) */', '"n=16" /* (16) */'),
        ("int a[] = {{{ TILE }}};", "int a[] = {16};"),
        ("{{ {'a': TILE}['a'] }}", "16"),
        ('{% for n in [7] %}{% include "sub/part.j2" %}{% endfor %}', "x7 16 leaf"),
        ('{% include "none.j2" ignore missing %}{% include ["none.j2", "sub/leaf.j2"] %}', "leaf"),
        ('{% import "lib.j2" as lib %}{{ lib.square("x") }}', "(x*x)"),
        ('{% extends "base.j2" %}{% block b %}{{ super() }}+child{% endblock %}', "<base+child>"),
        ('{% macro DIAG(x) %}mine {{ x }}{% endmacro %}{{ DIAG("q") }}', "mine q"),
    ],
)
def test_jinja_works(work, template, output):
    work.write("sub/part.j2", 'x{{n}} {{ TILE }} {% include "leaf.j2" %}')
    work.write("sub/leaf.j2", "\ufeffleaf")
    work.write("lib.j2", "{% macro square(x) %}({{ x }}*{{ x }}){% endmacro %}")
    work.write("base.j2", "<{% block b %}base{% endblock %}>")
    assert work.expand(template, defines={"TILE": 16}, synclines=False) == output


@pytest.mark.parametrize(
    ("tag", "code", "words"),
    [
        ("{{ TIEL }}", "undefined", "did you mean `TILE`?"),
        ("{{ [TILE, TIEL] }}", "undefined", "`TIEL` is undefined"),
        ("{{ TIEL | upper }}", "undefined", "`TIEL` is undefined"),
        ("{% if TIEL %}{% endif %}", "undefined", "`TIEL` is undefined"),
        ('{{DIAGOUTPT1("x")}}', "undefined", "did you mean `DIAGOUTPUT1`?"),
        ("{{ DIAG(x) }}", "undefined", 'write "x"'),
        ("{{ DIAG(x[k]) }}", "undefined", "in quotes"),
        ("{{ DIAG }}", "argument", "not called"),
        ("{{ DIAG() }}", "argument", "nothing to print"),
        ("{{ DIAGOUTPUT1() }}", "argument", "nothing to print"),
        ('{{ DIAGOUTPUT1("x", "y") }}', "argument", "one expression"),
        ("{{ DIAG(3) }}", "argument", "must be a string"),
        ('{{ DIAG(" ") }}', "argument", "cannot be empty"),
        ('{{ DIAG("x", lable="y") }}', "argument", "'lable'"),
        ('{{ DIAG("x", label="a b") }}', "argument", 'label="a_b"'),
        ('{{ DIAG("x", "x", label="a") }}', "argument", "several expressions"),
        ("""{{ DIAG("x == '\\0'") }}""", "argument", "Jinja reads escapes"),
        ('{{ DIAG_POINT(z="x") }}', "argument", "'z'"),
        ('{{ DIAG("x" }}', "template", "unexpected"),
        ('{{ DIAG("x") }', "template", "no closing"),
        ("{{ TILE + }}", "template", "unexpected"),
        ("{{ TILE / 0 }}", "template", "division by zero"),
        ("{{ TILE | nosuch }}", "template", "nosuch"),
        ("{% for x in %}", "template", "expression"),
        ("{% endif %}", "template", "endif"),
        ("{% if TILE %}", "template", "endif"),
        ("{% raw %}", "template", "endraw"),
        ("{# note", "template", "#}"),
        ('{% include "missing.j2" %}', "include", "missing.j2"),
    ],
)
def test_bad_tags_are_located(work, tag, code, words):
    (found,) = work.check(f"void f(int x) {{\r\n{{{{ TILE }}}}; {tag}\n}}", defines={"TILE": 1})
    assert (found.code, found.line, found.column) == (code, 2, 13)
    assert words in str(found)


def test_an_error_in_an_included_file_is_placed_there(work):
    work.write("lib.j2", "{% macro m() %}\n  {{ 1 + nothing | int }}{% endmacro %}")
    work.write("broken.j2", "\n\n{% for %}")
    (found,) = work.check('{% from "lib.j2" import m %}{{ m() }}')
    assert (found.file, found.line, found.column) == ("lib.j2", 2, 3)
    (found,) = work.check('{% include "broken.j2" %}')
    assert (found.file, found.line) == ("broken.j2", 3)


def test_a_file_with_no_probes_gets_no_runtime(work):
    assert work.expand("int a[{{ N }}];\n", defines={"N": 2}) == '#line 1 "k.cu.j2"\nint a[2];\n'


def test_a_recording_bracket_in_a_tag_is_pointed_out(work):
    assert work.codes("int main() { {{ DIAG_BEGIN() }} }") == ["not-a-tag"]
