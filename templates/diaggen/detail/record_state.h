/* Part of diaggen/record.h: the one recorder of a process, and how each library finds it.
 *
 * Every translation unit has its own copy of the recorder's code, and they share only the
 * structures here. Those are its ABI: a change to any needs a new number in the names below.
 * Only the recorder and the mailbox may grow, at their ends, where older code leaves zeros. */
#ifndef DIAG_RECORD_STATE_H
#define DIAG_RECORD_STATE_H
#define DIAG_RECORDER_NAME "diaggen-recorder-2"
#define DIAG_SHARED(name) diag_##name##_2

enum { DIAG_AXES = 3, DIAG_STEP_AXIS = DIAG_AXES, DIAG_ANY = -2147483647 - 1 };
/* The codes of the types and the parts that the recorder must tell apart. */
enum { DIAG_CODE_F16, DIAG_CODE_BF16, DIAG_CODE_F32, DIAG_CODE_F64 };
enum { DIAG_CODE_I64 = 7, DIAG_CODE_U64 = 11, DIAG_CODE_PTR = 13 };
enum { DIAG_FIRST_COMPLEX_PART = 5, DIAG_PARTS = 9 };

/* The values low, low + stride and so on, `count` + 1 in all. The stride is an odd number times a
 * power of two, and is kept as the inverse of the one and the exponent of the other. */
typedef struct { unsigned low, inverse, shift, count; } diag_range;

typedef struct {
    diag_range ranges[DIAG_AXES + 1];
    int is_given; /* if not, each probe's compiled selectors count */
    int drops_integers;
    diag_u64 least[DIAG_CODE_F64 + 1]; /* the least magnitude, in bits, that is kept of each real */
} diag_selection;

/* Never changed once it is in use, so that probes read it with no lock. */
typedef struct {
    diag_selection selection;
    long long first, buffer_bytes, most_bytes;
    char globs[4096]; /* each ends in a comma, and none at all means every label */
} diag_settings;

typedef struct diag_site {
    struct diag_site *next;
    const char *text; /* "label file:line", then perhaps lines for its function and statement */
    diag_u64 hash;
    unsigned number;      /* in the trace */
    unsigned session;     /* in which the rest was last set */
    unsigned declared_in; /* the serial number of a file */
    unsigned parts;       /* a bit for each that is wanted */
    long long quota;
} diag_site;

/* The start of a trace. docs/trace-format.md describes it, and the chunks. */
typedef struct {
    char magic[8];
    diag_u64 version, run, launch;
    int rank;
    unsigned axes;
    diag_u64 seal, extent, dropped, ending, obstacle;
} diag_header;

typedef struct {
    char kind[4];
    unsigned size;
    int step;
    unsigned seal;
    diag_u64 time;
    diag_u64 state; /* the bytes in use, and above them their checksum: one store commits both */
} diag_chunk;

typedef struct diag_window {
    struct diag_window *next;
    char *pages;
    diag_u64 start, end;
} diag_window;

typedef struct diag_file {
    struct diag_file *next;
    const char *name, *path; /* as DIAG_OUT gave it, and from the root */
    diag_u64 run, reported;  /* its mark in the header; the dropped records that it has told of */
    unsigned serial;
    int descriptor, pipe; /* if there is a pipe, the descriptor's file is copied to it at the end */
    diag_header *header;
    diag_u64 promised, settled; /* the end of the chunks that have a place, and of those written */
    diag_window *windows; /* the parts that are mapped, last first */
} diag_file;

/* What a warp sends. Its rows of 32 words follow in the ring's other half. */
typedef struct {
    unsigned tag;   /* 1 from when the rest has arrived until the host has read it */
    unsigned key;   /* a place in `device_sites`, and a kind */
    unsigned lanes; /* a bit for each that has a value */
    unsigned shape;
    unsigned base[DIAG_AXES]; /* for an event: its forms, its `about` and its block */
    unsigned is_taken;
} diag_packet;

/* Host memory that the GPU sees too. */
typedef struct {
    unsigned limit;     /* the GPU may fill the slots below this, counted modulo 2^32 */
    unsigned heartbeat; /* goes up while the host is alive */
    unsigned gave_up, ran_while_stopped, met_other_type;
} diag_mailbox;

typedef struct {
    diag_mailbox *mailbox;
    diag_packet *packets;
    diag_u32 *rows;
    unsigned shift; /* there are 1 << shift slots */
    diag_u64 tail;  /* the next slot to read, counted from the start of the run */
    struct diag_batch *batch;
    int has_noted_silence;
} diag_ring;

typedef struct diag_device_table {
    struct diag_device_table *next;
    int (*publish)(const struct diag_device_table *table, const void *view); /* 0 if unloaded */
    unsigned base; /* its first place in `device_sites` */
} diag_device_table;

/* Code that can get the GPU ready for a launch. */
typedef struct diag_launch_listener {
    struct diag_launch_listener *next;
    void (*before_launch)(void); /* null once its library is unloaded */
} diag_launch_listener;

/* One that `diaggen cc --auto` was given. */
typedef struct diag_glob {
    struct diag_glob *next;
    const char *text;
    int is_settled; /* it has matched a function, or has been reported */
} diag_glob;

enum { DIAG_MOST_RANGES = 64 };

/* What a GPU is told of its next launch. */
typedef struct {
    int is_idle, is_hunted;
    unsigned launch, range_count; /* the first changes with each launch of a hunt */
    unsigned threads[DIAG_MOST_RANGES][2];
} diag_focus;

typedef struct { unsigned spot, lanes, forms, about, block; } diag_event_entry;

/* The outermost calls. flow_calls.h keeps this, and lends its functions. */
typedef struct {
    diag_range ranges[DIAG_MOST_RANGES]; /* with none, all are selected */
    int range_count;
    int count, is_bare;
    int probed; /* calls of named functions that are open, on all threads */
    int has_marked_launches;
    diag_focus focus;
    struct diag_hunt *hunt;
    int (*open_launch)(void);
    void (*close_launch)(int);
    void (*take_from_gpu)(const diag_event_entry *, const unsigned *words);
    int (*fetch_from_gpu)(void *, const void *, size_t), (*fetch_offloaded)(void *, const void *, size_t);
} diag_calls;

typedef struct {
    diag_mutex control; /* for DIAG_BEGIN and its like, which wait for the GPU */
    diag_mutex lock;    /* for the file, the sites and the ring. A host probe seldom needs it */
    diag_signals holders_signals;
    int holders_cancel_state;
    int users, depth, step;
    int is_recording, has_begun, is_forked, ran_outside, has_recorded;
    int is_whole_run, has_new_tables;
    int is_dying; /* asks the draining thread for a last sweep */
    int alarms, sleepers; /* how often the draining threads were woken, and how many wait for that */
    unsigned session; /* changes with the settings or the file */
    unsigned epoch;   /* changes when each thread must start a new chunk */
    unsigned turn;    /* changes when the GPU's records have come between the host's */
    unsigned writers, files_opened, site_count, device_site_count;
    diag_settings *settings;
    diag_file *file, *files;
    const char *folder; /* of relative names. A forked child keeps its parent's */
    diag_site *sites[1 << 14];
    diag_site **device_sites;
    diag_device_table *device_tables;
    diag_ring *ring;
    /* Lent by code that nvcc compiled: */
    struct diag_gpu *gpu;
    void (*start_gpu)(void), (*wait_for_gpu)(void), (*update_gpu)(void);
    const void *zeros;
    char *arena;
    size_t arena_left;
    unsigned long holder; /* the thread that has the lock */
    diag_launch_listener *listeners;
    diag_glob *globs;
    int is_crowded_out; /* another process had the file first */
    int leaves_faults;  /* to MPI, which has yet to install its handlers */
    /* Why there may be no records: */
    int has_met_other_type;
    char failed_launch[200], compiled_point[80];
    /* Of data flow: */
    struct diag_legend *legends;
    struct diag_placing *placings; /* the highest places first */
    unsigned spot_count;
    diag_calls calls;
} diag_recorder;

/* One for each executable and shared library. A probe that runs before its constructor, as one in
 * the program's own malloc may, finds it null. */
__attribute__((__weak__, __visibility__("hidden"))) diag_recorder *DIAG_SHARED(recorder);

/* A mapping's name can be found whatever is exported and however it was loaded. It outlives
 * dlclose, is copied by fork and is dropped by exec, just as the recorder should be. */
DIAG_RARE diag_recorder *diag_find_recorder(void) {
    const int saved_errno = DIAG_ERRNO, close_on_exec = 1;
    void *found = diag_find_mapping("/memfd:" DIAG_RECORDER_NAME " ");
    if (!found) {
        const int descriptor =
            (int)diag_c_syscall(DIAG_MEMFD_CREATE, DIAG_RECORDER_NAME, close_on_exec);
        if (!diag_c_ftruncate(descriptor, sizeof(diag_recorder)))
            found = diag_map(NULL, sizeof(diag_recorder), DIAG_MAP_PRIVATE, descriptor, 0);
        diag_close(descriptor);
    }
    if (!found) {
        diag_say("cannot make the recorder: %s", diag_c_strerror(DIAG_ERRNO));
        diag_stop();
    }
    DIAG_ERRNO = saved_errno;
    return (diag_recorder *)found;
}

/* It is first called by a constructor, and the loader runs those one at a time. */
DIAG_LOCAL __attribute__((__always_inline__)) diag_recorder *diag_core(void) {
    if (!DIAG_SHARED(recorder)) DIAG_SHARED(recorder) = diag_find_recorder();
    return DIAG_SHARED(recorder);
}

/* The holder cannot be cancelled and takes no signal, whose handler might probe or call exit. */
DIAG_LOCAL void diag_lock(void) {
    static const diag_signals all = {{~(3ULL << 31)}}; /* but the two that threads need */
    const int not_cancellable = 1;
    diag_recorder *core = diag_core();
    diag_signals before;
    diag_c_sigprocmask(DIAG_SET_MASK, &all, &before);
    diag_c_pthread_mutex_lock(&core->lock);
    DIAG_STORE(core->holder, diag_c_pthread_self());
    diag_c_pthread_setcancelstate(not_cancellable, &core->holders_cancel_state);
    core->holders_signals = before;
}

DIAG_LOCAL void diag_unlock(void) {
    diag_recorder *core = diag_core();
    const diag_signals before = core->holders_signals;
    const int cancel_state = core->holders_cancel_state;
    DIAG_STORE(core->holder, 0);
    diag_c_pthread_mutex_unlock(&core->lock);
    diag_c_pthread_setcancelstate(cancel_state, NULL);
    diag_c_sigprocmask(DIAG_SET_MASK, &before, NULL);
}

/* Probes sleep until the recorder has started, and while it calls the program's own memcpy or
 * malloc: those calls are not the program's, and would wait for the lock. */
DIAG_LOCAL __attribute__((__always_inline__)) int diag_is_listening(void) {
    const diag_recorder *core = DIAG_SHARED(recorder);
    const unsigned long holder = core ? DIAG_LOAD(core->holder) : 0;
    return core && DIAG_LOAD(core->settings) && (!holder || holder != diag_c_pthread_self());
}

/* Zeroed memory that is never freed. The caller holds the lock. */
DIAG_LOCAL void *diag_allocate(size_t bytes) {
    diag_recorder *core = diag_core();
    bytes = (bytes + 15) / 16 * 16;
    if (bytes > core->arena_left) {
        core->arena_left = bytes + (1 << 20);
        core->arena = (char *)diag_pages(core->arena_left);
    }
    core->arena_left -= bytes;
    core->arena += bytes;
    return core->arena - bytes;
}

DIAG_LOCAL const char *diag_keep(const char *text) {
    return __builtin_strcpy((char *)diag_allocate(__builtin_strlen(text) + 1), text);
}
#endif
