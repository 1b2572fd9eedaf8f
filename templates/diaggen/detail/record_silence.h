/* Part of diaggen/record.h: says at the end of a run why records are missing. */
#define DIAG_START_THE_GPU \
    "build the code that launches it with diaggen, or call DIAG_BEGIN() first"

/* Adds to a list of reasons. */
DIAG_LOCAL void diag_add_reason(char *reasons, const char *start, const char *rest) {
    const size_t used = __builtin_strlen(reasons);
    diag_c_snprintf(reasons + used, DIAG_LONGEST_NAME - used, "%s%s%.200s", used ? "; " : "", start,
                    rest);
}

DIAG_RARE void diag_explain_empty_trace(void) {
    const char *const filters[] = {"DIAG_SELECT", "DIAG_LABELS", "DIAG_ONLY"};
    const diag_recorder *core = diag_core();
    char reasons[DIAG_LONGEST_NAME] = "", start[64];
    if (*core->failed_launch) diag_add_reason(reasons, "a launch failed: ", core->failed_launch);
    if (core->has_met_other_type || (core->ring && core->ring->mailbox->met_other_type))
        diag_add_reason(reasons, "the probes that ran have values of a type that cannot be ",
                        "recorded, such as a struct");
    if (*core->compiled_point && !core->settings->selection.is_given) {
        diag_add_reason(reasons, "no probe ran at the compiled point, ", core->compiled_point);
        diag_add_reason(reasons, "DIAG_SELECT='*' takes every point", "");
    }
    for (size_t index = 0; index < sizeof filters / sizeof *filters; index++) {
        const char *value = diag_variable(filters[index], "");
        diag_c_snprintf(start, sizeof start, "no value passed %s=", filters[index]);
        if (*value && __builtin_strcmp(value, "*")) diag_add_reason(reasons, start, value);
    }
    /* A kernel does not tell of the probes that it passes over. */
    const int may_be_point = core->gpu && !core->settings->selection.is_given;
    if (!*reasons)
        diag_add_reason(reasons, "no probe ran", may_be_point ? " at the compiled point" : "");
    diag_say("nothing was recorded: %s", reasons);
}

DIAG_RARE void diag_explain_silence(void) {
    const diag_recorder *core = diag_core();
    if (!core->has_begun) {
        if (!core->has_recorded) diag_say("nothing was recorded, because DIAG_BEGIN() never ran");
        return;
    }
    if (core->ran_outside || (core->ring && core->ring->mailbox->ran_while_stopped))
        diag_say("selected probes ran outside DIAG_BEGIN() and DIAG_END(), and were not recorded");
    if (core->calls.range_count && !core->legends)
        diag_say("DIAG_SELECT's `call` had no effect: it needs `diaggen cc --auto`, with its data flow");
    const int saw_no_launch = core->device_site_count > 1 && !core->gpu && !core->is_forked;
    if (core->is_whole_run && saw_no_launch && diag_find_mapping("/dev/nvidia-uvm"))
        diag_say("no launch was seen, so if a kernel with probes ran, it was not recorded; "
                 DIAG_START_THE_GPU);
    const int has_gpu_records = core->turn != 0;
    if (!core->has_recorded) diag_explain_empty_trace();
    else if (*core->failed_launch && !has_gpu_records && core->device_site_count > 1)
        diag_say("nothing was recorded on the GPU: a launch failed: %s", core->failed_launch);
}
