"""Finds where memory is handed to code that is not traced, and may be changed unseen."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.flow.events import IS_EXTENT, IS_POINTER
from diaggen.flow.graph import Flow
from diaggen.flow.homes import Home, Homes, Owner
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.c.library import memory_roles, takes_values
from diaggen.lang.legend import Act, Link, Op
from diaggen.trace.model import Catalogue

_MOST_RUNS = 4  # of one call, at each end
# Functions of the standard libraries that take a pointer, and store nothing through it.
_LEAVING_ALONE = frozenset(("swap", "assert", "fwrite", "puts", "fputs", "strlen", "strcmp")) | {
    "max_element",
    "min_element",
    "accumulate",
    "inner_product",
}


class Exposure(NamedTuple):
    event: int
    callee: str
    home: Home


def exposures(flow: Flow, homes: Homes) -> Iterator[Exposure]:
    traced = {each.own_name for legend in flow.catalogue.legends for each in legend.routines}

    def is_opaque(meaning: Meaning) -> bool:
        spot, term = meaning.spot, meaning.spot.value
        if term is None or term.op is not Op.CALL or spot.act not in (Act.CALL, Act.RESULT):
            return False
        is_known = term.text in traced or takes_values(term.text) or memory_roles(term.text)
        is_object = term.text in meaning.routine.locals or term.text in meaning.legend.variables
        return not (
            is_known or is_object or spot.link is Link.SHUFFLE or term.text in _LEAVING_ALONE
        )

    calls = np.flatnonzero(np.array(list(map(is_opaque, flow.spots)))[flow.events.spot])
    for spot in np.unique(flow.events.spot[calls]).tolist():
        own = calls[flow.events.spot[calls] == spot].tolist()
        for event in dict.fromkeys(own[:_MOST_RUNS] + own[-_MOST_RUNS:]):
            term = flow.spots[spot].spot.value
            yield from (
                Exposure(event, term.text, home) for home in _given(flow, homes, event) if term
            )


def _given(flow: Flow, homes: Homes, call: int) -> Iterator[Home]:
    events, meaning = flow.events, flow.meaning(call)
    for operand in (each for each in flow.value_operands(call) if each != UNKNOWN):
        if IS_POINTER[events.kind[operand]] or IS_EXTENT[events.kind[operand]]:
            origin = homes.elements.origin(operand)
            address = (
                events.address[operand] if IS_EXTENT[events.kind[operand]] else events.bits[operand]
            )
            if address and not flow.meaning(origin.event).spot.is_read_only:
                yield homes.of_pointer(operand, int(address), call)
    arguments = (
        meaning.spot.value.operands if meaning.spot.value and meaning.legend.is_fortran else ()
    )
    for name in (each.text for each in arguments if each.op is Op.NAME):
        array = homes.elements.declared(name, int(events.call[call]))
        if array and not flow.meaning(array.event).spot.is_read_only:
            is_own = array.name in flow.meaning(array.event).routine.locals
            yield Home(
                array.name,
                Owner.CALLEE if is_own else Owner.CALLER,
                array.start,
                array.past - array.low,
            )


def unseen_stores(catalogue: Catalogue) -> Iterator[tuple[str, str]]:
    """The assignments that have no events, each with the variable that it starts with, if that is
    no local."""
    for legend in catalogue.legends:
        storing = {each.passage for each in legend.spots if each.act is Act.WRITE}
        for number, passage in enumerate(legend.passages):
            if passage.is_opaque and passage.kind == "assignment" and number not in storing:
                name = re.sub(
                    r"^\W*(\w*).*",
                    r"\1",
                    passage.text.lower() if legend.is_fortran else passage.text,
                )
                yield passage.site, name * (name not in legend.routines[passage.routine].locals)
