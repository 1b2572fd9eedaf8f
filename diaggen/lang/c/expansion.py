"""An expression with its macros expanded, which knows what part of the source each node is.

Only the tree is expanded. The compiler still gets the macros as they were written.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from diaggen.lang.c.expressions import Names, parse
from diaggen.lang.c.lexer import lex
from diaggen.lang.c.macros import Macro, MacroUses
from diaggen.lang.tokens import Token
from diaggen.lang.trees import Node, Shape

_MOST_WORDS = 5000
_NOT_IN_EXPRESSIONS = frozenset((";", "{", "}", "_Pragma", "__VA_ARGS__", "__VA_OPT__"))
_WHOLE_ANYWHERE = (Shape.NAME, Shape.LITERAL, Shape.GROUP, Shape.ELEMENT, Shape.MEMBER, Shape.CALL)


class _Word(NamedTuple):
    text: str
    kind: str
    start: int  # in the source: its own place, or that of the macro's use which gave it
    end: int
    macros: frozenset[str] = frozenset()  # that it came from


class Expanded:
    def __init__(self, source: Sequence[Token], macros: MacroUses, names: Names) -> None:
        self._source = source
        self._macros = macros
        self._has_macros = any(each.text in macros for each in source)
        self._words = self._expand(source) if self._has_macros else []
        self.tokens = list(source)
        if self._has_macros:
            offset, self.tokens = 0, []
            for word in self._words:
                self.tokens.append(Token(offset, word.text, word.kind))
                offset += len(word.text) + 1
        self.tree = parse(self.tokens, names)

    @cached_property
    def _indices(self) -> tuple[dict[int, int], dict[int, int]]:
        starts = {token.start: index for index, token in enumerate(self.tokens)}
        return starts, {token.end: index + 1 for index, token in enumerate(self.tokens)}

    def _range(self, node: Node) -> range:
        starts, ends = self._indices
        return range(starts[node.start], ends[node.end]) if node.start < node.end else range(0)

    def tokens_of(self, node: Node) -> list[Token]:
        indices = self._range(node)
        return self.tokens[indices.start : indices.stop]

    def text_of(self, node: Node) -> str:
        return spelt(self.tokens_of(node))

    def is_macro(self, name: str) -> bool:
        """Whether a name that is left is one that could not be expanded."""
        return name in self._macros and any(
            each.body != (name,) for each in self._macros.definitions(name)
        )

    def hides_braces(self, name: str) -> bool:
        return name in self._macros and "{" in self._macros.behind([name])

    def is_callable_macro(self, name: str) -> bool:
        definitions = self._macros.definitions(name) if name in self._macros else ()
        return any(each.parameters is not None for each in definitions)

    @cached_property
    def hides_grouping(self) -> bool:
        """Whether a macro that could not be expanded may group otherwise than the tree does."""
        following = [*(each.text for each in self.tokens[1:]), ""]
        return self._has_macros and any(
            not _is_one_operand(macro)
            for token, after in zip(self.tokens, following, strict=False)
            if self.is_macro(token.text)
            for macro in self._macros.definitions(token.text)
            if macro.parameters is None or after == "("
        )

    def span(self, node: Node) -> tuple[int, int] | None:
        """The stretch of the source that is just this node, if there is one."""
        if not self._has_macros:
            return node.start, node.end
        indices = self._range(node)
        first, past = indices.start, indices.stop
        while indices and not (span := self._span_of(first, past, node.shape)):
            if not first or [each.text for each in self._neighbours(first, past)] != ["(", ")"]:
                return None
            first, past = first - 1, past + 1
        return span if indices else None

    def _neighbours(self, first: int, past: int) -> list[_Word]:
        return self._words[max(first - 1, 0) : first] + self._words[past : past + 1]

    def _span_of(self, first: int, past: int, shape: Shape) -> tuple[int, int] | None:
        words = self._words[first:past]
        start, end = min(each.start for each in words), max(each.end for each in words)
        again = self._expand([each for each in self._source if start <= each.start < end])
        if [each.text for each in again] != [each.text for each in words]:
            return None
        # A macro may use its argument twice, and with operators that bind it in another way.
        copies = [n for n in range(len(self._words)) if self._words[n : n + len(words)] == words]
        is_enclosed = all(
            each.text in "([,])" for n in copies for each in self._neighbours(n, n + len(words))
        )
        return (start, end) if len(copies) == 1 or shape in _WHOLE_ANYWHERE or is_enclosed else None

    def _expand(self, source: Sequence[Token]) -> list[_Word]:
        plain = [_Word(each.text, each.kind, each.start, each.end) for each in source]
        done: list[_Word] = []
        pending = deque(plain)
        for _ in range(_MOST_WORDS + len(plain)):
            if not pending:
                return done
            word = pending.popleft()
            macro = None if word.text in word.macros else self._only_meaning(word.text)
            replacement = macro and _replacement(word, macro, pending)
            if replacement is None:
                done.append(word)
            else:
                pending.extendleft(reversed(replacement))
        return plain

    def _only_meaning(self, name: str) -> Macro | None:
        definitions = set(self._macros.definitions(name)) if name in self._macros else ()
        if len(definitions) != 1 or name == "NULL":
            return None
        (macro,) = definitions
        return (
            macro if _NOT_IN_EXPRESSIONS.isdisjoint(macro.body) and not macro.makes_words else None
        )


def _replacement(name: _Word, macro: Macro, pending: deque[_Word]) -> list[_Word] | None:
    """Takes the macro's arguments from what is pending."""
    arguments: list[list[_Word]] = []
    end, taken = name.end, 0
    if macro.parameters is not None:
        depth, arguments = 0, [[]]
        for taken, word in enumerate(pending, 1):
            depth += (word.text == "(") - (word.text == ")")
            if depth <= 0:
                end = max(end, word.end)
                break
            if word.text == "," and depth == 1:
                arguments.append([])
            elif taken > 1:
                arguments[-1].append(word)
        if depth or taken < 2 or len(arguments) != max(len(macro.parameters), 1):
            return None
    for _ in range(taken):
        pending.popleft()
    given = dict(zip(macro.parameters or (), arguments, strict=False))
    origin = name.start, end, name.macros | {name.text}
    return [
        each
        for text in macro.body
        for each in given.get(text, [_Word(text, lex(text)[0].kind, *origin)])
    ]


def _is_one_operand(macro: Macro) -> bool:
    tree = parse(lex(" ".join(macro.body)), Names())
    if tree.shape is Shape.UNARY:
        tree = tree.operands[0]
    return tree.shape in _WHOLE_ANYWHERE and tree.path()[0].text not in (macro.parameters or ())


def spelt(tokens: Sequence[Token]) -> str:
    """On one line, with no comments."""
    parts = (" " * (token.start > last.end) + token.text for last, token in pairwise(tokens))
    return tokens[0].text + "".join(parts) if tokens else ""
