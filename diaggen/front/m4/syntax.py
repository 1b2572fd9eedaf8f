"""The quotes and comments in force, and the patterns that follow from them."""

from __future__ import annotations

import re
from functools import lru_cache

WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# A probe's fields stand between these, which group them as parentheses would. No file holds them.
PROBE_OPEN, PROBE_CLOSE = "\udd00", "\udd01"
OPENERS, CLOSERS = "(" + PROBE_OPEN, ")" + PROBE_CLOSE
PUNCTUATION = frozenset("," + OPENERS + CLOSERS)
USUAL_QUOTES, USUAL_COMMENTS = ("`", "'"), ("#", "\n")
_SPACE = r"[ \t\n\r\f\v]"
_QUICK_NESTING = 6


class Syntax:
    """Its patterns find the next token that is not plain text.

    They match the common tokens whole. Any other is `unsure`, and is measured by the reader.
    """

    def __init__(self, quotes: tuple[str, str], comments: tuple[str, str], own: str) -> None:
        """`own` matches where a comment or a string of the program's language may start."""
        self.quotes, self.comments = quotes, comments
        self.delimiters = tuple(filter(None, (comments[0], quotes[0])))
        self.hides_parenthesis = any(each.startswith("(") for each in self.delimiters)
        quote, unquote = map(re.escape, quotes)
        self._quote_or_end = re.compile(f"(?P<end>{unquote})|{quote}")

        # A longer delimiter may be cut in two by the end of an expansion.
        cut = [rf"{re.escape(each[:n])}\Z" for each in self.delimiters for n in range(1, len(each))]
        tokens = [
            _group("unsure", re.escape(comments[0]), *cut),
            _group("own", own),
            _group("word", WORD.pattern),
            _group("quoted", _nested(*quotes)),
            _group("unsure_quote", quote),
        ]
        self.outside_calls = re.compile("|".join(filter(None, tokens)))
        punctuation = _group("punctuation", f"[{''.join(PUNCTUATION)}]")
        self.within_calls = re.compile(f"{self.outside_calls.pattern}|{punctuation}")
        spaced = (re.escape(each) for each in self.delimiters if each[0].isspace())
        not_delimiter = "".join(f"(?!{each})" for each in spaced)
        self.space = re.compile(f"(?:{not_delimiter}{_SPACE})*" if not_delimiter else _SPACE + "*")

        # Most arguments are one string, word or number, unless a delimiter could pass for those.
        simple = rf"{_group('quoted', _nested(*quotes) or '(?!)')}|(?P<bare>{WORD.pattern}|[0-9]*)"
        is_safe = not re.search(r"[\s\w,)]", "".join(each[0] for each in self.delimiters))
        is_safe &= not comments[0].startswith(quotes[0])
        self.simple_argument = re.compile(f"{_SPACE}*(?:{simple})[,)]" if is_safe else "(?!)")

    def quoted_length(self, text: str) -> int | None:
        depth = 1
        for match in self._quote_or_end.finditer(text, len(self.quotes[0])):
            depth += -1 if match["end"] else 1
            if depth == 0:
                return match.end()
        return None

    def comment_length(self, text: str) -> int | None:
        start, end = self.comments
        found = text.find(end, len(start))
        return None if found < 0 else found + len(end)


syntax_of = lru_cache(maxsize=64)(Syntax)


def _group(name: str, *choices: str) -> str:
    return f"(?P<{name}>{'|'.join(filter(None, choices))})" if any(choices) else ""


def _nested(quote: str, unquote: str) -> str:
    """A pattern for a string between single characters, if it nests only a few deep."""
    if len(quote) != 1 or len(unquote) != 1 or quote == unquote:
        return ""
    quote, unquote = re.escape(quote), re.escape(unquote)
    plain = f"[^{quote}{unquote}]*"
    pattern = quote + plain + unquote
    for _ in range(_QUICK_NESTING):
        pattern = f"{quote}{plain}(?:{pattern}{plain})*{unquote}"
    return pattern
