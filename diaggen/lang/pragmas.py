"""What a compiler directive means for the statements near it: #pragma in C, !$omp in Fortran."""

from __future__ import annotations

import re
from typing import NamedTuple

# Not compiled until needed, since most files have no pragma.
_STANDS_ALONE = r"""(?x)omp\ (?:barrier|flush|task(?:wait|yield)|cancel\w*
              |target\ ?(?:update|enter|exit)
              |threadprivate|declare\w*|begin|requires|depobj|ordered\ (?:depend|doacross)|scan
              |error|nothing|interop|allocate|assumes|section)\b
      | acc\ (?:update|wait|enter|exit|declare|routine|cache|init|shutdown|set)\b
      | (?:omp|acc)\ end
      | (?:once|message|warning|pack|p(?:ush|op)_macro|(?:end)?region|mark|weak|comment|stdc
          |(?:nv_|hd_|diag_)\w+|\w*\ ?diagnostic|float_control|attributes|ignore_tkr
          |clang\ (?!loop)\w+|gcc\ (?!unroll|ivdep|novector)\w+)\b"""
_GOVERNS = (
    r"(?:omp|acc|cuf|clang loop|(?:gcc )?(?:(?:no)?(?:unroll\w*|vector)|ivdep)|simd|loop_count)\b"
)
_LEADS_BLOCK = r"(?:stdc|clang fp|float_control|omp teams)\b"
_OFFLOADS = r"omp target(?! ?(?:data|update|enter|exit))|acc (?:parallel|kernels|serial)|cuf kernel"
_MARKS_ROUTINE = r"(?:acc routine|omp (?:begin )?declare ?target)\b"
_LOOP_COUNT = r"\b(?:collapse|ordered|kernel do) ?\((?:force ?:)? ?([^)]*)"
_LOOP_SIZES = r"\b(?:tile|sizes) ?\(([^)]*)"


class Pragma(NamedTuple):
    text: str  # what follows `#pragma` or `!$`, with single spaces
    start: int
    end: int  # of its last line; or its start, if a macro makes it

    @classmethod
    def of(cls, text: str, start: int, end: int) -> Pragma:
        return cls(" ".join(text.split()), start, end)

    def is_like(self, pattern: str) -> bool:
        return re.match(pattern, self.text.lower()) is not None

    @property
    def stands_alone(self) -> bool:
        return self.is_like(_STANDS_ALONE)

    @property
    def is_known(self) -> bool:
        return self.stands_alone or self.is_like(_GOVERNS)

    @property
    def must_lead_block(self) -> bool:
        return self.is_like(_LEADS_BLOCK)

    @property
    def offloads(self) -> bool:
        """Whether it sends its statement to a device."""
        return self.is_like(_OFFLOADS)

    @property
    def marks_routine(self) -> bool:
        """Whether it has a function compiled for a device."""
        return self.is_like(_MARKS_ROUTINE)

    @property
    def vectorises(self) -> bool:
        return self.is_like(r"omp [a-z ]*(?:simd|loop)\b")

    @property
    def has_no_default(self) -> bool:
        return self.is_like(r"omp .*\bdefault ?\( ?none")

    @property
    def loops_joined(self) -> int:
        """How many loops it takes as one, which must have nothing between them."""
        text = self.text.lower()
        counts = [int(n) if n.strip().isdigit() else 2 for n in re.findall(_LOOP_COUNT, text)]
        counts += [sizes.count(",") + 1 for sizes in re.findall(_LOOP_SIZES, text)]
        return max(counts, default=1)
