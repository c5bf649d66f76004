/* nccld env: each step's NCCL environment, with the variables that differ first. */
#include "analysis/analysis.h"
#include "analysis/report/json.h"
#include "analysis/report/print.h"
#include "logs.h"

#include <stdio.h>
#include <stdlib.h>

struct listing {
    json_t *steps; /* NULL unless JSON was asked for. */
    size_t count;
    bool saw_nccl;
};

static struct sort_key by_id(const void *item)
{
    const struct step *step = item;

    return SORT_KEY(step->job, step->id, step->restart);
}

static void list_job(struct listing *listing, struct job *job)
{
    list_sort_by(&job->steps, by_id);
    FOR_EACH (const struct step, step, job->steps) {
        struct env_view view = env_view(step, ENV_ANY);

        listing->saw_nccl |= step->processes.count > 0;
        if (!view.processes.count)
            continue;
        if (listing->steps) {
            json_array_append_new(listing->steps, variables_json(step, &view));
        } else {
            fputs(listing->count ? "\n" : "", stdout);
            print_variables(step, &view);
        }
        listing->count++;
    }
}

static int run(const struct command *command, int argc, char **argv)
{
    const char *dir = NULL;
    bool json = false;
    const struct command_option options[] = {OPTION_DIR(&dir), OPTION_JSON(&json)};
    struct operands operands = command_parse(command, argc, argv, options, COUNT_OF(options));
    struct listing listing = {0};
    struct analysis analysis = {0};

    logs_find(logs_operands(command, operands), dir, &analysis.target, NULL);
    if (json)
        listing.steps = must(json_array());
    while (analysis_next(&analysis)) {
        struct job *job = analysis_load_files(&analysis);

        list_job(&listing, job);
        job_free(job);
    }
    if (json)
        print_json(json_pack("{s:i, s:o}", "format", JSON_FORMAT, "steps", listing.steps));

    if (analysis.has_read_errors)
        return EXIT_TROUBLE;
    if (listing.count)
        return EXIT_SUCCESS;
    if (listing.saw_nccl)
        complain("these logs do not show the environment: they have no env record, and NCCL "
                 "names no variable in them");
    else
        logs_complain_empty(&analysis.target);
    return EXIT_FAILURE;
}

const struct command env_command = {
    .name = "env",
    .summary = "the NCCL environment, and who differs from the majority",
    .operands = "TARGET...",
    .description = "Prints the NCCL environment of each step's processes. Variables that\n"
                   "differ come first, with their hosts. A value that every rank has its own\n"
                   "of is no difference.\n"
                   "\n" TARGET_HELP,
    .examples = "  nccld env 4242.0\n"
                "  nccld env slurm-4242.out --json\n",
    .run = run,
};
