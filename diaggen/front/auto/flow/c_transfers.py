"""Traces the calls of CUDA's runtime that allocate, copy and free, where wrapping cannot.

Programs hide most of those in a macro that checks the status, and may print the call's text. So the
call stays as it is written, and its arguments are evaluated once more beside the statement.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from diaggen.front.auto.flow.chart import Chart, event_of, is_parallel
from diaggen.lang.c import library, templates
from diaggen.lang.c.assignments import WRITING
from diaggen.lang.c.expansion import spelt
from diaggen.lang.c.lexer import closing, is_name
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.legend import Act, Op, Spot, Term
from diaggen.lang.marks import Joint, Mark, Note, Trait
from diaggen.lang.model import Statement
from diaggen.lang.tokens import Token

_LONGEST = 500  # characters of such a statement
_COPY = ["to", "from", "bytes"]
_HARMLESS_CALLS = ("sizeof", "data", "size", "size_t", "raw_pointer_cast")


class Transfer(NamedTuple):
    name: str
    tokens: Sequence[Token]  # of its statement
    arguments: Mapping[str, Sequence[Token]]  # by their roles

    @classmethod
    def at(cls, statement: Statement, program: CProgram, macros: MacroUses) -> Transfer | None:
        """If the statement is one such call, alone or as a macro's argument."""
        head = program.words_between(statement.start, statement.start + _LONGEST)[:4]
        place = 2 if head and head[0] in macros and not _roles(head[0], statement) else 0
        if len(head) < 4 or not (roles := _roles(head[place], statement)):
            return None
        tokens = program.tokens_between(statement.start, statement.start + _LONGEST)
        code = [each.text for each in tokens]
        past = (closing(code, 1) or 0) + 2
        if code[1] != "(" or code[place + 1] != "(" or code[past - 1 : past] != [";"]:
            return None
        if program.directives_between(statement.start, tokens[past - 1].end):
            return None
        inside = tokens[place + 2 : closing(code, place + 1)]
        items = templates.list_items([each.text for each in inside])
        arguments = {r: inside[e.start : e.stop] for r, e in zip(roles, items, strict=False)}
        is_harmless = all(_has_no_effect(each, macros) for each in arguments.values())
        return cls(head[place], tokens[:past], arguments) if is_harmless else None

    @property
    def text(self) -> str:
        return spelt(self.tokens[:-1])

    def mark(self, chart: Chart, passage: int, is_wrapped: bool) -> None:
        if "allocated" in self.arguments and "bytes" in self.arguments:
            notes = _allocation(chart, passage, self.name, self.arguments)
        else:
            notes = [] if is_wrapped else _call(chart, passage, self.name, self.arguments)
        if list(self.arguments) == _COPY:
            codes = tuple(map(spelt, self.arguments.values()))
            spot = Spot(Act.ANCHOR, codes[0], passage)
            notes.append(Note("COPIED", chart.add_spot(spot), codes))
        if notes:
            span = self.tokens[0].start, self.tokens[-1].end
            chart.marks.append(Mark(Joint.BRACES, *span, (), notes))


def _roles(name: str, statement: Statement) -> list[str]:
    """The C library's copies count too on a host, where a hunt must be told of them."""
    function = statement.function
    is_on_host = function and not function.on_device and not function.offloaded_by
    is_on_host = is_on_host and not is_parallel(statement)
    is_copy = library.memory_roles(name) == _COPY and is_on_host
    return _COPY if is_copy else library.runtime_roles(name)


def _has_no_effect(tokens: Sequence[Token], macros: MacroUses) -> bool:
    code = [each.text for each in tokens]
    code += macros.behind(code)
    called = (word for word, after in pairwise(code) if after == "(" and is_name(word))
    is_calling = any(each not in _HARMLESS_CALLS and each not in macros for each in called)
    return bool(code) and not is_calling and WRITING.isdisjoint(code)


def _argument(chart: Chart, passage: int, role: str, tokens: Sequence[Token]) -> Note:
    code = spelt(tokens)
    if role.endswith("symbol"):
        spot = Spot(Act.VALUE, code, passage, code)
        return Note("PLACE", chart.add_spot(spot, Trait.ADDRESS), (code,))
    form = "POINTER" if role in ("to", "from", "freed") else "SIZE"
    return Note(form, chart.add_spot(Spot(Act.VALUE, code, passage, code)), (code,))


def _call(
    chart: Chart, passage: int, name: str, arguments: Mapping[str, Sequence[Token]]
) -> list[Note]:
    notes = [_argument(chart, passage, *each) for each in arguments.items()]
    term = Term(Op.CALL, name, tuple(event_of(each.spot or 0) for each in notes))
    return [*notes, Note("MARK", chart.add_spot(Spot(Act.CALL, name, passage, name, term)))]


def _allocation(
    chart: Chart, passage: int, name: str, arguments: Mapping[str, Sequence[Token]]
) -> list[Note]:
    """It is recorded as if it were `pointer = malloc(bytes)`."""
    size, code = _argument(chart, passage, "bytes", arguments["bytes"]), arguments["allocated"]
    after_ampersand = [n + 1 for n, each in enumerate(code) if each.text == "&"]
    label = spelt(code[max(after_ampersand, default=0) :]).strip("() ")
    term = Term(Op.CALL, name, (event_of(size.spot or 0),))
    spot = Spot(Act.WRITE, label, passage, label, term, Term(Op.NAME, label))
    return [size, Note("ALLOCATED", chart.add_spot(spot, Trait.ADDRESS), (spelt(code),))]
