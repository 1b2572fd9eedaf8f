"""Finds statements that are spelt almost as others are, as a slip of the pen would leave them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from diaggen.trace.match.statements import Statement

_OFFSET = re.compile(r"[-+] \d+(?![\w.])")
_NEAR = 12  # lines
_LIKE_NAMES = 0.7  # of a copy's
_TYPES = frozenset(("const", "unsigned", "int", "long", "float", "double", "bool", "auto"))


def is_slip(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether some words differ from others in just one, or in an offset such as `+ 1`."""
    if len(ours) == len(theirs):
        return sum(map(str.__ne__, ours, theirs)) == 1
    short, long = sorted((list(ours), list(theirs)), key=len)
    return len(long) == len(short) + 2 and any(
        long[n] in "+-" and long[n + 1].isdecimal() and long[:n] + long[n + 2 :] == short
        for n in range(len(short) + 1)
    )


def bare_words(statement: Statement) -> list[str]:
    """Without round brackets, casts, or the type that it declares."""
    words = statement.words
    head = list(takewhile(lambda word: word.isidentifier() or word == "*", words))
    return [w for w in words[max(len(head) - 1, 0) :] if w not in _TYPES and w not in "()"]


def model_for(statement: Statement, others: Sequence[Statement]) -> Statement | None:
    """One nearby that it seems a faulty copy of: names aside, it is like none, but nearly that."""
    shape = _shape(statement)
    others = [each for each in others if each.function == statement.function and each != statement]
    if len(statement.names) < 2 or is_common(statement, others):
        return None

    def is_near(other: Statement) -> bool:
        return abs(other.place[1] - statement.place[1]) <= _NEAR

    near = [each for each in others if is_near(each) and is_slip(shape, _shape(each))]
    near = [each for each in near if _have_like_names(statement, each)]
    return max(
        near, key=lambda e: SequenceMatcher(None, e.text, statement.text).ratio(), default=None
    )


def has_odd_target(statement: Statement, others: Sequence[Statement]) -> bool:
    """Whether it alone stores at subscripts that are nearly those of most stores around it."""
    stores = (each for each in others if each.function == statement.function and each.subscripts)
    counts = Counter(each.subscripts[0] for each in stores)
    if not statement.subscripts or counts[statement.subscripts[0]] > 1:
        return False
    usual, count = counts.most_common(1)[0]
    return count > 1 and " " in usual and is_slip(statement.subscripts[0].split(), usual.split())


def has_lone_offset(own: Statement, other: Statement, port: Sequence[Statement]) -> bool:
    """Whether it stores at the like of `i + 1`, as no other statement, nor its twin, does."""
    if "[" not in own.text or not other.subscripts or not _OFFSET.search(other.subscripts[0]):
        return False  # Fortran counts from 1, so its ports are full of offsets
    rest = (each for each in port if each != other and not each.is_test)
    return not any(_OFFSET.search(" ".join(each.words)) for each in (own, *rest))


def is_miscopied(own: Statement, other: Statement) -> bool:
    """Whether it has all its twin's names, but a slip in an operator or a number."""
    ours, theirs = ([_spelt_alike(word) for word in bare_words(each)] for each in (own, other))
    names = [[word for word in words if word.isidentifier()] for words in (ours, theirs)]
    return names[0] == names[1] and is_slip(ours, theirs)


def _spelt_alike(word: str) -> str:
    """1, 1.0 and 1.f are one number."""
    number = re.match(r"\d+\.?\d*(?:[ed][-+]?\d+)?", word)
    return f"{float(number[0].replace('d', 'e')):.17g}" if number else word


def is_common(statement: Statement, others: Sequence[Statement]) -> bool:
    """Whether another in its function is just like it, names aside."""
    shape = _shape(statement)
    return any(
        e != statement and e.function == statement.function and _shape(e) == shape for e in others
    )


def _have_like_names(*statements: Statement) -> bool:
    """As x is like y, and `north_wind` like `south_wind`."""
    ours, theirs = ([w for w in bare_words(each) if w.isidentifier()] for each in statements)
    if len(ours) != len(theirs):
        return False
    alike = sum(
        len(own) == len(other) == 1 or SequenceMatcher(None, own, other).ratio() >= 0.5
        for own, other in zip(ours, theirs, strict=True)
    )
    return alike >= _LIKE_NAMES * len(ours)


def _shape(statement: Statement) -> list[str]:
    return ["x" if word.isidentifier() else word for word in bare_words(statement)]
