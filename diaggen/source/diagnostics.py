"""Findings about a source: their codes, and how they are shown."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from diaggen.errors import DiaggenError

_EXCERPT_WIDTH = 120
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class Code(Enum):
    """Every code. docs/diagnostics.md explains each, with examples that the tests run."""

    ENCODING = "error", "encoding"
    LIMIT = "error", "limit"
    TEMPLATE = "error", "template"
    UNDEFINED = "error", "undefined"
    AMBIGUOUS_TAG = "error", "ambiguous-tag"
    SPLIT_TAG = "error", "split-tag"
    INCLUDE = "error", "include"
    ARGUMENT = "error", "argument"
    EXPRESSION = "error", "expression"
    SIDE_EFFECT = "error", "side-effect"
    OUTSIDE_FUNCTION = "error", "outside-function"
    MID_EXPRESSION = "error", "mid-expression"
    IN_DIRECTIVE = "error", "in-directive"
    IN_STRING = "error", "in-string"
    BRACELESS_BODY = "error", "braceless-body"
    SPLIT_STATEMENT = "error", "split-statement"
    AMONG_DECLARATIONS = "error", "among-declarations"
    CANNOT_PRINT = "error", "cannot-print"
    VALUE_TYPE = "error", "value-type"
    GENERATED_CODE = "error", "generated-code"
    MISPLACED_RUNTIME = "error", "misplaced-runtime"
    FORTRAN = "error", "fortran"
    M4_SYNTAX = "error", "m4-syntax"
    M4_UNSUPPORTED = "error", "m4-unsupported"
    M4_EXIT = "error", "m4-exit"
    UNKNOWN_NAME = "warning", "unknown-name"
    OUT_OF_SCOPE = "warning", "out-of-scope"
    BARE_CALL = "warning", "bare-call"
    NOT_A_TAG = "warning", "not-a-tag"
    AFTER_PRAGMA = "warning", "after-pragma"
    UNCERTAIN_PLACE = "warning", "uncertain-place"
    UNCERTAIN_EFFECT = "warning", "uncertain-effect"
    PARALLEL_REGION = "warning", "parallel-region"
    OFFLOADED = "warning", "offloaded"
    CAPTURE = "warning", "capture"
    ARRAY = "warning", "array"
    COMPILER_FLAG = "warning", "compiler-flag"
    M4_CALL = "warning", "m4-call"
    M4_LEFT_ALONE = "warning", "m4-left-alone"
    M4_CHANGED_PROBE = "warning", "m4-changed-probe"
    DEVICE_FPRINTF = "warning", "device-fprintf"
    EMULATION_ONLY = "warning", "emulation-only"
    NOT_TRACED = "warning", "not-traced"
    MIGRATION = "warning", "migration"

    def __init__(self, severity: str, label: str) -> None:
        self.severity = severity
        self.label = label


class Diagnostic(NamedTuple):
    file: str
    line: int
    column: int
    severity: str
    code: str
    message: str
    mend: str
    excerpt: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        lines = [f"{place}: {self.severity}: {self.message} [{self.code}]"]
        if self.excerpt:
            start = max(0, self.column - _EXCERPT_WIDTH + 20)
            shown = self.excerpt[start : start + _EXCERPT_WIDTH]
            padding = re.sub(r"[^\t]", " ", shown[: self.column - 1 - start])
            lines += [f"{self.line:5} | {shown}", f"      | {padding}^"]
        if self.mend:
            lines.append(f"      = help: {self.mend}")
        return _UNPRINTABLE.sub("?", "\n".join(lines))

    def as_doubt(self, unless: bool = False) -> Diagnostic:
        """The same finding, as one that may be harmless; `unless` says that it is certain."""
        return self if unless else Doubt(*self._replace(severity="warning"))

    def under_strict(self) -> Diagnostic:
        return self._replace(severity="error")


class Doubt(Diagnostic):
    """A warning that --strict leaves a warning, so that a new check breaks no sound build."""

    def under_strict(self) -> Diagnostic:
        return self


class SourceError(DiaggenError):
    """The user's source has errors."""

    exit_status = 1

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def abridge(text: str, width: int = 60) -> str:
    """A user's text, short enough to quote in a message."""
    text = " ".join(text[: 4 * width].split())
    return text if len(text) <= width else text[: width - 3] + "..."


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {other.lower(): other for other in sorted(candidates) if other != name}
    cutoff = 0.75 if len(name) > 3 else 0.65
    matches = get_close_matches(name.lower(), by_folded, n=1, cutoff=cutoff)
    if matches:
        return by_folded[matches[0]]
    swaps = (name[:n] + name[n + 1] + name[n] + name[n + 2 :] for n in range(len(name) - 1))
    return next((by_folded[swap.lower()] for swap in swaps if swap.lower() in by_folded), None)
