"""The names of the language, its libraries and CUDA, whose headers the checker does not read."""

from __future__ import annotations

import re

_TYPE = r"\w+_t|half2?|u?(?:char|short|int|long|longlong|float|double)(?:[1-48]|16)?|dim3"
BUILT_IN = re.compile(
    rf"""_\w+|threadIdx|blockIdx|blockDim|gridDim|warpSize|[IJK]DEBUG|DIAG_\w+|errno|std(?:in|out|err)
      | this|true|false|nullptr|NULL|and|or|not|xor|compl|bitand|bitor|not_eq|typename|template
      | \w+_cast|{_TYPE}|cuda\w+|hip[A-Z]\w+
      | (?:FLT|DBL|U?INT\d*|U?L?LONG|SIZE|CUDART|M)_[A-Z_\d]+|INFINITY|NAN""",
    re.VERBOSE,
)
# A call of one of these changes nothing.
HARMLESS_FUNCTION = re.compile(
    rf"""(?:__builtin_|__|h2?)?
         (?:[fu]?l*(?:abs|min|max|mod)|a?(?:sin|cos|tan)(?:h|pi)?|atan2|r?sqrt|r?cbrt|exp(?:2|10|m1)?
           |log(?:2|10|1p|b)?|pow|erfc?x?(?:inv)?|[lt]gamma|fma|fdim|floor|ceil|trunc|l*round|l*rint
           |nearbyint|r?hypot|copysign|ldexp|scalbn|ilogb|remainder|nextafter|normcdf(?:inv)?|rcp
           |is(?:nan|inf|finite|normal)|signbit|fpclassify|c(?:real|imag|abs|arg)|conj|expect
           |saturate|fdivide|popc(?:ount)?|clz|ctz|ffs|brev|u?mul(?:24|hi|64hi))[fl]{{0,2}}(?:_r[nzud])?
      | __(?:u?int|u?ll|u?short|float|floats|double|half|halves|bfloat16|low|high|longlong)\d*
          (?:2|_as_)\w+
      | __[fdh](?:add|sub|mul|div|ma|fma|rcp|sqrt|neg|abs|max|min|eq|ne|[lg][te]|is)\w*
      | __ld(?:g|c[agsv])|__activemask|clock(?:64)?|cuC\w+|make_\w+|omp_get_\w+|str(?:len|n?cmp)
      | \w+_cast|{_TYPE}|__half2?|__nv_(?:bfloat|fp)\w+|(?:__builtin_)?offsetof|_Generic
      | and|or|not|xor|compl|bitand|bitor|not_eq
      | clamp|real|imag|norm|arg|complex|s?size|length|empty|data|at|front|back|value|load
      | extent|rows|cols|epsilon|lowest|infinity|quiet_NaN|thread_rank
      | get_(?:(?:global|local|group)_(?:id|size|offset)|num_groups|work_dim)
      | (?:as|convert)_(?:{_TYPE})|vload\w+|mad(?:24)?
      | (?:native|half)_(?:sin|cos|tan|exp(?:2|10)?|log(?:2|10)?|r?sqrt|powr|recip|divide)""",
    re.VERBOSE,
)
ATOMIC = re.compile(
    r"""atomic(?:Add|Sub|Exch|Min|Max|Inc|Dec|CAS|And|Or|Xor)(?:_block|_system)?
      | (?:(?:__nv_|__)?atomic_|__sync_)?(?:fetch_\w+|compare_exchange\w*)
      | (?:__nv_|__)?atomic_(?:store|exchange|\w+_fetch)\w*""",
    re.VERBOSE,
)
# In other languages, a program may have a harmless `atom_max` of its own.
OPENCL_ATOMIC = re.compile(r"atom(?:ic)?_(?:add|sub|inc|dec|min|max|and|or|xor|xchg|cmpxchg)")
COLLECTIVE = re.compile(r"barrier|__sync(?:threads|warp)\w*|__\w+_sync")
