"""Reads rendered C for its outline, following each branch of the preprocessor's conditionals."""

from __future__ import annotations

import re

from diaggen.source.clexer import MARKER, TOKEN, split_directive, tokens
from diaggen.source.cscopes import Kind, Scope, Scopes
from diaggen.source.outline import Outline, Place, Spot
from diaggen.source.text import LINE_END

_LOOP_PRAGMA = re.compile(
    r"\s*(?:(?:no|GCC\s+)?unroll|(?:GCC\s+)?ivdep|clang\s+loop|(?:omp|acc)\b.*\b(?:for|loop|simd))"
)
_DEFINITION = re.compile(r"\s*(\w+)(?:\([^)]*\))?(.*)", re.DOTALL)
# Macros that must be set before any system header is read, or before the runtime is.
_FEATURE_TEST = re.compile(r"_[A-Z_]\w*|NOMINMAX|WIN32_LEAN_AND_MEAN")
_RUNTIME_SWITCHES = ("DEBUGOUTPUT", "DIAG_RECORD")


class _Conditional:
    def __init__(self, entry: Scope, line: str) -> None:
        self.entry = entry
        self.line = line  # the directive that opened the current branch
        self.exits: list[Scope] = []

    @property
    def disabled(self) -> bool:
        word, condition = split_directive(self.line)
        return word in ("if", "elif") and tokens(condition) == ["0"]


class _Reader:
    def __init__(self, text: str, fragment: bool) -> None:
        self.text = text
        self.outline = Outline()
        self.scopes = Scopes(fragment)
        self.conditionals: list[_Conditional] = []
        self.disabled = False
        self.brace_macros: dict[str, list[str]] = {}
        self.waiting: list[Spot] = []  # markers that have not yet seen the token after them
        self.previous = ""
        self.in_preamble = True
        self.runtime_must_follow = False

    def read(self) -> Outline:
        for match in TOKEN.finditer(self.text):
            kind, token, offset = match.lastgroup, match[0], match.start()
            if kind == "marker":
                self._marker(offset)
                continue
            if kind in ("comment", "literal", "directive", "splice"):
                self._look_inside(token, offset, kind)
                if kind == "directive":
                    self._directive(token, match.end())
                if kind != "literal":
                    continue
            if self.disabled:
                continue
            if self.waiting:
                self._settle(token)
            self.in_preamble = False
            self.previous = token
            for expanded in self.brace_macros.get(token) or (token,):
                self.scopes.feed(expanded, offset)
        return self._finish()

    def _marker(self, offset: int) -> None:
        place, keyword = (Place.DISABLED, "") if self.disabled else self.scopes.place()
        if place is Place.STATEMENT and self.previous == "#pragma":
            place = Place.AFTER_PRAGMA
        spot = Spot(offset, place, self.scopes.top.function, keyword)
        self.outline.spots.append(spot)
        if not self.disabled:
            self.waiting.append(spot)

    def _settle(self, following: str) -> None:
        for spot in self.waiting:
            spot.ends_labelled_block = self.previous == ":" and following == "}"
            if following in ("else", "catch") and spot.place is Place.STATEMENT:
                spot.place, spot.keyword = Place.SPLIT_STATEMENT, following
        if following != ";":
            self.waiting = []

    def _look_inside(self, token: str, offset: int, kind: str) -> None:
        if "\n" in token or "\r" in token:
            self.outline.sealed.append((offset, offset + len(token)))
        if token.isascii():
            return
        comments = []
        if kind == "directive":
            comments = [m.span() for m in TOKEN.finditer(token, 1) if m.lastgroup == "comment"]
        for marker in MARKER.finditer(token):
            place = Place.STRING if kind == "literal" else Place.DIRECTIVE
            if kind == "comment" or any(start <= marker.start() < end for start, end in comments):
                place = Place.COMMENT
            elif self.disabled:
                place = Place.DISABLED
            self.outline.spots.append(Spot(offset + marker.start(), place))

    def _directive(self, line: str, end: int) -> None:
        word, rest = split_directive(line)
        if word.startswith(("if", "el", "endif")):
            self._conditional(word, line)
        elif self.disabled:
            pass
        elif word in ("define", "undef") and (definition := _DEFINITION.match(rest)):
            self._define(definition[1], definition[2])
        elif word == "pragma" and _LOOP_PRAGMA.match(rest):
            self.previous = "#pragma"
        elif word == "include":
            self.in_preamble = False
            self.scopes.top.vague |= self.scopes.top.kind is not Kind.DECLARATIONS
        if self.runtime_must_follow and not self.conditionals:
            self.runtime_must_follow = False
            if not self.scopes.top.parent and not any(s.function for s in self.outline.spots):
                line_end = LINE_END.match(self.text, end)
                self.outline.preamble_end = line_end.end() if line_end else end

    def _define(self, name: str, body: str) -> None:
        if name in _RUNTIME_SWITCHES or (self.in_preamble and _FEATURE_TEST.fullmatch(name)):
            self.runtime_must_follow = True
        self.brace_macros.pop(name, None)
        if body.count("{") != body.count("}"):
            code = tokens(body.replace("#", " "))
            if code.count("{") != code.count("}"):
                self.brace_macros[name] = code

    def _conditional(self, word: str, line: str) -> None:
        if word.startswith("if"):
            self.conditionals.append(_Conditional(self.scopes.top.copy(), line))
        elif self.conditionals:
            current = self.conditionals[-1]
            if not current.disabled:
                current.exits.append(self.scopes.top)
            if word == "endif":
                self._merge(self.conditionals.pop())
            else:
                current.line = line
                self.scopes.top = current.entry.copy()
                self.waiting = []
        self.disabled = any(conditional.disabled for conditional in self.conditionals)

    def _merge(self, conditional: _Conditional) -> None:
        """Go on from the first branch, in doubt if the others end differently."""
        exits = conditional.exits
        if split_directive(conditional.line)[0] != "else":
            exits.append(conditional.entry)
        top = self.scopes.top = exits[0]
        if top.kind is not Kind.DECLARATIONS:
            top.vague |= len({(bool(end.head), end.awaited, end.vague) for end in exits}) > 1
        if len({end.depth for end in exits}) > 1 and any(end.function for end in exits):
            self.scopes.balanced = False

    def _finish(self) -> Outline:
        if not self.scopes.balanced or self.scopes.top.parent:
            for spot in self.outline.spots:
                if spot.place is Place.OUTSIDE_FUNCTION:
                    spot.place = Place.UNKNOWN
        self.outline.functions = self.scopes.functions
        self.outline.looks_like_fragment = self.scopes.loose_statement or not self.scopes.functions
        return self.outline


def outline_c(text: str, fragment: bool = False) -> Outline:
    outline = _Reader(text, fragment).read()
    if fragment:
        outline.functions[0].end = len(text)
    return outline
