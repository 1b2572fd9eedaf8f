import pytest
from support import ON, reference_file

from diaggen.probes import WEATHER_MACROS


@pytest.mark.parametrize("macro", WEATHER_MACROS)
@pytest.mark.parametrize("argument", ["qr", "state.t", "a + b"])
def test_legacy_style_is_what_m4_makes(work, macro, argument):
    frame = "void f() {{\n{0}\n  x; {0};\n}}\n"
    source = work.write("k.m4", frame.format(f"{macro}({argument})"))
    definitions = reference_file("reference/debug.m4")
    by_m4 = work.run("m4", definitions, source).stdout[len(work.run("m4", definitions).stdout) :]
    template = frame.format(f'{{{{ {macro}("{argument}") }}}}')
    assert work.expand(template, style="legacy", check=False) == by_m4


def test_legacy_probes_compile_and_print(work):
    template = """#include <stdio.h>
{{ DIAG_RUNTIME() }}
int main(void) {
    int ig = 1, jg = 2, k = 0; float q[] = {0.5f};
    {{ DIAGOUTPUT1("q") }}
    {{ DIAGOUTPUT1i("ig", label='a"b', when="jg > 5 || k == 0") }}
    {{ DIAG("jg * 2") }}
    {{ DIAG_POINT(i="ig | 1", k="k") }}
    {{ DIAG("ig") }}
}"""
    flags = [ON, "-DDEVICEEMU", "-DIDEBUG=1", "-DJDEBUG=2", "-DKDEBUG=1"]
    program = work.build("c", work.generate(template, style="legacy"), *flags)
    assert work.run(program).stderr == (
        "ZAP        q   5.00000000000000000e-01 \n"
        'ZAP      a"b                    1 \n'
        "ZAP     jg*2   4.00000000000000000e+00 \n"
    )


def test_legacy_style_has_marks_only_when_asked(work):
    template = 'void f(int x) {\n{{ DIAG("x") }}\nx++;\n}\n'
    assert "#line" not in work.expand(template, style="legacy")
    assert '#line 3 "k.cu.j2"\nx++;' in work.expand(template, style="legacy", synclines=True)
