
#ifdef DIAG_RECORD
#error "OpenCL cannot record: drop -DDIAG_RECORD, and probes will print"
#endif
#define DIAG_THREAD_AXES 3
#define DIAG_THREAD_I get_global_id(0)
#define DIAG_THREAD_J get_global_id(1)
#define DIAG_THREAD_K get_global_id(2)
