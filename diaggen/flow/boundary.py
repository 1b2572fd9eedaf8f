"""What the traced functions were given, and what they left changed for their caller."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from diaggen.flow.events import (
    HAS_VALUE,
    IS_POINTER,
    IS_WHOLE,
    IS_WORD,
    SIZE,
    SPACE_SHIFT,
    TYPE_NAME,
)
from diaggen.flow.fields import Field, entries
from diaggen.flow.graph import Bytes, Flow
from diaggen.flow.homes import Home, Homes, Owner, is_local_itself
from diaggen.flow.mappings import Mappings
from diaggen.flow.members import by_member
from diaggen.flow.moves import Moves
from diaggen.flow.occasions import Occasions
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer
from diaggen.flow.words import as_values, guessed_type
from diaggen.lang.legend import Act, Op
from diaggen.trace.keys import distinct, hashed, starts_of
from diaggen.trace.model import Array

RESULT = "the result"
_PART = 1 << 20
_SAMPLE = 256  # places in a copy, which tell the size of its elements
_HEADER = 16  # bytes, which at the least lie between two allocations
Found = tuple[Home, Array]  # entries


def _base_position(meaning: Meaning) -> int:
    """Among its operands."""
    term = meaning.spot.place
    while term is not None and term not in meaning.inputs and term.op is not Op.CALL:
        term = term.operands[0] if term.operands else None
    is_read = term is not None and term.op is Op.SPOT
    is_known = is_read or (term in meaning.inputs and not meaning.legend.is_fortran)
    return meaning.inputs[term] if term and is_known else UNKNOWN


def bases_of(flow: Flow, accesses: Array) -> Array:
    """The pointer that each goes through, or the address of its object; or 0."""
    events = flow.events
    positions = flow.spots.column("base", _base_position, np.int64)
    found, pending = np.zeros(len(accesses), np.uint64), np.arange(len(accesses))
    while len(pending):
        has_base = positions[events.spot[accesses]] != UNKNOWN
        pending, accesses = pending[has_base], accesses[has_base]
        accesses = events.operands[events.first[accesses] + positions[events.spot[accesses]]]
        pending, accesses = pending[accesses != UNKNOWN], accesses[accesses != UNKNOWN]
        is_pointer = IS_POINTER[events.kind[accesses]]
        found[pending] = np.where(is_pointer, events.bits[accesses], events.address[accesses])
        is_own_read = ~is_pointer & HAS_VALUE[events.kind[accesses]]  # that of an update
        found[pending[is_own_read]] = 0
        pending, accesses = pending[is_own_read], accesses[is_own_read]
    return found


def _parts(chosen: Array) -> list[Array]:
    """Few enough at a time that their keys take little memory."""
    return np.array_split(chosen, len(chosen) // _PART + 1)


def _apart(rows: Array) -> list[Array]:
    """One name may stand for several arrays at once, as a struct of pointers does."""
    pairs = np.unique(rows[["occasion", "start"]])
    if len(pairs) == len(np.unique(pairs["occasion"])):
        return [rows]
    return [rows[rows["start"] == each] for each in np.unique(pairs["start"])]


class Boundary:
    def __init__(
        self, flow: Flow, occasions: Occasions, homes: Homes, moves: Moves, mappings: Mappings
    ) -> None:
        self._mappings = mappings
        self._flow = flow
        self._events = flow.events
        self._occasions = occasions
        self._homes = homes
        self._moves = moves
        self._firsts_at: dict[int, Home] = {}  # by an array's start
        is_local = flow.spots.column("local itself", is_local_itself)
        locals_ = self._where(
            lambda at: is_local[flow.events.spot[at]] & (flow.events.address[at] != 0)
        )
        locals_ = np.r_[locals_, flow.strands.partials]
        self._private = distinct(np.concatenate([distinct(self._keys(e)) for e in _parts(locals_)]))
        self._is_shared = ~is_local  # with the caller, perhaps; of each spot
        self.ended: list[Home] = []  # the arrays that were stored, and ended with the call
        self.inputs = list(self._fields(self._given(), is_input=True))
        results = () if flow.is_slice else self._returned()
        self.outputs = list(self._fields([*self._left(), *results], is_input=False))

    def _where(self, is_so: Callable[[slice], Array]) -> Array:
        """Among the occasions' events that are not in a GPU's shared or local memory."""

        def is_chosen(at: slice) -> Array:
            is_global = self._events.address[at] >> np.uint64(SPACE_SHIFT) == 0
            chosen: Array = is_so(at) & is_global & (self._occasions.of(at) != UNKNOWN)
            return chosen

        return np.flatnonzero(self._events.mask(is_chosen))

    def _keys(self, accesses: Array) -> Array:
        return hashed((self._occasions.of(accesses), self._events.address[accesses]))

    def _one_each(self, accesses: Array) -> Array:
        """The first for each address and occasion, unless a local variable lay there."""
        accesses = self._firsts(np.concatenate(list(map(self._firsts, _parts(accesses)))))
        return np.sort(accesses[~np.isin(self._keys(accesses), self._private)])

    def _firsts(self, accesses: Array) -> Array:
        firsts: Array = accesses[np.unique(self._keys(accesses), return_index=True)[1]]
        return firsts

    def _by_home(self, accesses: Array) -> Iterator[tuple[Home, Array]]:
        """One spot reaches one array in one call or launch, unless it has another pointer."""
        events, flow = self._events, self._flow
        launches = flow.of_calls(flow.calls.launch, accesses)
        maker = np.where(launches == UNKNOWN, events.call[accesses], -2 - launches)
        keys = hashed((events.spot[accesses], maker, bases_of(flow, accesses)))
        order = np.argsort(keys, kind="stable")
        by_home = defaultdict(list)
        for group in np.split(accesses[order], starts_of(keys[order])[1:]) if len(keys) else ():
            by_home[self._homes.of(int(group[0]))].append(group)
        return ((home, np.concatenate(groups)) for home, groups in by_home.items())

    # Inputs

    def _given(self) -> list[Found]:
        events, flow, transfers = self._events, self._flow, self._flow.transfers

        def is_of_input(at: slice) -> Array:
            spots, sources = events.spot[at], events.source[at].clip(UNKNOWN)
            is_parameter = flow.spots.doing(Act.PARAMETER)[spots] & (events.address[at] != 0)
            is_taken = flow.is_load[at] | (is_parameter & HAS_VALUE[events.kind[at]])
            is_from_outside = (sources == UNKNOWN) | (self._occasions.of(sources) == UNKNOWN)
            is_so: Array = is_taken & is_from_outside & self._is_shared[spots]
            return is_so

        reads = self._where(is_of_input)
        reads = self._one_each(reads[~np.isin(reads, transfers.reads)])
        found = [(home, self._entries(own)) for home, own in self._by_home(reads)]
        is_input = transfers.contents.deed == Deed.NOTHING
        is_input &= self._occasions.of(transfers.reads) != UNKNOWN
        ends = np.array([each.past for each in transfers.all], np.int64)[transfers.contents.nearest]
        is_input &= (
            transfers.address_of(transfers.reads) + SIZE[events.kind[transfers.reads]] <= ends
        )
        reads, contents = transfers.reads[is_input], transfers.contents.take(is_input)
        for number in np.unique(contents.farthest).tolist():
            copy, own = transfers.all[number], contents.farthest == number
            rows = self._entries(reads[own])
            rows["address"] = contents.address[own]
            found.append(
                (self._homes.of_pointer(copy.source_pointer, copy.source, copy.event), rows)
            )
        return [each for each in found if each[0].owner is Owner.CALLER]

    def _entries(self, accesses: Array) -> Array:
        return entries(
            len(accesses),
            address=self._flow.transfers.address_of(accesses),
            occasion=self._occasions.of(accesses),
            event=accesses,
            holder=accesses,
            bits=self._events.bits[accesses],
            has_value=True,
        )

    @cached_property
    def _input_table(self) -> Array:
        rows = np.concatenate([entries(1), *(each.rows for each in self.inputs)])
        return rows[np.lexsort((rows["occasion"], rows["address"]))]

    def given_at(self, addresses: Array) -> Array:
        """The entries of the inputs there, which have no value if nothing read them."""
        table = self._input_table
        rows = table[np.searchsorted(table["address"], addresses, "right") - 1]
        rows["has_value"] &= rows["address"] == addresses
        return rows

    # Outputs

    def _left(self) -> list[Found]:
        stores = self._where(
            lambda at: self._flow.is_store[at] & self._is_shared[self._events.spot[at]]
        )
        stores = stores[~np.isin(stores, self._mappings.lost_stores)]
        lasts = self._flow.true_ends(self._one_each(stores[::-1]))
        found = [(home, self._entries(own)) for home, own in self._by_home(lasts)]
        self.ended = [home for home, _ in found if home.owner is Owner.CALLEE and home.bytes]
        found = [each for each in found if each[0].owner is not Owner.CALLEE]
        found = [*self._recorded(self._copied(), False), *self._recorded(found, True)]
        if self._flow.transfers.all:
            found = [(home, self._at_the_end(rows)) for home, rows in found]
        found = [self._handed_over(*each) for each in found]
        used = {
            home.name
            for home, rows in found
            if home.owner is Owner.UNSURE and self._is_used(home, rows)
        }
        return [e for e in found if e[0].owner is Owner.CALLER or e[0].name not in used]

    def _recorded(self, found: Iterable[Found], are_stores: bool) -> Iterator[Found]:
        """Without the elements whose last store a slice leaves out."""
        for home, rows in found:
            if self._flow.is_slice:
                rows = rows[~self._flow.are_unrecorded(rows["address"], has_earlier=are_stores)]
            yield home, rows

    def _handed_over(self, home: Home, rows: Array) -> Found:
        """A local container may be swapped with the caller's, or assigned to it, once a step."""
        name, handovers = self._homes.handovers.get(home.name, ("", []))
        if home.owner is not Owner.UNSURE or not handovers:
            return home, rows
        own = np.array(handovers)
        occasions = self._occasions.of(own)
        is_last = np.diff(occasions, append=UNKNOWN) != 0
        since = np.zeros(len(self._occasions), np.int64)
        np.maximum.at(since, occasions[~is_last], own[~is_last])
        return Home(name, Owner.CALLER), rows[rows["holder"] > since[rows["occasion"]]]

    def _is_used(self, home: Home, rows: Array) -> bool:
        """Memory that a call made is for its own use, if it reads or copies what it left there."""
        is_copied = (
            each.deed is Deed.COPY
            and (
                (each.source <= rows["address"])
                & (rows["address"] < each.source_past)
                & (rows["holder"] < each.event)
            ).any()
            for each in self._flow.transfers.all
        )
        return bool(np.isin(rows["event"], self._read_writes).any()) or any(is_copied)

    @cached_property
    def _read_writes(self) -> Array:
        return np.unique(self._events.source[self._events.source >= 0])

    def _copied(self) -> Iterator[Found]:
        transfers = self._flow.transfers
        for each in transfers.all:
            occasion = int(self._occasions.of(np.array(each.event)))
            if each.deed not in (Deed.COPY, Deed.FILL) or occasion == UNKNOWN:
                continue
            home = self._homes.of_pointer(each.to_pointer, each.to, each.event)
            if (
                home.owner is not Owner.CALLEE
                and "ToSymbol" not in self._flow.meaning(each.event).spot.label
            ):
                row = np.arange(0, each.bytes, self._element_size(each))
                addresses = (each.to + each.to_pitch * np.arange(each.rows)[:, None] + row).ravel()
                yield home, entries(len(addresses), address=addresses, occasion=occasion)

    def _element_size(self, transfer: Transfer) -> int:
        """The least of the stores that it copies or that follow it, or else of the reads there."""
        sample = transfer.to + np.linspace(0, transfer.bytes - 1, _SAMPLE).astype(np.int64)
        times = np.repeat([transfer.event + 1, len(self._events)], _SAMPLE)
        contents = self._flow.transfers.locate(np.tile(sample, 2), times)
        given = self.given_at(contents.address & -8)
        events = np.r_[
            contents.writer[contents.writer != UNKNOWN], given["event"][given["has_value"]]
        ]
        return int(SIZE[self._events.kind[events]].min()) if len(events) else 4

    @cached_property
    def _ends(self) -> Array:
        return self._occasions.ends(by_launches=True)

    def _at_the_end(self, rows: Array) -> Array:
        transfers, events = self._flow.transfers, self._events
        contents = transfers.locate(rows["address"], self._ends[rows["occasion"]])
        is_moved = contents.nearest != UNKNOWN
        moved, contents = rows[is_moved], contents.take(is_moved)
        moved["holder"] = np.array([each.event for each in transfers.all])[contents.nearest]
        is_given, given = contents.deed == Deed.NOTHING, self.given_at(contents.address)
        moved["event"] = np.where(is_given & given["has_value"], given["event"], contents.writer)
        moved["has_value"] = (moved["event"] != UNKNOWN) | (contents.deed == Deed.FILL)
        fills = np.array([each.source % 256 for each in transfers.all], np.uint64)[
            contents.farthest
        ]
        moved["bits"] = np.where(
            moved["event"] != UNKNOWN,
            events.bits[moved["event"]],
            fills * np.uint64(0x0101010101010101),
        )
        moved["is_garbage"] = contents.deed == Deed.ALLOCATION
        moved["original"] = contents.address * (is_given | moved["is_garbage"])
        is_inner = (contents.deed == Deed.STORE) & (
            transfers.address_of(contents.writer) != contents.address
        )
        is_as_before = moved["original"] == moved["address"]
        return np.concatenate([rows[~is_moved], moved[~is_inner & ~is_as_before]])

    def _returned(self) -> Iterator[Found]:
        events, flow = self._events, self._flow
        endings = np.flatnonzero(flow.spots.doing(Act.RETURN, Act.LEAVE)[events.spot])
        endings = endings[np.r_[self._occasions.is_outermost, False][events.call[endings]]]
        results: list[int] = []
        for each in endings[HAS_VALUE[events.kind[endings]] | (events.count[endings] > 0)].tolist():
            is_return = flow.meaning(each).spot.act is Act.RETURN
            last = each if is_return else events.operands_of(each)[0]
            results += [each] if is_return else flow.parts(last) if last != UNKNOWN else []
        rows = self._entries(np.array(results, np.int64))
        sizes = SIZE[events.kind[rows["event"]]]
        rows["address"], rows["start"] = np.cumsum(sizes) - sizes + 8, 8
        yield Home(RESULT, Owner.CALLER, 8), rows

    # Fields

    def _fields(self, found: list[Found], is_input: bool) -> Iterator[Field]:
        by_name, extents = defaultdict(list), {}
        for home, rows in sorted(
            (e for e in found if len(e[1])), key=lambda e: e[1]["holder"].min()
        ):
            # Two kernels may each have a parameter `out`, and be given different arrays.
            first = self._firsts_at.setdefault(home.start, home) if home.start else home
            key = first.name, first.routine
            rows["start"] = home.start and home.start + (rows["address"] >> 48 << 48) * (
                home.start >> 48 == 0
            )
            by_name[key].append(rows)
            extents[key] = home.bytes
        arrays = (
            member
            for key, parts in by_name.items()
            for some in _apart(np.concatenate(parts))
            for rows in self._by_views(some)
            for member in by_member(self._flow, key[0], rows, extents[key])
        )
        for name, whole, extent in arrays:
            rows, kinds = self._typed(whole)
            for type_ in dict.fromkeys(kinds.tolist()):
                size = max(int("".join(filter(str.isdigit, type_)) or 8) // 8, 1)
                if type_ != "ptr":
                    yield Field.of(
                        name, type_, size, rows[kinds == type_], extent // size, is_input
                    )

    def _by_views(self, rows: Array) -> list[Array]:
        """A view's start is not recorded, and one lambda may be given several in turn. They are
        told apart as stretches of memory that no loop spans."""
        if rows["start"].any() or not self._flow.strands.bodies:
            return [rows]
        rows = rows[np.argsort(rows["address"], kind="stable")]
        loops = self._flow.strands.outermost_loops(rows["holder"])
        lasts = np.zeros(loops.max() + 2, np.int64)
        np.maximum.at(lasts, loops, np.arange(len(rows)))
        is_spanned = np.maximum.accumulate(lasts[loops]) > np.arange(len(rows))
        is_gap = (np.diff(rows["address"]) > _HEADER) & ~is_spanned[:-1]
        parts = np.split(rows, np.flatnonzero(is_gap) + 1)
        return sorted(parts, key=lambda each: each["holder"].min())

    def _typed(self, rows: Array) -> tuple[Array, Array]:
        """A struct's words take the types that its members had. Its padding is left out."""
        kinds, is_known = self._events.kind[rows["event"]], rows["event"] != UNKNOWN
        types = np.array(TYPE_NAME, object)[kinds]
        is_word = is_known & IS_WORD[kinds]
        is_vector = is_known & ~IS_WHOLE[kinds] & ~is_word & (types == "i32")
        bits = rows["bits"][is_vector & (rows["bits"] != 0)]
        if len(bits) and as_values(bits, np.full(len(bits), 4))[1].mean() > 0.9:
            types[is_vector] = "f32"  # an int4 is the usual way to move four floats at once
        is_swapped = is_known & self._flow.spots.swapping()[self._events.spot[rows["event"]]]
        swaps = rows["event"][is_swapped & (rows["bits"] != 0)][:_SAMPLE].tolist()
        if any(self._moves.real_behind(each) != UNKNOWN for each in swaps):
            types[is_swapped] = [f"f{8 * each}" for each in SIZE[kinds[is_swapped]].tolist()]
        plain = np.unique(kinds[is_known & ~is_word])
        narrow = int(plain[0]) if len(plain) == 1 and SIZE[plain[0]] < 4 else None
        members = [member for row in rows[is_word] for member in self._members(row, narrow)]
        rows = np.concatenate([rows[~is_word], *(row for row, _ in members)])
        types = np.r_[types[~is_word], np.array([name for _, name in members], object)]
        is_known = rows["event"] != UNKNOWN
        names, counts = np.unique(types[is_known].astype(str), return_counts=True)
        step = np.gcd.reduce(np.diff(np.unique(rows["address"])), initial=8)
        types[~is_known] = names[counts.argmax()] if len(names) else f"f{max(8 * step, 16)}"
        return rows, types

    def _members(self, row: Array, narrow: int | None) -> Iterator[tuple[Array, str]]:
        """`narrow` is the kind of the array's other elements, if several of those fill a word."""
        events, word = self._events, int(row["event"])
        size, offset = int(SIZE[events.kind[word]]), 0
        while offset < size:
            origin = self._moves.unpacked(Bytes(word, offset), size - offset).event
            kind, bits = events.kind[origin], int(row["bits"]) >> 8 * offset
            is_packed = narrow is not None and IS_WORD[kind]
            kind = narrow if narrow is not None and is_packed else kind
            width = min(int(SIZE[kind]), size - offset)
            member = np.array([row])
            member["address"] += offset
            member["bits"] = bits & (1 << 8 * width) - 1
            offset += width
            if not IS_WORD[kind]:
                member["event"] = word if width == size or is_packed else origin
                yield member, TYPE_NAME[kind]
            elif not self._is_padding(origin):
                yield member, guessed_type(int(member["bits"][0]), width)

    def _is_padding(self, word: int) -> bool:
        """Whether it was read from a local struct, where no member had been stored."""
        meaning = self._flow.meaning(word)
        return meaning.spot.act is Act.READ and is_local_itself(meaning)
