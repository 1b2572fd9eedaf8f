"""Follows C++ statements and braces closely enough to say where a statement may start.

It sees no headers and expands few macros, so every guess leans towards "a statement may".
"""

from __future__ import annotations

import re
from enum import Enum, auto

from diaggen.source.clexer import CLOSER, RECORD_WORDS, is_name
from diaggen.source.outline import Function, Place

_CONTROL_WORDS = ("if", "for", "while", "switch")
_HEAD_LIMIT = 200
_OPENS_SOMETHING = re.compile("BEGIN|START|KERNEL|FUNC|PROC|ROUTINE|ENTRY")


class Kind(Enum):
    DECLARATIONS = auto()  # a file, namespace or class
    BLOCK = auto()
    INITIALISER = auto()
    GROUP = auto()  # round or square brackets


class Scope:
    """One open bracket. Only the innermost scope is ever changed, so a copy of it is a snapshot."""

    __slots__ = (
        "awaited",
        "closer",
        "depth",
        "function",
        "head",
        "kind",
        "parent",
        "start",
        "vague",
    )

    def __init__(
        self, kind: Kind, closer: str, parent: Scope | None, function: Function | None
    ) -> None:
        self.kind = kind
        self.closer = closer
        self.parent = parent
        self.function = function
        self.depth: int = parent.depth + 1 if parent else 0
        self.head: list[str] = []  # the unfinished statement; a closed bracket is "()", "[]", "{}"
        self.start = 0  # of the head
        self.awaited = ""  # a keyword whose body must come next, or "}while" after a do's body
        self.vague = False  # a macro or an #if hides what came last

    def copy(self) -> Scope:
        twin = Scope(self.kind, self.closer, self.parent, self.function)
        twin.head, twin.start = self.head.copy(), self.start
        twin.awaited, twin.vague = self.awaited, self.vague
        return twin

    def restart(self, awaited: str = "") -> None:
        self.head = []
        self.awaited = awaited
        if self.kind is not Kind.DECLARATIONS:
            self.vague = False


class Scopes:
    def __init__(self, fragment: bool) -> None:
        whole = Function(0, 0, None, False) if fragment else None
        self.top = Scope(Kind.BLOCK if fragment else Kind.DECLARATIONS, "", None, whole)
        self.functions = [whole] if whole else []
        self.balanced = True
        self.loose_statement = False

    def feed(self, token: str, offset: int) -> None:
        top = self.top
        if token in "([":
            self._note(top, offset)
            self.top = Scope(Kind.GROUP, CLOSER[token], top, top.function)
        elif token == "{":
            self._note(top, offset)
            self._open_brace(offset)
        elif token in ")]}":
            self._close(token, offset)
        elif token == ";" or (token == "," and top.kind in (Kind.GROUP, Kind.INITIALISER)):
            if token == ";" and top.kind is Kind.DECLARATIONS and _starts_with_macro(top.head):
                top.vague = True  # the macro may have opened a function
            top.restart()
            top.vague |= token == ";" and top.kind is not Kind.BLOCK and not self._plain(top)
        elif token in ("else", "do"):
            top.restart(awaited=token)
        elif token == ":" and _is_label(top):
            top.restart()
        else:
            self._note(top, offset)
            if len(top.head) > _HEAD_LIMIT:
                del top.head[_HEAD_LIMIT // 2 : -1]
            top.head.append(token)

    def place(self) -> tuple[Place, str]:
        """What a statement would be here, and the keyword that makes it so."""
        top = self.top
        if top.vague:
            return Place.UNKNOWN, ""
        if top.kind is Kind.DECLARATIONS:
            macro = top.head and (_only_macros(top.head) or _starts_with_macro(top.head))
            return (Place.UNKNOWN if macro else Place.OUTSIDE_FUNCTION), ""
        if top.kind is not Kind.BLOCK:
            return (Place.MID_EXPRESSION if top.function else Place.OUTSIDE_FUNCTION), ""
        if top.head:
            return (Place.UNKNOWN if _only_macros(top.head) else Place.MID_EXPRESSION), ""
        if top.awaited == "}while":
            return Place.SPLIT_STATEMENT, "while"
        if top.awaited:
            return Place.BRACELESS_BODY, top.awaited
        return Place.STATEMENT, ""

    @staticmethod
    def _note(scope: Scope, offset: int) -> None:
        if not scope.head:
            scope.start = offset

    @staticmethod
    def _plain(scope: Scope) -> bool:
        """Whether a `;` is at home here, unlike one among a macro's arguments."""
        if scope.kind is Kind.DECLARATIONS:
            return True
        return scope.parent is not None and _control_word(scope.parent.head) != ""

    def _open_brace(self, offset: int) -> None:
        top = self.top
        kind, function = _brace_kind(top), top.function
        if kind is Kind.BLOCK and _opens_function(top):
            on_device = "__global__" in top.head or "__device__" in top.head
            on_device |= function is not None and function.on_device
            function = Function(top.start, offset, function, on_device)
            if not function.parent:
                self.functions.append(function)
        self.top = Scope(kind, "}", top, function)

    def _close(self, token: str, offset: int) -> None:
        inner = self.top
        if inner.closer != token:
            self.balanced = False
            while token == "}" and inner.parent and inner.kind is Kind.GROUP:
                inner = inner.parent
        if inner.closer != token or not inner.parent:
            self.top.restart()
            self.top.vague = True
            return
        outer = self.top = inner.parent.copy()
        if inner.function and inner.function is not outer.function:
            inner.function.end = offset + 1
            outer.vague &= outer.kind is not Kind.DECLARATIONS

        if token == ")" and (word := _control_word(outer.head)):
            outer.restart(awaited=word)
            self.loose_statement |= outer.parent is None
        elif token != "}":
            outer.head.append("()" if token == ")" else "[]")
        elif inner.kind is Kind.INITIALISER or _continues_after_braces(outer):
            outer.head.append("{}")
        else:
            outer.restart(awaited="}while" if outer.awaited == "do" and not outer.head else "")


def _control_word(head: list[str]) -> str:
    if head[-2:] == ["if", "constexpr"]:
        return "if"
    return head[-1] if head and head[-1] in _CONTROL_WORDS else ""


def _is_label(scope: Scope) -> bool:
    head = scope.head
    if scope.kind is Kind.DECLARATIONS:
        return bool(head) and head[-1] in ("public", "protected", "private")
    return scope.kind is Kind.BLOCK and "?" not in head and RECORD_WORDS.isdisjoint(head)


def _only_macros(head: list[str]) -> bool:
    """Whether the text since the last statement may be macros that need no `;`."""
    return all(token == "()" or is_name(token) for token in head)


def _starts_with_macro(head: list[str]) -> bool:
    """Whether a declaration starts like `BEGIN_KERNEL(name) int x` or `BEGIN_KERNEL x[0] = 1`."""
    if len(head) < 3 or not is_name(head[0]) or head[0].startswith("__"):
        return False
    return head[1] == "()" or bool(_OPENS_SOMETHING.search(head[0]))


def _brace_kind(scope: Scope) -> Kind:
    head = _without_template_parameters(scope.head)
    if not head:
        return Kind.INITIALISER if scope.kind is Kind.INITIALISER else Kind.BLOCK
    if head[-1] in ("=", "return"):
        return Kind.INITIALISER
    if "namespace" in head or head[-2:-1] == ["extern"]:
        return Kind.DECLARATIONS
    records = [index for index, token in enumerate(head) if token in RECORD_WORDS]
    if records and "=" not in head:
        rest = head[records[-1] + 1 :]
        if rest[1:2] == ["()"]:
            rest = rest[2:]  # an attribute, such as __align__(16)
        if "()" not in rest and "()" not in head[: records[-1]]:
            return Kind.INITIALISER if "enum" in head else Kind.DECLARATIONS
    return Kind.BLOCK


def _without_template_parameters(head: list[str]) -> list[str]:
    if "template" not in head:
        return head
    kept, depth = [], 0
    for previous, token in zip(["", *head], head, strict=False):
        if token == "<" and (depth or previous == "template"):
            depth += 1
        elif depth and not token.strip(">"):
            depth = max(depth - len(token), 0)
        elif not depth:
            kept.append(token)
    return kept


def _opens_function(scope: Scope) -> bool:
    head = scope.head
    if scope.kind is Kind.DECLARATIONS:
        return not _initialises_member(head)
    lambda_capture = any(
        token == "[]" and not (index and (is_name(head[index - 1]) or head[index - 1] == "[]"))
        for index, token in enumerate(head)
    )
    return scope.function is None or (lambda_capture and not scope.awaited)


def _initialises_member(head: list[str]) -> bool:
    """Whether a brace follows the like of `Grid() : nx`."""
    return ":" in head and "()" in head[: head.index(":")] and head[-1] not in ("()", "{}", "...")


def _continues_after_braces(scope: Scope) -> bool:
    if scope.kind is Kind.DECLARATIONS:
        return _initialises_member(scope.head)
    return scope.kind is not Kind.BLOCK or "=" in scope.head or "return" in scope.head
