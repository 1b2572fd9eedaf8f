"""What the parsers of C's and Fortran's expressions share. They take any tokens, and never fail:
an argument, a subscript or a value that they cannot read becomes an opaque node."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from diaggen.lang.tokens import Token
from diaggen.lang.trees import Node, Shape


class NotUnderstood(Exception):
    pass


def powers(*levels: str) -> dict[str, int]:
    """How tightly each operator binds, from levels that start with the loosest."""
    return {operator: power for power, level in enumerate(levels) for operator in level.split()}


class Parser:
    POWERS: ClassVar[Mapping[str, int]]
    CLOSERS: ClassVar[Mapping[str, str]]

    def __init__(self, tokens: Sequence[Token], words: list[str]) -> None:
        """`words` has each token's text in its usual spelling."""
        self._tokens = tokens
        self._words = words
        self._index = 0
        self._limit = len(tokens)  # the end of the brackets that are being read

    def _operand(self, weakest: int) -> Node:
        """With its prefixes, and all that follows it up to a binary operator."""
        raise NotImplementedError

    def _peek(self, ahead: int = 0) -> str:
        return self._words[self._index + ahead] if self._index + ahead < self._limit else ""

    def _take(self, *expected: str) -> str:
        word = self._peek()
        if not word or (expected and word not in expected):
            raise NotUnderstood
        self._index += 1
        return word

    def _skip(self, word: str) -> None:
        """If it comes next."""
        if self._peek() == word:
            self._index += 1

    def _node(self, first: int, shape: Shape, text: str = "", *operands: Node) -> Node:
        """One that reaches from the token `first` to the last that was taken."""
        end = self._tokens[self._index - 1].end if self._index else 0
        start = self._tokens[first].start if first < self._index else end
        return Node(shape, text, operands, start, end)

    def _binary(self, weakest: int = 0) -> Node:
        first, left = self._index, self._operand(weakest)
        while (power := self.POWERS.get(self._peek(), -1)) >= weakest:
            operator = self._take()
            right = self._binary(power if operator == "**" else power + 1)
            left = self._node(first, Shape.BINARY, operator, left, right)
        return left

    def _item(self, parse: Callable[[], Node]) -> Node:
        """All up to the next comma."""
        first, limit = self._index, self._limit
        try:
            node = parse()
            if self._peek() in ("", ","):
                return node
        except (NotUnderstood, RecursionError):
            pass
        self._limit = limit
        self._index = self._end_of_item(first)
        return self._node(first, Shape.OPAQUE)

    def _end_of_item(self, index: int) -> int:
        while index < self._limit and self._words[index] != ",":
            index = self._past(index)
        return index

    def _items(self, parse: Callable[[], Node]) -> list[Node]:
        items = []
        while self._peek():
            items.append(self._item(parse))
            self._skip(",")
        return items

    def _bracketed(self, parse: Callable[[], Node]) -> list[Node]:
        """The items in the brackets that come next."""
        limit, past = self._limit, self._past(self._index)
        if self._words[past - 1] != self.CLOSERS[self._take(*self.CLOSERS)]:
            raise NotUnderstood
        self._limit = past - 1
        items = self._items(parse)
        self._index, self._limit = past, limit
        return items

    def _past(self, index: int) -> int:
        """The index after a token, or after all that it encloses."""
        depth = 0
        for past in range(index + 1, self._limit + 1):
            word = self._words[past - 1]
            depth += (word in self.CLOSERS) - (word in self.CLOSERS.values())
            if depth <= 0:
                return past
        return self._limit
