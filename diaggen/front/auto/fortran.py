"""The statements of Fortran that get automatic probes.

A condition is never rewritten: each branch records how the tests before it came out.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from diaggen.front.auto.columns import Columns
from diaggen.front.auto.finder import Finder, Found, Skip
from diaggen.front.auto.fortran_targets import Bound, Targets, may_be_call
from diaggen.front.auto.fortran_variables import Variables
from diaggen.front.auto.tallies import DERIVED_TYPE, TEXT
from diaggen.lang.directives import acts_alone
from diaggen.lang.edits import Edit, Form, Reading, Watched
from diaggen.lang.fortran import expressions
from diaggen.lang.fortran.declarations import Entity
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.references import Part, closing, parts_of
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import (
    NAME,
    PROCEDURES,
    free_names,
    is_assignment,
    is_macro_like,
    outline,
    parse,
    parse_expression,
)
from diaggen.lang.model import Function, Statement
from diaggen.lang.trees import Node, Shape
from diaggen.options import Build
from diaggen.probes import EVERY, Point
from diaggen.source.traced import Traced

_IF = re.compile(r"(?:else\s*)?if\s*\(", re.IGNORECASE)
_IF_CONDITION = re.compile(r"(?i)^(?:else\s*)?if\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)")
_MASKED = re.compile(r"(where|forall) ?@ ?[^ =%@].*=.*")
_IN_LINE = re.compile(r"""'[^']*'|"[^"]*"|!.*|[()='"]""")
_LABEL = re.compile(r"[ \t]*(\d[\d \t]*)?")
_MACRO_HEADING = re.compile(r"\s*[\w$]+(?:\([^)]*\))?")
_REST_OF_LINE = re.compile(r";|[^\r\n]*")
_PROCEDURES = [form.keyword for form in PROCEDURES]
_CUT = "a directive cuts it"


class FortranFinder(Finder):
    def __init__(
        self, text: Traced, program: FortranProgram, build: Build | None, function: Function
    ) -> None:
        self._text = text
        self._program = program
        self._build = build
        self._statements = program.between(function.start, function.end)
        self.macros = _macro_bodies(program, build)
        self._targets = Targets(self.macros)
        self._variables = Variables(program, self._statements)
        self._columns: dict[Function, Columns] = {}

    def statements(self) -> Iterable[Statement]:
        return (each for each in self._statements if each.function)

    def probes_of(
        self, statement: Statement, point: Point | None, as_a_whole: bool = False
    ) -> Iterator[Found]:
        assert isinstance(statement, FortranStatement)
        tests = self.tests_of(statement)
        try:
            if own_mask(statement) or (mask_around(statement) and assigns(statement.text)):
                raise Skip(f"it is masked by `{own_mask(statement) or mask_around(statement)}`")
            if statement.keyword == "if":
                edits = self._construct(statement, tests, point)
            elif tests:
                yield from self._one_line_if(statement, point, as_a_whole)
                return
            elif not statement.keyword and not statement.declares and assigns(statement.text):
                self._check_whole(statement)
                start = self.after_label(statement)
                edits = self._assignment(statement, statement.text, start, point, as_a_whole)
                edits = self.within_its_loop(statement, edits)
            else:
                return
        except Skip as skip:
            yield from (Found(each.start, [], str(skip)) for each in tests or [statement])
            return
        yield Found(statement.start, edits)
        yield from (Found(clause.start, []) for clause in tests[1:])

    def other_probes_of(self, statement: Statement, point: Point | None) -> Iterable[Found]:
        """A target that did not prove to be an array may be a function that gives a pointer."""
        edits = (edit for each in self.probes_of(statement, point) for edit in each.edits)
        if any(edit.reading and edit.reading.array for edit in edits):
            return self.probes_of(statement, point, as_a_whole=True)
        return ()

    def tests_of(self, statement: FortranStatement) -> list[FortranStatement]:
        if statement.keyword == "if":
            return [
                statement,
                *(each for each in self._program.clauses_of(statement) if _IF.match(each.text)),
            ]
        is_if = not statement.keyword and _IF.match(statement.text) and not assigns(statement.text)
        return [statement] if is_if else []

    def _check_whole(self, statement: FortranStatement) -> None:
        branch_at = self._program.conditionals.at
        if not statement.pieces:
            raise Skip(_CUT)
        if branch_at(statement.start) is not branch_at(statement.pieces[-1].end - 1):
            raise Skip(_CUT)
        if statement.ends_loop and self._is_jumped_to(statement):
            raise Skip("it is the labelled end of a loop, and is jumped to")
        if "$" in self._text[self._line_start(statement.start) : statement.start]:
            raise Skip("it is compiled only with OpenMP")

    def is_whole(self, statement: FortranStatement) -> bool:
        """Whether lines can be put before and after it."""
        try:
            self._check_whole(statement)
        except Skip:
            return False
        return bool(statement.text)

    def after_label(self, statement: FortranStatement) -> int:
        return self.past_label(statement.start)

    def has_label(self, offset: int) -> bool:
        return bool(self._text[offset : self.past_label(offset)].strip())

    def past_label(self, offset: int) -> int:
        label = _LABEL.match(self._text, offset)
        assert label
        return label.end()

    def _label_of(self, statement: FortranStatement) -> str:
        return "".join(self._text[statement.start : self.after_label(statement)].split())

    def _is_jumped_to(self, statement: FortranStatement) -> bool:
        """A loop's own mention of its label is not in its text."""
        label = int(self._label_of(statement) or 0)
        jumps = (each.text for each in self._statements if not assigns(each.text))
        codes = (_IF_CONDITION.sub("", text) for text in jumps if not text.lower().startswith("do"))
        return any(re.search(rf"(?i)(?:to|[\s,(=*&])0*{label}\b", code) for code in codes)

    def within_its_loop(self, statement: FortranStatement, edits: list[Edit]) -> list[Edit]:
        """A statement that ends a loop by its label hands that on to one after its probe."""
        if not statement.ends_loop:
            return edits
        label = Edit(Form.LABEL, *self.after(statement), target=self._label_of(statement))
        return [Edit(Form.UNLABEL, statement.start, self.after_label(statement)), *edits, label]

    def after(self, statement: FortranStatement) -> tuple[int, int]:
        """The stretch to replace with what is to follow it: a `;`, or nothing at its line's end."""
        return self.after_end(statement.pieces[-1].end)

    def after_end(self, end: int) -> tuple[int, int]:
        rest = _REST_OF_LINE.match(self._text, end)
        assert rest
        return rest.span() if rest[0] == ";" else (rest.end(), rest.end())

    def _line_start(self, offset: int) -> int:
        return max(self._text.rfind(end, 0, offset) for end in "\r\n") + 1

    def before(self, offset: int) -> tuple[int, int]:
        """The same, for what is to go before the statement at an offset, and before its label."""
        start = self._line_start(offset)
        semicolon = self._text.rfind(";", start, offset)
        return (semicolon + 1, semicolon + 1) if semicolon >= 0 else (start, start)

    def _assignment(
        self,
        statement: FortranStatement,
        text: str,
        start: int,
        point: Point | None,
        as_a_whole: bool,
    ) -> list[Edit]:
        """`text` is the assignment alone, which starts at the offset `start`."""
        tree = self._parsed(text, statement)
        _check_target(tree)
        variable, value = tree.operands
        target, parts = text[variable.start : variable.end], parts_of(variable, text)
        entity = self._program.entity(parts[0].name, statement.parent)
        self._check_stores_number(statement, parts, entity, text[value.start :])
        is_doubtful = may_be_call(parts, entity)
        is_call = is_doubtful and len(parts) == 1 and parts[0].name in self._program.procedures
        bound = self._targets.bound(parts, as_a_whole or is_call)

        watched = self.watched("%".join(part.name for part in parts), text, tree, statement, point)
        is_in_simd = _is_in_simd(statement)
        reading = Reading(bound.code, is_bound=bool(bound.bindings), is_in_simd=is_in_simd)
        if bound.parts[0].name == parts[0].name:
            if is_doubtful and self._build:
                reading = reading._replace(
                    array=bound.code[: -len(bound.parts[-1].code)] + parts[-1].name
                )
            if not parts[-1].subscripts:
                test = self._test_of_storage(entity if len(parts) == 1 else None, is_in_simd)
                reading = reading._replace(test=test, variable=bound.code)
            if point and self._may_be_array(parts[0].name, target, statement):
                watched, reading = self._swept(statement, parts, bound, watched, reading, point)
        # gfortran would pass a function's result variable as if it were the function.
        if reading.code.lower() in self._procedure_names:
            reading = Reading(f"({reading.code})", is_in_simd=is_in_simd)
        probe = Edit(Form.AFTER, *self.after(statement), watched, reading=reading)
        if not bound.bindings:
            return [probe]
        equals = self.first_mark(statement, start, "=")
        return [
            Edit(Form.BIND, start, equals, None, target, Reading(bound.code), bound.bindings, text),
            probe,
        ]

    def _check_stores_number(
        self, statement: FortranStatement, parts: list[Part], entity: Entity | None, value: str
    ) -> None:
        declared_type = entity.type if entity and len(parts) == 1 else ""
        if declared_type == "character" or value.startswith("''"):
            raise Skip(TEXT)
        if declared_type == "type":
            raise Skip(DERIVED_TYPE)
        if any("''" in part.code for part in parts):
            raise Skip("its subscript holds a string")
        arguments = parts[0].subscripts if entity is None and len(parts) == 1 else ()
        is_formula = arguments and all(map(NAME.fullmatch, arguments))
        # In a build the compiler settles that, by taking the probe or refusing it.
        if is_formula and not self._build and self._is_first_executable(statement):
            raise Skip("it may be a statement function")

    def _test_of_storage(self, entity: Entity | None, is_in_simd: bool) -> str:
        """A defined assignment may leave its target with none."""
        if entity:
            tests = {"allocatable": "allocated", "pointer": "associated"}
            return next((test for word, test in tests.items() if word in entity.attributes), "")
        can_ask = self._build and self._build.takes_any_rank and not is_in_simd
        return "diag_exists" if can_ask else ""

    def first_mark(self, statement: FortranStatement, start: int, sign: str) -> int:
        """The offset of the first `=` or bracket after `start` that no other bracket encloses."""
        depth = 0
        for piece in statement.pieces:
            for mark in _IN_LINE.finditer(self._text, max(start, piece.start), piece.end):
                depth -= mark[0] == ")"
                if mark[0] == sign and not depth:
                    if self._program.has_directive_between(start, mark.start()):
                        raise Skip(_CUT)
                    return mark.start()
                depth += mark[0] == "("
        raise Skip(_CUT)

    def inside_brackets(self, statement: FortranStatement) -> tuple[int, int]:
        opening, end = (self.first_mark(statement, statement.start, sign) for sign in "()")
        return opening + 1, end

    @cached_property
    def _procedure_names(self) -> set[str]:
        entries = (re.match(r"entry\s*([\w$]+)", each.text.lower()) for each in self._statements)
        functions = (each.function for each in self._statements)
        return {*(e[1] for e in entries if e), *(each.name for each in functions if each)}

    def _may_be_array(self, name: str, target: str, statement: Statement) -> bool:
        entity = self._program.entity(name, statement.parent)
        is_element = target.endswith(")") and "%" not in target
        is_number = entity and not entity.is_array and entity.type != "type"
        return ":" in target or not (is_element or is_number)

    def _swept(
        self,
        statement: FortranStatement,
        parts: list[Part],
        bound: Bound,
        watched: Watched,
        reading: Reading,
        point: Point,
    ) -> tuple[Watched, Reading]:
        function = watched.function
        if function not in self._columns:
            self._columns[function] = Columns(self._program, list(self._own(function)))
        names = dict.fromkeys(name for code in point if code for name in self.names_of(code))
        code, sweeps = self._columns[function].swept(parts, bound.parts, names, statement)
        for sweep in sweeps:
            pattern = re.compile(rf"(?<![\w$%]){re.escape(sweep.variable)}(?![\w$])", re.IGNORECASE)
            point = Point(*(each and pattern.sub(sweep.counter, each) for each in point))
        watched = watched._replace(point=self.live_point(point, statement))
        return watched, reading._replace(code=code, sweeps=sweeps)

    def _outcome(
        self, span: tuple[int, int], watched: Watched, holds: bool, statement: Statement
    ) -> Edit:
        reading = Reading(".true." if holds else ".false.", is_in_simd=_is_in_simd(statement))
        return Edit(Form.AFTER, *span, watched, reading=reading)

    def _test(self, statement: FortranStatement, point: Point | None) -> Watched:
        text = statement.text
        condition = text[text.index("(") : closing(text, text.index("(")) + 1]
        tree = self._parsed(condition[1:-1], statement)
        return self.watched("if", f"if {condition}", tree, statement, point)

    def _parsed(self, code: str, statement: Statement) -> Node:
        def is_array(name: str) -> bool:
            entity = self._program.entity(name, statement.parent)
            return entity is not None and entity.is_array

        return expressions.parse(code, is_array)

    def _construct(
        self, construct: FortranStatement, tests: list[FortranStatement], point: Point | None
    ) -> list[Edit]:
        clauses = [construct, *self._program.clauses_of(construct)]
        if construct.closing is None:
            raise Skip("its end was not found")
        ends = [*(each.start for each in clauses), construct.closing]
        if len({self._program.conditionals.at(offset) for offset in ends}) > 1:
            raise Skip(_CUT)
        for each in clauses:
            self._check_whole(each)
        watched = [self._test(each, point) for each in tests]
        edits = [
            self._outcome(self.after(clause), test, number == taken, construct)
            for taken, clause in enumerate(clauses)
            for number, test in enumerate(watched[: taken + 1])
        ]
        if len(tests) == len(clauses):
            end = self.before(construct.closing)
            edits.append(Edit(Form.ELSE, *end))
            edits += [self._outcome(end, each, False, construct) for each in watched]
        return edits

    def _one_line_if(
        self, statement: FortranStatement, point: Point | None, as_a_whole: bool
    ) -> Iterator[Found]:
        self._check_whole(statement)
        action = action_of(statement.text)
        if not action[:1].isalpha():
            raise Skip("it is an arithmetic IF")
        is_macro = not assigns(action) and (node := parse(action)) and is_macro_like(node)
        bodies = (body for name in NAME.findall(action) for body in self.macros.get(name, ()))
        if is_macro or any(";" in body for body in bodies):
            raise Skip("a macro may hold more statements than the IF takes")
        start, end = self.gap_after_condition(statement)
        after, watched = self.after(statement), self._test(statement, point)
        stored = Found(end, [])
        try:
            if assigns(action):
                stored.edits.extend(self._assignment(statement, action, end, point, as_a_whole))
        except Skip as skip:
            stored = Found(end, [], str(skip))
        opening = [Edit(Form.THEN, start, end), self._outcome((end, end), watched, True, statement)]
        ending = [Edit(Form.ELSE, *after), self._outcome(after, watched, False, statement)]
        edits = [*opening, *stored.edits, *ending, Edit(Form.END_IF, *after)]
        yield Found(statement.start, self.within_its_loop(statement, edits))
        if assigns(action):
            yield stored._replace(edits=[])

    def gap_after_condition(self, statement: FortranStatement) -> tuple[int, int]:
        """From the condition's bracket to the action's first letter, across any continuation."""
        depth, start = 0, None
        for piece in statement.pieces:
            offset = piece.start
            for mark in _IN_LINE.finditer(self._text, offset, piece.end) if start is None else ():
                if mark[0] in ("'", '"'):
                    raise Skip("a string in it runs over two lines")
                depth += (mark[0] == "(") - (mark[0] == ")")
                if mark[0] == ")" and not depth:
                    start = offset = mark.end()
                    break
            rest = self._text[offset : piece.end].lstrip()
            if start is not None and rest[:1].isalpha():
                end = piece.end - len(rest)
                if self._program.has_directive_between(statement.start, end):
                    break
                return start, end
        raise Skip(_CUT)

    def opening(self, function: Function, counts_calls: bool) -> Iterator[Edit]:
        headings = [each for each in self._statements if each.heads(function)]
        for heading in headings:
            spans = map(self.after_end, sorted(heading.endings))
            for span in spans if heading.text else [self.before(heading.start)]:
                yield Edit(Form.USE, *span)
        first = next(filter(self._is_first_executable, self._own(function)), None)
        if counts_calls and first:
            yield Edit(Form.COUNT_CALLS, *self.before_executing(first), function=function)

    def before_executing(self, first: FortranStatement) -> tuple[int, int]:
        """Where to put what must run before a procedure's first executable statement."""
        assert first.function
        around = self._program.conditionals.around(first.start)
        starts = [each.directive.start for each in around if not each.holds(first.function.start)]
        acting = filter(acts_alone, self._program.pragmas)
        starts += (each.start for each in acting if first.function.start < each.start < first.start)
        return self.before(min([first.start, *starts, *(each.start for each in first.pragmas)]))

    def _own(self, function: Function) -> Iterator[FortranStatement]:
        return (each for each in self._statements if each.function is function)

    def _is_first_executable(self, statement: FortranStatement) -> bool:
        siblings = self._program.children[statement.parent]
        is_outer = statement.parent is not None and statement.parent.keyword in _PROCEDURES
        return is_outer and next((each for each in siblings if each.executes), None) is statement

    def is_expression(self, code: str) -> bool:
        return parse_expression(code) is not None

    def knows(self, name: str, function: Function) -> bool:
        return self._variables.knows(name, function)

    def is_live(self, name: str, statement: Statement) -> bool:
        return self._variables.is_live(name, statement)

    def names_of(self, code: str) -> Iterable[str]:
        node = None if code == EVERY else parse_expression(code)
        return free_names(node, called=False) if node else []


def _check_target(assignment: Node) -> None:
    if assignment.shape is not Shape.ASSIGNMENT:
        raise Skip("its form was not understood")
    shapes = [each.shape for each in assignment.operands[0].path()]
    if shapes[0] is Shape.OPAQUE:
        raise Skip("it stores to another image")
    if any({Shape.NAME, Shape.MEMBER}.isdisjoint(two) for two in pairwise(shapes)):
        raise Skip(TEXT)  # a substring of an element


def _macro_bodies(program: FortranProgram, build: Build | None) -> dict[str, list[str]]:
    definitions = [each.rest for each in program.directives if each.word == "define"]
    definitions += [each for some in ((build and build.macros) or {}).values() for each in some]
    bodies: dict[str, list[str]] = {}
    for each in definitions:
        if heading := _MACRO_HEADING.match(each):
            bodies.setdefault(NAME.findall(each)[0], []).append(each[heading.end() :])
    return bodies


def _is_in_simd(statement: Statement) -> bool:
    return any(pragma.vectorises for each in statement.lineage() for pragma in each.pragmas)


def own_mask(statement: FortranStatement) -> str:
    """The keyword of a `where` or a `forall` that is one statement."""
    found = not statement.keyword and _MASKED.fullmatch(outline(statement.text))
    return found[1] if found else ""


def mask_around(statement: Statement) -> str:
    keywords = [each.keyword for each in statement.lineage()][1:]
    return next((each for each in keywords if each in ("where", "forall")), "")


def action_of(one_line_if: str) -> str:
    return one_line_if[closing(one_line_if, one_line_if.index("(")) + 1 :].strip()


def assigns(text: str) -> bool:
    outlined = outline(text)
    return is_assignment(outlined) and not outlined.partition("=")[2].startswith(">")
