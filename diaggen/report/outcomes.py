"""Gives each way of comparing its own reports."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from diaggen.compare.choice import Outcome
from diaggen.compare.verdict import Judgement
from diaggen.report import document, notes, text
from diaggen.report.records import document as record_document
from diaggen.report.records import hints as record_hints
from diaggen.report.records import text as record_text


def text_of(outcome: Outcome) -> str:
    """With colours, for the caller to strip."""
    return text.report(outcome) if isinstance(outcome, Judgement) else record_text.report(outcome)


def document_of(outcome: Outcome) -> dict[str, Any]:
    if isinstance(outcome, Judgement):
        return document.document(outcome)
    return record_document.document(outcome)


def notes_of(outcome: Outcome) -> Iterator[str]:
    return notes.notes(outcome) if isinstance(outcome, Judgement) else record_hints.hints(outcome)
