"""Converts m4 sources to templates, and proves each conversion by expanding it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diaggen.files import make_folder_for, write_file
from diaggen.front.m4.translator import Translator
from diaggen.lang.c.lexer import words
from diaggen.migrate.readable import NotKeepable, ReadableTranslator
from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source, encode, error

_MAIN = "main.j2"


class Migration(NamedTuple):
    template: str
    includes: dict[str, str]  # by their paths from the template's folder
    diagnostics: list[Diagnostic]


def migrate(sources: Sequence[Source], include_dirs: Sequence[str], inline: bool) -> Migration:
    options = Options(include_dirs=include_dirs, syntax="m4")
    expansion = expand_sources(sources, options)
    # A wrong probe stays wrong in a template, but m4 that was not understood must not pass.
    if expansion.coverage is None:
        raise SourceError(expansion.diagnostics)
    findings = [found._replace(severity="warning") for found in expansion.diagnostics]
    start = Position(sources[-1], 0)
    if expansion.fragment:
        message = "this file has no function around its probes"
        findings.append(start.diagnose(Code.MIGRATION, message, "expand it with --fragment"))

    switches: set[str] = set()
    for output in [None] if inline else [_MAIN, None]:
        first = ReadableTranslator(options, output)
        switches = first.switches
        try:
            first.template(sources)
            second = ReadableTranslator(options, output, first)
            migration = Migration(second.template(sources), second.files, findings)
        except (NotKeepable, SourceError, RecursionError):
            continue
        settings: list[dict[str, str]] = [{}, *({name: "1"} for name in sorted(switches))]
        if all(_agrees(migration, sources, options._replace(defines=each)) for each in settings):
            return migration

    plain = Translator(options)
    flat = Migration(sources[0].bom + plain.translate(sources), {}, findings)
    switches |= plain.names_read - plain.macros.keys()
    if switches or not _agrees(flat, sources, options):
        message = "these macros have no twin in Jinja that gives the same tokens"
        if switches:
            message += f", and expanding them would lose the choice of -D {min(switches)}"
        raise error(start, Code.M4_UNSUPPORTED, message, "keep using --syntax m4 for this file")
    message = "these macros have no twin in Jinja, so their calls were expanded in place"
    findings.append(start.diagnose(Code.MIGRATION, message, "read the result before you keep it"))
    return flat


def _agrees(migration: Migration, sources: Sequence[Source], options: Options) -> bool:
    """Whether a migration expands to the same tokens as its sources."""
    try:
        translator = Translator(options)
        reference = translator.translate(sources)
    except SourceError:
        return False
    if any(found.severity == "error" for found in translator.diagnostics):
        return False
    with tempfile.TemporaryDirectory() as folder:
        for name, text in migration.includes.items():
            make_folder_for(os.path.join(folder, name))
            write_file(os.path.join(folder, name), encode(text))
        main = os.path.join(folder, _MAIN)
        expected = _tokens(Source(main, reference), {})
        return expected is not None and expected == _tokens(
            Source(main, migration.template), options.defines
        )


def _tokens(template: Source, defines: Mapping[str, object]) -> list[str] | None:
    # Legacy probes name no file or line, which a migration changes.
    expansion = expand_sources([template], Options(defines, style="legacy", check=False))
    if expansion.failed:
        return None
    text = expansion.text.removeprefix(template.bom)
    # A directive is one token to the lexer, and its line end counts.
    return [" ".join(token.split()) if token[0] == "#" else token for token in words(text)]
