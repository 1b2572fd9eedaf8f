"""What the languages share in finding the statements to probe."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diaggen.front.auto.points import live_part
from diaggen.lang.edits import Edit, Watched
from diaggen.lang.model import Function, Statement
from diaggen.lang.trees import Node
from diaggen.probes import CALL_COUNT, Point

LONGEST_TEXT = 800  # of a statement in a trace


class Skip(Exception):
    """A statement stores something, but cannot be probed safely. Its text says why."""


class Found(NamedTuple):
    """The edits for the statement at an offset, or why it has none."""

    offset: int
    edits: list[Edit]
    reason: str = ""


class Finder:
    """Reads one outermost function."""

    def statements(self) -> Iterable[Statement]:
        raise NotImplementedError

    def probes_of(self, statement: Statement, point: Point | None) -> Iterator[Found]:
        """Nothing for a statement that stores and tests nothing."""
        raise NotImplementedError

    def other_probes_of(self, statement: Statement, point: Point | None) -> Iterable[Found]:
        """Another form to try, if the compiler has refused the first."""
        return ()

    def companions_of(self, statement: Statement) -> Iterable[Edit]:
        """What a statement needs, besides its own probes, because it holds some."""
        return ()

    def opening(self, function: Function, counts_calls: bool) -> Iterator[Edit]:
        """What a function needs before its first probe."""
        raise NotImplementedError

    def is_expression(self, code: str) -> bool:
        raise NotImplementedError

    def names_of(self, code: str) -> Iterable[str]:
        """The variables that a coordinate reads."""
        raise NotImplementedError

    def knows(self, name: str, function: Function) -> bool:
        raise NotImplementedError

    def is_live(self, name: str, statement: Statement) -> bool:
        raise NotImplementedError

    def live_point(self, point: Point | None, statement: Statement) -> Point | None:
        function = statement.function
        assert function

        def is_live(name: str) -> bool:
            if name.upper() == CALL_COUNT:
                return not function.is_lambda and not function.on_device
            return self.knows(name, function) and self.is_live(name, statement)

        return point and live_part(point, self.names_of, is_live)

    def watched(
        self, label: str, text: str, tree: Node, statement: Statement, point: Point | None
    ) -> Watched:
        assert statement.function
        text = " ".join(text.split())[:LONGEST_TEXT]
        live = self.live_point(point, statement)
        return Watched(label, text, tree, statement.start, statement.function, live)
