"""Cuts a statement of C into the expressions that it evaluates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from diaggen.front.auto.c import CFinder
from diaggen.front.auto.finder import Skip
from diaggen.front.auto.flow.chart import has_fixed_head
from diaggen.lang.c import templates
from diaggen.lang.c.declarations import Declarator, declarators
from diaggen.lang.c.expansion import Expanded
from diaggen.lang.c.expressions import Names
from diaggen.lang.c.lexer import STATEMENT_WORDS, outer_indices
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Kind, Statement
from diaggen.lang.tokens import Token
from diaggen.lang.trees import STORES, Node, Shape

SET_ONCE = frozenset(("static", "constexpr", "extern", "thread_local", "__thread", "__shared__"))
_NO_EXPRESSION = STATEMENT_WORDS.union(("typedef", "using", "namespace", "static_assert", "asm"))


class Purpose(Enum):
    EFFECT = auto()  # a store or a call, whose value is dropped
    TEST = auto()
    SWITCH = auto()
    RETURN = auto()
    DECLARATION = auto()  # one variable of a statement
    COUNTER = auto()  # one that a loop's head declares


class Piece(NamedTuple):
    purpose: Purpose
    tokens: Sequence[Token]  # of the expression. A declaration may have none
    code: Expanded | None
    declarator: Declarator | None = None
    has_equals: bool = False  # whether the declarator's value is `= expression`
    name: Token | None = None  # the declarator's

    @property
    def span(self) -> tuple[int, int]:
        return self.tokens[0].start, self.tokens[-1].end


class Cutter:
    def __init__(self, program: CProgram, finder: CFinder, macros: MacroUses, names: Names) -> None:
        self._program = program
        self._finder = finder
        self._macros = macros
        self._names = names

    def pieces_of(self, statement: Statement) -> list[Piece]:
        """Those that can be wrapped."""
        try:
            pieces = list(self._cut(statement))
            for piece in pieces:
                is_declared = piece.purpose is Purpose.DECLARATION
                start, end = (statement.start, statement.end) if is_declared else piece.span
                self._finder.check_stretch(statement, start, end)
        except Skip:
            return []
        return pieces

    def as_a_whole(self, statement: Statement) -> list[Piece]:
        """For notes before it and after alone, which no directive within it can upset."""
        conditionals = self._program.conditionals
        is_whole = conditionals.at(statement.start) is conditionals.at(statement.end - 1)
        if (
            statement.kind is not Kind.SIMPLE
            or not is_whole
            or self._finder.is_quoted(statement.start)
        ):
            return []
        try:
            return list(self._simple(statement))
        except Skip:
            return []

    def _cut(self, statement: Statement) -> Iterator[Piece]:
        if statement.kind is Kind.SIMPLE:
            yield from self._simple(statement)
        elif statement.keyword == "do":
            tokens = self._program.tokens_between(statement.start, statement.end)
            outer = [tokens[n] for n in outer_indices([each.text for each in tokens])]
            if [each.text for each in outer[-3:]] == ["while", "(", ";"] and outer[0].text == "do":
                yield from self._test(tokens[tokens.index(outer[-2]) + 1 : -2])
        elif (head := self._program.head_of(statement)) and not has_fixed_head(statement):
            parts = _split(head[2:-1])
            if statement.keyword == "for" and len(parts) == 3:
                yield from self._loop_start(parts[0])
                yield from self._test(parts[1])
                yield from self._effect(parts[2])
            elif statement.keyword in ("if", "while"):
                yield from self._test(parts[-1])
            elif statement.keyword == "switch":
                yield from self._test(parts[-1], Purpose.SWITCH)

    def _expanded(self, tokens: Sequence[Token]) -> Expanded:
        return Expanded(tokens, self._macros, self._names)

    def _test(self, tokens: Sequence[Token], purpose: Purpose = Purpose.TEST) -> Iterator[Piece]:
        code = [each.text for each in tokens]
        if code and not ("=" in code and any(declarators(code))):
            yield Piece(purpose, tokens, self._expanded(tokens))

    def _effect(self, tokens: Sequence[Token]) -> Iterator[Piece]:
        code = self._expanded(_without_configuration(tokens)) if tokens else None
        if code and all(_has_effect(each, code) for each in effects_of(code.tree)):
            yield Piece(Purpose.EFFECT, tokens, code)

    def _loop_start(self, tokens: Sequence[Token]) -> Iterator[Piece]:
        if not any(declarators([each.text for each in tokens])):
            yield from self._effect(tokens)
        for piece in self._declared(tokens):
            if piece.has_equals and piece.declarator and not piece.declarator.extents:
                yield piece._replace(purpose=Purpose.COUNTER)

    def _simple(self, statement: Statement) -> Iterator[Piece]:
        whole = self._program.tokens_between(statement.start, statement.end)
        tokens = self._finder.own_tokens(statement)
        code = [each.text for each in tokens]
        outer = [code[index] for index in outer_indices(code)]
        parent = statement.parent.kind if statement.parent else None
        if code[-1:] != [";"] or outer.count(";") > 1 or parent is Kind.SCOPE:
            return
        if code[0] == "return" and len(code) > 2 and len(tokens) == len(whole):
            yield Piece(Purpose.RETURN, tokens[1:-1], self._expanded(tokens[1:-1]))
        elif any(declarators(code[:-1])):
            if parent is Kind.BLOCK and len(tokens) == len(whole):
                yield from self._declared(tokens[:-1])
        elif code[0] not in _NO_EXPRESSION:
            yield from self._effect(self._finder.expression_tokens(tokens[:-1]))

    def _declared(self, tokens: Sequence[Token]) -> Iterator[Piece]:
        code = [each.text for each in tokens]
        declared = {each.name: each for each in declarators(code)}
        for item in templates.list_items(code) if declared else ():
            outer = [
                item.start + n for n in templates.outside_arguments(code[item.start : item.stop])
            ]
            equals = next((index for index in outer if code[index] == "="), item.stop)
            names = [index for index in outer if index < equals and code[index] in declared]
            if not names:
                continue
            declarator = declared[code[names[-1]]]
            is_listed = code[outer[-1]] == "{" or (
                code[outer[-1]] == "("
                and self._finder.is_initialised(declarator, code[item.start : item.stop])
            )
            start = equals + 1 if equals < item.stop else outer[-1] if is_listed else item.stop
            value = tokens[start : item.stop] if SET_ONCE.isdisjoint(declarator.specifiers) else []
            is_lambda = value and value[0].text == "[" and value[-1].text == "}"
            if "&" not in declarator.indirection and not is_lambda:
                has_equals = bool(value) and equals < item.stop and value[0].text != "{"
                expanded = self._expanded(value) if value else None
                yield Piece(
                    Purpose.DECLARATION, value, expanded, declarator, has_equals, tokens[names[-1]]
                )


def ungrouped(node: Node) -> Node:
    while node.shape is Shape.GROUP:
        node = node.operands[0]
    return node


def effects_of(tree: Node) -> Iterator[Node]:
    """The parts of an expression whose value is dropped."""
    node = ungrouped(tree)
    if node.shape is Shape.SEQUENCE or (node.shape is Shape.CAST and node.text == "void"):
        for operand in node.operands:
            yield from effects_of(operand)
    else:
        yield node


def _has_effect(node: Node, code: Expanded) -> bool:
    if node.shape is Shape.CALL:
        callee = node.operands[0]
        is_declaration = node.operands[1:] and node.operands[1].shape is Shape.OPAQUE
        return not code.is_macro(callee.text) and not (is_declaration and len(node.operands) == 2)
    return any(each.shape in STORES for each in node.walk())


def _split(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    code = [each.text for each in tokens]
    ends = [*(index for index in outer_indices(code) if code[index] == ";"), len(code)]
    return [tokens[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]


def _without_configuration(tokens: Sequence[Token]) -> Sequence[Token]:
    """A launch, as if it were a call."""
    code = [each.text for each in tokens]
    if not templates.is_launch(code):
        return tokens
    start = code.index("<<<")
    return [*tokens[:start], *tokens[code.index(">>>", start) + 1 :]]
