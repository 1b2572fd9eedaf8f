/* Part of diaggen/record.h: the legends of a run. Each says what one file's events mean, and goes
 * into the trace before the first of them. Callers hold the lock, unless told. */

typedef struct diag_legend {
    struct diag_legend *next;
    diag_u64 id;
    diag_span packed;
    unsigned spot_count;
    diag_site **sites;    /* of each spot, for when only values are recorded */
    unsigned first_spot;  /* in the trace */
    unsigned declared_in; /* the serial number of a file */
} diag_legend;

/* Where a legend's spots stand among `device_sites`. */
typedef struct diag_placing {
    struct diag_placing *next;
    diag_legend *legend;
    unsigned first_place;
} diag_placing;

/* This needs no lock. */
DIAG_LOCAL diag_legend *diag_legend_named(diag_u64 id) {
    diag_legend *legend = DIAG_LOAD(diag_core()->legends);
    while (legend && legend->id != id) legend = legend->next;
    return legend;
}

/* It keeps a copy, since the library that brings it may be unloaded. It takes the lock. */
DIAG_RARE void diag_add_legend(diag_u64 id, const char *packed, size_t bytes,
                               const char *const *site_texts, unsigned spot_count) {
    diag_recorder *core = diag_core();
    diag_lock();
    if (!diag_legend_named(id)) {
        diag_legend *legend = (diag_legend *)diag_allocate(sizeof *legend);
        legend->next = core->legends;
        legend->id = id;
        legend->packed.start = __builtin_memcpy(diag_allocate(bytes), packed, bytes);
        legend->packed.bytes = bytes;
        legend->spot_count = spot_count;
        legend->sites = (diag_site **)diag_allocate(spot_count * sizeof *legend->sites);
        for (unsigned index = 0; index < spot_count; index++)
            legend->sites[index] = diag_add_site(site_texts[index]);
        legend->first_spot = core->spot_count;
        core->spot_count += spot_count;
        DIAG_STORE(core->legends, legend);
    }
    diag_unlock();
}

DIAG_RARE void diag_declare_legend(diag_legend *legend) {
    diag_recorder *core = diag_core();
    if (!core->file && core->is_recording) diag_choose_file(); /* in a forked child */
    if (!core->file || legend->declared_in == core->file->serial) return;
    diag_add_bytes("LEGD", legend->first_spot, legend->packed);
    DIAG_ADD(core->epoch, 1); /* or its events could go into a chunk that comes before it */
    DIAG_STORE(legend->declared_in, core->file->serial);
}

/* The number in the trace of the spot that has a place on the GPU. */
DIAG_LOCAL unsigned diag_spot_at(unsigned place) {
    const diag_recorder *core = diag_core();
    const diag_placing *placing = core->placings;
    while (place < placing->first_place) placing = placing->next;
    diag_legend *legend = placing->legend;
    if (!core->file || legend->declared_in != core->file->serial) diag_declare_legend(legend);
    return legend->first_spot + (place - placing->first_place);
}

/* A filter would leave the flow with holes that no reader could see. This needs no lock. */
DIAG_LOCAL int diag_keeps_flow(const diag_settings *settings) {
    return !settings->first && !*settings->globs && !settings->selection.drops_integers;
}
