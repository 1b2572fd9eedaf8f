import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.source.text import Source

PROBE = '{{ DIAG("1") }}'
FOR = "for (;;)"


def in_function(body):
    return f"void f(int a, int b, int *p) {{\n{body}\n}}\n"


def with_expression(code):
    template = in_function("{{ DIAG(code) }}")
    return expand_sources([Source("k.cu", template)], Options({"code": code}))


def errors(expansion):
    return [found.code for found in expansion.diagnostics if found.severity == "error"]


@pytest.mark.parametrize(
    "code",
    [
        *("a + b * p[a]", "a ? b : -a", "(float)a / b", "(real)a", "(const real *)p", "*&a"),
        *("a < b", "a < b && b > a", "a < b == b > a", "a << 2 >> b", "a <= b", "a != b"),
        *("static_cast<float>(a)", "reinterpret_cast<const unsigned long *>(p)[0]", "float(a)"),
        *("std::max<int>(a, b)", "::a", "ns::limits<vec<T, 2>>::max()", "is_same_v<A, B>"),
        *("s.template get<0>()", "typename T::type(a)", "decltype(s)::size", "sizeof(int)"),
        *("sizeof(real *)", "sizeof a", "sizeof...(Ts)", "alignof(double)", "float2{1, 2}.x"),
        *("offsetof(struct s, m)", "(struct s){1}.m", "(unsigned)(a)", "(size_t)(a + b)"),
        *("1'000ull", "0x1.8p3f", "1e-3f", ".5", "0b11", "12_km", "'='", '"a=b" "c"[0]', "L'x'"),
        *("a and not b", "[=] { int n = a; return ++n; }()", "s.*m", "(p->*m)(a)", "a /* = */"),
        *("atomicMass(a)", "a - -b", "(a, b)", "f((T)a, (U)-b)", "((T)a)", "(T)(float)a", "T()"),
        *("(enum e)a", "(long long)a", "s.operator[](1)", "a < (b > a)", "(int (*)(void))p", "é"),
        *("N<1>::v < M<2>::v", "(vec<int>)a", "x<int>{}", "(a) * (b)", "(a) & b", "int{a}"),
        *("(int[]){1, 2}[a]", "(struct s[]){ {1} }->m", "is_same_v<int,long>==0", "v<w<int>>==0"),
        *("g(S{.a = a, .b{b}})", "(struct s){.m = {[0] = 1}}.m", "a ?: b", "sizeof(a++)"),
        *("[n = a] { return n; }()", "[=]() mutable { return a++; }()", "_Generic(a, int: 1)"),
        *("[&] { int s = 0, v[2]; for (int n = 0; n < 2; n++) s += v[n] = p[n]; return s; }()",),
        *("({ int *q = p; q++; *q; })", "[] { auto [x, y] = g(); return x; }()", "sizeof(int[3])"),
    ],
)
def test_valid_expressions(code):
    assert errors(with_expression(code)) == []


@pytest.mark.parametrize(
    "code",
    [
        *(
            "a +",
            "a b",
            "p[",
            "p[]",
            "a) + (b",
            "(a]",
            "a;",
            "a; b",
            "a, b",
            "* ",
            "a ? b",
            "1.2.3",
        ),
        *("3x", '"open', "'", "a @ b", "int", "(float)", "a.", "a->1", "if (a) b", "/* */", "#a"),
        *("f(a,)", "a + / b", "return a", "std::", "static_cast<float>(a +)", "a <", "a *"),
    ],
)
def test_malformed_expressions(code):
    assert errors(with_expression(code)) == ["expression"]


@pytest.mark.parametrize(
    "code",
    ["a = 1", "a += b", "a <<= 1", "p[a++]", "--a", "atomicAdd(p, 1)", "s.fetch_add(1)"]
    + ["f(atomicCAS_block(p, a, b))", "__atomic_store_n(p, 1, 0)", "std::max<int>(a++, b)"]
    + ["[&] { return a++; }()", "S{a++}.m", "({ a = 1; a; })", "({ return; 1; })", "S{.m = a--}"]
    + ["[=] { int *q = p; *q += 1; return 0; }()", "[&] { int &r = a; return ++r; }()"]
    + ["[&] { { int a = 0; } return a += 1; }()", "[&] { return atomicAdd(p, 1); }()"],
)
def test_side_effects(code):
    assert errors(with_expression(code)) == ["side-effect"]


@pytest.mark.parametrize(
    "code", ["[] { static int n; return n++; }()", "[=] { auto q = p; return q[0]++; }()"]
)
def test_a_write_that_may_stay_within_the_probe_warns(code):
    assert [found.code for found in with_expression(code).diagnostics] == ["uncertain-effect"]


@given(st.lists(st.sampled_from("a 1 ( ) [ ] { } < > :: , * & int . ? : <<< >>> struct".split())))
def test_no_expression_upsets_the_checker(parts):
    assert set(errors(with_expression(" ".join(parts)))) <= {"expression", "argument"}


def test_every_finding_comes_in_one_run_at_its_column(work):
    template = """\
void f(int a) {
  {{ DIAG("a", "a +", when="a = 1") }}
  {% for n in range(3) %}if (a) {{ DIAG("a") }} a++;{% endfor %}
  {{ DIAG("a", label="x y") }}
  {{ DIAG_POINT(i="a++") }}{{ DIAG("a") }}
}
{{ DIAG("1") }}"""
    assert [(found.line, found.column, found.code) for found in work.check(template)] == [
        (2, 17, "expression"),
        (2, 29, "side-effect"),
        (3, 33, "braceless-body"),
        (4, 3, "argument"),
        (5, 28, "side-effect"),
        (7, 1, "outside-function"),
    ]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("outside-function", "@"),
        ("outside-function", "void g() {} @ void h() {}"),
        ("outside-function", "namespace n { @ }"),
        ("outside-function", 'extern "C" { int x; @ }'),
        ("outside-function", "template <class T> struct __align__(8) S : B<T> { public: @ };"),
        ("outside-function", "int table[] = { @ };"),
        ("outside-function", "void g() @ {}"),
        ("outside-function", "REAL x = 1; @"),
        ("outside-function", "#include <x.h>\nMODULE(x);\n@"),
        ("outside-function", in_function("struct S { @ };")),
        ("mid-expression", in_function("a = b + @ 1;")),
        ("mid-expression", in_function("a = 1 @;")),
        ("mid-expression", in_function("g(a, @ b);")),
        ("mid-expression", in_function("for (a = 0; @ a < b; a++) {}")),
        ("mid-expression", in_function("int v[] = { 1, @ 2 };")),
        ("mid-expression", in_function("return @;")),
        ("mid-expression", in_function("a = b ? 1 : @ 2;")),
        ("mid-expression", in_function("auto l = [] {} @;")),
        ("in-directive", in_function("#define X \\\n @")),
        ("in-string", in_function('puts("@");'.replace("@", "{{ DIAG('1') }}"))),
        ("in-string", in_function('puts(R"(\n@\n)");')),
        ("braceless-body", in_function("if (a) @")),
        ("braceless-body", in_function("if (a)\n// why\n@;")),
        ("braceless-body", in_function("if constexpr (1) @ a++;")),
        ("braceless-body", in_function("if (a) {} else @")),
        ("braceless-body", in_function("#pragma unroll\nfor (;;) @")),
        ("braceless-body", in_function("for (int n : v) while (g(a)) @")),
        ("braceless-body", in_function("do @ while (a);")),
        ("split-statement", in_function("if (a) { } @ else { }")),
        ("split-statement", in_function("if (a) b++; @; else a++;")),
        ("split-statement", in_function("do { } @ while (a);")),
        ("split-statement", in_function("try { } @ catch (...) { }")),
        ("split-statement", in_function("@ do a++; @ while (a); @")),
        ("braceless-body", in_function("if (a) again: @ a++;")),
        ("braceless-body", in_function("switch (a) case 1: @ a++;")),
        ("braceless-body", "#define EACH(k) for (;;)\n" + in_function("EACH(a) @ b++;")),
        ("braceless-body", in_function("#if A\nif (a)\n#else\nwhile (b)\n#endif\n@ b++;")),
        ("split-statement", in_function("do if (a) b++; @ while (a);")),
        ("split-statement", "#define ELSE else\n" + in_function("if (a) b++; @ ELSE a++;")),
        ("mid-expression", in_function("S s{ @ 1};")),
        ("mid-expression", in_function("g({ @ a, b});")),
        ("after-pragma", in_function("#pragma unroll\n@\nfor (;;) {}")),
        ("after-pragma", in_function("#pragma omp parallel\n@\na++;")),
        ("after-pragma", in_function('_Pragma("omp single") @ a++;')),
        ("after-pragma", in_function("@\n#pragma STDC FP_CONTRACT OFF\na++;")),
        ("after-pragma", in_function("switch (a) { case 0: [[fallthrough]]; @ case 1:; }")),
        ("uncertain-place", in_function("#pragma someones_own\n@\na++;")),
        ("uncertain-place", in_function("#ifndef A\nif (a)\n#endif\n@\nb++;")),
        ("uncertain-place", in_function("FOR_EACH(a) @ b++;")),
        ("uncertain-place", in_function("FOR_EACH(a) again: @ b++;")),
        ("uncertain-place", in_function("RUN(a++; @ b++;);")),
        ("uncertain-place", in_function("a = ({ b; @ });")),
        ("uncertain-place", in_function('if (a)\n#include "statement.inc"\n@')),
        ("uncertain-place", "#ifndef M\n#define M\n#endif\n" + in_function("M @ b++;")),
        ("uncertain-place", "#define WHEN if (a)\n" + in_function("WHEN @;")),
        ("cannot-print", "consteval int f() { @ return 1; }"),
        ("parallel-region", in_function(f"#pragma omp for collapse(2)\n{FOR} {{ @ {FOR} a++; }}")),
        ("parallel-region", in_function(f"#pragma acc loop tile(2, 2)\n{FOR} {{ {FOR} a++; @ }}")),
        ("parallel-region", in_function("#pragma omp atomic capture\n{ a = b; @ b++; }")),
        ("parallel-region", in_function("#pragma omp sections\n{ a++; @ }")),
        ("offloaded", in_function("#pragma omp target map(a)\n{ @ }")),
        ("offloaded", in_function(f"#pragma acc parallel loop\n{FOR} {{ @ }}")),
        ("offloaded", "#pragma acc routine seq\nvoid g() { @ }"),
        ("offloaded", "#pragma omp declare target\nvoid g() { @ }\n#pragma omp end declare target"),
        ("offloaded", "void g() { @ } void h() { g(); }" + in_function("#pragma omp target\nh();")),
        ("misplaced-runtime", in_function("{{ DIAG_RUNTIME() }}")),
        ("misplaced-runtime", in_function("@") + "{{ DIAG_RUNTIME() }}"),
        ("bare-call", in_function("DIAGOUTPUT1(t) // DIAGOUTPUT2(t)")),
    ],
)
def test_wrong_places(work, code, text):
    assert work.codes(text.replace("@", PROBE)) == [code]


@pytest.mark.parametrize(
    "text",
    [
        "namespace a::b { inline namespace c { template <class T = S<int>> T f() { @ } } }",
        "template <int N, bool B = (N > 1)> __global__ void __launch_bounds__(64) k() { @ }",
        "struct S : B { S() : a{1}, b(2) { @ } ~S() { @ } int f() const noexcept { @ } };",
        "S::S(int n) : B<int>{n}, c{} { @ } S &S::operator=(const S &) { @ }",
        "bool operator<(A a, B b) { @ } auto f() -> struct R { @ }",
        "struct S *make(void) { @ } enum E pick() { @ } class C f() NOEXCEPT { @ }",
        "auto l = [](int a) { @ }; int v = [] { @ return 1; }();",
        "int old(a) int a; { @ }",
        "TEST(Suite, Name) { @ }",
        "BEGIN_KERNEL(name)\n int x = 1; @ x++; @\nEND_KERNEL",
        "BEGIN_KERNEL\n x = 1; @\nEND_KERNEL",
        in_function("g([&](int n) mutable -> int { @ return n; }, [=] __device__ { @ }); @"),
        in_function("switch (a) { case 1: @ case A::B: @ break; default: @ } done: @ ;"),
        in_function("if (a) { @ } else if (b) { @ } else { @ } @ do { @ } while (a); @"),
        in_function("if (a) b++; else a++; @ while (a); @ for (;;); @"),
        in_function("if (a) [[likely]] { @ } @ try { @ } catch (E &e) { @ } @"),
        in_function("struct L { void m() { @ } } l; @ int v[] = {1}; @ S s{1}; @"),
        in_function("a = ({ @ b; }); @ DISPATCH(a, { @ }); RUN(a++; b++;); @"),
        in_function("@\n#pragma unroll\nfor (;;) { @ }\n#pragma omp parallel\n{ @ }"),
        in_function("#if A\nif (a) {\n#else\nif (b) {\n#endif\n@ } @"),
        in_function("#if A\nif (a) {\n#endif\n@\n#if A\n}\n#endif\n@"),
        in_function("#if A\n{\n#endif\n#if !A\n{\n#endif\n@ } @"),
        in_function("#if A\nif (a)\n#endif\n#if !A\n@\n#endif\nb++;"),
        in_function("#if A\nif (a) {} @\n#else\nif (b) {} else {}\n#endif"),
        in_function("#if 0\n} don't {{ DIAG('1 +') }}\n#endif\n@"),
        "#if A\nvoid f(int a) {\n#else\nvoid f() { @\n#endif\n@ }",
        "#define LOOP(k) for (k = 0; k < 9; k++) {\n" + in_function("LOOP(a) @ b++; } @"),
        in_function("FOR_EACH(a) b++; @ END_FOR; @ FOR_EACH(b) { @ } @"),
        in_function("LOOP_FROM_A_HEADER(a) b++; } @"),
        in_function('if (a)\n#include "statement.inc"\n; @'),
        "#define STEP(x) do { x++; } while (0);\n#define NONE\n" + in_function("STEP(a) @ NONE @"),
        in_function("#pragma omp barrier\n@\n#pragma GCC diagnostic push\n@"),
        in_function(f"#pragma omp for collapse(2)\n{FOR} {{ {FOR} {{ @ {FOR} {{ @ }} }} }} @"),
        in_function("#pragma omp target data map(a)\n{ @ }"),
        "#pragma omp declare target\nint n;\n#pragma omp end declare target\nvoid g() { @ }",
        "MACRO(1) template <class T = int> class C : B<T>::type { int g() const { @ } };",
        in_function("puts(\"}\"); a = '}'; /* } */ b = 1'0; // } \\\n }\n@"),
    ],
)
def test_no_false_errors(work, text):
    assert work.codes(text.replace("@", PROBE)) == []


def test_a_fragment_is_statements(work):
    assert work.codes(f"x = 1; {PROBE} }} {PROBE}", fragment=True) == []
    assert work.codes(f"if (x) {PROBE}", fragment=True) == ["braceless-body"]


def test_the_summary_never_counts_what_was_skipped(work):
    template = """
    __global__ void plain(real *x) { __shared__ real s[8]; real *y = (real *)x; go<<<1, 2>>>(y);
    #if A
        @
    #else
        @
    #endif
    }
    void cpp(int *v) { for (int n : v) { @ } {{ DIAG("[] { return 1; }()") }} }
    void macros() { LOOP(n) @ END }
    """
    assert work.cli("check", work.write("k.j2", template.replace("@", PROBE))).stdout == (
        "k.j2: 5 probes: 4 placed, 4 parsed alone, 1 parsed in their function; "
        "1 of 3 functions parsed whole\n"
    )


NAMES = """\
#include <math.h>
#include "grid.h"
#define jg (blockIdx.y)
struct State { float member; float f(); };
float global_rate; void other(float parameter); void another() { float private_one; }
void kernel(const float *rain, State state) {
    float density[9], *flux = 0;
    for (int k = 0; k < 9; k++) { float inner = 1; }
    { using_a_header(from_header); }
    %s
    float later;
}
"""


@pytest.mark.parametrize(
    ("probe", "code", "words"),
    [
        ('DIAG("densty[0]")', "unknown-name", "did you mean `density`?"),
        ('DIAG("1", when="rian[0] > 0")', "unknown-name", "did you mean `rain`?"),
        ('DIAG("GRID_SIZ")', "unknown-name", "did you mean `GRID_SIZE`?"),
        ('DIAG("private_one")', "unknown-name", "not declared"),
        ('DIAG("parameter")', "unknown-name", "not declared"),
        ('DIAG("inner")', "out-of-scope", "declared on line 8"),
        ('DIAG("later")', "out-of-scope", "declared on line 11"),
        ('DIAGOUTPUT1("rain")', "out-of-scope", "needs a `k`"),
    ],
)
def test_wrong_names_warn_and_strict_makes_them_errors(work, probe, code, words):
    work.write("grid.h", "#define ig (threadIdx.x)\nenum { GRID_SIZE = 4 };")
    (found,) = work.check(NAMES % f"{{{{ {probe} }}}}")
    assert (found.severity, found.code) == ("warning", code)
    assert words in str(found)
    work.cli("expand", "k.cu.j2")
    assert "error" in work.cli("expand", "--strict", "k.cu.j2", status=1).stderr


def test_right_names_do_not_warn(work):
    work.write("include/grid.h", '#include "deep.h"')
    work.write("include/deep.h", "#define ig (threadIdx.x)")
    probes = """{{ kDIAGOUTPUT1i("flux") }}
        {{ DIAG("rain[0] + density[1] + state.member + state.anything + global_rate + from_header",
                "sqrtf(FLT_MAX) + threadIdx.x + std::abs(FROM_A_FLAG) + std::max(1, 2)") }}"""
    assert work.check(NAMES % probes, include_dirs=["include"]) == []


CALLEES = """\
#include "helpers.h"
#define NEXT (count++)
#define SQUARE(x) ((x) * (x))
typedef float real;
static int count;
int declared_pure(int) __attribute__((pure));
int unknown(int);
int next() { return ++count; }
int calls_next() { return 2 * next(); }
int through(int *p) { return p[0] = 1; }
int sum(const int *p, int n) { int s = 0; while (n--) s += *p++; return s; }
int recurs(int n) { return n ? recurs(n - 1) : 0; }
struct Box { int held; int get() { return held++; } int peek() const { return held; } };
int by_default(int n = next()) { return n; }
int call(int n) { return n; }
struct Grid { int operator()(int n) const { return n; } };
void f(int a, int *p, Box box, Matrix m, Matrix read_only, Grid grid, Functor call) {
    m(0, 0) = 1;
    auto square = [](int n) { return n * n; };
    auto bump = [&] { return a++; };
    std::map<int, int> table; std::istringstream in; std::tuple<int> one;
    {{ DIAG(code) }}
}
"""


@pytest.mark.parametrize(
    ("code", "warns"),
    [
        *((code, True) for code in ["next()", "calls_next()", "through(p)", "NEXT", "unknown(a)"]),
        *((code, True) for code in ["box.get()", "(*call)(a)", "call(a)", "in_header_writes()"]),
        *((code, True) for code in ["__shfl_sync(~0u, a, 0)", "read_only(0, 0)", "*new int(1)"]),
        *((code, False) for code in ["sum(p, 2)", "recurs(a)", "SQUARE(a)", "real(a)", "m(0, 0)"]),
        *((code, False) for code in ["box.peek()", "in_header_reads()", "declared_pure(a)"]),
        *(
            (code, True)
            for code in ["by_default()", "bump()", "table[1]", "!(in >> a)", "in.get()"]
        ),
        *((code, False) for code in ["square(a)", "grid(0)", "std::get<0>(one)", "table.at(1)"]),
        *((code, False) for code in ["fmaxf(a, 1)", "__half2float(a)", "sizeof(next())"]),
    ],
)
def test_calls_and_macros_are_followed_for_side_effects(work, code, warns):
    work.write(
        "helpers.h",
        "extern int n; int in_header_writes() { return n = 1; }int in_header_reads() { return n; }",
    )
    assert work.codes(CALLEES, defines={"code": code}) == ["uncertain-effect"] * warns


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("[] { @n }", True),
        ("[other] { @n }", True),
        ("[&] { [] { @n }(); }", True),
        ("[=] { @owner }", True),
        ("[=] __device__ { if constexpr (true) { @n } }", True),
        ("[=] __device__ {\n#ifdef __CUDA_ARCH__\n@n\n#endif\n}", True),
        ("[=] __device__ { @member }", True),
        ("[] { @member }", True),
        *((text, False) for text in ["[n] { @n }", "[=] { @n }", "[&] { @owner }", "[] { @N }"]),
        ("[](int n) { @n }", False),
        ("[this] { @member }", False),
        ("[=] __device__ { g(n); if constexpr (true) { @n } }", False),
        ("[n] __device__ { if constexpr (true) { @n } }", False),
    ],
)
def test_what_a_lambda_cannot_capture(work, text, warns):
    probed = re.sub(r"@(\w+)", r'{{ DIAG("\1") }}', text)
    body = f"constexpr int N = 1; std::unique_ptr<int> owner; run({probed});"
    source = f"struct S {{ int member; void f(int n, int other) {{ {body} }} }};"
    assert work.codes(source) == ["capture"] * warns


@pytest.mark.parametrize(
    ("arguments", "warns"),
    [
        *((each, True) for each in ['"row"', '"grid[0]"', '"s.lanes"', '"table"']),
        *((each, True) for each in ['"row", count=5', '"grid", count=2', '"row[0]", count=1']),
        *((each, False) for each in ['"row[0]"', '"grid[0][1]"', '"given"', '"&row[1]"']),
        *((each, False) for each in ['"row", count=4', '"grid[1]", count="3"']),
    ],
)
def test_an_array_needs_a_count(work, arguments, warns):
    body = f"float row[4], grid[2][3]; {{{{ DIAG({arguments}) }}}}"
    source = f"struct S {{ int lanes[2]; }}; int table[9]; void f(int given[2], S s) {{ {body} }}"
    assert work.codes(source) == ["array"] * warns


@pytest.mark.parametrize(
    ("guard", "codes"), [("#if 1", ["out-of-scope"]), ("#if defined(WET)", [])]
)
def test_a_variable_that_only_some_builds_declare(work, guard, codes):
    body = f'#ifdef WET\nfloat rain = 0;\n#endif\n{guard}\n{{{{ DIAG("rain") }}}}\n#endif'
    assert work.codes(in_function(body)) == codes


def test_a_region_with_no_default_must_list_what_a_probe_reads(work):
    body = '#pragma omp parallel default(none) shared(a)\n{ a++; {{ DIAG("a", "b") }} }'
    (found,) = work.check(in_function(body))
    assert (found.code, found.mend) == ("parallel-region", "add shared(b) to its directive")
