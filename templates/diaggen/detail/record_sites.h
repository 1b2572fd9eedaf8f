/* Part of diaggen/record.h: the probes that a run has met.
 *
 * A generated file has a table of its sites' texts, and each probe is an index into it. The
 * recorder keeps a copy of each text, so a library may be unloaded and its addresses used again. */
enum { DIAG_MOST_DEVICE_SITES = 1 << 24 };

/* Not strcmp, which may be the program's own and hold a probe. */
DIAG_HOT int diag_is_same_text(const char *one, const char *other) {
    for (; *one && *one == *other; one++) other++;
    return *one == *other;
}

DIAG_LOCAL diag_site *diag_find_site(diag_site *chain, const char *text, diag_u64 hash) {
    while (chain && (chain->hash != hash || !diag_is_same_text(chain->text, text)))
        chain = chain->next;
    return chain;
}

DIAG_LOCAL diag_site **diag_chain_of(diag_u64 hash) {
    diag_recorder *core = diag_core();
    return &core->sites[hash % (sizeof core->sites / sizeof *core->sites)];
}

/* The caller holds the lock. */
DIAG_LOCAL diag_site *diag_add_site(const char *text) {
    const diag_u64 hash = diag_hash(text);
    diag_site **chain = diag_chain_of(hash), *site = diag_find_site(*chain, text, hash);
    if (site) return site;
    site = (diag_site *)diag_allocate(sizeof *site);
    site->next = *chain;
    site->text = diag_keep(text);
    site->hash = hash;
    site->number = ++diag_core()->site_count;
    DIAG_STORE(*chain, site);
    return site;
}

/* Null if the recorder is not listening. */
DIAG_LOCAL diag_site *diag_site_named(const char *text) {
    if (!diag_is_listening()) return NULL;
    const diag_u64 hash = diag_hash(text);
    diag_site *site = diag_find_site(DIAG_LOAD(*diag_chain_of(hash)), text, hash);
    if (site) return site;
    diag_lock();
    site = diag_add_site(text);
    diag_unlock();
    return site;
}

/* A bit for each part of a site's values that DIAG_LABELS wants. */
DIAG_LOCAL unsigned diag_wanted_parts(const diag_site *site, const char *globs) {
    const char *const suffixes[] = {"", ".x", ".y", ".z", ".w", ".re", ".im", ".hi", ".lo"};
    const int length = (int)__builtin_strcspn(site->text, " ");
    unsigned parts = !*globs;
    for (int part = 0; *globs && part < DIAG_PARTS; part++) {
        char label[4096];
        diag_c_snprintf(label, sizeof label, "%.*s%s", length, site->text, suffixes[part]);
        for (const char *glob = globs; *glob; glob = __builtin_strchr(glob, ',') + 1)
            parts |= (unsigned)diag_glob_matches(glob, label) << part;
    }
    return parts & 1 ? ~0u : parts;
}

/* Brings a site up to date with the settings and the file. The caller holds the lock. */
DIAG_RARE void diag_prepare_site(diag_site *site) {
    diag_recorder *core = diag_core();
    if (!core->file && core->is_recording) diag_choose_file(); /* in a forked child */
    if (!core->file || site->session == core->session) return;
    DIAG_STORE(site->parts, diag_wanted_parts(site, core->settings->globs));
    DIAG_STORE(site->quota, core->settings->first);
    if (site->parts && site->declared_in != core->file->serial) {
        site->declared_in = core->file->serial;
        diag_add_text("SITE", site->number, site->text);
    }
    DIAG_STORE(site->session, core->session);
}

/* Whether so many records of a prepared site are wanted, by their label and by DIAG_FIRST. */
DIAG_LOCAL __attribute__((always_inline)) int
diag_admit(diag_site *site, const diag_settings *settings, unsigned kind, int count) {
    if (!(DIAG_LOAD(site->parts) >> DIAG_GET(KIND_PART, kind) & 1)) return 0;
    return !settings->first || (DIAG_LOAD(site->quota) > 0 && DIAG_ADD(site->quota, -count) > 0);
}

/* Gives the sites of a table consecutive places, which device code uses as their names. Place 0
 * stands for a site whose text comes with each packet. */
DIAG_LOCAL unsigned diag_place_sites(const char *const *texts, unsigned count) {
    diag_recorder *core = diag_core();
    if (!core->device_sites) {
        core->device_sites = (diag_site **)diag_pages(DIAG_MOST_DEVICE_SITES * sizeof(diag_site *));
        core->device_site_count = 1;
    }
    const unsigned base = core->device_site_count;
    if (count > DIAG_MOST_DEVICE_SITES - base) {
        diag_say("the libraries that were loaded hold more than 16 million probes");
        diag_stop();
    }
    for (unsigned index = 0; index < count; index++)
        core->device_sites[core->device_site_count++] = diag_add_site(texts[index]);
    return base;
}
