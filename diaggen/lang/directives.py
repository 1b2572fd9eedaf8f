"""Reads a directive of OpenMP or OpenACC into its name and its clauses, and says what it does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from diaggen.lang.legend import Move, Role
from diaggen.lang.pragmas import Pragma

_NAME_WORDS = """target teams distribute parallel for do simd loop kernels serial data enter exit
    update sections single master masked workshare critical ordered atomic barrier task taskloop
    host_data wait end""".split()
_NAME_WORD = re.compile("|".join(sorted(_NAME_WORDS, key=len, reverse=True)))
_LOOPS = frozenset("for do simd loop distribute".split())
_PRIVATE = ("private", "firstprivate", "lastprivate", "reduction", "linear")
# Whether each copies to the device at the start, and from it at the end.
_COPIES = {
    **dict.fromkeys(("copy", "tofrom"), (True, True)),
    **dict.fromkeys(("copyin", "to"), (True, False)),
    **dict.fromkeys(("copyout", "from"), (False, True)),
    **dict.fromkeys(("create", "alloc", "delete", "release"), (False, False)),
}
_UPDATES = dict.fromkeys(("to", "device"), Move.UPLOAD)
_UPDATES |= dict.fromkeys(("from", "self", "host"), Move.DOWNLOAD)


class Clause(NamedTuple):
    name: str
    modifier: str  # what stands before its colon, as the `+` of a reduction
    items: tuple[str, ...]


class Mapped(NamedTuple):
    """An item of a data clause."""

    item: str
    at_start: tuple[Move, ...]
    at_end: tuple[Move, ...]
    is_always: bool  # if not, a move happens only as the item's copy is made or ended


class Directive(NamedTuple):
    family: str
    words: tuple[str, ...]  # of its name
    clauses: tuple[Clause, ...]

    @classmethod
    def of(cls, text: str) -> Directive:
        """Fortran may leave out the spaces of a name."""
        family, _, rest = text.partition(" ")
        words: list[str] = []
        clauses: list[Clause] = []
        for word, inside in _parts(rest):
            joined = _NAME_WORD.findall(word)
            is_name = "".join(joined) == word and not clauses
            is_name &= not (word in ("ordered", "wait") and words not in ([], ["end"]))
            if is_name:
                words += joined
            else:
                clauses.append(_clause(word, inside))
        return cls(family.lower(), tuple(words), tuple(clauses))

    def has(self, *names: str) -> bool:
        return any(each.name in names for each in self.clauses)

    def items(self, *names: str) -> list[str]:
        return [item for each in self.clauses if each.name in names for item in each.items]

    @property
    def takes_loop(self) -> bool:
        return not _LOOPS.isdisjoint(self.words)

    @property
    def moves_data(self) -> bool:
        """Whether that is all that it does."""
        return "atomic" not in self.words and not {"data", "update"}.isdisjoint(self.words)

    @property
    def offloads(self) -> bool:
        regions = {"parallel", "kernels", "serial"} if self.family == "acc" else {"target"}
        return not regions.isdisjoint(self.words) and not self.moves_data

    @property
    def private_names(self) -> set[str]:
        return set(map(root_of, self.items(*_PRIVATE)))

    @property
    def copies_scalars(self) -> bool:
        """Whether it works on its own copies of the scalars that no clause names."""
        return self.offloads and "kernels" not in self.words and not self.has("defaultmap")

    def roles(self, in_kernels: bool = False) -> list[Role]:
        words = set(self.words)
        is_acc = self.family == "acc"
        if is_acc:
            is_chosen = "kernels" in words or in_kernels or self.has("auto")
            is_serial = "serial" in words or self.has("seq")
            is_asserted = self.has("independent") or not (is_chosen or is_serial)
            forks = "parallel" in words
        else:
            is_asserted = not self.has("safelen") and not any(
                each.name == "ordered" and each.items for each in self.clauses
            )
            forks = not words.isdisjoint(("parallel", "teams"))
        divides = not is_acc and not words.isdisjoint(("for", "do", "loop", "distribute"))
        has_barrier = not words.isdisjoint(("for", "do", "loop", "sections", "single", "workshare"))
        waits = has_barrier and not (is_acc or forks or self.has("nowait"))
        facts = {
            Role.OFFLOADS: self.offloads,
            Role.FORKS: forks,
            Role.ITERATES: self.takes_loop and is_asserted,
            Role.DIVIDES: divides and not forks,
            Role.JOINS: waits or "barrier" in words,
            Role.GUARDS: not words.isdisjoint(("critical", "ordered", "atomic")),
            Role.DEFERS: not words.isdisjoint(("task", "taskloop")),
        }
        return [role for role, is_so in facts.items() if is_so]

    def mapped(self) -> Iterator[Mapped]:
        for name, modifier, items in self.clauses:
            if "update" in self.words and name in _UPDATES:
                yield from (Mapped(each, (_UPDATES[name],), (), True) for each in items)
                continue
            modifiers = re.findall(r"\w+", modifier)
            if name == "map":
                name = next((each for each in modifiers if each in _COPIES), "tofrom")
            if copies := _COPIES.get(re.sub(r"^(?:present_or_|p(?=c))", "", name)):
                start = (Move.ALLOCATION, Move.UPLOAD) if copies[0] else (Move.ALLOCATION,)
                end = (Move.DOWNLOAD, Move.RELEASE) if copies[1] else (Move.RELEASE,)
                moves = () if "exit" in self.words else start, () if "enter" in self.words else end
                yield from (Mapped(each, *moves, "always" in modifiers) for each in items)


def root_of(item: str) -> str:
    return re.split(r"[^\w$]", item.lstrip("*( "))[0]


def outer_parts(text: str, separator: str) -> list[str]:
    """Cuts it at each separator that is in no bracket, and is no half of a `::`."""
    parts, depth = [""], 0
    for piece in re.findall(r"::|.", text):
        depth += (piece in "([") - (piece in ")]")
        if piece == separator and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [each.strip() for each in parts]


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Each word, with what its brackets hold."""
    spaced = re.sub(r"\)(?=\w)", ") ", re.sub(r"\s+\(", "(", text))
    for listed in outer_parts(spaced, ","):
        for part in filter(None, outer_parts(listed, " ")):
            word, _, inside = part.partition("(")
            yield word.lower(), inside[:-1]


def _clause(name: str, inside: str) -> Clause:
    parts = outer_parts(inside, ":")
    if name == "linear":  # whose step follows its list
        parts = parts[:1]
    items = tuple(filter(None, outer_parts(parts[-1], ",")))
    return Clause(name, parts[0].lower() if len(parts) > 1 else "", items)


def acts_alone(pragma: Pragma) -> bool:
    return pragma.is_like(
        r"omp (?:barrier|target ?(?:update|enter|exit))|acc (?:update|enter|exit)"
    )
