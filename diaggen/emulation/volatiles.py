"""Accesses to volatile memory, before each of which a thread lets the others run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from diaggen.emulation.bodies import Body
from diaggen.emulation.code import Change, Code
from diaggen.emulation.operands import start_of_operand
from diaggen.lang.c.lexer import ASSIGNING, STATEMENT_WORDS, is_name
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
        uses = (n for n in range(body.opening, body.closing) if code.words[n] in names)
        changes = [each for use in uses if use not in declared for each in _use(code, use)]
        changes += [each for mark in filter(body.holds, inside) for each in _cast(code, mark)]
        yield from changes
        if changes:
            yield from _ends_of_trips(code, body, [each.start for each in changes])


def _position(code: Code, access: int) -> int:
    """Orders accesses as a GPU would come to them: a store is at the end of its statement."""
    is_target = False
    for index in code.outermost(access):
        if code.words[index] in (";", "?", "{"):
            break
        is_target = is_target or code.words[index] in ASSIGNING
    return _end_of_statement(code, access) if is_target else access


def _end_of_statement(code: Code, start: int) -> int:
    for index in code.outermost(start):
        if code.words[index] in (";", "{") and code.word(code.past(index)) != "else":
            return code.past(index) - 1
    return start


def _ends_of_trips(code: Code, body: Body, accesses: Sequence[int]) -> Iterator[Change]:
    """Or a lane that skips the last branch of a loop would seem to be behind on its next trip."""
    for loop in range(body.opening, body.closing):
        if code.words[loop] not in ("for", "while") or loop + 1 not in code.partner:
            continue
        end = _end_of_statement(code, loop)
        first = code.partner.get(loop - 1, loop) if code.words[end - 1] == ")" else loop  # `do`
        if not any(code.tokens[first].start < each < code.tokens[end].end for each in accesses):
            continue
        call = builtin_macros("emulation.j2").end_of_trip(end + 1)
        head = {code.words[index]: index for index in code.outermost(loop + 2)}
        if ";" in head:
            yield code.after(head[";"], call if code.word(head[";"] + 1) == ")" else f"{call}, ")
        elif code.words[loop] == "while" and "=" not in head:
            yield code.after(loop + 1, f"{call}, ")


def _declared(code: Code, mark: int) -> Iterator[int]:
    """The names that follow a `volatile`. In a list of parameters it holds for only one."""
    is_first = True
    for index in code.outermost(mark):
        word, previous = code.words[index], code.word(index - 1)
        if word in (";", "{") or (is_first and word in ("(", "=", ",")):
            return
        if is_name(word) and code.word(index + 1) in _AFTER_NAME and previous != "volatile":
            before_star = code.word(index - 2) if previous == "*" else previous
            if is_first or before_star == ",":
                is_first = False
                yield index


def _use(code: Code, name: int) -> Iterator[Change]:
    start = start_of_operand(code, name + 1)
    previous, following = code.word(start - 1), code.word(name + 1)
    is_declared = previous.isidentifier() and previous not in STATEMENT_WORDS
    if previous in ("*", "&", ">"):  # `int *flag = 0` hides a global, and `*flag = 0` uses it
        is_after_type = previous == ">" or code.word(start - 2).isidentifier()
        is_after_type &= code.word(start - 2) not in STATEMENT_WORDS
        is_declared = is_after_type and following in ("=", ";", ",")
    is_label = following == ":" and previous in (";", "{", "}")
    if not (is_declared or is_label or following == "(" or code.words[start] == "."):
        call = builtin_macros("emulation.j2").in_step(_position(code, start))
        yield code.before(start, f"{call}(")
        yield code.after(name, ")")


def _cast(code: Code, mark: int) -> Iterator[Change]:
    macros = builtin_macros("emulation.j2")
    start, end = mark, mark
    while code.word(start - 1).isidentifier():
        start -= 1
    while code.word(end).isidentifier() or code.word(end) in ("*", "::"):
        end += 1
    before = code.word(start - 2)
    brackets = code.word(start - 1) + code.word(end - 1) + code.word(end)
    if brackets == "<*>" and before.endswith("_cast") and end + 1 in code.partner:
        yield code.after(end + 1, macros.in_step(_position(code, start - 2)) + "(")
        yield code.before(code.partner[end + 1], ")")
    elif brackets == "(*)" and not is_name(before) and before != "sizeof":
        yield code.after(end, macros.cast_in_step(_position(code, start - 1)))
