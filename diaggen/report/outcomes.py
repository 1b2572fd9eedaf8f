"""Gives each way of comparing its own reports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from diaggen.compare.choice import Outcome
from diaggen.compare.verdict import Judgement
from diaggen.report import document, notes, pictures, text
from diaggen.report.records import document as record_document
from diaggen.report.records import hints as record_hints
from diaggen.report.records import text as record_text
from diaggen.trace.model import Catalogue


def text_of(outcome: Outcome) -> str:
    """With colours, for the caller to strip."""
    return text.report(outcome) if isinstance(outcome, Judgement) else record_text.report(outcome)


def document_of(outcome: Outcome) -> dict[str, Any]:
    if isinstance(outcome, Judgement):
        return document.document(outcome)
    return record_document.document(outcome)


def notes_of(outcome: Outcome) -> Iterator[str]:
    return notes.notes(outcome) if isinstance(outcome, Judgement) else record_hints.hints(outcome)


def catalogues_of(outcome: Outcome) -> list[Catalogue]:
    if isinstance(outcome, Judgement):
        return outcome.catalogues
    return [each.catalogue for each in outcome.sides]


def pictures_of(outcome: Outcome) -> Iterator[pictures.Picture]:
    if isinstance(outcome, Judgement):
        yield from pictures.of_outputs(outcome)
    elif outcome.column_map and outcome.column_map.is_traced.any():
        yield pictures.of_columns(outcome.column_map)
