"""Parses an expression of C, C++ or CUDA, before preprocessing and with no headers read.

So a name may be a type or a value. Where that decides the tree and is not known, as in `(n) - x`,
the code is opaque, and not guessed at.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from diaggen.lang.c import templates
from diaggen.lang.c.lexer import (
    ASSIGNING,
    CLOSER,
    MEMBER_ACCESS,
    QUALIFIERS,
    RECORD_WORDS,
    SPELT_OUT,
    TYPE_WORDS,
    is_name,
)
from diaggen.lang.parsing import NotUnderstood, Parser, powers
from diaggen.lang.tokens import Token
from diaggen.lang.trees import Node, Shape

STEPPING = ("++", "--")
_PREFIXES = {"*": Shape.DEREFERENCE, "&": Shape.ADDRESS}
_PREFIXES |= dict.fromkeys("+-!~", Shape.UNARY) | dict.fromkeys(STEPPING, Shape.STEP_BEFORE)
_NAMED_CASTS = ("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast")
_UNEVALUATED = ("sizeof", "alignof", "_Alignof", "__alignof__", "offsetof", "noexcept")
_BEFORE_MEMBER = (*MEMBER_ACCESS, "template")
_ONLY_IN_TYPES = TYPE_WORDS | QUALIFIERS | RECORD_WORDS | {"typename", "decltype", "typeof"}


class Names(NamedTuple):
    """What is known of the names around an expression."""

    variables: Container[str] = ()
    types: Container[str] = ()


def parse(tokens: Sequence[Token], names: Names) -> Node:
    return _CParser(tokens, names).whole()


class _CParser(Parser):
    POWERS = powers("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<=>", "<< >>", "+ -", "* / %")
    CLOSERS = CLOSER

    def __init__(self, tokens: Sequence[Token], names: Names) -> None:
        super().__init__(tokens, [SPELT_OUT.get(each.text, each.text) for each in tokens])
        self._names = names

    def whole(self) -> Node:
        return self._sequence(0, self._items(self._assignment))

    def _sequence(self, first: int, items: list[Node]) -> Node:
        shape = Shape.SEQUENCE if items else Shape.OPAQUE
        return items[0] if len(items) == 1 else self._node(first, shape, "", *items)

    def _end_of_item(self, index: int) -> int:
        return index + templates.list_items(self._words[index : self._limit])[0].stop

    def _assignment(self) -> Node:
        first, left = self._index, self._binary()
        if self._peek() in ASSIGNING:
            operator = self._take()
            return self._node(first, Shape.ASSIGNMENT, operator, left, self._item(self._assignment))
        if self._peek() == "?":
            self._take()
            if_so = self._assignment()
            self._take(":")
            return self._node(first, Shape.CHOICE, "", left, if_so, self._assignment())
        return left

    def _operand(self, weakest: int = 0) -> Node:
        first, word = self._index, self._peek()
        if word in _PREFIXES:
            text = "" if self._take() == "&" else word
            return self._node(first, _PREFIXES[word], text, self._operand())
        if word == "(" and self._is_cast():
            self._index = self._past(first)
            kind = self._spelling(first + 1, self._index - 1)
            if self._peek() == "{":
                return self._suffixes(first, self._list(first, kind))
            return self._node(first, Shape.CAST, kind, self._operand())
        return self._suffixes(first, self._primary())

    def _is_cast(self) -> bool:
        past = self._past(self._index)
        inside, following = self._words[self._index + 1 : past - 1], self._peek(past - self._index)
        if not inside or not following:
            return False
        if inside[-1] in ("*", "&", "&&") or inside[1:4] == ["(", "*", ")"]:
            return True
        if inside[0] in _ONLY_IN_TYPES:  # but `(float(x) + 1)` is a value
            return inside[0] not in TYPE_WORDS or inside[1:2] not in (["("], ["{"])
        outer = [inside[index] for index in templates.outside_arguments(inside)]
        is_one_name = all(each in ("::", "<") or is_name(each) for each in outer)
        if not is_one_name or (outer[-1] != "<" and "<" in outer and outer[-2] != "::"):
            return False
        name = [each for each in outer if is_name(each)][-1:]
        if not name or name[0] in self._names.variables:
            return False
        if following not in ("+", "-", "*", "&", *STEPPING):
            return following in ("(", "{", "!", "~", "::") or self._starts_value(past)
        if name[0] in self._names.types or name[0].endswith("_t"):
            return True
        raise NotUnderstood

    def _starts_value(self, index: int) -> bool:
        is_value = self._tokens[index].kind in ("name", "number", "literal")
        return is_value and self._words[index] not in self.POWERS

    def _primary(self) -> Node:
        first, word = self._index, self._peek()
        if word == "(" and self._peek(1) == "{":  # GNU's statement expression
            self._index = self._past(first)
            return self._node(first, Shape.OPAQUE)
        if word == "(":
            inner = self._sequence(first + 1, self._bracketed(self._assignment))
            return self._node(first, Shape.GROUP, "", inner)
        if word == "{":
            return self._list(first, "")
        if word in _UNEVALUATED:
            self._take()
            if self._peek() == "(":
                self._index = self._past(self._index)
            else:
                self._operand()
            return self._node(first, Shape.NAME, self._spelling(first, self._index))
        if word in ("true", "false", "nullptr") or self._is_literal():
            self._take()
            while self._is_literal() and self._peek().endswith('"'):
                self._take()
            return self._node(first, Shape.LITERAL, self._spelling(first, self._index))
        return self._named(first)

    def _is_literal(self) -> bool:
        return bool(self._peek()) and self._tokens[self._index].kind in ("number", "literal")

    def _named(self, first: int) -> Node:
        name = self._take() if self._peek() in TYPE_WORDS else self._qualified_name()
        if self._peek() == "{":
            return self._list(first, name)
        is_named_cast = self._words[first] in _NAMED_CASTS
        is_type = is_named_cast or name in TYPE_WORDS or name in self._names.types
        if is_type and self._peek() == "(":
            kind = name.partition("<")[2][:-1] if is_named_cast else name
            values = self._bracketed(self._assignment)
            return self._node(first, Shape.CAST if len(values) == 1 else Shape.LIST, kind, *values)
        if name in TYPE_WORDS:
            raise NotUnderstood
        return self._node(first, Shape.NAME, name)

    def _qualified_name(self) -> str:
        first = self._index
        self._skip("::")
        while True:
            self._skip("template")
            word = self._take()
            if not is_name(word):
                raise NotUnderstood
            if word == "operator":
                self._skip_operator()
            elif word == "decltype" and self._peek() == "(":
                self._index = self._past(self._index)
            if self._peek() == "<":
                self._skip_template_arguments()
            if self._peek() != "::":
                return self._spelling(first, self._index)
            self._take()

    def _skip_operator(self) -> None:
        """The `[]` of `a.operator[](i)`."""
        if not self._peek() or self._peek().isidentifier():  # a conversion, or `new`
            raise NotUnderstood
        self._index = self._past(self._index)

    def _skip_template_arguments(self) -> None:
        """Unless they look more like comparisons, as in `a < b && c > (d)`."""
        name = self._words[self._index - 1]
        is_member = self._index > 1 and self._words[self._index - 2] in _BEFORE_MEMBER
        if name in self._names.variables and not is_member:
            return
        stops = () if name in _NAMED_CASTS else templates.UNLIKE_ARGUMENTS | {"&&"}
        end = templates.partner(self._words, self._index, stops)
        if end is None or end >= self._limit:
            return
        following = self._peek(end + 1 - self._index)
        is_operand = following in _PREFIXES or (following and self._starts_value(end + 1))
        if templates.are_balanced(self._words[self._index : end + 1]) and not is_operand:
            self._index = end + 1

    def _list(self, first: int, kind: str) -> Node:
        return self._node(first, Shape.LIST, kind, *self._bracketed(self._assignment))

    def _suffixes(self, first: int, node: Node) -> Node:
        while True:
            word = self._peek()
            if word in ("(", "["):
                shape = Shape.CALL if word == "(" else Shape.ELEMENT
                node = self._node(first, shape, "", node, *self._bracketed(self._assignment))
            elif word in (".", "->"):
                if self._take() == "->":
                    node = self._node(first, Shape.DEREFERENCE, "->", node)
                node = self._node(first, Shape.MEMBER, self._qualified_name(), node)
            elif word in STEPPING:
                node = self._node(first, Shape.STEP_AFTER, self._take(), node)
            else:
                return node

    def _spelling(self, first: int, past: int) -> str:
        """With a space only between two words."""
        text = ""
        for word in self._words[first:past]:
            joins_words = text and (text[-1] + word[0]).replace("_", "x").isalnum()
            text += f" {word}" if joins_words else word
        return text
