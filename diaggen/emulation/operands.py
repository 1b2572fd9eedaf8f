"""Reads an operand backwards from its end."""

from __future__ import annotations

from diaggen.emulation.code import Code
from diaggen.lang.c import templates
from diaggen.lang.c.lexer import MEMBER_ACCESS, is_name


def start_of_operand(code: Code, end: int) -> int:
    """Of the like of `::space::table[i].template kernel<T, 4>` or `(*pointer)`."""
    start = end
    while True:
        word = code.word(start - 1)
        if word in (")", "]") and start - 1 in code.partner:
            opening = code.partner[start - 1]
            if not _may_end_operand(code, opening - 1):
                return opening
            start = opening
        elif templates.closes_arguments(word):
            start = templates.partner(code.words, start - 1) or start - 1
        else:
            start -= 2 if code.word(start - 2) == "template" else 1
            if code.word(start - 1) not in MEMBER_ACCESS:
                return start
            start -= 1
            if not _may_end_operand(code, start - 1):
                return start


def _may_end_operand(code: Code, index: int) -> bool:
    word = code.word(index)
    if word == ")":
        before = code.word(code.partner.get(index, 0) - 1)
        return before not in ("if", "for", "while", "constexpr")
    return is_name(word) or word == "]" or templates.closes_arguments(word)
