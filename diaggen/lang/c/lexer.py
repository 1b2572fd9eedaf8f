"""Tokens of C, C++ and CUDA, before preprocessing. Any text at all can be split into them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from diaggen.lang.tokens import Token

_SPLICE = r"\\[ \t]*(?:\r\n|\n|\r)"
_ESCAPE = r"\\(?:\r\n|.)"
COMMENT = rf"/\*.*?(?:\*/|\Z)|//(?:[^\\\r\n]+|{_SPLICE}|\\)*"
STRING = rf'"[^"\\\r\n]*(?:{_ESCAPE}[^"\\\r\n]*)*"'
_CHARACTER = rf"'[^'\\\r\n]*(?:{_ESCAPE}[^'\\\r\n]*)*'"

_TOKEN = re.compile(
    rf"""(?=\S)(?:
      (?P<literal>(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{{0,16}})\(.*?(?:\)(?P=fence)"|\Z)
                                 |{STRING}|{_CHARACTER}))
    | (?P<name>(?:[^\W\d]|\$)[\w$]*)
    | (?P<number>\.?\d(?:[eEpP][+-]|'\w|[\w.])*)
    | (?P<comment>{COMMENT}|{_SPLICE})
    | (?P<directive>\#(?:[^\\\r\n/"']+|{_SPLICE}|{COMMENT}|{STRING}|{_CHARACTER}|[^\r\n])*)
    | (?P<symbol><<<|>>>|<=>|\.\.\.|->\*?|::|\+\+|--|&&|\|\|
                |>>?(?:=(?!=))?|(?:<<|[-+*/%&|^!=<])=?|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)

TYPE_WORDS = frozenset(
    "void char short int long float double signed unsigned bool _Bool _Complex auto".split()
)
QUALIFIERS = frozenset("const volatile restrict __restrict __restrict__".split())
RECORD_WORDS = frozenset("struct class union enum".split())
STATEMENT_WORDS = frozenset(
    "if else for while do switch case default return goto break continue throw".split()
)
KEYWORDS = TYPE_WORDS.union(
    QUALIFIERS,
    RECORD_WORDS,
    STATEMENT_WORDS,
    "sizeof static extern register inline typedef new delete".split(),
)
ATTRIBUTES = frozenset(
    """__attribute__ __align__ alignas __declspec __launch_bounds__ __maxnreg__ __cluster_dims__
    __block_size__""".split()
)
ASSIGNING = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())
SPELT_OUT = {"and": "&&", "or": "||", "not": "!", "xor": "^", "compl": "~"}
SPELT_OUT |= {"bitand": "&", "bitor": "|", "not_eq": "!="}
MEMBER_ACCESS = (".", "->", "::")
CLOSER = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(CLOSER.values())


def lex(text: str, start: int = 0, end: int = sys.maxsize) -> list[Token]:
    new = tuple.__new__  # twice as fast as Token(), and this sees every token
    return [new(Token, (m.start(), m[0], m.lastgroup)) for m in _TOKEN.finditer(text, start, end)]


@lru_cache(maxsize=4096)
def words(code: str) -> tuple[str, ...]:
    """The tokens of a short piece of code, without its comments and with no positions."""
    return tuple(token.text for token in lex(code) if token.kind != "comment")


@lru_cache(maxsize=4096)
def is_name(word: str) -> bool:
    """Whether a token is an identifier that a user may have chosen."""
    return word.replace("$", "_").isidentifier() and word not in KEYWORDS


def closing(code: Sequence[str], opening: int) -> int | None:
    """The index of the bracket that closes the one at `opening`."""
    opener, closer, depth = code[opening], CLOSER[code[opening]], 0
    for index in range(opening, len(code)):
        depth += (code[index] == opener) - (code[index] == closer)
        if depth == 0:
            return index
    return None


def outer_indices(code: Sequence[str]) -> Iterator[int]:
    """Those of the tokens that no bracket encloses. An opening bracket stands for its pair."""
    depth = 0
    for index, word in enumerate(code):
        if not depth:
            yield index
        depth += (word in CLOSER) - (word in CLOSERS)


def split_at(code: Sequence[str], separator: str) -> list[Sequence[str]]:
    """The parts of `code` between the separators that no bracket encloses."""
    parts, start, depth = [], 0, 0
    for index, word in enumerate(code):
        depth += (word in CLOSER) - (word in CLOSERS)
        if word == separator and depth == 0:
            parts.append(code[start:index])
            start = index + 1
    return [*parts, code[start:]]
