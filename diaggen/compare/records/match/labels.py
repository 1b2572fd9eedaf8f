"""Which of the candidate's labels is which of the reference's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

_SUBSCRIPTS = re.compile(r"(?<=[\w\])])[(\[]([^()\[\]]*)[)\]]")


def _bare(label: str) -> str:
    label, count = re.sub(r"%|->", ".", label.lower()), 1
    while count:
        label, count = _SUBSCRIPTS.subn("", label)
    return label


def _subscripts(label: str) -> frozenset[str]:
    """In no order, since C has them the other way round."""
    return frozenset(",".join(_SUBSCRIPTS.findall(label.lower().replace(" ", ""))).split(","))


# Ever looser ways in which two spellings may be one label.
_SPELLINGS: tuple[Callable[[str], object], ...] = (
    str.lower,
    lambda label: (_bare(label), _subscripts(label)),
    _bare,
)


class Labels:
    def __init__(self, ours: set[str], theirs: set[str], given: Sequence[tuple[str, str]]) -> None:
        self.aliases: dict[str, str] = {}  # the candidate's name, for each that has another
        self.unused: list[str] = []
        for one, other in given:
            if one in ours and other in theirs:
                self.aliases[one] = other
            elif other in ours and one in theirs:
                self.aliases[other] = one
            else:
                self.unused.append(f"{one}={other}")
        self.respelt: dict[str, str] = {}
        for spelling in _SPELLINGS:
            self._pair_by(spelling, ours, theirs)

    def theirs_for(self, label: str) -> str:
        return self.aliases.get(label) or self.respelt.get(label, label)

    def _pair_by(self, spelling: Callable[[str], object], ours: set[str], theirs: set[str]) -> None:
        """Only where each side has one label that is spelt so, and that one has no partner."""
        alike: dict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, labels in enumerate((ours, theirs)):
            for label in sorted(labels):
                alike[spelling(label)][side].append(label)
        taken = set(map(self.theirs_for, ours))
        for own, other in alike.values():
            is_unique = len(own) == len(other) == 1
            if is_unique and self.theirs_for(own[0]) not in theirs and other[0] not in taken:
                self.respelt[own[0]] = other[0]
