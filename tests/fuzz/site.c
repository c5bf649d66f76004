/* What `check` and `clean` read as root: plugstack.conf, a plugin's ELF file, and Slurm's rows. */
#include "fuzz.h"

#include "analysis/sources/slurm/slurm.h"
#include "cli/check/check.h"
#include "cli/site.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    const struct span text = {data, size};
    /* As if it had read too many files, so that `include` opens none of this machine's. */
    struct site site = {.files_read = SITE_MOST_FILES};
    struct plugin_build build;
    struct job_states states = {0};
    struct list found = {0};

    settings_init(&site.settings);
    site_read_plugstack(&site, "plugstack.conf", text);
    FOR_EACH (const struct site_fault, fault, site.faults)
        assert(fault->what[0] && fault->fix[0]);
    arena_free(&site.arena);
    plugin_build_read(text, &build);
    job_states_add_rows(&states, text, "sacct", &found);
    job_states_add_rows(&states, text, "squeue", &found);
    FOR_EACH (const struct job_state, state, found)
        assert(job_state_last_attempt(state) && state->requeue_count + 1 >= state->attempts.count);
    arena_free(&states.arena);
    return 0;
}
