/* nccld show: NCCL's lines in time order, once or as they come. */
#include "analysis/report/lines/lines.h"
#include "logs.h"
#include "nccld/clock.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* While following, so that a busy log cannot keep us from looking at the quiet ones. */
#define ITEMS_AT_ONCE 16384
#define POLL_MS 200
#define SEARCH_MS 1000

static bool resolve(struct target *target, struct operands operands, const char *dir)
{
    for (size_t i = 0; i < operands.count; i++)
        if (!target_add_word(target, operands.words[i], dir))
            return false;
    target_settle(target);
    return true;
}

static bool may_grow(const struct show *show)
{
    for (size_t i = 0; i < show->count; i++)
        if (!show->logs[i].chain.ended)
            return true;
    return !show->count;
}

static void search(struct show *show, struct operands operands, const char *dir)
{
    struct target target = {0};

    if (resolve(&target, operands, dir))
        show_add_logs(show, &target);
    target_free(&target);
}

static void follow(struct show *show, struct operands operands, const char *dir)
{
    /* Asks for nothing: poll then reports only that the pipe's reader has gone. */
    struct pollfd output = {.fd = STDOUT_FILENO};
    int64_t searched_ms = clock_steady_ms();

    for (;;) {
        bool more = show_merge(show, ITEMS_AT_ONCE);

        if (!may_grow(show) || fflush(stdout) != 0 || poll(&output, 1, more ? 0 : POLL_MS) > 0)
            return;
        if (clock_steady_ms() - searched_ms >= SEARCH_MS) {
            search(show, operands, dir);
            searched_ms = clock_steady_ms();
        }
    }
}

/* A job that is followed may not have logged yet. */
static bool must_wait(struct operands operands, const char *dir)
{
    struct target target = {0};
    bool missing = !resolve(&target, operands, dir) && target.missing_job;

    if (missing)
        complain("%s yet; waiting", target.problem);
    target_free(&target);
    return missing;
}

static int conclude(const struct show *show, const struct target *target)
{
    bool saw_nccl = false;

    for (size_t i = 0; i < show->count; i++) {
        if (show->logs[i].chain.failed)
            return EXIT_TROUBLE;
        saw_nccl |= show->logs[i].saw_nccl;
    }
    if (show->follow || (saw_nccl && show->shown))
        return EXIT_SUCCESS;
    if (!saw_nccl) {
        logs_complain_empty(target);
        return EXIT_FAILURE;
    }
    complain("no line matches%s",
             show->filter.tasks.size
                 ? "; a line's task is known only from our records or a launcher's label"
                 : "");
    return EXIT_SUCCESS;
}

static int run(const struct command *command, int argc, char **argv)
{
    struct show show = {0};
    struct show_choices choices = {0};
    struct target target = {0};
    const char *dir = NULL;
    const struct command_option options[] = {
        OPTION_DIR(&dir),
        {"host", 'w', "LIST", "only these hosts, such as gpu-[1-4,9]", &choices.hosts, NULL},
        {"task", 't', "LIST", "only these tasks, such as 0-7,12", &choices.tasks, NULL},
        {"level", 'l', "LEVEL", "only what NCCL_DEBUG=LEVEL would show", &choices.level, NULL},
        {"grep", 'g', "REGEX", "only lines that match, as in grep -E", &choices.pattern, NULL},
        {"ignore-case", 'i', NULL, "with --grep, ignore letter case", NULL, &choices.ignore_case},
        {"all", 'a', NULL, "also a job's lines that are not NCCL's", NULL,
         &show.filter.other_lines},
        {"raw", 'r', NULL, "the lines alone: no time, task or notes", NULL, &show.raw},
        {"json", 0, NULL, "print a JSON object for each line", NULL, &show.json},
        {"follow", 'f', NULL, "wait for more lines, nodes and steps", NULL, &show.follow},
    };
    struct operands operands =
        logs_operands(command, command_parse(command, argc, argv, options, COUNT_OF(options)));

    const char *problem = show_filter_parse(&choices, &show.filter);
    if (problem)
        command_refuse(command, "%s", problem);
    show.filter.notes = !show.raw;
    dir = logs_dir_for(operands, dir);
    if (!show.follow || !must_wait(operands, dir))
        logs_find(operands, dir, &target, NULL);
    /* A read from a pipe may block with lines still in our buffer. */
    if (show.follow && target.count && !S_ISREG(target.files[target.count - 1].status.st_mode))
        setvbuf(stdout, NULL, _IOLBF, 0);

    show_add_logs(&show, &target);
    if (show.follow)
        follow(&show, operands, dir);
    else
        show_merge(&show, UINT64_MAX);
    return conclude(&show, &target);
}

const struct command show_command = {
    .name = "show",
    .summary = "NCCL's lines, merged by time",
    .operands = "TARGET...",
    .description = "Prints NCCL's lines from all nodes in time order, each with its time (UTC)\n"
                   "and task. Notes that begin with -- tell of failed tasks, lost lines and\n"
                   "requeues.\n"
                   "\n" TARGET_HELP,
    .examples = "  nccld show 4242 --level warn\n"
                "  nccld show 4242.0 --host 'gpu-[316-318]' --grep NET/IB\n"
                "  nccld show 4242 --task 0 --follow\n"
                "  kubectl logs trainer-0 | nccld show -\n",
    .run = run,
};
