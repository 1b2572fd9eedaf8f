"""When two values agree, and by how much they do not."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.filters import label_matcher
from diaggen.trace.keys import starts_of
from diaggen.trace.model import UNTYPED_REAL, Array, Probe, Trace

Given = float | str | Sequence[float | str] | Mapping[str, float | str] | None

# For each real type: the default rtol, the bits of its fraction, and its smallest normal exponent.
_FORMATS = {
    "bf16": (1e-2, 7, -126),
    "f16": (1e-2, 10, -14),
    "f32": (1e-4, 23, -126),
    UNTYPED_REAL: (1e-4, 52, -1022),
    "f64": (1e-10, 52, -1022),
}
AUTO = -1.0
FLOOR = 0.1  # as a share of rtol times a label's scale
_OUTLYING = 0.1  # the share of a label's values that lie above its scale
_TOWERING = 1e3
_NAMES = list(_FORMATS)
EXACT = len(_NAMES)
_RTOL, _FRACTION, _LEAST_EXPONENT = map(np.array, zip(*_FORMATS.values(), (0.0, 0, 0), strict=True))


def precision(probe: Probe) -> int:
    """A place among the types. Of a pair's two, the smaller counts."""
    return precision_of_type(probe.type)


def coarsest(*types: str) -> int:
    return min(map(precision_of_type, types))


def precision_of_type(name: str) -> int:
    return _NAMES.index(name) if name in _FORMATS else EXACT


def default_rtol(precision: int) -> float:
    return float(_RTOL[precision])


def epsilon(precision: int) -> float:
    """The gap between 1 and the next value."""
    return 0 if precision == EXACT else 2.0 ** -int(_FRACTION[precision])


class Rule(NamedTuple):
    glob: str | None  # None for every label
    value: float  # for atol, AUTO or a number


class Limits(NamedTuple):
    """Of some pairs. A field that is the same for all may hold it once."""

    rtol: Array
    atol: Array
    is_floored: Array  # whether atol is yet to be taken from the label's own values
    is_by_ulp_alone: Array


def parse_rules(option: str, given: Given) -> list[Rule]:
    """From X or GLOB=X, or several of those, or a mapping."""
    if isinstance(given, Mapping):
        given = [f"{glob}={value}" for glob, value in given.items()]
    rules = []
    for each in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        glob, equals, number = str(each).rpartition("=")
        is_auto = option == "atol" and number == "auto"
        try:
            rules.append(Rule(glob if equals else None, AUTO if is_auto else float(number)))
        except ValueError:
            wanted = "a number or auto" if option == "atol" else "a number"
            raise DiaggenError(f"--{option} takes {wanted}, as X or GLOB=X, not {each!r}") from None
        if not is_auto and not 0 <= rules[-1].value < math.inf:
            raise DiaggenError(f"--{option} must be a finite number, 0 or more")
    return sorted(rules, key=lambda rule: rule.glob is not None)  # the last that fits counts


@dataclass(frozen=True)
class Tolerance:
    rtol: Sequence[Rule] = ()
    atol: Sequence[Rule] = ()
    ulp: int | None = None
    bitwise: bool = False
    # For probes whose values are computed from those of a narrower type, that type's precision.
    narrowed: Mapping[Probe, int] = field(default_factory=dict)
    # For arrays of which a trace has only a few elements, the scale of all.
    scales: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.ulp is not None and not 0 <= self.ulp < math.inf:
            raise DiaggenError("--ulp must be a finite number, 0 or more")
        if self.bitwise and (self.rtol or self.atol or self.ulp is not None):
            raise DiaggenError("--bitwise allows no difference: leave out --rtol, --atol and --ulp")

    def precision_of(self, probe: Probe) -> int:
        return self.narrowed.get(probe, precision(probe))

    def with_floors(self) -> Tolerance:
        """For the labels that the options leave open."""
        is_open = self.ulp is None and not self.bitwise
        return replace(self, atol=[Rule(None, AUTO), *self.atol]) if is_open else self

    def limits(self, traces: Sequence[Trace], probes: Sequence[Array], precisions: Array) -> Limits:
        """For the pairs that have these probes on each side."""
        rtol, atol = (_ruled(rules, traces, probes) for rules in (self.rtol, self.atol))
        is_by_ulp_alone = np.isnan(rtol) & np.isnan(atol) & (self.ulp is not None)
        rtol = np.where(np.isnan(rtol), _RTOL[precisions], rtol)
        is_floored = atol == AUTO
        return Limits(rtol, np.fmax(atol, 0), is_floored, is_by_ulp_alone)

    def default_rtols(self, precisions: Iterable[int]) -> dict[str, float]:
        """For the labels that no glob names, by the name of a type if it depends on that."""
        reals = [each for each in precisions if each != EXACT]
        if not reals or self.bitwise or (self.ulp is not None and not self.rtol and not self.atol):
            return {}
        if plain := [rule.value for rule in self.rtol if rule.glob is None]:
            return {"": plain[-1]}
        return {_NAMES[n].replace(UNTYPED_REAL, "untyped"): float(_RTOL[n]) for n in reals}

    def describe(self, precisions: list[int]) -> str:
        if self.bitwise:
            return "bit for bit"
        parts = []
        if rtols := self.default_rtols(precisions):
            by_type = [short(rtol) + f" ({name})" * bool(name) for name, rtol in rtols.items()]
            atol = [0, *(rule.value for rule in self.atol if rule.glob is None)][-1]
            parts.append(f"rtol {', '.join(by_type)}, atol {_spelt(atol)}")
            for name, rules in ("rtol", self.rtol), ("atol", self.atol):
                parts += [f"{name} {_spelt(x)} for {glob}" for glob, x in rules if glob is not None]
        if self.ulp is not None and set(precisions) - {EXACT}:
            parts.append(f"{'or ' * bool(parts)}{self.ulp} ulp")
        return ", ".join(parts + ["integers exactly"] * (EXACT in precisions))


def _spelt(value: float) -> str:
    return "auto" if value == AUTO else short(value)


def _ruled(rules: Sequence[Rule], traces: Sequence[Trace], probes: Sequence[Array]) -> Array:
    """For each pair, the value of the last rule that fits either label; NaN if none does."""
    values = np.array(math.nan)
    for glob, value in rules:
        if glob is None:
            values = np.array(value)
        else:
            own, other = (
                _fits(glob, side)[each] for side, each in zip(traces, probes, strict=True)
            )
            values = np.where(own | other, value, values)
    return values


def _fits(glob: str, trace: Trace) -> Array:
    matches = label_matcher([glob])
    return trace.catalogue.table(lambda probe: matches(probe.label))


def scales(trace: Trace) -> Array:
    """For each probe, a large value of its label: not the largest, which may be a sentinel."""
    labels = np.unique(trace.catalogue.table(lambda probe: probe.label, str), return_inverse=True)[
        1
    ]
    found: Array = scales_of(labels[trace.probe], trace.values, len(labels))[labels]
    return found


def scales_of(labels: Array, values: Array, count: int) -> Array:
    """The same for each of so many labels, given each value's."""
    sizes = np.abs(values)
    counted = np.isfinite(sizes) & (sizes > 0)
    label = labels[counted]
    # The upper half of a size's bits sorts as the size does, and leaves room for its label.
    keys = np.sort(label << 32 | sizes[counted].view(np.int64) >> 32)
    keys = _without_masks(keys)
    counts = np.bincount(keys >> 32, minlength=count)
    places = np.cumsum(counts) - 1 - (counts * _OUTLYING).astype(int)
    return np.where(counts > 0, np.r_[keys, 0][places] << 32, 0).view(np.float64)


def _without_masks(keys: Array) -> Array:
    """A label's largest size is a mask, such as -1e9, if it towers over the next."""
    starts = starts_of(keys)
    label, size = keys[starts] >> 32, (keys[starts] << 32).view(np.float64)
    runs = np.diff(starts, append=len(keys))
    next_size = np.where(np.diff(label, prepend=-1) == 0, np.roll(size, 1), 1)
    is_mask = (np.diff(label, append=-1) != 0) & (size / _TOWERING > next_size)
    kept: Array = keys[np.repeat(~is_mask, runs)]
    return kept


def is_flushed(ours: Array, theirs: Array, precisions: Array) -> Array:
    """Whether one side has 0 where the other has a subnormal."""
    is_tiny = np.maximum(np.abs(ours), np.abs(theirs)) < 2.0 ** _LEAST_EXPONENT[precisions]
    flushed: Array = is_tiny & ((ours == 0) != (theirs == 0)) & (precisions != EXACT)
    return flushed


def short(number: float) -> str:
    """1e-4, rather than 0.0001 or 1e-04."""
    if number == 0 or not math.isfinite(number):
        return f"{number:g}"
    digits, exponent = f"{number:.5e}".split("e")
    return digits.rstrip("0").rstrip(".") + (f"e{int(exponent)}" if int(exponent) else "")


def ulps(reference: Array, candidate: Array, precisions: Array) -> Array:
    """How many steps of the narrower type lie between finite values."""
    with np.errstate(over="ignore"):
        # An untyped value was most likely a float if it fits one exactly.
        fits = (reference.astype(np.float32) == reference) | (
            candidate.astype(np.float32) == candidate
        )
    precisions = np.where(
        (precisions == _NAMES.index(UNTYPED_REAL)) & fits, _NAMES.index("f32"), precisions
    )
    ours, theirs = _ordinal(reference, precisions), _ordinal(candidate, precisions)
    steps: Array = np.maximum(ours, theirs).view(np.uint64) - np.minimum(ours, theirs).view(
        np.uint64
    )
    return steps


def _ordinal(values: Array, precisions: Array) -> Array:
    """The place of the nearest value of each type, counted from zero."""
    fraction, least = _FRACTION[precisions], _LEAST_EXPONENT[precisions]
    exponent = np.where(values == 0, least, np.maximum(np.frexp(values)[1] - 1, least))
    significand = np.rint(np.ldexp(np.abs(values), fraction - exponent)).astype(np.int64)
    ordinal: Array = (((exponent - least) << fraction) + significand) * np.where(values < 0, -1, 1)
    return ordinal
