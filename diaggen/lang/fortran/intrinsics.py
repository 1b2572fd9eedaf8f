"""Fortran's intrinsic functions, by what a probe may do with their arguments."""

from __future__ import annotations

import re

# Each of these works on elements, and a reader gets its very result from its arguments.
_EXACT = re.compile(r"[adi]?(abs|sign|dim|mod|sqrt)|[ad]?(max|min)[01]?|(modulo|btest|ishft)")
_AS_IN_C = {"dim": "fdim", "mod": "fmod", "sign": "copysign"}
OPERATORS = {"iand": "&", "ior": "|", "ieor": "^"}
# These differ from one library to the next, so their results are recorded.
_ROUNDED = re.compile(
    r"[ad]?(exp|log(?:10)?|erfc?|gamma|log_gamma|hypot)|d?(a?(?:sin|cos|tan)h?|atan2)"
)
_RENAMED = {"gamma": "tgamma", "log_gamma": "lgamma"}
# The function that each applies first, and the family of type that it gives.
CONVERSIONS = {
    **dict.fromkeys(("real", "float", "sngl"), ("", "real")),
    **dict.fromkeys(("dble", "dfloat"), ("", "double")),
    **dict.fromkeys(("int", "ifix", "idint"), ("", "integer")),
    **dict.fromkeys(("nint", "idnint"), ("round", "integer")),
    "floor": ("floor", "integer"),
    "ceiling": ("ceil", "integer"),
}
REDUCTIONS = frozenset("sum product maxval minval any all count dot_product".split())
# Their leading arguments are arrays, which are read whole.
TRANSFORMS = {
    **dict.fromkeys(("matmul", "dot_product", "pack"), 2),
    **dict.fromkeys(REDUCTIONS - {"dot_product"}, 1),
    **dict.fromkeys(
        "maxloc minloc findloc norm2 transpose reshape spread cshift eoshift".split(), 1
    ),
}
# These read no argument's value, and give a constant.
CONSTANTS = frozenset(
    """kind huge tiny epsilon digits precision range radix storage_size bit_size maxexponent
    minexponent selected_real_kind selected_int_kind""".split()
)
# Their arguments stay as they are, and so does any variable among them.
_OTHERS = re.compile(
    r"""size|shape|[lu]bound|rank|len(?:_trim)?|present|allocated|associated|is_contiguous|sizeof
      | transfer|index|scan|verify|ia?char|l[gl][et]|a?n?int|[cd]?cmplx|[ad]?imag|d?conjg|c_\w+
      | ieee_\w+|isnan|exponent|fraction|nearest|spacing|scale|not|ib(?:its|set|clr)|shift[alr]
      | popcnt|leadz|trailz|logical|bessel_\w+|erfc_scaled|omp_get_\w+|unpack|dprod|loc""",
    re.VERBOSE,
)
# Those of them whose first arguments are plain values; and with a group, whose first two are.
_OF_VALUES = re.compile(
    r"""[ad]?imag|d?conjg|a?nint|aint|isnan|exponent|fraction|spacing|not|popcnt|leadz|trailz
      | erfc_scaled|([cd]?cmplx|nearest|scale|ibset|ibclr|shift[alr]|dprod)""",
    re.VERBOSE,
)
_SUBROUTINES = re.compile(
    r"""cpu_time|date_and_time|system_clock|random_\w+|get_command\w*|get_environment_variable
      | execute_command_line|move_alloc|mvbits|flush|abort|exit|(?:c|ieee|omp|acc|co|atomic)_\w+""",
    re.VERBOSE,
)
TEXTUAL = frozenset("trim adjustl adjustr char achar repeat new_line null".split())


def exact_name(name: str) -> str:
    found = _EXACT.fullmatch(name)
    plain = found[found.lastindex or 1] if found else ""
    return _AS_IN_C.get(plain, plain)


def rounded_name(name: str) -> str:
    found = _ROUNDED.fullmatch(name)
    plain = found[found.lastindex or 1] if found else ""
    return _RENAMED.get(plain, plain)


def values_taken(name: str) -> int:
    found = _OF_VALUES.fullmatch(name)
    return 1 + bool(found[1]) if found else 0


def is_subroutine(name: str) -> bool:
    return _SUBROUTINES.fullmatch(name) is not None


def is_intrinsic(name: str) -> bool:
    is_listed = any(
        name in each for each in (OPERATORS, CONVERSIONS, TRANSFORMS, CONSTANTS, TEXTUAL)
    )
    is_maths = exact_name(name) or rounded_name(name) or name == "merge"
    return is_listed or bool(is_maths or _OTHERS.fullmatch(name))
