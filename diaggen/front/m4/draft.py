"""The front end for m4: translates the sources to a template, and renders that."""

from __future__ import annotations

from collections.abc import Sequence

from diaggen.front import Draft
from diaggen.front.jinja.renderer import Renderer
from diaggen.front.m4.translator import Translator
from diaggen.options import Options
from diaggen.source.diagnostics import SourceError
from diaggen.source.text import Source


def draft_of(sources: Sequence[Source], options: Options) -> Draft:
    translator = Translator(options)
    try:
        template = translator.translate(sources)
        if any(found.severity == "error" for found in translator.diagnostics):
            raise SourceError([])
        draft = Renderer(sources[-1].name, Options()).render(template)
    except SourceError as failure:
        raise SourceError([*translator.diagnostics, *failure.diagnostics]) from None
    return draft._replace(
        changed=draft.text != sources[-1].text,
        included=list(dict.fromkeys(translator.included)),
        names_read=translator.names_read,
        diagnostics=[*translator.diagnostics, *draft.diagnostics],
    )
