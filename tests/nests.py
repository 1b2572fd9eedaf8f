"""Random nests of statements, with a mark at each place between two of their parts.

SAFE marks a place where a probe is surely harmless. ANY marks every other, whatever it would do.
"""

import re

SAFE, ANY = "§", "¿"

# In a form, S is a statement, L a list of them, C a condition and N a number of its own.
C_PREAMBLE = """\
#include "hidden.h"
#define EACH(i, n) for (int i = 0; i < n; i++)
#define UNLESS(c) if (!(c))
#define OTHERWISE else
#define OPEN {
#define CLOSE }
#define BUMP s += 3;
#define NOTHING
#define PARALLEL _Pragma("omp parallel num_threads(2) reduction(+ : s)")
#ifdef B
#define VARIES if (s & 4)
#else
#define VARIES
#endif
"""
C_HEADER = """\
#define HIDDEN_EACH(i) for (int i = 0; i < 2; i++)
#define HIDDEN_IF if (s & 1)
#define HIDDEN_BUMP s += 5;
#define TWICE(body) body body
"""
C_SIMPLE = [
    *("s = s * 3 + N ;", "s ^= N ;", ";", "BUMP", "{ HIDDEN_BUMP }", "s += ( { s + N ; } ) ;"),
    *("s += C ? 1 : N ;", "{ Pair p { s , N } ; s += p.b ; }", "s += sum ( { s , N } ) ;"),
    "{ \n#pragma omp parallel num_threads(3) reduction(+ : s)\n s += N ; }",
    "{ PARALLEL s += N ; }",
    "{ \n#pragma omp atomic\n s += N ; }",
    "{ \n#pragma omp parallel for collapse(2) reduction(+ : s)\n"
    " for(int~a=0;a<2;a++) { for(int~b=0;b<2;b++) { s += a + b ; } } }",
    '{ \n#include "head.inc"\n s += N ; }',
    "{ TWICE( s += N ; ) }",
]
C_NESTING = [
    *("{ L }", "if ( C ) S", "if ( C ) { L } else S", "if ( C ) s++ ; else if ( C ) S"),
    *("for ( int~vN = 0 ; vN < 2 ; vN++ ) S", "do S while ( 0 ) ;", "lN : S", "[[likely]] S"),
    "switch ( s & 3 ) { case~0 : L [[fallthrough]] ; case~1 : S break ; default : S }",
    *("try { L } catch ( ... ) { L }", "[&] { L } ( ) ;", "if constexpr ( N > 9 ) S"),
    *("EACH(vN,2) S", "UNLESS(C) S", "UNLESS(C) { L } OTHERWISE S", "OPEN L CLOSE", "NOTHING S"),
    *("{ HIDDEN_EACH(vN) S }", "{ HIDDEN_IF S }", "{ VARIES S }", "{ HIDDEN_EACH(vN) mN : S }"),
    "\n#ifdef A\n if ( C ) \n#endif\n S",
    "\n#ifndef A\n if ( C ) \n#else\n while ( 0 ) \n#endif\n S",
    "\n#if defined(A)\n S \n#elif defined(B)\n S \n#else\n S \n#endif\n",
    "{ \n#ifdef A\n if ( C ) { \n#endif\n L \n#if defined A\n } \n#endif\n }",
    "{ if ( C ) s++ ; \n#ifdef B\n else \n#endif\n S }",
    "{ \n#if 0\n } if ( C ) \n#endif\n S }",
    "\n#pragma GCC unroll 2\n for ( int~vN = 0 ; vN < 2 ; vN++ ) S",
]

# One statement a line. A blank marks a place only at the start of a line.
FORTRAN_SIMPLE = [
    *("s = mod(s * 3 + N, 9973)", "if (C) s = s + N", "s = s + &\n N", "call bump(s)"),
    *("where (a > s)\n a = N\n elsewhere\n a = a + 1\n end where", "s = mod(s + sum(a), 9973)"),
    *(
        "forall (i = 1:3)\n a(i) = i + N\n end forall",
        "do concurrent (i = 1:3)\n a(i) = s\n end do",
    ),
    "call bump( &\n#ifdef A\n s &\n#else\n a(1) &\n#endif\n )",
    "!$omp parallel do collapse(2) reduction(+:s)\n do i = 1, 2\n do j = 1, 2\n s = s + j\n end do"
    "\n end do\n !$omp end parallel do",
    "!$omp parallel num_threads(2)\n !$omp atomic\n s = s + N\n !$omp end parallel",
    "!$omp parallel workshare\n a = a + 1\n !$omp end parallel workshare",
    "!$omp parallel num_threads(1) &\n !$omp default(none) shared(a)\n a = 2\n !$omp end parallel",
]
FORTRAN_NESTING = [
    *("if (C) then\n L\n end if", "if (C) then\n L\n else if (C) then\n L\n else\n L\n endif"),
    "block\n integer :: vN\n do vN = 1, 2\n L\n end do\n end block",
    "block\n integer :: vN, wN\n do N vN = 1, 2\n do N wN = 1, 2\n L\n N continue\n end block",
    "nN: do while (.true.)\n L\n exit nN\n end do nN",
    "select case (mod(s, 3))\n case (0)\n L\n case default\n L\n end select",
    "associate (tN => s)\n L\n end associate",
    "#ifdef A\n if (C) then\n#else\n if (.not. (C)) then\n#endif\n L\n end if",
    "#ifdef B\n if (C) then\n#endif\n L\n#ifdef B\n end if\n#endif",
]


class Nests:
    def __init__(self, rng):
        self.rng = rng
        self.numbers = iter(range(1, 99_999))

    def c_function(self, name):
        body = self._c_list(3).replace("~", " ")
        return f"unsigned {name}(unsigned s) {{{body}return s; }}\n"

    def _c_list(self, depth):
        statements = [self._c_statement(depth) for _ in range(self.rng.randint(1, 2))]
        # After `#endif`, two branches' last statements may end differently.
        return f" {SAFE} " + f" {ANY} ".join(statements) + f" {ANY} "

    def _c_statement(self, depth):
        form = self._pick(C_NESTING if depth and self.rng.random() < 0.8 else C_SIMPLE)
        lines = form.replace("C ", "s%3 ").replace("(C)", "(s%3)").split("\n")
        marked = (line if line.startswith("#") else line.replace(" ", f" {ANY} ") for line in lines)
        inner = {"S": self._c_statement, "L": self._c_list}
        return re.sub(r"\b[SL]\b", lambda part: inner[part[0]](depth - 1), "\n".join(marked))

    def fortran_function(self, name):
        heading = [f"integer function {name}(seed) result(s)", "integer :: seed, i, j, a(3), twice"]
        start = "\n".join(f"{line}\n{ANY}" for line in [*heading, "twice(i) = 2 * i", "a = 1"])
        return f"{start}\ns = twice(seed)\n{self._fortran_list(3)}\nend\n"

    def _fortran_list(self, depth):
        statements = [self._fortran_statement(depth) for _ in range(self.rng.randint(1, 2))]
        return f"\n{SAFE}\n".join(["continue", *statements, "continue"])

    def _fortran_statement(self, depth):
        form = self._pick(FORTRAN_NESTING if depth and self.rng.random() < 0.7 else FORTRAN_SIMPLE)
        text = form.replace("(C)", "(mod(s, 2) == 0)").replace("\n ", f"\n{ANY}\n")
        return re.sub(r"\bL\b", lambda _: self._fortran_list(depth - 1), text)

    def _pick(self, forms):
        return re.sub(r"(?<![A-Z_])N\b", str(next(self.numbers)), self.rng.choice(forms))


def in_fixed_form(text):
    lines, continues = [], False
    for line in text.split("\n"):
        label, code = re.fullmatch(r"(\d+ (?=continue))?(.*)", line).groups("")
        if line.startswith("!$omp"):
            lines.append(f"c$omp{'&' if continues else ' '}{line[6:].rstrip('&')}")
        elif line.startswith("#") or line in (SAFE, ANY):
            lines.append(line)
            continue
        else:
            lines.append(f"{label.strip():5}{'&' if continues else ' '}{code.rstrip('&')}")
        continues = line.endswith("&")
    return "\n".join(lines)
