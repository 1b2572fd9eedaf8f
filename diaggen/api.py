"""The Python interface. Each function imports what it needs, to keep `import diaggen` quick."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from diaggen.errors import DiaggenError
from diaggen.options import CHOICES, Options
from diaggen.source.diagnostics import SourceError

if TYPE_CHECKING:
    from diaggen.compare.choice import Outcome
    from diaggen.compare.tolerance import Given
    from diaggen.pipeline import Expansion
    from diaggen.source.diagnostics import Diagnostic
    from diaggen.trace.model import Array

Path = str | os.PathLike[str]


def expand(path: Path, **options: Any) -> str:
    """The expansion of a template, as `diaggen expand` writes it.

    The options are `defines`, `include_dirs`, `syntax`, `style`, `lang`, `fragment`, `strict`,
    `check`, `synclines`, `auto`, `point` and `prefix_builtins`.
    Errors are raised as DiaggenError, and warnings issued as such.
    """
    expansion = _run(path, options)
    _warn(filter(None, [expansion.printed]))
    if expansion.failed:
        raise SourceError(expansion.diagnostics)
    _warn(expansion.diagnostics)
    return expansion.text


def check(path: Path, **options: Any) -> list[Diagnostic]:
    """Every error and warning in a template. The options are those of `expand`."""
    try:
        return list(_run(path, {**options, "check": True}).diagnostics)
    except SourceError as failure:
        return failure.diagnostics


def read_trace(path: Path, *, all: bool = False) -> Array:
    """The records of a trace, or of a folder of them, as a numpy structured array.

    The fields are `record`, `label`, `value`, `integer`, `i`, `j`, `k`, `type`, `site`, `step`
    and `rank`. With `all`, there is a record for every event of the data flow, with the fields
    that `diaggen show --all` adds.
    A trace that is not whole issues a warning.
    """
    from diaggen.flow.graph import Flow
    from diaggen.flow.records import Records
    from diaggen.trace.export import structured_array
    from diaggen.trace.reading import load

    whole = (Flow.read if all else load)(os.fspath(path))
    _warn([*whole.catalogue.losses, *whole.catalogue.skipped])
    return Records(whole).array() if isinstance(whole, Flow) else structured_array(whole)


def compare(
    reference: Path,
    candidate: Path,
    *,
    match: str | None = None,
    alias: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    select: str | None = None,
    map: str | None = None,
    rtol: Given = None,
    atol: Given = None,
    ulp: int | None = None,
    bitwise: bool = False,
    outputs: Sequence[str] = (),
    functions: tuple[str | None, str | None] = (None, None),
) -> dict[str, Any]:
    """Compare two traces. The result is what `diaggen diff --format json` prints.

    `functions` are its `--reference` and `--candidate`.
    """
    from diaggen.report.outcomes import document_of

    options: dict[str, Any] = {"select": select, "map": map, "rtol": rtol, "atol": atol, "ulp": ulp}
    options |= {"outputs": outputs, "functions": functions}
    comparison = _compare(
        reference, candidate, alias, ignore, match=match, bitwise=bitwise, **options
    )
    _warn(comparison.warnings)
    return document_of(comparison)


def assert_close(reference: Path, candidate: Path, **options: Any) -> None:
    """Raise an AssertionError with the report of `diaggen diff`, unless the traces agree.

    The options are those of `compare`.
    """
    __tracebackhide__ = True  # so that pytest shows the test's own line
    import click

    from diaggen.report.outcomes import text_of

    comparison = _compare(reference, candidate, **options)
    if not comparison.equal:
        raise AssertionError("\n".join([*comparison.warnings, click.unstyle(text_of(comparison))]))
    _warn(comparison.warnings)


def _compare(
    reference: Path,
    candidate: Path,
    alias: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    outputs: Sequence[str] = (),
    **options: Any,
) -> Outcome:
    from diaggen.compare.choice import outcome_of
    from diaggen.compare.settings import Settings

    ignore, outputs = (
        [each] if isinstance(each, str) else list(each) for each in (ignore, outputs)
    )
    settings = Settings.of(
        aliases=list((alias or {}).items()), ignore=ignore, outputs=outputs, **options
    )
    return outcome_of([os.fspath(reference), os.fspath(candidate)], settings)


def _warn(findings: Iterable[object]) -> None:
    for finding in findings:
        warnings.warn(str(finding), stacklevel=3)


def _run(path: Path, settings: dict[str, Any]) -> Expansion:
    from diaggen.pipeline import expand_sources, unmatched_glob
    from diaggen.source.text import read_source

    options = Options(**settings)
    for name, choices in CHOICES.items():
        if getattr(options, name) not in (*choices, Options._field_defaults[name]):
            raise DiaggenError(f"{name} must be one of {', '.join(choices)}")
    if isinstance(options.include_dirs, str):
        raise DiaggenError("include_dirs must be a list of folders")
    options = options._replace(include_dirs=[os.fspath(each) for each in options.include_dirs])
    if isinstance(options.auto, str):
        options = options._replace(auto=[options.auto])
    expansion = expand_sources([read_source(os.fspath(path))], options)
    unmatched = [] if expansion.failed else [g for g in options.auto if g not in expansion.matched]
    findings = [unmatched_glob(glob, options.strict) for glob in unmatched]
    return expansion._replace(diagnostics=[*expansion.diagnostics, *findings])
