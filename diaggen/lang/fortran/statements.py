"""Joins pieces into statements and nests them, along one way through the conditionals."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, replace

from diaggen.lang.fortran.declarations import DECLARATIONS
from diaggen.lang.fortran.lines import Piece
from diaggen.lang.fortran.syntax import (
    END,
    NAME,
    PROCEDURES,
    Form,
    form_of,
    is_assignment,
    is_macro_like,
    outline,
    parse,
    with_blanks,
)
from diaggen.lang.model import Function, Kind, Place, Program, Statement, Surroundings
from diaggen.lang.pragmas import Pragma

_LABEL_AND_NAME = re.compile(r"\s*(\d*)\s*(?:[A-Za-z]\w*\s*:(?!:))?\s*")
_DO_LABEL = re.compile(r"do\s*(\d+)\s*,?", re.IGNORECASE)
_CLAUSE = re.compile(r"else.*|(?:case|rank) ?(?:@|default).*|(?:type|class) ?(?:is ?@|default).*")
_ANYWHERE = re.compile(r"format ?@|data\b.*|entry .*")  # among declarations or after them
_STATEMENT_FUNCTION = re.compile(r"([\w$]+)\s*\(((?:\s*[A-Za-z][\w$]*\s*,?)*)\)\s*=(?!>)")
_LOOP_DIRECTIVE = (
    r"\w{3} (?:(?:end|target|teams|parallel|kernels?|serial|masked|master) ?)*"
    r"(?:do|loop|simd|taskloop|distribute|tile|unroll)"
)
_TAKES_DECLARATIONS = ("block", "fragment", *(form.keyword for form in PROCEDURES))


@dataclass(eq=False, slots=True)
class FortranStatement(Statement):
    text: str = ""  # on one line, with no label or comment, and with its strings emptied
    declares: bool = False
    pieces: tuple[Piece, ...] = ()  # of a construct, those of its first statement
    endings: frozenset[int] = frozenset()  # where those end, on each way through the conditionals
    closing: int | None = None  # where a construct's `end` statement starts
    contains: int | None = None  # where its `contains` does
    ends_loop: bool = False  # by its label

    def heads(self, function: Function) -> bool:
        """Whether it is a procedure's first statement. An #if may give one several."""
        own = self.function
        is_procedure = any(self.keyword == form.keyword for form in PROCEDURES)
        if own is None or own.start != self.start or not is_procedure:
            return False
        return (own.name, own.parent) == (function.name, function.parent)

    @property
    def executes(self) -> bool:
        is_definition = self.kind is Kind.SCOPE or self.keyword == "statement function"
        return not (self.declares or is_definition or _ANYWHERE.fullmatch(outline(self.text)))


@dataclass(slots=True)
class _Frame:
    """A construct that is open."""

    construct: FortranStatement
    label: int | None = None  # of the statement that ends a `do`
    is_executing: bool = False  # past its declarations; for a `select`, past its first case
    contains: bool = False
    early: tuple[Surroundings, ...] = ()  # before its first executable statement, so far


class StatementReader:
    def __init__(
        self, program: Program, fixed_form: bool, is_array: Callable[[str, Statement], bool]
    ) -> None:
        self._program = program
        self._fixed_form = fixed_form
        self._is_array = is_array
        self._frames: list[_Frame] = []
        self._pending: tuple[Piece, ...] = ()
        self._current: tuple[Piece, ...] = ()  # those of the statement being taken
        self._ends_loop = False
        self._pragmas: tuple[Pragma, ...] = ()
        self._recent: tuple[Surroundings, ...] = ()  # those that no statement has followed yet
        # Shared by all paths, so that a statement is made once however many of them read it.
        self._made: dict[tuple[int, str], FortranStatement] = {}

    def copy(self) -> StatementReader:
        twin = copy(self)
        twin._frames = [replace(frame) for frame in self._frames]
        return twin

    def shape(self) -> Hashable:
        frames = ((f.construct.keyword, f.label, f.is_executing, f.contains) for f in self._frames)
        return (*frames, bool(self._pending))

    def absorb(self, other: StatementReader) -> None:
        self._pragmas = tuple(dict.fromkeys(self._pragmas + other._pragmas))
        self._recent = tuple(dict.fromkeys(self._recent + other._recent))
        for frame, twin in zip(self._frames, other._frames, strict=True):
            frame.early = tuple(dict.fromkeys(frame.early + twin.early))

    def doubt(self, culprit: str) -> None:
        if self._frames:
            _judge(self._frames[-1].early, Place.UNCERTAIN, culprit)

    def begin_fragment(self) -> None:
        self._open_procedure("fragment", "", 0, 0)

    def surroundings(self) -> Surroundings:
        """Those of the place after the last piece. What follows may yet change them."""
        frame = self._frames[-1] if self._frames else None
        place, culprit = self._place_in(frame)
        construct = frame.construct if frame else None
        found = Surroundings(place, construct.function if construct else None, construct, culprit)
        self._recent += (found,)
        if frame and frame.construct.keyword in _TAKES_DECLARATIONS and not frame.is_executing:
            frame.early += (found,)
        return found

    def _place_in(self, frame: _Frame | None) -> tuple[Place, str]:
        if self._pending:
            is_if = re.fullmatch(r"[\d ]*if ?@", outline("".join(p.code for p in self._pending)))
            return (Place.BRACELESS_BODY, "if") if is_if else (Place.MID_EXPRESSION, "")
        if any(each.construct.keyword in ("interface", "type", "enum") for each in self._frames):
            return Place.AMONG_DECLARATIONS, ""
        if frame is None or frame.contains or frame.construct.kind is Kind.SCOPE:
            return Place.OUTSIDE_FUNCTION, ""
        if frame.construct.keyword == "select" and not frame.is_executing:
            return Place.SPLIT_STATEMENT, "case"
        if self._pragmas:
            return Place.AFTER_PRAGMA, self._pragmas[-1].text
        return Place.STATEMENT, ""

    def pragma(self, pragma: Pragma) -> None:
        self.end_statement()
        frame = self._frames[-1] if self._frames else None
        takes_loop = pragma.is_like(_LOOP_DIRECTIVE)
        if frame is None or not pragma.is_known:
            return
        if pragma.is_like(r"\w{3} end"):
            self._end_region(pragma, takes_loop)
        elif pragma.is_like(r"\w{3} (?:routine|declare|threadprivate|requires)"):
            _judge(frame.early, Place.AFTER_PRAGMA, pragma.text)
            function = frame.construct.function
            named = re.match(r"acc routine ?\( ?(\w+)", pragma.text.lower())
            if function and pragma.marks_routine and (not named or named[1] == function.name):
                function.offloaded_by = pragma
        elif pragma.stands_alone:
            return
        elif takes_loop or not pragma.is_like(r"(?:omp|acc) (?!atomic(?!.*capture))"):
            self._pragmas += (pragma,)
        else:
            if pragma.must_lead_block:
                _judge(self._recent, Place.AFTER_PRAGMA, pragma.text)
            self._execute()
            self._pragmas += (pragma,)
            self._frames.append(_Frame(self._statement(Kind.BLOCK, "!$", "", pragma.start)))
        self._recent = ()

    def _end_region(self, pragma: Pragma, takes_loop: bool) -> None:
        region = self._frames[-1].construct
        in_atomic = any(each.is_like(r"\w{3} atomic") for each in region.pragmas)
        if takes_loop or (pragma.is_like(r"\w{3} end ?atomic") and not in_atomic):
            _judge(self._recent, Place.AFTER_PRAGMA, pragma.text)
        elif region.keyword == "!$":
            self._frames.pop().construct.end = pragma.start

    def read(self, piece: Piece) -> None:
        if piece.begins:
            self.end_statement()
        self._pending += (piece,)
        if piece.ends:
            self.end_statement()

    def end_statement(self) -> None:
        pieces, self._pending = self._pending, ()
        text = "".join(piece.code.strip() if self._fixed_form else piece.code for piece in pieces)
        prefix = _LABEL_AND_NAME.match(text)
        assert prefix
        if text := text[prefix.end() :].strip():
            self._current = pieces
            self._ends_loop = any(frame.label == int(prefix[1] or -1) for frame in self._frames)
            self._take(
                with_blanks(text) if self._fixed_form else text, pieces[0].start, pieces[-1].end
            )
            self._recent = self._pragmas = ()
        while prefix[1] and self._frames and self._frames[-1].label == int(prefix[1]):
            self._frames.pop().construct.end = pieces[-1].end

    def _take(self, text: str, start: int, end: int) -> None:
        outlined = outline(text)
        assigns = is_assignment(outlined)
        label = None if assigns else _DO_LABEL.match(text)
        if label:
            text = f"do {text[label.end() :]}"
            outlined = outline(text)
        form = None if assigns else form_of(outlined)
        in_interface = bool(self._frames) and self._frames[-1].construct.keyword == "interface"
        if form and form.keyword == "procedure" and in_interface:
            form = None
        if not self._frames and not (form and form.frame.startswith("{}")):
            self._begin_main_program(start)

        frame = self._frames[-1] if self._frames else None
        if not assigns and (ending := END.fullmatch(outlined)):
            self._close(ending[1], start, end)
        elif form:
            self._open(form, text, start, end)
            self._frames[-1].label = int(label[1]) if label else None
        elif frame and outlined == "contains":
            frame.contains = True
            frame.construct.contains = start
        elif frame and not assigns and _CLAUSE.fullmatch(outlined):
            frame.is_executing = True
            self._statement(Kind.SIMPLE, "clause", text, start).end = end
        else:
            self._simple(text, outlined, assigns, start).end = end

    def _simple(self, text: str, outlined: str, assigns: bool, start: int) -> FortranStatement:
        statement = self._statement(Kind.SIMPLE, "", text, start)
        frame = self._frames[-1]
        if frame.is_executing or frame.construct.keyword not in _TAKES_DECLARATIONS:
            statement.declares = frame.construct.kind is Kind.SCOPE
        elif assigns:
            self._early_assignment(statement)
        elif not _ANYWHERE.fullmatch(outlined):
            node = parse(text)
            is_hidden = node is None or node.type == "include_statement" or is_macro_like(node)
            statement.declares = is_hidden or (node is not None and node.type in DECLARATIONS)
            if is_hidden and "::" not in outlined:
                self.doubt(text)
            elif statement.declares:
                self._declaration(text)
            else:
                self._execute()
        return statement

    def _early_assignment(self, statement: FortranStatement) -> None:
        """Before any executable statement, `f(x) = ...` defines a function unless f is an array."""
        function = _STATEMENT_FUNCTION.match(statement.text)
        if function and not self._is_array(function[1].lower(), statement):
            statement.keyword = "statement function"
            self._declaration(statement.text)
        else:
            self._execute()

    def _declaration(self, text: str) -> None:
        for found in self._frames[-1].early:
            if found.place in (Place.STATEMENT, Place.UNCERTAIN, Place.AFTER_PRAGMA):
                found.place, found.culprit = Place.AMONG_DECLARATIONS, text

    def _execute(self) -> None:
        self._frames[-1].is_executing = True
        self._frames[-1].early = ()

    def _begin_main_program(self, start: int) -> None:
        """One that has no `program` statement."""
        self._open_procedure("program", "", start, start)
        self._frames[-1].early = self._recent
        for found in self._recent:
            if found.place is Place.OUTSIDE_FUNCTION:
                found.place = Place.STATEMENT

    def _open(self, form: Form, text: str, start: int, end: int) -> None:
        if form in PROCEDURES:
            self._open_procedure(form.keyword, text, start, end)
            return
        if self._frames and form.kind is Kind.SCOPE:
            self._declaration(text)
        elif self._frames:
            self._execute()
        self._frames.append(_Frame(self._statement(form.kind, form.keyword, text, start)))

    def _open_procedure(self, keyword: str, text: str, start: int, end: int) -> None:
        parent = self._frames[-1].construct.function if self._frames else None
        is_new = (start, keyword) not in self._made
        construct = self._statement(Kind.BLOCK, keyword, text, start)
        self._frames.append(_Frame(construct))
        if is_new:
            prefix, _, rest = text.lower().partition(keyword + " ")
            name = NAME.search(rest)
            qualifiers = frozenset((keyword, *NAME.findall(prefix)))
            construct.function = Function(name[0] if name else "", start, end, parent, qualifiers)
            construct.function.owners = _module_of(self._frames[0].construct)
            self._program.functions += [] if parent else [construct.function]

    def _close(self, keyword: str | None, start: int, end: int) -> None:
        """End the innermost construct of a kind, and any that was left open inside it."""
        for depth in range(len(self._frames) - 1, -1, -1):
            construct = self._frames[depth].construct
            own = construct.keyword.replace("do concurrent", "do").replace(" ", "")
            is_unit = own != "block" and (
                own in _TAKES_DECLARATIONS or construct.kind is Kind.SCOPE
            )
            if own == keyword.replace(" ", "") if keyword else is_unit:
                break
        else:
            return
        construct.closing = start
        for frame in self._frames[depth:]:
            frame.construct.end = end
        if is_unit and construct.function and construct.kind is Kind.BLOCK:
            construct.function.end = end
        del self._frames[depth:]

    def _statement(self, kind: Kind, keyword: str, text: str, start: int) -> FortranStatement:
        statement = self._made.get((start, keyword))
        if statement is None:
            parent = self._frames[-1].construct if self._frames else None
            statement = FortranStatement(
                kind, keyword, start, parent, parent.function if parent else None
            )
            statement.text, statement.ends_loop = text, self._ends_loop
            self._program.add(statement)
            self._made[start, keyword] = statement
        statement.pieces = self._current
        statement.endings |= {piece.end for piece in self._current[-1:]}
        statement.pragmas += self._pragmas
        self._pragmas = ()
        return statement


def _judge(places: tuple[Surroundings, ...], place: Place, culprit: str) -> None:
    for found in places:
        if found.place is Place.STATEMENT:
            found.place, found.culprit = place, culprit


def _module_of(outermost: FortranStatement) -> tuple[str, ...]:
    """A submodule's procedures belong to its ancestors too."""
    is_module = outermost.keyword in ("module", "submodule")
    return tuple(NAME.findall(outermost.text.lower())[1:]) if is_module else ()
