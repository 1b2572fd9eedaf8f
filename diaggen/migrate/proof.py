"""Finds the choices that -D makes in a source, and tests a conversion under each of them."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence

from diaggen.files import make_folder_for, write_file
from diaggen.front import Draft
from diaggen.front.jinja.renderer import Renderer
from diaggen.front.m4.draft import M4Run
from diaggen.front.m4.probing import ProbingEngine
from diaggen.front.m4.syntax import WORD
from diaggen.options import MacroFlag, Options, template_value
from diaggen.source.diagnostics import SourceError
from diaggen.source.text import Source, encode
from diaggen.source.traced import Traced

MAIN = "main.j2"
_QUOTE = r"[^\w\s,()$]*"
_TESTED = re.compile(rf"ifdef\(\s*{_QUOTE}({WORD.pattern}){_QUOTE}\s*,")
_COMPARED = re.compile(rf"ifelse\(\s*({WORD.pattern})\s*,\s*{_QUOTE}(\w*)")


class Proof:
    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self._sources, self._options = sources, options
        self.tested: set[str] = set()  # with ifdef, before anything has defined them
        self.values: dict[str, set[str]] = {}  # to try, of those and of the names that are compared
        self._expected: dict[tuple[tuple[str, str], ...], str | None] = {}
        self._expect({})
        while untried := [s for s in self._settings() if tuple(s.items()) not in self._expected]:
            for setting in untried:
                self._expect(setting)

    def _settings(self) -> list[dict[str, str]]:
        """No switch, each alone, and all together."""
        alone = [
            {name: value} for name in sorted(self.values) for value in sorted(self.values[name])
        ]
        return [{}, *alone, dict.fromkeys(sorted(self.tested), "1")]

    def _expect(self, setting: Mapping[str, str]) -> None:
        flags = [*self._options.macro_flags, *(MacroFlag(n, v, 0) for n, v in setting.items())]
        run = M4Run(self._sources, self._options._replace(macro_flags=flags))
        try:
            expected = _essence(run.draft())
        except SourceError:
            expected = None  # the source itself does not take this setting
        self._expected[tuple(setting.items())] = expected
        assert isinstance(run.engine, ProbingEngine)
        self._find_switches(run.engine, {flag.name for flag in flags})

    def _find_switches(self, engine: ProbingEngine, given: set[str]) -> None:
        texts = [*(s.text for s in self._sources), *(f.text for f in engine.included.values())]
        for text in texts:
            for name in engine.names_missed.intersection(_TESTED.findall(text)) - given:
                self.tested.add(name)
                self.values.setdefault(name, set()).add("1")
            for name, value in _COMPARED.findall(text):
                if name in self.tested or name not in {*engine.names_read, *engine.macros, *given}:
                    self.values.setdefault(name, set()).add(value)

    def holds(self, template: str, includes: Mapping[str, str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            for name, text in includes.items():
                make_folder_for(os.path.join(folder, name))
                write_file(os.path.join(folder, name), encode(text))
            main = Source(os.path.join(folder, MAIN), template)
            return all(
                expected is None or expected == _rendered(main, dict(setting))
                for setting, expected in self._expected.items()
            )


def _rendered(template: Source, setting: Mapping[str, str]) -> str | None:
    options = Options({name: template_value(value) for name, value in setting.items()})
    try:
        return _essence(Renderer(template.name, options).render(Traced.of(template)))
    except SourceError:
        return None


def _essence(draft: Draft) -> str:
    """Its text and its probes, without blank lines and the white space that ends a line."""
    if errors := [found for found in draft.diagnostics if found.severity == "error"]:
        raise SourceError(errors)
    parts, start = [], 0
    for site in draft.sites:
        parts += [draft.text[start : site.start], type(site.request).__name__]
        parts.append(repr(site.request) if isinstance(site.request, tuple) else "")
        start = site.end
    lines = "".join([*parts, draft.text[start:]]).split("\n")
    # A blank line does end a line that a backslash has continued.
    pairs = zip(["", *lines], lines, strict=False)
    kept = (line.rstrip() for last, line in pairs if line.strip() or last.rstrip().endswith("\\"))
    return "\n".join(kept)
