"""What is not a tag comes out as it went in."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.source.text import Source, decode, encode

C_TEXT = [
    b"int a[1][1] = {{0}};",
    b"int a[1][1] = {{ 0 }};",
    b"int a[2][2] = {{1,2},{3,4}};",
    b"int a[2][2] = {{ 8, 4 }, { 2, 1 }};",
    b"pair p = {{a, b}}, q = {{ a, b }}, r = {{a}}, s = {{ f(a) }}, t = {{-1}};",
    b"S s = {{},{},1}, t = {{.x = 1}}, u = {{ \"}}\" }}, v = {{'{'}};",
    b'asm("mov.b64 {%0, %1}, %2;" : "=r"(a), "=r"(b) : "l"(c)); printf("{%d} {%-5s}");',
    b"#define PAIR(x) {#x, x}\n",
    b'auto s = R"x({{ 1 }} )" {%0 )x";',
    b"void f() {{ g(); }}",
    b"a\r\nb\nc\rd\x0c\x0b\x1c\xc2\x85\xe2\x80\xa8",
    b"/* caf\xe9 */ // \xd6\xd0\xce\xc4\x81\x7b\x81\x7d\n",
    b"int m[1][1] = {{DIAGONAL(1)}}; `index(x)' dnl",
    b"",
]


def expand(data, **options):
    return expand_sources([Source("k.cu", decode(data))], Options(**options))


@pytest.mark.parametrize("text", C_TEXT)
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_file_with_no_tags_expands_to_itself(work, text, start):
    assert encode(work.expand(start + text, strict=True)) == start + text


def test_the_command_keeps_every_byte(work):
    data = b"\xef\xbb\xbf" + b"\n".join(C_TEXT)
    work.cli("expand", work.write("k.cu", data), "-o", "out.cu")
    assert (work / "out.cu").read_bytes() == data
    assert encode(work.cli("expand", stdin=decode(data)).stdout) == data


@pytest.mark.parametrize("text", C_TEXT)
def test_text_beside_tags_is_as_untouched(text):
    expansion = expand(b"{{ N }}\n" + text + b"\n{{ N }}", defines={"N": 4}, synclines=False)
    assert (encode(expansion.text), expansion.diagnostics) == (b"4\n" + text + b"\n4", [])


@pytest.mark.parametrize("style", ["modern", "legacy"])
def test_emitted_lines_use_the_files_line_ends(work, style):
    output = work.expand('\ufeffvoid f(int x) {\r\n  {{ DIAG("x") }}\r\n}\r\n', style=style)
    assert output.startswith("\ufeff")
    assert output.count("\n") == output.count("\r\n") > 5


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_wide_encodings_are_named(work, encoding):
    (found,) = work.check("int x;\n".encode(encoding))
    assert found.code == "encoding"
    assert encoding.upper() in found.message


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_wide_tags_with_no_byte_order_mark_are_not_passed_over(work, encoding):
    assert work.codes('void f() { {{ DIAG("1") }} }'.encode(encoding)) == ["encoding"]


@pytest.mark.parametrize(
    "text",
    ["a = {{TILE}};", "f(1, {{TILE}})", "f({{TILE}})", "{ {{TILE}} }", "return /**/ {{TILE}};"]
    + ["x {{-TILE}}", "#define T = {{TILE+1}}"],
)
def test_what_reads_both_ways_is_an_error(work, text):
    assert work.codes(text, defines={"TILE": 8}) == ["ambiguous-tag"]


@pytest.mark.parametrize("text", ["x = {{ TIEL * 2 }};", "float a[{{ size + 1 }}];"])
def test_a_likely_tag_that_stays_c_gets_a_warning(work, text):
    expansion = expand(text.encode(), defines={"TILE": 8})
    assert (expansion.text, [d.code for d in expansion.diagnostics]) == (text, ["not-a-tag"])


FRAGMENTS = st.sampled_from(
    [*b'{{ }} { } {% %} {# #} % # " \' \\ , ; = ( ) - 0 1.5f a b /* */ // R"( )"'.split()]
    + [b" ", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf", b"#if a\n", b"#else\n", b"#endif\n"]
)
TAGS = st.sampled_from(
    [b'{{ DIAG("a") }}', b'{{DIAGOUTPUT1("a")}}', b"{{ DIAG_POINT(i='a') }}", b"{{ N }}"]
    + [b"{{ DIAG_RUNTIME() }}", b"{% if N %}", b"{% endif %}", b"void f(int a) {", b"if (a)"]
    + [b"else", b"do", b"[", b"]", b":", b"<", b">", b"struct", b"template"]
)


@given(st.lists(FRAGMENTS).map(b"".join) | st.binary())
def test_nothing_changes_silently(data):
    expansion = expand(data)
    has_comment_tag = re.search(rb"\{#[-+]?\s", data)
    assert expansion.failed or has_comment_tag or encode(expansion.text) == data


@given(st.lists(FRAGMENTS).map(b"".join))
def test_raw_protects_anything(data):
    expansion = expand(b"{% raw %}" + data + b"{% endraw %}", synclines=False)
    assert encode(expansion.text) == data


@given(st.lists(FRAGMENTS | TAGS, max_size=40).map(b" ".join), st.booleans())
def test_any_mixture_gives_output_or_a_located_error(data, fragment):
    expansion = expand(data, defines={"N": 1}, fragment=fragment)
    assert all(found.line >= 1 and found.column >= 1 for found in expansion.diagnostics)
    assert expansion.failed or b"\xed\xa0" not in encode(expansion.text)


@pytest.mark.parametrize(
    "line",
    ['{{ DIAG("s", label="a;b") }}', '{{ DIAG_POINT(i="s") }}', "{% if 1 %} s++; {% endif %}"],
)
def test_a_tag_that_a_formatter_has_split_is_an_error(work, line):
    formatted = work.run("clang-format", stdin=f"void f(int s) {{\n  s++;\n  {line}\n}}\n").stdout
    assert line not in formatted
    assert "split-tag" in work.codes(formatted.replace("{{DIAG", "{ {DIAG"))


@pytest.mark.parametrize(
    "text",
    [
        '{ { DIAG("s"); } }',
        '#define DIAG(x)\n{ { DIAG("s") } }',
        '// { { DIAG("s") } }',
        "{ {g(1)} }",
    ],
)
def test_braces_around_a_call_are_c(work, text):
    assert work.expand(text) == text
