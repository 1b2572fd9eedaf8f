"""Decides which of a file's `{{`, `{%` and `{#` open tags, and which are C."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes

from diaggen.front.jinja.bindings import Bindings
from diaggen.lang.c.lexer import lex
from diaggen.lang.tokens import Token
from diaggen.probes import MACRO_NAMES
from diaggen.source.diagnostics import Code, Diagnostic, abridge, nearest
from diaggen.source.traced import Traced

KEEP_AS_C = "if it is C, put a space after the first brace or wrap it in {% raw %}...{% endraw %}"

_KEYWORDS = (
    "(?:end)?(?:for|if|macro|call|filter|set|block|with|raw|autoescape)"
    "|elif|else|include|import|from|extends|print"
)
_OPENER = re.compile(
    rf"""\{{(?= \{{ | %(?:\s|[-+]?\s*(?:{_KEYWORDS})\b) | \#[-+]?\s
              | \s+(?:\{{\s*\w+\s*\(|%) )""",
    re.VERBOSE,
)
_STRING = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
# What a formatter makes of a tag. C would have a `;` after the call.
_SPLIT_CALL = re.compile(
    rf"""\{{\s+\{{\s*(\w+)\s*\(\s*(?=(["']?))(?:{_STRING}|[^;{{}}"'])*?\)\s*\}}\s*\}}"""
)
_SPLIT_STATEMENT = re.compile(rf"\{{\s+%[-+]?\s*(?:{_KEYWORDS})\b[^{{}}]*%\s*\}}")
_STRINGS = re.compile(_STRING, re.DOTALL)
_IN_EXPRESSION = re.compile(rf"""{_STRING}|[{{}};"']""", re.DOTALL)
_IN_STATEMENT = re.compile(rf"""{_STRING}|%\}}|["']""", re.DOTALL)
_END_RAW = re.compile(r"\{%([-+]?)\s*endraw\s*([-+]?)%\}")
_CALLEE = re.compile(r"""\{\{[-+]?\s*(\w+)\s*\(\s*(["']?)""")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_JINJA_ONLY = re.compile(r"\||~|\bif\b|\bis\b")
_BRACE_DEPTH = 16  # past this, a `{{` is a table of data


class Piece(NamedTuple):
    kind: str  # "text", "value" or "statement"
    start: int
    end: int
    code: str = ""  # a tag's content


class Scanner:
    """Splits a template into text and tags. Comments and white-space control end here."""

    def __init__(self, text: Traced, known: Iterable[str], jinja: Environment) -> None:
        self.text = text
        self.jinja = jinja
        self.bindings = Bindings(known)
        self.pieces: list[Piece] = []
        self.diagnostics: list[Diagnostic] = []
        self.has_tags = False
        self._text_start = 0

    def scan(self) -> None:
        self.bindings.foresee(self.text)
        offset = 0
        while opener := _OPENER.search(self.text, offset):
            start = opener.start()
            read = {"{": self._value, "%": self._statement, "#": self._comment}
            offset = read.get(self.text[start + 1], self._spaced_brace)(start)
        self._add_text(len(self.text), strip=False)

    def _report(self, offset: int, code: Code, message: str, mend: str) -> None:
        self.diagnostics.append(self.text.position(offset).diagnose(code, message, mend))

    def _unclosed(self, start: int, closer: str) -> int:
        message = f"this tag has no closing `{closer}`"
        self._report(start, Code.TEMPLATE, message, f"close it; {KEEP_AS_C}")
        return start + 2

    def _add_text(self, end: int, strip: bool) -> None:
        start = self._text_start
        if strip:
            end = start + len(self.text[start:end].rstrip())
        if start < end:
            self.pieces.append(Piece("text", start, end))

    def _add_tag(self, kind: str | None, start: int, end: int) -> int:
        self.has_tags = True
        inside = self.text[start + 2 : end - 2]
        self._add_text(start, strip=inside.startswith("-"))
        if kind:
            self.pieces.append(Piece(kind, start, end, _without_controls(inside)))
        while inside.endswith("-") and self.text[end : end + 1].isspace():
            end += 1
        self._text_start = end
        return end

    def _spaced_brace(self, start: int) -> int:
        call = _SPLIT_CALL.match(self.text, start)
        is_macro = call and (call[1] in MACRO_NAMES or (call[2] and call[1] in self.bindings))
        is_c_macro = call and is_macro and re.search(rf"#\s*define\s+{call[1]}\b", self.text)
        is_split = (is_macro and not is_c_macro) or _SPLIT_STATEMENT.match(self.text, start)
        if is_split and self._code_token_at(start) is not None:
            message = "this looks like a tag whose braces a formatter has split"
            mend = "join them again, and keep the formatter off it: // clang-format off"
            # `m = { { DIAG(1) } }` is C if a header has such a macro.
            may_be_c = call is not None and (not call[2] or self._token_before(start) == "=")
            found = self.text.position(start).diagnose(Code.SPLIT_TAG, message, mend)
            self.diagnostics.append(found.as_doubt(unless=not may_be_c))
        return start + 1

    def _comment(self, start: int) -> int:
        end = self.text.find("#}", start + 2)
        return self._add_tag(None, start, end + 2) if end >= 0 else self._give_up(start, "#}")

    def _give_up(self, start: int, closer: str) -> int:
        self._unclosed(start, closer)
        return len(self.text)

    def _statement(self, start: int) -> int:
        stops = (
            m for m in _IN_STATEMENT.finditer(self.text, start + 2) if m[0] in ("%}", '"', "'")
        )
        stop = next(stops, None)
        if not stop or stop[0] != "%}":
            return self._give_up(start, "%}")
        code = _without_controls(self.text[start + 2 : stop.start()])
        if code.strip() != "raw":
            self.bindings.follow(_STRINGS.sub('""', code))
            return self._add_tag("statement", start, stop.end())
        end_raw = _END_RAW.search(self.text, stop.end())
        if not end_raw:
            return self._give_up(start, "{% endraw %}")
        self._add_tag(None, start, stop.end())
        return self._add_tag(None, *end_raw.span())

    def _value(self, start: int) -> int:
        end = self._expression_end(start)
        if self._starts_like_probe(start):
            return self._add_tag("value", start, end) if end else self._unclosed(start, "}}")
        if end and self._is_tag(start, self.text[start + 2 : end - 2]):
            return self._add_tag("value", start, end)
        return start + 1

    def _expression_end(self, start: int) -> int | None:
        depth = 0
        for stop in _IN_EXPRESSION.finditer(self.text, start + 2):
            if stop[0] == "}" and depth == 0:
                return stop.end() + 1 if self.text.startswith("}", stop.end()) else None
            depth += (stop[0] == "{") - (stop[0] == "}")
            if stop[0] in (";", '"', "'") or depth > _BRACE_DEPTH:
                break
        return None

    def _starts_like_probe(self, start: int) -> bool:
        call = _CALLEE.match(self.text, start)
        if not call:
            return False
        name, quoted = call.groups()
        if name in MACRO_NAMES or name.upper().lstrip("K").startswith("DIAGOUT"):
            return True
        return bool(quoted and nearest(name, MACRO_NAMES))

    def _is_tag(self, start: int, inside: str) -> bool:
        code = _without_controls(inside)
        spaced = code[:1].isspace() and code[-1:].isspace()
        bare = _STRINGS.sub('""', code)
        names = _NAME.findall(bare)
        known = [name for name in names if name in self.bindings]
        if not known and not (spaced and (names or _JINJA_ONLY.search(bare))):
            return False

        try:
            expression = self._parse(code)
        except TemplateSyntaxError as failure:
            # Half an expression is not C either, so Jinja may as well say what is wrong.
            unfinished = "end of print statement" in (failure.message or "")
            if spaced and known and not unfinished and "," not in bare:
                self._warn_left_as_c(start, inside, f"Jinja cannot read it: {failure.message}")
            return bool(spaced and known and unfinished)
        if expression is None:
            return bool(known)
        if isinstance(expression, nodes.Tuple):
            return False
        if spaced:
            return bool(known) or self._is_jinja_despite_names(start, inside, expression)
        self._refuse_if_ambiguous(start, inside, expression)
        return True

    def _parse(self, code: str) -> nodes.Expr | None:
        """The expression, or None if it is too deep for Jinja, which will say so in due course."""
        try:
            output = self.jinja.parse("{{ " + code + " }}").body[0]
        except RecursionError:
            return None
        assert isinstance(output, nodes.Output)
        return output.nodes[0]

    def _is_jinja_despite_names(self, start: int, inside: str, expression: nodes.Expr) -> bool:
        if isinstance(expression, nodes.Name):
            return True
        names = []
        pending: list[nodes.Node] = [expression]
        while pending:
            node = pending.pop()
            if isinstance(node, nodes.Test | nodes.CondExpr | nodes.Concat):
                return True
            if isinstance(node, nodes.Filter) and node.name in self.jinja.filters:
                return True
            if isinstance(node, nodes.Name):
                names.append(node.name)
            pending += node.iter_child_nodes()
        for name in names:
            if name in ("DIAG_BEGIN", "DIAG_FLUSH", "DIAG_END"):
                self._warn_left_as_c(start, inside, f"`{name}();` is a C macro, and needs no tag")
                return False
            if len(name) > 2 and (meant := nearest(name, self.bindings.chosen_names())):
                self._warn_left_as_c(start, inside, f"`{name}` is undefined; `{meant}` is not")
                return False
        if names and self._token_before(start) in ("[", "<", "+", "-", "*", "/", "==", "<="):
            self._warn_left_as_c(start, inside, f"`{names[0]}` is undefined")
        return False

    def _warn_left_as_c(self, start: int, inside: str, reason: str) -> None:
        message = f"`{{{{ {abridge(inside)} }}}}` is left as C, since {reason}"
        self._report(start, Code.NOT_A_TAG, message, f"mend the tag; {KEEP_AS_C}")

    def _refuse_if_ambiguous(self, start: int, inside: str, expression: nodes.Expr) -> None:
        signed = inside[0] in "-+" and not inside[1].isspace()
        if not signed:
            callee = expression.node if isinstance(expression, nodes.Call) else None
            if isinstance(callee, nodes.Name) and callee.name in self.bindings:
                return
            if self._token_before(start) not in ("=", ",", "(", "{", "return"):
                return
        reading = "a sign or white-space control" if signed else "a tag or a C initialiser"
        message = f"`{{{{{abridge(inside)}}}}}` reads both ways: as {reading}"
        mend = f"if it is a tag, write `{{{{ {abridge(inside)} }}}}`; {KEEP_AS_C}"
        self._report(start, Code.AMBIGUOUS_TAG, message, mend)

    @cached_property
    def _c_tokens(self) -> list[Token]:
        # Without its `#`, a directive splits into tokens like any other line.
        return [token for token in lex(self.text.replace("#", " ")) if token.kind != "comment"]

    def _code_token_at(self, offset: int) -> int | None:
        """The index of the C token that starts at an offset. None in a string or comment."""
        index = bisect_left(self._c_tokens, offset, key=lambda token: token.start)
        is_code = index < len(self._c_tokens) and self._c_tokens[index].start == offset
        return index if is_code else None

    def _token_before(self, offset: int) -> str:
        index = self._code_token_at(offset)
        return self._c_tokens[index - 1].text if index else ""


def _without_controls(inside: str) -> str:
    return inside[inside.startswith(("-", "+")) : -1 if inside.endswith("-") else None]
