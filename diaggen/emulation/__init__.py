"""Translates preprocessed CUDA into C++ that runs on templates/emulator/.

nvcc reads a source twice, with __CUDA_ARCH__ defined and without. So does this. The device's
reading gains what only the host's declares, and a function whose two readings differ gets both
bodies, and chooses between them when it is called.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from diaggen.emulation.bodies import Body, signature_of
from diaggen.emulation.code import Change
from diaggen.emulation.side import Side
from diaggen.templating import builtin_macros


def translate(for_device: str, for_host: str, is_relocatable: bool) -> str:
    device = Side(for_device, is_device=True, is_relocatable=is_relocatable)
    if for_host == for_device:
        return device.translated(0, len(for_device))
    host = Side(for_host, is_device=False, is_relocatable=is_relocatable)
    changes = list(_hosts_own_declarations(device, host))
    for ours, theirs in _pairs(device.bodies, host.bodies):
        if not theirs.is_only_for_device and device.words_of(ours) != host.words_of(theirs):
            changes.append(device.substitution(ours, _merged(device, ours, host, theirs)))
    return device.translated(0, len(for_device), changes)


def _pairs(ours: Sequence[Body], theirs: Sequence[Body]) -> list[tuple[Body, Body]]:
    by_identity = {each.identity: each for each in theirs}
    return [(each, by_identity[each.identity]) for each in ours if each.identity in by_identity]


def _merged(device: Side, ours: Body, host: Side, theirs: Body) -> str:
    on_device = device.excerpt(ours.opening, ours.closing)
    if theirs.is_only_for_device:
        return on_device
    lambdas = [
        host.substitution(other, _merged(device, one, host, other))
        for one, other in _pairs(ours.lambdas, theirs.lambdas)
    ]
    on_host = host.excerpt(theirs.opening, theirs.closing, lambdas)
    return str(builtin_macros("emulation.j2").either_side(on_device, on_host))


def _hosts_own_declarations(device: Side, host: Side) -> Iterator[Change]:
    """Where the device has others in their place, only functions with new names can be added."""
    ours, theirs = ([signature_of(s.code, each) for each in s.declarations] for s in (device, host))
    hunks = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    for difference, our_start, our_end, their_start, their_end in hunks:
        added = host.declarations[their_start:their_end]
        if difference == "replace":
            others = device.declarations[our_start:our_end]
            taken = {"", *(each.function for each in others)}
            added = [e for e in added if e.function not in taken and e.scope == others[-1].scope]
        if difference != "equal" and added:
            following = device.declarations[our_end:]
            offset = device.code.tokens[following[0].start].start if following else None
            text = "".join(
                host.excerpt(each.start, host.code.partner[each.end] if each.function else each.end)
                for each in added
            )
            yield device.insertion(len(device.code.text) - 1 if offset is None else offset, text)
