"""Expression trees, for C and Fortran."""

import operator
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diaggen.front import Draft
from diaggen.front.auto import Automatic
from diaggen.lang.c import expressions as c
from diaggen.lang.c.lexer import lex
from diaggen.lang.c.program import CProgram
from diaggen.lang.fortran import expressions as fortran
from diaggen.lang.trees import Shape
from diaggen.options import Options
from diaggen.source.text import Source
from diaggen.source.traced import Traced


def in_c(code):
    return c.parse(lex(code), c.Names(variables={"n", "x"}, types={"real"}))


def in_fortran(code):
    return fortran.parse(code, is_array=lambda name: name == "a")


def shown(node):
    if node.shape in (Shape.NAME, Shape.LITERAL):
        return node.text
    is_operator = node.shape in (Shape.UNARY, Shape.BINARY, Shape.ASSIGNMENT)
    head = [node.text] if is_operator else [node.shape.name.lower(), node.text]
    return "(" + " ".join(filter(None, [*head, *map(shown, node.operands)])) + ")"


@pytest.mark.parametrize(
    "one, other",
    [
        ("s.t = a[i + 1] * f(x, 2) - 1.5", "S%T = A(I+1) * F(X, 2) - 1.5"),
        ("!(x >= 1) && y != 2 || true", ".NOT.(x.ge.1).and.y/=2.or..true."),
    ],
)
def test_the_two_languages_give_one_tree(one, other):
    assert shown(in_c(one)) == shown(in_fortran(other))


@pytest.mark.parametrize(
    "code, tree",
    [
        ("a = b += c ? d : e = f", "(= a (+= b (choice c d (= e f))))"),
        (
            "*p++ = &q->r",
            "(= (dereference * (step_after ++ p)) (address (member r (dereference -> q))))",
        ),
        ("i++, --j", "(sequence (step_after ++ i) (step_before -- j))"),
        ("(n) - x", "(- (group n) x)"),
        ("(real) - x", "(cast real (- x))"),
        ("(size_t) * p", "(cast size_t (dereference * p))"),
        ("(T) x * 2", "(* (cast T x) 2)"),
        ("(float(x) + 1) * 2", "(* (group (+ (cast float x) 1)) 2)"),
        ("(unsigned long) -x", "(cast unsigned long (- x))"),
        ("(const float4 *) p", "(cast const float4* p)"),
        ("(i < j) * x", "(* (group (< i j)) x)"),
        ("static_cast<T &&>(x)", "(cast T&& x)"),
        (
            "ns::f<A<B, 2>>(x).template g<(1 > 0)>()",
            "(call (member template g<(1>0)> (call ns::f<A<B,2>> x)))",
        ),
        ("T::template x<U>(n)", "(call T::template x<U> n)"),
        ("i < j && k > (m)", "(&& (< i j) (> k (group m)))"),
        ("f(i < j, k > m)", "(call f (< i j) (> k m))"),
        ("f(n < j, k > (m))", "(call f (< n j) (> k (group m)))"),
        ("i < j >> (1)", "(< i (>> j (group 1)))"),
        ("float2{x, {1}}", "(list float2 x (list 1))"),
        ("(struct P){1, 2}.x", "(member x (list struct P 1 2))"),
        ("sizeof(a[i++]) * 2 and not x", "(&& (* sizeof(a[i++]) 2) (! x))"),
        ("y = 1 + f((N) - x, 2)", "(= y (+ 1 (call f (opaque) 2)))"),
        (
            "y[[&] { return 1, 2; }()] = new P<A, B>, z = ({ 1; })",
            "(sequence (= (element y (opaque)) (opaque)) (= z (opaque)))",
        ),
    ],
)
def test_c(code, tree):
    assert shown(in_c(code)) == tree


@pytest.mark.parametrize(
    "code, tree",
    [
        ("-x ** 2 * y", "(- (* (** x 2) y))"),
        ("x * -y + z", "(+ (* x (- y)) z)"),
        ("p .eqv. .not. x == y", "(== p (! (== x y)))"),
        ("1.eq.2.and.1.e-3_wp>.5d0", "(&& (== 1 2) (> 1.e-3_wp .5d0))"),
        ("b(:, 2:n:2)", "(element b (section (absent) (absent) (absent)) (section 2 n 2))"),
        ("real(a(i), kind=wp)", "(call real (element a i) (keyword kind wp))"),
        (
            "s%b(i)%c = (/1, 2/) * (0, 1)",
            "(= (member c (call (member b s) i)) (* (list 1 2) (list complex 0 1)))",
        ),
        ("y = x .cross. z", "(= y (opaque))"),
        ("y = [(i, i = 1, n)]", "(= y (list (opaque)))"),
    ],
)
def test_fortran(code, tree):
    assert shown(in_fortran(code)) == tree


@pytest.mark.parametrize("parse", [in_c, in_fortran])
@given(st.lists(st.sampled_from("x y 1 ( ) [ ] { } < > >> :: , : ? = * - . % (/ /) int".split())))
def test_any_tokens_give_a_tree_whose_parts_lie_within_each_other(parse, words):
    for node in parse(" ".join(words)).walk():
        for each in (each for each in node.operands if each.start < each.end):
            assert node.start <= each.start < each.end <= node.end


@pytest.mark.parametrize("parse", [in_c, in_fortran])
def test_depth_is_no_failure(parse):
    assert not parse("y = " + " + ".join(["x"] * 5000)).is_opaque
    deep = parse("y = " + "(" * 1000 + "x" + ")" * 1000)
    assert deep.shape is Shape.ASSIGNMENT and deep.is_opaque


def quotient(x, y):
    return abs(x) // abs(y) * (1 if x * y > 0 else -1)


OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": quotient}
OPERATIONS |= {"<": operator.lt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
OPERATIONS |= {"&": operator.and_, "|": operator.or_, "^": operator.xor}
OPERATIONS |= {"&&": lambda x, y: bool(x and y), "||": lambda x, y: bool(x or y)}
OPERATIONS |= {"%": lambda x, y: x - y * quotient(x, y), "**": lambda x, y: x ** range(20).index(y)}
OPERATIONS |= {
    "<<": lambda x, y: x << range(20).index(y),
    ">>": lambda x, y: x >> range(20).index(y),
}
UNARY = {"-": operator.neg, "!": operator.not_, "~": lambda x: ~int(x)}


def value_of(node):
    values = [value_of(each) for each in node.operands]
    if node.shape is Shape.LITERAL:
        return int(node.text)
    if node.shape is Shape.CHOICE:
        return values[1] if values[0] else values[2]
    if node.shape is Shape.GROUP:
        return values[0]
    value = (UNARY if node.shape is Shape.UNARY else OPERATIONS)[node.text](*values)
    range(-(2**30), 2**30).index(value)  # or it might overflow
    return int(value)


def joined(chance, part, operators, count):
    return part() + "".join(f" {chance.choice(operators)} {part()}" for _ in range(count))


def some_c(chance, depth=2):
    def part():
        is_plain = not depth or chance.random() < 0.8
        value = str(chance.randint(1, 9)) if is_plain else f"({some_c(chance, depth - 1)})"
        return chance.choice(["", "", "", "- ", "!", "~"]) + value

    operators = [*(OPERATIONS.keys() - {"**"})]
    code = joined(chance, part, sorted(operators), chance.randint(1, 3))
    if depth and chance.random() < 0.3:
        return f"{code} ? {some_c(chance, depth - 1)} : {some_c(chance, depth - 1)}"
    return code


def some_fortran(chance):
    def number():
        digits = joined(chance, lambda: str(chance.randint(1, 4)), ["+", "-", "*", "/", "**"], 3)
        return chance.choice(["", "-"]) + digits

    def test():
        return chance.choice(["", ".not. "]) + joined(chance, number, ["<", ".ge.", "/="], 1)

    return joined(chance, test, [".and.", ".or.", ".eqv.", ".neqv."], 3), number()


def with_values(codes, parse):
    for code in codes:
        try:
            yield code, value_of(parse(code))
        except (ValueError, ZeroDivisionError):
            continue


def test_trees_have_the_values_that_gcc_gives(work):
    chance = random.Random(0)
    cases = dict(with_values((some_c(chance) for _ in range(1000)), in_c))
    body = "".join(f'printf("%d\\n", {code});\n' for code in cases)
    work.write("p.c", f"#include <stdio.h>\nint main(void) {{\n{body}}}\n")
    work.run("gcc", "-w", "p.c", "-o", "program")
    assert dict(zip(cases, map(int, work.run("./program").stdout.split()), strict=True)) == cases
    assert len(cases) > 500


def test_trees_have_the_values_that_gfortran_gives(work):
    chance = random.Random(0)
    truths, numbers = zip(*(some_fortran(chance) for _ in range(400)), strict=True)
    cases = dict(with_values((*truths, *numbers), in_fortran))
    lines = (f"merge(1, 0, {code})" if code in truths else code for code in cases)
    work.write("p.f90", "".join(f"print *, {line}\n" for line in lines) + "end\n")
    work.run("gfortran", "-w", "-ffree-line-length-none", "p.f90", "-o", "program")
    assert dict(zip(cases, map(int, work.run("./program").stdout.split()), strict=True)) == cases
    assert len(cases) > 400


FUNCTION = """#include <stdio.h>
#define N 4
#define PLUS +
struct Base { int n; };
void f(int *a, int n) {
    int twice = 2 * n, other(n);
    a[n] = (N) - n;
    a[n PLUS 1] = twice PLUS other;
    if (a[n] > 0) n++;
    Base base;
    base.operator=(base);
    auto [first] = base;
}
int main() { int a[4]; f(a, 1); }
"""


def edits_of(text):
    draft = Draft(Traced.of(Source("f.cpp", text)), [], True, [], [], [])
    automatic = Automatic(draft, CProgram(text), Options(auto=["f"]), lambda _: "", lambda _: "")
    automatic.run([])
    return automatic.edits


def test_each_probe_has_its_tree_and_an_opaque_statement_keeps_its_probe(work):
    assert [shown(edit.watched.tree) for edit in edits_of(FUNCTION)] == [
        "(= twice (* 2 n))",
        "(= other (group n))",
        "(= (element a n) (opaque))",
        "(= (element a (opaque)) (opaque))",
        "(> (element a n) 0)",
        "(step_after ++ n)",
    ]
    work.cc("f", f"g++ -std=c++17 {work.write('f.cpp', FUNCTION)} -o program")
    recorded = work.recorded(fields=("label", "value"))
    assert recorded == [("twice", 2), ("other", 1), ("a", 3), ("a", 3), ("if", 1), ("n", 2)]


@pytest.mark.parametrize(
    "statement, labels",
    [
        ("a.operator[](1) = 2", ["a.operator"]),
        ("a.operator()(1, 2) += 3", ["a.operator"]),
        ("decltype(a)::count = 4", ["decltype::count"]),
        ("a.template at<0>() = 5", ["a.at"]),
        ("*(p + (N) * 2) = 6", ["p"]),
        ("a.operator=(a)", []),
    ],
)
def test_unusual_targets_have_a_probe_and_a_label_of_one_word(statement, labels):
    edits = edits_of(f"void f(View a, int *p) {{ {statement}; }}")
    assert [edit.watched.label for edit in edits] == labels
