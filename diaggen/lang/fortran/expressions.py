"""Parses an expression or an assignment of Fortran, given on one line and with no comments."""

from __future__ import annotations

import re
from collections.abc import Callable

from diaggen.lang.parsing import NotUnderstood, Parser, powers
from diaggen.lang.tokens import Token
from diaggen.lang.trees import Node, Shape

_TOKEN = re.compile(
    r"""(?P<literal>'[^']*'|"[^"]*"|\.(?:true|false)\.(?:_\w+)?)
      | (?P<number>(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[edq][-+]?\d+)?(?:_\w+)?)
      | (?P<name>[a-z_$][\w$]*)
      | (?P<symbol>\.[a-z]+\.|\*\*|[=/<>]=|=>|\(/|/\)|//|\S)""",
    re.VERBOSE | re.IGNORECASE,
)
AS_IN_C = {".eq.": "==", ".ne.": "!=", "/=": "!=", ".lt.": "<", ".le.": "<=", ".gt.": ">"}
AS_IN_C |= {".ge.": ">=", ".and.": "&&", ".or.": "||", ".not.": "!"}
AS_IN_C |= {".true.": "true", ".false.": "false"}
_OF_TRUTHS = {".eqv.": "==", ".neqv.": "!=", ".xor.": "!="}  # which bind more loosely than those


def parse(code: str, is_array: Callable[[str], bool]) -> Node:
    """Brackets after a name that is not known for an array make a CALL, unless they hold a `:`."""
    return _FortranParser(code, is_array).whole()


class _FortranParser(Parser):
    POWERS = powers(" ".join(_OF_TRUTHS), "||", "&&", "== != < <= > >=", "//", "+ -", "* /", "**")
    CLOSERS = {"(": ")", "[": "]", "(/": "/)"}  # noqa: RUF012

    def __init__(self, code: str, is_array: Callable[[str], bool]) -> None:
        tokens = [Token(m.start(), m[0], m.lastgroup or "") for m in _TOKEN.finditer(code)]
        super().__init__(tokens, [AS_IN_C.get(t.text.lower(), t.text.lower()) for t in tokens])
        self._is_array = is_array

    def whole(self) -> Node:
        node = self._item(self._assignment)
        if not self._peek():
            return node
        self._index = self._limit
        return self._node(0, Shape.OPAQUE)

    def _assignment(self) -> Node:
        left = self._binary()
        if self._peek() != "=":
            return left
        return self._node(0, Shape.ASSIGNMENT, self._take(), left, self._item(self._binary))

    def _node(self, first: int, shape: Shape, text: str = "", *operands: Node) -> Node:
        return super()._node(first, shape, _OF_TRUTHS.get(text, text), *operands)

    def _operand(self, weakest: int) -> Node:
        first, word = self._index, self._peek()
        if word in ("+", "-", "!"):  # `-a * b` is `-(a * b)`, and `.not. a == b` is `!(a == b)`
            self._take()
            operand = self._binary(max(weakest, self.POWERS["==" if word == "!" else "*"]))
            return self._node(first, Shape.UNARY, word, operand)
        if word in self.CLOSERS:
            items = self._bracketed(self._binary)
            if word != "(":
                return self._node(first, Shape.LIST, "", *items)
            if len(items) == 2:
                return self._node(first, Shape.LIST, "complex", *items)
            if len(items) == 1:
                return self._node(first, Shape.GROUP, "", *items)
            raise NotUnderstood
        self._take()
        if self._tokens[first].kind in ("number", "literal"):
            return self._node(first, Shape.LITERAL, word)
        if self._tokens[first].kind != "name":
            raise NotUnderstood
        return self._parts(first, self._node(first, Shape.NAME, word))

    def _parts(self, first: int, node: Node) -> Node:
        while self._peek() in ("(", "[", "%"):
            if self._peek() == "%":
                self._take()
                node = self._node(first, Shape.MEMBER, self._name(), node)
            elif self._peek() == "[":  # on another image
                self._index = self._past(self._index)
                node = self._node(first, Shape.OPAQUE)
            else:
                arguments = self._bracketed(self._argument)
                has_section = any(each.shape is Shape.SECTION for each in arguments)
                is_array = has_section or (node.shape is Shape.NAME and self._is_array(node.text))
                shape = Shape.ELEMENT if is_array else Shape.CALL
                node = self._node(first, shape, "", node, *arguments)
        return node

    def _name(self) -> str:
        word = self._take()
        if self._tokens[self._index - 1].kind != "name":
            raise NotUnderstood
        return word

    def _argument(self) -> Node:
        first = self._index
        if self._peek(1) == "=":
            keyword, _ = self._name(), self._take()
            return self._node(first, Shape.KEYWORD, keyword, self._binary())
        parts = [self._bound()]
        while self._peek() == ":" and len(parts) < 3:
            self._take()
            parts.append(self._bound())
        if len(parts) == 1:
            return parts[0]
        stride = parts[2] if len(parts) == 3 else self._node(self._index, Shape.ABSENT)
        return self._node(first, Shape.SECTION, "", parts[0], parts[1], stride)

    def _bound(self) -> Node:
        is_absent = self._peek() in ("", ":", ",")
        return self._node(self._index, Shape.ABSENT) if is_absent else self._binary()
