"""Expands the files of a command's sources, in memory, and gathers what is to be said of them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from diaggen.errors import DiaggenError
from diaggen.front.auto.tallies import Tally, losses
from diaggen.lang.c.program import CProgram
from diaggen.launcher.command import Command
from diaggen.launcher.compilers import flags_for
from diaggen.launcher.following import Following
from diaggen.launcher.inclusions import Inclusions
from diaggen.launcher.option_table import Role
from diaggen.launcher.request import Request
from diaggen.launcher.units import INCLUDE, Unit
from diaggen.options import Build, Options
from diaggen.pipeline import Expansion, expand_sources
from diaggen.probes import SELECTORS, Callees, Members
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.marks import as_marked
from diaggen.source.text import Position, Source, decode, read_source
from diaggen.source.traced import Traced

# Errors that are no fault of a probe or an option:
_NOT_UNDERSTOOD = {Code.ENCODING.label, Code.LIMIT.label, Code.FORTRAN.label}
_OLD_FORTRAN = ("f95", "f2003", "f2008")


class ProbedFile(NamedTuple):
    path: str
    unit: Unit
    expansion: Expansion
    inclusions: Inclusions


class Expansions:
    def __init__(
        self,
        request: Request,
        command: Command,
        units: list[Unit],
        refusals: Mapping[tuple[str, int], int],
        followings: Mapping[Unit, Following] | None,
        has_bare_bodies: bool,
    ) -> None:
        """With no `followings`, only values are recorded."""
        self._followings = followings
        self._has_bare_bodies = has_bare_bodies
        self.files: list[ProbedFile] = []
        self.matched: set[str] = set()  # the globs that named a function
        self.tallies: list[Tally] = []
        self.diagnostics: list[Diagnostic] = []
        self.chosen_point = ""  # by the selectors that are defined, as in IDEBUG=3
        self._request = request
        self._command = command
        self._refusals = refusals
        seen: set[str] = set()
        for unit in units:
            paths = unit.files_with_sites
            if paths and unit.source.lang != "c":  # it is expanded as one with what it includes
                paths = [unit.source.path]
            elif followings and unit in followings:
                paths = [*paths, *followings[unit].paths]
            for path in paths:
                if os.path.realpath(path) not in seen:
                    seen.add(os.path.realpath(path))
                    self._expand(path, unit)
        for unit in dict.fromkeys(each.unit for each in self.files):
            self._note_selectors(unit)

    def _expand(self, path: str, unit: Unit) -> None:
        source = self._read(path)
        if not source:
            return
        inclusions = Inclusions(unit, self._read)
        text = self._with_inclusions(as_marked(source), unit, inclusions)
        options = Options(
            include_dirs=self._command.folders(),
            lang=unit.source.lang,
            auto=self._request.globs,
            point=self._request.point,
            build=self._build(text, path, unit, inclusions),
        )
        expansion = expand_sources([source], options)
        failures = [found for found in expansion.diagnostics if found.severity == "error"]
        if failures and all(found.code in _NOT_UNDERSTOOD for found in failures):
            self._give_up(failures[0])
            return
        self.diagnostics += [*expansion.diagnostics, *losses(expansion.tallies)]
        self.tallies += expansion.tallies
        self.matched.update(expansion.matched)
        if expansion.has_probes:
            self.files.append(ProbedFile(path, unit, expansion, inclusions))

    def _with_inclusions(self, text: Traced, unit: Unit, inclusions: Inclusions) -> Traced:
        if unit.source.lang != "c":
            return inclusions.spliced(text)
        first_brace = text.find("{")
        if first_brace < 0 or not INCLUDE.search(text, first_brace):
            return text
        # In C only those within a function are needed. Any other header stands by itself.
        named = [
            f for f in CProgram(text).functions if any(map(f.is_named_by, self._request.globs))
        ]
        return inclusions.spliced(text, lambda at: any(f.body < at < f.end for f in named))

    def _build(self, text: Traced, path: str, unit: Unit, inclusions: Inclusions) -> Build:
        command = self._command
        hidden = [range(len(text) + 1)]
        if command.is_preprocessed(unit.source):
            hidden = inclusions.stretches_hidden_from_cpp(text)
        flags = flags_for([self._request.flag_set], "gcc")
        defines = [*command.values(Role.DEFINE), *(each[2:] for each in flags if each[:2] == "-D")]
        macros = unit.preprocessing.macros
        is_recent = command.value(Role.STANDARD) not in _OLD_FORTRAN
        return Build(
            text=text,
            is_included=path != unit.source.path,
            refusals=self._refusals,
            macros=macros,
            has_simd_directives=bool(command.having(Role.SIMD_DIRECTIVES)),
            callees=self._callees_in(unit),
            members=self._members_in(unit),
            has_bare_bodies=self._has_bare_bodies,
            offloads=unit.offloads,
            salt=command.value(Role.OUTPUT) or "",
            hidden_from_cpp=hidden,
            switches={name: value or "1" for name, _, value in (d.partition("=") for d in defines)},
            takes_any_rank=is_recent and ("__GFORTRAN__" in (macros or ()) or bool(unit.offloads)),
        )

    def _callees_in(self, unit: Unit) -> Callees | None:
        if self._followings is None or not unit.preprocessing.macros:
            return None
        return self._followings[unit].callees if unit in self._followings else {}

    def _members_in(self, unit: Unit) -> Members:
        following = (self._followings or {}).get(unit)
        return following.members if following else Members()

    def _note_selectors(self, unit: Unit) -> None:
        """A weather code may have its own IDEBUG, and the user may not know of it."""
        macros = unit.preprocessing.macros or {}
        values = {name: macros[name][-1].removeprefix(name) for name in SELECTORS if name in macros}
        self.chosen_point = ", ".join(f"{name}={value.strip()}" for name, value in values.items())
        if not values or not self.tallies:
            return
        definition = re.compile(rf"#[ \t]*define[ \t]+(?:{'|'.join(values)})\b")
        for path, content in unit.files.items():
            source = Source(path, decode(content))
            if found := definition.search(source.text):
                message = f"probes may fire only at {self.chosen_point}, as the source defines it"
                mend = "to record every point, run with DIAG_SELECT='*'"
                position = Position(source, found.start())
                self.diagnostics.append(position.diagnose(Code.NOT_TRACED, message, mend))
                return

    def _read(self, path: str) -> Source | None:
        try:
            return read_source(path)
        except DiaggenError as failure:
            for cause in getattr(failure, "diagnostics", ())[:1]:
                self._give_up(cause)
            return None

    def _give_up(self, cause: Diagnostic) -> None:
        message = f"this file is compiled as it is, and not traced: {cause.message}"
        label = Code.NOT_TRACED.label
        self.diagnostics.append(cause._replace(severity="warning", code=label, message=message))
        self.matched.update(self._request.globs)  # or they would be blamed too
