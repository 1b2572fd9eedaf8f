"""Warns of code that relies on device emulation, which m4's probes needed and GPUs lack."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from diaggen.emit.sites import Site
from diaggen.render.probes import Probe
from diaggen.source.clexer import TOKEN, split_directive
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.outline import Outline
from diaggen.source.traced import Traced

_EMULATED = r"(?:DEVICEEMU|__DEVICE_EMULATION__)\b"
_TEST = r"(!?)\s*(?:defined\s*\(?\s*)?"


def _branches(word: str, condition: str) -> tuple[bool, bool]:
    """Whether a conditional's own branch, and whether its #else, never reaches a GPU."""
    if word == "if" and condition.split()[:1] == ["0"]:
        return True, False
    for name, on_gpu in ((_EMULATED, False), (r"__CUDA_ARCH__\b", True)):
        if found := re.search(_TEST + name, condition):
            holds_on_gpu = on_gpu != (bool(found[1]) or word.endswith("ndef"))
            return (
                not holds_on_gpu and "||" not in condition,
                holds_on_gpu and "&&" not in condition,
            )
    return False, False


def emulation_only_code(text: Traced, outline: Outline, sites: list[Site]) -> Iterator[Diagnostic]:
    probes = {site.spot.offset: site for site in sites if isinstance(site.subject, Probe)}
    starts = [function.body for function in outline.functions]
    conditionals: list[tuple[bool, bool, str]] = []
    for token in TOKEN.finditer(text):
        offset = token.start()
        if token.lastgroup == "directive":
            word, condition = split_directive(token[0])
            if word.startswith("if"):
                conditionals.append((*_branches(word, condition), condition))
            elif conditionals and word.startswith("el"):
                _, otherwise, opening = conditionals.pop()
                own = _branches(word, condition)[0]
                conditionals.append((otherwise or own, otherwise, opening + condition))
            elif word == "endif":
                del conditionals[-1:]
        elif offset in probes:
            if any(hidden and re.search(_EMULATED, line) for hidden, _, line in conditionals):
                message = "this probe is under your own #if on DEVICEEMU, so it is silent on a GPU"
                position = probes[offset].tag.position()
                yield position.diagnose(Code.EMULATION_ONLY, message, "move it out of the #if")
        elif token[0] == "fprintf" and not any(hidden for hidden, *_ in conditionals):
            index = bisect_right(starts, offset) - 1
            function = outline.functions[index] if index >= 0 else None
            if function and function.on_device and offset < (function.end or 0):
                message = "fprintf in device code will not compile for a GPU"
                mend = "use printf, or a probe"
                yield text.position(offset).diagnose(Code.DEVICE_FPRINTF, message, mend)
