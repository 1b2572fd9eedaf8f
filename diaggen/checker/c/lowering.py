"""Rewrites C++ and CUDA tokens as C of the same shape, for pycparser.

Only the syntax matters, so every name becomes `x`, every constant `0`, and every type `int`.
Equal shapes then need parsing only once.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from diaggen.lang.c import templates
from diaggen.lang.c.lexer import QUALIFIERS, RECORD_WORDS, SPELT_OUT, TYPE_WORDS, closing, is_name

NAME = "x"
PROBE = "@probe"  # no token of C; it marks a probe's place, and passes through
_NUMBER = re.compile(
    r"""(?: 0[xX][\da-fA-F'.]+(?:[pP][+-]?\d+)? | 0[bB][01']+
          | (?:\d[\d']*\.?[\d']*|\.\d[\d']*)(?:[eE][+-]?\d+)? )
        (?: [uUlLzZfFhiq]{0,3} | [bB]?[fF]\d+ | [num]?s | min | _\w+ )""",
    re.VERBOSE,
)
_DROPPED = QUALIFIERS.union(
    """__global__ __device__ __host__ __shared__ __constant__ __managed__ __forceinline__
    __noinline__ __volatile__ __extension__ static extern register inline constexpr thread_local
    typedef typename template __kernel __global __local __constant __private""".split()
)
_ATTRIBUTES = ("__attribute__", "__align__", "alignas", "__launch_bounds__", "_Pragma")
_IN_C = SPELT_OUT | {"<=>": "<", "->*": "*"}
_LONGEST_LAUNCH = 200
_STARTS_OPERAND = (NAME, "0", "!", "~", "++", "--", "sizeof", "int")
_MAY_BE_DROPPED = RECORD_WORDS.union(_ATTRIBUTES, ("::", "<", "<<<", "asm", "__asm__", "int", '""'))
_NOT_C = frozenset(  # tokens, and pairs of them
    (
        "new",
        "operator",
        "...",
        "requires",
        "throw",
        "_Generic",
        ("(", "{"),
        (",", "{"),
        ("{", "."),
        ("?", ":"),
        (".", "*"),
        (".", "~"),
    )
)
_BEFORE_STATEMENT = ("", ";", "{", "}", PROBE)


@lru_cache(maxsize=4096)
def _shape(token: str) -> str:
    if token in _DROPPED:
        return ""
    if token in _IN_C:
        return _IN_C[token]
    if token in TYPE_WORDS:
        return "int"
    if is_name(token) and token not in _ATTRIBUTES and token not in ("asm", "__asm__", "operator"):
        return NAME
    if len(token) > 1 and token[-1] in "\"'":
        return '""' if token[-1] == '"' else "0"
    return "0" if _NUMBER.fullmatch(token) else token


def shapes(code: Iterable[str]) -> list[str]:
    return list(filter(None, map(_shape, code)))


def lower(code: Iterable[str]) -> list[str]:
    return _guess_types(_drop_cpp(shapes(code)))


def is_beyond_c(code: tuple[str, ...]) -> bool:
    """Whether an expression uses C++, or a macro, that has no C of the same shape."""
    for previous, token in pairwise(["(", *code]):
        ends_operand = (
            previous in (")", "]", "}", ">") or previous[-1] in "\"'" or is_name(previous)
        )
        if token in _NOT_C or (previous, token) in _NOT_C or (token == "[" and not ends_operand):
            return True
        if previous == "}" and token in (".", "->", "["):  # C, but not to pycparser before 3.12
            return True
        if is_name(previous) and is_name(token) and len(token) > 1 and token.isupper():
            return True  # a macro that stands for an operator, or for nothing
    return any(code[n : n + 3] in (("(", "*", ")"), ("(", "&", ")")) for n in range(len(code)))


def _drop_cpp(code: list[str]) -> list[str]:
    """Without qualified names, template arguments, launches, attributes and inline assembly."""
    kept: list[str] = []
    index = 0
    while index < len(code):
        token, last = code[index], kept[-1] if kept else ""
        end: int | None = None
        if token not in _MAY_BE_DROPPED:
            pass
        elif token == "::":
            end = index + 1 if last == NAME else index
            if last == ")" and code[index + 1 : index + 2] == [NAME]:
                kept.append(".")  # decltype(x)::value
            elif code[index + 1 : index + 2] != [NAME]:
                end = None
        elif token == "<" and last == NAME:
            starts = len(kept) < 2 or kept[-2] in _BEFORE_STATEMENT
            end = _template_arguments_end(code, index, starts)
        elif token == "<<<" and ">>>" in code[index : index + _LONGEST_LAUNCH]:
            end = code.index(">>>", index)
        elif token in (*_ATTRIBUTES, "asm", "__asm__") and code[index + 1 : index + 2] == ["("]:
            end = closing(code, index + 1)
        elif token in RECORD_WORDS and code[index + 1 : index + 2] == [NAME]:
            if code[index + 2 : index + 3] != ["{"]:
                kept.append("int")
                end = index + 1
        elif token == last and token in ("int", '""'):
            end = index  # long long, and joined strings
        if end is None:
            kept.append(token)
        index = (index if end is None else end) + 1
    return kept


def _template_arguments_end(code: list[str], opening: int, starts_statement: bool) -> int | None:
    end = templates.partner(code, opening, templates.UNLIKE_ARGUMENTS)
    if end is None or "{" in code[opening:end]:
        return None
    # Tell `vector<int> v` and `f<N>(x)` from `a < b && c > d` and `a < b >> 1`.
    following = code[end + 1] if end + 1 < len(code) else ""
    is_operand = following in _STARTS_OPERAND and not (following == NAME and starts_statement)
    return None if is_operand or not templates.are_balanced(code[opening : end + 1]) else end


def _guess_types(code: list[str]) -> list[str]:
    """With `int` for each name that must be a type, and a call for each C++ conversion."""
    padded = ["", "", *code, "", "", ""]
    for index in range(2, len(padded) - 3):
        token = padded[index]
        if token != NAME and token != "int":
            continue
        previous, after = padded[index - 1], index + 1
        while padded[after] in ("*", "&", "&&"):
            after += 1
        following, indirect = padded[after], after > index + 1
        starts = previous in _BEFORE_STATEMENT or padded[index - 2 : index] == ["for", "("]
        is_argument = previous == "," or padded[index - 2 : index] == [NAME, "("]

        if starts and following == NAME and (not indirect or padded[after + 1] in "=;,["):
            padded[index:after] = ["int"] + ["*"] * (after - index - 1)
        elif is_argument and token == "int" and following in (",", ")"):
            padded[index:after] = [NAME] + [" "] * (after - index - 1)  # a macro's argument
        elif previous == "(" and following == ")":
            operand = padded[after + 1] in (NAME, "0", '""', "!", "~", "{", "sizeof", "int")
            operand |= padded[after + 1 : after + 3] == ["(", "int"]
            head = padded[index - 2] in (NAME, "if", "while", "switch", "sizeof")
            if indirect or (operand and not head):
                padded[index:after] = ["int"] + ["*"] * (after - index - 1)
        elif not indirect and following == "(" and padded[after + 1 : after + 3] != ["*", ")"]:
            if not starts:
                padded[index] = NAME  # float(x)
        elif not indirect and following == "{" and not starts:
            declares = previous == "int" or previous in RECORD_WORDS
            if not declares and (end := closing(padded, after)):
                padded[index], padded[after], padded[end] = NAME, "(", ")"  # float3{1, 2, 3}
    return [token for token in padded if token.strip()]
