"""m4's input: a stack of files and expansions, read as if they were one text."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from typing import Protocol

from diaggen.front.m4.syntax import PUNCTUATION, WORD, Syntax
from diaggen.front.m4.text import Builder, File
from diaggen.source.diagnostics import Code
from diaggen.source.text import Position, error
from diaggen.source.traced import Traced

# Where m4 says that it is: in a file or, within an expansion, at the call in a file that led to it.
Location = tuple[File, int]
_WORD_GOES_ON = re.compile(r"[A-Za-z0-9_]")


class Frame:
    __slots__ = ("is_file", "location", "offset", "text")

    def __init__(self, text: str, location: Location, is_file: bool = False) -> None:
        self.text = text  # Traced, if origins are kept
        self.location = location
        self.is_file = is_file
        self.offset = 0

    def location_at(self, offset: int) -> Location:
        return (self.location[0], offset) if self.is_file else self.location

    def position(self, offset: int) -> Position:
        if isinstance(self.text, Traced):
            return self.text.position(offset)
        file, offset = self.location_at(offset)
        return file.text.position(offset)


class Sink(Protocol):
    """Where text goes that is no macro: the output, or an argument."""

    is_argument: bool

    def add(self, frame: Frame, start: int, end: int, is_one_token: bool) -> None: ...

    def line(self) -> str: ...


class Reader:
    def __init__(self, syntax: Syntax, macros: Container[str]) -> None:
        self.syntax = syntax
        self.frames: list[Frame] = []
        self.file_changes = 0
        # The length of the program's own comment or string that starts here, if one does.
        self.own_length: Callable[[Sink], int] = lambda _: 0
        self._macros = macros

    def push(self, frame: Frame) -> None:
        # Dropping the spent expansions is what lets tail recursion go on without end.
        frames = self.frames
        while frames and frames[-1].offset == len(frames[-1].text) and not frames[-1].is_file:
            frames.pop()
        frames.append(frame)
        self.file_changes += frame.is_file

    def top(self) -> Frame | None:
        """The frame that holds the next character."""
        frames = self.frames
        while frames and frames[-1].offset == len(frames[-1].text):
            self.file_changes += frames.pop().is_file
        return frames[-1] if frames else None

    def peek(self, size: int) -> str:
        text = ""
        for frame in reversed(self.frames):
            text += frame.text[frame.offset : frame.offset + size - len(text)]
            if len(text) == size:
                break
        return text

    def measure(self, length_in: Callable[[str], int | None]) -> int | None:
        """The length of the next token, however many frames it spans. None if it never ends."""
        size = 256
        while True:
            ahead = self.peek(size)
            length = length_in(ahead)
            if len(ahead) < size or (length is not None and length < size):
                return length
            size *= 4

    def advance(self, sink: Sink) -> str | None:
        """Copies text up to a macro's name or, in an argument, punctuation, and returns that.

        It ends at the top frame's offset.
        """
        syntax = self.syntax
        pattern = syntax.within_calls if sink.is_argument else syntax.outside_calls
        while frame := self.top():
            text, start = frame.text, frame.offset
            for match in pattern.finditer(text, start):
                kind, end = match.lastgroup, match.end()
                if kind == "word":
                    frame.offset = end
                    if end == len(text) and _WORD_GOES_ON.match(self.peek(1)):
                        kind = "unsure"
                    elif match[0] not in self._macros:
                        continue
                if start < match.start():
                    sink.add(frame, start, match.start(), False)
                if kind == "quoted":
                    sink.add(frame, match.start() + 1, end - 1, True)
                    start = end
                elif kind == "word" or kind == "punctuation":
                    frame.offset = end
                    return match[0]
                else:
                    frame.offset = match.start()
                    if token := self._advance_with_care(sink):
                        return token
                    break
            else:
                if start < len(text):
                    sink.add(frame, start, len(text), False)
                frame.offset = len(text)
        return None

    def _advance_with_care(self, sink: Sink) -> str | None:
        """Reads one token of any kind, which may run on into the frames below."""
        syntax = self.syntax
        (comment, _), (quote, unquote) = syntax.comments, syntax.quotes
        ahead = self.peek(max(len(comment), len(quote), 1))
        if length := self.own_length(sink):
            self._copy(sink, length)
        elif comment and ahead.startswith(comment):
            self._copy(sink, self._closed(syntax.comment_length, "comment", syntax.comments[1]))
        elif WORD.match(ahead):
            length = self.measure(lambda text: word.end() if (word := WORD.match(text)) else 0) or 0
            return self._return_if(self.peek(length) in self._macros, sink, length)
        elif quote and ahead.startswith(quote):
            length = self._closed(syntax.quoted_length, "quote", unquote)
            frame = self.take(length)
            sink.add(frame, frame.offset - length + len(quote), frame.offset - len(unquote), True)
        else:
            return self._return_if(sink.is_argument and ahead[0] in PUNCTUATION, sink, 1)
        return None

    def _return_if(self, is_wanted: bool, sink: Sink, length: int) -> str | None:
        if not is_wanted:
            self._copy(sink, length)
            return None
        frame = self.take(length, located_at_end=True)
        return frame.text[frame.offset - length : frame.offset]

    def _closed(self, length_in: Callable[[str], int | None], what: str, end: str) -> int:
        if length := self.measure(length_in):
            return length
        frame = self.frames[-1]
        mend = "end it with " + ("a newline" if end == "\n" else end)
        raise error(
            frame.position(frame.offset), Code.M4_SYNTAX, f"this {what} is never closed", mend
        )

    def _copy(self, sink: Sink, length: int) -> None:
        frame = self.take(length)
        sink.add(frame, frame.offset - length, frame.offset, True)

    def take(self, length: int, located_at_end: bool = False) -> Frame:
        """Reads so many characters. They end at the offset of the top frame, which it returns."""
        first = frame = self.top()
        assert first
        if first.offset + length <= len(first.text):
            first.offset += length
            return first
        joined, location = Builder(), first.location_at(first.offset)
        while joined.size < length and (frame := self.top()):
            if located_at_end:
                location = frame.location_at(frame.offset)
            end = min(frame.offset + length - joined.size, len(frame.text))
            joined.add(frame.text, frame.offset, end)
            frame.offset = end
        frame = Frame(joined.result(), location)
        frame.offset = length
        self.push(frame)
        return frame

    def at_parenthesis(self) -> bool:
        """Whether an argument list starts here."""
        frame = self.frames[-1]
        if (frame.text[frame.offset : frame.offset + 1] or self.peek(1)) != "(":
            return False
        return not self.syntax.hides_parenthesis or not any(
            self.peek(len(each)) == each for each in self.syntax.delimiters
        )

    def skip_space(self) -> None:
        while frame := self.top():
            space = self.syntax.space.match(frame.text, frame.offset)
            assert space
            frame.offset = space.end()
            if frame.offset < len(frame.text):
                return

    def skip_line(self) -> str:
        skipped = ""
        while not skipped.endswith("\n") and (frame := self.top()):
            end = frame.text.find("\n", frame.offset) + 1 or len(frame.text)
            skipped += frame.text[frame.offset : end]
            frame.offset = end
        return skipped
