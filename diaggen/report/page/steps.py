"""One run of a statement, with each operand's value beside its name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from diaggen.lang.c.lexer import QUALIFIERS, TYPE_WORDS
from diaggen.lang.fortran.expressions import AS_IN_C
from diaggen.report.page.colours import Piece, coloured
from diaggen.report.sources import split_site
from diaggen.trace.export import printable

_NUMBER = r"(?:\d+\.(?![a-z]+\.)\d*|\.\d+|\d+)(?:[ed][-+]?\d+)?"
_WORD = re.compile(rf"(?i)({_NUMBER})\w*|\.[a-z]+\.|\w+|\s+|\*\*|&&|\|\||[-+*/<>=!]=?|.")
_ASSIGNMENT = re.compile(r"(?<![<>=!])=(?!=)")
_MEANINGLESS = {*"();", "", "then", *TYPE_WORDS, *QUALIFIERS}
_ALIKE = 0.6  # of the shorter. Two statements that have less in common are not marked


@dataclass
class Operand:
    code: str  # as the statement spells it
    value: str
    element: str = ""  # if that says more than the code
    maker: str = ""  # the name of the step that made it
    anchor: str = ""  # or else, that of its line
    is_blamed: bool = False


@dataclass
class Word:
    """A token, or all those of an operand."""

    pieces: list[Piece]
    keys: list[str]  # what it means, in either language
    operand: Operand | None = None
    is_marked: bool = False


class _Span(NamedTuple):
    start: int
    end: int
    operand: Operand


@dataclass
class Step:
    side: int
    site: str
    anchor: str  # of its line
    text: str
    result: Operand | None = None  # what it stores. A test's has no code
    operands: Sequence[Operand] = field(default_factory=list)
    where: str = ""  # which run of it this is
    name: str = ""

    @cached_property
    def _spans(self) -> list[_Span]:
        """The longest first, so that an element takes the variables of its index with it."""
        self._respell()
        spans: list[_Span] = []
        target = self.result and next(self._places(self.result), None)
        if target and _ASSIGNMENT.search(self.text, target.end):
            spans.append(target)
        for operand in sorted(self.operands, key=lambda each: -len(each.code)):
            for place in self._places(operand):
                if all(place.end <= each.start or each.end <= place.start for each in spans):
                    spans.append(place)
        return sorted(spans, key=lambda each: each.start)

    def _respell(self) -> None:
        """An element whose subscript is a macro comes with that expanded. Its array's accesses
        are in the order of the text."""
        expanded = defaultdict(list)
        for each in filter(None, (self.result, *self.operands)):
            if "[" in each.code and not next(self._places(each), None):
                expanded[each.code.partition("[")[0].strip()].append(each)
        for array, operands in expanded.items():
            written = re.findall(rf"(?<![\w.]){re.escape(array)}\s*\[[^\[\]]*\]", self.text)
            if operands[0] is self.result and written:
                operands.pop(0).code = written[0]
                del written[: not re.search(r"[-+*/]=", self.text)]
            taken = {"".join(each.code.split()) for each in self.operands}
            by_text = {"".join(each.split()): each for each in written}
            distinct = [code for squeezed, code in by_text.items() if squeezed not in taken]
            for operand, code in zip(operands, distinct, strict=False):
                operand.code = code if len(distinct) == len(operands) else operand.code

    def _places(self, operand: Operand) -> Iterator[_Span]:
        tokens = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", operand.code)))
        for case in ("", "(?i)") if tokens else ():
            pattern = rf"{case}(?<![\w%])(?<!\w\.)(?<!->){tokens}(?!\w)"
            if found := list(re.finditer(pattern, self.text)):
                yield from (_Span(*each.span(), operand) for each in found)
                return

    @property
    def others(self) -> list[Operand]:
        """Those that have no place in its text: indices, a macro's, and what an update had."""
        placed = [id(each.operand) for each in self._spans]
        return [e for e in (*self.operands, self.result) if e and id(e) not in placed]

    @cached_property
    def words(self) -> list[Word]:
        pieces = list(coloured(printable(self.text), _in_free_form(split_site(self.site)[0])))
        ends = list(accumulate(len(each.text) for each in pieces))

        def between(start: int, end: int) -> list[Piece]:
            own = (
                Piece(
                    each.text[
                        max(start - past + len(each.text), 0) : max(end - past + len(each.text), 0)
                    ],
                    each.kind,
                )
                for each, past in zip(pieces, ends, strict=True)
            )
            return [each for each in own if each.text]

        words, at = [], 0
        for span in [*self._spans, None]:
            for token in _WORD.finditer(self.text, at, span.start if span else len(self.text)):
                words.append(Word(between(*token.span()), self._keys(token)))
            if span:
                key = "target" if span.operand is self.result else _rounded(span.operand.value)
                words.append(
                    Word(between(span.start, span.end), [key], span.operand, span.operand.is_blamed)
                )
                at = span.end
        return words

    def _keys(self, token: re.Match[str]) -> list[str]:
        word = token[0].strip().lower()
        if token[1]:
            return [_rounded(token[1].lower().replace("d", "e"))]
        if word in ("+=", "-=", "*=", "/=") and self.result and self.result.code:
            before = (each.value for each in self.operands if each.code == self.result.code)
            return ["=", _rounded(next(before, "")), word[0]]
        word = re.sub(r"^_*f?(max|min|abs|exp|log|sqrt|pow|sin|cos|tanh?)f?$", r"\1", word)
        return [] if word in _MEANINGLESS else [AS_IN_C.get(word, word)]


def _in_free_form(file: str) -> str:
    """A trace has joined a statement's lines."""
    return re.sub(r"(?i)\.(f|for|f77)(\.j2)?$", ".f90", file)


def _rounded(value: str) -> str:
    try:
        return f"{float(value):.4e}"
    except ValueError:
        return value


def mark_what_differs(ours: Step, theirs: Step) -> None:
    """Operands are alike if their values are, whatever their names."""
    sides = [[(key, word) for word in e.words for key in word.keys] for e in (ours, theirs)]
    own, other = ([key for key, _ in each] for each in sides)
    matcher = SequenceMatcher(None, own, other, autojunk=False)
    if sum(each.size for each in matcher.get_matching_blocks()) < _ALIKE * min(
        len(own), len(other)
    ):
        return
    for change, *ends in matcher.get_opcodes():
        for _, word in (*sides[0][slice(*ends[:2])], *sides[1][slice(*ends[2:])]):
            word.is_marked |= change != "equal"
