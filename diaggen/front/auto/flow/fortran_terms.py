"""Gives the expressions of one Fortran statement their spots, and builds their terms.

A read is wrapped in a function that gives it back, and so is evaluated once and only where it was.
What must stay a variable, or a constant, is instead noted before the statement.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from diaggen.front.auto.flow.chart import Chart, event_of, value_of
from diaggen.front.auto.flow.fortran_locals import Locals, is_number
from diaggen.lang.fortran import expressions, intrinsics
from diaggen.lang.fortran.declarations import Entity
from diaggen.lang.legend import OPAQUE, Act, Link, Op, Spot, Term, number, type_term
from diaggen.lang.marks import Note, Trait, wrapped
from diaggen.lang.model import Statement
from diaggen.lang.trees import Node, Shape

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NUMBER = re.compile(r"([\d.]+)(?:([edq])([-+]?\d+))?(?:_(\w+))?")
_SAMPLES = {"real": "0.0", "double": "0d0", "integer": "0"}
_DESIGNATORS = (Shape.NAME, Shape.ELEMENT, Shape.MEMBER)
_ARITHMETIC = (Shape.GROUP, Shape.UNARY, Shape.BINARY)
_LEAVES = (Op.SPOT, Op.VARIABLE, Op.NUMBER, Op.NAME)


@dataclass
class Marker:
    chart: Chart
    locals: Locals
    callees: Container[str]
    statement: Statement
    passage: int
    code: str
    type_slot: Callable[[str], int]  # that of a type, given a literal of it
    may_wrap: bool = True
    may_hoist: bool = True
    is_apart: bool = False  # if so, its reads are made again before it, and nothing is wrapped
    is_test: bool = False  # which the compiler may know the outcome of, and must still know
    hoisted: list[Note] = field(default_factory=list)
    given: Mapping[str, Term] = field(default_factory=dict)  # to a statement function
    _wraps: list[tuple[int, int, int]] = field(default_factory=list)
    _noted: dict[str, Term] = field(default_factory=dict)
    _is_guarded: bool = False  # by a test that may keep it from being evaluated

    def parsed(self) -> Node:
        return expressions.parse(self.code, lambda name: self.locals.is_array(name, self.statement))

    def text_of(self, node: Node) -> str:
        return self.code[node.start : node.end]

    def rewritten(self, start: int, end: int) -> str:
        """A stretch of the code, with its wrappers."""
        return wrapped(self.code, start, end, self._wraps)

    def spot(self, act: Act, node: Node, label: str = "", **fields: object) -> Spot:
        entity = node.shape is Shape.NAME and self.locals.entity(node.text, self.statement)
        is_scalar = bool(entity and not entity.is_array)
        spot = Spot(act, label or act.value, self.passage, self.text_of(node), is_scalar=is_scalar)
        return spot._replace(**fields)  # type: ignore[arg-type]

    def wrap(self, node: Node, spot: Spot, traits: Trait = Trait.NONE) -> Term | None:
        if self.is_apart and spot.act is Act.READ and self.is_plain(node):
            return self.hoist(node, spot, traits)
        if not self.may_wrap or self.is_apart:
            return None
        index = self.chart.add_spot(spot, traits)
        self._wraps.append((node.start, node.end, index))
        return event_of(index)

    def recorded(self, node: Node, term: Term, link: Link = Link.NONE) -> Term:
        return self.wrap(node, self.spot(Act.VALUE, node, value=term, link=link)) or term

    def hoist(self, node: Node, spot: Spot, traits: Trait = Trait.NONE) -> Term:
        index = self.chart.add_spot(spot, traits)
        self.hoisted.append(Note("SEE", index, (self.text_of(node),)))
        return event_of(index)

    def _hoist_once(self, node: Node, spot: Spot, traits: Trait) -> Term:
        key = self.text_of(node).lower()
        if key not in self._noted:
            self._noted[key] = self.hoist(node, spot, traits)
        return self._noted[key]

    # Values

    def value(self, node: Node) -> Term:
        operands = node.operands
        if node.shape is Shape.GROUP:
            return self.value(operands[0])
        if node.shape is Shape.LITERAL:
            return self._literal(node.text)
        if node.shape is Shape.NAME:
            return self._name(node)
        if node.shape in _DESIGNATORS:
            return self._read(node)
        if node.shape is Shape.CALL:
            return self._call(node)
        if node.shape is Shape.UNARY:
            return Term(Op.UNARY, node.text, (self.value(operands[0]),))
        if node.shape is Shape.BINARY and node.text != "//":
            return self._binary(node)
        if node.shape is Shape.LIST:
            return Term(Op.LIST, "", tuple(map(self.value, operands)))
        return OPAQUE

    def _binary(self, node: Node) -> Term:
        left = self.value(node.operands[0])
        was_guarded, self._is_guarded = (
            self._is_guarded,
            node.text in ("&&", "||") or self._is_guarded,
        )
        right = self.value(node.operands[1])
        self._is_guarded = was_guarded
        terms = [left, right]
        if node.text in _COMPARISONS:
            terms = [
                self.recorded(each, term) if self._varies(term) else term
                for each, term in zip(node.operands, terms, strict=True)
            ]
        term = Term(Op.BINARY, node.text, tuple(terms))
        is_whole_power = right.op is Op.NUMBER and right.text.isdigit()
        if node.text == "**" and not is_whole_power and self._varies(term):
            return self.wrap(node, self.spot(Act.RESULT, node, "pow", value=term)) or term
        return term

    def _varies(self, term: Term) -> bool:
        """Whether it is computed, and from more than constants."""
        wrapped_spots = {str(index) for _, _, index in self._wraps}
        pending = [] if term.op in _LEAVES else [term]
        while pending:
            each = pending.pop()
            if each.op is Op.VARIABLE or (each.op is Op.SPOT and each.text in wrapped_spots):
                return True
            pending += each.operands[
                : 0 if each.op is Op.NUMBER else 1 if each.op is Op.CAST else None
            ]
        return False

    def _literal(self, text: str) -> Term:
        if text.lstrip(".").startswith(("true", "false")):
            return number(str(int("true" in text)), type_term("bool"))
        found = _NUMBER.fullmatch(text)
        if not found or found[2] == "q":
            return OPAQUE
        digits, letter, exponent, kind = found.groups("")
        if digits.isdigit() and not letter:
            is_small = int(digits) < 2**31 and not kind
            whole = self._type("integer", kind) if kind else type_term("i32" if is_small else "i64")
            return number(str(int(digits)), whole)
        spelling = f"{digits}e{exponent}" if letter else digits
        return number(
            repr(float(spelling)), self._type("double" if letter == "d" else "real", kind)
        )

    def _type(self, family: str, kind: str) -> Term:
        """A flag may change even the default kinds, so the program is asked."""
        return value_of(self.type_slot(_SAMPLES[family] + (f"_{kind}" if kind else "")))

    # Names and memory

    def own_slot(self, name: str) -> int | None:
        if not self.locals.is_own(name, self.statement):
            return None
        return self.chart.variable(id(self.locals.entity(name, self.statement)), name)

    def _name(self, node: Node) -> Term:
        name = node.text
        if name in self.given:
            return self.given[name]
        if (slot := self.own_slot(name)) is not None:
            return value_of(slot)
        entity = self.locals.entity(name, self.statement)
        if entity and not is_number(entity):
            return OPAQUE
        is_constant = entity is not None and "parameter" in entity.attributes
        spot = self.spot(Act.READ, node, name, place=Term(Op.NAME, name))
        traits = Trait.NONE if is_constant else Trait.ADDRESS
        is_there = not entity or entity.attributes.isdisjoint(
            ("optional", "pointer", "allocatable")
        )
        is_early = not self.may_wrap or (is_constant if entity else self.is_test)
        if is_early and is_there and self.may_hoist and not (entity and entity.is_array):
            return self._hoist_once(node, spot, traits)
        return self.wrap(node, spot, traits) or OPAQUE

    def _read(self, node: Node) -> Term:
        entity = self.locals.entity(node.path()[0].text, self.statement)
        if entity and entity.type == "character":
            return OPAQUE
        spot = self.spot(Act.READ, node, label_of(node), place=self.place(node))
        if (
            entity
            and not is_number(entity)
            and node.operands[0].shape is Shape.NAME
            and node.shape is Shape.ELEMENT
        ):
            return OPAQUE
        if not self.may_wrap and self.may_hoist and self._is_plain_member(node):
            return self._hoist_once(node, spot, Trait.ADDRESS)
        is_constant = entity is not None and "parameter" in entity.attributes
        return self.wrap(node, spot, Trait.NONE if is_constant else Trait.ADDRESS) or OPAQUE

    def _is_plain_member(self, node: Node) -> bool:
        root, *steps = node.path()
        entity = self.locals.entity(root.text, self.statement)
        is_there = not entity or entity.attributes.isdisjoint(
            ("optional", "pointer", "allocatable")
        )
        return (
            is_there and root.text not in self.given and all(s.shape is Shape.MEMBER for s in steps)
        )

    def place(self, node: Node) -> Term:
        """Brackets in a target, or before a `%`, are sure to hold subscripts."""
        if node.shape is Shape.MEMBER:
            return Term(Op.MEMBER, node.text, (self.place(node.operands[0]),))
        if node.shape in (Shape.ELEMENT, Shape.CALL):
            array, *subscripts = node.operands
            return Term(Op.ELEMENT, "", (self.place(array), *map(self._subscript, subscripts)))
        return Term(Op.NAME, node.text) if node.shape is Shape.NAME else OPAQUE

    def _subscript(self, node: Node) -> Term:
        if node.shape is not Shape.SECTION:
            return self.value(node)
        bounds = (
            Term(Op.NAME) if e.shape is Shape.ABSENT else self.value(e) for e in node.operands
        )
        return Term(Op.LIST, "", tuple(bounds))

    def untouched(self, node: Node, act: Act, traits: Trait, link: Link = Link.NONE) -> Term:
        """Notes a variable before the statement, if that evaluates nothing twice."""
        if self._is_guarded or not self.may_hoist or not self.is_plain(node):
            return OPAQUE
        could_wrap, self.may_wrap = self.may_wrap, False
        place = self.place(node)
        self.may_wrap = could_wrap
        return self.hoist(
            node, self.spot(act, node, label_of(node), place=place, link=link), traits
        )

    def is_plain(self, node: Node) -> bool:
        """Whether it is sure to call nothing."""
        inner = {each.operands[0] for each in node.walk() if each.shape is Shape.MEMBER}
        return all(
            each.shape is not Shape.OPAQUE and (each.shape is not Shape.CALL or each in inner)
            for each in node.walk()
        )

    # Calls

    def _call(self, node: Node) -> Term:
        callee, *arguments = node.operands
        name = callee.text
        if callee.shape is Shape.NAME and self.locals.formula(name, self.statement):
            term = self._formula(name, [self.value(each) for each in arguments])
            return self.wrap(node, self.spot(Act.RESULT, node, name, value=term)) or term
        if callee.shape is Shape.NAME and self.locals.is_intrinsic(name, self.statement):
            return self._intrinsic(node, name, arguments)
        entity = self.locals.entity(name, self.statement) if callee.shape is Shape.NAME else None
        if entity and entity.type in ("character", "type"):
            return OPAQUE
        is_function = (
            name in self.callees or entity is not None or self._are_no_subscripts(arguments)
        )
        terms = self.arguments(arguments, name, is_subscripts=not is_function)
        if callee.shape is Shape.MEMBER:
            terms += (self.place(callee.operands[0]),)
        link = Link.CALLEE if is_function else Link.NONE
        spot = self.spot(
            Act.RESULT, node, label_of(node), value=Term(Op.CALL, name, terms), link=link
        )
        return self.wrap(node, spot, Trait.NONE if is_function else Trait.ADDRESS) or OPAQUE

    def _are_no_subscripts(self, arguments: Sequence[Node]) -> bool:
        """That is all that tells another module's function from its array."""
        pending = list(arguments)
        while pending:
            node = pending.pop()
            root = node.operands[0] if node.shape is Shape.ELEMENT else node
            entity = root.shape is Shape.NAME and self.locals.entity(root.text, self.statement)
            is_fraction = node.shape is Shape.LITERAL and "." in node.text
            if is_fraction or node.shape is Shape.KEYWORD or (entity and _is_real(entity)):
                return True
            pending += node.operands if node.shape in _ARITHMETIC else ()
        return not arguments

    def _formula(self, name: str, arguments: Sequence[Term]) -> Term:
        """A statement function's body, in place of its call."""
        inner = Marker(
            self.chart,
            self.locals,
            self.callees,
            self.statement,
            self.passage,
            self.locals.formula(name, self.statement),
            self.type_slot,
            may_wrap=False,
            may_hoist=self.may_hoist,
            hoisted=self.hoisted,
            _noted=self._noted,
        )
        tree = inner.parsed()
        if tree.shape is not Shape.ASSIGNMENT:
            return Term(Op.OPAQUE, "", tuple(arguments))
        dummies = (each.text for each in tree.operands[0].operands[1:])
        inner.given = dict(zip(dummies, arguments, strict=False))
        body = inner.value(tree.operands[1])
        is_opaque = any(each.op is Op.OPAQUE for each in body.walk())
        return Term(Op.OPAQUE, "", (body, *arguments)) if is_opaque else body

    def _intrinsic(self, node: Node, name: str, arguments: Sequence[Node]) -> Term:
        opaque = self.spot(Act.RESULT, node, name, value=Term(Op.CALL, name))
        if name in intrinsics.TEXTUAL or name.startswith("c_"):
            return OPAQUE
        if name in intrinsics.CONSTANTS and self.may_hoist and not self.given:
            return self._hoist_once(node, opaque._replace(act=Act.VALUE, value=None), Trait.NONE)
        if name in intrinsics.TRANSFORMS:
            return self._transform(node, name, arguments)
        if name in intrinsics.CONVERSIONS and arguments and arguments[0].shape is not Shape.KEYWORD:
            return self._conversion(node, name, arguments)
        maths = intrinsics.exact_name(name) or intrinsics.rounded_name(name)
        is_understood = maths or name == "merge" or name in intrinsics.OPERATORS
        if not is_understood or any(map(self._must_stay, arguments)):
            given = filterfalse(self._must_stay, arguments[: intrinsics.values_taken(name)])
            term = Term(Op.CALL, name, tuple(map(self.value, given)))
            return self.wrap(node, opaque._replace(value=term)) or OPAQUE
        was_guarded, self._is_guarded = self._is_guarded, self._is_guarded or name == "merge"
        terms = tuple(map(self.value, arguments))
        self._is_guarded = was_guarded
        if name == "merge":
            return Term(Op.CHOICE, "", (terms[-1], *terms[:2])) if len(terms) == 3 else OPAQUE
        if name in intrinsics.OPERATORS:
            return Term(Op.BINARY, intrinsics.OPERATORS[name], terms)
        term = Term(Op.MATHS, maths, terms)
        if intrinsics.exact_name(name) or not self._varies(term):
            return term
        return self.wrap(node, opaque._replace(value=term)) or term

    def _must_stay(self, argument: Node) -> bool:
        """An optional argument may be absent, and be passed on so."""
        entity = self.locals.entity(argument.text, self.statement)
        is_optional = argument.shape is Shape.NAME and entity and "optional" in entity.attributes
        return argument.shape is Shape.KEYWORD or bool(is_optional)

    def _conversion(self, node: Node, name: str, arguments: Sequence[Node]) -> Term:
        rounding, family = intrinsics.CONVERSIONS[name]
        term = self.value(arguments[0])
        term = Term(Op.MATHS, rounding, (term,)) if rounding else term
        kinds = [
            each.operands[0] if each.shape is Shape.KEYWORD else each for each in arguments[1:]
        ]
        if all(each.shape is Shape.NAME or each.text.isdigit() for each in kinds):
            return Term(Op.CAST, "", (term, self._type(family, kinds[0].text if kinds else "")))
        spot = self.spot(Act.RESULT, node, name, value=Term(Op.MATHS, "convert", (term,)))
        return self.wrap(node, spot) or Term(Op.OPAQUE, "", (term,))

    def _transform(self, node: Node, name: str, arguments: Sequence[Node]) -> Term:
        arrays = [
            each for each in arguments[: intrinsics.TRANSFORMS[name]] if not self._must_stay(each)
        ]
        was_test, self.is_test = self.is_test, False
        series = tuple(self.recorded(each, self.value(each), Link.SERIES) for each in arrays)
        self.is_test = was_test
        is_plain = name in intrinsics.REDUCTIONS and len(arrays) == len(arguments)
        term = Term(Op.MATHS if is_plain else Op.CALL, name, series)
        return (
            self.wrap(node, self.spot(Act.RESULT, node, name, value=term, link=Link.GATHER))
            or OPAQUE
        )

    def arguments(
        self, nodes: Sequence[Node], callee: str, is_subscripts: bool = False
    ) -> tuple[Term, ...]:
        """Those of a procedure; or, for all that this file says, the subscripts of an array."""
        terms = []
        for position, node in enumerate(nodes):
            keyword = node.text if node.shape is Shape.KEYWORD else str(position)
            term = self._argument(
                node.operands[0] if node.shape is Shape.KEYWORD else node, callee, is_subscripts
            )
            terms.append(term if is_subscripts else self.chart.make_argument(term, callee, keyword))
        return tuple(terms)

    def _argument(self, node: Node, callee: str, is_subscripts: bool) -> Term:
        if node.shape is Shape.CALL and not self._is_value(node):
            return Term(Op.NAME, label_of(node))  # it may be an element, and the start of an array
        if node.shape in _DESIGNATORS:
            return self._passed_variable(node, is_subscripts)
        term = self.value(node)
        is_needed = not is_subscripts and (term.op is not Op.NUMBER or callee in self.callees)
        if term.op is Op.OPAQUE or node.shape is Shape.LIST or not is_needed:
            return term
        return self.recorded(node, term)

    def _is_value(self, call: Node) -> bool:
        callee = call.operands[0]
        is_known = self.locals.is_intrinsic(callee.text, self.statement) or self.locals.formula(
            callee.text, self.statement
        )
        return callee.shape is Shape.NAME and bool(is_known or callee.text in self.callees)

    def _passed_variable(self, node: Node, is_subscript: bool) -> Term:
        root = node.path()[0]
        entity = self.locals.entity(root.text, self.statement)
        if root.text in self.given:
            return self.given[root.text]
        if node is root and (slot := self.own_slot(node.text)) is not None:
            if (
                is_subscript
                or not self.may_hoist
                or node.text == self.locals.result_name(self.statement.function)
            ):
                return value_of(slot)
            return self.hoist(node, self.spot(Act.VALUE, node, node.text, value=value_of(slot)))
        is_there = entity and entity.attributes.isdisjoint(("optional", "pointer", "allocatable"))
        is_section = any(each.shape is Shape.SECTION for each in node.walk())
        is_scalar = entity and not is_section and entity.is_array == (node.shape is Shape.ELEMENT)
        if not (entity and is_number(entity) and is_there and is_scalar):
            return Term(Op.NAME, label_of(node))
        traits = Trait.NONE if "parameter" in entity.attributes else Trait.ADDRESS
        is_risky = node is not root and not is_subscript
        term = self.untouched(node, Act.READ, traits | Trait.RISKY if is_risky else traits)
        return Term(Op.NAME, label_of(node)) if term.op is Op.OPAQUE else term


def _is_real(entity: Entity) -> bool:
    return entity.type.startswith(("real", "double", "complex"))


def label_of(node: Node) -> str:
    return "%".join(each.text for each in node.path() if each.shape in (Shape.NAME, Shape.MEMBER))
