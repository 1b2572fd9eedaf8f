/* With -DDEBUGOUTPUT -DDIAG_RECORD, the probes that run between DIAG_BEGIN() and DIAG_END() go to
 * a binary trace. DIAG_FLUSH() empties the buffer. In other builds the three are nothing. */
#ifndef DIAG_RECORD_H
#define DIAG_RECORD_H

#if !defined(DEBUGOUTPUT) || !defined(DIAG_RECORD)
#define DIAG_BEGIN() ((void)0)
#define DIAG_FLUSH() ((void)0)
#define DIAG_END() ((void)0)

#elif defined(__CUDACC_RTC__)
#error "recording needs host code, which NVRTC lacks: drop -DDIAG_RECORD, and probes will print"

#elif !defined(__cplusplus)
/* The recorder is in the program's C++ files. If it has none, every probe prints. */
__attribute__((weak)) void diag_record_begin(void), diag_record_flush(void), diag_record_end(void);
#define DIAG_BEGIN() (diag_record_begin ? diag_record_begin() : (void)0)
#define DIAG_FLUSH() (diag_record_flush ? diag_record_flush() : (void)0)
#define DIAG_END() (diag_record_end ? diag_record_end() : (void)0)

#else
extern "C++" {
#include "detail/record_host.h"
#ifdef __CUDACC__
#include "detail/record_device.h"
#endif
}

#define DIAG_RECORD_ENTRY extern "C" inline __attribute__((used, visibility("default"))) void
DIAG_RECORD_ENTRY diag_record_begin(void) { diag_record::recorder::get().begin(); }
DIAG_RECORD_ENTRY diag_record_flush(void) { diag_record::recorder::get().flush(); }
DIAG_RECORD_ENTRY diag_record_end(void) { diag_record::recorder::get().end(); }
#undef DIAG_RECORD_ENTRY
#define DIAG_BEGIN() diag_record_begin()
#define DIAG_FLUSH() diag_record_flush()
#define DIAG_END() diag_record_end()
#endif

/* What the probes' runtime calls, on whichever side is being compiled. */
#if defined(__CUDA_ARCH__)
#define DIAG_RECORD_SELECTION diag_record::view.select
#define DIAG_RECORD_APPEND diag_record::append_on_device
#else
#define DIAG_RECORD_SELECTION diag_record::host_selection()
#define DIAG_RECORD_APPEND diag_record::recorder::get().append
#endif

#endif
