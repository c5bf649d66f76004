/* nccld report: loads, judges and frees each job of a period, one at a time. */
#include "analysis/report/print.h"
#include "logs.h"
#include "nccld/clock.h"
#include "selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_SINCE "7d"
#define PROGRESS_MS 500

/* The cursor goes back to the line's start, so that any message is written over the count. */
static void read_jobs(struct period *period, struct analysis *analysis)
{
    struct target *target = &analysis->target;
    bool is_terminal = isatty(STDERR_FILENO);
    int64_t shown_ms = clock_steady_ms();

    period->unread_count = target->closed_jobs;
    period->has_closed_logs = target->closed_jobs || target->closed_folders;
    /* One user's small file must not take an hour of everyone's report. */
    for (size_t i = 0; i < target->count; i++)
        target->files[i].limits_unpacking = true;
    while (analysis_next(analysis)) {
        period_add_job(period, analysis);
        if (is_terminal && clock_steady_ms() - shown_ms >= PROGRESS_MS) {
            fprintf(stderr, "nccld: read %zu of %zu logs\r", analysis->next_file, target->count);
            shown_ms = clock_steady_ms();
        }
    }
    if (is_terminal)
        fprintf(stderr, "%60s\r", "");
    period_conclude(period);
}

static int run(const struct command *command, int argc, char **argv)
{
    struct period period = {.now_ms = clock_wall_ms()};
    struct analysis analysis = {.purpose = PURPOSE_SURVEY};
    period_printer *const printers[] = {print_period_as_json, print_period_as_page,
                                        print_period_as_metrics, print_suspects};
    period_printer *print = print_period;
    bool chosen[COUNT_OF(printers)] = {false};
    const char *since = NULL;
    const char *user = NULL;
    const char *dir = NULL;
    const struct command_option options[] = {
        OPTION_DIR(&dir),
        OPTION_SINCE(&since, "the start of the period; by default " DEFAULT_SINCE),
        OPTION_USER(&user),
        OPTION_JSON(&chosen[0]),
        {"html", 0, NULL, "print a page that needs no network", NULL, &chosen[1]},
        {"prometheus", 0, NULL, "print metrics for node_exporter's textfile collector", NULL,
         &chosen[2]},
        {"exclude", 0, NULL, "print only the suspects, as a Slurm host list", NULL, &chosen[3]},
    };

    command_parse(command, argc, argv, options, COUNT_OF(options));
    for (size_t i = 0; i < COUNT_OF(printers); i++) {
        if (chosen[i] && print != print_period)
            command_refuse(command, "give only one of --json, --html, --prometheus and --exclude");
        if (chosen[i])
            print = printers[i];
    }
    period.since_ms = selection_since(command, since ? since : DEFAULT_SINCE, period.now_ms);
    period.user = selection_user(command, user);
    period.is_whole_week = !dir && !since && !user;

    logs_list(logs_dir(dir), period.since_ms, &analysis.target);
    read_jobs(&period, &analysis);
    /* The report for a person says it itself. */
    if (print != print_period)
        FOR_EACH (const char, sentence, period.unasked)
            complain("%s", sentence);
    print(&period);
    return EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .summary = "what failed in a period, and which hosts keep breaking jobs",
    .description =
        "Judges every job that has logs in the period. It prints the failures by cause,\n"
        "and the hosts that keep breaking jobs. It drains nothing.\n"
        "\n" SINCE_HELP,
    .examples = "  nccld report --since yesterday\n"
                "  nccld report --html >week.html\n"
                "  sbatch --exclude=\"$(nccld report --exclude)\" train.sh\n",
    .run = run,
};
