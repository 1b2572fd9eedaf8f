"""The translation that keeps macros, conditions and includes as such, where Jinja has twins.

Where m4 would expand such a call, this engine leaves a marker for the Jinja that makes it.
That is right only if m4 would have done nothing more with the text, so the result is verified.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase, ascii_uppercase

from diaggen.files import under_folder
from diaggen.front.jinja.markers import MARKER
from diaggen.front.m4 import standard
from diaggen.front.m4.budget import STATELESS
from diaggen.front.m4.builtins import spelled_out
from diaggen.front.m4.calls import PARAMETER, Builtin, Call, Definition, Parts
from diaggen.front.m4.output import Output
from diaggen.front.m4.probing import ProbingEngine
from diaggen.front.m4.reader import Frame
from diaggen.front.m4.syntax import WORD
from diaggen.front.m4.text import as_characters
from diaggen.migrate.spelling import Kind, NoTwin, Piece, Pieces, string_literal
from diaggen.options import Options
from diaggen.probes import WEATHER_MACROS
from diaggen.source.diagnostics import SourceError
from diaggen.source.text import Position, Source
from diaggen.source.traced import Traced

_INTEGER = re.compile(r"0|[1-9]\d{0,8}")
_SUM = re.compile(rf"(?:[-+*() ]|(?:{_INTEGER.pattern})(?!\d))+")
_LIST = re.compile(r"[\w\s]*,")
_CASES: dict[tuple[str, ...], str] = {
    (ascii_lowercase, ascii_uppercase): "upper",
    (ascii_uppercase, ascii_lowercase): "lower",
}
_DEEPEST = 12  # past this, both branches of a loop's condition are being followed without end
_PASS_TEXT_ON = frozenset("ifelse shift m4wrap errprint".split())
_READ_ONE_NAME = frozenset("define pushdef ifdef indir builtin".split())
_TAKE_NAMES = frozenset("pushdef popdef undefine defn".split())


@dataclass
class Plan:
    """What one translation must know beforehand, and has learnt from those before it."""

    switches: frozenset[str]  # the names that a -D may give
    in_place: set[str] = field(default_factory=set)
    settled: Mapping[str, bool] = field(default_factory=dict)  # switches that are defined or not
    keeps_macros: bool = True
    output: str | None = None  # includes become files beside it, or are pasted in
    definitions: dict[str, list[str]] = field(default_factory=dict)  # of the macros that are kept


class _Kept(Definition):
    """A macro or a switch whose text only Jinja knows."""


class ReadableEngine(ProbingEngine):
    def __init__(self, options: Options, plan: Plan) -> None:
        super().__init__(options)
        self.plan = plan
        self.files: dict[str, str] = {}
        self.definitions: dict[str, list[str]] = {}
        self.conditional: set[str] = set()  # the macros that are defined in a branch
        self.expanded: dict[str, Position] = {}  # the names that were expanded in place
        self._pieces = Pieces()
        self._outputs = [plan.output]
        self._certain = {name for name, is_defined in plan.settled.items() if is_defined}
        self._integers: set[str] = set()
        self._defined_here: list[str] = []
        self._body_of: str | None = None
        self._depth = self._branches = 0
        self.macros |= {s: [_Kept("")] for s in plan.switches if plan.settled.get(s, True)}

    def template(self, sources: Sequence[Source]) -> str:
        text = self.run(sources)
        if self.status:
            raise NoTwin
        return sources[0].bom + as_characters(self._pieces.template(text, keeps_lines=True))

    def expand(self, call: Call) -> str | Parts | None:
        name, macro = call.args[0], call.macro
        if isinstance(macro, _Kept):
            return self._call(call)
        if isinstance(macro, Builtin):
            twin = _TWINS.get(macro.name)
            if twin and (marker := twin(self, call)) is not None:
                return marker
            self._check_in_place(call, macro.name)
        is_text = isinstance(macro, Definition) and macro not in self._probes.values()
        if call.is_verbatim and (
            is_text or (isinstance(macro, Builtin) and macro.name in STATELESS)
        ):
            self.expanded.setdefault(name, call.position)
        return super().expand(call)

    def _check_in_place(self, call: Call, builtin: str) -> None:
        """A builtin can neither look into a marker, nor act each time that Jinja calls a macro."""
        inspected = [] if builtin in _PASS_TEXT_ON else call.args[1:]
        inspected = inspected[:1] if builtin in _READ_ONE_NAME else inspected
        if any(map(MARKER.search, inspected)):
            raise NoTwin(self._pieces.macros_in(*inspected))
        if builtin in _TAKE_NAMES:
            names = call.args[1:2] if builtin == "pushdef" else call.args[1:]
            if kept := {name for name in names if isinstance(self.macro(name), _Kept)}:
                raise NoTwin(frozenset(kept))
        if self._body_of and builtin not in {*STATELESS, "dnl"} - {"errprint"}:
            raise NoTwin

    def _leave(self, piece: Piece) -> str:
        """The marker to read again, unless it is one that no diversion may hold back."""
        marker, number = self._pieces.marker(piece), self.output.number
        is_lost = number < 0 and not piece.is_value
        if self.pending or not (is_lost or (number > 0 and piece.kind is Kind.DEFINITION)):
            return marker
        if piece.kind is not Kind.ASIDE and not self._branches:
            marker += self._pieces.marker(Piece(Kind.ASIDE, "\n"))
        self.output.main.add(marker, 0, len(marker))
        return ""

    def _apart(self, push: Callable[[], object], diversion: int = 0) -> str:
        """All that comes of the text that `push` gives the reader."""
        if self._depth > _DEEPEST:
            raise NoTwin
        outer = self.reader.frames, self.pending, self.output
        self.reader.frames, self.pending, self.output = [], [], Output()
        self.output.divert(diversion)
        self._depth += 1
        try:
            push()
            self.read()
            return self.output.main.result()
        finally:
            self._depth -= 1
            self.reader.frames, self.pending, self.output = outer

    def _rescanned(self, call: Call, part: str | int, diversion: int = 0) -> str:
        text = part if isinstance(part, str) else call.argument(part)
        if not text:
            return ""
        # A comment, such as #endif, may be left for the text after the call to end.
        start, end = self.reader.syntax.comments
        end = end if start and start in text.rpartition(end)[2] else ""
        frame = Frame(call.text_of([part, end]), call.location)
        result = self._apart(lambda: self.reader.push(frame), diversion)
        if isinstance(result, Traced) and result.endswith(end):
            return result.cut(0, len(result) - len(end))
        return result

    # Macros

    def _is_constant(self, name: str) -> bool:
        texts = self.plan.definitions.get(name, [])
        words = {word for text in texts for word in WORD.findall(text)}
        is_simple = not any("\n" in text or PARAMETER.search(text) for text in texts)
        macros = [*self.plan.definitions, *self.plan.switches, *self.plan.in_place]
        return is_simple and words.isdisjoint([*macros, *WEATHER_MACROS, *self.builtins])

    def _arity(self, name: str) -> int:
        texts = self.plan.definitions.get(name, [])
        numbers = (n for text in texts for n in PARAMETER.findall(text))
        return min(max((int(n) for n in numbers if n.isdigit()), default=0), 99)

    def _call(self, call: Call) -> str:
        name, macros = call.args[0], frozenset(call.args[:1])
        is_doubtful = name in self.plan.switches or name in self.conditional
        is_sure = name in self._certain or (self._body_of and not is_doubtful)
        if self._is_constant(name):
            if self.pending and any(map(_LIST.match, self.plan.definitions.get(name, []))):
                raise NoTwin(macros)  # it would be several arguments
            code = name if is_sure else f'{name} | default("{name}")'
            is_integer = is_sure and (name in self._integers or name in self.plan.switches)
            return self._leave(Piece(Kind.INTEGER if is_integer else Kind.VALUE, code, macros))
        try:
            indices = range(1, min(len(call.args), self._arity(name) + 1))
            codes = [self._pieces.expression(self._rescanned(call, index)) for index in indices]
        except (NoTwin, SourceError):
            raise NoTwin(macros) from None
        macros |= self._pieces.macros_in(*call.args)
        code = f"{name}({', '.join(codes)})"
        if not is_sure:
            as_text = f"{name}({', '.join(call.args[1:])})" if call.args[1:] else name
            code = f"({code} if {name} is defined else {self._pieces.expression(as_text)})"
        return self._leave(Piece(Kind.VALUE, code, macros))

    def _define(self, call: Call) -> str | None:
        name, text = call.argument(1), call.argument(2)
        is_plain = WORD.fullmatch(name) and name not in self.builtins and not call.builtins
        is_probe = standard.is_standard(name, text, self.reader.syntax.quotes)
        is_wanted = self.plan.keeps_macros and name not in self.plan.in_place
        if is_probe or self._body_of or not (is_plain and is_wanted):
            return None
        self.definitions.setdefault(name, []).append(text)
        try:
            code = self._set(call) if self._is_constant(name) else self._macro_block(call)
        except (NoTwin, SourceError):
            if name in self.plan.switches:
                raise NoTwin from None
            self.plan.in_place.add(name)
            return None
        self.macros[name] = [_Kept("")]
        self._certain.add(name)
        self._defined_here.append(name)
        if self._branches:
            self.conditional.add(name)
        return self._leave(Piece(Kind.DEFINITION, code, frozenset([name])))

    def _set(self, call: Call) -> str:
        name, text = call.args[1], call.argument(2)
        pieces = self._pieces.split(text)
        if _INTEGER.fullmatch(text):
            self._integers.add(name)
            return f"{{% set {name} = {text} %}}"
        if len(pieces) == 1 and isinstance(pieces[0], Piece) and pieces[0].kind is Kind.INTEGER:
            self._integers.add(name)
            return f"{{% set {name} = {pieces[0].code} %}}"
        self._integers.discard(name)
        if name not in self.plan.definitions:
            return ""  # the first translation cannot yet tell a constant
        return f"{{% set {name} = {self._pieces.expression(self._rescanned(call, 2))} %}}"

    def _macro_block(self, call: Call) -> str:
        name = call.args[1]

        def parameter(match: re.Match[str]) -> str:
            if not match[1].isdigit() or int(match[1]) == 0:
                raise NoTwin
            return self._pieces.marker(Piece(Kind.VALUE, f"arg{int(match[1])}"))

        text = PARAMETER.sub(parameter, call.argument(2))
        later = self.plan.definitions.keys() - self.macros.keys()
        self.macros |= {each: [_Kept("")] for each in later}
        self._body_of = name
        try:
            body = self._pieces.template(self._rescanned(call, text), keeps_lines=False)
        finally:
            self._body_of = None
            for each in later:
                del self.macros[each]
        parameters = ", ".join(f'arg{n + 1}=""' for n in range(self._arity(name)))
        return f"{{% macro {name}({parameters}) %}}{body}{{% endmacro %}}"

    # Conditions

    def _ifdef(self, call: Call) -> str | None:
        name = call.argument(1)
        is_switch = name in self.plan.switches and name not in self.plan.settled
        if not isinstance(self.macro(name), _Kept) or not (is_switch or self.plan.keeps_macros):
            return None
        macros = frozenset([name])
        return self._choice(call, [(f"{name} is defined", 2)], 3, macros)

    def _ifelse(self, call: Call) -> str | None:
        compared = [text for pair in call.comparisons() for text in pair]
        if not any(map(MARKER.search, compared)):
            return None
        tests = [
            (f"{self._as_string(left)} == {self._as_string(right)}", 3 * number)
            for number, (left, right) in enumerate(call.comparisons(), 1)
        ]
        return self._choice(call, tests, 3 * len(tests) + 1, self._pieces.macros_in(*compared))

    def _as_string(self, text: str) -> str:
        expression = self._pieces.expression(text)
        return f"{expression} | string" if MARKER.fullmatch(text) else expression

    def _choice(
        self, call: Call, tests: list[tuple[str, int]], otherwise: int, macros: frozenset[str]
    ) -> str:
        """Each test has the number of its argument."""
        diversion = -1 if self.output.number < 0 and not self.pending else 0
        before, texts, outcomes = self._certain, [], []
        self._branches += 1
        try:
            for test, index in [*tests, ("", otherwise)]:
                self._certain = before | (macros if test.endswith("is defined") else set())
                texts.append(self._rescanned(call, index, diversion))
                outcomes.append(self._certain)
        except NoTwin as failure:
            raise NoTwin(failure.macros or macros) from None
        finally:
            self._branches -= 1
            self._certain = before
        self._certain = set.intersection(*outcomes)

        conditions = [test for test, _ in tests]
        blocks = [self._pieces.template(text, keeps_lines=not self._body_of) for text in texts]
        try:
            *values, last = map(self._pieces.expression, texts)
            chosen = (f"{v} if {test} else " for v, test in zip(values, conditions, strict=True))
            operand = f"({''.join(chosen)}{last})"
        except NoTwin:
            operand = ""
        macros |= self._pieces.macros_in(*texts)
        return self._leave(Piece(Kind.STATEMENT, _if_block(conditions, blocks), macros, operand))

    # The rest

    def _arithmetic(self, call: Call) -> str | None:
        assert isinstance(call.macro, Builtin)
        text = call.argument(1) + {"incr": " + 1", "decr": " - 1"}.get(call.macro.name, "")
        pieces = self._pieces.within(text)
        are_integers = pieces and all(piece.kind is Kind.INTEGER for piece in pieces)
        if not (are_integers and len(call.args) == 2 and _SUM.fullmatch(MARKER.sub(" ", text))):
            return None
        code = "".join(map(self._term, self._pieces.split(text)))
        return self._leave(Piece(Kind.INTEGER, code, self._pieces.macros_in(text), f"({code})"))

    def _term(self, part: str | Piece) -> str:
        if isinstance(part, str):
            return part
        # A switch may be given as text, which Jinja would repeat where it should multiply.
        return (
            f"(0 + {part.code})" if part.code in self.plan.switches else part.operand or part.code
        )

    def _translit(self, call: Call) -> str | None:
        text, case = call.argument(1), _CASES.get(tuple(map(spelled_out, call.args[2:])))
        if not (case and MARKER.search(text)):
            return None
        operand = self._pieces.expression(text)
        code = f"{operand} | {case}" if operand.isidentifier() else f"({operand}) | {case}"
        return self._leave(Piece(Kind.VALUE, code, self._pieces.macros_in(text)))

    def _dnl(self, call: Call) -> str | None:
        if self.pending or not self.plan.keeps_macros or not (call.is_verbatim or self._body_of):
            return None
        line = self.reader.skip_line()
        remark = MARKER.sub("", line).strip().replace("#}", "# }")
        line_end = line[len(line.rstrip("\r\n")) :]
        return self._leave(Piece(Kind.ASIDE, f"{{# {remark} #}}{line_end}" if remark else line_end))

    def _include(self, call: Call) -> str | None:
        includer, name = self._outputs[-1], under_folder("", call.argument(1)) + ".j2"
        is_library = os.path.basename(call.argument(1)) == standard.LIBRARY
        if self._body_of or not self.plan.keeps_macros or not (includer or is_library):
            return None
        output = includer and os.path.join(os.path.dirname(includer), name)
        first_new = len(self._defined_here)
        self._outputs.append(output)
        text = self._apart(lambda: ProbingEngine.expand(self, call), min(self.output.number, 0))
        self._outputs.pop()

        silent = (Kind.DEFINITION, Kind.ASIDE)
        parts = self._pieces.split(text)
        prints = any(p.strip() if isinstance(p, str) else p.kind not in silent for p in parts)
        names = ", ".join(dict.fromkeys(self._defined_here[first_new:]))
        if not prints and not names:
            return ""  # as with debug.m4
        code = self._pieces.template(text, keeps_lines=True)
        if output:
            self.files[as_characters(output)] = as_characters(code)
            code = f"{{% include {string_literal(name)} %}}" if prints else ""
            if names:
                code += f"{{% from {string_literal(name)} import {names} with context %}}"
        return self._leave(Piece(Kind.STATEMENT if prints else Kind.DEFINITION, code))


# Each gives the marker of the call's twin, or None if the call is to be expanded in place.
_TWINS: dict[str, Callable[[ReadableEngine, Call], str | None]] = {
    "define": ReadableEngine._define,
    "ifdef": ReadableEngine._ifdef,
    "ifelse": ReadableEngine._ifelse,
    "translit": ReadableEngine._translit,
    "dnl": ReadableEngine._dnl,
    **dict.fromkeys(("eval", "incr", "decr"), ReadableEngine._arithmetic),
    **dict.fromkeys(("include", "sinclude"), ReadableEngine._include),
}


def _if_block(tests: list[str], blocks: list[str]) -> str:
    *chosen, otherwise = blocks
    if chosen == [""] and tests[0].endswith("is defined"):
        return f"{{% if {tests[0].replace(' is ', ' is not ')} %}}{otherwise}{{% endif %}}"
    branches = [f"if {test} %}}{block}" for test, block in zip(tests, chosen, strict=True)]
    last = f"{{% else %}}{otherwise}" if otherwise else ""
    return "{% " + "{% el".join(branches) + last + "{% endif %}"
