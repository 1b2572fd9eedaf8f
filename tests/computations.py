"""Random numerical programs, in C, C++, CUDA and Fortran. Each prints its arrays when it ends."""

import re

SIZE = 12
ARRAYS = ["a", "b", "f", "m"]

# In a form, R is a real, I an integer that is not negative, X a subscript, C a condition,
# T a target, K a small number, V a counter of its own and L a list of statements.
C = {
    "real": ["x", "y", "z", "a[X]", "b[X]", "f[X]", "p->gain", "t[I % 3]", "K.5", "K.25f", "n"],
    "reals": [
        *("R + R", "R - R", "R * R", "(R) / (2 + fabs(R))", "-(R)", "(C ? R : R)", "(float)(R)"),
        *("sqrt(fabs(R))", "fmin(R, R)", "tanh(R)", "blend(R, R)", "SQUARE(R)", "*(a + X)"),
        *("(double)(I)", "total(b, K)", "floor(R)"),
    ],
    "integer": ["n", "k", "m[X]", "K", "p->count"],
    "integers": ["(I + I)", "(I * I % 97)", "(I / K)", "(I & I)", "(I >> 1)", "(C)", "(I ^ K)"],
    "subscript": [f"(I) % {SIZE}", "K"],
    "condition": ["R < R", "I == I", "R >= K && I != K", "!(R > R) || I < I"],
    "target": ["x", "y", "z", "a[X]", "b[X]", "f[X]", "p->gain", "t[I % 3]"],
    "simple": [
        *("T = tame(R);", "T = tame(R);", "T += tanh(R);", "T *= 0.75;", "x = y = tame(R);"),
        *("k = I % 50;", "m[X] = I % 50;", "k++;", "++m[X];", "p->count += I % 3;"),
        *("nudge(&a[X], R);", "nudge(&y, R);", "{ const double V = R; T = tame(V - R); }"),
        "{ struct Setting V = *p; V.gain += 1; x = V.gain; }",
    ],
    "nesting": [
        *("if (C) { L }", "if (C) { L } else { L }", "for (int V = 0; V < 3; V++) { k = V; L }"),
        "{ int V = 2; while (V-- > 0) { L } }",
        "switch (I % 3) { case 0: L break; case 1: L break; default: L }",
    ],
}
CPP = C | {
    "reals": [*C["reals"], "view(X)", "std::max<double>(R, R)", "twice(R)", "halved(R)"],
    "target": [*C["target"], "view(X)"],
    "simple": [*C["simple"], "shift(T, R);", "{ double &V = b[X]; V = tame(R); }"],
}
FORTRAN = {
    "real": ["x", "y", "z", "a(X)", "b(X)", "f(X)", "p%gain", "t(mod(I, 3))", "K.5d0", "K.25"],
    "reals": [
        *("R + R", "R - R", "R * R", "(R) / (2 + abs(R))", "(-(R))", "merge(x, y, C)", "real(R)"),
        *("sqrt(abs(R))", "min(dble(R), x)", "tanh(R)", "blend(dble(R), y)", "(R)**2"),
        *("dble(I)", "sum(b(1:K))", "maxval(a)"),
    ],
    "integer": ["n", "k", "m(X)", "K", "p%count"],
    "integers": ["(I + I)", "mod(I * I, 97)", "((I + n) / K)", "iand(I, I)", "max(I, I)"],
    "subscript": [f"mod(I, {SIZE})", "K"],
    "condition": ["R < R", "I == I", "R >= K .and. I /= K", ".not. (R > R) .or. I < I"],
    "target": ["x", "y", "z", "a(X)", "b(X)", "f(X)", "p%gain", "t(mod(I, 3))"],
    "simple": [
        *("T = tame(dble(R))", "T = tame(dble(R))", "x = x + tanh(R)", "if (C) T = tanh(R)"),
        *("k = mod(I, 50)", "m(X) = mod(I, 50)", "call nudge(a(X), dble(R))", "t = y"),
        *("call nudge(z, x + 1)", "b(0:3) = 0.5d0 * a(n:n + 3) + x"),
        *("where (a > x) b = tanh(a * y)", "forall (i = 0:2) t(i) = a(i + 1) / 2 - x"),
        "where (b < 0.5)\nf = real(tanh(b))\nb = b + 1\nelsewhere\na = 0.25d0\nend where",
    ],
    "nesting": [
        *("if (C) then\nL\nend if", "if (C) then\nL\nelse if (C) then\nL\nelse\nL\nend if"),
        "block\ninteger :: V\ndo V = 1, 3\nk = V\nL\nend do\nend block",
        "select case (mod(I, 3))\ncase (0)\nL\ncase default\nL\nend select",
    ],
}


class Writer:
    def __init__(self, rng, forms):
        self.rng = rng
        self.forms = forms
        self.counters = iter(range(99_999))

    def statements(self, count, depth=2):
        kinds = ("nesting" if depth and self.rng.random() < 0.3 else "simple" for _ in range(count))
        return "\n".join(self._filled(kind, 3, depth) for kind in kinds)

    def _filled(self, kind, height, depth=0):
        rng, counter = self.rng, f"v{next(self.counters)}"

        def part(match):
            letter, is_compound = match[0], height > 0 and rng.random() < 0.6
            if letter in "RI":
                inner = {"R": "real", "I": "integer"}[letter] + "s" * is_compound
            elif letter in "XCT":
                inner = {"X": "subscript", "C": "condition", "T": "target"}[letter]
            elif letter == "L":
                return self.statements(2, depth - 1)
            else:
                return counter if letter == "V" else str(rng.randint(1, 6))
            return self._filled(inner, height - 1)

        return re.sub(r"\b[RIXCTKVL]\b", part, rng.choice(self.forms[kind]))


def c_program(rng, language, count):
    """On a GPU each thread has arrays of its own, and the first's are printed."""
    is_cuda, is_cpp = language == "cu", language != "c"
    body = Writer(rng, CPP if is_cpp else C).statements(count)
    extras = """
        struct View { double *data; OWN double &operator()(int n) const { return data[n]; } };
        template <class Real> OWN Real twice(Real x) { return x + x; }
        template <class Real> OWN void shift(Real &x, double by) { x += tanh(by); }"""
    locals_ = "View view = {b}; auto halved = [&](double v) { return v / 2 + z; };"
    allocation = "data = (struct Data *)malloc(bytes)"
    if is_cuda:
        allocation = "cudaMallocManaged(&data, bytes)"
        body = body.replace("std::max<double>", "fmax")
    threads = 40 if is_cuda else 1
    prints = "".join(f'printf("{name} %d %.17g\\n", n, 1.0 * data->{name}[n]);' for name in ARRAYS)
    call = "compute(data->a, data->b, data->f, data->m, &data->setting, 5)"
    return f"""#include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        {"#include <algorithm>" * is_cpp}
        #define OWN {"__device__" * is_cuda}
        #define SQUARE(x) ((x) * (x))
        struct Setting {{ double gain; int count; }};
        struct Data {{
            double a[{SIZE}], b[{SIZE}]; float f[{SIZE}]; int m[{SIZE}]; struct Setting setting;
        }};
        {extras * is_cpp}
        OWN static double tame(double x) {{ return fabs(x) > 50 ? fmod(x, 7.5) : x; }}
        OWN static double blend(double x, float y) {{ double mean = (x + y) / 2; return mean; }}
        OWN static void nudge(double *x, double by) {{ *x = *x / 2 + tanh(by); }}
        OWN static double total(const double *x, int count) {{
            double sum = 0;
            for (int n = 0; n < count; n++) sum += x[n];
            return sum;
        }}
        OWN void compute(double *a, double *b, float *f, int *m, struct Setting *p, int n) {{
            double x = 0.5, y = a[1], t[3];
            float z = 2;
            int k = 3;
            for (int i = 0; i < 3; i++) t[i] = b[i];
            {locals_ * is_cpp}
            {body}
        }}
        {f"__global__ void each(Data *data) {{ data += threadIdx.x; {call}; }}" * is_cuda}
        int main(void) {{
            struct Data *data;
            size_t bytes = {threads} * sizeof *data;
            {allocation};
            for (int n = 0; n < {threads * SIZE}; n++) {{
                struct Data *own = data + n / {SIZE};
                own->a[n % {SIZE}] = 0.3 * (n % 17) - 1, own->b[n % {SIZE}] = 2 - 0.7 * (n % 11);
                own->f[n % {SIZE}] = 0.1f * (n % 29), own->m[n % {SIZE}] = n * 7 % 13;
                own->setting.gain = 1.5, own->setting.count = 2;
            }}
            {f"each<<<1, {threads}>>>(data); cudaDeviceSynchronize()" if is_cuda else call};
            for (int n = 0; n < {SIZE}; n++) {{ {prints} }}
            return 0;
        }}\n"""


def fortran_program(rng, count):
    prints = "\n".join(f"print *, '{name}', n, dble({name}(n))" for name in ARRAYS)
    declarations = f"real(8) :: a(0:{SIZE - 1}), b(0:{SIZE - 1})\nreal :: f(0:{SIZE - 1})\n"
    declarations += f"integer :: m(0:{SIZE - 1}), n\ntype(setting) :: p"
    return f"""module numerics
        implicit none
        type setting
            real(8) :: gain = 1.5d0
            integer :: count = 2
        end type
        contains
        real(8) function tame(x)
            real(8), intent(in) :: x
            tame = x
            if (abs(x) > 50) tame = mod(x, 7.5d0)
        end function
        function blend(x, y) result(mean)
            real(8), intent(in) :: x, y
            real(8) :: mean
            mean = (x + y) / 2
        end function
        subroutine nudge(x, by)
            real(8) :: x, by
            x = x / 2 + tanh(by)
        end subroutine
        subroutine compute(a, b, f, m, p, n)
            {declarations}
            real(8) :: x, y, z, t(0:2)
            integer :: i, k
            x = 0.5d0; y = a(1); z = 2; k = 3
            t = b(0:2)
            {Writer(rng, FORTRAN).statements(count)}
        end subroutine
        end module
        use numerics
        {declarations}
        do n = 0, {SIZE - 1}
            a(n) = 0.3d0 * n - 1; b(n) = 2 - 0.7d0 * n; f(n) = 0.1 * n; m(n) = mod(n * 7, 13)
        end do
        call compute(a, b, f, m, p, 5)
        do n = 0, {SIZE - 1}
            {prints}
        end do
        end\n"""
