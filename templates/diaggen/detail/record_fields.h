/* Part of diaggen/record.h: the fields of packed words, and their codes. This is their only
 * definition: diaggen/fields.py reads this file. Also valid C89. */
#ifndef DIAG_RECORD_FIELDS_H
#define DIAG_RECORD_FIELDS_H
#define DIAG_FIELD(name, shift, width) \
    enum { DIAG_##name##_SHIFT = shift, DIAG_##name##_WIDTH = width };
#define DIAG_GET(name, word) \
    ((unsigned)((word) >> DIAG_##name##_SHIFT) & ((1u << DIAG_##name##_WIDTH) - 1))
#define DIAG_PACK(name, value) ((unsigned)(value) << DIAG_##name##_SHIFT)

/* A record's kind, and the key that adds its site's place in a table of the GPU's. */
DIAG_FIELD(KIND_TYPE, 0, 4)
DIAG_FIELD(KIND_PART, 4, 4)
DIAG_FIELD(KEY_KIND, 0, 8)
DIAG_FIELD(KEY_PLACE, 8, 24)
enum { DIAG_NO_TYPE = 15 }; /* marks what is not a value, in any field that holds a type */

/* A packet's shape: how each coordinate differs among the lanes, and the slots that it takes. */
DIAG_FIELD(SHAPE_AXIS, 0, 2) /* the first; the others follow */
DIAG_FIELD(SHAPE_WORDS, 0, 8) /* of an event, in place of those */
DIAG_FIELD(SHAPE_SLOTS, 8, 24)
enum { DIAG_SAME, DIAG_BY_LANE, DIAG_IN_ROW };

/* The low half of a word in a HOST chunk. */
DIAG_FIELD(WORD_OPERATION, 0, 2)
DIAG_FIELD(WORD_DETAIL, 2, 4) /* a type, a part or which of the changes is meant */
DIAG_FIELD(WORD_SITE_CHANGE, 6, 12)
DIAG_FIELD(WORD_I_CHANGE, 18, 6)
DIAG_FIELD(WORD_J_CHANGE, 24, 4)
DIAG_FIELD(WORD_K_CHANGE, 28, 4)
enum { DIAG_WORD_VALUE, DIAG_WORD_EXTRA, DIAG_WORD_MOVE, DIAG_WORD_TIME };

/* How a probe of data flow names its spot. The rest of its 64 bits identify the legend. */
DIAG_FIELD(SPOT_FLAGS, 0, 8)
DIAG_FIELD(SPOT_INDEX, 8, 19)
enum { DIAG_SPOT_LEGEND_SHIFT = 27 };
DIAG_FIELD(FLAG_SHOWN, 0, 1)   /* it is a record by itself, and a filter may keep it */
DIAG_FIELD(FLAG_ENDS, 1, 1)    /* it is the last of its statement */
DIAG_FIELD(FLAG_ADDRESS, 2, 1) /* its address is wanted */
DIAG_FIELD(FLAG_BASE, 3, 1)    /* only a pointer's value is wanted, or else an array's extent */
DIAG_FIELD(FLAG_REJOINS, 4, 1) /* the lanes that began its statement meet here */
DIAG_FIELD(FLAG_RISKY, 4, 1)   /* in Fortran, which has no lanes: it may not be readable */
DIAG_FIELD(FLAG_STORES, 5, 1)  /* it stores to memory */
DIAG_FIELD(FLAG_FORKS, 6, 1)   /* it starts a function that has a parallel region */
DIAG_FIELD(FLAG_CALLS, 7, 1)   /* it starts a function whose callees are followed */

/* The parts that only an event may be: the first word of a struct, the bytes of an array, no value
 * at all, and what follows one of the first two. */
enum { DIAG_PART_WORD = 9, DIAG_PART_EXTENT, DIAG_PART_NOTHING, DIAG_PART_NEXT };
/* What went unrecorded in its function before an event. */
enum { DIAG_GAP_NONE, DIAG_GAP_OTHER_POINTS, DIAG_GAP_ANYTHING, DIAG_FOR_LEDGER }; /* the last is no event */
/* What a spot is to `diaggen hunt`. */
enum { DIAG_ROLE_OTHER, DIAG_ROLE_ENTRY, DIAG_ROLE_EXIT, DIAG_ROLE_TEST, DIAG_ROLE_TRANSFER,
       DIAG_ROLE_LOAD, DIAG_ROLE_ELEMENT_LOAD, DIAG_ROLE_STORE, DIAG_ROLE_LOCAL_STORE };
enum { DIAG_THREAD_BITS = 10 }; /* it numbers a launch's threads with their blocks above these */
/* The top of an address on a GPU, where each block, or each thread, has the same ones. */
enum { DIAG_SPACE_SHIFT = 62 };
enum { DIAG_SPACE_GLOBAL, DIAG_SPACE_SHARED, DIAG_SPACE_LOCAL };
/* An offloaded access that is no more bytes than this outside an array still counts as of it. */
enum { DIAG_OVERRUN = 256 };

/* An event in a HEVT chunk. */
DIAG_FIELD(EVENT_KIND, 0, 8)
DIAG_FIELD(EVENT_VALUE_CHANGE, 8, 2)
DIAG_FIELD(EVENT_ADDRESS_CHANGE, 10, 2)
DIAG_FIELD(EVENT_HAS_ADDRESS, 12, 1)
DIAG_FIELD(EVENT_INDEX, 13, 19) /* of its spot; or of a setting, if it has no type */
enum { DIAG_CHANGE_NONE, DIAG_CHANGE_AS_BEFORE, DIAG_CHANGE_ONE_WORD, DIAG_CHANGE_TWO_WORDS };
enum { DIAG_SET_I, DIAG_SET_J, DIAG_SET_K, DIAG_SET_TIME, DIAG_SET_FIRST_SPOT, DIAG_SET_WRITER,
       DIAG_SET_BLOCK, DIAG_SET_THREAD, DIAG_SET_GAP, DIAG_SETTINGS };
enum { DIAG_HISTORIES = 4096 }; /* spots whose numbers differ by this share their last values */

/* A warp's event: two words that describe it, and the columns that its lanes fill. */
DIAG_FIELD(ABOUT_KIND, 0, 8)
DIAG_FIELD(ABOUT_GAP, 8, 2)
DIAG_FIELD(ABOUT_IS_PLAIN, 10, 1) /* a record, with a site's number for its spot; or for the
                                     ledger, a store that is recorded too */
DIAG_FIELD(ABOUT_IS_SHOWN, 11, 1)
DIAG_FIELD(ABOUT_HAS_POINT, 12, 1) /* if not, it has that of its call's entry */
DIAG_FIELD(ABOUT_LAUNCH, 13, 19)
DIAG_FIELD(FORMS_COLUMN, 0, 3) /* the first; the others follow */
DIAG_FIELD(FORMS_TILE_SHIFT, 21, 3)
DIAG_FIELD(FORMS_WARP, 24, 5)
enum { DIAG_COLUMN_VALUE_LOW, DIAG_COLUMN_VALUE_HIGH, DIAG_COLUMN_ADDRESS_LOW,
       DIAG_COLUMN_ADDRESS_HIGH, DIAG_COLUMN_I, DIAG_COLUMN_J, DIAG_COLUMN_K, DIAG_COLUMNS };
enum { DIAG_FORM_ZERO, DIAG_FORM_SAME, DIAG_FORM_LINE, DIAG_FORM_TILE, DIAG_FORM_MASK,
       DIAG_FORM_ROW, DIAG_FORM_TILE_ROW };

/* The shape of a grid or a block, as the entry of a function on a GPU gives it. */
enum { DIAG_SIDES_Y_SHIFT = 32, DIAG_SIDES_Z_SHIFT = 48 };
#endif
