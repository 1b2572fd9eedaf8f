"""m4's builtin macros. Each returns the text that is to be read again, if any."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from diaggen.front.m4 import arithmetic, printf, regex
from diaggen.front.m4.calls import Builtin, Call, Definition, Parts
from diaggen.front.m4.engine import Engine, Exit
from diaggen.front.m4.reader import Frame
from diaggen.front.m4.syntax import USUAL_QUOTES
from diaggen.front.m4.text import as_characters, check_size
from diaggen.source.diagnostics import Code, abridge
from diaggen.source.text import error

BUILTINS: dict[str, Builtin] = {}
_Run = TypeVar("_Run", bound=Callable[[Engine, Call], str | Parts | None])
_NUMBER = re.compile(r"[ \t\n\r\f\v]*[-+]?[0-9]+")


def _builtin(names: str, fewest: int, most: int | None) -> Callable[[_Run], _Run]:
    def register(run: _Run) -> _Run:
        BUILTINS.update({name: Builtin(name, run, fewest, most) for name in names.split()})
        return run

    return register


def _name(call: Call) -> str:
    """That of the builtin itself, whatever it was called by."""
    assert isinstance(call.macro, Builtin)
    return call.macro.name


def _quoted(m4: Engine, text: str) -> str:
    return text.join(m4.reader.syntax.quotes)


def _number(m4: Engine, call: Call, index: int) -> int | None:
    text = call.args[index]
    if not text:
        m4.warn(call, f"an empty argument of `{call.args[0]}` is taken as 0")
        return 0
    if not _NUMBER.fullmatch(text):
        m4.warn(call, f"`{call.args[0]}` needs a number, not `{abridge(text)}`")
        return None
    return arithmetic.wrapped(printf.read_long(text))


def _has_name(m4: Engine, call: Call) -> bool:
    if 1 in call.builtins:
        m4.warn(call, f"`{call.args[0]}` needs a name, not a builtin")
    return 1 not in call.builtins


# Definitions


@_builtin("define pushdef", 1, 2)
def _define(m4: Engine, call: Call) -> None:
    if _has_name(m4, call):
        stack = m4.macros.setdefault(call.args[1], [])
        if stack and _name(call) == "define":
            stack.pop()
        stack.append(m4.definition(call))


@_builtin("undefine popdef", 1, None)
def _undefine(m4: Engine, call: Call) -> None:
    for name in call.args[1:]:
        if _name(call) == "popdef" and len(m4.macros.get(name, ())) > 1:
            m4.macros[name].pop()
        else:
            m4.macros.pop(name, None)


@_builtin("defn", 1, None)
def _defn(m4: Engine, call: Call) -> Parts:
    m4.names_read.update(call.args[1:])
    parts = []
    for macro in filter(None, map(m4.macro, call.args[1:])):
        if isinstance(macro, Definition):
            parts.append(_quoted(m4, macro.text))
        elif len(call.args) > 2:
            m4.warn(call, f"the builtin `{macro.name}` cannot be joined to other definitions")
        elif m4.pending:
            m4.pending[-1].add_builtin(macro)
    return parts


@_builtin("indir builtin", 1, None)
def _indir(m4: Engine, call: Call) -> str | Parts | None:
    # A loop, since each may name the other any number of times.
    while isinstance(call.macro, Builtin) and call.macro.run is _indir and len(call.args) > 1:
        if not _has_name(m4, call):
            return None
        name, is_indir = call.args[1], _name(call) == "indir"
        macro = m4.macro(name) if is_indir else m4.builtins.get(name)
        if not macro:
            m4.warn(call, f"there is no {'macro' if is_indir else 'builtin'} `{abridge(name)}`")
            return None
        call.shift(macro)
    return m4.expand(call)


# Conditions and loops


@_builtin("ifdef", 2, 3)
def _ifdef(m4: Engine, call: Call) -> Parts:
    m4.names_read.add(call.args[1])
    chosen = 2 if call.args[1] in m4.macros else 3
    return [chosen] if chosen < len(call.args) else []


@_builtin("ifelse", 1, None)
def _ifelse(m4: Engine, call: Call) -> Parts:
    args, first = call.args, 1
    if len(args) % 3 == 0:
        m4.warn(call, f"`{args[0]}` has a comparison with no text to go with it")
    if len(args) < 4:
        return []
    while first + 2 < len(args):
        if args[first] == args[first + 1]:
            return [first + 2]
        first += 3
    return [first] if first < len(args) else []


@_builtin("shift", 1, None)
def _shift(m4: Engine, call: Call) -> Parts:
    return call.listed(2, m4.reader.syntax.quotes)


# Input


@_builtin("dnl", 0, 0)
def _dnl(m4: Engine, call: Call) -> None:
    if "\r" in m4.reader.skip_line().rstrip():
        message = "to m4 a lone carriage return ends no line, so this deletes the next ones too"
        mend = "save the file with newlines"
        m4.report(call.position, Code.M4_CALL, message, mend, is_doubt=True)


def _delimiters(call: Call, usual_end: str) -> tuple[str, str]:
    start, end = call.args[1], call.argument(2)
    return start, end or (usual_end if start or len(call.args) == 2 else "")


@_builtin("changequote", 0, 2)
def _changequote(m4: Engine, call: Call) -> None:
    quotes = _delimiters(call, USUAL_QUOTES[1]) if len(call.args) > 1 else USUAL_QUOTES
    m4.set_syntax(quotes, m4.reader.syntax.comments)


@_builtin("changecom", 0, 2)
def _changecom(m4: Engine, call: Call) -> None:
    comments = _delimiters(call, "\n") if len(call.args) > 1 else ("", "")
    m4.set_syntax(m4.reader.syntax.quotes, comments)


@_builtin("m4wrap", 1, None)
def _m4wrap(m4: Engine, call: Call) -> None:
    parts = [part for index in range(1, len(call.args)) for part in (" ", index)]
    m4.wrapped.append(Frame(call.text_of(parts[1:]), call.location))


@_builtin("include sinclude", 1, 1)
def _include(m4: Engine, call: Call) -> None:
    if not m4.include(call) and _name(call) == "include":
        m4.fail(call, Code.INCLUDE, f"cannot find `{call.args[1]}`", "name its folder with -I")


# Diversions


@_builtin("divert", 0, 1)
def _divert(m4: Engine, call: Call) -> None:
    number = _number(m4, call, 1) if len(call.args) > 1 else 0
    if number is not None:
        m4.output.divert(number)


@_builtin("undivert", 0, None)
def _undivert(m4: Engine, call: Call) -> None:
    if len(call.args) == 1:
        m4.output.undivert_all()
    for name in filter(None, call.args[1:]):
        if _NUMBER.fullmatch(name) and not name[0].isspace():
            m4.output.undivert(arithmetic.wrapped(printf.read_long(name)))
        elif file := m4.open(call, name):
            m4.output.write(m4.text_of(file), 0, len(file.text))
        else:
            m4.warn(call, f"cannot find `{name}`")


@_builtin("divnum", 0, 0)
def _divnum(m4: Engine, _call: Call) -> str:
    return str(m4.output.number)


# Text


@_builtin("len", 1, 1)
def _len(_m4: Engine, call: Call) -> str:
    return str(len(call.args[1]))


@_builtin("index", 2, 2)
def _index(_m4: Engine, call: Call) -> str:
    return str(call.args[1].find(call.argument(2)))


@_builtin("substr", 2, 3)
def _substr(m4: Engine, call: Call) -> str | None:
    text = call.args[1]
    start = _number(m4, call, 2) if len(call.args) > 2 else 0
    length = _number(m4, call, 3) if len(call.args) > 3 else len(text)
    if start is None or length is None or start < 0 or length < 0:
        return None
    return text[start : start + length]


@_builtin("translit", 2, 3)
def _translit(_m4: Engine, call: Call) -> str:
    old, new = spelled_out(call.argument(2)), spelled_out(call.argument(3))
    table: dict[int, str] = {}
    for index, character in enumerate(old):
        table.setdefault(ord(character), new[index : index + 1])
    return call.args[1].translate(table)


def spelled_out(characters: str) -> str:
    """With each range, as in a-z or 9-0, written in full."""
    spelled, index = characters[:1], 1
    while index < len(characters):
        if characters[index] == "-" and index + 1 < len(characters):
            first, last = ord(spelled[-1]), ord(characters[index + 1])
            step = 1 if first <= last else -1
            spelled += "".join(map(chr, range(first + step, last + step, step)))
            check_size(len(spelled))
            index += 2
        else:
            spelled += characters[index]
            index += 1
    return spelled


@_builtin("regexp patsubst", 2, 3)
def _regexp(m4: Engine, call: Call) -> str | None:
    text, replacement = call.args[1], call.argument(3)
    try:
        pattern = regex.compiled(call.argument(2))
    except regex.Malformed as fault:
        m4.warn(call, f"the pattern `{abridge(call.args[2])}` {fault}")
        return None
    if _name(call) == "patsubst":
        return pattern.substitute(text, replacement, lambda message: m4.warn(call, message))
    match = pattern.search(text, 0)
    if len(call.args) < 4:
        return str(match.start if match else -1)
    return match.expand(replacement, lambda message: m4.warn(call, message)) if match else None


@_builtin("format", 1, None)
def _format(m4: Engine, call: Call) -> str:
    return printf.formatted(call.args[1], call.args[2:], lambda message: m4.warn(call, message))


# Arithmetic


@_builtin("incr decr", 1, 1)
def _incr(m4: Engine, call: Call) -> str | None:
    number, step = _number(m4, call, 1), 1 if _name(call) == "incr" else -1
    return None if number is None else str(arithmetic.wrapped(number + step))


@_builtin("eval", 1, 3)
def _eval(m4: Engine, call: Call) -> str | None:
    radix = _number(m4, call, 2) if call.argument(2) else 10
    width = _number(m4, call, 3) if len(call.args) > 3 else 1
    if radix is None or width is None:
        return None
    if not 1 <= radix <= 36 or width < 0:
        m4.warn(call, "the radix must be from 1 to 36, and the width cannot be negative")
        return None
    expression = call.args[1]
    try:
        value = arithmetic.evaluate(expression) if expression else _number(m4, call, 1)
    except arithmetic.Assignment as fault:
        message = f"`{abridge(expression)}` {fault}"
        m4.fail(call, Code.M4_SYNTAX, message, "m4 has no variables; write `- -` for two signs")
    except arithmetic.Malformed as fault:
        m4.warn(call, f"`{abridge(expression)}` {fault}")
    except RecursionError:
        message = "this expression nests past the limit"
        raise error(call.position, Code.LIMIT, message, "evaluate it in parts") from None
    else:
        return arithmetic.spelled(value or 0, radix, width)
    return None


# The run itself


@_builtin("errprint", 1, None)
def _errprint(m4: Engine, call: Call) -> None:
    m4.printed.append(as_characters(" ".join(call.args[1:])))


@_builtin("__file__", 0, 0)
def _file(m4: Engine, call: Call) -> str:
    return _quoted(m4, call.location[0].name)


@_builtin("__line__", 0, 0)
def _line(_m4: Engine, call: Call) -> str:
    file, offset = call.location
    return str(file.line(offset))


@_builtin("__program__", 0, 0)
def _program(m4: Engine, _call: Call) -> str:
    return _quoted(m4, "m4")


@_builtin("m4exit", 0, 1)
def _m4exit(m4: Engine, call: Call) -> None:
    status = _number(m4, call, 1) if len(call.args) > 1 else 0
    if status != 0:
        m4.fail(call, Code.M4_EXIT, f"the source stops here, with `{call.args[0]}`", "")
        m4.status = status if status and 0 < status < 256 else 1
    raise Exit


@_builtin("traceon traceoff debugmode dumpdef", 0, None)
def _trace(_m4: Engine, _call: Call) -> None:
    """What these print is for whoever debugs the macros, and is no part of the output."""


@_builtin("sysval", 0, 0)
def _sysval(_m4: Engine, _call: Call) -> str:
    return "0"  # as before the first command


@_builtin("debugfile", 0, None)
@_builtin("syscmd esyscmd mkstemp maketemp", 1, None)
def _refuse(_m4: Engine, call: Call) -> None:
    effect = "runs a command" if "syscmd" in _name(call) else "writes a file"
    message = f"m4's `{_name(call)}` {effect}, which diaggen never does for a source"
    mend = "do that in the build, and pass the result in with -D or an include"
    raise error(call.position, Code.M4_UNSUPPORTED, message, mend)
