/* Part of flow.h, for `diaggen hunt`: the events of a host that wait to be kept or dropped. */

typedef struct { diag_u64 spot, bits, address; } diag_waiting; /* with no spot, it is a point */
typedef struct { unsigned char kind, depth : 6, is_kept : 1, is_dropped : 1; } diag_waiting_tag;

/* A call, as the sweep goes through it. */
typedef struct {
    unsigned char *needs; /* of each slot of its legend */
    diag_u64 exit;        /* the place of that event, plus one */
    int is_kept, must_keep_lap;
} diag_swept_call;

enum { DIAG_MOST_WAITING = 48 << 20, DIAG_WAITING_MARGIN = 1 << 20, DIAG_SWEPT_DEPTHS = 64 };

typedef struct diag_slice {
    diag_waiting events[DIAG_MOST_WAITING];
    diag_waiting_tag tags[DIAG_MOST_WAITING];
    diag_element *needed[DIAG_MOST_WAITING];
    diag_u64 count, needed_count;
    unsigned first_element; /* the first that these events were the first to store */
    unsigned first_depth;   /* of the calls that were open before them */
    int has_wanted;         /* whether any of them stores to an element that is followed */
    int point[DIAG_AXES];
    diag_swept_call calls[DIAG_SWEPT_DEPTHS];
} diag_slice;

DIAG_LOCAL __attribute__((always_inline)) const diag_role *diag_role_of(const diag_hunt *hunt,
                                                                        diag_u64 spot) {
    return &diag_lesson_of(hunt, spot)->roles[DIAG_GET(SPOT_INDEX, spot)];
}

DIAG_LOCAL __attribute__((always_inline)) diag_element *diag_element_of(diag_hunt *hunt, diag_u64 at,
                                                                        int may_add) {
    const diag_slice *slice = hunt->slice;
    return diag_element_at(&hunt->ledger, slice->events[at].address, diag_size_of(slice->tags[at].kind),
                           may_add);
}

DIAG_LOCAL __attribute__((always_inline)) int diag_is_store(const diag_role *role) {
    return role->role == DIAG_ROLE_STORE || role->role == DIAG_ROLE_LOCAL_STORE;
}

/* That a call reads what it has left in an element is what tells its work space from an output. */
DIAG_LOCAL __attribute__((always_inline)) int diag_is_last_use(const diag_element *loaded) {
    return loaded && (loaded->flags & (DIAG_IS_WANTED | DIAG_IS_PASSED | DIAG_IS_TOUCHED)) == DIAG_IS_WANTED;
}
