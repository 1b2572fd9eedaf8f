"""Accesses to volatile memory, before each of which a thread lets the others run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from diaggen.emulation.bodies import Body
from diaggen.emulation.code import Change, Code
from diaggen.lang.c.lexer import MEMBER_ACCESS, STATEMENT_WORDS, is_name
from diaggen.templating import builtin_macros

_AFTER_NAME = ("[", ",", ";", "=", ")", "{")


def volatile_accesses(
    code: Code, everywhere: Sequence[Body], ours: Sequence[Body]
) -> Iterator[Change]:
    """In the bodies that are `ours`. A global or a member is declared outside all the others."""
    marks = [each for each in code.find("volatile") if not code.word(each - 1).count("asm")]
    outside = [each for each in marks if not any(b.head <= each < b.closing for b in everywhere)]
    common = {code.words[name] for each in outside for name in _declared(code, each)}
    for body in ours:
        inside = [each for each in marks if body.head <= each < body.closing]
        declared = {name for each in inside for name in _declared(code, each)}
        names = common | {code.words[name] for name in declared}
        for index in range(body.opening, body.closing) if names else ():
            if code.words[index] in names and index not in declared:
                yield from _use(code, index)
        for mark in filter(body.holds, inside):
            yield from _cast(code, mark)


def _declared(code: Code, mark: int) -> Iterator[int]:
    """The names that follow a `volatile`. In a list of parameters it holds for only one."""
    is_first = True
    for index in code.outermost(mark):
        word, previous = code.words[index], code.word(index - 1)
        if word in (";", "{") or (is_first and word in ("(", "=", ",")):
            return
        if is_name(word) and code.word(index + 1) in _AFTER_NAME and previous != "volatile":
            is_next_declarator = "," in (previous, previous == "*" and code.word(index - 2))
            if is_first or is_next_declarator:
                is_first = False
                yield index


def _use(code: Code, index: int) -> Iterator[Change]:
    start = index
    while code.word(start - 1) in MEMBER_ACCESS and _is_plain(code.word(start - 2)):
        start -= 2
    previous = code.word(start - 1)
    is_declared = _is_plain(previous) and previous not in STATEMENT_WORDS
    if previous in ("*", "&", ">"):  # `int *flag = 0` hides a global, and `*flag = 0` uses it
        is_after_word = previous == ">" or _is_plain(code.word(start - 2))
        is_declared = is_after_word and code.word(index + 1) in ("=", ";", ",", ")")
    if not (is_declared or previous in MEMBER_ACCESS or code.word(index + 1) in ("(", ":", "<")):
        yield code.before(start, builtin_macros("emulation.j2").in_step() + "(")
        yield code.after(index, ")")


def _is_plain(word: str) -> bool:
    return word.isidentifier()


def _cast(code: Code, mark: int) -> Iterator[Change]:
    macros = builtin_macros("emulation.j2")
    start, end = mark, mark
    while _is_plain(code.word(start - 1)):
        start -= 1
    while _is_plain(code.word(end)) or code.word(end) in ("*", "::"):
        end += 1
    brackets = code.word(start - 1) + code.word(end - 1) + code.word(end)
    if brackets == "<*>" and code.word(start - 2).endswith("_cast") and end + 1 in code.partner:
        yield code.after(end + 1, macros.in_step() + "(")
        yield code.before(code.partner[end + 1], ")")
    elif (
        brackets == "(*)" and not is_name(code.word(start - 2)) and code.word(start - 2) != "sizeof"
    ):
        yield code.after(end, macros.cast_in_step())
