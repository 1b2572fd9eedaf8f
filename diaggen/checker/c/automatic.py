"""Parses each statement with its automatic probes, if it parses without them."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.checker.c.expressions import parses_as_emitted
from diaggen.checker.subject import Subject
from diaggen.source.diagnostics import Code, Diagnostic, abridge


def check_automatic(subject: Subject) -> Iterator[Diagnostic]:
    for offset, bare, probed in subject.wrapped:
        if parses_as_emitted(f"{probed};") is False and parses_as_emitted(f"{bare};"):
            message = f"this statement does not parse with its probe: {abridge(probed, 100)}"
            yield subject.text.position(offset).diagnose(
                Code.GENERATED_CODE, message, "check --point"
            )
