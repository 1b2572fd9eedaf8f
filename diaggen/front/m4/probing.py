"""The engine whose output the rest of diaggen reads. It leaves a mark for each probe."""

from __future__ import annotations

import os
from collections.abc import Sequence

from diaggen.front.m4 import standard
from diaggen.front.m4.builtins import BUILTINS
from diaggen.front.m4.calls import Call, Definition, Macro, Parts
from diaggen.front.m4.care import Care
from diaggen.front.m4.engine import Engine
from diaggen.front.m4.reader import Frame
from diaggen.front.m4.syntax import USUAL_COMMENTS, USUAL_QUOTES, WORD
from diaggen.front.m4.text import traced_as_characters
from diaggen.options import Options
from diaggen.probes import WEATHER_MACROS
from diaggen.source.diagnostics import Code, SourceError
from diaggen.source.text import Position, Source
from diaggen.source.traced import Traced

# Under `--syntax m4`, --strict has always let these take any number of arguments.
_UNCOUNTED = frozenset("define ifdef dnl include sinclude".split())


class ProbingEngine(Engine):
    def __init__(self, options: Options, cares: bool = True) -> None:
        super().__init__(options, BUILTINS)
        self.care = Care(self) if cares and options.syntax == "m4" else None
        self._probes = {n: Definition(standard.probe_body(n)) for n in WEATHER_MACROS}
        if options.style == "modern":
            self._probes[standard.RUNTIME] = Definition(standard.probe_body(standard.RUNTIME))
            self.macros |= {name: [probe] for name, probe in self._probes.items()}

    def expansion(self, sources: Sequence[Source]) -> Traced:
        """The output, in characters. Any error is raised."""
        text = self.run(sources)
        if self.status:
            raise SourceError(self.diagnostics)
        if not isinstance(text, Traced):
            return Traced.made_at(Position(sources[0], 0), text)
        return traced_as_characters(text)

    def is_called(self, call: Call, has_arguments: bool) -> bool:
        if isinstance(call.macro, Definition):
            # debug.m4 names the weather macros without quotes, before it has defined them.
            is_blind = call.args[0] in self._probes and self.options.style == "modern"
            return has_arguments or not is_blind
        is_called = has_arguments or not call.macro.fewest
        return is_called and (not self.care or self.care.is_meant_for_m4(call))

    def expand(self, call: Call) -> str | Parts | None:
        name, macro = call.args[0], call.macro
        if name in WEATHER_MACROS and isinstance(macro, Definition) and self._is_plain(name, macro):
            call.macro = self._probes[name]
        return super().expand(call)

    def _is_plain(self, name: str, macro: Definition) -> bool:
        """Whether a legacy probe, which can be checked, is just what m4 would make of the call."""
        syntax = self.reader.syntax
        return (
            macro.text == standard.body(name)
            and (syntax.quotes, syntax.comments) == (USUAL_QUOTES, USUAL_COMMENTS)
            and not self.pending
            and self.macros.keys().isdisjoint(WORD.findall(macro.text))
        )

    def definition(self, call: Call) -> Macro:
        name, text = call.args[1], call.argument(2)
        if name in WEATHER_MACROS and self.options.style == "modern":
            is_standard = standard.is_standard(name, text, self.reader.syntax.quotes)
            if is_standard or text == self._probes[name].text:
                return self._probes[name]
            message = f"this `{name}` is not the standard one, so it is kept as it is"
            mend = "delete the definition to get the built-in probe, which prints on a GPU"
            self.report(call.position, Code.M4_CHANGED_PROBE, message, mend)
        return super().definition(call)

    def warn(self, call: Call, message: str) -> None:
        if not (self.care and call.args[0] in _UNCOUNTED):
            super().warn(call, message)

    def folders(self, call: Call) -> list[str]:
        beside = [os.path.dirname(call.position.source.name)] if self.options.syntax == "m4" else []
        return super().folders(call) + beside

    def include(self, call: Call) -> bool:
        if super().include(call):
            return True
        if os.path.basename(call.args[1]) != standard.LIBRARY or "sinclude" in call.args[0]:
            return False
        # It has been deleted, and this is all that it did.
        for name in WEATHER_MACROS:
            is_modern = self.options.style == "modern"
            self.macros[name] = [
                self._probes[name] if is_modern else Definition(standard.body(name))
            ]
        self.reader.push(Frame(call.text_of(["\n" * len(WEATHER_MACROS)]), call.location))
        return True
