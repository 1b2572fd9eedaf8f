"""A token of either language."""

from __future__ import annotations

from typing import NamedTuple


class Token(NamedTuple):
    start: int
    text: str
    kind: str  # such as `name`, `number` or `literal`. In C, a spliced line end is a `comment`

    @property
    def end(self) -> int:
        return self.start + len(self.text)
