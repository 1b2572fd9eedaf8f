"""The statements of C, C++ and CUDA that get automatic probes."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise

from diaggen.front import Draft
from diaggen.front.auto.c_variables import Variables
from diaggen.front.auto.finder import Finder, Found, Skip
from diaggen.front.auto.tallies import ARRAY, CONSTANT, LAMBDA, REFERENCE, STRUCT
from diaggen.lang.c import assignments
from diaggen.lang.c.assignments import STEPPING, WRITING, list_items, outer_indices
from diaggen.lang.c.declarations import Declarator, Locals, declarators
from diaggen.lang.c.lexer import (
    ASSIGNING,
    MEMBER_ACCESS,
    QUALIFIERS,
    STATEMENT_WORDS,
    TYPE_WORDS,
    Token,
    closing,
    is_name,
    split_at,
    words,
)
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.edits import Edit, Form
from diaggen.lang.model import VALUE_BLOCK, Function, Kind, Statement
from diaggen.probes import Point

_STORES_NOTHING = STATEMENT_WORDS.union(("typedef", "using", "namespace", "co_return", "co_yield"))
_GOVERNING = frozenset(("if", "else", "for", "while", "_Pragma"))
_SET_ONCE = frozenset(("static", "constexpr", "extern", "thread_local", "__thread"))
_STORING_CALLS = ("__stcs", "__stcg", "__stwb", "__stwt")  # CUDA's stores with a cache hint
_MACRO_LIKE = re.compile(r"[A-Z_][A-Z_\d]+")
_FROM_A_MACRO = "a macro holds part of it"


class CFinder(Finder):
    def __init__(
        self,
        draft: Draft,
        program: CProgram,
        macros: MacroUses,
        quoted: Sequence[range],
        function: Function,
    ) -> None:
        """`quoted` has the stretches of the text that a macro turns into strings."""
        self._macros = macros
        self._quoted = [s for s in quoted if s.start < function.end and function.start < s.stop]
        self._text = draft.text
        self._site_starts = [site.start for site in draft.sites]
        self._program = program
        self._function = function
        self._locals = Locals(program, function)
        self._variables = Variables(program, function, self._locals)

    def statements(self) -> Iterable[Statement]:
        return self._function.statements

    def probes_of(self, statement: Statement, point: Point | None) -> Iterator[Found]:
        try:
            if statement.keyword == "if":
                edits = self._condition(statement, point)
            elif statement.kind is Kind.SIMPLE:
                edits = self._simple(statement, point)
            else:
                return
            if edits:
                self._check_surroundings(statement, edits)
                yield Found(statement.start, edits)
        except Skip as skip:
            yield Found(statement.start, [], str(skip))

    def opening(self, function: Function, counts_calls: bool) -> Iterator[Edit]:
        if counts_calls and not function.is_lambda and not function.on_device:
            start = function.body + 1
            yield Edit(Form.COUNT_CALLS, start, start, function=function)

    def _check_surroundings(self, statement: Statement, edits: list[Edit]) -> None:
        assert statement.function
        if "constexpr" in statement.function.qualifiers and not statement.function.is_lambda:
            raise Skip("its function is constexpr")
        start, end = min(each.start for each in edits), max(each.end for each in edits)
        if any(start in stretch for stretch in self._quoted):
            raise Skip("a macro turns it into a string")
        if self._program.directives_between(min(start, statement.start), end):
            raise Skip("a directive cuts it")
        if bisect_left(self._site_starts, start) != bisect_left(self._site_starts, end):
            raise Skip("it holds a probe that was placed by hand")
        block = statement.parent
        is_valued = block and block.keyword == VALUE_BLOCK and statement.kind is Kind.SIMPLE
        if block and is_valued and self._program.words_between(statement.end, block.end) == ["}"]:
            raise Skip("it may give its block a value")

    def _condition(self, statement: Statement, point: Point | None) -> list[Edit]:
        tokens = self._program.head_of(statement)
        if not tokens:
            raise Skip(_FROM_A_MACRO)
        code = [token.text for token in tokens]
        inner = code[2:-1]
        start = 2 + len(inner) - len(split_at(inner, ";")[-1])
        condition = code[start:-1]
        if not condition or ("=" in condition and any(declarators(condition))):
            raise Skip("its condition is a declaration")
        watched = self.watched("if", self._spelt(tokens), statement, point)
        return [Edit(Form.TEST, tokens[start].start, tokens[-2].end, watched)]

    def _simple(self, statement: Statement, point: Point | None) -> list[Edit]:
        tokens = self._program.tokens_between(statement.start, statement.end)
        # `ON_ROOT total = 0;` has the shape of a declaration, whose probe would follow the `if`.
        own = list(dropwhile(self._governs_statement, tokens[:-1])) + tokens[-1:]
        if len(own) == len(tokens):
            return self._plain(statement, tokens, point)
        return self._plain(replace(statement, start=own[0].start), own, point)

    def _governs_statement(self, token: Token) -> bool:
        is_bare = all(each.parameters is None for each in self._macros.definitions(token.text))
        return is_bare and not _GOVERNING.isdisjoint(self._macros.behind([token.text]))

    def _plain(self, statement: Statement, tokens: list[Token], point: Point | None) -> list[Edit]:
        code = [token.text for token in tokens]
        is_member = statement.parent is not None and statement.parent.kind is Kind.SCOPE
        if not code or code[0] in _STORES_NOTHING or is_member:
            return []
        outer = [code[index] for index in outer_indices(code)]
        if code[-1] == ";" and outer.count(";") == 1:
            if declared := list(declarators(code[:-1])):
                return self._declaration(statement, tokens, declared, point)
            if edits := self._expression(statement, tokens[:-1], point):
                return edits
        if (code[0] == "(" or "?" in outer) and "{" not in code and ASSIGNING & {*code} - {*outer}:
            raise Skip("its assignment is inside another expression")
        if not ASSIGNING.isdisjoint(outer):
            raise Skip(_FROM_A_MACRO if code[-1] != ";" else "its form was not understood")
        return []

    def _declaration(
        self,
        statement: Statement,
        tokens: list[Token],
        declared: list[Declarator],
        point: Point | None,
    ) -> list[Edit]:
        code = [token.text for token in tokens[:-1]]
        edits, reasons = [], []
        for item in list_items(code):
            part = code[item.start : item.stop]
            for declarator in declared:
                if not self._is_initialised(declarator, part):
                    continue
                reason = _unreadable(declarator, part)
                if assignments.writes(code[item.stop :], declarator.name):
                    reason = "the same statement changes it again"
                if reason:
                    reasons.append(reason)
                    continue
                text = self._spelt(tokens[item.start : item.stop])
                watched = self.watched(declarator.name, text, statement, point)
                edits.append(
                    Edit(Form.AFTER, statement.end, statement.end, watched, declarator.name)
                )
        if reasons and not edits:
            raise Skip(reasons[0])
        if edits and (statement.parent is None or statement.parent.kind is not Kind.BLOCK):
            raise Skip("it is a declaration with no block around it")
        return edits

    def _is_initialised(self, declarator: Declarator, code: Sequence[str]) -> bool:
        outer = list(outer_indices(code))
        equals = next((index for index in outer if code[index] == "="), len(code))
        names = [index for index in outer if index < equals and code[index] == declarator.name]
        if not names or equals < len(code):
            return bool(names)
        rest = code[names[-1] + 1 :]
        if rest[:1] != ["("]:
            return rest[:1] == ["{"]
        # `float x(y);` declares a function if y is a type.
        inside = rest[1:-1]
        if any(word.lstrip(".")[:1].isdigit() or word in self._locals.declared for word in inside):
            return not any(declarators(split_at(inside, ",")[0]))
        if inside and TYPE_WORDS.isdisjoint(inside) and TYPE_WORDS & {*declarator.specifiers}:
            raise Skip("it may declare a function")
        return False

    def _expression(
        self, statement: Statement, tokens: list[Token], point: Point | None
    ) -> list[Edit]:
        tokens = tokens[_leading_macros([token.text for token in tokens]) :]
        code = [token.text for token in tokens]
        if code[1:3] == ["(", "*"] and not _MACRO_LIKE.fullmatch(code[0]):
            return []  # `Type (*pointer)[3] = ...`
        if code[0] in _STORING_CALLS and closing(code, 1) == len(code) - 1:
            return self._storing_call(statement, tokens, point)
        if any(self._is_macro_with(code[index], ",") for index in outer_indices(code)):
            raise Skip(_FROM_A_MACRO)
        items = [tokens[item.start : item.stop] for item in list_items(code)]
        edits = [self._assignment(statement, item, point) for item in items]
        # A class may overload the comma, as in `matrix = 1, 2, 3`.
        found = [edit for each in edits for edit in each] if all(edits) else []
        if len(items) > 1 and found and self._may_be_class(found[0].target, statement):
            return [
                edit._replace(form=Form.LINK) for edit in found if edit.form is not Form.POSTFIX
            ]
        return found

    def _may_be_class(self, name: str, statement: Statement) -> bool:
        declaration = self._locals.at(name, statement.start)
        if declaration is None or "*" in declaration.declarator.indirection:
            return False
        return (TYPE_WORDS - {"auto"}).isdisjoint(declaration.declarator.specifiers)

    def _storing_call(
        self, statement: Statement, tokens: list[Token], point: Point | None
    ) -> list[Edit]:
        """`__stcs(out + i, x)` is recorded as `out[i] = x`."""
        code = [token.text for token in tokens]
        comma = 2 + len(split_at(code[2:-1], ",")[0])
        address, value = tokens[2:comma], tokens[comma + 1 : -1]
        if not address or not value or not self._only_reads(code[2:comma]):
            raise Skip("its address cannot be read again")
        target = f"*({self._spelt(address)})"
        if code[2] == "&":
            shown = self._spelt(address[1:])
        elif code[3] == "+":
            shown = f"{code[2]}[{self._spelt(address[2:])}]"
        else:
            shown = target
        label = assignments.label_of(words(shown), self._locals.declared)
        watched = self.watched(label, f"{shown} = {self._spelt(value)}", statement, point)
        return [Edit(Form.REREAD, tokens[0].start, tokens[-1].end, watched, target)]

    def _is_macro_with(self, name: str, word: str) -> bool:
        bodies = (macro.body for macro in self._macros.definitions(name))
        return any(body[n] == word for body in bodies for n in outer_indices(body))

    def _only_reads(self, code: Sequence[str]) -> bool:
        return assignments.only_reads(code) and assignments.only_reads(self._macros.behind(code))

    def _may_be_read_again(self, target: list[str], statement: Statement) -> bool:
        """Whether it has no operator that a class could have given a meaning."""
        declaration = self._locals.at(target[target[0] == "*"], statement.start)
        declarator = declaration.declarator if declaration else Declarator("", (), "", ())
        steps = [target[n] for n in outer_indices(target) if not is_name(target[n])]
        built_in = declarator.indirection.count("*") + len(declarator.extents)
        while steps and built_in and steps[0] in ("*", "[", "->"):
            steps, built_in = steps[1:], built_in - 1
        return self._only_reads(target) and all(step == "." for step in steps)

    def _assignment(
        self, statement: Statement, tokens: list[Token], point: Point | None
    ) -> list[Edit]:
        code = [token.text for token in tokens]
        edits: list[Edit] = []
        for span in assignments.targets(code):
            target = code[span.start : span.stop]
            is_local = self._locals.at(target[0], statement.start) is not None
            operator = code[0] if code[0] in STEPPING else code[span.stop]
            if edits and any(word == "{" or self._is_macro_with(word, "{") for word in code):
                raise Skip("a probe within its chain could end the life of a compound literal")
            if "__COUNTER__" in (*target, *self._macros.behind(target)):
                raise Skip("its target counts its own uses")
            is_variable = is_local and assignments.is_variable(target) and self._only_reads(target)
            if edits:
                form = Form.LINK
            elif is_variable and (len(target) == 1 or _is_in(point, target[0])):
                form = Form.REREAD  # which alone reads the point after the store
            elif code[-1] in STEPPING and span.stop == len(code) - 1:
                form = Form.POSTFIX
            elif is_variable or (operator != "=" and self._may_be_read_again(target, statement)):
                form = Form.UPDATE
            else:
                form = Form.STORE
            if form is Form.POSTFIX and target[0] == "*":
                return []  # `*pointer++` stores through nothing
            label = assignments.label_of(target, self._locals.declared)
            watched = self.watched(label, self._spelt(tokens), statement, point)
            start = tokens[span.start if edits else 0].start
            spelt = self._spelt(tokens[span.start : span.stop])
            edits.append(Edit(form, start, tokens[-1].end, watched, spelt))
        return edits

    def _spelt(self, tokens: Sequence[Token]) -> str:
        """On one line, with no comments."""
        parts = (" " * (token.start > last.end) + token.text for last, token in pairwise(tokens))
        return tokens[0].text + "".join(parts)

    def is_expression(self, code: str) -> bool:
        parts = words(code)
        is_balanced = closing(("(", *parts, ")"), 0) == len(parts) + 1
        ends_well = parts[-1] in (")", "]") or parts[-1][-1].isalnum() or parts[-1][-1] == "_"
        is_single = len(split_at(parts, ",")) == 1 and parts.count("[") == parts.count("]")
        is_joined = not any(is_name(one) and is_name(other) for one, other in pairwise(parts))
        is_harmless = WRITING.isdisjoint(parts) and not set(parts) & set(";{}\"'#@")
        return is_balanced and ends_well and is_single and is_joined and is_harmless

    def knows(self, name: str, function: Function) -> bool:
        return self._variables.knows(name, function)

    def is_live(self, name: str, statement: Statement) -> bool:
        return self._variables.is_live(name, statement)

    def names_of(self, code: str) -> Iterable[str]:
        parts = ("", *words(code), "")
        return [
            word
            for previous, word, following in zip(parts, parts[1:], parts[2:], strict=False)
            if is_name(word) and previous not in MEMBER_ACCESS and following not in ("(", "::")
        ]


def _is_in(point: Point | None, name: str) -> bool:
    return any(name in words(code) for code in point or () if code)


def _unreadable(declarator: Declarator, code: Sequence[str]) -> str:
    if declarator.extents:
        return ARRAY
    if "&" in declarator.indirection:
        return REFERENCE
    if not _SET_ONCE.isdisjoint(declarator.specifiers):
        return CONSTANT
    if code[-1] == "}" and "=" in code and code[code.index("=") + 1] == "[":
        return LAMBDA
    is_record = not {"struct", "class", "union"}.isdisjoint(declarator.specifiers)
    is_number = not (TYPE_WORDS - QUALIFIERS).isdisjoint(declarator.specifiers)
    return STRUCT if is_record and not declarator.indirection and not is_number else ""


def _leading_macros(code: Sequence[str]) -> int:
    """How many tokens the like of `FOR_EACH(i)` takes before a statement's own."""
    index = 0
    while code[index + 1 : index + 2] == ["("] and is_name(code[index]):
        end = closing(code, index + 1)
        if end is None or end + 1 == len(code) or not is_name(code[end + 1]):
            break
        if code[index] in ("decltype", "typeof", "__typeof__") or code[end + 2 : end + 3] == ["="]:
            break  # it may be a type, and the statement a declaration
        index = end + 1
    return index
