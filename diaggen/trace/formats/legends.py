"""The legends of one process, which turn its events into records."""

from __future__ import annotations

from bisect import bisect_right

import numpy as np

from diaggen.lang.legend import PROBE_KIND, Act, Legend, Passage, Routine, Spot
from diaggen.trace.formats.chunks import PART, PARTS, SITE, TYPE, Malformed, Records, as_trace_bits
from diaggen.trace.formats.events import Events, host_events, warp_events
from diaggen.trace.model import TYPES, Array, Catalogue, View

_FIRST_SITE = 1 << 32  # a spot stands for a site with a number past those of the SITE chunks
_SIGN_BITS = np.array(
    [1 << int(each[1:]) - 1 if each[0] == "i" else 0 for each in TYPES], np.uint64
)


class Legends:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._firsts: list[int] = []  # in order, as the file numbers the spots
        self._legends: list[Legend] = []
        self._numbers: Array = np.empty(0, np.int32)  # of each spot in the catalogue, or -1
        self._is_wanted: Array = np.empty(0, bool)

    def add(self, first: int, packed: bytes) -> None:
        try:
            legend = Legend.unpacked(packed)
        except ValueError:
            raise Malformed from None
        past = first + len(legend.spots)
        if past > 1 << 28:
            raise Malformed
        place = bisect_right(self._firsts, first)
        self._firsts.insert(place, first)
        self._legends.insert(place, legend)
        growth = 0, max(past - len(self._numbers), 0)
        self._numbers = np.pad(self._numbers, growth, constant_values=-1)
        self._is_wanted = np.pad(self._is_wanted, growth)
        self._numbers[first:past] = self._catalogue.add_legend(legend) + np.arange(past - first)
        self._is_wanted[first:past] = [each.is_shown for each in legend.spots]

    def _meaning(self, site: int) -> tuple[Spot, Passage, Routine]:
        place = bisect_right(self._firsts, site - _FIRST_SITE) - 1
        legend = self._legends[place]
        spot = legend.spots[site - _FIRST_SITE - self._firsts[place]]
        passage = legend.passages[spot.passage]
        return spot, passage, legend.routines[passage.routine]

    def is_passed_over(self, site: int) -> bool:
        """Such a record is counted, so that `diff` numbers the others as `show` does."""
        if site < _FIRST_SITE or self._catalogue.view is not View.COMPARED:
            return False
        spot, passage, routine = self._meaning(site)
        return spot.act is Act.RETURN or not (routine.is_named or passage.kind == PROBE_KIND)

    def fields_of(self, site: int) -> list[str] | None:
        """A spot's label, place, function and statement."""
        if site < _FIRST_SITE:
            return None
        spot, passage, routine = self._meaning(site)
        place = spot.site or passage.site
        self._catalogue.declared_sites.add(place)
        return [spot.label, place, routine.name, spot.statement or passage.text]

    def _sieve(self, spots: Array, kinds: Array, is_plain: Array) -> Array:
        events = spots[~is_plain]
        if (events >= len(self._numbers)).any() or (events < 0).any():
            raise Malformed
        if (self._numbers[events] < 0).any():
            raise Malformed
        is_wanted = np.ones(len(spots), bool)
        if self._catalogue.view is not View.ALL:
            is_wanted[~is_plain] = self._is_wanted[events] & (
                PART.of(kinds[~is_plain]) < len(PARTS)
            )
        return is_wanted

    def host_records(self, payload: memoryview, used: int, time: int) -> Records:
        return self._records(host_events(payload, used, time, self._sieve), is_from_gpu=False)

    def warp_records(self, payload: memoryview) -> Records:
        return self._records(warp_events(payload, self._sieve), is_from_gpu=True)

    def _records(self, events: Events, is_from_gpu: bool) -> Records:
        details, is_event = events.details, ~events.is_plain
        sites = details["spot"].astype(np.int64) + _FIRST_SITE * is_event
        key, bits = (
            SITE.packed(sites) | details["kind"],
            trace_bits(details["bits"], details["kind"]),
        )
        if self._catalogue.view is not View.ALL:
            return Records(key, events.point, bits, events.time, is_from_gpu)
        details["spot"] = np.where(is_event, self._numbers.take(details["spot"], mode="clip"), -1)
        return Records(key, events.point, bits, events.time, is_from_gpu, details)


def trace_bits(bits: Array, kinds: Array) -> Array:
    """As a record has them: a real as a float64, and an integer with its sign extended."""
    types = TYPE.of(kinds)
    return as_trace_bits((bits ^ _SIGN_BITS[types]) - _SIGN_BITS[types], types)
