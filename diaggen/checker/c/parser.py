"""The one importer of pycparser."""

from __future__ import annotations

from functools import lru_cache

from pycparser import c_parser

_LONGEST = 400_000  # tokens; more would cost seconds, and pycparser's tree hundreds of megabytes


def parses(statements: list[str]) -> bool | None:
    """Whether lowered tokens are C statements. None if they are too many or too deep to tell."""
    return _parses(" ".join(statements)) if len(statements) <= _LONGEST else None


@lru_cache(maxsize=1024)
def _parses(statements: str) -> bool | None:
    try:
        c_parser.CParser().parse(f"void f(void) {{ {statements} }}")
    except RecursionError:
        return None
    except (c_parser.ParseError, AssertionError, AttributeError):  # as some bad input ends
        return False
    return True
