"""What `--syntax m4` knows of C and Fortran: their comments, strings and calls are not m4's."""

from __future__ import annotations

import re

from diaggen.front.jinja.markers import MARKER
from diaggen.front.m4.calls import Builtin, Call, Definition
from diaggen.front.m4.engine import Engine
from diaggen.front.m4.reader import Sink
from diaggen.front.m4.standard import RUNTIME
from diaggen.front.m4.syntax import USUAL_COMMENTS, WORD
from diaggen.lang.c.lexer import COMMENT, STRING
from diaggen.source.text import Position

# Each pattern matches wherever its opener does. Only a named group is the program's own text.
_LITERAL = rf"""(?P<literal>{STRING}|'(?:\\.\w*|[^'\\\n])'|R"(?P<fence>[^\s()\\]{{0,16}})\(.*?
    (?:\)(?P=fence)"|\Z)) | "(?:[^\\\n]|\\.)*"""
_DIRECTIVE = rf"""(?P<directive>\#(?:[^\n"/]+|{STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)|[^\n])*\n?)"""
_SENTINEL = r"(?i:\w{0,4}\$|@cuf|@acc|ibm\*|ocl\b)"  # such a comment is code to some compiler
_FORTRAN_COMMENT = rf"/\*.*?\*/|[!cC*](?!{_SENTINEL})[^\r\n]*"
_LANGUAGES = {
    "c": (r"""/[/*]|/\Z|["']|R\"""", COMMENT),
    "fortran": (r"""/\*|["'!]""", _FORTRAN_COMMENT),
    "fortran-fixed": (r"""/\*|["'!]|(?<![^\n])[cC*]""", _FORTRAN_COMMENT),
}
_OUTSIDE_STRINGS = re.compile(r"""(?:[^'"]|'[^']*'|"[^"]*")*""")
_CONTINUED = re.compile(r"\s*&| {5}\S")
# The dot of 0.eval(N) is none.
_MEMBER_ACCESS = re.compile(r"(?:(?:\b[A-Za-z_]\w*|\W|^)\.|->|::)\Z")
_PLAIN_SUM = re.compile(r"\([0-9][-+*/% 0-9]*\)")
_PARENTHESIS = re.compile("[()]")
_PUNCTUATION = re.compile("[,()]")
_LOOKAHEAD = 400
# A user's macro left unexpanded after one of these fails --strict. Other departures are doubts.
_C_OPENERS = ("/*", "//", '"', 'R"')

# The builtins whose names a program may well use, by what would tell m4's use from the program's.
_ARITHMETIC = frozenset(("eval", "incr", "decr"))
_FUNCTIONS = frozenset("builtin format index len mkstemp regexp shift substr translit".split())
_VARIABLES = frozenset("debugfile debugmode divert divnum dumpdef sysval traceoff traceon".split())
_FORTRAN_FUNCTIONS = ("format", "index", "len")
_HOLDERS_OF_CODE = frozenset("define pushdef ifdef m4wrap".split())


class Care:
    """It notes each thing that it leaves alone and that m4 might have changed."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._reader = engine.reader
        self._language = engine.options.lang or "c"
        openers, comment = _LANGUAGES[self._language]
        own = f"(?P<comment>{comment})|{_LITERAL}|{_DIRECTIVE}|."
        self._own = re.compile(own, re.VERBOSE | re.DOTALL)
        self._openers = re.compile(openers + "|#")
        self._own_functions = {"mkstemp", *(() if self._language == "c" else _FORTRAN_FUNCTIONS)}
        self.departures: dict[tuple[Position, str], bool] = {}  # each with whether it is certain
        self.may_differ = False  # also for reasons that it cannot place
        engine.own_openers = openers
        engine.reader.own_length = self._own_length
        engine.set_syntax(engine.reader.syntax.quotes, engine.reader.syntax.comments)

    def _own_length(self, sink: Sink) -> int:
        reader, syntax = self._reader, self._reader.syntax
        ahead = reader.peek(max([2, *map(len, syntax.delimiters)]))
        if not self._openers.match(ahead):
            return 0
        is_directive = ahead[0] == "#" and syntax.comments == USUAL_COMMENTS
        if (ahead[0] == "#" or ahead.startswith(syntax.delimiters)) and not is_directive:
            return 0
        length = reader.measure(lambda text: match.end() if (match := self._own.match(text)) else 0)
        own = self._own.match(reader.peek(length or 0))
        if not own or not own.lastgroup or not self._may_start(own[0], sink):
            return 0
        # To m4 a directive is a comment, but only up to the end of its first line.
        start = own[0].find("\n") + 1 or len(own[0]) if is_directive else 0
        self._note_changes(own[0], start, "literal" if own["literal"] else "comment")
        return len(own[0])

    def _may_start(self, own: str, sink: Sink) -> bool:
        """A Fortran comment depends on what stands before it."""
        if own[0] == "!":
            line, outer = sink.line(), self._outer_builtin()
            if line == " " * 5 and self._language == "fortran-fixed":
                return False  # it marks a continuation
            # On a continued line, a string may have been open from the start.
            closes_string = _CONTINUED.match(line) and not _OUTSIDE_STRINGS.fullmatch(own)
            return bool(_OUTSIDE_STRINGS.fullmatch(line) and not closes_string and outer != "eval")
        if own[0] in "cC*":
            word = WORD.match(own)
            is_macro = word and word[0] in self._engine.macros
            return not (sink.is_argument or sink.line() or is_macro)
        return True

    def _outer_builtin(self) -> str | None:
        """The one whose argument is being read."""
        outer = self._engine.pending[-1].macro if self._engine.pending else None
        return outer.name if isinstance(outer, Builtin) else None

    def _note_changes(self, text: str, start: int, kind: str) -> None:
        macros, syntax = self._engine.macros, self._reader.syntax
        for word in WORD.finditer(text, start):
            if word[0] in macros:
                self.may_differ = True
                macro = macros[word[0]][-1]
                is_blind = isinstance(macro, Builtin) and macro.fewest
                if not is_blind or text.startswith("(", word.end()):
                    message = f"`{word[0]}` is left alone in this {kind}; m4 would have expanded it"
                    is_own_macro = isinstance(macro, Definition) and word[0] != RUNTIME
                    self._note(word.start(), message, is_own_macro and text.startswith(_C_OPENERS))
        self.may_differ |= any(each in text[start:] for each in syntax.delimiters)
        quote = syntax.quotes[0]
        if quote and (offset := text.find(quote, start)) >= 0:
            self._note(offset, f"this quote is left alone in its {kind}; m4 would have removed it")
        pending = self._engine.pending
        if pending and (mark := _PUNCTUATION.search(text, start)):
            self.may_differ = True
            splits = "," in text[start:] and "(" not in text[start:] and not pending[-1].depth
            if splits or text.count("(", start) != text.count(")", start):
                message = f"this {kind} stays whole; m4 would have read its `{mark[0]}` as its own"
                self._note(mark.start(), message)

    def _note(self, distance: int, message: str, is_certain: bool = False) -> None:
        frame = self._reader.frames[-1]
        position = frame.position(min(frame.offset + distance, len(frame.text) - 1))
        self.departures[position, message] = is_certain

    def is_meant_for_m4(self, call: Call) -> bool:
        """Whether the name of a builtin, which has just been read, is not the program's own."""
        name = call.args[0]
        if name == "dnl" or self._is_clearly_m4(call):
            return True
        self.may_differ = True
        message = f"`{name}` is taken for the program's own; m4 would have expanded it"
        self.departures[call.position, message] = False
        return False

    def _is_clearly_m4(self, call: Call) -> bool:
        name, frame = call.args[0], self._reader.frames[-1]
        quote = self._reader.syntax.quotes[0] or "\0"
        start = frame.offset - len(name)
        before = frame.text[max(start - 80, 0) : start]
        is_member = before.endswith((".", ">", ":")) and _MEMBER_ACCESS.search(before)
        if is_member and self._language == "c" and not name.startswith("m4_"):
            return self._reader.peek(1 + len(quote)) == "(" + quote
        if not (name in _ARITHMETIC or name in _FUNCTIONS or name in _VARIABLES):
            return True

        if name in _ARITHMETIC and _PLAIN_SUM.match(frame.text, frame.offset):
            return True
        if (outer := self._outer_builtin()) and outer not in _HOLDERS_OF_CODE:
            return True  # m4 is about to compute with it
        after = self._reader.peek(_LOOKAHEAD)
        if name in _VARIABLES:
            is_first = not (
                before.rpartition("\n")[2].strip() and self._engine.output.line().strip()
            )
            is_alone = is_first and re.match(r"[ \t]*(?:\r?\n|dnl\b|\Z)", after)
            return bool(is_alone) or after.startswith(("(", quote))
        arguments = _arguments(after)
        if quote in arguments:
            return True
        if name in _ARITHMETIC:
            return self._is_constant(
                arguments if call.is_verbatim else self._without_calls(arguments)
            )
        if call.is_verbatim:
            self._own_functions.add(name)
        # In a definition it is m4's, unless the program has been seen to have such a function.
        return name not in self._own_functions and not re.search("""["']""", arguments)

    def _without_calls(self, expression: str) -> str:
        """With 0 for each call of a macro, whose arguments need be no numbers."""
        for word in WORD.finditer(expression):
            rest = expression[word.end() :]
            if word[0] in self._engine.macros and rest.startswith("("):
                rest = rest[len(_arguments(rest)) + 2 :]
                return expression[: word.start()] + "0" + self._without_calls(rest)
        return expression

    def _is_constant(self, expression: str) -> bool:
        """m4 can evaluate only constants, and a program has little reason to."""
        expression = re.sub(rf"\b0[xXbBrR][\w:]+|\$\d|{MARKER.pattern}", "0", expression)
        words = WORD.findall(expression)
        macros = map(self._engine.macro, words)
        return (
            all(isinstance(m, Definition) or (m and m.name not in _FUNCTIONS) for m in macros)
            and bool(re.search(r"\w", expression))
            and not re.search(r"""[."']""", expression)
        )


def _arguments(text: str) -> str:
    depth = 0
    for parenthesis in _PARENTHESIS.finditer(text):
        depth += 1 if parenthesis[0] == "(" else -1
        if depth == 0:
            return text[1 : parenthesis.start()]
    return text[1:]
