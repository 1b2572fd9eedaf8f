"""Traces a statement of C that can have nothing put into it, as one under `atomic` can."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.front.auto.flow.c_pieces import ungrouped
from diaggen.front.auto.flow.c_terms import Marker
from diaggen.lang.c import library
from diaggen.lang.legend import OPAQUE, Act
from diaggen.lang.marks import Note, Trait
from diaggen.lang.trees import STORES, Node, Shape


def apart(marker: Marker) -> Iterator[Note]:
    """The notes of its stores, which follow it. Those of its reads are left in `hoisted`."""
    nodes = list(marker.code.tree.walk())
    stores = [each for each in nodes if each.shape in STORES]
    is_guarded = any(e.shape is Shape.CHOICE or e.text in ("&&", "||") for e in nodes)
    marker.is_outline, marker.is_apart = False, True
    for store in reversed(stores):
        target = ungrouped(store.operands[0])
        if not _is_steady(target):
            continue
        is_plain = not is_guarded and not any(e in stores for e in store.operands[-1].walk())
        old = marker.value(target) if store.text != "=" else None
        value = marker.stored(store, old) if is_plain else OPAQUE
        spot = marker.spot(Act.WRITE, target, marker.label(target), value=value, is_shown=True)
        spot = spot._replace(place=old or marker.place(target))
        index = marker.scope.chart.add_spot(spot, Trait.ADDRESS)
        yield Note("OBJECT", index, (marker.code.text_of(target),))


def _is_steady(target: Node) -> bool:
    """Whether it may be evaluated again."""
    calls = (each.operands[0].text for each in target.walk() if each.shape is Shape.CALL)
    has_effect = any(each.shape in STORES or each.shape is Shape.OPAQUE for each in target.walk())
    return not has_effect and all(map(library.maths_name, calls))
