/* For `diaggen cc`: tells at exit of each glob that matched no function of the whole program. No
 * one compilation can know that, and many build tools link with no launcher. Also valid C89. */

/* `diaggen cc` changes the first character in a program that it has linked and checked itself. */
static const volatile char diag_globs_are_checked[] = "?diaggen-globs";

DIAG_LOCAL diag_glob *diag_glob_named(const char *text) {
    diag_recorder *core = diag_core();
    diag_glob *glob = core->globs;
    while (glob && __builtin_strcmp(glob->text, text)) glob = glob->next;
    if (glob) return glob;
    glob = (diag_glob *)diag_allocate(sizeof *glob);
    glob->text = diag_keep(text);
    glob->next = core->globs;
    return core->globs = glob;
}

/* The glob follows the mark's first space. `diaggen cc` seeks whole marks in what it links. */
DIAG_RARE void diag_note_match(const char *const volatile mark) {
    diag_lock();
    diag_glob_named(__builtin_strchr(mark, ' ') + 1)->is_settled = 1;
    diag_unlock();
}

DIAG_RARE void diag_expect_match(const char *text) {
    diag_glob *glob;
    if (*diag_globs_are_checked != '?') return;
    diag_lock();
    glob = diag_glob_named(text);
    if (!glob->is_settled) diag_say("no function of this program matches --auto %s", text);
    glob->is_settled = 1;
    diag_unlock();
}

/* A kernel cannot say that it was kept from recording by the point that it was compiled with. */
DIAG_RARE void diag_note_point(const char *text) {
    diag_c_snprintf(diag_core()->compiled_point, sizeof diag_core()->compiled_point, "%s", text);
}
