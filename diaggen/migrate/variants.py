"""Weaves the expansions of a source under each setting of its switches into one template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from diaggen.source.text import LINE

Setting = tuple[bool, ...]  # whether each switch is defined
_Line = tuple[str, set[Setting]]  # with the settings that have it


def woven(switches: Sequence[str], variants: Mapping[Setting, str]) -> str:
    lines: list[_Line] = []
    for setting, text in variants.items():
        lines = _with_variant(lines, LINE.findall(text), setting)
    parts = []
    for settings, run in groupby(lines, key=lambda line: line[1]):
        text = "".join(line for line, _ in run)
        if len(settings) < len(variants):
            text = f"{{% if {_condition(switches, settings)} %}}{text}{{% endif %}}"
        parts.append(text)
    return "".join(parts)


def _with_variant(lines: list[_Line], variant: list[str], setting: Setting) -> list[_Line]:
    merged: list[_Line] = []
    matcher = SequenceMatcher(None, [line for line, _ in lines], variant)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old = lines[old_start:old_end]
        if change == "equal":
            merged += [(line, settings | {setting}) for line, settings in old]
        else:
            merged += [*old, *((line, {setting}) for line in variant[new_start:new_end])]
    return merged


def _condition(switches: Sequence[str], settings: set[Setting]) -> str:
    """Holds for just those settings, and names only the switches that matter."""
    matter = [
        n
        for n in range(len(switches))
        if any((*each[:n], not each[n], *each[n + 1 :]) not in settings for each in settings)
    ]
    cases = {
        " and ".join(f"{switches[n]} is {'' if each[n] else 'not '}defined" for n in matter)
        for each in settings
    }
    return " or ".join(sorted(cases))
