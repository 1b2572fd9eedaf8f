"""The exceptions that reach a caller. The command line catches them in one place."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from diaggen.source.diagnostics import Diagnostic


class DiaggenError(Exception):
    """Wrong usage, or a file that cannot be read or written. Also the base of every other error."""

    exit_status = 2


class SourceError(DiaggenError):
    """The user's source has errors."""

    exit_status = 1

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def file_error(action: str, name: str, cause: OSError) -> DiaggenError:
    return DiaggenError(f"cannot {action} {name}: {cause.strerror or cause}")
