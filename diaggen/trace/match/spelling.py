"""Finds statements that are spelt almost as others are, as a slip of the pen would leave them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from diaggen.trace.match.statements import Statement

Pair = tuple[Statement, Statement]
_NEAR = 12  # lines
_LIKE_NAMES = 0.7  # of a copy's
_USUALLY = 0.7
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


def is_miscopied(own: Statement, other: Statement) -> bool:
    """Whether it has all its twin's names, but a slip in an operator or a number."""
    ours, theirs = ([_spelt_alike(word) for word in bare_words(each)] for each in (own, other))
    names = [[word for word in words if word.isidentifier()] for words in (ours, theirs)]
    return names[0] == names[1] and is_slip(ours, theirs)


def _spelt_alike(word: str) -> str:
    """1, 1.0 and 1.f are one number."""
    return word.rstrip("f").rstrip("0").rstrip(".") if "." in word and word[0].isdigit() else word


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


class Targets:
    """How a port spells each of its reference's subscripts.

    A trace holds what was stored, and not where. But a port keeps to one spelling, so the text
    gives away a target that has another.
    """

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._of_array: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        self._of_any: dict[str, Counter[str]] = defaultdict(Counter)
        for own, other in pairs:
            for meant, spelt in _subscripts(own, other):
                self._of_array[meant][spelt] += 1
                self._of_any[meant[-1]][spelt] += 1

    def is_odd(self, own: Statement, other: Statement) -> bool:
        """Whether its spelling is a slip that no other statement has."""
        if not own.subscripts or not other.subscripts or ":" in own.subscripts[0]:
            return False
        (meant, *our_reads), (spelt, *their_reads) = own.subscripts, other.subscripts
        if meant in our_reads and their_reads and spelt not in their_reads:
            return True
        spellings = self._of_array[own.variable, other.variable, meant]
        if len(spellings) < 2 and spellings[spelt] < 2:
            spellings = self._of_any[meant]
        usual = (each for each in spellings if spellings[each] > 1 or len(spellings) == 2)
        return spellings[spelt] == 1 and any(is_slip(spelt.split(), e.split()) for e in usual)

    def is_disputed(self, own: Statement, other: Statement) -> bool:
        """Whether it lacks a word that nearly always stands for one of its twin's subscripts."""
        if not own.subscripts or not other.subscripts:
            return False
        for word in own.subscripts[0].split():
            spellings = [
                set(spelt.split())
                for (*_, meant), known in self._of_array.items()
                if word in meant.split()
                for spelt in known
            ]
            counts = Counter(each for words in spellings for each in words)
            usual = {each for each, count in counts.items() if count >= _USUALLY * len(spellings)}
            if not usual.issubset(other.subscripts[0].split()):
                return True
        return False


def _subscripts(own: Statement, other: Statement) -> Iterator[tuple[tuple[str, str, str], str]]:
    """Two arrays and the reference's subscripts, with the candidate's spelling of those."""
    arrays = {(name, name) for name in own.names} | {(own.variable, other.variable)}
    for array, their_array in arrays:
        ours, theirs = own.subscripts_of(array), other.subscripts_of(their_array)
        for meant, spelt in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
            yield (array, their_array, meant), spelt
