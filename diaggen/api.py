"""The Python interface. Each function imports what it needs, to keep `import diaggen` quick."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any

from diaggen.errors import DiaggenError, SourceError
from diaggen.options import CHOICES, Options

if TYPE_CHECKING:
    from diaggen.pipeline import Expansion
    from diaggen.source.diagnostics import Diagnostic

Path = str | os.PathLike[str]


def expand(path: Path, **options: Any) -> str:
    """The expansion of a template, as `diaggen expand` writes it.

    The options are `defines`, `include_dirs`, `syntax`, `style`, `lang`, `fragment`, `strict`,
    `check` and `synclines`. Errors are raised as DiaggenError, and warnings issued as such.
    """
    expansion = _run(path, options)
    if expansion.failed:
        raise SourceError(expansion.diagnostics)
    for diagnostic in expansion.diagnostics:
        warnings.warn(str(diagnostic), stacklevel=2)
    return expansion.text


def check(path: Path, **options: Any) -> list[Diagnostic]:
    """Every error and warning in a template. The options are those of `expand`."""
    try:
        return list(_run(path, {**options, "check": True}).diagnostics)
    except SourceError as failure:
        return failure.diagnostics


def _run(path: Path, settings: dict[str, Any]) -> Expansion:
    from diaggen.pipeline import expand_sources
    from diaggen.source.text import read_source

    options = Options(**settings)
    for name, choices in CHOICES.items():
        if getattr(options, name) not in (*choices, Options._field_defaults[name]):
            raise DiaggenError(f"{name} must be one of {', '.join(choices)}")
    if isinstance(options.include_dirs, str):
        raise DiaggenError("include_dirs must be a list of folders")
    options = options._replace(include_dirs=[os.fspath(each) for each in options.include_dirs])
    return expand_sources([read_source(os.fspath(path))], options)
