"""Probes in line comments, as in `//$DIAG("x")` and `!$DIAG("x")`."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from diaggen.front import Draft
from diaggen.front.jinja.macros import request_of
from diaggen.front.jinja.sandbox import Refusal
from diaggen.lang.c.lexer import lex
from diaggen.probes import MACRO_NAMES, Call, Request, Site
from diaggen.source.diagnostics import Code, Diagnostic, SourceError, nearest
from diaggen.source.text import LINE
from diaggen.source.traced import Traced

_MENTION = re.compile(r"\$(k?DIAG\w*)")
_TAG = re.compile(r"\s*\$(k?DIAG\w*)")
_FORTRAN_CODE = re.compile(r"""(?:[^'"!\r\n]|'[^'\r\n]*'|"[^"\r\n]*")*(?=!)""")
_FIXED_CONTINUATION = re.compile(r"\s*?(?:^[cC*!].*\s*?)*^(?: {5}[^ 0\r\n]|\t[1-9])", re.MULTILINE)
_MOST_LINES = 20  # that a formatter may have wrapped one call into


class _Comment(NamedTuple):
    start: int
    end: int
    text: str  # without its leader


def with_comment_probes(draft: Draft, lang: str) -> Draft:
    """The draft with a blank site in place of each such comment."""
    text = draft.text
    if not _MENTION.search(text):
        return draft
    comments = list(_c_comments(text) if lang == "c" else fortran_comments(text, lang))
    findings: list[Diagnostic] = []
    sites, blanked = [], list(text)
    for index, comment in enumerate(comments):
        tag = _TAG.match(comment.text)
        if not tag or tag[1] not in MACRO_NAMES:
            findings += _near_miss(text, comment)
            continue
        try:
            request, end = _request_in(text, comments[index : index + _MOST_LINES])
        except Refusal as refusal:
            position = text.position(comment.start)
            found = position.diagnose(refusal.code, str(refusal), refusal.mend)
            is_call = comment.text[tag.end() :].startswith("(")  # or else it may be prose
            findings.append(found.as_doubt(unless=is_call))
            continue
        blanked[comment.start : end] = re.sub(r"[^\r\n]", " ", text[comment.start : end])
        start = comment.start
        if lang != "c" and (code_end := _end_of_statement_before(text, comment, lang)):
            blanked[code_end] = ";"
            start = max(start, code_end + 1)
        sites.append(Site(start, end, request, Call(text, comment.start, end)))

    if any(found.severity == "error" for found in findings):
        raise SourceError(findings)
    # A tag in such a comment is dead, as in any other.
    starts = [site.start for site in sites]
    kept = [each for each in draft.sites if not _is_within(each.start, sites, starts)]
    return draft._replace(
        text=Traced("".join(blanked), text.starts, text.origins),
        sites=sorted(kept + sites, key=lambda site: site.start),
        changed=draft.changed or bool(sites),
        diagnostics=[*draft.diagnostics, *findings],
    )


def _is_within(offset: int, sites: list[Site], starts: list[int]) -> bool:
    index = bisect_right(starts, offset) - 1
    return index >= 0 and offset < sites[index].end


def _c_comments(text: str) -> Iterator[_Comment]:
    for token in lex(text):
        is_directive = token.kind == "directive" and "//" in token.text
        for each in lex(text[: token.end], token.start + 1) if is_directive else [token]:
            if each.text.startswith("//"):
                yield _Comment(each.start, each.end, each.text[2:])


def fortran_comments(text: str, lang: str) -> Iterator[_Comment]:
    for line in LINE.finditer(text):
        end = line.start() + len(line[0].rstrip("\r\n"))
        if lang == "fortran-fixed" and line[0][0] in "cC*":
            yield _Comment(line.start(), end, text[line.start() + 1 : end])
        elif code := _FORTRAN_CODE.match(text, line.start()):
            yield _Comment(code.end(), end, text[code.end() + 1 : end])


def _end_of_statement_before(text: str, comment: _Comment, lang: str) -> int | None:
    """Where a `;` must go for a probe to follow the code on its line, if that is whole."""
    line_start = max(text.rfind(end, 0, comment.start) for end in "\r\n") + 1
    code = text[line_start : comment.start].rstrip()
    is_continued = lang == "fortran-fixed" and _FIXED_CONTINUATION.match(text, comment.end)
    if not code or code.endswith(("&", ";")) or code.startswith("#") or is_continued:
        return None
    return line_start + len(code)


def _request_in(text: str, comments: list[_Comment]) -> tuple[Request, int]:
    """The first comment's request and where it ends, which a formatter may have moved down."""
    code, end = "", comments[0].start
    for comment in comments:
        between = text[end : comment.start]
        if between.strip() or len(LINE.findall(between)) > 2 or (code and _TAG.match(comment.text)):
            break
        code, end = f"{code} {comment.text.strip()}".lstrip(" $"), comment.end
        try:
            call = ast.parse(code.rstrip(";"), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        if isinstance(call, ast.Call | ast.Name):
            return _request_of(call), end
    mend = 'write one whole call and nothing after it, as in $DIAG("x")'
    raise Refusal(Code.TEMPLATE, "this comment starts like a probe, but is no call", mend)


def _request_of(call: ast.expr) -> Request:
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise Refusal(Code.ARGUMENT, "this macro is named but not called", "add its (...)")
    try:
        arguments = [ast.literal_eval(each) for each in call.args]
        named = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (ValueError, TypeError):
        message = "a probe in a comment takes only strings and numbers"
        raise Refusal(Code.ARGUMENT, message, "put its code in quotes") from None
    return request_of(call.func.id, arguments, named)


def _near_miss(text: Traced, comment: _Comment) -> Iterator[Diagnostic]:
    mention = _MENTION.search(comment.text)
    if not mention or not comment.text[mention.end() :].startswith("("):
        return
    if mention[1] in MACRO_NAMES:
        message = "this probe does not start its comment, so it is not read"
        mend = "give it a comment of its own, or drop its `$`"
    else:
        message = f"`{mention[1]}` is no macro of diaggen's, so this comment is not read"
        mend = f"did you mean `{nearest(mention[1], MACRO_NAMES) or 'DIAG'}`?"
    yield text.position(comment.start).diagnose(Code.NOT_A_TAG, message, mend).as_doubt()
