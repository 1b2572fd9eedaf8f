/* As much of the recorder as a file with no probes needs under `diaggen cc`. It opens no trace. */
#include "hide_macros.h"
#ifdef __cplusplus
extern "C++" {
#endif
#include "record_system.h"
#include "record_state.h"
#include "record_globs.h"
#ifdef DIAG_ANNOUNCES_LAUNCHES
#include "record_launches.h"
#endif
#ifdef __cplusplus
}
#endif
#include "restore_macros.h"
