"""The exceptions that reach a caller. The command line catches them in one place."""

from __future__ import annotations


class DiaggenError(Exception):
    """Wrong usage, or a file that cannot be read or written. Also the base of every other error."""

    exit_status = 2


def file_error(action: str, name: str, cause: OSError) -> DiaggenError:
    return DiaggenError(f"cannot {action} {name}: {cause.strerror or cause}")
