"""Reads Fortran: takes its lines through every conditional, and says what its names are."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

from diaggen.lang.c.conditionals import Conditionals, Directive, Paths
from diaggen.lang.fortran.declarations import Entity, Scope
from diaggen.lang.fortran.lines import Gap, Lines, Piece
from diaggen.lang.fortran.statements import FortranStatement, StatementReader
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.model import Kind, Place, Program, Statement, Surroundings, over_all_paths
from diaggen.lang.pragmas import Pragma
from diaggen.source.text import LINE_END

_NOT_CODE = re.compile(r"""'[^']*'?|"[^"]*"?|!.*|/\*.*?\*/|&""")
_start = attrgetter("start")


class FortranProgram(Program):
    def __init__(
        self,
        text: str,
        offsets: Sequence[int],
        fragment: bool = False,
        fixed_form: bool = False,
        obeys: Callable[[str], bool] = lambda _: True,
    ) -> None:
        """`offsets`, in order, are those whose surroundings are wanted. `obeys` sifts pragmas."""
        super().__init__()
        lines = Lines(text, offsets, fixed_form)
        lines.events = [e for e in lines.events if not isinstance(e, Pragma) or obeys(e.text)]
        self.text = text
        self.fixed_form = fixed_form
        self._pieces = [event for event in lines.events if isinstance(event, Piece)]
        self.free_form_line = lines.free_form_line
        self.directives = [event for event in lines.events if isinstance(event, Directive)]
        self.pragmas = [event for event in lines.events if isinstance(event, Pragma)]
        self.conditionals = Conditionals(self.directives)
        self.sealed = [(directive.start, directive.end) for directive in self.directives]
        self.children: dict[Statement | None, list[FortranStatement]] = defaultdict(list)
        self._scopes: dict[Statement, tuple[Scope, int]] = {}  # with how many children it has seen
        self._find_preamble(text, lines)
        self._read(lines, fragment)
        self._spell_out_qualifiers()

    def add(self, statement: Statement) -> None:
        assert isinstance(statement, FortranStatement)
        super().add(statement)
        self.children[statement.parent].append(statement)

    @cached_property
    def in_order(self) -> list[FortranStatement]:
        """Every statement."""
        return sorted(chain.from_iterable(self.children.values()), key=_start)

    @cached_property
    def procedures(self) -> dict[str, list[FortranStatement]]:
        """The first statement of each procedure and interface body, by its name."""
        found = defaultdict(list)
        for each in self.in_order:
            if each.function and each.function.start == each.start and each.kind is Kind.BLOCK:
                found[each.function.name].append(each)
        return dict(found)

    def between(self, start: int, end: int) -> list[FortranStatement]:
        first = bisect_left(self.in_order, start, key=_start)
        return self.in_order[first : bisect_left(self.in_order, end, first, key=_start)]

    def code_between(self, start: int, end: int) -> str:
        """The text, with blanks for all that is not code, and a `;` before each statement."""
        return self._code[start:end]

    @cached_property
    def _code(self) -> str:
        parts: list[str] = []
        copied, quote, has_ended = 0, "", False
        for piece in self._pieces:
            line = quote + self.text[piece.start + len(quote) : piece.end]
            last = "".join(_NOT_CODE.findall(line)[-1:])
            quote = last[0] if last[:1] in ("'", '"') and last[0] not in last[1:] else ""
            mark = ";" * ((piece.begins or has_ended) and piece.start > copied)
            parts += (
                mark.rjust(piece.start - copied),
                _NOT_CODE.sub(lambda e: " " * len(e[0]), line),
            )
            copied, has_ended = piece.end, piece.ends
        return "".join(parts).ljust(len(self.text))

    def clauses_of(self, construct: Statement) -> list[FortranStatement]:
        """Its `else if`, `else` or `case` statements."""
        return [each for each in self.children[construct] if each.keyword == "clause"]

    def has_directive_between(self, start: int, end: int) -> bool:
        first, last = (bisect_left(self.directives, at, key=_start) for at in (start, end))
        return first != last

    def macros_needed_at(self, offset: int) -> list[str]:
        return self.conditionals.macros_needed_at(offset)

    def names_between(self, start: int, end: int) -> set[str]:
        return set(NAME.findall(" ".join(each.text for each in self.between(start, end)).lower()))

    def scopes(self, construct: Statement | None) -> Iterator[Scope]:
        """Those whose names are known in a construct, innermost first."""
        for each in construct.lineage() if construct else ():
            scope, seen = self._scopes.get(each) or (self._new_scope(each), 0)
            for child in self.children[each][seen:]:
                scope.is_open |= child.keyword == "enum"
                if child.declares:
                    scope.declare(child.text)
            self._scopes[each] = scope, len(self.children[each])
            yield scope

    def entity(self, name: str, construct: Statement | None) -> Entity | None:
        """What a name is declared as. None if that is not in this file."""
        for scope in self.scopes(construct):
            if scope.has(name):
                return scope.entities.get(name)
            if scope.is_open:
                break  # what a module brings in hides the host's names
        return None

    def component(self, name: str) -> Entity | None:
        """A component's type, if every derived type of this file that has it agrees."""
        types = (each for each in self.in_order if each.keyword == "type")
        found = [e for each in types if (e := next(self.scopes(each)).entities.get(name))]
        return Entity(found[0].type) if len({each.type for each in found}) == 1 else None

    def _spell_out_qualifiers(self) -> None:
        """Some codes have a macro for `pure`."""
        meanings = [
            (d.macro.lower(), NAME.findall(d.rest.lower())) for d in self.directives if d.macro
        ]
        for function in {each.function for each in self.in_order} if meanings else ():
            for macro, words in meanings:
                if function and macro in function.qualifiers:
                    function.qualifiers |= frozenset(words)

    def _new_scope(self, construct: Statement) -> Scope:
        assert isinstance(construct, FortranStatement)
        return Scope.opened_by(construct.keyword, construct.text)

    def _may_be_array(self, name: str, statement: Statement) -> bool:
        for scope in self.scopes(statement.parent):
            if name in scope.entities:
                return scope.entities[name].is_array
            if scope.is_open or name in scope.imported:
                return True
        return any(d.word == "include" and d.start < statement.start for d in self.directives)

    def _find_preamble(self, text: str, lines: Lines) -> None:
        for event in lines.events:
            if isinstance(event, Pragma):
                continue
            if not isinstance(event, Directive) or event.word == "include":
                break
            if self.conditionals.at(event.start) is None:
                line_end = LINE_END.match(text, event.end)
                self.preamble_end = line_end.end() if line_end else event.end

    def _read(self, lines: Lines, fragment: bool) -> None:
        paths = Paths(StatementReader(self, self.fixed_form, self._may_be_array))
        if fragment:
            paths.readers[0].begin_fragment()
        verdicts: dict[int, list[Surroundings]] = {}
        for event in lines.events:
            if isinstance(event, Directive):
                paths.follow(event)
            elif isinstance(event, Gap) and event.start not in lines.enclosed:
                verdicts[event.start] = [reader.surroundings() for reader in paths.readers]
            for reader in paths.readers:
                if isinstance(event, Piece):
                    reader.read(event)
                elif isinstance(event, Pragma):
                    reader.pragma(event)
                elif isinstance(event, Directive) and event.word == "include":
                    reader.doubt("#include")
            if len(paths.readers) > 1:
                paths.merge()
        for reader in paths.readers:
            reader.end_statement()

        self.surroundings = {offset: over_all_paths(found) for offset, found in verdicts.items()}
        for offset, place in lines.enclosed.items():
            is_dead = self.conditionals.disables(offset) and place is not Place.COMMENT
            self.surroundings[offset] = Surroundings(Place.DISABLED if is_dead else place)
