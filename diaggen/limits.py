"""How much one input may ask for. Each limit is far above real use."""

INPUT_BYTES = 16 << 20
OUTPUT_CHARACTERS = 32 << 20
PROBES = 100_000
INCLUDE_DEPTH = 32
MACRO_DEPTH = 64
STEPS = 1_000_000  # a loop iteration is one, and a call five
INTEGER_BITS = 4096
MEMORY_BYTES = 900 << 20
M4_WORK = 250_000_000  # for one call in an input file, in characters read again
M4_WORK_WITHOUT_TEST = 50_000_000
M4_ARGUMENTS = 100_000
M4_DEPTH = 200_000  # of calls in arguments, and of expansions that wait for another
M4_INCLUDE_DEPTH = 1000
