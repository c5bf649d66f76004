/* Runs Slurm's commands. */
#include "slurm.h"

#include "analysis/input/pattern.h"
#include "nccld/clock.h"
#include "nccld/output.h"
#include "nccld/subprocess.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_MS 5000
/* With a SLURM_CONF that names no file, Slurm's commands wait a minute for it to appear. */
#define ANSWER_WITHOUT_CONF_MS 250
#define NEEDED_ANSWER_MS 30000
/* Slurm was reached, but has no such job, or is too old for the question. */
#define REFUSAL "Invalid job id|Invalid field|unrecognized option"

/* sacct asks slurmdbd, and the other commands ask slurmctld. */
static struct daemon {
    bool is_silent;      /* It did not answer once, and is not waited for again. */
    const char *problem; /* Why the first question that mattered failed. */
} controller, accounting;
static bool are_answers_needed;

static void unset_variables(struct span prefix, bool (*keep)(struct span name))
{
    for (size_t i = 0; environ[i];) {
        struct span entry = span_of(environ[i]);
        struct span name = span_take_until(&entry, '=');
        const char *before = environ[i];
        char text[256];

        if (span_starts_with(name, prefix) && !(keep && keep(name)) &&
            span_copy(name, text, sizeof text))
            unsetenv(text);
        i += environ[i] == before;
    }
}

void slurm_wait_longer(void)
{
    are_answers_needed = true;
}

static int find_limit_ms(void)
{
    const char *conf = getenv("SLURM_CONF");

    if (are_answers_needed)
        return NEEDED_ANSWER_MS;
    return conf && access(conf, F_OK) != 0 ? ANSWER_WITHOUT_CONF_MS : ANSWER_MS;
}

const char *slurm_ask(struct arena *arena, const char *const argv[])
{
    static struct arena problems;
    struct daemon *daemon = strcmp(argv[0], "sacct") == 0 ? &accounting : &controller;
    int limit_ms = find_limit_ms();
    int64_t start_ms = clock_steady_ms();
    struct buffer answer = {0};
    struct buffer said = {0};

    if (daemon->is_silent)
        return NULL;
    /* A user's defaults, such as SQUEUE_USERS, would hide jobs and nodes. */
    unset_variables(SPAN("SQUEUE_"), NULL);
    unset_variables(SPAN("SINFO_"), NULL);
    setenv("SLURM_TIME_FORMAT", "%s", 1);
    if (subprocess_capture(argv, limit_ms, &answer, &said))
        return arena_take(arena, &answer);

    const char *problem = arena_take(&problems, &said);
    daemon->is_silent = clock_steady_ms() - start_ms >= limit_ms;
    if (daemon->is_silent && limit_ms == ANSWER_MS)
        complain("%s; going on without it", problem);
    if (daemon->is_silent && limit_ms == ANSWER_WITHOUT_CONF_MS)
        problem = arena_printf(&problems, "%s: SLURM_CONF names no file", argv[0]);
    if (!daemon->problem && !pattern_finds(REFUSAL, span_of(problem), NULL))
        daemon->problem = problem;
    buffer_free(&answer);
    return NULL;
}

const char *slurm_controller_problem(void)
{
    return controller.problem;
}

const char *slurm_accounting_problem(void)
{
    return accounting.problem;
}

/* srun fetches plugstack.conf, loads the plugin, and lists the plugin's flags with their values. */
struct span slurm_ask_out_dir(struct arena *arena)
{
    const char *pattern = "SNCCLD_OUT_DIR; here it defaults to (?<dir>\\N*)\\.";
    struct buffer help = {0};
    struct buffer problem = {0};
    struct parts parts;

    subprocess_capture(WORDS("env", "COLUMNS=10000", "srun", "--help"), ANSWER_MS, &help, &problem);
    buffer_free(&problem);
    if (!pattern_finds(pattern, span_of(arena_take(arena, &help)), &parts))
        return SPAN("");
    return part_text(&parts, "dir");
}

uint32_t slurm_ask_release(struct buffer *problem)
{
    /* Not srun: it loads the plugin first, and fails if that is of another release. */
    for (const char *const *program = WORDS("slurmd", "sinfo"); *program; program++) {
        struct buffer output = {0};
        struct parts parts;

        buffer_append(problem, problem->size ? SPAN("; ") : SPAN(""));
        if (!subprocess_capture(WORDS(*program, "-V"), NEEDED_ANSWER_MS, &output, problem))
            continue;
        /* "slurm 24.11.5", or Debian's "slurm-wlm 22.05.8". */
        if (pattern_finds("^\\S* (?<major>\\d\\d?)\\.(?<minor>\\d\\d?)\\.", buffer_span(&output),
                          &parts))
            return (uint32_t)(part_number(&parts, "major", 0) << 8 |
                              part_number(&parts, "minor", 0));
        buffer_printf(problem, "%s -V printed no version", *program);
    }
    return 0;
}

static bool is_users_own(struct span name)
{
    return span_starts_with(name, SPAN("SLURM_CONF")) ||
           span_is_one_of(name, WORDS("SLURM_JWT", "SLURM_ACCOUNT", "SLURM_QOS"));
}

void slurm_leave_allocation(void)
{
    if (getenv("SLURM_JOB_ID") || getenv("SLURM_JOBID"))
        unset_variables(SPAN("SLURM_"), is_users_own);
    /* These would change the bytes that srun passes on. */
    unsetenv("SLURM_LABELIO");
    unsetenv("SLURM_UNBUFFEREDIO");
}
