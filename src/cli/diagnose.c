/* nccld diagnose: loads, judges and frees one job at a time. */
#include "analysis/report/diagnosis.h"
#include "logs.h"
#include "nccld/clock.h"

static const int statuses[] = {
    [VERDICT_CLEAN] = 0,
    [VERDICT_DEGRADED] = 1,
    [VERDICT_UNKNOWN] = 3,
    [VERDICT_FAILED] = 1,
};

static int run(const struct command *command, int argc, char **argv)
{
    struct diagnosis diagnosis = {.now_ms = clock_wall_ms()};
    const char *dir = NULL;
    bool json = false;
    const struct command_option options[] = {
        OPTION_DIR(&dir),
        OPTION_JSON(&json),
        {"html", 0, NULL, "print a page with a timeline, to open or send", NULL,
         &diagnosis.makes_page},
        {"explain", 0, NULL, "list every candidate, and why it won or lost", NULL,
         &diagnosis.explains},
    };
    struct operands operands = command_parse(command, argc, argv, options, COUNT_OF(options));
    struct analysis analysis = {.purpose = diagnosis.makes_page ? PURPOSE_PAGE : PURPOSE_DIAGNOSIS,
                                .is_of_this_cluster = !dir};

    if (diagnosis.makes_page && (json || diagnosis.explains))
        command_refuse(command, "--html goes with neither --json nor --explain");
    logs_find(logs_operands(command, operands), dir, &analysis.target, &analysis);
    enum verdict verdict = diagnose_all(&diagnosis, &analysis);
    bool whole = !analysis.has_read_errors;

    if (!diagnosis.reports.count && whole)
        logs_complain_empty(&analysis.target);
    if (diagnosis.makes_page)
        print_diagnosis_as_html(&diagnosis);
    else if (!json)
        print_diagnosis(&diagnosis);
    else if (diagnosis.reports.count || whole)
        print_diagnosis_as_json(&diagnosis, verdict);
    return whole ? statuses[verdict] : EXIT_TROUBLE;
}

const struct command diagnose_command = {
    .name = "diagnose",
    .summary = "which host broke the job, and why",
    .operands = "TARGET...",
    .description =
        "Finds the first cause of a failed or hung job, or the odd host in a slow one,\n"
        "and cites the lines. For a job it also reads the job's output, and asks Slurm\n"
        "how it ended. It works on a running job, and on any text that a job printed.\n"
        "Files named beside a job, such as dmesg's or ncclras's output, are joined to "
        "it.\n\n" TARGET_HELP
        "\nExit status: 0 clean, 1 failed or degraded, 3 unknown, 2 a usage or read error.\n",
    .examples = "  nccld diagnose 4242\n"
                "  nccld diagnose 4242.0 --json | jq -r '.findings[0].hosts[]'\n"
                "  nccld diagnose 4242 --html >4242.html\n"
                "  nccld diagnose slurm-4242.out\n",
    .run = run,
};
