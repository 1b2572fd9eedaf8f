"""The translation that `migrate` writes, which keeps macros, conditions and includes as such.

Where the plain translator expands a call, this one leaves a marker for the Jinja that makes it.
Not all m4 can be kept so, and `migrate` checks the result against the plain translation.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from diaggen import limits
from diaggen.files import under_folder
from diaggen.front.jinja.markers import MARKER, marker_for, marker_index
from diaggen.front.m4 import standard
from diaggen.front.m4.reader import WORD, Token
from diaggen.front.m4.spelling import protected, string_literal
from diaggen.front.m4.translator import PARAMETER, Translator, argument
from diaggen.options import Options
from diaggen.probes import WEATHER_MACROS
from diaggen.source.text import Source
from diaggen.source.traced import Traced


class NotKeepable(Exception):
    """This m4 has no twin in Jinja."""


class _Jinja(NamedTuple):
    kind: str  # "value", "statement", or "aside" for what a dnl leaves
    code: str
    as_value: str = ""  # a statement's other spelling, for use in an argument


class ReadableTranslator(Translator):
    def __init__(
        self, options: Options, output: str | None, earlier: ReadableTranslator | None = None
    ) -> None:
        """Includes become files beside `output`, or are inlined if there is none.

        An `earlier` pass tells which names are macros further down, or come from -D.
        """
        super().__init__(options)
        self.files: dict[str, str] = {}
        self.definitions: dict[str, list[str]] = {}
        self.switches: set[str] = set(earlier.switches) if earlier else set()
        self._foreseen = earlier.definitions if earlier else {}
        self._outputs = [output]
        self._jinja: list[_Jinja] = []
        self._certain = set(self.macros)
        self._defined_here: list[str] = []
        self._in_body = 0
        self.macros |= dict.fromkeys(self.switches, "")

    def template(self, sources: Sequence[Source]) -> str:
        return sources[0].bom + self.translate(sources)

    def spell(self, text: Traced) -> Traced:
        parts: list[str] = []
        start, only_statements = 0, not self._in_body
        for marker in MARKER.finditer(text):
            between = text.cut(start, marker.start()) if marker.start() > start else ""
            parts.append(protected(between) if isinstance(between, Traced) else "")
            line = between.rpartition("\n")
            only_statements = (only_statements or bool(line[1])) and not line[2].strip()
            kind, code, _ = self._jinja[marker_index(marker[0])]
            only_statements &= kind != "value" and not self._in_body
            if kind == "aside":  # a line of definitions may as well stay a line
                parts.append(code if only_statements else code.rstrip("\r\n"))
            else:
                parts.append(f"{{{{ {code} }}}}" if kind == "value" else code)
            start = marker.end()
        if start < len(text):
            parts.append(protected(text.cut(start, len(text))))
        return Traced.concatenate(parts)

    def _marker(self, *jinja: str) -> str:
        self._jinja.append(_Jinja(*jinja))
        return marker_for(len(self._jinja) - 1)

    def _leave(self, token: Token, *jinja: str) -> None:
        self.reader.push(Traced.made_at(token.position, self._marker(*jinja)))

    def _expression(self, text: Traced) -> str:
        """Jinja for the value of a macro's argument."""
        if expression := self._as_value(self.rescan(text)):
            return expression
        raise NotKeepable

    def _as_value(self, rescanned: str) -> str:
        operands = []
        for index, piece in enumerate(re.split(f"({MARKER.pattern})", rescanned)):
            jinja = self._jinja[marker_index(piece)] if index % 2 else None
            if jinja and jinja.kind == "statement":
                if not jinja.as_value:
                    return ""
                operands.append(jinja.as_value)
            elif jinja and jinja.kind == "value":
                operands.append(jinja.code)
            elif piece and not jinja:
                operands.append(string_literal(piece))
        return " ~ ".join(operands) or '""'

    def _is_constant(self, name: str) -> bool:
        texts = self._foreseen.get(name, [])
        words = {word for text in texts for word in WORD.findall(text)}
        simple = not any("\n" in text or PARAMETER.search(text) for text in texts)
        return simple and words.isdisjoint(
            [*self._foreseen, *self.switches, *WEATHER_MACROS, *self.builtins]
        )

    def _arity(self, name: str) -> int:
        numbers = (n for text in self._foreseen.get(name, []) for n in PARAMETER.findall(text))
        return min(max((int(n) for n in numbers if n.isdigit()), default=0), 99)

    def call(self, token: Token, arguments: list[Traced]) -> None:
        name = token.text
        if self.is_probe(name):
            if not self.macros.keys().isdisjoint(standard.FIELDS[:2]):
                i, j = (self._expression(Traced.made_at(token.position, c)) for c in ("ig", "jg"))
                point = self._marker("value", f'DIAG_POINT(i={i}, j={j}, k="k+1")')
            else:
                point = ""
            self._leave(token, "value", f"{name}({self._expression(arguments[0])})")
            self.reader.push(Traced.made_at(token.position, point))
        elif self._is_constant(name):
            sure = name in self._certain or (self._in_body and name not in self.switches)
            self._leave(token, "value", name if sure else f'{name} | default("{name}")')
        else:
            codes = map(self._expression, arguments[: self._arity(name)])
            self._leave(token, "value", f"{name}({', '.join(codes)})")

    def define(self, token: Token, arguments: list[Traced]) -> None:
        name, text = str.__str__(arguments[0]), argument(arguments, 1)
        if not WORD.fullmatch(name) or self._in_body:
            raise NotKeepable
        if standard.is_standard(name, text):
            self.macros[name] = text
            return
        self.definitions.setdefault(name, []).append(text)
        if self._is_constant(name):
            value = text if re.fullmatch(r"0|[1-9]\d{0,17}", text) else self._body_value(text)
            code = f"{{% set {name} = {value} %}}"
        else:
            parameters = ", ".join(f'arg{n + 1}=""' for n in range(self._arity(name)))
            code = f"{{% macro {name}({parameters}) %}}{self._body(token, text)}{{% endmacro %}}"
        self.macros[name] = ""
        self._certain.add(name)
        self._defined_here.append(name)
        self._leave(token, "statement", code)

    def _body_value(self, text: Traced) -> str:
        # The first pass cannot yet tell a constant, and only gathers definitions.
        return self._expression(text) if self._foreseen else ""

    def _body(self, token: Token, text: Traced) -> str:
        def parameter(match: re.Match[str]) -> str:
            if not match[1].isdigit() or int(match[1]) == 0:
                raise NotKeepable
            return self._marker("value", f"arg{int(match[1])}")

        outer = self.macros
        self.macros = dict.fromkeys(self._foreseen, "") | outer
        self._in_body += 1
        body = self.spell(
            self.rescan(Traced.made_at(token.position, PARAMETER.sub(parameter, text)))
        )
        self._in_body -= 1
        self.macros = outer
        return body

    def ifdef(self, token: Token, arguments: list[Traced]) -> None:
        name = str.__str__(arguments[0])
        if not WORD.fullmatch(name):
            raise NotKeepable
        if name not in self._certain:
            self.switches.add(name)
        before, texts, outcomes = self._certain, [], []
        for index, known in ((1, {name}), (2, set())):
            self._certain = before | known
            texts.append(self.rescan(argument(arguments, index)))
            outcomes.append(self._certain)
        self._certain = outcomes[0] & outcomes[1]
        branches = [self.spell(text) for text in texts]
        if branches[0]:
            otherwise = f"{{% else %}}{branches[1]}" if branches[1] else ""
            code = f"{{% if {name} is defined %}}{branches[0]}{otherwise}{{% endif %}}"
        else:
            code = f"{{% if {name} is not defined %}}{branches[1]}{{% endif %}}"
        then, otherwise = map(self._as_value, texts)
        as_value = f"({then} if {name} is defined else {otherwise})" if then and otherwise else ""
        self._leave(token, "statement", code, as_value)

    def dnl(self, token: Token, _arguments: list[Traced]) -> None:
        line = self.reader.skip_line()
        remark = MARKER.sub("", line).strip().replace("#}", "# }")
        line_end = line[len(line.rstrip("\r\n")) :]
        self._leave(token, "aside", f"{{# {remark} #}}{line_end}" if remark else line_end)

    def runtime(self, token: Token, _arguments: list[Traced]) -> None:
        self._leave(token, "value", "DIAG_RUNTIME()")

    def include(self, token: Token, arguments: list[Traced]) -> None:
        source = self.open(token, arguments[0], [])
        if not source:
            return
        if len(self._outputs) > limits.INCLUDE_DEPTH:
            raise NotKeepable
        includer, name = self._outputs[-1], under_folder("", arguments[0]) + ".j2"
        output = includer and os.path.join(os.path.dirname(includer), name)
        first_new = len(self._defined_here)
        self._outputs.append(output)
        text = self.rescan(Traced.of(source), source.name)
        self._outputs.pop()

        pieces = [self._jinja[marker_index(marker)] for marker in MARKER.findall(text)]
        prints = MARKER.sub("", text).strip() or any(
            kind == "value" or code.startswith(("{% if", "{% include")) for kind, code, _ in pieces
        )
        names = ", ".join(dict.fromkeys(self._defined_here[first_new:]))
        if not prints and not names:
            return  # as with debug.m4
        code: str = self.spell(text)
        if output:
            self.files[output] = code
            code = f"{{% include {string_literal(name)} %}}" if prints else ""
            if names:
                code += f"{{% from {string_literal(name)} import {names} with context %}}"
        self._leave(token, "statement", code)
