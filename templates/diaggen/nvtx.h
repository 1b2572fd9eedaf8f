/* With -DUSE_NVTX, marks named and coloured ranges for Nsight Systems and ncu, in C and C++. */
#ifndef DIAG_NVTX_H
#define DIAG_NVTX_H
#include "detail/hide_macros.h"

#if defined(USE_NVTX) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#include <string.h>

__attribute__((unused)) static inline void diag_push_range(const char *name,
                                                           long long colour_index) {
    static const unsigned palette[] = {0xff0072b2, 0xffe69f00, 0xff009e73, 0xffcc79a7,
                                       0xff56b4e9, 0xffd55e00, 0xfff0e442};
    const long long colours = sizeof palette / sizeof *palette;
    nvtxEventAttributes_t range;
    memset(&range, 0, sizeof range);
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.colorType = NVTX_COLOR_ARGB;
    range.color = palette[(colour_index % colours + colours) % colours];
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    nvtxRangePushEx(&range);
}
__attribute__((unused)) static inline void diag_pop_range(void) { nvtxRangePop(); }

/* A machine that only emulates need have no toolkit. */
#elif defined(USE_NVTX) && !defined(DEVICEEMU) && !defined(DIAG_EMULATOR)
#error "-DUSE_NVTX needs <nvtx3/nvToolsExt.h>: add the CUDA toolkit's include folder with -I"

#else
__attribute__((unused)) static inline void diag_push_range(const char *name,
                                                           long long colour_index) {
    (void)name, (void)colour_index;
}
__attribute__((unused)) static inline void diag_pop_range(void) {}
#endif

/* These two bring their own semicolon, since callers write them both with and without one. */
#define PUSH_RANGE(name, colour_index) diag_push_range(name, colour_index);
#define POP_RANGE diag_pop_range();

#ifdef __cplusplus
template <class String, class = decltype(&String::c_str)>
static inline void diag_push_range(const String &name, long long colour_index) {
    diag_push_range(name.c_str(), colour_index);
}

/* It is told how to pop, since files built with and without USE_NVTX share this class. */
struct diag_range_guard {
    void (*pop)();
    ~diag_range_guard() { pop(); }
};
#define DIAG_JOIN_NOW(left, right) left##right
#define DIAG_JOIN(left, right) DIAG_JOIN_NOW(left, right)
#define DIAG_SCOPED_RANGE(name, colour_index) \
    const diag_range_guard DIAG_JOIN(diag_range_, __COUNTER__) = { \
        (diag_push_range(name, colour_index), diag_pop_range)}
#endif

#include "detail/restore_macros.h"
#endif
