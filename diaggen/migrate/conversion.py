"""Converts m4 sources to templates, keeping as much of their form as can be proved right."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from diaggen.migrate.proof import MAIN, Proof
from diaggen.migrate.readable import Plan, ReadableEngine
from diaggen.migrate.spelling import NoTwin
from diaggen.migrate.variants import woven
from diaggen.options import Options
from diaggen.pipeline import expand_sources, with_language
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source, error

_MOST_WOVEN = 5  # switches, each of which doubles the expansions
_MOST_NAMED = 8


class Migration(NamedTuple):
    template: str
    includes: dict[str, str]  # by their paths from the template's folder
    diagnostics: list[Diagnostic]


class _Translation(NamedTuple):
    template: str
    engine: ReadableEngine


def migrate(sources: Sequence[Source], options: Options, inline: bool) -> Migration:
    options = with_language(options, sources[-1])
    expansion = expand_sources(sources, options)
    # A wrong probe stays wrong in a template, but m4 that was not understood must not pass.
    if expansion.coverage is None:
        raise SourceError(expansion.diagnostics)
    findings = [found._replace(severity="warning") for found in expansion.diagnostics]
    start = Position(sources[-1], 0)
    if expansion.fragment:
        message = "this file has no function around its probes"
        findings.append(start.diagnose(Code.MIGRATION, message, "expand it with --fragment"))

    converter = _Converter(sources, options)
    outputs = [None] if inline else [MAIN, None]
    translation = next(filter(None, map(converter.readable, outputs)), None) or converter.flat()
    if not translation:
        message = "these macros have no twin in Jinja that gives the same text"
        mend = f"keep using --syntax {options.syntax} for this file"
        if names := sorted(converter.proof.switches):
            message += f", and expanding them would lose the choice of -D {', -D '.join(names)}"
            mend = f"settle it with -D or -U, or {mend}"
        raise error(start, Code.M4_UNSUPPORTED, message, mend)
    if expanded := translation.engine.expanded:
        message = f"calls of {_listed(list(expanded))} were expanded in place"
        mend = "they have no twin in Jinja; read the result before you keep it"
        findings.append(next(iter(expanded.values())).diagnose(Code.MIGRATION, message, mend))
    if doubtful := sorted(converter.proof.doubtful):
        message = f"{_listed(doubtful)}, which ifelse compares, stays plain text in the template"
        mend = "if your build defines it, give migrate the same -D"
        findings.append(start.diagnose(Code.MIGRATION, message, mend))
    return Migration(translation.template, translation.engine.files, findings)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return ", ".join(f"`{name}`" for name in names[:_MOST_NAMED]) + more


class _Converter:
    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self._sources, self._options = sources, options
        self.proof = Proof(sources, options)
        self._switches = frozenset(self.proof.switches)

    def readable(self, output: str | None) -> _Translation | None:
        """The translation that keeps the most macros."""
        if not (best := self._translate(Plan(self._switches, output=output))):
            return None
        if self._holds(best):
            return best

        # Some macro's text mattered to m4 in a way that no one call shows. Find it by halving.
        def without(in_place: set[str]) -> _Translation | None:
            translation = self._translate(Plan(self._switches, in_place, output=output))
            return translation if translation and self._holds(translation) else None

        needed = best.engine.conditional | self._switches
        doubted = [name for name in best.engine.definitions if name not in needed]
        best, groups = without(best.engine.plan.in_place.union(doubted)), _halves(doubted)
        while best and groups:
            group = groups.pop()
            if better := without(best.engine.plan.in_place.difference(group)):
                best = better
            else:
                groups += _halves(group)
        return best

    def flat(self) -> _Translation | None:
        """One with no macros, in which the switches choose among lines."""
        switches = sorted(self.proof.tested)
        if len(switches) > _MOST_WOVEN:
            return None
        variants = {}
        for setting in product((False, True), repeat=len(switches)):
            settled = dict(zip(switches, setting, strict=True))
            variant = self._translate(Plan(self._switches, settled=settled, keeps_macros=False))
            if not variant:
                return None
            variants[setting] = variant
        bom, plain = self._sources[0].bom, next(iter(variants.values()))
        texts = {setting: each.template.removeprefix(bom) for setting, each in variants.items()}
        translation = plain._replace(template=bom + woven(switches, texts))
        return translation if self._holds(translation) else None

    def _translate(self, plan: Plan) -> _Translation | None:
        """Translates again and again, until the plan has nothing more to learn."""
        while True:
            in_place, engine = set(plan.in_place), ReadableEngine(self._options, plan)
            try:
                template = engine.template(self._sources)
            except NoTwin as failure:
                plan.in_place |= (failure.macros & engine.definitions.keys()) - plan.switches
                if plan.in_place == in_place:
                    return None
            except (SourceError, RecursionError):
                if plan.in_place == in_place:
                    return None
            else:
                if (
                    plan.in_place == in_place
                    and engine.definitions.keys() <= plan.definitions.keys()
                ):
                    return _Translation(template, engine)
            known = plan.definitions | engine.definitions
            plan.definitions = {n: texts for n, texts in known.items() if n not in plan.in_place}

    def _holds(self, translation: _Translation) -> bool:
        return self.proof.holds(translation.template, translation.engine.files)


def _halves(names: list[str]) -> list[list[str]]:
    middle = len(names) // 2
    return [names[middle:], names[:middle]] if middle else []
