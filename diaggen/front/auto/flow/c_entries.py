"""Traces where functions of C are entered, what they are given and the types that they name."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from diaggen.front.auto.c import CFinder
from diaggen.front.auto.flow.c_locals import Ownership, inner_functions, is_scalar
from diaggen.front.auto.flow.c_terms import slot_of
from diaggen.front.auto.flow.chart import Chart, Depth, is_region
from diaggen.front.auto.flow.points import Tracing, safe_anywhere
from diaggen.lang.c.declarations import Declaration
from diaggen.lang.c.expansion import spelt
from diaggen.lang.c.library import PARALLEL_CALL
from diaggen.lang.c.program import CProgram
from diaggen.lang.c.signatures import Signature
from diaggen.lang.legend import Act, Link, Spot
from diaggen.lang.marks import Joint, Mark, Note, Trait, is_kernel
from diaggen.lang.model import Function, Kind, Statement
from diaggen.probes import Callees, Point


class Entries:
    """Those of one outermost function, and of the lambdas in it."""

    def __init__(
        self,
        chart: Chart,
        program: CProgram,
        finder: CFinder,
        callees: Callees,
        ownership: Ownership,
        function: Function,
    ) -> None:
        self._chart = chart
        self._program = program
        self._finder = finder
        self._callees = callees
        self._ownership = ownership
        self._function = function
        self.signatures = {each: Signature(program, each) for each in inner_functions(function)}
        parameters = {name for each in self.signatures.values() for name in each.type_names}
        self.type_names = {*finder.locals.types, *parameters}
        self._types: dict[Function, dict[str, int]] = {each: {} for each in self.signatures}

    def enter(self, function: Function, tracing: Tracing) -> int:
        """Gives the spot of its entry."""
        chart, program = self._chart, self._program
        heading = spelt(program.tokens_between(function.start, function.body))
        body = Statement(Kind.BLOCK, "{", function.body, None, function)
        passage = chart.add_passage("entry", body, heading)
        names = program.names_between(function.body, function.end)
        names.update(self._finder.macros.behind(names))
        code = program.words_between(function.body, function.end)
        calls_object = any(
            a in self._finder.locals.declared and b == "(" for a, b in pairwise(code)
        )
        has_callees = any(name in names or name.startswith("operator") for name in self._callees)
        traits = Trait.CALLS if has_callees or calls_object else Trait.NONE
        if any(
            is_region(each) for each in self._function.statements if each.function is function
        ) or any(map(PARALLEL_CALL.fullmatch, names)):
            traits |= Trait.FORKS
        entry = chart.add_entry(passage, function.name or "lambda", traits)
        point: Point | None = safe_anywhere(self._finder.live_point(tracing.point, body))
        has_own_point = tracing.is_named or is_kernel(function)
        notes = [Note("NAMED" if has_own_point else "CALLEE", entry, point=point)]
        if tracing.depth is Depth.WHOLE:
            if tracing.is_named and not function.on_device:
                names |= self._writable_pointers(function)
            notes += self._parameters(function, passage, names)
            for name, slot in self._types[function].items():
                spot = Spot(Act.TYPE, name, passage, name, variable=slot)
                notes.append(Note("TYPE", chart.add_spot(spot), (name,)))
        chart.marks.append(Mark(Joint.STATEMENTS, function.body + 1, function.end, notes))
        return entry

    def _writable_pointers(self, function: Function) -> set[str]:
        """One that is never used may be where a result was to be copied."""
        declared = filter(None, self.signatures[function].parameters)
        return {e.name for e in declared if e.indirection == "*" and "const" not in e.specifiers}

    def _parameters(self, function: Function, passage: int, used: set[str]) -> Iterator[Note]:
        signature = self.signatures[function]
        for position, declarator in enumerate(signature.parameters):
            found = declarator and self._finder.locals.at(declarator.name, function.body)
            if not found or found.function is not function or found.declarator.name not in used:
                continue
            name = found.declarator.name
            spot = Spot(Act.PARAMETER, name, passage, name, position=str(position))
            is_pointer = found.declarator.indirection == "*"
            spot = spot._replace(is_read_only=is_pointer and "const" in found.declarator.specifiers)
            if not signature.is_reference(position):
                spot = spot._replace(link=Link.COPY)
            if self._ownership.is_own(found):
                own = spot._replace(variable=slot_of(found, self._chart))
                yield Note("OWN", self._chart.add_spot(own), (name,))
            elif not signature.is_changeable(position) and not _is_kernels_struct(function, found):
                is_register = "register" in found.declarator.specifiers
                index = self._chart.add_spot(spot, Trait.ADDRESS)
                yield Note("OWN" if is_register else "OBJECT", index, (name,))

    def type_slot(self, function: Function, name: str) -> int | None:
        """Only a type that is sure to be one, and to be known at the entry."""
        own = self._program.names_between(self._function.body, self._function.end)
        declares_types = not own.isdisjoint(("typedef", "using", "enum"))
        if name not in self.type_names or declares_types:
            return None
        slot = self._chart.variable(("type", name, function), name)
        return self._types[function].setdefault(name, slot)


def _is_kernels_struct(function: Function, declaration: Declaration) -> bool:
    """Every thread would record the whole of it, and no thread wrote it."""
    return is_kernel(function) and not is_scalar(declaration.declarator)
