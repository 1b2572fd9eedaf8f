"""Macros, and the calls that are made of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from diaggen.front.m4.reader import Frame
from diaggen.front.m4.text import check_size, copy_origins, last_line
from diaggen.source.text import Position
from diaggen.source.traced import Origin, Traced

PARAMETER = re.compile(r"\$([0-9]{1,9}|[#*@])")
_ORIGINS = 200  # the most that a line keeps, and the most lines that keep so many
# Text to be read again. A number stands for that argument, which so keeps its origins.
Parts = Sequence[str | int]


class Builtin(NamedTuple):
    name: str
    run: Callable[[Any, Call], str | Parts | None]  # takes the engine
    fewest: int  # arguments. One that needs any is plain text when no parenthesis follows it
    most: int | None


class Definition:
    """A macro that the user has defined."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _pieces(self) -> list[str]:
        return PARAMETER.split(self.text)

    def parts(self, call: Call, quotes: tuple[str, str]) -> Parts:
        pieces, count = self._pieces, len(call.args)
        parts: list[str | int] = [pieces[0]]
        for index in range(1, len(pieces), 2):
            parameter = pieces[index]
            if parameter == "#":
                parts.append(str(count - 1))
            elif parameter in "*@":
                parts += call.listed(1, quotes if parameter == "@" else ("", ""))
            elif int(parameter) < count:
                parts.append(int(parameter))
            parts.append(pieces[index + 1])
        return parts


Macro = Builtin | Definition


class Call:
    """A call, from its name on. While its arguments are being read, text goes to the last."""

    __slots__ = "_frame _offset _spans _texts args builtins depth location macro".split()
    is_argument = True

    def __init__(self, name: str, macro: Macro, frame: Frame, offset: int) -> None:
        self.macro = macro
        self.args = [name]
        self.builtins: dict[int, Builtin] = {}  # the arguments that `defn` made of builtins
        self.depth = 0  # of parentheses in the last argument
        self.location = frame.location_at(offset)
        self._frame, self._offset = frame, offset
        self._texts: list[str] = []
        # Most arguments are only compared or computed with, so their origins are found on demand.
        self._spans: list[list[tuple[str, int, int]]] = [[(frame.text, offset, frame.offset)], []]

    @property
    def position(self) -> Position:
        return self._frame.position(self._offset)

    @property
    def is_verbatim(self) -> bool:
        """Whether its name stands in a source, and did not come out of a definition."""
        text = self._frame.text
        return isinstance(text, Traced) and text.origin(self._offset).verbatim

    def add(self, frame: Frame, start: int, end: int, is_one_token: bool) -> None:
        self._texts.append(frame.text[start:end])
        self._spans[-1].append((frame.text, start, end))

    def add_builtin(self, builtin: Builtin) -> None:
        if not any(self._texts):
            self.builtins[len(self.args)] = builtin

    def line(self) -> str:
        return last_line(self._texts)

    def end_argument(self) -> None:
        if len(self.args) in self.builtins:
            self._texts, self._spans[-1] = [], []
        self.args.append("".join(self._texts))
        self._texts = []
        self._spans.append([])

    def add_argument(self, text: str, start: int, end: int) -> None:
        self.args.append(text[start:end])
        self._spans.insert(-1, [(text, start, end)])

    def shift(self, macro: Macro) -> None:
        """Makes it a call of the macro that its first argument names."""
        self.macro = macro
        del self.args[0], self._spans[0]
        self.builtins = {index - 1: builtin for index, builtin in self.builtins.items()}

    def argument(self, index: int) -> str:
        return self.args[index] if index < len(self.args) else ""

    def comparisons(self) -> list[tuple[str, str]]:
        """The pairs that it compares, if it is a call of `ifelse`."""
        return [(self.args[n], self.args[n + 1]) for n in range(1, len(self.args) - 2, 3)]

    def listed(self, first: int, quotes: tuple[str, str]) -> Parts:
        """The arguments from that one on, each in quotes, with commas between them."""
        indices = range(first, len(self.args))
        if not indices:
            return []
        parts: list[str | int] = [f"{quotes[1]},{quotes[0]}"] * (2 * len(indices) + 1)
        parts[1::2] = indices
        parts[0], parts[-1] = quotes
        return parts

    def text_of(self, parts: str | Parts) -> str:
        """The parts joined, with their origins if the call's own text has any."""
        source, args = self._frame.text, self.args
        if isinstance(parts, str):
            text = parts
        else:
            texts = [part if isinstance(part, str) else args[part] for part in parts]
            check_size(sum(map(len, texts)))
            text = "".join(texts)
        if not isinstance(source, Traced):
            return text

        own = source.origin(self._offset)
        if own.verbatim:
            own = Origin(own.source, own.offset, False)
        starts, origins, size = [0], [own], 0
        for part in () if isinstance(parts, str) else parts:
            if not isinstance(part, str) and not args[part].isdigit():
                for text_read, start, end in self._spans[part]:
                    size += copy_origins(text_read, start, end, starts, origins, size)
            elif length := len(part if isinstance(part, str) else args[part]):
                if origins[-1] is not own:
                    starts.append(size)
                    origins.append(own)
                size += length
        # Text that a loop has heaped up belongs to its call, and tracing it would take ever longer.
        if len(starts) > _ORIGINS and len(starts) > _ORIGINS * min(text.count("\n"), _ORIGINS):
            starts, origins = [0], [own]
        return Traced(text, starts, origins)
