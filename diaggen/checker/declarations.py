"""Which names a function declares, and how far each declaration reaches."""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise

from diaggen.source.clexer import CLOSER, QUALIFIERS, STATEMENT_WORDS, TOKEN, TYPE_WORDS, is_name
from diaggen.source.outline import Function

_AFTER_DECLARATOR = ("=", ";", ",", "[", ":", "{", "(")


def names_in(text: str) -> set[str]:
    """The names in some code and its macros, other than the parameters of prototypes."""
    names: set[str] = set()
    depth = 0
    for match in TOKEN.finditer(text):
        token = match[0]
        if match.lastgroup == "directive" and "include" not in token[:20]:
            names.update(filter(is_name, (m[0] for m in TOKEN.finditer(token.replace("#", " ")))))
        elif match.lastgroup == "name" and depth <= 0:
            names.add(token)
        elif token == "(":
            before = text[max(match.start() - 40, 0) : match.start()].split()
            declares = text.startswith("*", match.end()) or (before and before[-1].isupper())
            depth += depth > 0 or not declares  # (*pointer)(...), or a macro that may declare
        elif token == ")":
            depth = max(depth - 1, 0)
    return set(filter(is_name, names))


class _Reach:
    """The stretch of text in which a scope's declarations hold."""

    def __init__(self, end: int, closer: str) -> None:
        self.end = end
        self.closer = closer
        self.head: _Reach | None = None  # of a `for` or `if`: it ends when this body does


class Locals:
    def __init__(self, text: str, function: Function) -> None:
        assert function.end is not None
        self._end = function.end
        self._declared: dict[str, list[tuple[int, _Reach]]] = defaultdict(list)
        self._used: dict[str, list[int]] = defaultdict(list)
        self._outer: dict[str, bool] = {}
        header = TOKEN.finditer(text, function.start, function.body)
        self._parameters = {match[0] for match in header if is_name(match[0])}
        body = TOKEN.finditer(text, function.body, function.end)
        kinds = ("name", "number", "literal", "symbol")
        self._read([(match[0], match.start()) for match in body if match.lastgroup in kinds])
        self.names = {*self._parameters, *self._declared, *self._used}

    def declaration(self, name: str) -> int | None:
        return self._declared[name][0][0] if name in self._declared else None

    def is_visible(self, name: str, offset: int) -> bool:
        if name in self._parameters or self._covers(name, offset):
            return True
        # If the function's own code uses it with no declaration, it comes from outside.
        if name not in self._outer:
            self._outer[name] = any(not self._covers(name, use) for use in self._used.get(name, ()))
        return self._outer[name]

    def _covers(self, name: str, offset: int) -> bool:
        declarations = self._declared.get(name, ())
        return any(start < offset < reach.end for start, reach in declarations)

    def _read(self, code: list[tuple[str, int]]) -> None:
        scopes = [_Reach(self._end, "")]
        closed_head: _Reach | None = None
        prefix: list[str] | None = []  # the statement so far, while it could be a type
        list_depth = -1  # how deep the brackets are, in a declaration that a comma may continue
        previous = ""
        for (token, offset), (following, _) in pairwise(code):
            if is_name(token) and previous not in (".", "->", "::"):
                listed = list_depth == len(scopes) and previous == ","
                if following in _AFTER_DECLARATOR and (listed or _is_type(prefix)):
                    self._declared[token].append((offset, scopes[-1]))
                    list_depth = len(scopes)
                else:
                    self._used[token].append(offset)

            if token in CLOSER:
                scopes.append(_Reach(self._end, CLOSER[token]))
                scopes[-1].head = closed_head if token == "{" and previous == ")" else None
            elif token == scopes[-1].closer:
                closed = scopes.pop()
                # A head with no braces after it keeps its reach, which errs towards silence.
                closed_head = closed if token == ")" else None
                if token == "}":
                    closed.end = offset
                    if closed.head and following != "else":
                        closed.head.end = offset

            if token in ";{}" or (token == "(" and previous == "for"):
                prefix = []
                list_depth = -1 if token == ";" else list_depth
            elif prefix is not None:
                prefix = [*prefix, token] if len(prefix) < 12 and _may_be_in_type(token) else None
            previous = token


def _may_be_in_type(token: str) -> bool:
    return token in ("*", "&", "::") or (token.isidentifier() and token not in STATEMENT_WORDS)


def _is_type(prefix: list[str] | None) -> bool:
    if not prefix or prefix[0] in ("*", "&"):
        return False
    # An upper-case word may be a macro that opens a loop, as in `FOR_K x = 1`.
    return any(
        word in TYPE_WORDS or word in QUALIFIERS or (is_name(word) and not word.isupper())
        for word in prefix
    )
