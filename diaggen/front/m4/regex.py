"""The patterns of `regexp` and `patsubst`: Emacs's syntax, of which the longest match wins."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from diaggen.front.m4.text import check_size

_FLAGS = re.ASCII | re.MULTILINE
_CLASSES = {letter: "\\" + letter for letter in "wWsS"}
_ANCHORS = {
    "<": r"(?<!\w)(?=\w)",
    ">": r"(?<=\w)(?!\w)",
    "b": r"\b",
    "B": r"(?!\b)",
    "`": r"\A",
    "'": r"\Z",
}
_TOKEN = re.compile(r"\\.?|\[\^?\]?(?:\[\..\.\]|\[=.=\]|[^]])*\]?|.", re.DOTALL)
_MEMBER = r"(?:\[\.(.)\.\]|\[=(.)=\]|(.))"
_RANGE = re.compile(f"{_MEMBER}(?:-{_MEMBER})?", re.DOTALL)
_ESCAPE = re.compile(r"\\(.?)", re.DOTALL)

# Maps the offsets at which a part of a pattern may start to those at which it may then end.
_Step = Callable[[str, set[int]], set[int]]


class Malformed(Exception):
    """Says what is wrong, as the end of a sentence about the pattern."""


class _Part(NamedTuple):
    source: str  # in Python's syntax
    step: _Step


class Match(NamedTuple):
    start: int
    end: int
    groups: tuple[str, ...]  # the first is the whole

    def expand(self, replacement: str, warn: Callable[[str], None]) -> str:
        def value(escape: re.Match[str]) -> str:
            letter = escape[1].replace("&", "0")
            if not letter:
                warn("the backslash that ends this replacement is ignored")
            if not "0" <= letter <= "9":
                return letter
            if int(letter) >= len(self.groups):
                warn(f"the pattern has no group {letter}")
                return ""
            return self.groups[int(letter)]

        check_size(replacement.count("\\") * len(self.groups[0]))
        return _ESCAPE.sub(value, replacement)


class Pattern:
    def __init__(self, text: str) -> None:
        parser = _Parser(text)
        self._whole = parser.choice()
        if parser.tokens:
            raise Malformed("closes a group that it never opened")
        self._python = re.compile(self._whole.source, _FLAGS)
        self._may_stop_short = parser.has_choice and not parser.has_reference

    def search(self, text: str, start: int) -> Match | None:
        if not (match := self._python.search(text, start)):
            return None
        start, end = match.span()
        # Python takes the first way to match. Where there are several, a later may reach further.
        if self._may_stop_short and (furthest := max(self._whole.step(text, {start}))) > end:
            reaches = f"(?:{self._whole.source})(?<=(?s:.){{{furthest}}})"
            match = re.compile(reaches, _FLAGS).match(text, start) or match
        return Match(start, match.end(), (match[0], *match.groups("")))

    def substitute(self, text: str, replacement: str, warn: Callable[[str], None]) -> str:
        parts, start, size = [], 0, 0
        while start <= len(text) and (match := self.search(text, start)):
            parts += [text[start : match.start], match.expand(replacement, warn)]
            size += len(parts[-1])
            check_size(size)
            start = match.end
            if match.start == match.end:
                parts.append(text[start : start + 1])
                start += 1
        return "".join(parts) + text[start:]


@lru_cache(maxsize=256)
def compiled(text: str) -> Pattern:
    try:
        return Pattern(text)
    except RecursionError:
        raise Malformed("nests too deeply") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]
        self.has_choice = self.has_reference = False
        self._groups = 0
        self._closed: set[int] = set()

    def choice(self) -> _Part:
        before = set(self._closed)
        branches = [self._sequence()]
        while self.tokens[-1:] == ["\\|"]:
            self.tokens.pop()
            self.has_choice = True
            earlier, self._closed = self._closed, set(before)  # no branch may refer to another
            branches.append(self._sequence())
            self._closed |= earlier

        def step(text: str, starts: set[int]) -> set[int]:
            return set().union(*(branch.step(text, starts) for branch in branches))

        return _Part("|".join(branch.source for branch in branches), step)

    def _at_branch_end(self) -> bool:
        return not self.tokens or self.tokens[-1] in ("\\|", "\\)")

    def _sequence(self) -> _Part:
        parts: list[_Part] = []
        while not self._at_branch_end():
            token = self.tokens.pop()
            if (token == "^" and not parts) or (token == "$" and self._at_branch_end()):
                parts.append(_simple(token))
            elif token[0] == "\\" and token[1:] in _ANCHORS:
                parts.append(_simple(_ANCHORS[token[1:]]))
            else:  # so a `*` with nothing to repeat stands for itself
                parts.append(self._repeats_of(token))

        def step(text: str, offsets: set[int]) -> set[int]:
            for part in parts:
                offsets = part.step(text, offsets)
            return offsets

        return _Part("".join(part.source for part in parts), step)

    def _repeats_of(self, token: str) -> _Part:
        part, signs = self._atom(token), set()
        while self.tokens and self.tokens[-1] in ("*", "+", "?"):
            signs.add(self.tokens.pop())
        self.has_choice |= bool(signs) and token == "\\("
        return _repeated(part, signs.pop() if len(signs) == 1 else "*") if signs else part

    def _atom(self, token: str) -> _Part:
        if token == "\\(":
            return self._group()
        if token == "\\":
            raise Malformed("ends in a backslash")
        if token[0] == "[":
            return _simple(_bracket(token))
        if token[0] == "\\" and token[1] in "123456789":
            if int(token[1]) not in self._closed:
                raise Malformed(f"refers to a group {token[1]} that it has not had")
            self.has_reference = True
            return _Part(f"(?:{token})", lambda _, offsets: offsets)
        if token[0] == "\\":
            return _simple(_CLASSES.get(token[1], re.escape(token[1])))
        return _simple("." if token == "." else re.escape(token))

    def _group(self) -> _Part:
        self._groups += 1
        number, inner = self._groups, self.choice()
        if not self.tokens:
            raise Malformed("opens a group that it never closes")
        self.tokens.pop()
        self._closed.add(number)
        return _Part(f"({inner.source})", inner.step)


def _simple(source: str) -> _Part:
    match = re.compile(source, _FLAGS).match

    def step(text: str, starts: set[int]) -> set[int]:
        return {found.end() for start in starts if (found := match(text, start))}

    return _Part(source, step)


def _repeated(part: _Part, sign: str) -> _Part:
    def step(text: str, starts: set[int]) -> set[int]:
        ends, new = set() if sign == "+" else set(starts), starts
        while new := part.step(text, new) - ends:
            ends |= new
            if sign == "?":
                break
        return ends

    return _Part(part.source + sign, step)


def _bracket(token: str) -> str:
    negation = "^" if token.startswith("[^") else ""
    members = token[1 + len(negation) : -1]
    if not token.endswith("]") or not members:
        raise Malformed("opens a `[` that it never closes")
    ranges = ""
    for match in _RANGE.finditer(members):
        first, last = "".join(match.groups("")[:3]), "".join(match.groups("")[3:])
        if match[3] == "-" and 0 < match.start() < len(members) - 1:
            raise Malformed("has a range with no start")
        if first <= (last or first):
            ranges += f"{re.escape(first)}-{re.escape(last or first)}"
    return f"[{negation}{ranges}]" if ranges else r"[\s\S]" if negation else r"[^\s\S]"
