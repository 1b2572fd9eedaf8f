"""What the checks are given, and what they say of their own depth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import Site
from diaggen.source.traced import Traced


class Subject(NamedTuple):
    text: Traced
    sites: Sequence[Site]
    probes: Sequence[PlacedProbe]
    generated: Mapping[int, str]  # the code of each probe, by the start of its site
    options: Options
    wrapped: Sequence[tuple[int, str, str]] = ()  # code, without and with its automatic probe


class Coverage(NamedTuple):
    """How much was checked, and how deeply."""

    probes: int = 0
    placed: int = 0  # known to stand where a statement may
    parsed: int = 0  # parsed on their own
    parsed_in_function: int = 0
    functions: int = 0  # that hold probes
    parsed_functions: int = 0
    caveat: str = ""

    def __str__(self) -> str:
        if not self.probes:
            return "no probes"
        text = (
            f"{_count(self.probes, 'probe')}: {self.placed} placed, {self.parsed} parsed alone, "
            f"{self.parsed_in_function} parsed in their function; "
            f"{self.parsed_functions} of {_count(self.functions, 'function')} parsed whole"
        )
        return f"{text}; {self.caveat}" if self.caveat else text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
