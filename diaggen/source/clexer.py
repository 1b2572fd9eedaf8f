"""Tokens of C, C++ and CUDA, before preprocessing. Any text at all can be split into them."""

from __future__ import annotations

import re
from functools import lru_cache

# Until it is emitted, a probe is two high surrogates, which no file decodes to.
MARKER = re.compile(r"[\ud800-\udbff]{2}")
MARKER_COUNT = 0x400 * 0x400

_SPLICE = r"\\[ \t]*(?:\r\n|\n|\r)"
_ESCAPE = r"\\(?:\r\n|.)"
COMMENT = rf"/\*.*?(?:\*/|\Z)|//(?:[^\\\r\n]+|{_SPLICE}|\\)*"
STRING = rf'"[^"\\\r\n]*(?:{_ESCAPE}[^"\\\r\n]*)*"'
CHARACTER = rf"'[^'\\\r\n]*(?:{_ESCAPE}[^'\\\r\n]*)*'"

TOKEN = re.compile(
    rf"""
      (?P<literal>(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{{0,16}})\(.*?(?:\)(?P=fence)"|\Z)
                                 |{STRING}|{CHARACTER}))
    | (?P<name>(?:[^\W\d]|\$)[\w$]*)
    | (?P<number>\.?\d(?:[eEpP][+-]|'\w|[\w.])*)
    | (?P<comment>{COMMENT})
    | (?P<marker>{MARKER.pattern})
    | (?P<directive>\#(?:[^\\\r\n/"']+|{_SPLICE}|{COMMENT}|{STRING}|{CHARACTER}|[^\r\n])*)
    | (?P<splice>{_SPLICE})
    | (?P<symbol><<<|>>>|<=>|\.\.\.|->\*?|::|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^!=<>])=?|\S)
    """,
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
CLOSER = {"(": ")", "[": "]", "{": "}"}


def marker_for(index: int) -> str:
    high, low = divmod(index, 0x400)
    return chr(0xD800 + high) + chr(0xD800 + low)


def marker_index(marker: str) -> int:
    return (ord(marker[0]) - 0xD800) * 0x400 + ord(marker[1]) - 0xD800


def tokens(text: str) -> list[str]:
    """The tokens of `text`, without its comments."""
    return [
        match[0] for match in TOKEN.finditer(text) if match.lastgroup not in ("comment", "splice")
    ]


@lru_cache(maxsize=4096)
def is_name(token: str) -> bool:
    """Whether a token is an identifier that a user may have chosen."""
    return token.replace("$", "_").isidentifier() and token not in KEYWORDS


def split_directive(directive: str) -> tuple[str, str]:
    """`#  if X` gives ("if", " X")."""
    match = re.match(r"#\s*(\w*)", directive)
    assert match
    return match[1], directive[match.end() :]


def closing(code: list[str], opening: int) -> int | None:
    """The index of the bracket that closes the one at `opening`."""
    opener, closer, depth = code[opening], CLOSER[code[opening]], 0
    for index in range(opening, len(code)):
        depth += (code[index] == opener) - (code[index] == closer)
        if depth == 0:
            return index
    return None
