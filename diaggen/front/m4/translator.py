"""Expands the plain text macros of m4 source, and leaves a template with a tag for each probe."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

from diaggen import limits
from diaggen.front.m4 import standard
from diaggen.front.m4.reader import (
    PROBE_CLOSE,
    PROBE_NEXT,
    PROBE_OPEN,
    WORD,
    Builder,
    Reader,
    Token,
)
from diaggen.front.m4.spelling import protected, string_literal
from diaggen.front.m4.unsupported import LOOKAHEAD, UNSUPPORTED, is_clearly_m4
from diaggen.options import Options
from diaggen.probes import SELECTORS, WEATHER_MACROS
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.text import Position, Source, error, read_source
from diaggen.source.traced import Traced

Builtin = Callable[[Token, list[Traced]], None]
PARAMETER = re.compile(r"\$(\d{1,9}|[#*@])")
_MEMBER_ACCESS = re.compile(r"(?:\.|->|::)\Z")
_STEPS_PER_CALL = 5


class Translator:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.reader = Reader()
        self.diagnostics: list[Diagnostic] = []
        self.included: list[str] = []
        self.names_read: set[str] = set()
        self.builtins: dict[str, Builtin] = {
            "define": self.define,
            "undefine": self.undefine,
            "ifdef": self.ifdef,
            "include": self.include,
            "sinclude": self.include,
            "dnl": self.dnl,
        }
        self.unsupported = set(UNSUPPORTED)
        self.macros = {"__gnu__": "", "__unix__": ""}
        if options.style == "modern":
            self.macros |= {name: standard.body(name) for name in WEATHER_MACROS}
            self.builtins["DIAG_RUNTIME"] = self.runtime
        self.macros |= {name: str(value) for name, value in options.defines.items()}
        self._steps = self._characters = self._depth = 0

    def translate(self, sources: Sequence[Source]) -> Traced:
        texts = [self.rescan(Traced.of(source), source.name) for source in sources]
        return self.spell(Traced.concatenate([Traced.of(sources[0]).cut(0, 0), *texts]))

    def rescan(self, text: Traced, file: str | None = None) -> Traced:
        """All that m4 makes of `text`."""
        outer, self.reader = self.reader, Reader()
        self.reader.push(text, file)
        output = Builder()
        while token := self.reader.next():
            self._take(token, output)
        self.reader = outer
        return output.result()

    def spell(self, text: Traced) -> Traced:
        """Expanded text as template source."""
        parts, start = [], 0
        for call in standard.PROBE_CALL.finditer(text):
            position = text.position(call.start())
            tag = self._probe_tag(position, *call[1].split(PROBE_NEXT))
            parts += [protected(text.cut(start, call.start())), Traced.made_at(position, tag)]
            start = call.end()
        template = Traced.concatenate([*parts, protected(text.cut(start, len(text)))])
        if stray := re.search(f"[{PROBE_OPEN}{PROBE_NEXT}{PROBE_CLOSE}]", template):
            message = "a probe's argument holds another probe, or is cut short"
            raise error(
                template.position(stray.start()), Code.ARGUMENT, message, "check its quotes"
            )
        return template

    def _probe_tag(self, position: Position, name: str, *fields: str) -> str:
        if len(fields) != len(standard.FIELDS) + 1:
            return "{{ DIAG_RUNTIME() }}" if name == "DIAG_RUNTIME" else PROBE_OPEN
        argument, i, j, *selectors = fields
        for selector, value in zip(SELECTORS, selectors, strict=True):
            if value != selector:
                message = f"{selector} is an m4 macro here, but modern probes read the compiler's"
                self.warn(
                    position, Code.COMPILER_FLAG, message, f"compile with -D{selector}={value}"
                )
        tag = f"{{{{ {name}({string_literal(argument)}) }}}}"
        if (i, j) != ("ig", "jg"):
            point = f'i={string_literal(i)}, j={string_literal(j)}, k="k+1"'
            return f"{{{{ DIAG_POINT({point}) }}}}{tag}"
        return tag

    def warn(self, position: Position, code: Code, message: str, mend: str) -> None:
        if code is not Code.COMPILER_FLAG or message not in (d.message for d in self.diagnostics):
            self.diagnostics.append(position.diagnose(code, message, mend))

    def _take(self, token: Token, output: Builder) -> None:
        if token.kind == "word" and self._expand(token):
            return
        if token.kind == "c":
            self._warn_if_m4_would_change(token)
        output.add(token)

    def _expand(self, token: Token) -> bool:
        """Expand a word, if it is a macro."""
        name = token.text
        if name not in self.macros and name not in self.builtins and name not in self.unsupported:
            return False
        called = self.reader.peek(1) == "("
        if name in self.macros:
            # debug.m4 names the seven without quotes, before it has defined them.
            if not called and name in WEATHER_MACROS and self.options.style == "modern":
                return False
            self._spend(token, 0)
            self.names_read.add(name)
            self.call(token, self._arguments(token) if called else [])
            return True

        before = token.chunk[max(token.start - 80, 0) : token.start].rpartition("\n")[2]
        if name != "dnl" and _MEMBER_ACCESS.search(before) and self.reader.peek(2) != "(`":
            return False
        if name in self.builtins and (called or name == "dnl"):
            self._spend(token, 0)
            self.builtins[name](token, self._arguments(token) if called else [])
            return True
        ahead = self.reader.peek(LOOKAHEAD)
        if name in self.unsupported and is_clearly_m4(name, before, ahead, self.macros):
            message = f"m4's `{name}` is not supported"
            mend = f"write it in Jinja or C; if it is C already, quote the name: `{name}'"
            self.diagnostics.append(token.position.diagnose(Code.M4_UNSUPPORTED, message, mend))
            if name in ("changequote", "changecom"):  # nothing after them can be read rightly
                raise error(token.position, Code.M4_UNSUPPORTED, message, mend)
        return False

    def _arguments(self, call: Token) -> list[Traced]:
        self._depth += 1
        if self._depth > limits.MACRO_DEPTH:
            message = f"macro calls nest more than the limit of {limits.MACRO_DEPTH} deep"
            raise error(call.position, Code.LIMIT, message, "quote the recursive call")
        self.reader.next()
        arguments, current, depth, starting = [], Builder(), 0, True
        while token := self.reader.next():
            if starting and token.kind == "space":
                continue
            starting = depth == 0 and token.kind == "comma"
            if depth == 0 and token.kind in ("comma", "close"):
                arguments.append(current.result())
                if not starting:
                    self._depth -= 1
                    return arguments
                current = Builder()
            else:
                depth += (token.kind == "open") - (token.kind == "close")
                self._take(token, current)
        message = f"the arguments of `{call.text}` are never closed"
        raise error(call.position, Code.M4_SYNTAX, message, "add the missing `)`")

    def _spend(self, token: Token, characters: int) -> None:
        self._steps += _STEPS_PER_CALL * (not characters)
        self._characters += characters
        if self._steps > limits.STEPS or self._characters > limits.OUTPUT_CHARACTERS:
            message = f"expanding `{token.text}` passes the limit on macro calls or their size"
            raise error(token.position, Code.LIMIT, message, "look for a macro that calls itself")

    def _warn_if_m4_would_change(self, token: Token) -> None:
        is_comment = token.text.startswith("/")
        place = "comment" if is_comment else "literal"
        for word in WORD.finditer(token.text):
            name, called = word[0], token.text.startswith("(", word.end())
            if name in self.macros or (name in self.builtins and (called or name == "dnl")):
                position = token.chunk.position(token.start + word.start())
                message = f"`{name}` is left alone in this C {place}; m4 would have expanded it"
                self.warn(
                    position,
                    Code.M4_LEFT_ALONE,
                    message,
                    f"move it out of the {place} if it should be",
                )
        if not is_comment and re.search("`.*'.", token.text):
            message = "the quotes in this C literal are left alone; m4 would have removed them"
            self.warn(token.position, Code.M4_LEFT_ALONE, message, "delete them if they are m4's")

    def is_probe(self, name: str) -> bool:
        """Whether a call of this macro can go to the built-in probe."""
        text = self.macros[name]
        if not standard.is_standard(name, text):
            return False
        if self.options.style == "modern":
            return True
        # m4 would go on to change the code: by its macros, or as another call's argument.
        untouched = not self._depth and self.macros.keys().isdisjoint(WORD.findall(text))
        return untouched and text == standard.body(name)

    def call(self, token: Token, arguments: list[Traced]) -> None:
        name, position = token.text, token.position
        text = standard.probe_call(name) if self.is_probe(name) else self.macros[name]
        parts: list[str] = []
        for index, piece in enumerate(PARAMETER.split(text)):
            if index % 2 == 0:
                parts.append(Traced.made_at(position, piece))
            elif piece in "*@":
                quote, unquote = ("`", "'") if piece == "@" else ("", "")
                for number, argument in enumerate(arguments):
                    parts += ["," * (number > 0), quote, argument, unquote]
            elif piece == "#":
                parts.append(str(len(arguments)))
            else:
                parts += [name, *arguments][int(piece) : int(piece) + 1]
        self._spend(token, 1 + sum(map(len, parts)))
        self.reader.push(Traced.concatenate(parts))

    def define(self, token: Token, arguments: list[Traced]) -> None:
        name, text = str.__str__(arguments[0]), str.__str__(argument(arguments, 1))
        if (
            name in WEATHER_MACROS
            and self.options.style == "modern"
            and not standard.is_standard(name, text)
        ):
            message = f"this `{name}` is not the standard one, so it is kept as it is"
            mend = "delete the definition to get the built-in probe, which prints on a GPU"
            self.warn(token.position, Code.M4_CHANGED_PROBE, message, mend)
        self.macros[name] = text

    def undefine(self, _token: Token, arguments: list[Traced]) -> None:
        for name in arguments:
            self.macros.pop(name, None)
            self.builtins.pop(name, None)
            self.unsupported.discard(name)

    def ifdef(self, _token: Token, arguments: list[Traced]) -> None:
        name = arguments[0]
        self.names_read.add(name)
        defined = name in self.macros or name in self.builtins or name in self.unsupported
        self.reader.push(argument(arguments, 1 if defined else 2))

    def dnl(self, _token: Token, _arguments: list[Traced]) -> None:
        self.reader.skip_line()

    def runtime(self, token: Token, _arguments: list[Traced]) -> None:
        self.reader.push(Traced.made_at(token.position, f"{PROBE_OPEN}DIAG_RUNTIME{PROBE_CLOSE}"))

    def include(self, token: Token, arguments: list[Traced]) -> None:
        if source := self.open(token, arguments[0], self.reader.open_files):
            self.reader.push(Traced.of(source), source.name)

    def open(self, token: Token, name: str, chain: list[str]) -> Source | None:
        """Search as m4 does, and last of all beside the file that asks."""
        m4path = os.environ.get("M4PATH", "").split(os.pathsep)
        beside = os.path.dirname(token.position.source.name)
        folders = ["", *self.options.include_dirs, *m4path, beside]
        path = next(filter(os.path.isfile, (os.path.join(f, name) for f in folders)), None)
        if path is None:
            if token.text == "sinclude":
                return None
            if os.path.basename(name) == standard.LIBRARY:
                return Source(f"<{standard.LIBRARY}>", standard.library())
            raise error(
                token.position, Code.INCLUDE, f"cannot find `{name}`", "name its folder with -I"
            )
        # A file may include itself behind an ifdef, so only depth tells a cycle.
        if len(chain) > limits.INCLUDE_DEPTH:
            message = f"includes nest more than the limit of {limits.INCLUDE_DEPTH} deep"
            if path in chain:
                message = "include cycle: " + " -> ".join([*dict.fromkeys(chain), path])
            raise error(token.position, Code.INCLUDE, message, "guard the include with ifdef")
        source = read_source(path)
        self._spend(token, 1 + len(source.text))
        self.included.append(path)
        return source


def argument(arguments: list[Traced], index: int) -> Traced:
    return arguments[index] if index < len(arguments) else Traced("", [], [])
