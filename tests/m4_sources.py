"""Seeded m4 sources, for comparison with GNU m4."""

from diaggen.front.m4 import standard
from diaggen.probes import WEATHER_MACROS

LIBRARY = "".join(f"define(`{name}', `{standard.body(name)}')\n" for name in WEATHER_MACROS)


def kernel_source(rng):
    """Text macros and probes. Macros call only earlier ones, so that every expansion ends."""
    macros = []

    def text(depth, in_body):
        return "".join(piece(depth, in_body) for _ in range(rng.randint(0, 4)))

    def piece(depth, in_body):
        plain = ["x", "y1", " ", " ", "\n", ";", "+", "{", "}", "{{ ", "[k]", "7", "_", "(u, v)"]
        choices = [lambda: rng.choice(plain)] * 3
        if in_body:
            choices.append(lambda: f"${rng.randint(1, 3)}")
        if depth < 3:
            inner = lambda: text(depth + 1, in_body)  # noqa: E731
            choices += [
                lambda: f"`{inner()}'",
                lambda: f" ifdef(`M{rng.randint(0, 5)}', `{inner()}', {inner()})",
                lambda: f" {rng.choice([*WEATHER_MACROS])}({rng.choice(['t', ' q ', 's.a'])})",
                lambda: " dnl a remark\n",
                lambda: "\n#if A > 1\n",
            ]
            if macros:
                choices += [
                    lambda: f" {rng.choice(macros)} ",
                    lambda: f" {rng.choice(macros)}({inner()}, {inner()})",
                ] * 2
        return rng.choice(choices)()

    parts = ["include(debug.m4)"]
    for number in range(5):
        parts += [f" define(`M{number}', `{text(0, True)}')"]
        macros.append(f"M{number}")
        parts += [text(0, False), text(0, False)]
    return "".join([*parts, " undefine(`M2')", text(0, False), "\n"])


def some(rng, choices, most):
    return "".join(rng.choices(choices, k=rng.randint(0, most)))


def number(rng):
    odd = ["", "x", "+2", "007", "1 ", "2147483647", "-2147483648", "99999999999"]
    return rng.choice(odd) if rng.random() < 0.15 else str(rng.randint(-2, 9))


def expression(rng, depth=0):
    binary = "** * / % + - << >> < <= > >= == != = & ^ | && ||".split()
    literals = "0 1 2 3 7 31 33 017 0x7fffffff 0XfF 0b101 0r36:zZ 0r1:011 4294967297".split()
    choice = rng.random()
    if choice < 0.01:
        return rng.choice(["", "x", "09", "1 2", "(1", "1 += 1", "--1", "0r37:1", "1 ? 2"])
    if depth > 3 or choice < 0.3:
        return rng.choice(literals)
    if choice < 0.45:
        return f"{rng.choice('-+~!')} {expression(rng, depth + 1)}"
    if choice < 0.6:
        return f"({expression(rng, depth + 1)})"
    symbol = rng.choice(binary)
    # m4 multiplies that many times.
    right = rng.choice(["0", "2", "33", "-1"]) if symbol == "**" else expression(rng, depth + 1)
    return f"({expression(rng, depth + 1)} {symbol} {right})"[
        slice(*rng.choice([(None,), (1, -1)]))
    ]


def pattern(rng, depth=0):
    atoms = r"a b ab . \w \W \s [ab] [^a] [a-c-] []a] \. { \{ ( | -".split()
    anchors = r"^ $ \< \> \b".split()  # glibc matches \B at some boundaries
    parts = []
    for _ in range(rng.randint(1, 3)):
        choice = rng.random()
        if choice < 0.15:
            parts.append(rng.choice(anchors))
        elif choice < 0.35 and not depth:
            parts.append(rf"\({pattern(rng, 1)}\){rng.choice(['', '', '?'])}")
        else:
            parts.append(rng.choice(atoms) + rng.choice(["", "", "*", "+", "?"]))
    return "".join(parts) + (rf"\|{pattern(rng, depth)}" if rng.random() < 0.25 else "")


def format_call(rng):
    values = "0 7 -3 65 300 255 1.5 -0.0 1e-5 1.999 123456789.125 inf nan 0x1.8p1 word 5x".split()
    fields = [
        "%"
        + some(rng, "-+ 0#", 2)
        + rng.choice(["", "", "6", "12"])
        + rng.choice(["", "", ".", ".2", ".9"])
        + rng.choice(["", "", "", "", "l", "h", "hh"])
        + rng.choice("csdiuoxXeEfFgGaA%")
        for _ in range(rng.randint(1, 3))
    ]
    if rng.random() < 0.2:
        return f"format(`%*.*{rng.choice('dsf')}|', {rng.randint(-5, 5)}, {rng.randint(-1, 3)}, 42)"
    return f"format(`{'|'.join(fields)}', {', '.join(rng.choices(values, k=3))})"


def builtin_source(rng):
    """Calls of every builtin, well formed or nearly so, in and around the user's own macros."""
    macros = []

    def subject():
        return f"`{some(rng, ['a', 'b', 'ab', 'c', ' ', chr(10), '-', '.', 'é', 'Z'], 8)}'"

    def name():
        return f"`V{rng.randint(0, 2)}'"

    def text(depth, in_body):
        return "".join(piece(depth, in_body) for _ in range(rng.randint(0, 3)))

    def piece(depth, in_body):
        def arguments(most):
            quoted = ("`{}'", "`{}'", " {}", "\n{}")
            count = rng.randint(1, most)
            return ",".join(
                rng.choice(quoted).format(text(depth + 1, in_body)) for _ in range(count)
            )

        plain = ["x", " ", "\n", "(u, v)", "7", " V0 ", " V1(w) ", "# V2 `c'\n", "é", "`'"]
        plain += ["$1", "$2", "$#", "$*", "$@", "`$0'", "$"] * (in_body and depth == 0)
        if depth > 2 or rng.random() < 0.4:
            return rng.choice(plain)
        calls = [
            lambda: f"{rng.choice(['define', 'pushdef'])}({name()}, {subject()})",
            lambda: f"{rng.choice(['undefine', 'popdef', 'defn'])}({name()})",
            lambda: f"defn({name()}, {rng.choice([name(), '`len' + chr(39)])})",
            lambda: f"pushdef({name()}, defn(`{rng.choice(['len', 'divnum', 'shift'])}'))",
            lambda: f"indir({rng.choice([name(), '`index' + chr(39)])}, {arguments(2)})",
            lambda: f"builtin(`{rng.choice(['shift', 'len', 'ifelse', 'none'])}', {arguments(3)})",
            lambda: f"ifdef({name()}, {arguments(3)})",
            lambda: f"ifelse({arguments(8)})",
            lambda: f"shift({arguments(4)})",
            lambda: f"divert({rng.choice([0, 0, 0, 1, 2, 11, -1, ''])})",
            lambda: rng.choice(["undivert ", "undivert(1)", "undivert(2, 11)", "undivert(`part')"]),
            lambda: rng.choice(["divnum ", "__line__ ", "__file__ ", "sysval ", "dnl gone\n"]),
            lambda: rng.choice(["include(`part')", "sinclude(`part')", "sinclude(`none')"]),
            lambda: f"{rng.choice(['m4wrap', 'errprint', 'len'])}({arguments(2)})",
            lambda: f"eval(`{expression(rng)}')",
            lambda: f"eval(`{expression(rng)}', {rng.choice([2, 8, 16, 36, 37, ''])}, {depth * 3})",
            lambda: f"eval({rng.randint(-5, 5)}, 1)",
            lambda: f"{rng.choice(['incr', 'decr'])}({number(rng)})",
            lambda: f"index({subject()}, `{some(rng, 'abé', 2)}')",
            lambda: f"substr({subject()}, {number(rng)}{rng.choice(['', ', ' + number(rng)])})",
            lambda: f"translit({subject()}, `{some(rng, 'abc--', 4)}', `{some(rng, 'AC-', 4)}')",
            lambda: format_call(rng),
            lambda: f"regexp({subject()}, `{pattern(rng)}')",
            lambda: f"regexp({subject()}, `{pattern(rng)}', `<\\&>')",
            lambda: f"patsubst({subject()}, `{pattern(rng)}', `<\\&\\\\>')",
            lambda: f"patsubst({subject()}, `\\(\\w\\)\\(b*\\)\\1?', `\\2:\\1\\3')",
            lambda: "changequote(<<, >>)<<`V0'>> shift(a, <<b, c>>)changequote ",
            lambda: "changecom(/*, */)/* V0\n*/ # V0 changecom\n# V1 changecom(`#')",
        ]
        calls += [lambda: f"{rng.choice(macros)}({arguments(3)})"] * (6 * bool(macros))
        return " " + rng.choice(calls)()

    parts = []
    for index in range(4):
        parts += [f" define(`M{index}', `{text(0, True)}')"]
        macros.append(f"M{index}")
        parts += [text(0, False), text(0, False), "\n"]
    endings = ["\n"] * 12 + [f" m4exit({number(rng)}) lost", "`open", " len(open", "include(none)"]
    return "".join([*parts, rng.choice(endings)])


def delimiter_source(rng):
    """Quotes, comments and names that start in one expansion and end in the text after it."""
    marks = ["<<", ">>", "<", ">", "[", "]", "/*", "*/", "/", "((", "))", "q", "Q", '"', "%"]
    macros = "define(`L', `<')define(`S', `/')define(`P', `(')define(`ab', `[$#:$@]')"
    macros += "define(`A', `a')define(`E', `$1')define(`O', `<<x')"
    quotes, comments = (", ".join(f"`{m}'" for m in rng.sample(marks, 2)) for _ in range(2))
    settings = f"define(`set', `changequote({quotes})changecom($1, $2)')"
    settings += rng.choice([f"set({comments})", f"changequote({quotes})", f"changecom({comments})"])
    pieces = [
        *marks,
        *"LSPAO",
        "L()",
        "S()",
        "A()",
        "b",
        "ab",
        "E(",
        "ab(",
        ")",
        ")",
        ",",
        " ",
        "\n",
    ]
    return macros + settings + some(rng, pieces, 25) + " */ >> ] ))\n"
