"""Finds the choices that -D makes in a source, and tests a conversion under each of them."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Mapping, Sequence

from diaggen.files import make_folder_for, write_file
from diaggen.front import Draft
from diaggen.front.jinja.renderer import Renderer
from diaggen.front.m4.calls import Builtin, Call, Parts
from diaggen.front.m4.draft import draft_of
from diaggen.front.m4.probing import ProbingEngine
from diaggen.front.m4.syntax import WORD
from diaggen.options import MacroFlag, Options, template_value
from diaggen.source.diagnostics import SourceError
from diaggen.source.text import Source, encode
from diaggen.source.traced import Traced

MAIN = "main.j2"
_QUOTE = r"[^\w\s,()$]"
# A name that ifelse compares first, or with a quoted word, would be pointless without a -D.
_COMPARED = re.compile(rf"ifelse\(\s*(?:{_QUOTE}+\w*{_QUOTE}+\s*,\s*)?({WORD.pattern})\s*,")
Setting = tuple[tuple[str, str], ...]  # each -D's name and value


class _Survey(ProbingEngine):
    """Notes the names that are asked about while they are not defined."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.missed: set[str] = set()
        self.compared: set[tuple[str, str]] = set()  # each word, with what it was compared to

    def expand(self, call: Call) -> str | Parts | None:
        builtin = call.macro.name if isinstance(call.macro, Builtin) else None
        if builtin in ("ifdef", "defn") and call.argument(1) not in self.macros:
            self.missed.add(call.argument(1))
        for left, right in call.comparisons() if builtin == "ifelse" else ():
            self.compared |= {(left, right), (right, left)}
        return super().expand(call)


class Proof:
    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self._sources, self._options = sources, options
        self.tested: set[str] = set()  # the switches that are asked whether they are defined
        self.switches: set[str] = set()  # with those whose values are compared
        self.doubtful: set[str] = set()  # like switches, but compared only indirectly
        self._expected: dict[Setting, str | None] = {}
        # Each choice is tried under the setting that first led to it.
        settings: list[Setting] = [()]
        tried: set[tuple[str, str]] = set()
        for setting in settings:
            choices = self._expect(setting) - tried
            tried |= choices
            settings += [(*setting, choice) for choice in sorted(choices)]
        together = tuple((name, "1") for name in sorted(self.tested))
        if together not in self._expected:
            self._expect(together)

    def _expect(self, setting: Setting) -> set[tuple[str, str]]:
        """Notes the expansion under a setting, and gives the further choices that it met."""
        flags = [*self._options.macro_flags, *(MacroFlag(*each, 0) for each in setting)]
        survey = _Survey(self._options._replace(macro_flags=flags))
        try:
            self._expected[setting] = _essence(draft_of(survey, self._sources))
        except SourceError:
            self._expected[setting] = None  # the source itself does not take this setting

        texts = [*(s.text for s in self._sources), *(f.text for f in survey.included.values())]
        words = set(WORD.findall("\n".join(texts))) - {flag.name for flag in flags}
        tested, undefined = survey.missed & words, words - survey.names_read - survey.macros.keys()
        self.tested |= tested
        self.switches |= tested | undefined.intersection(_COMPARED.findall("\n".join(texts)))
        compared = {(name, value) for name, value in survey.compared if name in words}
        if not setting:
            never_equal = {name for name, _ in compared if (name, name) not in compared}
            against_switch = {value for name, value in compared if name in self.switches}
            self.doubtful = set(filter(str.isupper, never_equal & undefined)) - against_switch
        self.doubtful -= self.switches
        values = {(name, value) for name, value in compared if name in self.switches}
        return {(name, "1") for name in tested} | {each for each in values if each[0] != each[1]}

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
