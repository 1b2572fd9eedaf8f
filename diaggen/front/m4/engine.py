"""Reads the input, gathers each call's arguments, and puts its expansion back to be read again."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from diaggen import limits
from diaggen.front.m4.budget import Budget
from diaggen.front.m4.calls import Builtin, Call, Definition, Macro, Parts
from diaggen.front.m4.output import Output, SynchronisedOutput
from diaggen.front.m4.reader import Frame, Reader
from diaggen.front.m4.syntax import CLOSERS, PUNCTUATION, USUAL_COMMENTS, USUAL_QUOTES, syntax_of
from diaggen.front.m4.text import File, TooLarge, as_bytes, as_characters
from diaggen.options import MacroFlag, Options
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source, error, read_source


class Exit(Exception):
    """`m4exit` was called."""


class Engine:
    """GNU m4 itself. Probes, and care for the program's language, are added by its subclasses."""

    own_openers = ""  # see Syntax

    def __init__(self, options: Options, builtins: Mapping[str, Builtin]) -> None:
        self.options = options
        self.builtins = builtins
        prefix = "m4_" if options.prefix_builtins else ""
        self.macros: dict[str, list[Macro]] = {prefix + n: [b] for n, b in builtins.items()}
        self.macros |= {name: [Definition("")] for name in ("__gnu__", "__unix__")}
        self.reader = Reader(syntax_of(USUAL_QUOTES, USUAL_COMMENTS, self.own_openers), self.macros)
        is_synchronised = options.is_gnu_m4 and options.synclines
        self.output = SynchronisedOutput(self.reader) if is_synchronised else Output()
        self.pending: list[Call] = []  # the calls whose arguments are being read
        self.wrapped: list[Frame] = []
        self.budget = Budget()
        self.status = 0
        self.printed: list[str] = []  # by errprint
        self.diagnostics: list[Diagnostic] = []
        self._reported: set[tuple[Position, Code]] = set()
        self.included: dict[str, File] = {}
        self.names_read: set[str] = set()

    def run(self, sources: Sequence[Source]) -> str:
        """The output. Unless it is to be m4's to the byte, it is Traced.

        What m4 would call an error sets the status. Only diaggen's own refusals are raised.
        """
        try:
            for index, source in enumerate(sources):
                self._apply_flags(index)
                file = self.file_of(source)
                self.budget.start(file)
                self.push_file(file)
                self.read()
            self._apply_flags(len(sources))
            while self.wrapped:
                self.reader.frames, self.wrapped = self.wrapped, []
                self.read()
            self.output.divert(0)
            self.output.undivert_all()
        except Exit:
            pass
        except SourceError as failure:
            if failure.diagnostics[-1].code != Code.M4_SYNTAX.label:
                raise SourceError([*self.diagnostics, *failure.diagnostics]) from None
            self.diagnostics += failure.diagnostics
            self.status = 1
        return self.output.main.result()

    def _apply_flags(self, files_read: int) -> None:
        """Each -D and -U that stands just after so many files."""
        flags = [MacroFlag(name, str(value), 0) for name, value in self.options.defines.items()]
        for name, value, files_before in self.options.macro_flags or flags:
            if files_before == files_read and value is None:
                self.macros.pop(name, None)
            elif files_before == files_read:
                self.macros[as_bytes(name)] = [Definition(as_bytes(value or ""))]

    def read(self) -> None:
        """Expands all that the reader holds."""
        try:
            self._read()
        except (TooLarge, MemoryError):
            message = f"this expands to more than the limit of {limits.OUTPUT_CHARACTERS >> 20} MB"
            file, offset = self.budget.location
            position = file.text.position(offset)
            raise error(position, Code.LIMIT, message, "look for endless recursion") from None
        if self.pending:
            call = self.pending[-1]
            message = f"the arguments of `{call.args[0]}` are never closed"
            raise error(call.position, Code.M4_SYNTAX, message, "add the missing `)`")

    def _read(self) -> None:
        reader, pending = self.reader, self.pending
        while token := reader.advance(pending[-1] if pending else self.output):
            if token not in PUNCTUATION:
                self._start_call(token)
            elif pending[-1].depth or not (token == "," or token in CLOSERS):
                pending[-1].depth += 0 if token == "," else -1 if token in CLOSERS else 1
                self._copy(token)
            elif token == ",":
                pending[-1].end_argument()
                self._start_argument(pending[-1])
            else:
                pending[-1].end_argument()
                self._finish(pending.pop())

    def _start_argument(self, call: Call) -> None:
        """Takes the simple arguments that come next, each in one step, which is only for speed."""
        frame, match = self.reader.frames[-1], self.reader.syntax.simple_argument.match
        while (simple := match(frame.text, frame.offset)) and simple["bare"] not in self.macros:
            start, end = simple.span(simple.lastindex or 0)
            if simple["quoted"]:
                start, end = start + 1, end - 1
            call.add_argument(frame.text, start, end)
            frame.offset = simple.end()
            if frame.text[frame.offset - 1] == ")":
                self._finish(self.pending.pop())
                return
        self.reader.skip_space()

    def _copy(self, token: str) -> None:
        frame, sink = self.reader.frames[-1], self.pending[-1] if self.pending else self.output
        sink.add(frame, frame.offset - len(token), frame.offset, True)

    def _start_call(self, name: str) -> None:
        frame = self.reader.frames[-1]
        call = Call(name, self.macros[name][-1], frame, frame.offset - len(name))
        has_arguments = self.reader.at_parenthesis()
        if not self.is_called(call, has_arguments):
            self._copy(name)
        elif has_arguments:
            self.pending.append(call)
            self.reader.take(1)
            self._start_argument(call)
        else:
            self._finish(call)

    def is_called(self, call: Call, has_arguments: bool) -> bool:
        return has_arguments or not (isinstance(call.macro, Builtin) and call.macro.fewest)

    def _finish(self, call: Call) -> None:
        self.budget.location = call.location
        parts = self.expand(call)
        text = call.text_of(parts) if parts else ""
        if text:
            self.reader.push(Frame(text, call.location))
        self.budget.spend(call, text, self.reader, len(self.pending))

    def expand(self, call: Call) -> str | Parts | None:
        macro, count = call.macro, len(call.args) - 1
        if isinstance(macro, Definition):
            self.names_read.add(call.args[0])
            return macro.parts(call, self.reader.syntax.quotes)
        if count < macro.fewest:
            self.warn(call, f"too few arguments to `{call.args[0]}`")
            if not count:
                return None
        elif macro.most is not None and count > macro.most:
            self.warn(call, f"excess arguments to `{call.args[0]}` are ignored")
        return macro.run(self, call)

    def macro(self, name: str) -> Macro | None:
        """The definition in force."""
        return self.macros[name][-1] if name in self.macros else None

    def definition(self, call: Call) -> Macro:
        """What a call of `define` or `pushdef` defines its name as."""
        return call.builtins.get(2) or Definition(call.argument(2))

    def set_syntax(self, quotes: tuple[str, str], comments: tuple[str, str]) -> None:
        self.reader.syntax = syntax_of(quotes, comments, self.own_openers)

    def warn(self, call: Call, message: str) -> None:
        self.report(call.position, Code.M4_CALL, message)

    def fail(self, call: Call, code: Code, message: str, mend: str) -> None:
        """An error after which m4 goes on."""
        self.status = 1
        self.report(call.position, code, message, mend)

    def report(
        self, position: Position, code: Code, message: str, mend: str = "", is_doubt: bool = False
    ) -> None:
        """Once a place, however often a loop comes by."""
        if (position, code) not in self._reported:
            self._reported.add((position, code))
            found = position.diagnose(code, as_characters(message), mend)
            self.diagnostics.append(found.as_doubt() if is_doubt else found)

    def file_of(self, source: Source) -> File:
        if self.options.syntax == "gnu-m4" and "\0" in source.text:
            position = Position(source, source.text.index("\0"))
            raise error(position, Code.ENCODING, "m4 cannot read a NUL byte", "delete it")
        return File(source, keeps_bom=self.options.is_gnu_m4)

    def text_of(self, file: File) -> str:
        """m4's own output needs no origins, and is made much faster without."""
        return file.text[:] if self.options.is_gnu_m4 else file.text

    def push_file(self, file: File) -> None:
        self.reader.push(Frame(self.text_of(file), (file, 0), is_file=True))

    def folders(self, call: Call) -> list[str]:
        """Where its file is sought."""
        return self.options.m4_folders

    def open(self, call: Call, name: str) -> File | None:
        paths = (os.path.join(folder, as_characters(name)) for folder in self.folders(call))
        path = next((p for p in paths if os.access(p, os.R_OK) and not os.path.isdir(p)), None)
        if path is None:
            return None
        path = "./-" if path == "-" else path  # which is not standard input
        if path not in self.included:
            self.included[path] = self.file_of(read_source(path))
        self.budget.spent += len(self.included[path].text)
        return self.included[path]

    def include(self, call: Call) -> bool:
        """Whether its file was found."""
        if not (file := self.open(call, call.args[1])):
            return False
        # A file may include itself behind an ifdef, so only depth tells a cycle.
        chain = [frame.location[0].name for frame in self.reader.frames if frame.is_file]
        if len(chain) > limits.M4_INCLUDE_DEPTH:
            message = f"includes nest more than the limit of {limits.M4_INCLUDE_DEPTH} deep"
            if file.name in chain:
                message = "include cycle: " + " -> ".join([*dict.fromkeys(chain), file.name])
            mend = "guard the include with ifdef"
            raise error(call.position, Code.INCLUDE, as_characters(message), mend)
        self.push_file(file)
        return True
