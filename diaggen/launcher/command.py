"""The two halves of the command line: diaggen's options, and the compiler's."""

from __future__ import annotations

import os

from diaggen.errors import DiaggenError
from diaggen.languages import LANGUAGES

USAGE = "diaggen cc [--auto GLOB] [--point SPEC] [--print] [--exact] COMPILER [ARGUMENT]..."
# Those whose value may be the next word. Any other word that starts with a dash is passed on.
_TAKE_A_VALUE = frozenset(
    """-o -x -I -D -U -J -L -l -include -imacros -isystem -iquote -idirafter -isysroot -MF -MT -MQ
    -Xlinker -Xpreprocessor -Xassembler -Xclang -Xcompiler -Xptxas -ccbin -odir -optf -module
    -module-dir --output-file --include-path --pre-include --system-include --define-macro --x
    --options-file --dependency-output --compiler-options""".split()
)
_SYNONYMS = {
    "--output-file": "-o",
    "--include-path": "-I",
    "--define-macro": "-D",
    "--dependency-output": "-MF",
    "--options-file": "-optf",
    "--x": "-x",
    "-module-dir": "-J",
    "-module": "-J",
}
_JOINED = ("-iquote", "-MF", "-I", "-D", "-J", "-o", "-x")
_ONLY_PREPROCESS = frozenset("-E -M -MM --preprocess --generate-dependencies".split())
_DO_NOT_LINK = frozenset(
    """-c -S -dc -dw -dlink -ptx -cubin -fatbin -cuda -lib -shared -fsyntax-only --compile
    --device-c --device-link --ptx --cubin --fatbin --shared""".split()
)
_LANGUAGE_NAMES = {"c": "c", "c++": "c", "cu": "c", "cuda": "c", "hip": "c", "f77": "fortran-fixed"}
_FORMS = {"-ffree-form": "fortran", "-ffixed-form": "fortran-fixed"}


class Request:
    def __init__(self, arguments: list[str]) -> None:
        self.globs: list[str] = []
        self.point: str | None = None
        self.sets = ["trace"]  # of flags
        self.words = list(arguments)
        while self.words and self.words[0].startswith("-"):
            self._take_option(*self.words.pop(0).partition("="))
        if not self.words:
            raise DiaggenError(f"name a compiler: {USAGE}")

    def _take_option(self, name: str, equals: str, value: str) -> None:
        if name in ("--auto", "--point") and (equals or self.words):
            value = value if equals else self.words.pop(0)
            if name == "--auto":
                self.globs.append(value)
            else:
                self.point = value
        elif name == "--print" and not equals:
            self.sets[0] = "print"
        elif name == "--exact" and not equals:
            self.sets.append("exact")
        elif name != "--":
            raise DiaggenError(f"cannot use {name} here: {USAGE}")


class Source:
    def __init__(self, path: str, lang: str) -> None:
        self.path = path
        self.lang = lang


class Command:
    """What a compiler's arguments say about its sources. Nothing in them is refused."""

    def __init__(self, words: list[str]) -> None:
        self.words = [part for word in words for part in _unfolded(word)]
        self.sources: dict[int, Source] = {}  # by the index of its word
        self.objects: list[str] = []
        self.values: dict[str, list[str]] = {}
        self._read(self.words)
        for path in ",".join(self.values.get("-optf", [])).split(","):
            self._read(["", *_words_in(path)], finds_inputs=False)
        if not _ONLY_PREPROCESS.isdisjoint(self.words):
            self.sources, self.objects = {}, []

    def runs(self, compiler: str) -> bool:
        """It may follow another launcher."""
        return any(os.path.basename(word).startswith(compiler) for word in self.words[:2])

    @property
    def is_hip(self) -> bool:
        suffixes = (os.path.splitext(source.path)[1] for source in self.sources.values())
        return self.runs("hipcc") or self.value("-x") == "hip" or ".hip" in suffixes

    @property
    def is_cuda_under_nvhpc(self) -> bool:
        has_cuda = any(word.endswith(".cu") or word.startswith("-cuda") for word in self.words)
        return has_cuda and self.runs("nvc++")

    @property
    def links(self) -> bool:
        return bool(self.sources or self.objects) and _DO_NOT_LINK.isdisjoint(self.words)

    def value(self, option: str) -> str | None:
        return self.values.get(option, [None])[-1]

    def _read(self, words: list[str], finds_inputs: bool = True) -> None:
        index = 1
        while index < len(words):
            word = words[index]
            name, equals, value = word.partition("=")
            if word in _TAKE_A_VALUE:
                index += 1
                self._note(word, "".join(words[index : index + 1]))
            elif equals and name in _TAKE_A_VALUE:
                self._note(name, value)
            elif word.startswith(_JOINED):
                name = next(each for each in _JOINED if word.startswith(each))
                self._note(name, word[len(name) :])
            elif word.startswith(("-Wp,-MD,", "-Wp,-MMD,")):
                self._note("-MF", word.split(",")[2])
            elif finds_inputs and not word.startswith("-"):
                self._note_input(index, word)
            index += 1

    def _note(self, option: str, value: str) -> None:
        self.values.setdefault(_SYNONYMS.get(option, option), []).append(value)

    def _note_input(self, index: int, path: str) -> None:
        suffix = os.path.splitext(path)[1].lower()
        if suffix in (".o", ".obj", ".a", ".so"):
            self.objects.append(path)
        elif suffix in LANGUAGES and os.path.isfile(path):
            named = (self.value("-x") or "").removesuffix("-cpp-input")
            lang = _LANGUAGE_NAMES.get(named, LANGUAGES[suffix])
            forms = [_FORMS[word] for word in self.words if word in _FORMS and lang != "c"]
            self.sources[index] = Source(path, forms[-1] if forms else lang)


def _unfolded(word: str) -> list[str]:
    """A response file's words, or else the word itself."""
    return (word.startswith("@") and _words_in(word[1:])) or [word]


def _words_in(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    import shlex

    try:
        with open(path, "rb") as file:
            return shlex.split(os.fsdecode(file.read()))
    except (OSError, ValueError):
        return []  # the compiler will say what is wrong with it
