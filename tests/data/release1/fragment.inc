#if defined(DEBUGOUTPUT)
#line 1 "fragment.inc.j2"
 DIAG_PROBE(DIAG_THREAD_AXES, DIAG_THREAD_I, DIAG_THREAD_J, 0, 1, "\156", "\146ragment.\151nc.\1522:1", (n));
#endif
