"""Reads tokens into statements, along one way through the conditionals."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from diaggen.lang.c import heads
from diaggen.lang.c.lexer import CLOSER, RECORD_WORDS
from diaggen.lang.model import (
    MACRO_ARGUMENT,
    VALUE_BLOCK,
    Function,
    Kind,
    Place,
    Program,
    Statement,
    Surroundings,
)
from diaggen.lang.pragmas import Pragma
from diaggen.lang.tokens import Token

_CONTROLS = {"if": Kind.BRANCH, "switch": Kind.BRANCH, "try": Kind.BRANCH}
_CONTROLS |= {"for": Kind.LOOP, "while": Kind.LOOP, "do": Kind.LOOP}
_CONTINUATIONS = {"if": "else", "try": "catch", "catch": "catch"}
_LONGEST_HEAD = 200
_ACCESS = (["public"], ["protected"], ["private"])


class _Holds(Enum):
    """What a scope is reading."""

    DECLARATIONS = auto()  # a file, namespace or class
    STATEMENTS = auto()
    EXPRESSIONS = auto()  # in brackets, or an initialiser
    # The stages of a control statement:
    CONDITION = auto()
    BODY = auto()
    CONTINUATION = auto()  # it is whole, unless `else` or `catch` follows
    TAIL = auto()  # the `while (...);` of a `do`


@dataclass(slots=True)
class _Scope:
    """An open bracket, or a control statement that has not ended."""

    holds: _Holds
    opener: str  # a bracket, or the keyword of the current clause
    construct: Statement | None
    function: Function | None
    is_from_macro: bool = False
    names: tuple[str, ...] = ()  # of a namespace or a class
    # The unfinished statement in it:
    head: list[str] = field(default_factory=list)
    start: int = 0
    pragmas: tuple[Pragma, ...] = ()
    captures: int | None = None  # where a lambda may have started
    last_bracket: int = 0  # where its last `(` is
    doubt: str = ""  # what hides whether a statement has begun
    old_style_name: str = ""  # of a function whose parameters are being declared, as in K&R
    may_be_function: bool = False  # a macro may have opened one among these declarations

    def restart(self) -> None:
        self.head = []
        self.pragmas = ()
        self.captures = None
        self.doubt = ""


class StatementReader:
    def __init__(self, program: Program, fragment: Function | None) -> None:
        self.is_balanced = True
        self.has_loose_statement = False  # one outside any function
        self._program = program
        holds = _Holds.STATEMENTS if fragment else _Holds.DECLARATIONS
        self._scopes = [_Scope(holds, "", None, fragment)]
        self._previous = ""
        self._recent: list[Surroundings] = []  # those that only `;` has followed so far
        self._after_fallthrough = False
        self._declared_target: Pragma | None = None
        # Shared by all paths, so that a token makes one statement however many of them read it.
        self._latest: dict[Kind, tuple[Token, Statement]] = {}

    @property
    def depth(self) -> int:
        return sum(scope.opener in CLOSER for scope in self._scopes)

    @property
    def is_in_plain_statement(self) -> bool:
        """Whether nothing more of the current statement matters but its `;`."""
        scope = self._scopes[-1]
        return bool(scope.head) and scope.holds in (_Holds.STATEMENTS, _Holds.BODY)

    def copy(self) -> StatementReader:
        twin = copy(self)
        twin._scopes = [replace(scope, head=scope.head.copy()) for scope in self._scopes]
        twin._recent = self._recent.copy()
        return twin

    def shape(self) -> Hashable:
        scopes = ((s.holds, s.opener, bool(s.head), bool(s.doubt)) for s in self._scopes)
        return (*scopes, bool(self._recent))

    def absorb(self, other: StatementReader) -> None:
        self.is_balanced &= other.is_balanced
        self._recent = list(dict.fromkeys(self._recent + other._recent))
        for scope, twin in zip(self._scopes, other._scopes, strict=True):
            scope.pragmas = tuple(dict.fromkeys(scope.pragmas + twin.pragmas))

    def doubt(self, culprit: str) -> None:
        self._end_whole_controls()
        if self._scopes[-1].holds is not _Holds.DECLARATIONS:
            self._scopes[-1].doubt = culprit

    def pragma(self, pragma: Pragma) -> None:
        if pragma.must_lead_block:
            self._judge_recent(Place.AFTER_PRAGMA, f"#pragma {pragma.text}")
        if pragma.is_like("omp (begin |end )?declare target$"):
            self._declared_target = pragma if pragma.marks_routine else None
        elif not pragma.stands_alone or pragma.is_like(r"acc routine(?!\()"):
            self._end_whole_controls()
            self._scopes[-1].pragmas += (pragma,)

    def read(self, token: Token) -> None:
        word = token.text
        if self._recent:
            self._look_back(word)
        if self._scopes[-1].holds is not _Holds.CONTINUATION or not self._continue_control(word):
            _READERS.get(word, StatementReader._extend_head)(self, token)
        self._previous = word

    def surroundings(self) -> Surroundings:
        """Those of the place after the last token. The next tokens may yet change them."""
        scope = self._open_scope()
        place, culprit = self._place_in(scope)
        found = Surroundings(place, scope.function, scope.construct, culprit)
        self._recent.append(found)
        return found

    def _open_scope(self) -> _Scope:
        """The scope that the next statement is in, unless an `else` comes first."""
        if self._scopes[-1].holds is not _Holds.CONTINUATION:
            return self._scopes[-1]
        for scope in reversed(self._scopes):
            if scope.holds not in (_Holds.CONTINUATION, _Holds.BODY) or scope.opener == "do":
                return scope
        raise AssertionError("the outermost scope is no control statement")

    def _place_in(self, scope: _Scope) -> tuple[Place, str]:
        head = scope.head
        governing = [pragma for pragma in scope.pragmas if not pragma.stands_alone]
        is_tail = scope.holds is _Holds.TAIL or scope is not self._scopes[-1]
        if scope.opener == "do" and is_tail and not head:
            return Place.SPLIT_STATEMENT, "while"
        if scope.doubt:
            return Place.UNCERTAIN, scope.doubt
        if scope.holds in (_Holds.EXPRESSIONS, _Holds.CONDITION):
            is_inside = scope.function or self._scopes[0].may_be_function
            return (Place.MID_EXPRESSION if is_inside else Place.OUTSIDE_FUNCTION), ""
        if head and heads.is_only_macros(head):
            return Place.UNCERTAIN, [word for word in head if word != heads.ROUND][-1]
        may_be_function = scope.may_be_function or heads.may_open_function(head)
        if scope.holds is _Holds.DECLARATIONS and not may_be_function:
            return Place.OUTSIDE_FUNCTION, ""
        if head:
            return Place.MID_EXPRESSION, ""
        if scope.holds is _Holds.BODY:
            return Place.BRACELESS_BODY, scope.opener
        if governing:
            place = Place.AFTER_PRAGMA if any(p.is_known for p in governing) else Place.UNCERTAIN
            return place, f"#pragma {governing[-1].text}"
        return (Place.UNSCOPED if scope.holds is _Holds.DECLARATIONS else Place.STATEMENT), ""

    def _look_back(self, word: str) -> None:
        """Settle what depends on the token after a place."""
        for found in self._recent:
            found.ends_labelled_block = self._previous == ":" and word == "}"
        if word in ("else", "catch", "__label__"):
            self._judge_recent(Place.SPLIT_STATEMENT, word)
        elif word in ("case", "default") and self._after_fallthrough:
            self._judge_recent(Place.AFTER_PRAGMA, "[[fallthrough]]")
        elif word == ";" and self._scopes[-1].is_from_macro:
            # With probes off the `;` is the body, so a macro of the user's may guard a probe.
            self._judge_recent(Place.UNCERTAIN, self._scopes[-1].opener, Place.BRACELESS_BODY)
        elif word == "}":
            block = self._open_scope().construct
            if block and block.keyword == VALUE_BLOCK:
                self._judge_recent(Place.UNCERTAIN, VALUE_BLOCK)
        if word != ";":
            self._recent = []

    def _judge_recent(self, place: Place, culprit: str, was: Place = Place.STATEMENT) -> None:
        for found in self._recent:
            if found.place in (was, Place.UNSCOPED):
                found.place, found.culprit = place, culprit

    def _extend_head(self, token: Token) -> None:
        scope = self._scopes[-1]
        if scope.holds is _Holds.CONDITION:
            if token.text in ("constexpr", "consteval", "!") and scope.construct:
                scope.construct.keyword = "if constexpr"
                return
            scope.holds = _Holds.BODY  # a macro is the condition, brackets and all
        if not scope.head:
            scope.start = token.start
        elif len(scope.head) > _LONGEST_HEAD:
            del scope.head[_LONGEST_HEAD // 2 : -1]
        scope.head.append(token.text)

    def _read_equals(self, token: Token) -> None:
        self._scopes[-1].captures = None  # they were a structured binding
        self._extend_head(token)

    def _read_comma(self, token: Token) -> None:
        if self._scopes[-1].holds is _Holds.EXPRESSIONS:
            self._scopes[-1].restart()
        else:
            self._extend_head(token)

    def _read_colon(self, token: Token) -> None:
        scope = self._scopes[-1]
        head = scope.head
        if scope.holds is _Holds.DECLARATIONS and head[-1:] in _ACCESS:
            scope.restart()
        elif scope.holds in (_Holds.STATEMENTS, _Holds.BODY) and heads.is_label(head):
            # A label is part of its statement, so whatever awaited one still does.
            if len(head) > 1 and head[0] != "case":
                scope.doubt = head[0]
            scope.head = []
            self._after_fallthrough = False
        else:
            self._extend_head(token)

    def _read_semicolon(self, token: Token) -> None:
        scope = self._scopes[-1]
        if scope.holds is _Holds.DECLARATIONS:
            scope.may_be_function |= heads.may_open_function(scope.head)
            scope.old_style_name = heads.old_style_name(scope.head) or scope.old_style_name
        if scope.head and scope.holds not in (_Holds.TAIL, _Holds.EXPRESSIONS):
            self._statement(token, Kind.SIMPLE, "", scope.start).end = token.start + 1
        self._after_fallthrough = scope.head in ([heads.ATTRIBUTE], ["__attribute__", heads.ROUND])
        self._end_statement(token.start + 1)

    def _read_control(self, token: Token) -> None:
        scope, word = self._scopes[-1], token.text
        if scope.holds is _Holds.TAIL or (word == "try" and scope.holds is _Holds.DECLARATIONS):
            self._extend_head(token)
            return
        if scope.holds is _Holds.CONDITION:
            scope.holds = _Holds.BODY
        self.has_loose_statement |= len(self._scopes) == 1 and word != "do"
        construct = self._statement(token, _CONTROLS[word], word, token.start)
        scope.may_be_function |= bool(scope.head)
        scope.restart()
        holds = _Holds.BODY if word in ("do", "try") else _Holds.CONDITION
        self._scopes.append(_Scope(holds, word, construct, scope.function, token.kind == "macro"))

    def _read_stray_else(self, token: Token) -> None:
        """A macro or another file holds its `if`."""
        construct = self._statement(token, Kind.BRANCH, "if", token.start)
        self._scopes.append(_Scope(_Holds.BODY, "else", construct, construct.function))

    def _continue_control(self, word: str) -> bool:
        """Whether a token starts the next clause of a statement that could have ended."""
        while self._scopes[-1].holds is _Holds.CONTINUATION:
            scope = self._scopes[-1]
            if word == _CONTINUATIONS[scope.opener]:
                scope.opener = word
                scope.holds = _Holds.BODY if word == "else" else _Holds.CONDITION
                return True
            assert scope.construct
            self._scopes.pop()
            self._end_statement(scope.construct.end)
        return False

    def _end_whole_controls(self) -> None:
        self._continue_control("")

    def _end_statement(self, end: int) -> None:
        """End the current statement, and each control statement that it was the body of."""
        while True:
            scope = self._scopes[-1]
            scope.restart()
            if scope.holds is _Holds.EXPRESSIONS and self._scopes[-2].holds is not _Holds.CONDITION:
                scope.doubt = MACRO_ARGUMENT
            if scope.holds not in (_Holds.CONDITION, _Holds.BODY, _Holds.TAIL):
                return
            assert scope.construct
            scope.construct.end = end
            if scope.opener in _CONTINUATIONS:
                scope.holds = _Holds.CONTINUATION
                return
            if scope.opener == "do" and scope.holds is _Holds.BODY:
                scope.holds = _Holds.TAIL
                return
            self._scopes.pop()

    def _statement(self, token: Token, kind: Kind, keyword: str, start: int) -> Statement:
        scope = self._scopes[-1]
        made_by, statement = self._latest.get(kind, (None, None))
        if statement is None or made_by is not token:
            function = self._function_opened(token) if kind is Kind.BLOCK else None
            statement = Statement(kind, keyword, start, scope.construct, function or scope.function)
            self._program.add(statement)
            self._latest[kind] = token, statement
        if scope.pragmas:
            statement.pragmas += scope.pragmas
            scope.pragmas = ()
        return statement

    def _function_opened(self, brace: Token) -> Function | None:
        scope = self._scopes[-1]
        qualifiers = frozenset(scope.head)
        if scope.captures is not None and (scope.function or "=" in scope.head):
            function = Function("", scope.captures, brace.start, scope.function, qualifiers)
            function.is_lambda = True
        elif scope.holds is _Holds.DECLARATIONS or scope.function is None:
            start = scope.start if scope.head else brace.start
            name = heads.function_name(scope.head) if scope.head else scope.old_style_name
            scope.old_style_name = ""
            function = Function(name, start, brace.start, scope.function, qualifiers)
            around = (name for each in self._scopes for name in each.names)
            function.owners = (*around, *heads.function_qualifiers(scope.head))
        else:
            return None
        marks = (pragma for pragma in scope.pragmas if pragma.marks_routine)
        function.offloaded_by = next(marks, self._declared_target)
        if not function.parent:
            self._program.functions.append(function)
        return function

    def _open_bracket(self, token: Token) -> None:
        scope = self._scopes[-1]
        if not scope.head:
            scope.start = token.start
        if token.text == "[" and self._previous != "[" and heads.may_start_lambda(scope.head):
            scope.captures = token.start
        elif token.text == "(":
            scope.last_bracket = token.start
        inner = _Scope(_Holds.EXPRESSIONS, token.text, scope.construct, scope.function)
        self._scopes.append(inner)

    def _open_brace(self, token: Token) -> None:
        scope = self._scopes[-1]
        if scope.holds is _Holds.CONDITION:
            scope.holds = _Holds.BODY
        is_operand = scope.holds is _Holds.EXPRESSIONS and scope.opener == "("
        if (
            scope.function
            and scope.captures is None
            and heads.ends_in_macro_lambda(scope.head, is_operand)
        ):
            scope.captures = scope.last_bracket
        kind = self._brace_kind(scope)
        keyword = VALUE_BLOCK if self._previous == "(" and kind is Kind.BLOCK else "{"
        if kind is Kind.SCOPE:
            keyword = next((word for word in reversed(scope.head) if word in RECORD_WORDS), "{")
        construct = self._statement(token, kind, keyword, token.start)
        if not scope.head:
            scope.start = token.start
        scope.captures = None
        holds = {Kind.BLOCK: _Holds.STATEMENTS, Kind.SCOPE: _Holds.DECLARATIONS}
        inner = _Scope(holds.get(kind, _Holds.EXPRESSIONS), "{", construct, construct.function)
        if kind is Kind.SCOPE:
            inner.names = heads.scope_names(scope.head)
        self._scopes.append(inner)

    @staticmethod
    def _brace_kind(scope: _Scope) -> Kind:
        if scope.captures is not None:
            return Kind.BLOCK
        if scope.head:
            in_function = scope.holds is not _Holds.DECLARATIONS
            return heads.brace_kind(scope.head, in_function)
        in_initialiser = scope.holds is _Holds.EXPRESSIONS and scope.opener == "{"
        return Kind.INITIALISER if in_initialiser else Kind.BLOCK

    def _close_bracket(self, token: Token) -> None:
        depth = self._depth_closed_by(token.text)
        if depth is None:
            self.is_balanced = False
            self._scopes[-1].restart()
            return
        inner = self._scopes[depth]
        del self._scopes[depth:]
        outer = self._scopes[-1]
        if token.text == "}":
            self._close_brace(inner, token.start + 1)
        elif outer.holds is _Holds.CONDITION:
            outer.holds = _Holds.BODY
        elif token.text == ")":
            outer.head.append(heads.ROUND)
        elif inner.head == [heads.SQUARE] and self._previous == "]":
            outer.head.append(heads.ATTRIBUTE)
            if outer.head.count(heads.SQUARE) == 0:
                outer.captures = None
        else:
            outer.head.append(heads.SQUARE)

    def _depth_closed_by(self, closer: str) -> int | None:
        for depth in range(len(self._scopes) - 1, 0, -1):
            opener = self._scopes[depth].opener
            if CLOSER.get(opener) == closer:
                return depth
            if opener in CLOSER:
                self.is_balanced = False
                if closer != "}":
                    break
        return None

    def _close_brace(self, inner: _Scope, end: int) -> None:
        outer, construct = self._scopes[-1], inner.construct
        assert construct
        construct.end = end
        function = inner.function if inner.function is not outer.function else None
        if function:
            function.end = end
            outer.may_be_function = False
        is_operand = outer.holds is _Holds.EXPRESSIONS or (function and function.is_lambda)
        if is_operand and not function and heads.is_unfinished(inner.head):
            construct.kind = Kind.INITIALISER  # `f({1, 2})`, which started like a macro's block
        is_record = construct.keyword in RECORD_WORDS
        if is_operand or is_record or construct.kind is Kind.INITIALISER:
            outer.head.append(heads.CURLY)
        else:
            self._end_statement(end)


_READERS: dict[str, Callable[[StatementReader, Token], None]] = {
    **dict.fromkeys(_CONTROLS, StatementReader._read_control),
    **dict.fromkeys("([", StatementReader._open_bracket),
    **dict.fromkeys(")]}", StatementReader._close_bracket),
    "{": StatementReader._open_brace,
    ";": StatementReader._read_semicolon,
    ":": StatementReader._read_colon,
    ",": StatementReader._read_comma,
    "=": StatementReader._read_equals,
    "else": StatementReader._read_stray_else,
}
