"""diaggen's own half of the command line, which ends where the compiler's name starts."""

from __future__ import annotations

from diaggen.errors import DiaggenError

USAGE = (
    "diaggen cc [--auto GLOB] [--point SPEC] [--values-only] [--print] [--exact] [--emulate] "
    "COMPILER [ARGUMENT]..."
)


class Request:
    def __init__(self, arguments: list[str]) -> None:
        self.globs: list[str] = []
        self.point: str | None = None
        self.flag_set = "trace"
        self.is_exact = False
        self.emulates = False
        self.wants_values_only = False
        self.words = list(arguments)
        while self.words and self.words[0].startswith("-"):
            self._take_option(*self.words.pop(0).partition("="))
        if not self.words:
            raise DiaggenError(f"name a compiler: {USAGE}")

    @property
    def records(self) -> bool:
        return self.flag_set == "trace"

    @property
    def records_flow(self) -> bool:
        return self.records and not self.wants_values_only

    def _take_option(self, name: str, equals: str, value: str) -> None:
        if name in ("--auto", "--point") and (equals or self.words):
            value = value if equals else self.words.pop(0)
            if name == "--auto":
                self.globs.append(value)
            else:
                self.point = value
        elif name == "--print" and not equals:
            self.flag_set = "print"
        elif name == "--exact" and not equals:
            self.is_exact = True
        elif name == "--emulate" and not equals:
            self.emulates = True
        elif name == "--values-only" and not equals:
            self.wants_values_only = True
        elif name != "--":
            raise DiaggenError(f"cannot use {name} here: {USAGE}")
