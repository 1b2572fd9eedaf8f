dnl Macros that the kernels share.
define(`LEVELS', 4)dnl
define(`EACH_LEVEL', `for (k = 0; k < LEVELS; k++)')dnl
define(`RELAX', `$1[k] += 0.5f * ($2 - $1[k]);
DIAGOUTPUT1($1)')dnl
