"""Traces where Fortran procedures are entered and left, and what they are given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import filterfalse

from diaggen.front.auto.flow.chart import Depth, is_region, value_of
from diaggen.front.auto.flow.fortran_bare import bare_body
from diaggen.front.auto.flow.fortran_locals import is_number
from diaggen.front.auto.flow.fortran_scope import Scope, notes_at
from diaggen.front.auto.flow.points import Tracing, safe_anywhere
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.references import split_at
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.legend import Act, Link, Spot
from diaggen.lang.marks import Note, Trait
from diaggen.lang.model import Function, Kind
from diaggen.probes import Point

_FORMULA = re.compile(r"([\w$]+)\s*\((?:\s*[A-Za-z][\w$]*\s*,?)*\)\s*=")
_ALLOCATE = re.compile(r"allocate\s*\((.*)\)", re.IGNORECASE)
_NOT_OUTSIDE = ("optional", "parameter", "pointer", "pointee")
_NOT_AT_ENTRY = {"optional", "pointer", "pointee", "allocatable", "parameter"}


class Entries:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._entries: dict[Function, int] = {}

    def add(self, function: Function) -> None:
        heading, name = (
            self._scope.locals.headings[function],
            self._scope.locals.result_name(function),
        )
        passage = self._scope.chart.add_passage("entry", heading, heading.text)
        own = (each for each in self._scope.statements if each.function is function)
        traits = Trait.FORKS if any(map(is_region, own)) else Trait.NONE
        slot = self._scope.marker(heading, passage, "").own_slot(name) if name else None
        self._entries[function] = self._scope.chart.add_entry(
            passage, function.name or "program", traits, None if slot is None else value_of(slot)
        )

    def leaving(self, function: Function) -> list[Note]:
        return [Note("LEAVE", self._entries[function])]

    def ending(self, function: Function) -> Edit:
        heading = self._scope.locals.headings[function]
        end = heading.contains or heading.closing
        assert end is not None
        return notes_at(self._scope.finder.past_label(end), self.leaving(function))[0]

    def opening(self, function: Function, tracing: Tracing) -> Edit:
        heading, first = self._scope.locals.headings[function], self.first_executable(function)
        assert first
        entry = self._entries[function]
        passage = self._scope.chart.spots[entry].passage
        start = FortranStatement(Kind.SIMPLE, "", heading.start + 1, heading, function)
        point = safe_anywhere(self._scope.finder.live_point(tracing.point, start)) or Point()
        notes = [Note("NAMED" if tracing.is_named else "CALLEE", entry, point=point)]
        if tracing.depth is Depth.WHOLE:
            notes += self._declared(function, heading, passage)
            notes += (self._array(name, passage) for name in self._outer_arrays(function))
            for sample, slot in self._scope.types[function].items():
                spot = Spot(Act.TYPE, sample, passage, sample, variable=slot)
                notes.append(Note("SEE", self._scope.chart.add_spot(spot), (sample,)))
        return Edit(
            Form.NOTES,
            *self._scope.finder.before_executing(first),
            notes=tuple(notes),
            function=function,
        )

    def bare(self, function: Function, tracing: Tracing) -> list[Edit]:
        scope, first = self._scope, self.first_executable(function)
        heading = scope.locals.headings[function]
        last = heading.contains or heading.closing
        assert first and last
        start, end = scope.finder.before_executing(first)[0], scope.finder.before(last)[0]
        body = bare_body(scope.program, function, start, end, self._entries[function])
        body = body and body._replace(is_named=tracing.is_named)
        return [Edit(Form.BARE, start, start, bare_body=body)] if body else []

    def allocated(self, statement: FortranStatement, text: str, passage: int) -> list[Note]:
        """Says where the arrays of an `allocate` lie, if that is what the text is."""
        found = _ALLOCATE.fullmatch(text)
        names = (
            (each.partition("(")[0].strip().lower() for each in split_at(found[1], ","))
            if found
            else ()
        )
        entities = {name: self._scope.locals.entity(name, statement) for name in names}
        return [
            self._array(name, passage)
            for name, e in entities.items()
            if e and e.is_array and is_number(e)
        ]

    def _array(self, name: str, passage: int, is_read_only: bool = False) -> Note:
        spot = Spot(Act.ARRAY, name, passage, name, is_read_only=is_read_only)
        return Note("ARRAY", self._scope.chart.add_spot(spot, Trait.ADDRESS), (name,))

    def _outer_arrays(self, function: Function) -> list[str]:
        """Those of modules and of its host that it uses, where this file declares them."""
        scope, found = self._scope, {}
        heading = scope.locals.headings[function]
        own = next(scope.program.scopes(heading))
        for each in scope.statements:
            names = (
                NAME.findall(each.text.lower())
                if each.function is function and each.executes
                else ()
            )
            for name in filterfalse(own.has, names):
                entity = scope.locals.entity(name, heading)
                if (
                    entity
                    and entity.is_array
                    and is_number(entity)
                    and entity.attributes.isdisjoint(_NOT_OUTSIDE)
                ):
                    found[name] = entity
        return list(found)

    def _declared(
        self, function: Function, heading: FortranStatement, passage: int
    ) -> Iterator[Note]:
        """The parameters, and where the arrays lie."""
        own = (each for each in self._scope.statements if each.function is function)
        code = " ".join(
            each.text for each in own if each is not heading and not each.declares
        ).lower()
        used, called = {*NAME.findall(code)}, {*re.findall(r"([\w$]+)\s*\(|call ([\w$]+)", code)}
        scope = next(self._scope.program.scopes(heading))
        dummies = self._scope.locals.dummies(function)
        marker = self._scope.marker(heading, passage, "")
        for name in filter(used.__contains__, dict.fromkeys([*dummies, *scope.entities])):
            entity = scope.entities.get(name)
            attributes = entity.attributes if entity else set()
            is_given = name in dummies and entity and entity.is_array
            hindrances = attributes & ({"optional"} if is_given else _NOT_AT_ENTRY)
            if (entity and not is_number(entity)) or hindrances:
                continue
            if entity and entity.is_array:
                yield self._array(name, passage, "intent(in)" in attributes)
            elif name in dummies and called.isdisjoint([(name, ""), ("", name)]):
                if name in self._scope.program.procedures or "intent(out)" in attributes:
                    continue
                link = Link.COPY if "value" in attributes else Link.NONE
                spot = Spot(
                    Act.PARAMETER,
                    name,
                    passage,
                    name,
                    variable=marker.own_slot(name),
                    link=link,
                    position=str(dummies.index(name)),
                )
                yield Note("SEE", self._scope.chart.add_spot(spot, Trait.ADDRESS), (name,))

    def first_executable(self, function: Function) -> FortranStatement | None:
        """Past any statement that may define a function, for all that this file says."""
        children = self._scope.program.children[self._scope.locals.headings[function]]
        for each in (each for each in children if each.function is function and each.executes):
            formula = _FORMULA.match(each.text)
            if not formula or self._scope.locals.entity(formula[1].lower(), each):
                return each
        return None
