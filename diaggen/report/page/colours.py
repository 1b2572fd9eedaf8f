"""Cuts code into the pieces that the page gives colours to."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import CudaLexer, find_lexer_class_for_filename
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    Operator,
    String,
    _TokenType,
    is_token_subtype,
)

_KINDS = (
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Generic.Strong, "comment"),  # the mark of a continued line, in fixed form
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Builtin, "builtin"),
    (Number, "number"),
    (String, "string"),
)


class Piece(NamedTuple):
    text: str
    kind: str = ""


def coloured(code: str, file: str) -> Iterator[Piece]:
    """Their texts make up the code."""
    tokens = _lexer(file.removesuffix(".j2")).get_tokens_unprocessed(code + "\n")
    start = 0
    for kind, own in groupby(tokens, key=lambda token: _kind(token[1])):
        end = start + sum(len(text) for *_, text in own)
        yield Piece(code[start:end], kind)
        start = end
    yield Piece(code[start:])


@cache
def _lexer(file: str) -> Lexer:
    return (find_lexer_class_for_filename(file.lower()) or CudaLexer)()


@cache
def _kind(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS if is_token_subtype(token, family)), "")
