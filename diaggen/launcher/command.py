"""What a compiler's command line says about its sources and outputs. Nothing in it is refused."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import takewhile

from diaggen.languages import LANGUAGES
from diaggen.launcher.arguments import Argument, as_response_file, read_arguments, unfolded
from diaggen.launcher.option_table import FOLDER_VARIABLES, Role

_STAGES = (Role.NO_CODE, Role.DEVICE_MODULE, Role.ASSEMBLY, Role.OBJECT, Role.LIBRARY_LINK)
_C_LANGUAGES = ("c", "c++", "cu", "cuda", "hip")
_LINKED_SUFFIXES = (".o", ".obj", ".a", ".so")
_LONGEST_LINE = 30_000  # characters, beyond which the arguments go in a response file


class Input:
    """A source that the command compiles."""

    def __init__(self, argument: Argument, lang: str, named_language: str) -> None:
        self.argument = argument
        self.path = argument.value
        self.lang = lang
        self.named_language = named_language  # by -x


class Command:
    def __init__(self, words: list[str]) -> None:
        # The compiler, with any other launchers before it.
        self.program = [words[0], *takewhile(_is_program, words[1:])]
        self.arguments = read_arguments(list(unfolded(words[len(self.program) :])))
        roles = {each.role for each in self.arguments}
        # None if it goes on to link a program.
        self.stage = next((role for role in _STAGES if role in roles), None)
        self.named_sources = self._find_sources()
        self.sources = [] if self.stage is Role.NO_CODE else self.named_sources

    def runs(self, compiler: str) -> bool:
        return any(compiler in os.path.basename(word) for word in self.program)

    def having(self, *roles: Role) -> list[Argument]:
        return [each for each in self.arguments if each.role in roles]

    def value(self, role: Role) -> str | None:
        return next((each.value for each in reversed(self.having(role))), None)

    def parts_of(self, argument: Argument) -> list[str]:
        """nvcc takes a list wherever the others take one name."""
        is_list = self.runs("nvcc") and not argument.carrier
        return argument.value.split(",") if is_list else [argument.value]

    def values(self, *roles: Role) -> list[str]:
        return [part for each in self.having(*roles) for part in self.parts_of(each)]

    def folders(self, quoted: bool = True) -> list[str]:
        """Those that it names for headers, in the order in which they are searched."""
        listed = (os.environ[name] for name in FOLDER_VARIABLES if os.environ.get(name))
        return [
            *(self.values(Role.QUOTE_FOLDER) if quoted else ()),
            *self.values(Role.FOLDER),
            *(folder or "." for each in listed for folder in each.split(os.pathsep)),
            *self.values(Role.LATE_FOLDER),
        ]

    @property
    def links(self) -> bool:
        return self.stage in (None, Role.LIBRARY_LINK) and bool(self.having(Role.INPUT))

    @property
    def makes_program(self) -> bool:
        return self.links and self.stage is None

    @property
    def outputs(self) -> list[str]:
        """The objects, or the program, as far as that can be told."""
        if output := self.value(Role.OUTPUT):
            return [output]
        if self.stage is Role.OBJECT:
            return [self.object_of(source) for source in self.sources]
        return ["a.out"] if self.links else []

    def object_of(self, source: Input) -> str:
        return self.value(Role.OUTPUT) or os.path.splitext(os.path.basename(source.path))[0] + ".o"

    def is_cuda(self, source: Input) -> bool:
        return source.named_language in ("cu", "cuda") or source.path.endswith(".cu")

    @property
    def is_hip(self) -> bool:
        named = (
            each.named_language == "hip" or each.path.endswith(".hip") for each in self.sources
        )
        return self.runs("hipcc") or any(named)

    @property
    def dialect(self) -> str:
        """The compiler whose flags it takes."""
        if self.is_hip:
            return "hipcc"
        return "nvcc" if self.runs("nvcc") else "gcc"

    @property
    def is_cuda_under_nvhpc(self) -> bool:
        asks = any(each.name.startswith("-cuda") for each in self.arguments)
        return self.runs("nvc++") and (asks or any(map(self.is_cuda, self.sources)))

    def is_preprocessed(self, source: Input) -> bool:
        if source.lang == "c":
            return True
        if asked := self.having(Role.PREPROCESS, Role.DO_NOT_PREPROCESS):
            return asked[-1].role is Role.PREPROCESS
        if source.named_language:
            return source.named_language.endswith("-cpp-input")
        suffix = os.path.splitext(source.path)[1]
        return suffix.isupper() or suffix == ".fpp"

    def line(self, arguments: Iterable[Argument], more: Iterable[str], scratch: str) -> list[str]:
        """The same compiler with other arguments. A response file goes in the folder `scratch`."""
        words = [*(word for each in arguments for word in each.words), *more]
        if sum(map(len, words)) < _LONGEST_LINE:
            return [*self.program, *words]
        path = os.path.join(scratch, "arguments")
        with open(path, "wb") as file:
            file.write(as_response_file(words))
        return [*self.program, f"--options-file={path}" if self.runs("nvcc") else f"@{path}"]

    def _find_sources(self) -> list[Input]:
        # nvcc's -x holds for every input, and the others' for those that follow it.
        named = (self.value(Role.LANGUAGE) or "") if self.runs("nvcc") else ""
        sources = []
        for each in self.having(Role.LANGUAGE, Role.INPUT):
            if each.role is Role.LANGUAGE:
                named = "" if each.value == "none" else each.value
            elif lang := self._language_of(each.value, named):
                sources.append(Input(each, lang, named))
        return sources

    def _language_of(self, path: str, named: str) -> str | None:
        suffix = os.path.splitext(path)[1].lower()
        lang = LANGUAGES.get(suffix)
        if suffix in _LINKED_SUFFIXES or not (path == "-" or os.path.isfile(path)):
            return None
        if named in _C_LANGUAGES or (not named and lang == "c"):
            return "c"
        if named.startswith("f77"):
            lang = "fortran-fixed"
        elif named.startswith("f95"):
            lang = "fortran-fixed" if lang == "fortran-fixed" else "fortran"
        elif named.islower():
            return None  # a header to precompile, or assembly. Intel's -xAVX names no language
        if lang and (forms := self.having(Role.FREE_FORM, Role.FIXED_FORM)):
            return "fortran" if forms[-1].role is Role.FREE_FORM else "fortran-fixed"
        return lang


def _is_program(word: str) -> bool:
    """Whether a word before any option is the compiler that a launcher or an interpreter runs."""
    suffix = os.path.splitext(word)[1].lower()
    is_input = suffix in LANGUAGES or suffix in (*_LINKED_SUFFIXES, ".s") or ".so." in word
    return not (is_input or word.startswith(("-", "@")))
