"""The compiler's idea of the current line is the template's."""

import re

import pytest
from support import ON

MAIN = """\
#include <stdio.h>
{% macro twice(x) %}
    HERE(3);
    {{ x }} *= 2;
{% endmacro %}
#define HERE(line) printf("%s %d %d\\n", __FILE__, __LINE__, line)
int main(void) {
    int x = 1;
    {{ DIAG("x", "-x") }}
    HERE(10);
    {% for n in range(2) %}
    {{ DIAG("x") }} HERE(12);
    {% endfor %}
    HERE(14);
#if defined(NEVER)
    {{ DIAG("x") }}
#elif 1
    HERE(18);
    {{ DIAG("x") }}
#endif
    HERE(21);
#ifdef NEVER
    {{ DIAG("x") }}
#endif /* a comment
          of two lines */
    HERE(26);
    {# a comment
       of two lines #}
    HERE(29);
    {{ twice("x") }}
    {% include "parts/body.j2" %}
    HERE(32);
#define SUM 0 \\
{%- for n in range(3) %}
    + {{ n }} \\
{%- endfor %}
    + 0
    /* {% for n in range(3) %}
       {% endfor %} */
    {{ DIAG("x",
            "SUM") }}
    HERE(42);
    return SUM - 3;
}
"""


@pytest.mark.parametrize("flags", [[], [ON]])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_line_and_file_follow_the_template(work, flags, newline):
    work.write("parts/body.j2", '\n{{ DIAG("x") }}\nHERE(3);\n')
    output = work.run(work.build("c", work.generate(MAIN.replace("\n", newline)), *flags)).stdout
    places = [line.split() for line in output.splitlines() if not line.startswith("ZAP")]
    assert [seen for _, seen, _ in places] == [meant for _, _, meant in places]
    assert [file for file, _, _ in places] == ["k.cu.j2"] * 9 + ["parts/body.j2"] + ["k.cu.j2"] * 2


@pytest.mark.parametrize("flags", [[], [ON]])
@pytest.mark.parametrize("compiler", ["c", "emu", "nvcc"])
def test_compile_errors_name_the_template(work, compiler, flags):
    work.write("inner.j2", '{{ DIAG("x") }}\nx = in_include;\n')
    source = work.generate("""\ufeffvoid f(int x) {
        {{ DIAG("x") }}
        x = after_probe;
        {% for n in range(3) %}
        x += {{ n }};
        {% endfor %}
        x = after_loop;
        {% include "inner.j2" %}
        {{ DIAG("x.in_probe") }}
    }""")
    errors = work.compile(compiler, "-c", source, *flags, status=None).stderr
    places = {"after_probe": "k.cu.j2.3", "after_loop": "k.cu.j2.7", "in_include": "inner.j2.2"}
    for name, place in places.items():
        assert re.search(rf"^{place}\b.*error.*{name}", errors, re.MULTILINE), errors
    assert bool(re.search(r"^k.cu.j2.9\b.*error", errors, re.MULTILINE)) == bool(flags)


def test_no_mark_goes_into_a_raw_string(work):
    template = """#include <stdio.h>
int main() { fputs(R"({% for n in range(2) %}
line {{ n }}{% endfor %}
)", stdout); }"""
    assert work.run(work.build("emu", work.generate(template))).stdout == "\nline 0\nline 1\n"


def test_the_site_of_a_users_own_probe_is_its_call(work):
    work.write(
        "lib/mine.j2",
        """{% macro BOTH(x) %}\n{{ DIAG(x) }}\n{{ DIAG("-" ~ x) }}\n{% endmacro %}
{% macro function(name) %}void {{ name }}(int n) {\n{{ BOTH("n") }}\n}{% endmacro %}""",
    )
    template = """{% from "mine.j2" import BOTH, function %}{{ function("f") }}
int main(void) { f(1);
{% filter indent(4) %}
{{ BOTH("2") }}
{% endfilter %} }"""
    trace = work.trace(template, "c", ON, include_dirs=["lib"])
    assert [record.site for record in trace] == ["lib/mine.j2:6"] * 2 + ["k.cu.j2:4"] * 2
