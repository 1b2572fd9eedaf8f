"""Stops an expansion that would never end."""

from __future__ import annotations

from diaggen import limits
from diaggen.front.m4.calls import Builtin, Call
from diaggen.front.m4.reader import Location, Reader
from diaggen.front.m4.text import File, as_characters
from diaggen.source.diagnostics import Code, SourceError, abridge
from diaggen.source.text import error

# Work is counted in characters read again. These take about as long as so many of them.
_CALL, _ARGUMENT = 100, 25
_FIRST_LOOK = 10_000  # for a call that repeats an earlier one. Each later look waits twice as long
# While only these run, the same input must lead to the same calls again.
STATELESS = frozenset(
    """ifelse ifdef shift defn eval incr decr len index substr translit format regexp patsubst
    errprint""".split()
)


class Budget:
    """Each call in an input file has one of its own, so a long file is no runaway."""

    def __init__(self) -> None:
        self.spent = self._tested_at = 0
        self._paid_up_to = -1  # in the input file
        self._seen: tuple[object, ...] | None = None
        self._seen_text = ""
        self._next_look = 0

    def start(self, file: File) -> None:
        self._file, self._paid_up_to = file, -1
        self.location: Location = (file, 0)  # of the latest call

    def spend(self, call: Call, text: str, reader: Reader, pending: int) -> None:
        file, offset = call.location
        if offset > self._paid_up_to and file is self._file:
            self._paid_up_to, self._next_look = offset, _FIRST_LOOK
            self.spent = self._tested_at = 0
        self.spent += _CALL + _ARGUMENT * len(call.args) + len(text)
        if self.spent > limits.M4_WORK:
            raise _runaway(call, "goes on for longer than the limit allows")
        if self.spent - self._tested_at > limits.M4_WORK_WITHOUT_TEST:
            raise _runaway(call, "goes on past the limit, and tests nothing that could stop it")
        if len(reader.frames) + pending > limits.M4_DEPTH:
            raise _runaway(call, f"nests more than the limit of {limits.M4_DEPTH:,} deep")
        if len(call.args) > limits.M4_ARGUMENTS:
            raise _runaway(call, f"takes more than the limit of {limits.M4_ARGUMENTS:,} arguments")

        if isinstance(call.macro, Builtin):
            if call.macro.name in ("ifelse", "ifdef"):
                self._tested_at = self.spent
            elif call.macro.name not in STATELESS:
                self._seen_text = ""
        elif text == self._seen_text and text and _input_left(reader, pending) == self._seen:
            raise _runaway(call, "comes back to the same call, and would pass any limit")
        elif self.spent > self._next_look:
            self._seen_text, self._seen = text, _input_left(reader, pending)
            self._next_look = 2 * self.spent


def _input_left(reader: Reader, pending: int) -> tuple[object, ...]:
    """All that is below the newest expansion, which is unchanged if its top frame is."""
    return pending, [(frame, frame.offset) for frame in reader.frames[-2:-1]]


def _runaway(call: Call, what: str) -> SourceError:
    message = f"expanding `{abridge(as_characters(call.args[0]))}` {what}"
    mend = "look for a macro that calls itself, or whose text holds its name without quotes"
    return error(call.position, Code.LIMIT, message, mend)
