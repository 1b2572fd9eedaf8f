#if defined(DEBUGOUTPUT) && !defined(DIAG_RUNTIME_2)
#define DIAG_RUNTIME_2
/* The runtime of diaggen's probes. Generated: edit the template instead.
 * Some builds pass this file through sed and a rewriter of variable names. So it does not spell
 * the single-precision type, and lines that hold bare names end in two slashes to be spared. */
