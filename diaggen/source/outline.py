"""What surrounds each probe marker: the result of reading rendered text as C or Fortran."""

from __future__ import annotations

from enum import Enum, auto


class Place(Enum):
    STATEMENT = auto()  # where a statement may start
    UNKNOWN = auto()  # macros or conditionals hide the answer
    COMMENT = auto()
    DISABLED = auto()  # under #if 0
    STRING = auto()
    DIRECTIVE = auto()
    OUTSIDE_FUNCTION = auto()
    MID_EXPRESSION = auto()
    BRACELESS_BODY = auto()
    SPLIT_STATEMENT = auto()
    AFTER_PRAGMA = auto()


class Function:
    """A function, or a lambda inside its `parent`. Offsets are into the rendered text."""

    __slots__ = ("body", "end", "on_device", "parent", "start")

    def __init__(self, start: int, body: int, parent: Function | None, on_device: bool) -> None:
        self.start = start
        self.body = body
        self.end: int | None = None
        self.parent = parent
        self.on_device = on_device

    @property
    def outermost(self) -> Function:
        function = self
        while function.parent:
            function = function.parent
        return function


class Spot:
    """One marker's surroundings."""

    __slots__ = ("ends_labelled_block", "function", "keyword", "offset", "place")

    def __init__(
        self, offset: int, place: Place, function: Function | None = None, keyword: str = ""
    ) -> None:
        self.offset = offset
        self.place = place
        self.function = function
        self.keyword = keyword  # the one that makes the place wrong, such as `if` or `else`
        self.ends_labelled_block = False  # between a label and `}`, where C wants a statement


class Outline:
    def __init__(self) -> None:
        self.spots: list[Spot] = []
        self.functions: list[Function] = []  # outermost ones only
        self.sealed: list[tuple[int, int]] = []  # a line that starts in (start, end] continues one
        self.preamble_end = 0  # where the runtime may go
        self.looks_like_fragment = False  # it has statements at file scope, or no function
