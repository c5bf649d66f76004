/* nccld ls: a row for each step that has logs. */
#include "analysis/report/print.h"
#include "logs.h"
#include "nccld/clock.h"
#include "selection.h"

#include <stdlib.h>
#include <string.h>

struct choices {
    int64_t since_ms;
    const char *user; /* Or NULL. */
    bool failed, json;
};

static bool is_chosen(const struct step_row *row, const struct choices *choices)
{
    if (choices->user && strcmp(row->user, choices->user) != 0)
        return false;
    if (choices->failed && row->outcome != OUTCOME_FAILED && row->reason == REASON_NONE)
        return false;
    return row->last_ms == NO_TIME || row->last_ms >= choices->since_ms;
}

static void list(struct analysis *analysis, const struct choices *choices)
{
    struct step_list steps = {.now_ms = clock_wall_ms()};
    struct list chosen = {0};
    bool has_logs = analysis->target.count && analysis->target.files->ours;

    target_drop_older(&analysis->target, choices->since_ms);
    while (analysis_next(analysis))
        step_list_add_job(&steps, analysis);
    FOR_EACH (const struct step_row, row, steps.rows)
        if (is_chosen(row, choices))
            list_add(&steps.arena, &chosen, row);

    if (has_logs && !chosen.count)
        complain("no step matches");
    if (choices->json)
        print_steps_as_json(&chosen);
    else if (chosen.count)
        print_steps(&steps.arena, &chosen);
}

static void tell_of_other_files(const struct target *target)
{
    const struct target_file *last = NULL;
    size_t count = 0;

    for (size_t i = 0; i < target->count; i++)
        if (!target->files[i].ours) {
            last = &target->files[i];
            count++;
        }
    if (last)
        complain("left out %s%s: ls lists files named HOST.JOB.STEP.out, and show reads any",
                 last->path, count > 1 ? " and others" : "");
}

static int run(const struct command *command, int argc, char **argv)
{
    const char *dir = NULL;
    const char *since = NULL;
    struct choices choices = {0};
    const struct command_option options[] = {
        OPTION_DIR(&dir),
        OPTION_SINCE(&since, "only steps that have logged since then"),
        OPTION_USER(&choices.user),
        {"failed", 0, NULL, "only steps that failed, or that Slurm ended", NULL, &choices.failed},
        OPTION_JSON(&choices.json),
    };
    struct operands operands = command_parse(command, argc, argv, options, COUNT_OF(options));
    struct analysis analysis = {.purpose = PURPOSE_SURVEY};

    choices.since_ms = selection_since(command, since, clock_wall_ms());
    choices.user = selection_user(command, choices.user);

    if (operands.count)
        logs_find(operands, dir, &analysis.target, NULL);
    else
        logs_list(logs_dir(dir), choices.since_ms, &analysis.target);
    list(&analysis, &choices);
    tell_of_other_files(&analysis.target);
    return analysis.has_read_errors ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command ls_command = {
    .name = "ls",
    .summary = "the steps that have logs, and how they ended",
    .operands = "[TARGET]...",
    .description = "Lists the steps that have logs. NODES is 3/4 if three of four nodes have\n"
                   "one. A step is unfinished if it is running, or if a node went away before\n"
                   "its log was closed.\n"
                   "\n" TARGET_HELP "\n" SINCE_HELP,
    .examples = "  nccld ls\n"
                "  nccld ls 4242\n"
                "  nccld ls --failed --since yesterday --user alice\n"
                "  nccld ls --dir /shared/nccl --json\n",
    .run = run,
};
