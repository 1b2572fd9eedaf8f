"""Tells from a file's bytes, without parsing them, what it cannot need from `diaggen cc`."""

from __future__ import annotations

import os
import re

_COMMENT_PROBES = (b"$DIAG", b"$kDIAG")
_RECORDER = (b"diaggen/record.h", b"DIAG_RUNTIME_")
_MAIN = {"c": rb"\bmain\s*\(", "fortran": rb"(?im)^[ \t\d]*program\s+\w"}
_LAUNCH = rb"\bcu(?:da)?(?:Launch(?:Cooperative)?Kernel|GraphLaunch)"


class Glance:
    def __init__(self, globs: list[str]) -> None:
        self._names = "|".join(pattern_of(glob) for glob in globs if "::" not in glob)
        self._owners = "|".join(re.escape(glob) for glob in globs if glob.isidentifier())
        self._qualified = [
            list(map(pattern_of, glob.split("::"))) for glob in globs if "::" in glob
        ]
        self._matches_all = any(not glob.strip("*") for glob in globs)

    def may_have_sites(self, content: bytes, lang: str) -> bool:
        if self._matches_all or has_comment_probes(content):
            return True
        text = os.fsdecode(content)
        return self._may_have_function(text, lang) or self._may_have_owner(text, lang)

    def _may_have_owner(self, text: str, lang: str) -> bool:
        flags = 0 if lang == "c" else re.IGNORECASE
        if any(all(re.search(part, text, flags) for part in each) for each in self._qualified):
            return True
        if not self._owners:
            return False
        if lang == "c":
            opened = rf"\b(?:namespace|class|struct|union)\b[^;{{]{{0,200}}\b(?:{self._owners})\b"
            qualifies = rf"\b(?:{self._owners})\s*(?:<[^;{{}}]*>\s*)?::"
            pattern = rf"(?:{opened}|{qualifies})[^;{{]*\{{"
        else:
            pattern = rf"module[\s\w&(:)]{{1,200}}\b(?:{self._owners})\b"
        return re.search(pattern, text, flags) is not None

    def _may_have_function(self, text: str, lang: str) -> bool:
        if not self._names:
            return False
        if lang == "c":
            body_or_old_style = r"[^;{]*\{|[\w\s,]*\)\s*(?:/\*(?s:.*?)\*/\s*)*\w+[\s*]+\w"
            defined_or_launched = rf"(?:\((?:{body_or_old_style})|<<<)"
            pattern = rf"(?:{self._names})\s*(?:<[^;{{}}]*>\s*)?{defined_or_launched}"
        else:
            keyword = "subroutine|function|program|procedure"
            pattern = rf"(?i)(?:{keyword})(?:\s|&|\n {{5}}\S)*(?:{self._names})\b"
        return re.search(pattern, text) is not None


def has_comment_probes(content: bytes) -> bool:
    return any(mark in content for mark in _COMMENT_PROBES)


def uses_recorder(content: bytes) -> bool:
    """Whether it has probes already, or calls the recorder."""
    return any(mark in content for mark in _RECORDER)


def may_be_main(content: bytes, lang: str) -> bool:
    return re.search(_MAIN[lang.removesuffix("-fixed")], content) is not None


def may_launch_others_kernel(content: bytes, is_relocatable: bool) -> bool:
    """With `<<<>>>` the launch is in the kernel's own file, but that may call into another."""
    return bool(re.search(_LAUNCH, content)) or (is_relocatable and b"<<<" in content)


def pattern_of(glob: str) -> str:
    """An operator's name, and a set of letters, are left for the real match to judge."""
    if glob.startswith("operator"):
        return r"operator\s*(?:\(\)|[^\s(]*)"
    wild = {"*": r"[\w$]*", "?": r"[\w$]"}
    letters = re.findall(r"\[.*?\]|.", glob.lstrip("*"))
    start = r"[\w$]*" if glob.startswith("*") else ""
    return start + "".join(
        wild.get(each) or (r"\S" if each[1:] else re.escape(each)) for each in letters
    )


def offloads(content: bytes, family: str) -> bool:
    """Whether a directive of OpenACC or of OpenMP takes some of it to a device."""
    words = b"" if family == "acc" else rb"(?:begin\s+)?(?:declare\s*)?target"
    pattern = rb"(?im)^[ \t]*(?:#\s*pragma\s+|[!c*]\$)%s\s+%s" % (family.encode(), words)
    return re.search(pattern, content) is not None
