"""The types, literals and functions of C and CUDA whose meaning a trace's readers know."""

from __future__ import annotations

import re
from collections.abc import Iterable

from diaggen.lang.c.lexer import QUALIFIERS, TYPE_WORDS, words
from diaggen.lang.legend import Term, number, type_term

_MATHS = re.compile(
    r"""(?:__builtin_|__)?
        (a?(?:sin|cos|tan)h?|atan2|(?:sin|cos)pi|r?sqrt|r?cbrt|exp(?:2|10|m1)?|log(?:2|10|1p)?|pow
          |erfc?|[lt]gamma|fma|fdim|floor|ceil|trunc|round|rint|nearbyint|hypot|copysign|fmod
          |ldexp|fabs|fmin|fmax|abs|min|max|clamp|is(?:nan|inf|finite)|signbit|saturate|fdivide
          |popc|clz|ffs|mul24|normcdf)
        (?:f|l|ll)?""",
    re.VERBOSE,
)
_ALIASES = {"labs": "abs", "llabs": "abs", "umin": "min", "umax": "max", "llmin": "min"}
_ALIASES |= {"llmax": "max", "__umul24": "mul24", "hexp": "exp", "hsqrt": "sqrt", "hlog": "log"}
_ALIASES |= {"lround": "round", "lroundf": "round", "lrint": "rint", "lrintf": "rint"}
_ALIASES |= {"__hmax": "max", "__hmin": "min", "__habs": "abs", "__hneg": "negate"}
_ROUNDED = re.compile(r"__[fdh](add|sub|mul|div|fma|sqrt|rcp)(?:_rn)?|__(fma)f?_rn")
_NARROW = "half|bfloat16"
_CONVERSION = re.compile(
    rf"__(?:(?:u?int|u?ll|u?short|float|double)2(?:float|double|{_NARROW})(?:_rn)?"
    rf"|(?:{_NARROW})2float|(?:float|double|{_NARROW})2(?:u?int|u?ll)_rz)"
)
_TO_INTEGER = re.compile(r"__(?:float|double)2(?:u?int|u?ll)_r([ndu])")
_ROUNDINGS = {"n": "rint", "d": "floor", "u": "ceil"}
_REINTERPRETATION = re.compile(r"__\w+_as_\w+")
# These take their arguments by value, though what they give is opaque.
_BY_VALUE = re.compile(
    r"make_\w+\d|f?printf|__\w+_sync|__(?:half|bfloat16|floats?|low|high)\w*|malloc|calloc|free"
    r"|mem(?:cpy|set|move)|sincos(?:pi)?f?|cuda[A-Z]\w+"
)
ATOMIC = re.compile(r"atomic(Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(?:_block|_system)?")
SHUFFLE = re.compile(r"(?:__)?shfl(?:_(up|down|xor))?(_sync)?")
LOADS = ("__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv")
BARRIER = re.compile(r"__syncthreads(?:_\w+)?")
PARALLEL_CALL = re.compile(r"(?i)parallel_?(?:for|reduce|scan)\w*|for_?all")
# What each argument is, for the functions that allocate, copy, fill and free memory.
_RUNTIME = {
    r"Malloc(?:Managed|Host|Async)?|HostAlloc": "allocated bytes",
    r"Free(?:Host|Async)?": "freed",
    r"Memcpy(?:Async)?": "to from bytes",
    r"Memcpy2D(?:Async)?": "to to_pitch from from_pitch bytes rows",
    r"MemcpyToSymbol(?:Async)?": "to_symbol from bytes to_offset",
    r"MemcpyFromSymbol(?:Async)?": "to from_symbol bytes from_offset",
    r"Memset(?:Async)?": "to byte bytes",
    r"Memset2D(?:Async)?": "to to_pitch byte bytes rows",
}
_STANDARD = {"memcpy": "to from bytes", "memmove": "to from bytes", "memset": "to byte bytes"}
_STANDARD |= {"malloc": "size", "calloc": "count size", "aligned_alloc": "alignment size"}
_STANDARD |= {"free": "freed", "copy": "from from_end to", "fill": "to to_end zero"}
THREAD_NAMES = ("threadIdx", "blockIdx", "blockDim", "gridDim")

_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|\d+)(u?)(l{0,2}|z)(u?)")
_REAL = re.compile(r"(0x[\da-f.]+p[-+]?\d+|[\d.]+(?:e[-+]?\d+)?)([fl]?)")
_NAMED_TYPES = {"size_t": "u64", "ptrdiff_t": "i64", "intptr_t": "i64", "uintptr_t": "u64"}
_NAMED_TYPES |= {f"{u}int{n}_t": f"{u or 'i'}{n}" for u in ("", "u") for n in (8, 16, 32, 64)}
_CONSTANTS = {"true": ("1", "bool"), "false": ("0", "bool"), "warpSize": ("32", "i32")}
_CONSTANTS |= dict.fromkeys(("NULL", "nullptr", "__null"), ("0", "ptr"))


def maths_name(name: str) -> str:
    """The name that a trace gives a function of its arguments alone, if it is one."""
    if found := _MATHS.fullmatch(name) or _ROUNDED.fullmatch(name):
        return found[found.lastindex or 1]
    if found := _TO_INTEGER.fullmatch(name):
        return _ROUNDINGS[found[1]]
    if _CONVERSION.fullmatch(name):
        return "convert"
    return "reinterpret" if _REINTERPRETATION.fullmatch(name) else _ALIASES.get(name, "")


def runtime_roles(name: str) -> list[str]:
    """Those of the leading arguments, if it is a function of CUDA's or HIP's that moves memory."""
    if not name.startswith(("cuda", "hip")):
        return []
    fitting = (
        roles for each, roles in _RUNTIME.items() if re.fullmatch(f"(?:cuda|hip)(?:{each})", name)
    )
    return next(fitting, "").split()


def memory_roles(name: str) -> list[str]:
    """The same, for those of the standard libraries too."""
    return _STANDARD.get(name, "").split() or runtime_roles(name)


def takes_values(name: str) -> bool:
    """Whether a function of the libraries is known to change no variable that it is given."""
    patterns = _BY_VALUE, ATOMIC, SHUFFLE, BARRIER
    return bool(maths_name(name)) or name in LOADS or any(p.fullmatch(name) for p in patterns)


def built_in_type(specifiers: Iterable[str]) -> str:
    """A trace's name for a type, if these words are enough to tell."""
    kept = [each for each in specifiers if each not in (*QUALIFIERS, "register", "std", "::")]
    if len(kept) == 1 and kept[0] in _NAMED_TYPES:
        return _NAMED_TYPES[kept[0]]
    if not kept or not TYPE_WORDS.issuperset(kept) or {"auto", "void", "_Complex"} & {*kept}:
        return ""
    if "float" in kept or "double" in kept:
        return "" if "long" in kept else "f32" if "float" in kept else "f64"
    if "bool" in kept or "_Bool" in kept:
        return "bool"
    if kept == ["char"]:
        return ""  # whose sign depends on the machine
    bits = 8 if "char" in kept else 16 if "short" in kept else 64 if "long" in kept else 32
    return f"{'u' if 'unsigned' in kept else 'i'}{bits}"


def cast_type(spelling: str) -> str:
    parts = words(spelling)
    return "ptr" if "*" in parts and parts[-1] != ">" else built_in_type(parts)


def literal(spelling: str) -> Term | None:
    if spelling in _CONSTANTS:
        text, kind = _CONSTANTS[spelling]
        return number(text, type_term(kind))
    if re.fullmatch(r"'[ -&(-\[\]-~]'", spelling):
        return number(str(ord(spelling[1])), type_term("i32"))
    plain = spelling.lower().replace("'", "")
    try:
        if found := _INTEGER.fullmatch(plain):
            return _integer(found[1], bool(found[2] or found[4]), bool(found[3]))
        if found := _REAL.fullmatch(plain):
            text = repr(float.fromhex(found[1])) if "x" in plain else found[1]
            float(text)
            return number(text, type_term("f32" if found[2] == "f" else "f64"))
    except (ValueError, OverflowError):
        pass
    return None


def _integer(digits: str, is_unsigned: bool, is_long: bool) -> Term | None:
    is_decimal = digits[0] != "0"
    value = int(digits, 8 if not is_decimal and digits.isdigit() else 0)
    for bits in (64,) if is_long else (32, 64):
        if not is_unsigned and value < 1 << bits - 1:
            return number(str(value), type_term(f"i{bits}"))
        if (is_unsigned or not is_decimal) and value < 1 << bits:
            return number(str(value), type_term(f"u{bits}"))
    return None
